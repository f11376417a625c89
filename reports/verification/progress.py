"""Show each claim's verdict on standard error as it arrives."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from symbvm.checks.engine.claim import Claim
from symbvm.checks.engine.judge import Outcome
from symbvm.checks.engine.workers import Watcher
from symbvm.reports.progress import SECONDS_BETWEEN_LINES, terminal_bars
from symbvm.reports.rendering.legend import state_of

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID


@contextmanager
def watch(total: int, *, shown: bool = True) -> Iterator[Watcher]:
    """A watcher for a run of `total` claims."""
    if not shown:
        yield _Silent()
    elif sys.stderr.isatty():
        with terminal_bars() as bars:
            yield _Bars(bars, total)
    else:
        yield _Lines(total)


def _verdict_line(claim: Claim, outcome: Outcome) -> str:
    surprise = "" if outcome.verdict is claim.expected else f"  (expected {claim.expected})"
    scope = f" ({claim.settles[claim.id].scope})" if claim.check else ""
    return f"{state_of(outcome) + scope:<24} {outcome.seconds:6.1f} s  {claim.id}{surprise}"


class _Silent:
    def started(self, claim: Claim) -> None: ...
    def advanced(self, claim: Claim, fraction: float) -> None: ...
    def finished(self, claim: Claim, outcome: Outcome) -> None: ...


class _Lines:
    """A line for each verdict, and now and then one for a claim that is still running."""

    def __init__(self, total: int) -> None:
        self.total, self.done = total, 0
        self.last_heard: dict[str, float] = {}

    def started(self, claim: Claim) -> None:
        self.last_heard[claim.id] = time.monotonic()

    def advanced(self, claim: Claim, fraction: float) -> None:
        if time.monotonic() - self.last_heard[claim.id] >= SECONDS_BETWEEN_LINES:
            self.last_heard[claim.id] = time.monotonic()
            self._say(f"{'running':<24} {100 * fraction:6.0f} %  {claim.id}")

    def finished(self, claim: Claim, outcome: Outcome) -> None:
        self.done += 1
        self._say(_verdict_line(claim, outcome))

    def _say(self, line: str) -> None:
        count = f"{self.done:>{len(str(self.total))}}/{self.total}"
        print(f"[{count}] {line}", file=sys.stderr, flush=True)


class _Bars:
    """A bar for the run and one for each running claim, below the verdicts so far."""

    def __init__(self, bars: "Progress", total: int) -> None:
        self.bars = bars
        self.whole = bars.add_task("All claims", total=total)
        self.tasks: dict[str, TaskID] = {}

    def started(self, claim: Claim) -> None:
        self.tasks[claim.id] = self.bars.add_task(f"  {claim.id}", total=None)

    def advanced(self, claim: Claim, fraction: float) -> None:
        self.bars.update(self.tasks[claim.id], total=1, completed=fraction)

    def finished(self, claim: Claim, outcome: Outcome) -> None:
        self.bars.remove_task(self.tasks.pop(claim.id))
        self.bars.advance(self.whole)
        style = None if outcome.verdict is claim.expected else "bold red"
        self.bars.console.out(_verdict_line(claim, outcome), style=style, highlight=False)
