"""Whole draws: the effects and the error density, which are too large to keep at every sweep."""

from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import ArrayLike

from symbvm.samplers.normal_mixture import NormalMixture

_SERIES_CELLS = 4096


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
    """`effects` holds a (levels, columns) array for each factor.

    A mixture leaves out its unoccupied atoms lighter than 0.4/n, and its weights sum to 1.
    """

    coefficients: np.ndarray
    effects: list[np.ndarray]
    errors: NormalMixture | SeriesDraw
