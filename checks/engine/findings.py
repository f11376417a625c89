"""What an experiment finds, and the verdict that a set of findings earns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from symbvm.exhibits import Exhibit, Plot
from symbvm.testing.procedure import FALSE_ALARM as FALSE_ALARM


class Verdict(StrEnum):
    PROVED = "proved"
    CERTIFIED = "certified"
    SUPPORTED = "supported"
    REFUTED = "refuted"
    NOT_APPLICABLE = "not-applicable"
    INCONCLUSIVE = "inconclusive"
    NOT_CHECKABLE = "not-checkable"


PASSING = (Verdict.PROVED, Verdict.CERTIFIED, Verdict.SUPPORTED)  # strongest first


class Method(StrEnum):
    """How a finding was reached."""

    ALGEBRA = "algebra"  # exact, for all values of the symbols
    EXACT_INSTANCE = "exact instance"  # exact arithmetic, on the instance named
    ENCLOSURE = "enclosure"  # rigorous balls, tails included, on the instance named
    NUMERIC = "numeric"  # converged numerics, with an estimated error
    SIMULATION = "simulation"  # Monte Carlo, with a stated false-alarm rate
    ARGUMENT = "argument by hand"  # prose, which draws a conclusion from the card's premises


_EARNS = {
    Method.ALGEBRA: Verdict.PROVED,
    Method.EXACT_INSTANCE: Verdict.CERTIFIED,
    Method.ENCLOSURE: Verdict.CERTIFIED,
    Method.NUMERIC: Verdict.SUPPORTED,
    Method.SIMULATION: Verdict.SUPPORTED,
    Method.ARGUMENT: Verdict.SUPPORTED,
}


@dataclass(frozen=True)
class Finding:
    """One part of a claim, tested one way.

    `holds` is None when the experiment could not decide. `detail` gives the numbers with their
    errors. `false_alarm` is the chance that a true statement is found not to hold. Text may hold
    LaTeX between dollar signs. `compared` is LaTeX, without dollar signs, of the two sides that
    were compared and their relation, and `route` is a sentence on how that was decided.

    An `illustration` repeats on an example what other findings establish in general: it must hold,
    but it does not weaken the verdict. A `premise` is a step of an argument against the claim:
    unless it holds, nothing has been refuted.
    """

    label: str
    holds: bool | None
    method: Method
    detail: str = ""
    false_alarm: float = 0.0
    exhibits: Sequence[Exhibit] = ()
    illustration: bool = False
    premise: bool = False
    compared: str = ""
    route: str = ""

    def __post_init__(self) -> None:
        # NumPy and SymPy have booleans of their own, which fail `is True`.
        # A NaN decides nothing, though Python takes it as true.
        undecided = self.holds is None or self.holds != self.holds
        object.__setattr__(self, "holds", None if undecided else bool(self.holds))
        object.__setattr__(self, "false_alarm", float(self.false_alarm))
        object.__setattr__(self, "method", Method(self.method))
        object.__setattr__(self, "detail", str(self.detail))
        # A slip here must fail its own check, and not the report of the whole run.
        object.__setattr__(self, "exhibits", list(self.exhibits))
        if not all(
            isinstance(each, Exhibit) and isinstance(each.title, str) for each in self.exhibits
        ):
            raise TypeError("exhibits must be Plots or Tables, each with a title")

    def as_illustration(self) -> "Finding":
        return replace(self, illustration=True)

    def captioned(self, caption: str) -> "Finding":
        """With this caption under each of its plots."""
        shown = [replace(e, caption=caption) if isinstance(e, Plot) else e for e in self.exhibits]
        return replace(self, exhibits=shown)

    def as_premise(self) -> "Finding":
        return replace(self, premise=True)


def weigh(findings: Iterable[Finding]) -> Verdict:
    """One failure refutes; otherwise the weakest part sets the verdict."""
    findings = list(findings)
    if any(finding.premise and not finding.holds for finding in findings):
        return Verdict.INCONCLUSIVE
    if any(finding.holds is False for finding in findings):
        return Verdict.REFUTED
    earned = [_EARNS[each.method] for each in findings if not (each.illustration or each.premise)]
    if not earned or any(finding.holds is None for finding in findings):
        return Verdict.INCONCLUSIVE
    return max(earned, key=PASSING.index)
