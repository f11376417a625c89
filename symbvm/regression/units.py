"""The independent units of a sandwich, rows or groups, with their corrections for leverage.

This is CR2 with Satterthwaite's degrees of freedom (Bell and McCaffrey 2002), which for single rows
is HC2. All is in coordinates where X'V⁻¹X = I, for a working covariance V of the rows. Unit j has
the share G_j = X_j'V_j⁻¹X_j of that information, and its score s_j becomes (I - G_j)^-½ s_j.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from symbvm.regression.batches import batches

_FULL_LEVERAGE = 1 - 1e-6  # a unit that fits itself shows nothing of its own variance
_NO_LEVERAGE = 1e-12
_NUMBERS = 1e7  # in an array of a joint test
_EXACT_PRODUCTS = 2e8  # that the exact degrees of freedom of all the terms may take


@dataclass(frozen=True, eq=False)
class Units:
    """G_j is the sum of uu' over the rows u of `roots` that j `owns`, which are orthogonal."""

    roots: np.ndarray
    owners: np.ndarray
    count: int

    @classmethod
    def of_rows(cls, basis: np.ndarray, weighted: np.ndarray) -> "Units":
        """`basis` is X, and `weighted` is V⁻¹X."""
        lengths = np.maximum(np.vecdot(weighted, weighted), 1e-300)
        shares = np.maximum(np.vecdot(weighted, basis), 0)
        return cls(weighted * np.sqrt(shares / lengths)[:, None], np.arange(len(basis)), len(basis))

    @classmethod
    def of_groups(cls, basis: np.ndarray, weighted: np.ndarray, levels: np.ndarray) -> "Units":
        """Groups of one size are decomposed together, each in the span of its own rows."""
        sizes, order = np.bincount(levels), np.argsort(levels, kind="stable")
        starts, roots, owners = np.cumsum(sizes) - sizes, [], []
        for size in np.unique(sizes[sizes > 0]):
            groups = np.flatnonzero(sizes == size)
            rows = order[starts[groups, None] + np.arange(size)]
            span, triangle = np.linalg.qr(weighted[rows].mT)
            share = triangle @ (basis[rows] @ span)
            values, vectors = np.linalg.eigh((share + share.mT) / 2)
            kept = values > _NO_LEVERAGE
            roots.append((span @ vectors).mT[kept] * np.sqrt(values[kept, None]))
            owners.append(groups[kept.nonzero()[0]])
        return cls(np.vstack(roots), np.concatenate(owners), len(sizes))

    def corrected(self, scores: np.ndarray) -> np.ndarray:
        """From a row for each unit's score."""
        along = np.vecdot(self.roots, scores[self.owners])
        change = (self._inflations - 1) / np.maximum(self._leverages, _NO_LEVERAGE)
        corrected = self._sum(self.roots, along * change)
        corrected += scores
        return corrected

    @cached_property
    def unseen(self) -> np.ndarray:
        """The working covariance in the directions where a unit fits itself."""
        roots = self.roots[self._inflations == 0]
        return roots.T @ roots

    @property
    def cost(self) -> int:
        """The products that one contrast's degrees of freedom take."""
        return self.roots.size + self._is_small * self.count * self.roots.shape[1] ** 2

    def freedom(self, directions: np.ndarray) -> np.ndarray:
        """Satterthwaite's, for each row of `directions`, which has unit length."""
        if self._is_small:
            parts = batches(len(directions), self.roots.size)
            noise = [self._noise(directions[part, None]) / 2 for part in parts]
        else:
            parts = batches(len(directions), len(self.roots))
            noise = [self._rough_noise(directions[part]) for part in parts]
        return 1 / np.clip(np.concatenate(noise), 1 / self.count, 1)

    def joint_freedom(self, contrasts: np.ndarray) -> float:
        """Of the Wishart law like that of their covariance (Pustejovsky and Tipton 2018, HTZ).

        NaN if that would take too long.
        """
        (size, width), rank = self.roots.shape, len(contrasts)
        if size * (rank * width) ** 2 > 10 * _EXACT_PRODUCTS or size * rank * width > _NUMBERS:
            return np.nan
        noise = self._noise(np.linalg.qr(contrasts.T)[0].T[None])[0]
        return float(rank * (rank + 1) / max(noise, rank * (rank + 1) / self.count))

    def _noise(self, contrasts: np.ndarray) -> np.ndarray:
        """The summed variances of the entries of the sandwich, for each set of orthonormal rows.

        For contrasts s and t, the corrected scores have the covariance Ω = diag(o) - g_s g_t'.
        The entry's variance is tr(Ω_st Ω_st) + tr(Ω_ss Ω_tt).
        """
        sets, rank, width = contrasts.shape
        along = np.moveaxis(contrasts @ self.roots.T * self._inflations, 2, 0)
        o = self._sum(along[..., None] * along[..., None, :]).swapaxes(0, 1)
        g = self._sum(along[..., None] * self.roots[:, None, None]).swapaxes(0, 1)
        own, flat = g @ g.mT, g.reshape(sets, self.count, -1)
        across = (flat.mT @ flat).reshape(sets, rank, width, rank, width)
        trace, own_trace = np.einsum("cjss->cj", o), np.einsum("cjss->cj", own)
        return (
            np.sum(o * (o - 2 * own), axis=(1, 2, 3))
            + np.sum(trace * (trace - 2 * own_trace), axis=1)
            + np.einsum("csatb,csbta->c", across, across)
            + np.einsum("csatb,csatb->c", across, across)
        )

    def _rough_noise(self, contrasts: np.ndarray) -> np.ndarray:
        """With Ω's entries off the diagonal taken as they are in a balanced layout."""
        squares = (self.roots @ contrasts.T) ** 2
        seen, inflated = self._sum(squares, np.sign(self._inflations)), self._inflations**2
        return np.einsum("jc,jc->c", seen, self._sum(squares, inflated))

    def _sum(self, table: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        return sums(self.owners, table, weights, self.count)

    @property
    def _is_small(self) -> bool:
        return self.count * self.roots.shape[1] ** 3 < _EXACT_PRODUCTS

    @cached_property
    def _leverages(self) -> np.ndarray:
        return np.vecdot(self.roots, self.roots)

    @cached_property
    def _inflations(self) -> np.ndarray:
        seen = self._leverages < _FULL_LEVERAGE
        return seen / np.sqrt(np.where(seen, 1 - self._leverages, 1))


def sums(
    levels: np.ndarray, table: np.ndarray, weights: np.ndarray | None = None, count: int = 0
) -> np.ndarray:
    """Of the weighted rows of `table` in each level."""
    if count == len(levels) and np.array_equal(levels, np.arange(count)):  # each row is a level
        return table if weights is None else (table.T * weights).T
    weights = np.ones(len(levels)) if weights is None else weights
    shape = max(count, levels.max() + 1), len(levels)
    adder = scipy.sparse.csc_array((weights, levels, np.arange(len(levels) + 1)), shape)
    return (adder @ table.reshape(len(levels), -1)).reshape(-1, *table.shape[1:])
