"""A Hamiltonian move of the mixture's shape, with the labels summed out.

Given the labels, a weight or a width moves by about 1/√n in a sweep, so it takes some n sweeps to
cross its range. A trajectory crosses it in √n steps. Each coordinate's mass is about its
information given the labels, which bounds the curvature, so the step size needs no tuning:

    the roots of the chosen atoms' shares of their weight W    on the unit sphere, of mass 4nW
    a location z                                               of mass n/(2σ²) + 1/τ²
    a log σ                                                    of mass n, or 2n if it is shared

The forces come from a histogram of the residuals, so a step's cost does not grow with their number.
The exact likelihood then judges the trajectory's end.
"""

from math import exp, inf, log
from typing import Annotated, Any

import numpy as np

from symbvm.samplers.compiler.marks import helper, inlined, step
from symbvm.samplers.compiler.structs import LANES, WIDTH, ArrayOf, Struct, Vector
from symbvm.samplers.kernels.mixture import ErrorMixture, update_terms
from symbvm.samplers.kernels.proposals import accept
from symbvm.samplers.kernels.simd.lanes import fused, load, repeated, sqrt, summed
from symbvm.samplers.kernels.simd.vectors import LOG2_E, clear, copy, rough_exp2, total_change
from symbvm.samplers.kernels.state import State, evaluate
from symbvm.samplers.kernels.variates import normal, uniform

_MOST_ATOMS = 128
# An atom of weight w is chosen with probability √(w / (w + _LIGHT)). That turns the Dirichlet
# process's 1/w into a density of √w that is flat near zero, where a light atom can then grow.
_LIGHT = 0.1
# In units of 1/√information: the histogram's reach, and its bins' width for one row.
_REACH, _BIN_WIDTH = 40, 1.2
_STEPS_PER_ROOT_ROW = 1.6

_PARTICLE = np.dtype(
    [("atom", "i8")]
    + [
        (name, "f8")
        for name in (
            *("old_weight", "old_location", "old_precision"),
            *("root", "root_velocity", "location_momentum", "width_momentum"),
            "inverse_sd",
        )
    ]
)


class Histogram(Struct):
    """Of the residuals' sizes. The bins that hold any come first."""

    width: float
    bins: int = 0
    counts: Vector
    means: Vector
    totals: Vector  # in the order of all the bins


class Trajectory(Struct):
    """A particle for each active atom, the chosen ones first. The first carries a shared σ."""

    mixture: ErrorMixture
    histogram: Histogram
    particles: Annotated[np.ndarray, ArrayOf(_PARTICLE)]
    chosen: int = 0
    weight: float = 0.0  # of the chosen atoms together, which the move keeps
    # Of each particle, the sum of kernel × deviation^(0, 1, 2): over its two signs in eight bins,
    terms: Annotated[np.ndarray, ArrayOf(LANES, 2)]
    # and over all the residuals, each divided by the density there.
    moments: Annotated[np.ndarray, ArrayOf(LANES, 2)]


def new_trajectory(mixture: ErrorMixture) -> Trajectory:
    width = _BIN_WIDTH * mixture.urn.members**-0.25  # so that binning costs O(1) in log likelihood
    counts, means, totals = np.zeros((3, int(_REACH / width)))
    terms, moments = np.empty((2, _MOST_ATOMS, 3), LANES)
    return Trajectory(
        mixture=mixture,
        histogram=Histogram(width=width, counts=counts, means=means, totals=totals),
        particles=np.zeros(_MOST_ATOMS, _PARTICLE),
        terms=terms,
        moments=moments,
    )


@step
def move_mixture(state: State, path: Trajectory) -> bool:
    """Some atoms' weights, locations and widths | rest ∝ prior × Π p(e_i), by Hamiltonian MC."""
    mixture, rows, proposed = path.mixture, state.rows, state.proposed
    if mixture.urn.active > _MOST_ATOMS or not _choose_atoms(state.rng, path):
        return False
    _fill_histogram(state, mixture, path.histogram)
    _draw_momenta(state.rng, path)
    log_ratio = _energy(path)
    step_size = 0.65 + 0.9 * uniform(state.rng)
    steps = int(_STEPS_PER_ROOT_ROW * sqrt(1.0 * mixture.urn.members))
    for done in range(steps + 1):
        _find_moments(path)
        _kick(path, step_size if 0 < done < steps else step_size / 2)
        if done < steps:
            _drift(path, step_size)
    log_ratio -= _energy(path)

    if log_ratio > -inf:
        update_terms(mixture)
        copy(proposed.residual, rows.residual)
        evaluate(state, proposed)
        if accept(state.rng, log_ratio + total_change(rows.log_density, proposed.log_density)):
            copy(rows.log_density, proposed.log_density)
            copy(rows.score, proposed.score)
            return True
    for each in path.particles[: path.chosen]:
        atom = mixture.atoms[each.atom]
        atom.weight, atom.location = each.old_weight, each.old_location
        _set_precision(mixture, atom, each.old_precision)
    update_terms(mixture)
    return False


@helper
def _choose_atoms(rng: int, path: Trajectory) -> bool:
    mixture, last = path.mixture, path.mixture.urn.active
    path.chosen, path.weight = 0, 0.0
    for k in mixture.urn.order[:last]:
        atom, u = mixture.atoms[k], uniform(rng)
        if u * u * (atom.weight + _LIGHT) < atom.weight:
            each = path.particles[path.chosen]
            path.chosen += 1
            path.weight += atom.weight
        else:
            last -= 1
            each = path.particles[last]
        each.atom, each.old_weight, each.old_location = k, atom.weight, atom.location
        each.old_precision = atom.precision
    return path.chosen > 0


@helper
def _fill_histogram(state: State, mixture: ErrorMixture, histogram: Histogram) -> None:
    counts, totals, residual = histogram.counts, histogram.totals, state.scratch
    copy(residual, state.rows.residual)
    for row in mixture.held[: mixture.held_count]:
        residual[row] = inf  # no active atom accounts for it
    clear(counts)
    clear(totals)
    per_unit, histogram.bins = sqrt(state.information) / histogram.width, 0
    for x in residual:
        if abs(x) * per_unit < counts.size:
            counts[int(abs(x) * per_unit)] += 1
            totals[int(abs(x) * per_unit)] += abs(x)
    for b in range(counts.size):
        if counts[b]:
            histogram.means[histogram.bins] = totals[b] / counts[b]
            counts[histogram.bins] = counts[b]
            histogram.bins += 1


@inlined
def _root_mass(path: Trajectory) -> float:
    return 4 * path.mixture.urn.members * path.weight


@inlined
def _location_mass(mixture: ErrorMixture, atom: Any) -> tuple[float, float]:
    """The whole, and the part that is proportional to 1/σ²."""
    varying, sd = mixture.urn.members * atom.precision / 2, mixture.base.location_sd
    return varying + 1 / (sd * sd), varying


@inlined
def _width_mass(mixture: ErrorMixture) -> float:
    return mixture.urn.members * (2.0 if mixture.shares_width else 1.0)


@inlined
def _with_widths(path: Trajectory) -> np.ndarray:
    return path.particles[: 1 if path.mixture.shares_width else path.chosen]


@inlined
def _set_precision(mixture: ErrorMixture, atom: Any, precision: float) -> None:
    atom.precision = precision
    if mixture.shares_width:
        for other in mixture.atoms[: mixture.urn.slots]:
            other.precision = precision


@helper
def _draw_momenta(rng: int, path: Trajectory) -> None:
    mixture = path.mixture
    for each in path.particles[: path.chosen]:
        atom = mixture.atoms[each.atom]
        each.root = sqrt(atom.weight / path.weight)
        each.root_velocity = normal(rng) / sqrt(_root_mass(path))
        each.location_momentum = normal(rng) * sqrt(_location_mass(mixture, atom)[0])
        each.width_momentum = normal(rng) * sqrt(_width_mass(mixture))
    _make_tangent(path)


@inlined
def _make_tangent(path: Trajectory) -> None:
    radial = 0.0
    for each in path.particles[: path.chosen]:
        radial += each.root * each.root_velocity
    for each in path.particles[: path.chosen]:
        each.root_velocity -= radial * each.root


@helper
def _energy(path: Trajectory) -> float:
    """Minus the log density of the prior, of the choice of atoms and of the momenta."""
    mixture, base, twice = path.mixture, path.mixture.base, 0.0
    for each in path.particles[: path.chosen]:
        atom = mixture.atoms[each.atom]
        if atom.weight < mixture.urn.threshold:  # it would cease to be active
            return inf
        z, mass = atom.location / base.location_sd, _location_mass(mixture, atom)[0]
        twice += (
            log(atom.weight + _LIGHT) + _root_mass(path) * each.root_velocity * each.root_velocity
        )
        twice += z * z + log(mass) + each.location_momentum * each.location_momentum / mass
    for each in _with_widths(path):
        precision = mixture.atoms[each.atom].precision
        twice += 2 * (base.scale * precision - base.shape * log(precision))
        twice += each.width_momentum * each.width_momentum / _width_mass(mixture)
    return twice / 2


@helper
def _find_moments(path: Trajectory) -> None:
    histogram, atoms, terms, moments = path.histogram, path.mixture.atoms, path.terms, path.moments
    particles = path.particles[: path.mixture.urn.active]
    for h in range(particles.size):
        particles[h].inverse_sd = sqrt(atoms[particles[h].atom].precision)
        moments[h, 0] = moments[h, 1] = moments[h, 2] = repeated(0.0)
    for b in range(0, histogram.bins, WIDTH):
        x, density = load(histogram.means[: histogram.bins], b), repeated(0.0)
        for h in range(particles.size):
            atom, inverse_sd = atoms[particles[h].atom], particles[h].inverse_sd
            above, below = inverse_sd * (x - atom.location), inverse_sd * (x + atom.location)
            plus = rough_exp2(-LOG2_E / 2 * above * above)
            minus = rough_exp2(-LOG2_E / 2 * below * below)
            terms[h, 0], terms[h, 1] = plus + minus, plus * above - minus * below
            terms[h, 2] = fused(plus * above, above, minus * below * below)
            density = fused(atom.weight * inverse_sd, plus + minus, density)
        share = load(histogram.counts[: histogram.bins], b) / density
        for h in range(particles.size):
            moments[h, 0] = fused(share, terms[h, 0], moments[h, 0])
            moments[h, 1] = fused(share, terms[h, 1], moments[h, 1])
            moments[h, 2] = fused(share, terms[h, 2], moments[h, 2])


@helper
def _kick(path: Trajectory, time: float) -> None:
    """By the gradient of the potential energy, with the histogram's likelihood in it."""
    mixture, base, particles = path.mixture, path.mixture.base, path.particles
    for h in range(mixture.urn.active if mixture.shares_width else path.chosen):
        each, moments = particles[h], path.moments[h]
        atom, owner = mixture.atoms[each.atom], particles[0 if mixture.shares_width else h]
        height = atom.weight * each.inverse_sd
        owner.width_momentum += time * height * summed(moments[2] - moments[0])
        if h < path.chosen:
            slope = 2 * each.inverse_sd * summed(moments[0]) - 1 / (atom.weight + _LIGHT)
            each.root_velocity += time * slope * each.root * path.weight / _root_mass(path)
            pull = height * each.inverse_sd * summed(moments[1])
            pull -= atom.location / (base.location_sd * base.location_sd)
            each.location_momentum += time * pull
    for each in _with_widths(path):
        precision = mixture.atoms[each.atom].precision
        each.width_momentum += 2 * time * (base.scale * precision - base.shape)
    _make_tangent(path)


@helper
def _drift(path: Trajectory, time: float) -> None:
    """The locations' mass depends on σ, so they move before and after it, for half the time."""
    mixture, particles = path.mixture, path.particles[: path.chosen]
    _drift_locations(path, time / 2)
    for each in _with_widths(path):
        atom, change = mixture.atoms[each.atom], time * each.width_momentum / _width_mass(mixture)
        _set_precision(mixture, atom, atom.precision * exp(-2 * change))
    _drift_locations(path, time / 2)

    # Along a great circle, by the angle 2 arctan(time × speed / 2).
    square = 0.0
    for each in particles:
        square += each.root_velocity * each.root_velocity
    sine_over_speed = time / (1 + time * time * square / 4)
    cosine = 2 * sine_over_speed / time - 1
    for each in particles:
        root, velocity = each.root, each.root_velocity
        each.root = cosine * root + sine_over_speed * velocity
        each.root_velocity = cosine * velocity - sine_over_speed * square * root
        mixture.atoms[each.atom].weight = path.weight * each.root * each.root


@helper
def _drift_locations(path: Trajectory, time: float) -> None:
    """The exact flow of their energy p²/(2 mass) + ½ log mass, which also pushes on σ."""
    mixture = path.mixture
    for h in range(path.chosen):
        each, owner = path.particles[h], path.particles[0 if mixture.shares_width else h]
        atom = mixture.atoms[each.atom]
        mass, varying = _location_mass(mixture, atom)
        speed = each.location_momentum / mass
        atom.location += time * speed
        owner.width_momentum += time * varying * (1 / mass - speed * speed)
