"""The error law Σ w ½[N(z, σ²) + N(-z, σ²)]: its density, and the labels of the observations.

Terms are taken relative to each observation's largest, so no outlier underflows.
"""

import math
from typing import Annotated, Any

import numpy as np

from symbvm.samplers.compiler.marks import helper, inlined, step
from symbvm.samplers.compiler.structs import WIDTH, ArrayOf, Indices, Lanes, Struct, Vector
from symbvm.samplers.kernels.proposals import accept
from symbvm.samplers.kernels.simd.lanes import (
    absolute,
    any_positive,
    fused,
    if_greater,
    load,
    repeated,
    sqrt,
    store,
)
from symbvm.samplers.kernels.simd.vectors import LN_2, LOG2_E, exp2, log2
from symbvm.samplers.kernels.state import Rows, State
from symbvm.samplers.kernels.sticks import ATOM_FIELDS, Urn
from symbvm.samplers.kernels.variates import uniform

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


class BaseMeasure(Struct):
    """Locations are N(0, location_sd²) and variances IG(shape, scale).

    In a box, locations and log sds are uniform instead.
    """

    location_sd: float
    shape: float
    scale: float
    scale_mean: float  # of the gamma(1/2) prior on `scale`; 0 if it is fixed
    location_bound: float = math.inf
    least_log_sd: float = -math.inf
    greatest_log_sd: float = math.inf


class ErrorMixture(Struct):
    """Label 2k puts an observation at +z of atom k, and 2k + 1 at -z."""

    is_normal: bool  # one atom, at zero
    shares_width: bool  # all atoms have one σ
    urn: Urn
    base: BaseMeasure
    atoms: Annotated[np.ndarray, ArrayOf(ATOM)]
    labels: Indices
    held: Indices  # begins with the observations whose atom is not active
    held_count: int = 0
    resolution: float  # of a rounded response
    rounding: Vector  # what each response lost to rounding; empty if there was none


@inlined
def sign(label: int) -> float:
    return 1.0 - 2.0 * (label & 1)


@helper
def update_terms(mixture: ErrorMixture) -> None:
    for atom in mixture.atoms[: mixture.urn.slots]:
        atom.height = math.log2(atom.weight * sqrt(atom.precision))
        atom.curvature = atom.precision * LOG2_E / 2


@step
def assign_components(state: State, mixture: ErrorMixture) -> None:
    """Draws nothing. Gives each row the mean and the precision of its atom."""
    update_terms(mixture)
    held, threshold = 0, mixture.urn.threshold
    for i in range(mixture.labels.size):
        label = mixture.labels[i]
        atom = mixture.atoms[label >> 1]
        state.components.mean[i] = sign(label) * atom.location
        state.components.precision[i] = atom.precision
        if atom.weight < threshold:
            mixture.held[held] = i
            held += 1
    mixture.held_count = held


@inlined
def _exponent(atom: Any, deviation: Lanes) -> Lanes:
    return fused(-atom.curvature, deviation * deviation, atom.height)


@step
def evaluate_mixture(mixture: ErrorMixture, rows: Rows) -> None:
    """A row's density is the sum of the active atoms' terms, or its own atom's if it is held."""
    atoms, active = mixture.atoms, mixture.urn.order[: mixture.urn.active]
    for i in range(0, rows.residual.size, WIDTH):
        x = load(rows.residual, i)
        size, largest = absolute(x), repeated(-math.inf)
        for k in active:
            nearer = _exponent(atoms[k], size - abs(atoms[k].location))
            largest = if_greater(nearer, largest, nearer, largest)
        total = score = repeated(0.0)
        for k in active:
            atom = atoms[k]
            above, below = x - atom.location, x + atom.location
            plus = exp2(_exponent(atom, above) - largest)
            minus = exp2(_exponent(atom, below) - largest)
            total += plus + minus
            score = fused(atom.precision, fused(plus, above, minus * below), score)
        store(rows.score, i, score / total)
        store(rows.log_density, i, LN_2 * (largest + log2(total)))

    for row in mixture.held[: mixture.held_count]:
        atom = atoms[mixture.labels[row] >> 1]
        deviation = rows.residual[row] - sign(mixture.labels[row]) * atom.location
        rows.score[row] = atom.precision * deviation
        rows.log_density[row] = LN_2 * (atom.height - atom.curvature * (deviation * deviation))


@step
def draw_labels(state: State, mixture: ErrorMixture) -> None:
    """Thesis 4.1, (v): P(row i is at ±z_k | rest) ∝ w_k N(e_i; ±z_k, σ_k²), over the active atoms.

    Each label inverts the running sum of those terms.
    """
    active, threshold = mixture.urn.order[: mixture.urn.active], mixture.urn.threshold
    rows, labels, scratch = state.rows, mixture.labels, state.scratch
    for i in range(scratch.size):
        scratch[i] = uniform(state.rng)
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
    for i in range(labels.size):
        choice = int(scratch[i])
        if choice < 2 * active.size and mixture.atoms[labels[i] >> 1].weight >= threshold:
            labels[i] = 2 * active[choice >> 1] + (choice & 1)


@step
def draw_rounding(state: State, mixture: ErrorMixture) -> float:
    """Each unrounded error | rest ~ N(m_i, 1/w_i), cut to its interval. Proposals are uniform."""
    residual, components, accepted = state.rows.residual, state.components, 0
    for i in range(residual.size):
        change = mixture.resolution * (uniform(state.rng) - 0.5) - mixture.rounding[i]
        deviation = residual[i] - components.mean[i]
        if accept(state.rng, -components.precision[i] * change * (deviation + change / 2)):
            mixture.rounding[i] += change
            residual[i] += change
            accepted += 1
    return accepted / residual.size
