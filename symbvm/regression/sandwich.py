"""A covariance that assumes only that rows, or groups, are independent; and its freedom."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from symbvm.regression.units import Units

_EXACT_PRODUCTS = 30_000_000


class Sandwich(NamedTuple):
    """The degrees of freedom of a sandwich. A contrast c is c @ `root` in its coordinates.

    Crossed groupings each have their `units`, and the covariance that those alone give in `parts`.
    """

    root: np.ndarray
    units: list[Units]
    parts: list[np.ndarray]

    def of_each(self, contrasts: np.ndarray) -> np.ndarray:
        """Each takes a pass over the rows. So among very many contrasts, each borrows from the one
        most like it in a set that spans them."""
        directions = contrasts @ self.root
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        cost = sum(each.cost for each in self.units)
        fewest, affordable = 2 * len(self.root) + 100, _EXACT_PRODUCTS // cost
        if len(directions) <= max(fewest, affordable):
            return self._exact(directions)
        lenders, nearest, _ = spanning(directions, np.clip(affordable, fewest, 5 * fewest))
        return self._exact(directions[lenders])[nearest]

    def of_all(self, contrasts: np.ndarray) -> float:
        """For a joint test, or NaN if it is not known."""
        return self.units[0].joint_freedom(contrasts @ self.root) if len(self.units) < 2 else np.nan

    def _exact(self, directions: np.ndarray) -> np.ndarray:
        freedoms = np.array([each.freedom(directions) for each in self.units])
        if len(freedoms) == 1:
            return freedoms[0]
        variances = np.array([np.vecdot(directions @ part, directions) for part in self.parts])
        return variances.sum(axis=0) ** 2 / np.sum(variances**2 / freedoms, axis=0)


def covariance_of(scores: Sequence[np.ndarray]) -> np.ndarray:
    """From the units' scores. Crossed groupings give theirs first, and then those of the rows.

    Every grouping counts the rows' own variance, which only one should (Cameron, Gelbach and Miller
    2011). So each adds only the part by which it exceeds that.
    """
    *by_grouping, by_row = (each.T @ each for each in scores)
    excesses = [root_of(each - by_row) for each in by_grouping]
    return by_row + sum(each @ each.T for each in excesses)


def root_of(matrix: np.ndarray) -> np.ndarray:
    """R, for which RR' is the positive part of a symmetric matrix."""
    values, vectors = np.linalg.eigh(matrix)
    return vectors * np.sqrt(np.maximum(values, 0))


def spanning(directions: np.ndarray, count: int) -> tuple[np.ndarray, ...]:
    """Choose among unit vectors, each time the farthest from those before.

    Returns the chosen, and for every vector the nearest of them and its cosine.
    """
    chosen, nearest = np.zeros(count, np.intp), np.zeros(len(directions), np.intp)
    directions = np.asfortranarray(directions, np.float32)
    closest = np.full(len(directions), -np.inf, np.float32)
    for k in range(count):
        chosen[k] = closest.argmin()
        cosines = directions @ directions[chosen[k]]
        nearest[cosines > closest] = k
        np.maximum(closest, cosines, out=closest)
    return chosen, nearest, closest
