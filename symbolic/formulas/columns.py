"""Evaluate a formula in several variables, with its conditions, on columns of floats."""

import math
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import numpy as np
import sympy as sp
from flint import arb

from symbvm.symbolic.balls import precision
from symbvm.symbolic.formulas.evaluation import ball_function, float_function

Columns = Mapping[sp.Symbol, np.ndarray]

_CHOICES: dict[type, Callable[..., Any]] = {
    sp.Lt: np.less,
    sp.Le: np.less_equal,
    sp.Gt: np.greater,
    sp.Ge: np.greater_equal,
    sp.Eq: np.equal,
    sp.Ne: np.not_equal,
    sp.Not: np.logical_not,
    sp.ITE: np.where,
    sp.sign: np.sign,
    sp.Heaviside: np.heaviside,
    sp.And: lambda *parts: reduce(np.logical_and, parts),
    sp.Or: lambda *parts: reduce(np.logical_or, parts),
    sp.Max: lambda *parts: reduce(np.maximum, parts),
    sp.Min: lambda *parts: reduce(np.minimum, parts),
}


def on_columns(formula: sp.Basic, columns: Columns, rows: int) -> np.ndarray:
    """The formula in each row. It is not finite only where it has no finite real value."""
    if formula is sp.true:
        return np.ones(rows)
    if isinstance(formula, sp.Piecewise):
        return _by_branch(formula, columns, rows)
    if type(formula) in _CHOICES:
        parts = (on_columns(part, columns, rows) for part in formula.args)
        return np.asarray(_CHOICES[type(formula)](*parts), float)
    names = {choice: sp.Symbol(f"_{k}") for k, choice in enumerate(_outer_choices(formula))}
    inputs = {name: on_columns(choice, columns, rows) for choice, name in names.items()}
    smooth = formula.xreplace(names)
    inputs |= {name: column for name, column in columns.items() if name in smooth.free_symbols}
    inputs = inputs or {sp.Symbol("_"): np.zeros(rows)}
    values = float_function(smooth, *inputs)(*inputs.values())
    spoilt = np.flatnonzero(~np.isfinite(values))
    if spoilt.size:
        points = np.column_stack([column[spoilt] for column in inputs.values()])
        points, where = np.unique(points, axis=0, return_inverse=True)
        values[spoilt] = _in_balls(ball_function(smooth, *inputs), points)[where.ravel()]
    return values


def _outer_choices(formula: sp.Basic) -> list[sp.Basic]:
    if isinstance(formula, (sp.Piecewise, *_CHOICES)):
        return [formula]
    return list(dict.fromkeys(c for part in formula.args for c in _outer_choices(part)))


def _by_branch(formula: sp.Piecewise, columns: Columns, rows: int) -> np.ndarray:
    """Each branch is evaluated only in its own rows, as it may be undefined in others."""
    values, left = np.full(rows, np.nan), np.ones(rows, bool)
    for branch, condition in formula.args:
        taken = left & (on_columns(condition, columns, rows) != 0)
        subset = {name: column[taken] for name, column in columns.items()}
        values[taken] = on_columns(branch, subset, int(taken.sum()))
        left &= ~taken
    return values


def _in_balls(f: Callable[..., Any], points: np.ndarray) -> np.ndarray:
    """Balls do not overflow. At a 0, as in x log x, the limit from above is taken."""
    values = np.full(len(points), np.nan)
    with precision(128):
        nudges = arb(2) ** -4000, arb(2) ** -8000
        for row, point in enumerate(points.tolist()):
            value = float(f(*(arb(x) if x else nudges[0] for x in point)))
            if not math.isfinite(value):
                break  # one is enough to refuse the formula
            if all(point) or math.isclose(value, f(*(arb(x) if x else nudges[1] for x in point))):
                values[row] = value
    return values
