"""A symmetric mixture of normal laws, in floats."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

_BLOCK = 1024  # points whose terms fit the cache


@dataclass(frozen=True)
class NormalMixture:
    """The density Σ weight ½[N(location, scale²) + N(-location, scale²)], over Σ weight.

    The pairs of atoms run along the last axis. Any axes before it index a batch of mixtures, and
    broadcast against `x`: for a batch of shape (S,), `grid[:, None]` gives shape (len(grid), S).
    """

    weights: Any
    locations: Any
    scales: Any

    def log_pdf(self, x: ArrayLike) -> np.ndarray:
        x = np.asarray(x, dtype=float)
        if x.size <= _BLOCK or np.ndim(self.weights) > 1:
            return self._terms(x)[0]
        blocks = np.array_split(x.ravel(), -(-x.size // _BLOCK))
        return np.concatenate([self._terms(block)[0] for block in blocks]).reshape(x.shape)

    def score(self, x: ArrayLike) -> np.ndarray:
        """-p'/p."""
        _, terms, gaps, precisions = self._terms(np.asarray(x, dtype=float))
        return -np.sum(terms * gaps * precisions, axis=0) / terms.sum(axis=0)

    def derivative_ratios(self, x: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """p'/p, p''/p and p'''/p, which stay finite where p underflows."""
        _, terms, gaps, precisions = self._terms(np.asarray(x, dtype=float), -np.inf)
        shares, slopes = terms / terms.sum(axis=0), precisions * gaps
        squares = slopes * slopes
        return (
            (shares * slopes).sum(axis=0),
            (shares * (squares - precisions)).sum(axis=0),
            (shares * slopes * (squares - 3 * precisions)).sum(axis=0),
        )

    def draw(self, rng: np.random.Generator, size: int) -> np.ndarray:
        """From a single mixture."""
        atoms = rng.choice(len(self.weights), size, p=np.divide(self.weights, sum(self.weights)))
        locations, scales = np.take(self.locations, atoms), np.take(self.scales, atoms)
        return rng.choice([-1, 1], size) * rng.normal(locations, scales)

    def _terms(self, x: np.ndarray, least: float = -100.0) -> tuple[np.ndarray, ...]:
        """log p(x). Then for each signed atom, along the first axis: its term over the largest,
        its location less x, and 1/scale². No term is below exp(least), as underflow is slow."""
        parts = np.array(np.broadcast_arrays(self.weights, self.locations, self.scales), float)
        parts = np.moveaxis(np.concatenate([parts, parts], axis=-1), -1, 1)
        batch = parts.shape[2:]
        weights, means, scales = parts.reshape(3, -1, *(1,) * (x.ndim - len(batch)), *batch)
        means[len(means) // 2 :] *= -1
        gaps, precisions = means - x, scales**-2.0
        with np.errstate(divide="ignore"):
            terms = np.log(weights / (weights.sum(axis=0) * scales * np.sqrt(2 * np.pi)))
        terms = terms - precisions / 2 * gaps * gaps
        largest = terms.max(axis=0)
        terms -= np.maximum(largest, np.finfo(float).min)
        terms = np.exp(np.maximum(terms, least))
        return largest + np.log(terms.sum(axis=0)), terms, gaps, precisions
