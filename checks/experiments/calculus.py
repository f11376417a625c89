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
    limit = within(_SECONDS, sp.limit, formula, variable, point)
    if limit is None or limit.has(sp.Limit, sp.AccumBounds, sp.nan):
        return None
    return sp.factor(limit)


def _undecided(label: str) -> Finding:
    return Finding(label, None, Method.ALGEBRA, "SymPy found no limit.")


def grows_no_faster(
    label: str, lesser: sp.Expr, greater: sp.Expr, t: sp.Symbol, region: Region | None = None
) -> Finding:
    """That `lesser` ≤ `greater` for the positive symbol `t`, for two sides smooth on [0, ∞).

    The proof is that they agree at 0 and that their derivatives are so ordered. Failing that,
    the inequality itself goes to `proved_at_most`, which looks for a counterexample.
    """
    if (greater - lesser).subs(t, 0) == 0:
        slopes = proved_at_most(label, sp.factor_terms(lesser.diff(t)), greater.diff(t), region)
        if slopes.holds:
            detail = f"The sides agree at ${sp.latex(t)} = 0$. Their derivatives: {slopes.detail}"
            return Finding(label, True, Method.ALGEBRA, detail)
    return proved_at_most(label, lesser, greater, region)
