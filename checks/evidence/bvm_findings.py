"""The findings of a simulation of a Bernstein-von Mises theorem.

They rest on the same tests as `symbvm.testing.check_bvm`. Each is given the smallest `error` that
it must reject, and allows a part of it for what a finite size adds.
"""

import math
from collections.abc import Iterable, Sequence

from symbvm.checks.engine.findings import FALSE_ALARM, Finding, Method
from symbvm.testing import limit_tests
from symbvm.testing.limit_exhibits import measurement_table
from symbvm.testing.limit_tests import Measurement, SampleSize

# The theorems hold in probability, so a few data sets may be far off, as is one whose short chain
# has yet to find a component. This share at each end is left out of the mean variance.
TRIM = 0.1
# Of the error. By symmetry the centre has no bias at any size, so it needs little allowance.
CENTRE_ALLOWANCE = 1 / 5


def variance_is_stated(subject: str, size: SampleSize, error: float) -> Finding:
    """In every direction. A variance wrong by the share `error`, either way, is rejected."""
    label = f"{subject}, the posterior's variance is within {error:.0%} of the limit's"
    return _together(label, size, limit_tests.variances(size, math.sqrt(1 + error) - 1, TRIM))


def centre_is_stated(subject: str, size: SampleSize, error: float) -> Finding:
    label = f"{subject}, the posterior's centre is on average within {error:g} sd of the limit's"
    return _together(label, size, limit_tests.shifts(size, CENTRE_ALLOWANCE * error, error))


def centre_is_in_scale(subject: str, size: SampleSize, error: float) -> Finding:
    label = rf"{subject}, the multiple of $\Delta_n$ that fits the centre is within {error:g} of 1"
    return _together(label, size, [limit_tests.stretch(size, CENTRE_ALLOWANCE * error, error)])


def centre_is_steady(subject: str, size: SampleSize, error: float) -> Finding:
    """A centre that misses at random, by a root mean square of `error` sds, is rejected."""
    label = (
        f"{subject}, the root mean square gap between the centres is under {error:g} sd, so the "
        f"posterior mean's MSE is within {error**2:.0%} of the information bound"
    )
    return _together(label, size, [limit_tests.scatter(size, error / 2)])


def distance_falls(subject: str, sizes: Sequence[SampleSize]) -> Finding:
    first, *_, last = sizes
    label = f"{subject}, the total variation between the posterior and its limit falls"
    slope = limit_tests.fall(sizes)
    start, end = (size.departures.distance.mean() for size in (first, last))
    fall = f"It goes from {start:.3f} at {first.rows:,} observations to {end:.3f} at {last.rows:,}."
    low, high = slope.interval(FALSE_ALARM)
    rate = (
        f"That is in proportion to $n^{{{slope.value:.2f}}}$. The confidence interval for the "
        f"power is {low:.2f} to {high:.2f}. To pass, it must lie below 0 and reach down to "
        f"{limit_tests.SLOWEST_FALL}."
    )
    return Finding(
        label, slope.holds(FALSE_ALARM), Method.SIMULATION, f"{fall} {rate}", FALSE_ALARM
    )


def _together(label: str, size: SampleSize, measurements: Iterable[Measurement]) -> Finding:
    """The detail gives the measurement that is furthest off. A table has them all."""
    every = list(measurements)
    level = FALSE_ALARM / len(every)
    verdicts = [each.holds(level) for each in every]
    holds = False if False in verdicts else None if None in verdicts else True
    worst = max(every, key=lambda each: (each.holds(level) is holds, _offset(each)))
    table = measurement_table(f"At {size.rows:,} observations", every, level)
    name, value, interval, allowed = table.rows[every.index(worst)]
    detail = (
        f"Over {size.data_sets} data sets of {size.rows:,} observations, the {name} is {value}, "
        f"with the confidence interval {interval}. A finite size is allowed a value of {allowed}, "
        f"and the interval {'misses' if holds is False else 'reaches'} that range."
    ) + f" Of the {len(every)} directions tested, this is the furthest off." * (len(every) > 1)
    return Finding(label, holds, Method.SIMULATION, detail, FALSE_ALARM, [table] * (len(every) > 1))


def _offset(measurement: Measurement) -> float:
    return abs(measurement.value - sum(measurement.allowed) / 2)
