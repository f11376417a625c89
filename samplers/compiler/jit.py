"""The address of a step's machine code, which is read from the cache or else compiled."""

import ctypes
import hashlib
import inspect
import logging
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numpy as np
from llvmlite import binding as llvm

# Its one message says that a step is being compiled.
LOG = logging.getLogger("symbvm.compiler")

# NumPy exports these for compiled code (its manual's "Extending via CFFI").
VARIATES = (
    "standard_uniform",
    "standard_uniform_fill",
    "standard_normal",
    "standard_exponential",
    "standard_gamma",
    "logistic",
)
_CHECKSUM_BYTES = 32
_PACKAGE = Path(__file__).absolute().parents[1]
_LOCK = threading.Lock()


def address_of(step: Callable[..., Any]) -> int:
    """Of a C function `double step(void *, void *)`, which lasts as long as the process."""
    with _LOCK:
        return _load(step)


@cache
def callable_from_python(step: Callable[..., Any]) -> Callable[[int, int], float]:
    """Takes the addresses of two structs, and releases the GIL."""
    return ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_void_p, ctypes.c_void_p)(address_of(step))


@cache
def _load(step: Callable[..., Any]) -> int:
    name = f"{step.__name__}_{_digest(step)}"
    paths = [folder / f"{name}.code" for folder in _cache_folders()]
    code = _read(paths)
    if code is None:
        LOG.info("Compiling the sampler, which later runs will not need...")
        from symbvm.samplers.compiler.translation import compile_step  # slow to import

        code = compile_step(step, name, target_machine(*_processor()))
        _write(paths, code)
    # Fresh code is loaded just as cached code is, so both give the same draws.
    _engine().add_object_file(llvm.ObjectFileRef.from_data(code))
    _engine().finalize_object()
    return _engine().get_function_address(name)


def _read(paths: list[Path]) -> bytes | None:
    """The first copy that is whole. Damaged machine code would crash the process, or worse."""
    for path in paths:
        with suppress(OSError):
            stored = path.read_bytes()
            checksum, code = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
            if checksum == _checksum(path, code):
                return code
    return None


def _write(paths: list[Path], code: bytes) -> None:
    """To the first place that takes it, if any does. The checksum exposes a partial file."""
    for path in paths:
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(_checksum(path, code) + code)
            return


def _checksum(path: Path, code: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + code).digest()


def _cache_folders() -> list[Path]:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, "symbvm")]
    users = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    folders = [_PACKAGE / "__pycache__", Path(users, "symbvm")]
    return [folder for folder in folders if folder.is_absolute()]  # a user may have no home


def _digest(step: Callable[..., Any]) -> str:
    """Of all that its machine code depends on. No release of Numba changes what the code does."""
    versions = llvmlite.__version__, np.__version__
    digest = hashlib.sha256(repr((_processor(), versions, step.__module__)).encode())
    digest.update(_SOURCES + Path(inspect.getfile(step)).read_bytes())
    return digest.hexdigest()[:16]


def _digest_sources(package: Path) -> bytes:
    """Of the compiler, and of every function that a step might call."""
    paths = [path for part in ("compiler", "kernels") for path in (package / part).rglob("*.py")]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(paths))).digest()


# Taken as the kernels are imported. Were the files upgraded under a running process, a later digest
# would file its old code under the new name.
_SOURCES = _digest_sources(_PACKAGE)


@cache
def _processor() -> tuple[str, str, str]:
    """This machine's, unless Numba's environment variables name another."""
    name, features = os.environ.get("NUMBA_CPU_NAME"), os.environ.get("NUMBA_CPU_FEATURES")
    if name is None and features is None:
        try:
            features = llvm.get_host_cpu_features().flatten()
        except RuntimeError:  # the name alone could imply instructions that the system turned off
            name = "generic"
    return llvm.get_process_triple(), name or llvm.get_host_cpu_name(), features or ""


def target_machine(triple: str, name: str, features: str) -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    relocation = "static" if triple.startswith("x86") else "default"
    return llvm.Target.from_triple(triple).create_target_machine(
        name, features, opt=2, reloc=relocation, codemodel="jitdefault", jit=True
    )


@cache
def _engine() -> Any:
    llvm.check_jit_execution()  # which explains a system that forbids new machine code
    library = ctypes.CDLL(inspect.getfile(np.random._generator))
    for variate in VARIATES:
        function = getattr(library, f"random_{variate}")
        llvm.add_symbol(f"numpy_{variate}", ctypes.cast(function, ctypes.c_void_p).value)
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine(*_processor()))
