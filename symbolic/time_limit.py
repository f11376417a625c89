"""A time limit for SymPy, which can search for ever."""

import ctypes
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

import psutil

T = TypeVar("T")


def within(seconds: float, compute: Callable[..., T], *args: Any, **options: Any) -> T | None:
    """`compute(*args, **options)`, or None if it is still running after `seconds` of CPU time.

    Counting the calling thread's CPU time keeps a busy machine, or other threads, from changing a
    verdict. The interruption is an exception sent to that thread, so unlike a signal it works on
    any thread and platform.
    """

    class Stalled(BaseException):
        """Not an Exception, which SymPy would catch; one class a call, so that limits nest."""

    caller = ctypes.c_ulong(threading.get_ident())
    used = _stopwatch()
    finished, deciding = threading.Event(), threading.Lock()

    def watch() -> None:
        while not finished.wait(0.05):
            with deciding:
                if used() > seconds and not finished.is_set():
                    ctypes.pythonapi.PyThreadState_SetAsyncExc(caller, ctypes.py_object(Stalled))
                    return

    try:
        try:
            threading.Thread(target=watch, daemon=True).start()
            return compute(*args, **options)
        finally:
            with deciding:
                finished.set()
    except Stalled:
        return None


def _stopwatch() -> Callable[[], float]:
    """The CPU seconds that the calling thread uses from now on, which any thread can read."""
    thread, own, whole = threading.get_native_id(), time.thread_time(), time.process_time()

    def used() -> float:
        for each in psutil.Process().threads():
            if each.id == thread:
                return each.user_time + each.system_time - own
        return time.process_time() - whole  # macOS does not list threads by their ids

    return used
