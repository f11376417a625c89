"""Random effects from a symmetrised Dirichlet process (paper 4.2), given the errors' labels."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from symbvm.samplers.jit import inlined, step
from symbvm.samplers.kernels.atoms import draw_centred
from symbvm.samplers.kernels.effects import (
    Effects,
    LevelWork,
    stays_within,
    subtract_moves,
    sum_curvatures,
    sum_scores,
)
from symbvm.samplers.kernels.gaussian import cholesky, pace_within, propose
from symbvm.samplers.kernels.mixture import sign
from symbvm.samplers.kernels.rows import Kernels, Rows, score_given_labels
from symbvm.samplers.kernels.simd.lanes import WIDTH, load, store
from symbvm.samplers.kernels.simd.vectors import exponentiate, total
from symbvm.samplers.kernels.sticks import ATOM_FIELDS, draw_weights

EFFECT_ATOM = np.dtype(ATOM_FIELDS)


class DiscreteEffects(NamedTuple):
    """A process for each factor. Label 2k gives a level the effects +atom k, 2k + 1 -atom k."""

    urns: np.ndarray  # (F,)
    base_sd: np.ndarray  # (F, Q)
    atoms: np.ndarray  # (F, K) of EFFECT_ATOM
    locations: np.ndarray  # (F, K, Q)
    labels: np.ndarray  # (F, L)
    active: np.ndarray  # (K,)
    curvature: np.ndarray  # (K, Q, Q)
    move: np.ndarray  # (K, Q)
    choices: np.ndarray  # (Q + 2, 2K): the signed active atoms, their log weights, and scratch


@step
def draw_discrete_effects(
    rng: Generator,
    process: DiscreteEffects,
    effects: Effects,
    f: int,
    kernels: Kernels,
    rows: Rows,
    work: LevelWork,
) -> None:
    """Draw the weights, the labels and then the atoms. Each level's likelihood is normal."""
    urn, atoms, locations = process.urns[f], process.atoms[f], process.locations[f]
    count, width = effects.factors[f].count, effects.factors[f].width
    labels, values = process.labels[f], effects.values[f]
    score_given_labels(kernels, rows)
    sum_scores(effects, f, rows.score, work.gradient)
    sum_curvatures(effects, f, kernels.precision, work.curvature)

    for k in range(urn.slots):
        atoms[k].count = 0
    for level in range(count):
        atoms[labels[level] >> 1].count += 1
    draw_weights(rng, urn, atoms, process.active, 1.0)
    for k in range(urn.slots):
        if atoms[k].count == 0:
            for j in range(width):
                locations[k, j] = draw_centred(rng, process.base_sd[f, j], effects.bound)

    _draw_labels(rng, process, effects, f, work)
    _draw_locations(rng, process, effects, f, work)
    for level in range(count):
        _visit(work, level, values, sign(labels[level]), locations[labels[level] >> 1], width)
        for j in range(width):
            values[level, j] += work.move[level, j]
    subtract_moves(effects, f, work.move, rows.residual)
    for j in range(width):  # no step uses this precision; it records the effects' spread
        squares = 0.0
        for level in range(count):
            squares += values[level, j] ** 2
        effects.precision[f, j, j] = count / squares


@step
def _draw_labels(
    rng: Generator, process: DiscreteEffects, effects: Effects, f: int, work: LevelWork
) -> None:
    urn, atoms, labels, choices = (
        process.urns[f],
        process.atoms[f],
        process.labels[f],
        process.choices,
    )
    width, values = effects.factors[f].width, effects.values[f]
    log_weights, odds = choices[-2], choices[-1, : 2 * urn.active]
    for c in range(odds.size):
        k = process.active[c >> 1]
        log_weights[c] = np.log(atoms[k].weight)
        for j in range(width):
            choices[j, c] = sign(c) * process.locations[f, k, j]

    for level in range(effects.factors[f].count):
        if atoms[labels[level] >> 1].weight < urn.threshold:
            continue
        for c in range(0, odds.size, WIDTH):
            merit = load(log_weights, c)
            for j in range(width):
                move = load(choices[j], c) - values[level, j]
                pull = work.gradient[level, j] - work.curvature[level, j, j] / 2 * move
                for m in range(j):
                    pull -= work.curvature[level, j, m] * (load(choices[m], c) - values[level, m])
                merit += move * pull
            store(odds, c, merit)
        exponentiate(odds)
        c, remaining = 0, rng.random() * total(odds) - odds[0]
        while remaining > 0 and c < odds.size - 1:
            c += 1
            remaining -= odds[c]
        labels[level] = 2 * process.active[c >> 1] + (c & 1)


@inlined
def _pull(work: LevelWork, level: int, j: int, width: int) -> float:
    """The likelihood's gradient in one effect, after the level's move."""
    pull = work.gradient[level, j]
    for k in range(width):
        pull -= work.curvature[level, max(j, k), min(j, k)] * work.move[level, k]
    return pull


@inlined
def _visit(
    work: LevelWork, level: int, values: np.ndarray, side: float, location: np.ndarray, width: int
) -> None:
    """Set the level's move so that it reaches an atom."""
    for j in range(width):
        work.move[level, j] = side * location[j] - values[level, j]


@step
def _draw_locations(
    rng: Generator, process: DiscreteEffects, effects: Effects, f: int, work: LevelWork
) -> None:
    urn, locations, width = process.urns[f], process.locations[f], effects.factors[f].width
    for k in range(urn.slots):
        process.atoms[f, k].count = 0
        process.curvature[k].fill(0.0)
        for j in range(width):
            precision = 1 / process.base_sd[f, j] ** 2 if effects.bound == np.inf else 0.0
            process.curvature[k, j, j] = precision
            process.move[k, j] = -precision * locations[k, j]
    for level in range(effects.factors[f].count):
        k, side = process.labels[f, level] >> 1, sign(process.labels[f, level])
        process.atoms[f, k].count += 1
        _visit(work, level, effects.values[f], side, locations[k], width)
        for j in range(width):
            process.move[k, j] += side * _pull(work, level, j, width)
            for m in range(j + 1):
                process.curvature[k, j, m] += work.curvature[level, j, m]

    for k in range(urn.slots):
        if process.atoms[f, k].count == 0:
            continue
        root, move = process.curvature[k], process.move[k]
        cholesky(root, width)
        propose(rng, root, move, width, pace_within(rng, 1.0, effects.bound))
        if stays_within(locations[k], move, width, effects.bound):
            for j in range(width):
                locations[k, j] += move[j]
