"""Give a column of a file, read as text, its type: numbers, logical values or labels."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from symbvm.errors import InputError
from symbvm.regression.formula.notation import Role

MISSING = ("", ".", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null")
# Among labels these may be meant, as in a treatment "None" or the element "Na".
MISSING_NUMBER = (*MISSING, "na", "Na", "n.a.", "NAN", "None", "missing", "?", "-", "–", "—")

# A number whose decimal mark is the key. The other mark, a space or ' may group the thousands.
_NUMBER = {
    mark: rf"^[-+]?(?:(?:\d+[{mark}]?\d*|[{mark}]\d+)(?:[eE][-+]?\d+)?"
    rf"|[1-9]\d?\d?(?:[{other} '’]\d\d\d)+(?:[{mark}]\d*)?|(?i:inf|infinity))$"
    for mark, other in (".,", ",.")
}
_GROUPING = {".": "[, '’]", ",": "[. '’]"}
_EITHER_WAY = r"^[-+]?[1-9]\d?\d?[.,]\d\d\d$"
_EXACT_INTEGERS = 2**53
_GLANCE = 100  # cells, which rule most readings out


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that the cells show, as 0,5 does and 1,234 does not; None if both or neither."""
    marks = set()
    for cell in cells:
        fitting = [mark for mark, number in _NUMBER.items() if re.match(number, cell)]
        # A spreadsheet's true numbers come with an exponent, and say nothing of its text.
        if len(fitting) == 1 and "e" not in cell:
            marks.update(fitting)
    return marks.pop() if len(marks) == 1 else None


def tidy(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Without the spaces and quotes around each cell, and with one spelling of each character."""
    if not pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
        cells = pc.replace_substring_regex(pc.utf8_normalize(cells, "NFC"), r"\p{Zs}", " ")
        cells = pc.replace_substring(cells, "−", "-")
    return pc.ascii_trim(cells, ' \t\r\n\0"')


@dataclass(frozen=True)
class Column:
    """Tidy cells, and the row of the file that each is in.

    `mark` is the decimal mark that other cells show, which settles 1,234 and 1.234. With
    `point_is_decimal`, the latter needs no such evidence.
    """

    name: str
    cells: pa.ChunkedArray
    rows: np.ndarray
    mark: str | None
    point_is_decimal: bool

    def values(self, role: Role) -> pd.Series:
        values = self._numbers() if role == "term" else self._numeric_labels()
        if values is None:
            values = self._text(role)
        return values.set_axis(self.rows)

    def _numbers(self) -> pd.Series | None:
        """None if the column is not mostly numeric."""
        cells = _without(self.cells, MISSING_NUMBER)
        for mark in _NUMBER:
            if (numbers := _parse_if_all_fit(cells, mark)) is not None:
                settled = self._settle(cells, mark)
                return _as_series(numbers if settled == mark else _parse(cells, settled))
        misfits = {mark: pc.invert(_fit(cells, mark)) for mark in _NUMBER}
        counts = {mark: pc.sum(misfit).as_py() for mark, misfit in misfits.items()}
        best = min(counts, key=counts.__getitem__)
        if 2 * counts[best] > len(cells) - cells.null_count:
            return None
        raise InputError(
            f"{self.name} is mostly numeric, but {self._first(misfits[best])}. Correct or empty"
            f" that cell, or write factor({self.name}) for categories."
        )

    def _settle(self, cells: pa.ChunkedArray, mark: str) -> str:
        """The decimal mark, given the first that fits every cell."""
        if mark == "," or not _all_fit(cells[:_GLANCE], ","):
            return mark
        if not (_any_holds(cells, ".") or _any_holds(cells, ",")) or not _all_fit(cells, ","):
            return mark
        doubtful = pc.match_substring_regex(cells, _EITHER_WAY)
        if not pc.any(doubtful).as_py():
            return mark
        if self.point_is_decimal and not _any_holds(cells, ","):
            return "."
        if self.mark is None:
            raise InputError(
                f"{self.name} is ambiguous: {self._first(doubtful)}, whose mark may set off"
                " decimals or thousands. Remove the thousands marks, or give one cell a fourth"
                " decimal."
            )
        return self.mark

    def _numeric_labels(self) -> pd.Series | None:
        """Labels become numbers, and so sort as numbers, only if none is lost: 1.1 is not 1.10."""
        cells = _without(self.cells, MISSING)
        labels = pc.unique(cells).drop_null()
        if not pc.all(pc.match_substring_regex(labels, r"^-?(0|[1-9]\d{0,14})(\.\d+)?$")).as_py():
            return None
        if len(pc.unique(_parse(labels, "."))) < len(labels):
            return None
        return _as_series(_parse(cells, "."))

    def _text(self, role: Role) -> pd.Series:
        cells = _without(self.cells, MISSING)
        labels = pc.unique(cells).drop_null().to_pylist()
        if {label.lower() for label in labels} <= {"true", "false"}:
            return pd.Series(pc.equal(pc.utf8_lower(cells), "true").to_pandas(), dtype="boolean")
        first_spelling: dict[str, str] = {}
        for label in labels if role != "factor" else ():
            other = first_spelling.setdefault(label.casefold(), label)
            if other != label:
                where = self._first(pc.equal(cells, label))
                raise InputError(
                    f"{self.name} has the label {other!r}, but {where}."
                    f" Spell them alike, or write factor({self.name}) if they do differ."
                )
        return cells.to_pandas()

    def _first(self, chosen: pa.ChunkedArray) -> str:
        position = pc.index(chosen, True).as_py()
        return f"row {self.rows[position]} holds {self.cells[position].as_py()[:80]!r}"


def _without(cells: pa.ChunkedArray, missing: Iterable[str]) -> pa.ChunkedArray:
    absent = pc.is_in(cells, pa.array(missing, cells.type))
    return pc.if_else(absent, None, cells) if pc.any(absent).as_py() else cells


def _fit(cells: pa.ChunkedArray, mark: str) -> pa.ChunkedArray:
    return pc.match_substring_regex(cells, _NUMBER[mark])


def _all_fit(cells: pa.ChunkedArray, mark: str) -> bool:
    return pc.all(_fit(cells, mark), min_count=0).as_py()


def _any_holds(cells: pa.ChunkedArray, text: str) -> bool:
    return bool(pc.any(pc.match_substring(cells, text)).as_py())


def _parse_if_all_fit(cells: pa.ChunkedArray, mark: str) -> pa.ChunkedArray | None:
    """Without thousands marks, conversion is its own test, and is far quicker than the pattern."""
    if not _all_fit(cells[:_GLANCE], mark):
        return None
    if mark == "." or not _any_holds(cells, "."):
        with suppress(pa.ArrowInvalid):
            numbers = _convert(cells, mark)
            if not pc.any(pc.is_nan(numbers)).as_py():
                return numbers
    return _parse(cells, mark) if _all_fit(cells, mark) else None


def _parse(cells: pa.ChunkedArray, mark: str) -> pa.ChunkedArray:
    if pc.any(pc.match_substring_regex(cells, _GROUPING[mark])).as_py():
        cells = pc.replace_substring_regex(cells, _GROUPING[mark], "")
    return _convert(cells, mark)


def _convert(cells: pa.ChunkedArray, mark: str) -> pa.ChunkedArray:
    return pc.cast(cells if mark == "." else pc.replace_substring(cells, ",", "."), pa.float64())


def _as_series(numbers: pa.ChunkedArray) -> pd.Series:
    """Whole numbers become integers, so that a level is called 12 and not 12.0."""
    values = numbers.to_pandas()
    whole = all(
        (present.abs() < _EXACT_INTEGERS).all() and (present.round() == present).all()
        for present in map(pd.Series.dropna, (values.iloc[:_GLANCE], values))
    )
    return values.astype("Int64") if whole else values
