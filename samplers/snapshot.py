"""Whole draws: the effects and the error density, which are too large to keep at every sweep."""

from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import ArrayLike

_SERIES_CELLS = 4096
_BLOCK = 1024  # points whose terms fit the cache


class MixtureDraw(NamedTuple):
    """Σ weight ½[N(location, scale²) + N(-location, scale²)].

    Unoccupied atoms lighter than 0.4/n are left out, and the weights scaled to sum to 1.
    """

    weights: np.ndarray
    locations: np.ndarray
    scales: np.ndarray

    def log_pdf(self, x: ArrayLike) -> np.ndarray:
        x = np.asarray(x, dtype=float)
        means, scales = np.r_[self.locations, -self.locations], np.tile(self.scales, 2)
        heights = np.log(np.tile(self.weights, 2) / (scales * np.sqrt(8 * np.pi)))
        points, result = x.ravel(), np.empty(x.size)
        for start in range(0, x.size, _BLOCK):
            terms = (points[start : start + _BLOCK] - means[:, None]) / scales[:, None]
            terms = heights[:, None] - terms * terms / 2
            largest = terms.max(axis=0)
            terms -= np.maximum(largest, np.finfo(float).min)
            # Clear of underflow, which is slow; such terms add nothing beside the largest.
            total = np.exp(np.maximum(terms, -100)).sum(axis=0)
            result[start : start + _BLOCK] = largest + np.log(total)
        return result.reshape(x.shape)

    def draw(self, rng: np.random.Generator, size: int) -> np.ndarray:
        atoms = rng.choice(len(self.weights), size, p=self.weights)
        return rng.choice([-1, 1], size) * rng.normal(self.locations[atoms], self.scales[atoms])


class SeriesDraw(NamedTuple):
    """The symmetrised density exp(w) on (-width/2, width/2); cosines and sines alternate in w."""

    width: float
    amplitudes: np.ndarray

    def log_pdf(self, x: ArrayLike) -> np.ndarray:
        x = np.asarray(x, dtype=float)
        log_mass = scipy.special.logsumexp(
            self._log_shape(self._cells()), b=self.width / _SERIES_CELLS
        )
        return np.where(np.abs(x) < self.width / 2, self._log_shape(x) - log_mass, -np.inf)

    def draw(self, rng: np.random.Generator, size: int) -> np.ndarray:
        cells = self._cells()
        chosen = rng.choice(cells, size, p=scipy.special.softmax(self._log_shape(cells)))
        return chosen + rng.uniform(-0.5, 0.5, size) * self.width / _SERIES_CELLS

    def _cells(self) -> np.ndarray:
        return self.width * ((np.arange(_SERIES_CELLS) + 0.5) / _SERIES_CELLS - 0.5)

    def _log_shape(self, x: np.ndarray) -> np.ndarray:
        turn, polynomial = np.exp(2j * np.pi * x / self.width), np.polynomial.polynomial.polyval
        even = (turn * polynomial(turn, self.amplitudes[::2])).real
        odd = (turn * polynomial(turn, self.amplitudes[1::2])).imag
        return even + np.logaddexp(odd, -odd)


class Snapshot(NamedTuple):
    """`effects` holds a (levels, columns) array for each factor."""

    coefficients: np.ndarray
    effects: list[np.ndarray]
    errors: MixtureDraw | SeriesDraw
