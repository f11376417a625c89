"""The thesis's samplers for a symmetrised Dirichlet location mixture, written to be read.

Each sampler makes one sweep: given the points `x` and their classes, it returns new classes. The
weights are plain densities, as printed, so these samplers are for small, tame data.
"""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from math import exp, hypot, inf, pi, sqrt
from typing import NamedTuple, TypeVar

from numpy.random import Generator

from symbvm.errors import InputError

T = TypeVar("T")
NEW = inf  # names the class that no other point is in


@dataclass(frozen=True)
class LocationMixture:
    """x_i ~ N(z_i, kernel_sd²), z_i ~ P, and P ~ DP_S(concentration, N(0, atom_sd²))."""

    kernel_sd: float
    atom_sd: float
    concentration: float = 1.0

    def __post_init__(self) -> None:
        if not all(0 < value < inf for value in vars(self).values()):
            raise InputError(f"Every parameter must be positive and finite in {self}.")

    def kernel(self, residual: float) -> float:
        return _normal_density(residual, self.kernel_sd)

    def atom_posterior(self, members: Sequence[float]) -> tuple[float, float]:
        """The mean and sd of an atom, given s_j x_j for each member of its class: (A.15)."""
        shrinkage = self.atom_sd**2 / (len(members) * self.atom_sd**2 + self.kernel_sd**2)
        return shrinkage * sum(members), sqrt(shrinkage) * self.kernel_sd

    def predictive(self, point: float, members: Sequence[float] = ()) -> float:
        """The kernel with the atom integrated out, against P0 if the class has no members."""
        mean, sd = self.atom_posterior(members)
        return _normal_density(point - mean, hypot(sd, self.kernel_sd))


class Classes(NamedTuple):
    """Each point's atom and sign. A class goes by its atom: `atoms[i]` is both c_i and ϑ_{c_i}."""

    atoms: Sequence[float]
    signs: Sequence[int]

    @property
    def z(self) -> list[float]:
        return [sign * atom for atom, sign in zip(self.atoms, self.signs, strict=True)]


Sweep = Callable[[Generator, Classes, Sequence[float], LocationMixture], Classes]


def algorithm_1(
    rng: Generator, state: Classes, x: Sequence[float], mixture: LocationMixture
) -> Classes:
    """Appendix A.3, Algorithm 1: each z_i in turn from (A.13). It has no use for the classes."""
    z = state.z
    for i, point in enumerate(x):
        weights = defaultdict(float, {NEW: 2 * mixture.concentration * mixture.predictive(point)})
        for other in _without(z, i):
            weights[other] += mixture.kernel(point - other)
            weights[-other] += mixture.kernel(point + other)
        z[i] = _draw_if_new(rng, _pick(rng, weights), point, mixture)
    return Classes([abs(value) for value in z], [1 if value >= 0 else -1 for value in z])


def algorithm_2(
    rng: Generator, state: Classes, x: Sequence[float], mixture: LocationMixture
) -> Classes:
    """Appendix A.3, Algorithm 2: classes from (A.14), signs from (A.16), atoms from (A.15)."""
    atoms, signs = list(state.atoms), list(state.signs)
    for i, point in enumerate(x):
        weights = {NEW: mixture.concentration * mixture.predictive(point)}
        for atom, size in Counter(_without(atoms, i)).items():
            weights[atom] = size * mixture.kernel(point - signs[i] * atom)
        atoms[i] = _draw_if_new(rng, _pick(rng, weights), signs[i] * point, mixture)
        signs[i] = _draw_sign(rng, atoms[i], point, mixture)
    return _draw_atoms(rng, atoms, signs, x, mixture)


def collapsed(
    rng: Generator, state: Classes, x: Sequence[float], mixture: LocationMixture
) -> Classes:
    """The variant that ends section 4.1, after Neal's Algorithm 3.

    Each class and sign is drawn with the atoms integrated out, so until the last line an atom
    is only the name of its class.
    """
    atoms, signs = list(state.atoms), list(state.signs)
    for i, point in enumerate(x):
        classes = _members(_without(atoms, i), _without(signs, i), _without(x, i))
        classes[NEW] = []
        weights = {
            (atom, sign): (len(members) or mixture.concentration)
            * mixture.predictive(sign * point, members)
            for atom, members in classes.items()
            for sign in (1, -1)
        }
        atom, signs[i] = _pick(rng, weights)
        atoms[i] = _draw_if_new(rng, atom, signs[i] * point, mixture)
    return _draw_atoms(rng, atoms, signs, x, mixture)


def step_v(
    rng: Generator,
    state: Classes,
    x: Sequence[float],
    mixture: LocationMixture,
    *,
    counts_by_sign: bool = False,
    one_trial_atom: bool = False,
) -> Classes:
    """Section 4.1, step (v), corrected. `x` holds the residuals e_ij.

    Each option restores one slip of the printed step, and either spoils the posterior.
    `counts_by_sign` weighs a class by n⁺φ(e - ϑ) + n⁻φ(e + ϑ), where the urn (A.11) gives
    (n⁺ + n⁻)(φ(e - ϑ) + φ(e + ϑ)). `one_trial_atom` weighs a new class by the kernel at one
    atom drawn from P0, and then discarded, in place of its integral against P0.
    """
    atoms, signs = list(state.atoms), list(state.signs)
    for i, point in enumerate(x):
        if one_trial_atom:
            fit = mixture.kernel(point - rng.normal(0, mixture.atom_sd))
        else:
            fit = mixture.predictive(point)
        weights = defaultdict(float, {NEW: 2 * mixture.concentration * fit})
        others = zip(_without(atoms, i), _without(signs, i), strict=True)
        for (atom, sign), size in Counter(others).items():
            weights[atom] += size * mixture.kernel(point - sign * atom)
            if not counts_by_sign:
                weights[atom] += size * mixture.kernel(point + sign * atom)
        atoms[i] = _draw_if_new(rng, _pick(rng, weights), signs[i] * point, mixture)
        signs[i] = _draw_sign(rng, atoms[i], point, mixture)
    return _draw_atoms(rng, atoms, signs, x, mixture)


step_v_as_printed = partial(step_v, counts_by_sign=True, one_trial_atom=True)


def draw_classes(rng: Generator, size: int, mixture: LocationMixture) -> Classes:
    """From the prior: the generative model that precedes (A.14)."""
    atoms: list[float] = []
    for _ in range(size):
        atom = _pick(rng, {NEW: mixture.concentration} | Counter(atoms))
        atoms.append(rng.normal(0, mixture.atom_sd) if atom == NEW else atom)
    return Classes(atoms, [_pick(rng, {1: 1, -1: 1}) for _ in range(size)])


def _draw_if_new(rng: Generator, atom: float, point: float, mixture: LocationMixture) -> float:
    """A new class takes its atom from H_i, the posterior given its one point."""
    return rng.normal(*mixture.atom_posterior([point])) if atom == NEW else atom


def _draw_sign(rng: Generator, atom: float, point: float, mixture: LocationMixture) -> int:
    return _pick(rng, {sign: mixture.kernel(point - sign * atom) for sign in (1, -1)})


def _draw_atoms(
    rng: Generator,
    atoms: list[float],
    signs: list[int],
    x: Sequence[float],
    mixture: LocationMixture,
) -> Classes:
    drawn = {
        atom: rng.normal(*mixture.atom_posterior(members))
        for atom, members in _members(atoms, signs, x).items()
    }
    return Classes([drawn[atom] for atom in atoms], signs)


def _members(atoms: list[float], signs: list[int], x: Sequence[float]) -> dict[float, list[float]]:
    """s_j x_j for the members of each class."""
    classes: dict[float, list[float]] = {}
    for atom, sign, point in zip(atoms, signs, x, strict=True):
        classes.setdefault(atom, []).append(sign * point)
    return classes


def _without(values: Sequence[T], i: int) -> list[T]:
    return [*values[:i], *values[i + 1 :]]


def _pick(rng: Generator, weights: Mapping[T, float]) -> T:
    """A key, with probability proportional to its weight. `rng.choice` is ten times slower."""
    totals = list(accumulate(weights.values()))
    if not totals[-1] > 1e-300:
        raise InputError("A point is not finite, or so far out that all its weights underflow.")
    return list(weights)[bisect(totals, rng.random() * totals[-1])]


def _normal_density(x: float, sd: float) -> float:
    return exp(-0.5 * (x / sd) ** 2) / (sqrt(2 * pi) * sd)
