"""A function on the line, in pieces: its features, and its values in floats and in balls."""

import itertools
import math
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable
from fractions import Fraction
from functools import cached_property, partial, reduce

import numpy as np
from flint import arb, fmpq
from numpy.typing import ArrayLike

from symbvm.errors import InputError
from symbvm.symbolic.balls import Ball, ball, is_below, parts, precision, rational
from symbvm.symbolic.integration.mesh import End, Landmark, interior, mesh
from symbvm.symbolic.integration.quadrature import Batch
from symbvm.symbolic.pieces import Piece

_BLOCK = 4096  # points evaluated at once, so that a long formula's steps stay in the cache


class Curve(ABC):
    """All that can be said of a density without knowing its mass."""

    name: str

    @cached_property
    @abstractmethod
    def pieces(self) -> list[Piece]:
        """The formula as given, on the intervals between its kinks and jumps."""

    @cached_property
    def landmarks(self) -> tuple[Landmark, ...]:
        """The peaks, kinks and jumps, for `integral`."""
        return tuple(mark for piece in self.pieces for mark in piece.landmarks)

    @cached_property
    def reach(self) -> Fraction:
        """A distance that spans the density's features."""
        points = mesh(*self.support, self.landmarks)
        return points[-1] - points[0]

    @cached_property
    def finest(self) -> Fraction:
        """The width of the narrowest feature."""
        return rational(min([self.reach, *(mark.width for mark in self.landmarks)]))

    @cached_property
    def positive_intervals(self) -> list[tuple[End, End]]:
        return [(piece.lower, piece.upper) for piece in self.pieces if piece.formula != 0]

    @cached_property
    def gaps(self) -> list[tuple[End, End]]:
        """The intervals on which the density is 0."""
        ends = [-math.inf, *itertools.chain(*self.positive_intervals), math.inf]
        return [(a, b) for a, b in zip(ends[::2], ends[1::2], strict=True) if a < b]

    @property
    def support(self) -> tuple[End, End]:
        if not self.positive_intervals:
            raise InputError(f"{self.name} is 0 everywhere.")
        return self.positive_intervals[0][0], self.positive_intervals[-1][1]

    @cached_property
    def _joins(self) -> list[tuple[Piece, Piece]]:
        return list(itertools.pairwise(self.pieces))

    @property
    def is_analytic(self) -> bool:
        """Whether one elementary formula, without a singular point, holds on the whole line."""
        return not self._joins

    @cached_property
    def jumps(self) -> list[End]:
        return [left.upper for left, right in self._joins if not self._meet(left, right, 0)]

    def _meet(self, left: Piece, right: Piece, order: int) -> bool:
        return left.meets(right, order)

    @cached_property
    def zeros(self) -> list[Fraction]:
        """The single points inside the support at which the density falls to 0."""
        step = self.finest / 2**30
        lower, upper = self.support

        def height(x: Fraction) -> Ball:
            return self.shape_ball(ball(x), False, 0)

        def falls_to_zero(x: Fraction) -> bool:
            return is_below(
                lambda: (2 * height(x + step / 2**50), height(x + step)),
                f"{self.name} is 0 at x = {float(x):.6g}",
            )

        with precision(1024):
            # A landmark with a width may be the floor of a steep valley, and is known exactly.
            marks = {x for x, width, _ in self.landmarks if width == math.inf or not height(x) > 0}
        return sorted(x for x in marks if lower < x < upper and falls_to_zero(x))

    def is_smooth(self, order: int) -> bool:
        """Whether the density has continuous derivatives up to this order."""
        return all(self._meet(*join, k) for join in self._joins for k in range(order + 1))

    @property
    def irregularity(self) -> str:
        """Why the location model is not regular, if the density jumps; otherwise ""."""
        places = ", ".join(f"{float(jump):.6g}" for jump in self.jumps)
        return places and f"{self.name} jumps at x = {places}, so its location model is not regular"

    @property
    def anchor(self) -> Fraction:
        """A point among the density's features."""
        return self.landmarks[len(self.landmarks) // 2].position if self.landmarks else Fraction(0)

    def _mirrors(self, centre: Fraction) -> bool:
        def tolerance_and_gap(x: Fraction) -> tuple[Ball, Ball]:
            a, b = (self.shape_ball(ball(t), False, 0) for t in (x, 2 * centre - x))
            return (a + b) * 1e-20, abs(a - b)

        panels = itertools.pairwise(mesh(*self.support, self.landmarks))
        return not any(
            is_below(partial(tolerance_and_gap, interior(*panel)), f"{self.name} is symmetric")
            for panel in panels
        )

    def _score_moment_integrand(self, power: int) -> Batch:
        def integrand(xs: list[Ball]) -> list[Ball]:
            piece, *others = self._pieces_at(xs[0])
            # Too near a join to tell the side: the quadrature will try again with more precision.
            return [arb.nan()] * len(xs) if others else piece.score_moment(xs, power)

        return integrand

    @cached_property
    def is_even(self) -> bool:
        """Whether the formula is visibly even, so that half of the line will do."""
        return self.pieces == [piece.mirrored() for piece in reversed(self.pieces)]

    def shape_ball(self, z: Ball, logarithm: bool, order: int) -> Ball:
        """A derivative of the formula or of its logarithm, without dividing by the mass."""
        pieces = self.pieces
        if len(pieces) == 1:
            return pieces[0].on_ball(z, logarithm, order)
        real, imaginary = parts(z)
        met = self._pieces_at(real)
        if len(met) == 1:
            return met[0].on_ball(z, logarithm, order)
        if not imaginary.is_zero():
            return arb.nan()
        return reduce(arb.union, (piece.on_ball(real, logarithm, order) for piece in met))

    def vanishes_on(self, z: Ball) -> bool:
        """Whether the ball lies within one of the `gaps`."""
        return bool(self.gaps) and all(p.formula == 0 for p in self._pieces_at(parts(z)[0]))

    def with_slopes(self, xs: list[Ball]) -> list[tuple[Ball, Ball]]:
        """An analytic formula and its derivative, on many real balls."""
        (piece,) = self.pieces
        return piece.with_slopes(xs)

    def _pieces_at(self, x: Ball) -> list[Piece]:
        """The pieces that a real ball meets."""
        edges = self._edges
        first = bisect_left(edges, True, key=lambda edge: not x > edge)
        last = bisect_left(edges, True, first, key=lambda edge: x < edge)
        return self.pieces[first : last + 1]

    @cached_property
    def _edges(self) -> list[fmpq]:
        return [fmpq(*piece.upper.as_integer_ratio()) for piece in self.pieces[:-1]]

    def _on_floats(self, x: ArrayLike, logarithm: bool, order: int) -> np.ndarray:
        points = np.asarray(x, dtype=float)
        if len(self.pieces) == 1:
            return in_blocks(self.pieces[0].on_floats, points, logarithm, order)
        which = np.searchsorted([float(piece.upper) for piece in self.pieces[:-1]], points)
        values = np.empty(points.shape)
        for index in np.flatnonzero(np.bincount(np.ravel(which))):
            inside = which == index
            values[inside] = in_blocks(
                self.pieces[index].on_floats, points[inside], logarithm, order
            )
        return values


def in_blocks(f: Callable[..., np.ndarray], points: np.ndarray, *options: object) -> np.ndarray:
    """`f(points, *options)`, for an `f` that treats each point alone."""
    if points.size <= _BLOCK:
        return f(points, *options)
    blocks = np.array_split(points.ravel(), math.ceil(points.size / _BLOCK))
    return np.concatenate([f(block, *options) for block in blocks]).reshape(points.shape)
