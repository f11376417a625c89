"""Refuse a sheet whose rows are not one observation each, as it would be fitted wrongly."""

import re
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from symbvm.errors import InputError

_SUM, _MEAN = r"(sub|grand ?)?totals?|sum|summe|gesamt", r"means?|average|avg|mittelwert|moyenne"
_SD = r"(st|std|standard)\W*dev(iation)?"
# The words for each statistic. Most could also be a treatment, a state or a name.
_STATISTICS: dict[str, Callable[..., Any]] = {
    _SUM: np.nansum,
    _MEAN: np.nanmean,
    "median": np.nanmedian,
    rf"{_SD}|s\.?d|std": partial(np.nanstd, ddof=1),
    "var|variance": partial(np.nanvar, ddof=1),
    "min|minimum": np.nanmin,
    "max|maximum": np.nanmax,
    "n|count": lambda x, axis: np.isfinite(x).sum(axis),
    r"s\.?e|sem": lambda x, axis: np.nanstd(x, axis, ddof=1) / np.isfinite(x).sum(axis) ** 0.5,
}
_PLAIN = rf"({_SUM}|{_MEAN}|{_SD}|median)\W*"
_LABEL = rf"(?:(.*\W)?({'|'.join(_STATISTICS)})(\W.*)?)"
_EDGE = 8  # rows at the head or the foot of a table
_CHANCE = 3e-5  # that an observation equals a statistic, below which it is taken for one


def refuse_summaries(first: pd.Series, table: pd.DataFrame) -> None:
    """`first` is the sheet's first column as it was read, which is where most are labelled."""
    numbers = table.select_dtypes("number").to_numpy(float, na_value=np.nan)
    labels = [column for _, column in table.select_dtypes("category").items()]
    for column in first, *(each for each in labels if _worded(each.cat.categories).any()):
        rows = np.flatnonzero(_worded(column))
        if len(rows) and _are_summaries(column.astype("string").fillna(""), rows, numbers):
            where = f"Row {table.index[rows[0]]}, {column.iloc[rows[0]]!r},"
            raise InputError(f"{where} seems to sum up other rows. Remove all such rows.")
    for row in range(max(len(table) - _EDGE, 5), len(table)):
        above, values = numbers[:row], numbers[row]
        large = np.abs(values) > 2 * np.fmax.reduce(np.abs(above), axis=0)
        # An imputed value may be a mean too, but its row has the labels of other rows.
        alone = all((each.iloc[:row] != each.iloc[row]).all() for each in labels)
        is_sum = np.any(large & np.isclose(np.nansum(above, axis=0), values, rtol=1e-4, atol=0))
        if is_sum or (alone and _chance(np.nanmean, above, values) < _CHANCE):
            raise InputError(
                f"Row {table.index[row]} seems to hold totals or means of the rows above it."
                " Remove it, or move it up if it is an observation."
            )


def _worded(labels: pd.Series | pd.Index) -> np.ndarray:
    texts = pd.Series(labels).astype("string[pyarrow]").fillna("")
    return texts.str.fullmatch(_LABEL, case=False).to_numpy(bool)


def _are_summaries(texts: pd.Series, rows: np.ndarray, numbers: np.ndarray) -> bool:
    """A word such as "average" may be a level, so its place or its numbers must bear it out."""

    def is_statistic(row: int, block: np.ndarray) -> bool:
        return any(
            _chance(statistic, block, numbers[row]) <= 1
            for words, statistic in _STATISTICS.items()
            if re.search(rf"\b({words})\b", texts.iloc[row], re.IGNORECASE)
        )

    labels, others = texts.iloc[rows], np.delete(numbers, rows, axis=0)
    if labels.is_unique and len(texts) > 2 * len(rows):
        at_edge = [row for row in rows if not _EDGE <= row < len(texts) - _EDGE]
        plain = any(re.fullmatch(_PLAIN, texts.iloc[row], re.IGNORECASE) for row in at_edge)
        among_ids = texts.str.fullmatch(r"[\d.]*").sum() == len(others)
        if plain or among_ids or any(is_statistic(row, others) for row in at_edge):
            return True
    # Subtotals: each of the first runs of such rows sums up the block above it.
    runs = np.split(rows, np.flatnonzero(np.diff(rows) > 1)[:3] + 1)[:3]
    starts = [0, *(run[-1] + 1 for run in runs)]
    return (len(runs) > 1 or bool(re.search(_SUM, labels.iloc[0], re.IGNORECASE))) and all(
        run[0] - start > 1
        and texts.iloc[run].is_unique
        and any(is_statistic(row, numbers[start : run[0]]) for row in run[:_EDGE])
        for start, run in zip(starts, runs, strict=False)
    )


def _chance(statistic: Callable[..., np.ndarray], block: np.ndarray, row: np.ndarray) -> float:
    """About how often an observation would equal the block's statistic, to the digits written.

    It is infinite if this row does not.
    """
    block, row = block[:, np.isfinite(row)], row[np.isfinite(row)]
    decimals = [len(np.format_float_positional(x, 9, trim="-").partition(".")[2]) for x in row]
    unit = np.maximum(0.1 ** np.array(decimals), 1e-9 * np.abs(row))
    with warnings.catch_warnings(action="ignore"):  # a column may be empty in the block
        if not len(row) or not np.all(np.abs(statistic(block, axis=0) - row) <= 0.51 * unit):
            return np.inf
        return float(np.prod(np.fmin(1, 0.4 * unit / np.nanstd(block, axis=0))))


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
