"""`symbvm density`: hold a density to the theory."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from symbvm.errors import InputError

if TYPE_CHECKING:
    from symbvm.checks.densities.family import FamilyExamination
    from symbvm.checks.densities.records import Recorded
    from symbvm.checks.densities.results import Examination

NOT_ALL_PASS = 1


def density(
    expr: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    vary: str | None = None,
    model: str | None = None,
    cluster_size: int = 5,
    intercept_sd: float | None = None,
    as_json: Annotated[bool, Parameter(name="--json")] = False,
    out: Path | None = None,
) -> int:
    """Hold an error density to the theory, and find how efficient estimators are under it.

    The exit status is 0 if every check passes; 1 if a hypothesis is broken, or a check is refuted
    or inconclusive; and 2 for bad input.

    Parameters
    ----------
    expr
        The true density: a formula in x, such as 'exp(-abs(x)^1.5)', or a name, such as 't(3)'.
    vary
        A parameter of the density and its range, such as nu=0.5:30 for 't(nu)'. The hypotheses,
        the information and the efficiencies are then given along that range.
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
    from symbvm.densities import examine, examine_family

    found: Examination | FamilyExamination
    if vary is None:
        found = examine(expr, model, cluster_size=cluster_size, intercept_sd=intercept_sd, out=out)
    elif model or intercept_sd or cluster_size != 5:
        raise InputError("--vary takes no --model, --cluster-size or --intercept-sd.")
    else:
        ((name, ends),) = settings("--vary", [vary], "nu=0.5:30").items()
        found = examine_family(expr, vary={name: ends.split(":")}, out=out)
    report(found, as_json, out)
    return 0 if found.ok else NOT_ALL_PASS


def settings(option: str, typed: list[str], example: str) -> dict[str, str]:
    """The names and values in options such as b=1."""
    found = {}
    for setting in typed:
        name, _, value = map(str.strip, setting.partition("="))
        if not (name and value):
            raise InputError(
                f"{option} takes a name and a value, as in {example}, not {setting!r}."
            )
        if name in found:
            raise InputError(f"{option} gives {name} twice.")
        found[name] = value
    return found


def report(found: "Recorded", as_json: bool, out: Path | None) -> None:
    from symbvm.checks.densities.records import PAGE

    print(found.to_json() if as_json else found)
    if out:
        print(f"Report: {out / PAGE}", file=sys.stderr)
