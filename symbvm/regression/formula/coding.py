"""Code new rows as the rows of a fit were coded."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from symbvm.errors import InputError, suggestion
from symbvm.regression.files.columns import Role
from symbvm.regression.files.labels import positions
from symbvm.regression.files.tables import complete_rows, select
from symbvm.regression.formula.contrasts import Predictors, columns_of, matrix, named
from symbvm.regression.formula.design import WEIGHTS, NamedDesign, total_offset
from symbvm.regression.formula.notation import Variable
from symbvm.regression.formula.terms import Formula, Term, parse
from symbvm.regression.formula.variables import Memory, Values, as_factor, evaluate, evaluate_groups

NEW_LEVEL = -1


@dataclass(frozen=True)
class NewRows:
    """`index` and `complete` cover every row given; all else, those that miss no value.

    For each factor, `levels` holds the fit's code of each row's group or NEW_LEVEL, and `columns`
    the columns of its effects. `weights` are those of the column that weighted the fit, if the rows
    have it, as they are given.
    """

    index: pd.Index
    complete: np.ndarray
    fixed: np.ndarray
    offset: np.ndarray
    levels: list[np.ndarray]
    columns: list[np.ndarray]
    weights: np.ndarray | None


def code_rows(formula: str, model: NamedDesign, data: Any, *, groups: bool) -> NewRows:
    """Without `groups`, every row is in new groups, and the data need not name them."""
    parsed = parse(formula, model.header)
    whole = _read(parsed, model, data, groups)
    complete = complete_rows(whole.drop(columns=WEIGHTS, errors="ignore"))
    table = whole.loc[complete]
    old, new = _predictors(parsed, model, table)
    fixed = _fixed(parsed, model, old, new, len(table))
    if (unseen := np.isnan(fixed[:, 0])).any():
        raise InputError(
            f"Row {table.index[int(unseen.argmax())]} cannot be predicted: the fit had"
            " no rows, or too few, with its combination of levels."
        )
    levels, columns = [], []
    parts = zip(parsed.bars_by_grouping, model.groupings, model.design.factors, strict=True)
    for bars, grouping, factor in parts:
        terms = [term for bar in bars for term in bar.terms]
        columns.append(matrix(named(grouping.columns, terms, old), new, len(table)))
        levels.append(
            _group_codes(bars[0].grouping, factor.levels, model.table, table)
            if groups
            else np.full(len(table), NEW_LEVEL)
        )
    offsets = parsed.offsets if model.offsets is None else list(dict.fromkeys(parsed.offsets))
    memory: Memory = {}
    total_offset(offsets, model.table, memory)
    offset = total_offset(offsets, table, memory)
    weights = None if WEIGHTS not in whole else table[WEIGHTS].to_numpy(float, na_value=np.nan)
    return NewRows(whole.index, complete, fixed, offset, levels, columns, weights)


def fixed_rows(formula: str, model: NamedDesign, grid: Any) -> np.ndarray:
    """The fixed design alone, on the columns of `predictor_levels`. An empty cell's row is NaN."""
    parsed = _fixed_part(formula, model)
    table = _read(parsed, model, grid, groups=False)
    return _fixed(parsed, model, *_predictors(parsed, model, table), len(table))


def predictor_levels(formula: str, model: NamedDesign) -> dict[str, pd.Index | None]:
    """Each column behind the fixed terms, with its levels, or None if it is only a number."""
    levels: dict[str, pd.Index | None] = {}
    for variable in _fixed_part(formula, model).predictors:
        for k, name in enumerate(variable.columns):
            if k in variable.declared or model.table[name].dtype.kind not in "iufM":
                levels[name] = as_factor(model.table[name]).categories
            levels.setdefault(name, None)
    return levels


def sum_coded(formula: str, model: NamedDesign) -> tuple[np.ndarray, dict[str, list[int]]]:
    """The fitted rows with contrasts that sum to zero, none left out, and each term's columns."""
    parsed = _fixed_part(formula, model)
    predictors = {each: evaluate(each, model.table, {}) for each in parsed.predictors}
    columns, by_term = columns_of(parsed.fixed, predictors), dict[str, list[int]]()
    for j, column in enumerate(columns):
        if own := {piece.variable for piece in column}:
            term = next(term for term in parsed.fixed if own <= set(term))
            by_term.setdefault(":".join(variable.name for variable in term), []).append(j)
    return matrix(columns, predictors, len(model.table), sum_to_zero=True), by_term


def _fixed_part(formula: str, model: NamedDesign) -> Formula:
    return replace(parse(formula, model.header), offsets=(), bars=())


def _read(formula: Formula, model: NamedDesign, data: Any, groups: bool) -> pd.DataFrame:
    """A column that held labels in the fit is read as labels, whatever the new ones look like."""
    roles = formula.roles(response=False, groups=groups)
    if data is model.table:
        return model.table

    def choose(names: list[str]) -> dict[str, Role]:
        for name in roles:
            if name not in names:
                hint = suggestion(name, names)
                if name not in formula.roles(response=False, groups=False):
                    hint += " To predict for the population, pass groups=False."
                raise InputError(f"The new rows have no column {name!r}.{hint}")
        chosen: dict[str, Role] = {name: "term" for name in names if name == model.weighted_by}
        return chosen | {
            name: "factor" if kinds[name] == "a label" else roles[name] for name in roles
        }

    kinds = {name: _kind(model.table[name]) for name in roles}
    table = select(data, roles, choose)
    for name, kind in kinds.items():
        given = table[name].dropna()
        if roles[name] == "term" and kind != "a label" and len(given) and _kind(given) != kind:
            where = f"row {given.index[0]} holds {str(given.iloc[0])!r}"
            raise InputError(f"{name} was {kind} in the fit, but {where}.")
    if model.weighted_by in table:
        return table[list(roles)].assign(**{WEIGHTS: table[str(model.weighted_by)].array})
    return table


def _kind(column: pd.Series) -> str:
    kind = column.dtype.kind
    return "a date" if kind == "M" else "a number" if kind in "biuf" else "a label"


def _predictors(
    formula: Formula, model: NamedDesign, table: pd.DataFrame
) -> tuple[Predictors, Predictors]:
    """Their values in the fitted rows, and in the new ones."""
    memory: Memory = {}
    old = {variable: evaluate(variable, model.table, memory) for variable in formula.predictors}
    return old, {each: _like_fitted(each, old[each], table, memory) for each in old}


def _like_fitted(variable: Variable, old: Values, table: pd.DataFrame, memory: Memory) -> Values:
    if not isinstance(old, pd.Categorical):
        return np.asarray(evaluate(variable, table, memory), float)
    new = evaluate_groups(variable, table, memory)
    codes = positions(new.categories, old.categories, variable.name)[new.codes]
    if codes.min() < 0:
        row, known = int(codes.argmin()), list(map(str, old.categories))
        hint = suggestion(str(new[row]), known) or f" It has {', '.join(map(repr, known[:20]))}."
        raise InputError(
            f"Row {table.index[row]} holds {str(new[row])!r}, but the fit has no such level of"
            f" {variable.name}.{hint}"
        )
    return pd.Categorical.from_codes(codes, old.categories)


def _fixed(
    formula: Formula, model: NamedDesign, old: Predictors, new: Predictors, rows: int
) -> np.ndarray:
    """A row is estimable if its aliased columns follow from the others as they did in the fit."""
    fixed = matrix(named(model.terms, formula.fixed, old), new, rows)
    if model.aliased:
        aliased, fitted = named(model.aliased, formula.fixed, old), model.design.fixed
        sizes, then = np.abs(fitted).max(axis=0), matrix(aliased, old, len(fitted))
        weights = np.linalg.lstsq(fitted / sizes, then)[0]
        gaps = np.abs(matrix(aliased, new, rows) - fixed / sizes @ weights)
        fixed[(gaps > 1e-6 * np.abs(then).max(axis=0)).any(axis=1)] = np.nan
    return fixed


def _group_codes(
    variables: Term, levels: np.ndarray, fitted: pd.DataFrame, table: pd.DataFrame
) -> np.ndarray:
    memory: Memory = {}
    examples = np.unique(levels, return_index=True)[1]  # a fitted row of each group
    known, given = [], []
    for variable in variables:
        old, new = (evaluate_groups(variable, rows, memory) for rows in (fitted, table))
        known.append(old.codes[examples])
        given.append(positions(new.categories, old.categories, variable.name)[new.codes])
    return pd.MultiIndex.from_arrays(known).get_indexer(pd.MultiIndex.from_arrays(given))
