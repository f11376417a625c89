"""The page of verdicts, and its typesetting, plots and proof graph."""

import html
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_up.sound import MARKUP

from symbvm.checks.catalogue import catalogue
from symbvm.checks.evidence import Verdict
from symbvm.checks.exhibits import Plot, Series, Table
from symbvm.checks.verify import carry_out, plan
from symbvm.reports import graph, plot
from symbvm.reports.mathml import typeset
from symbvm.reports.progress import watch
from symbvm.reports.tables import as_csv, as_latex
from symbvm.reports.templating import percent_at_most
from symbvm.reports.verdicts import verdicts_page


def run(tier):
    work = plan(catalogue("made_up"), ["axiom", "erratum-*", "lemma-*", "T-*"], tier, 0, jobs=1)
    with watch(0, shown=False) as watcher:
        return carry_out(work, watcher)


@pytest.fixture(scope="module")
def results():
    return run("default")


@pytest.fixture(scope="module")
def page(results):
    return verdicts_page(results)


def prose(page):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", page)).split())


def test_every_link_stays_in_the_page_and_has_one_target(page):
    anchors = re.findall(r' id="([^"]+)"', page)
    assert len(anchors) == len(set(anchors))
    assert 'It touches <a href="#eq-1">eq-1</a>.' in page
    links = re.findall(r'(?:href|src)="(?!data:)([^"]*)"', page)
    assert set(links) <= {f"#{anchor}" for anchor in anchors}


def test_all_text_is_escaped(page):
    assert page.count("<script") == 1
    assert html.escape(MARKUP) in page


def test_the_gravest_erratum_comes_first(page):
    errata = page[page.index('id="errata"') : page.index('id="proof"')]
    assert re.findall(r'href="#(erratum-\d)"', errata) == ["erratum-2", "erratum-1"]


def test_the_summary_follows_the_results(results, page):
    assert "The evidence agrees with it" in prose(page)
    assert "The printed proofs use 4 steps: 2 passed, 1 refuted, 1 unchecked." in prose(page)
    assert "1 cell differs from the printed value" in prose(page)
    assert "at most 0.21%" in prose(page)

    refuted = replace(results.outcomes["T-thm-3.1.1"], verdict=Verdict.REFUTED)
    text = prose(verdicts_page(replace(results, outcomes=results.outcomes | {refuted.id: refuted})))
    assert "The evidence agrees with it" not in text
    assert "1 verdict differs from the expected" in text


def test_a_quick_run_claims_nothing_of_what_it_left_out():
    page = verdicts_page(run("quick"))
    assert 'id="T-thm-3.1.1" data-state="not-run"' in page
    assert "Its simulations were not run" in prose(page)


@pytest.mark.parametrize(("chance", "shown"), [(0.00201, "0.21%"), (0.0007, "0.07%"), (1, "100%")])
def test_a_bound_is_rounded_up(chance, shown):
    assert percent_at_most(chance) == shown


def tokens(latex):
    root = ElementTree.fromstring(f"<p>{typeset(f'${latex}$')}</p>")
    return {node.text: node.attrib for node in root.iter() if node.text}


def test_mathematics_is_set_as_browsers_need_it():
    assert list(tokens(r"\mathcal H \mathcal{G} \mathrm{Var}")) == ["ℋ", "𝒢", "Var"]
    assert tokens(r"\log p")["log"]["rspace"] != "0"
    assert tokens(r"\log(p)")["log"]["rspace"] == "0"
    assert tokens("(-x)")["−"]["rspace"] == "0" != tokens("y-x")["−"]["rspace"]
    assert list(tokens(r"p_0'''")) == ["p", "′′′", "0"]
    assert typeset("$a = f(b + c) + d$").count("<math>") == 3


def test_a_formula_that_does_not_convert_is_shown_as_source():
    assert typeset(r"a<b $\left( <$") == r'a&lt;b <code class="latex">\left( &lt;</code>'


def test_points_and_ticks_share_a_scale():
    series = Series("", [1, 10, 100, 1000], [0, 2, 4, 6], error=[0, 0, 2, 0])
    drawn = plot.figure(Plot("", "", "", [series], log_x=True))
    across, up = ({label: at for at, label in axis.ticks()} for axis in (drawn.x, drawn.y))
    assert drawn.curves[0].points == [
        (across[str(x)], up[str(y)]) for x, y in zip(series.x, series.y, strict=True)
    ]
    assert across["1"] < across["10"]
    assert up["2"] < up["0"]
    assert drawn.curves[0].bars == f"M{across['100']:g} {up['2']}V{up['6']}"


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.floats(width=32), max_size=5), st.booleans())
def test_any_values_are_drawn_in_the_frame_or_counted_as_omitted(values, log):
    drawn = plot.figure(Plot("", "", "", [Series("", range(len(values)), values)], log_y=log))
    assert drawn.omitted == sum(not np.isfinite(y) or (log and y <= 0) for y in values)
    places = [y for _, y in drawn.curves[0].points] + [at for at, _ in drawn.y.ticks()]
    assert all(plot.TOP <= y <= plot.BOTTOM for y in places)
    labels = [label for _, label in drawn.y.ticks()]
    assert len(set(labels)) == len(labels) >= 2


def test_a_malformed_plot_is_not_drawn():
    assert plot.figure(Plot("", "", "", [Series("", [1, 2, 3], [1, 2])])) is None


def test_downloads():
    table = Table("", ["law", r"$\sigma_b$"], [["t_2, 95%", "1 ± 2"]])
    assert as_csv(table).splitlines() == [r"law,$\sigma_b$", '"t_2, 95%",1 ± 2']
    assert r"law & $\sigma_b$ \\" in as_latex(table)
    assert r"t\_2, 95\% & 1 $\pm$ 2 \\" in as_latex(table)


def test_only_implied_edges_are_left_out():
    steps = {"d": ["a", "c", "e"], "c": ["b"], "b": ["a"]}
    assert graph.without_shortcuts(steps) == steps | {"d": ["c", "e"], "a": [], "e": []}


def test_a_large_proof_shows_each_edge_once_and_no_nodes_overlap(rng):
    steps = {str(i): [str(j) for j in range(i) if rng.random() < 2 / i] for i in range(1, 130)}
    steps["129"] = ["128"]
    panels = graph.panels(steps, ["129"])
    assert panels[0].goal == "129"
    edges = [(edge.step, edge.user) for panel in panels for edge in panel.edges]
    assert sorted(edges) == sorted((step, user) for user in steps for step in steps[user])
    for panel in panels:
        left = {node.id: node.x for node in panel.nodes}
        assert all(left[edge.step] < left[edge.user] for edge in panel.edges)
        assert len(set(left.values())) <= graph.MOST_COLUMNS
        for a, b in combinations(panel.nodes, 2):
            assert a.x != b.x or abs(a.y - b.y) >= graph.NODE_HEIGHT


DRIVER = """<script>
const articles = [...document.querySelectorAll(".card")];
const visible = () => articles.filter(card => card.offsetHeight).map(card => card.id);
const seen = {power: document.querySelector("msup").children[1].getBoundingClientRect().bottom
    < document.querySelector("msup").children[0].getBoundingClientRect().bottom};
document.querySelector("[data-show=refuted]").click();
seen.filtered = visible();
const node = document.querySelector(".node[data-id=axiom]");
node.dispatchEvent(new MouseEvent("click", {bubbles: true}));
seen.linked = visible().includes("axiom");
const search = document.querySelector("[type=search]");
search.value = "no CHECK exists";
search.dispatchEvent(new Event("input", {bubbles: true}));
seen.found = visible();
document.title = JSON.stringify(seen);
</script>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="no chromium on the PATH")
def test_the_page_works_in_a_browser(page, tmp_path):
    (tmp_path / "index.html").write_text(page.replace("</body>", DRIVER + "</body>"), "utf-8")
    flags = ["--headless", "--no-first-run", "--dump-dom", "--enable-logging=stderr"]
    flags += [f"--disable-{part}" for part in ("gpu", "quic", "sync", "component-update")]
    flags += ["--disable-background-networking", f"--user-data-dir={tmp_path / 'profile'}"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")
    arguments = ["chromium", *flags, (tmp_path / "index.html").as_uri()]
    done = subprocess.run(arguments, capture_output=True, text=True, timeout=120, check=True)
    assert "CONSOLE" not in done.stderr
    assert json.loads(re.search("<title>(.*?)</title>", done.stdout)[1]) == {
        "power": True,
        "filtered": ["erratum-1", "erratum-2"],
        "linked": True,
        "found": ["axiom"],
    }
