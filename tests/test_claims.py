"""The records that `symbvm verify` runs, one test an id."""

import pytest

from symbvm.checks.catalogue import catalogue
from symbvm.checks.claim import Run
from symbvm.checks.judge import judge


@pytest.mark.parametrize("claim", catalogue().values(), ids=lambda claim: claim.id)
def test_claim(claim, seed):
    outcome = judge(claim, Run(claim.id, seed, jobs=2))
    trials = [*outcome.controls, *filter(None, [outcome.correction])]
    findings = [*outcome.findings, *(finding for trial in trials for finding in trial.findings)]
    story = [f"{finding.holds}: {finding.label}: {finding.detail}" for finding in findings]
    assert outcome.verdict is claim.expected, "\n".join([outcome.reason, outcome.error, *story])
