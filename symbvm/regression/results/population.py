"""Draw what a new row adds to its fitted value: the effects of a new group, and its own error."""

from typing import NamedTuple

import numpy as np
import scipy

from symbvm.regression.guards.assumptions import SPREAD
from symbvm.regression.results.record import FitRecord
from symbvm.samplers.prior import Gamma
from symbvm.samplers.setup import defaults
from symbvm.samplers.setup.initial_fit import resistant_fit

_TIED = "tied-response", "pinned-response"  # the second is in fits saved by 0.2.0
_POOL = 50  # errors drawn for each one kept
_CONCENTRATIONS = 200
_CLIPPED_SHARE = 0.01  # of the errors' sizes, so that outliers do not shape the spread
_RIDGE = 1.0
_NEWTON_STEPS = 25


def new_effects(fit: FitRecord, f: int, rng: np.random.Generator, count: int) -> np.ndarray:
    """The effects of a new level of factor `f`, from their posterior predictive law."""
    if fit.prior.effects == "dirichlet":
        return _from_urn(fit, f, rng, count)
    factor = fit.model.design.factors[f]
    covariances = fit.posterior.effect_covariances[f].reshape(-1, factor.width, factor.width)
    covariances = covariances[rng.integers(len(covariances), size=count)]
    effects = np.empty((count, factor.width))
    for run in factor.runs:
        roots, todo = np.linalg.cholesky(covariances[:, run, run]), np.arange(count)
        while len(todo):
            noise = rng.standard_normal((len(todo), run.stop - run.start, 1))
            effects[todo, run] = (roots[todo] @ noise)[..., 0]
            todo = todo[np.abs(effects[todo, run]).max(axis=1) > fit.prior.effect_bound]
    return effects


def _from_urn(fit: FitRecord, f: int, rng: np.random.Generator, count: int) -> np.ndarray:
    """Pólya's urn: either sign of an old level's effects, or else a draw from the base measure."""
    design, prior = fit.implied.design, fit.prior
    drawn = fit.drawn_effects(f)
    snapshots, levels, width = drawn.shape
    chosen = rng.integers(snapshots, size=count)
    effects = rng.choice([-1, 1], (count, 1)) * drawn[chosen, rng.integers(levels, size=count)]
    chances = np.array([_fresh_chance(each, prior.effect_concentration) for each in drawn])
    fresh = rng.random(count) < chances[chosen]
    shape = (int(fresh.sum()), width)
    if prior.effect_bound < np.inf:
        effects[fresh] = rng.uniform(-prior.effect_bound, prior.effect_bound, shape)
    else:
        sd = prior.effect_atom_sd or defaults.effect_scales(
            design.factors[f], resistant_fit(fit.implied.model)
        )
        effects[fresh] = rng.normal(0, sd, shape)
    return effects


def _fresh_chance(effects: np.ndarray, concentration: float | Gamma) -> float:
    """α/(α + L) for L levels. Given K classes, a learnt α has likelihood α^K Γ(α)/Γ(α + L)."""
    levels = len(effects)
    if not isinstance(concentration, Gamma):
        return concentration / (concentration + levels)
    sizes = np.sort(np.abs(effects[:, 0]))
    classes = 1 + np.sum(np.diff(sizes) > 1e-9 * sizes[-1])
    alpha = scipy.special.gammaincinv(concentration.shape, _midpoints(_CONCENTRATIONS))
    alpha = np.maximum(alpha / concentration.rate, 1e-300)
    weights = scipy.special.softmax(classes * np.log(alpha) + scipy.special.betaln(alpha, levels))
    return float(weights @ (alpha / (alpha + levels)))


class NewErrors(NamedTuple):
    """The error of row i is `scales[i]` times one of `values`."""

    values: np.ndarray
    scales: np.ndarray
    method: str


def new_errors(
    fit: FitRecord, fixed: np.ndarray, rng: np.random.Generator, count: int
) -> NewErrors:
    """From the posterior if the guards have found no fault, and otherwise from the residuals."""
    failed = [check.name for check in fit.assessment.checks if not check.passed]
    is_tied = any(notice.code in _TIED for notice in fit.warnings)
    scales = np.ones(len(fixed))
    if not failed and not is_tied:
        each = -(-_POOL * count // len(fit.snapshots))
        pool = np.concatenate([snapshot.errors.draw(rng, each) for snapshot in fit.snapshots])
        return NewErrors(_evenly(np.r_[pool, -pool], rng, count), scales, "")
    own = fit.model.design.fixed
    errors, method = (
        fit.implied.drawn_errors - fit.implied.design.fixed @ fit.correction,
        "residual quantiles",
    )
    if any(name.startswith(SPREAD) for name in failed):
        own_scales, scales = _spread(own, np.abs(errors).mean(axis=0), fixed)
        errors, method = errors / own_scales, "residual quantiles, scaled"
    return NewErrors(_evenly(errors.ravel(), rng, count), scales, method)


def _evenly(pool: np.ndarray, rng: np.random.Generator, count: int) -> np.ndarray:
    """Evenly spaced quantiles in random order, which stand for the pool better than a sample."""
    return rng.permutation(np.sort(pool)[(len(pool) * _midpoints(count)).astype(int)])


def _midpoints(count: int) -> np.ndarray:
    return (np.arange(count) + 0.5) / count


def _spread(own: np.ndarray, sizes: np.ndarray, new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The errors' mean size in the fit's rows and in new ones, by a log-linear quasi-likelihood.

    Each column enters with its distance from its median, and is held to the range that was seen.
    """
    low, median, high = np.quantile(own, [0.01, 0.5, 0.99], axis=0)
    low, high = np.where(low < high, [low, high], [own.min(axis=0), own.max(axis=0)])

    def features(fixed: np.ndarray) -> np.ndarray:
        centred = (fixed.clip(low, high) - median)[:, low < high] / (high - low)[low < high]
        return np.column_stack([np.ones(len(fixed)), centred, np.sqrt(np.abs(centred))])

    columns = features(own)
    sizes = np.minimum(sizes, np.quantile(sizes, 1 - _CLIPPED_SHARE))
    sizes, weights = sizes / sizes.mean(), np.zeros(columns.shape[1])
    penalty = _RIDGE * np.diag(np.arange(len(weights)) > 0)
    for _ in range(_NEWTON_STEPS):
        fitted = np.exp(columns @ weights)
        gradient = columns.T @ (sizes - fitted) - penalty @ weights
        step = np.linalg.solve((columns.T * fitted) @ columns + penalty, gradient)
        change = np.abs(columns @ step).max()
        weights += step / max(change, 1)
        if change < 1e-3:
            break
    return np.exp(columns @ weights), np.exp(features(new) @ weights)
