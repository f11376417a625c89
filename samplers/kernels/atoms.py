"""Gibbs steps for the atoms of the error mixture, given the labels (thesis 4.1, (ii) and (v))."""

from collections.abc import Callable
from math import exp, inf, log
from typing import Any

from symbvm.samplers.compiler.marks import helper, inlined, step
from symbvm.samplers.compiler.structs import Vector
from symbvm.samplers.kernels.mixture import BaseMeasure, ErrorMixture, sign
from symbvm.samplers.kernels.proposals import redraw_gamma, redraw_normal
from symbvm.samplers.kernels.simd.lanes import sqrt
from symbvm.samplers.kernels.slices import draw_slice
from symbvm.samplers.kernels.state import State
from symbvm.samplers.kernels.sticks import draw_weights
from symbvm.samplers.kernels.variates import gamma, normal, uniform


@step
def draw_atoms(state: State, mixture: ErrorMixture) -> None:
    """With n members whose errors, signs removed, have mean ē and squares S about z:

        z | rest ~ N(n ē / (n + σ²/τ²), σ² / (n + σ²/τ²)),  σ² | rest ~ IG(a + n/2, b + S/2).

    A shared σ pools n and S. The weights follow, and then new atoms from the base measure.
    """
    _draw_atoms(state, mixture, _conjugate_location, _conjugate_precision)


@step
def draw_boxed_atoms(state: State, mixture: ErrorMixture) -> None:
    """As `draw_atoms`, with z and log σ uniform on the box a priori, by slice sampling."""
    _draw_atoms(state, mixture, _boxed_location, _boxed_precision)


@inlined
def _draw_atoms(
    state: State,
    mixture: ErrorMixture,
    draw_location: Callable[..., float],
    draw_precision: Callable[..., float],
) -> None:
    rng, relaxation, base, urn = state.rng, state.relaxation, mixture.base, mixture.urn
    _tally(mixture, state.rows.residual)
    squares, precisions, occupied = 0.0, 0.0, 0
    for atom in mixture.atoms[: urn.slots]:
        if atom.count == 0:
            continue
        if not mixture.is_normal:
            offset = atom.total / atom.count
            mean, within = atom.location + offset, max(atom.squares - atom.total * offset, 0.0)
            atom.location = draw_location(rng, base, atom, mean, relaxation)
            atom.squares = within + atom.count * ((mean - atom.location) * (mean - atom.location))
        if not mixture.shares_width:
            atom.precision = draw_precision(
                rng, base, atom.precision, atom.count, atom.squares, relaxation
            )
        squares += atom.squares
        precisions += atom.precision
        occupied += 1

    shared = precisions / occupied
    if mixture.shares_width:
        shared = draw_precision(rng, base, shared, urn.members, squares, relaxation)
        precisions, occupied = shared, 1
    if base.scale_mean > 0:
        base.scale = gamma(rng, 0.5 + occupied * base.shape) / (0.5 / base.scale_mean + precisions)
    if not mixture.is_normal:
        draw_weights(rng, urn, mixture.atoms, relaxation)

    for atom in mixture.atoms[: urn.slots]:
        is_new = atom.count == 0 and atom.weight > 0
        if is_new:
            atom.location = draw_centred(rng, base.location_sd, base.location_bound)
        if mixture.shares_width:
            atom.precision = shared
        elif is_new:  # with no members and no overrelaxation, the old value plays no part
            atom.precision = draw_precision(rng, base, shared, 0, 0.0, 1.0)


@helper
def draw_centred(rng: int, sd: float, bound: float) -> float:
    """A location from the base measure: uniform within a bound, and normal without one."""
    return sd * normal(rng) if bound == inf else bound * (2 * uniform(rng) - 1)


@helper
def _tally(mixture: ErrorMixture, residual: Vector) -> None:
    for atom in mixture.atoms[: mixture.urn.slots]:
        atom.count, atom.total, atom.squares = 0, 0.0, 0.0
    for i in range(residual.size):
        atom = mixture.atoms[mixture.labels[i] >> 1]
        deviation = sign(mixture.labels[i]) * residual[i] - atom.location
        atom.count += 1
        atom.total += deviation
        atom.squares += deviation * deviation


@helper
def _conjugate_location(
    rng: int, base: BaseMeasure, atom: Any, mean: float, relaxation: float
) -> float:
    precision = atom.count * atom.precision
    posterior = precision + 1 / (base.location_sd * base.location_sd)
    centre, root = mean * precision / posterior, sqrt(posterior)
    return centre + redraw_normal(rng, (atom.location - centre) * root, relaxation) / root


@helper
def _conjugate_precision(
    rng: int, base: BaseMeasure, old: float, count: int, squares: float, relaxation: float
) -> float:
    rate = base.scale + squares / 2
    return redraw_gamma(rng, old * rate, base.shape + count / 2, relaxation) / rate


@helper
def _boxed_location(rng: int, base: BaseMeasure, atom: Any, mean: float, _: float) -> float:
    parameters, bound = (mean, atom.count * atom.precision), base.location_bound
    return draw_slice(rng, _location_density, parameters, atom.location, -bound, bound)


@helper
def _boxed_precision(
    rng: int, base: BaseMeasure, old: float, count: int, squares: float, _: float
) -> float:
    least, greatest = base.least_log_sd, base.greatest_log_sd
    log_sd = draw_slice(rng, _log_sd_density, (count, squares), -log(old) / 2, least, greatest)
    return exp(-2 * log_sd)


@helper
def _location_density(z: float, parameters: tuple[float, float]) -> float:
    mean, precision = parameters
    return -precision * ((z - mean) * (z - mean)) / 2


@helper
def _log_sd_density(log_sd: float, parameters: tuple[int, float]) -> float:
    count, squares = parameters
    return -count * log_sd - squares * exp(-2 * log_sd) / 2
