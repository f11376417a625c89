"""From a formula and a table to the arrays that a sampler takes, with their names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from math import prod
from typing import Any

import numpy as np
import pandas as pd
from formulaic import SimpleFormula
from formulaic.materializers import PandasMaterializer

from symbvm.errors import InputError
from symbvm.regression import limits
from symbvm.regression.files.tables import complete_rows, select
from symbvm.regression.formula import identification
from symbvm.regression.formula.notation import Bar, Formula, Role, names_in, parse
from symbvm.regression.formula.variables import Memory, Values, evaluate, evaluate_groups
from symbvm.samplers.design import Design, Factor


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
    rows are coded by them.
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


def build_design(formula: str, data: Any) -> NamedDesign:
    """The design of an lme4 formula on a pandas or polars frame, a dict of arrays or a file."""
    header: list[str] = []
    parse_once = cache(parse)

    def choose(names: list[str]) -> dict[str, Role]:
        header.extend(names)
        parsed = parse_once(formula, tuple(header))
        return parsed.roles(parsed.used)

    whole = select(data, names_in(formula), choose)
    parsed, complete = parse_once(formula, tuple(header)), complete_rows(whole)
    table = whole if complete.all() else whole.loc[complete]
    observed = _response(parsed, table)
    response = observed - total_offset(parsed, table, {})
    predictors = {key: evaluate(parsed.variables[key], table, {}) for key in parsed.predictors}
    for key, values in predictors.items():
        if isinstance(values, pd.Categorical):
            name = parsed.variables[key].name
            identification.check_levels(name, len(values.categories), len(table))
    encoder = Encoder(parsed, predictors, len(table))

    terms, fixed = encoder.matrix([parsed.fixed])[:2]
    identification.check_fixed(fixed, terms, response)

    random = [_random_effects(bars, parsed, table, encoder) for bars in parsed.bars_by_grouping]
    factors = tuple(factor for factor, _ in random)
    groupings = tuple(grouping for _, grouping in random)
    identification.check_factors(factors, [(each.name, each.columns) for each in groupings], fixed)

    name = parsed.variables[parsed.response].name
    design, dropped = Design(response, fixed, factors), len(whole) - len(table)
    return NamedDesign(
        design, name, terms, groupings, table.index, dropped, table, tuple(header), observed
    )


def _response(formula: Formula, table: pd.DataFrame) -> np.ndarray:
    variable = formula.variables[formula.response]
    if formula.response in formula.predictors:
        raise InputError(f"The response {variable.name} is also among the terms.")
    values = evaluate(variable, table, {})
    if not isinstance(values, np.ndarray):
        raise InputError(f"A continuous response is needed, and {variable.name} is not a number.")
    low, high = values.min(), values.max()
    if len(values) > 2 and np.all((values == low) | (values == high)):
        taken = f"the value {low:g}" if low == high else f"the values {low:g} and {high:g}"
        raise InputError(f"A continuous response is needed, and {variable.name} has only {taken}.")
    return values


def total_offset(formula: Formula, table: pd.DataFrame, memory: Memory) -> np.ndarray:
    offsets = (evaluate(formula.variables[key], table, memory) for key in formula.offsets)
    return sum(map(np.asarray, offsets), np.zeros(len(table)))


class Encoder:
    """Turns terms into columns: formulaic chooses the contrasts and forms the interactions."""

    def __init__(self, formula: Formula, predictors: dict[str, Values], rows: int) -> None:
        self.names = {key: formula.variables[key].name for key in predictors}
        self.labels: dict[str, pd.Index] = {}
        context: dict[str, Any] = dict(predictors)
        for key, values in predictors.items():
            if isinstance(values, pd.Categorical):
                self.labels[key] = values.categories
                context[key] = pd.Series(
                    values.codes, dtype=pd.CategoricalDtype(list(range(len(values.categories))))
                )
        self.rows, self.context = rows, context

    def most_columns(self, parts: Sequence[SimpleFormula]) -> int:
        terms = (term for part in parts for term in part)
        return sum(prod(self._width(each.expr) for each in term.factors) for term in terms)

    def matrix(
        self, parts: Sequence[SimpleFormula], rows: int | None = None
    ) -> tuple[tuple[str, ...], np.ndarray, list[int]]:
        """The names and the columns of several sets of terms side by side, and each set's width.

        `rows` keeps only the first so many.
        """
        rows = rows or self.rows
        limits.check_size(self.most_columns(parts), rows)
        context = {key: _first(values, rows) for key, values in self.context.items()}
        materializer = PandasMaterializer(pd.DataFrame(index=range(rows)), context=context)
        frames: list[Any] = [
            materializer.get_model_matrix(part, na_action="ignore") for part in parts
        ]
        columns = [item for frame in frames for item in frame.items()]
        matrix = np.empty((rows, len(columns)), order="F")
        for target, (_, column) in zip(matrix.T, columns, strict=True):
            target[:] = column
        names = tuple(
            re.sub(r"(_v\d+_)(?:\[(T\.)?(\d+)\])?", self._name, name) for name, _ in columns
        )
        return names, matrix, [frame.shape[1] for frame in frames]

    def _width(self, key: str) -> int:
        """The most columns that a variable can bring to a term."""
        if key in self.labels:
            return len(self.labels[key])
        return len(self.context[key]) if isinstance(self.context.get(key), dict) else 1

    def _name(self, match: re.Match[str]) -> str:
        key, contrast, code = match.groups("")
        label = self.labels[key][int(code)] if key in self.labels else code
        return f"{self.names[key]}[{contrast}{label}]" if code else self.names[key]


def _first(values: Any, rows: int) -> Any:
    if isinstance(values, dict):
        return {name: column[:rows] for name, column in values.items()}
    return values[:rows]


def _random_effects(
    bars: Sequence[Bar], formula: Formula, table: pd.DataFrame, encoder: Encoder
) -> tuple[Factor, Grouping]:
    """One factor for all the bar terms that share a grouping."""
    variables = [formula.variables[key] for key in bars[0].grouping]
    levels, labels = _cross([evaluate_groups(variable, table, {}) for variable in variables])
    name, parts = ":".join(variable.name for variable in variables), [bar.terms for bar in bars]
    if encoder.most_columns(parts) > limits.GREATEST_EFFECTS:
        limits.check_effects(len(encoder.matrix(parts, rows=1)[0]), name)
    names, columns, widths = encoder.matrix(parts)
    blocks: list[int] = []
    for bar, width in zip(bars, widths, strict=True):
        blocks += [width] if bar.correlated else [1] * width
    return Factor(levels, columns, tuple(blocks)), Grouping(name, names, labels)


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
