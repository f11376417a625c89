"""Orders of magnitude: the log-log slope of a quantity along a ladder of sizes.

A finding compares an interval for the limiting slope with a band of half-width `tolerance` about
the claimed power. It holds if the interval lies inside the band, fails if it lies outside, and is
undecided otherwise, so a ladder that is noisy or still bending never passes. The band absorbs
pre-asymptotic bias too small to detect. It also sets what a ladder can resolve: powers closer
than the tolerance, and logarithmic factors, are not told apart. No ladder sees past its last rung,
so choose sizes at which the leading term has overtaken the others.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from math import inf
from typing import Self

import numpy as np

from symbvm.checks.engine.findings import FALSE_ALARM, Finding, Method
from symbvm.checks.evidence.distribution import critical_value
from symbvm.checks.studies.runner import Measure
from symbvm.errors import InputError
from symbvm.exhibits import Numbers, Plot, Series
from symbvm.testing.slopes import Slope, fit_slope, require_ordered

FEWEST_RUNGS = 5
# Under half the gap between neighbouring powers of √n.
TOLERANCE = 0.2


@dataclass(frozen=True)
class Ladder:
    """Positive values at sizes ordered towards the limit: rising to infinity or falling to zero.

    `errors` are the standard errors of Monte Carlo values, independent between rungs; without
    them the values count as exact. The names label the plot's axes, in plain Unicode.
    """

    sizes: Numbers
    values: Numbers
    errors: Numbers | None = None
    size_name: str = "n"
    value_name: str = "value"

    def __post_init__(self) -> None:
        if len(self.sizes) < FEWEST_RUNGS:
            raise InputError(f"A ladder needs at least {FEWEST_RUNGS} sizes.")
        require_ordered(self.sizes)
        if any(len(c) != len(self.sizes) for c in (self.values, self.errors) if c is not None):
            raise InputError("A ladder needs one value, and one error if any, for each size.")

    @classmethod
    def of_means(
        cls,
        sizes: Numbers,
        samples: Iterable[Numbers],
        size_name: str = "n",
        value_name: str = "value",
    ) -> Self:
        """The means of independent replications, one sample for each size."""
        means = [Measure.mean(np.asarray(sample, float).ravel()) for sample in samples]
        values, errors = np.reshape(means, (-1, 2)).T
        return cls(sizes, values, errors, size_name, value_name)

    @property
    def rising(self) -> bool:
        return bool(self.sizes[-1] > self.sizes[0])

    def slope(self) -> Slope | None:
        """The least-squares slope over the last two thirds of the rungs.

        None if a fitted value cannot be told from zero, and so has no logarithm.
        """
        fitted = slice(len(self.sizes) // 3, None)
        values = np.asarray(self.values, float)[fitted]
        errors = np.zeros_like(values) if self.errors is None else np.asarray(self.errors)[fitted]
        if not np.all(np.isfinite(values) & (values > critical_value(1) * errors)):
            return None
        sizes = np.asarray(self.sizes, float)[fitted]
        return fit_slope(np.log(sizes), np.log(values), errors / values, FALSE_ALARM)

    def plot(self, power: float | None = None) -> Plot:
        """The ladder, with bars of two standard errors and a line of slope `power`."""
        sizes, values = np.asarray(self.sizes, float), np.asarray(self.values, float)
        bars = None if self.errors is None else 2 * np.asarray(self.errors)
        series = [Series(self.value_name, sizes, values, "points", bars)]
        if power is not None:
            line = values[-1] * (sizes / sizes[-1]) ** power
            series.append(Series(f"slope {power:.3g}", sizes, line, "reference"))
        title = f"{self.value_name} against {self.size_name}"
        log_y = bool(np.all(values > 0))
        return Plot(title, self.size_name, self.value_name, series, log_x=True, log_y=log_y)


def has_rate(label: str, ladder: Ladder, power: float, tolerance: float = TOLERANCE) -> Finding:
    """The value is of the exact order size^power."""
    return _slope_within(label, ladder, power - tolerance, power + tolerance, power)


def is_big_o(label: str, ladder: Ladder, power: float, tolerance: float = TOLERANCE) -> Finding:
    """The value is O(size^power): in the limit it is that small, or smaller."""
    band = (-inf, power + tolerance) if ladder.rising else (power - tolerance, inf)
    return _slope_within(label, ladder, *band, power)


def stays_bounded(label: str, ladder: Ladder, tolerance: float = TOLERANCE) -> Finding:
    """The value is O(1)."""
    return is_big_o(label, ladder, 0, tolerance)


def tends_to_zero(label: str, ladder: Ladder, tolerance: float = TOLERANCE) -> Finding:
    """The value falls, at a power of at least `tolerance`: a slower fall counts as none."""
    band = (-inf, -tolerance) if ladder.rising else (tolerance, inf)
    return _slope_within(label, ladder, *band, None)


def _slope_within(
    label: str, ladder: Ladder, low: float, high: float, power: float | None
) -> Finding:
    exact = ladder.errors is None
    method, false_alarm = (Method.NUMERIC, 0.0) if exact else (Method.SIMULATION, FALSE_ALARM)
    exhibits = [ladder.plot(power)]
    slope = ladder.slope()
    if slope is None:
        detail = "No slope: a value is not finite, or cannot be told from zero."
        return Finding(label, None, method, detail, false_alarm, exhibits)

    inside = low <= slope.low and slope.high <= high
    outside = slope.high < low or high < slope.low
    noise = "" if exact else f" (standard error {slope.error:.2g})"
    detail = (
        f"From {ladder.values[0]:.3g} at {ladder.size_name} = {ladder.sizes[0]:g} "
        f"to {ladder.values[-1]:.3g} at {ladder.sizes[-1]:g}. "
        f"Log-log slope {slope.estimate:.3f}{noise}, within [{slope.low:.3f}, {slope.high:.3f}]; "
        f"the statement needs {_describe_band(low, high)}."
    )
    return Finding(
        label, inside if inside or outside else None, method, detail, false_alarm, exhibits
    )


def _describe_band(low: float, high: float) -> str:
    if low == -inf:
        return f"at most {high:.3g}"
    return f"at least {low:.3g}" if high == inf else f"{low:.3g} to {high:.3g}"
