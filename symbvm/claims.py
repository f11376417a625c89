"""All that a file of your own claims imports: the record, the experiments, and pytest's helpers."""

from os import PathLike
from typing import TYPE_CHECKING

from symbvm.checks.engine.catalogue import catalogue
from symbvm.checks.engine.claim import (
    Claim,
    Covered,
    Erratum,
    NotApplicable,
    Remark,
    Run,
    Variant,
    hypothesis,
)
from symbvm.checks.engine.claim_files import read_claims
from symbvm.checks.engine.findings import FALSE_ALARM, Finding, Method, Verdict
from symbvm.checks.engine.judge import Outcome
from symbvm.checks.engine.workers import judge_afresh
from symbvm.checks.evidence.bisection import nonnegative_on
from symbvm.checks.evidence.calculus import limit_is, limit_is_finite
from symbvm.checks.evidence.distribution import (
    estimate_is,
    frequencies_are,
    mean_is,
    proportion_is,
    sample_follows,
)
from symbvm.checks.evidence.identity import enclosures_agree, identical, values_agree
from symbvm.checks.evidence.inequality import enclosed_at_most, proved_at_most
from symbvm.checks.evidence.rate import Ladder, has_rate, is_big_o, stays_bounded, tends_to_zero
from symbvm.checks.evidence.search import Between, OneOf, Scales, Several, no_counterexample
from symbvm.exhibits import Plot, Series, Table

if TYPE_CHECKING:
    import pytest

__all__ = [
    "FALSE_ALARM",
    "Between",
    "Claim",
    "Covered",
    "Erratum",
    "Finding",
    "Ladder",
    "Method",
    "NotApplicable",
    "OneOf",
    "Plot",
    "Remark",
    "Run",
    "Scales",
    "Series",
    "Several",
    "Table",
    "Variant",
    "Verdict",
    "assert_claim",
    "each_claim",
    "enclosed_at_most",
    "enclosures_agree",
    "estimate_is",
    "frequencies_are",
    "has_rate",
    "hypothesis",
    "identical",
    "is_big_o",
    "limit_is",
    "limit_is_finite",
    "mean_is",
    "no_counterexample",
    "nonnegative_on",
    "proportion_is",
    "proved_at_most",
    "sample_follows",
    "stays_bounded",
    "tends_to_zero",
    "values_agree",
]


def each_claim(*files: str | PathLike[str]) -> "pytest.MarkDecorator":
    """Run a pytest test once for each `claim` in these files, or for each built-in claim."""
    import pytest

    claims = read_claims(files) if files else catalogue()
    return pytest.mark.parametrize("claim", list(claims.values()), ids=list(claims))


def assert_claim(claim: Claim, *, seed: int = 0, jobs: int = 1) -> Outcome:
    """Judge a claim as `symbvm verify` does. Raise AssertionError if it is not as expected."""
    __tracebackhide__ = True  # pytest then points at the caller's line
    outcome = judge_afresh(claim, Run(claim.id, seed, jobs=jobs if claim.threaded else 1))
    if surprise := outcome.surprise(claim):
        raise AssertionError(f"{surprise}\n{outcome.account()}\nReplay with seed={seed}.")
    return outcome
