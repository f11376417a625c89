"""Gibbs steps for the atoms of the error mixture, given the labels (thesis 4.1, (ii) and (v))."""

from typing import Any

import numpy as np
from numpy.random import Generator

from symbvm.samplers.jit import step
from symbvm.samplers.kernels.gaussian import redraw_gamma, redraw_normal
from symbvm.samplers.kernels.mixture import Mixture, sign
from symbvm.samplers.kernels.slices import slice_sampler
from symbvm.samplers.kernels.sticks import draw_weights

KNOWN, NORMAL, LOCATION, LOCATION_SCALE = range(4)

# Locations are N(0, location_sd²) and variances IG(shape, scale). In a box, locations and log sds
# are uniform instead.
BASE = np.dtype(
    [
        ("kind", "i8"),
        ("location_sd", "f8"),
        ("shape", "f8"),
        ("scale", "f8"),
        ("scale_mean", "f8"),  # of the gamma(1/2) prior on `scale`; 0 if it is fixed
        ("location_bound", "f8"),  # infinite without a box
        ("least_log_sd", "f8"),
        ("greatest_log_sd", "f8"),
    ]
)


@step
def draw_atoms(rng: Generator, mixture: Mixture, residual: np.ndarray, pace: float) -> None:
    """Draw the occupied atoms, then the weights, then the new atoms from the base measure."""
    base, urn, atoms = mixture.base, mixture.urn, mixture.atoms
    if base.kind == KNOWN:
        return
    _tally(mixture, residual)
    squares, precisions, occupied = 0.0, 0.0, 0
    for k in range(urn.slots):
        atom = atoms[k]
        if atom.count == 0:
            continue
        if base.kind != NORMAL:
            _draw_location(rng, base, atom, pace)
        if base.kind == LOCATION_SCALE:
            atom.precision = _draw_precision(
                rng, base, atom.precision, atom.count, atom.squares, pace
            )
        squares += atom.squares
        precisions += atom.precision
        occupied += 1

    shared = precisions / occupied
    if base.kind != LOCATION_SCALE:
        shared = _draw_precision(rng, base, shared, residual.size, squares, pace)
        precisions, occupied = shared, 1
    if base.scale_mean > 0:
        rate = 0.5 / base.scale_mean + precisions
        base.scale = rng.standard_gamma(0.5 + occupied * base.shape) / rate
    if base.kind != NORMAL:
        draw_weights(rng, urn, atoms, mixture.active, pace)

    for k in range(urn.slots):
        atom = atoms[k]
        is_new = atom.count == 0 and atom.weight > 0
        if is_new:
            atom.location = draw_centred(rng, base.location_sd, base.location_bound)
        if base.kind != LOCATION_SCALE:
            atom.precision = shared
        elif is_new:
            atom.precision = _draw_precision(rng, base, shared, atom.count, 0.0, 1.0)


@step
def draw_centred(rng: Generator, sd: float, bound: float) -> float:
    """A location from the base measure: uniform within a bound, and normal without one."""
    return sd * rng.standard_normal() if bound == np.inf else bound * (2 * rng.random() - 1)


@step
def _tally(mixture: Mixture, residual: np.ndarray) -> None:
    for k in range(mixture.urn.slots):
        atom = mixture.atoms[k]
        atom.count, atom.total, atom.squares = 0, 0.0, 0.0
    for i in range(residual.size):
        atom = mixture.atoms[mixture.labels[i] >> 1]
        deviation = sign(mixture.labels[i]) * residual[i] - atom.location
        atom.count += 1
        atom.total += deviation
        atom.squares += deviation * deviation


@step
def _location_density(z: float, parameters: tuple[float, float]) -> float:
    mean, precision = parameters
    return -precision * (z - mean) ** 2 / 2


@step
def _log_sd_density(log_sd: float, parameters: tuple[int, float]) -> float:
    count, squares = parameters
    return -count * log_sd - squares * np.exp(-2 * log_sd) / 2


_slice_location = slice_sampler(_location_density)
_slice_log_sd = slice_sampler(_log_sd_density)


@step
def _draw_location(rng: Generator, base: Any, atom: Any, pace: float) -> None:
    """Also moves `atom.squares` to the new location."""
    old, bound = atom.location, base.location_bound
    offset, precision = atom.total / atom.count, atom.count * atom.precision
    mean = old + offset
    if bound < np.inf:
        atom.location = _slice_location(rng, old, -bound, bound, (mean, precision))
    else:
        posterior = precision + 1 / base.location_sd**2
        centre, root = mean * precision / posterior, np.sqrt(posterior)
        atom.location = centre + redraw_normal(rng, (old - centre) * root, pace) / root
    within = max(atom.squares - atom.total * offset, 0.0)
    atom.squares = within + atom.count * (mean - atom.location) ** 2


@step
def _draw_precision(
    rng: Generator, base: Any, old: float, count: int, squares: float, pace: float
) -> float:
    """With no members and pace 1 this is a draw from the base measure, whatever `old` is."""
    if base.location_bound == np.inf:
        rate = base.scale + squares / 2
        return redraw_gamma(rng, old * rate, base.shape + count / 2, pace) / rate
    least, greatest = base.least_log_sd, base.greatest_log_sd
    return np.exp(-2 * _slice_log_sd(rng, -np.log(old) / 2, least, greatest, (count, squares)))
