"""Inequalities: proved for generic symbols, or compared as balls."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import sympy as sp
from flint import arb
from sympy.core.assumptions import check_assumptions
from sympy.core.function import AppliedUndef

from symbvm.checks.engine.findings import Finding, Method
from symbvm.errors import InputError
from symbvm.exhibits import Table
from symbvm.symbolic import float_function, precision
from symbvm.symbolic.formulas.evaluation import constant_ball, exact
from symbvm.symbolic.proof.positivity import is_nonnegative

# Each symbol's closed, nonempty range. Ends may involve earlier symbols; the upper may be `sp.oo`.
Region = Mapping[sp.Symbol, tuple[Any, Any]]

# An abstract function is harmless too, since the proof holds whatever value it takes.
_CONTINUOUS = (sp.Abs, sp.exp, sp.log, sp.sin, sp.cos, sp.sinh, sp.cosh, sp.erf, AppliedUndef)
# Where a counterexample is sought, simplest first.
_TRIAL_VALUES = [sp.Rational(text) for text in ("1", "0", "3", "1/3", "7", "1/7", "63", "1/63")]
_TRIALS = 4000


def proved_at_most(
    label: str,
    lesser: Any,
    greater: Any,
    region: Region | None = None,
    *,
    terms: Sequence[sp.Expr] = (),
) -> Finding:
    """That `lesser` ≤ `greater` wherever both are defined in `region`, or a counterexample.

    The region is written as the image of positive parameters. The proof is that the difference
    is then a ratio of polynomials with coefficients of one sign, up to square factors. `terms`
    are further summands of the difference, such as squares, and are each checked in that way.
    `lesser` may hold absolute values, and each side may have an exponential factor. A symbol
    that `region` leaves out ranges over all the real values that its assumptions allow.
    """
    lesser, greater = sp.S(lesser), sp.S(greater)
    for part in (lesser, greater, *terms):
        if part.has(sp.Float):
            raise InputError(f"An exact proof needs exact numbers, and {part} holds a float.")
    margin = greater - lesser
    region = {symbol: tuple(map(exact, sp.S(ends))) for symbol, ends in (region or {}).items()}
    symbols = set().union(*(part.free_symbols for part in (lesser, greater, *terms)))
    region = _relevant(region, symbols)
    charts = list(_charts(symbols, region))
    if _is_continuous(margin) and all(
        _is_at_most(case.xreplace(c), greater.xreplace(c), [term.xreplace(c) for term in terms])
        for case in _cases(lesser, region)
        for c in charts
    ):
        detail = f"${sp.latex(lesser)} \\le {sp.latex(greater)}${_describe(region)}."
        return Finding(label, True, Method.ALGEBRA if symbols else Method.EXACT_INSTANCE, detail)
    if not symbols:
        return _at_point(label, lesser, greater, {})
    for point in (p for chart in charts for p in _suspects(margin, chart) if _lies_in(p, region)):
        if (found := _at_point(label, lesser, greater, point)).holds is False:
            return found
    return Finding(label, None, Method.ALGEBRA, "Neither a proof nor a counterexample was found.")


def _is_continuous(margin: sp.Expr) -> bool:
    """The charts miss the faces of the region, which only continuity can reach."""
    functions = all(isinstance(part, _CONTINUOUS) for part in margin.atoms(sp.Function))
    return functions and all(
        power.exp.is_number or power.base.is_positive for power in margin.atoms(sp.Pow)
    )


def _relevant(region: Region, symbols: set[sp.Symbol]) -> Region:
    """The ranges of the symbols, and of those that their ends involve."""
    kept = {symbol: ends for symbol, ends in region.items() if symbol in symbols}
    needed = symbols.union(*(sp.S(end).free_symbols for ends in kept.values() for end in ends))
    return kept if needed == symbols else _relevant(region, needed)


def _cases(expression: sp.Expr, region: Region) -> list[sp.Expr]:
    """The expression with each |e| read as e or -e, unless the charts fix the sign of e."""
    for absolute in sp.ordered(expression.atoms(sp.Abs)):
        inner = absolute.args[0]
        if inner in region or not inner.is_Symbol:
            branches = (expression.xreplace({absolute: sign * inner}) for sign in (1, -1))
            return [case for branch in branches for case in _cases(branch, region)]
    return [expression]


def _charts(symbols: set[sp.Symbol], region: Region) -> Iterator[dict[sp.Symbol, sp.Expr]]:
    """Substitutions by positive parameters, whose images together are dense in the region."""
    ends = [sp.S(end) for pair in region.values() for end in pair]
    free = sorted(symbols.union(*(end.free_symbols for end in ends)) - set(region), key=str)
    for signs in product(*((1,) if symbol.is_nonnegative else (1, -1) for symbol in free)):
        chart = {s: sign * sp.Dummy(positive=True) for s, sign in zip(free, signs, strict=True)}
        for symbol, pair in region.items():
            low, high = (sp.S(end).xreplace(chart) for end in pair)
            if low.has(-sp.oo, *region) or high.has(*region):
                raise InputError(f"{symbol} needs a finite lower end, and ends in earlier symbols.")
            t = sp.Dummy(positive=True)
            chart[symbol] = low + t if high is sp.oo else (low + high * t) / (1 + t)
        yield chart


def _is_at_most(lesser: sp.Expr, greater: sp.Expr, terms: Sequence[sp.Expr] = ()) -> bool:
    # a exp(u) ≤ b exp(v) if a ≤ b, 0 ≤ b and u ≤ v.
    (a, u), (b, v) = _split_exponential(lesser), _split_exponential(greater)
    if (u, v) != (0, 0) and is_nonnegative(b) and _is_at_most(a, b) and _is_at_most(u, v):
        return True
    return all(map(is_nonnegative, [*terms, greater - lesser - sp.Add(*terms)]))


def _split_exponential(expression: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    factors = sp.Mul.make_args(expression)
    rest = sp.Mul(*(factor for factor in factors if not isinstance(factor, sp.exp)))
    return rest, sp.Add(*(factor.exp for factor in factors if isinstance(factor, sp.exp)))


def _suspects(margin: sp.Expr, chart: Mapping[sp.Symbol, sp.Expr]) -> Iterator[dict]:
    """A few simple points of the chart at which the margin is negative in floats."""
    images = sp.Tuple(*chart.values())
    parameters = list(dict.fromkeys(t for t in sp.preorder_traversal(images) if t.is_Dummy))
    picks = np.random.default_rng(0).integers(len(_TRIAL_VALUES), size=(_TRIALS, len(parameters)))
    picks = np.unique(picks, axis=0)
    picks = picks[np.argsort(picks.sum(1), kind="stable")]
    trials = np.array(_TRIAL_VALUES, float)[picks.T]
    points = (float_function(image, *parameters)(*trials) for image in images)
    try:
        values = float_function(margin, *chart)(*points)
    except InputError:
        return  # An abstract function has no values to try.
    for pick in picks[np.isfinite(values) & (values < -1e-9)][:20]:
        at = {t: _TRIAL_VALUES[index] for t, index in zip(parameters, pick, strict=True)}
        yield {symbol: value.xreplace(at) for symbol, value in chart.items()}


def _lies_in(point: Mapping[sp.Symbol, sp.Expr], region: Region) -> bool:
    return all(check_assumptions(value, against=symbol) for symbol, value in point.items()) and all(
        sp.S(low).xreplace(point) <= sp.S(high).xreplace(point) for low, high in region.values()
    )


def _at_point(label: str, lesser: sp.Expr, greater: sp.Expr, point: Mapping) -> Finding:
    left, right = lesser.xreplace(point), greater.xreplace(point)
    where = ", ".join(f"${sp.latex(symbol)} = {sp.latex(v)}$" for symbol, v in point.items())
    if (right - left).is_Rational:
        holds: bool | None = bool(right - left >= 0)
        method = Method.EXACT_INSTANCE
    else:
        with precision(256):
            found = enclosed_at_most(label, constant_ball(left), constant_ball(right))
        holds, method = found.holds, found.method
    detail = f"{f'At {where} it' if point else 'It'} reads {float(left):.6g} ≤ {float(right):.6g}."
    return Finding(label, holds, method, detail)


def _describe(region: Region) -> str:
    ranges = [
        " \\le ".join(sp.latex(part) for part in (low, symbol, high) if part is not sp.oo)
        for symbol, (low, high) in region.items()
    ]
    return " for " + ", ".join(f"${text}$" for text in ranges) if ranges else ""


def integrable_tail(label: str, integrand: sp.Expr, variable: sp.Symbol) -> Finding:
    """That a polynomial times exp(a quadratic) is integrable towards +∞, for generic symbols."""
    factor, exponent = _split_exponential(sp.expand_power_base(integrand))
    polynomials = [part.as_poly(variable) for part in (factor, exponent)]
    if any(part is None for part in polynomials) or polynomials[1].degree() > 2:
        raise InputError(f"{integrand} is not a polynomial times the exponential of a quadratic.")
    square, linear = (sp.factor(polynomials[1].nth(power)) for power in (2, 1))
    grows = square.is_positive or (square.is_zero and linear.is_nonnegative)
    holds = (
        True if square.is_negative else False if grows and polynomials[0].LC().is_nonzero else None
    )
    v = sp.latex(variable)
    detail = (
        f"The integrand is a polynomial times $\\exp(a {v}^2 + b {v})$, $a = {sp.latex(square)}$."
    )
    return Finding(label, holds, Method.ALGEBRA, detail)


def enclosed_at_most(label: str, lesser: Any, greater: Any) -> Finding:
    """That `lesser` ≤ `greater`, given balls that hold them. Overlapping balls decide nothing."""
    lesser, greater = arb(lesser), arb(greater)
    holds = True if lesser <= greater else False if lesser > greater else None
    return Finding(label, holds, Method.ENCLOSURE, f"{lesser.str(10)} against {greater.str(10)}.")


def each_at_most(label: str, cases: Mapping[str, tuple[arb, arb]]) -> Finding:
    """That in each named case the first ball lies below the second, with a table of the cases."""
    outcomes = [enclosed_at_most(name, *sides).holds for name, sides in cases.items()]
    holds = False if False in outcomes else True if outcomes and all(outcomes) else None
    rows = [(name, *(side.str(5) for side in sides)) for name, sides in cases.items()]
    marked = [(row, 1) for row, outcome in enumerate(outcomes) if not outcome]
    table = Table("The two sides", ("Case", "Left", "Right"), rows, marked)
    detail = f"It holds in {outcomes.count(True)} of {len(rows)} cases."
    return Finding(label, holds, Method.ENCLOSURE, detail, exhibits=[table])
