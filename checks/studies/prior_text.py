"""A `Prior` as text, such as "Prior(concentration=Gamma(2, 1))". No code in it is run."""

import ast
from dataclasses import fields
from typing import Any

from symbvm.errors import InputError
from symbvm.samplers.prior import Box, Gamma, HalfT, InverseGamma, Prior, RandomSeries

_CALLS: dict[str, Any] = {
    "Prior.thesis": Prior.thesis,
    **{kind.__name__: kind for kind in (Prior, Box, Gamma, HalfT, InverseGamma, RandomSeries)},
}


def describe_prior(prior: Prior) -> str:
    """Its settings that are not the default."""
    if prior == Prior.thesis():
        return "Prior.thesis()"
    values = {each.name: getattr(prior, each.name) for each in fields(prior)}
    changed = [f"{name}={x!r}" for name, x in values.items() if x != getattr(Prior(), name)]
    return f"Prior({', '.join(changed)})"


def read_prior(text: str) -> Prior:
    def value(node: ast.expr) -> Any:
        if not isinstance(node, ast.Call):
            return ast.literal_eval(node)
        if (name := ast.unparse(node.func)) not in _CALLS:
            raise ValueError(f"{name} is not one of {', '.join(_CALLS)}")
        named = {str(each.arg): value(each.value) for each in node.keywords}
        return _CALLS[name](*map(value, node.args), **named)

    try:
        if isinstance(prior := value(ast.parse(text, mode="eval").body), Prior):
            return prior
        raise TypeError("it is something else")
    except (SyntaxError, TypeError, ValueError, RecursionError, MemoryError) as error:
        raise InputError(f"Cannot read the prior {text!r}: {str(error).rstrip('.')}.") from None
