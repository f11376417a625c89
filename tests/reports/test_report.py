"""What the page of verdicts says, as the results change."""

import html
import re
from dataclasses import replace

import pytest
from made_up.sound import MARKUP, made_up
from pages import as_expected, page_of, prose, section, untypeset, whole_page

import symbvm
from symbvm.checks.engine.catalogue import Catalogue, Topic, catalogue
from symbvm.checks.engine.findings import Finding, Method, Verdict
from symbvm.checks.engine.judge import Outcome
from symbvm.checks.engine.verify import carry_out, plan
from symbvm.exhibits import Plot, Series
from symbvm.reports.rendering.templating import percent_at_most
from symbvm.reports.verification.highlights import SECTIONS, TABLE_IDS
from symbvm.reports.verification.page import verdicts_page
from symbvm.reports.verification.progress import watch

QUESTIONS = (
    "Does the theorem hold?",
    "Do the tables reproduce?",
    "What is wrong as printed?",
    "How strong is the evidence?",
)


@pytest.fixture(scope="module")
def made_up_page():
    work = plan(catalogue("made_up"), ["axiom", "erratum-*", "lemma-*", "T-*"], "default", 0, 1)
    with watch(0, shown=False) as watcher:
        return verdicts_page(carry_out(work, watcher))


@pytest.fixture(scope="module")
def page():
    return whole_page()


def outcome(claim_id, *exhibits, **changes):
    found = Finding("A part", True, Method.SIMULATION, exhibits=exhibits)
    return replace(as_expected(catalogue()[claim_id]), findings=[found], **changes)


def summary(page):
    return prose(section(page, "summary"))


def assert_links_work(page):
    anchors = re.findall(r' id="([^"]+)"', page)
    assert len(anchors) == len(set(anchors))
    links = re.findall(r'(?:href|src)="(?!data:)([^"]*)"', page)
    assert set(links) <= {f"#{anchor}" for anchor in anchors}


def test_every_id_is_an_anchor_and_every_link_stays_in_the_page(page, made_up_page):
    assert_links_work(page)
    assert [name for name in catalogue().names if f' id="{name}"' not in page] == []
    assert 'It touches <a href="#eq-1">eq-1</a>.' in made_up_page


def test_a_claim_may_be_named_like_a_part_of_the_page():
    claims = [made_up(name, rests_on=("proof",)) for name in ("proof", "claims", "run", "summary")]
    mine = Catalogue([Topic("file-1", "Mine", tuple(claims))], ("mine.py",), catalogue())
    assert_links_work(page_of(map(as_expected, claims), claims=mine))


def test_all_text_is_escaped(made_up_page):
    assert made_up_page.count("<script") == 1
    assert html.escape(MARKUP) in made_up_page


def test_the_gravest_erratum_comes_first_beside_its_correction(made_up_page):
    errata = section(made_up_page, "errata")
    assert re.findall(r'id="_error-(erratum-\d)"', errata) == ["erratum-2", "erratum-1"]
    assert re.search("As printed .* Corrected .* The corrected form", prose(errata))


def test_the_proof_graph_links_every_step_of_the_theorem(page):
    nodes = re.findall(r'<a class="node ([\w-]+)" href="#([^"]+)"', section(page, "proof"))
    assert {name for _, name in nodes} >= set(catalogue().all_steps("T-thm-3.3.3"))
    assert all(state == catalogue()[name].expected for state, name in nodes)


def test_the_run_is_recorded(page):
    text = prose(section(page, "run"))
    assert all(fact in text for fact in ("2020-01-02", "2 min 5 s", "Seed 7", "numpy 9.8"))


def test_a_whole_run_answers_the_four_questions(page):
    text = summary(page)
    assert all(question in text for question in QUESTIONS)
    assert "For mixtures of normals, simulations agree with it." in text
    assert "a Fourier series, it fails as printed" in text
    assert "covers only" not in text
    assert untypeset(page) == []


def test_each_error_is_listed_once(page):
    listed = re.findall(r'id="_error-([^"]+)"', page)
    faulty = [c for c in catalogue().values() if c.expected is Verdict.REFUTED or c.is_gap]
    assert sorted(listed) == sorted({claim.repeats or claim.id for claim in faulty})
    counts = re.findall(r"\d+", re.search(r"We found [^.]*", summary(page))[0])
    assert sum(map(int, counts)) == len(listed)


def test_an_erratum_is_refuted_beside_its_printed_statement_and_not_its_title(page):
    for claim in filter(lambda claim: claim.erratum, catalogue().values()):
        card = re.search(rf'(?s)id="{claim.id}" data-state.*?>(.*?)</header>(.*?)</article>', page)
        assert "refuted" not in re.findall(r'class="badge (\w+)', card[1])
        assert re.match("As printed ✕ refuted.* Corrected ", prose(card[2]))


def test_the_real_gaps_are_drawn_in_the_open_and_mark_what_rests_on_them(page):
    in_view = section(page, "proof").partition("<details")[0]
    nodes = dict(re.findall(r'(?s)data-id="([^"]+)"(.*?)</a>', in_view))
    assert {"erratum-X3", "erratum-X13"} <= set(nodes)
    assert "▲" in nodes["T-thm-3.3.3"]
    assert not {"▲", "△"} & set(nodes["T-thm-3.1.3-shells"])
    assert 'href="#_node-erratum-X3"' in section(page, "errata")
    assert 'href="#_node-erratum-X3"' in section(page, "claims")
    assert 'href="#_error-erratum-X3"' in section(page, "claims")


def test_every_verdict_on_a_checked_statement_shows_its_scope(page):
    badges = re.findall(
        r'(?s)<span class="badge ([\w-]+)".*?</span>[^<]*(<span class="scope)?', page
    )
    assert {state for state, scope in badges if not scope} == {"not-checkable"}


def test_the_summary_counts_steps_and_false_alarms(made_up_page):
    text = summary(made_up_page)
    assert "use 4 steps: 2 pass their checks, 1 has a slip and 1 is unchecked" in text
    assert "Of 8 claims run, 5 pass." in text
    assert "at most 0.21%" in text


@pytest.mark.parametrize(
    ("changes", "answer"),
    [
        ({"verdict": Verdict.REFUTED}, "it is refuted in 1 model"),
        ({"verdict": Verdict.INCONCLUSIVE}, "Undecided"),
        ({"verdict": Verdict.INCONCLUSIVE, "error": "Traceback"}, "Undecided"),
    ],
)
def test_one_model_without_support_changes_the_answer(changes, answer):
    text = summary(page_of([outcome("T-thm-3.1.1"), outcome("T-thm-3.3.2", **changes)]))
    assert answer in text
    assert "agree" not in text
    assert "1 verdict differs from the expected" in text


@pytest.mark.parametrize(
    ("verdicts", "answer"),
    [
        ({"P-table-1": "supported"}, "Table 1 matches as printed. The others were not run."),
        ({"P-table-1": "inconclusive"}, "Table 1 is not fully reproduced."),
        (
            {"P-table-1": "supported", "P-table-2": "refuted", "P-table-2-corrected": "supported"},
            "Table 1 matches as printed. Table 2 matches only with settings other",
        ),
    ],
)
def test_the_answer_on_the_tables_follows_their_verdicts(verdicts, answer):
    claims = [made_up(key, expected=Verdict(verdict)) for key, verdict in verdicts.items()]
    tables = Catalogue([Topic("tables", "Tables", tuple(claims))], "made_up")
    assert answer in summary(page_of(map(as_expected, claims), claims=tables))


def test_a_quick_run_claims_nothing_of_what_it_left_out():
    slow = [claim.id for claim in catalogue().values() if claim.slow]
    page = page_of((as_expected(c) for c in catalogue().values() if not c.slow), left_out=slow)
    assert_links_work(page)
    assert 'id="T-thm-3.1.1" data-state="not-run"' in page
    text = summary(page)
    assert f"A quick run leaves out {len(slow)} slow claims" in text
    assert "Its simulations were not run" in text
    assert "Do the tables reproduce? They were not run" in text
    assert "agree" not in text


@pytest.mark.parametrize(
    ("claim_id", "answers"),
    [
        ("T-lemma-3.2.1", ["were not run", "Nothing that this run covers was refuted"]),
        ("T-thm-3.3.2", ["agree with it in the 1 model that this run covers"]),
        ("P-cor-2", ["We found 1 substantive error.", "Of 1 claim run, 0 pass"]),
    ],
)
def test_a_run_of_one_claim_speaks_of_it_alone(claim_id, answers):
    page = page_of([as_expected(catalogue()[claim_id])])
    assert_links_work(page)
    text = summary(page)
    assert [part for part in (*QUESTIONS, "covers only 1 of", *answers) if part not in text] == []


def test_a_users_refuted_claim_heads_a_page_that_is_silent_on_the_thesis():
    claim = made_up("mine", expected=Verdict.REFUTED)
    mine = Catalogue([Topic("file-1", "Mine", (claim,))], ("mine.py",), catalogue())
    page = page_of([as_expected(claim)], claims=mine)
    assert re.search("1 statement fails.* is refuted: Title of mine", summary(page))
    assert re.findall(r"\bthesis|paper|theorem", prose(page)) == []


def test_every_highlight_is_of_a_claim():
    ids = {each.claim_id for part in SECTIONS for each in part.highlights}
    assert ids <= set(catalogue())
    assert set(TABLE_IDS) <= set(catalogue().names)


def test_a_failure_is_told_only_if_the_run_found_it():
    plots = [Plot(title, "n", "y", [Series("", [1], [1])]) for title in ("The distance", "Other")]
    found = prose(section(page_of([outcome("P-cor-2", *plots)]), "failures"))
    assert "far narrower than the normal law" in found
    assert "The distance" in found
    assert "Other" not in found
    assert "Not in this run: Skewed errors" in found

    crashed = Outcome("P-cor-2", error="Traceback")
    missed = prose(section(page_of([crashed]), "failures"))
    assert "Not as expected" in missed
    assert "far narrower" not in missed


SLIPS = """
from made_up.sound import Plot, Series, Table, finds, made_up
ALL = [
    made_up("number", check=finds(True, exhibits=[42])),
    made_up("bare", check=finds(True, exhibits=Plot("", "", "", []))),
    made_up("untitled", check=finds(True, exhibits=[Table(None, [], [])])),
    made_up("zipped", check=finds(True, exhibits=[Table("", ["a"], zip(["its cell"]))])),
    made_up("complex", check=finds(True, exhibits=[Plot("", "", "", [Series("", [1], [1j])])])),
    made_up("undecodable", check=finds(True, exhibits=[Table("", ["a"], [["\\udcff"]])])),
]
"""


@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
def test_a_malformed_exhibit_fails_its_claim_and_not_the_report(tmp_path):
    (tmp_path / "slips.py").write_text(SLIPS)
    results = symbvm.verify(tmp_path / "slips.py", jobs=1, out=tmp_path, progress=False)
    assert results.unexpected == ["number", "bare", "untitled"]
    assert "its cell" in prose((tmp_path / "index.html").read_text("utf-8"))


def test_a_page_that_cannot_be_made_leaves_the_previous_report(tmp_path, monkeypatch):
    def interrupt(*arguments, **values):
        raise KeyboardInterrupt

    symbvm.verify("P-supplement", out=tmp_path, progress=False)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    monkeypatch.setattr("symbvm.reports.verification.page.render", interrupt)
    with pytest.raises(KeyboardInterrupt):
        symbvm.verify("T-abstract-mean", out=tmp_path, progress=False)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(("chance", "shown"), [(0.00201, "0.21%"), (0.0007, "0.07%"), (1, "100%")])
def test_a_bound_is_rounded_up(chance, shown):
    assert percent_at_most(chance) == shown
