"""Judge claims in this process or in worker processes, with the same outcomes either way.

Workers are processes because mpmath, Arb and SymPy hold the GIL and keep their precision in
globals. When one dies, only its claim is lost.
"""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from dataclasses import dataclass
from functools import cache, partial
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Protocol
from urllib.parse import quote

import flint
import mpmath
import sympy.core.random

from symbvm.checks.engine.catalogue import Catalogue, Source, catalogue
from symbvm.checks.engine.claim import Claim, Run, Tier
from symbvm.checks.engine.claim_files import read_claims
from symbvm.checks.engine.judge import Outcome, judge
from symbvm.checks.studies.executors import one_blas_thread
from symbvm.checks.studies.processes import Worker, cause_of_death, pack

DOUBLE_BITS = 53
_SECONDS_BETWEEN_LOOKS = 0.2  # at the workers' progress


class Watcher(Protocol):
    """Is told how a run is going."""

    def started(self, claim: Claim) -> None: ...
    def advanced(self, claim: Claim, fraction: float) -> None: ...
    def finished(self, claim: Claim, outcome: Outcome) -> None: ...


@dataclass(frozen=True)
class Settings:
    """All that a process needs to judge a claim from its id."""

    source: Source
    seed: int
    tier: Tier
    jobs: int
    checkpoints: Path | None = None

    def checkpoints_of(self, claim_id: str) -> Path | None:
        return self.checkpoints and self.checkpoints / f"{quote(claim_id, '')}-seed-{self.seed}"

    def run_of(self, claim: Claim, progress: Callable[[float], None]) -> Run:
        jobs = self.jobs if claim.threaded else 1
        return Run(claim.id, self.seed, self.tier, jobs, progress, self.checkpoints_of(claim.id))


def judge_all(claims: Sequence[Claim], settings: Settings, watcher: Watcher) -> dict[str, Outcome]:
    """The outcome of each claim, in the order given."""
    if min(settings.jobs, len(claims)) == 1:
        outcomes = _judge_here(claims, settings, watcher)
    else:
        outcomes = _judge_in_workers(claims, settings, watcher)
    return {claim.id: outcomes[claim.id] for claim in claims}


def judge_afresh(claim: Claim, run: Run) -> Outcome:
    """Judge a claim from the same global state, whatever ran before it."""
    sympy.core.random.seed(0)  # SymPy tests some equalities at random points
    with one_blas_thread(), mpmath.workprec(DOUBLE_BITS), flint.ctx.workprec(DOUBLE_BITS):
        return judge(claim, run)


def _judge_here(
    claims: Sequence[Claim], settings: Settings, watcher: Watcher
) -> dict[str, Outcome]:
    outcomes = {}
    for claim in claims:
        watcher.started(claim)
        run = settings.run_of(claim, partial(watcher.advanced, claim))
        outcomes[claim.id] = judge_afresh(claim, run)
        watcher.finished(claim, outcomes[claim.id])
    return outcomes


@cache
def _claims_from(source: Source) -> Catalogue:
    return catalogue(source) if isinstance(source, str) else read_claims(source)


def _judge_by_id(settings: Settings, claim_id: str, pipe: Connection) -> Outcome:
    """In a worker, which sends each fraction done down the pipe."""
    claim, lock = _claims_from(settings.source)[claim_id], threading.Lock()

    def progress(fraction: float) -> None:
        with lock:
            pipe.send(float(fraction))

    return judge_afresh(claim, settings.run_of(claim, progress))


class _Slot:
    """A worker, and the claim that it was last given."""

    def __init__(self, settings: Settings) -> None:
        self.progress, far_end = Pipe(duplex=False)
        self.worker = Worker(pack(partial(_judge_by_id, settings)), far_end)

    def assign(self, claim: Claim) -> Future[Outcome]:
        self.claim, self.started = claim, time.perf_counter()
        return self.worker.submit(claim.id)

    def outcome(self, done: Future[Outcome]) -> Outcome:
        try:
            return done.result()
        except BrokenExecutor as death:
            error = cause_of_death(death)
            reason, seconds = (
                f"The check failed to run: {error}",
                time.perf_counter() - self.started,
            )
            return Outcome(self.claim.id, reason=reason, error=error, seconds=seconds)


def next_claim(waiting: Sequence[Claim], running: Sequence[Claim]) -> Claim | None:
    """The claim to start now, slow ones first, or None if a free worker should wait.

    A threaded claim can fill every core. So one runs at a time beside the other claims, and when
    only threaded claims are left, two do: each fills the gaps that the other leaves.
    """
    threaded = sum(claim.threaded for claim in running)
    allowed = 2 if all(claim.threaded for claim in waiting) else 1
    ready = (claim for claim in waiting if not claim.threaded or threaded < allowed)
    return max(ready, key=lambda claim: (claim.slow, claim.threaded), default=None)


def _judge_in_workers(
    claims: Sequence[Claim], settings: Settings, watcher: Watcher
) -> dict[str, Outcome]:
    waiting = list(claims)
    outcomes: dict[str, Outcome] = {}
    slots: list[_Slot] = []
    busy: dict[Future[Outcome], _Slot] = {}
    try:
        while waiting or busy:
            claim = next_claim(waiting, [slot.claim for slot in busy.values()])
            if claim and len(busy) < settings.jobs:
                if len(busy) == len(slots):
                    slots.append(_Slot(settings))
                slot = next(each for each in slots if each not in busy.values())
                busy[slot.assign(claim)] = slot
                waiting.remove(claim)
                watcher.started(claim)
                continue
            finished = wait(busy, _SECONDS_BETWEEN_LOOKS, FIRST_COMPLETED).done
            for slot in busy.values():
                while slot.progress.poll():
                    watcher.advanced(slot.claim, slot.progress.recv())
            for future in finished:
                slot = busy.pop(future)
                outcomes[slot.claim.id] = slot.outcome(future)
                watcher.finished(slot.claim, outcomes[slot.claim.id])
    finally:
        for slot in slots:
            slot.worker.stop()
    return outcomes
