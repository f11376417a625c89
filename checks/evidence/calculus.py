"""Limits, for all values of their parameters."""

from typing import Any

import sympy as sp

from symbvm.checks.engine.findings import Finding
from symbvm.checks.evidence.identity import finding_of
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
