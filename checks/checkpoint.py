"""A study's finished replications on disk, so that a run that is killed can resume.

The file is JSON Lines and is only appended to. The first line names the format and the study. Each
later line holds a batch of replications and a checksum. A line that is torn or damaged is passed
over, and its replications are computed again.
"""

import hashlib
import inspect
import json
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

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


class Checkpoint:
    """Opens or starts the file of the study that `identity` describes in JSON's types.

    `saved` maps each (cell, index) that the file held to its replication.
    """

    def __init__(self, path: Path, identity: Mapping[str, Any]) -> None:
        self.path = path
        self.saved: dict[tuple[str, int], Any] = {}
        header = json.dumps({"kind": _KIND, "format": FORMAT, "study": identity})
        with self._file_errors():
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("a+b") as file:
                file.seek(0)
                if not _OPENING.startswith(file.read(len(_OPENING))):
                    raise Refused(path, "is not a study's checkpoint")
                file.seek(0)
                first = file.readline()
                if first.endswith(b"\n"):
                    self._require_same(first, json.loads(header)["study"])
                    for line in file:
                        self._read(line)
                else:  # new, or killed within its first line
                    file.truncate(0)
                    file.write(f"{header}\n".encode())

    def append(self, cell: str, replications: Mapping[int, Any]) -> None:
        batch = [cell, list(replications.items())]
        line = json.dumps({"crc32": _checksum(batch), "batch": batch}, separators=(",", ":"))
        with self._file_errors(), self.path.open("a+b") as file:
            file.seek(-1, os.SEEK_END)
            after_torn_line = file.read(1) != b"\n"
            file.write(b"\n" * after_torn_line + f"{line}\n".encode())

    def _require_same(self, first_line: bytes, identity: dict[str, Any]) -> None:
        try:
            header = json.loads(first_line)
            found = header["format"]
            theirs = dict(header["study"]) if found == FORMAT else {}
        except (ValueError, KeyError, TypeError):
            raise Refused(self.path, "has a damaged first line") from None
        if found != FORMAT:
            raise Refused(self.path, f"has format {found}, and this symbvm reads format {FORMAT}")
        if identity.get(VERSIONS) != theirs.get(VERSIONS):
            raise Refused(
                self.path,
                "was written by another version of symbvm, NumPy, SciPy or Numba, whose numbers "
                "may differ. It is intact, and that version can finish it",
            )
        if differing := [key for key in identity | theirs if identity.get(key) != theirs.get(key)]:
            parts = " and ".join(differing)
            raise Refused(
                self.path, f"is the checkpoint of another study: it differs in its {parts}"
            )

    def _read(self, line: bytes) -> None:
        with suppress(ValueError, KeyError, TypeError):
            record = json.loads(line)
            if record["crc32"] == _checksum(record["batch"]):
                cell, replications = record["batch"]
                self.saved |= {(cell, index): each for index, each in replications}

    @contextmanager
    def _file_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(
                f"Cannot keep a checkpoint at {self.path}: {error.strerror}."
            ) from None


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


@cache
def code_digest() -> str:
    """Changes with this package's source, and with the libraries that simulate and fit."""
    digest = hashlib.sha256(" ".join(map(version, ("numpy", "scipy", "numba"))).encode())
    for name in ("symbolic", "samplers", "regression", "checks"):
        folder = Path(import_module(f"symbvm.{name}").__path__[0])
        for source in sorted(folder.rglob("*.py")):
            digest.update(source.read_bytes())
    return digest.hexdigest()[:16]
