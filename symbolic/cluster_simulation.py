"""The two moments of a cluster's score, as means over drawn clusters.

The intercept b = τ u is integrated out on two grids, whose difference enters the error. Ever more
of a cluster's observations narrow the window of u first, so the work grows as m, not as m^1.5.
"""

import math
from dataclasses import dataclass

import numpy as np
import scipy
from flint import arb

from symbvm.errors import InputError
from symbvm.symbolic.balls import Ball, power
from symbvm.symbolic.density import Density
from symbvm.symbolic.quadrature import Unresolved

STANDARD_ERRORS = 4.5  # a normal error exceeds this with probability 7e-6
_USUAL_VALUES, _MOST_VALUES = 2e7, 3e8  # of the density, at an effort of 1
_BLOCK_VALUES = 2e5
_PRIOR_REACH = 6.5
# The posterior's mass outside a window is a martingale in the observations, so it stays this small.
_LOG_NEGLIGIBLE = -25
_TRUNCATION = 1e-7  # covers both cuts, relative to a moment


@dataclass
class Simulation:
    """`width` is the shortest distance over which the density changes."""

    p0: Density
    m: int
    sd: float
    width: float
    information: Ball
    effort: float
    spent: float = 0.0

    @property
    def least(self) -> int:
        """Enough clusters for their mean to be normal. Each is itself a mean of m terms."""
        return min(500, max(50, 10_000 // self.m))

    def moments(self, rng: np.random.Generator) -> list[Ball]:
        """The mean square of an entry of ∇log ψ, and that of the sum of its entries."""
        self._require_affordable(self.m)
        # A value costs about as much as the density has components.
        budget = _USUAL_VALUES * self.effort / min(10, 1 + len(self.p0.landmarks) // 4)
        blocks, count = [self._block(rng, 1)], 1
        while count < self.least or self.spent < budget:
            size = max(1, min(3 * count, int(_BLOCK_VALUES * count / self.spent)))
            blocks.append(self._block(rng, size))
            count += size
            self._require_affordable(self.spent / count)
        fine, coarse = np.concatenate(blocks, axis=-1)
        if not np.isfinite([fine, coarse]).all():
            raise Unresolved("The simulation of the cluster's score gave no finite value.")
        (entries, totals, squares), grid_errors = fine, np.abs((fine - coarse).mean(axis=1))
        if self._is_tame(count):
            spread = squares.var() + (_TRUNCATION * squares.mean()) ** 2
            slope = float(np.clip(np.cov(entries, squares)[0, 1] / spread, 0, 1))
            entry = _mean(entries - slope * squares) + slope * self.information
            grid_errors[0] = abs(np.dot([1, 0, -slope], (fine - coarse).mean(axis=1)))
        else:  # any information that the draws have missed may be in the entries too
            entry = _mean(entries) + arb(0, (self.information - _mean(squares)).abs_lower())
        return [
            (moment + arb(0, error)) * arb(1, _TRUNCATION)
            for moment, error in zip((entry, _mean(totals)), grid_errors, strict=False)
        ]

    def _is_tame(self, count: int) -> bool:
        """Whether E[s² | y], whose mean is I, has tails light enough to serve as a control."""
        try:
            fourth = self.p0.expectation(lambda x: power(self.p0.log_pdf_ball(x, 1), 4), digits=2)
        except InputError:
            return False
        return float(fourth) / float(self.information) ** 2 < count * self.m / 100

    def _require_affordable(self, values_per_cluster: float) -> None:
        if values_per_cluster * self.least > _MOST_VALUES * self.effort:
            raise Unresolved(
                "The cluster is too large, or the errors too narrow beside its intercept."
            )

    def _block(self, rng: np.random.Generator, size: int) -> np.ndarray:
        y = self.p0.draw(rng, (size, self.m)) + rng.normal(0, self.sd, (size, 1))
        low, high = np.full((2, size, 1), _PRIOR_REACH) * [[[-1]], [[1]]]
        for quarterings in range(int(math.log(self.m, 4)), 0, -1):
            u, logs = self._log_posterior(y[:, : self.m // 4**quarterings], low, high, 1)
            live, step = (
                logs >= logs.max(axis=1, keepdims=True) + _LOG_NEGLIGIBLE,
                u[0, 1] - u[0, 0],
            )
            low = np.maximum(low, u.min(axis=1, keepdims=True, where=live, initial=np.inf) - step)
            high = np.minimum(
                high, u.max(axis=1, keepdims=True, where=live, initial=-np.inf) + step
            )
        u, logs = self._log_posterior(y, low, high, 2 if self.p0.is_analytic else 6)
        posterior = np.exp(logs - logs.max(axis=1, keepdims=True))
        scores = self.p0.score(y[:, :, None] - self.sd * u[:, None])
        return np.array(
            [self._squares(posterior[:, ::k], scores[..., ::k], u[:, ::k]) for k in (1, 2)]
        )

    def _log_posterior(
        self, y: np.ndarray, low: np.ndarray, high: np.ndarray, fineness: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """On a lattice over each window, with about `fineness` points to the least sd of u."""
        n, sharpest = y.shape[1], self.width**-2
        bend = min(n * sharpest, n * float(self.information) + 2 * math.sqrt(n) * sharpest)
        step = (bend * self.sd**2 + 1) ** -0.5 / fineness
        points = math.ceil((high - low).max() / step) + 2
        self._require_affordable(n * points / 10)
        self.spent += y.size * points
        u = step * (np.floor(low / step) + np.arange(points))
        return u, self.p0.log_pdf(y[:, :, None] - self.sd * u[:, None]).sum(axis=1) - u * u / 2

    def _squares(self, posterior: np.ndarray, scores: np.ndarray, u: np.ndarray) -> np.ndarray:
        """For each cluster: the mean square of the entries of ∇log ψ, the square of their sum, and
        the mean of E[s² | y] over its observations.

        1 - Var(u | y) has the mean of E[u | y]². It stands in for that where a cluster says more of
        b than the prior does, for it then varies far less.
        """
        posterior = posterior / posterior.sum(axis=1, keepdims=True)
        entries, squares = (np.vecdot(s, posterior[:, None]) for s in (scores, scores * scores))
        total = np.vecdot(posterior, u) ** 2
        if self.m * self.sd**2 * float(self.information) > 1:
            total += 1 - np.vecdot(posterior, u * u)
        return np.stack([np.mean(entries**2, axis=1), total / self.sd**2, squares.mean(axis=1)])


def _mean(values: np.ndarray) -> Ball:
    """With Student's equivalent of so many normal standard errors."""
    multiple = -scipy.special.stdtrit(values.size - 1, scipy.special.ndtr(-STANDARD_ERRORS))
    return arb(values.mean(), multiple * values.std(ddof=1) / math.sqrt(values.size))
