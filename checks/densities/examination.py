"""Run the claims about a density, and gather the numbers that a user asks for."""

from collections.abc import Callable
from fractions import Fraction
from functools import cache
from typing import TypeVar

import mpmath
import sympy as sp

from symbvm.checks.densities import claims, efficiency
from symbvm.checks.densities.hypotheses import DIGITS
from symbvm.checks.densities.maximiser import breaking_split
from symbvm.checks.densities.outline import Outline
from symbvm.checks.densities.pair import Pair
from symbvm.checks.densities.results import Examination, ModelFindings
from symbvm.checks.engine.claim import Claim, Run
from symbvm.checks.engine.findings import PASSING, Verdict
from symbvm.checks.engine.judge import Outcome, judge
from symbvm.errors import InputError
from symbvm.symbolic import Density, Estimate, X, families, within

T = TypeVar("T")


def examine(
    p0: Density, model: Density | None, cluster_size: int, intercept_sd: Fraction | None
) -> Examination:
    truth = Outline(p0)
    information = cache(lambda: p0.information(DIGITS))
    variance = _if_known(lambda: p0.variance(12))
    rivals = {"model": model} if model else {"truth": p0, **_wrong_models(truth, variance)}
    pairs = {key: Pair(truth, rival) for key, rival in rivals.items()}
    first_key, first = next(iter(pairs.items()))

    hypotheses = [claims.about_truth(p0, information)]
    hypotheses += [claims.about_model(first)] if model else []
    about = {key: list(claims.about_pair(pair, key)) for key, pair in pairs.items()}
    every = [claim for group in (hypotheses, *about.values()) for claim in group]
    outcomes = {claim.id: judge(claim, Run(claim.id, seed=0)) for claim in every}
    models = {key: _model(pair, about[key], outcomes) for key, pair in pairs.items()}

    peaks = outcomes[f"{first_key}-maximiser"].verdict in PASSING
    split = _if_known(lambda: breaking_split(first)) if peaks else None
    known = information() if outcomes["hypotheses"].findings[0].holds is not None else None
    sd, alone, cluster = intercept_sd or truth.scale, None, None
    if p0.centre is not None and known and variance:
        alone = efficiency.independent(truth, known, variance)
        cluster = _if_known(lambda: efficiency.clustered(truth, alone, cluster_size, sd))
    return Examination(
        p0, hypotheses, models, outcomes, known, split, alone, cluster, cluster_size, sd
    )


def _wrong_models(truth: Outline, variance: Estimate | None) -> dict[str, Density]:
    """Two models at the truth's centre and scale, whose scores are square-integrable under it."""
    light = variance is not None and mpmath.isfinite(variance.value)
    names = ("normal", "logistic") if light else ("t(3)", "cauchy")
    centre, scale = sp.Rational(truth.centre), sp.Rational(truth.scale)
    models = {}
    for name in names:
        member = families.named(name)
        assert member is not None
        label = f"{name}, centre {float(centre):.12g}, scale {float(scale):.2g}"
        formula = member.formula.xreplace({X: (X - centre) / scale}) / scale
        models[name.partition("(")[0]] = Density(formula, name=label, normalised=True)
    return models


def _model(pair: Pair, about: list[Claim], outcomes: dict[str, Outcome]) -> ModelFindings:
    """Where a check stalled, the same integrals are not tried again."""
    _, expansion, _ = (outcomes[claim.id] for claim in about)
    if expansion.verdict is Verdict.INCONCLUSIVE:
        return ModelFindings(pair.model, about, None, vars(pair).get("v"), vars(pair).get("c4"))
    if expansion.verdict is not Verdict.NOT_APPLICABLE:
        return ModelFindings(pair.model, about, pair.linear_term, pair.v, pair.c4)
    slope, v = _if_known(lambda: pair.linear_term), _if_known(lambda: pair.v)
    return ModelFindings(pair.model, about, slope, v, None)


def _if_known(compute: Callable[[], T]) -> T | None:
    try:
        return within(claims.SECONDS, compute)
    except InputError:
        return None
