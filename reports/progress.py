"""Show a job's progress on standard error: a bar on a terminal, and plain lines elsewhere."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

SECONDS_BETWEEN_LINES = 10


@contextmanager
def meter(label: str, *, shown: bool = True) -> Iterator[Callable[[float], None]]:
    """A function to call with the fraction of one job that is done."""
    if shown and sys.stderr.isatty():
        with terminal_bars() as bars:
            task = bars.add_task(label, total=1)
            yield lambda fraction: bars.update(task, completed=fraction)
        return
    last_said = time.monotonic()

    def advance(fraction: float) -> None:
        nonlocal last_said
        if shown and time.monotonic() - last_said >= SECONDS_BETWEEN_LINES:
            last_said = time.monotonic()
            print(f"{label}: {fraction:.0%}", file=sys.stderr, flush=True)

    yield advance


def terminal_bars() -> "Progress":
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    columns = (*Progress.get_default_columns()[:3], TimeElapsedColumn())
    return Progress(*columns, console=Console(stderr=True), transient=True)
