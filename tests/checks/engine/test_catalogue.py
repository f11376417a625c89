"""The catalogue is well formed, and claims can be found in it."""

import re
import subprocess
import sys
from collections import Counter
from graphlib import TopologicalSorter
from xml.etree import ElementTree

import pytest

from symbvm import InputError
from symbvm.checks.engine.catalogue import READING_ORDER, catalogue
from symbvm.checks.engine.findings import Verdict
from symbvm.reports.rendering.mathml import typeset

CLAIMS = [claim for topic in catalogue().topics for claim in topic.claims]


def texts(claim):
    yield from (claim.title, claim.source, claim.statement, claim.note, *claim.hypotheses)
    yield from (control.statement for control in claim.controls)
    if claim.erratum:
        yield from (claim.erratum.correction.statement, claim.erratum.effect)


def test_ids_are_unique_and_safe_in_a_shell_and_a_link():
    names = Counter(name.lower() for claim in CLAIMS for name in (claim.id, *claim.covers))
    assert [name for name, count in names.items() if count > 1] == []
    assert [name for name in names if not re.fullmatch(r"[a-z][a-z0-9.-]*", name)] == []


def test_every_step_is_in_the_catalogue():
    used = {(claim.id, step) for claim in CLAIMS for step in claim.rests_on}
    assert sorted((user, step) for user, step in used if step not in catalogue().known) == []


def test_no_proof_is_circular():
    steps = {claim_id: catalogue().steps(claim_id) for claim_id in catalogue()}
    assert len(list(TopologicalSorter(steps).static_order())) == len(CLAIMS)


def test_every_text_is_typeset():
    def is_typeset(text):
        shown = "".join(ElementTree.fromstring(f"<p>{typeset(text)}</p>").itertext())
        return "<code" not in typeset(text) and not re.search(r"[\\$]", shown)

    assert [(c.id, text) for c in CLAIMS for text in texts(c) if not is_typeset(text)] == []


def test_each_record_can_earn_its_expected_verdict():
    def is_equipped(claim):
        if claim.expected is Verdict.NOT_CHECKABLE:
            return claim.note and not claim.check
        if claim.expected is Verdict.REFUTED:
            return claim.check
        return claim.check and claim.controls

    assert [claim.id for claim in CLAIMS if not is_equipped(claim)] == []


def test_the_reading_order_names_real_topics_with_distinct_headings():
    topics = catalogue().topics
    assert tuple(topic.name for topic in topics[: len(READING_ORDER)]) == READING_ORDER
    assert len({topic.heading for topic in topics}) == len(topics)


def test_loading_the_catalogue_imports_no_slow_library():
    script = "import sys, symbvm.checks.engine.catalogue as c; c.catalogue(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"numba", "pandas", "scipy.optimize", "scipy.stats"} & set(loaded) == set()


@pytest.mark.parametrize(
    ("patterns", "chosen"),
    [
        (["lemma-2", "LEMMA-1", "lemma-2"], ["lemma-1", "lemma-2"]),
        (["eq-1"], ["lemma-1"]),
        (["eq-*", "lemma-[13]"], ["lemma-1", "lemma-3"]),
    ],
)
def test_selection(patterns, chosen):
    assert [claim.id for claim in catalogue("made_up").select(patterns)] == chosen


def test_one_unknown_id_spoils_a_selection_and_gets_a_suggestion():
    with pytest.raises(InputError, match=r"No claim matches 'axoim'\. Did you mean 'axiom'"):
        catalogue("made_up").select(["lemma-1", "axoim"])


def test_steps_are_followed_through_covered_ids():
    made_up = catalogue("made_up")
    assert made_up.steps("T-thm-3.1.1") == ["lemma-1", "lemma-2"]
    assert made_up.all_steps("T-thm-3.1.1") == ["lemma-1", "lemma-2", "axiom", "erratum-1"]
