"""Errors drawn from a fit's residuals, with their skew and any spread that follows the terms."""

from collections.abc import Iterator

import numpy as np
import scipy
from numpy.random import Generator

_LEAST_POOL = 15  # rows
_SPLIT_LEVEL = 0.01

# A column of the design, a value, and whether rows lie above it.
Side = tuple[int, float, bool]


class ResidualLaw:
    """A row's error comes from the residuals of the rows that are like it, smoothed by a kernel.

    Each pool of residuals is centred, so that the true coefficients are those of the mean
    regression. Residuals are smaller than errors, so all are scaled to the standard deviation `sd`.
    """

    description = (
        "The fit's residuals, resampled and smoothed, so that their skew is kept. Where they "
        "differ along a term, each row draws on rows like it. Rounding is not kept."
    )

    def __init__(self, residuals: np.ndarray, fixed: np.ndarray, sd: float) -> None:
        pools = [(sides, own - own.mean()) for sides, own in _pools(residuals, fixed, ())]
        scale = sd / np.concatenate([own for _, own in pools]).std()
        self._pools = [(sides, scale * own) for sides, own in pools]
        self._fixed = fixed

    def draw_for(self, rng: Generator, fixed: np.ndarray) -> np.ndarray:
        errors = np.empty(len(fixed))
        for sides, pool in self._pools:
            rows = np.ones(len(fixed), bool)
            for column, value, above in sides:
                rows &= (fixed[:, column] > value) == above
            errors[rows] = _smoothed(rng, pool, int(rows.sum()))
        return errors

    def draw(self, rng: Generator, size: int) -> np.ndarray:
        """For rows of the fit, chosen at random."""
        columns = 1 + max((side[0] for sides, _ in self._pools for side in sides), default=0)
        return self.draw_for(rng, self._fixed[rng.integers(len(self._fixed), size=size), :columns])


def _pools(
    residuals: np.ndarray, fixed: np.ndarray, sides: tuple[Side, ...]
) -> Iterator[tuple[tuple[Side, ...], np.ndarray]]:
    """Halve the rows along a column, for as long as the halves' residuals differ."""
    tests = []
    for column, values in enumerate(fixed.T):
        cut = float(np.median(values))
        cut = cut if cut < values.max() else float(values[values < cut].max(initial=-np.inf))
        above = values > cut
        if _LEAST_POOL <= above.sum() <= len(above) - _LEAST_POOL:
            tests.append((_p_value(residuals[above], residuals[~above]), column, cut))
    if not tests or min(tests)[0] * len(tests) > _SPLIT_LEVEL:
        yield sides, residuals
        return
    _, column, cut = min(tests)
    for side in False, True:
        rows = (fixed[:, column] > cut) == side
        yield from _pools(residuals[rows], fixed[rows], (*sides, (column, cut, side)))


def _p_value(one: np.ndarray, other: np.ndarray) -> float:
    """Kolmogorov and Smirnov's test finds another shape, and Fligner and Killeen's a spread."""
    with np.errstate(all="ignore"):
        shape = scipy.stats.ks_2samp(one - one.mean(), other - other.mean(), method="asymp")
        return 2 * float(np.fmin(shape.pvalue, scipy.stats.fligner(one, other).pvalue))


def _smoothed(rng: Generator, pool: np.ndarray, size: int) -> np.ndarray:
    """Silverman's smoothed bootstrap, which keeps the variance.

    Repeated values would be spikes of the density, from which an adaptive fit would gain.
    """
    if not (sd := pool.std()):
        return np.zeros(size)
    # The shortest quarter of a normal law is 0.64 sd long. Unlike the quartiles, it sees modes.
    ordered, quarter = np.sort(pool), -(-len(pool) // 4)
    shortest = np.min(ordered[quarter:] - ordered[:-quarter])
    width = 0.9 * min(sd, shortest / 0.64) * len(pool) ** -0.2
    return rng.normal(rng.choice(pool, size), width) / np.hypot(1, width / sd)
