"""The claim record, which feeds the command, pytest and the report."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np

from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.studies.checkpoint import Refused
from symbvm.checks.studies.executors import Cores
from symbvm.checks.studies.runner import Cell, Estimators, Fits, run_study

Tier = Literal["quick", "default", "full"]
Consequence = Literal["overturns a result", "gap in a proof", "misleads", "slip"]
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
    """A changed statement, and the claim's experiment applied to it."""

    statement: str
    check: Check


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


@dataclass(frozen=True, kw_only=True)
class Claim:
    """A statement, with the experiment that tests it and the controls that it must reject.

    Text may hold LaTeX between dollar signs. `covers` lists further numbered statements that the
    same check settles. `rests_on` lists the ids of the steps that the text's proof uses. A claim
    without a `check` is not checkable, and `note` says why. `--quick` leaves out `slow` claims.
    A `threaded` check spreads its own work over `Run.jobs` cores.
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
    covers: tuple[str, ...] = ()
    erratum: Erratum | None = None
    note: str = ""
    slow: bool = False
    threaded: bool = False


class NotApplicable(Exception):
    """Raised by a check whose instance breaks a hypothesis. The message names it."""
