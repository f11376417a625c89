"""What every source of a table offers, and how a file's header is told from its other rows."""

import unicodedata
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import pandas as pd

from symbvm.regression.files.numbers import Locale

HEAD_ROWS = 100  # in which the header must lie


class Source(NamedTuple):
    """`read` gives the columns at some positions of `header`, as they are, under those positions.

    `height` is about the number of rows. Only a source without types has a `locale`.
    """

    header: list[str]
    height: int
    read: Callable[[list[int]], pd.DataFrame]
    locale: Locale | None = None


def header_merit(row: Sequence[str], names: Collection[str]) -> tuple[int, int]:
    """How many of the formula's names the row holds, and then how many words."""
    held = set(map(_folded, row)) & set(map(_folded, names))
    return len(held), sum(cell.strip()[:1].isalpha() for cell in row)


def header_row(head: Sequence[Sequence[str]], names: Collection[str]) -> int:
    return max(range(len(head)), key=lambda row: header_merit(head[row], names))


def respelt(cells: Sequence[str], names: Collection[str]) -> list[str]:
    """The header, in the formula's spelling where only letter case or spacing differs."""
    header = [cell.strip() for cell in cells]
    absent = {_folded(name): name for name in sorted(names) if name not in header}
    return [cell if cell in names else absent.get(_folded(cell), cell) for cell in header]


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().strip(' "').split())
