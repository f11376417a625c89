"""Where a formula is 0 or turns round: exactly for a polynomial, and otherwise by a scan."""

import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from flint import arb, fmpq, fmpq_poly

from symbvm.symbolic.balls import FRACTION_BITS, Ball, ball, midpoint, precision, rational
from symbvm.symbolic.formulas.evaluation import (
    X,
    ball_function,
    constant_ball,
    differentiate,
    float_function,
)
from symbvm.symbolic.integration.mesh import End

COARSE_BITS = 128  # of a turning point
_MAX_DEGREE = 24
_DISTANCES = 2.0 ** np.r_[-1020:-200:4, -200:200:0.25, 200:1020:4]
_FAR_POINTS = [side * 2.0**2**k for k in range(2, 10) for side in (-1, 1)]
_PHASE_STEP, _MAX_PHASE = 0.2, 10_000  # in radians, of a scan along a wave


class Scan(NamedTuple):
    """A search of an interval, outwards from each point of `near`. It keeps the `most` roots that
    are nearest to `centre`."""

    lower: End
    upper: End
    near: Sequence[Fraction]
    centre: float = 0.0
    most: int = 64

    @np.errstate(invalid="ignore", over="ignore")
    def grid(self, formula: sp.Expr) -> np.ndarray:
        """Points that spread out geometrically, but keep pace with any wave about the centre."""
        centres = np.array([0.0, *map(float, self.near)])
        grid = np.unique(centres[:, None] + np.concatenate([-_DISTANCES, [0], _DISTANCES]))
        grid = np.unique(np.clip(grid, float(self.lower), float(self.upper)))
        for wave in waves(formula):
            phases = np.nan_to_num(np.abs(np.diff(float_function(wave.args[0])(grid))), posinf=0)
            order = np.maximum(grid[:-1] - self.centre, self.centre - grid[1:]).argsort()
            order = order[(phases[order].cumsum() < _MAX_PHASE) & (phases[order] > _PHASE_STEP)]
            counts = (np.minimum(phases, _MAX_PHASE) / _PHASE_STEP).astype(int) + 2
            fine = (np.linspace(grid[i], grid[i + 1], counts[i]) for i in order)
            grid = np.unique(np.concatenate([grid, *fine]))
        return grid[(float(self.lower) < grid) & (grid < float(self.upper))]


def waves(formula: sp.Expr) -> list[sp.Expr]:
    """The sines, cosines and tangents that vary with x."""
    return [wave for wave in sp.ordered(formula.atoms(sp.sin, sp.cos, sp.tan)) if wave.has_free(X)]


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


def zeros(formula: sp.Expr, scan: Scan) -> list[Fraction]:
    exact = polynomial(formula)
    found = _sign_changes(formula, scan, FRACTION_BITS) if exact is None else _real_roots(exact)
    return sorted({point for point in found if scan.lower < point < scan.upper})


def turns(formula: sp.Expr, scan: Scan) -> list[Fraction]:
    exact = polynomial(formula)
    if exact is not None:
        return [x for x in _real_roots(exact.derivative()) if scan.lower < x < scan.upper]
    return list(_sign_changes(differentiate(formula), scan, COARSE_BITS))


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


def _sign_changes(formula: sp.Expr, scan: Scan, bits: int) -> Iterator[Fraction]:
    grid = scan.grid(formula)
    signs = np.sign(float_function(formula)(grid))
    if bits > COARSE_BITS:  # floats lose a shallow dip to rounding, and a tail to underflow
        with precision(2 * COARSE_BITS):
            for i in np.flatnonzero(np.isin(grid, [*map(float, scan.near), *_FAR_POINTS])):
                value = ball_function(formula)(arb(grid[i]))
                signs[i] = (value > 0) - (value < 0)
    grid, signs = grid[np.abs(signs) == 1], signs[np.abs(signs) == 1]
    changes = np.flatnonzero(signs[:-1] != signs[1:])
    for i in sorted(changes, key=lambda i: abs(grid[i] - scan.centre))[: scan.most]:
        # Rounding can put a zero just outside its bracket.
        margin = Fraction(max(abs(grid[i]), abs(grid[i + 1]))) / 2**44
        for slack in (margin, 0):
            root = _bisect(formula, Fraction(grid[i]) - slack, Fraction(grid[i + 1]) + slack, bits)
            if root is not None:
                yield root
                break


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
            if step == COARSE_BITS - 1:
                simple = rational(midpoint(middle)).limit_denominator(10**12)
                value = f(ball(simple))
                if start < simple < stop and not (value > 0 or value < 0):
                    return simple
                if bits > COARSE_BITS and (root := _secant(f, low, high, bits)):
                    return root
    return rational(midpoint(middle))


def _secant(f: Callable[[Ball], Ball], low: Ball, high: Ball, bits: int) -> Fraction | None:
    """The rest of a root's bits in a few steps; None unless the sign does change there."""
    last, root = low, high
    for _ in range(10):
        value = f(root)
        if value.contains(0):
            break
        last, root = root, (root - value * (root - last) / (value - f(last))).mid()
    step = (high - low) * arb(2) ** (COARSE_BITS - bits)
    found = low < root < high and f(root - step) * f(root + step) < 0
    return rational(midpoint(root)) if found else None
