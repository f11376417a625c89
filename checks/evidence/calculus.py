"""Limits and growth, settled by SymPy within a time limit."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import sympy as sp
from sympy.core.relational import Relational

from symbvm.checks.engine.findings import Finding, Method
from symbvm.checks.evidence.identity import identical
from symbvm.checks.evidence.inequality import Region, proved_at_most
from symbvm.symbolic import within

_SECONDS = 10

Case = dict[sp.Symbol, sp.Expr]  # a special value of a parameter, or none


def limit_is(label: str, formula: sp.Expr, variable: sp.Symbol, point: Any, value: Any) -> Finding:
    """That `formula` tends to the finite `value` as `variable` falls to `point`, or grows to ∞."""

    def judge(limit: sp.Expr, case: Case) -> Finding:
        target = sp.S(value).subs(case)
        exempt = bool(case) and target.has(sp.nan, sp.zoo)  # the statement has no meaning there
        if exempt or limit.is_infinite:
            return Finding(label, exempt, Method.ALGEBRA, "")
        return identical(label, limit, target)

    return _in_each_case(label, formula, variable, point, judge)


def limit_is_finite(label: str, formula: sp.Expr, variable: sp.Symbol, point: Any) -> Finding:
    """That `formula` has a finite limit as `variable` falls to `point`, or grows to ∞."""

    def judge(limit: sp.Expr, case: Case) -> Finding:
        return Finding(label, limit.is_finite, Method.ALGEBRA, "")

    return _in_each_case(label, formula, variable, point, judge)


def _in_each_case(
    label: str,
    formula: sp.Expr,
    variable: sp.Symbol,
    point: Any,
    judge: Callable[[sp.Expr, Case], Finding],
) -> Finding:
    """SymPy's limit is for generic parameters, so those that remove a term are judged apart."""
    findings = []
    formula, point = sp.S(formula), sp.S(point)
    for case in [{}, *(within(_SECONDS, _degenerate_cases, formula, variable, point) or [])]:
        special = formula.subs(case)
        if case and special.has(sp.nan, sp.zoo):
            continue
        limit = _limit(special, variable, point.subs(case))
        if limit is None:
            return Finding(label, None, Method.ALGEBRA, "SymPy found no limit.")
        where = "".join(f" if ${sp.latex(s)} = {sp.latex(v)}$" for s, v in case.items())
        found = judge(limit, case)
        findings.append(replace(found, detail=f"The limit is ${sp.latex(limit)}${where}."))
        if not found.holds:
            return findings[-1]
    return next((f for f in findings if f.method is not Method.ALGEBRA), findings[0])


def _degenerate_cases(formula: sp.Expr, variable: sp.Symbol, point: sp.Expr) -> list[Case]:
    """The values of one parameter, among those that it may take, that cancel a term or a sum."""
    cases = []
    for node in sp.preorder_traversal(formula):
        if not ((node.is_Add or node.is_Mul) and node.has_free(variable)):
            continue
        coefficients: dict[sp.Expr, sp.Expr] = defaultdict(int)
        for term in sp.Add.make_args(node):
            constant, varying = term.as_independent(variable, as_Add=False)
            coefficients[varying] += constant
        at_point = [node.subs(variable, point)] if node.is_Add and not point.is_infinite else []
        for each in (each for each in (*coefficients.values(), *at_point) if each.is_zero is None):
            for symbol in sp.ordered(each.free_symbols):
                with suppress(NotImplementedError):
                    cases += [(symbol, root) for root in sp.solve(each, symbol)]
    return [dict([case]) for case in dict.fromkeys(cases)]


def _limit(formula: sp.Expr, variable: sp.Symbol, point: Any) -> sp.Expr | None:
    # SymPy would take the branch of a Piecewise that holds at the point, and not beside it.
    for test in sp.ordered(formula.atoms(Relational)):
        if test.has_free(variable):
            sign = _limit(sp.sign(test.lhs - test.rhs), variable, point)
            if sign not in (-1, 0, 1):
                return None
            formula = formula.xreplace({test: test.func(sign, 0)})
    try:
        limit = within(_SECONDS, sp.limit, formula, variable, point)
    except (NotImplementedError, TypeError):  # the second is a fault of SymPy's, with Min
        return None
    if limit is None or limit.has(sp.Limit, sp.AccumBounds, sp.nan):
        return None
    # Such as exp(∞ sign(log a)), which is 0 for some values of a and infinite for others.
    if limit.has(sp.oo, -sp.oo) and not limit.is_infinite:
        return None
    return sp.factor(limit)


def grows_no_faster(
    label: str, lesser: sp.Expr, greater: sp.Expr, t: sp.Symbol, region: Region | None = None
) -> Finding:
    """That `lesser` ≤ `greater` for the positive symbol `t`.

    The proof is that the sides are smooth, agree at 0 and have derivatives so ordered. Failing
    that, the inequality itself goes to `proved_at_most`, which looks for a counterexample.
    """
    margin = greater - lesser
    restricted = sp.Tuple(*(region or {}).items()).has(t)
    if not restricted and _is_smooth(margin, t) and margin.subs(t, 0) == 0:
        slopes = proved_at_most(label, sp.factor_terms(lesser.diff(t)), greater.diff(t), region)
        if slopes.holds:
            detail = f"The sides agree at ${sp.latex(t)} = 0$. Their derivatives: {slopes.detail}"
            return Finding(label, True, Method.ALGEBRA, detail)
    return proved_at_most(label, lesser, greater, region)


def _is_smooth(formula: sp.Expr, t: sp.Symbol) -> bool:
    """Evidently smooth for t ≥ 0: no pole, root or logarithm meets a zero there."""
    if formula == t or not formula.has(t):
        return True
    if formula.is_Pow or isinstance(formula, sp.log):
        polynomial = formula.is_Pow and formula.exp.is_Integer and formula.exp > 0
        inner = formula.args[0]
        if not (polynomial or (inner.is_positive and inner.subs(t, 0).is_positive)):
            return False
    elif not isinstance(formula, (sp.Add, sp.Mul, sp.exp)):
        return False
    return all(_is_smooth(part, t) for part in formula.args)
