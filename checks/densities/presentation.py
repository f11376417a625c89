"""An examination in words and tables, for the terminal and the page."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from symbvm.checks.densities.efficiency import Comparison
from symbvm.checks.densities.hypotheses import shown
from symbvm.checks.engine.claim import Claim
from symbvm.checks.engine.findings import PASSING, Verdict
from symbvm.checks.engine.judge import Outcome
from symbvm.exhibits import Block, Card, Document, Heading, Table, Text

if TYPE_CHECKING:
    from symbvm.checks.densities.examination import Examination

_MARKS = {True: "holds", False: "FAILS", None: "undecided"}


def conclusion(found: "Examination") -> str:
    if found.ok:
        return "The theory holds for this density: every check passes."
    verdicts = found.verdicts
    broken = [c.id for c in found.hypotheses if verdicts[c.id] is Verdict.NOT_APPLICABLE]
    sentences = [
        f"The {'density' if name == 'hypotheses' else 'model'} is outside the theory. "
        + found.outcomes[name].reason
        for name in broken
    ]
    for verdict in (Verdict.REFUTED, Verdict.INCONCLUSIVE, Verdict.NOT_APPLICABLE):
        if names := [name for name in verdicts if verdicts[name] is verdict and name not in broken]:
            sentences.append(f"{verdict.capitalize().replace('-', ' ')}: {', '.join(names)}.")
    if broken and any(verdict in PASSING for verdict in verdicts.values()):
        sentences.append("The other checks pass.")
    return " ".join(sentences)


def split_sentence(found: "Examination") -> str:
    if found.split is None:
        return ""
    return (
        f"θ0 stops being the maximiser when q = {next(iter(found.models.values())).name} is split "
        f"into the model ½q(x − a) + ½q(x + a) with a between {found.split.holds:g} and "
        f"{found.split.fails:g}, at Hellinger distance {found.split.hellinger:g} from the truth."
    )


def efficiency_tables(found: "Examination") -> list[Table]:
    cluster = (
        f"Efficiency in clusters of {found.cluster_size}, with a normal intercept of sd "
        f"{float(found.intercept_sd):.6g}"
    )
    cases = {"Efficiency with independent errors": found.independent, cluster: found.cluster}
    return [_table(title, comparison) for title, comparison in cases.items() if comparison]


def _table(title: str, comparison: Comparison) -> Table:
    shares, bound = comparison.efficiencies, comparison.bound
    rows = [["information bound", shown(bound, 4), "1"] if bound else ["no bound", "", ""]]
    rows += [
        [name, shown(variance, 4), shown(shares[name], 4) if shares else ""]
        for name, variance in comparison.variances.items()
    ]
    return Table(title, ("estimator", "n × variance", "efficiency"), rows, note=comparison.note)


def document(found: "Examination", page: bool) -> Document:
    blocks: list[Block] = [Text(conclusion(found))]
    blocks += [Text(note, "small") for note in found.density.notes]
    blocks += [Heading("Hypotheses"), *_cards(found.hypotheses, found.outcomes, page)]
    for key, model in found.models.items():
        blocks.append(Heading(f"Model: {'the truth' if key == 'truth' else model.name}"))
        blocks += _cards(model.claims, found.outcomes, page)
    if found.split:
        blocks.append(Text(split_sentence(found), "small"))
    blocks += efficiency_tables(found)
    return Document(f"Density: {found.density.name}", blocks)


def _cards(claims: list[Claim], outcomes: dict[str, Outcome], page: bool) -> Iterator[Block]:
    reason = ""  # often the same for all
    for claim in claims:
        outcome = outcomes[claim.id]
        if page:
            yield Card(claim, outcome)
            continue
        yield Text(f"{claim.title}: {outcome.verdict}", indent=2)
        for finding in outcome.findings:
            detail = finding.detail.partition(" As a share")[0] if finding.holds else finding.detail
            yield Text(f"{_MARKS[finding.holds]}  {finding.label}. {detail}", indent=4)
        if outcome.reason not in ("", reason):
            yield Text(reason := outcome.reason, indent=4)
