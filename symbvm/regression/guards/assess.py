"""Hold a posterior to its assumptions, and decide what to report."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from symbvm.regression.assessment import CENTRE, MEAN, Assessment, Check, Decision
from symbvm.regression.formula.design import NamedDesign
from symbvm.regression.guards import assumptions, outliers, rule
from symbvm.regression.guards.estimates import TwoEstimates
from symbvm.regression.guards.residuals import Residuals
from symbvm.regression.inference import BLEND, LEAST_SQUARES, POSTERIOR, Wald
from symbvm.regression.notices import Notice, first_few
from symbvm.regression.sandwich import root_of
from symbvm.samplers.prior import Errors, Prior

_DECISIVE_LEVERAGE = 0.5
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
    ties: Notice | None,
) -> Assessment:
    """Test the assumptions, and go as far from least squares as the results allow."""
    checks = assumptions.moment_checks(two.residuals, named.terms)
    if _is_least_squares(errors, prior):
        decision, checks = _for_normal_errors(named, two, checks)
    elif ties:
        reason = f"{named.response} has ties that would mislead the posterior."
        decision = _decision(two, rule.NONE, two.least_squares_covariance, reason)
    else:
        decision, checks = _by_the_rule(named, two, checks, prior)
    notices = [*([ties] if ties else []), *_row_notices(named, two.residuals, found, errors)]
    for assumption, code in _CODES.items():
        own = [check for check in checks if check.name.startswith(assumption) and not check.passed]
        if own:
            worst = min(own, key=lambda check: check.p_value)
            notices.append(Notice(code, worst.finding, _remedy(decision)))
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
    named: NamedDesign, two: TwoEstimates, checks: list[Check], prior: Prior
) -> tuple[Decision, list[Check]]:
    size, own = len(two.difference), two.posterior_covariance
    noise, covariance = two.difference_covariance, two.posterior_sandwich
    if not _is_flat(prior):  # the units' scores do not show what such a prior adds
        gained = root_of(np.eye(size) - own)
        noise, covariance = noise + gained @ gained.T, own if named.clusters is None else covariance
    checks = [*checks, assumptions.agreement_check(two.difference, noise, two.unit_count)]
    worst = min(checks, key=lambda check: check.p_value)
    evidence = rule.Evidence(
        worst.p_value,
        size / np.trace(own) if len(two.draws) > size + 1 else 1.0,
        two.residuals.shape_gain,
        two.difference @ two.difference / np.trace(noise),
        len(named.rows),
    )
    weights = rule.weigh(evidence)
    return _decision(two, weights, covariance, _reason(evidence, weights, worst)), checks


def _reason(evidence: rule.Evidence, weights: rule.Weights, worst: Check) -> str:
    promise = f"the posterior is {evidence.gain:.3g} times as precise as the normal model"
    if not worst.passed and weights.interval < 1:
        return worst.finding
    if evidence.gain < rule.USEFUL_GAIN:
        return "The errors are so near to normal that the posterior has little to add."
    if rule.sturdiness(evidence) < 1:
        return (
            f"If the model holds, {promise}. But that rests on modes or sharp edges in the errors,"
            " where a bias too slight to detect would undo it."
        )
    if weights.interval < 1:
        doubt = f"the check of {worst.name} leaves a doubt (p = {worst.p_value:.2g})"
        return f"If the model holds, {promise}. But {doubt}."
    return f"The checks give no cause to give up the model, and {promise}."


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
    action = f"{_rival(two).capitalize()}, with the normal model's intervals."
    reason = "Normal errors were asked for, and no unequal spread was found."
    return Decision(0.0, 0.0, inference, action, reason), checks


def _decision(
    two: TwoEstimates, weights: rule.Weights, posterior_covariance: np.ndarray, reason: str
) -> Decision:
    """Where the estimate trusts the model more than the interval does, the gap counts as a bias."""
    belief, weight, credit = weights
    rival, bias = two.least_squares_covariance, (belief - credit) * two.difference
    covariance = (1 - credit) * rival + credit * posterior_covariance + np.outer(bias, bias)
    inference = Wald(
        LEAST_SQUARES if weight == 0 else POSTERIOR if credit == 1 else BLEND,
        two.posterior_mean - (1 - weight) * two.root @ two.difference,
        two.root @ root_of(covariance),
        two.root @ root_of(rival),
        two.sandwich,
    )
    if weight == 0:
        action = f"{_rival(two).capitalize()}, with sandwich intervals."
    elif credit == 1:
        action = "The posterior mean, with sandwich intervals."
    else:
        blend = f"{1 - weight:.0%} {_rival(two)} and {weight:.0%} posterior mean"
        estimate = "The posterior mean" if weight == 1 else f"A blend of {blend}"
        share = f"{credit:.0%}" if credit else "none"
        action = f"{estimate}, with sandwich intervals that claim {share} of the posterior's gain."
    return Decision(weight, credit, inference, action, reason)


def _rival(two: TwoEstimates) -> str:
    return "generalised least squares" if two.model.design.factors else "least squares"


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
