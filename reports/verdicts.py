"""The report of `symbvm verify`."""

import re
from collections import Counter
from collections.abc import Collection, Container
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from markupsafe import Markup

from symbvm.checks.engine.claim import Claim
from symbvm.checks.engine.findings import PASSING, Verdict
from symbvm.checks.engine.judge import Outcome
from symbvm.checks.engine.results import Results
from symbvm.checks.evidence.printed import NO_Z
from symbvm.exhibits import Table
from symbvm.reports import graph, highlights
from symbvm.reports.rendering.legend import METHODS, STATES, state_of
from symbvm.reports.rendering.mathml import typeset
from symbvm.reports.rendering.templating import counted, render

# The kinds of erratum, gravest first, each with its name for one and for many.
CONSEQUENCES = {
    "overturns a result": ("error that overturns a result", "errors that overturn a result"),
    "gap in a proof": ("gap in a proof", "gaps in proofs"),
    "misleads": ("statement that could mislead", "statements that could mislead"),
    "slip": ("slip", "slips"),
}


class Cells(NamedTuple):
    """How many cells of a printed table differ from ours, and how many cannot be compared."""

    differing: int
    without_error: int


class Tables(NamedTuple):
    """The claims about printed tables, the cells of each one that was run, and their errata."""

    ids: list[str]
    cells: dict[str, Cells]
    errata: list[str]


def verdicts_page(results: Results) -> str:
    catalogue = results.catalogue
    state = _states(results)
    refuted = [catalogue[claim_id] for claim_id in state if state[claim_id] is Verdict.REFUTED]
    steps = {user: [step for step in catalogue.steps(user) if step in state] for user in state}
    anchors = {name for name, claim in catalogue.names.items() if claim.id in state}
    theorems = {key: model for key, model in highlights.THEOREMS.items() if key in catalogue}
    topics = [
        replace(topic, claims=claims)
        for topic in catalogue.topics
        if (claims := tuple(claim for claim in topic.claims if claim.id in state))
    ]
    used = set().union(*map(catalogue.all_steps, theorems)) - {*theorems}
    tally = Counter(state.values())
    return render(
        "verdicts.html",
        results=results,
        catalogue=catalogue,
        topics=topics,
        state=state,
        states=STATES,
        methods=METHODS,
        consequences=CONSEQUENCES,
        linked=partial(_linked, anchors=anchors),
        counts={name: tally[name] for name in STATES if tally[name]},
        passed=[claim_id for claim_id in state if state[claim_id] in PASSING],
        unexpected=results.unexpected,
        theorems=theorems,
        series_corollaries=highlights.SERIES_COROLLARIES,
        support=_support(results, used),
        flaws=[
            counted(len(claims), *CONSEQUENCES[kind])
            for kind, claims in _by_consequence([c for c in refuted if c.id in used]).items()
        ],
        built_in_steps=_built_in_steps(results),
        tables=_tables(results),
        errata=_by_consequence(refuted),
        also_refuted=[claim.id for claim in refuted if not claim.erratum],
        panels=graph.panels(graph.without_shortcuts(steps), [i for i in theorems if i in state]),
        sections=[
            section
            for section in highlights.SECTIONS
            if any(each.claim_id in results.outcomes for each in section.highlights)
        ],
        users={step: [user for user in steps if step in steps[user]] for step in steps},
    )


def _states(results: Results) -> dict[str, str]:
    """The state of each claim that has a card, in reading order."""
    states: dict[str, str] = {}
    for claim_id in results.catalogue:
        if outcome := results.outcomes.get(claim_id):
            states[claim_id] = state_of(outcome)
        elif claim_id in results.left_out:
            states[claim_id] = "not-run"
    return states


def _linked(text: str, anchors: Container[str]) -> Markup:
    """Typeset text in which each id of a card is a link."""

    def link(word: re.Match[str]) -> str:
        return f'<a href="#{word[0]}">{word[0]}</a>' if word[0] in anchors else word[0]

    return Markup(re.sub(r"\w+-[\w.-]*\w", link, typeset(text)))


def _support(results: Results, steps: Collection[str]) -> Counter[str]:
    """How many of the steps that the theorems rest on fared in each way."""
    fates = dict.fromkeys(PASSING, "passed") | {Verdict.REFUTED: "refuted"}
    return Counter(
        fates.get(results.standing(step), "unchecked") if step in results.outcomes else "not run"
        for step in steps
    )


def _built_in_steps(results: Results) -> list[str]:
    """Those on which a user's own claims rest."""
    catalogue = results.catalogue
    users = [*results.outcomes, *results.left_out] if catalogue.files else []
    steps = dict.fromkeys(step for user in users for step in catalogue.all_steps(user))
    return [step for step in steps if step not in catalogue]


def _tables(results: Results) -> Tables:
    """The errata are those of the tables that were run, whether or not they were run too."""
    catalogue = results.catalogue
    ids = [each.claim_id for each in highlights.TABLES.highlights if each.claim_id in catalogue]
    cells = {key: _cells(results.outcomes[key]) for key in ids if key in results.outcomes}
    errata = [
        erratum
        for erratum, tables in highlights.TABLE_ERRATA.items()
        if cells.keys() & tables and results.standing(erratum) is Verdict.REFUTED
    ]
    return Tables(ids, cells, errata)


def _cells(outcome: Outcome) -> Cells:
    exhibits = [exhibit for finding in outcome.findings for exhibit in finding.exhibits]
    tables = [exhibit for exhibit in exhibits if isinstance(exhibit, Table)]
    return Cells(
        differing=sum(len(table.marked) for table in tables),
        without_error=sum(row.count(NO_Z) for table in tables for row in table.rows),
    )


def _by_consequence(refuted: list[Claim]) -> dict[str, list[Claim]]:
    """The errata among the refuted claims, gravest first, and by number within each kind."""
    ordered = sorted(refuted, key=lambda claim: (len(claim.id), claim.id))
    groups = {
        kind: [claim for claim in ordered if claim.erratum and claim.erratum.consequence == kind]
        for kind in CONSEQUENCES
    }
    return {kind: claims for kind, claims in groups.items() if claims}
