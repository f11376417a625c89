"""The normal limit of a Bernstein-von Mises theorem, and how one posterior departs from it.

A posterior is judged in standard units, Vn^(1/2) (√n (θ - θ0) - Δn), in which its limit is standard
normal. It is given as two estimates whose Monte Carlo errors are independent. Their product is then
free of the bias that Monte Carlo error gives to a square, whatever a chain's autocorrelation.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
import scipy

CELLS = 12  # of equal probability under the limit, in which draws are counted


class Departure(NamedTuple):
    """Of one posterior from its limit, or with a further first axis of many posteriors.

    The first four fields have a value for each of the limit's `directions`.
    """

    centre: np.ndarray  # the posterior's mean
    squared_centre: np.ndarray  # an unbiased estimate of its square
    variance: np.ndarray
    truth: np.ndarray  # where the true coefficients lie
    # Two estimates of total variation. Monte Carlo error raises the first and lowers the second.
    distance: np.ndarray
    least_distance: np.ndarray


def direction_names(width: int) -> list[str]:
    """The variances along these directions fix the covariance matrix."""
    pairs = combinations(range(1, width + 1), 2)
    return [
        *(f"coefficient {j}" for j in range(1, width + 1)),
        *(f"coefficient {j} {sign} {k}" for j, k in pairs for sign in ("plus", "minus")),
    ]


@dataclass(frozen=True)
class NormalLimit:
    """The limit on the scale of θ: its mean θ0 + Δn / √n, and its precision n Vn."""

    truth: np.ndarray
    centre: np.ndarray
    precision: np.ndarray

    @classmethod
    def of_score(
        cls, truth: np.ndarray, score: np.ndarray, information: np.ndarray
    ) -> "NormalLimit":
        """From the whole sample's score at the truth, and its information."""
        return cls(truth, truth + np.linalg.solve(information, score), information)

    @cached_property
    def directions(self) -> np.ndarray:
        """A column for each of `direction_names`, scaled to have variance 1 under the limit."""
        covariance = np.linalg.inv(self.precision)
        axes = np.diag(np.diag(covariance) ** -0.5)
        pairs = [one + sign * other for one, other in combinations(axes, 2) for sign in (1, -1)]
        columns = np.array([*axes, *pairs]).T
        return columns / np.sqrt(np.sum(columns * (covariance @ columns), axis=0))

    def standardise(self, coefficients: np.ndarray) -> np.ndarray:
        return (coefficients - self.centre) @ self.directions

    def pdf(self, points: np.ndarray) -> np.ndarray:
        root = np.linalg.cholesky(self.precision / (2 * np.pi))
        squares = np.sum(((points - self.centre) @ root) ** 2, axis=-1)
        return np.prod(np.diag(root)) * np.exp(-np.pi * squares)

    def departure_of_draws(self, runs: Sequence[np.ndarray]) -> Departure:
        """From two independent runs. Total variation is that of the cells along one direction."""
        standard = [self.standardise(run) for run in runs]
        cuts = scipy.special.ndtri(np.arange(1, CELLS) / CELLS)
        shares = [
            [np.bincount(cells, minlength=CELLS) / len(run) for cells in cuts.searchsorted(run.T)]
            for run in standard
        ]
        means, variances = ([f(run, axis=0) for run in standard] for f in (np.mean, np.var))
        return self._departure(np.array(means), np.array(variances), np.array(shares) - 1 / CELLS)

    def departure_of_masses(
        self, points: np.ndarray, volume: float, masses: np.ndarray
    ) -> Departure:
        """From two estimates of the posterior's mass in equal cells of this `volume`."""
        standard = self.standardise(points)
        means = masses @ standard
        excess = masses - volume * self.pdf(points)
        return self._departure(means, masses @ standard**2 - means**2, excess[:, None])

    def _departure(self, means: np.ndarray, variances: np.ndarray, excess: np.ndarray) -> Departure:
        """`excess` is the posterior's mass less the limit's, by estimate, partition and cell."""
        # One estimate chooses the set where the posterior exceeds the limit. The other weighs it.
        widest = np.maximum(excess, 0).sum(axis=2).argmax(axis=1)
        weighed = [excess[1 - k, part] @ (excess[k, part] > 0) for k, part in enumerate(widest)]
        return Departure(
            centre=means.mean(axis=0),
            squared_centre=means[0] * means[1],
            # The second term restores the variance that a short chain spends on missing its mean.
            variance=variances.mean(axis=0) + (means[0] - means[1]) ** 2 / 2,
            truth=self.standardise(self.truth),
            distance=np.maximum(excess.mean(axis=0), 0).sum(axis=1).max(),
            least_distance=np.mean(weighed),
        )
