"""That an analytic function of one variable is nonnegative on an open interval.

Near an end, where the function may vanish or be unbounded, its sign follows from that of a
derivative, by Rolle's theorem. Dividing by the coefficient of a logarithm or of an error function
first makes each derivative simpler than the last. The rest is covered by Taylor's theorem in balls.
"""

import heapq
from dataclasses import dataclass
from functools import cached_property

import sympy as sp
from flint import arb, fmpq

from symbvm.symbolic.proof.algebra.asymptotes import Approach
from symbvm.symbolic.proof.algebra.factors import factored, ratio_of
from symbvm.symbolic.proof.algebra.rewriting import constant_sign, derivative, is_transcendental
from symbvm.symbolic.proof.evaluation.arithmetic import (
    as_ball,
    fraction,
    halfway,
    sign_of,
    to_sympy,
)
from symbvm.symbolic.proof.evaluation.intervals import Interval, between, bounds, taylor_floor
from symbvm.symbolic.proof.evaluation.values import sharp_value, value_at

_RUNGS = (0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64, 100)
_MOST_DERIVATIVES = 40
_MOST_CELLS = 600

Germ = tuple[int, int]  # a sign, and the first rung from which it holds up to the end


@dataclass
class End:
    """The end that `approach` tends to, and rungs that lead there from the point `start`."""

    approach: Approach
    start: fmpq
    derivatives: int = 0

    @cached_property
    def rungs(self) -> list[fmpq]:
        point, side = self.approach.point, self.approach.side
        if point.is_infinite:
            return [self.start - side * (abs(self.start) + 1) * (2**j - 1) for j in _RUNGS]
        end = fraction(as_ball(sharp_value(point, {})))
        return [end + (self.start - end) / 2**j for j in _RUNGS]

    def beyond(self, rung: int) -> dict[sp.Symbol, Interval]:
        ends = (self.approach.point, to_sympy(self.rungs[rung]))
        return {self.approach.variable: between(*ends[:: self.approach.side])}

    def sign(self, f: sp.Expr, strict: bool) -> Germ | None:
        """Unless `strict`, the function may also be 0."""
        if not f.has(self.approach.variable):
            sign = constant_sign(f)
            return (sign, 0) if sign else (1, 0) if sign == 0 and not strict else None
        if f.is_positive:
            return 1, 0
        direct = self._by_bounds(f, strict)
        if direct and direct[1] <= 4:
            return direct
        constant, factors = factored(f)
        if not constant:
            return None if strict else (1, 0)
        if len(factors) == 1 and factors[0][1] == 1:
            germ = (
                direct
                or self._by_largest_term(factors[0][0])
                or self._by_slope(factors[0][0], strict)
            )
            return (
                germ
                if germ is None or germ is direct
                else (germ[0] * int(sp.sign(constant)), germ[1])
            )
        sign, rung = int(sp.sign(constant)), 0
        for factor, n in factors:
            if strict or n % 2 or n < 0:
                if not (germ := self.sign(factor, strict or n < 0)):
                    return direct
                sign, rung = sign * germ[0] ** abs(n), max(rung, germ[1])
        return sign, rung

    def _by_bounds(self, f: sp.Expr, strict: bool) -> Germ | None:
        def sign_beyond(rung: int) -> int:
            low, high = bounds(f, self.beyond(rung))
            return (low > 0) - (high < 0) if strict else 1 if low >= 0 else -(high <= 0)

        if not (sign := sign_beyond(len(_RUNGS) - 1)):
            return None
        return sign, next(rung for rung in range(len(_RUNGS)) if sign_beyond(rung) == sign)

    def _by_largest_term(self, f: sp.Expr) -> Germ | None:
        """A wave has no last turning point, so it must be outweighed."""
        if not (self.approach.point.is_infinite and f.is_Add and f.has(sp.sin, sp.cos)):
            return None
        for term in (term for term in f.args if not term.has(sp.sin, sp.cos)):
            rest = self._by_bounds(sp.Add(*(each / term for each in f.args)), strict=True)
            if rest and (lead := self.sign(term, strict=True)):
                return rest[0] * lead[0], max(rest[1], lead[1])
        return None

    def _by_slope(self, f: sp.Expr, strict: bool) -> Germ | None:
        self.derivatives += 1
        if self.derivatives > _MOST_DERIVATIVES or sp.count_ops(f) > 1500:
            return None
        x, divisor = self.approach.variable, leading_coefficient(f, self.approach.variable)
        if not (scale := self.sign(divisor, strict=True)):
            return None
        g = sp.Add(*(term / divisor for term in sp.Add.make_args(f)))
        if not (slope := self.sign(derivative(g, x), strict)):
            return None
        first = max(scale[1], slope[1])
        # The way in which g moves as x goes to the end.
        heading = -self.approach.side * slope[0]
        signs = [sign_of(sharp_value(g, {x: rung}, most_bits=512)) for rung in self.rungs[first:]]
        if heading in signs:
            return scale[0] * heading, first + signs.index(heading)
        limit = self.approach.witnessed_limit(g)
        if limit is not None and constant_sign(limit) in (0, -heading):
            return -scale[0] * heading, first
        return None


def leading_coefficient(f: sp.Expr, x: sp.Symbol) -> sp.Expr:
    """That of the most intricate part which differentiation removes, such as a logarithm."""
    ratio = ratio_of(f)
    parts = [leaf for leaf in ratio.leaves if leaf.has(x) and is_transcendental(leaf)]
    if not parts:
        return sp.S.One
    coefficients = ratio.coefficients(max(parts, key=lambda p: (sp.count_ops(p), str(p))))
    return coefficients[max(coefficients)]


def cover(f: sp.Expr, x: sp.Symbol, low: fmpq, high: fmpq, strict: bool) -> fmpq | None:
    """None if f ≥ 0 is shown on [low, high]. Otherwise the point at which that failed."""
    cells = [(arb(0), low, high)]
    for _ in range(_MOST_CELLS):
        if not cells:
            return None
        _, a, b = heapq.heappop(cells)
        span = arb(a).lower(), arb(b).upper()
        floor = bounds(f, {x: span})[0]
        if floor > 0 or (floor == 0 and not strict) or taylor_floor(f, x, *span) > 0:
            continue
        middle = halfway(a, b)
        value = as_ball(value_at(f, {x: middle}))
        if not value > 0 or b - a < (abs(a) + abs(b)) / 2**45:
            return middle
        for half in ((a, middle), (middle, b)):
            heapq.heappush(cells, (value.mid(), *half))
    return cells[0][1] if cells else None


def hard_point(f: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr, strict: bool) -> fmpq | bool:
    """True if f ≥ 0 is shown on (low, high), False if an end defeats it, or else where inside."""
    a, b = (fraction(as_ball(sharp_value(e, {}))) if e.is_finite else None for e in (low, high))
    if a is None or b is None:
        start = a + 1 if a is not None else b - 1 if b is not None else fmpq(0)
    else:
        start = (a + b) / 2
    reach = []
    for end in (End(Approach(x, low, 1), start), End(Approach(x, high, -1), start)):
        germ = end.sign(f, strict)
        if not germ or germ[0] < 0:
            return False
        reach.append(end.rungs[germ[1]])
    stuck = None if reach[0] == reach[1] else cover(f, x, reach[0], reach[1], strict)
    return True if stuck is None else stuck
