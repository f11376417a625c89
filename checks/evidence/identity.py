"""Equalities: exact for generic symbols, between enclosures, or between numerical values."""

import itertools
import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import sympy as sp
from flint import arb
from sympy.core.assumptions import check_assumptions
from sympy.core.function import AppliedUndef

from symbvm.checks.engine.findings import Finding, Method
from symbvm.exhibits import Exhibit
from symbvm.symbolic import Estimate, ball, precision, within
from symbvm.symbolic.balls import Ball, Number

# Of the trial points. Two sides may agree near 1 and part further out or further in.
_SCALES = (1, 1, 1, 1, 30, sp.Rational(1, 30))
_DIGITS = 40
_CLOSED_FORMS = (sp.Sum, sp.Product, sp.Integral, sp.Limit)


def identical(
    label: str,
    left: Any,
    right: Any,
    *,
    seconds: float = 5,
    example: Mapping[Any, Any] | None = None,
    exhibits: Sequence[Exhibit] = (),
) -> Finding:
    """Whether two SymPy expressions, or matrices, are equal wherever both are defined.

    A false identity gets a counterexample in numbers. For that, `example` may fix some symbols, and
    must give each abstract function a `sympy.Lambda`. If SymPy does not settle it in `seconds`,
    agreement at a few points is reported as numerical evidence, unless a function is abstract.
    """
    difference = left - right
    gaps = list(difference) if isinstance(difference, sp.MatrixBase) else [sp.S(difference)]
    agreed, counterexample = within(seconds, _try_values, left, right, example or {}) or (0, "")
    proved = not counterexample and within(seconds, lambda: all(map(_vanishes, gaps)))
    # SymPy's closed form of a sum or an integral may fail at special values of its parameters.
    if not counterexample and (not proved or any(gap.has(*_CLOSED_FORMS) for gap in gaps)):
        counterexample = within(seconds / 5, _try_edges, left, right) or ""
    if counterexample:
        return Finding(label, False, Method.NUMERIC, counterexample, exhibits=exhibits)
    if within(seconds, lambda: any(map(_misleads, gaps))):
        detail = "SymPy may integrate across a pole, or take the wrong branch in a limit."
        return Finding(label, None, Method.ALGEBRA, detail, exhibits=exhibits)
    if proved:
        detail = "The difference simplifies to 0."
        return Finding(label, True, Method.ALGEBRA, detail, exhibits=exhibits)
    if any(gap.atoms(AppliedUndef) for gap in gaps):
        return Finding(label, None, Method.ALGEBRA, "SymPy did not settle it.", exhibits=exhibits)
    detail = f"SymPy did not settle it; {agreed} trial values agree to {_DIGITS - 10} digits."
    return Finding(label, True if agreed else None, Method.NUMERIC, detail, exhibits=exhibits)


def forms_identical(label: str, left: sp.MatrixExpr, right: sp.MatrixExpr) -> Finding:
    """That two 1 × 1 products of matrices are equal, whatever the sizes of their factors."""
    gap = left - right
    # A 1 × 1 matrix equals its transpose.
    doubled = (gap + gap.T).doit().expand().doit()
    detail = f"Twice the difference expands to ${sp.latex(doubled)}$."
    return Finding(label, doubled.is_ZeroMatrix or None, Method.ALGEBRA, detail)


def _differ(a: sp.Expr, b: sp.Expr) -> bool:
    """Whether the gap is beyond rounding. Where terms cancel, SymPy's floats carry fewer bits."""
    rounding = sum(
        abs(part) * sp.Float(2) ** (32 - part._prec)
        for side in (a, b)
        for part in side.atoms(sp.Float)
    )
    return bool(abs(a - b) > rounding)


def _vanishes(gap: sp.Expr) -> bool:
    gap = gap.doit()
    return any(rewrite(gap) == 0 for rewrite in (sp.expand, _numerator, sp.simplify))


def _misleads(gap: sp.Expr) -> bool:
    """Whether it holds a limit or an integral of a kind that SymPy is known to get wrong."""
    for integral in gap.atoms(sp.Integral):
        variable, *ends = integral.limits[0]
        if len(ends) == 2 and integral.free_symbols:
            with suppress(NotImplementedError, TypeError, ValueError):
                if sp.singularities(integral.function, variable, sp.Interval.open(*ends)):
                    return True
    return any(limit.has(sp.Piecewise) for limit in gap.atoms(sp.Limit))


def _numerator(gap: sp.Expr) -> sp.Expr:
    return sp.expand(sp.together(gap).as_numer_denom()[0])


def _try_values(left: Any, right: Any, example: Mapping[Any, Any]) -> tuple[int, str]:
    """How many trial values agree, and a counterexample if one is met.

    Agreement at the values that `example` fixes says little, so other values follow them.
    """
    functions = {key: value for key, value in example.items() if not isinstance(key, sp.Symbol)}
    agreed = 0
    for fixed in [example] if functions == example else [example, functions]:
        for point, a, b in _trials(left, right, fixed):
            if _differ(a, b):
                return agreed, _counterexample(point, a, b)
            agreed += 1
    return agreed, ""


def _try_edges(left: Any, right: Any) -> str:
    """A counterexample with one symbol at 0, beside a number in the formulas, far out, or equal to
    another."""
    both = sp.Tuple(*sp.ImmutableMatrix([left]), *sp.ImmutableMatrix([right]))
    numbers = sorted({abs(n) for n in both.atoms(sp.Rational) if abs(n) < 10**4} | {sp.S.Zero})
    # Whole numbers are kept small, as a tower of exact powers cannot be interrupted.
    sizes = [n + step if n <= 20 else n + sp.S.Half for step in (0, 1) for n in numbers]
    values = dict.fromkeys(s * size for size in (*sizes, sp.Rational(2001, 2)) for s in (1, -1))
    symbols = sorted(both.free_symbols, key=str)
    calls = both.atoms(AppliedUndef) if both.has(*_CLOSED_FORMS) else ()
    ones = {call: sp.S.One for call in calls if check_assumptions(1, against=call)}
    left, right = (sp.ImmutableMatrix([side]).xreplace(ones) for side in (left, right))
    for value, symbol in itertools.product([*values, *symbols], symbols):
        if symbol.is_Symbol and value != symbol and check_assumptions(value, against=symbol):
            with suppress(ArithmeticError, TypeError, ValueError):  # a side is undefined there
                for point, a, b in _trials(left, right, {symbol: value}, _SCALES[:1]):
                    if _differ(a, b):
                        return _counterexample(ones | point, a, b)
    return ""


def _counterexample(point: Mapping[Any, Any], a: sp.Expr, b: sp.Expr) -> str:
    where = ", ".join(f"${sp.latex(key)} = {sp.latex(point[key])}$" for key in point)
    sides = f"{a.evalf(8)} against {b.evalf(8)}"
    return f"{sides}, at {where}." if where else f"{sides}."


def _trials(
    left: Any, right: Any, example: Mapping[Any, Any], scales: Sequence[Any] = _SCALES
) -> Iterator[tuple[dict, Any, Any]]:
    """Both sides, entry by entry, at fixed points that respect the symbols' assumptions."""
    sides = [sp.ImmutableMatrix([side]).subs(example).doit() for side in (left, right)]
    symbols = sorted(sides[0].free_symbols | sides[1].free_symbols, key=str)
    entries = [pair for pair in zip(*sides, strict=True) if not sp.Tuple(*pair).has(AppliedUndef)]
    choose = random.Random(0)
    sums = any(sp.ImmutableMatrix([side]).has(*_CLOSED_FORMS) for side in (left, right))
    for scale in scales if symbols else scales[:1]:
        point = {symbol: _value_for(symbol, choose, scale) for symbol in symbols}
        for pair in entries:
            a, b = (_at(side, point).evalf(_DIGITS) for side in pair)
            finite = [
                all(part.is_Number and part.is_finite for part in z.as_real_imag()) for z in (a, b)
            ]
            if all(finite) or (sums and any(finite) and {a, b} & {sp.oo, -sp.oo}):
                yield {**example, **point}, a, b


def _at(formula: sp.Expr, point: Mapping[sp.Symbol, sp.Rational]) -> sp.Expr:
    """`xreplace` is many times faster than `subs`, but would replace bound variables too."""
    nodes = sp.preorder_traversal(formula)
    binds = any(hasattr(node, "variables") for node in nodes)
    return formula.subs(point) if binds else formula.xreplace(point)


def _value_for(symbol: sp.Symbol, choose: random.Random, scale: sp.Rational) -> sp.Rational:
    size = sp.Integer(choose.randint(2, 7) if scale >= 1 else 1)
    if symbol.is_even or symbol.is_odd:
        size = 2 * size + bool(symbol.is_odd)
    elif not symbol.is_integer:
        size = scale * sp.Rational(choose.randint(2, 19), 10)
    if symbol.is_nonnegative or symbol.is_nonpositive:
        return size if symbol.is_nonnegative else -size
    return choose.choice([-1, 1]) * size


def enclosures_agree(
    label: str,
    left: Ball | Number,
    right: Ball | Number,
    *,
    width: float = 1e-10,
    exhibits: Sequence[Exhibit] = (),
) -> Finding:
    """Whether two rigorous balls overlap. It is undecided unless they also pin the difference to
    `width`, relative to their size if that is above 1: wide balls overlap whatever the truth."""
    with precision(1024):
        a, b = ball(left), ball(right)
        gap = a - b
        narrow = gap.is_finite() and gap.rad() <= width * arb(1).max(abs(a.mid()))
        holds = False if gap != 0 else True if narrow else None
        detail = f"{_shown(a)} against {_shown(b)}: they differ by {_gap(gap)}."
    return Finding(label, holds, Method.ENCLOSURE, detail, exhibits=exhibits)


def values_agree(
    label: str,
    left: Estimate | Number,
    right: Estimate | Number,
    *,
    error: float = 0.0,
    width: float = 1e-6,
    exhibits: Sequence[Exhibit] = (),
) -> Finding:
    """Whether two numerical values agree within their errors, plus `error` for a side that is a
    plain float. It is undecided if the errors are above `width`, as in `enclosures_agree`."""
    with precision(1024):
        a, b = (side.ball if isinstance(side, Estimate) else ball(side) for side in (left, right))
        finding = enclosures_agree(label, a + arb(0, error), b, width=width, exhibits=exhibits)
    return replace(finding, method=Method.NUMERIC)


def _shown(x: Ball) -> str:
    return "0" if x.contains(0) and x.rad() < 1e-9 else x.mid().str(12, radius=False)


def _gap(gap: Ball) -> str:
    if gap.contains(0):
        return f"at most {float(gap.abs_upper()):.1e}"
    return f"{float(gap):.6g} ± {float(gap.rad()):.1e}"
