"""Write files so that a failure leaves the old ones whole."""

import errno
import os
import secrets
import stat
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path


def replace_files(contents: Mapping[Path, bytes]) -> None:
    """No file is replaced until all are safely on disk. A link stays, and its file is replaced."""
    targets = {Path(os.path.realpath(path)): content for path, content in contents.items()}
    drafts = {path: path.parent / f".{secrets.token_hex(8)}.tmp" for path in targets}
    try:
        for path, draft in drafts.items():
            _write_like(path, draft, targets[path])
        for path, draft in drafts.items():
            draft.replace(path)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def _write_like(old: Path, draft: Path, content: bytes) -> None:
    """The draft is never open to anyone who could not read the old file."""
    status = old.stat() if old.exists() else None
    if status and not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "it is not an ordinary file")
    with open(draft, "xb", opener=partial(os.open, mode=0o600 if status else 0o666)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    if status:
        for owner in (-1, status.st_uid) if hasattr(os, "chown") else ():
            with suppress(OSError):  # only root may give a file away
                os.chown(draft, owner, status.st_gid)
        lost = 0 if draft.stat().st_gid == status.st_gid else stat.S_IRWXG
        with suppress(PermissionError):  # some file systems have no modes
            draft.chmod(stat.S_IMODE(status.st_mode) & ~lost)
