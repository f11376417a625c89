"""Inequalities: proved for generic symbols, compared as balls, or certified over an interval."""

import heapq
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import sympy as sp
from flint import arb
from sympy.core.assumptions import check_assumptions
from sympy.polys.fields import sfield

from symbvm.checks.evidence import Finding, Method
from symbvm.errors import InputError

# Each symbol's closed range. An end may involve earlier symbols; the upper may be `sp.oo`.
Region = Mapping[sp.Symbol, tuple[Any, Any]]
BallFunction = Callable[[arb], arb]

_DISCONTINUOUS = (sp.floor, sp.ceiling, sp.sign, sp.Piecewise, sp.Heaviside)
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
    `lesser` may be an absolute value, and each side may have an exponential factor. A symbol
    that `region` leaves out ranges over all the real values that its assumptions allow.
    """
    lesser, greater = sp.S(lesser), sp.S(greater)
    margin = greater - lesser
    if margin.has(sp.Float):
        raise InputError(f"An exact proof needs exact numbers, and {margin} holds a float.")
    charts = list(
        _charts(margin.free_symbols.union(*(t.free_symbols for t in terms)), region or {})
    )
    if not margin.has(*_DISCONTINUOUS) and all(
        _is_at_most(lesser.xreplace(c), greater.xreplace(c), [term.xreplace(c) for term in terms])
        for c in charts
    ):
        if not margin.free_symbols:
            return Finding(label, True, Method.EXACT_INSTANCE, "By exact arithmetic.")
        detail = f"${sp.latex(lesser)} \\le {sp.latex(greater)}${_describe(region or {})}"
        return Finding(label, True, Method.ALGEBRA, f"{detail}: a sum of nonnegative terms.")
    for chart in charts:
        for point in _suspects(margin, chart):
            if _lies_in(point, region or {}) and margin.xreplace(point).is_negative:
                return _counterexample(label, lesser, greater, point)
    return Finding(label, None, Method.ALGEBRA, "Neither a proof nor a counterexample was found.")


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
    if isinstance(lesser, sp.Abs):
        return all(_is_at_most(sign * lesser.args[0], greater, terms) for sign in (1, -1))
    if all(map(_is_nonnegative, [*terms, greater - lesser - sp.Add(*terms)])):
        return True
    # a exp(u) ≤ b exp(v) if a ≤ b, 0 ≤ b and u ≤ v.
    (a, u), (b, v) = _split_exponential(lesser), _split_exponential(greater)
    return (u, v) != (0, 0) and _is_at_most(a, b) and _is_nonnegative(b) and _is_at_most(u, v)


def _split_exponential(expression: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    factors = sp.Mul.make_args(expression)
    rest = sp.Mul(*(factor for factor in factors if not isinstance(factor, sp.exp)))
    return rest, sp.Add(*(factor.exp for factor in factors if isinstance(factor, sp.exp)))


def _is_nonnegative(expression: sp.Expr) -> bool:
    if expression.is_Rational:
        return bool(expression >= 0)
    fraction = sfield(expression)[1]
    return not fraction or _sign(fraction.numer) * _sign(fraction.denom) > 0


def _sign(polynomial: Any) -> int:
    """1 or -1 if the polynomial never takes the other sign; 0 if that is not evident."""
    if not (polynomial.ring.domain.is_ZZ and all(g.is_real for g in polynomial.ring.symbols)):
        return 0
    if sign := _sign_of_terms(polynomial):
        return sign
    constant, factors = polynomial.factor_list()
    signs = [_sign_of_terms(factor) for factor, power in factors if power % 2]
    return int(np.prod([1 if constant > 0 else -1, *signs]))


def _sign_of_terms(polynomial: Any) -> int:
    signed = [i for i, symbol in enumerate(polynomial.ring.symbols) if not symbol.is_nonnegative]
    if any(powers[i] % 2 for powers in polynomial for i in signed):
        return 0
    signs = {1 if coefficient > 0 else -1 for coefficient in polynomial.values()}
    return signs.pop() if len(signs) == 1 else 0


def _suspects(margin: sp.Expr, chart: Mapping[sp.Symbol, sp.Expr]) -> Iterator[dict]:
    """A few simple points of the chart at which the margin is negative in floats."""
    if not chart:
        yield {}
        return
    parameters = sorted(
        set().union(*(v.free_symbols for v in chart.values())), key=sp.Dummy.sort_key
    )
    picks = np.random.default_rng(0).integers(len(_TRIAL_VALUES), size=(_TRIALS, len(parameters)))
    picks = np.unique(picks, axis=0)
    picks = picks[np.argsort(picks.sum(1), kind="stable")]
    with np.errstate(all="ignore"):
        evaluate = sp.lambdify(parameters, margin.xreplace(chart), ["scipy", "numpy"])
        values = np.broadcast_to(evaluate(*np.array(_TRIAL_VALUES, float)[picks.T]), len(picks))
    for pick in picks[np.isfinite(values) & (values < -1e-9)][:20]:
        at = {t: _TRIAL_VALUES[index] for t, index in zip(parameters, pick, strict=True)}
        yield {symbol: value.xreplace(at) for symbol, value in chart.items()}


def _lies_in(point: Mapping[sp.Symbol, sp.Expr], region: Region) -> bool:
    return all(check_assumptions(value, against=symbol) for symbol, value in point.items()) and all(
        sp.S(low).xreplace(point) <= sp.S(high).xreplace(point) for low, high in region.values()
    )


def _counterexample(label: str, lesser: sp.Expr, greater: sp.Expr, point: Mapping) -> Finding:
    left, right = lesser.xreplace(point), greater.xreplace(point)
    method = Method.EXACT_INSTANCE if (right - left).is_Rational else Method.NUMERIC
    where = ", ".join(f"${sp.latex(symbol)} = {sp.latex(v)}$" for symbol, v in point.items())
    reads = f"{float(left):.6g} ≤ {float(right):.6g}"
    return Finding(label, False, method, f"At {where} it reads {reads}." if point else reads)


def _describe(region: Region) -> str:
    ranges = [
        " \\le ".join(sp.latex(part) for part in (low, symbol, high) if part is not sp.oo)
        for symbol, (low, high) in region.items()
    ]
    return " for " + ", ".join(f"${text}$" for text in ranges) if ranges else ""


def enclosed_at_most(label: str, lesser: Any, greater: Any) -> Finding:
    """That `lesser` ≤ `greater`, given balls that hold them. Overlapping balls decide nothing."""
    lesser, greater = arb(lesser), arb(greater)
    holds = True if lesser <= greater else False if lesser > greater else None
    return Finding(label, holds, Method.ENCLOSURE, f"{lesser.str(10)} against {greater.str(10)}.")


@dataclass(frozen=True)
class Minimum:
    """A function is at least `floor` throughout an interval, and takes `value` at `where`."""

    floor: arb
    value: arb
    where: float


def minimum_on(
    function: BallFunction,
    low: float,
    high: float,
    *,
    slope: BallFunction | None = None,
    accuracy: float = 0.05,
    budget: int = 20_000,
) -> Minimum:
    """Bound the minimum over [low, high] to a relative `accuracy`, by branch and bound.

    `function` maps a ball to a ball that holds its image. `slope` does so for its derivative,
    and makes the bounds second order in the width. The ends are read as exact binary floats.
    """
    if not -np.inf < low <= high < np.inf:
        raise InputError(f"Branch and bound needs a finite interval, not [{low}, {high}].")

    def cell(left: float, right: float) -> tuple[arb, float, float]:
        ball, middle = arb(left).union(arb(right)), arb((left + right) / 2)
        images = [function(ball)]
        if slope:
            images.append(function(middle) + slope(ball) * (ball - middle))
        floors = [image.lower() for image in images if image.is_finite()]
        return max(floors, default=arb.neg_inf()), left, right

    def sample(x: float) -> tuple[arb, float, arb]:
        value = function(arb(x))
        return value.upper() if value.is_finite() else arb.pos_inf(), x, value

    best, cells = min(sample(low), sample(high)), [cell(low, high)]
    for _ in range(budget):
        floor, left, right = cells[0]
        middle = (left + right) / 2
        settled = best[0].is_finite() and best[0] - floor <= accuracy * abs(best[0])
        if settled or not left < middle < right:
            break
        best = min(best, sample(middle))
        heapq.heapreplace(cells, cell(left, middle))
        heapq.heappush(cells, cell(middle, right))
    return Minimum(cells[0][0], best[2], best[1])


def nonnegative_on(
    label: str, margin: BallFunction, low: float, high: float, **options: Any
) -> Finding:
    """That `margin` ≥ 0 throughout [low, high], or a certified point where it is negative.

    A margin that touches zero cannot be decided this way. `options` go to `minimum_on`.
    """
    found = minimum_on(margin, low, high, **options)
    holds = True if found.floor >= 0 else False if found.value < 0 else None
    detail = (
        f"On [{low:g}, {high:g}] the margin is at least {float(found.floor):.4g}; "
        f"it is {found.value.str(6)} at {found.where:.6g}."
    )
    return Finding(label, holds, Method.ENCLOSURE, detail)
