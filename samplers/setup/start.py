"""Where chains start: at the modes that short pilot chains find, and dispersed around them."""

from dataclasses import replace

import numpy as np
import scipy

from symbvm.errors import InputError
from symbvm.samplers.classical.gaussian_model import GaussianModel
from symbvm.samplers.classical.robust import least_largest_residual
from symbvm.samplers.kernels.coefficients import Directions
from symbvm.samplers.prior import Prior
from symbvm.samplers.setup.initial_fit import Point

_DISPERSION = 2.0  # in posterior sds


def log_mass(point: Point, log_likelihood: float, level_grams: list[np.ndarray]) -> float:
    """Laplace's estimate of a mode's mass, from the mean log likelihood given the effects."""
    for precision, triangles in zip(point.precisions, level_grams, strict=True):
        grams = triangles.transpose(2, 0, 1)
        grams = grams + np.tril(grams, -1).mT
        gained = np.linalg.slogdet(precision + point.information * grams)[1]
        log_likelihood -= (gained - np.linalg.slogdet(precision)[1]).sum() / 2
    return log_likelihood


def plausible_modes(points: list[Point], log_masses: list[float], rows: int) -> list[Point]:
    """The modes that may hold some of the posterior, the heaviest first.

    The margin allows for the noise of a short pilot. Chains start at each of them, so that
    R-hat shows it if they differ.
    """
    least = max(log_masses) - 5 - np.sqrt(rows) / 2
    return [points[k] for k in np.argsort(log_masses)[::-1] if not log_masses[k] < least]


def dispersed(
    rng: np.random.Generator, point: Point, model: GaussianModel, directions: Directions
) -> Point:
    curvature = point.information * directions.fitted_gram + directions.prior_gram
    for grams, precision in zip(directions.effects_gram, point.precisions, strict=True):
        width = len(precision)
        curvature += np.tensordot(precision, grams[:width, :width], 2)
    noise = _DISPERSION * rng.standard_normal(len(curvature))
    move = np.linalg.solve(np.linalg.cholesky(curvature).T, noise)
    effects, changes = point.effects.copy(), np.tensordot(move, directions.effects, 1)
    for values, change in zip(model.by_factor(effects), changes, strict=True):
        values += change.T[: len(values), : values.shape[1]]
    return replace(
        point, coefficients=point.coefficients + move @ directions.coefficients, effects=effects
    )


def clipped(point: Point, prior: Prior) -> Point:
    return replace(
        point,
        coefficients=np.clip(point.coefficients, -prior.coefficient_bound, prior.coefficient_bound),
        effects=np.clip(point.effects, -prior.effect_bound, prior.effect_bound),
    )


def within_reach(point: Point, model: GaussianModel, prior: Prior, reach: float) -> Point:
    """`point`, or if a residual is beyond `reach`, the fit whose largest residual is least."""
    if np.abs(model.residual(point.coefficients, point.effects)).max() < reach:
        return point
    design = model.design
    size, effects = design.fixed.shape[1], model.effects.shape[1]
    predictors = scipy.sparse.hstack([scipy.sparse.csr_array(design.fixed), model.effects])
    bounds = np.repeat([prior.coefficient_bound, prior.effect_bound], [size, effects])
    values, largest = least_largest_residual(predictors, design.response / reach, bounds / reach)
    if largest >= 1:
        raise InputError(
            f"No fit keeps every error within ±{reach:.4g}, the support of the series prior. "
            "Widen the series, or leave its width to the data."
        )
    coefficients, stacked = np.split(values * reach, [size])
    return clipped(replace(point, coefficients=coefficients, effects=stacked), prior)
