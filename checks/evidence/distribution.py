"""Monte Carlo output against what the theory says of its law.

Each finding is a test at level `FALSE_ALARM`: it fails when its confidence interval excludes the
statement. Passing shows little if the interval is wide, so the detail gives the smallest error that
the interval rejects, and a half-width above `resolution` leaves the finding undecided.

A one-sided bound holds when the whole interval obeys it. A bound that may be attained can never be
shown so. It holds only to within a `resolution`, which the caller must then give.
"""

from collections.abc import Callable, Mapping, Sequence
from math import inf
from typing import Literal, get_args

import numpy as np
import scipy
from numpy.typing import ArrayLike

from symbvm.checks.engine.findings import FALSE_ALARM, Finding, Method
from symbvm.checks.evidence.tails import mean_interval
from symbvm.checks.studies.runner import Measure
from symbvm.errors import InputError
from symbvm.exhibits import Exhibit, Numbers, Plot, Series, Table
from symbvm.testing.binomial import binomial_interval, cell_probabilities

Relation = Literal["=", "<=", ">="]
BATCHES = 40
_PLOTTED_QUANTILES = 100
_LEVEL = f"{100 * (1 - FALSE_ALARM):g}%"


def mean_is(
    label: str,
    draws: ArrayLike,
    value: ArrayLike,
    relation: Relation = "=",
    *,
    chain: bool = False,
    names: Sequence[str] = (),
    resolution: float = inf,
) -> Finding:
    """The mean of `draws`, shaped (draw,) or (draw, quantity), stands in `relation` to `value`.

    Student's test, with the level shared among the quantities. The level is nominal, and a tail too
    heavy for the sample leaves the interval open on that side: see `tails`. Independent draws of 0
    and 1 get the exact binomial test. The draws of a `chain` are averaged in `BATCHES` batches,
    each of which must be far longer than the chain's memory.
    """
    sample = np.atleast_1d(np.asarray(draws, float))
    if len(sample) < (BATCHES if chain else 2):
        raise InputError(f"{len(sample)} draws are too few to give a standard error.")
    sample = sample.reshape(len(sample), -1)
    level = FALSE_ALARM / sample.shape[1]
    with np.errstate(all="ignore"):  # an infinite draw leaves its interval undefined
        means = batch_means(sample) if chain else sample
        estimate = means.mean(axis=0)
        if not chain and np.isin(sample, (0, 1)).all():
            low, high = binomial_interval(sample.sum(axis=0), np.array(len(sample)), level)
        else:
            low, high = mean_interval(sample, means, level)
    return _compare(label, estimate, low, high, value, relation, names, resolution)


def batch_means(chain: np.ndarray) -> np.ndarray:
    """The means of `BATCHES` equal stretches, which count as independent."""
    return chain[len(chain) % BATCHES :].reshape(BATCHES, -1, *chain.shape[1:]).mean(axis=1)


def critical_value(comparisons: int, degrees: float = inf) -> float:
    """In standard errors, the half-width of each of several simultaneous intervals."""
    return float(-scipy.special.stdtrit(degrees, FALSE_ALARM / (2 * comparisons)))


def estimate_is(
    label: str,
    estimate: ArrayLike,
    error: ArrayLike,
    value: ArrayLike,
    relation: Relation = "=",
    *,
    degrees: float = inf,
    names: Sequence[str] = (),
    resolution: float = inf,
) -> Finding:
    """What is estimated, with standard error `error`, stands in `relation` to `value`.

    Each may be a number or a vector. `degrees` are the standard error's degrees of freedom.
    """
    centre = np.atleast_1d(np.asarray(estimate, float))
    reach = critical_value(centre.size, degrees) * np.asarray(error, float)
    return _compare(
        label, centre, centre - reach, centre + reach, value, relation, names, resolution
    )


def lies_within(
    label: str,
    measures: Mapping[str, Measure],
    low: float = -inf,
    high: float = inf,
    *,
    degrees: float = inf,
) -> Finding:
    """Each quantity lies between `low` and `high`.

    This holds only if every simultaneous interval lies inside, and fails if one lies outside.
    """
    value, error = np.array(list(measures.values()), dtype=float).T
    reach = critical_value(len(measures), degrees) * error
    intervals = [
        f"{name} is {v:z.4f} ± {r:.4f}" for name, v, r in zip(measures, value, reach, strict=True)
    ]
    kind = "These are simultaneous confidence intervals"
    kind = kind if len(measures) > 1 else "That is a confidence interval"
    return _finding(
        label,
        rejected=np.any((value + reach < low) | (high < value - reach)),
        sharp=np.all((low < value - reach) & (value + reach < high)),
        detail=f"{'; '.join(intervals)}. {kind}, at the level {_LEVEL}.",
        exhibits=(),
    )


def proportion_is(
    label: str,
    successes: ArrayLike,
    trials: ArrayLike,
    value: ArrayLike,
    relation: Relation = "=",
    *,
    names: Sequence[str] = (),
    resolution: float = inf,
) -> Finding:
    """The chance of success in independent trials stands in `relation` to `value`.

    Each may be a number or a vector. The intervals are Clopper and Pearson's, with the level
    shared among them, so the level is exact or conservative.
    """
    hits, total = np.broadcast_arrays(np.atleast_1d(successes), trials)
    low, high = binomial_interval(hits, total, FALSE_ALARM / hits.size)
    return _compare(label, hits / total, low, high, value, relation, names, resolution)


def frequencies_are(
    label: str,
    counts: Numbers,
    probabilities: Numbers,
    *,
    names: Sequence[str] = (),
    resolution: float = inf,
) -> Finding:
    """Independent draws, counted by cell, have the given cell probabilities.

    Cells are tested one by one, since the chi-squared law is a poor guide this far into its tail.
    For a chain, give `mean_is` the indicators of the cells instead.
    """
    chances = cell_probabilities(probabilities)
    if len(counts) != len(chances):
        raise InputError("Give one probability for each count.")
    return proportion_is(label, counts, np.sum(counts), chances, names=names, resolution=resolution)


def sample_follows(
    label: str,
    sample: Numbers,
    cdf: Callable[[np.ndarray], np.ndarray],
    *,
    resolution: float = inf,
) -> Finding:
    """Independent draws have the continuous distribution function `cdf`.

    Kolmogorov's distance is held to the Dvoretzky-Kiefer-Wolfowitz bound with Massart's constant,
    which is valid at every sample size.
    """
    ordered = np.sort(np.asarray(sample, float))
    n = ordered.size
    if n == 0:
        raise InputError("The sample is empty.")
    expected, observed = cdf(ordered), np.arange(1, n + 1) / n
    distance = np.max(np.maximum(observed - expected, expected - observed + 1 / n))
    limit = np.sqrt(np.log(2 / FALSE_ALARM) / (2 * n))
    shown = slice(None, None, max(1, n // _PLOTTED_QUANTILES))
    curves = [
        Series("sample", ordered[shown], observed[shown]),
        Series("stated law", ordered[shown], expected[shown], "reference"),
    ]
    caption = f"The curves are those of {n:,} draws and of the law in this statement. {label}."
    return _finding(
        label,
        rejected=distance > limit,
        sharp=np.isfinite(distance) and limit <= resolution,
        detail=f"On {n:,} draws, the two distribution functions differ by at most {distance:.3g}, "
        f"and chance allows {limit:.3g}."
        + _smallest_error(distance + limit)
        * bool(distance <= limit),
        exhibits=[Plot("Distribution function", "value", "probability", curves, caption=caption)],
    )


def _compare(
    label: str,
    estimate: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    value: ArrayLike,
    relation: Relation,
    names: Sequence[str],
    resolution: float,
) -> Finding:
    """Hold simultaneous confidence intervals to the stated values."""
    if relation not in get_args(Relation):
        raise InputError(f"The relation must be one of {get_args(Relation)}, not {relation!r}.")
    stated = np.broadcast_to(np.asarray(value, float), estimate.shape)
    above, below = low > stated, high < stated
    excluded = {"=": above | below, "<=": above, ">=": below}[relation]
    sign = {"=": "", "<=": "at most ", ">=": "at least "}[relation]
    names = names or [str(i + 1) for i in range(estimate.size)]
    rows = [
        (name, f"{mid:.5g}", f"[{lo:.5g}, {hi:.5g}]", f"{sign}{target:.5g}")
        for name, mid, lo, hi, target in zip(names, estimate, low, high, stated, strict=True)
    ]
    exhibits = []
    if len(rows) == 1:
        detail = "The estimate is {1}, with the confidence interval {2}. The stated value is {3}."
        detail = detail.format(*rows[0])
    else:
        detail = f"{excluded.sum()} of {len(rows)} simultaneous intervals exclude the statement."
        marked = [(int(row), 3) for row in np.flatnonzero(excluded)]
        columns = ("Quantity", "Estimate", "Interval", "Stated")
        exhibits.append(Table("Estimates and stated values", columns, rows, marked))
    if excluded.any():
        return _finding(label, True, False, detail, exhibits)

    # How far from the statement the truth may yet be.
    over, under = high - stated, stated - low
    slack = {"=": np.maximum(over, under), "<=": over, ">=": under}[relation]
    narrow = np.isfinite(slack) & (high - low <= 2 * resolution)
    sharp = np.all((slack <= 0) | narrow & (relation == "=" or resolution < inf))
    if np.isinf(slack).any():
        detail += " The draws have a tail too heavy for a sample of this size to bound their mean."
    elif np.isfinite(slack).all():
        detail += _smallest_error(slack.max())
    if not sharp and relation != "=" and resolution == inf and np.isfinite(slack).all():
        detail += " The bound is not shown to hold. Draw more or, if it may be attained, give a "
        detail += "resolution."
    return _finding(label, False, sharp, detail, exhibits)


def _smallest_error(size: float) -> str:
    if size <= 0:
        return " The interval lies wholly within the stated bound."
    return f" An error of more than {size:.2g} in the statement is rejected."


def _finding(
    label: str,
    rejected: bool | np.bool_,
    sharp: bool | np.bool_,
    detail: str,
    exhibits: Sequence[Exhibit],
) -> Finding:
    holds = False if rejected else True if sharp else None
    return Finding(label, holds, Method.SIMULATION, detail, FALSE_ALARM, exhibits)
