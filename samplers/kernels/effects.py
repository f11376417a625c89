"""Random effects: their state, and the moves of one factor's levels, which are independent."""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from symbvm.samplers.jit import inlined, step
from symbvm.samplers.kernels.gaussian import accept, cholesky, pace_within, propose, return_density
from symbvm.samplers.kernels.rows import Kernels, Rows, evaluate, score_given_labels
from symbvm.samplers.kernels.simd.vectors import copy

FACTOR = np.dtype([("count", "i8"), ("width", "i8"), ("pace", "f8")])

# A covariance block is inverse Wishart, with twice these scales on its diagonal.
COLUMN = np.dtype(
    [
        ("block_size", "i8"),  # 0 except in a block's first column
        ("freedom", "f8"),  # of the block's inverse Wishart
        ("scale", "f8"),
        ("scale_mean", "f8"),  # of the gamma(1/2) prior on `scale`; 0 if it is fixed
    ]
)


class Effects(NamedTuple):
    """Arrays are padded to the largest factor: F factors, L levels, Q columns, n rows."""

    bound: float  # every effect lies within ±bound
    factors: np.ndarray  # (F,) of FACTOR
    priors: np.ndarray  # (F, Q) of COLUMN
    levels: np.ndarray  # (F, n)
    columns: np.ndarray  # (F, Q, n)
    grams: np.ndarray  # (F, L, Q, Q) of each level's columns
    values: np.ndarray  # (F, L, Q)
    precision: np.ndarray  # (F, Q, Q)


class LevelWork(NamedTuple):
    """Room for one factor's levels."""

    curvature: np.ndarray  # (L, Q, Q)
    move: np.ndarray  # (L, Q)
    gradient: np.ndarray  # (L, Q)
    log_ratio: np.ndarray  # (L,)


@inlined
def prior_pull(effects: Effects, f: int, level: int, j: int) -> float:
    """The gradient of the log prior in one effect."""
    pull = 0.0
    for k in range(effects.factors[f].width):
        pull -= effects.precision[f, j, k] * effects.values[f, level, k]
    return pull


@step
def sum_scores(effects: Effects, f: int, score: np.ndarray, gradient: np.ndarray) -> None:
    """The gradient of the log likelihood in each level's effects."""
    levels = effects.levels[f]
    for j in range(effects.factors[f].width):
        for level in range(effects.factors[f].count):
            gradient[level, j] = 0.0
        column = effects.columns[f, j]
        for i in range(levels.size):
            gradient[levels[i], j] += column[i] * score[i]


@step
def sum_curvatures(effects: Effects, f: int, precision: np.ndarray, curvature: np.ndarray) -> None:
    """The lower triangle of each level's curvature, given the labels."""
    levels = effects.levels[f]
    for j in range(effects.factors[f].width):
        for k in range(j + 1):
            for level in range(effects.factors[f].count):
                curvature[level, j, k] = 0.0
            first, second = effects.columns[f, j], effects.columns[f, k]
            for i in range(levels.size):
                curvature[levels[i], j, k] += first[i] * second[i] * precision[i]


@step
def subtract_moves(effects: Effects, f: int, move: np.ndarray, residual: np.ndarray) -> None:
    levels = effects.levels[f]
    for j in range(effects.factors[f].width):
        column = effects.columns[f, j]
        for i in range(levels.size):
            residual[i] -= column[i] * move[levels[i], j]


@inlined
def stays_within(values: np.ndarray, move: np.ndarray, size: int, bound: float) -> bool:
    inside = True
    for j in range(size):
        inside &= abs(values[j] + move[j]) <= bound
    return inside


@step
def _propose_levels(rng: Generator, effects: Effects, f: int, work: LevelWork, pace: float) -> None:
    """From the likelihood's gradient in `work.move` and its curvature, propose each level's move.

    Leaves the curvature's root, and in `log_ratio` minus the log density of the proposal.
    """
    width = effects.factors[f].width
    # With the width a constant, the commonest case compiles without its inner loops.
    if width == 1:
        _propose_each_level(rng, effects, f, work, pace, 1)
    else:
        _propose_each_level(rng, effects, f, work, pace, width)


@inlined
def _propose_each_level(
    rng: Generator, effects: Effects, f: int, work: LevelWork, pace: float, width: int
) -> None:
    for level in range(effects.factors[f].count):
        root, move = work.curvature[level], work.move[level]
        for j in range(width):
            move[j] += prior_pull(effects, f, level, j)
            for k in range(j + 1):
                root[j, k] += effects.precision[f, j, k]
        cholesky(root, width)
        work.log_ratio[level] = -propose(rng, root, move, width, pace)


@step
def draw_effects(
    rng: Generator,
    effects: Effects,
    f: int,
    kernels: Kernels,
    rows: Rows,
    work: LevelWork,
    pace: float,
) -> None:
    """The Gibbs step given the labels (thesis 4.1, (iii))."""
    score_given_labels(kernels, rows)
    sum_scores(effects, f, rows.score, work.move)
    sum_curvatures(effects, f, kernels.precision, work.curvature)
    _propose_levels(rng, effects, f, work, pace_within(rng, pace, effects.bound))
    width = effects.factors[f].width
    for level in range(effects.factors[f].count):
        values, move = effects.values[f, level], work.move[level]
        inside = stays_within(values, move, width, effects.bound)
        for j in range(width):
            move[j] = move[j] if inside else 0.0
            values[j] += move[j]
    subtract_moves(effects, f, work.move, rows.residual)


@step
def move_effects(
    rng: Generator,
    effects: Effects,
    f: int,
    law: Any,
    information: float,
    rows: Rows,
    trial: Rows,
    work: LevelWork,
) -> float:
    """A Langevin move of each level with the labels summed out. Returns the share accepted."""
    factor, levels = effects.factors[f], effects.levels[f]
    count, width, pace = factor.count, factor.width, factor.pace
    sum_scores(effects, f, rows.score, work.move)
    for j in range(width):
        for k in range(j + 1):
            for level in range(count):
                work.curvature[level, j, k] = information * effects.grams[f, level, j, k]
    _propose_levels(rng, effects, f, work, pace)

    copy(trial.residual, rows.residual)
    subtract_moves(effects, f, work.move, trial.residual)
    evaluate(law, trial)
    sum_scores(effects, f, trial.score, work.gradient)
    for i in range(levels.size):
        work.log_ratio[levels[i]] += trial.log_density[i] - rows.log_density[i]

    accepted = 0
    for level in range(count):
        move, gradient, log_ratio = work.move[level], work.gradient[level], work.log_ratio[level]
        for j in range(width):
            before = after = prior_pull(effects, f, level, j)
            for k in range(width):
                after -= effects.precision[f, j, k] * move[k]
            gradient[j] += after
            log_ratio += move[j] * (before + after) / 2  # exact, as the log prior is quadratic
        log_ratio += return_density(work.curvature[level], gradient, move, width, pace)
        values = effects.values[f, level]
        taken = accept(rng, log_ratio) and stays_within(values, move, width, effects.bound)
        for j in range(width):
            values[j] += move[j] if taken else 0.0
        work.log_ratio[level] = taken  # from here on, the decision
        accepted += taken

    for i in range(levels.size):
        if work.log_ratio[levels[i]]:
            rows.residual[i] = trial.residual[i]
            rows.log_density[i] = trial.log_density[i]
            rows.score[i] = trial.score[i]
    return accepted / count
