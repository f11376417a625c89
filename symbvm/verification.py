"""The main job: check claims, and write the report."""

import json
from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path

from symbvm.checks.engine.catalogue import Catalogue, catalogue
from symbvm.checks.engine.claim import Tier
from symbvm.checks.engine.claim_files import SUFFIX, read_claims
from symbvm.checks.engine.results import Results
from symbvm.checks.engine.verify import carry_out, discard_checkpoints, plan
from symbvm.errors import InputError
from symbvm.reports import files
from symbvm.reports.verification.junit import junit_xml
from symbvm.reports.verification.page import verdicts_page
from symbvm.reports.verification.progress import watch

PAGE, RECORD, CHECKPOINTS = "index.html", "results.json", "checkpoints"


def verify(
    *claims: str | PathLike[str] | Iterable[str | PathLike[str]],
    quick: bool = False,
    full: bool = False,
    seed: int = 0,
    jobs: int | None = None,
    out: str | PathLike[str] | None = None,
    junit: str | PathLike[str] | None = None,
    progress: bool = True,
) -> Results:
    """Check claims of the thesis and the paper, or your own.

    Parameters
    ----------
    claims
        Ids or globs, such as "T-lemma-3.2.*", or lists of them. By default, every claim.
        A path that ends in .py is run as Python, and its claims replace the built-in ones.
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
    junit
        An .xml file for the verdicts as JUnit XML.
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
    xml = None if junit is None else Path(junit).expanduser()
    if xml and xml.suffix.lower() != ".xml":  # `--junit my_claims.py` must not overwrite that file
        raise InputError(f"The JUnit file's name must end in .xml; got {xml}.")
    work = plan(*choose(claims), tier, seed, jobs, checkpoints)
    if xml:
        files.prepare(xml.parent, [xml.name])
    if folder:
        files.prepare(folder, [PAGE, RECORD])
    with files.locked(folder if full else None):
        with watch(len(work.claims), shown=progress) as watcher:
            results = carry_out(work, watcher)
        if folder:
            record = json.dumps(results.to_dict(), allow_nan=False, indent=1)
            files.publish(folder, {PAGE: verdicts_page(results), RECORD: record + "\n"})
            discard_checkpoints(results)
    if xml:
        files.publish(xml.parent, {xml.name: junit_xml(results)})
    return results


def choose(claims: Iterable[object]) -> tuple[Catalogue, list[str]]:
    """The catalogue of the files named, or else the built-in one; and the ids and globs."""
    paths, patterns = [], []
    for item in _flattened(claims):
        if isinstance(item, str) and not item.endswith(SUFFIX):
            patterns.append(item)
        else:
            paths.append(item)
    return read_claims(paths) if paths else catalogue(), patterns


def _flattened(claims: Iterable[object]) -> Iterator[str | PathLike[str]]:
    for item in claims:
        if isinstance(item, str | PathLike):
            yield item
        elif isinstance(item, Iterable):
            yield from _flattened(item)
        else:
            raise InputError(f"Claims are named by an id, a glob or a file; got {item!r}.")
