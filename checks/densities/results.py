"""What an examination found: as numbers, as JSON, and in words and tables."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from symbvm.checks.densities.efficiency import EstimatorVariances
from symbvm.checks.densities.hypotheses import shown
from symbvm.checks.densities.maximiser import Split
from symbvm.checks.densities.outline import Outline
from symbvm.checks.densities.records import Recorded, as_record
from symbvm.checks.engine.claim import Claim
from symbvm.checks.engine.findings import PASSING, Verdict
from symbvm.checks.engine.judge import Outcome
from symbvm.checks.engine.results import FORMAT
from symbvm.checks.strict_json import plain
from symbvm.exhibits import Block, Card, Document, Facts, Heading, Plot, Series, Table, Text
from symbvm.symbolic import Density, Estimate, Unresolved

_SETTING = (
    "Observations are a location θ plus an error. This page checks whether the error's density "
    "has the symmetry and smoothness that Chae's Bernstein-von Mises theorem needs, and whether a "
    "likelihood that assumes another symmetric density still points to the true location. The "
    "theorem for Dirichlet mixtures also asks that the density be a mixture of normals, which is "
    "not checked. The page uses these symbols."
)
_SYMBOLS = {
    "p₀ and θ₀": "The true density of an observation X, and its centre. P₀ is a mean under p₀.",
    "q and ℓ": "The model, which is the density that the likelihood assumes, and its logarithm.",
    "s and s₀": "The scores of the model and of the truth, −q′/q and −p₀′/p₀.",
    "I": "The Fisher information, the mean of s₀². With n observations, 1/(nI) is the least "
    "variance that a regular estimator of θ can have in large samples.",
    "L(θ)": "The mean change in the model's log-likelihood when it is moved by θ from the centre.",
    "V and c₄": "The terms of L(θ) = −Vθ²/2 + c₄θ⁴ + …. If V > 0, the centre is a local maximum.",
}
_MARKS = {True: "holds", False: "FAILS", None: "undecided"}


@dataclass(frozen=True)
class ModelFindings:
    """The claims about one model, and the terms of L. A term that is undefined is None."""

    density: Density
    claims: list[Claim]
    linear_term: Estimate | None
    v: Estimate | None
    c4: Estimate | None

    @property
    def name(self) -> str:
        return self.density.name


@dataclass(frozen=True, repr=False)
class Examination(Recorded):
    """What holds for a density. Only a symmetric one has `independent` and `cluster`."""

    density: Density
    hypotheses: list[Claim]
    models: dict[str, ModelFindings]
    outcomes: dict[str, Outcome]
    information: Estimate | None
    split: Split | None
    independent: EstimatorVariances | None
    cluster: EstimatorVariances | None
    cluster_size: int
    intercept_sd: Fraction

    def document(self, page: bool = False) -> Document:
        return _document(self, page)

    @property
    def claims(self) -> list[Claim]:
        return [*self.hypotheses, *(c for model in self.models.values() for c in model.claims)]

    @property
    def verdicts(self) -> dict[str, Verdict]:
        return {claim_id: outcome.verdict for claim_id, outcome in self.outcomes.items()}

    @property
    def ok(self) -> bool:
        return all(verdict in PASSING for verdict in self.verdicts.values())

    def to_dict(self) -> dict[str, Any]:
        cluster = _comparison(self.cluster)
        design = {"size": self.cluster_size, "intercept_sd": self.intercept_sd}
        models = {
            key: {"name": model.name}
            | {term: as_record(getattr(model, term)) for term in ("linear_term", "v", "c4")}
            for key, model in self.models.items()
        }
        return plain(
            {
                "format": FORMAT,
                "ok": self.ok,
                "density": self.density.name,
                "notes": self.density.notes,
                "mass": as_record(self.density.mass()),
                "centre": self.density.centre,
                "information": as_record(self.information),
                "models": models,
                "split": self.split,
                "independent": _comparison(self.independent),
                "cluster": cluster and design | cluster,
                "claims": [
                    {"title": claim.title, "statement": claim.statement, "expected": claim.expected}
                    | vars(outcome := self.outcomes[claim.id])
                    | {"control_failed": outcome.control_failed}
                    for claim in self.claims
                ],
            }
        )


def conclusion(found: Examination) -> str:
    if found.ok:
        return "Every check passes for this density."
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


def split_sentence(found: Examination) -> str:
    if found.split is None:
        return ""
    return (
        f"θ₀ stops being the maximiser when q = {next(iter(found.models.values())).name} is split "
        f"into the model ½q(x − a) + ½q(x + a) with a between {found.split.holds:g} and "
        f"{found.split.fails:g}, at Hellinger distance {found.split.hellinger:g} from the truth."
    )


def efficiency_tables(found: Examination) -> list[Table]:
    cluster = (
        f"Efficiency in clusters of {found.cluster_size}, with a normal intercept of sd "
        f"{float(found.intercept_sd):.6g}"
    )
    cases = {"Efficiency with independent errors": found.independent, cluster: found.cluster}
    return [_table(title, comparison) for title, comparison in cases.items() if comparison]


def _table(title: str, comparison: EstimatorVariances) -> Table:
    shares, bound = comparison.efficiencies, comparison.bound
    rows = [["information bound", shown(bound, 4), "1"] if bound else ["no bound", "", ""]]
    rows += [
        [name, shown(variance, 4), shown(shares[name], 4) if shares else ""]
        for name, variance in comparison.variances.items()
    ]
    note = f"The efficiency is the bound over the variance. {comparison.note}".strip()
    return Table(title, ("estimator", "n × variance", "efficiency"), rows, note=note)


def _document(found: Examination, page: bool) -> Document:
    blocks: list[Block] = [Text(_SETTING), Facts(_SYMBOLS)] if page else []
    blocks += [Heading("Conclusion")] * page + [Text(conclusion(found))]
    blocks += [Text(note, "small") for note in found.density.notes]
    blocks += _density_plot(found) if page else []
    blocks += [Heading("Hypotheses"), *_cards(found.hypotheses, found.outcomes, page)]
    for key, model in found.models.items():
        blocks.append(Heading(f"Model: {'the truth' if key == 'truth' else model.name}"))
        blocks += _cards(model.claims, found.outcomes, page)
    if found.split:
        blocks.append(Text(split_sentence(found), "small"))
    blocks += efficiency_tables(found)
    return Document(f"Density: {found.density.name}", blocks)


def _density_plot(found: Examination) -> list[Plot]:
    """The grid is denser about each peak, so that a narrow one keeps its height."""
    truth = found.density
    try:
        low, *quartiles, high = Outline(truth).table.quantile([0.002, 0.25, 0.75, 0.998])
    except Unresolved:  # floats cannot hold it
        return []
    # Heavy tails would squeeze the centre out of sight.
    low, high = np.clip([low, high], *(quartiles + np.ptp(quartiles) * np.array([-5, 5])))
    even = np.linspace(low - (high - low) / 10, high + (high - low) / 10, 300)
    near = [
        float(position) + min(float(width), (high - low) / 1e3) * np.linspace(-4, 4, 16)
        for position, width, _ in truth.landmarks[:40]
    ]
    x = np.unique(np.clip(np.concatenate([even, *near]), even[0], even[-1]))
    series = [Series("the truth, p₀", x, truth.pdf(x))]
    series += [
        Series(f"model: {model.name}", x, model.density.pdf(x), "reference")
        for key, model in found.models.items()
        if key != "truth"
    ]
    caption = f"The density {truth.name}, and the models that it is held against."
    return [Plot("The density", "x", "density", series, caption=caption)]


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


def _comparison(comparison: EstimatorVariances | None) -> dict[str, Any] | None:
    if comparison is None:
        return None
    return {
        "information": as_record(comparison.information),
        "bound": as_record(comparison.bound),
        "variance": {name: as_record(value) for name, value in comparison.variances.items()},
        "efficiency": {name: as_record(value) for name, value in comparison.efficiencies.items()},
        "note": comparison.note,
    }
