"""Run one claim and compute its verdict."""

import time
import traceback
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from symbvm.checks.engine.claim import Check, Claim, NotApplicable, Run, Variant
from symbvm.checks.engine.findings import PASSING, Finding, Verdict, weigh


@dataclass
class Trial:
    """The findings on a control or on a correction."""

    statement: str
    findings: list[Finding]
    smallest_error: str = ""
    verdict: Verdict = field(init=False)

    def __post_init__(self) -> None:
        self.verdict = weigh(self.findings)


@dataclass
class Outcome:
    """All that a run learned of one claim. `error` is the traceback of a check that raised."""

    id: str
    verdict: Verdict = Verdict.INCONCLUSIVE
    reason: str = ""
    findings: list[Finding] = field(default_factory=list)
    controls: list[Trial] = field(default_factory=list)
    correction: Trial | None = None
    error: str = ""
    seconds: float = 0.0

    @property
    def control_failed(self) -> bool | None:
        """Whether every control was rejected, as it must be; None if none was run."""
        if not self.controls:
            return None
        return all(control.verdict is Verdict.REFUTED for control in self.controls)

    @property
    def smallest_errors(self) -> list[str]:
        """The smallest errors that this run was shown to reject, by rejecting them as controls."""
        rejected = (control for control in self.controls if control.verdict is Verdict.REFUTED)
        return list(dict.fromkeys(filter(None, (control.smallest_error for control in rejected))))

    def surprise(self, claim: Claim) -> str:
        """How this differs from what `claim` expects, or "" if it does not."""
        if not self.error and self.verdict is claim.expected:
            return ""
        return f"{self.id} is {self.verdict}, not {claim.expected}. {self.reason}".strip()

    def account(self) -> str:
        """Every finding in plain text, and any traceback."""
        words = {True: "holds", False: "fails", None: "undecided"}
        parts = [("Check", self.findings)]
        parts += [(f"Control: {control.statement}", control.findings) for control in self.controls]
        if self.correction:
            parts.append((f"Correction: {self.correction.statement}", self.correction.findings))
        lines = []
        for heading, findings in parts:
            lines.append(heading)
            lines += [f"  {words[f.holds]}: {f.label} ({f.method}). {f.detail}" for f in findings]
        return "\n".join([*lines, self.error]).rstrip()


def judge(claim: Claim, run: Run) -> Outcome:
    """Run a claim's check, controls and correction. A check that raises does not stop the run."""
    outcome = Outcome(claim.id)
    started = time.perf_counter()
    try:
        outcome.verdict, outcome.reason = _examine(claim, run, outcome)
    except NotApplicable as broken:
        outcome.verdict, outcome.reason = Verdict.NOT_APPLICABLE, str(broken)
    except (Exception, SystemExit) as error:
        outcome.reason = f"The check failed to run: {type(error).__name__}: {error}"
        outcome.error = traceback.format_exc()
    outcome.seconds = time.perf_counter() - started
    return outcome


def _examine(claim: Claim, run: Run, outcome: Outcome) -> tuple[Verdict, str]:
    """Record the evidence in `outcome` as it comes; return the verdict and any reservation."""
    if claim.check is None:
        return Verdict.NOT_CHECKABLE, claim.note
    outcome.findings.extend(_findings(claim.check, run))
    outcome.controls.extend(
        _try(control, run) for control in claim.controls if run.tier in control.tiers
    )
    if claim.erratum:
        outcome.correction = _try(claim.erratum.correction, run)

    verdict = weigh(outcome.findings)
    if verdict is Verdict.INCONCLUSIVE:
        return verdict, "The check could not decide."
    if verdict in PASSING and not outcome.control_failed:
        return Verdict.INCONCLUSIVE, "No control was run, or one was not rejected."
    if outcome.correction and outcome.correction.verdict not in PASSING:
        return Verdict.INCONCLUSIVE, "The corrected statement did not pass."
    return claim.settles[claim.id].limit(verdict), ""


def _try(variant: Variant, run: Run) -> Trial:
    return Trial(variant.statement, list(_findings(variant.check, run)), variant.smallest_error)


def _findings(check: Check, run: Run) -> Iterator[Finding]:
    found = check(run)
    for finding in found if isinstance(found, Iterable) else [found]:
        if not isinstance(finding, Finding):
            raise TypeError(f"a check must yield or return Findings, not {finding!r}")
        yield finding
