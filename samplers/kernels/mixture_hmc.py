"""A Hamiltonian move of a location mixture's shape, with the labels summed out.

Given many labels the kernel's width can barely move, though wide and narrow kernels fit about
equally well once the heavy atoms rearrange. The trajectory follows a histogram of the residuals, so
a leap's cost does not grow with their number. The exact likelihood then accepts or refuses its end.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from symbvm.samplers.jit import step
from symbvm.samplers.kernels.gaussian import accept
from symbvm.samplers.kernels.mixture import Mixture, prepare
from symbvm.samplers.kernels.rows import Kernels, Rows, evaluate
from symbvm.samplers.kernels.simd.lanes import WIDTH, load, repeated, store, summed
from symbvm.samplers.kernels.simd.vectors import LOG2_E, copy, exp2, total

_BIN_WIDTH = 0.15  # in units of 1/√information
_BINS = 256
_MOST_ATOMS = 64
_MEMBERS_FOR_EVEN_ODDS = 50  # of an atom's being chosen to move

_COORDINATE = np.dtype([(name, "f8") for name in ("start", "value", "momentum", "mass", "force")])


class Glide(NamedTuple):
    """Coordinate 0 is log σ; 2h + 1 and 2h + 2 are the log weight and location of chosen atom h."""

    chosen: np.ndarray
    coordinates: np.ndarray
    counts: np.ndarray  # of the residuals, in bins of their size
    sizes: np.ndarray  # the mean size in each bin
    shares: np.ndarray  # each count, over the density there


def new_glide() -> Glide:
    coordinates = np.zeros(2 * _MOST_ATOMS + 1, _COORDINATE)
    counts, sizes, shares = np.zeros((3, _BINS))
    return Glide(np.zeros(_MOST_ATOMS, np.int64), coordinates, counts, sizes, shares)


@step
def glide(
    rng: Generator, room: Glide, mixture: Mixture, information: float, rows: Rows, trial: Rows
) -> None:
    """Keeps `rows.log_density` up to date, for the labels to be drawn from next."""
    count, weight = 0, 0.0
    for k in mixture.active[: mixture.urn.active]:
        if rng.random() < _chance(mixture, k):
            if count == _MOST_ATOMS:
                return
            room.chosen[count] = k
            count, weight = count + 1, weight + mixture.atoms[k].weight
    if count == 0:
        return
    path = _launch(rng, room, count, mixture, information, rows.residual)
    log_ratio = _energy(path, mixture) - total(rows.log_density)

    # A stride is about one sd given the labels, and the posterior is some √n times wider.
    stride, leaps = 0.3 + rng.random(), int(1.5 * np.sqrt(mixture.urn.members))
    for leap in range(leaps + 1):
        _find_forces(path, mixture)
        for each in path.coordinates:
            each.momentum += each.force * (stride if 0 < leap < leaps else stride / 2)
            each.value += stride * each.momentum / each.mass if leap < leaps else 0.0
        _place(path, mixture, weight)

    unused = Kernels(trial.log_density, trial.score)
    prepare(mixture, unused)
    copy(trial.residual, rows.residual)
    evaluate(mixture, trial)
    if accept(rng, log_ratio + total(trial.log_density) - _energy(path, mixture)):
        copy(rows.log_density, trial.log_density)
        return
    for each in path.coordinates:
        each.value = each.start
    _place(path, mixture, weight)
    prepare(mixture, unused)


@step
def _chance(mixture: Mixture, k: int) -> float:
    """Of choosing an atom. It depends on the weight, so it enters the energy."""
    members = mixture.urn.members * mixture.atoms[k].weight
    return members / (members + _MEMBERS_FOR_EVEN_ODDS)


@step
def _launch(
    rng: Generator,
    room: Glide,
    count: int,
    mixture: Mixture,
    information: float,
    residual: np.ndarray,
) -> Glide:
    """The part of `room` in use, with the histogram, the starting point and fresh momenta."""
    room.counts.fill(0.0)
    room.sizes.fill(0.0)
    per_unit, bins = np.sqrt(information) / _BIN_WIDTH, 0
    for x in residual:
        if abs(x) * per_unit < _BINS:
            room.counts[int(abs(x) * per_unit)] += 1
            room.sizes[int(abs(x) * per_unit)] += abs(x)
    for b in range(_BINS):
        if room.counts[b]:
            room.counts[bins], room.sizes[bins] = room.counts[b], room.sizes[b] / room.counts[b]
            bins += 1

    coordinates = room.coordinates[: 2 * count + 1]
    coordinates[0].start = -np.log(mixture.atoms[room.chosen[0]].precision) / 2
    for h in range(count):
        coordinates[2 * h + 1].start = np.log(mixture.atoms[room.chosen[h]].weight)
        coordinates[2 * h + 2].start = mixture.atoms[room.chosen[h]].location
    for j in range(coordinates.size):
        each = coordinates[j]
        each.value = each.start
        # About the information given the labels, for the heaviest atoms.
        each.mass = residual.size * (2.0 if j == 0 else 0.2 if j % 2 else 0.6 * information)
        each.momentum = np.sqrt(each.mass) * rng.standard_normal()
    return Glide(room.chosen[:count], coordinates, room.counts, room.sizes, room.shares[:bins])


@step
def _place(path: Glide, mixture: Mixture, weight: float) -> None:
    """Set the atoms from the coordinates. The chosen ones keep their total weight."""
    precision, scale = np.exp(-2 * path.coordinates[0].value), 0.0
    for k in range(mixture.urn.slots):
        mixture.atoms[k].precision = precision
    for h in range(path.chosen.size):
        atom = mixture.atoms[path.chosen[h]]
        atom.weight = np.exp(path.coordinates[2 * h + 1].value)
        atom.location = path.coordinates[2 * h + 2].value
        scale += atom.weight
    for k in path.chosen:
        mixture.atoms[k].weight *= weight / scale


@step
def _energy(path: Glide, mixture: Mixture) -> float:
    """All but the likelihood's. Under a Dirichlet process the log weights have a flat prior."""
    base, log_sd = mixture.base, path.coordinates[0].value
    energy = 2 * base.shape * log_sd + base.scale * np.exp(-2 * log_sd)
    for k in path.chosen:
        atom = mixture.atoms[k]
        if atom.weight < mixture.urn.threshold:  # it would cease to be active
            return np.inf
        energy += (atom.location / base.location_sd) ** 2 / 2 - np.log(_chance(mixture, k))
    for each in path.coordinates:
        energy += each.momentum**2 / (2 * each.mass)
    return energy


@step
def _find_forces(path: Glide, mixture: Mixture) -> None:
    """Minus the gradient of the energy, with the histogram's likelihood in it."""
    chosen, coordinates, counts, sizes, shares = path
    base, precision = mixture.base, np.exp(-2 * coordinates[0].value)
    active, decay = mixture.active[: mixture.urn.active], -precision * LOG2_E / 2
    for b in range(0, shares.size, WIDTH):
        x, density = load(sizes, b), repeated(0.0)
        for k in active:
            above, below = x - mixture.atoms[k].location, x + mixture.atoms[k].location
            both = exp2(decay * above * above) + exp2(decay * below * below)
            density += mixture.atoms[k].weight * both
        store(shares, b, load(counts, b) / density)

    coordinates[0].force = 2 * (base.scale * precision - base.shape)
    h, chosen_force, chosen_weight = 0, 0.0, 0.0
    for k in active:
        weight, z = mixture.atoms[k].weight, mixture.atoms[k].location
        zeroth = first = second = repeated(0.0)
        for b in range(0, shares.size, WIDTH):
            above, below = load(sizes, b) - z, load(sizes, b) + z
            plus = load(shares, b) * exp2(decay * above * above)
            minus = load(shares, b) * exp2(decay * below * below)
            zeroth += plus + minus
            first += plus * above - minus * below
            second += plus * above * above + minus * below * below
        members, pull, squares = summed(zeroth), summed(first), summed(second)
        coordinates[0].force += weight * (precision * squares - members)
        if h < chosen.size and k == chosen[h]:
            coordinates[2 * h + 1].force = weight * members + 1 - _chance(mixture, k)
            coordinates[2 * h + 2].force = weight * precision * pull - z / base.location_sd**2
            chosen_force += coordinates[2 * h + 1].force
            chosen_weight += weight
            h += 1
    for h in range(chosen.size):  # for the weights' fixed total
        coordinates[2 * h + 1].force -= (
            chosen_force * mixture.atoms[chosen[h]].weight / chosen_weight
        )
