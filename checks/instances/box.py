"""The box of Example 3.2.1: symmetric normal mixtures with atoms in [-M, M] x [σ1, σ2].

Everything here is in floats and vectorised over members, so that a search can try thousands.
For one mixture with exact parameters and rigorous evaluation, use `symbolic.Mixture`.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce
from itertools import product
from typing import Any

import numpy as np
import scipy
from numpy.typing import ArrayLike

from symbvm.checks.engine.findings import Finding, Method
from symbvm.samplers.prior import Box

# A relative margin takes a few dozen float operations on numbers of moderate size.
ROUNDING = 1e-9


@dataclass(frozen=True)
class Pairs:
    """The density Σ w [φ_σ(x - z) + φ_σ(x + z)] / 2, with one (w, z, σ) for each pair of atoms.

    Pairs run along the last axis. Any axes before it index a batch of mixtures, and broadcast
    against `x`: for a batch of shape (S,), `grid[:, None]` gives values of shape (len(grid), S).
    """

    weights: np.ndarray
    locations: np.ndarray
    scales: np.ndarray

    @classmethod
    def pair(cls, location: float, scale: float) -> "Pairs":
        return cls(np.ones(1), np.array([location], float), np.array([scale], float))

    def __getitem__(self, index: Any) -> "Pairs":
        return Pairs(self.weights[index], self.locations[index], self.scales[index])

    def __str__(self) -> str:
        pairs: dict[str, float] = defaultdict(float)
        for w, z, s in zip(self.weights, self.locations, self.scales, strict=True):
            pairs[f"N({'±' if z else ''}{z:.3g}, {s:.3g}²)"] += w
        return " + ".join(f"{w:.3g} {pair}".removeprefix("1 ") for pair, w in pairs.items() if w)

    def blended(self, other: "Pairs", share: float) -> "Pairs":
        """(1 - share) p + share q, for two single mixtures."""
        return Pairs(
            np.append((1 - share) * self.weights, share * other.weights),
            np.append(self.locations, other.locations),
            np.append(self.scales, other.scales),
        )

    def log_density(self, x: ArrayLike) -> np.ndarray:
        return _normalise(self._atoms(x)[0])[0]

    def density(self, x: ArrayLike) -> np.ndarray:
        return np.exp(self.log_density(x))

    def slope(self, x: ArrayLike) -> np.ndarray:
        return self.density(x) * self.derivative_ratios(x)[0]

    def derivative_ratios(self, x: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """p'/p, p''/p and p'''/p, which stay finite where p underflows."""
        log_terms, slope, precision = self._atoms(x)
        shares = _normalise(log_terms)[1]
        square = slope * slope
        return (
            (shares * slope).sum(-1),
            (shares * (square - precision)).sum(-1),
            (shares * slope * (square - 3 * precision)).sum(-1),
        )

    def log_derivatives(self, x: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The first three derivatives of log p. The score is minus the first."""
        first, second, third = self.derivative_ratios(x)
        return first, second - first**2, third - 3 * first * second + 2 * first**3

    def _atoms(self, x: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each signed atom: the log of its term, the slope of that log, and 1/σ²."""
        weights = np.tile(self.weights, 2) / 2
        locations = np.concatenate([self.locations, -self.locations], axis=-1)
        precision = np.tile(self.scales, 2) ** -2.0
        gap = locations - np.asarray(x, float)[..., None]
        with np.errstate(divide="ignore"):
            heights = np.log(weights * np.sqrt(precision / (2 * np.pi)))
        return heights - precision * gap * gap / 2, precision * gap, precision


@dataclass(frozen=True)
class Cluster:
    """The density ∫ Π_j p(y_j - b) dG(b) of Example 3.2.2, where G puts 1/2 on ±`intercept`.

    `y` has the cluster along its last axis. Batches broadcast as those of `Pairs` do.
    """

    errors: Pairs
    intercept: float | np.ndarray

    def log_density(self, y: ArrayLike) -> np.ndarray:
        return self._given_intercept(y)[0]

    def log_derivatives(self, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The gradient (..., m) and the Hessian (..., m, m) of log p."""
        _, shares, errors, residuals = self._given_intercept(y)
        slopes, curvatures, _ = errors.log_derivatives(residuals)
        gradient = np.einsum("...b,...bj->...j", shares, slopes)
        centred = slopes - gradient[..., None, :]
        spread = np.einsum("...b,...bj,...bk->...jk", shares, centred, centred)
        diagonal = np.einsum("...b,...bj->...j", shares, curvatures)
        return gradient, spread + diagonal[..., None] * np.eye(diagonal.shape[-1])

    def _given_intercept(self, y: ArrayLike) -> tuple[np.ndarray, np.ndarray, Pairs, np.ndarray]:
        """log p(y), the law of b given y, and the error law beside the residuals (..., b, m)."""
        intercepts = np.multiply.outer(self.intercept, [1, -1])
        residuals = np.asarray(y, float)[..., None, :] - intercepts[..., None]
        errors = self.errors[..., None, None, :]
        log_terms = errors.log_density(residuals).sum(-1) - np.log(2)
        return *_normalise(log_terms), errors, residuals


def _normalise(log_terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The log of the sum over the last axis, and each term's share of the sum."""
    # NumPy is slow to reduce over a short last axis, so its slices are combined instead.
    peak = reduce(np.maximum, np.moveaxis(log_terms, -1, 0))
    terms = np.exp(log_terms - peak[..., None])
    total = reduce(np.add, np.moveaxis(terms, -1, 0))
    return peak + np.log(total), terms / total[..., None]


@dataclass(frozen=True)
class WorstCase:
    """The smallest margin that a search met, and where."""

    margin: float
    member: Pairs
    point: dict[str, float]

    def __str__(self) -> str:
        where = "".join(f", {name} = {value:.4g}" for name, value in self.point.items())
        return f"smallest margin {self.margin:.4g}, at {self.member}{where}"

    def finding(self, label: str) -> Finding:
        """That the margin is nowhere negative, to within the error of computing it."""
        holds = None if np.isnan(self.margin) else self.margin >= -ROUNDING
        return Finding(label, holds, Method.NUMERIC, f"Search: {self}.")


@dataclass(frozen=True)
class SearchBox(Box):
    """The mixtures of a box: its corners, random members, and a search for the worst."""

    def __str__(self) -> str:
        return f"M = {self.location_bound:g}, σ1 = {self.least_sd:g}, σ2 = {self.greatest_sd:g}"

    def corners(self) -> list[Pairs]:
        """The four single pairs with z = 0 or M and σ = σ1 or σ2."""
        extremes = product((0, self.location_bound), (self.least_sd, self.greatest_sd))
        return [Pairs.pair(location, scale) for location, scale in extremes]

    def random(self, rng: np.random.Generator, pairs: int = 3, size: int | None = None) -> Pairs:
        """A member with uniform atoms and flat Dirichlet weights, or a batch of `size` of them."""
        weights = rng.dirichlet(np.ones(pairs), size)
        return self._member(weights, rng.random(weights.shape), rng.random(weights.shape))

    def handover(self, x: np.ndarray) -> Pairs:
        """For each x, the blend of N(0, σ1²) and N(0, σ2²) in which the wide part is 1/4 of p(x).

        Derivatives of log p are large there. The wide weight is too small for a search to meet.
        """
        ends = (self.least_sd, self.greatest_sd)
        narrow, wide = (Pairs.pair(0, scale).log_density(x) for scale in ends)
        weights = _normalise(np.stack([wide + np.log(3), narrow], axis=-1))[1]
        return Pairs(weights, np.zeros_like(weights), np.broadcast_to(ends, weights.shape))

    def worst_case(
        self,
        margin: Callable[..., np.ndarray],
        rng: np.random.Generator,
        ranges: Mapping[str, tuple[float, float]] | None = None,
        *,
        pairs: int = 2,
        population: int = 64,
        generations: int = 40,
    ) -> WorstCase:
        """Minimise `margin(members, *point)` over the box and `ranges`, by differential evolution.

        `margin` gets a batch of shape (S,) and an array of that shape for each range, in order,
        and returns S margins. A search finds an upper bound on the minimum: it proves nothing.
        """
        ranges = ranges or {}

        def decode(genes: np.ndarray) -> tuple[Pairs, list[np.ndarray]]:
            unit = np.clip(genes, 0, 1)
            cuts, places, widths, rest = np.split(unit, [pairs - 1, 2 * pairs - 1, 3 * pairs - 1])
            weights = np.diff(np.sort(cuts.T), prepend=0, append=1)
            spans = zip(ranges.values(), rest, strict=True)
            point = [low + (high - low) * share for (low, high), share in spans]
            return self._member(weights, places.T, widths.T), point

        def objective(genes: np.ndarray) -> np.ndarray:
            members, point = decode(genes)
            # A margin that is not a number must be reported, so it ranks worst.
            return np.nan_to_num(margin(members, *point), nan=-(np.finfo(float).max ** 0.25))

        genes = _evolve(objective, 3 * pairs - 1 + len(ranges), rng, population, generations)
        members, point = decode(genes[:, None])
        where = {name: float(value[0]) for name, value in zip(ranges, point, strict=True)}
        return WorstCase(float(margin(members, *point)[0]), members[0], where)

    def _member(self, weights: np.ndarray, places: np.ndarray, widths: np.ndarray) -> Pairs:
        scales = self.least_sd + (self.greatest_sd - self.least_sd) * widths
        return Pairs(weights, self.location_bound * places, scales)


def _evolve(
    objective: Callable[[np.ndarray], Any],
    dimension: int,
    rng: np.random.Generator,
    population: int,
    generations: int,
) -> np.ndarray:
    """The best point found in a cube that overhangs [0, 1], so that clipping lands on faces."""
    low, high = -0.25, 1.25
    return scipy.optimize.differential_evolution(
        objective,
        scipy.optimize.Bounds(np.full(dimension, low), np.full(dimension, high)),
        init=rng.uniform(low, high, (population, dimension)),
        maxiter=generations,
        tol=0,
        rng=rng,
        polish=False,
        vectorized=True,
        updating="deferred",
    ).x


BOX = SearchBox(location_bound=2.0, least_sd=0.5, greatest_sd=1.5)
