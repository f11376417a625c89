"""`symbvm fit`: fit a table in a file."""

import json
import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from symbvm.cli.terminal import saying_if_compiling
from symbvm.errors import InputError

NOT_CONVERGED = 1
PAGE, RECORD, SAVED = "index.html", "summary.json", "fit.symbvm"
Names = Annotated[tuple[str, ...], Parameter(negative=())]


def fit(
    file: Path,
    formula: str,
    /,
    *,
    cluster: str | None = None,
    weights: str | None = None,
    level: float = 0.95,
    vcov: bool = False,
    anova: bool = False,
    means: Annotated[Names, Parameter(name=["--means", "--marginal-means"])] = (),
    by: Names = (),
    at: Names = (),
    pairs: bool = False,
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
    cluster
        A column within whose levels the errors may be dependent.
    weights
        A column of weights. As in R's lm, an error's variance is inverse to its weight.
    level
        The level of the intervals.
    vcov
        Add the covariance of the estimates.
    anova
        Add a joint test of each term.
    means
        Add the marginal means at the levels of this column. Repeat it for several columns.
    by
        Give the means within each level of this column.
    at
        The values of a column at which to take the means, as in age=8,14.
    pairs
        Add the differences between the means, with Tukey's adjustment.
    errors
        The model of the error density.
    no_guards
        Give the plain posterior, with no assumption checked.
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
    from symbvm.regression.inference import check_level
    from symbvm.regression.results.analysis import Analysis
    from symbvm.reports import files

    check_level(level)
    if not means and (by or at or pairs):
        raise InputError("--by, --at and --pairs need --means, to name the column to compare.")
    values = dict(map(_values, at))
    folder = out and out.expanduser()
    if folder:
        files.prepare(folder, [PAGE, RECORD, SAVED])
    with saying_if_compiling():
        result = fitting.fit(
            formula,
            file,
            cluster=cluster,
            weights=weights,
            errors=errors,
            guards=not no_guards,
            draws=draws,
            seed=seed,
            jobs=jobs,
        )
    tables = {"vcov": result.vcov()} if vcov else {}
    tables |= {"anova": result.anova()} if anova else {}
    if means:
        tables["marginal_means"] = found = result.marginal_means(
            means, by=by, at=values, level=level
        )
        tables |= {"pairs": found.pairs()} if pairs else {}
    analysis = Analysis(result, level, tables)
    record = json.dumps(analysis.to_dict(), allow_nan=False, indent=1) if as_json or folder else ""
    if folder:
        from symbvm.regression.results.storage import to_bytes

        page = analysis.to_html()
        files.publish(folder, {PAGE: page, RECORD: record + "\n", SAVED: to_bytes(result)})
    print(record if as_json else analysis)
    if folder:
        print(f"Report: {folder / PAGE}", file=sys.stderr)
    return 0 if result.converged else NOT_CONVERGED


def _values(setting: str) -> tuple[str, list[float] | list[str]]:
    name, _, listed = setting.partition("=")
    if not listed:
        raise InputError(f"--at takes a column and its values, as in age=8,14, not {setting!r}.")
    try:
        return name, [float(each) for each in listed.split(",")]
    except ValueError:
        return name, listed.split(",")
