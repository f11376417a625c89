"""Numbers as a file writes them, with either decimal mark and with marks between thousands."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

# A number whose decimal mark is the key. The other mark, a space or ' may group the thousands.
NUMBER = {
    mark: rf"^[-+]?(?:(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?"
    rf"|[1-9]\d?\d?(?:[{other} '’]\d\d\d)+(?:[{mark}]\d*)?|(?i:inf|infinity))$"
    for mark, other in (".,", ",.")
}
EITHER_WAY = r"^[-+]?[1-9]\d?\d?[.,]\d\d\d$"


class Locale(NamedTuple):
    """`mark` is the decimal mark that a file's cells show, which settles 1,234 and 1.234.

    With `point_is_decimal`, as between commas, the latter needs no such evidence.
    """

    mark: str | None
    point_is_decimal: bool

    @classmethod
    def of(cls, cells: Iterable[str], point_is_decimal: bool) -> "Locale":
        marks: set[str] = set()
        for cell in cells:
            fitting = [mark for mark, number in NUMBER.items() if re.match(number, cell.strip())]
            marks.update(fitting if len(fitting) == 1 else ())
        return cls(marks.pop() if len(marks) == 1 else None, point_is_decimal)

    def convert(self, cells: pa.Array) -> pa.Array | None:
        """The usual case, in which conversion is its own test and far quicker than a pattern."""
        mark = self.mark or ("." if self.point_is_decimal else None)
        if (mark != "," and mark) or not _holds(cells, "[.,]" if mark is None else "[.]"):
            with suppress(pa.ArrowInvalid):
                cells = pc.replace_substring(cells, ",", ".") if mark == "," else cells
                numbers = pc.cast(cells, pa.float64())
                return None if pc.any(pc.is_nan(numbers)).as_py() else numbers
        return None

    def plain(self, cells: pa.Array) -> pa.Array | None:
        """With a decimal point and no other mark. None unless all are numbers, read in one way."""
        marks = [mark for mark in NUMBER if not pc.any(misfits(cells, mark)).as_py()]
        if len(marks) == 2 and _holds(cells, EITHER_WAY):
            settled = "." if self.point_is_decimal and not _holds(cells, ",") else self.mark
            marks = [settled] if settled else []
        if not marks:
            return None
        cells = pc.replace_substring_regex(cells, "[, '’]" if marks[0] == "." else "[. '’]", "")
        return pc.replace_substring(cells, ",", ".")


def misfits(cells: pa.Array, mark: str) -> pa.Array:
    return pc.invert(pc.match_substring_regex(cells, NUMBER[mark]))


def _holds(cells: pa.Array, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(cells, pattern)).as_py())
