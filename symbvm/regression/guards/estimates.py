"""Least squares and the posterior mean, with the influence of each independent unit on both."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import scipy

from symbvm.regression.gaussian import gaussian_fit
from symbvm.regression.guards.residuals import Residuals
from symbvm.regression.inference import ErrorSd
from symbvm.regression.sandwich import Sandwich, covariance_of, root_of
from symbvm.regression.units import Units, sums
from symbvm.regression.weighting import weighted
from symbvm.samplers.classical.gaussian_model import GaussianModel

_EFFECTIVE_DRAWS = 300  # that are allowed for in the Monte Carlo error of the posterior mean


class TwoEstimates:
    """With random effects, least squares is generalised, with the variances of REML.

    All but `root` is in coordinates where its model-based covariance is the identity: a vector z
    there stands for the coefficients `root @ z`. A `gross` outlier's error is taken as its own sd.
    """

    def __init__(
        self, residuals: Residuals, clusters: np.ndarray | None, gross: np.ndarray
    ) -> None:
        self.residuals, self.model = residuals, residuals.model
        if gross.any():
            sizes = np.where(gross, np.abs(residuals.values) / residuals.scale, 1)
            self.model = GaussianModel(weighted(residuals.design, sizes**-2))
        design, posterior = self.model.design, residuals.posterior
        self.gaussian = gaussian_fit(self.model)
        self._covariances = [each.mean(axis=(0, 1)) for each in posterior.effect_covariances]
        variances = self.gaussian.error_sd**2, self.gaussian.effect_covariances
        if np.isnan(variances[0]):
            variances = np.mean(residuals.drawn_errors[:, ~gross] ** 2), tuple(self._covariances)

        self.draws = posterior.coefficients.reshape(-1, design.fixed.shape[1])
        self.posterior_mean = self.draws.mean(axis=0)
        marginal = design.response - design.fixed @ self.posterior_mean
        left, effects = self._less_effects(np.c_[self.model.basis.T, marginal], *variances)
        information = self.model.basis @ left[:, :-1] / variances[0]
        whitener = np.linalg.inv(np.linalg.cholesky(information)).T
        self.root = self.model.to_coefficients.T @ whitener
        self._basis = self.model.basis.T @ whitener
        precise = left[:, :-1] @ (whitener / variances[0])
        self.difference = -marginal @ precise  # the posterior mean less least squares
        level = precise.sum(axis=0)  # the way that a shift of all the errors moves the estimate
        self.level_difference = level * (level @ self.difference) / max(level @ level, 1e-300)

        self._partitions = _partitions([factor.levels for factor in design.factors], clusters)
        self._units = [
            Units.of_rows(self._basis, precise)
            if levels is None
            else Units.of_groups(self._basis, precise, levels)
            for levels, _ in self._partitions
        ]
        refit = np.r_[whitener @ self.difference, 1]
        self._errors = left @ refit
        self._scores = self._unit_scores(precise, self._errors, effects @ refit)

    @cached_property
    def residual_freedom(self) -> int:
        """The rows, less the coefficients and as many effects as they can tell apart."""
        factors = self.model.design.factors
        effects = sum(np.minimum(np.bincount(each.levels), each.width).sum() for each in factors)
        return max(len(self._errors) - len(self.root) - int(effects), 1)

    @property
    def error_sd(self) -> ErrorSd:
        """Heavy tails, or squares that go together within units, lessen its freedom."""
        rows, levels = len(self._errors), self._partitions[0][0]
        shares = self._errors**2 / (self._errors @ self._errors) - 1 / rows
        shares = shares if levels is None else sums(levels, shares)
        excess = max(shares @ shares - 2 / rows, 0)
        return ErrorSd(self.gaussian.error_sd, 2 / (2 / self.residual_freedom + excess))

    @property
    def unit_count(self) -> int:
        return min(each.count for each in self._units)

    @cached_property
    def sandwich(self) -> Sandwich:
        count = max(len(self._units) - 1, 1)
        parts = [each.T @ each for each in self._scores[:count]]
        return Sandwich(self.root, self._units[:count], parts)

    @cached_property
    def least_squares_covariance(self) -> np.ndarray:
        return covariance_of(self._scores) + self._units[-1].unseen

    @cached_property
    def posterior_sandwich(self) -> np.ndarray:
        """A density fitted to few rows flatters them, so its trace is held to the bound's."""
        scores, bound = self._posterior
        found = covariance_of(scores) + self._units[-1].unseen
        return found * max(np.trace(bound) / np.trace(found), 1)

    @cached_property
    def posterior_covariance(self) -> np.ndarray:
        """That of the draws."""
        centred = np.linalg.solve(self.root, (self.draws - self.posterior_mean).T)
        return centred @ centred.T / max(len(self.draws) - 1, 1)

    @cached_property
    def difference_covariance(self) -> np.ndarray:
        gaps = [b - a for a, b in zip(self._scores, self._posterior[0], strict=True)]
        noise = np.trace(self.posterior_covariance) / len(self.root) / _EFFECTIVE_DRAWS
        return covariance_of(gaps) + noise * np.eye(len(self.root))

    @property
    def gain(self) -> float:
        """The normal model's variance over the bound that the fitted density's information sets."""
        return len(self.root) / np.trace(self._posterior[1])

    @cached_property
    def _posterior(self) -> tuple[list[np.ndarray], np.ndarray]:
        """The units' influences on the posterior mean, and the bound on its covariance.

        To first order it is least squares on errors ψ/I, whose variance is 1/I. Here ψ is the score
        of the fitted density, and I its information.
        """
        residuals = self.residuals
        variance = 1 / residuals.information
        precise = self._less_effects(self._basis, variance, self._covariances)[0] / variance
        bound = np.linalg.inv(self._basis.T @ precise)
        effects = self.model.stacked(residuals.effects)
        scores = self._unit_scores(precise, residuals.scores * variance, effects)
        return [each @ bound for each in scores], bound

    def _less_effects(
        self, columns: np.ndarray, variance: float, covariances: Sequence[np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """What the predicted effects leave of each column, which is σ²V⁻¹ times it; and those."""
        if not covariances:
            return columns, np.zeros((0, columns.shape[1]))
        root = self.model.block_diagonal([root_of(each / variance) for each in covariances])
        scaled = self.model.effects @ root
        system = scaled.T @ scaled + scipy.sparse.eye_array(root.shape[0])
        spherical = self.model.solver(system.tocsr()).solve(scaled.T @ columns)
        return columns - scaled @ spherical, root @ spherical

    def _unit_scores(
        self, precise: np.ndarray, errors: np.ndarray, effects: np.ndarray
    ) -> list[np.ndarray]:
        """A unit's residuals are the `errors` plus the effects of the factors within it."""
        pairs = zip(self.model.design.factors, self.model.by_factor(effects), strict=True)
        fitted = [np.vecdot(factor.columns, values[factor.levels]) for factor, values in pairs]
        found = []
        for (levels, within), units in zip(self._partitions, self._units, strict=True):
            own = errors + sum(fitted[f] for f in within)
            scores = precise * own[:, None] if levels is None else sums(levels, precise, own)
            found.append(units.corrected(scores))
        return found


def _partitions(
    factors: list[np.ndarray], clusters: np.ndarray | None
) -> list[tuple[np.ndarray | None, list[int]]]:
    """The groupings that are nested in no other, each with the factors that lie within it.

    None stands for the single rows, which come last if there is no such grouping or several.
    """
    groupings = factors + ([] if clusters is None else [clusters])
    owners = [_outermost(levels, groupings) for levels in groupings]
    found: list[tuple[np.ndarray | None, list[int]]] = [
        (groupings[g], [f for f in range(len(factors)) if owners[f] == g])
        for g in sorted({*owners})
    ]
    return found if len(found) == 1 else [*found, (None, [])]


def _outermost(levels: np.ndarray, groupings: list[np.ndarray]) -> int:
    """The index of the coarsest grouping in which `levels` are nested, perhaps their own."""
    example_row = np.zeros(levels.max() + 1, dtype=np.intp)
    example_row[levels] = np.arange(len(levels))
    return min(
        (other.max(), g)
        for g, other in enumerate(groupings)
        if np.array_equal(other[example_row][levels], other)
    )[1]
