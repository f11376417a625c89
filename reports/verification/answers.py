"""The report's answers to a reader's first questions. The results choose each sentence."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from symbvm.checks.engine.claim import Claim
from symbvm.checks.engine.findings import PASSING, Verdict
from symbvm.checks.engine.results import Results
from symbvm.reports.rendering.templating import counted
from symbvm.reports.verification.highlights import SERIES_COROLLARY, TABLE_IDS, THEOREMS

# The kinds of error, gravest first, each with its name for one and for many.
KINDS = {
    "overturns a result": ("error that overturns a result", "errors that overturn a result"),
    "gap in a proof": ("step of a proof that fails", "steps of proofs that fail"),
    "open gap": ("step that a proof leaves out", "steps that proofs leave out"),
    "misleads": ("statement that could mislead", "statements that could mislead"),
    "other": ("statement that is refuted", "statements that are refuted"),
    "slip": ("slip that changes no result", "slips that change no result"),
    "possible OCR fault": (
        "slip that may be a fault of the text recognition",
        "slips that may be faults of the text recognition",
    ),
}
_SLIGHT = ("slip", "possible OCR fault")


class Answer(NamedTuple):
    """A question, its answer in a line, and the cards that give it, by their names for a reader."""

    key: str
    question: str
    line: str
    more: str = ""
    cards: Sequence[tuple[str, str]] = ()


class ErrorGroup(NamedTuple):
    kind: str
    heading: str
    claims: list[Claim]


class Flaw(NamedTuple):
    """The faulty steps under a claim. It `is_grave` if any is more than a slip."""

    steps: list[str]
    is_grave: bool


def answers(results: Results) -> list[Answer]:
    """A user's own claims have no theorem and no tables to ask about."""
    asked = [_theorem(results), _tables(results), _errors(results)]
    return [answer for answer in asked if answer]


def error_groups(results: Results) -> list[ErrorGroup]:
    """Each error once: under its own card, or if that was not run, under one that repeats it."""
    groups: dict[str, list[Claim]] = {kind: [] for kind in KINDS}
    for ids in results.errors.values():
        for key in ids:
            cards = (
                results.catalogue[each]
                for each in (key, *results.outcomes)
                if each in results.outcomes
            )
            claim = next(card for card in cards if key in (card.id, card.repeats))
            groups[_kind(results, claim.id)].append(claim)
    return [
        ErrorGroup(kind, counted(len(claims), *KINDS[kind]), sorted(claims, key=_by_number))
        for kind, claims in groups.items()
        if claims
    ]


def flaws(results: Results, cards: Iterable[str]) -> dict[str, Flaw]:
    found = {}
    for key in cards:
        steps = [step for step in results.catalogue.all_steps(key) if _is_faulty(results, step)]
        if steps:
            found[key] = Flaw(steps, any(_kind(results, step) not in _SLIGHT for step in steps))
    return found


def slips(results: Results, cards: Iterable[str]) -> set[str]:
    return {key for key in cards if _is_faulty(results, key) and _kind(results, key) in _SLIGHT}


def gaps_in_proofs(results: Results, steps: Mapping[str, Sequence[str]]) -> list[str]:
    """The steps that some proof uses and whose fault is more than a slip."""
    used = dict.fromkeys(step for direct in steps.values() for step in direct)
    return [key for key in used if _is_faulty(results, key) and _kind(results, key) not in _SLIGHT]


def _is_faulty(results: Results, key: str) -> bool:
    return results.standing(key) is Verdict.REFUTED or results.catalogue.known[key].is_gap


def _kind(results: Results, key: str) -> str:
    known = results.catalogue.known
    claim = known[known[key].repeats or key]
    if not claim.erratum:
        return "open gap" if claim.is_gap else "other"
    return claim.erratum.kind if claim.erratum.kind in _SLIGHT else claim.erratum.consequence


def _by_number(claim: Claim) -> tuple[int, str]:
    return len(claim.id), claim.id


def _verdict(results: Results, key: str) -> Verdict | None:
    """None if the card with this id was not run."""
    claim = results.catalogue.names.get(key)
    return results.standing(key) if claim and claim.id in results.outcomes else None


def _theorem(results: Results) -> Answer | None:
    if not any(key in results.catalogue for key in THEOREMS):
        return None
    run = [verdict for key in THEOREMS if (verdict := _verdict(results, key))]
    undecided = sum(verdict not in PASSING for verdict in run)
    if not run:
        line = "Its simulations were not run."
    elif refuted := run.count(Verdict.REFUTED):
        line = f"Not in this run: it is refuted in {counted(refuted, 'model')}."
    elif undecided:
        line = f"Undecided: this run reached no verdict in {counted(undecided, 'model')}."
    elif len(run) < len(THEOREMS):
        line = (
            f"Simulations agree with it in the {counted(len(run), 'model')} that this run covers."
        )
    else:
        line = "For mixtures of normals, simulations agree with it."
    if _verdict(results, SERIES_COROLLARY) is Verdict.REFUTED:
        line += " For the paper’s other prior, a Fourier series, it fails as printed."
    used = {
        step
        for key in THEOREMS
        if key in results.catalogue
        for step in results.catalogue.all_steps(key)
    }
    more = "A simulation cannot prove a limit." if run else ""
    if fates := _fates(results, used - {*THEOREMS}):
        more += f" The printed proofs for mixtures use {fates}"
    cards = [*THEOREMS.items(), (SERIES_COROLLARY, "The series prior")]
    return Answer("theorem", "Does the theorem hold?", line, more.strip(), cards)


def _fates(results: Results, steps: set[str]) -> str:
    """How the steps fared, such as "4 steps: 3 pass, 1 is a slip."; nothing if none was run."""
    fates: dict[tuple[str, str], int] = dict.fromkeys(_FATES, 0)
    passes, grave, slight, unchecked, not_run = _FATES
    for step in steps:
        if step not in results.outcomes:
            fates[not_run] += 1
        elif _is_faulty(results, step):
            fates[slight if _kind(results, step) in _SLIGHT else grave] += 1
        else:
            fates[passes if results.standing(step) in PASSING else unchecked] += 1
    if fates[not_run] == len(steps):
        return ""
    parts = [counted(count, *fate) for fate, count in fates.items() if count]
    return f"{counted(len(steps), 'step')}: {_listed(parts)}."


_FATES = (
    ("passes its check", "pass their checks"),
    ("has a real gap", "have a real gap"),
    ("has a slip", "have a slip"),
    ("is unchecked or undecided", "are unchecked or undecided"),
    ("was not run", "were not run"),
)


def _tables(results: Results) -> Answer | None:
    """A bare id is the table as printed, and ID-corrected is the table on other settings."""
    if not any(key in results.catalogue.names for key in TABLE_IDS):
        return None
    fates: dict[tuple[str, str], list[str]] = {fate: [] for fate in _TABLE_FATES}
    as_printed, corrected, failed = _TABLE_FATES
    cards = []
    for key, (text, number) in TABLE_IDS.items():
        name = f"The {text}’s Table {number}"
        printed, changed = _verdict(results, key), _verdict(results, f"{key}-corrected")
        cards += [(key, name), (f"{key}-corrected", f"{name}, with changed settings")]
        if printed or changed:
            fate = as_printed if printed in PASSING else corrected if changed in PASSING else failed
            fates[fate].append(number)
    run = sum(map(len, fates.values()))
    if not run:
        line = "They were not run."
    else:
        sentences = [
            f"Tables {_listed(numbers)} {many}." if numbers[1:] else f"Table {numbers[0]} {one}."
            for (one, many), numbers in fates.items()
            if numbers
        ]
        line = " ".join(sentences) + " The others were not run." * (run < len(TABLE_IDS))
    return Answer("tables", "Do the tables reproduce?", line, cards=cards)


_TABLE_FATES = (
    ("matches as printed", "match as printed"),
    (
        "matches only with settings other than those stated",
        "match only with settings other than those stated",
    ),
    ("is not fully reproduced", "are not fully reproduced"),
)


def _errors(results: Results) -> Answer:
    errors = {kind: len(ids) for kind, ids in results.errors.items()}
    is_whole = len(results.outcomes) == len(results.catalogue)
    if results.catalogue.files:
        refuted = sum(errors.values()) - errors["open gap"]
        line = f"{counted(refuted, 'statement fails', 'statements fail')}." if refuted else ""
        question = "What is refuted?"
    else:
        counts = [
            (errors["substantive"], "substantive error", "substantive errors"),
            (errors["open gap"], "step missing from a proof", "steps missing from proofs"),
            (errors["slip"] + errors["possible OCR fault"], "harmless slip", "harmless slips"),
        ]
        parts = [counted(*count) for count in counts if count[0]]
        line, question = f"We found {_listed(parts)}." * bool(parts), "What is wrong as printed?"
    nothing = f"Nothing {'' if is_whole else 'that this run covers '}was refuted."
    return Answer("errors", question, line or nothing)


def _listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
