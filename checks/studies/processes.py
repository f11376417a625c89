"""A worker process, as both claims and studies use it.

Each has a loky executor to itself, since a shared one fails all its tasks when one worker dies.
loky does not import the caller's main module again, so a script needs no `__main__` guard.
"""

import os
import pickle
import re
import signal
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from functools import partial
from threading import Thread
from typing import Any

import cloudpickle
import loky
import psutil

from symbvm.errors import InputError

# loky would take a worker's caches for a leak, and restart it with a warning.
_ENVIRONMENT = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}

_work: Callable[[Any], Any]  # of this process, if it is a worker


class Worker:
    """Runs `work(task, *channels)` on each task. `payload` is that function, from `pack`."""

    def __init__(self, payload: bytes, *channels: object) -> None:
        setup = os.getpid(), payload, channels
        self._new_executor = partial(
            loky.ProcessPoolExecutor, 1, initializer=_start, initargs=setup, env=_ENVIRONMENT
        )
        self._executor = self._new_executor()

    def wait_until_ready(self) -> None:
        self._executor.submit(int).result()

    def submit(self, task: object) -> Future[Any]:
        """If the process dies, the future raises `BrokenExecutor`. The next task restarts it."""
        try:
            return self._executor.submit(_run, task)
        except BrokenExecutor:
            self._executor = self._new_executor()
            return self._executor.submit(_run, task)

    def stop(self) -> None:
        self._executor.shutdown(kill_workers=True)


def pack(work: Callable[..., Any]) -> bytes:
    try:
        return cloudpickle.dumps(work)
    except Exception as error:  # an object's own reduction may raise anything
        raise InputError(f"The study cannot be sent to another process: {error}.") from None


def cause_of_death(error: BaseException) -> str:
    """loky gives a dead worker's status only in its message, as in "{EXIT(7)}"."""
    status = re.search(r"\{\w+\((-?\d+)\)\}", str(error))
    return "its worker process died" + (f" with status {status[1]}" if status else "")


def _start(parent: int, payload: bytes, channels: tuple[object, ...]) -> None:
    global _work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C the parent ends its workers
    Thread(target=_end_with, args=(parent,), daemon=True).start()
    work = pickle.loads(payload)
    _work = lambda task: work(task, *channels)  # noqa: E731


def _run(task: object) -> Any:
    return _work(task)


def _end_with(parent: int) -> None:
    """A parent that is killed cannot stop its workers, which would wait for ever."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)
