"""Random effects from a symmetrised Dirichlet process (paper 4.2), given the errors' labels."""

from math import inf, log
from typing import Annotated

import numpy as np

from symbvm.samplers.compiler.marks import helper, step
from symbvm.samplers.compiler.structs import (
    WIDTH,
    ArrayOf,
    Indices,
    Matrices,
    Matrix,
    Struct,
    Vector,
)
from symbvm.samplers.kernels.atoms import draw_centred
from symbvm.samplers.kernels.effects import Effects, find_gradient, subtract_moves
from symbvm.samplers.kernels.mixture import sign
from symbvm.samplers.kernels.proposals import cholesky, propose, relaxation_within, stays_within
from symbvm.samplers.kernels.simd.lanes import load, store
from symbvm.samplers.kernels.simd.vectors import add_multiple, clear, copy, exponentiate, total
from symbvm.samplers.kernels.state import State
from symbvm.samplers.kernels.sticks import ATOM_FIELDS, Urn, draw_weights
from symbvm.samplers.kernels.variates import normal, uniform

EFFECT_ATOM = np.dtype(ATOM_FIELDS)


class EffectProcess(Struct):
    """One factor's process. Label 2k gives a level the effects +atom k, and 2k + 1 -atom k."""

    effects: Effects
    urn: Urn
    base_sds: Vector  # (Q,)
    atoms: Annotated[np.ndarray, ArrayOf(EFFECT_ATOM)]  # (K,)
    locations: Matrix  # (K, Q)
    labels: Indices  # (L,)
    gradient: Matrix  # (K, Q), of the log posterior in each location
    curvature: Matrices  # (K, Q, Q)
    root: Matrix  # (Q, Q)
    noise: Vector  # (Q,)
    move: Vector  # (Q,)
    choices: Matrix  # (Q, 2K): the active atoms, with each sign
    log_weights: Vector  # (2K,) of the choices
    odds: Vector  # (2K,) of the choices, for one level


@step
def draw_discrete_effects(state: State, process: EffectProcess) -> None:
    """The weights | labels, then each level's label, and then each atom | its members.

    Given the errors' labels, a level's likelihood L(b) is normal. So P(level takes ±atom k) is
    proportional to w_k L(±atom k), and an atom is normal under a normal base measure.
    """
    effects, urn, atoms, labels = process.effects, process.urn, process.atoms, process.labels
    find_gradient(state, effects)
    _count_members(process)
    draw_weights(state.rng, urn, atoms, 1.0)
    for k in range(urn.slots):
        if atoms[k].count == 0:
            for j in range(effects.width):
                process.locations[k, j] = draw_centred(
                    state.rng, process.base_sds[j], effects.bound
                )
    draw_effect_labels(state, process)
    _count_members(process)
    _draw_locations(state.rng, process)

    _aim_at_atoms(process)
    subtract_moves(effects, state.rows.residual)
    for j in range(effects.width):  # no step uses this precision; it records the effects' spread
        add_multiple(effects.values[j], 1.0, effects.work.move[j])
        squares = 0.0
        for value in effects.values[j]:
            squares += value * value
        effects.precision[j, j] = labels.size / squares


@step
def draw_effect_labels(state: State, process: EffectProcess) -> None:
    """P(level takes ±atom k | rest) ∝ w_k L(±atom k), over the active atoms."""
    urn, atoms, labels, choices = process.urn, process.atoms, process.labels, process.choices
    values, work, odds = (
        process.effects.values,
        process.effects.work,
        process.odds[: 2 * urn.active],
    )
    for c in range(odds.size):
        k = urn.order[c >> 1]
        process.log_weights[c] = log(atoms[k].weight)
        for j in range(len(values)):
            choices[j, c] = sign(c) * process.locations[k, j]

    for level in range(labels.size):
        if atoms[labels[level] >> 1].weight < urn.threshold:
            continue
        for c in range(0, odds.size, WIDTH):
            log_odds = load(process.log_weights, c)
            for j in range(len(values)):
                move = load(choices[j], c) - values[j, level]
                slope = work.gradient[j, level] - work.curvature[j, j, level] / 2 * move
                for m in range(j):
                    slope -= work.curvature[j, m, level] * (load(choices[m], c) - values[m, level])
                log_odds += move * slope
            store(odds, c, log_odds)
        exponentiate(odds)
        c, remaining = 0, uniform(state.rng) * total(odds) - odds[0]
        while remaining > 0 and c < odds.size - 1:
            c += 1
            remaining -= odds[c]
        labels[level] = 2 * urn.order[c >> 1] + (c & 1)


@helper
def _count_members(process: EffectProcess) -> None:
    for atom in process.atoms[: process.urn.slots]:
        atom.count = 0
    for label in process.labels:
        process.atoms[label >> 1].count += 1


@helper
def _aim_at_atoms(process: EffectProcess) -> None:
    """Set each level's move so that it reaches its atom."""
    effects = process.effects
    for level in range(effects.count):
        label = process.labels[level]
        for j in range(effects.width):
            target = sign(label) * process.locations[label >> 1, j]
            effects.work.move[j, level] = target - effects.values[j, level]


@helper
def _draw_locations(rng: int, process: EffectProcess) -> None:
    effects, locations = process.effects, process.locations
    work, width = effects.work, effects.width
    for k in range(process.urn.slots):
        for j in range(width):
            sd = process.base_sds[j]
            precision = 1 / (sd * sd) if effects.bound == inf else 0.0
            clear(process.curvature[k, j])
            process.curvature[k, j, j] = precision
            process.gradient[k, j] = -precision * locations[k, j]
    _aim_at_atoms(process)
    for level in range(effects.count):
        k, side = process.labels[level] >> 1, sign(process.labels[level])
        for j in range(width):
            gradient = work.gradient[j, level]
            for m in range(width):
                curvature = work.curvature[j, m, level] if m <= j else work.curvature[m, j, level]
                gradient -= curvature * work.move[m, level]
                process.curvature[k, j, m] += curvature
            process.gradient[k, j] += side * gradient

    for k in range(process.urn.slots):
        if process.atoms[k].count == 0:
            continue
        relaxation = relaxation_within(rng, 1.0, effects.bound)
        for j in range(width):
            process.noise[j] = normal(rng)
        cholesky(process.curvature[k], process.root, width)
        copy(process.move, process.gradient[k])
        propose(process.root, process.move, process.noise, width, relaxation)
        if stays_within(locations[k], process.move, effects.bound):
            add_multiple(locations[k], 1.0, process.move)
