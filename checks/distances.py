"""Distances between densities, as the texts define them.

The squared Hellinger distance is h² = ∫(√p - √q)², without a factor 1/2. The total variation
distance is d_V = ∫|p - q|. The Kullback-Leibler divergence is K = ∫p log(p/q). The enclosures
are rigorous, for normal mixtures. A `Grid` gives the same in floats, for whole batches at once.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from symbvm.checks.evidence import Finding, Method
from symbvm.checks.exhibits import Table
from symbvm.checks.experiments.inequality import enclosed_at_most
from symbvm.errors import InputError
from symbvm.symbolic import Mixture, Unresolved, X, ball, ball_function, enclose, rational
from symbvm.symbolic.balls import Ball, Number

DIGITS = 7
SETTLED = 5e-3


def shifted(p: Mixture, distance: Number) -> Mixture:
    """The law of X + `distance`."""
    locations = [location + rational(distance) for location in p.locations]
    return Mixture(p.weights, locations, p.scales, name=f"{p.name} shifted by {distance}")


def symmetrised(p: Mixture) -> Mixture:
    """The average of p and its mirror image."""
    name = f"{p.name}, symmetrised"
    return Mixture(p.weights, p.locations, p.scales, symmetrised=True, name=name)


def hellinger_squared(p: Mixture, q: Mixture, digits: int = DIGITS) -> Ball:
    """A ball that holds h²(p, q), of radius about 10^-digits."""
    affinity = enclose(
        lambda x: ((p.log_pdf_ball(x) + q.log_pdf_ball(x)) / 2).exp(),
        tail=(p.pdf_envelope() * q.pdf_envelope()) ** 0.5,
        digits=digits,
    )
    return 2 - 2 * affinity


def kullback_leibler(p: Mixture, q: Mixture, digits: int = DIGITS) -> Ball:
    """A ball that holds K(p, q), the expectation under p of log(p/q)."""

    def integrand(x: Ball) -> Ball:
        log_p = p.log_pdf_ball(x)
        return log_p.exp() * (log_p - q.log_pdf_ball(x))

    tail = p.pdf_envelope() * (p.log_pdf_envelope() + q.log_pdf_envelope())
    return enclose(integrand, tail=tail, digits=digits)


def curvature(p: Mixture, q: Mixture, digits: int = DIGITS) -> Ball:
    """A ball that holds V, the second derivative of K(p, q) in a shift of q. It is I if q = p."""
    tail = p.pdf_envelope(1) * q.log_pdf_envelope(1)
    return enclose(lambda x: p.pdf_ball(x, 1) * q.log_pdf_ball(x, 1), tail=tail, digits=digits)


def total_variation(p: Mixture, q: Mixture, digits: int = 4) -> Ball:
    """A ball that holds d_V(p, q). Each digit costs more bisections where the densities cross."""
    if (p.weights, p.locations, p.scales) == (q.weights, q.locations, q.scales):
        return ball(0)
    size = ball_function(abs(X))
    tail = p.pdf_envelope() + q.pdf_envelope()
    return enclose(lambda x: size(p.pdf_ball(x) - q.pdf_ball(x)), tail=tail, digits=digits)


def each_at_most(label: str, cases: Mapping[str, tuple[Ball, Ball]]) -> Finding:
    """That in each named case the first ball lies below the second, with a table of the cases."""
    outcomes = [enclosed_at_most(name, *sides).holds for name, sides in cases.items()]
    holds = False if False in outcomes else True if outcomes and all(outcomes) else None
    rows = [(name, *(side.str(5) for side in sides)) for name, sides in cases.items()]
    marked = [(row, 1) for row, outcome in enumerate(outcomes) if not outcome]
    table = Table("The two sides", ("Case", "Left", "Right"), rows, marked)
    detail = f"It holds in {outcomes.count(True)} of {len(rows)} cases."
    return Finding(label, holds, Method.ENCLOSURE, detail, exhibits=[table])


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
        halves = np.diff(ends)[:, None] / 2
        if not (halves.size and np.all(np.isfinite(halves) & (halves > 0))):
            raise InputError("A grid needs at least two edges, finite and increasing.")
        nodes, weights = np.polynomial.legendre.leggauss(order)
        return cls((ends[:-1, None] + halves * (1 + nodes)).ravel(), (halves * weights).ravel())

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


def settled(compute: Callable[[int], ArrayLike], order: int = 6) -> np.ndarray:
    """`compute(2 * order)`, provided that the rule of that `order` agrees to a share `SETTLED`."""
    coarse, fine = np.asarray(compute(order)), np.asarray(compute(2 * order))
    if not np.all(np.abs(fine - coarse) <= SETTLED * np.abs(fine)):
        raise Unresolved(f"Doubling the quadrature moved a value by over {SETTLED:.1%}.")
    return fine
