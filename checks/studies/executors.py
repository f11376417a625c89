"""Where a study's tasks run: on this machine's cores, or on a Dask cluster.

An executor is called with a function and its tasks. It yields each task with its result, in any
order. Every task runs with one BLAS thread, since the number of those can change a sum's rounding.
"""

import importlib
import pickle
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from queue import SimpleQueue
from threading import Thread
from typing import Any

from threadpoolctl import threadpool_limits

from symbvm.checks.studies.checkpoint import code_digest
from symbvm.checks.studies.processes import Worker, pack
from symbvm.errors import InputError, ResourceError

Work = Callable[[Any], Any]
Finished = Generator[tuple[Any, Any], None, None]
Executor = Callable[[Work, Sequence[Any]], Finished]

_CONNECT_SECONDS = 10


def one_blas_thread() -> AbstractContextManager[object]:
    importlib.import_module("scipy.linalg")  # a BLAS can be limited only once it is loaded
    return threadpool_limits(1)


@dataclass(frozen=True)
class Cores:
    """The calling thread, and `jobs - 1` helpers, which are processes unless `threads` is set.

    Much of a small fit holds the GIL, which processes do not share. But each takes a second or two
    to start, so none does unless the work left would take the caller over `worthwhile` seconds.
    """

    jobs: int
    threads: bool = False
    worthwhile: float = 4.0

    def __call__(self, work: Work, tasks: Sequence[Any]) -> Finished:
        team = _Team(work, tasks)
        recruited, started = False, time.perf_counter()
        try:
            with one_blas_thread():
                for done in range(len(tasks)):
                    pace = (time.perf_counter() - started) / max(done, 1)
                    if not recruited and (
                        self.threads or pace * len(team.waiting) > self.worthwhile
                    ):
                        team.recruit(min(self.jobs, len(team.waiting)) - 1, self.threads)
                        recruited = True
                    yield team.next_result()
        finally:
            team.dismiss()


class _Team:
    """Helpers that take tasks from one queue. The caller does again any task that a helper drops,
    so an error in the work is raised in the caller's own thread."""

    _DROPPED = object()

    def __init__(self, work: Work, tasks: Sequence[Any]) -> None:
        self.work, self.waiting = work, deque(tasks)
        self.results: SimpleQueue[tuple[Any, Any]] = SimpleQueue()
        self.threads: list[Thread] = []
        self.workers: list[Worker] = []

    def recruit(self, count: int, threads: bool) -> None:
        if threads:
            self.threads = [Thread(target=self._help, args=(self.work,)) for _ in range(count)]
        elif count > 0:
            try:
                payload = pack(self.work)
            except InputError as error:
                warnings.warn(f"{error} It runs on one core.", RuntimeWarning, stacklevel=1)
                return
            self.workers = [Worker(payload) for _ in range(count)]
            self.threads = [Thread(target=self._relay, args=(each,)) for each in self.workers]
        for thread in self.threads:
            thread.start()

    def next_result(self) -> tuple[Any, Any]:
        own = next(self._claims(), None) if self.results.empty() else None
        task, result = self.results.get() if own is None else (own, self._DROPPED)
        return task, self.work(task) if result is self._DROPPED else result

    def dismiss(self) -> None:
        self.waiting.clear()
        for worker in self.workers:
            worker.stop()
        for thread in self.threads:
            thread.join()

    def _claims(self) -> Iterator[Any]:
        with suppress(IndexError):
            while True:
                yield self.waiting.popleft()

    def _help(self, work: Work) -> None:
        for task in self._claims():
            try:
                self.results.put((task, work(task)))
            except BaseException:
                self.results.put((task, self._DROPPED))
                return

    def _relay(self, worker: Worker) -> None:
        with suppress(RuntimeError):  # it has died or been stopped
            worker.wait_until_ready()  # no task waits for a process that is still starting
            self._help(lambda task: worker.submit(task).result())


@dataclass(frozen=True)
class DaskScheduler:
    """The Dask scheduler at `address`, which gives a lost worker's tasks to another."""

    address: str

    def __call__(self, work: Work, tasks: Sequence[Any]) -> Finished:
        try:
            import distributed
        except ImportError:
            raise InputError("A scheduler needs Dask: pip install distributed.") from None
        payload = pack(work)
        try:
            # A client that fails on a malformed address takes long to close.
            distributed.comm.get_address_host_port(self.address)
            client = distributed.Client(
                self.address, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {self.address}: {error}") from None
        try:
            # Unlike scattered data, a task's result is made again if its workers are lost.
            shared = client.submit(bytes, payload, pure=False)
            futures = client.map(_on_worker, tasks, payload=shared, code=code_digest(), pure=False)
            for future in distributed.as_completed(futures, loop=client.loop):
                yield future.result()
        except (CancelledError, OSError, distributed.KilledWorker) as error:
            raise ResourceError(
                f"The Dask scheduler at {self.address} was lost, or gave up a task: {error}"
                " With a checkpoint, the same command resumes."
            ) from None
        finally:
            client.close(timeout=_CONNECT_SECONDS)


def _on_worker(task: Any, payload: bytes, code: str) -> tuple[Any, Any]:
    if code != code_digest():
        raise InputError("A Dask worker has another version of symbvm, NumPy, SciPy or Numba.")
    with one_blas_thread():
        return task, pickle.loads(payload)(task)
