"""What this process may use of the machine."""

from loky import cpu_count

from symbvm.errors import require_count


def job_count(jobs: int | None = None) -> int:
    """`jobs`, or by default the cores that CPU affinity and a container's quota allow."""
    if jobs is None:
        return cpu_count()
    require_count("jobs", jobs, 1)
    return int(jobs)
