"""Moves of the fixed coefficients, along directions in which the random effects give way.

Along each direction the effects follow their conditional mean in the Gaussian model. Where that
model is right, this is the same as integrating them out; where it is not, the move is still exact.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from symbvm.samplers.jit import step
from symbvm.samplers.kernels.effects import Effects, prior_pull, stays_within
from symbvm.samplers.kernels.gaussian import accept, cholesky, pace_within, propose, return_density
from symbvm.samplers.kernels.rows import Kernels, Rows, evaluate, score_given_labels
from symbvm.samplers.kernels.vectors import add_multiple, copy, dot


class Coefficients(NamedTuple):
    """Independent centred normal priors, held within ±bound. A precision of 0 is a flat prior."""

    bound: float
    prior_precision: float
    values: np.ndarray


class Directions(NamedTuple):
    """What a unit step along each of p directions adds, and the products of those additions."""

    coefficients: np.ndarray  # (p, p)
    effects: np.ndarray  # (p, F, Q, L)
    fitted: np.ndarray  # (p, n)
    fitted_gram: np.ndarray  # (p, p)
    prior_gram: np.ndarray  # (p, p), in the metric of the coefficients' prior
    effects_gram: np.ndarray  # (F, Q, Q, p, p)


class DirectionWork(NamedTuple):
    prior_curvature: np.ndarray  # (p, p)
    root: np.ndarray  # (p, p)
    prior_gradient: np.ndarray  # (p,)
    gradient: np.ndarray  # (p,)
    move: np.ndarray  # (p,)
    change: np.ndarray  # (p,) of the coefficients
    levels: np.ndarray  # (L,)


class Linear(NamedTuple):
    """The linear predictor's parameters, with all that moving the coefficients needs."""

    coefficients: Coefficients
    effects: Effects
    directions: Directions
    work: DirectionWork


@step
def _expand_prior(linear: Linear) -> None:
    """The gradient and curvature of the log prior, coefficients' and effects', at no move."""
    coefficients, effects, directions, work = linear
    size = coefficients.values.size
    for d in range(size):
        along = dot(directions.coefficients[d], coefficients.values)
        work.prior_gradient[d] = -coefficients.prior_precision * along
        copy(work.prior_curvature[d], directions.prior_gram[d])
    for f in range(directions.effects.shape[1]):
        pulls = work.levels[: effects.factors[f].count]
        for j in range(effects.factors[f].width):
            for level in range(pulls.size):
                pulls[level] = prior_pull(effects, f, level, j)
            for d in range(size):
                work.prior_gradient[d] += dot(pulls, directions.effects[d, f, j])
                for k in range(effects.factors[f].width):
                    gram = directions.effects_gram[f, j, k, d]
                    add_multiple(work.prior_curvature[d], effects.precision[f, j, k], gram)


@step
def _propose_move(
    rng: Generator, linear: Linear, score: np.ndarray, weight: float, gram: np.ndarray, pace: float
) -> float:
    """Propose a move for a likelihood of curvature `weight * gram`.

    Returns the proposal's log density, or infinity if it leaves the bound.
    """
    coefficients, _, directions, work = linear
    size = coefficients.values.size
    _expand_prior(linear)
    for d in range(size):
        work.move[d] = work.prior_gradient[d] + dot(directions.fitted[d], score)
        for e in range(d + 1):
            work.root[d, e] = work.prior_curvature[d, e] + weight * gram[d, e]
    cholesky(work.root, size)
    log_density = propose(rng, work.root, work.move, size, pace)
    work.change.fill(0.0)
    for d in range(size):
        add_multiple(work.change, work.move[d], directions.coefficients[d])
    inside = stays_within(coefficients.values, work.change, size, coefficients.bound)
    return log_density if inside else np.inf


@step
def _subtract_move(linear: Linear, residual: np.ndarray) -> None:
    for d in range(linear.work.move.size):
        add_multiple(residual, -linear.work.move[d], linear.directions.fitted[d])


@step
def _take_move(linear: Linear) -> None:
    coefficients, effects, directions, work = linear
    add_multiple(coefficients.values, 1.0, work.change)
    for f in range(directions.effects.shape[1]):
        for j in range(effects.factors[f].width):
            changes = work.levels[: effects.factors[f].count]
            changes.fill(0.0)
            for d in range(work.move.size):
                add_multiple(changes, work.move[d], directions.effects[d, f, j])
            for level in range(changes.size):
                effects.values[f, level, j] += changes[level]


@step
def draw_coefficients(
    rng: Generator,
    linear: Linear,
    kernels: Kernels,
    equal: bool,
    rows: Rows,
    scratch: np.ndarray,
    pace: float,
) -> None:
    """The Gibbs step given the labels (thesis 4.1, (i)). `equal`: kernels share one width."""
    fitted, gram, weight = linear.directions.fitted, linear.directions.fitted_gram, 1.0
    if equal:
        weight = kernels.precision[0]
    else:
        gram = linear.work.root
        for d in range(fitted.shape[0]):
            for i in range(scratch.size):
                scratch[i] = fitted[d, i] * kernels.precision[i]
            for e in range(d + 1):
                gram[d, e] = dot(scratch, fitted[e])
    score_given_labels(kernels, rows)
    pace = pace_within(rng, pace, linear.coefficients.bound)
    if _propose_move(rng, linear, rows.score, weight, gram, pace) < np.inf:
        _subtract_move(linear, rows.residual)
        _take_move(linear)


@step
def move_coefficients(
    rng: Generator,
    linear: Linear,
    law: Any,
    information: float,
    pace: float,
    rows: Rows,
    trial: Rows,
) -> bool:
    """A Langevin move with the labels summed out. Returns whether it was accepted.

    The proposal is the theorem's own limit: normal, with the information for its curvature.
    """
    directions, work, size = linear.directions, linear.work, linear.work.move.size
    log_ratio = -_propose_move(rng, linear, rows.score, information, directions.fitted_gram, pace)
    copy(trial.residual, rows.residual)
    _subtract_move(linear, trial.residual)
    evaluate(law, trial)
    for i in range(rows.residual.size):
        log_ratio += trial.log_density[i] - rows.log_density[i]
    for d in range(size):
        pull = work.prior_gradient[d] - dot(work.prior_curvature[d], work.move)
        log_ratio += work.move[d] * (work.prior_gradient[d] + pull) / 2
        work.gradient[d] = pull + dot(directions.fitted[d], trial.score)
    log_ratio += return_density(work.root, work.gradient, work.move, size, pace)
    if not accept(rng, log_ratio):
        return False
    _take_move(linear)
    copy(rows.residual, trial.residual)
    copy(rows.log_density, trial.log_density)
    copy(rows.score, trial.score)
    return True
