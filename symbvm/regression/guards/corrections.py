"""The estimates that replace the posterior's where an assumption fails."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import scipy

from symbvm.regression.assessment import Method
from symbvm.regression.guards.residuals import Residuals
from symbvm.regression.sandwich import Sandwich
from symbvm.samplers.design import Factor

_SECANT = 0.25  # in error scales: half the span over which the score's slope is taken


def posterior_sandwich(residuals: Residuals, normal: bool) -> Sandwich:
    """The sandwich of the posterior mean, which solves the fitted density's score equation.

    The bread is the posterior's own covariance, as in the infinitesimal jackknife (Giordano and
    Broderick 2023). That needs `normal` effects; for others the working model's stands in.
    """
    score, values = residuals.score, residuals.values
    scores, step = score(values), _SECANT * residuals.scale
    information = residuals.information
    working = _working_model(residuals, information)
    sandwich = _with_residuals(working, residuals, scores / information, residuals.effects)
    slopes = (score(values + step) - score(values - step)) / (2 * step)
    sandwich = replace(sandwich, curvatures=slopes / information**2)
    draws = residuals.posterior.coefficients.reshape(-1, len(working.bread))
    if not normal or len(draws) <= len(working.bread):
        return sandwich
    coordinates = scipy.linalg.solve_triangular(working.to_basis.T, (draws - draws.mean(axis=0)).T)
    return replace(sandwich, bread=np.atleast_2d(np.cov(coordinates)))


def mean_regression(residuals: Residuals) -> Method:
    """Generalised least squares, in which gross outliers have next to no weight.

    It replaces the slopes too: with skewed errors, a change of spread too slight to detect moves
    the posterior's slopes by several sds.
    """
    model, design = residuals.model, residuals.design
    variance = np.mean(residuals.drawn_errors[:, ~residuals.gross] ** 2)
    working = _working_model(residuals, 1 / variance)
    marginal = design.response - design.fixed @ residuals.coefficients
    change = working.bread @ (working.weighted.T @ marginal)
    marginal -= working.basis @ change
    stacked = model.absorb([marginal], *_precisions(residuals, 1 / variance))[0]
    sandwich = _with_residuals(
        working, residuals, marginal - model.effects @ stacked, model.by_factor(stacked)
    )
    return Method(sandwich, residuals.coefficients + change @ working.to_basis)


def _precisions(residuals: Residuals, information: float) -> tuple[np.ndarray, list[np.ndarray]]:
    """Of the rows, and of each factor's effects. A gross outlier's error is its own sd."""
    weights = np.full(len(residuals.values), information)
    weights[residuals.gross] = residuals.values[residuals.gross] ** -2.0
    covariances = [each.mean(axis=(0, 1)) for each in residuals.posterior.effect_covariances]
    return weights, [np.linalg.inv(each) for each in covariances]


def _working_model(residuals: Residuals, information: float) -> Sandwich:
    """The sandwich of generalised least squares, with no groups or residuals yet."""
    model, fixed = residuals.model, residuals.design.fixed
    weights, precisions = _precisions(residuals, information)
    to_basis = np.linalg.inv(np.linalg.qr(fixed * np.sqrt(weights)[:, None], mode="r")).T
    basis = fixed @ to_basis.T
    weighted = basis - model.effects @ model.absorb(basis.T, weights, precisions).T
    weighted *= weights[:, None]
    inverse, none = np.linalg.inv(basis.T @ weighted), np.empty((0, len(fixed)))
    return Sandwich(to_basis, basis, weighted, inverse, inverse, np.empty(0), none, none)


def _with_residuals(
    working: Sandwich, residuals: Residuals, errors: np.ndarray, effects: list[np.ndarray]
) -> Sandwich:
    factors = residuals.design.factors
    owners = [_outermost(factor, factors) for factor in factors]
    outer = sorted(set(owners))
    fitted = np.zeros((len(outer), len(errors)))
    for factor, values, owner in zip(factors, effects, owners, strict=True):
        fitted[outer.index(owner)] += np.vecdot(factor.columns, values[factor.levels])
    groups = np.array([factors[f].levels for f in outer], dtype=np.intp).reshape(fitted.shape)
    return replace(working, residuals=errors, groups=groups, effects=fitted)


def _outermost(factor: Factor, factors: Sequence[Factor]) -> int:
    """The index of the coarsest factor in which `factor` is nested, perhaps itself."""
    example_row = np.zeros(factor.count, dtype=np.intp)
    example_row[factor.levels] = np.arange(len(factor.levels))
    return min(
        (other.count, f)
        for f, other in enumerate(factors)
        if np.array_equal(other.levels[example_row][factor.levels], other.levels)
    )[1]
