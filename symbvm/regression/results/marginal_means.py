"""Estimated marginal means, and their pairwise differences with Tukey's adjustment."""

from collections.abc import Mapping, Sequence
from math import comb, prod
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import scipy

from symbvm.errors import InputError, suggestion
from symbvm.regression.formula.coding import fixed_rows, predictor_levels
from symbvm.regression.inference import Inference, check_level, quantile
from symbvm.regression.results.contrasts import tested_table
from symbvm.regression.results.record import FitRecord

GREATEST_GRID = 50_000_000  # numbers in the reference grid's design
GREATEST_PAIRS = 5000
_MOST_VALUES = 12  # of a numeric column, for each to be shown without `at`
_NODES = 5  # degrees of freedom at which Tukey's quantile is found exactly


class MarginalMeans(pd.DataFrame):
    """A data frame of means, whose `pairs` compares them. An empty cell's mean is NaN."""

    _metadata: ClassVar = ["_inference", "_contrasts", "_within", "_level"]
    _inference: Inference
    _contrasts: np.ndarray  # (level of `by`, level compared, coefficient)
    _within: int  # the leading levels of the index that `by` names
    _level: float

    def pairs(self, *, level: float | None = None, adjust: bool = True) -> pd.DataFrame:
        """Each mean less each later one, within each level of `by`.

        With `adjust`, the intervals and p-values of each such family hold jointly (Tukey's method).
        """
        level = self._level if level is None else level
        families, count, width = self._contrasts.shape
        if not 0 < families * comb(count, 2) <= GREATEST_PAIRS:
            pairs = families * comb(count, 2)
            raise InputError(f"There are {pairs:,} pairs; there must be 1 to {GREATEST_PAIRS:,}.")
        first, second = np.triu_indices(count, 1)
        contrasts = (self._contrasts[:, first] - self._contrasts[:, second]).reshape(-1, width)
        labels = self.index.to_frame(index=False)
        names = [" ".join(map(str, row)) for row in labels.iloc[:count, self._within :].to_numpy()]
        index = labels.iloc[::count, : self._within].merge(
            pd.Series(
                [f"{names[j]} - {names[k]}" for j, k in zip(first, second, strict=True)],
                name="pair",
            ),
            "cross",
        )
        table = _table(self._inference, contrasts, level)
        if adjust:
            means = np.isfinite(self._contrasts[..., 0]).sum(axis=1).repeat(len(first))
            for size in np.unique(means[means > 2]).tolist():
                _adjust(table, table.index[(means == size) & table["df"].notna()], size, level)
        return table.set_axis(_index(index))


def marginal_means(
    fit: FitRecord,
    factors: str | Sequence[str],
    by: str | Sequence[str],
    at: Mapping[str, Any],
    level: float,
) -> MarginalMeans:
    check_level(level)
    compared, within = ([each] if isinstance(each, str) else list(each) for each in (factors, by))
    shown, model = within + compared, fit.model
    known = predictor_levels(fit.formula, model)
    for name in [*shown, *at]:
        if name not in known:
            hint = suggestion(str(name), known) or f" They use {', '.join(map(repr, known))}."
            raise InputError(f"No fixed term uses a column {name!r}.{hint}")
    if not compared or len(set(shown)) < len(shown):
        raise InputError("Name at least one column to compare, and no column twice.")
    values = {
        name: _values(model.table[name], known[name], at.get(name), name in shown)
        for name in dict.fromkeys([*shown, *known])
    }
    if prod(map(len, values.values())) * len(model.terms) > GREATEST_GRID:
        raise InputError("The factors have too many combinations. Choose some levels with `at`.")
    grid = pd.MultiIndex.from_product(list(values.values()), names=list(values)).to_frame(False)
    sizes = [prod(len(values[name]) for name in names) for names in (within, compared)]
    rows = fixed_rows(fit.formula, model, grid)
    contrasts = rows.reshape(*sizes, -1, len(model.terms)).mean(axis=2)

    table = _table(fit.inference, contrasts.reshape(-1, len(model.terms)), level)
    table[["estimate", "lower", "upper"]] += np.mean(model.observed - model.design.response)
    index = _index(grid[shown].iloc[:: len(grid) // len(table)])
    means = MarginalMeans(table.drop(columns="p_value").set_axis(index))
    means._inference, means._contrasts = fit.inference, contrasts
    means._within, means._level = len(within), level
    return means


def _values(column: pd.Series, levels: pd.Index | None, chosen: Any, is_shown: bool) -> pd.Index:
    """As in emmeans, a number with two values counts as a factor."""
    if chosen is not None:
        values = pd.Index(chosen if pd.api.types.is_list_like(chosen) else [chosen]).unique()
        if values.empty or values.hasnans:
            raise InputError(f"`at` needs one or more values of {column.name}, with none missing.")
        return values
    if levels is not None:
        return levels
    distinct = pd.Index(column.unique()).sort_values()
    if is_shown and len(distinct) > _MOST_VALUES:
        raise InputError(f"{column.name} has {len(distinct):,} values. Choose some with `at`.")
    return distinct if is_shown or len(distinct) == 2 else pd.Index([column.mean()])


def _index(labels: pd.DataFrame) -> pd.Index:
    return pd.MultiIndex.from_frame(labels) if labels.shape[1] > 1 else pd.Index(labels.iloc[:, 0])


def _table(inference: Inference, contrasts: np.ndarray, level: float) -> pd.DataFrame:
    known = np.flatnonzero(np.isfinite(contrasts).all(axis=1))
    if not len(known):
        raise InputError("Nothing can be estimated, as some combinations of levels have no rows.")
    with np.errstate(invalid="ignore"):  # a difference that the model holds at zero has no test
        table = pd.DataFrame(tested_table(inference, contrasts[known], level), known)
    return table.drop(columns="method").reindex(range(len(contrasts)))


def _adjust(table: pd.DataFrame, rows: pd.Index, means: int, level: float) -> None:
    """Tukey's quantile is slow to find, and is a smooth multiple of Student's in 1/df."""
    if rows.empty:
        return
    law = scipy.stats.studentized_range
    value, freedom, p_values = table.loc[rows, ["estimate", "df", "p_value"]].to_numpy().T
    freedom = np.minimum(freedom, 1e4)
    nodes = np.unique(freedom.round(3))
    if len(nodes) > _NODES:
        nodes = 1 / np.linspace(1 / nodes[0], 1 / nodes[-1], _NODES)
    ratios = law.ppf(level, means, nodes) / np.sqrt(2) / quantile(nodes, level)
    stretch = np.polynomial.Polynomial.fit(1 / nodes, ratios, len(nodes) - 1)(1 / freedom)
    for end in "lower", "upper":
        table.loc[rows, end] = value + stretch * (table.loc[rows, end] - value)
    statistics = -scipy.special.stdtrit(freedom, p_values / 2)
    # Far in the tail the integral has no digits left, and Bonferroni's bound is close.
    tails = np.where(p_values < 1e-10, 1, law.sf(np.sqrt(2) * statistics, means, freedom))
    table.loc[rows, "p_value"] = np.clip(tails, p_values, comb(means, 2) * p_values)
