"""The main job: check claims, and write the report."""

import json
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from symbvm.checks.catalogue import catalogue
from symbvm.checks.claim import Tier
from symbvm.checks.results import Results
from symbvm.checks.verify import carry_out, discard_checkpoints, plan
from symbvm.errors import InputError
from symbvm.reports import files
from symbvm.reports.progress import watch
from symbvm.reports.verdicts import verdicts_page

PAGE, RECORD, CHECKPOINTS = "index.html", "results.json", "checkpoints"


def verify(
    *claims: str | Iterable[str],
    quick: bool = False,
    full: bool = False,
    seed: int = 0,
    jobs: int | None = None,
    out: str | PathLike[str] | None = None,
    progress: bool = True,
) -> Results:
    """Check claims of the thesis and the paper.

    Parameters
    ----------
    claims
        Ids or globs, such as "T-lemma-3.2.*", or lists of them. By default, every claim.
    quick
        Leave out the slow claims, except those named in full.
    full
        Run the simulations at their largest sizes. With `out`, an interrupted run resumes.
    seed
        The seed of every random experiment.
    jobs
        The number of cores to use; by default, all. The results do not depend on it.
    out
        The folder for index.html and results.json. By default nothing is written.
    progress
        Show progress on standard error.

    Returns
    -------
    Results
        `ok` says whether every verdict is the expected one, `outcomes` holds the verdict and the
        evidence under each id, and `to_dict()` is the content of results.json.
    """
    if quick and full:
        raise InputError("Choose either quick or full, not both.")
    tier: Tier = "quick" if quick else "full" if full else "default"
    folder = None if out is None else Path(out).expanduser()
    checkpoints = folder / CHECKPOINTS if folder and full else None
    work = plan(catalogue(), _patterns(claims), tier, seed, jobs, checkpoints)
    if folder:
        files.prepare(folder, [PAGE, RECORD])
    with watch(len(work.claims), shown=progress) as watcher:
        results = carry_out(work, watcher)
    if folder:
        record = json.dumps(results.to_dict(), allow_nan=False, indent=1)
        files.publish(folder, {PAGE: verdicts_page(results), RECORD: record + "\n"})
        discard_checkpoints(results)
    return results


def _patterns(claims: Iterable[object]) -> list[str]:
    patterns = []
    for item in claims:
        if isinstance(item, str):
            patterns.append(item)
        elif isinstance(item, Iterable):
            patterns.extend(_patterns(item))
        else:
            raise InputError(f"A claim is named by its id or by a glob; got {item!r}.")
    return patterns
