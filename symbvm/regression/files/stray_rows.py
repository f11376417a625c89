"""Refuse a sheet whose rows are not one observation each, as it would be fitted wrongly."""

import numpy as np
import pandas as pd

from symbvm.errors import InputError

_SUMMARY = (
    r"(sub|grand ?)?totals?|sum|summe|gesamt|means?|average|avg|median|mittelwert|moyenne"
    r"|(st|std|standard)\W*(dev|deviation|error)"
)
# These may well be a treatment, a state or a name.
_SHORT = r"s\.?[de]|sem|std|var|variance|min|minimum|max|maximum|n|count|cv"
_LABEL = rf"(?:(.*\W)?({_SUMMARY})(\W.*)?|({_SHORT})\W*)"
_FOOT = 8  # rows


def refuse_summaries(first: pd.Series, table: pd.DataFrame) -> None:
    """`first` is the sheet's first column as it was read, which is where most are labelled."""
    numbers = table.select_dtypes("number").to_numpy(float, na_value=np.nan)
    worded = [column for _, column in table.items() if _has_words(column)]
    for column in first, *worded:
        texts = column.astype("string[pyarrow]").fillna("").str.lower()
        rows = np.flatnonzero(texts.str.fullmatch(_LABEL))
        if len(rows) and _are_summaries(texts, rows, numbers):
            where = f"Row {table.index[rows[0]]}, {column.iloc[rows[0]]!r},"
            raise InputError(f"{where} seems to sum up other rows. Remove all such rows.")
    for row in range(max(len(table) - _FOOT, 5), len(table)):
        is_sum, is_mean = _sums_up(numbers[:row], numbers[row], 1e-6)
        large = np.abs(numbers[row]) > 2 * np.fmax.reduce(np.abs(numbers[:row]), axis=0)
        if np.any(is_sum & large) or is_mean.sum() >= max(np.isfinite(numbers[row]).sum(), 2):
            raise InputError(
                f"Row {table.index[row]} seems to hold totals or means of the rows above it."
                " Remove it, or move it up if it is an observation."
            )


def _has_words(column: pd.Series) -> bool:
    labels = column.cat.categories if column.dtype == "category" else pd.Index([])
    return bool(labels.astype("string[pyarrow]").str.fullmatch(_LABEL, case=False).any())


def _are_summaries(texts: pd.Series, rows: np.ndarray, numbers: np.ndarray) -> bool:
    """A word such as "average" may be a level, so its place or its numbers must bear it out."""
    labels = texts.iloc[rows]
    if labels.is_unique and len(texts) > 2 * len(rows):
        at_foot = rows[0] >= len(texts) - _FOOT and labels.str.fullmatch(rf"({_SUMMARY})\W*").any()
        if at_foot or texts.str.fullmatch(r"[\d.]*").sum() == len(texts) - len(rows):
            return True
    start = 0
    for run in np.split(rows, np.flatnonzero(np.diff(rows) > 1)[:3] + 1)[:3]:
        block, start = numbers[start : run[0]], run[-1] + 1
        if len(block) < 2 or not texts.iloc[run].is_unique:
            return False
        if not any(np.any(_sums_up(block, numbers[row], 2e-3)) for row in run[:_FOOT]):
            return False
    return not labels.str.fullmatch(rf"({_SHORT})\W*").all()


def _sums_up(above: np.ndarray, row: np.ndarray, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
    """Whether each of a row's numbers is the sum of those above it, and whether it is the mean."""
    with np.errstate(all="ignore"):
        total, new = np.nansum(above, axis=0), (above != row).all(axis=0)
        mean = total / np.isfinite(above).sum(axis=0)
        is_sum = np.abs(total / row - 1) < max(tolerance, 1e-4)
        return new & is_sum, new & (np.abs(mean / row - 1) < tolerance)


def refuse_labels_written_once(table: pd.DataFrame) -> None:
    """Merged cells are saved to CSV as one label over empty cells."""
    for name in table.select_dtypes("category"):
        filled = table[name].notna().to_numpy()
        once = table[name].dropna().is_unique or not (filled[1:] & filled[:-1]).any()
        if filled[0] and 1 < filled.sum() <= len(filled) / 2 and once:
            raise InputError(
                f"{name} is empty in row {table.index[int(filled.argmin())]}, and in most rows. If"
                " a label holds for the rows below it, as in merged cells, write it in each one."
            )
