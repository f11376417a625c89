"""The errors and effects that a posterior implies."""

from dataclasses import dataclass

import numpy as np

from symbvm.regression.guards import outliers
from symbvm.samplers.design import Design
from symbvm.samplers.gaussian_model import GaussianModel
from symbvm.samplers.posterior import Posterior
from symbvm.samplers.snapshot import Snapshot

_DRAWS, _NUMBERS = 40, 2_000_000  # the most whole draws, and the most errors in all of them


@dataclass(frozen=True, eq=False)
class Residuals:
    """`values`, `coefficients` and `effects` are posterior means.

    Means are shrunk toward zero, the more so where a row has leverage or a group is small. So
    spread is judged from `drawn_errors` (draw, row) and the effects in `draws`: under the model,
    each posterior draw is an independent sample from the true law (Johnson 2007).
    """

    model: GaussianModel
    posterior: Posterior
    coefficients: np.ndarray
    effects: list[np.ndarray]
    values: np.ndarray
    draws: list[Snapshot]
    drawn_errors: np.ndarray
    scale: float
    gross: np.ndarray

    @classmethod
    def of(cls, design: Design, posterior: Posterior) -> "Residuals":
        model = GaussianModel(design)
        every = [draw for chain in posterior.snapshots for draw in chain]
        coefficients = np.mean([draw.coefficients for draw in every], axis=0)
        effects = [
            np.mean([draw.effects[f] for draw in every], axis=0) for f in range(len(design.factors))
        ]
        values = model.residual(coefficients, _stacked(effects))
        count = min(_DRAWS, len(every), max(_NUMBERS // len(values), 2))
        draws = [every[k] for k in np.linspace(0, len(every) - 1, count).astype(int)]
        drawn = np.array([model.residual(d.coefficients, _stacked(d.effects)) for d in draws])
        scale = max(outliers.robust_scale(drawn), design.resolution / np.sqrt(12))
        gross = outliers.gross(values, max(scale, design.resolution))
        return cls(model, posterior, coefficients, effects, values, draws, drawn, scale, gross)

    @property
    def design(self) -> Design:
        return self.model.design

    def drawn_effects(self, factor: int) -> np.ndarray:
        """Shaped (draw, level, column)."""
        return np.array([draw.effects[factor] for draw in self.draws])


def _stacked(effects: list[np.ndarray]) -> np.ndarray:
    return np.concatenate([[], *(each.ravel() for each in effects)])
