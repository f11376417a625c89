"""Code new rows as the rows of a fit were coded."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from symbvm.errors import InputError, suggestion
from symbvm.regression.files.tables import complete_rows, select
from symbvm.regression.formula.design import Encoder, NamedDesign, total_offset
from symbvm.regression.formula.notation import Formula, Role, Variable, parse
from symbvm.regression.formula.variables import Memory, Values, evaluate, evaluate_groups

NEW_LEVEL = -1


@dataclass(frozen=True)
class NewRows:
    """`index` and `complete` cover every row given; all else, those that miss no value.

    For each factor, `levels` holds the fit's code of each row's group or NEW_LEVEL, and `columns`
    the columns of its effects.
    """

    index: pd.Index
    complete: np.ndarray
    fixed: np.ndarray
    offset: np.ndarray
    levels: list[np.ndarray]
    columns: list[np.ndarray]


def code_rows(formula: str, model: NamedDesign, data: Any, *, groups: bool) -> NewRows:
    """Without `groups`, every row is in new groups, and the data need not name them."""
    parsed = parse(formula, model.header)
    used = [*parsed.offsets, *parsed.predictors, *(parsed.groups if groups else ())]
    roles = parsed.roles(used)
    whole = select(data, roles, lambda names: _needed(parsed, roles, names))
    complete = complete_rows(whole)
    table = whole.loc[complete]

    memory: Memory = {}
    total_offset(parsed, model.table, memory)
    predictors = {
        key: _like_fitted(parsed.variables[key], model.table, table, memory)
        for key in parsed.predictors
    }
    encoder = Encoder(parsed, predictors, len(table))
    levels, columns = [], []
    for bars, grouping in zip(parsed.bars_by_grouping, model.groupings, strict=True):
        columns.append(encoder.matrix([bar.terms for bar in bars])[1])
        variables = [parsed.variables[key] for key in bars[0].grouping]
        levels.append(
            _group_codes(variables, grouping.labels, model.table, table)
            if groups
            else np.full(len(table), NEW_LEVEL)
        )
    fixed, offset = encoder.matrix([parsed.fixed])[1], total_offset(parsed, table, memory)
    return NewRows(whole.index, complete, fixed, offset, levels, columns)


def _needed(formula: Formula, roles: dict[str, Role], names: list[str]) -> dict[str, Role]:
    for name in roles:
        if name not in names:
            hint = suggestion(name, names)
            if name not in formula.roles([*formula.offsets, *formula.predictors]):
                hint += " To predict for the population, pass groups=False."
            raise InputError(f"The new rows have no column {name!r}.{hint}")
    return roles


def _like_fitted(
    variable: Variable, fitted: pd.DataFrame, table: pd.DataFrame, memory: Memory
) -> Values:
    old = evaluate(variable, fitted, memory)
    if not isinstance(old, pd.Categorical):
        new = evaluate(variable, table, memory)
        if isinstance(new, pd.Categorical):
            where = f"row {table.index[0]} holds {new[0]!r}"
            raise InputError(f"{variable.name} was a number in the fit, but {where}.")
        return new
    labels, known = _spelt(evaluate_groups(variable, table, memory)), _spelling(old.categories)
    codes = known.get_indexer(labels)
    if codes.min() < 0:
        row = int(codes.argmin())
        hint = suggestion(labels[row], known) or f" It has {', '.join(map(repr, known[:20]))}."
        raise InputError(
            f"Row {table.index[row]} holds {labels[row]!r}, but the fit has no such level of"
            f" {variable.name}.{hint}"
        )
    return pd.Categorical.from_codes(codes, old.categories)


def _group_codes(
    variables: list[Variable], labels: pd.Index, fitted: pd.DataFrame, table: pd.DataFrame
) -> np.ndarray:
    memory: Memory = {}
    for variable in variables:
        evaluate_groups(variable, fitted, memory)
    known = [_spelling(labels.get_level_values(k)) for k in range(labels.nlevels)]
    given = [_spelt(evaluate_groups(variable, table, memory)) for variable in variables]
    return pd.MultiIndex.from_arrays(known).get_indexer(pd.MultiIndex.from_arrays(given))


def _spelling(labels: pd.Index) -> pd.Index:
    """Labels are matched as text, since 7, 7.0 and "7" are one label read in three ways."""
    return pd.Index(
        [str(int(x) if isinstance(x, float) and x.is_integer() else x) for x in labels.tolist()]
    )


def _spelt(factor: pd.Categorical) -> pd.Index:
    return _spelling(factor.categories)[factor.codes]
