"""The box of Example 3.2.1: symmetric normal mixtures with atoms in [-M, M] x [σ1, σ2].

Everything here is in floats and vectorised over members, so that a search can try thousands.
For one mixture with exact parameters and rigorous evaluation, use `symbolic.Mixture`.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import reduce
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from symbvm.samplers.normal_mixture import NormalMixture
from symbvm.samplers.prior import Box

LARGEST_LOG_ODDS = 30


@dataclass(frozen=True)
class Pairs(NormalMixture):
    """A member of the box, or a batch of them, with one weight, location and scale a pair."""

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

    def density(self, x: ArrayLike) -> np.ndarray:
        return np.exp(self.log_pdf(x))

    def slope(self, x: ArrayLike) -> np.ndarray:
        return self.density(x) * self.derivative_ratios(x)[0]

    def log_derivatives(self, x: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The first three derivatives of log p. The score is minus the first."""
        first, second, third = self.derivative_ratios(x)
        return first, second - first**2, third - 3 * first * second + 2 * first**3


@dataclass(frozen=True)
class Cluster:
    """The density ∫ Π_j p(y_j - b) dG(b) of Example 3.2.2, where G puts 1/2 on ±`intercept`.

    `y` has the cluster along its last axis. Batches broadcast as those of `Pairs` do.
    """

    errors: Pairs
    intercept: float | np.ndarray

    def log_pdf(self, y: ArrayLike) -> np.ndarray:
        return self._given_intercept(y)[0]

    def density(self, y: ArrayLike) -> np.ndarray:
        return np.exp(self.log_pdf(y))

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
        log_terms = errors.log_pdf(residuals).sum(-1) - np.log(2)
        return *_normalise(log_terms), errors, residuals


def _normalise(log_terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The log of the sum over the last axis, and each term's share of the sum."""
    # NumPy is slow to reduce over a short last axis, so its slices are combined instead.
    peak = reduce(np.maximum, np.moveaxis(log_terms, -1, 0))
    terms = np.exp(log_terms - peak[..., None])
    total = reduce(np.add, np.moveaxis(terms, -1, 0))
    return peak + np.log(total), terms / total[..., None]


@dataclass(frozen=True)
class SearchBox(Box):
    """The mixtures of a box: its corners, random members, and their range in a search."""

    size = 5  # of a member in a search: the weight, two locations and two scales

    def __str__(self) -> str:
        return f"M = {self.location_bound:g}, σ₁ = {self.least_sd:g}, σ₂ = {self.greatest_sd:g}"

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
        narrow, wide = (Pairs.pair(0, scale).log_pdf(x) for scale in ends)
        weights = _normalise(np.stack([wide + np.log(3), narrow], axis=-1))[1]
        return Pairs(weights, np.zeros_like(weights), np.broadcast_to(ends, weights.shape))

    def at(self, unit: np.ndarray) -> Pairs:
        """A blend of two pairs. Their weights run from equal to 1e-13, for a far tail to matter."""
        log_odds = LARGEST_LOG_ODDS * (2 * unit[0] - 1) ** 3
        weights = 1 / (1 + np.exp([-log_odds, log_odds]))
        return self._member(weights, unit[1:3], unit[3:5])

    def _member(self, weights: np.ndarray, places: np.ndarray, widths: np.ndarray) -> Pairs:
        scales = self.least_sd + (self.greatest_sd - self.least_sd) * widths
        return Pairs(weights, self.location_bound * places, scales)


BOX = SearchBox(location_bound=2.0, least_sd=0.5, greatest_sd=1.5)
