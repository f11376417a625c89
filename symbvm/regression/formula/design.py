"""From a formula and a table to the arrays that a sampler takes, with their names."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from symbvm.errors import InputError, suggestion
from symbvm.regression import limits
from symbvm.regression.files.columns import Role
from symbvm.regression.files.tables import complete_rows, select
from symbvm.regression.formula import identification
from symbvm.regression.formula.contrasts import Predictors, columns_of, is_cell, matrix, name_of
from symbvm.regression.formula.notation import Variable, names_in
from symbvm.regression.formula.terms import Bar, Formula, parse
from symbvm.regression.formula.variables import Memory, as_factor, evaluate, evaluate_groups
from symbvm.samplers.design import Design, Factor

# The names of these columns in a model's table, as in R's model frames.
CLUSTER, WEIGHTS = "(cluster)", "(weights)"


@dataclass(frozen=True)
class Grouping:
    """The names that go with a `Factor`. Level k has the label `labels[k]`."""

    name: str
    columns: tuple[str, ...]
    labels: pd.Index


@dataclass(frozen=True)
class NamedDesign:
    """A design and its names. `design.response` is the `observed` response less any offsets.

    `terms` name the columns of `design.fixed`, and `groupings` go with `design.factors`. `rows`
    holds the table's labels of the rows kept, and `dropped` counts those with a missing value.
    `table` is the model's columns in those rows, and `header` names all that the data had; new
    rows are coded by them. `aliased` names the columns of interactions that were left out, as an
    empty cell makes them. `offsets` is None in a fit by 0.2.0, which added a repeated one twice.
    """

    design: Design
    response: str
    terms: tuple[str, ...]
    groupings: tuple[Grouping, ...]
    rows: pd.Index
    dropped: int
    table: pd.DataFrame
    header: tuple[str, ...]
    observed: np.ndarray
    aliased: tuple[str, ...] = ()
    offsets: tuple[str, ...] | None = None
    weighted_by: str | None = None  # the column's name, if the weights were one

    @property
    def weights(self) -> np.ndarray | None:
        return self.table[WEIGHTS].to_numpy(float) if WEIGHTS in self.table else None

    @property
    def clusters(self) -> pd.Categorical | None:
        return as_factor(self.table[CLUSTER]) if CLUSTER in self.table else None


def build_design(formula: str, data: Any, cluster: Any = None, weights: Any = None) -> NamedDesign:
    """The design of an lme4 formula on a frame, a dict of arrays or a file.

    `cluster` and `weights` are each a column's name or an array. Rows of weight 0 are left out.
    """
    parsed, header, whole = _read(formula, data, {CLUSTER: cluster, WEIGHTS: weights})
    complete = complete_rows(whole)
    table = whole if complete.all() else whole.loc[complete]
    dropped, table = len(whole) - len(table), _weighted(table)
    observed, offsets = _response(parsed, table), list(dict.fromkeys(parsed.offsets))
    response = observed - total_offset(offsets, table, {})
    predictors = {variable: evaluate(variable, table, {}) for variable in parsed.predictors}
    for variable, values in predictors.items():
        if isinstance(values, pd.Categorical):
            identification.check_levels(variable.name, len(values.categories), len(table))

    if not (columns := columns_of(parsed.fixed, predictors)):
        raise InputError("The formula has no fixed term, so there is nothing to estimate.")
    limits.check_memory(len(columns), len(table))
    names, fixed = list(map(name_of, columns)), matrix(columns, predictors, len(table))
    cells = [is_cell(column, predictors) for column in columns]
    kept = identification.independent_columns(fixed, names, cells, response)
    terms = tuple(names[j] for j in kept)
    fixed = fixed if len(kept) == len(names) else np.asfortranarray(fixed[:, kept])
    if len(set(names)) < len(names):
        raise InputError(f"Two terms are called {max(names, key=names.count)}. Rename a column.")

    random = [_random_effects(bars, table, predictors) for bars in parsed.bars_by_grouping]
    factors = tuple(factor for factor, _ in random)
    groupings = tuple(grouping for _, grouping in random)
    identification.check_factors(factors, [(each.name, each.columns) for each in groupings], fixed)
    return NamedDesign(
        Design(response, fixed, factors),
        parsed.response.name,
        terms,
        groupings,
        table.index,
        dropped,
        table,
        header,
        observed,
        aliased=tuple(name for name in names if name not in terms),
        offsets=tuple(offset.name for offset in offsets),
        weighted_by=weights if isinstance(weights, str) else None,
    )


def _read(
    formula: str, data: Any, extras: dict[str, Any]
) -> tuple[Formula, tuple[str, ...], pd.DataFrame]:
    """The formula, the names of all the columns, and the model's columns with the extra ones."""
    header: list[str] = []
    parse_once = cache(parse)
    roles: dict[str, Role] = {CLUSTER: "group", WEIGHTS: "term"}
    named = {extra: name for extra, name in extras.items() if isinstance(name, str)}

    def choose(names: list[str]) -> dict[str, Role]:
        header.extend(names)
        for extra, name in named.items():
            if name not in names:
                hint = suggestion(name, names)
                raise InputError(f"The table has no column {name!r} for {extra[1:-1]}.{hint}")
        own = parse_once(formula, tuple(header)).roles(response=True, groups=True)
        return {name: roles[extra] for extra, name in named.items()} | own

    table = select(data, {*names_in(formula), *named.values()}, choose)
    parsed = parse_once(formula, tuple(header))
    added = {extra: table[name].array for extra, name in named.items()}
    for extra, given in extras.items():
        if given is not None and extra not in named:
            added[extra] = _beside(table, extra[1:-1], given, roles[extra], data)
    own = list(parsed.roles(response=True, groups=True))
    return parsed, tuple(header), table[own].assign(**added) if added else table


def _beside(table: pd.DataFrame, name: str, given: Any, role: Role, data: Any) -> Any:
    column = select({name: given}, (), lambda _: {name: role})[name]
    if len(column) != len(table):
        raise InputError(f"{name} has {len(column)} values, and the table has {len(table)} rows.")
    indexed = isinstance(given, pd.Series) and isinstance(data, pd.DataFrame)
    if indexed and not given.index.equals(data.index):
        raise InputError(
            f"The index of {name} is not the table's. Give it as a column or an array."
        )
    return column.array


def _weighted(table: pd.DataFrame) -> pd.DataFrame:
    if WEIGHTS not in table:
        return table
    numeric = table[WEIGHTS].dtype.kind in "biuf"
    weights = table[WEIGHTS].to_numpy(float) if numeric else np.full(len(table), np.nan)
    bad = ~(np.isfinite(weights) & (weights >= 0))
    if bad.any() or not weights.any():
        row = int(bad.argmax())
        raise InputError(
            "The weights must be finite numbers, none negative and not all 0, but row"
            f" {table.index[row]} holds {table[WEIGHTS].iloc[row]}."
        )
    return table if weights.all() else table.loc[weights > 0]


def _response(formula: Formula, table: pd.DataFrame) -> np.ndarray:
    variable = formula.response
    if variable in formula.predictors:
        raise InputError(f"The response {variable.name} is also among the terms.")
    values = evaluate(variable, table, {})
    if not isinstance(values, np.ndarray) or values.ndim > 1:
        raise InputError(f"A continuous response is needed, and {variable.name} is not a number.")
    low, high = values.min(), values.max()
    if len(values) > 2 and np.all((values == low) | (values == high)):
        taken = f"the value {low:g}" if low == high else f"the values {low:g} and {high:g}"
        raise InputError(f"A continuous response is needed, and {variable.name} has only {taken}.")
    return values


def total_offset(offsets: Sequence[Variable], table: pd.DataFrame, memory: Memory) -> np.ndarray:
    values = (evaluate(offset, table, memory) for offset in offsets)
    return sum(map(np.asarray, values), np.zeros(len(table)))


def _random_effects(
    bars: Sequence[Bar], table: pd.DataFrame, predictors: Predictors
) -> tuple[Factor, Grouping]:
    """One factor for all the bar terms that share a grouping."""
    variables = bars[0].grouping
    levels, labels = _cross([evaluate_groups(variable, table, {}) for variable in variables])
    name = ":".join(variable.name for variable in variables)
    owned = [(k, each) for k, bar in enumerate(bars) for each in columns_of(bar.terms, predictors)]
    limits.check_effects(len(owned), name)
    columns = [column for _, column in owned]
    values, names = matrix(columns, predictors, len(table)), list(map(name_of, columns))
    described = [f"{each} in the random effects of {name}" for each in names]
    cells = [is_cell(column, predictors) for column in columns]
    kept = identification.independent_columns(values, described, cells, None)
    blocks: list[int] = []
    for k, bar in enumerate(bars):
        width = sum(owned[j][0] == k for j in kept)
        blocks += [width] if bar.correlated and width else [1] * width
    factor = Factor(levels, np.asfortranarray(values[:, kept]), tuple(blocks))
    return factor, Grouping(name, tuple(names[j] for j in kept), labels)


def _cross(groups: Sequence[pd.Categorical]) -> tuple[np.ndarray, pd.Index]:
    """Codes for the combinations of levels that occur, and their labels: tuples, if several."""
    codes = groups[0].codes.astype(np.intp)
    if len(groups) == 1:
        return codes, groups[0].categories
    for group in groups[1:]:
        codes = pd.factorize(codes * len(group.categories) + group.codes, sort=True)[0]
    example_row = np.empty(codes.max() + 1, dtype=np.intp)
    example_row[codes] = np.arange(len(codes))
    return codes, pd.MultiIndex.from_arrays([np.asarray(group[example_row]) for group in groups])
