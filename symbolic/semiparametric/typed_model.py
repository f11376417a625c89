"""The model Y = μ(X) + σ(X) ε as typed, and its derivatives in each unknown.

A small change in a parameter, or in the value of an unknown function, has the score
(∂μ / σ) s(ε) + (∂σ / σ) t(ε), where s and t are the errors' scores for location and for scale.
"""

import keyword
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.core.relational import Relational

from symbvm.errors import InputError, suggestion
from symbvm.symbolic.balls import Number, rational
from symbvm.symbolic.formulas.parsing import parse

MAX_PARAMETERS = 50
MAX_ARGUMENTS = 3
_KEY = re.compile(r"\s*(\w+)\s*(?:\(([\w\s,]*)\))?\s*")


class Direction(NamedTuple):
    """∂μ / σ and ∂σ / σ, in the covariates, for a parameter or one call of an unknown function."""

    name: str
    location: sp.Expr
    scale: sp.Expr
    arguments: tuple[sp.Expr, ...] = ()


@dataclass(frozen=True)
class TypedModel:
    """`scale` is σ at the truth."""

    parameters: list[Direction]
    calls: list[Direction]
    scale: sp.Expr

    @property
    def directions(self) -> list[Direction]:
        return [*self.parameters, *self.calls]

    @property
    def functions(self) -> dict[str, list[Direction]]:
        names = dict.fromkeys(call.name for call in self.calls)
        return {name: [call for call in self.calls if call.name == name] for name in names}

    @property
    def formulas(self) -> list[sp.Expr]:
        parts = (part for d in self.directions for part in (d.location, d.scale, *d.arguments))
        return [self.scale, *parts]


def symbol(name: str) -> sp.Symbol:
    return sp.Symbol(name, real=True)


def number(value: Number) -> sp.Number:
    """Exact if it is short. SymPy would stall on an exact power with a long exponent."""
    exact = sp.Rational(rational(value))
    return exact if exact.q <= 1000 else sp.Float(exact, 30)


def read_model(
    mean: str, scale: str, at: Mapping[str, Any], covariates: Iterable[str]
) -> TypedModel:
    """`at` has the true value of each parameter, and that of any unknown function that needs it."""
    keys = {key: _read_key(key) for key in at}
    typed = f"{mean} {scale}"
    of_functions = [
        key for key, (name, own) in keys.items() if own or re.search(rf"\b{name}\s*\(", typed)
    ]
    parameters = {keys[key][0]: _value(key, at[key]) for key in at if key not in of_functions}
    if not 1 <= len(parameters) <= MAX_PARAMETERS:
        raise InputError(f"`at` must give values to between 1 and {MAX_PARAMETERS} parameters.")
    if both := parameters.keys() & set(covariates):
        raise InputError(f"{min(both)} is both a parameter and a covariate.")
    names = {name: symbol(name) for name in (*parameters, *covariates)}
    both_parts = sp.Tuple(*(parse(text, names, unknown_functions=True) for text in (mean, scale)))
    calls = _calls(both_parts, names)
    truths = {keys[key][0]: _truth(*keys[key], at[key], calls) for key in of_functions}

    # Each call becomes its true value plus a symbol, which stands for a small change in it.
    changes: dict[sp.Expr, sp.Dummy] = {}

    def varied(call: sp.Expr) -> sp.Expr:
        true = truths[call.name](*call.args) if call.name in truths else call
        return true + changes.setdefault(call, sp.Dummy(call.name, real=True))

    both_parts = both_parts.replace(lambda node: isinstance(node, AppliedUndef), varied)
    unknowns = [*(names[name] for name in parameters), *changes.values()]
    mu, sigma = (_differentiable(part, unknowns) for part in both_parts)
    point = dict.fromkeys(unknowns, sp.S.Zero) | {names[k]: v for k, v in parameters.items()}

    def direction(unknown: sp.Symbol, arguments: tuple[sp.Expr, ...] = ()) -> Direction:
        parts = (mu.diff(unknown) / sigma, sigma.diff(unknown) / sigma, *arguments)
        location, spread, *rest = (_at_truth(part, point, unknown.name) for part in parts)
        return Direction(unknown.name, location, spread, tuple(rest))

    true_scale = _at_truth(sigma, point, "the scale")
    if true_scale.is_number and not true_scale.is_positive:
        raise InputError(f"The scale must be positive, but is {true_scale}.")
    return TypedModel(
        [direction(names[name]) for name in parameters],
        [direction(change, call.args) for call, change in changes.items()],
        true_scale,
    )


def _read_key(key: str) -> tuple[str, list[str]]:
    if not (match := isinstance(key, str) and _KEY.fullmatch(key)):
        raise InputError(f"A key of `at` is a name such as 'b', or a call such as 'g(z)': {key!r}.")
    if keyword.iskeyword(match[1]):
        raise InputError(f"A formula cannot hold the name {match[1]!r}. Choose another.")
    return match[1], (match[2] or "").replace(",", " ").split()


def _value(name: str, value: Any) -> sp.Number:
    try:
        return number(parse(value, {}) if isinstance(value, str) else value)
    except InputError:
        raise InputError(f"The value of {name} must be a finite number, not {value!r}.") from None


def _calls(formula: sp.Basic, names: Mapping[str, sp.Symbol]) -> dict[str, list[sp.Expr]]:
    calls: dict[str, list[sp.Expr]] = {}
    for call in sp.ordered(formula.atoms(AppliedUndef)):
        if call.name in names:
            raise InputError(f"{call.name} is not a function. Write products with *.")
        first, *_ = calls.setdefault(call.name, []) or [call]
        if len(call.args) != len(first.args) or not 1 <= len(call.args) <= MAX_ARGUMENTS:
            raise InputError(
                f"{call.name} must have the same number of arguments in each call, "
                f"from 1 to {MAX_ARGUMENTS}."
            )
        calls[call.name].append(call)
    return calls


def _truth(name: str, own: list[str], given: Any, calls: Mapping[str, list[sp.Expr]]) -> sp.Lambda:
    """If the key names no arguments, they are those of the function's call."""
    if name not in calls:
        raise InputError(f"The model has no unknown function {name}.{suggestion(name, calls)}")
    if callable(given) and not isinstance(given, sp.Expr):
        raise InputError(f"Give the true {name} as a formula in a string, such as 'sin(z)'.")
    arguments = calls[name][0].args
    own = own or [str(argument) for argument in arguments if argument.is_Symbol]
    if len(set(own)) != len(own) or len(own) != len(arguments):
        example = ", ".join("tuv"[: len(arguments)])
        raise InputError(f"Name each argument of {name} in the key, as in '{name}({example})'.")
    variables = {variable: symbol(variable) for variable in own}
    return sp.Lambda(tuple(variables.values()), parse(str(given), variables))


def _differentiable(formula: sp.Expr, unknowns: list[sp.Symbol]) -> sp.Expr:
    """The formula in a form that SymPy differentiates rightly. It would overlook a moving jump."""
    formula = formula.replace(sp.sign, lambda u: sp.Piecewise((1, u > 0), (-1, u < 0), (0, True)))
    formula = formula.replace(
        sp.Heaviside, lambda u, middle: sp.Piecewise((1, u > 0), (0, u < 0), (middle, True))
    )
    for condition in formula.atoms(Relational):
        if moving := [unknown for unknown in unknowns if condition.has(unknown)]:
            _refuse_jump(formula, condition.lhs - condition.rhs, moving[0])
    return formula.replace(
        lambda node: isinstance(node, sp.Abs) and not node.args[0].is_real,
        lambda node: sp.Max(node.args[0], -node.args[0]),
    )


def _refuse_jump(formula: sp.Expr, gap: sp.Expr, unknown: sp.Symbol) -> None:
    """The two branches must meet where `gap` is 0, as those of (x - c) (x > c) do."""
    signs = {
        condition: sign
        for condition in formula.atoms(Relational)
        for sign in (1, -1)
        if condition.lhs - condition.rhs == sign * gap
    }
    above, below = (
        formula.xreplace({c: c.func(side * sign, 0) for c, sign in signs.items()})
        for side in (1, -1)
    )
    try:
        joins = sp.solve(gap, unknown)
    except NotImplementedError:
        joins = []
    if not joins or any(sp.simplify((above - below).subs(unknown, join)) != 0 for join in joins):
        raise InputError(
            f"The model jumps at a point that depends on {unknown.name}, so it is not regular and "
            "has no information bound. If it only bends there, write it with max, min or abs."
        )


def _at_truth(formula: sp.Expr, point: Mapping[sp.Symbol, sp.Number], of: str) -> sp.Expr:
    if unknown := sorted(call.name for call in formula.atoms(AppliedUndef)):
        raise InputError(
            f"The information depends on the true function {unknown[0]}. Give it in `at`, as in "
            f"'{unknown[0]}(t)': 'sin(t)'."
        )
    try:
        value = formula.xreplace(point)
    except (TypeError, ValueError):  # SymPy, asked to order numbers that are not real
        value = sp.nan
    if value.has(sp.nan, sp.zoo, sp.oo, -sp.oo, sp.I):
        raise InputError(f"At the values given, the model is not real and differentiable in {of}.")
    return value
