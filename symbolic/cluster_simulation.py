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
from symbvm.symbolic.integration.quadrature import Unresolved

STANDARD_ERRORS = 4.5  # a normal error exceeds this with probability 7e-6
NOTE = f"simulated; the error includes {STANDARD_ERRORS} standard errors"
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
        blocks, count = [self._block(rng, 1)], 1
        while count < self.least or self.spent < budget(self.p0, self.effort):
            size = max(1, min(3 * count, int(_BLOCK_VALUES * count / self.spent)))
            blocks.append(self._block(rng, size))
            count += size
            self._require_affordable(self.spent / count)
        sample = np.concatenate(blocks, axis=-1)
        if not np.isfinite(sample).all():
            raise Unresolved("The simulation of the cluster's score gave no finite value.")
        entries, scores, totals, intercepts = sample.swapaxes(0, 1)
        tame = is_tame(self.p0, self.information, count * self.m)
        entry = mean_given(entries, scores, self.information, tame)
        total = _controlled_mean(totals, intercepts, arb(1)) / self.sd**2
        return [moment * arb(1, _TRUNCATION) for moment in (entry, total)]

    def _require_affordable(self, values_per_cluster: float) -> None:
        require_affordable(values_per_cluster * self.least, self.effort)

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
        return np.array([_squares(posterior[:, ::k], scores[..., ::k], u[:, ::k]) for k in (1, 2)])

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


def budget(p0: Density, effort: float) -> float:
    """How many values of the density to use. One costs about as much as it has components."""
    return _USUAL_VALUES * effort / min(10, 1 + len(p0.landmarks) // 4)


def require_affordable(values: float, effort: float) -> None:
    if values > _MOST_VALUES * effort:
        raise Unresolved("The cluster is too large, or the errors too narrow beside its effects.")


def is_tame(p0: Density, information: Ball, draws: int) -> bool:
    """Whether E[s² | y], whose mean is I, has tails light enough to serve as a control."""
    try:
        fourth = p0.expectation(lambda x: power(p0.log_pdf_ball(x, 1), 4), digits=2)
    except InputError:
        return False
    return float(fourth) / float(information) ** 2 < draws / 100


def mean_given(values: np.ndarray, control: np.ndarray, known: Ball, tame: bool) -> Ball:
    """The mean of products of E[s | y], given the `known` mean of the same products of s."""
    if tame:
        return _controlled_mean(values, control, known)
    # Any information that the draws have missed may be in the values too.
    return _mean(values) + arb(0, (known - _mean(control)).abs_lower())


def _squares(posterior: np.ndarray, scores: np.ndarray, u: np.ndarray) -> np.ndarray:
    """For each cluster: E[s | y]² and E[s² | y], averaged over its observations; then E[u | y]² and
    E[u² | y]. The second of each pair has a known mean, and in a large cluster is near the first.
    """
    posterior = posterior / posterior.sum(axis=1, keepdims=True)
    entries, squares = (np.vecdot(s, posterior[:, None]) for s in (scores, scores * scores))
    intercept, square = (np.vecdot(posterior, v) for v in (u, u * u))
    return np.stack([np.mean(entries**2, axis=1), squares.mean(axis=1), intercept**2, square])


def _controlled_mean(values: np.ndarray, control: np.ndarray, known: Ball) -> Ball:
    """`_mean`, less the noise that the values share with a control whose mean is `known`."""
    (_, shared), (_, spread) = np.cov(values[0], control[0])
    slope = float(np.clip(shared / (spread + (_TRUNCATION * float(known)) ** 2 + 1e-300), 0, 1))
    return _mean(values - slope * control) + slope * known


def _mean(values: np.ndarray) -> Ball:
    """Over the clusters, from their values on the fine grid and on the coarse one."""
    fine, coarse = values
    multiple = -scipy.special.stdtrit(fine.size - 1, scipy.special.ndtr(-STANDARD_ERRORS))
    noise = multiple * fine.std(ddof=1) / math.sqrt(fine.size)
    return arb(fine.mean(), noise + abs(fine.mean() - coarse.mean()))
