"""The linear algebra of the Gaussian mixed model, which guides the sampler but never biases it."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import splu

from symbvm.errors import InputError
from symbvm.samplers.design import Design

_MEDIAN_SIZE = 0.6745  # of a standard normal variable


class GaussianModel:
    """A design with its fixed columns made orthonormal, and its effects as one sparse matrix.

    `basis` is (p, n), and a unit of its row d is `to_coefficients[d]` of the coefficients. Effects
    are stacked factor by factor, then level by level.
    """

    def __init__(self, design: Design) -> None:
        self.design = design
        rows, size = design.fixed.shape
        basis, triangle = linalg.qr(design.fixed, mode="economic", check_finite=False)
        lengths = np.linalg.norm(triangle, axis=0)
        if rows < size or (np.abs(np.diag(triangle)) <= 1e-13 * lengths).any():
            raise InputError("The columns of the fixed design are linearly dependent.")
        self.basis = basis.T
        self.to_coefficients = np.ascontiguousarray(np.linalg.inv(triangle).T)
        self.offsets = np.cumsum([0, *(factor.count * factor.width for factor in design.factors)])
        self.effects = self._effects_matrix()

    def _effects_matrix(self) -> sparse.csr_array:
        factors, rows = self.design.factors, len(self.design.response)
        if not factors:
            return sparse.csr_array((rows, 0))
        indices = [
            offset
            + factor.levels.astype(np.int64)[:, None] * factor.width
            + np.arange(factor.width)
            for offset, factor in zip(self.offsets, factors, strict=False)
        ]
        values = np.hstack([factor.columns for factor in factors])
        starts = np.arange(rows + 1) * values.shape[1]
        shape = (rows, self.offsets[-1])
        return sparse.csr_array((values.ravel(), np.hstack(indices).ravel(), starts), shape=shape)

    def by_factor(self, stacked: np.ndarray) -> list[np.ndarray]:
        """Cut the last axis into a (levels, width) view for each factor."""
        return [
            stacked[..., start:end].reshape(*stacked.shape[:-1], factor.count, factor.width)
            for start, end, factor in zip(
                self.offsets, self.offsets[1:], self.design.factors, strict=False
            )
        ]

    def absorb(
        self, targets: np.ndarray, weights: np.ndarray, precisions: list[np.ndarray]
    ) -> np.ndarray:
        """The effects' conditional mean, were each row of `targets` the response.

        `weights` are the errors' precisions, and `precisions` those of each factor's effects.
        """
        if not precisions:
            return np.zeros((len(targets), 0))
        weighted = (self.effects * weights[:, None]).T.tocsr()
        blocks = [
            sparse.kron(sparse.eye_array(factor.count), precision)
            for factor, precision in zip(self.design.factors, precisions, strict=True)
        ]
        system = (weighted @ self.effects + sparse.block_diag(blocks)).tocsc()
        solver = splu(
            system, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}
        )
        return solver.solve(np.column_stack([weighted @ target for target in targets])).T


@dataclass(frozen=True)
class RoughFit:
    """A fit that ignores gross outliers. It starts the chains, and scales the default prior.

    `error_scale` and `total_scale` estimate the sd of normal errors, without and with the effects.
    """

    coefficients: np.ndarray
    effects: np.ndarray
    residual: np.ndarray
    error_scale: float
    total_scale: float
    precisions: list[np.ndarray]


def rough_fit(model: GaussianModel) -> RoughFit:
    """Reweighted least squares with Cauchy weights, and effects that are barely shrunk."""
    response, factors = model.design.response, model.design.factors
    freedom = len(model.basis) + model.offsets[-1]
    sizes = [np.mean(factor.columns**2, axis=0) + 1e-300 for factor in factors]
    ridges = [np.diag(1e-3 * size) for size in sizes]
    residual = response - np.median(response)
    scale = _typical_size(residual, 1)
    for _ in range(20):
        weights = 1 / (1 + (residual / (4 * scale)) ** 2)
        coordinates, effects = _penalised_fit(model, weights, ridges)
        marginal = response - coordinates @ model.basis
        residual = marginal - model.effects @ effects
        scale, previous = _typical_size(residual, freedom), scale
        if scale > 0.8 * previous:
            break
        ridges = [
            np.diag(np.minimum(1e-3 * size, scale**2 / (np.mean(values**2, axis=0) + 1e-300)))
            for size, values in zip(sizes, model.by_factor(effects), strict=True)
        ]

    precisions = [
        np.diag(1 / (np.mean(values**2, axis=0) + scale**2 / (size * 100)))
        for size, values in zip(sizes, model.by_factor(effects), strict=True)
    ]
    total = max(scale, _typical_size(marginal, len(model.basis)))
    return RoughFit(
        coordinates @ model.to_coefficients, effects, residual, scale, total, precisions
    )


def _penalised_fit(
    model: GaussianModel, weights: np.ndarray, ridges: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The coordinates in the basis, and the effects, by eliminating the effects first."""
    targets = [*model.basis, model.design.response]
    absorbed = model.absorb(targets, weights, ridges)
    products = np.column_stack(
        [
            model.basis @ (weights * (target - model.effects @ part))
            for target, part in zip(targets, absorbed, strict=True)
        ]
    )
    coordinates = np.linalg.lstsq(products[:, :-1], products[:, -1])[0]
    return coordinates, absorbed[-1] - coordinates @ absorbed[:-1]


def _typical_size(residual: np.ndarray, fitted: int) -> float:
    """The median size, as an sd, of the residuals left once `fitted` parameters have used some up."""
    sizes = np.abs(residual)
    rank = min((len(sizes) + fitted) // 2, len(sizes) - 1)
    return float(np.partition(sizes, rank)[rank] / _MEDIAN_SIZE or sizes.mean() or 1e-100)
