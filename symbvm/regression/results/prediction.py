"""Estimates and intervals for the mean of new rows, or for new observations."""

from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
import scipy

from symbvm.errors import InputError
from symbvm.regression.batches import batches
from symbvm.regression.formula.coding import NEW_LEVEL, NewRows, code_rows
from symbvm.regression.inference import student
from symbvm.regression.results import population
from symbvm.regression.results.record import FitRecord
from symbvm.samplers.classical.rivals import sd_of_draws

Interval = Literal["mean", "observation"]

_SIMULATIONS = 20_000
_BULK = 0.99  # of each part of a sum, so that a heavy tail does not set its scale
_SHAPE_STEP = 0.02


def predict(
    fit: FitRecord, data: Any, interval: Interval, groups: bool, level: float
) -> pd.DataFrame:
    if interval not in get_args(Interval):
        raise InputError(f"interval must be 'mean' or 'observation', not {interval!r}.")
    rows = code_rows(fit.formula, fit.model, data, groups=groups)
    # Rows that the model cannot tell apart are computed once.
    error_sds = (
        _relative_error_sds(fit, rows) if interval == "observation" else np.zeros(len(rows.fixed))
    )
    stacked = np.column_stack([rows.fixed, error_sds, *rows.levels, *rows.columns])
    first, inverse = _distinct(stacked)
    fixed, levels = rows.fixed[first], [each[first] for each in rows.levels]
    columns = [each[first] for each in rows.columns]

    table, labels = _known_part(fit, fixed, levels, columns, level)
    rng = np.random.default_rng(fit.seed)
    additions = [
        (own * (codes == NEW_LEVEL)[:, None], population.new_effects(fit, f, rng, _SIMULATIONS))
        for f, (codes, own) in enumerate(zip(levels, columns, strict=True))
        if (groups or interval == "observation") and NEW_LEVEL in codes
    ]
    if interval == "observation":
        errors = population.new_errors(fit, fixed, rng, _SIMULATIONS)
        additions.append(((errors.scales * error_sds[first])[:, None], errors.values[:, None]))
        if errors.method:
            labels = np.full(len(fixed), errors.method)
    if additions:
        weights, draws = map(np.hstack, zip(*additions, strict=True))
        _widen(table, weights, draws, rng, level)
    table = table[:, inverse]
    table[[0, 2, 3]] += rows.offset
    if interval == "observation" and fit.model.design.resolution:
        table[2:] = _on_grid(table[2:], fit.model.observed, fit.model.design.resolution)
    return _frame(rows, table, labels[inverse], groups)


def _relative_error_sds(fit: FitRecord, rows: NewRows) -> np.ndarray:
    if fit.model.weights is None:
        return np.ones(len(rows.fixed))
    if rows.weights is None or not np.all((rows.weights > 0) & (rows.weights < np.inf)):
        name = fit.model.weighted_by
        remedy = f"Give each a positive {name}." if name else "Fit with weights= a column's name."
        raise InputError(f"The spread of a new observation depends on its weight. {remedy}")
    return rows.weights**-0.5


def _on_grid(limits: np.ndarray, observed: np.ndarray, step: float) -> np.ndarray:
    """Unless the grid is uneven. A stray value may be off it."""
    values, counts = np.unique(observed, return_counts=True)
    origin = values[counts.argmax()]
    steps = (observed - origin) / step
    is_even = np.mean(np.abs(steps - np.round(steps)) < 0.1) > 0.8
    return origin + step * np.round((limits - origin) / step) if is_even else limits


def _known_part(
    fit: FitRecord,
    fixed: np.ndarray,
    levels: list[np.ndarray],
    columns: list[np.ndarray],
    level: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The fixed part, with the effects of groups that the fit knows: rows of `Estimates`."""
    reported, labels = fit.inference.report(fixed, level)
    table = np.array(reported)
    known = np.flatnonzero(np.any([codes != NEW_LEVEL for codes in levels], axis=0))
    if not len(known):
        return table, labels
    pooled = fit.posterior.coefficients.reshape(-1, fixed.shape[1])
    centred = pooled - pooled.mean(axis=0)
    covariance = centred.T @ centred / max(len(pooled) - 1, 1)
    whole = np.array([snapshot.coefficients for snapshot in fit.snapshots])
    effects = [fit.drawn_effects(f) for f in range(len(levels))]
    for part in batches(len(known), len(whole)):
        rows = known[part]
        drawn = whole @ fixed[rows].T
        for codes, own, values in zip(levels, columns, effects, strict=True):
            weights = own[rows] * (codes[rows, None] != NEW_LEVEL)
            drawn += np.einsum("drj,rj->dr", values[:, codes[rows]], weights)
        # What a guard has added to the fixed part, in value or in variance, is added here too.
        added = reported.sd[rows] ** 2 - np.vecdot(fixed[rows] @ covariance, fixed[rows])
        sd = np.sqrt(sd_of_draws(drawn) ** 2 + np.maximum(added, 0))
        value = drawn.mean(axis=0) + fixed[rows] @ fit.correction
        table[:, rows] = student(value, sd, len(drawn) - 1, level)
    return table, labels


def _widen(
    table: np.ndarray,
    weights: np.ndarray,
    draws: np.ndarray,
    rng: np.random.Generator,
    level: float,
) -> None:
    """Add `draws @ weights[i]` to estimate i, whose own error is taken as normal."""
    value, sd, lower, upper = table
    own = (upper - lower) / (2 * scipy.special.ndtri((1 + level) / 2))
    changed = np.flatnonzero(weights.any(axis=1) & np.isfinite(own))
    if not len(changed):
        return
    draws = np.column_stack([draws, rng.standard_normal(len(draws))])
    weights = np.column_stack([weights, own])[changed]
    sd[changed] = _sd(weights, draws)
    lower[changed], upper[changed] = value[changed] + _quantiles(weights, draws, level)


def _sd(weights: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Of `draws @ weights[i]`, for each i."""
    return np.sqrt(np.vecdot(weights @ np.cov(draws.T), weights))


def _quantiles(weights: np.ndarray, draws: np.ndarray, level: float) -> np.ndarray:
    """The limits of `draws @ weights[i]`, for each i.

    Sums whose parts are in nearly the same proportions have the same shape, and differ in scale.
    """
    sizes = np.quantile(np.abs(draws), _BULK, axis=0)
    bulk = draws[(np.abs(draws) <= sizes).all(axis=1)]
    scales = _sd(weights, bulk)
    shapes = weights / scales[:, None]
    first, inverse = _distinct(np.round(shapes * bulk.std(axis=0) / _SHAPE_STEP).astype(np.int64))
    ranks = np.multiply([(1 - level) / 2, (1 + level) / 2], len(draws)).astype(int)
    found = [
        np.sort((shapes[first[part]] @ draws.T).astype(np.float32))[:, ranks]
        for part in batches(len(first), len(draws))
    ]
    return np.vstack(found)[inverse].T * scales


def _distinct(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first of each set of equal rows, and each row's set. Comparing bytes is the quick way."""
    keys = np.ascontiguousarray(rows).view(f"V{rows[0].nbytes}").ravel()
    return np.unique(keys, return_index=True, return_inverse=True)[1:]


def _frame(rows: NewRows, table: np.ndarray, labels: np.ndarray, groups: bool) -> pd.DataFrame:
    """A row for each one given, empty where a value was missing."""
    positions = np.flatnonzero(rows.complete)
    frame = pd.DataFrame(table.T, positions, ["estimate", "sd", "lower", "upper"])
    frame["method"] = labels
    if groups and rows.levels:
        frame["new_group"] = pd.array((np.array(rows.levels) == NEW_LEVEL).any(axis=0), "boolean")
    return frame.reindex(range(len(rows.index))).set_axis(rows.index)
