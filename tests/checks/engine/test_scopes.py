"""What a verdict says: its scope, how sharp it is, and how errors are counted."""

from datetime import UTC, datetime

import pytest
from made_up.sound import finds, made_up

from symbvm.checks.engine.catalogue import Catalogue, Topic
from symbvm.checks.engine.claim import Covered, Erratum, Remark, Run, Variant, hypothesis
from symbvm.checks.engine.findings import Finding, Method, Verdict, weigh
from symbvm.checks.engine.judge import judge
from symbvm.checks.engine.results import Results
from symbvm.checks.engine.workers import Settings


def results_of(*claims, tier="default"):
    catalogue = Catalogue([Topic("topic", "Topic", claims)], "made_up")
    outcomes = {claim.id: judge(claim, Run(claim.id, 0, tier)) for claim in claims}
    settings = Settings("made_up", 0, tier, 1, None)
    return Results(catalogue, outcomes, [], settings, {}, datetime.now(UTC), 0)


def refuted(claim_id, consequence=None, may_be_ocr=False, **more):
    erratum = consequence and Erratum(Variant("", finds(True)), consequence, "", may_be_ocr)
    return made_up(claim_id, expected=Verdict.REFUTED, check=finds(False), erratum=erratum, **more)


@pytest.mark.parametrize(("expected", "scope"), [("proved", "step"), ("supported", "instance")])
def test_a_scope_that_is_not_stated_is_never_whole(expected, scope):
    claim = made_up("mine", expected=Verdict(expected), covers=("other",))
    (record,) = results_of(claim).to_dict()["claims"]
    assert (record["scope"], record["covered"][0]["scope"]) == (scope, scope)
    assert record["covers"] == ["other"]


def test_each_covered_id_has_its_own_scope_and_no_hypothesis_is_proved():
    covers = {"part": Covered("step", "One step."), "assumed": hypothesis("Normals meet it.")}
    results = results_of(
        made_up("lemma", scope="whole", covers=covers),
        made_up("condition", scope="instance", is_hypothesis=True),
    )
    lemma, condition = results.to_dict()["claims"]
    assert lemma["covers"] == ["part", "assumed"]
    assert [(each["verdict"], each["scope"]) for each in (lemma, *lemma["covered"], condition)] == [
        ("proved", "whole"),
        ("proved", "step"),
        ("certified", "instance"),
        ("certified", "instance"),
    ]
    assert results.passes_by_scope["whole"] == ["lemma"]


@pytest.mark.parametrize(("tier", "errors"), [("default", ["10%"]), ("full", ["3%"])])
def test_only_an_error_that_was_rejected_is_reported_as_the_smallest(tier, errors):
    controls = (
        Variant("", finds(False), "10%", tiers=("quick", "default")),
        Variant("", finds(False), "3%", tiers=("full",)),
        Variant("", finds(True), "1%"),
    )
    (record,) = results_of(made_up("claim", controls=controls), tier=tier).to_dict()["claims"]
    assert (record["smallest_errors"], record["verdict"]) == (errors, "inconclusive")


def test_each_error_is_counted_once_under_its_kind():
    results = results_of(
        refuted("again", repeats="grave"),
        refuted("grave", "overturns a result"),
        refuted("sign", "slip"),
        refuted("square", "slip", may_be_ocr=True),
        made_up("gap", check=None, expected=Verdict.NOT_CHECKABLE, is_gap=True),
        made_up("sound", remarks=(Remark("No error.", withdraws="unfair"),)),
    )
    assert results.errors == {
        "substantive": ["grave"],
        "slip": ["sign"],
        "possible OCR fault": ["square"],
        "open gap": ["gap"],
    }


def test_a_released_id_selects_the_card_that_it_named_and_the_one_that_it_names():
    catalogue = results_of(
        made_up("eq-corrected", formerly=("eq", "old"), remarks=(Remark("", withdraws="unfair"),)),
        refuted("erratum", covers={"eq": Covered("whole")}),
    ).catalogue
    assert [claim.id for claim in catalogue.select(["EQ"])] == ["eq-corrected", "erratum"]
    assert [claim.id for claim in catalogue.select(["old", "unfair"])] == ["eq-corrected"]
    assert (catalogue.known["eq"].id, catalogue.known["old"].id) == ("erratum", "eq-corrected")


@pytest.mark.parametrize(
    ("holds", "verdict"), [(True, "refuted"), (False, "inconclusive"), (None, "inconclusive")]
)
def test_an_argument_refutes_only_if_its_premises_hold(holds, verdict):
    premise = Finding("", holds, Method.ALGEBRA).as_premise()
    assert weigh([premise, Finding("", False, Method.ARGUMENT)]) == verdict
    assert weigh([premise]) == "inconclusive"


def test_an_argument_by_hand_proves_nothing():
    findings = [Finding("", True, method) for method in (Method.ALGEBRA, Method.ARGUMENT)]
    assert weigh(findings) == "supported"
