"""Moves of the fixed coefficients, along directions in which the random effects give way.

Along each direction the effects follow their conditional mean in the Gaussian model. Where that
model is right, this is the same as integrating them out; where it is not, the move is still exact.
"""

from math import acos, inf, nan, pi
from typing import Annotated

import numpy as np

from symbvm.samplers.compiler.marks import helper, inlined, step
from symbvm.samplers.compiler.structs import WIDTH, ArrayOf, Matrix, Struct, Vector
from symbvm.samplers.kernels.changes import Changes, add_change, along, find_gram
from symbvm.samplers.kernels.effects import Effects, prior_gradient
from symbvm.samplers.kernels.proposals import (
    TARGET_ACCEPTANCE,
    accept,
    cholesky,
    relaxation_within,
    solve_lower,
    solve_upper,
    stays_within,
    tuned,
)
from symbvm.samplers.kernels.simd.lanes import sqrt, store
from symbvm.samplers.kernels.simd.vectors import add_multiple, clear, copy, dot, total_change
from symbvm.samplers.kernels.state import State, evaluate, score_given_labels
from symbvm.samplers.kernels.variates import normal, uniform

_MOST_LEAPFROG_STEPS = 6


class Directions(Struct):
    """What a unit step along each of p directions adds, and the products of those additions.

    The F factors are padded to the most columns Q and levels L that any has.
    """

    coefficients: Matrix  # (p, p)
    effects: Annotated[np.ndarray, ArrayOf(np.float64, 4)]  # (p, F, Q, L)
    effect_bound: float  # infinite if the effects have none, or do not move
    fitted: Changes
    fitted_gram: Matrix  # (p, p)
    prior_gram: Matrix  # (p, p), in the metric of the coefficients' prior
    effects_gram: Annotated[np.ndarray, ArrayOf(np.float64, 5)]  # (F, Q, Q, p, p)


class Path(Struct):
    """A Hamiltonian path, in the coordinates of the directions."""

    prior_gradient: Vector
    prior_curvature: Matrix
    weighted_gram: Matrix  # the lower triangle of the likelihood's curvature given the labels
    root: Matrix  # of the posterior's curvature, which is the mass matrix
    root_information: float = nan  # with which `root` was found, if the labels were summed out
    force: Vector  # whitened, as the momentum is
    momentum: Vector
    velocity: Vector
    move: Vector
    change: Vector  # that the move makes to the coefficients


class Coefficients(Struct):
    """Independent centred normal priors, held within ±bound. A precision of 0 is a flat prior."""

    values: Vector
    bound: float
    prior_precision: float
    factors: list[Effects]
    directions: Directions
    path: Path
    step_size: float = 1.0  # the greatest, of `move_coefficients`


@step
def draw_coefficients(state: State, coefficients: Coefficients) -> None:
    """Thesis 4.1, (i): β | rest ~ N(P⁻¹X'W(y - Zb - m), P⁻¹), P = X'WX + the prior's precision.

    With random effects, X and the prior are those along the directions.
    """
    path, weights = coefficients.path, state.components.precision
    gram, weight = coefficients.directions.fitted_gram, weights[0]
    if not state.components.are_equally_precise:
        gram, weight = path.weighted_gram, 1.0
        find_gram(coefficients.directions.fitted, weights, state.scratch, gram)
    score_given_labels(state)
    _start_path(state, coefficients, weight, gram, nan)
    bound = min(coefficients.bound, coefficients.directions.effect_bound)
    _kick_and_drift(path, relaxation_within(state.rng, state.relaxation, bound))
    if _take_move(coefficients):
        _subtract_move(coefficients, state.rows.residual)


@step
def move_coefficients(state: State, coefficients: Coefficients) -> bool:
    """β | rest with the labels summed out, ∝ prior × Π p(y_i - x_i'β - z_i'b), by Hamiltonian MC.

    Its leapfrog steps are exact for the theorem's own limit: normal, with the information for its
    curvature. With many coefficients they add up to a quarter turn, an independent draw there.
    """
    path, directions, size = coefficients.path, coefficients.directions, coefficients.values.size
    rows, proposed = state.rows, state.proposed
    # A narrow kernel can appear after the warm-up, and then only the shorter steps are accepted.
    step_size = min(coefficients.step_size * (1 + 4 * uniform(state.rng)) / 5, 1.0)
    _start_path(state, coefficients, state.information, directions.fitted_gram, state.information)
    log_ratio, gain = dot(path.momentum, path.momentum) / 2, 0.0
    most = min(1.0 + (size >> 2), 1.0 * _MOST_LEAPFROG_STEPS)
    for _ in range(int(min(0.5 + pi / 2 / acos(1 - step_size), most))):
        _kick_and_drift(path, step_size)
        copy(proposed.residual, rows.residual)
        _subtract_move(coefficients, proposed.residual)
        evaluate(state, proposed)
        gain = _find_force(coefficients, proposed.score)
        _kick(path, step_size)
    log_ratio += gain + total_change(rows.log_density, proposed.log_density)
    log_ratio -= dot(path.momentum, path.momentum) / 2
    accepted = accept(state.rng, log_ratio) and _take_move(coefficients)
    if accepted:
        copy(rows.residual, proposed.residual)
        copy(rows.log_density, proposed.log_density)
        copy(rows.score, proposed.score)
    # Many coefficients make up for short steps with more of them, so they can aim higher.
    target = 0.85 - (0.85 - TARGET_ACCEPTANCE) / max(size - 1.0, 1.0)
    coefficients.step_size = tuned(
        coefficients.step_size, accepted - target, state.learning_rate, 5.0
    )
    return accepted


@helper
def _start_path(
    state: State, coefficients: Coefficients, weight: float, gram: Matrix, information: float
) -> None:
    """For a likelihood of curvature `weight * gram`, with a fresh momentum."""
    path, size = coefficients.path, coefficients.values.size
    _expand_prior(coefficients)
    for d in range(size):
        path.move[d], path.momentum[d] = 0.0, normal(state.rng)
    # Without effects the prior's curvature is constant, so the last root may still serve.
    if len(coefficients.factors) or information != path.root_information:
        for d in range(size):
            for e in range(d + 1):
                path.root[d, e] = path.prior_curvature[d, e] + weight * gram[d, e]
        cholesky(path.root, path.root, size)
    path.root_information = information
    _find_force(coefficients, state.rows.score)


@inlined
def _expand_prior(coefficients: Coefficients) -> None:
    """The gradient and curvature of the log prior, coefficients' and effects', at no move."""
    directions, path, size = coefficients.directions, coefficients.path, coefficients.values.size
    for d in range(size):
        projection = dot(directions.coefficients[d], coefficients.values)
        path.prior_gradient[d] = -coefficients.prior_precision * projection
        copy(path.prior_curvature[d], directions.prior_gram[d])
    for f in range(len(coefficients.factors)):
        effects = coefficients.factors[f]
        for j in range(effects.width):
            gradient = effects.work.gradient[j]
            for first in range(0, effects.count, WIDTH):
                store(gradient, first, prior_gradient(effects, j, first))
            for d in range(size):
                path.prior_gradient[d] += dot(gradient, directions.effects[d, f, j])
                for k in range(effects.width):
                    gram = directions.effects_gram[f, j, k, d]
                    add_multiple(path.prior_curvature[d], effects.precision[j, k], gram)


@helper
def _find_force(coefficients: Coefficients, score: Vector) -> float:
    """The whitened gradient where the move ends. Returns the move's gain in log prior."""
    path, gain = coefficients.path, 0.0
    for d in range(path.move.size):
        gradient = path.prior_gradient[d] - dot(path.prior_curvature[d], path.move)
        gain += path.move[d] * (path.prior_gradient[d] + gradient) / 2
        path.force[d] = gradient + along(coefficients.directions.fitted, d, score)
    solve_lower(path.root, path.force, path.move.size)
    return gain


@inlined
def _kick(path: Path, step_size: float) -> None:
    add_multiple(path.momentum, sqrt(step_size / (2 - step_size)), path.force)


@helper
def _kick_and_drift(path: Path, step_size: float) -> None:
    """With one more kick, these turn a normal target by arccos(1 - step_size)."""
    _kick(path, step_size)
    copy(path.velocity, path.momentum)
    solve_upper(path.root, path.velocity, path.move.size)
    add_multiple(path.move, sqrt(step_size * (2 - step_size)), path.velocity)


@helper
def _subtract_move(coefficients: Coefficients, residual: Vector) -> None:
    for d in range(coefficients.values.size):
        add_change(residual, -coefficients.path.move[d], coefficients.directions.fitted, d)


@helper
def _take_move(coefficients: Coefficients) -> bool:
    """Unless it takes a coefficient or an effect out of bounds."""
    directions, path = coefficients.directions, coefficients.path
    clear(path.change)
    for d in range(path.move.size):
        add_multiple(path.change, path.move[d], directions.coefficients[d])
    inside = stays_within(coefficients.values, path.change, coefficients.bound)
    for f in range(len(coefficients.factors)):
        effects = coefficients.factors[f]
        for j in range(effects.width):
            move = effects.work.move[j]
            clear(move)
            for d in range(path.move.size):
                add_multiple(move, path.move[d], directions.effects[d, f, j])
            if directions.effect_bound < inf:
                inside &= stays_within(effects.values[j], move, directions.effect_bound)
    if inside:
        add_multiple(coefficients.values, 1.0, path.change)
        for effects in coefficients.factors:
            for j in range(effects.width):
                add_multiple(effects.values[j], 1.0, effects.work.move[j])
    return inside
