"""Evaluate a formula's variables on a table, with a fixed list of functions and without `eval`."""

import ast
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from symbvm.errors import InputError, suggestion
from symbvm.regression.files.labels import key, spell
from symbvm.regression.formula import bases
from symbvm.regression.formula.notation import Variable

# One numeric column, the columns of a basis, or a factor.
Values = np.ndarray | pd.Categorical
# What each call learnt from the first table that it saw, such as a mean, and applies to later ones.
Memory = dict[ast.expr, dict[str, Any]]

_LEARNERS: set[Callable[..., Any]] = set()


def evaluate(variable: Variable, table: pd.DataFrame, memory: Memory) -> Values:
    """A variable as a term: finite numbers, or a factor if it is text, logical or categorical."""
    values = _compute(variable, table, memory)
    if values.dtype.kind in "iufM":
        return _finite(_numbers(values), variable, table)
    return as_factor(values)


def evaluate_groups(variable: Variable, table: pd.DataFrame, memory: Memory) -> pd.Categorical:
    """A variable as group labels, whatever its type."""
    values = _compute(variable, table, memory)
    if values.ndim > 1:
        raise InputError(f"{variable.name} has several columns, so it cannot label groups.")
    return as_factor(values)


def _compute(variable: Variable, table: pd.DataFrame, memory: Memory) -> Any:
    def call(node: ast.expr, function: Callable[..., Any], *args: Any, **named: Any) -> Any:
        if function in _LEARNERS:
            return function(memory.setdefault(node, {}), *args, **named)
        return function(*args, **named)

    def walk(node: ast.expr) -> Any:
        match node:
            case ast.Constant(value=int() | float() | str() as constant):
                return constant
            case ast.Name(id=name):
                return table[variable.columns[int(name[1:])]]
            case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](walk(operand))
            case (
                ast.BinOp(left=left, op=op, right=right)
                | ast.Compare(left=left, ops=[op], comparators=[right])
            ) if type(op) in _OPERATORS:
                return call(node, _OPERATORS[type(op)], walk(left), walk(right))
            case ast.BoolOp(op=op, values=operands):
                return _OPERATORS[type(op)]([_numbers(walk(each)) for each in operands], axis=0)
            case ast.Call(func=ast.Name(id=name), args=args, keywords=keywords):
                if name not in FUNCTIONS:
                    raise ValueError(
                        f"{name} is not a known function.{suggestion(name, FUNCTIONS)}"
                    )
                named = {str(keyword.arg): walk(keyword.value) for keyword in keywords}
                return call(node, FUNCTIONS[name], *map(walk, args), **named)
        raise ValueError("only arithmetic, comparisons and known functions are allowed.")

    try:
        with np.errstate(all="ignore"):
            values = walk(variable.expression)
    except (ValueError, TypeError, IndexError, OverflowError, RecursionError) as error:
        raise InputError(f"Cannot compute {variable.name}: {error}") from None
    if isinstance(values, list) or np.shape(values)[:1] != (len(table),):
        raise InputError(f"{variable.name} does not give a value for each row.")
    return values


def _numbers(values: Any) -> np.ndarray:
    """As floats, so that integer arithmetic cannot overflow.

    As in R, logical values count as 0 and 1, and dates as days since 1970.
    """
    values = np.datetime64(values) if isinstance(values, str) else values
    kind = getattr(values, "dtype", np.dtype(float)).kind
    if kind == "M":
        return (np.asarray(values) - np.datetime64("1970")) / np.timedelta64(1, "D")
    if kind not in "biuf":
        name = getattr(values, "name", "an argument")
        raise ValueError(f"{name} is not numeric: it holds labels such as {next(iter(values))!r}.")
    return np.asarray(values, dtype=float)


def _finite(values: np.ndarray, variable: Variable, table: pd.DataFrame) -> np.ndarray:
    bad = ~np.isfinite(values).reshape(len(values), -1).all(axis=1)
    if bad.any():
        first = int(bad.argmax())
        raise InputError(
            f"{variable.name} is not finite in {bad.sum()} of {len(bad)} rows."
            f" The first is row {table.index[first]}, where it is {values[first]}."
        )
    return values


def as_factor(values: Any) -> pd.Categorical:
    """The levels that occur, in the column's own order if it has one, and otherwise sorted."""
    codes, levels = pd.factorize(pd.Series(values), sort=True)
    labels = list(map(spell, levels)) if levels.dtype.kind == "M" else np.asarray(levels)
    return pd.Categorical.from_codes(codes, pd.Index(labels))


def _numeric(function: Callable[..., Any], arity: int = 1) -> Callable[..., Any]:
    """`function` on exactly `arity` numeric arguments; NumPy would write into one more."""

    def apply(*args: Any) -> Any:
        if len(args) != arity:
            raise ValueError(f"expected {arity} argument(s), not {len(args)}.")
        return function(*map(_numbers, args))

    return apply


def _learner(function: Callable[..., Any]) -> Callable[..., Any]:
    """Mark a function whose first argument is its call's memory, which is empty at first."""
    _LEARNERS.add(function)
    return function


def _summary(function: Callable[[np.ndarray], Any]) -> Callable[..., Any]:
    @_learner
    def apply(state: dict[str, Any], *args: Any) -> Any:
        if not state:
            state["value"] = _numeric(function)(*args)
        return state["value"]

    return apply


@_learner
def _equal(state: dict[str, Any], left: Any, right: Any) -> np.ndarray:
    column, label = (right, left) if isinstance(left, str) else (left, right)
    if not isinstance(label, str):
        return np.asarray(left) == np.asarray(right)
    factor = as_factor(column)
    equal = np.array([key(level) == key(label) for level in factor.categories])[factor.codes]
    if not state.setdefault("found", equal.any()):
        raise ValueError(f"no row holds {label!r}.")
    return equal


def _log(x: Any, base: float = math.e) -> np.ndarray:
    return np.log(_numbers(x)) / np.log(base)


@_learner
def _relevel(state: dict[str, Any], x: Any, ref: Any) -> pd.Categorical:
    factor = as_factor(x)
    if state:
        return factor
    state["checked"] = True
    levels = {key(level): level for level in factor.categories}
    # As in R, a number is a position among the levels.
    chosen = list(levels)[ref - 1] if ref in range(1, len(levels) + 1) else key(ref)
    if chosen not in levels:
        raise ValueError(f"{ref!r} is not a level.{suggestion(str(ref), levels)}")
    return factor.reorder_categories([levels.pop(chosen), *levels.values()])


@_learner
def _scale(state: dict[str, Any], x: Any, center: Any = True, scale: Any = True) -> np.ndarray:
    x = _numbers(x)
    x = x - state.setdefault("centre", x.mean() if center is True else center)
    spread = np.sqrt(x @ x / np.float64(len(x) - 1)) if scale is True else scale or 1
    return x / state.setdefault("spread", spread)


def _basis(function: Callable[..., np.ndarray]) -> Callable[..., Any]:
    return _learner(lambda state, x, *args, **named: function(state, _numbers(x), *args, **named))


_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.UAdd: _numeric(np.positive),
    ast.USub: _numeric(np.negative),
    ast.Not: _numeric(np.logical_not),
    ast.Add: _numeric(np.add, 2),
    ast.Sub: _numeric(np.subtract, 2),
    ast.Mult: _numeric(np.multiply, 2),
    ast.Div: _numeric(np.divide, 2),
    ast.Pow: _numeric(np.power, 2),
    ast.Lt: _numeric(np.less, 2),
    ast.LtE: _numeric(np.less_equal, 2),
    ast.Gt: _numeric(np.greater, 2),
    ast.GtE: _numeric(np.greater_equal, 2),
    ast.Eq: _equal,
    ast.NotEq: _learner(lambda state, left, right: ~_equal(state, left, right)),
    ast.And: np.all,
    ast.Or: np.any,
}

_ELEMENTWISE = ["abs", "cos", "exp", "log10", "log1p", "log2", "sin", "sqrt"]
_SUMMARIES = ["max", "mean", "median", "min"]
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: _numeric(getattr(np, name)) for name in _ELEMENTWISE},
    **{name: _summary(getattr(np, name)) for name in _SUMMARIES},
    "I": lambda x: x,
    "C": as_factor,
    "as_factor": as_factor,
    "as_numeric": _numbers,
    "bs": _basis(bases.bs),
    "c": lambda *values: list(map(float, values)),
    "center": _learner(lambda state, x: _scale(state, x, scale=False)),
    "factor": as_factor,
    "ifelse": _numeric(np.where, 3),
    "log": _log,
    "ns": _basis(bases.ns),
    "offset": _numeric(np.ravel),
    "pmax": _numeric(np.maximum, 2),
    "pmin": _numeric(np.minimum, 2),
    "poly": _basis(bases.poly),
    "relevel": _relevel,
    "scale": _scale,
    "sd": _summary(lambda x: np.std(x, ddof=1)),
}
