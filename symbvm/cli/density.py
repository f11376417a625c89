"""`symbvm density`: hold a density to the theory."""

import json
import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from symbvm.cli.terminal import show

NOT_ALL_PASS = 1


def density(
    expr: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    model: str | None = None,
    cluster_size: int = 5,
    intercept_sd: float | None = None,
    as_json: Annotated[bool, Parameter(name="--json")] = False,
    out: Path | None = None,
) -> int:
    """Check whether the theory holds for an error density, and how efficient estimators are.

    The exit status is 0 if every check passes; 1 if a hypothesis is broken, or a check is refuted
    or inconclusive; and 2 for bad input.

    Parameters
    ----------
    expr
        The true density: a formula in x, such as 'exp(-abs(x)^1.5)', or a name, such as 't(3)'.
    model
        The density that the likelihood assumes. By default, the truth and two wrong ones.
    cluster_size
        The number of observations that share a random intercept.
    intercept_sd
        The standard deviation of that intercept; by default, the errors' own scale.
    as_json
        Print JSON in place of the text.
    out
        A folder for a page (index.html) and the JSON (density.json).
    """
    from symbvm.densities import PAGE, examine

    found = examine(expr, model, cluster_size=cluster_size, intercept_sd=intercept_sd, out=out)
    show(json.dumps(found.to_dict(), allow_nan=False, indent=1) if as_json else str(found))
    if out:
        print(f"Report: {out / PAGE}", file=sys.stderr)
    return 0 if found.ok else NOT_ALL_PASS
