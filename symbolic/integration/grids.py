"""Quadrature in floats, for whole batches of integrands at once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from symbvm.errors import InputError
from symbvm.symbolic.balls import Unresolved

SETTLED = 5e-3

_legendre = cache(np.polynomial.legendre.leggauss)


def gauss_legendre(
    left: np.ndarray, right: np.ndarray, order: int
) -> tuple[np.ndarray, np.ndarray]:
    """The nodes and the weights on each panel from `left` to `right`, with a row for each panel."""
    nodes, weights = _legendre(order)
    halves = (right - left)[:, None] / 2
    return left[:, None] + halves * (1 + nodes), halves * weights


@dataclass(frozen=True)
class Grid:
    """Nodes and weights for integrals in floats.

    A function is given by its values at the nodes, along the first axis; other axes are a batch.
    """

    nodes: np.ndarray
    weights: np.ndarray

    @classmethod
    def between(cls, edges: ArrayLike, order: int = 8) -> Self:
        """A Gauss-Legendre rule on each panel. Put an edge at each kink and jump."""
        ends = np.asarray(edges, float)
        widths = np.diff(ends)
        if not (widths.size and np.all(np.isfinite(widths) & (widths > 0))):
            raise InputError("A grid needs at least two edges, finite and increasing.")
        return cls(*map(np.ravel, gauss_legendre(ends[:-1], ends[1:], order)))

    @classmethod
    def over(cls, reach: float, width: float, order: int = 8) -> Self:
        """Equal panels on [-reach, reach], no wider than `width`, with an edge at 0."""
        return cls.between(np.linspace(-reach, reach, 2 * int(np.ceil(reach / width)) + 1), order)

    def plane(self) -> "Grid":
        """The product rule, with the two coordinates along the last axis of its nodes."""
        nodes = np.stack(np.meshgrid(self.nodes, self.nodes), axis=-1).reshape(-1, 2)
        return Grid(nodes, np.outer(self.weights, self.weights).ravel())

    def integral(self, values: np.ndarray) -> np.ndarray:
        return np.tensordot(self.weights, values, 1)

    def hellinger_squared(self, p: np.ndarray, q: np.ndarray) -> np.ndarray:
        return self.integral((np.sqrt(p) - np.sqrt(q)) ** 2)

    def log_ratio_moments(self, log_p: np.ndarray, log_q: np.ndarray) -> np.ndarray:
        """The first two moments of log(p/q) under p. The first is K."""
        p, log_ratio = np.exp(log_p), log_p - log_q
        return np.array([self.integral(p * log_ratio**k) for k in (1, 2)])


def even_grid(reach: float, step: float) -> Grid:
    """The trapezoidal rule on [-reach, reach], for integrands that are negligible at the ends."""
    count = round(reach / step)
    return Grid(step * np.arange(-count, count + 1), np.full(2 * count + 1, step))


def focused_grid(reach: float, focus: float, size: int) -> Grid:
    """The same rule in u, where x = `focus` sinh u. An even `size` puts no node at zero."""
    end = np.arcsinh(reach / focus)
    u, step = np.linspace(-end, end, size, retstep=True)
    return Grid(focus * np.sinh(u), focus * np.cosh(u) * step)


def settled(compute: Callable[[int], ArrayLike], order: int = 6) -> np.ndarray:
    """`compute(2 * order)`, provided that the rule of that `order` agrees to a share `SETTLED`."""
    coarse, fine = np.asarray(compute(order)), np.asarray(compute(2 * order))
    if not np.all(np.abs(fine - coarse) <= SETTLED * np.abs(fine)):
        raise Unresolved(f"Doubling the quadrature moved a value by over {SETTLED:.1%}.")
    return fine
