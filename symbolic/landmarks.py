"""Find where a formula has its features, however narrow or far away.

A scan of the formula's values can miss a peak. But an elementary function changes character only
where its argument is 0 or turns round, so those points of every argument are found instead, the
innermost first.
"""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np
import sympy as sp
from flint import arb, fmpq, fmpq_poly

from symbvm.symbolic.balls import FRACTION_BITS, Ball, ball, midpoint, precision, rational
from symbvm.symbolic.evaluation import (
    LogAbs,
    X,
    ball_function,
    constant_ball,
    differentiate,
    float_function,
    log_abs,
)
from symbvm.symbolic.quadrature import End, Landmark

_MAX_DEGREE = 24
_MAX_ZEROS = 64  # of one argument: those nearest to 0. Subdivision must find a longer wave's.
_COARSE_BITS = 128
_MAX_SCALE_BITS = 25_000
_DISTANCES = 2.0 ** np.arange(-200, 200, 0.25)


def landmarks(formula: sp.Expr, lower: End, upper: End) -> list[Landmark]:
    """The features of an elementary formula on an interval."""
    ends = [end for end in (lower, upper) if isinstance(end, Fraction)]
    widths: dict[Fraction, End] = dict.fromkeys(ends, math.inf)
    for argument, relative in dict.fromkeys(_arguments(formula)):
        turns = _turns(argument, lower, upper, list(widths))
        crossings = zeros(argument, lower, upper, [*widths, *turns]) if relative is not None else []
        for point in (*turns, *crossings, *ends):
            sharp = point in turns and _is_singular(argument, point, bool(relative))
            sharp |= bool(relative) and point in crossings
            width = math.inf if sharp else _width(argument, point, bool(relative))
            widths[point] = min(width, widths.get(point, math.inf))
    return [Landmark(*pair) for pair in sorted(widths.items())]


def _arguments(formula: sp.Expr) -> Iterator[tuple[sp.Expr, bool | None]]:
    """Each argument, and whether its relative change matters, as a base's does, or its absolute.

    The logarithm of a product counts too, with None: its zeros mean nothing.
    """
    for node in sp.postorder_traversal(formula):
        varying = [part for part in node.args if part.has_free(X)]
        if node.is_Mul or node.is_Pow:
            yield from ((part, True) for part in varying if part.is_Add or node.is_Pow)
            if len(varying) > 1:
                yield log_abs(node), None
        elif varying and not node.is_Add:
            yield varying[0], isinstance(node, sp.log | LogAbs)
    if formula.is_Add and polynomial(formula) is not None:
        yield formula, True


def polynomial(formula: sp.Expr) -> fmpq_poly | None:
    """The formula as a polynomial of modest degree, irrational coefficients rounded; or None."""
    if formula == X:
        return fmpq_poly([0, 1])
    if not formula.has_free(X):
        with precision(FRACTION_BITS):
            value = formula if formula.is_Rational else midpoint(constant_ball(formula))
        return fmpq_poly([fmpq(*rational(value).as_integer_ratio())])
    if formula.is_Pow and formula.exp.is_Integer and 0 < formula.exp <= _MAX_DEGREE:
        parts: list[Any] = [polynomial(formula.base)] * int(formula.exp)
    elif formula.is_Add or formula.is_Mul:
        parts = [polynomial(part) for part in formula.args]
    else:
        return None
    if any(part is None for part in parts):
        return None
    whole: fmpq_poly = sum(parts) if formula.is_Add else math.prod(parts)
    return whole if whole.degree() <= _MAX_DEGREE else None


def zeros(formula: sp.Expr, lower: End, upper: End, near: list[Fraction]) -> list[Fraction]:
    """Where the formula is 0 inside the interval; found by a scan outwards from each of `near`,
    unless it is a polynomial."""
    exact = polynomial(formula)
    found = _sign_changes(formula, lower, upper, near) if exact is None else _real_roots(exact)
    return sorted({point for point in found if lower < point < upper})


def _turns(formula: sp.Expr, lower: End, upper: End, near: list[Fraction]) -> list[Fraction]:
    exact = polynomial(formula)
    if exact is not None:
        return [point for point in _real_roots(exact.derivative()) if lower < point < upper]
    return list(_sign_changes(differentiate(formula), lower, upper, near, _COARSE_BITS))


def _real_roots(exact: fmpq_poly) -> Iterator[Fraction]:
    if exact.degree() < 1:
        return
    for factor, _ in exact.factor()[1]:
        if factor.degree() == 1:
            root = -factor[0] / factor[1]
            yield Fraction(int(root.p), int(root.q))
            continue
        with precision(FRACTION_BITS):
            roots = [root for root, _ in factor.complex_roots() if root.imag.is_zero()]
        yield from (rational(midpoint(root.real)) for root in roots)


def _sign_changes(
    formula: sp.Expr, lower: End, upper: End, near: list[Fraction], bits: int = FRACTION_BITS
) -> Iterator[Fraction]:
    centres = np.array([0.0, *map(float, near)])
    grid = np.unique(centres[:, None] + np.concatenate([-_DISTANCES, [0], _DISTANCES]))
    grid = grid[(float(lower) < grid) & (grid < float(upper))]
    signs = np.sign(float_function(formula)(grid))
    grid, signs = grid[np.abs(signs) == 1], signs[np.abs(signs) == 1]
    changes = np.flatnonzero(signs[:-1] != signs[1:])
    for i in sorted(changes, key=lambda i: abs(grid[i]))[:_MAX_ZEROS]:
        # Rounding can put a zero just outside its bracket.
        margin = Fraction(max(abs(grid[i]), abs(grid[i + 1]))) / 2**44
        root = _bisect(formula, Fraction(grid[i]) - margin, Fraction(grid[i + 1]) + margin, bits)
        if root is not None:
            yield root


def _bisect(formula: sp.Expr, start: Fraction, stop: Fraction, bits: int) -> Fraction | None:
    """The point where the sign changes, or None if floats only made it seem to."""
    f = ball_function(formula)
    with precision(bits + 64):
        low, high = ball(start), ball(stop)
        if not f(low) * f(high) < 0:
            return None
        sign = f(low).sgn()
        for step in range(bits):
            middle = ((low + high) / 2).mid()
            low, high = (middle, high) if f(middle) * sign > 0 else (low, middle)
            if step == _COARSE_BITS - 1:
                simple = rational(midpoint(middle)).limit_denominator(10**12)
                value = f(ball(simple))
                if start < simple < stop and not (value > 0 or value < 0):
                    return simple
    return rational(midpoint(middle))


def _is_singular(argument: sp.Expr, point: Fraction, relative: bool) -> bool:
    """Whether a turning point that bisection found may be a pole, or a double zero of a base."""
    with precision(2 * _COARSE_BITS):
        value = ball_function(argument)(ball(point) * arb(1, arb(2) ** (8 - _COARSE_BITS)))
    return polynomial(argument) is None and (not value.is_finite() or (relative and 0 in value))


def _width(argument: sp.Expr, point: Fraction, relative: bool) -> End:
    """Roughly, the distance over which the argument changes by 1 or by its own size."""
    f = ball_function(argument)
    with precision(1024):
        value = f(ball(point))
        if not value.is_finite() or (relative and value.contains(0)):
            return math.inf
        level = abs(value) if relative else arb(1)

        def changed(exponent: int) -> bool:
            step: Ball = arb(2) ** exponent
            with precision(_COARSE_BITS + max(1024, -exponent)):
                return any(abs(f(ball(point) + side) - value) > level for side in (step, -step))

        direction, exponent = -1 if changed(0) else 1, 0
        while abs(exponent) < _MAX_SCALE_BITS:
            following = exponent + direction * (1 + abs(exponent) // 32)
            if changed(following) == (direction > 0):
                return Fraction(2) ** min(exponent, following)
            exponent = following
    return math.inf
