"""Write a report's files, so that a run that fails leaves the previous report whole."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from symbvm.atomic import replace_files
from symbvm.errors import InputError

LOCK = ".lock"


def prepare(folder: Path, names: Iterable[str]) -> None:
    """Create `folder`, and refuse it now, before any work, if the files could not be written."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except FileExistsError:
        raise InputError(f"Cannot write the report to {folder}: it is not a folder.") from None
    except OSError as error:
        raise _unwritable(folder, error) from None
    for name in names:
        if (folder / name).is_dir():
            raise InputError(f"Cannot write the report to {folder}: {name} is a folder.")


@contextmanager
def locked(folder: Path | None) -> Iterator[None]:
    """Keep other runs out of a folder with checkpoints. The lock ends with its process."""
    if folder is None:
        yield
        return
    from filelock import FileLock, Timeout

    lock = FileLock(folder / LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"Another run is using {folder}. Wait until it ends, or choose another --out."
        ) from None
    except OSError as error:
        raise _unwritable(folder, error) from None
    try:
        yield
    finally:
        lock.release()


def publish(folder: Path, contents: Mapping[str, str | bytes]) -> None:
    """Write each file under its name. None is replaced until all are safely on disk."""
    encoded = {
        folder / name: content.encode(errors="backslashreplace")
        if isinstance(content, str)
        else content
        for name, content in contents.items()
    }
    try:
        replace_files(encoded)
    except OSError as error:
        raise _unwritable(folder, error) from None


def _unwritable(folder: Path, error: OSError) -> InputError:
    return InputError(f"Cannot write the report to {folder}: {error.strerror}.")
