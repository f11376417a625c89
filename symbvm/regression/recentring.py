"""Sample correlated effects about the middle of the data, so that a covariate's origin is moot.

Far from the data, an intercept and a slope are correlated almost perfectly. A prior that is uniform
in that correlation then shrinks the slopes' sd, and with it the interval for the mean slope.
"""

from dataclasses import replace

import numpy as np

from symbvm.samplers.design import Design, Factor
from symbvm.samplers.posterior import Posterior
from symbvm.samplers.prior import Prior


class Recentring:
    """`design` has each column of effects made orthogonal to those before it in its block.

    A prior that the user has set on the effects is for the columns as given, so it leaves them be.
    """

    def __init__(self, design: Design, prior: Prior | None) -> None:
        self.design, self._maps = design, []
        is_default = not isinstance(prior, Prior) or (
            (prior.effects, prior.effect_variance, prior.effect_bound) == ("normal", None, np.inf)
        )
        if is_default and any(max(factor.blocks) > 1 for factor in design.factors):
            self._maps = [orthogonaliser(factor) for factor in design.factors]
            factors = [
                replace(factor, columns=factor.columns @ each)
                for factor, each in zip(design.factors, self._maps, strict=True)
            ]
            self.design = replace(design, factors=tuple(factors))

    def undo(self, posterior: Posterior) -> Posterior:
        """The same draws, for the columns as given."""
        if not self._maps:
            return posterior
        precision = posterior.effect_precision.copy()
        for f, inverse in enumerate(map(np.linalg.inv, self._maps)):
            own = precision[:, :, f, : len(inverse), : len(inverse)]
            own[:] = inverse.T @ own @ inverse
        snapshots = [
            [draw._replace(effects=self._as_given(draw.effects)) for draw in chain]
            for chain in posterior.snapshots
        ]
        return replace(posterior, effect_precision=precision, snapshots=snapshots)

    def _as_given(self, effects: list[np.ndarray]) -> list[np.ndarray]:
        return [values @ each.T for values, each in zip(effects, self._maps, strict=True)]


def orthogonaliser(factor: Factor) -> np.ndarray:
    """What multiplies the columns to make them orthogonal within each block.

    It is upper triangular with a unit diagonal, so an intercept stays a column of ones.
    """
    triangle = np.zeros((factor.width, factor.width))
    for run in factor.runs:
        triangle[run, run] = np.linalg.qr(factor.columns[:, run], mode="r")
    return np.linalg.inv(triangle / np.diag(triangle)[:, None])
