"""A density on the line: its formula, its values, its draws and its integrals."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp
from flint import arb
from numpy.typing import ArrayLike

from symbvm.errors import InputError
from symbvm.symbolic import balls
from symbvm.symbolic.balls import Ball, Number, ball, bits_for, precision
from symbvm.symbolic.estimate import Estimate
from symbvm.symbolic.evaluation import X
from symbvm.symbolic.parsing import parse
from symbvm.symbolic.pieces import Piece, split
from symbvm.symbolic.quadrature import Divergent, End, Integrand, Landmark, as_end, integral

if TYPE_CHECKING:
    from symbvm.symbolic.mixture import Mixture

Shape = int | tuple[int, ...]
Sampler = Callable[[np.random.Generator, Shape], np.ndarray]


class Density:
    """A density, from a formula in x, a SymPy expression or a `scipy.stats` distribution.

    The formula is taken to be 0 outside `support`. It is divided by its mass, unless `normalised`
    vouches that the mass is exactly 1. `sampler(rng, size)` replaces the numerical inversion that
    `draw` would use.
    """

    def __init__(
        self,
        source: Any,
        *,
        support: tuple[Number, Number] = (-math.inf, math.inf),
        name: str = "",
        normalised: bool = False,
        sampler: Sampler | None = None,
    ) -> None:
        self._given = parse(source) if isinstance(source, str) else source
        self._limits = as_end(support[0]), as_end(support[1])
        self.name = name or str(source)
        self._normalised, self._sampler = normalised, sampler
        self._masses: dict[int, Estimate] = {}

    @staticmethod
    def mixture(
        weights: Sequence[Number],
        locations: Sequence[Number],
        scales: Sequence[Number] | Number = 1,
        *,
        symmetrised: bool = False,
        name: str = "",
    ) -> "Mixture":
        """The normal mixture Σ w N(z, s²), or if `symmetrised`, Σ w [N(z, s²) + N(-z, s²)] / 2."""
        from symbvm.symbolic.mixture import Mixture

        return Mixture(weights, locations, scales, symmetrised=symmetrised, name=name)

    def __repr__(self) -> str:
        return f"Density({self.name!r})"

    @cached_property
    def formula(self) -> sp.Expr:
        """The density as a SymPy expression in `symbolic.X`."""
        lower, upper = self._limits
        inside = sp.And(X > sp.S(lower), X < sp.S(upper))
        formula = sp.Piecewise((self._given, inside), (0, True))
        return (
            formula if self.mass().ball.contains(1) else formula / sp.Float(self.mass().value, 30)
        )

    @cached_property
    def pieces(self) -> list[Piece]:
        """The formula as given, on the intervals between its kinks and jumps."""
        return split(self._given, *self._limits)

    @cached_property
    def landmarks(self) -> tuple[Landmark, ...]:
        """The peaks, kinks and jumps, for `integral`."""
        return tuple(mark for piece in self.pieces for mark in piece.landmarks)

    @cached_property
    def support(self) -> tuple[End, End]:
        positive = [piece for piece in self.pieces if piece.formula != 0]
        if not positive:
            raise InputError(f"{self.name} is 0 everywhere.")
        return positive[0].lower, positive[-1].upper

    def pdf(self, x: ArrayLike, order: int = 0) -> np.ndarray:
        """The density, or its derivative of the given order."""
        return self._on_floats(x, False, order) / float(self.mass())

    def log_pdf(self, x: ArrayLike, order: int = 0) -> np.ndarray:
        """The log-density or its derivative, also far out where the density underflows."""
        return self._on_floats(x, True, order) - (0 if order else float(self.mass().ball.log()))

    def score(self, x: ArrayLike) -> np.ndarray:
        """The score for location, -p'/p."""
        return -self.log_pdf(x, 1)

    def draw(self, rng: np.random.Generator, size: Shape) -> np.ndarray:
        assert self._sampler
        return self._sampler(rng, size)

    def pdf_ball(self, z: Ball, order: int = 0) -> Ball:
        """`pdf` on a real or complex Arb ball, at the working precision."""
        value = self.shape_ball(z, False, order)
        return value if self._normalised else value / self.mass().ball

    def log_pdf_ball(self, z: Ball, order: int = 0) -> Ball:
        """`log_pdf` on a real or complex Arb ball, at the working precision."""
        value = self.shape_ball(z, True, order)
        return value if order or self._normalised else value - balls.log(self.mass().ball)

    def shape_ball(self, z: Ball, logarithm: bool, order: int) -> Ball:
        """A derivative of the formula as given, or of its logarithm, without dividing by the mass."""
        pieces = self.pieces
        if len(pieces) == 1:
            return pieces[0].on_ball(z, logarithm, order)
        x, edges = z.real, [ball(piece.upper) for piece in pieces[:-1]]
        met = pieces[
            sum(x > edge for edge in edges) : len(pieces) - sum(x < edge for edge in edges)
        ]
        if len(met) == 1:
            return met[0].on_ball(z, logarithm, order)
        if not z.imag.is_zero():
            return arb.nan()
        return reduce(arb.union, (piece.on_ball(x, logarithm, order) for piece in met))

    def _on_floats(self, x: ArrayLike, logarithm: bool, order: int) -> np.ndarray:
        points = np.asarray(x, dtype=float)
        if len(self.pieces) == 1:
            return self.pieces[0].on_floats(points, logarithm, order)
        which = np.searchsorted([float(piece.upper) for piece in self.pieces[:-1]], points)
        values = np.empty(points.shape)
        for index, piece in enumerate(self.pieces):
            values[which == index] = piece.on_floats(points[which == index], logarithm, order)
        return values

    def mass(self, digits: int = 30) -> Estimate:
        """The integral of the formula as given."""
        if self._normalised:
            return Estimate.of(arb(1))
        if digits not in self._masses:
            self._masses[digits] = self._weighted(lambda x: 1, (), digits + 1, 0)
        return self._masses[digits]

    def expectation(
        self,
        f: Integrand,
        *,
        landmarks: Iterable[Landmark] = (),
        digits: int = 30,
        cancelling: int = 0,
    ) -> Estimate:
        """E f(X), for an `f` from balls to balls with its own `landmarks`; see `integral`."""
        total = self._weighted(f, landmarks, digits, cancelling)
        with precision(bits_for(digits)):
            return Estimate.of(total.ball / self.mass(digits).ball)

    def _weighted(
        self, f: Integrand, landmarks: Iterable[Landmark], digits: int, cancelling: int
    ) -> Estimate:
        def integrand(x: Ball) -> Ball:
            weight = self.shape_ball(x, False, 0)
            return weight if weight.is_zero() else weight * f(x)

        marks = (*self.landmarks, *landmarks)
        return integral(
            integrand, *self.support, landmarks=marks, digits=digits, cancelling=cancelling
        )

    def information(self, digits: int = 30) -> Estimate:
        """The Fisher information for location."""
        return self.expectation(lambda x: balls.power(self.log_pdf_ball(x, 1), 2), digits=digits)

    def variance(self, digits: int = 30) -> Estimate:
        mean = self.expectation(lambda x: x, digits=digits).ball
        return self.expectation(lambda x: balls.power(x - mean, 2), digits=digits)
