"""Rows of covariates with probabilities: a product of the covariates' rules, or a sample of it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import scipy
import sympy as sp

from symbvm.errors import InputError
from symbvm.symbolic.formulas.columns import Columns, on_columns
from symbvm.symbolic.formulas.evaluation import X
from symbvm.symbolic.semiparametric.covariates import Covariate, Nodes
from symbvm.symbolic.semiparametric.typed_model import number

_HELD_LEVELS = (
    0.43,
    0.03,
    0.96,
)  # quantiles, off centre so as to miss a zero put there by symmetry


@dataclass(frozen=True)
class Design:
    """The weights sum to 1. On a product rule, each covariate's values recur exactly."""

    columns: Columns
    weights: np.ndarray
    remote: np.ndarray
    is_product: bool
    _values: dict[sp.Expr, np.ndarray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.weights)

    def values(self, formula: sp.Expr) -> np.ndarray:
        if formula not in self._values:
            values = self._values[formula] = on_columns(formula, self.columns, len(self))
            if not np.isfinite(values).all():
                row = self.place(int(np.isfinite(values).argmin()), formula)
                raise InputError(f"{formula} is not a finite real number{row}.")
        return self._values[formula]

    def place(self, row: int, formula: sp.Expr) -> str:
        used = (name for name in self.columns if formula.has(name))
        where = ", ".join(f"{name} = {self.columns[name][row]:.6g}" for name in used)
        return where and f" at {where}"

    def subset(self, rows: np.ndarray | slice) -> "Design":
        columns = {name: column[rows] for name, column in self.columns.items()}
        weights = self.weights[rows]
        return Design(columns, weights / weights.sum(), self.remote[rows], self.is_product)


def product(rules: Mapping[sp.Symbol, Nodes]) -> Design:
    shape = [len(rule.values) for rule in rules.values()]
    return _rows(rules, np.indices(shape).reshape(len(shape), math.prod(shape)), True)


def samples(
    rules: Mapping[sp.Symbol, Nodes],
    slices: Mapping[sp.Symbol, Sequence[sp.Expr]],
    count: int,
    size: int,
    rng: np.random.Generator,
) -> Design:
    """`count` independent scrambled Sobol samples of a `size`, one after another.

    Some rows are drawn where the scores are large, and weighted down, to tame heavy tails.
    """
    levels = np.vstack(
        [scipy.stats.qmc.Sobol(len(rules), rng=rng).random(size) for _ in range(count)]
    )
    tilted, indices, tilt = {}, [], min(0.8, 1.5 / math.sqrt(len(rules)))
    for (name, rule), level in zip(rules.items(), levels.T, strict=True):
        chances = (1 - tilt) * rule.weights + tilt * rule.importance(slices[name])
        order = rule.values.argsort()
        totals = chances[order].cumsum()
        indices.append(order[np.searchsorted(totals, level * totals[-1])])
        tilted[name] = rule._replace(weights=rule.weights / chances)
    return _rows(tilted, np.array(indices), False)


def _rows(rules: Mapping[sp.Symbol, Nodes], indices: np.ndarray, is_product: bool) -> Design:
    columns, weights, remote = {}, np.ones(indices.shape[1]), np.zeros(indices.shape[1], bool)
    for (name, rule), index in zip(rules.items(), indices, strict=True):
        columns[name] = rule.values[index]
        weights *= rule.weights[index]
        remote |= rule.remote[index]
    return Design(columns, weights, remote, is_product).subset(weights > 1e-280)


def slices_of(
    formula: sp.Expr, name: sp.Symbol, typical: Sequence[Mapping[sp.Symbol, sp.Number]]
) -> Iterator[sp.Expr]:
    """The formula along one covariate, as a formula in x, up to a constant factor."""
    varying = formula.as_independent(name, as_Add=False)[1]
    for row in typical:
        held = varying.xreplace({**row, name: X})
        if held.has(X) and not held.has(sp.nan, sp.zoo):
            yield held.as_independent(X, as_Add=False)[1]


def typical_rows(covariates: Mapping[sp.Symbol, Covariate]) -> list[dict[sp.Symbol, sp.Number]]:
    """Rows in which each covariate is central once, low once and high once."""
    rules = {name: covariate.nodes(8) for name, covariate in covariates.items()}
    return [
        {name: number(rule.quantile(level)) for name, rule in rules.items()}
        for level in _HELD_LEVELS
    ]
