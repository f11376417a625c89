"""The Gaussian fit that is shown beside ours: least squares, or REML for any factors."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
import scipy

from symbvm.regression.descent import minimum
from symbvm.regression.recentring import orthogonaliser
from symbvm.samplers.classical.effect_solvers import Solver, solve_iteratively
from symbvm.samplers.classical.gaussian_model import GaussianModel
from symbvm.samplers.classical.rivals import Estimates
from symbvm.samplers.design import Design, Factor

_LARGEST = 15.0  # of a parameter: an sd of over a million times the errors'
_NEAR_ZERO = 1e-3
_STEP = 1e-3  # of a parameter, in a second difference
_MOST_CURVED = 21  # parameters, as 6 correlated effects have; the cost grows as their square
_PROBES_A_PARAMETER, _PROBE_NUMBERS = 40, 20_000_000


class Satterthwaite(NamedTuple):
    """Degrees of freedom from the noise in the estimated variances, as in lmerTest.

    For a contrast c, and z = c @ `root` made of unit length, 1/df = 1/`residual` + Σ (z'Sz)², over
    the `slopes` S of the covariance along independent directions of the effects' parameters.
    """

    root: np.ndarray
    residual: float
    slopes: np.ndarray

    def of_each(self, contrasts: np.ndarray) -> np.ndarray:
        z = contrasts @ self.root
        z /= np.linalg.norm(z, axis=1, keepdims=True)
        return 1 / (1 / self.residual + np.sum(np.vecdot(z @ self.slopes, z) ** 2, axis=0))

    def of_all(self, contrasts: np.ndarray) -> float:
        return np.nan


@dataclass(frozen=True, eq=False)
class GaussianFit:
    """What R's lm or lmer reports. A mixed model has infinite `freedom`: Wald's intervals.

    The covariance is `root @ root.T`. All is NaN if the factors are too large and too crossed for
    the likelihood to be computed.
    """

    coefficients: np.ndarray
    root: np.ndarray
    freedom: float
    error_sd: float
    effect_covariances: tuple[np.ndarray, ...]
    _profile: "_Profile"
    _parameters: np.ndarray

    @property
    def covariance(self) -> np.ndarray:
        return self.root @ self.root.T

    def estimates(self, contrasts: np.ndarray) -> Estimates:
        """For each row of `contrasts`, which has a column for each coefficient."""
        sd = np.linalg.norm(contrasts @ self.root, axis=1)
        return Estimates.student(contrasts @ self.coefficients, sd, self.freedom)

    @cached_property
    def satterthwaite(self) -> Satterthwaite:
        """Where the deviance's curvature is out of reach, the fewest groups set the freedom."""
        profile, size = self._profile, len(self.root)
        if not profile.factors:
            return Satterthwaite(self.root, self.freedom, np.empty((0, size, size)))
        if np.isnan(self.error_sd) or len(self._parameters) > _MOST_CURVED:
            fewest = min(factor.count for factor in profile.factors)
            return Satterthwaite(np.eye(size), fewest - 1, np.empty((0, size, size)))
        return Satterthwaite(self.root, profile.freedom, profile.slopes(self._parameters))


def gaussian_fit(design: Design | GaussianModel) -> GaussianFit:
    """Least squares without factors; with them, restricted maximum likelihood."""
    model = design if isinstance(design, GaussianModel) else GaussianModel(design)
    profile, none = _Profile(model), np.empty(0)
    if model.solver is solve_iteratively:
        unknown = np.full((len(model.basis),) * 2, np.nan)
        effects = tuple(np.full((factor.width,) * 2, np.nan) for factor in profile.factors)
        return GaussianFit(unknown[0], unknown, 1, np.nan, effects, profile, none)
    if not profile.factors:
        return profile.fit(none)
    # The deviance is even in each sd. So zero needs no bound, but can stop the search even where
    # it is a maximum.
    found = profile.descend(profile.diagonal / 2)
    at_zero = profile.diagonal & (np.abs(found) < _NEAR_ZERO)
    if at_zero.any():
        nudged, zeroed = (np.where(at_zero, value, found) for value in (_NEAR_ZERO, 0))
        if profile.deviance(nudged) < profile.deviance(zeroed):
            again = profile.descend(np.where(at_zero, 0.1, found))
            found = min(found, again, key=profile.deviance)
    return profile.fit(found)


class _Elimination(NamedTuple):
    """With the effects' covariances ΛΛ', the rows have V = I + ZΛΛ'Z', and A = I + Λ'Z'ZΛ."""

    deviance: float
    triangle: np.ndarray  # the Cholesky factor of [X y]'V⁻¹[X y]
    spherical: np.ndarray  # u = A⁻¹Λ'Z'[X y]
    scaled_gram: "scipy.sparse.csr_array"  # Z'ZΛ
    solver: Solver  # of A


class _Profile:
    """The REML deviance given the effects' covariances over the error variance.

    Bates and others (2015), section 3.4. The parameters are the inverse hyperbolic sines of the
    entries of Cholesky factors, for whitened columns, so that they are near 1 in any units.
    """

    def __init__(self, model: GaussianModel) -> None:
        self.model, self.factors = model, model.design.factors
        response = model.design.response
        self.freedom = len(response) - len(model.basis)
        self.least_squares = model.basis @ response
        columns = np.vstack([model.basis, response - self.least_squares @ model.basis])
        self.gram = columns @ columns.T
        if not self.factors:
            return
        self.effects_gram = (model.effects.T @ model.effects).tocsr()
        self.cross = model.effects.T @ columns.T
        self.masks = [
            scipy.linalg.block_diag(*(np.tri(size) for size in factor.blocks)) > 0
            for factor in self.factors
        ]
        self.whiteners = [_whitener(factor) for factor in self.factors]
        self.diagonal = model.stacked([np.eye(len(mask))[mask] for mask in self.masks]) > 0

    def descend(self, start: np.ndarray) -> np.ndarray:
        """A minimum of the deviance, sought in units near the parameters' standard errors."""
        counts = np.array([factor.count for factor in self.factors])
        units = np.repeat((3 * counts) ** -0.5, [mask.sum() for mask in self.masks])
        probes = self._probes()

        def objective(steps: np.ndarray) -> tuple[float, np.ndarray]:
            if probes is not None:
                deviance, gradient = self._with_gradient(steps * units, probes)
                return deviance, gradient * units
            deviance = self.deviance(steps * units)
            beside = [self.deviance((steps + each) * units) for each in 1e-5 * np.eye(len(steps))]
            return deviance, (np.array(beside) - deviance) / 1e-5

        return minimum(objective, start / units) * units

    def slopes(self, parameters: np.ndarray) -> np.ndarray:
        """The `Satterthwaite.slopes`, from central differences."""
        middle, steps = self._eliminate_effects(parameters), _STEP * np.eye(len(parameters))
        sides = [[self._eliminate_effects(parameters + k * h) for k in (1, -1)] for h in steps]
        bends = [up.deviance + down.deviance - 2 * middle.deviance for up, down in sides]
        hessian = np.diag(bends)
        for j, k in combinations(range(len(steps)), 2):
            both = sum(self.deviance(parameters + sign * (steps[j] + steps[k])) for sign in (1, -1))
            hessian[j, k] = hessian[k, j] = (both - 2 * middle.deviance - bends[j] - bends[k]) / 2

        def covariance(triangle: np.ndarray) -> np.ndarray:
            root = np.linalg.solve(triangle[:-1, :-1], middle.triangle[:-1, :-1])
            return (triangle[-1, -1] / middle.triangle[-1, -1]) ** 2 * root.T @ root

        changes = [(covariance(up.triangle) - covariance(down.triangle)) / 2 for up, down in sides]
        values, vectors = np.linalg.eigh(hessian)
        curved = values > 1e-3 * _STEP**2
        return np.tensordot((vectors[:, curved] / np.sqrt(values[curved])).T, np.array(changes), 1)

    def deviance(self, parameters: np.ndarray) -> float:
        return self._eliminate_effects(parameters).deviance

    def fit(self, parameters: np.ndarray) -> GaussianFit:
        mixed = bool(self.factors)
        triangle = (
            self._eliminate_effects(parameters).triangle if mixed else np.linalg.cholesky(self.gram)
        )
        variance = triangle[-1, -1] ** 2 / self.freedom
        root = np.linalg.solve(triangle[:-1, :-1], self.model.to_coefficients)
        return GaussianFit(
            self.least_squares @ self.model.to_coefficients + triangle[-1, :-1] @ root,
            np.sqrt(variance) * root.T,
            np.inf if mixed else self.freedom,
            float(np.sqrt(variance)),
            tuple(variance * each @ each.T for each in self._roots(parameters)) if mixed else (),
            self,
            parameters,
        )

    def _roots(self, parameters: np.ndarray) -> list[np.ndarray]:
        ends = np.cumsum([mask.sum() for mask in self.masks], dtype=int)
        parts = np.split(np.sinh(np.clip(parameters, -_LARGEST, _LARGEST)), ends)
        roots = [np.zeros(mask.shape) for mask in self.masks]
        for root, mask, values in zip(roots, self.masks, parts, strict=False):
            root[mask] = values
        return [whitener @ root for whitener, root in zip(self.whiteners, roots, strict=True)]

    def _eliminate_effects(self, parameters: np.ndarray) -> _Elimination:
        root = self.model.block_diagonal(self._roots(parameters))
        transposed, scaled_gram = root.T.tocsr(), self.effects_gram @ root
        identity = scipy.sparse.eye_array(root.shape[0], format="csr")
        solver = self.model.solver(transposed @ scaled_gram + identity)
        cross = transposed @ self.cross
        spherical = solver.solve(cross)
        triangle = np.linalg.cholesky(self.gram - cross.T @ spherical)
        logs = 2 * np.log(np.diag(triangle))
        relative = logs[-1] - np.log(self.gram[-1, -1])
        deviance = solver.log_determinant + logs[:-1].sum() + self.freedom * relative
        return _Elimination(deviance, triangle, spherical, scaled_gram, solver)

    def _probes(self) -> np.ndarray | None:
        """Number the effects within each connected set, so that one solve serves all the sets.

        None if the sets are so large that differences give the gradient more cheaply.
        """
        levels = self.model.block_diagonal([np.ones(mask.shape) for mask in self.masks])
        sets = scipy.sparse.csgraph.connected_components(abs(self.effects_gram) + levels)[1]
        ordered, numbers = np.sort(sets), np.empty_like(sets)
        numbers[np.argsort(sets)] = np.arange(len(sets)) - np.searchsorted(ordered, ordered)
        most = min(_PROBES_A_PARAMETER * len(self.diagonal), _PROBE_NUMBERS / len(sets))
        return numbers if numbers.max() < most else None

    def _with_gradient(
        self, parameters: np.ndarray, probes: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """In a factor's Λ it is 2 Σ [Z'ZΛA⁻¹ - Z'V⁻¹[X y] K u'] over its levels' diagonal blocks.

        K is the gradient of the rest of the deviance in [X y]'V⁻¹[X y].
        """
        deviance, triangle, spherical, scaled_gram, solver = self._eliminate_effects(parameters)
        traced = scaled_gram @ solver.solve(np.equal.outer(probes, range(probes.max() + 1)) * 1.0)
        inverse = np.linalg.inv(triangle)
        weights = np.r_[np.ones(len(triangle) - 1), self.freedom]
        left = (self.cross - scaled_gram @ spherical) @ (inverse.T * weights) @ inverse
        parts = []
        positions = self.model.by_factor(np.arange(len(probes)))
        for own, whitener, mask in zip(positions, self.whiteners, self.masks, strict=True):
            in_root = traced[own[:, :, None], probes[own][:, None, :]].sum(axis=0)
            in_root -= np.tensordot(left[own], spherical[own], ([0, 2], [0, 2]))
            parts.append(2 * (whitener.T @ in_root)[mask])
        inside = np.abs(parameters) < _LARGEST
        return deviance, np.concatenate(parts) * np.cosh(parameters * inside) * inside


def _whitener(factor: Factor) -> np.ndarray:
    matrix = orthogonaliser(factor)
    return matrix / np.sqrt(np.mean((factor.columns @ matrix) ** 2, axis=0))
