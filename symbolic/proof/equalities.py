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
        if _is_antiderivative(side) and not any(map(_is_antiderivative, other.atoms(sp.Integral))):
            slopes = decide_equality(side.function, other.diff(*side.variables), example, seconds)
            return replace(slopes, detail=f"The derivatives were compared. {slopes.detail}")
    for node in sp.postorder_traversal(both):
        if isinstance(node, sp.Limit):
            return _with_value_of(node, left, right, example, seconds)
        if _is_antiderivative(node):
            return Decision(None, "algebra", "An indefinite integral must stand alone on its side.")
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


def _is_antiderivative(node: sp.Basic) -> bool:
    return isinstance(node, sp.Integral) and all(len(limit) == 1 for limit in node.limits)


def _with_value_of(
    limit: sp.Limit, left: sp.Expr, right: sp.Expr, example: Mapping[Any, Any], seconds: float
) -> Decision:
    """A limit inside a formula is first found, and checked on its own."""
    value = attempt(seconds, limit.doit)
    is_free = limit.free_symbols <= sp.Tuple(left, right).free_symbols
    if is_free and value is not None and not value.has(sp.Limit, sp.nan):
        part = decide_equality(limit, value, example, seconds)
        if part.holds:
            left, right = (side.xreplace({limit: value}) for side in (left, right))
            whole = decide_equality(left, right, example, seconds)
            return replace(whole, basis=all_of([whole, part]).basis)
    return Decision(None, "algebra", f"No value of ${sp.latex(limit)}$ could be confirmed.")
