"""Cover the logarithm of a function with polynomials, and with power laws where they cannot reach.

Next to a singular point, and far out in a tail, the logarithm is continued as A + B d^β, or
A + B log d, in the distance d. Three values fix the constants.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from flint import arb
from numpy.polynomial import Chebyshev, chebyshev

from symbvm.symbolic.balls import Ball, Unresolved, ball, rational
from symbvm.symbolic.formulas.evaluation import X
from symbvm.symbolic.from_values.mass_search import MassSearch, simplest
from symbvm.symbolic.integration.mesh import End, Landmark, as_end
from symbvm.symbolic.pieces import Piece

_MOST_BREAKS = 24


class Accuracy(NamedTuple):
    """`misfit` is allowed in the logarithm. Polynomials reach to within 2^-`octaves` scales of a
    singular point, and as far out, or until the logarithm has fallen by `depth`."""

    misfit: float
    depth: float
    octaves: int = 24
    degree: int = 20


@dataclass(frozen=True)
class ChebyshevPiece(Piece):
    """The exponential of a Chebyshev series."""

    coefficients: tuple[float, ...] = ()

    @cached_property
    def _middle(self) -> Fraction:
        return rational(self.lower + self.upper) / 2

    @cached_property
    def _logs(self) -> list[list[float]]:
        """The series of the logarithm and of two derivatives."""
        stretch = 2 / float(self.upper - self.lower)
        return [chebyshev.chebder(self.coefficients, k, stretch).tolist() for k in range(3)]

    @cached_property
    def landmarks(self) -> list[Landmark]:
        t = np.linspace(-1, 1, 17)
        slopes, bends = (chebyshev.chebval(t, series) for series in self._logs[1:])
        peaks = np.flatnonzero((slopes[:-1] * slopes[1:] <= 0) & (bends[1:] < 0))
        half = rational(self.upper - self.lower) / 2
        return [
            Landmark(self._middle + half * Fraction(t[i]), Fraction((-bends[i]) ** -0.5))
            for i in peaks + 1
        ]

    @cached_property
    def _half(self) -> float:
        return float(self.upper - self.lower) / 2

    def _log(self, offset: float | np.ndarray, order: int) -> Any:
        if order > 2:
            raise Unresolved("A function's values give only two derivatives.")
        return chebyshev.chebval(offset / self._half, self._logs[order])

    def on_ball(self, z: Ball, logarithm: bool, order: int) -> Ball:
        offset = float(z - ball(self._middle))
        if logarithm:
            return arb(self._log(offset, order))
        return arb(self._log(offset, 0)).exp() * float(self._factor(offset, order))

    def on_floats(self, x: np.ndarray, logarithm: bool, order: int) -> np.ndarray:
        offset = x - float(self._middle)
        if logarithm:
            return np.asarray(self._log(offset, order))
        return np.exp(self._log(offset, 0)) * self._factor(offset, order)

    def _factor(self, offset: float | np.ndarray, order: int) -> float | np.ndarray:
        """A derivative of the function, over the function."""
        if order < 2:
            return self._log(offset, 1) if order else 1.0
        return self._log(offset, order) + self._log(offset, 1) ** 2


class _Break(Exception):
    """No polynomial fits this short interval."""


def cover(search: MassSearch, accuracy: Accuracy) -> tuple[list[Piece], list[float]]:
    """Pieces for the whole line, and the points at which the function may not be smooth: those
    given, and any that the fit runs into."""
    breaks = set(search.breaks)
    while len(breaks) <= len(search.breaks) + _MOST_BREAKS:
        fitter = _Fitter(search, accuracy, sorted(breaks))
        try:
            return list(fitter.pieces()), sorted(breaks)
        except _Break as rough:
            found = fitter.locate(*rough.args)
        if found in breaks:
            break
        breaks.add(found)
    raise Unresolved(
        f"No smooth curve fits the function near x = {found:.6g}. Its values may be noisy, or may "
        "underflow, or it has many kinks: give its breakpoints, or its logarithm, or a formula."
    )


@dataclass(frozen=True)
class _Fitter:
    search: MassSearch
    accuracy: Accuracy
    breaks: list[float]

    @property
    def floor(self) -> float:
        return self.search.level - self.accuracy.depth

    def pieces(self) -> Iterator[Piece]:
        far = self.search.scale * 2**self.accuracy.octaves
        first, last = (self.search.extent(side, self.floor, far) for side in (-1, 1))
        for end, is_edge in (first, last):
            if is_edge and not any(abs(end - x) <= 1e-12 * self.search.scale for x in self.breaks):
                raise _Break(end, end)
        inner = [x for x in (self.search.centre, *self.breaks) if first[0] < x < last[0]]
        yield from reversed(self._beyond(*first, -1))
        for start, stop in itertools.pairwise(sorted({first[0], *inner, last[0]})):
            yield from self._between(start, stop, True)
        yield from self._beyond(*last, 1)

    def _beyond(self, end: float, is_edge: bool, side: int) -> list[Piece]:
        """Outwards from `end`: a tail to the end of the support, and then 0."""
        start = rational(end)
        stop = start if is_edge else as_end(self.search.support[side > 0])
        outside = (
            [Piece(*_in_order(stop, side * math.inf), sp.S.Zero)] if math.isfinite(stop) else []
        )
        if is_edge:
            return outside
        # The three values must all lie on the last slope, however steep it is.
        centre = self.search.centre
        fall = np.ptp(self.search.log(centre + (end - centre) * np.array([1, 1 - 1e-6])))
        ratio = 1 - 2e-6 / max(fall, 2e-5)
        return [self._power_law(*_in_order(start, stop), centre, end, ratio), *outside]

    def _between(self, start: float, stop: float, whole: bool = False) -> Iterator[Piece]:
        ends = rational(start), rational(stop)
        width = (stop - start) / self.search.scale
        singular = [(a, b) for a, b in ((start, stop), (stop, start)) if a in self.breaks]
        misfit, series = self._fit(start, stop)
        if whole and len(singular) == 2 and self.search.vanishes(start, stop):
            yield Piece(*ends, sp.S.Zero)
        # A short enough polynomial would fit a cusp too, but not its slope.
        elif misfit <= 1 and (whole or not singular or width > 2**-10):
            yield ChebyshevPiece(*ends, X, coefficients=series)
        elif singular and (width < 2**-self.accuracy.octaves or self._is_spent(*singular[0])):
            yield self._power_law(*ends, *singular[0], 2)
        elif not singular and width < 2**-18:
            raise _Break(start, stop)
        else:
            middle = (start + stop) / 2
            yield from self._between(start, middle)
            yield from self._between(middle, stop)

    def _is_spent(self, point: float, edge: float) -> bool:
        """Whether the function has all but vanished from `edge` to `point`."""
        logs = self.search.log(point + (edge - point) * 0.5 ** np.arange(40))
        logs = np.r_[logs, self.search.between(*sorted((point, edge)))[1]]
        return bool(logs[0] > -np.inf and not np.any(logs > self.floor))

    def _fit(self, start: float, stop: float) -> tuple[float, tuple[float, ...]]:
        """The misfit, over what is allowed, at fresh points, the ends and the search's points."""
        degree, middle, half = self.accuracy.degree, (start + stop) / 2, (stop - start) / 2
        ends = [end for end in (start, stop) if end not in self.breaks]
        x = np.r_[middle + half * chebyshev.chebpts1(2 * degree + 2), ends]
        logs = self.search.log(x)
        if not np.isfinite(logs).all() or np.unique(x).size < x.size:
            return math.inf, ()
        series = chebyshev.chebfit((x - middle) / half, logs - logs[0], degree)
        series[0] += logs[0]
        seen, seen_logs = self.search.between(x.min(), x.max())
        gaps = Chebyshev(series)((np.r_[x, seen] - middle) / half) - np.r_[logs, seen_logs]
        rounding = 20 * math.ulp(max(abs(start), abs(stop))) * np.ptp(logs) / half
        allowed = self.accuracy.misfit * max(1, np.abs(logs).max() / 10) + rounding
        return float(np.abs(gaps).max() / allowed), tuple(series)

    def locate(self, start: float, stop: float) -> float:
        """Close in on the kink, jump or singular point in an interval that no polynomial fits."""
        start, stop = 2 * start - stop, 2 * stop - start
        while stop - start > 64 * math.ulp(max(abs(start), abs(stop), self.search.scale / 1e6)):
            x = np.linspace(start, stop, 9)
            logs = np.nan_to_num(self.search.log(x), neginf=-1e9, posinf=1e9)
            bends = np.abs(np.diff(logs, 2))
            if bends.max() < 1e-14 * max(1, np.abs(logs).min()):
                break
            worst = bends.argmax()
            start, stop = x[worst], x[worst + 2]
        return simplest((start + stop) / 2, stop - start)

    def _power_law(self, lower: End, upper: End, origin: float, edge: float, ratio: float) -> Piece:
        """Through `edge`, and at `ratio` and `ratio`² times its distance from `origin`."""
        logs = self.search.log(origin + (edge - origin) * ratio ** np.arange(3.0))
        if not np.isfinite(logs).all():
            raise _Break(edge, edge)
        first, second = np.diff(logs)
        distance = (X - rational(origin)) / (rational(edge) - rational(origin))
        height = sp.exp(rational(logs[0]))
        if abs(first) < 10 * self.accuracy.misfit:
            return Piece(lower, upper, height)
        if first * second <= 0:
            raise _Break(edge, edge)
        beta = math.log(second / first, ratio)
        if abs(beta) < 1e-3:
            return Piece(lower, upper, height * distance ** _snapped(first / math.log(ratio)))
        power = _snapped(beta)
        size = rational(first / (ratio ** float(power) - 1))
        return Piece(lower, upper, height * sp.exp(size * (distance**power - 1)))


def _in_order(a: End, b: End) -> tuple[End, End]:
    return min(a, b), max(a, b)


def _snapped(exponent: float) -> sp.Number:
    """Whether an integral converges can turn on an exponent's being exactly 1, or 1/2."""
    halves = round(2 * exponent)
    close = abs(exponent - halves / 2) < 2e-5
    return sp.Rational(halves, 2) if close else sp.Float(exponent, 30)
