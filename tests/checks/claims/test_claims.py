"""The records that `symbvm verify` runs, one test an id, and what each puts on the page."""

from pages import page_of, untypeset

from symbvm.checks.engine.findings import PASSING
from symbvm.claims import Method, Plot, assert_claim, each_claim
from symbvm.reports.verification.highlights import SECTIONS

EXACT = {Method.ALGEBRA, Method.EXACT_INSTANCE, Method.ENCLOSURE}


@each_claim()
def test_claim(claim, seed):
    outcome = assert_claim(claim, seed=seed, jobs=2)
    if outcome.verdict == "refuted":
        # One failed finding refutes a claim, so a refutation could outlive a slip that it lists.
        assert [f.label for f in outcome.findings if f.holds is not f.premise] == []
    elif outcome.verdict in PASSING:
        methods = {f.method for f in outcome.findings if not f.illustration}
        assert outcome.smallest_errors or Method.SIMULATION not in methods
        # An illustration is free of the verdict only because something exact carries the verdict.
        assert methods & EXACT or not any(f.illustration for f in outcome.findings)
    plots = [each for f in outcome.findings for each in f.exhibits if isinstance(each, Plot)]
    assert [plot.title for plot in plots if not plot.caption] == []
    page = page_of([outcome])
    assert untypeset(page) == []
    assert "malformed series" not in page
    for highlight in (each for part in SECTIONS for each in part.highlights):
        if highlight.claim_id == claim.id:
            assert any(finding.exhibits for finding in highlight.findings(outcome))
