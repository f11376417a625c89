"""The size at which intervals reach a given mean half-length, or an effect a given power."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from symbvm.checks.studies.runner import Fits

LABELS = ["design", "law", "estimator", "term"]
AIMS = ["precision", "effect", "power"]
_SOLVED = ["rows", "rows_mcse", "groups", "basis", "nearest_size", "coverage", "coverage_mcse"]


def sample_sizes(reaches: Iterable[dict[str, Any]]) -> pd.DataFrame:
    """A row for each design, law, estimator, term and aim.

    Each of `reaches` is a row of a study's table with an aim, and its `reach` and `reach_mcse`: the
    half-length, or the detectable effect, as a multiple of the one that is aimed at.
    """
    ladders: dict[tuple[Any, ...], list[dict[str, Any]]] = {}
    for row in reaches:
        if row["reach"] > 0:
            ladders.setdefault(tuple(map(row.get, [*LABELS, *AIMS])), []).append(row)
    rows = [
        (*key, *_solve(pd.DataFrame(each).sort_values("size"))) for key, each in ladders.items()
    ]
    return pd.DataFrame(rows, columns=[*LABELS, *AIMS, *_SOLVED]).astype(dict.fromkeys(AIMS, float))


def detectable_effect(fits: Fits, term: int, power: float) -> tuple[float, float]:
    """The size of effect that would be found with this power, and its Monte Carlo error.

    An interval moves with the truth. So it excludes 0 if the effect is larger than the distance
    from the truth to its nearer limit, and the effect sought is a quantile of that distance.
    """
    truth, (_, _, lower, upper) = fits.truth[term], fits.estimates
    distances = truth - lower[:, term] if truth > 0 else upper[:, term] - truth
    spread = np.sqrt(power * (1 - power) / len(distances))
    levels = np.clip([power - 2 * spread, power, power + 2 * spread], 0, 1)
    low, middle, high = np.quantile(distances, levels)
    return middle, (high - low) * spread / np.ptp(levels)


def _solve(ladder: pd.DataFrame) -> tuple[object, ...]:
    """Between two simulated sizes, the reach is taken as a power of n; beyond them, as 1/√n.

    The error is the delta method's, and leaves out any error of that shape.
    """
    log_sizes = np.log(ladder["size"].to_numpy(float))
    excess = np.log(ladder["reach"].to_numpy())
    errors = (ladder["reach_mcse"] / ladder["reach"]).to_numpy()
    too_long = np.flatnonzero(excess > 0)
    k = too_long[-1] if len(too_long) else 0
    if len(too_long) and k + 1 < len(ladder):
        fall = excess[k] - excess[k + 1]
        basis, rate, share = "interpolated", fall / np.diff(log_sizes)[k], excess[k] / fall
        error = np.hypot((1 - share) * errors[k], share * errors[k + 1])
    else:
        basis, rate, error = "extrapolated", 0.5, errors[k]
    log_rows = log_sizes[k] + excess[k] / rate
    rows, nearest = np.exp(log_rows), ladder.iloc[np.abs(log_sizes - log_rows).argmin()]
    groups = np.ceil(rows * (nearest["groups"] or np.nan) / nearest["size"])
    at_nearest = nearest[["size", "coverage", "coverage_mcse"]]
    return np.ceil(rows), rows * error / rate, groups, basis, *at_nearest
