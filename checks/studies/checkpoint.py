"""A study's finished replications on disk, so that a run that is killed can resume.

The file is JSON Lines and is only appended to. The first line names the format and the study. Each
later line holds a batch of replications and a checksum. A line that is torn or damaged is passed
over, and its replications are computed again.
"""

import hashlib
import inspect
import json
import os
import secrets
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache, partial
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from symbvm.errors import InputError

FORMAT = 1
VERSIONS = "version of symbvm or its libraries"  # a key of a study's identity
_KIND = "symbvm study checkpoint"
_OPENING = json.dumps({"kind": _KIND})[:-1].encode()


class Refused(InputError):
    """The file cannot be resumed from, and is left as it is."""

    def __init__(self, path: Path, why: str) -> None:
        super().__init__(f"{path} {why}. Discard it with --fresh, or choose another --out.")
        self.path = path


class Contents(NamedTuple):
    """`study` is the study's identity. `saved` maps each (cell, index) to its replication."""

    study: dict[str, Any]
    saved: dict[tuple[str, int], dict[str, Any]]


def read(path: Path) -> Contents | None:
    """What any version wrote. None if the file is empty, or was cut off within its first line."""
    with _file_errors(path), path.open("rb") as file:
        if not _OPENING.startswith(file.read(len(_OPENING))):
            raise Refused(path, "is not a study's checkpoint")
        file.seek(0)
        if not (first := file.readline()).endswith(b"\n"):
            return None
        contents = Contents(_identity(path, first), {})
        for line in file:
            with suppress(ValueError, KeyError, TypeError):
                record = json.loads(line)
                if record["crc32"] == _checksum(record["batch"]):
                    cell, replications = record["batch"]
                    for index, each in replications:
                        contents.saved.setdefault((cell, index), {}).update(each)
        return contents


def _identity(path: Path, first_line: bytes) -> dict[str, Any]:
    try:
        header = json.loads(first_line)
        found = header["format"]
        identity = dict(header["study"]) if found == FORMAT else {}
    except (ValueError, KeyError, TypeError):
        raise Refused(path, "has a damaged first line") from None
    if found != FORMAT:
        raise Refused(path, f"has format {found}, and this symbvm reads format {FORMAT}")
    return identity


class Checkpoint:
    """Opens or starts the file of the study that `identity` describes in JSON's types.

    `saved` holds what this version had computed. The same study's file from another version is
    set aside under a new name, and its contents are `earlier`.
    """

    def __init__(self, path: Path, identity: Mapping[str, Any]) -> None:
        self.path = path
        self.earlier: Contents | None = None
        header = json.dumps({"kind": _KIND, "format": FORMAT, "study": identity})
        with _file_errors(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            found = read(path) if path.exists() else None
            if found:
                _require_same(path, json.loads(header)["study"], found.study)
            if found and found.study.get(VERSIONS) != identity.get(VERSIONS):
                path.rename(path.with_stem(f"{path.stem}-earlier-{secrets.token_hex(4)}"))
                self.earlier, found = found, None
            if not found:
                path.write_bytes(f"{header}\n".encode())
        self.saved = found.saved if found else {}

    def append(self, cell: str, replications: Mapping[int, Any]) -> None:
        batch = [cell, list(replications.items())]
        line = json.dumps({"crc32": _checksum(batch), "batch": batch}, separators=(",", ":"))
        with _file_errors(self.path), self.path.open("a+b") as file:
            file.seek(-1, os.SEEK_END)
            after_torn_line = file.read(1) != b"\n"
            file.write(b"\n" * after_torn_line + f"{line}\n".encode())


def set_aside(path: Path) -> list[Path]:
    """The files that other versions had left at `path`."""
    return sorted(path.parent.glob(f"{path.stem}-earlier-*{path.suffix}"))


def _require_same(path: Path, ours: dict[str, Any], theirs: dict[str, Any]) -> None:
    def compared(value: Any) -> Any:
        # Another version has other code for an estimator, and fits other truths to a user's table.
        other_version = ours.get(VERSIONS) != theirs.get(VERSIONS)
        return set(value) if other_version and isinstance(value, dict) else value

    keys = [key for key in ours | theirs if key != VERSIONS]
    if differing := [key for key in keys if compared(ours.get(key)) != compared(theirs.get(key))]:
        parts = " and ".join(differing)
        raise Refused(path, f"is the checkpoint of another study: it differs in its {parts}")


@contextmanager
def _file_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot use a checkpoint at {path}: {error.strerror}.") from None


def _checksum(batch: list[Any]) -> int:
    return zlib.crc32(json.dumps(batch).encode())


def source_digest(function: Any) -> str:
    """Changes with the text of a function or of an object's class; empty if that is not on file."""
    function = inspect.unwrap(function)
    try:
        text = inspect.getsource(function if inspect.isroutine(function) else type(function))
    except (OSError, TypeError):
        return ""
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def is_built_in(function: Any) -> bool:
    """Whether a function is this package's, so that any version may have corrected it."""
    function = inspect.unwrap(function)
    function = function.func if isinstance(function, partial) else function
    return getattr(function, "__module__", "").partition(".")[0] == "symbvm"


@cache
def code_digest() -> str:
    """Changes with this package's source, and with the libraries that simulate and fit."""
    digest = hashlib.sha256(" ".join(map(version, ("numpy", "scipy", "numba"))).encode())
    for name in ("symbolic", "samplers", "regression", "checks"):
        folder = Path(import_module(f"symbvm.{name}").__path__[0])
        for source in sorted(folder.rglob("*.py")):
            digest.update(source.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:16]
