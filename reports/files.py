"""Write a report's files, so that a run that fails leaves the previous report whole."""

import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from symbvm.errors import InputError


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


def publish(folder: Path, texts: Mapping[str, str]) -> None:
    """Write each text under its name. No file is replaced until all are safely on disk."""
    drafts = {name: folder / f".{name}.{os.getpid()}.tmp" for name in texts}
    try:
        for name, draft in drafts.items():
            with draft.open("w", encoding="utf-8") as file:
                file.write(texts[name])
                file.flush()
                os.fsync(file.fileno())
        for name, draft in drafts.items():
            draft.replace(folder / name)
    except OSError as error:
        raise _unwritable(folder, error) from None
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def _unwritable(folder: Path, error: OSError) -> InputError:
    return InputError(f"Cannot write the report to {folder}: {error.strerror}.")
