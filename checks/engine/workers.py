"""Judge claims in this process or in worker processes, with the same outcomes either way.

Workers are processes because mpmath, Arb and SymPy hold the GIL and keep their precision in
globals. Each has a pipe of its own: when one dies, only its claim is lost.
"""

import signal
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Protocol
from urllib.parse import quote

import flint
import mpmath
import sympy.core.random

from symbvm.checks.engine.catalogue import Source, catalogue
from symbvm.checks.engine.claim import Claim, Run, Tier
from symbvm.checks.engine.claim_files import read_claims
from symbvm.checks.engine.judge import Outcome, judge
from symbvm.checks.studies.executors import one_blas_thread, spawn

DOUBLE_BITS = 53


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


def _serve(pipe: Connection, settings: Settings) -> None:
    """A worker's life: for each id received, send fractions done and then the outcome."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C the parent ends its workers
    source, lock = settings.source, threading.Lock()
    claims = catalogue(source) if isinstance(source, str) else read_claims(source)

    def progress(fraction: float) -> None:
        with lock:
            pipe.send(float(fraction))

    with suppress(EOFError, ConnectionError):  # the parent has gone
        while True:
            claim = claims[pipe.recv()]
            pipe.send(judge_afresh(claim, settings.run_of(claim, progress)))


class _Worker:
    """The parent's handle on a worker process."""

    def __init__(self, settings: Settings) -> None:
        self.process, self.pipe = spawn(_serve, settings)

    def assign(self, claim: Claim) -> None:
        self.claim, self.started = claim, time.perf_counter()
        with suppress(ConnectionError):  # `receive` reports the death
            self.pipe.send(claim.id)

    def receive(self) -> float | Outcome:
        try:
            return self.pipe.recv()
        except (EOFError, OSError):
            self.stop()
            error = f"its worker process died with status {self.process.exitcode}"
            reason = f"The check failed to run: {error}"
            seconds = time.perf_counter() - self.started
            return Outcome(self.claim.id, reason=reason, error=error, seconds=seconds)

    def stop(self) -> None:
        self.process.terminate()
        self.process.join()
        self.pipe.close()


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
    idle: list[_Worker] = []
    busy: list[_Worker] = []
    try:
        while waiting or busy:
            claim = next_claim(waiting, [worker.claim for worker in busy])
            if claim and len(busy) < settings.jobs:
                waiting.remove(claim)
                busy.append(idle.pop() if idle else _Worker(settings))
                busy[-1].assign(claim)
                watcher.started(claim)
                continue
            speaker = wait([worker.pipe for worker in busy])[0]
            worker = next(worker for worker in busy if worker.pipe is speaker)
            message = worker.receive()
            if isinstance(message, float):
                watcher.advanced(worker.claim, message)
                continue
            outcomes[message.id] = message
            if not worker.pipe.closed:
                idle.append(worker)
            busy.remove(worker)
            watcher.finished(worker.claim, message)
    finally:
        for worker in [*busy, *idle]:
            worker.stop()
    return outcomes
