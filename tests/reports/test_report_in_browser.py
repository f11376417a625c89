"""Every kind of page, in headless Chromium."""

import html
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace

import pytest
from pages import as_expected, whole_page

import symbvm
from symbvm.checks.engine.catalogue import catalogue
from symbvm.checks.engine.findings import Finding, Method, Verdict
from symbvm.exhibits import Table

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="no chromium on the PATH")

# Chromium's narrowest window already gets the phone's styles, but is wider than a phone.
DRIVER = """<script>{
const $ = (selector) => document.querySelector(selector);
const $$ = (selector) => [...document.querySelectorAll(selector)];
document.documentElement.style.width = "390px";
const seen = {
  width: document.body.scrollWidth,
  paper: getComputedStyle(document.body).backgroundColor,
  requests: performance.getEntriesByType("resource").length,
  scripts: document.scripts.length - 1,
  widest: Math.max(...$$("td:not(.long)").map((cell) => cell.offsetWidth)),
  cells: $$("th, td").map((cell) => cell.innerText),
  downloads: Object.fromEntries(
    $$("a[download]").map((a) => [a.download, decodeURIComponent(a.href.replace(/.*?,/, ""))])),
};
%s
document.title = JSON.stringify(seen);
}</script>"""

READER = """
const visible = () => $$(".card").filter((card) => card.offsetHeight).map((card) => card.id);
const [base, power] = [...$(".card msup").children].map((part) => part.getBoundingClientRect());
seen.raised = power.bottom < base.bottom;
$("[data-show=refuted]").click();
seen.filtered = visible();
$(".node[data-id='T-eq-3.5']").dispatchEvent(new MouseEvent("click", {bubbles: true}));
seen.linked = visible().includes("T-eq-3.5");
$("[type=search]").value = "SUPEREFFICIENT hodges";
$("[type=search]").dispatchEvent(new Event("input", {bubbles: true}));
seen.found = visible();
$(".contents a[href='#T-alg-2']").click();
const top = document.getElementById("T-alg-2").getBoundingClientRect().top;
seen.reached = $(".filter").getBoundingClientRect().bottom <= top && top < 200;
"""


@pytest.fixture
def browse(tmp_path):
    """Opens a page on a dark phone, checks what every page must do, and gives what was seen."""

    def browse(page, actions=""):
        path = tmp_path / "driven.html"
        path.write_text(page.replace("</body>", DRIVER % actions + "</body>"), "utf-8")
        flags = ["--headless", "--no-first-run", "--dump-dom", "--enable-logging=stderr"]
        flags += [f"--disable-{part}" for part in ("gpu", "quic", "sync", "component-update")]
        flags += ["--disable-background-networking", f"--user-data-dir={tmp_path / 'profile'}"]
        flags += ["--window-size=500,850", "--blink-settings=preferredColorScheme=0"]
        if hasattr(os, "geteuid") and os.geteuid() == 0:
            flags.append("--no-sandbox")
        arguments = ["chromium", *flags, path.as_uri()]
        done = subprocess.run(arguments, capture_output=True, timeout=120, check=True)
        # The page's own policy blocks any request, and reports it to the console.
        assert b"CONSOLE" not in done.stderr
        seen = json.loads(html.unescape(re.search("<title>(.*?)</title>", done.stdout.decode())[1]))
        assert (seen["requests"], seen["width"]) == (0, 390)
        assert seen["widest"] < 200
        assert max(map(int, re.findall(r"\d+", seen["paper"]))) < 50
        return seen

    return browse


def test_the_page_of_verdicts(browse):
    table = Table("Coverage", ["<script>", "θ"], [["=1", "#1 at 5%"]])
    found = Finding("A part", True, Method.SIMULATION, exhibits=[table])
    page = whole_page(replace(as_expected(catalogue()["P-table-1"]), findings=[found]))
    seen = browse(page, READER)
    assert (seen["scripts"], seen["cells"][0]) == (1, "<script>")
    assert [seen[fact] for fact in ("raised", "linked", "reached")] == [True] * 3
    assert seen["filtered"] == [c.id for c in catalogue().values() if c.expected is Verdict.REFUTED]
    assert seen["found"] == ["T-sec-2.1-hodges"]
    assert seen["downloads"]["p-table-1-coverage.csv"] == "\ufeff<script>,θ\r\n'=1,#1 at 5%\r\n"
    assert r"=1 & \#1 at 5\% \\" in seen["downloads"]["p-table-1-coverage.tex"]


def test_the_page_of_a_fit(browse, rng):
    data = dict(zip(["y", "<script>", "$a$"], rng.standard_normal((3, 60)), strict=True))
    fit = symbvm.fit("y ~ `<script>` + `$a$`", data, guards=False, draws=100, seed=1, jobs=1)
    seen = browse(fit.to_html())
    assert seen["scripts"] == 0
    assert {"<script>", "$a$"} <= set(seen["cells"])
    assert "\n<script>," in seen["downloads"]["estimates.csv"]


def test_the_page_of_a_density(browse, tmp_path):
    symbvm.examine("normal", "normal", out=tmp_path)
    assert "information bound" in browse((tmp_path / "index.html").read_text("utf-8"))["cells"]


def test_the_page_of_a_study(browse, tmp_path):
    symbvm.study(sizes=[20, 40], estimators=["huber"], replications=5, jobs=1, out=tmp_path)
    assert "x: huber" in browse((tmp_path / "index.html").read_text("utf-8"))["cells"]
