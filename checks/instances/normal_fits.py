"""The texts' normal-error estimators in closed form, for many data sets at once.

The coefficients have a flat prior, and each variance an inverse gamma one. The first axis of every
array runs over the data sets.
"""

from typing import NamedTuple

import numpy as np

from symbvm.samplers.classical.rivals import Estimates, least_squares
from symbvm.samplers.prior import InverseGamma

# Of the intercepts' variance to the errors'. The posterior sd of its logarithm is about 0.4.
_RATIOS = np.exp(np.arange(-10, 5, 0.1))


class InterceptFits(NamedTuple):
    """Two estimates of the coefficients in the random intercept model."""

    maximum_likelihood: np.ndarray
    posterior_mean: np.ndarray


def student_scale(
    squares: np.ndarray, freedom: int, prior: InverseGamma
) -> tuple[np.ndarray, float]:
    """What the posterior of a regression has for least squares' residual sd and its freedom."""
    freedom_after = freedom + 2 * prior.shape
    return np.sqrt((squares + 2 * prior.scale) / freedom_after), freedom_after


def regression_posterior(response: np.ndarray, fixed: np.ndarray, prior: InverseGamma) -> Estimates:
    """Each coefficient has a Student law, centred at least squares."""
    fit = least_squares(response, fixed)
    residuals = response - np.vecdot(fixed, fit.value[:, None])
    squares, freedom = np.vecdot(residuals, residuals)[:, None], fixed.shape[1] - fixed.shape[2]
    scale, freedom_after = student_scale(squares, freedom, prior)
    return Estimates.student(fit.value, fit.sd * scale / np.sqrt(squares / freedom), freedom_after)


def intercept_fits(
    response: np.ndarray, fixed: np.ndarray, group_size: int, prior: InverseGamma
) -> InterceptFits:
    """For two covariates, and groups of `group_size` consecutive rows.

    Given the ratio r of the two variances, the estimate is generalised least squares, which weighs
    the groups' means by 1/(1 + mr). The errors' variance then integrates out, and r is on a grid.
    """
    runs, rows, width = fixed.shape
    columns = np.dstack([fixed, response])
    means = columns.reshape(runs, -1, group_size, width + 1).mean(axis=2)
    between = group_size * means.mT @ means
    within = columns.mT @ columns - between
    weight = 1 / (1 + group_size * _RATIOS)
    gram = within.T[..., None] + between.T[..., None] * weight
    (uu, uv, uy), (_, vv, vy), (*_, yy) = gram
    determinant = uu * vv - uv**2
    estimates = np.array([vv * uy - uv * vy, uu * vy - uv * uy]) / determinant
    squares = yy - estimates[0] * uy - estimates[1] * vy
    log_volume = means.shape[1] / 2 * np.log(weight)

    best = np.argmax(log_volume - rows / 2 * np.log(squares), axis=1)
    shape = 2 * prior.shape + (rows - width) / 2
    scale = prior.scale * (1 + 1 / _RATIOS) + squares / 2
    log_mass = log_volume - np.log(determinant) / 2 - prior.shape * np.log(_RATIOS)
    log_mass -= shape * np.log(scale)
    mass = np.exp(log_mass - log_mass.max(axis=1, keepdims=True))
    mean = np.vecdot(estimates, mass) / mass.sum(axis=1)
    return InterceptFits(estimates[:, np.arange(runs), best].T, mean.T)
