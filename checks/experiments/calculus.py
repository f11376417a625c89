"""Limits and growth, settled by SymPy within a time limit."""

from typing import Any

import sympy as sp

from symbvm.checks.evidence import Finding, Method
from symbvm.checks.experiments.identity import identical
from symbvm.checks.experiments.inequality import Region, proved_at_most
from symbvm.symbolic import within

_SECONDS = 10


def limit_is(label: str, formula: sp.Expr, variable: sp.Symbol, point: Any, value: Any) -> Finding:
    """That `formula` tends to the finite `value` as `variable` falls to `point`, or grows to ∞."""
    limit = _limit(formula, variable, point)
    if limit is None:
        return _undecided(label)
    detail = f"The limit is ${sp.latex(limit)}$."
    if limit.is_infinite:
        return Finding(label, False, Method.ALGEBRA, detail)
    same = identical(label, limit, sp.S(value))
    return Finding(label, same.holds, same.method, detail)


def limit_is_finite(label: str, formula: sp.Expr, variable: sp.Symbol, point: Any) -> Finding:
    """That `formula` has a finite limit as `variable` falls to `point`, or grows to ∞."""
    limit = _limit(formula, variable, point)
    if limit is None:
        return _undecided(label)
    return Finding(label, limit.is_finite, Method.ALGEBRA, f"The limit is ${sp.latex(limit)}$.")


def _limit(formula: sp.Expr, variable: sp.Symbol, point: Any) -> sp.Expr | None:
    try:
        limit = within(_SECONDS, sp.limit, formula, variable, point)
    except NotImplementedError:
        return None
    if limit is None or limit.has(sp.Limit, sp.AccumBounds, sp.nan):
        return None
    # Such as exp(∞ sign(log a)), which is 0 for some values of a and infinite for others.
    if limit.has(sp.oo, -sp.oo) and not limit.is_infinite:
        return None
    return sp.factor(limit)


def _undecided(label: str) -> Finding:
    return Finding(label, None, Method.ALGEBRA, "SymPy found no limit.")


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
