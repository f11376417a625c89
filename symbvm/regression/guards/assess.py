"""Hold a posterior to its assumptions, in the order outliers, leverage, spread, skew."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from symbvm.regression.assessment import CENTRE, MEAN, Assessment, Check, Doubt, Method
from symbvm.regression.formula.design import NamedDesign
from symbvm.regression.guards import assumptions, corrections, outliers
from symbvm.regression.guards.assumptions import SPREAD_LEVEL, SYMMETRY_LEVEL
from symbvm.regression.guards.residuals import Residuals
from symbvm.regression.notices import Notice, first_few
from symbvm.samplers.prior import Errors, Prior

_DECISIVE_LEVERAGE = 0.5
# A check is close if its p-value is within this factor of its level: up to 10%, and up to 5%.
_CLOSE_SPREAD, _CLOSE_SYMMETRY = 2.0, 5.0


def describe(residuals: Residuals, errors: Errors) -> Assessment:
    """What is said of every fit. It changes no estimate."""
    return Assessment(
        MEAN if errors == "normal" else CENTRE,
        residuals.scale,
        outliers.outlying(residuals.values, residuals.scale),
        outliers.high_leverage(residuals.model.basis),
        tuple(
            outliers.outlying_levels(*residuals.centred_effects(f))
            for f in range(len(residuals.effects))
        ),
        residuals.design.resolution,
    )


def guard(
    found: Assessment,
    named: NamedDesign,
    residuals: Residuals,
    errors: Errors,
    prior: Prior,
    pinned: bool,
) -> Assessment:
    """Test the assumptions, and correct the estimates for any that fails.

    The errors of a `pinned` response are skewed one way or the other as the terms vary. The test
    of symmetry, which pools them, cannot see that.
    """
    notices = list(_row_notices(named, residuals, found, errors))
    spread, symmetry = _spread(residuals, named), _symmetry(residuals)
    found = replace(found, checks=(spread, symmetry))
    if pinned:
        found = replace(found, estimand=MEAN, **corrections.mean_regression(residuals)._asdict())
    else:
        found = _corrected(found, residuals, errors, prior)
    if not spread.passed:
        remedy = "The intervals are sandwich ones, which allow for it."
        notices.append(Notice("unequal-spread", spread.finding, remedy))
    if not symmetry.passed:
        notices.append(Notice("skewed-errors", symmetry.finding, _skew_remedy(found)))
    return replace(found, notices=tuple(notices))


def _corrected(found: Assessment, residuals: Residuals, errors: Errors, prior: Prior) -> Assessment:
    """With the method that the checks choose, and those that they nearly chose."""

    def method(unequal: bool, skewed: bool) -> Method:
        if skewed:
            return corrections.mean_regression(residuals)
        if unequal:
            return Method(corrections.posterior_sandwich(residuals, prior.effects == "normal"))
        return Method()

    spread, symmetry = found.checks
    minds_skew = errors != "normal"  # normal errors estimate the mean as it is
    unequal, skewed = not spread.passed, minds_skew and not symmetry.passed
    doubts = []
    if not skewed and (share := _closeness(spread, _CLOSE_SPREAD)) > 0:
        doubts.append(Doubt(share, method(not unequal, skewed)))
    if minds_skew and (share := _closeness(symmetry, _CLOSE_SYMMETRY)) > 0:
        doubts.append(Doubt(share, method(unequal, not skewed)))
    estimand, chosen = MEAN if skewed else found.estimand, method(unequal, skewed)._asdict()
    return replace(found, estimand=estimand, doubts=tuple(doubts), **chosen)


def _closeness(check: Check, factor: float) -> float:
    """1 if the p-value is at the level, and 0 if it is `factor` times more or less."""
    return float(1 - abs(np.log(max(check.p_value, 1e-300) / check.level)) / np.log(factor))


def _spread(residuals: Residuals, named: NamedDesign) -> Check:
    p_value, covariate = assumptions.spread_test(residuals, named.terms)
    finding = "No change of spread with the terms was found"
    if p_value < SPREAD_LEVEL:
        finding = f"The spread changes with {covariate}"
    return Check("equal spread", p_value, SPREAD_LEVEL, f"{finding} ({_p(p_value)}).")


def _symmetry(residuals: Residuals) -> Check:
    p_value, side = assumptions.symmetry_test(residuals)
    may_matter = p_value < _CLOSE_SYMMETRY * SYMMETRY_LEVEL
    level = assumptions.symmetry_level(residuals) if may_matter else SYMMETRY_LEVEL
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
        cause = f"Gross outliers: {first_few('row', named.rows[residuals.gross])}."
        effect = (
            "They have next to no effect on the estimates"
            if errors == "location-scale"
            else "They can distort this fit, unlike one with errors='location-scale'"
        )
        yield Notice("gross-outliers", cause, f"{effect}. Check them for mistakes.")
    rows = found.high_leverage_rows
    rows = rows[np.sum(residuals.model.basis[:, rows] ** 2, axis=0) > _DECISIVE_LEVERAGE]
    if len(rows):
        cause = f"Covariates far from all the others: {first_few('row', named.rows[rows])}."
        yield Notice("high-leverage", cause, "One such row can decide a coefficient. Check them.")
