"""Standard errors that hold when the spread is unequal, for any contrast."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

_FULL_LEVERAGE = 0.99  # a unit that fits itself shows nothing of its own variance
_LEAST_BREAD_FREEDOM = 3  # below it the delta method overstates the noise


@dataclass(frozen=True, eq=False)
class Sandwich:
    """An estimator whose error is about `bread @ weighted.T @ errors`.

    All is in the coordinates of a well-conditioned `basis` X, which is the fixed design times
    `to_basis.T`. `weighted` is V⁻¹X, for a working covariance V of the rows, and
    `inverse_information` is (X'V⁻¹X)⁻¹. `residuals` are those given the effects. Row f of `groups`
    holds the levels of a factor that is nested in no other, and row f of `effects` the fitted
    effects of that factor and of those within it. If the score is not linear, `curvatures` holds
    its slope at each row, over the square of the working precision.
    """

    to_basis: np.ndarray
    basis: np.ndarray
    weighted: np.ndarray
    inverse_information: np.ndarray
    bread: np.ndarray
    residuals: np.ndarray
    groups: np.ndarray
    effects: np.ndarray
    curvatures: np.ndarray | None = None

    def spread(self, contrast: np.ndarray) -> tuple[float, float]:
        """The contrast's standard error, and its degrees of freedom."""
        if not contrast.any():
            return 0.0, np.inf
        contrast = self.to_basis @ contrast
        variance, freedom = self._variance(contrast)
        noise = min(2 * self._bread_noise(contrast), 1 / _LEAST_BREAD_FREEDOM)
        return np.sqrt(variance), max(1 / (1 / freedom + noise), 1)

    def third_moment(self, contrast: np.ndarray) -> float:
        """Of the contrast's error, taking the rows' errors to share theirs."""
        weights = self.weighted @ (self.bread @ (self.to_basis @ contrast))
        # The weights keep out the gross outliers, which have next to none.
        shared = weights**2 @ self.residuals**3 / (weights @ weights or 1.0)
        return float(shared * np.sum(weights**3))

    def _bread_noise(self, contrast: np.ndarray) -> float:
        """The variance of the log of the bread, which rests on the rows' curvatures.

        It is large where a few wide errors, out on the flat of the score, carry the contrast.
        """
        if self.curvatures is None:
            return 0.0
        direction = self.bread @ contrast
        weights = (self.weighted @ direction) ** 2
        deviations = self.curvatures - np.average(self.curvatures, weights=weights)
        return np.sum((weights * deviations) ** 2) / (direction @ contrast) ** 2

    def _variance(self, contrast: np.ndarray) -> tuple[float, float]:
        """The variance, and its degrees of freedom.

        Crossed factors add their variances, less the rows' part that each of them counts (Cameron,
        Gelbach and Miller 2011).
        """
        parts = [
            self._by_group(contrast, levels, effects)
            for levels, effects in zip(self.groups, self.effects, strict=True)
        ]
        if len(parts) == 1:
            return parts[0]
        by_row, freedom = self._by_row(contrast)
        if not parts:
            return by_row, freedom
        variances, freedoms = np.transpose(parts)
        variance = max(variances.sum() - (len(parts) - 1) * by_row, variances.max())
        return variance, variances.sum() ** 2 / np.sum(variances**2 / freedoms)

    def _by_row(self, contrast: np.ndarray) -> tuple[float, float]:
        scores = self.weighted @ (self.bread @ contrast) * self.residuals
        direction = self.inverse_information @ contrast
        weights = self.weighted @ direction
        return _pooled(scores, weights * (self.basis @ direction), weights**2 * self._distances)

    @cached_property
    def _distances(self) -> np.ndarray:
        return np.vecdot(self.basis @ self.inverse_information, self.basis)

    def _by_group(
        self, contrast: np.ndarray, levels: np.ndarray, effects: np.ndarray
    ) -> tuple[float, float]:
        rows = self.weighted @ (self.bread @ contrast) * (self.residuals + effects)
        direction = self.inverse_information @ contrast
        weights = self.weighted @ direction
        starts = np.arange(len(levels) + 1)
        pulls = scipy.sparse.csc_array((weights, levels, starts)) @ self.basis
        absorbed = np.vecdot(pulls @ self.inverse_information, pulls)
        return _pooled(np.bincount(levels, rows), pulls @ direction, absorbed)


def _pooled(scores: np.ndarray, expected: np.ndarray, absorbed: np.ndarray) -> tuple[float, float]:
    """The variance from independent units, with Satterthwaite's degrees of freedom.

    Under the working model a unit adds `expected` to the variance, and fitting takes `absorbed` of
    that out of its squared score. Making up for it is HC2, for single rows; compare Bell and
    McCaffrey (2002).
    """
    seen = absorbed < _FULL_LEVERAGE * expected
    left = 1 - absorbed[seen] / expected[seen]
    variance = np.sum(scores[seen] ** 2 / left) + np.abs(expected[~seen]).sum()
    noise = np.sum((expected[seen] / expected.sum()) ** 2 / left)
    return variance, 1 / max(noise, 1 / len(scores))
