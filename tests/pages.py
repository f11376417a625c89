"""Pages of verdicts made without running a check, and their text."""

import html
import re
from datetime import UTC, datetime

from symbvm.checks.engine.catalogue import catalogue
from symbvm.checks.engine.findings import Finding, Method, Verdict
from symbvm.checks.engine.judge import Outcome, Trial
from symbvm.checks.engine.results import Results
from symbvm.checks.engine.workers import Settings
from symbvm.reports.verification.page import verdicts_page


def as_expected(claim):
    """The outcome that a claim expects, on invented evidence."""
    found = Finding("A part", claim.expected is not Verdict.REFUTED, Method.ALGEBRA)
    correction = claim.erratum and Trial(
        claim.erratum.correction.statement, [Finding("A part", True, Method.ALGEBRA)]
    )
    return Outcome(claim.id, claim.expected, findings=[found], correction=correction)


def page_of(outcomes, left_out=(), claims=None):
    claims = claims or catalogue()
    settings = Settings(claims.source, 7, "quick" if left_out else "default", 1, None)
    by_id = {outcome.id: outcome for outcome in outcomes}
    started = datetime(2020, 1, 2, tzinfo=UTC)
    return verdicts_page(
        Results(claims, by_id, list(left_out), settings, {"numpy": "9.8"}, started, 125)
    )


def whole_page(*changed):
    """Of every built-in claim, with its expected outcome unless that is among the `changed`."""
    return page_of([*map(as_expected, catalogue().values()), *changed])


def section(page, name):
    return re.search(
        rf'(?s)<section id="_{name}">(.*?)(<section id="_(?!answer|topic)|</main>)', page
    )[1]


def prose(page):
    bare = re.sub(r"(?s)<(style|script)>.*?</\1>|</?(a|b|strong)\b[^>]*>", "", page)
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", bare)).split())


def untypeset(page):
    """Any LaTeX that a reader would see, with the words around it."""
    sources = re.findall(r'<code class="latex">[^<]*', page)
    return sources + re.findall(r".{0,30}(?:[$\\]|[_^]\{).{0,30}", prose(page))
