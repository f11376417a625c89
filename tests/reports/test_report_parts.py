"""The typesetting, plots, downloads and proof graph of the pages."""

import csv
import shutil
import subprocess
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from symbvm.exhibits import Plot, Series, Table
from symbvm.reports.rendering import plot
from symbvm.reports.rendering.mathml import typeset
from symbvm.reports.rendering.tables import as_csv, as_latex
from symbvm.reports.verification import graph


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


def test_a_minus_sign_is_told_from_a_hyphen():
    assert typeset("T-eq-3 at [-1 +/- 2e-5]") == "T-eq-3 at [−1 ± 2e-5]"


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
    drawn = plot.figure(
        Plot("", "", "", [Series("", range(len(values)), values, "points")], log_y=log)
    )
    assert drawn.omitted == sum(not np.isfinite(y) or (log and y <= 0) for y in values)
    places = [y for _, y in drawn.curves[0].points] + [at for at, _ in drawn.y.ticks()]
    assert all(plot.TOP <= y <= plot.BOTTOM for y in places)
    labels = [label for _, label in drawn.y.ticks()]
    assert len(set(labels)) == len(labels) >= 2


def test_a_malformed_plot_is_not_drawn():
    assert plot.figure(Plot("", "", "", [Series("", [1, 2, 3], [1, 2])])) is None


def test_a_long_series_is_thinned_and_a_huge_value_omitted():
    drawn = plot.figure(Plot("", "", "", [Series("", range(100_000), 1.0, "points")]))
    assert drawn.thinned
    assert len(drawn.curves[0].points) == plot.MOST_POINTS
    assert plot.figure(Plot("", "", "", [Series("", [-1e308, 0, 1e308], 1.0)])).omitted == 2


def test_a_csv_keeps_numbers_and_marks_and_runs_no_formula():
    rows = [["t_2, 95%", "-0.5"], ["@SUM(1)", " -1+A1"], ["+A1", "1 ± 2"]]
    text = as_csv(Table("", ["law", "=A1"], rows, marked=[(2, 1)]))
    assert list(csv.reader(text.encode().decode("utf-8-sig").splitlines())) == [
        ["law", "'=A1", "'=A1 error", "'=A1 mark"],
        ["t_2, 95%", "-0.5", "", ""],
        ["'@SUM(1)", "' -1+A1", "", ""],
        ["'+A1", "1", "2", "≠"],
    ]


AWKWARD = Table(
    "A title\n\\undefined",
    ["law", r"$\sigma_b$"],
    [
        ["t_2, 95%", "-1 ± 2"],
        ["[0, 1] & #{~^\\}", "½N(±3, 1²) λ θ₁₂ Δ·ε ∝ √n ≤ ∞ † θ̂ 上 ø"],
        ["* <b> |", "Größe\n\nrows", "too many"],
    ],
    marked=[(0, 1)],
)


def test_latex_keeps_formulas_unless_they_are_users_names():
    assert r"law & $\sigma_b$ \\" in as_latex(AWKWARD)
    assert r"t\_2, 95\% & $-$1 $\pm$ 2 $\neq$ \\" in as_latex(AWKWARD)
    assert r"law & \$\textbackslash{}sigma\_b\$ \\" in as_latex(AWKWARD, formulas=False)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="no pdflatex on the PATH")
def test_latex_compiles(tmp_path):
    preamble = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "t.tex").write_text(rf"{preamble}{as_latex(AWKWARD)}\end{{document}}", "utf-8")
    arguments = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "t.tex"]
    done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, timeout=60, check=False)
    assert done.returncode == 0, done.stdout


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
