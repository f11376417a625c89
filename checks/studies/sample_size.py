"""The number of rows at which intervals reach a given mean half-length."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

_LABELS = ["design", "law", "estimator", "term"]
_COLUMNS = ["precision", "rows", "rows_mcse", "basis", "nearest_size", "coverage", "coverage_mcse"]


def sample_sizes(table: pd.DataFrame, precision: Mapping[str, float]) -> pd.DataFrame:
    """A row for each design, law, estimator with intervals, and term that has a precision."""
    usable = table[table["term"].isin(list(precision)) & (table["length"] > 0)]
    rows = [
        (*labels, *_solve(ladder.sort_values("size"), precision[str(labels[-1])]))
        for labels, ladder in usable.groupby(_LABELS, sort=False)
    ]
    return pd.DataFrame(rows, columns=[*_LABELS, *_COLUMNS])


def _solve(ladder: pd.DataFrame, half_length: float) -> tuple[object, ...]:
    """Between two simulated sizes, length is taken as a power of n; beyond them, as 1/√n.

    The error is the delta method's, and leaves out any error of that shape.
    """
    log_sizes = np.log(ladder["size"].to_numpy(float))
    excess = np.log(ladder["length"].to_numpy() / (2 * half_length))
    errors = (ladder["length_mcse"] / ladder["length"]).to_numpy()
    too_long = np.flatnonzero(excess > 0)
    k = too_long[-1] if len(too_long) else 0
    if len(too_long) and k + 1 < len(ladder):
        fall = excess[k] - excess[k + 1]
        basis, power, share = "interpolated", fall / np.diff(log_sizes)[k], excess[k] / fall
        error = np.hypot((1 - share) * errors[k], share * errors[k + 1])
    else:
        basis, power, error = "extrapolated", 0.5, errors[k]
    log_rows = log_sizes[k] + excess[k] / power
    rows, nearest = np.exp(log_rows), ladder.iloc[np.abs(log_sizes - log_rows).argmin()]
    at_nearest = nearest[["size", "coverage", "coverage_mcse"]]
    return half_length, np.ceil(rows), rows * error / power, basis, *at_nearest
