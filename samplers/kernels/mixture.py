"""The error law Σ w ½[N(z, σ²) + N(-z, σ²)]: its density, and the labels of the observations.

Terms are taken relative to each observation's largest, so no outlier underflows.
"""

import math
from typing import Annotated

import numpy as np

from symbvm.samplers.compiler.marks import helper, inlined, step
from symbvm.samplers.compiler.structs import (
    WIDTH,
    ArrayOf,
    Indices,
    Lanes,
    LaneVector,
    Struct,
    Vector,
)
from symbvm.samplers.kernels.proposals import accept
from symbvm.samplers.kernels.simd.lanes import (
    fused,
    if_equal,
    if_greater,
    load,
    load_indices,
    repeated,
    sqrt,
    store,
    store_indices,
)
from symbvm.samplers.kernels.simd.vectors import LN_2, LOG2_E, exp2, log2
from symbvm.samplers.kernels.state import Rows, State
from symbvm.samplers.kernels.sticks import ATOM_FIELDS, Urn
from symbvm.samplers.kernels.variates import fill_uniform, uniform

_TURN_PERIOD = 3  # the labels are turned in one overrelaxed sweep of this many, and else reflected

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
CHOICE = np.dtype([(name, "f8") for name in ("label", "mean", "height", "curvature")])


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
    choices: Annotated[np.ndarray, ArrayOf(CHOICE)]  # the active atoms with each sign, in order
    terms: LaneVector  # of each choice, for eight rows
    resolution: float  # of a rounded response
    rounding: Vector  # what each response lost to rounding; empty if there was none


@inlined
def sign(label: int) -> float:
    return 1.0 - 2.0 * (label & 1)


@helper
def update_terms(mixture: ErrorMixture) -> None:
    for atom in mixture.atoms[: mixture.urn.slots]:
        if atom.weight > 0:
            atom.height = math.log2(atom.weight * sqrt(atom.precision))
            atom.curvature = atom.precision * LOG2_E / 2


@inlined
def _sort_by_size(mixture: ErrorMixture) -> None:
    """Put the active atoms in the order of |z|."""
    atoms, order = mixture.atoms, mixture.urn.order
    for done in range(1, mixture.urn.active):
        k, place = order[done], done
        while place and abs(atoms[order[place - 1]].location) > abs(atoms[k].location):
            order[place] = order[place - 1]
            place -= 1
        order[place] = k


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


@helper
def _list_choices(mixture: ErrorMixture) -> np.ndarray:
    """The active atoms with each sign, in the order of their means."""
    _sort_by_size(mixture)
    active = mixture.urn.order[: mixture.urn.active]
    for rank in range(active.size):
        atom = mixture.atoms[active[rank]]
        for side in range(2):
            choice = mixture.choices[active.size + rank if side else active.size - 1 - rank]
            label = 2 * active[rank] + (side == (atom.location < 0))
            choice.label, choice.mean = label, sign(label) * atom.location
            choice.height, choice.curvature = atom.height, atom.curvature
    return mixture.choices[: 2 * active.size]


@inlined
def _find_terms(choices: np.ndarray, x: Lanes, terms: LaneVector) -> Lanes:
    """Each choice's term at eight residuals, over the largest. Returns the log2 of the largest.

    Short loops, and two powers at a time, let the processor overlap their work.
    """
    largest = repeated(-math.inf)
    for c in range(choices.size):
        deviation = x - choices[c].mean
        terms[c] = exponent = fused(-choices[c].curvature, deviation * deviation, choices[c].height)
        largest = if_greater(exponent, largest, exponent, largest)
    for c in range(0, choices.size, 2):
        terms[c], terms[c + 1] = exp2(terms[c] - largest), exp2(terms[c + 1] - largest)
    return largest


@step
def evaluate_mixture(mixture: ErrorMixture, rows: Rows) -> None:
    """A row's density is the sum of the active atoms' terms, or its own atom's if it is held."""
    atoms, choices, terms = mixture.atoms, _list_choices(mixture), mixture.terms
    for i in range(0, rows.residual.size, WIDTH):
        x = load(rows.residual, i)
        largest = _find_terms(choices, x, terms)
        total = score = repeated(0.0)
        for c in range(choices.size):
            total += terms[c]
            score = fused(terms[c], choices[c].curvature * (x - choices[c].mean), score)
        store(rows.score, i, 2 * LN_2 * score / total)
        store(rows.log_density, i, LN_2 * (largest + log2(total)))

    for row in mixture.held[: mixture.held_count]:
        atom = atoms[mixture.labels[row] >> 1]
        deviation = rows.residual[row] - sign(mixture.labels[row]) * atom.location
        rows.score[row] = atom.precision * deviation
        rows.log_density[row] = LN_2 * (atom.height - atom.curvature * (deviation * deviation))


@step
def draw_labels(state: State, mixture: ErrorMixture) -> None:
    """Thesis 4.1, (v): P(row i is at ±z_k | rest) ∝ w_k N(e_i; ±z_k, σ_k²), over the active atoms.

    With the choices in the order of their means, a label is a quantile u of that law, and u is
    uniform. A fresh u is a Gibbs draw. An overrelaxed sweep takes the u of the present label, and
    reflects it to 1 - u, which speeds the coefficients, or turns it to u + ½, which speeds the
    weights. Both keep it uniform.
    """
    choices, terms, uniforms = _list_choices(mixture), mixture.terms, state.scratch
    is_fresh = state.relaxation == 1 or state.evaluated_in == state.sweeps
    turns = state.sweeps % _TURN_PERIOD == 0
    fill_uniform(state.rng, uniforms)
    for i in range(0, uniforms.size, WIDTH):
        old, u = load_indices(mixture.labels, i), load(uniforms, i)
        _find_terms(choices, load(state.rows.residual, i), terms)
        total, position = repeated(0.0), repeated(-1.0)  # which a held row keeps
        for c in range(choices.size):
            position = if_equal(old, choices[c].label, fused(u, terms[c], total), position)
            total += terms[c]
        target = u * total if is_fresh else total - position
        if turns and not is_fresh:
            target = position + if_greater(2 * position, total, -0.5, 0.5) * total
        new, before = old, repeated(0.0)
        for c in range(choices.size):
            new = if_greater(target, before, choices[c].label, new)
            before += terms[c]
        store_indices(mixture.labels, i, if_greater(0, position, old, new))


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
