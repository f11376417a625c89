"""Give a column from any source its type: numbers, dates, logical values or labels."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from symbvm.errors import InputError
from symbvm.regression.files.labels import as_dates, in_order, key, key_of_spelling, spell
from symbvm.regression.files.numbers import EITHER_WAY, NUMBER, Locale, misfits

# How a column is used: only as declared categories, also as groups, or in any other way.
Role = Literal["factor", "group", "term"]

MISSING = ("", ".", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null")
# Among labels these may be meant, as in a treatment "None" or the element "Na".
MISSING_NUMBER = (*MISSING, "na", "Na", "n.a.", "NAN", "None", "missing", "?", "-", "–", "—")
NUMBER_KINDS = ("integer", "floating", "mixed-integer-float", "decimal")

# As in "12 mg", "$5" and "(0.3)". A few such labels may well be categories.
_OPENS_WITH_NUMBER = re.compile(r"[-+(<>$€£¥ ]*\d")
_FEW_LABELS = 10
_ID = r"(?:0|-?[1-9]\d{0,17})"  # as an integer is written
# Labels that would silently merge or split levels, and what to say of each.
_DOUBTFUL = {
    r"-?\d([.,]\d+)?E\+[1-9]\d": "which has lost its last digits. Store long ids as text",
    r"""-? ?(["〃„“”]|'') ?-?|(?i:ditto)""": "a ditto mark. Write the label out",
    r"#(DIV/0!|REF!|VALUE!|NAME\?|NUM!|NULL!)": "a spreadsheet's error. Correct or empty that cell",
}


@dataclass(frozen=True)
class Column:
    """`cells` are indexed by their rows' labels. Only a source without types has a `locale`."""

    name: str
    cells: pd.Series
    locale: Locale | None

    def typed(self, role: Role) -> Any:
        cells, kind = self.cells, pd.api.types.infer_dtype(self.cells)
        if kind == "complex":
            raise InputError(f"{self.name} is complex. Convert it to real numbers.")
        if kind == "boolean":
            return cells.astype("boolean").array
        if role == "term" and kind in NUMBER_KINDS:
            return _whole_if_possible(cells.to_numpy(float, na_value=np.nan))
        if role == "term" and kind.startswith("timedelta"):
            return (pd.to_timedelta(cells) / pd.Timedelta(days=1)).to_numpy()
        if role == "term" and kind in ("date", "datetime", "datetime64"):
            return pd.to_datetime(cells, utc=True).dt.tz_convert(None).to_numpy()
        if role == "term" and self.locale and (numbers := self._numbers(self.locale)) is not None:
            return _whole_if_possible(numbers.to_numpy(zero_copy_only=False))
        labels = self._labels(role)
        if labels.categories.dtype.kind == "b":
            return pd.Series(labels).astype("boolean").array
        if role != "term" or kind == "categorical":
            return labels
        if (dates := as_dates(labels.categories, self.name)) is not None:
            return np.append(dates.to_numpy(), np.datetime64("NaT"))[labels.codes]
        self._refuse_numbers_as_text(labels)
        return labels

    def _numbers(self, locale: Locale) -> pa.Array | None:
        """None if the column is not mostly numeric."""
        texts = self.cells.map(_exact, "ignore") if self.cells.dtype == object else self.cells
        cells = pa.array(texts, pa.large_string())
        if not pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
            coded = cells.dictionary_encode()
            spelt = pa.array(map(spell, coded.dictionary.to_pylist()), cells.type)
            cells = spelt.take(coded.indices)
        cells = pc.ascii_trim_whitespace(cells)
        cells = pc.if_else(pc.is_in(cells, pa.array(MISSING_NUMBER, cells.type)), None, cells)
        if (numbers := locale.convert(cells)) is not None:
            return numbers
        if (plain := locale.plain(cells)) is not None:
            return pc.cast(plain, pa.float64())
        strays = min((misfits(cells, mark) for mark in NUMBER), key=lambda x: pc.sum(x).as_py())
        if 2 * pc.sum(strays).as_py() > len(cells) - cells.null_count:
            return None
        if pc.any(strays).as_py():
            raise InputError(
                f"{self.name} is mostly numeric, but {self._first(strays.fill_null(False))}."
                f" Correct or empty that cell, or write factor({self.name}) for categories."
            )
        doubtful = pc.match_substring_regex(cells, EITHER_WAY).fill_null(False)
        raise InputError(
            f"{self.name} is ambiguous: {self._first(doubtful)}, whose mark may set off decimals"
            " or thousands. Remove the thousands marks, or give one cell a fourth decimal."
        )

    def _labels(self, role: Role) -> pd.Categorical:
        """A categorical column keeps its order. Labels that were numbers or logical stay so."""
        declared = isinstance(self.cells.dtype, pd.CategoricalDtype)
        try:
            codes, distinct = pd.factorize(self.cells, sort=declared)
        except (TypeError, pa.ArrowNotImplementedError):
            raise InputError(f"{self.name} holds lists or records, not one value a row.") from None
        values, missing = np.asarray(distinct), MISSING if self.locale else ("",)
        if not declared and (ids := self._as_ids(distinct)) is not None:
            ids, places = np.unique(ids, return_inverse=True)
            return pd.Categorical.from_codes(np.append(places, -1)[codes], pd.Index(ids))
        typed = pd.api.types.infer_dtype(values) in (*NUMBER_KINDS, "boolean")
        labels = {k: text for k, text in enumerate(map(spell, values)) if text not in missing}
        self._refuse_doubtful(labels, codes, role)
        if self.locale:
            labels = _untyped(
                labels, [k for k in labels if isinstance(values[k], str)], self.locale
            )
        keys = {k: key_of_spelling(label) for k, label in labels.items()}
        spelling = {keys[k]: label for k, label in reversed(labels.items())}
        levels = list(dict.fromkeys(keys.values()))
        levels = levels if declared else in_order(levels)
        place = {level: k for k, level in enumerate(levels)}
        recoded = np.array([place[keys[k]] if k in keys else -1 for k in range(len(values) + 1)])
        index = _as_values(levels, typed) if typed or self.locale else None
        index = pd.Index([spelling[level] for level in levels]) if index is None else index
        return pd.Categorical.from_codes(recoded[codes], index)

    def _as_ids(self, distinct: pd.Index) -> np.ndarray | None:
        """The usual group labels, whole numbers, which need no spelling one by one."""
        is_text = self.locale and distinct.dtype.kind == "U"
        if distinct.dtype.kind == "i" or (is_text and distinct.str.fullmatch(_ID).all()):
            return np.asarray(distinct.astype("int64[pyarrow]"), np.int64)
        return None

    def _refuse_doubtful(self, labels: dict[int, str], codes: np.ndarray, role: Role) -> None:
        doubtful, first_spelling = re.compile("|".join(_DOUBTFUL)), dict[str, str]()
        for code, label in labels.items():
            other = first_spelling.setdefault(label.casefold(), label)
            if doubtful.fullmatch(label):
                fault = next(_DOUBTFUL[form] for form in _DOUBTFUL if re.fullmatch(form, label))
            elif other != label and self.locale and role != "factor" and not _is_logical([label]):
                fault = f"and another {other!r}. Spell them alike, or write factor({self.name})"
            else:
                continue
            raise InputError(f"In {self.name}, {self._first(codes == code)}, {fault}.")

    def _refuse_numbers_as_text(self, labels: pd.Categorical) -> None:
        texts = list(map(str, labels.categories))
        numeric = np.array([any(re.match(form, x) for form in NUMBER.values()) for x in texts])
        rows = numeric[labels.codes[labels.codes >= 0]]
        units = sum(bool(_OPENS_WITH_NUMBER.match(text)) for text in texts) > len(texts) / 2
        # A column of measurements may well hold one word, such as "n/a", in most of its rows.
        mostly = len(rows) and (rows.mean() >= 0.5 or numeric.mean() > 0.5)
        if mostly or (units and len(texts) > _FEW_LABELS):
            odd = (labels.codes >= 0) & (~numeric[labels.codes] | numeric.all())
            raise InputError(
                f"{self.name} looks numeric but is stored as text: {self._first(odd)}. Convert it"
                f" to numbers, or write factor({self.name}) for categories."
            )

    def _first(self, chosen: Any) -> str:
        position = int(np.argmax(np.asarray(chosen)))
        return f"row {self.cells.index[position]} holds {spell(self.cells.iloc[position])[:80]!r}"


def _exact(cell: object) -> str:
    """With an exponent, a sheet's true number cannot be taken for one with thousands marks."""
    return f"{cell:.17e}" if isinstance(cell, float) and not cell.is_integer() else spell(cell)


def _is_logical(labels: Iterable[str]) -> bool:
    return {label.lower() for label in labels} <= {"true", "false"}


def _untyped(labels: dict[int, str], texts: list[int], locale: Locale) -> dict[int, str]:
    """A file's labels, spelt as the same values are in a frame, unless a digit would be lost.

    `texts` are those that a spreadsheet does not already hold as numbers.
    """
    if _is_logical(labels.values()):
        return {k: label.title() for k, label in labels.items()}
    if (plain := locale.plain(pa.array([labels[k] for k in texts], pa.string()))) is None:
        return labels
    labels = labels | dict(zip(texts, plain.to_pylist(), strict=True))
    with suppress(ValueError):
        floats = {k: repr(float(label)) for k, label in labels.items()}
        if all(key(floats[k]) == key(x) or re.search("[eE][-+]", x) for k, x in labels.items()):
            return floats
    return labels


def _as_values(levels: list[str], typed: bool) -> pd.Index | None:
    """None if they are to stay text."""
    if levels and set(levels) <= {"True", "False"}:
        return pd.Index([level == "True" for level in levels])
    if all(map(re.compile(r"-?\d+" if typed else _ID).fullmatch, levels)):
        return pd.Index(list(map(int, levels)))
    return pd.Index(list(map(float, levels))) if typed else None


def _whole_if_possible(numbers: np.ndarray) -> Any:
    """So that a level is called 12 and not 12.0."""
    for part in numbers[:100], numbers:
        if np.any((np.abs(part) >= 2**53) | (np.floor(part) < part)):
            return numbers
    missing = np.isnan(numbers)
    return pd.arrays.IntegerArray(np.where(missing, 0, numbers).astype(np.int64), missing)
