"""The report of `symbvm verify`."""

import re
from collections import Counter
from collections.abc import Container
from dataclasses import replace
from functools import partial

from markupsafe import Markup

from symbvm.checks.engine.findings import PASSING, Verdict
from symbvm.checks.engine.results import Results
from symbvm.reports.rendering.legend import STATES, state_of
from symbvm.reports.rendering.mathml import typeset
from symbvm.reports.rendering.templating import render
from symbvm.reports.verification import answers, graph, highlights


def verdicts_page(results: Results) -> str:
    catalogue = results.catalogue
    cards = _card_states(results)
    anchors = {name: claim.id for name, claim in catalogue.known.items() if claim.id in cards}
    covered = {
        name: results.standing(name) if cards[card] in PASSING else cards[card]
        for card in cards
        for name in catalogue[card].covers
    }
    state = covered | cards
    steps = {user: [step for step in catalogue.steps(user) if step in cards] for user in cards}
    theorems = [key for key in highlights.THEOREMS if key in cards]
    errors = answers.error_groups(results)
    flaws = answers.flaws(results, cards)
    gaps = answers.gaps_in_proofs(results, steps)
    panels = graph.panels(graph.without_shortcuts(steps), theorems)
    tally = Counter(cards.values())
    return render(
        "verdicts.html",
        results=results,
        catalogue=catalogue,
        topics=[
            replace(topic, claims=claims)
            for topic in catalogue.topics
            if (claims := tuple(claim for claim in topic.claims if claim.id in cards))
        ],
        cards=cards,
        state=state,
        scope={name: results.scope(name) for name in state if state[name] in _SCOPED},
        anchors=anchors,
        linked=partial(_linked, anchors=anchors),
        counts={name: tally[name] for name in STATES if tally[name]},
        unexpected=results.unexpected,
        theorem=highlights.THEOREM,
        terms=highlights.TERMS,
        answers=answers.answers(results),
        built_in_steps=_built_in_steps(results),
        errors=errors,
        listed_errors={claim.id for group in errors for claim in group.claims},
        repeats={
            key: [other for other in cards if catalogue[other].repeats == key] for key in cards
        },
        flaws=flaws,
        gaps=gaps,
        slips=answers.slips(results, cards),
        panels=panels,
        open_panels=[
            panel
            for panel in panels
            if not theorems or panel.goal in theorems or any(n.id in gaps for n in panel.nodes)
        ],
        drawn={node.id: panel for panel in reversed(panels) for node in panel.nodes},
        sections=[
            section
            for section in highlights.SECTIONS
            if any(each.claim_id in results.outcomes for each in section.highlights)
        ],
        users={step: [user for user in steps if step in steps[user]] for step in steps},
    )


_SCOPED = (*PASSING, Verdict.REFUTED, Verdict.INCONCLUSIVE, Verdict.NOT_APPLICABLE)


def _card_states(results: Results) -> dict[str, str]:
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


def _built_in_steps(results: Results) -> list[str]:
    """Those on which a user's own claims rest."""
    catalogue = results.catalogue
    users = [*results.outcomes, *results.left_out] if catalogue.files else []
    steps = dict.fromkeys(step for user in users for step in catalogue.all_steps(user))
    return [step for step in steps if step not in catalogue]
