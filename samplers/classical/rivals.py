"""The classical estimators that the posterior is compared with."""

from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import ArrayLike

from symbvm.errors import InputError
from symbvm.samplers.design import Design

LEVEL = 0.95


class Estimates(NamedTuple):
    """Each coefficient's estimate, standard error and 95% interval."""

    value: np.ndarray
    sd: np.ndarray
    lower: np.ndarray
    upper: np.ndarray

    @classmethod
    def student(
        cls, value: np.ndarray, sd: np.ndarray, freedom: float | np.ndarray = np.inf
    ) -> "Estimates":
        reach = scipy.special.stdtrit(freedom, (1 + LEVEL) / 2) * sd
        return cls(value, sd, value - reach, value + reach)

    @classmethod
    def from_draws(cls, draws: np.ndarray) -> "Estimates":
        """The mean, sd and equal-tailed interval of posterior draws, shaped (..., coefficient)."""
        pooled = draws.reshape(-1, draws.shape[-1])
        # NumPy's default quantile would shorten the intervals of a short chain.
        tails = (1 - LEVEL) / 2, (1 + LEVEL) / 2
        lower, upper = np.quantile(pooled, tails, axis=0, method="normal_unbiased")
        return cls(pooled.mean(axis=0), sd_of_draws(pooled), lower, upper)

    def cover(self, truth: ArrayLike, shrink: float = 1.0) -> np.ndarray:
        """Whether each interval holds the truth, once scaled about the estimate."""
        seen = self.value + (truth - self.value) / shrink
        return (self.lower <= seen) & (seen <= self.upper)


def sd_of_draws(draws: np.ndarray) -> np.ndarray:
    """Along the first axis. One draw has none."""
    return draws.std(axis=0, ddof=1) if len(draws) > 1 else np.full(draws.shape[1:], np.nan)


def least_squares(response: np.ndarray, fixed: np.ndarray) -> Estimates:
    """With Student's intervals. Leading axes, if any, hold separate data sets."""
    rows, width = fixed.shape[-2:]
    if rows <= width:
        raise InputError(f"Least squares needs more than {rows} rows for {width} coefficients.")
    basis, triangle = np.linalg.qr(fixed)
    pivots = np.abs(np.diagonal(triangle, axis1=-2, axis2=-1))
    if np.any(pivots <= rows * np.finfo(float).eps * np.abs(triangle).max(axis=-2)):
        raise InputError("The columns of the design are linearly dependent.")
    inverse = np.linalg.inv(triangle)
    projection = basis.mT @ response[..., None]
    residuals = response - (basis @ projection)[..., 0]
    variance = np.vecdot(residuals, residuals)[..., None] / (rows - width)
    sd = np.sqrt(variance * np.vecdot(inverse, inverse))
    return Estimates.student((inverse @ projection)[..., 0], sd, rows - width)


def gaussian_mixed_model(design: Design) -> Estimates:
    """Maximum likelihood with normal errors and one normal random effect, with Wald's intervals.

    Given the ratio r of the two variances, a group with effect column w has errors of precision
    I - r ww' / (1 + r w'w). All else is then in closed form, which leaves a search over r.
    """
    if [factor.width for factor in design.factors] != [1]:
        raise InputError("This estimator takes one grouping factor, with one random effect.")
    levels, effect = design.factors[0].levels, design.factors[0].columns[:, 0]
    start = least_squares(design.response, design.fixed).value
    # Orthonormal columns keep the cross-products well conditioned in any units.
    basis, triangle = np.linalg.qr(design.fixed)
    columns = np.column_stack([basis, design.response - design.fixed @ start])
    gram = columns.T @ columns
    sums = np.array([np.bincount(levels, effect * column) for column in columns.T])
    sizes = np.bincount(levels, effect**2)

    def cholesky(log_ratio: float) -> np.ndarray:
        return np.linalg.cholesky(gram - sums / (np.exp(-log_ratio) + sizes) @ sums.T)

    def deviance(log_ratio: float) -> float:
        determinant = np.log1p(np.exp(log_ratio) * sizes).sum()
        return 2 * len(levels) * np.log(cholesky(log_ratio)[-1, -1]) + determinant

    bounds = np.array([-20, 20]) - np.log(sizes.mean())
    factor = cholesky(scipy.optimize.minimize_scalar(deviance, bounds=tuple(bounds)).x)
    inverse = np.linalg.inv(factor[:-1, :-1].T @ triangle)
    sd = factor[-1, -1] * np.sqrt(np.vecdot(inverse, inverse) / len(levels))
    return Estimates.student(start + inverse @ factor[-1, :-1], sd)
