"""The likelihood of the coefficients, given an error density and a law of the random effects."""

from collections.abc import Callable
from functools import reduce
from operator import imul, matmul

import numpy as np
import scipy

from symbvm.samplers.design import Design
from symbvm.symbolic.cluster_slopes import EffectRule

# Cubic interpolation at this spacing errs by about 1e-6 of a normal density whose sd is 0.75.
_SPACING = 0.05
_BLOCK = 2048  # clusters whose terms fit the cache


class ClusterLikelihood:
    """Evaluates the log-likelihood at fixed `coefficients`, for one nuisance after another.

    The residuals do not change with the nuisance. So a density is tabulated on a lattice, and one
    sparse matrix interpolates it at all of them. Clusters are runs of `cluster_size` rows.
    """

    def __init__(self, design: Design, cluster_size: int, coefficients: np.ndarray) -> None:
        residuals = design.response - coefficients @ design.fixed.T
        cells, t = np.divmod((residuals - residuals.min()) / _SPACING, 1)
        self._lattice = residuals.min() + _SPACING * np.arange(-1, cells.max() + 3)
        lagrange = [
            -t * (t - 1) * (t - 2) / 6,
            (t + 1) * (t - 1) * (t - 2) / 2,
            -(t + 1) * t * (t - 2) / 2,
            (t + 1) * t * (t - 1) / 6,
        ]
        # By value of the coefficients and cluster together; then by row, and by neighbour.
        weights, columns = (
            np.stack(parts, axis=-1).reshape(-1, cluster_size, 4)
            for parts in (lagrange, [cells.astype(np.int32) + k for k in range(4)])
        )
        self._values = len(coefficients)
        self._blocks = [
            [
                self._interpolant(
                    weights[start : start + _BLOCK, j], columns[start : start + _BLOCK, j]
                )
                for j in range(cluster_size)
            ]
            for start in range(0, len(weights), _BLOCK)
        ]

    def _interpolant(self, weights: np.ndarray, columns: np.ndarray) -> "scipy.sparse.csr_array":
        starts = np.arange(0, weights.size + 1, 4, dtype=np.int32)
        shape = len(weights), len(self._lattice)
        return scipy.sparse.csr_array((weights.ravel(), columns.ravel(), starts), shape)

    def __call__(
        self, log_pdf: Callable[[np.ndarray], np.ndarray], effects: EffectRule
    ) -> np.ndarray:
        errors = self._lattice[:, None] - effects.shifts[:, None]
        knots = np.arange(errors.min(), errors.max() + _SPACING, _SPACING)
        tables = np.exp(scipy.interpolate.CubicSpline(knots, log_pdf(knots))(errors))
        likelihoods = np.concatenate(
            [reduce(imul, map(matmul, block, tables)) @ effects.weights for block in self._blocks]
        )
        logs = np.log(np.maximum(likelihoods, np.finfo(float).tiny))
        return logs.reshape(self._values, -1).sum(axis=1)
