"""Every path from findings to a verdict."""

import numpy as np
import pytest
import sympy
from made_up.sound import finds, made_up

from symbvm.checks.engine.claim import Erratum, NotApplicable, Run, Variant
from symbvm.checks.engine.findings import Finding, Method, Verdict, weigh
from symbvm.checks.engine.judge import judge

PROOF = Finding("", True, Method.ALGEBRA)
BALL = Finding("", True, Method.ENCLOSURE)


def outcome_of(**changes):
    return judge(made_up("claim", **changes), Run("claim", seed=0))


def simulated(holds, **more):
    return Finding("", holds, Method.SIMULATION, **more)


@pytest.mark.parametrize(
    ("findings", "verdict"),
    [
        ([PROOF], "proved"),
        ([Finding("", True, Method.EXACT_INSTANCE)], "certified"),
        ([PROOF, BALL], "certified"),
        ([Finding("", True, Method.NUMERIC), PROOF], "supported"),
        ([BALL, simulated(True), PROOF], "supported"),
        ([PROOF, simulated(True, illustration=True)], "proved"),
        ([PROOF, simulated(False, illustration=True)], "refuted"),
        ([PROOF, simulated(None, illustration=True)], "inconclusive"),
        ([simulated(True, illustration=True)], "inconclusive"),
        ([PROOF, simulated(None)], "inconclusive"),
        ([simulated(None), simulated(False), PROOF], "refuted"),
        ([], "inconclusive"),
    ],
)
def test_the_weakest_finding_sets_the_verdict(findings, verdict):
    assert weigh(iter(findings)) is Verdict(verdict)
    assert outcome_of(check=lambda run: findings).verdict is Verdict(verdict)


@pytest.mark.parametrize("false", [np.False_, sympy.false])
def test_foreign_booleans_refute(false):
    assert weigh([simulated(false)]) is Verdict.REFUTED


def test_a_nan_is_not_taken_as_true():
    assert weigh([simulated(np.nan)]) is Verdict.INCONCLUSIVE


def test_a_false_alarm_rate_that_is_no_number_fails_its_own_check():
    assert outcome_of(check=lambda run: simulated(True, false_alarm=None)).error


@pytest.mark.parametrize(
    ("results", "verdict", "control_failed"),
    [
        ([False, False], "proved", True),
        ([False, True], "inconclusive", False),
        ([None], "inconclusive", False),
        ([], "inconclusive", None),
    ],
)
def test_a_pass_needs_every_control_rejected(results, verdict, control_failed):
    outcome = outcome_of(controls=tuple(Variant("", finds(holds)) for holds in results))
    assert (outcome.verdict, outcome.control_failed) == (verdict, control_failed)


@pytest.mark.parametrize(
    ("corrected", "verdict"), [(True, "refuted"), (False, "inconclusive"), (None, "inconclusive")]
)
def test_a_refutation_needs_its_correction_to_pass(corrected, verdict):
    erratum = Erratum(Variant("", finds(corrected)), "slip", "")
    assert outcome_of(check=finds(False), controls=(), erratum=erratum).verdict == verdict


def test_a_claim_without_a_check_says_why():
    outcome = outcome_of(check=None, note="The null set is unnamed.")
    assert (outcome.verdict, outcome.reason) == ("not-checkable", "The null set is unnamed.")


def test_a_broken_hypothesis_is_named():
    def check(run):
        raise NotApplicable("The density is not even.")

    outcome = outcome_of(check=check)
    assert (outcome.verdict, outcome.reason) == ("not-applicable", "The density is not even.")
    assert not outcome.error


def test_a_check_that_raises_keeps_its_findings_but_does_not_pass():
    def check(run):
        yield PROOF
        raise ArithmeticError("diverged")

    outcome = outcome_of(check=check)
    assert (outcome.verdict, outcome.findings) == ("inconclusive", [PROOF])
    assert "diverged" in outcome.reason
    assert "Traceback" in outcome.error


def test_a_check_that_raises_is_never_as_expected():
    claim = made_up("claim", check=lambda run: 1 / 0, expected=Verdict.INCONCLUSIVE)
    assert "ZeroDivisionError" in judge(claim, Run("claim", seed=0)).surprise(claim)


def test_a_control_that_raises_is_not_a_rejected_control():
    outcome = outcome_of(controls=(Variant("", lambda run: 1 / 0),))
    assert outcome.verdict is Verdict.INCONCLUSIVE
    assert "ZeroDivisionError" in outcome.error


def test_streams_depend_on_seed_claim_and_name_only():
    keys = [("a", 0, ""), ("a", 1, ""), ("b", 0, ""), ("a", 0, "control")]
    draws = [Run(claim, seed).rng(name).random() for claim, seed, name in keys]
    assert len(set(draws)) == len(keys)
    assert Run("a", 0, tier="full", jobs=8).rng().random() == draws[0]


def test_an_experiment_runs_once_for_each_argument():
    calls = []

    def experiment(run, size):
        calls.append(size)
        return 2 * size

    run = Run("a", 0)
    assert [run.once(experiment, size) for size in (1, 2, 1)] == [2, 4, 2]
    assert calls == [1, 2]
