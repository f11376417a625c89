"""Moves of the fixed coefficients, along directions in which the random effects give way.

Along each direction the effects follow their conditional mean in the Gaussian model. Where that
model is right, this is the same as integrating them out; where it is not, the move is still exact.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from symbvm.samplers.jit import inlined
from symbvm.samplers.kernels.changes import Changes, add_change, along
from symbvm.samplers.kernels.effects import Effects, prior_pull, stays_within
from symbvm.samplers.kernels.gaussian import accept, cholesky, pace_within, solve_lower, solve_upper
from symbvm.samplers.kernels.rows import Kernels, Rows, evaluate, score_given_labels
from symbvm.samplers.kernels.simd.vectors import add_multiple, copy, dot, total_change

_MOST_LEAPS = 6


class Coefficients(NamedTuple):
    """Independent centred normal priors, held within ±bound. A precision of 0 is a flat prior."""

    bound: float
    prior_precision: float
    values: np.ndarray


class Directions(NamedTuple):
    """What a unit step along each of p directions adds, and the products of those additions."""

    coefficients: np.ndarray  # (p, p)
    effects: np.ndarray  # (p, F, Q, L)
    fitted: Changes
    fitted_gram: np.ndarray  # (p, p)
    prior_gram: np.ndarray  # (p, p), in the metric of the coefficients' prior
    effects_gram: np.ndarray  # (F, Q, Q, p, p)


class DirectionWork(NamedTuple):
    prior_curvature: np.ndarray  # (p, p)
    root: np.ndarray  # (p, p)
    prior_gradient: np.ndarray  # (p,)
    force: np.ndarray  # (p,)
    momentum: np.ndarray  # (p,)
    move: np.ndarray  # (p,)
    change: np.ndarray  # (p,) of the coefficients
    levels: np.ndarray  # (L,)
    root_key: np.ndarray  # (1,): tells for which curvature `root` was found


class Linear(NamedTuple):
    """The linear predictor's parameters, with all that moving the coefficients needs."""

    coefficients: Coefficients
    effects: Effects
    directions: Directions
    work: DirectionWork


@inlined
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


@inlined
def _launch(
    rng: Generator, linear: Linear, score: np.ndarray, weight: float, gram: np.ndarray, key: float
) -> None:
    """Start a path, for a likelihood of curvature `weight * gram`, with a fresh momentum.

    Equal keys mean equal curvatures of the likelihood. NaN equals none.
    """
    work, size = linear.work, linear.work.move.size
    _expand_prior(linear)
    for d in range(size):
        work.move[d], work.momentum[d] = 0.0, rng.standard_normal()
    # Without effects the prior's curvature is constant, so the last root may still serve.
    if linear.effects.factors.size or key != work.root_key[0]:
        for d in range(size):
            for e in range(d + 1):
                work.root[d, e] = work.prior_curvature[d, e] + weight * gram[d, e]
        cholesky(work.root, size)
    work.root_key[0] = key
    _find_force(work, linear.directions.fitted, score)


@inlined
def _find_force(work: DirectionWork, fitted: Changes, score: np.ndarray) -> float:
    """The whitened gradient where the move ends. Returns the move's gain in log prior."""
    gain = 0.0
    for d in range(work.move.size):
        pull = work.prior_gradient[d] - dot(work.prior_curvature[d], work.move)
        gain += work.move[d] * (work.prior_gradient[d] + pull) / 2
        work.force[d] = pull + along(fitted, d, score)
    solve_lower(work.root, work.force, work.move.size)
    return gain


@inlined
def _kick(work: DirectionWork, pace: float) -> None:
    add_multiple(work.momentum, np.sqrt(pace / (2 - pace)), work.force)


@inlined
def _leap(work: DirectionWork, pace: float) -> None:
    """A kick and a drift. With one more kick, they turn a normal target by arccos(1 - pace)."""
    _kick(work, pace)
    copy(work.change, work.momentum)
    solve_upper(work.root, work.change, work.move.size)
    add_multiple(work.move, np.sqrt(pace * (2 - pace)), work.change)


@inlined
def _subtract_move(linear: Linear, residual: np.ndarray) -> None:
    for d in range(linear.work.move.size):
        add_change(residual, -linear.work.move[d], linear.directions.fitted, d)


@inlined
def _take_move(linear: Linear) -> bool:
    """Unless it leaves the coefficients' bound."""
    coefficients, effects, directions, work = linear
    work.change.fill(0.0)
    for d in range(work.move.size):
        add_multiple(work.change, work.move[d], directions.coefficients[d])
    if not stays_within(coefficients.values, work.change, work.move.size, coefficients.bound):
        return False
    add_multiple(coefficients.values, 1.0, work.change)
    for f in range(directions.effects.shape[1]):
        for j in range(effects.factors[f].width):
            changes = work.levels[: effects.factors[f].count]
            changes.fill(0.0)
            for d in range(work.move.size):
                add_multiple(changes, work.move[d], directions.effects[d, f, j])
            for level in range(changes.size):
                effects.values[f, level, j] += changes[level]
    return True


@inlined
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
    fitted, gram = linear.directions.fitted, linear.directions.fitted_gram
    if equal:
        weight = kernels.precision[0]
    else:
        gram, weight = linear.work.root, 1.0
        for d in range(len(gram)):
            scratch.fill(0.0)
            add_change(scratch, 1.0, fitted, d)
            for i in range(scratch.size):
                scratch[i] *= kernels.precision[i]
            for e in range(d + 1):
                gram[d, e] = along(fitted, e, scratch)
    score_given_labels(kernels, rows)
    _launch(rng, linear, rows.score, weight, gram, np.nan)
    _leap(linear.work, pace_within(rng, pace, linear.coefficients.bound))
    if _take_move(linear):
        _subtract_move(linear, rows.residual)


@inlined
def move_coefficients(
    rng: Generator,
    linear: Linear,
    law: Any,
    information: float,
    pace: float,
    rows: Rows,
    trial: Rows,
) -> bool:
    """A Hamiltonian move with the labels summed out. Returns whether it was accepted.

    Its leaps are exact for the theorem's own limit: normal, with the information for its curvature.
    With many coefficients, they add up to a quarter turn, which there is an independent draw.
    """
    directions, work = linear.directions, linear.work
    _launch(rng, linear, rows.score, information, directions.fitted_gram, information)
    log_ratio, gain = dot(work.momentum, work.momentum) / 2, 0.0
    most = min(1 + work.move.size // 4, _MOST_LEAPS)
    for _ in range(int(min(0.5 + np.pi / 2 / np.arccos(1 - pace), most))):
        _leap(work, pace)
        copy(trial.residual, rows.residual)
        _subtract_move(linear, trial.residual)
        evaluate(law, trial)
        gain = _find_force(work, directions.fitted, trial.score)
        _kick(work, pace)
    log_ratio += gain + total_change(rows.log_density, trial.log_density)
    log_ratio -= dot(work.momentum, work.momentum) / 2
    if not (accept(rng, log_ratio) and _take_move(linear)):
        return False
    copy(rows.residual, trial.residual)
    copy(rows.log_density, trial.log_density)
    copy(rows.score, trial.score)
    return True
