"""Every kind of page in headless Chromium, on a dark phone, and the report in Firefox too."""

import json
import re
import shutil
import subprocess
from collections import defaultdict
from dataclasses import replace

import pytest
from pages import as_expected, whole_page
from playwright.sync_api import sync_playwright

import symbvm
from symbvm.checks.engine.catalogue import catalogue
from symbvm.checks.engine.findings import Finding, Method, Verdict
from symbvm.exhibits import Plot, Series, Table

CHROMIUM = shutil.which("chromium")
FIREFOX = shutil.which("firefox") or shutil.which("firefox-esr")
WIDTH, HEIGHT = 390, 720
SEARCH, SHOWN = "[type=search]", ".card:not([hidden])"
# What a page looks like when it opens.
LOOK = """() => {
  const boxes = (selector) => [...document.querySelectorAll(selector)].map(
    (node) => node.getBoundingClientRect());
  return {
    width: document.body.scrollWidth,
    paper: getComputedStyle(document.body).backgroundColor,
    requests: performance.getEntriesByType("resource").length,
    answers: boxes(".claim, .lines li").map((box) => box.bottom),
    power: boxes(".card msup > *").slice(0, 2).map((box) => box.bottom),
  };
}"""
KINDS = {
    "thm": ("Theorem {}", "thm. {}"),
    "lemma": ("Lemma {}",),
    "cor": ("Corollary {}", "Cor. {}"),
    "eq": ("equation ({})", "({})", "Eq. {}"),
    "ex": ("Example {}",),
    "alg": ("Algorithm {}",),
    "table": ("Table {}",),
    "sec": ("Section {}",),
}


def printed_names():
    """Each id and each way to type its printed name, with the cards that may come first."""
    names = defaultdict(set)
    for name, claim in catalogue().names.items():
        names[name].add(claim.id)
        if parts := re.fullmatch(r"([TP])-(\w+)-([A\d.]+)(?:-([ivx]+))?", name):
            text, kind, number, item = parts.groups()
            for form in KINDS[kind]:
                printed = form.format(number) + (f"({item})" if item else "")
                names[printed].add(claim.id)
                names[f"{printed} of the {'thesis' if text == 'T' else 'paper'}"].add(claim.id)
    return names


@pytest.fixture(scope="module")
def report():
    table = Table("Coverage", ["<script>", "θ"], [["=1", "#1 at 5%"]])
    plot = Plot("Rate", "rows", "$\\theta_0$", [Series("ours", [50, 200], [1, 2])], log_x=True)
    found = Finding("A part", True, Method.SIMULATION, exhibits=[table, plot])
    return whole_page(replace(as_expected(catalogue()["T-eq-3.5"]), findings=[found]))


@pytest.fixture
def browse(tmp_path):
    """Opens a page, checks what every page must do, and gives its tab."""
    if not CHROMIUM:
        pytest.skip("no chromium on the PATH")
    complaints = []
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])
        tab = browser.new_page(viewport={"width": WIDTH, "height": HEIGHT}, color_scheme="dark")
        # The page's own policy blocks any request, and reports it to the console.
        tab.on("console", lambda message: complaints.append(message.text))
        tab.on("pageerror", lambda error: complaints.append(error.message))

        def browse(page):
            (tmp_path / "page.html").write_text(page, "utf-8")
            tab.goto((tmp_path / "page.html").as_uri())
            seen = tab.evaluate(LOOK)
            assert (seen["requests"], seen["width"]) == (0, WIDTH)
            assert max(map(int, re.findall(r"\d+", seen["paper"]))) < 50
            return tab

        yield browse
    assert complaints == []


def shown(tab):
    return tab.locator(SHOWN).evaluate_all("(cards) => cards.map((card) => card.id)")


def cells(tab):
    return tab.locator("th, td").all_text_contents()


def download(tab, name):
    with tab.expect_download() as started:
        tab.locator(f"a[download='{name}']").click()
    return started.value.path().read_text("utf-8-sig")


def assert_first_screen_answers(seen):
    assert len(seen["answers"]) == 4  # what the theorem claims, and the three answers
    assert max(seen["answers"]) <= HEIGHT
    base, power = seen["power"]
    assert power < base


def test_the_first_screen_and_the_downloads(browse, report):
    tab = browse(report)
    assert_first_screen_answers(tab.evaluate(LOOK))
    assert (tab.locator("script").count(), cells(tab)[0]) == (1, "<script>")
    assert download(tab, "t-eq-3-5-coverage.csv") == "<script>,θ\n'=1,#1 at 5%\n"
    assert r"=1 & \#1 at 5\% \\" in download(tab, "t-eq-3-5-coverage.tex")
    assert "ours" in download(tab, "t-eq-3-5-rate.svg")


def test_every_printed_name_finds_its_card_first(browse, report):
    tab, names = browse(report), printed_names()
    first = tab.evaluate("(all) => all.map((name) => matches(name)[0]?.card.node.id)", [*names])
    assert [pair for pair in zip(names, first, strict=True) if pair[1] not in names[pair[0]]] == []

    tab.fill(SEARCH, "SUPEREFFICIENT hodges")
    assert shown(tab) == ["T-sec-2.1-hodges"]
    tab.fill(SEARCH, "Corollary 2")
    assert shown(tab)[0] == "P-cor-2"
    tab.press(SEARCH, "Enter")
    assert (tab.url.partition("#")[2], tab.evaluate("document.activeElement.id")) == (
        "P-cor-2",
    ) * 2
    tab.fill(SEARCH, "")
    assert shown(tab) == list(catalogue())


def test_back_returns_to_a_filtered_list_and_focus_stays_in_view(browse, report):
    tab = browse(report)
    tab.click("[data-show=refuted]")
    refuted = [claim.id for claim in catalogue().values() if claim.expected is Verdict.REFUTED]
    assert shown(tab) == refuted

    link = tab.locator(f"{SHOWN} dd a.id:not(.refuted)").last
    link.evaluate("(link) => link.scrollIntoView({block: 'center'})")
    place, target = tab.evaluate("scrollY"), link.get_attribute("href")[1:]
    link.click()
    bars = tab.locator(".filter").bounding_box()
    assert (
        0 <= tab.locator(f"[id='{target}']").bounding_box()["y"] - bars["y"] - bars["height"] < 80
    )
    tab.go_back()
    tab.wait_for_function("(place) => Math.abs(scrollY - place) < 2", arg=place)
    assert shown(tab) == refuted

    link.focus()
    tab.keyboard.press("Tab")
    link.evaluate("(link) => scrollBy(0, link.getBoundingClientRect().top - 50)")
    tab.keyboard.press("Shift+Tab")
    tab.wait_for_function(
        """() => document.activeElement.getBoundingClientRect().top
          >= document.querySelector(".filter").getBoundingClientRect().bottom"""
    )


@pytest.mark.skipif(not FIREFOX, reason="no firefox on the PATH")
def test_the_report_in_firefox(report, tmp_path):
    look = f"({{...({LOOK})(), first: matches('Cor. 2')[0].card.node.id}})"
    script = f"<script>dump(`SEEN ${{JSON.stringify({look})}}\\n`)</script>"
    page = tmp_path / "page.html"
    page.write_text(report.replace("</body>", f"{script}</body>"), "utf-8")
    settings = ("browser.dom.window.dump.enabled", "network.dns.disabled")
    (tmp_path / "user.js").write_text("".join(f'user_pref("{each}", true);' for each in settings))
    flags = ["--headless", "--offline", "--profile", tmp_path, f"--window-size={WIDTH},{HEIGHT}"]
    arguments = [FIREFOX, *flags, "--screenshot", tmp_path / "shot.png", page.as_uri()]
    done = subprocess.run(arguments, capture_output=True, timeout=120, check=True)
    seen = json.loads(re.search("SEEN (.*)", done.stdout.decode())[1])
    assert_first_screen_answers(seen)
    assert seen["first"] == "P-cor-2"


def test_the_page_of_a_fit(browse, rng):
    data = dict(zip(["y", "<script>", "$a$"], rng.standard_normal((3, 60)), strict=True))
    fit = symbvm.fit("y ~ `<script>` + `$a$`", data, guards=False, draws=100, seed=1, jobs=1)
    tab = browse(fit.to_html())
    assert tab.locator("script").count() == 0
    assert {"<script>", "$a$"} <= set(cells(tab))
    assert "\n<script>," in download(tab, "estimates.csv")


def test_the_page_of_a_density(browse):
    assert "information bound" in cells(browse(symbvm.examine("normal", "normal").to_html()))


def test_the_page_of_a_study(browse):
    study = symbvm.study(sizes=[20, 40], estimators=["huber"], replications=5, jobs=1)
    assert "x: huber" in cells(browse(study.to_html()))
