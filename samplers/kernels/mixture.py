"""The error law Σ w ½[N(z, σ²) + N(-z, σ²)]: its density, and the labels of the observations.

Terms are taken relative to each observation's largest, so no outlier underflows.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from symbvm.samplers.jit import inlined, step
from symbvm.samplers.kernels.gaussian import accept
from symbvm.samplers.kernels.rows import Kernels, Rows, evaluates
from symbvm.samplers.kernels.simd.lanes import (
    WIDTH,
    Lanes,
    any_positive,
    fused,
    if_greater,
    load,
    repeated,
    store,
)
from symbvm.samplers.kernels.simd.vectors import LN_2, LOG2_E, absolute, exp2, log2
from symbvm.samplers.kernels.sticks import ATOM_FIELDS

# An atom's term is 2**(height - curvature (x ∓ location)²).
ATOM = np.dtype(
    [
        *ATOM_FIELDS,
        ("location", "f8"),
        ("precision", "f8"),
        ("height", "f8"),
        ("curvature", "f8"),
        ("total", "f8"),  # of its members' deviations from `location`, signs removed
        ("squares", "f8"),
    ]
)


class Mixture(NamedTuple):
    """Label 2k puts an observation at +z of atom k, and 2k + 1 at -z."""

    urn: Any
    base: Any  # the prior of the atoms
    atoms: np.ndarray
    active: np.ndarray  # indices of atoms; `urn.active` of them count
    labels: np.ndarray
    held: np.ndarray  # observations whose atom is not active, ended by -1
    resolution: float  # of a rounded response
    rounding: np.ndarray  # what each response lost to rounding; empty if there was none


@step
def prepare(mixture: Mixture, kernels: Kernels) -> None:
    """Bring the terms, the held observations and the kernels up to date with the atoms."""
    for k in range(mixture.urn.slots):
        atom = mixture.atoms[k]
        atom.height = np.log2(atom.weight * np.sqrt(atom.precision))
        atom.curvature = atom.precision * LOG2_E / 2
    held, threshold = 0, mixture.urn.threshold
    for i in range(mixture.labels.size):
        atom = mixture.atoms[mixture.labels[i] >> 1]
        kernels.mean[i] = sign(mixture.labels[i]) * atom.location
        kernels.precision[i] = atom.precision
        if atom.weight < threshold:
            mixture.held[held] = i
            held += 1
    mixture.held[held] = -1


@inlined
def sign(label: int) -> float:
    return 1.0 - 2.0 * (label & 1)


@inlined
def _exponent(atom: Any, deviation: Lanes) -> Lanes:
    return fused(-atom.curvature, deviation * deviation, atom.height)


@evaluates(Mixture)
def _evaluate(law: Mixture, rows: Rows) -> None:
    active = law.active[: law.urn.active]
    for i in range(0, rows.residual.size, WIDTH):
        x = load(rows.residual, i)
        size, largest = absolute(x), repeated(-np.inf)
        for k in active:
            nearer = _exponent(law.atoms[k], size - abs(law.atoms[k].location))
            largest = if_greater(nearer, largest, nearer, largest)
        total = score = repeated(0.0)
        for k in active:
            atom = law.atoms[k]
            above, below = x - atom.location, x + atom.location
            plus = exp2(_exponent(atom, above) - largest)
            minus = exp2(_exponent(atom, below) - largest)
            total += plus + minus
            score = fused(atom.precision, fused(plus, above, minus * below), score)
        store(rows.score, i, score / total)
        store(rows.log_density, i, LN_2 * (largest + log2(total)))

    for i in law.held:
        if i < 0:
            break
        atom = law.atoms[law.labels[i] >> 1]
        deviation = rows.residual[i] - sign(law.labels[i]) * atom.location
        rows.score[i] = atom.precision * deviation
        rows.log_density[i] = LN_2 * (atom.height - atom.curvature * deviation**2)


@step
def draw_labels(rng: Generator, mixture: Mixture, rows: Rows, scratch: np.ndarray) -> None:
    """Draw the labels among the active atoms, by inverting the running sum of the terms."""
    active, threshold = mixture.active[: mixture.urn.active], mixture.urn.threshold
    for i in range(scratch.size):
        scratch[i] = rng.random()
    for i in range(0, scratch.size, WIDTH):
        x, scale = load(rows.residual, i), LOG2_E * load(rows.log_density, i)
        remaining, passed = load(scratch, i), repeated(0.0)
        for k in active:
            atom = mixture.atoms[k]
            half = remaining - exp2(_exponent(atom, x - atom.location) - scale)
            remaining = half - exp2(_exponent(atom, x + atom.location) - scale)
            passed += if_greater(half, 0, if_greater(remaining, 0, 2, 1), 0)
            if not any_positive(remaining):  # soon, as the heaviest atoms come first
                break
        store(scratch, i, passed)
    labels = mixture.labels
    for i in range(labels.size):
        choice = int(scratch[i])
        if choice < 2 * active.size and mixture.atoms[labels[i] >> 1].weight >= threshold:
            labels[i] = 2 * active[choice >> 1] + (choice & 1)


@step
def draw_rounding(rng: Generator, mixture: Mixture, kernels: Kernels, residual: np.ndarray) -> None:
    """Given the labels, move each unrounded response by a uniform proposal in its interval."""
    for i in range(mixture.rounding.size):
        change = mixture.resolution * (rng.random() - 0.5) - mixture.rounding[i]
        deviation = residual[i] - kernels.mean[i]
        if accept(rng, -kernels.precision[i] * change * (deviation + change / 2)):
            mixture.rounding[i] += change
            residual[i] += change
