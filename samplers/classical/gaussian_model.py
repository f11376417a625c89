"""The linear algebra of the Gaussian mixed model, which guides the sampler but never biases it."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg, sparse

from symbvm.errors import InputError
from symbvm.samplers.classical.effect_solvers import choose_solver
from symbvm.samplers.design import Design

_NUMBERS = 1_000_000
_DENSE_OPERATIONS = 2_000_000  # so few take less time than SciPy needs to set up sparse matrices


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
        is_small = rows * int(self.offsets[-1]) ** 2 <= _DENSE_OPERATIONS
        self._dense_effects = self.effects.toarray() if is_small and design.factors else None
        self.solver = choose_solver(design.factors)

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

    def residual(self, coefficients: np.ndarray, effects: np.ndarray) -> np.ndarray:
        return self.design.response - self.design.fixed @ coefficients - self.effects @ effects

    def by_factor(self, stacked: np.ndarray) -> list[np.ndarray]:
        """Cut the last axis into a (levels, width) view for each factor."""
        return [
            stacked[..., start:end].reshape(*stacked.shape[:-1], factor.count, factor.width)
            for start, end, factor in zip(
                self.offsets, self.offsets[1:], self.design.factors, strict=False
            )
        ]

    @staticmethod
    def stacked(effects: Sequence[np.ndarray]) -> np.ndarray:
        """Undo `by_factor`."""
        return np.concatenate([[], *(each.ravel() for each in effects)])

    def absorb(
        self,
        targets: Sequence[np.ndarray] | np.ndarray,
        weights: np.ndarray,
        precisions: list[np.ndarray],
    ) -> np.ndarray:
        """The effects' conditional mean, were each row of `targets` the response.

        `weights` are the errors' precisions, and `precisions` those of each factor's effects.
        """
        if not precisions:
            return np.zeros((len(targets), 0))
        if self._dense_effects is not None:
            scaled = self._dense_effects.T * weights
            system = scaled @ self._dense_effects
            places = self.by_factor(np.arange(len(system)))
            for own, precision in zip(places, precisions, strict=True):
                system[own[:, :, None], own[:, None]] += precision
            return np.linalg.solve(system, scaled @ np.transpose(targets)).T
        weighted = (self.effects * weights[:, None]).T.tocsr()
        solver = self.solver(weighted @ self.effects + self.block_diagonal(precisions))
        return solver.solve(np.column_stack([weighted @ target for target in targets])).T

    def block_diagonal(self, precisions: list[np.ndarray]) -> sparse.csr_array:
        """Each factor's matrix, repeated for each of its levels."""
        values, columns, lengths = [], [], []
        for own, precision in zip(
            self.by_factor(np.arange(self.offsets[-1])), precisions, strict=True
        ):
            values.append(np.tile(precision.ravel(), len(own)))
            columns.append(np.repeat(own, len(precision), axis=0).ravel())
            lengths.append(np.full(own.size, len(precision)))
        starts = np.r_[0, np.cumsum(np.concatenate(lengths))]
        return sparse.csr_array((np.concatenate(values), np.concatenate(columns), starts))

    def products(
        self,
        weights: np.ndarray,
        targets: Sequence[np.ndarray] | np.ndarray,
        effects: np.ndarray | None = None,
    ) -> np.ndarray:
        """Of the basis with each weighted target, less its `effects`. Few are copied at a time."""
        size, parts = max(_NUMBERS // len(weights), 1), []
        for start in range(0, len(targets), size):
            part = np.array(targets[start : start + size])
            if effects is not None and effects.size:
                part -= (self.effects @ effects[start : start + size].T).T
            part *= weights
            parts.append(self.basis @ part.T)
        return np.hstack(parts)

    def solve(
        self, weights: np.ndarray, precisions: list[np.ndarray], response: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Generalised least squares: the coordinates in the basis, and the effects."""
        targets = [*self.basis, self.design.response if response is None else response]
        absorbed = self.absorb(targets, weights, precisions)
        products = self.products(weights, targets, absorbed)
        coordinates = np.linalg.lstsq(products[:, :-1], products[:, -1])[0]
        return coordinates, absorbed[-1] - coordinates @ absorbed[:-1]
