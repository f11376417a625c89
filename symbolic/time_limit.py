"""A time limit for SymPy, which can search for ever."""

import ctypes
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


def within(seconds: float, compute: Callable[..., T], *args: Any, **options: Any) -> T | None:
    """`compute(*args, **options)`, or None if it is still running after `seconds` of CPU time.

    CPU time keeps a busy machine from changing a verdict. The interruption is an exception sent to
    the calling thread, so unlike a signal it works on any thread and platform.
    """

    class Stalled(BaseException):
        """Not an Exception, which SymPy would catch; one class a call, so that limits nest."""

    caller = ctypes.c_ulong(threading.get_ident())
    deadline = time.process_time() + seconds
    finished, deciding = threading.Event(), threading.Lock()

    def watch() -> None:
        while not finished.wait(0.05):
            with deciding:
                if time.process_time() > deadline and not finished.is_set():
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
