"""Over repeated data sets, is an estimator as accurate as it should be?"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import scipy
from numpy.random import Generator

from symbvm.errors import InputError
from symbvm.testing.binomial import binomial_p_value
from symbvm.testing.procedure import (
    FALSE_ALARM,
    Comparison,
    Result,
    Seed,
    Values,
    columns,
    compare,
    scalars,
    sequential,
)
from symbvm.testing.slopes import fit_slope, require_ordered

# In standard deviations at the bound. A count at 1.5 says most about a normal variance.
_RADII = (0.7, 1.5, 2.5)


def check_coverage(
    covers: Callable[[Generator], Values],
    level: float = 0.95,
    *,
    tolerance: float = 0.0,
    size: int = 1000,
    seed: Seed = None,
    false_alarm: float = FALSE_ALARM,
) -> Result:
    """Test that intervals cover with a probability within `tolerance` of `level`.

    `covers(rng)` simulates a data set and says whether the interval holds the truth: one boolean,
    an array of them, or a mapping from names to either.
    """
    if not (0 < level < 1 and tolerance >= 0):
        raise InputError(f"Need 0 < level < 1 and tolerance >= 0, not {level} and {tolerance}.")

    def experiment(rng: Generator, size: int) -> Iterator[Comparison]:
        for name, hit in _replicate(covers, rng, size, "interval").items():
            if not np.isin(hit, (0, 1)).all():
                raise InputError(f"covers must return booleans, and {name} is not one.")
            nearest = float(np.clip(hit.mean(), level - tolerance, level + tolerance))
            yield compare(f"{name} covers", hit.sum(), size, nearest)

    return sequential("Coverage", experiment, size, seed, false_alarm)


def check_efficiency(
    error: Callable[[Generator], Values],
    bound: Values,
    *,
    tolerance: float = 0.1,
    size: int = 2000,
    seed: Seed = None,
    false_alarm: float = FALSE_ALARM,
) -> Result:
    """Test that an estimator is as concentrated about the truth as the information bound allows.

    `error(rng)` simulates a data set and gives the estimate minus the truth: one number, an array,
    or a mapping from names to either. `bound` is the least variance at that sample size, such as
    1 / (n I): one for all, or in the form of the errors. The errors must be small as often as
    centred normal ones are whose variance is within a factor 1 + `tolerance` of the bound.
    Beating the bound fails too, as it shows a wrong bound or a leak of the truth.
    """
    bounds = scalars(bound, "error")
    if not (all(0 < each < np.inf for each in bounds.values()) and 0 <= tolerance < np.inf):
        raise InputError(
            f"Need a finite bound > 0 and tolerance >= 0, not {bound!r} and {tolerance}."
        )

    def experiment(rng: Generator, size: int) -> Iterator[Comparison]:
        errors = _replicate(error, rng, size, "error")
        variances = dict.fromkeys(errors, bounds["error"]) if [*bounds] == ["error"] else bounds
        if variances.keys() != errors.keys():
            raise InputError(f"The bound is for {[*bounds]}, but the errors are {[*errors]}.")
        for name, values in errors.items():
            for radius in _RADII:
                yield _concentration(name, values / np.sqrt(variances[name]), radius, tolerance)

    return sequential("Efficiency", experiment, size, seed, false_alarm)


def check_rate(
    error: Callable[[Generator, Any], Values],
    sizes: Sequence[float] | np.ndarray,
    power: float = -0.5,
    *,
    tolerance: float = 0.1,
    size: int = 400,
    seed: Seed = None,
    false_alarm: float = FALSE_ALARM,
) -> Result:
    """Test that an error is of the order n^`power`, along three or more `sizes` n.

    `error(rng, n)` gives the error of one run at size n, in any form that `check_efficiency` takes.
    The log-log slope of its geometric mean, over `size` runs at each n, must be within `tolerance`
    of `power`. Logarithms have light tails even if the errors have no mean. The level is nominal:
    it takes the slope to be normal.
    """
    if len(sizes) < 3 or size < 30:
        raise InputError(f"Need at least 3 sizes and size >= 30, not {len(sizes)} and {size}.")
    require_ordered(sizes)
    if not (np.isfinite(power) and 0 < tolerance < np.inf):
        raise InputError(f"Need a finite power and tolerance > 0, not {power} and {tolerance}.")

    def at(n: float, rng: Generator) -> Values:
        return error(rng, n)

    def experiment(rng: Generator, size: int) -> Iterator[Comparison]:
        rungs = [_replicate(partial(at, n), rng, size, "error") for n in sizes]
        if any(rung.keys() != rungs[0].keys() for rung in rungs):
            raise InputError("The errors must have the same names and shapes at every size.")
        for name in rungs[0]:
            errors = np.array([rung[name] for rung in rungs])
            yield _decay(name, np.asarray(sizes, float), errors, power, tolerance)

    return sequential("Rate", experiment, size, seed, false_alarm)


def _replicate(
    simulate: Callable[[Generator], Values], rng: Generator, size: int, unnamed: str
) -> dict[str, np.ndarray]:
    return columns([scalars(simulate(rng), unnamed) for _ in range(size)])


def _concentration(name: str, standard: np.ndarray, radius: float, tolerance: float) -> Comparison:
    """Count the errors within `radius`, and give the normal variance that has such a share."""
    hits = int(np.sum(np.abs(standard) <= radius))
    with np.errstate(divide="ignore"):
        ratio = float(radius**2 / (2 * scipy.special.erfinv(hits / standard.size) ** 2))
    nearest = float(np.clip(ratio, 1 / (1 + tolerance), 1 + tolerance))
    chance = scipy.special.erf(radius / np.sqrt(2 * nearest))
    event = f"{name} within {radius} √bound in {hits / standard.size:.1%} of runs"
    p_value = binomial_p_value(hits, standard.size, chance)
    return Comparison(event, ratio, nearest, p_value, "implied variance / bound")


def _decay(
    name: str, sizes: np.ndarray, errors: np.ndarray, power: float, tolerance: float
) -> Comparison:
    """Hold the slope of `errors`, shaped (size, run), to the band about `power`."""
    if not np.all(np.isfinite(errors) & (errors != 0)):
        raise InputError(f"{name} is zero or infinite in some runs, so it has no logarithm.")
    logs = np.log(np.abs(errors))
    noise = logs.std(axis=1, ddof=1) / np.sqrt(logs.shape[1])
    slope = fit_slope(np.log(sizes), logs.mean(axis=1), noise, FALSE_ALARM)
    if slope.error > tolerance:
        raise InputError(
            f"The slope of {name} has a standard error of {slope.error:.2g}, above the tolerance,"
            " so a wrong rate could pass. Spread the sizes further, or raise size."
        )
    nearest = float(np.clip(slope.estimate, power - tolerance, power + tolerance))
    gap = abs(slope.estimate - nearest)
    with np.errstate(divide="ignore"):  # errors that are not random leave no doubt
        p_value = float(scipy.special.erfc(gap / np.sqrt(2) / slope.error)) if gap else 1.0
    first, last = np.exp(logs.mean(axis=1)[[0, -1]])
    event = f"|{name}| from {first:.3g} at n = {sizes[0]:g} to {last:.3g} at {sizes[-1]:g}"
    return Comparison(event, slope.estimate, nearest, p_value, "log-log slope")
