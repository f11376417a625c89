"""Random draws from any density, by inverting a table of its distribution function."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from symbvm.symbolic.balls import Unresolved
from symbvm.symbolic.integration.grids import gauss_legendre
from symbvm.symbolic.integration.mesh import Landmark

_DISTANCES = 2.0 ** np.arange(-300, 300, 0.5)

Pdf = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Inversion:
    """The distribution function, at points so close that a line between them is within 1e-9,
    or another `tolerance`."""

    points: np.ndarray
    probabilities: np.ndarray

    @classmethod
    def of(cls, pdf: Pdf, landmarks: Iterable[Landmark], tolerance: float = 1e-9) -> "Inversion":
        centres = np.array([0.0, *(float(mark.position) for mark in landmarks)])
        points = np.unique(centres[:, None] + np.concatenate([-_DISTANCES, [0], _DISTANCES]))
        left, right = points[:-1], points[1:]
        starts, masses = [points[-1:]], [np.zeros(1)]
        while left.size:
            middle = (left + right) / 2
            first, second = _masses(pdf, left, middle), _masses(pdf, middle, right)
            bend = np.abs(first - second) + np.abs(first + second - _masses(pdf, left, right))
            flat = (bend <= tolerance) | (middle == left) | (middle == right)
            starts.append(left[flat])
            masses.append((first + second)[flat])
            left, right = (np.r_[a[~flat], b[~flat]] for a, b in ((left, middle), (middle, right)))
        order = np.argsort(np.concatenate(starts))
        totals = np.cumsum(np.r_[0, np.concatenate(masses)[order][:-1]])
        if not abs(totals[-1] - 1) < 1e-6:
            raise Unresolved("Floats cannot hold this density: it is too narrow or too wide.")
        return cls(np.concatenate(starts)[order], totals / totals[-1])

    def __call__(self, rng: np.random.Generator, size: int | tuple[int, ...]) -> np.ndarray:
        return self.quantile(rng.random(size))

    def quantile(self, probability: ArrayLike) -> np.ndarray:
        return np.asarray(np.interp(np.asarray(probability), self.probabilities, self.points))

    def cdf(self, x: ArrayLike) -> np.ndarray:
        return np.asarray(np.interp(np.asarray(x), self.points, self.probabilities))


def _masses(pdf: Pdf, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    nodes, weights = gauss_legendre(left, right, 3)
    return np.einsum("ij,ij->i", np.nan_to_num(pdf(nodes), posinf=0), weights)
