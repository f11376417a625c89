"""Figures and tables that leave the page."""

import csv
import re
from dataclasses import dataclass
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from matplotlib import pyplot

from symbvm.errors import InputError
from symbvm.exhibits import Document, Facts, Plot, Series, Table, Text
from symbvm.reports.rendering import labels
from symbvm.reports.rendering.display import Displayable
from symbvm.reports.rendering.tables import as_csv

SIZES = [50, 200, 800, 12800]
LADDER = Plot(
    "The distance",
    "rows",
    "total variation",
    [
        Series("$a$ <b>", SIZES, [0.2, 0.1, 0.05, 0.01], limits=([0.1, 0.1, 0.04, 0], 0.3)),
        Series("the floor", [40, 20000], [0.005, 0.005], "reference"),
    ],
    log_x=True,
    log_y=True,
    caption="The location model.",
)


@dataclass(repr=False)
class Result(Displayable):
    blocks: list

    def document(self, page=False):
        return Document("A <result>", self.blocks)


def downloads(page):
    links = re.findall(r'<a download="([^"]+)" href="data:[^,]*,([^"]*)"', page)
    return [(name, unquote(content)) for name, content in links]


def test_a_downloaded_plot_stands_alone():
    ((name, picture),) = downloads(Result([LADDER]).to_html())
    root = ElementTree.fromstring(picture)
    texts = {"".join(node.itertext()) for node in root.findall(".//{*}text")}
    assert (name, root.tag) == ("the-distance.svg", "{http://www.w3.org/2000/svg}svg")
    assert {"$a$ <b>", "the floor", "rows (log scale)", "total variation (log scale)"} <= texts
    assert {"50", "200", "800", "12,800"} <= texts
    curves = root.findall(".//{*}g[@color]")
    assert len(curves) == 4  # each series, and its sample in the legend
    assert {curve.get("fill") for curve in curves} == {"none"}


def test_every_download_has_a_name_of_its_own():
    table = Table("Same", ["a"], [["1"]])
    names = [name for name, _ in downloads(Result([table, table, LADDER, LADDER]).to_html())]
    assert len(set(names)) == len(names) == 6


def test_the_matplotlib_figure_has_the_data_of_the_page(tmp_path):
    figure = Result([LADDER]).plot()
    figure.savefig(tmp_path / "figure.pdf")
    (axes,) = figure.axes
    assert axes.lines[0].get_xydata().T.tolist() == [SIZES, LADDER.series[0].y]
    assert axes.get_xticks().tolist() == SIZES
    assert (axes.get_xscale(), axes.get_xlabel()) == ("log", "rows (log scale)")
    pyplot.close(figure)
    with pytest.raises(InputError, match="nothing to plot"):
        Result([]).plot()


def test_text_stays_text_in_a_terminal_a_notebook_and_a_file(tmp_path):
    result = Result([Facts({"Data": "\x1b[2J"}), Text("<script>", "alert"), LADDER])
    assert repr(result) == "<script>\n\nA <result>\nData: \\x1b[2J"
    page = result.to_html(tmp_path / "new" / "page.html")
    assert (tmp_path / "new" / "page.html").read_text("utf-8") == page
    for view in (page, result._repr_html_()):
        assert "&lt;script&gt;" in view
        assert "<script" not in view
        assert LADDER.caption in view


def test_a_formula_in_a_label_is_typeset():
    found = labels.runs(r"error in $\hat\theta_n / n^{1/2}$", formulas=True)
    assert labels.plain(found) == "error in θ̂n/n1/2"
    assert "".join(run.text for run in found if run.level == 1) == "1/2"
    assert [run.text for run in found if run.level == -1] == ["n"]


@pytest.mark.parametrize(
    ("cell", "written"),
    [
        ("-0.326 ± 0.0097", {"x": "-0.326", "x error": "0.0097"}),
        ("−1,250 ± 40 †", {"x": "-1250", "x error": "40", "x mark": "†"}),
        ("0.950(12)", {"x": "0.950", "x error": "0.012"}),
        ("12.5(1.5)", {"x": "12.5", "x error": "1.5"}),
        ("-2 to 3", {"x": "-2", "x upper": "3"}),
        ("93.5%", {"x": "0.935"}),
        ("t(3)", {"x": "t(3)"}),
    ],
)
def test_a_csv_gives_numbers_as_numbers(cell, written):
    text = as_csv(Table("", ["name", "x"], [["1,000 ± 1", cell]])).removeprefix("\ufeff")
    assert list(csv.DictReader(text.splitlines())) == [{"name": "1,000 ± 1"} | written]
