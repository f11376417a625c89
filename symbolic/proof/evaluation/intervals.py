"""Rigorous bounds on a formula over a box, which may be unbounded.

A ball cannot stand for [2, ∞), so an interval here is a pair of exact ends. Bounds hold at every
point at which the formula is defined. That it is defined must be shown apart.
"""

from collections.abc import Callable, Mapping
from functools import lru_cache, reduce
from typing import TypeAlias

import sympy as sp
from flint import arb, arb_series

from symbvm.symbolic import balls
from symbvm.symbolic.proof.evaluation.arithmetic import as_ball
from symbvm.symbolic.proof.evaluation.values import BINDERS, can_evaluate, value_at

Interval: TypeAlias = tuple[arb, arb]
Cell: TypeAlias = Mapping[sp.Symbol, Interval]

ZERO, ONE, INFINITY = arb(0), arb(1), arb.pos_inf()
LINE = (-INFINITY, INFINITY)
TAYLOR_TERMS = 8
_MOST_BOXES = 800


def around(x: arb) -> Interval:
    return (x.lower(), x.upper()) if x.is_finite() else LINE


def between(low: sp.Expr, high: sp.Expr) -> Interval:
    """An interval that holds the range between two constants."""
    return bounds(low, {})[0], bounds(high, {})[1]


def bounds(formula: sp.Expr, cell: Cell) -> Interval:
    return _bounder(formula)(cell)


def _add(a: Interval, b: Interval) -> Interval:
    low, high = a[0] + b[0], a[1] + b[1]
    return around(low)[0], around(high)[1]


def _times(x: arb, y: arb) -> Interval:
    if x.is_finite() and y.is_finite():
        return around(x * y)
    end = ZERO if x == 0 or y == 0 else INFINITY if (x > 0) == (y > 0) else -INFINITY
    return end, end


def _multiply(a: Interval, b: Interval) -> Interval:
    if a[0] >= 0 and b[0] >= 0:
        return _times(a[0], b[0])[0], _times(a[1], b[1])[1]
    lows, highs = zip(*(_times(x, y) for x in a for y in b), strict=True)
    return min(lows), max(highs)


def _negate(a: Interval) -> Interval:
    return -a[1], -a[0]


def _absolute(a: Interval) -> Interval:
    return a if a[0] >= 0 else _negate(a) if a[1] <= 0 else (ZERO, max(-a[0], a[1]))


def _reciprocal(a: Interval) -> Interval:
    if a[0] >= 0:
        return (1 / a[1]).lower() if 0 < a[1] < INFINITY else ZERO, around(1 / a[0])[1]
    return _negate(_reciprocal(_negate(a))) if a[1] <= 0 else LINE


def _rising(
    function: Callable[[arb], arb], image: Callable[[], Interval], start: arb = -INFINITY
) -> Callable[[Interval], Interval]:
    """An increasing function, defined from `start` on, whose values fill `image`."""

    def apply(a: Interval) -> Interval:
        least, most = image()
        low = around(function(a[0]))[0] if a[0] > start else least
        high = around(function(a[1]))[1] if start < a[1] < INFINITY else most
        return max(low, least), min(high, most)

    return apply


def _whole_power(a: Interval, n: int) -> Interval:
    if n < 0:
        return _reciprocal(_whole_power(a, -n))
    low, high = a if n % 2 else _absolute(a)
    least = ZERO if low >= 0 else -INFINITY
    return max(around(balls.power(low, n))[0], least), around(balls.power(high, n))[1]


def _within(bound: Callable[[], arb]) -> Callable[[], Interval]:
    return lambda: (-bound().upper(), bound().upper())


def _wave(name: str, crest: float) -> Callable[[Interval], Interval]:
    """Sine or cosine, whose first crest is at `crest` times π."""

    def apply(a: Interval) -> Interval:
        if not a[1] - a[0] < 7:
            return -ONE, ONE
        ends = [around(getattr(end, name)()) for end in a]
        turns = (a[0].union(a[1]) / arb.pi() - crest) / 2
        low = -ONE if (turns + 0.5).contains_integer() else min(end[0] for end in ends)
        return low, ONE if turns.contains_integer() else max(end[1] for end in ends)

    return apply


_exp = _rising(arb.exp, lambda: (ZERO, INFINITY))
_log = _rising(arb.log, lambda: LINE, ZERO)
_erfc_mirrored = _rising(lambda x: (-x).erfc(), lambda: (ZERO, arb(2)))
_UNARY: dict[type, Callable[[Interval], Interval]] = {
    sp.exp: lambda a: (ZERO, around(a[1].exp())[1]) if a[0] == -INFINITY else _exp(a),
    sp.log: _log,
    sp.Abs: _absolute,
    sp.sin: _wave("sin", 0.5),
    sp.cos: _wave("cos", 0),
    sp.atan: _rising(arb.atan, _within(lambda: arb.pi() / 2)),
    sp.asin: _rising(arb.asin, _within(lambda: arb.pi() / 2), -ONE),
    sp.erf: _rising(arb.erf, _within(lambda: ONE)),
    sp.erfc: lambda a: _erfc_mirrored(_negate(a)),
    sp.tanh: _rising(arb.tanh, _within(lambda: ONE)),
    sp.floor: _rising(arb.floor, lambda: LINE),
    sp.ceiling: _rising(arb.ceil, lambda: LINE),
    sp.sign: lambda a: (a[0].sgn(), a[1].sgn()),
}


def _power(base: Interval, exponent: Interval) -> Interval:
    """A negative base is allowed only with a whole exponent, which gives a value of either sign."""
    size = _UNARY[sp.exp](_multiply(exponent, _log(_absolute(base))))
    whole = not exponent[1] - exponent[0] < 1 or exponent[0].union(exponent[1]).contains_integer()
    return (-size[1], size[1]) if base[0] < 0 and whole else size


@lru_cache(maxsize=20_000)
def _bounder(node: sp.Expr) -> Callable[[Cell], Interval]:
    if isinstance(node, sp.Symbol):
        return lambda cell: cell[node]
    if node in (sp.oo, -sp.oo):
        return lambda cell: (INFINITY, INFINITY) if node > 0 else (-INFINITY, -INFINITY)
    if node.is_Add or node.is_Mul:
        parts, combine = list(map(_bounder, node.args)), _add if node.is_Add else _multiply
        return lambda cell: reduce(combine, [part(cell) for part in parts])
    if node.is_Pow and node.free_symbols:
        base, exponent = map(_bounder, node.args)
        if node.exp.is_Integer:
            return lambda cell: _whole_power(base(cell), int(node.exp))
        return lambda cell: _power(base(cell), exponent(cell))
    if node.func in _UNARY:
        function, inner = _UNARY[node.func], _bounder(node.args[0])
        return lambda cell: function(inner(cell))
    if isinstance(node, sp.Max | sp.Min):
        parts, pick = list(map(_bounder, node.args)), max if isinstance(node, sp.Max) else min
        return lambda cell: tuple(map(pick, zip(*(part(cell) for part in parts), strict=True)))
    if node.has(*BINDERS, sp.Indexed) or not can_evaluate(node):
        return lambda cell: LINE  # Quadrature gives no bound.
    symbols = node.free_symbols

    def by_balls(cell: Cell) -> Interval:
        point = {symbol: cell[symbol][0].union(cell[symbol][1]) for symbol in symbols}
        return around(as_ball(value_at(node, point)))

    return by_balls


_SERIES = {
    getattr(sp, name): name for name in ("exp", "log", "sin", "cos", "atan", "asin", "erf", "erfc")
} | {sp.loggamma: "lgamma", sp.gamma: "gamma"}


def taylor(formula: sp.Expr, variable: sp.Symbol, at: arb) -> list[arb] | None:
    """Balls around the first Taylor coefficients at every point of `at`, if it is smooth there."""
    known = {variable: arb_series([at, 1], prec=TAYLOR_TERMS)}

    def series(node: sp.Expr) -> arb_series:
        if node not in known:
            known[node] = expand(node)
        return known[node]

    def expand(node: sp.Expr) -> arb_series:
        if not node.free_symbols:
            return arb_series([as_ball(value_at(node, {}))], prec=TAYLOR_TERMS)
        if node.is_Add or node.is_Mul:
            combine = arb_series.__add__ if node.is_Add else arb_series.__mul__
            return reduce(combine, map(series, node.args))
        inner = series(node.args[-1] if isinstance(node, sp.polygamma) else node.args[0])
        if node.is_Pow and node.exp.is_Integer:
            return balls.power(inner if node.exp > 0 else inner.inv(), abs(int(node.exp)))
        if node.is_Pow:
            return (series(node.exp) * inner.log()).exp()
        if isinstance(node, sp.Abs) and not inner[0].contains(0):
            return inner if inner[0] > 0 else -inner
        if isinstance(node, sp.polygamma) and node.args[0].is_Integer and inner[0] > 0:
            return _polygamma_series(int(node.args[0]), inner)
        return getattr(inner, _SERIES[node.func])()

    try:
        result = series(formula)
    except (ArithmeticError, KeyError, ValueError):
        return None
    coefficients = [result[k] for k in range(TAYLOR_TERMS)]
    sound = result.prec >= TAYLOR_TERMS and all(each.is_finite() for each in coefficients)
    return coefficients if sound else None


def _polygamma_series(order: int, inner: arb_series) -> arb_series:
    """The k-th derivative of the digamma function is (-1)^(k+1) k! ζ(k + 1, x)."""
    x, step = inner[0], arb_series([0, *inner.coeffs()[1:]], prec=TAYLOR_TERMS)
    result = arb_series([0], prec=TAYLOR_TERMS)
    for j in reversed(range(TAYLOR_TERMS)):
        k = order + j
        slope = (-1) ** (k + 1) * arb.fac_ui(k) * arb(k + 1).zeta(x) if k else x.digamma()
        result = result * step + slope / arb.fac_ui(j)
    return result


def taylor_floor(formula: sp.Expr, variable: sp.Symbol, low: arb, high: arb) -> arb:
    """A lower bound on [low, high] by Taylor's theorem, with Lagrange's remainder."""
    span = low.union(high)
    throughout = taylor(formula, variable, span)
    central = throughout and taylor(formula, variable, span.mid())
    if not (throughout and central):
        return -INFINITY
    best, floor, reach = -INFINITY, ZERO, ONE
    for k in range(TAYLOR_TERMS):
        last, term = (
            each[k] if k == 0 else (-abs(each[k]) if k % 2 else each[k].min(ZERO)) * reach
            for each in (throughout, central)
        )
        best, floor, reach = max(best, (floor + last).lower()), floor + term, reach * span.rad()
    return best


def cover_box(
    f: sp.Expr, slopes: Mapping[sp.Symbol, sp.Expr], ranges: Mapping[sp.Symbol, tuple]
) -> bool:
    """Whether bisection shows that a smooth f is at least 0, by the mean value theorem."""
    cells = [({x: between(*ends) for x, ends in ranges.items()}, 0)]
    for _ in range(_MOST_BOXES):
        if not cells:
            return True
        cell, cuts = cells.pop()
        if bounds(f, cell)[0] >= 0:
            continue
        centre = {x: _centre(*span) for x, span in cell.items()}
        floor = bounds(f, {x: (c, c) for x, c in centre.items()})
        for x, slope in slopes.items():
            floor = _add(floor, _multiply(bounds(slope, cell), _add(cell[x], (-centre[x],) * 2)))
        if floor[0] >= 0:
            continue
        if cuts > 14 * len(cell):
            return False
        x = list(cell)[cuts % len(cell)]
        halves = (cell[x][0], centre[x]), (centre[x], cell[x][1])
        cells += [({**cell, x: half}, cuts + 1) for half in halves]
    return False


def _centre(low: arb, high: arb) -> arb:
    if low.is_finite() and high.is_finite():
        return ((low + high) / 2).mid()
    end = low + abs(low) + 1 if low.is_finite() else high - abs(high) - 1
    return end.mid() if end.is_finite() else ZERO
