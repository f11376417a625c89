"""The Gaussian fit that is shown beside ours: least squares, or REML for any factors."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy

from symbvm.samplers.design import Design, Factor
from symbvm.samplers.gaussian_model import GaussianModel, factorise
from symbvm.samplers.rivals import Estimates


@dataclass(frozen=True, eq=False)
class GaussianFit:
    """What R's lm or lmer reports. A mixed model has infinite `freedom`: Wald's intervals."""

    coefficients: np.ndarray
    covariance: np.ndarray
    freedom: float
    error_sd: float
    effect_covariances: tuple[np.ndarray, ...]

    def estimates(self, contrasts: np.ndarray) -> Estimates:
        """For each row of `contrasts`, which has a column for each coefficient."""
        sd = np.sqrt(np.vecdot(contrasts @ self.covariance, contrasts))
        return Estimates.student(contrasts @ self.coefficients, sd, self.freedom)


def gaussian_fit(design: Design) -> GaussianFit:
    """Least squares without factors; with them, restricted maximum likelihood."""
    profile = _Profile(design)
    parameters = profile.start
    if design.factors:
        # The deviance is even in each sd, so a variance of zero needs no bound.
        parameters = scipy.optimize.minimize(
            profile.deviance,
            parameters,
            method="L-BFGS-B",
            options={"eps": 1e-6, "ftol": 1e-12, "gtol": 1e-4},
        ).x
    return profile.fit(parameters)


class _Profile:
    """The REML deviance given the effects' covariances over the error variance.

    Bates and others (2015), section 3.4. The parameters are the inverse hyperbolic sines of the
    entries of Cholesky factors, for whitened columns, so that they are near 1 in any units.
    """

    def __init__(self, design: Design) -> None:
        self.factors = design.factors
        self.model = model = GaussianModel(design)
        self.freedom = len(design.response) - len(model.basis)
        self.least_squares = model.basis @ design.response
        columns = np.vstack([model.basis, design.response - self.least_squares @ model.basis])
        self.gram = columns @ columns.T
        self.effects_gram = model.effects.T @ model.effects
        self.cross = model.effects.T @ columns.T
        self.masks = [
            scipy.linalg.block_diag(*(np.tri(size) for size in factor.blocks)) > 0
            for factor in self.factors
        ]
        self.whiteners = [_whitener(factor) for factor in self.factors]
        self.start = np.concatenate([[], *(np.eye(len(mask))[mask] for mask in self.masks)])

    def deviance(self, parameters: np.ndarray) -> float:
        triangle, log_determinant = self._eliminate_effects(parameters)
        logs = 2 * np.log(np.diag(triangle))
        relative = logs[-1] - np.log(self.gram[-1, -1])
        return log_determinant + logs[:-1].sum() + self.freedom * relative

    def fit(self, parameters: np.ndarray) -> GaussianFit:
        triangle = self._eliminate_effects(parameters)[0]
        variance = triangle[-1, -1] ** 2 / self.freedom
        root = np.linalg.solve(triangle[:-1, :-1], self.model.to_coefficients)
        return GaussianFit(
            self.least_squares @ self.model.to_coefficients + triangle[-1, :-1] @ root,
            variance * root.T @ root,
            np.inf if self.factors else self.freedom,
            float(np.sqrt(variance)),
            tuple(variance * each @ each.T for each in self._roots(parameters)),
        )

    def _roots(self, parameters: np.ndarray) -> Iterator[np.ndarray]:
        ends = np.cumsum([mask.sum() for mask in self.masks], dtype=int)
        parts = np.split(np.sinh(np.clip(parameters, -15, 15)), ends)
        for mask, whitener, values in zip(self.masks, self.whiteners, parts, strict=False):
            root = np.zeros(mask.shape)
            root[mask] = values
            yield whitener @ root

    def _eliminate_effects(self, parameters: np.ndarray) -> tuple[np.ndarray, float]:
        """The Cholesky factor of [X y]'V⁻¹[X y], and log det V."""
        if not self.factors:
            return np.linalg.cholesky(self.gram), 0.0
        root = self.model.block_diagonal(list(self._roots(parameters)))
        system = root.T @ self.effects_gram @ root + scipy.sparse.eye_array(root.shape[0])
        solver, cross = factorise(system), root.T @ self.cross
        remainder = self.gram - cross.T @ solver.solve(cross)
        return np.linalg.cholesky(remainder), np.log(solver.U.diagonal()).sum()


def _whitener(factor: Factor) -> np.ndarray:
    triangle = np.zeros((factor.width, factor.width))
    for run in factor.runs:
        triangle[run, run] = np.linalg.qr(factor.columns[:, run], mode="r")
    return np.linalg.inv(triangle) * np.sqrt(len(factor.levels))
