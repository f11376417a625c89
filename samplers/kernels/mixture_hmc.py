"""A Hamiltonian move of a location mixture's shape, with the labels summed out.

Given many labels the kernel's width can barely move, though wide and narrow kernels fit about
equally well once the heavy atoms rearrange. The trajectory follows a histogram of the residuals, so
a leapfrog step's cost does not grow with their number. The exact likelihood then judges its end.
"""

from math import exp, inf, log
from typing import Annotated

import numpy as np

from symbvm.samplers.compiler.marks import helper, step
from symbvm.samplers.compiler.structs import WIDTH, ArrayOf, Indices, Struct, Vector
from symbvm.samplers.kernels.mixture import ErrorMixture, update_terms
from symbvm.samplers.kernels.proposals import accept
from symbvm.samplers.kernels.simd.lanes import load, repeated, sqrt, store, summed
from symbvm.samplers.kernels.simd.vectors import LOG2_E, clear, copy, exp2, total
from symbvm.samplers.kernels.state import State, evaluate
from symbvm.samplers.kernels.variates import normal, uniform

_BIN_WIDTH = 0.15  # in units of 1/√information
_BINS = 256
_MOST_ATOMS = 64
_MEMBERS_FOR_EVEN_ODDS = 50  # of an atom's being chosen to move

_COORDINATE = np.dtype([(name, "f8") for name in ("start", "value", "momentum", "mass", "force")])


class Trajectory(Struct):
    """Coordinate 0 is log σ; 2h + 1 and 2h + 2 are the log weight and location of chosen atom h."""

    mixture: ErrorMixture
    chosen: Indices
    chosen_count: int = 0
    coordinates: Annotated[np.ndarray, ArrayOf(_COORDINATE)]
    bins: int = 0  # that hold a residual; they come first
    counts: Vector  # of the residuals, in bins of their size
    sizes: Vector  # the mean size in each bin
    shares: Vector  # each count, over the density there


def new_trajectory(mixture: ErrorMixture) -> Trajectory:
    return Trajectory(
        mixture=mixture,
        chosen=np.zeros(_MOST_ATOMS, np.uint32),
        coordinates=np.zeros(2 * _MOST_ATOMS + 1, _COORDINATE),
        counts=np.zeros(_BINS),
        sizes=np.zeros(_BINS),
        shares=np.zeros(_BINS),
    )


@step
def move_mixture(state: State, path: Trajectory) -> bool:
    """(σ, some atoms' weights and locations) | rest ∝ prior × Π p(e_i), by Hamiltonian MC."""
    mixture, rng, rows, proposed = path.mixture, state.rng, state.rows, state.proposed
    path.chosen_count, weight = 0, 0.0
    for k in mixture.urn.order[: mixture.urn.active]:
        if uniform(rng) < _chance(mixture, mixture.atoms[k].weight):
            if path.chosen_count == _MOST_ATOMS:
                return False
            path.chosen[path.chosen_count] = k
            path.chosen_count += 1
            weight += mixture.atoms[k].weight
    if path.chosen_count == 0:
        return False
    coordinates = path.coordinates[: 2 * path.chosen_count + 1]
    _start(state, path)
    log_ratio = _energy(path) - total(rows.log_density)

    # A step is about one sd given the labels, and the posterior is some √n times wider.
    step_size, steps = 0.3 + uniform(rng), int(1.5 * sqrt(1.0 * mixture.urn.members))
    for done in range(steps + 1):
        _find_forces(path)
        for each in coordinates:
            each.momentum += each.force * (step_size if 0 < done < steps else step_size / 2)
            each.value += step_size * each.momentum / each.mass if done < steps else 0.0
        _place(path, weight)

    update_terms(mixture)
    copy(proposed.residual, rows.residual)
    evaluate(state, proposed)
    if accept(rng, log_ratio + total(proposed.log_density) - _energy(path)):
        copy(rows.log_density, proposed.log_density)
        copy(rows.score, proposed.score)
        return True
    for each in coordinates:
        each.value = each.start
    _place(path, weight)
    update_terms(mixture)
    return False


@helper
def _chance(mixture: ErrorMixture, weight: float) -> float:
    """Of choosing an atom. It depends on the weight, so it enters the energy."""
    members = mixture.urn.members * weight
    return members / (members + _MEMBERS_FOR_EVEN_ODDS)


@helper
def _start(state: State, path: Trajectory) -> None:
    """The histogram, the starting point and fresh momenta."""
    counts, sizes, atoms = path.counts, path.sizes, path.mixture.atoms
    clear(counts)
    clear(sizes)
    per_unit, path.bins = sqrt(state.information) / _BIN_WIDTH, 0
    for x in state.rows.residual:
        if abs(x) * per_unit < _BINS:
            counts[int(abs(x) * per_unit)] += 1
            sizes[int(abs(x) * per_unit)] += abs(x)
    for b in range(_BINS):
        if counts[b]:
            counts[path.bins], sizes[path.bins] = counts[b], sizes[b] / counts[b]
            path.bins += 1

    coordinates = path.coordinates[: 2 * path.chosen_count + 1]
    coordinates[0].start = -log(atoms[path.chosen[0]].precision) / 2
    for h in range(path.chosen_count):
        coordinates[2 * h + 1].start = log(atoms[path.chosen[h]].weight)
        coordinates[2 * h + 2].start = atoms[path.chosen[h]].location
    for j in range(coordinates.size):
        each = coordinates[j]
        each.value = each.start
        # About the information given the labels, for the heaviest atoms.
        per_row = 2.0 if j == 0 else 0.2 if j & 1 else 0.6 * state.information
        each.mass = state.rows.residual.size * per_row
        each.momentum = sqrt(each.mass) * normal(state.rng)


@helper
def _place(path: Trajectory, weight: float) -> None:
    """Set the atoms from the coordinates. The chosen ones keep their total weight."""
    atoms, precision, scale = path.mixture.atoms, exp(-2 * path.coordinates[0].value), 0.0
    for atom in atoms[: path.mixture.urn.slots]:
        atom.precision = precision
    for h in range(path.chosen_count):
        atom = atoms[path.chosen[h]]
        atom.weight = exp(path.coordinates[2 * h + 1].value)
        atom.location = path.coordinates[2 * h + 2].value
        scale += atom.weight
    for k in path.chosen[: path.chosen_count]:
        atoms[k].weight *= weight / scale


@helper
def _energy(path: Trajectory) -> float:
    """All but the likelihood's. Under a Dirichlet process the log weights have a flat prior."""
    mixture, log_sd = path.mixture, path.coordinates[0].value
    energy = 2 * mixture.base.shape * log_sd + mixture.base.scale * exp(-2 * log_sd)
    for k in path.chosen[: path.chosen_count]:
        atom = mixture.atoms[k]
        if atom.weight < mixture.urn.threshold:  # it would cease to be active
            return inf
        z = atom.location / mixture.base.location_sd
        energy += z * z / 2 - log(_chance(mixture, atom.weight))
    for each in path.coordinates[: 2 * path.chosen_count + 1]:
        energy += each.momentum * each.momentum / (2 * each.mass)
    return energy


@helper
def _find_forces(path: Trajectory) -> None:
    """Minus the gradient of the energy, with the histogram's likelihood in it."""
    mixture, coordinates, sizes, shares = (
        path.mixture,
        path.coordinates,
        path.sizes,
        path.shares[: path.bins],
    )
    atoms, base, precision = mixture.atoms, mixture.base, exp(-2 * coordinates[0].value)
    active, decay = mixture.urn.order[: mixture.urn.active], -precision * LOG2_E / 2
    for b in range(0, shares.size, WIDTH):
        x, density = load(sizes, b), repeated(0.0)
        for k in active:
            above, below = x - atoms[k].location, x + atoms[k].location
            density += atoms[k].weight * (exp2(decay * above * above) + exp2(decay * below * below))
        store(shares, b, load(path.counts, b) / density)

    coordinates[0].force = 2 * (base.scale * precision - base.shape)
    h, chosen_force, chosen_weight = 0, 0.0, 0.0
    for k in active:
        weight, z = atoms[k].weight, atoms[k].location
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
        if h < path.chosen_count and k == path.chosen[h]:
            prior_pull = z / (base.location_sd * base.location_sd)
            coordinates[2 * h + 1].force = weight * members + 1 - _chance(mixture, weight)
            coordinates[2 * h + 2].force = weight * precision * pull - prior_pull
            chosen_force += coordinates[2 * h + 1].force
            chosen_weight += weight
            h += 1
    for h in range(path.chosen_count):  # for the weights' fixed total
        coordinates[2 * h + 1].force -= chosen_force * atoms[path.chosen[h]].weight / chosen_weight
