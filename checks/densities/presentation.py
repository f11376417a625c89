"""An examination in words and tables, for the terminal and the page."""

import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING

from symbvm.checks.densities.efficiency import Comparison
from symbvm.checks.densities.hypotheses import shown
from symbvm.checks.engine.claim import Claim
from symbvm.checks.engine.findings import PASSING, Verdict
from symbvm.checks.engine.judge import Outcome
from symbvm.exhibits import Table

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


def text(found: "Examination") -> str:
    return "\n".join(_lines(found))


def _lines(found: "Examination") -> Iterator[str]:
    yield _wrapped(f"Density: {found.density.name}", 0)
    yield from (_wrapped(note, 2) for note in found.density.notes)
    yield ""
    for claim in found.hypotheses:
        yield from _card(claim, found.outcomes[claim.id], 0)
    for key, model in found.models.items():
        yield f"\nModel: {'the truth' if key == 'truth' else model.name}"
        reason = ""  # often the same for all three
        for claim in model.claims:
            outcome = found.outcomes[claim.id]
            yield from _card(claim, outcome, 2)
            if outcome.reason not in ("", reason):
                yield _wrapped(reason := outcome.reason, 4)
    if found.split:
        yield "\n" + _wrapped(split_sentence(found), 0)
    for table in efficiency_tables(found):
        yield f"\n{table.title}"
        for name, *numbers in (table.columns, *table.rows):
            yield f"  {name:<18}{''.join(f'{number:>20}' for number in numbers)}".rstrip()
        if table.note:
            yield _wrapped(table.note, 2)
    yield "\n" + _wrapped(conclusion(found), 0)


def _card(claim: Claim, outcome: Outcome, indent: int) -> Iterator[str]:
    yield _wrapped(f"{claim.title}: {outcome.verdict}", indent)
    for finding in outcome.findings:
        detail = finding.detail.partition(" As a share")[0] if finding.holds else finding.detail
        yield _wrapped(f"{_MARKS[finding.holds]}  {finding.label}. {detail}", indent + 2, 7)


def _wrapped(line: str, indent: int, hanging: int = 0) -> str:
    first, rest = " " * indent, " " * (indent + hanging)
    return textwrap.fill(line, 100, initial_indent=first, subsequent_indent=rest)
