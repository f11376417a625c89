"""One factor's random effects. Its levels are independent given the rest, and move in eights."""

from typing import Annotated

import numpy as np

from symbvm.samplers.compiler.marks import helper, inlined, step
from symbvm.samplers.compiler.structs import (
    LANES,
    WIDTH,
    ArrayOf,
    Indices,
    Lanes,
    LaneVector,
    Matrices,
    Matrix,
    Struct,
    Vector,
)
from symbvm.samplers.kernels.proposals import (
    TARGET_ACCEPTANCE,
    accept,
    cholesky,
    propose,
    relaxation_within,
    solve_lower,
    tuned,
)
from symbvm.samplers.kernels.simd.lanes import absolute, if_greater, load, repeated, store
from symbvm.samplers.kernels.simd.vectors import copy, dot
from symbvm.samplers.kernels.state import State, evaluate, score_given_labels
from symbvm.samplers.kernels.variates import normal


class LevelWork(Struct):
    """Room for a factor's proposals. Arrays of lanes hold eight levels."""

    gradient: Matrix  # (Q, L)
    curvature: Matrices  # (Q, Q, L), the lower triangle of the likelihood's
    noise: Matrix  # (Q, L)
    move: Matrix  # (Q, L)
    log_ratio: Vector  # (L,)
    accepted: Vector  # (L,), of 0 and 1
    roots: Annotated[np.ndarray, ArrayOf(LANES, 3)]  # (L/8, Q, Q), of the posterior's curvature
    lane_matrix: Annotated[np.ndarray, ArrayOf(LANES, 2)]  # (Q, Q) of scratch
    lane_vector: LaneVector  # (Q,) of scratch
    lane_noise: LaneVector  # (Q,)


class Effects(Struct):
    """Q effects for each of L levels, N(0, precision⁻¹) and held within ±bound.

    Each block of the covariance is inverse Wishart, with twice the `scales` on its diagonal.
    """

    count: int  # L
    width: int  # Q
    bound: float
    levels: Indices  # (n,)
    columns: Matrix  # (Q, n)
    sorted_rows: Indices  # (n,), by level
    sorted_columns: Matrix  # (Q, n), with the rows in that order
    starts: Indices  # (L + 1,), of each level in that order
    grams: Matrices  # (Q, Q, L), the lower triangle of each level's Z'Z
    values: Matrix  # (Q, L)
    precision: Matrix  # (Q, Q)
    freedoms: Vector  # (Q,), of the inverse Wishart law of each column's block
    scales: Vector  # (Q,)
    scale_means: Vector  # (Q,), of the gamma(1/2) prior on each scale; 0 if it is fixed
    work: LevelWork
    step_size: float = 1.0  # of `move_effects`


@step
def find_curvature(state: State, effects: Effects) -> None:
    """Draws nothing. Finds each level's Z'WZ, for the steps that are given the labels."""
    if state.components.are_equally_precise:
        _scale_grams(effects, state.components.precision[0])
        return
    for j in range(effects.width):
        for i in range(effects.sorted_rows.size):
            weight = state.components.precision[effects.sorted_rows[i]]
            state.scratch[i] = weight * effects.sorted_columns[j, i]
        for k in range(j + 1):
            _sum_by_level(effects, k, state.scratch, effects.work.curvature[j, k])


@step
def draw_effects(state: State, effects: Effects) -> None:
    """Thesis 4.1, (iii): for each level, b | rest ~ N(P⁻¹Z'W(y - Xβ - m), P⁻¹), P = Z'WZ + Σ⁻¹."""
    work = effects.work
    find_gradient(state, effects)
    _propose(state.rng, effects, relaxation_within(state.rng, state.relaxation, effects.bound))
    for first in range(0, effects.count, WIDTH):
        inside = _inside(effects, first)
        for j in range(effects.width):
            move = if_greater(inside, 0, load(work.move[j], first), 0)
            store(work.move[j], first, move)
            store(effects.values[j], first, load(effects.values[j], first) + move)
    subtract_moves(effects, state.rows.residual)


@step
def move_effects(state: State, effects: Effects) -> float:
    """Each level's b | rest, with the labels summed out, by a Langevin proposal."""
    work, levels, rows, proposed = effects.work, effects.levels, state.rows, state.proposed
    _sum_scores(effects, rows.score, state.scratch)
    _scale_grams(effects, state.information)
    _propose(state.rng, effects, effects.step_size)

    copy(proposed.residual, rows.residual)
    subtract_moves(effects, proposed.residual)
    evaluate(state, proposed)
    _sum_scores(effects, proposed.score, state.scratch)
    for first in range(0, effects.count, WIDTH):
        store(work.log_ratio, first, _log_ratio_but_for_likelihood(effects, first))
        store(work.accepted, first, _inside(effects, first))
    for i in range(levels.size):
        work.log_ratio[levels[i]] += proposed.log_density[i] - rows.log_density[i]

    accepted = 0
    for level in range(effects.count):
        if not accept(state.rng, work.log_ratio[level]):
            work.accepted[level] = 0
        if work.accepted[level]:
            accepted += 1
            for j in range(effects.width):
                effects.values[j, level] += work.move[j, level]
    for i in range(levels.size):
        if work.accepted[levels[i]]:
            rows.residual[i] = proposed.residual[i]
            rows.log_density[i] = proposed.log_density[i]
            rows.score[i] = proposed.score[i]
    share = accepted / effects.count
    effects.step_size = tuned(
        effects.step_size, share - TARGET_ACCEPTANCE, state.learning_rate, 1.0
    )
    return share


@helper
def prior_gradient(effects: Effects, j: int, first: int) -> Lanes:
    """Of the log prior, in effect j of the eight levels from `first` on."""
    gradient = repeated(0.0)
    for k in range(effects.width):
        gradient -= effects.precision[j, k] * load(effects.values[k], first)
    return gradient


@helper
def find_gradient(state: State, effects: Effects) -> None:
    """Of each level's log likelihood, given the labels."""
    score_given_labels(state)
    _sum_scores(effects, state.rows.score, state.scratch)


@helper
def _sum_scores(effects: Effects, score: Vector, scratch: Vector) -> None:
    for i in range(score.size):
        scratch[i] = score[effects.sorted_rows[i]]
    for j in range(effects.width):
        _sum_by_level(effects, j, scratch, effects.work.gradient[j])


@helper
def _sum_by_level(effects: Effects, j: int, sorted_terms: Vector, sums: Vector) -> None:
    """Of the terms times column j."""
    for level in range(sums.size):
        start, end = effects.starts[level], effects.starts[level + 1]
        sums[level] = dot(sorted_terms[start:end], effects.sorted_columns[j][start:end])


@helper
def _scale_grams(effects: Effects, weight: float) -> None:
    for j in range(effects.width):
        for k in range(j + 1):
            for first in range(0, effects.count, WIDTH):
                store(
                    effects.work.curvature[j, k], first, weight * load(effects.grams[j, k], first)
                )


@helper
def subtract_moves(effects: Effects, residual: Vector) -> None:
    for j in range(effects.width):
        move, column = effects.work.move[j], effects.columns[j]
        for i in range(residual.size):
            residual[i] -= column[i] * move[effects.levels[i]]


@helper
def _propose(rng: int, effects: Effects, relaxation: float) -> None:
    """Each level's move, from the likelihood's gradient and curvature."""
    work, width = effects.work, effects.width
    for level in range(effects.count):
        for j in range(width):
            work.noise[j, level] = normal(rng)
    for first in range(0, effects.count, WIDTH):
        for j in range(width):
            work.lane_noise[j] = load(work.noise[j], first)
            work.lane_vector[j] = load(work.gradient[j], first) + prior_gradient(effects, j, first)
            for k in range(j + 1):
                work.lane_matrix[j, k] = load(work.curvature[j, k], first) + effects.precision[j, k]
        root = work.roots[first >> 3]
        cholesky(work.lane_matrix, root, width)
        propose(root, work.lane_vector, work.lane_noise, width, relaxation)
        for j in range(width):
            store(work.move[j], first, work.lane_vector[j])


@helper
def _inside(effects: Effects, first: int) -> Lanes:
    """1 for a level whose move ends within the bound, and 0 for another."""
    inside = repeated(1.0)
    for j in range(effects.width):
        end = load(effects.values[j], first) + load(effects.work.move[j], first)
        inside = if_greater(effects.bound, absolute(end), inside, 0)
    return inside


@inlined
def _log_ratio_but_for_likelihood(effects: Effects, first: int) -> Lanes:
    """The log prior's gain, and the log density of undoing the move less that of making it."""
    work, width, step_size = effects.work, effects.width, effects.step_size
    root, vector, log_ratio = work.roots[first >> 3], work.lane_vector, repeated(0.0)
    for j in range(width):
        before = after = prior_gradient(effects, j, first)
        for k in range(width):
            after -= effects.precision[j, k] * load(work.move[k], first)
        vector[j], noise = load(work.gradient[j], first) + after, load(work.noise[j], first)
        log_ratio += (load(work.move[j], first) * (before + after) + noise * noise) / 2
    solve_lower(root, vector, width)
    for j in range(width):
        noise = step_size * vector[j]
        for k in range(j, width):
            noise += root[k, j] * load(work.move[k], first)
        log_ratio -= noise * noise / (2 * step_size * (2 - step_size))
    return log_ratio
