"""Limits and growth."""

from dataclasses import replace
from typing import Any

import sympy as sp

from symbvm.checks.engine.findings import Finding, Method
from symbvm.checks.evidence.identity import finding_of
from symbvm.checks.evidence.inequality import Region, proved_at_most
from symbvm.errors import InputError
from symbvm.symbolic.proof.algebra.asymptotes import Approach
from symbvm.symbolic.proof.limits import decide_limit
from symbvm.symbolic.proof.statements import decided, exact_scalar


def limit_is(label: str, formula: sp.Expr, variable: sp.Symbol, point: Any, value: Any) -> Finding:
    """That `formula` tends to `value` as `variable` falls to `point`, or grows to ∞.

    It must do so for all the values that the assumptions on the other symbols allow.
    """
    return _limit(label, formula, variable, point, exact_scalar(value))


def limit_is_finite(label: str, formula: sp.Expr, variable: sp.Symbol, point: Any) -> Finding:
    """That `formula` has a finite limit as `variable` falls to `point`, or grows to ∞."""
    return _limit(label, formula, variable, point, None)


def _limit(
    label: str, formula: Any, variable: sp.Symbol, point: Any, value: sp.Expr | None
) -> Finding:
    formula, point = exact_scalar(formula), exact_scalar(point)
    if not isinstance(variable, sp.Symbol) or sp.Tuple(point, value or 0).has_free(variable):
        raise InputError(f"{variable} must be a symbol that neither the point nor the limit holds.")
    approach = Approach(variable, point, -1 if point is sp.oo else 1)
    if not approach.is_possible:
        raise InputError(f"The assumptions on {variable} do not let it tend to {point} from above.")
    decision = decided(decide_limit, formula, approach, value)
    limit = sp.latex(sp.Limit(formula, variable, point))
    claimed = rf"\left|{limit}\right| < \infty" if value is None else f"{limit} = {sp.latex(value)}"
    return finding_of(label, decision, claimed)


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
        if slopes.holds and slopes.method is not Method.NUMERIC:
            route = (
                f"The sides agree at ${sp.latex(t)} = 0$, and their derivatives satisfy "
                f"${slopes.compared}$. {slopes.route}"
            )
            compared = rf"{sp.latex(lesser)} \le {sp.latex(greater)}"
            return replace(slopes, method=Method.ALGEBRA, compared=compared, route=route)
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
