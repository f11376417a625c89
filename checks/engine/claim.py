"""The claim record, which feeds the command, pytest and the report."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args

import numpy as np

from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.studies.checkpoint import Refused
from symbvm.checks.studies.executors import Cores
from symbvm.checks.studies.runner import Cell, Estimators, Fits, run_study

Tier = Literal["quick", "default", "full"]
Consequence = Literal["overturns a result", "gap in a proof", "misleads", "slip"]
# How much a verdict settles: the printed statement in its full generality; a named step of it; the
# statement on the cases named or drawn; or a repaired form of it.
Scope = Literal["whole", "step", "instance", "corrected"]
# An "open gap" is a step that a proof leaves out, to which no counterexample is known.
ErrorKind = Literal["substantive", "slip", "possible OCR fault", "open gap"]
T = TypeVar("T")


@dataclass(frozen=True)
class Run:
    """What a check is given: its own random streams, the tier, and the cores it may use.

    `checkpoints` is a folder of the claim's own, in a run that can be resumed.
    """

    claim_id: str
    seed: int
    tier: Tier = "default"
    jobs: int = 1
    progress: Callable[[float], None] = lambda fraction: None
    checkpoints: Path | None = None
    _studies: Iterator[int] = field(default_factory=count, repr=False)
    _results: dict[Hashable, Any] = field(default_factory=dict, repr=False)

    def stream(self, name: str = "") -> np.random.SeedSequence:
        """A seed that depends on the run's seed, the claim and `name`, and on nothing else."""
        return np.random.SeedSequence(self.seed, spawn_key=(*f"{self.claim_id}/{name}".encode(),))

    def rng(self, name: str = "") -> np.random.Generator:
        return np.random.default_rng(self.stream(name))

    def once(self, experiment: Callable[..., T], *args: Hashable) -> T:
        """`experiment(run, *args)`, computed once for a claim's check and its controls."""
        key = (experiment, args)
        if key not in self._results:
            self._results[key] = experiment(self, *args)
        return self._results[key]

    def study(
        self,
        cells: Sequence[Cell],
        estimators: Estimators | Callable[[Cell], Estimators],
        replications: int,
        stream: str = "",
    ) -> dict[str, dict[str, Fits]]:
        """`run_study` with this run's seed, cores, progress and checkpoints.

        Estimators may run in other processes, or not at all, so they must have no side effects.
        """
        path = self.checkpoints and self.checkpoints / f"{next(self._studies)}.jsonl"
        start = partial(
            run_study,
            cells,
            estimators,
            replications,
            self.stream(stream),
            executor=Cores(self.jobs),
            checkpoint=path,
            progress=self.progress,
        )
        try:
            return start()
        except Refused as stale:
            stale.path.unlink()
            return start()


Check = Callable[[Run], Iterable[Finding]]


@dataclass(frozen=True)
class Variant:
    """A changed statement, and the claim's experiment applied to it.

    A control of a simulation names its `smallest_error`, such as "a variance wrong by 10%": the
    least departure from the claim that the experiment was sized to reject. A control runs only
    in its `tiers`, so that a longer run can be held to a smaller error.
    """

    statement: str
    check: Check
    smallest_error: str = ""
    tiers: tuple[Tier, ...] = get_args(Tier)


@dataclass(frozen=True)
class Erratum:
    """What is known of a statement that fails as printed.

    The correction is the refutation's control: an experiment that also rejects the corrected
    statement shows nothing. `effect` says which results, if any, the error touches.
    """

    correction: Variant
    consequence: Consequence
    effect: str
    may_be_ocr: bool = False

    @property
    def kind(self) -> ErrorKind:
        if self.may_be_ocr:
            return "possible OCR fault"
        return "slip" if self.consequence == "slip" else "substantive"


@dataclass(frozen=True)
class Covered:
    """How far a card's check settles one numbered statement. `note` says which part or case."""

    scope: Scope
    note: str = ""
    is_hypothesis: bool = False

    def limit(self, verdict: Verdict) -> Verdict:
        """A hypothesis cannot be proved. A check can only certify that some family meets it."""
        return Verdict.CERTIFIED if self.is_hypothesis and verdict is Verdict.PROVED else verdict


def hypothesis(note: str) -> Covered:
    """A condition that a theorem assumes. `note` names the family that is shown to meet it."""
    return Covered("instance", note, is_hypothesis=True)


@dataclass(frozen=True)
class Remark:
    """An observation that is no error. It may replace a refutation, whose id it `withdraws`."""

    text: str
    withdraws: str = ""


@dataclass(frozen=True, kw_only=True)
class Claim:
    """A statement, with the experiment that tests it and the controls that it must reject.

    Text may hold LaTeX between dollar signs. `scope` says how much of the printed statement the
    check settles, and `by_hand` lists the steps that no machine checked. `covers` gives the ids of
    further statements that the check bears on, each with a scope of its own. `rests_on` lists the
    ids of the steps that the text's proof uses. `formerly` lists ids of earlier releases.

    A claim without a `check` is not checkable, and `note` says why; it `is_gap` if a printed proof
    needs it and leaves it out. A refutation that `repeats` the error of another names that id.
    `--quick` leaves out `slow` claims. A `threaded` check spreads its work over `Run.jobs` cores.
    """

    id: str
    title: str
    source: str
    statement: str
    expected: Verdict
    check: Check | None = None
    controls: tuple[Variant, ...] = ()
    hypotheses: tuple[str, ...] = ()
    rests_on: tuple[str, ...] = ()
    covers: Mapping[str, Covered] | tuple[str, ...] = field(default=(), hash=False)
    erratum: Erratum | None = None
    note: str = ""
    slow: bool = False
    threaded: bool = False
    scope: Scope | None = None
    by_hand: tuple[str, ...] = ()
    is_hypothesis: bool = False
    is_gap: bool = False
    repeats: str = ""
    remarks: tuple[Remark, ...] = ()
    formerly: tuple[str, ...] = ()

    @property
    def settles(self) -> dict[str, Covered]:
        """Each id of this card, its own first, with its scope.

        A scope that is not stated is never `whole`: algebra is taken to settle the steps that it
        shows, and any other evidence the cases that it tried.
        """
        unstated: Scope = "step" if self.expected is Verdict.PROVED else "instance"
        own = Covered(self.scope or unstated, is_hypothesis=self.is_hypothesis)
        if isinstance(self.covers, Mapping):
            return {self.id: own, **self.covers}
        return {self.id: own, **dict.fromkeys(self.covers, Covered(unstated))}

    @property
    def former_ids(self) -> tuple[str, ...]:
        """The ids that this card had in earlier releases, or whose refutations it withdraws."""
        return (*self.formerly, *(remark.withdraws for remark in self.remarks if remark.withdraws))

    @property
    def selected_by(self) -> tuple[str, ...]:
        return (*self.settles, *self.former_ids)


class NotApplicable(Exception):
    """Raised by a check whose instance breaks a hypothesis. The message names it."""
