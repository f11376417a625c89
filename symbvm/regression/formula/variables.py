"""Evaluate a formula's variables on a table, with a fixed list of functions and without `eval`."""

import ast
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from formulaic import transforms

from symbvm.errors import InputError, suggestion
from symbvm.regression.formula.notation import Variable
from symbvm.regression.limits import check_size

# One numeric column, a factor, or the named columns of a basis.
Values = np.ndarray | pd.Categorical | dict[str, np.ndarray]
# What each call learnt from the first table that it saw, such as a mean, and applies to later ones.
Memory = dict[ast.expr, dict[str, Any]]

_NUMBER_KINDS = {"integer", "floating", "mixed-integer-float", "decimal"}
_LOOKS_NUMERIC = r"\s*[-+−]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?\s*"
# As in "12 mg", "$5", "(0.3)" and "2024-01-31". A few such labels may well be categories.
_OPENS_WITH_NUMBER = r"[-+−(<>$€£¥ ]*[0-9０-９].*"
_FEW_LABELS = 10
_LEARNERS: set[Callable[..., Any]] = set()


def evaluate(variable: Variable, table: pd.DataFrame, memory: Memory) -> Values:
    """A variable as a term: finite numbers, or a factor if it is text, logical or categorical."""
    values = _compute(variable, table, memory)
    if isinstance(values, dict):
        return {name: _finite(column, variable, table) for name, column in values.items()}
    if _is_number(values):
        return _finite(_numbers(values), variable, table)
    if values.dtype.kind in "mMc":
        raise InputError(f"{variable.name} has type {values.dtype}. Convert it to real numbers.")
    factor = _factor(values)
    if not isinstance(values.dtype, pd.CategoricalDtype):
        _refuse_numbers_as_text(factor, variable, table)
    return factor


def evaluate_groups(variable: Variable, table: pd.DataFrame, memory: Memory) -> pd.Categorical:
    """A variable as group labels, whatever its type."""
    values = _compute(variable, table, memory)
    if isinstance(values, dict):
        raise InputError(f"{variable.name} has several columns, so it cannot label groups.")
    return _factor(values)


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
    if not isinstance(values, dict) and np.shape(values) != (len(table),):
        raise InputError(f"{variable.name} does not give a value for each row.")
    return values


def _is_number(values: Any) -> bool:
    return pd.api.types.infer_dtype(values) in _NUMBER_KINDS


def _numbers(values: Any) -> np.ndarray:
    """As floats, so that integer arithmetic cannot overflow. Logical values count as 0 and 1."""
    if np.ndim(values) and pd.api.types.infer_dtype(values) not in {*_NUMBER_KINDS, "boolean"}:
        name, where = getattr(values, "name", "an argument"), ""
        if isinstance(values, pd.Series):
            row = int(_matches(values, _LOOKS_NUMERIC).argmin())
            where = f": row {values.index[row]} holds {values.iloc[row]!r}"
        raise ValueError(f"{name} is not numeric{where}.")
    return np.asarray(values, dtype=float)


def _matches(labels: pd.Series | pd.Index, pattern: str) -> np.ndarray:
    return np.asarray(labels.astype(str).str.fullmatch(pattern))


def _finite(values: np.ndarray, variable: Variable, table: pd.DataFrame) -> np.ndarray:
    bad = ~np.isfinite(values)
    if bad.any():
        first = int(bad.argmax())
        raise InputError(
            f"{variable.name} is not finite in {bad.sum()} of {len(bad)} rows."
            f" The first is row {table.index[first]}, where it is {values[first]}."
        )
    return values


def _factor(values: Any) -> pd.Categorical:
    """The levels that occur, in the column's own order if it has one, and otherwise sorted."""
    codes, levels = pd.factorize(pd.Series(values), sort=True)
    return pd.Categorical.from_codes(codes, pd.Index(np.asarray(levels)))


def _refuse_numbers_as_text(
    factor: pd.Categorical, variable: Variable, table: pd.DataFrame
) -> None:
    labels = factor.categories
    numeric_labels = _matches(labels, _LOOKS_NUMERIC)
    numeric = numeric_labels[factor.codes]
    # A column of measurements may well hold one word, such as "n/a", in most of its rows.
    is_numeric = numeric.mean() >= 0.5 or numeric_labels.mean() > 0.5
    has_units = len(labels) > _FEW_LABELS and _matches(labels, _OPENS_WITH_NUMBER).mean() > 0.5
    if not (is_numeric or has_units):
        return
    row = int(numeric.argmin())
    raise InputError(
        f"{variable.name} looks numeric but is stored as text: row {table.index[row]} holds"
        f" {factor[row]!r}. Convert it to numbers, or write factor({variable.name}) for categories."
    )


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
    for column, label in () if state else ((left, right), (right, left)):
        if isinstance(label, str) and not np.any(np.asarray(column, dtype=object) == label):
            raise ValueError(f"no row holds {label!r}.")
    state["checked"] = True
    return np.asarray(left) == np.asarray(right)


def _log(x: Any, base: float = np.e) -> np.ndarray:
    return np.log(_numbers(x)) / np.log(base)


@_learner
def _relevel(state: dict[str, Any], x: Any, ref: Any) -> pd.Categorical:
    factor = _factor(x)
    if state:
        return factor
    state["checked"] = True
    levels = {str(level): level for level in factor.categories}
    if str(ref) not in levels:
        raise ValueError(f"{ref!r} is not a level.{suggestion(str(ref), levels)}")
    return factor.reorder_categories([levels.pop(str(ref)), *levels.values()])


@_learner
def _scale(state: dict[str, Any], x: Any, center: bool = True, scale: bool = True) -> np.ndarray:
    return transforms.scale(_numbers(x), center=center, scale=scale, _state=state)


@_learner
def _poly(
    state: dict[str, Any], x: Any, degree: int = 1, raw: bool = False
) -> dict[str, np.ndarray]:
    if not state and not 1 <= degree < len(np.unique(x)):
        raise ValueError("the degree must be at least 1, and below the number of distinct values.")
    check_size(degree, len(x))
    state["checked"] = True
    basis = np.asarray(transforms.poly(_numbers(x), degree=degree, raw=raw, _state=state))
    return {str(power): column for power, column in enumerate(basis.T, 1)}


@_learner
def _spline(
    state: dict[str, Any], x: Any, df: int | None = None, *, degree: int = 3
) -> dict[str, np.ndarray]:
    x = _numbers(x)
    if state:
        low, high = state["lower_bound"], state["upper_bound"]
        if x.min() < low or x.max() > high:
            raise ValueError(f"the spline was fitted from {low:g} to {high:g}, and ends there.")
    elif not 1 <= degree <= (df or degree) < len(np.unique(x)):
        raise ValueError("df must be at least the degree, and below the number of distinct values.")
    check_size(df or degree, len(x))
    basis = transforms.basis_spline(x, df=df, degree=degree, _state=state)
    return {str(name): np.asarray(column) for name, column in basis.items()}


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
    "C": _factor,
    "as_factor": _factor,
    "as_numeric": _numbers,
    "bs": _spline,
    "center": _learner(lambda state, x: _scale(state, x, scale=False)),
    "factor": _factor,
    "ifelse": _numeric(np.where, 3),
    "log": _log,
    "offset": _numbers,
    "pmax": _numeric(np.maximum, 2),
    "pmin": _numeric(np.minimum, 2),
    "poly": _poly,
    "relevel": _relevel,
    "scale": _scale,
    "sd": _summary(lambda x: np.std(x, ddof=1)),
}
