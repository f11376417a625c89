"""One-sided limits: by substitution, or by SymPy once values far along the way bear it out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import sympy as sp
from flint import arb, fmpq
from sympy.core.relational import Relational

from symbvm.symbolic.balls import precision
from symbvm.symbolic.proof.algebra.factors import cancels
from symbvm.symbolic.proof.algebra.rewriting import applied, in_basic_functions
from symbvm.symbolic.proof.evaluation.arithmetic import Infinity, Value, as_ball, is_finite, sign_of
from symbvm.symbolic.proof.evaluation.values import BINDERS, Point, can_evaluate, value_at
from symbvm.symbolic.proof.statements import attempt

_SECONDS = 3
_CONTINUOUS = (sp.exp, sp.log, sp.sin, sp.cos, sp.atan, sp.asin, sp.erf, sp.erfc, sp.Abs)
_POLES_AT_ZERO = (sp.loggamma, sp.polygamma, sp.gamma)


@dataclass(frozen=True)
class Approach:
    """`variable` tends to `point`, from above if `side` is 1 and from below if it is -1."""

    variable: sp.Symbol
    point: sp.Expr
    side: int

    @property
    def is_possible(self) -> bool:
        """Whether the assumptions on the variable let it come near the point from that side."""
        x, point = self.variable, self.point
        is_above = point.is_extended_positive or (point.is_zero and self.side > 0)
        is_below = point.is_extended_negative or (point.is_zero and self.side < 0)
        is_barred = (is_above and x.is_nonpositive) or (is_below and x.is_nonnegative)
        return not (is_barred or (x.is_integer and not point.is_infinite))

    def sympy_limit(self, formula: sp.Expr) -> sp.Expr | None:
        return _sympy_limit(self, formula)

    def substituted(self, formula: sp.Expr) -> sp.Expr | None:
        """The limit, if it follows from the limits of the parts with no indeterminate form.

        The formula must be real on the way, so that no branch cut is met.
        """
        if not formula.has(self.variable):
            return formula
        if formula == self.variable:
            return self.point
        if not (formula.is_Add or formula.is_Mul or formula.is_Pow) and not isinstance(
            formula, _CONTINUOUS + _POLES_AT_ZERO
        ):
            return None
        parts: list[sp.Expr] = [self.substituted(part) for part in formula.args]
        if any(part is None for part in parts):
            return None
        if formula.is_Pow and not formula.exp.is_number:
            base, exponent = parts
            if not (base.is_positive or (exponent.is_positive and base in (0, sp.oo))):
                return None
        try:
            is_log_of_zero = formula.func is sp.log and parts[0] == 0
            value = -sp.oo if is_log_of_zero else applied(formula.func, *parts)
        except OverflowError:
            return None
        if (
            not value.is_Atom
            and not value.has(sp.oo, -sp.oo, sp.zoo, sp.nan)
            and _may_be_zero(value)
        ):
            # SymPy would divide by (y + 1)² - y² - 2y - 1 without seeing that it is 0.
            return sp.S.Zero if cancels(value) else None
        unclear = value.has(sp.nan, sp.AccumBounds, sp.oo, -sp.oo, sp.zoo, sp.I)
        return None if unclear and value not in (sp.oo, -sp.oo) else value

    def witnessed_limit(self, formula: sp.Expr, points: Iterable[Point] = ({},)) -> sp.Expr | None:
        """The limit of a real formula. SymPy's counts if it is borne out at each of `points`."""
        if (limit := self.substituted(formula)) is not None:
            return limit
        powers = (part.as_base_exp() for part in formula.atoms(sp.Pow, sp.exp))
        if any(
            (base.has(self.variable) and exponent.free_symbols - {self.variable})
            or (exponent.has(self.variable) and (base * exponent).free_symbols - {self.variable})
            for base, exponent in powers
        ):
            return None  # Which term dominates may depend on the parameters.
        limit = self.sympy_limit(formula)
        borne_out = limit is not None and all(self.trend(formula, p).nears(limit) for p in points)
        return limit if borne_out else None

    def trend(self, formula: sp.Expr, parameters: Point) -> "Trend":
        """The values at 2^(2^j), or that near the point, for the four largest usable j ≤ 10."""
        values: list[Value] = []
        is_dear = formula.has(*BINDERS)
        for j in range(5 if is_dear else 10, 0, -1):
            # Whole values alternate between odd and even, and the others avoid whole numbers.
            far = fmpq(2) ** 2**j + (j if self.variable.is_integer else fmpq(j * j, 37))
            for bits in (192,) if is_dear else (3 * 2**j + 128, 12 * 2**j + 512):
                with precision(bits):
                    end = value_at(self.point, parameters)
                    x = end + self.side / far if is_finite(end) else -self.side * far
                    value = value_at(formula, {**parameters, self.variable: x}, real=False)
                    value = as_ball(value)
                    if value.is_finite() and (
                        value.rel_accuracy_bits() > 30 or value.rad() < 1e-99
                    ):
                        values.insert(0, value)
                        break
            if len(values) == 4:
                break
        return Trend(values, parameters)


@dataclass(frozen=True)
class Trend:
    """Values along an approach, each step of which doubles the logarithm of the distance."""

    values: Sequence[Value]
    parameters: Point

    def nears(self, limit: sp.Expr) -> bool:
        """Whether the gap has vanished, or keeps shrinking by a ratio that does not level off."""
        with precision(512):
            target = value_at(limit, self.parameters, real=False)
            if len(self.values) < 4:
                return False
            if isinstance(target, Infinity):
                signed = all(sign_of(value.real) == target.sign for value in self.values[2:])
                steps = [abs(b) - abs(a) for a, b in pairwise(self.values)]
                return (signed or not target.sign) and steps[2] > 0.8 * steps[1] > 0
            target = as_ball(target)
            gaps = [abs(value - target) for value in self.values]
            if all(gap.contains(0) or gap < 1e-100 * abs(target) for gap in gaps[2:]):
                return all(gap.is_finite() for gap in gaps)
            if gaps[2].max(gaps[3]) < 1e-6 * gaps[0].max(gaps[1]) and not gaps[3] > gaps[2] / 2:
                return True
            first, second, third = (b.mid() / a.mid() for a, b in pairwise(gaps))
            return bool(first < 1 and second < 1 and third < min(arb(0.95), 1.03 * second.mid()))

    def sets_out_for(self, limit: sp.Expr) -> bool:
        """Whether the gap falls by ever larger steps, as that of n^(-0.0001) does at first."""
        with precision(512):
            target = as_ball(value_at(limit, self.parameters, real=False))
            falls = [abs(a - target) - abs(b - target) for a, b in pairwise(self.values)]
            return len(falls) == 3 and bool(0 < falls[0] < falls[1] < falls[2])

    def settled(self) -> Value | None:
        """The value, if it has stopped moving."""
        if len(self.values) < 4:
            return None
        with precision(512):
            *_, before, last = self.values
            change = abs(last - before).upper()
            return last + arb(0, change) if change < 1e-9 * abs(last) else None


def _may_be_zero(formula: sp.Expr) -> bool:
    """Whether it vanishes at an arbitrary point, as a formula that is 0 in disguise does."""
    if not (formula.is_Add and can_evaluate(formula, real=False)):
        return False
    point = {x: fmpq(37 + 11 * i, 101) for i, x in enumerate(sp.ordered(formula.free_symbols))}
    value = as_ball(value_at(formula, point, real=False))
    return value.is_finite() and value.contains(0)


def _by_stirling(approach: Approach, formula: sp.Expr) -> sp.Expr:
    """With Stirling's series for each gamma function of a growing argument, and the like for erfc.

    SymPy is slow or stuck on these. Each remainder is its known order times an unknown constant.
    """

    def series(call: sp.Expr) -> sp.Expr:
        *order, u = call.args
        if approach.substituted(u) is not sp.oo or not all(n.is_Integer for n in order):
            return call
        y, unknown = sp.Dummy(positive=True), sp.Dummy("remainder", positive=True)
        if isinstance(call, sp.erfc):
            return sp.exp(-(u**2)) / sp.sqrt(sp.pi) * (1 / u - 1 / (2 * u**3) + unknown / u**5)
        log = (
            (y - sp.S.Half) * sp.log(y) - y + sp.log(2 * sp.pi) / 2 + 1 / (12 * y) - unknown / y**3
        )
        log = log.diff(y, order[0] + 1 if order else 0).xreplace({y: u})
        return sp.exp(log) if isinstance(call, sp.gamma) else log

    return formula.replace(lambda e: isinstance(e, (*_POLES_AT_ZERO, sp.erfc)), series)


@lru_cache(maxsize=1024)
def _sympy_limit(approach: Approach, formula: sp.Expr) -> sp.Expr | None:
    variable, point = approach.variable, approach.point
    # SymPy would take the branch of a Piecewise that holds at the point, and not beside it.
    for test in sp.ordered(formula.atoms(Relational)):
        if test.has_free(variable):
            sign = _sympy_limit(approach, sp.sign(test.lhs - test.rhs))
            if sign not in (-1, 0, 1):
                return None
            formula = formula.xreplace({test: test.func(sign, 0)})
    basic = in_basic_functions(formula)
    if (plain := _by_stirling(approach, basic)) != basic:
        limit = _sympy_limit(approach, sp.powsimp(plain))
        if limit is not None and limit.free_symbols <= formula.free_symbols | point.free_symbols:
            return limit
    limit = attempt(_SECONDS, sp.limit, formula, variable, point, "+" if approach.side > 0 else "-")
    if limit is None or limit.has(sp.Limit, sp.AccumBounds, sp.nan) or limit.has_free(variable):
        return None
    # Such as exp(∞ sign(log a)), which is 0 for some values of a and infinite for others.
    return None if limit.has(sp.oo, -sp.oo, sp.zoo) and not limit.is_infinite else limit
