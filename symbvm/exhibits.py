"""Plots, tables and documents as plain data, for `reports` to draw."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

Numbers = Sequence[float] | np.ndarray


@dataclass(frozen=True)
class Series:
    """One curve or set of points.

    An "area" is the filled polygon through its points, and a "trace" is a thin line. An error bar
    reaches `error` each way, or from the first of `limits` to the second.
    """

    label: str
    x: Numbers
    y: Numbers
    style: Literal["line", "points", "reference", "area", "trace"] = "line"
    error: Numbers | None = None
    limits: tuple[Numbers, Numbers] | None = None


@dataclass(frozen=True)
class Plot:
    """Series on one pair of axes.

    The `caption` is a sentence or two that name the case shown, for one who sees only the plot.
    """

    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    log_x: bool = False
    log_y: bool = False
    caption: str = ""


@dataclass(frozen=True)
class Table:
    """Rows of formatted cells. `marked` lists the (row, column) of each cell that mismatches.

    A download splits a cell such as "0.95 ± 0.01" or "0.950(12)" into its two numbers.
    """

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    marked: Sequence[tuple[int, int]] = ()
    note: str = ""

    def __post_init__(self) -> None:
        # The page and results.json each read the rows, so an iterator will not do.
        object.__setattr__(self, "rows", [list(row) for row in self.rows])


Exhibit = Plot | Table


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Text:
    """A paragraph. Neighbours share a block in a terminal, where `indent` counts spaces."""

    text: str
    tone: Literal["plain", "small", "warning", "alert"] = "plain"
    indent: int = 0


@dataclass(frozen=True)
class Facts:
    """Short statements, each under a name."""

    items: Mapping[str, str]


@dataclass(frozen=True)
class Card:
    """A `Claim` with its `Outcome`, shown on a page as in the report of `symbvm verify`."""

    claim: Any
    outcome: Any


Block = Heading | Text | Facts | Table | Plot | Card


@dataclass(frozen=True)
class Document:
    """A result for people to read, in a terminal, a notebook or a page.

    It holds users' names, so a dollar sign in it is only a dollar sign. In the exhibits of a claim,
    text between dollar signs is LaTeX.
    """

    title: str
    blocks: Sequence[Block]


def rounded_alike(values: Iterable[float], sd: float) -> list[str]:
    """Each to the place of the sd's second digit, and in whole units at least."""
    place = math.floor(math.log10(sd)) - 1 if 0 < sd < math.inf else -3
    return [_rounded(value, place) for value in values]


def _rounded(value: float, place: int) -> str:
    if not math.isfinite(value):
        return "" if math.isnan(value) else str(value)
    if place >= -6 and abs(value) < 1e7:
        return f"{value:z.{max(-place, 0)}f}"
    digits = math.floor(math.log10(abs(value) or 1)) - place
    return f"{value:.{min(max(digits, 1), 6)}e}"
