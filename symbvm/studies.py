"""`symbvm.study`: a simulation study of coverage and efficiency, and its files."""

import json
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import pandas as pd
from numpy.random import SeedSequence

from symbvm.checks.studies import checkpoint
from symbvm.checks.studies.executors import Cores, DaskScheduler, Executor
from symbvm.checks.studies.plan import Options, Plan, plan_study
from symbvm.checks.studies.results import Study
from symbvm.checks.studies.runner import run_study
from symbvm.errors import InputError
from symbvm.machine import job_count
from symbvm.reports import files
from symbvm.reports.progress import meter
from symbvm.reports.rendering.tables import frame_csv

PAGE, TABLE, RECORD, CHECKPOINT = "index.html", "study.csv", "study.json", "checkpoint.jsonl"


def study(
    design: Any = None,
    data: Any = None,
    *,
    jobs: int | None = None,
    threads: bool = False,
    scheduler: str | None = None,
    out: str | PathLike[str] | None = None,
    fresh: bool = False,
    progress: bool = True,
    **options: Unpack[Options],
) -> Study:
    """Simulate every combination of design, error law and size, and measure each estimator.

    Parameters
    ----------
    design
        "location", "regression" (the default), "random-intercept" or "random-slope", or a list of
        them. For your own design, a formula with `data`, or a `Fit`.
    data
        A data frame, a dict of arrays or a file's path.
    laws
        Names such as "t(3)" or "E5", or anything that `Density` takes; a dict gives them labels.
        With your own design there are also "fitted" and "residuals", and the others are scaled.
    sizes, groups
        Numbers of rows, or else of groups. By default 200 rows, or as many as your table has.
    estimators
        Names such as "default" or "huber", priors, or functions of (y, X). A dict gives them
        labels. "gaussian" is always added, to measure gains by.
    replications
        The number of data sets for each combination; by default 500.
    seed
        With the combination and its index, fixes each replication; by default 0.
    precision
        The half-length of interval to find the sample size for: a number, or a dict by term.
    effect, power
        The true value of each term but the intercept, or a dict by term, and the power (0.8) for
        which to find the sample size.
    bound
        Whether to compute the information bound; by default, True.
    group_size, effect_sd
        The rows in a group (5) and the sd of each random effect (1), in the built-in designs.
    jobs
        The number of cores to use; by default, all. The results do not depend on it.
    threads
        Use threads in place of processes. Your functions must then be thread-safe.
    scheduler
        The address of a Dask scheduler, to use in place of this machine's cores.
    out
        A folder for the page, the CSV, the JSON and the checkpoint. The same call resumes from it.
    fresh
        Discard the checkpoint in `out`, and start again.
    progress
        Show progress on standard error.
    """
    jobs = job_count(jobs)
    if not isinstance(scheduler, str | None):
        raise InputError(f"scheduler must be an address such as 'tcp://host:8786': {scheduler!r}.")
    plan = plan_study(design, data, **options)
    executor = DaskScheduler(scheduler) if scheduler else Cores(jobs, threads)
    if out is None:
        return _run(plan, executor, None, progress)
    folder = Path(out).expanduser()
    files.prepare(folder, [PAGE, TABLE, RECORD, CHECKPOINT])
    with files.locked(folder):
        if fresh:
            (folder / CHECKPOINT).unlink(missing_ok=True)
        result = _run(plan, executor, folder / CHECKPOINT, progress)
        for earlier in checkpoint.set_aside(folder / CHECKPOINT):
            plan.notes.append(
                f"Another version's checkpoint is kept as {earlier.name}, which "
                "symbvm.load_checkpoint opens. The figures here are this version's."
            )
        record = json.dumps(result.to_dict(), allow_nan=False, indent=1) + "\n"
        files.publish(
            folder, {PAGE: result.to_html(), TABLE: frame_csv(result.table), RECORD: record}
        )
    return result


def _run(plan: Plan, executor: Executor, saved: Path | None, progress: bool) -> Study:
    with meter("Replications", shown=progress) as advance:
        fits = run_study(
            [scenario.cell for scenario in plan.scenarios.values()],
            lambda cell: plan.scenarios[cell.name].estimators,
            plan.replications,
            SeedSequence(plan.seed),
            executor=executor,
            checkpoint=saved,
            progress=advance,
        )
    return Study(plan, fits)


def load_checkpoint(path: str | PathLike[str]) -> pd.DataFrame:
    """Every fit in a study's checkpoint, whichever version wrote it.

    There is a row for each coefficient of a fit, numbered from 0, and one for a fit that failed.
    """
    study, saved = checkpoint.read(Path(path).expanduser()) or ({}, {})
    fields, rows = ["estimate", "se", "lower", "upper"], []
    for (cell, index), replication in sorted(saved.items()):
        for estimator, fit in replication.items():
            labels = {"cell": cell, "replication": index, "estimator": estimator}
            if isinstance(fit, str):
                rows.append(labels | {"failure": fit})
                continue
            for j, (truth, *values) in enumerate(zip(study["cells"][cell], *fit, strict=True)):
                found = dict(zip(fields, values, strict=False))
                rows.append(labels | {"coefficient": j, "truth": truth} | found)
    columns = ["cell", "replication", "estimator", "coefficient", "truth", *fields, "failure"]
    return pd.DataFrame(rows, columns=columns).astype({"coefficient": "Int64"})
