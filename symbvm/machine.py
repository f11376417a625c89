"""What this process may use of the machine."""

from contextlib import suppress
from pathlib import Path

import psutil
from loky import cpu_count

from symbvm.errors import require_count


def job_count(jobs: int | None = None) -> int:
    """`jobs`, or by default the cores that CPU affinity and a container's quota allow."""
    if jobs is None:
        return cpu_count()
    require_count("jobs", jobs, 1)
    return int(jobs)


def memory_limit() -> int:
    """In bytes: the least of the machine's memory, a container's limit and `ulimit -v`."""
    limits = [psutil.virtual_memory().total]
    for name in "memory.max", "memory/memory.limit_in_bytes":
        with suppress(OSError, ValueError):  # there is no such file, or it says "max"
            limits.append(int(Path("/sys/fs/cgroup", name).read_text("ascii")))
    if psutil.LINUX and (space := psutil.Process().rlimit(psutil.RLIMIT_AS)[0]) > 0:
        limits.append(space - psutil.Process().memory_info().vms)
    return min(limits)
