"""Estimates and intervals for the mean of new rows, or for new observations."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np
import pandas as pd
import scipy

from symbvm.errors import InputError
from symbvm.regression.batches import batches
from symbvm.regression.formula.coding import NEW_LEVEL, NewRows, code_rows
from symbvm.regression.results import population
from symbvm.samplers.classical.rivals import LEVEL, Estimates, sd_of_draws

if TYPE_CHECKING:
    from symbvm.regression.results.fit import Fit

Interval = Literal["mean", "observation"]

_SIMULATIONS = 20_000
_BULK = 0.99  # of each part of a sum, so that a heavy tail does not set its scale
_SHAPE_STEP = 0.02
_TAILS = (1 - LEVEL) / 2, (1 + LEVEL) / 2


def predict(fit: Fit, data: Any, interval: Interval, groups: bool) -> pd.DataFrame:
    if interval not in get_args(Interval):
        raise InputError(f"interval must be 'mean' or 'observation', not {interval!r}.")
    rows = code_rows(fit.formula, fit.model, data, groups=groups)
    # Rows that the model cannot tell apart are computed once.
    stacked = np.column_stack([rows.fixed, *rows.levels, *rows.columns])
    first, inverse = _distinct(stacked)
    fixed, levels = rows.fixed[first], [each[first] for each in rows.levels]
    columns = [each[first] for each in rows.columns]

    table, labels = _known_part(fit, fixed, levels, columns)
    rng = np.random.default_rng(fit.seed)
    additions = [
        (own * (codes == NEW_LEVEL)[:, None], population.new_effects(fit, f, rng, _SIMULATIONS))
        for f, (codes, own) in enumerate(zip(levels, columns, strict=True))
        if (groups or interval == "observation") and NEW_LEVEL in codes
    ]
    if interval == "observation":
        errors = population.new_errors(fit, fixed, rng, _SIMULATIONS)
        additions.append((errors.scales[:, None], errors.values[:, None]))
        if errors.method:
            labels = np.full(len(fixed), errors.method)
    if additions:
        weights, draws = map(np.hstack, zip(*additions, strict=True))
        _widen(table, weights, draws, rng)
    table = table[:, inverse]
    table[[0, 2, 3]] += rows.offset
    if interval == "observation" and (step := fit.model.design.resolution):
        values, counts = np.unique(fit.model.observed, return_counts=True)
        origin = values[counts.argmax()]  # a stray value may be off the grid
        table[2:] = origin + step * np.round((table[2:] - origin) / step)
    return _frame(rows, table, labels[inverse], groups)


def _known_part(
    fit: Fit, fixed: np.ndarray, levels: list[np.ndarray], columns: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The fixed part, with the effects of groups that the fit knows: rows of `Estimates`."""
    reported, labels = fit.assessment.report(fixed, fit.posterior.coefficients)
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
        table[:, rows] = Estimates.student(value, sd, len(drawn) - 1)
    return table, labels


def _widen(
    table: np.ndarray, weights: np.ndarray, draws: np.ndarray, rng: np.random.Generator
) -> None:
    """Add `draws @ weights[i]` to estimate i, whose own error is taken as normal."""
    value, sd, lower, upper = table
    own = (upper - lower) / (2 * scipy.special.ndtri(_TAILS[1]))
    changed = np.flatnonzero(weights.any(axis=1) & np.isfinite(own))
    if not len(changed):
        return
    draws = np.column_stack([draws, rng.standard_normal(len(draws))])
    weights = np.column_stack([weights, own])[changed]
    sd[changed] = _sd(weights, draws)
    lower[changed], upper[changed] = value[changed] + _quantiles(weights, draws)


def _sd(weights: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Of `draws @ weights[i]`, for each i."""
    return np.sqrt(np.vecdot(weights @ np.cov(draws.T), weights))


def _quantiles(weights: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """The limits of `draws @ weights[i]`, for each i.

    Sums whose parts are in nearly the same proportions have the same shape, and differ in scale.
    """
    sizes = np.quantile(np.abs(draws), _BULK, axis=0)
    bulk = draws[(np.abs(draws) <= sizes).all(axis=1)]
    scales = _sd(weights, bulk)
    shapes = weights / scales[:, None]
    first, inverse = _distinct(np.round(shapes * bulk.std(axis=0) / _SHAPE_STEP).astype(np.int64))
    ranks = np.multiply(_TAILS, len(draws)).astype(int)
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
