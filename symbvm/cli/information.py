"""`symbvm information`: the efficient information of a model that is typed."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from symbvm.cli.density import report, settings


def information(
    mean: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    at: Annotated[list[str], Parameter(consume_multiple=True)],
    covariates: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    scale: str = "1",
    errors: str = "normal",
    assume: str = "symmetric",
    seed: int = 0,
    as_json: Annotated[bool, Parameter(name="--json")] = False,
    out: Path | None = None,
) -> None:
    """Compute the efficient information of the model Y = mean + scale * error.

    For example: symbvm information 'b*(u + z^2) + g(z)' --at b=1 --covariates u=normal z=uniform

    Parameters
    ----------
    mean
        A formula in the parameters and the covariates. A call such as g(z) is an unknown function.
    at
        The true value of each parameter, as in b=1. Where the answer depends on an unknown
        function, give that too, as in 'g(t)=sin(t)'.
    covariates
        The law of each covariate, as in z=normal, 't=bernoulli(0.3)' or 'dose=[0, 1, 2]'.
    scale
        A formula for the factor that multiplies the error.
    errors
        The true density of the error: a formula in x, or a name such as 't(5)'.
    assume
        What is known of that density: known, symmetric or mean-zero.
    seed
        The seed, if there are so many covariates that they are simulated.
    as_json
        Print JSON in place of the text.
    out
        A folder for a page (index.html) and the JSON (information.json).
    """
    from symbvm.information import efficient_information

    found = efficient_information(
        mean,
        at=settings("--at", at, "b=1"),
        covariates=settings("--covariates", covariates or [], "z=normal"),
        scale=scale,
        errors=errors,
        assume=assume,
        seed=seed,
        out=out,
    )
    report(found, as_json, out)
