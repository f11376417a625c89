"""Hold a posterior to its assumptions, in the order outliers, leverage, spread, skew."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from symbvm.regression.assessment import CENTRE, MEAN, Assessment, Check
from symbvm.regression.design import NamedDesign
from symbvm.regression.guards import assumptions, corrections, outliers
from symbvm.regression.guards.assumptions import SPREAD_LEVEL, SYMMETRY_LEVEL
from symbvm.regression.guards.residuals import Residuals
from symbvm.regression.notices import Notice
from symbvm.samplers.prior import Errors, Prior

_DECISIVE_LEVERAGE = 0.5
_NAMED_ROWS = 5


def describe(residuals: Residuals, errors: Errors) -> Assessment:
    """What is said of every fit. It changes no estimate."""
    return Assessment(
        MEAN if errors == "normal" else CENTRE,
        residuals.scale,
        outliers.outlying(residuals.values, residuals.scale),
        outliers.high_leverage(residuals.model.basis),
        tuple(
            outliers.outlying_levels(effects, residuals.drawn_effects(f))
            for f, effects in enumerate(residuals.effects)
        ),
        residuals.design.resolution,
    )


def guard(
    found: Assessment, named: NamedDesign, residuals: Residuals, errors: Errors, prior: Prior
) -> Assessment:
    """Test the assumptions, and correct the estimates for any that fails."""
    notices = list(_row_notices(named, residuals, found, errors))
    spread, symmetry = _spread(residuals, named), _symmetry(residuals)
    # Normal errors estimate the mean as it is.
    if not symmetry.passed and errors != "normal":
        coefficients, sandwich = corrections.mean_regression(residuals)
        found = replace(found, estimand=MEAN, sandwich=sandwich, mean_coefficients=coefficients)
    elif not spread.passed:
        sandwich = corrections.posterior_sandwich(residuals, prior.effects == "normal")
        found = replace(found, sandwich=sandwich)

    if not spread.passed:
        remedy = "The intervals are sandwich ones, which allow for it."
        notices.append(Notice("unequal-spread", spread.finding, remedy))
    if not symmetry.passed:
        notices.append(Notice("skewed-errors", symmetry.finding, _skew_remedy(found)))
    return replace(found, checks=(spread, symmetry), notices=tuple(notices))


def _spread(residuals: Residuals, named: NamedDesign) -> Check:
    p_value, covariate = assumptions.spread_test(residuals, named.terms)
    finding = "No change of spread with the terms was found"
    if p_value < SPREAD_LEVEL:
        finding = f"The spread changes with {covariate}"
    return Check("equal spread", p_value, SPREAD_LEVEL, f"{finding} ({_p(p_value)}).")


def _symmetry(residuals: Residuals) -> Check:
    p_value, side = assumptions.symmetry_test(residuals)
    level = assumptions.symmetry_level(residuals) if p_value < SYMMETRY_LEVEL else SYMMETRY_LEVEL
    finding = "Symmetry of the errors is not rejected"
    if p_value < level:
        finding = f"Symmetry is rejected: the errors are skewed to the {side}"
    return Check("symmetry", p_value, level, f"{finding} ({_p(p_value)}).")


def _p(value: float) -> str:
    return "p < 0.0001" if value < 1e-4 else f"p = {value:.2g}"


def _skew_remedy(found: Assessment) -> str:
    if found.mean_coefficients is None:
        return "The estimates are for the mean and still hold."
    return (
        "There is no centre of symmetry, so the estimates come from a regression for the mean. "
        "A transformed response may be more nearly symmetric."
    )


def _row_notices(
    named: NamedDesign, residuals: Residuals, found: Assessment, errors: Errors
) -> Iterator[Notice]:
    if found.resolution:
        cause = f"{named.response} lies on a grid with a step of {found.resolution:.4g}."
        yield Notice("rounded-response", cause, "Each value was taken as an interval that wide.")
    if residuals.gross.any():
        cause = f"Gross outliers: {_listed(named.rows[residuals.gross])}."
        effect = (
            "They have next to no effect on the estimates"
            if errors == "location-scale"
            else "They can distort this fit, unlike one with errors='location-scale'"
        )
        yield Notice("gross-outliers", cause, f"{effect}. Check them for mistakes.")
    rows = found.high_leverage_rows
    rows = rows[np.sum(residuals.model.basis[:, rows] ** 2, axis=0) > _DECISIVE_LEVERAGE]
    if len(rows):
        cause = f"Covariates far from all the others: {_listed(named.rows[rows])}."
        yield Notice("high-leverage", cause, "One such row can decide a coefficient. Check them.")


def _listed(labels: pd.Index) -> str:
    more = f" and {len(labels) - _NAMED_ROWS} more" if len(labels) > _NAMED_ROWS else ""
    return f"row{'s' * (len(labels) > 1)} {', '.join(map(str, labels[:_NAMED_ROWS]))}{more}"
