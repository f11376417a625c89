"""The records that `symbvm verify` runs, one test an id, and what each puts on the page."""

from pages import page_of, untypeset

from symbvm.claims import assert_claim, each_claim
from symbvm.reports.highlights import SECTIONS


@each_claim()
def test_claim(claim, seed):
    outcome = assert_claim(claim, seed=seed, jobs=2)
    page = page_of([outcome])
    assert untypeset(page) == []
    assert "malformed series" not in page
    for highlight in (each for part in SECTIONS for each in part.highlights):
        if highlight.claim_id == claim.id:
            assert any(finding.exhibits for finding in highlight.findings(outcome))
