"""How this package compiles: entry points, and the steps that they call."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from numba import njit
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])

# A step cannot allocate. In return it counts no references, which would cost more than the
# arithmetic of a small model. Fast-math stays off: under it, code just compiled and code read from
# the cache round differently, and a seed no longer fixes the draws. An option left unset would be
# inherited from the caller.
STEP_OPTIONS = {"_nrt": False, "error_model": "numpy", "fastmath": False, "forceinline": False}


@cache
def _sources_digest() -> str:
    folder = Path(__file__).parent
    sources = [folder / "jit.py", *sorted(folder.glob("kernels/**/*.py"))]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]


def compiled(function: F) -> F:
    """Compile an entry point, which releases the GIL and is cached on disk where possible."""
    # Numba names a cache file after its function and watches only that function's own file
    # (numba/numba#9483), so the name is made to depend on the source of every step.
    function.__qualname__ += f"_{_sources_digest()}"
    try:
        return njit(cache=True, nogil=True, error_model="numpy")(function)
    except RuntimeError:  # no cache folder is writable
        return njit(nogil=True, error_model="numpy")(function)


def step(function: F) -> F:
    """Make a function callable from compiled code."""
    return register_jitable(**STEP_OPTIONS)(function)


def inlined(function: F) -> F:
    """A step that is always inlined, as the body of a vectorised loop must be."""
    return register_jitable(**STEP_OPTIONS | {"forceinline": True})(function)
