"""The sandwich of release 0.2.0, from which the fits that it saved get their intervals."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from symbvm.regression.batches import batches
from symbvm.regression.sandwich import spanning
from symbvm.regression.units import sums

_FULL_LEVERAGE = 0.99  # a unit that fits itself shows nothing of its own variance
_LEAST_BREAD_FREEDOM = 3  # below it the delta method overstates the noise
_EXACT_PAIRS = 20_000_000  # of a contrast and a row
_SECOND_LOOKS, _NEGLIGIBLE_RISK = 8, 1e-4


class Spread(NamedTuple):
    """Each contrast's standard error, its degrees of freedom, and its error's third moment."""

    sd: np.ndarray
    freedom: np.ndarray
    third_moment: np.ndarray


@dataclass(frozen=True, eq=False)
class OldSandwich:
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

    def spread(self, contrasts: np.ndarray) -> Spread:
        """For each row of `contrasts`.

        The corrections for a small sample take a pass over the rows for each contrast. So among
        very many contrasts, each borrows those of the one most like it in a set that spans them.
        """
        found = np.repeat([[0.0], [np.inf], [0.0]], len(contrasts), axis=1)
        used = contrasts.any(axis=1)
        contrasts = contrasts[used] @ self.to_basis.T
        rows, width = self.basis.shape
        affordable = max(_EXACT_PAIRS // rows, 2 * width + 100)
        if len(contrasts) > affordable:
            found[:, used] = self._borrowed(contrasts, affordable)
        elif len(contrasts):
            found[:, used] = self._exact(contrasts)
        variance, freedom, third_moment = found
        return Spread(np.sqrt(variance), freedom, third_moment)

    def _borrowed(self, contrasts: np.ndarray, count: int) -> np.ndarray:
        whitened = contrasts @ self._root
        sd = np.linalg.norm(whitened, axis=1)  # under the working model
        lenders, nearest, cosines = spanning(whitened / sd[:, None], count)
        variance, freedom, third_moment = self._exact(contrasts[lenders])
        directions = contrasts @ self.bread.T
        units = [*self._group_scores, self.weighted * self.residuals[:, None]]
        plain = _crossed([np.vecdot(directions @ (each.T @ each), directions) for each in units])
        ratio = sd / sd[lenders][nearest]
        # What is added need not shrink with `plain`, which is zero where a row fits itself.
        kept = variance / np.maximum(plain[lenders], variance)
        added = variance - kept * plain[lenders]
        variance = kept[nearest] * plain + added[nearest] * ratio**2
        found = np.array([variance, freedom[nearest], third_moment[nearest] * ratio**3])
        # Borrowing errs where a contrast is unlike its lender, and the corrections are large.
        risks = (1 - cosines) / found[1]
        worst = np.argsort(-risks)[: min(_SECOND_LOOKS * count, np.sum(risks > _NEGLIGIBLE_RISK))]
        if len(worst):
            found[:, worst] = self._exact(contrasts[worst])
        return found

    def _exact(self, contrasts: np.ndarray) -> np.ndarray:
        parts = batches(len(contrasts), len(self.basis))
        return np.hstack([self._moments(contrasts[part].T) for part in parts])

    def _moments(self, contrasts: np.ndarray) -> np.ndarray:
        """The variance, degrees of freedom and third moment of each column of `contrasts`."""
        directions = self.bread @ contrasts
        weights = self.weighted @ directions
        variance, freedom = self._variance(contrasts, directions, weights)
        squares = weights * weights
        total = np.maximum(squares.sum(axis=0), 1e-300)
        # The rows' errors are taken to share their third moment. Gross outliers have no weight.
        third_moment = self._cubes @ squares / total * np.einsum("ic,ic->c", squares, weights)
        if self.curvatures is not None:
            # The variance of the log of the bread. It is large where a few wide errors, out on the
            # flat of the score, carry the contrast.
            squares *= self.curvatures[:, None] - self.curvatures @ squares / total
            noise = np.einsum("ic,ic->c", squares, squares) / np.sum(directions * contrasts, 0) ** 2
            freedom = 1 / (1 / freedom + np.minimum(2 * noise, 1 / _LEAST_BREAD_FREEDOM))
        return np.array([variance, np.maximum(freedom, 1), third_moment])

    def _variance(
        self, contrasts: np.ndarray, directions: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """With its degrees of freedom. The estimates give each row's error these `weights`."""
        working = self.inverse_information @ contrasts
        pulls = weights if self.bread is self.inverse_information else self.weighted @ working
        expected = pulls * (self.basis @ working)
        parts = [
            _pooled(scores @ directions, sums(levels, expected), self._absorbed(levels, pulls))
            for levels, scores in zip(self.groups, self._group_scores, strict=True)
        ]
        if len(parts) == 1:
            return parts[0]
        absorbed = pulls * pulls * self._distances[:, None]
        by_row = _pooled(weights * self.residuals[:, None], expected, absorbed)
        if not parts:
            return by_row
        variances, freedoms = np.array(parts).swapaxes(0, 1)
        freedom = variances.sum(axis=0) ** 2 / np.sum(variances**2 / freedoms, axis=0)
        return _crossed([*variances, by_row[0]]), freedom

    def _absorbed(self, levels: np.ndarray, pulls: np.ndarray) -> np.ndarray:
        total = np.zeros((levels.max() + 1, pulls.shape[1]))
        for column in self._whitened_columns:
            total += sums(levels, pulls, column) ** 2
        return total

    @cached_property
    def _root(self) -> np.ndarray:
        return np.linalg.cholesky(self.inverse_information)

    @cached_property
    def _whitened_columns(self) -> np.ndarray:
        return self._root.T @ self.basis.T

    @cached_property
    def _distances(self) -> np.ndarray:
        return np.vecdot(self.basis @ self.inverse_information, self.basis)

    @cached_property
    def _cubes(self) -> np.ndarray:
        return self.residuals**3

    @cached_property
    def _group_scores(self) -> list[np.ndarray]:
        return [
            sums(levels, self.weighted, self.residuals + effects)
            for levels, effects in zip(self.groups, self.effects, strict=True)
        ]


def _pooled(
    scores: np.ndarray, expected: np.ndarray, absorbed: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The variance from independent units (the rows), with Satterthwaite's degrees of freedom.

    Under the working model a unit adds `expected` to the variance, and fitting takes `absorbed` of
    that out of its squared score. Making up for it is HC2, for single rows; compare Bell and
    McCaffrey (2002).
    """
    seen = absorbed < _FULL_LEVERAGE * expected
    gain = np.divide(expected, expected - absorbed, out=np.zeros(seen.shape), where=seen)
    variance = np.einsum("uc,uc,uc->c", scores, scores, gain) + np.abs(expected).sum(0, where=~seen)
    noise = np.einsum("uc,uc,uc->c", expected, expected, gain) / expected.sum(axis=0) ** 2
    return variance, 1 / np.maximum(noise, 1 / len(scores))


def _crossed(variances: list[np.ndarray]) -> np.ndarray:
    """Each factor's variances, then the rows', which every factor counts and only one should.

    See Cameron, Gelbach and Miller (2011).
    """
    *by_factor, by_row = variances
    net = sum(by_factor) - (len(by_factor) - 1) * by_row
    return np.max([net, *by_factor], axis=0)
