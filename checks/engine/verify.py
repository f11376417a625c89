"""Plan a run of the catalogue, and carry it out."""

import platform
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from symbvm.checks.engine.catalogue import Catalogue
from symbvm.checks.engine.claim import Claim, Tier
from symbvm.checks.engine.results import Results
from symbvm.checks.engine.workers import Settings, Watcher, judge_all
from symbvm.errors import InputError, require_count
from symbvm.machine import job_count

# The libraries on which a verdict depends.
LIBRARIES = ("symbvm", "sympy", "mpmath", "python-flint", "numpy", "scipy", "numba")


@dataclass(frozen=True)
class Plan:
    """The claims to judge, and those that were asked for but are too slow for a quick run."""

    catalogue: Catalogue
    claims: list[Claim]
    left_out: list[Claim]
    settings: Settings


def plan(
    catalogue: Catalogue,
    patterns: Sequence[str],
    tier: Tier,
    seed: int,
    jobs: int | None,
    checkpoints: Path | None = None,
) -> Plan:
    """Check the options and choose the claims. A quick run keeps a slow claim named in full."""
    require_count("seed", seed, least=0)
    jobs = job_count(jobs)
    named = {pattern.lower() for pattern in patterns}
    claims, left_out = [], []
    for claim in catalogue.select(patterns):
        is_named = any(name.lower() in named for name in claim.selected_by)
        if tier == "quick" and claim.slow and not is_named:
            left_out.append(claim)
        else:
            claims.append(claim)
    if not claims:
        slow = ", ".join(claim.id for claim in left_out)
        raise InputError(f"A quick run leaves out every claim selected: {slow}.")
    source = catalogue.source
    if not isinstance(source, str):
        source = tuple(path.resolve() for path in source)  # a check may change directory
    settings = Settings(source, int(seed), tier, jobs, checkpoints)
    return Plan(catalogue, claims, left_out, settings)


def carry_out(plan: Plan, watcher: Watcher) -> Results:
    started, clock = datetime.now(UTC), time.perf_counter()
    outcomes = judge_all(plan.claims, plan.settings, watcher)
    return Results(
        catalogue=plan.catalogue,
        outcomes=outcomes,
        left_out=[claim.id for claim in plan.left_out],
        settings=plan.settings,
        versions={name: version(name) for name in LIBRARIES}
        | {"python": platform.python_version()},
        started=started,
        seconds=time.perf_counter() - clock,
    )


def discard_checkpoints(results: Results) -> None:
    """Those of the claims that ran to their end, once the report holds what they found."""
    for claim_id, outcome in results.outcomes.items():
        folder = results.settings.checkpoints_of(claim_id)
        if folder and not outcome.error:
            shutil.rmtree(folder, ignore_errors=True)
            with suppress(OSError):  # it holds others still
                folder.parent.rmdir()
