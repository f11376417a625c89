"""The errors and effects that a posterior implies."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from symbvm.regression.guards import outliers
from symbvm.regression.recentring import orthogonaliser
from symbvm.samplers.classical.gaussian_model import GaussianModel
from symbvm.samplers.design import Design
from symbvm.samplers.posterior import Posterior
from symbvm.samplers.setup.initial_fit import typical_size
from symbvm.samplers.snapshot import Snapshot

_DRAWS, _NUMBERS = 200, 2_000_000  # the most whole draws, and the most errors in all of them
_DENSITIES = 40  # the most that are averaged
_NODES = 129  # at which the score is found exactly
_CELL = 9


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
        values = model.residual(coefficients, model.stacked(effects))
        draws = _evenly(every, min(_DRAWS, max(_NUMBERS // len(values), 2)))
        drawn = np.array([model.residual(d.coefficients, model.stacked(d.effects)) for d in draws])
        scale = max(typical_size(drawn), design.resolution / np.sqrt(12))
        gross = outliers.gross(values, max(scale, design.resolution))
        return cls(model, posterior, coefficients, effects, values, draws, drawn, scale, gross)

    @property
    def design(self) -> Design:
        return self.model.design

    @property
    def cell(self) -> np.ndarray:
        """Evenly spaced offsets within a step of the grid, over which to average out rounding."""
        resolution = self.design.resolution
        return resolution * (np.arange(_CELL) - _CELL // 2) / _CELL if resolution else np.zeros(1)

    def score(self, x: np.ndarray) -> np.ndarray:
        """-f'/f, for the posterior mean f of the errors' density, rounding included."""
        return np.sign(x) * np.interp(np.abs(x), *self._score_table)

    @property
    def information(self) -> float:
        return float(np.mean(self.score(self.values[~self.gross]) ** 2))

    @cached_property
    def _score_table(self) -> tuple[np.ndarray, np.ndarray]:
        sizes, step = np.abs(self.values[~self.gross]), 1e-4 * self.scale
        nodes = np.r_[0, np.quantile(sizes, np.linspace(0, 1, _NODES))]
        points = nodes + np.array([[-step], [step]]) + self.cell[:, None, None]
        below, above = np.logaddexp.reduce(self._log_density(points))
        return nodes, (below - above) / (2 * step)

    def cell_chances(self, errors: np.ndarray) -> np.ndarray:
        """For each offset of `cell` and each of `errors`, the chance that rounding removed it."""
        if not self.design.resolution:
            return np.ones((1, len(errors)))
        logs = np.interp(np.abs(errors + self.cell[:, None]), *self._density_table)
        return scipy.special.softmax(logs, axis=0)

    @cached_property
    def _density_table(self) -> tuple[np.ndarray, np.ndarray]:
        """Beyond its last node, rounding is too small a part of an error to matter."""
        nodes = np.linspace(0, 6 * self.scale + self.design.resolution, _NODES)
        return nodes, self._log_density(nodes)

    def _log_density(self, x: np.ndarray) -> np.ndarray:
        """Of the posterior mean density, up to a constant."""
        return np.logaddexp.reduce(
            [draw.errors.log_pdf(x) for draw in _evenly(self.draws, _DENSITIES)]
        )

    def centred_effects(self, factor: int) -> tuple[np.ndarray, np.ndarray]:
        """The means, and the draws shaped (draw, level, column), for orthogonal columns.

        An intercept far from the data says no more than its slope, and hides the groups' levels.
        """
        centring = np.linalg.inv(orthogonaliser(self.design.factors[factor])).T
        drawn = np.array([draw.effects[factor] for draw in self.draws])
        return self.effects[factor] @ centring, drawn @ centring


def _evenly(draws: list[Snapshot], most: int) -> list[Snapshot]:
    return [draws[k] for k in np.linspace(0, len(draws) - 1, min(most, len(draws))).astype(int)]
