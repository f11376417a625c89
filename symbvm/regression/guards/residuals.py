"""The errors and effects that a posterior implies."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from symbvm.regression.guards import outliers
from symbvm.regression.recentring import orthogonaliser
from symbvm.samplers.classical.gaussian_model import GaussianModel
from symbvm.samplers.design import Design
from symbvm.samplers.normal_mixture import NormalMixture
from symbvm.samplers.posterior import Posterior
from symbvm.samplers.setup.initial_fit import typical_size
from symbvm.samplers.snapshot import Snapshot

_DRAWS, _NUMBERS = 200, 2_000_000  # the most whole draws, and the most errors in all of them
_FEWEST_DRAWS = 8
_DENSITIES = 1000  # the most that are averaged
_LIKE_SCALES, _LIKE_LOCATIONS = 0.2, 0.4  # kernels this close are merged: as a share of their sd
_NODES = 36  # at which the score is found exactly
_SHAPE_NUMBERS = 10_000  # errors that are enough to show their shape
_SLOPES = 0.1, 1.0, 3.0  # of tanh, in error scales: from a score like the mean's to the median's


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
        draws = _evenly(every, min(_DRAWS, max(_NUMBERS // len(values), _FEWEST_DRAWS)))
        drawn = (coefficients - [draw.coefficients for draw in draws]) @ design.fixed.T + values
        if effects:
            moves = model.stacked(effects) - [model.stacked(draw.effects) for draw in draws]
            drawn += (model.effects @ moves.T).T
        scale = max(typical_size(drawn), design.resolution / np.sqrt(12))
        gross = outliers.gross(values, max(scale, design.resolution))
        return cls(model, posterior, coefficients, effects, values, draws, drawn, scale, gross)

    @property
    def design(self) -> Design:
        return self.model.design

    @property
    def scores(self) -> np.ndarray:
        """Each row's posterior mean of ψ = -f'/f, where f is the mean of the drawn densities."""
        return self._score_moments[0]

    @property
    def information(self) -> float:
        """The mean of ψ²."""
        return float(np.mean(self._score_moments[1][~self.gross]))

    @property
    def shape_gain(self) -> float:
        """The information, over the most that a few monotone scores draw from the same errors."""
        step = max(self.drawn_errors.size // _SHAPE_NUMBERS, 1)
        errors = self.drawn_errors[::step, ~self.gross] / self.scale
        squares = np.array([np.mean(np.tanh(slope * errors) ** 2) for slope in _SLOPES])
        monotone = np.max((np.multiply(_SLOPES, 1 - squares)) ** 2 / squares)
        return float(self.information * self.scale**2 / monotone)

    @cached_property
    def _score_moments(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean of ψ and of ψ² in each row, with ψ interpolated between nodes."""
        sizes = np.abs(self.drawn_errors)
        sample = np.sort(sizes[:: max(sizes.size // _SHAPE_NUMBERS, 1), ~self.gross], axis=None)
        ranks = np.r_[
            np.linspace(1, 0.05, _NODES), np.geomspace(0.04, 1 / len(sample), _NODES // 3)
        ]
        nodes = np.unique(np.r_[0, sample[((1 - ranks) * (len(sample) - 1)).astype(int)]])
        scores = np.sign(self.drawn_errors) * np.interp(sizes, nodes, self._score(nodes))
        return scores.mean(axis=0), np.mean(scores**2, axis=0)

    def _score(self, x: np.ndarray) -> np.ndarray:
        """Of the posterior mean density, at x ≥ 0. Rounding adds to a kernel's variance."""
        every = [draw for chain in self.posterior.snapshots for draw in chain]
        densities = [draw.errors for draw in _evenly(every, _DENSITIES)]
        mixtures = [each for each in densities if isinstance(each, NormalMixture)]
        if not mixtures:
            step = 1e-4 * self.scale
            ends = x - np.array([[step], [0]])
            below, above = np.logaddexp.reduce([each.log_pdf(ends) for each in densities])
            return (below - above) / step * (x > 0)
        return _pooled(mixtures, self.design.resolution**2 / 12).score(x)

    def centred_effects(self, factor: int) -> tuple[np.ndarray, np.ndarray]:
        """The means, and the draws shaped (draw, level, column), for orthogonal columns.

        An intercept far from the data says no more than its slope, and hides the groups' levels.
        """
        centring = np.linalg.inv(orthogonaliser(self.design.factors[factor])).T
        drawn = np.array([draw.effects[factor] for draw in self.draws])
        return self.effects[factor] @ centring, drawn @ centring


def _pooled(mixtures: list[NormalMixture], added_variance: float) -> NormalMixture:
    """The mean of the mixtures. Kernels that are alike become one, with the same two moments."""
    weights, locations, scales = (
        np.concatenate([getattr(each, name) for each in mixtures])
        for name in ("weights", "locations", "scales")
    )
    scales, weights = np.sqrt(scales**2 + added_variance), weights + 1e-300
    widths = np.round(np.log(scales) / _LIKE_SCALES)
    places = np.round(locations / np.exp(widths * _LIKE_SCALES) / _LIKE_LOCATIONS)
    kinds = np.unique(widths + 1j * places, return_inverse=True)[1]
    totals = np.bincount(kinds, weights)
    shares = weights / totals[kinds]
    means = np.bincount(kinds, shares * locations)
    variances = np.bincount(kinds, shares * (scales**2 + (locations - means[kinds]) ** 2))
    return NormalMixture(totals, means, np.sqrt(variances))


def _evenly(draws: list[Snapshot], most: int) -> list[Snapshot]:
    return [draws[k] for k in np.linspace(0, len(draws) - 1, min(most, len(draws))).astype(int)]
