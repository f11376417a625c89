"""`symbvm fit`: fit a table in a file."""

import json
import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from symbvm.cli.terminal import saying_if_compiling, show

NOT_CONVERGED = 1
PAGE, RECORD, SAVED = "index.html", "summary.json", "fit.symbvm"


def fit(
    file: Path,
    formula: str,
    /,
    *,
    errors: Literal["location-scale", "location", "normal", "series"] = "location-scale",
    no_guards: bool = False,
    draws: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    as_json: Annotated[bool, Parameter(name="--json")] = False,
    out: Path | None = None,
) -> int:
    """Fit a linear or mixed model whose errors have an unknown symmetric density.

    The exit status is 0 if the chains have converged, 1 if not, and 2 for bad input.

    Parameters
    ----------
    file
        A table: CSV, TSV, xlsx or Parquet.
    formula
        As in lme4, such as 'y ~ x + (1 + x | g)'.
    errors
        The model of the error density.
    no_guards
        Give the plain posterior, with no assumption checked and no estimate corrected.
    draws
        The exact number to keep from each chain. By default the chains run until they converge.
    seed
        Fixes the result. By default a fresh one, which is printed.
    jobs
        The number of cores to use; by default, all. The result does not depend on it.
    as_json
        Print JSON in place of the tables.
    out
        A folder for a page (index.html), the JSON (summary.json) and the fit (fit.symbvm).
    """
    from symbvm.regression import fitting
    from symbvm.reports import files

    folder = out and out.expanduser()
    if folder:
        files.prepare(folder, [PAGE, RECORD, SAVED])
    with saying_if_compiling():
        result = fitting.fit(
            formula, file, errors=errors, guards=not no_guards, draws=draws, seed=seed, jobs=jobs
        )
    record = json.dumps(result.to_dict(), allow_nan=False, indent=1)
    show(record if as_json else str(result))
    if folder:
        from symbvm.regression.results.storage import to_bytes

        page = result.to_html()
        files.publish(folder, {PAGE: page, RECORD: record + "\n", SAVED: to_bytes(result)})
        print(f"Report: {folder / PAGE}", file=sys.stderr)
    return 0 if result.converged else NOT_CONVERGED
