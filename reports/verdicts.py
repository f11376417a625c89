"""The report of `symbvm verify`."""

import re
from collections import Counter
from collections.abc import Container
from dataclasses import dataclass, replace
from functools import partial

from markupsafe import Markup

from symbvm.checks.catalogue import Topic
from symbvm.checks.claim import Claim
from symbvm.checks.evidence import PASSING, Method, Verdict
from symbvm.checks.exhibits import Table
from symbvm.checks.results import Results
from symbvm.reports import graph
from symbvm.reports.mathml import typeset
from symbvm.reports.templating import render

# The Bernstein-von Mises theorems, for location, regression and mixed models.
THEOREMS = ("T-thm-3.1.1", "T-thm-3.3.1", "T-thm-3.3.2", "T-thm-3.3.3")

# The kinds of erratum, gravest first, each with its name for one and for many.
CONSEQUENCES = {
    "overturns a result": ("error that overturns a result", "errors that overturn a result"),
    "gap in a proof": ("gap in a proof", "gaps in proofs"),
    "misleads": ("statement that misleads", "statements that mislead"),
    "slip": ("slip", "slips"),
}

# Each state of a claim has a sign, so that none depends on colour, and a meaning.
STATES = {
    Verdict.PROVED: ("■", "Exact algebra, for all values of the symbols."),
    Verdict.CERTIFIED: ("◆", "Exact or rigorously enclosed, on the instances named."),
    Verdict.SUPPORTED: ("●", "Numerical or Monte Carlo evidence, with its error. Not a proof."),
    Verdict.REFUTED: ("✕", "A counterexample to the statement as written."),
    Verdict.NOT_APPLICABLE: ("⊘", "The instance breaks a hypothesis."),
    Verdict.INCONCLUSIVE: ("?", "The check could not decide, or its control was not rejected."),
    Verdict.NOT_CHECKABLE: ("○", "No machine check exists; the card says why."),
    "failed": ("!", "The check failed to run."),
    "not-run": ("–", "Too slow for a quick run."),
}
METHODS = {
    Method.ALGEBRA: "exact, for all values of the symbols",
    Method.EXACT_INSTANCE: "exact arithmetic, on the instance named",
    Method.ENCLOSURE: "rigorous interval arithmetic, tails included, on the instance named",
    Method.NUMERIC: "converged numerics, with an estimated error",
    Method.SIMULATION: "Monte Carlo, with a stated false-alarm rate",
}


@dataclass(frozen=True)
class Tables:
    """The claims about printed tables, the errata of their studies, and the cells that differ."""

    ids: list[str]
    errata: list[str]
    mismatches: int


def verdicts_page(results: Results) -> str:
    catalogue = results.catalogue
    state = _states(results)
    refuted = [catalogue[claim_id] for claim_id in state if state[claim_id] is Verdict.REFUTED]
    steps = {user: [step for step in catalogue.steps(user) if step in state] for user in state}
    anchors = {name: claim.id for name, claim in catalogue.names.items() if claim.id in state}
    theorems = list(dict.fromkeys(anchors[name] for name in THEOREMS if name in anchors))
    topics = [
        replace(topic, claims=claims)
        for topic in catalogue.topics
        if (claims := tuple(claim for claim in topic.claims if claim.id in state))
    ]
    outside = dict.fromkeys(step for user in state for step in catalogue.all_steps(user))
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
        counts={name: count for name in STATES if (count := list(state.values()).count(name))},
        passed=[claim_id for claim_id in state if state[claim_id] in PASSING],
        theorems=theorems,
        support=_support(results, theorems),
        built_in_steps=[step for step in outside if step not in catalogue],
        tables=Tables([], [], 0) if catalogue.files else _tables(results, topics, refuted),
        errata=_by_consequence(refuted),
        also_refuted=[claim.id for claim in refuted if not claim.erratum],
        panels=graph.panels(graph.without_shortcuts(steps), theorems),
        users={step: [user for user in steps if step in steps[user]] for step in steps},
    )


def _states(results: Results) -> dict[str, str]:
    """The state of each claim that has a card, in reading order."""
    states: dict[str, str] = {}
    for claim_id in results.catalogue:
        if outcome := results.outcomes.get(claim_id):
            states[claim_id] = "failed" if outcome.error else outcome.verdict
        elif claim_id in results.left_out:
            states[claim_id] = "not-run"
    return states


def _linked(text: str, anchors: Container[str]) -> Markup:
    """Typeset text in which each id of a card is a link."""

    def link(word: re.Match[str]) -> str:
        return f'<a href="#{word[0]}">{word[0]}</a>' if word[0] in anchors else word[0]

    return Markup(re.sub(r"\w+-[\w.-]*\w", link, typeset(text)))


def _support(results: Results, theorems: list[str]) -> Counter[str]:
    """How many of the steps that the theorems rest on fared in each way."""
    steps = set().union(*map(results.catalogue.all_steps, theorems)) - {*theorems}
    fates = dict.fromkeys(PASSING, "passed") | {Verdict.REFUTED: "refuted"}
    return Counter(
        fates.get(results.standing(step), "unchecked") if step in results.outcomes else "not run"
        for step in steps
    )


def _tables(results: Results, topics: list[Topic], refuted: list[Claim]) -> Tables:
    ids = [claim.id for topic in topics for claim in topic.claims if "-table-" in claim.id]
    studies = [topic for topic in topics if any(claim.id in ids for claim in topic.claims)]
    findings = [f for i in ids if i in results.outcomes for f in results.outcomes[i].findings]
    exhibits = [exhibit for finding in findings for exhibit in finding.exhibits]
    return Tables(
        ids,
        errata=[claim.id for topic in studies for claim in topic.claims if claim in refuted],
        mismatches=sum(len(exhibit.marked) for exhibit in exhibits if isinstance(exhibit, Table)),
    )


def _by_consequence(refuted: list[Claim]) -> dict[str, list[Claim]]:
    """The errata among the refuted claims, gravest first, and by number within each kind."""
    ordered = sorted(refuted, key=lambda claim: (len(claim.id), claim.id))
    groups = {
        kind: [claim for claim in ordered if claim.erratum and claim.erratum.consequence == kind]
        for kind in CONSEQUENCES
    }
    return {kind: claims for kind, claims in groups.items() if claims}
