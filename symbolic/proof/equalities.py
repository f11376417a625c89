"""Sort an equality by what its sides are: scalars, matrices, limits or antiderivatives."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import sympy as sp

from symbvm.errors import InputError
from symbvm.symbolic.proof.algebra.asymptotes import Approach
from symbvm.symbolic.proof.identities import all_of, decide_identity
from symbvm.symbolic.proof.limits import decide_limit
from symbvm.symbolic.proof.matrices import decide_matrix_identity
from symbvm.symbolic.proof.statements import Decision, attempt


def decide_equality(left: Any, right: Any, example: Mapping[Any, Any], seconds: float) -> Decision:
    left, right = _shaped_like(left, right), _shaped_like(right, left)
    shapes = [side.shape if side.is_Matrix else () for side in (left, right)]
    if shapes[0] != shapes[1]:
        raise InputError(f"The sides have different shapes, {shapes[0]} and {shapes[1]}.")
    both = sp.Tuple(left, right)
    if both.has(sp.MatrixSymbol) or sp.Tuple(*shapes[0]).free_symbols:
        return decide_matrix_identity(left, right, seconds)
    if shapes[0]:
        entries = zip(
            left.doit(deep=False).as_explicit(), right.doit(deep=False).as_explicit(), strict=True
        )
        return all_of(decide_equality(a, b, example, seconds) for a, b in dict.fromkeys(entries))
    for side, other in ((left, right), (right, left)):
        if isinstance(side, sp.Limit) and not (other.has(sp.Limit) or side.args[0].has(sp.Limit)):
            return all_of(decide_limit(side.args[0], way, other) for way in _approaches(side))
    for node in sp.postorder_traversal(both):
        if isinstance(node, sp.Limit) or (
            isinstance(node, sp.Integral) and len(node.limits[-1]) == 1
        ):
            return _with_value_of(node, left, right, example, seconds)
    return decide_identity(left, right, example, seconds)


def _shaped_like(side: Any, other: Any) -> Any:
    """Beside a matrix, 0 is the zero matrix, and any scalar is a 1 × 1 matrix."""
    if side.is_Matrix or not other.is_Matrix:
        return side
    if other.shape == (1, 1):
        return sp.ImmutableMatrix([side])
    return sp.ZeroMatrix(*other.shape) if side == 0 else side


def _approaches(limit: sp.Limit) -> list[Approach]:
    _, variable, point, direction = limit.args
    return [Approach(variable, point, 1 if side == "+" else -1) for side in str(direction)]


def _with_value_of(
    node: sp.Expr, left: sp.Expr, right: sp.Expr, example: Mapping[Any, Any], seconds: float
) -> Decision:
    """A limit or an antiderivative inside a formula is first found, and checked on its own."""
    value = attempt(seconds, node.doit)
    if value is not None and not value.has(node.func, sp.nan):
        if isinstance(node, sp.Limit):
            part = decide_equality(node, value, example, seconds)
        else:
            slope = value.diff(*node.variables)
            part = decide_equality(slope, node.function, example, seconds)
        if part.holds:
            sides = (side.xreplace({node: value}) for side in (left, right))
            whole = decide_equality(*sides, example, seconds)
            if whole.holds or isinstance(node, sp.Limit):
                return replace(whole, basis=all_of([whole, part]).basis)
            # Antiderivatives may differ by a constant, so only their slopes can refute.
            slopes = (side.diff(*node.variables) for side in (left, right))
            if (whole := decide_equality(*slopes, example, seconds)).holds is False:
                return replace(whole, detail=f"The derivatives differ. {whole.detail}")
    return Decision(None, "algebra", f"No value of ${sp.latex(node)}$ could be confirmed.")
