"""What a run found, and its form in results.json."""

import math
import shlex
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from typing import Any, get_args

from symbvm.checks.engine.catalogue import Catalogue
from symbvm.checks.engine.claim import Covered, ErrorKind, Scope
from symbvm.checks.engine.findings import PASSING, Verdict
from symbvm.checks.engine.judge import Outcome
from symbvm.checks.engine.workers import Settings
from symbvm.checks.strict_json import plain

FORMAT = 1


@dataclass(frozen=True, repr=False)
class Results:
    """The outcome of each claim that was run, by id, in reading order."""

    catalogue: Catalogue
    outcomes: dict[str, Outcome]
    left_out: list[str]
    settings: Settings
    versions: dict[str, str]
    started: datetime
    seconds: float

    def __repr__(self) -> str:
        counts = ", ".join(f"{count} {verdict}" for verdict, count in self.counts.items())
        ending = "All as expected" if self.ok else f"Not as expected: {', '.join(self.unexpected)}"
        return f"{counts}. {ending}."

    @property
    def counts(self) -> dict[Verdict, int]:
        """How many claims have each verdict that occurs, strongest first."""
        tally = Counter(outcome.verdict for outcome in self.outcomes.values())
        return {verdict: tally[verdict] for verdict in Verdict if tally[verdict]}

    @property
    def passes_by_scope(self) -> dict[Scope, list[str]]:
        """The claims that pass, by how much of the printed statement each one settles."""
        passes: dict[Scope, list[str]] = {scope: [] for scope in get_args(Scope)}
        for claim_id, outcome in self.outcomes.items():
            if outcome.verdict in PASSING:
                passes[self.scope(claim_id)].append(claim_id)
        return passes

    @property
    def errors(self) -> dict[ErrorKind, list[str]]:
        """What this run found wrong, by kind. Each error stands once, under one id."""
        errors: dict[ErrorKind, dict[str, None]] = {kind: {} for kind in get_args(ErrorKind)}
        for claim_id, outcome in self.outcomes.items():
            claim = self.catalogue[claim_id]
            if outcome.verdict is Verdict.REFUTED:
                first = self.catalogue.known[claim.repeats or claim_id]
                errors[first.erratum.kind if first.erratum else "substantive"][first.id] = None
            elif claim.is_gap:
                errors["open gap"][claim_id] = None
        return {kind: list(ids) for kind, ids in errors.items()}

    @property
    def unexpected(self) -> list[str]:
        """The claims whose verdict differs from the expected one, or whose check failed to run."""
        return [
            claim_id
            for claim_id, outcome in self.outcomes.items()
            if outcome.surprise(self.catalogue[claim_id])
        ]

    @property
    def ok(self) -> bool:
        return not self.unexpected

    @property
    def false_alarm(self) -> float:
        """A union bound on the chance that sampling error rejects any true statement."""
        return min(1.0, math.fsum(map(_false_alarm, self.outcomes.values())))

    def standing(self, claim_id: str) -> Verdict:
        """The verdict of a card's id or a covered one; the expected verdict if it was not run."""
        claim = self.catalogue.known[claim_id]
        outcome = self.outcomes.get(claim.id)
        return self._covered(claim_id).limit(outcome.verdict if outcome else claim.expected)

    def scope(self, claim_id: str) -> Scope:
        """How much of the statement with this id its verdict settles."""
        return self._covered(claim_id).scope

    def _covered(self, claim_id: str) -> Covered:
        claim = self.catalogue.known[claim_id]
        return claim.settles.get(claim_id, claim.settles[claim.id])

    def refuted_steps(self, claim_id: str) -> list[str]:
        """The refuted steps that a claim rests on, directly or not."""
        steps = self.catalogue.all_steps(claim_id)
        return [step for step in steps if self.standing(step) is Verdict.REFUTED]

    def unchecked_steps(self, claim_id: str) -> list[str]:
        """The steps that a claim rests on, directly or not, that neither pass nor are refuted."""
        steps = self.catalogue.all_steps(claim_id)
        return [step for step in steps if self.standing(step) not in (*PASSING, Verdict.REFUTED)]

    def command(self, *claim_ids: str) -> str:
        """The command that repeats this run on the claims given."""
        tier = [] if self.settings.tier == "default" else [f"--{self.settings.tier}"]
        chosen = [*self.catalogue.files, *claim_ids]
        return shlex.join(["symbvm", "verify", *chosen, *tier, "--seed", str(self.settings.seed)])

    def to_dict(self) -> dict[str, Any]:
        """The content of results.json."""
        return plain(
            {
                "format": FORMAT,
                "ok": self.ok,
                "counts": self.counts,
                "unexpected": self.unexpected,
                "passes_by_scope": self.passes_by_scope,
                "errors": self.errors,
                "left_out": self.left_out,
                "false_alarm": self.false_alarm,
                "files": self.catalogue.files,
                "seed": self.settings.seed,
                "tier": self.settings.tier,
                "jobs": self.settings.jobs,
                "started": self.started.isoformat(timespec="seconds"),
                "seconds": self.seconds,
                "versions": self.versions,
                "claims": [self._record(outcome) for outcome in self.outcomes.values()],
            }
        )

    def _record(self, outcome: Outcome) -> dict[str, Any]:
        claim = self.catalogue[outcome.id]
        described = ("title", "source", "statement", "hypotheses", "note", "rests_on")
        qualified = ("by_hand", "is_hypothesis", "is_gap", "repeats", "remarks", "former_ids")
        erratum = claim.erratum and {
            name: getattr(claim.erratum, name)
            for name in ("kind", "consequence", "effect", "may_be_ocr")
        }
        return {
            "id": claim.id,
            "verdict": outcome.verdict,
            "scope": self.scope(claim.id),
            "expected": claim.expected,
            "smallest_errors": outcome.smallest_errors,
            "control_failed": outcome.control_failed,
            "seconds": outcome.seconds,
            "reason": outcome.reason,
            "error": outcome.error or None,
            "false_alarm": _false_alarm(outcome),
            **{name: getattr(claim, name) for name in (*described, *qualified)},
            "covers": list(claim.covers),
            "covered": [
                {"id": name, "verdict": self.standing(name), **vars(claim.settles[name])}
                for name in claim.covers
            ],
            "refuted_steps": self.refuted_steps(claim.id),
            "unchecked_steps": self.unchecked_steps(claim.id),
            "erratum": erratum,
            "findings": outcome.findings,
            "controls": outcome.controls,
            "correction": outcome.correction,
            "command": self.command(claim.id),
        }


def _false_alarm(outcome: Outcome) -> float:
    """Controls are false statements, so they raise no false alarm."""
    corrected = outcome.correction.findings if outcome.correction else []
    return math.fsum(finding.false_alarm for finding in [*outcome.findings, *corrected])
