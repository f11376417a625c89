"""`symbvm.examine`: hold a density to the theory, and write its page."""

import json
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

from symbvm.checks.densities import examination
from symbvm.checks.densities.results import Examination
from symbvm.errors import InputError
from symbvm.reports import files
from symbvm.symbolic import Density, rational

PAGE, RECORD = "index.html", "density.json"


def examine(
    density: Any,
    model: Any = None,
    *,
    cluster_size: int = 5,
    intercept_sd: float | None = None,
    out: str | PathLike[str] | None = None,
) -> Examination:
    """Test the hypotheses, the folding identity, the expansion and the maximiser for a density, and
    compare the mean, the median and Huber's estimator with the information bound.

    `density` and `model` are each a `Density`, or anything that it takes. Without a model, the
    density is held against itself and two wrong models. `intercept_sd` defaults to the errors' own
    scale. `out` is a folder for index.html and density.json.
    """
    if not isinstance(cluster_size, Integral) or cluster_size < 1:
        raise InputError(f"The cluster size must be a positive whole number, not {cluster_size!r}.")
    sd = None if intercept_sd is None else rational(intercept_sd)
    if sd is not None and sd <= 0:
        raise InputError(f"The intercept's sd must be positive, not {intercept_sd!r}.")
    p0, rival = Density.of(density), None if model is None else Density.of(model)
    folder = None if out is None else Path(out).expanduser()
    if folder:
        files.prepare(folder, [PAGE, RECORD])
    found = examination.examine(p0, rival, int(cluster_size), sd)
    if folder:
        record = json.dumps(found.to_dict(), allow_nan=False, indent=1)
        files.publish(folder, {PAGE: found.to_html(), RECORD: record + "\n"})
    return found
