"""Confirm a counterexample that rests on quadrature, whose error is only estimated.

An integral or a series is enclosed rigorously: cell by cell, with each tail bounded by a power
that the inequality prover verifies. Failing that, SymPy's exact value must bear the quadrature out.
"""

import heapq
from collections.abc import Callable
from itertools import count, pairwise

import sympy as sp
from flint import acb, arb, fmpq

from symbvm.symbolic.balls import precision
from symbvm.symbolic.proof.algebra.asymptotes import Approach
from symbvm.symbolic.proof.algebra.rewriting import in_basic_functions, roots, without_extremes
from symbvm.symbolic.proof.evaluation.arithmetic import (
    NAN,
    Infinity,
    Value,
    agree,
    as_ball,
    as_symbols,
    halfway,
    is_finite,
    joined,
    shown,
)
from symbvm.symbolic.proof.evaluation.intervals import TAYLOR_TERMS, bounds, taylor
from symbvm.symbolic.proof.evaluation.values import (
    BINDERS,
    Point,
    can_evaluate,
    sharp_value,
    switches,
    value_at,
)
from symbvm.symbolic.proof.signs import prover
from symbvm.symbolic.proof.signs.boxes import image, on_a_box
from symbvm.symbolic.proof.statements import Basis, attempt

UNCONFIRMED = "That rests on quadrature, and could not be confirmed in exact or ball arithmetic."

Failure = Callable[[Value, Value], bool]  # whether two values certainly break the statement

_SECONDS = 4
_FAR = 2**200
_MOST_CELLS = 1500


def basis_of(*values: Value) -> Basis:
    return "exact instance" if all(isinstance(v, fmpq) for v in values) else "enclosure"


def confirmation(left: sp.Expr, right: sp.Expr, point: Point, fails: Failure) -> str | None:
    """A sentence on how it was confirmed that the values of the sides at the point fail."""
    both = sp.Tuple(left, right)
    values = [sharp_value(side, point, real=False) for side in both]
    if basis_of(*values) == "exact instance":
        return "The counterexample was confirmed in exact arithmetic." if fails(*values) else None
    is_added_up = both.has(sp.Indexed) and not both.has(sp.Integral, sp.oo) and fails(*values)
    if is_added_up or not both.has(*BINDERS):
        return "The counterexample was confirmed in ball arithmetic."
    sides = [side.subs(as_symbols(point)) for side in both]
    closed = [_sympy_value(side) for side in sides]
    slips = [c for c, v in zip(closed, values, strict=True) if agree(c, v) is False]
    if all(map(agree, closed, values)) and fails(*closed):
        return "The counterexample was confirmed by exact values, which agree with quadrature."
    if attempt(2 * _SECONDS, _enclosures_fail, sides, values, fails):
        remark = f" SymPy's closed form, ${shown(slips[0])}$, is wrong." if slips else ""
        return f"The counterexample was confirmed by rigorous bounds in ball arithmetic.{remark}"
    return None


def _sympy_value(side: sp.Expr) -> Value:
    closed = attempt(2, side.doit)
    is_closed = closed is not None and not closed.has(*BINDERS) and can_evaluate(closed, False)
    return sharp_value(closed, {}, real=False) if is_closed else NAN


def _enclosures_fail(sides: list[sp.Expr], estimates: list[Value], fails: Failure) -> bool:
    names = {node: sp.Dummy() for side in sides for node in side.atoms(*BINDERS) if node.is_number}
    sides = [side.xreplace(names) for side in sides]
    names = {node: name for node, name in names.items() if sp.Tuple(*sides).has(name)}
    gap = abs(as_ball(estimates[0] + -estimates[1]))
    with precision(320):
        for share in (8, 1000):
            tolerance = (gap if gap.is_finite() else arb(1)) / share
            balls = {name: _enclosure(node, tolerance) for node, name in names.items()}
            if fails(*(value_at(side, balls, real=False) for side in sides)):
                return True
    return False


def _enclosure(node: sp.Expr, tolerance: arb) -> Value:
    (x, low, high), *others = node.limits
    is_finite_sum = not isinstance(node, sp.Integral) and (high - low).is_finite
    if others or node.function.has(*BINDERS) or is_finite_sum:
        return _finite_value(node)
    if isinstance(node, sp.Product):
        return as_ball(_enclosure(sp.Sum(sp.log(node.function), *node.limits), tolerance)).exp()
    if low > high and isinstance(node, sp.Sum):
        return NAN
    if low > high:
        return -_enclosure(node.func(node.function, (x, high, low)), tolerance)
    is_sum = isinstance(node, sp.Sum)
    t = sp.Dummy(real=True)
    f = without_extremes(in_basic_functions(node.function.xreplace({x: t})))
    if f.has(sp.I):
        real, imaginary = (
            _real_enclosure(p, t, low, high, is_sum, tolerance) for p in f.as_real_imag()
        )
        return acb(as_ball(real), as_ball(imaginary))
    return _real_enclosure(f, t, low, high, is_sum, tolerance)


def _finite_value(node: sp.Expr) -> Value:
    """Short sums and products are added up term by term, with no estimate."""
    ranges = [ends for part in node.atoms(*BINDERS) for _, *ends in part.limits]
    is_short = all(
        end.is_finite and not (end.is_number and abs(end) > 1000) for r in ranges for end in r
    )
    return value_at(node, {}, real=False) if is_short and not node.has(sp.Integral) else NAN


def _real_enclosure(
    f: sp.Expr, t: sp.Symbol, low: sp.Expr, high: sp.Expr, is_sum: bool, tolerance: arb
) -> Value:
    found = () if is_sum else (root for part in switches(f, t) for root in roots(part, t))
    cuts = {root for root in found if root.is_real and low < root < high}
    cuts = cuts or ({sp.S.Zero} if low.is_infinite and high.is_infinite else set())
    total: Value = fmpq(0)
    for a, b in pairwise([low, *sorted(cuts), high]):
        u = sp.Dummy(positive=True)
        if is_sum:
            term = f.xreplace({t: a + u - 1 if a.is_finite else b - u + int(b == high)})
            halves = [term]
        else:
            # Each half of the range becomes (1, ∞), with its end at infinity.
            middle = (a + b) / 2 if (b - a).is_finite else a + 1 if a.is_finite else b - 1
            paths = (
                end + (middle - end) / u if end.is_finite else middle + sp.sign(end) * (u - 1)
                for end in (a, b)
            )
            halves = [f.xreplace({t: path}) * abs(path.diff(u)) for path in paths]
        for g in halves:
            tail = _tail(g, u, is_sum)
            part = tail + _cells(g, u, is_sum, tolerance) if is_finite(tail) else tail
            total = joined(total, part)
    return total


def _tail(g: sp.Expr, u: sp.Symbol, is_sum: bool) -> Value:
    """The integral or the sum beyond `_FAR`, by comparison with u^(-9/8) or with 1/(u log u)."""

    def holds(margin: sp.Expr) -> bool:
        near, far = (on_a_box(margin, {u: (sp.S(start), sp.oo)}) for start in (2**16, _FAR))
        # A proof from the nearer start is tried too: far out, exp(-u²) is beyond the balls' range.
        return image(far)[0] >= 0 or any(prover.prove(f, 100) is not None for f in (near, far))

    outwards = Approach(u, sp.oo, -1)
    parts = sp.Add.make_args(sp.expand_mul(_majorant(g)))
    ceiling, tiny = u ** sp.Rational(-9, 8), sp.Rational(1, 10**30)
    if not outwards.trend(g * u, {}).nears(sp.zoo) and all(holds(1 - p / ceiling) for p in parts):
        return arb(0, 9 * len(parts) * arb(_FAR) ** -0.125)
    # The terms of a series may alternate, as (-r)^k does. It diverges if they do not fall to 0.
    powers = (p for p in sp.Mul.make_args(g) if is_sum and p.is_Pow and p.base.is_negative)
    size = g.xreplace({p: (-p.base) ** p.exp for p in powers})
    scaled = size * u * sp.log(u) if size == g else size
    limit = outwards.witnessed_limit(sp.powsimp(scaled))
    signs = [int(sp.sign(limit))] if limit is not None and limit.is_extended_nonzero else []
    signs = signs or [sign for sign in (1, -1) if holds(sign * scaled - tiny)]
    return Infinity(signs[0] if size == g else 0) if signs else NAN


def _majorant(g: sp.Expr) -> sp.Expr:
    """A bound on |g|, by the triangle inequality."""
    if g.is_Add or g.is_Mul:
        return g.func(*map(_majorant, g.args))
    if isinstance(g, sp.Abs):
        return _majorant(g.args[0])
    if g.is_Pow and g.base.is_negative:
        return (-g.base) ** g.exp
    return sp.S.One if isinstance(g, sp.sin | sp.cos) else abs(g)


def _cells(g: sp.Expr, u: sp.Symbol, is_sum: bool, tolerance: arb) -> arb:
    """The integral or the sum from 1 to `_FAR`, by bisection of the cell that is least known."""
    order = count()

    def cell(a: fmpq, b: fmpq) -> tuple[arb, int, fmpq, fmpq, arb]:
        low, high = bounds(g, {u: (arb(a).lower(), arb(b).upper())})
        value = low.union(high) * (b - a)
        if is_sum and b - a == 1:
            value = as_ball(value_at(g, {u: a}))
        elif not is_sum and b < 2 * a and not value.rad() < tolerance / _MOST_CELLS:
            better = _taylor_integral(g, u, a, b)
            value = better if better.is_finite() and not value.rad() < better.rad() else value
        return -value.rad() if value.is_finite() else arb.neg_inf(), next(order), a, b, value

    cells = [cell(fmpq(1), fmpq(_FAR))]
    for step in range(_MOST_CELLS):
        if step % 20 == 0 and sum((each[-1] for each in cells), arb(0)).rad() < tolerance:
            break
        a, b = cells[0][2:4]
        middle = fmpq(halfway(a, b).floor()) if is_sum else halfway(a, b)
        if not a < middle < b:
            break
        heapq.heapreplace(cells, cell(a, middle))
        heapq.heappush(cells, cell(middle, b))
    return sum(each[-1] for each in cells)


def _taylor_integral(g: sp.Expr, u: sp.Symbol, a: fmpq, b: fmpq) -> arb:
    throughout = taylor(g, u, arb(a).union(arb(b)))
    central = throughout and taylor(g, u, arb((a + b) / 2))
    if not (throughout and central):
        return NAN
    last = TAYLOR_TERMS - 2
    coefficients, reach = [*central[:last], throughout[last]], arb((b - a) / 2)
    return sum(2 * coefficients[k] * reach ** (k + 1) / (k + 1) for k in range(0, last + 1, 2))
