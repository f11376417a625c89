"""Inequalities between algebraic formulas, with absolute values and cases, decided by z3.

z3 has no exponential or logarithm. Each such part becomes an unknown that obeys a few textbook
bounds, so "no solution" is still a proof, while a solution is only a point worth trying.
"""

import operator
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import reduce
from itertools import combinations
from typing import Any

import sympy as sp
from flint import fmpq
from sympy.core.function import AppliedUndef
from sympy.core.relational import Relational

from symbvm.symbolic.proof.evaluation.arithmetic import fraction, to_sympy
from symbvm.symbolic.proof.evaluation.intervals import bounds
from symbvm.symbolic.proof.evaluation.regions import Range
from symbvm.symbolic.proof.evaluation.values import Point

# z3's own count of work, which does not depend on the machine. CPU time is only a backstop.
_WORK = 300_000
_SECONDS = 10
_RELATIONS = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}


def _at_most(lesser: sp.Expr, greater: sp.Expr) -> sp.Basic:
    return sp.Le(lesser, greater, evaluate=False)


def _odd_and_below(slope: sp.Expr, ceiling: sp.Expr) -> Callable[..., list[sp.Basic]]:
    return lambda u, y: [_at_most(y * y, slope * u * y), _at_most(y * y, ceiling**2)]


# What is known of y = f(u).
_BOUNDS: dict[type, Callable[..., list[sp.Basic]]] = {
    sp.exp: lambda u, y: [sp.Gt(y, 0, evaluate=False), _at_most(1 + u, y), _at_most(y - u * y, 1)],
    sp.log: lambda u, y: [_at_most(y, u - 1), _at_most(u - 1, u * y)],
    sp.sin: lambda u, y: [_at_most(y * y, 1), _at_most(y * y, u * u)],
    sp.cos: lambda u, y: [_at_most(y * y, 1), _at_most(1 - u * u / 2, y)],
    sp.tanh: _odd_and_below(sp.S.One, sp.S.One),
    sp.atan: _odd_and_below(sp.S.One, sp.pi / 2),
    sp.erf: _odd_and_below(2 / sp.sqrt(sp.pi), sp.S.One),
    sp.floor: lambda u, y: [_at_most(y, u), sp.Gt(y + 1, u, evaluate=False)],
    sp.ceiling: lambda u, y: [_at_most(u, y), sp.Gt(u + 1, y, evaluate=False)],
}
# What is known of y = f(u) and z = f(v).
_PAIRS: dict[type, Callable[..., list[sp.Basic]]] = {
    sp.exp: lambda u, y, v, z: [_at_most(z * (u - v), y - z), _at_most(y - z, y * (u - v))],
    sp.log: lambda u, y, v, z: [_at_most(v * (y - z), u - v), _at_most(u - v, u * (y - z))],
    sp.sin: lambda u, y, v, z: [_at_most((y - z) ** 2, (u - v) ** 2)],
    sp.cos: lambda u, y, v, z: [_at_most((y - z) ** 2, (u - v) ** 2)],
    sp.tanh: lambda u, y, v, z: [_at_most((y - z) ** 2, (y - z) * (u - v))],
    sp.atan: lambda u, y, v, z: [_at_most((y - z) ** 2, (y - z) * (u - v))],
    sp.erf: lambda u, y, v, z: [_at_most((y - z) ** 2, 2 / sp.sqrt(sp.pi) * (y - z) * (u - v))],
}


def is_algebraic(formula: sp.Expr) -> bool:
    calls = (call for call in formula.atoms(sp.Function) if call.free_symbols)
    cases = all(isinstance(call, sp.Abs | sp.Piecewise | sp.sign) for call in calls)
    return cases and all(p.exp.is_Rational for p in formula.atoms(sp.Pow) if p.free_symbols)


def solve(
    margin: sp.Expr, ranges: Mapping[sp.Symbol, Range], strict: bool = False, work: int = _WORK
) -> tuple[bool, Point | None]:
    """Whether margin ≥ 0 is proved where it is defined, and otherwise perhaps a point to try.

    If `strict`, the statement is margin > 0 off the faces of the ranges.
    """
    import z3

    system = _System(z3, needs_every_part=not margin.has(sp.Piecewise))
    try:
        for symbol, (low, high) in ranges.items():
            system.term(symbol)
            for gap in (symbol - low, high - symbol):
                if not gap.has(sp.oo):
                    system.facts.append(system.compared(gap, ">" if strict else ">="))
        system.facts.append(system.compared(margin, "<=" if strict else "<"))
        system.add_bounds()
    except NotImplementedError:
        return False, None
    solver = z3.Tactic("qfnra-nlsat", system.context).solver()
    solver.add(*system.facts)
    outcome = _check(solver, work)
    if outcome != z3.sat:
        return outcome == z3.unsat, None
    values = {s: solver.model().eval(system.term(s)[0], model_completion=True) for s in ranges}
    near = {s: v.approx(40) if z3.is_algebraic_value(v) else v for s, v in values.items()}
    return False, {s: fmpq(*v.as_fraction().as_integer_ratio()) for s, v in near.items()}


def _check(solver: Any, work: int) -> Any:
    """z3's timeout reads the wall clock. If a busy machine used it up, z3 is given longer."""
    allowed = _SECONDS
    while True:
        solver.set(rlimit=work, timeout=1000 * allowed)
        wall, cpu = time.monotonic(), time.thread_time()
        outcome = solver.check()
        timed_out = str(outcome) == "unknown" and time.monotonic() - wall >= allowed
        if not timed_out or time.thread_time() - cpu > 0.8 * _SECONDS:
            return outcome
        allowed *= 3


class _System:
    """Formulas as z3's polynomials: a numerator and a denominator each, with facts on the side."""

    def __init__(self, z3: Any, needs_every_part: bool) -> None:
        self.z3, self.context = z3, z3.Context()
        self.facts: list[Any] = []
        self._needs_every_part = needs_every_part
        self._one = z3.RealVal(1, self.context)
        self._terms: dict[sp.Expr, tuple[Any, Any]] = {}
        self._calls: dict[type, list[tuple[sp.Expr, sp.Expr]]] = defaultdict(list)

    def compared(self, gap: sp.Expr, relation: str) -> Any:
        top, bottom = self.term(gap)
        return _RELATIONS[relation](self._times(top, bottom), 0)

    def term(self, node: sp.Expr) -> tuple[Any, Any]:
        if node not in self._terms:
            self._terms[node] = self._translate(node)
        return self._terms[node]

    def add_bounds(self) -> None:
        for function, calls in list(self._calls.items()):
            facts = [fact for call in calls for fact in _BOUNDS[function](*call)]
            for first, second in combinations(calls[:4], 2) if function in _PAIRS else ():
                facts += _PAIRS[function](*first, *second)
            if not self._needs_every_part and function is sp.log:
                continue
            self.facts += map(self._test, facts)
        cosines = dict(self._calls[sp.cos])
        for u, sine in (call for call in self._calls[sp.sin] if call[0] in cosines):
            self.facts.append(self.compared(sine**2 + cosines[u] ** 2 - 1, "=="))

    def _times(self, a: Any, b: Any) -> Any:
        return b if a is self._one else a if b is self._one else a * b

    def _defined_if(self, condition: Any) -> None:
        """A part need not be defined where it stands in a branch that is not taken."""
        if not self._needs_every_part:
            raise NotImplementedError
        self.facts.append(condition)

    def _translate(self, node: sp.Expr) -> tuple[Any, Any]:
        z3, one = self.z3, self._one
        if node.is_Rational:
            return z3.RealVal(str(node), self.context), one
        if node.is_Add:
            return reduce(self._sum, map(self.term, node.args))
        if node.is_Mul:
            tops, bottoms = zip(*map(self.term, node.args), strict=True)
            return reduce(self._times, tops), reduce(self._times, bottoms)
        if node.is_Pow and node.exp.is_Rational and abs(node.exp.p) <= 40 and node.exp.q <= 12:
            return self._power(node.base, node.exp)
        if isinstance(node, sp.Abs | sp.sign | sp.Max | sp.Min | sp.Piecewise):
            *cases, (last, _) = _branches(node)
            top, bottom = self.term(last)
            for value, test in reversed(cases):
                (over, under), taken = self.term(value), self._test(test)
                top = z3.If(taken, over, top)
                bottom = bottom if under is bottom else z3.If(taken, under, bottom)
            return top, bottom
        return self._unknown(node), one

    def _sum(self, a: tuple[Any, Any], b: tuple[Any, Any]) -> tuple[Any, Any]:
        if a[1].eq(b[1]):
            return a[0] + b[0], a[1]
        return self._times(a[0], b[1]) + self._times(b[0], a[1]), self._times(a[1], b[1])

    def _power(self, base: sp.Expr, exponent: sp.Rational) -> tuple[Any, Any]:
        top, bottom = self.term(base)
        if exponent.q > 1:
            key = sp.Pow(base, sp.Rational(1, exponent.q), evaluate=False)
            if key not in self._terms:
                root = self.z3.FreshReal(ctx=self.context)
                equation = self.z3.And(
                    root >= 0, self._times(_raised(root, exponent.q), bottom) == top
                )
                is_real = self._times(top, bottom) >= 0
                self.facts.append(
                    equation if self._needs_every_part else self.z3.Implies(is_real, equation)
                )
                self._terms[key] = root, self._one
            top, bottom = self._terms[key]
        if exponent < 0:
            if not base.is_nonzero:
                self._defined_if(top != 0)
            elif not base.is_Symbol:
                self.facts.append(top != 0)
            top, bottom = bottom, top
        n = abs(exponent.p)
        return tuple(part if part is self._one else _raised(part, n) for part in (top, bottom))

    def _unknown(self, node: sp.Expr) -> Any:
        is_function = isinstance(node, sp.Function) and not isinstance(node, AppliedUndef)
        if not (node.is_Symbol or node.is_Pow or is_function or node.is_real):
            raise NotImplementedError
        unknown = self.z3.FreshReal(ctx=self.context)
        if node.is_number:
            ends = bounds(node, {})
            if not all(end.is_finite() for end in ends):
                raise NotImplementedError
            low, high = (to_sympy(fraction(end) * 10**9) for end in ends)
            self.facts += [
                unknown * 10**9 >= int(sp.floor(low)),
                unknown * 10**9 <= int(sp.ceiling(high)),
            ]
        elif node.func in _BOUNDS:
            name = sp.Dummy()
            self._terms[name] = unknown, self._one
            self._calls[node.func].append((node.args[0], name))
            self.term(node.args[0])
            if node.func is sp.log and self._needs_every_part:
                self.facts.append(self.compared(node.args[0], ">"))
        elif node.is_nonnegative or node.is_nonpositive:
            sign = unknown if node.is_nonnegative else -unknown
            self.facts.append(sign > 0 if node.is_nonzero else sign >= 0)
        return unknown

    def _test(self, test: sp.Basic) -> Any:
        if isinstance(test, Relational):
            return self.compared(test.lhs - test.rhs, test.rel_op)
        joins = {sp.And: self.z3.And, sp.Or: self.z3.Or, sp.Not: self.z3.Not}
        if test.func not in joins:
            raise NotImplementedError
        return joins[test.func](*map(self._test, test.args))


def _raised(base: Any, n: int) -> Any:
    return reduce(operator.mul, [base] * n)


def _branches(node: sp.Expr) -> list[tuple[sp.Expr, Any]]:
    """Values with the tests on which they are taken. The last is taken otherwise."""
    if isinstance(node, sp.Piecewise):
        return list(node.args)
    u, zero = node.args[0], sp.S.Zero
    if isinstance(node, sp.Abs):
        return [(u, _at_most(zero, u)), (-u, True)]
    if isinstance(node, sp.sign):
        return [
            (zero, sp.Eq(u, 0, evaluate=False)),
            (sp.S.One, _at_most(zero, u)),
            (-sp.S.One, True),
        ]
    rest = node.func(*node.args[1:])
    return [(u, _at_most(rest, u) if isinstance(node, sp.Max) else _at_most(u, rest)), (rest, True)]
