"""`symbvm.examine`: hold a density, or a family of them, to the theory, and write its page."""

import re
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from os import PathLike
from typing import Any

from symbvm.checks.densities import examination, family
from symbvm.checks.densities.records import written
from symbvm.checks.densities.results import Examination
from symbvm.errors import InputError, require_count
from symbvm.symbolic import Density, rational

RECORD, FAMILY_RECORD = "density.json", "family.json"
MAX_POINTS = 500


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
    return written(lambda: examination.examine(p0, rival, int(cluster_size), sd), out, RECORD)


def examine_family(
    density: str | Callable[[float], Any],
    *,
    vary: Mapping[str, Sequence[float | str]],
    points: int = 17,
    out: str | PathLike[str] | None = None,
) -> family.FamilyExamination:
    """The information, the efficiencies and the hypotheses, along one parameter of a density.

    `density` is a formula or a name with that parameter in it, such as "t(nu)", or a function from
    the parameter to a density. `vary` gives its name and range, as in `{"nu": (0.5, 30)}`.
    """
    try:
        ((parameter, ends),) = vary.items()
        start, stop = (float(rational(end)) for end in ends)
    except (AttributeError, TypeError, ValueError, OverflowError):
        raise InputError(f"Vary one parameter between two finite numbers, not {vary!r}.") from None
    if not start < stop:
        raise InputError(f"The range of {parameter} must run from the lower end to the higher.")
    require_count("points", points, 2, MAX_POINTS)
    if isinstance(density, str):
        name, at = density, _substitution(density, parameter)
    elif callable(density):
        name, at = "the family", density
    else:
        raise InputError("A family is a formula, a name such as 't(nu)', or a function.")
    return written(
        lambda: family.examine_family(name, parameter, at, start, stop, points), out, FAMILY_RECORD
    )


def _substitution(text: str, parameter: str) -> Callable[[float], str]:
    word = re.compile(rf"\b{re.escape(str(parameter))}\b(?!\s*\()")
    if parameter == "x" or not str(parameter).isidentifier() or not word.search(text):
        raise InputError(f"{parameter!r} is not a parameter of {text!r}.")
    return lambda value: word.sub(f"({value:.15g})" if value < 0 else f"{value:.15g}", text)
