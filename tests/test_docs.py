"""The manual's links lead somewhere, and the examples that no other test runs do run."""

import re

import pytest
from manual import ROOT, run_examples

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize(
    ("page", "result"),
    [("README.md", "fit"), ("docs/method.md", "fit"), ("docs/verify.md", "results")],
)
def test_the_examples_run(page, result):
    names = run_examples(page)
    assert names[result].converged if result == "fit" else names[result].ok


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\(([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
