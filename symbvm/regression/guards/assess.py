"""Hold a posterior to its assumptions, and decide what to report."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from symbvm.regression.assessment import CENTRE, MEAN, Assessment, Check, Decision
from symbvm.regression.formula.design import NamedDesign
from symbvm.regression.guards import assumptions, outliers, rule
from symbvm.regression.guards.estimates import TwoEstimates
from symbvm.regression.guards.residuals import Residuals
from symbvm.regression.guards.response import Screening
from symbvm.regression.inference import BLEND, LEAST_SQUARES, POSTERIOR, Wald
from symbvm.regression.notices import Notice, first_few
from symbvm.regression.sandwich import root_of
from symbvm.samplers.prior import Errors, Prior

_DECISIVE_LEVERAGE = 0.5
_FEW_RESIDUALS = 30  # degrees of freedom
_NOTABLE_GAIN, _NOTABLE_P = 1.1, 0.1  # these choose words, and change no number
_CODES = {assumptions.SYMMETRY: "skewed-errors", assumptions.SPREAD: "unequal-spread"}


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


def compare(named: NamedDesign, residuals: Residuals, errors: Errors) -> TwoEstimates:
    """Normal errors keep their gross outliers, as lm does."""
    clusters = None if named.clusters is None else named.clusters.codes.astype(np.intp)
    return TwoEstimates(residuals, clusters, residuals.gross & (errors != "normal"))


def clustered(found: Assessment, two: TwoEstimates, errors: Errors, prior: Prior) -> Assessment:
    """Without guards, clusters change only the covariance."""
    weights = rule.NONE if _is_least_squares(errors, prior) else rule.WHOLE
    reason = "The guards are off, so no assumption was checked."
    return replace(found, decision=_decision(two, weights, two.posterior_sandwich, reason))


def guard(
    found: Assessment,
    named: NamedDesign,
    two: TwoEstimates,
    errors: Errors,
    prior: Prior,
    screening: Screening,
) -> Assessment:
    """Test the assumptions, and go as far from least squares as the results allow."""
    # In weighted rows, the intercept's column is the root of the weights.
    names = ["the weights" if term == "Intercept" else term for term in named.terms]
    checks, ties = assumptions.moment_checks(two.residuals, names), screening.ties
    if _is_least_squares(errors, prior):
        decision, checks = _for_normal_errors(named, two, checks)
    elif ties and not (screening.has_default_errors and errors == "location-scale"):
        reason = f"{named.response} has ties that would mislead the posterior."
        decision = _decision(two, rule.NONE, two.least_squares_covariance, reason)
    else:
        decision, checks = _by_the_rule(named, two, checks, prior, bool(ties))
    # A symmetric law overstates the sd of skewed errors, as does the prior with few residuals.
    is_unfit = decision.level_weight == 0 or two.residual_freedom < _FEW_RESIDUALS
    if is_unfit and screening.has_default_errors and np.isfinite(two.gaussian.error_sd):
        decision = decision._replace(error_sd=two.error_sd)
    notices = [*([ties] if ties else []), *_row_notices(named, two.residuals, found, errors)]
    if len(masked := _masked_rows(two.residuals, decision, found)):
        notices.append(_masking_notice(named.rows[masked]))
        unlisted = masked[~np.isin(masked, found.outlying_rows)]
        found = replace(found, outlying_rows=np.r_[found.outlying_rows, unlisted])
    for assumption, code in _CODES.items():
        own = [check for check in checks if check.name.startswith(assumption) and not check.passed]
        if own:
            worst = min(own, key=lambda check: check.p_value)
            notices.append(Notice(code, worst.finding, _remedy(decision)))
    for check in checks:
        if check.name == assumptions.LINEARITY and not check.passed:
            remedy = "The estimates are for the best linear fit. Consider a spline, as in ns(x, 3)."
            notices.append(Notice("curved-residuals", check.finding, remedy))
    if decision.weight < 1 and _informs_coefficients(prior):
        cause = f"The posterior, and with it your prior, has a weight of {decision.weight:.0%}."
        notices.append(Notice("prior-set-aside", cause, "guards=False gives it in full."))
    changes = {"checks": tuple(checks), "notices": tuple(notices), "decision": decision}
    return replace(found, estimand=MEAN, **changes)  # type: ignore[arg-type]


def _informs_coefficients(prior: Prior) -> bool:
    return min(prior.coefficient_sd, prior.coefficient_bound) < np.inf


def _is_flat(prior: Prior) -> bool:
    """Whether the error density is all that sets the posterior apart from least squares."""
    return prior.effects == "normal" and not _informs_coefficients(prior)


def _is_least_squares(errors: Errors, prior: Prior) -> bool:
    return errors == "normal" and _is_flat(prior)


def _by_the_rule(
    named: NamedDesign, two: TwoEstimates, checks: list[Check], prior: Prior, is_tied: bool
) -> tuple[Decision, list[Check]]:
    noise, covariance, gain = two.difference_covariance, two.posterior_sandwich, two.gain
    if not _is_flat(prior):  # the units' scores do not show what such a prior adds
        size, own = len(two.difference), two.posterior_covariance
        gained = root_of(np.eye(size) - own)
        gain = size / np.trace(own) if len(two.draws) > size + 1 else gain
        noise, covariance = noise + gained @ gained.T, own if named.clusters is None else covariance
    checks = [*checks, assumptions.agreement_check(two.difference, noise, two.unit_count)]
    evidence = rule.Evidence(
        [check.p_value for check in checks],
        gain,
        two.residuals.shape_gain,
        len(named.rows),
        is_tied,
    )
    weights, worst = rule.weigh(evidence), min(checks, key=lambda check: check.p_value)
    return _decision(two, weights, covariance, _reason(evidence, weights, worst)), checks


def _reason(evidence: rule.Evidence, weights: rule.Weights, worst: Check) -> str:
    gain = f"{evidence.gain:.1f}" if evidence.gain < 10 else f"{evidence.gain:,.0f}"
    promise = f"the posterior promises {gain} times the precision"
    if weights.interval == 1:
        is_notable = evidence.gain > _NOTABLE_GAIN
        return "The checks support the model" + (f", and {promise}." if is_notable else ".")
    if not worst.passed:
        return worst.finding
    if evidence.is_tied:
        return "The response has ties, which could make the posterior too sure."
    if rule.sturdiness(evidence) < 1 and evidence.gain > _NOTABLE_GAIN:
        return f"No check fails, and {promise}; but that rests on modes or edges in the errors."
    if worst.p_value < _NOTABLE_P:
        return f"No check fails, but that of {worst.name} leaves a doubt (p = {worst.p_value:.2g})."
    if evidence.gain > _NOTABLE_GAIN:
        return f"No check fails, and {promise}; but the checks together leave a doubt."
    return "No check fails, but the posterior is hardly more precise than least squares."


def _for_normal_errors(
    named: NamedDesign, two: TwoEstimates, checks: list[Check]
) -> tuple[Decision, list[Check]]:
    """The intervals of lm or lmerTest, unless there is cause for the sandwich's."""
    variances = np.vecdot(two.root @ two.least_squares_covariance, two.root)
    ratios = variances / np.vecdot(two.root, two.root)
    freedoms = two.sandwich.of_each(np.eye(len(ratios)))
    checks = [*checks, assumptions.variance_check(ratios, freedoms, named.terms)]
    relevant = [
        check for check in checks if check.name.startswith((assumptions.SPREAD, "variance"))
    ]
    causes = [check.finding for check in relevant if not check.passed]
    if named.clusters is not None:
        causes = ["The errors may be dependent within clusters."]
    gaussian = two.gaussian
    if causes or np.isnan(gaussian.error_sd):
        reason = causes[0] if causes else "The crossed factors have too many levels for REML."
        return _decision(two, rule.NONE, two.least_squares_covariance, reason), checks
    inference = Wald(
        LEAST_SQUARES, gaussian.coefficients, gaussian.root, gaussian.root, gaussian.satterthwaite
    )
    action = f"{_capitalised(_rival(two))}, with the normal model's intervals."
    reason = "Normal errors were asked for, and no unequal spread was found."
    return Decision(0.0, 0.0, 0.0, inference, action, reason), checks


def _decision(
    two: TwoEstimates, weights: rule.Weights, posterior_covariance: np.ndarray, reason: str
) -> Decision:
    """As far as the interval distrusts the model, the move from least squares counts as a bias."""
    (weight, level, credit), rival = weights, two.least_squares_covariance
    weight = weight if len(rival) > 1 else level
    move = weight * two.difference - (weight - level) * two.level_difference
    covariance = (1 - credit) * (rival + np.outer(move, move)) + credit * posterior_covariance
    inference = Wald(
        LEAST_SQUARES if weight == 0 else POSTERIOR if credit == 1 else BLEND,
        two.posterior_mean - two.root @ (two.difference - move),
        two.root @ root_of(covariance),
        two.root @ root_of(rival),
        two.sandwich,
    )
    estimate = _capitalised(_rival(two)) if weight == 0 else "The posterior mean"
    if weight and level < 1:
        estimate = (
            f"{_capitalised(_rival(two))}, moved {_percent(weight)} of the way to the posterior"
        )
        estimate += f" (the overall level, {_percent(level)})" * (
            _percent(level) != _percent(weight)
        )
    intervals = "sandwich intervals"
    if inference.method == BLEND:
        intervals = f"intervals that {'partly' if credit else 'do not'} rely on the model"
    return Decision(weight, level, credit, inference, f"{estimate}, with {intervals}.", reason)


def _rival(two: TwoEstimates) -> str:
    return "REML" if two.model.design.factors else "least squares"


def _percent(share: float) -> str:
    return f"{share:.0%}" if share == 0 or share >= 0.01 else "under 1%"


def _capitalised(words: str) -> str:
    return words[0].upper() + words[1:]


def _remedy(decision: Decision) -> str:
    if decision.credit:
        return "That is too little to outweigh the posterior's gain. Look at the residuals."
    return "The estimates are for the mean, and the intervals allow for it."


def _row_notices(
    named: NamedDesign, residuals: Residuals, found: Assessment, errors: Errors
) -> Iterator[Notice]:
    if found.resolution:
        cause = f"{named.response} is rounded to steps of about {found.resolution:.3g}."
        yield Notice("rounded-response", cause, "The posterior took each value as an interval.")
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


def _masked_rows(residuals: Residuals, decision: Decision, found: Assessment) -> np.ndarray:
    """None are masked if the fit itself shows half of them as outlying."""
    shift = residuals.design.fixed @ (decision.inference.coefficients - residuals.coefficients)
    rows = outliers.masked(residuals.model.basis, residuals.values - shift, found.resolution)
    return rows if len(rows) > 2 * np.isin(rows, found.outlying_rows).sum() else rows[:0]


def _masking_notice(rows: pd.Index) -> Notice:
    cause = f"Without {first_few('row', rows)}, other slopes would fit the rest far more closely."
    remedy = "The estimates are for all the rows. Check whether these belong with the others."
    return Notice("influential-rows", cause, remedy)
