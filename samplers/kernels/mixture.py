"""The error law Σ w ½[N(z, σ²) + N(-z, σ²)]: its density, and the labels of the observations.

The loops over observations are innermost, on blocks that fit the cache, so that they vectorise.
Terms are taken relative to each observation's largest, so no outlier underflows.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from symbvm.samplers.jit import inlined, step
from symbvm.samplers.kernels.gaussian import accept
from symbvm.samplers.kernels.rows import Kernels, Rows, evaluates
from symbvm.samplers.kernels.sticks import ATOM_FIELDS
from symbvm.samplers.kernels.vectors import LN_2, LOG2_E, exp2, fused, log2

BLOCK = 512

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
    scratch: np.ndarray  # (3, BLOCK)
    resolution: float  # of a rounded response
    rounding: np.ndarray  # what each response lost to rounding; empty if there was none


@step
def prepare(mixture: Mixture, kernels: Kernels) -> None:
    """Bring the terms, the held observations and the kernels up to date with the atoms."""
    for k in range(mixture.urn.slots):
        atom = mixture.atoms[k]
        atom.height = log2(atom.weight * np.sqrt(atom.precision))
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
def _exponent(height: float, curvature: float, deviation: float) -> float:
    return fused(-curvature, deviation * deviation, height)


@inlined
def _term(height: float, curvature: float, deviation: float, largest: float) -> float:
    return exp2(_exponent(height, curvature, deviation) - largest)


@evaluates(Mixture)
def _evaluate(law: Mixture, rows: Rows) -> None:
    for start in range(0, rows.residual.size, BLOCK):
        block = slice(start, start + BLOCK)
        residual, largest, score = rows.residual[block], rows.log_density[block], rows.score[block]
        total = law.scratch[0]
        for i in range(residual.size):
            largest[i], score[i], total[i] = -np.inf, 0.0, 0.0
        for k in law.active[: law.urn.active]:
            atom = law.atoms[k]
            height, curvature, z = atom.height, atom.curvature, abs(atom.location)
            for i in range(residual.size):
                nearer = _exponent(height, curvature, abs(residual[i]) - z)
                largest[i] = nearer if nearer > largest[i] else largest[i]
        for k in law.active[: law.urn.active]:
            atom = law.atoms[k]
            height, curvature, z = atom.height, atom.curvature, atom.location
            precision = atom.precision
            for i in range(residual.size):
                above, below = residual[i] - z, residual[i] + z
                plus = _term(height, curvature, above, largest[i])
                minus = _term(height, curvature, below, largest[i])
                total[i] += plus + minus
                score[i] = fused(precision, fused(plus, above, minus * below), score[i])
        for i in range(residual.size):
            score[i] /= total[i]
            largest[i] = LN_2 * (largest[i] + log2(total[i]))

    for i in law.held:
        if i < 0:
            break
        atom = law.atoms[law.labels[i] >> 1]
        deviation = rows.residual[i] - sign(law.labels[i]) * atom.location
        rows.score[i] = atom.precision * deviation
        rows.log_density[i] = LN_2 * _exponent(atom.height, atom.curvature, deviation)


@step
def draw_labels(rng: Generator, mixture: Mixture, rows: Rows) -> None:
    """Draw the labels among the active atoms, by inverting the running sum of the terms."""
    active, threshold = mixture.active[: mixture.urn.active], mixture.urn.threshold
    remaining, passed, scale = mixture.scratch[0], mixture.scratch[1], mixture.scratch[2]
    for start in range(0, rows.residual.size, BLOCK):
        block = slice(start, start + BLOCK)
        residual, labels = rows.residual[block], mixture.labels[block]
        log_density = rows.log_density[block]
        for i in range(residual.size):
            remaining[i], passed[i], scale[i] = rng.random(), 0.0, LOG2_E * log_density[i]
        for k in active:
            atom = mixture.atoms[k]
            height, curvature, z = atom.height, atom.curvature, atom.location
            for i in range(residual.size):
                half = remaining[i] - _term(height, curvature, residual[i] - z, scale[i])
                remaining[i] = half - _term(height, curvature, residual[i] + z, scale[i])
                passed[i] += (1.0 if half > 0 else 0.0) + (1.0 if remaining[i] > 0 else 0.0)
        for i in range(residual.size):
            choice = int(passed[i])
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
