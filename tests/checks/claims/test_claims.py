"""The records that `symbvm verify` runs, one test an id, and what each puts on the page."""

from pages import page_of, untypeset

from symbvm.claims import assert_claim, each_claim
from symbvm.reports.highlights import SECTIONS

# One failed finding refutes a claim. So a refutation could outlive one of the slips that it lists,
# or come from a broken step of its own argument. Steps are marked + here; all else must fail.
ARGUMENTS = {
    "P-cor-2": "+++-+-+-",
    "erratum-X1": "-+++-+-",
    "erratum-X2": "+--",
    "erratum-X6": "+-",
    "erratum-X9": "+--",
}


@each_claim()
def test_claim(claim, seed):
    outcome = assert_claim(claim, seed=seed, jobs=2)
    if outcome.verdict == "refuted":
        signs = "".join({True: "+", False: "-", None: "?"}[f.holds] for f in outcome.findings)
        assert signs == ARGUMENTS.get(claim.id, "-" * len(signs))
    page = page_of([outcome])
    assert untypeset(page) == []
    assert "malformed series" not in page
    for highlight in (each for part in SECTIONS for each in part.highlights):
        if highlight.claim_id == claim.id:
            assert any(finding.exhibits for finding in highlight.findings(outcome))
