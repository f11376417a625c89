"""Orders of magnitude: where a quantity, divided by the power claimed, heads along a ladder.

Exact values are extrapolated, which tells a power of the logarithm from a constant. Monte Carlo
values give an interval for the log-log slope, and pass only if it is narrow enough to exclude a
factor of log n. A ladder that cannot show the answer leaves it undecided. No ladder sees past its
last rung, so choose sizes at which the leading term has overtaken the others.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from symbvm.checks.engine.findings import FALSE_ALARM, Finding, Method
from symbvm.checks.evidence.distribution import critical_value
from symbvm.checks.studies.runner import Measure
from symbvm.errors import InputError
from symbvm.exhibits import Numbers, Plot, Series
from symbvm.symbolic.proof.orders import Fate, fate_of
from symbvm.testing.slopes import Slope, fit_slope, require_ordered

FEWEST_RUNGS = 5
# The widest error in the power that a Monte Carlo ladder may leave open, and still pass.
TOLERANCE = 0.2
_ROUNDING = 1e-9
_EXTRAPOLATED = "The slopes between rungs were extrapolated, allowing for a power of the logarithm."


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
        caption = "The values on which this finding rests." + (
            "" if bars is None else " Each bar reaches two standard errors either way."
        )
        axes = (self.size_name, self.value_name)
        return Plot(title, *axes, series, log_x=True, log_y=log_y, caption=caption)


def has_rate(label: str, ladder: Ladder, power: float, tolerance: float = TOLERANCE) -> Finding:
    """The value is of the exact order size^power, with no logarithmic factor.

    `tolerance` is the widest error in the power that Monte Carlo values may leave open. Exact
    values need none.
    """
    outcomes = {Fate.LEVELS: True, Fate.GROWS: False, Fate.VANISHES: False}
    return _finding(label, ladder, power, tolerance, outcomes)


def is_big_o(label: str, ladder: Ladder, power: float, tolerance: float = TOLERANCE) -> Finding:
    """The value is O(size^power): in the limit it is that small, or smaller."""
    outcomes = {Fate.LEVELS: True, Fate.VANISHES: True, Fate.FALLS: True, Fate.GROWS: False}
    return _finding(label, ladder, power, tolerance, outcomes)


def stays_bounded(label: str, ladder: Ladder, tolerance: float = TOLERANCE) -> Finding:
    """The value is O(1)."""
    return is_big_o(label, ladder, 0, tolerance)


def tends_to_zero(label: str, ladder: Ladder, tolerance: float = TOLERANCE) -> Finding:
    """The value falls to zero, however slowly."""
    outcomes = {Fate.VANISHES: True, Fate.LEVELS: False, Fate.HOLDS_UP: False, Fate.GROWS: False}
    return _finding(label, ladder, None, tolerance, outcomes)


def _finding(
    label: str, ladder: Ladder, power: float | None, tolerance: float, outcomes: dict[Fate, bool]
) -> Finding:
    is_exact = ladder.errors is None
    sizes, values, n = ladder.sizes, ladder.values, ladder.size_name
    detail = (
        f"The value goes from {values[0]:.3g} at {n} = {sizes[0]:g} "
        f"to {values[-1]:.3g} at {n} = {sizes[-1]:g}."
    )
    if is_exact:
        fate, route = _exact_fate(ladder, float(power or 0)), _EXTRAPOLATED
    else:
        fate, route = _noisy_fate(ladder, float(power or 0), tolerance)
    if slope := ladder.slope():
        noise = "" if is_exact else f", with a standard error of {slope.error:.2g}"
        detail += f" Its slope on logarithmic axes is {slope.estimate:.3f}{noise}."
    subject = f"Divided by {n} to the power {float(power):.3g}, it" if power else "It"
    return Finding(
        label,
        outcomes.get(fate),
        Method.NUMERIC if is_exact else Method.SIMULATION,
        f"{detail} {subject} {fate.value}.",
        0.0 if is_exact else FALSE_ALARM,
        [ladder.plot(None if power is None else float(power))],
        route=route,
    )


def _exact_fate(ladder: Ladder, power: float) -> Fate:
    values, logs = np.abs(np.asarray(ladder.values, float)), np.log(np.asarray(ladder.sizes, float))
    # An exponential leaves the range of floats.
    if values[-1] == 0 and values[-2] <= 1e-20 * values[0]:
        return Fate.VANISHES
    if values[-1] == np.inf and values[-2] >= 1e20 * values[0]:
        return Fate.GROWS
    start = max(np.flatnonzero(~np.isfinite(values) | (values == 0)), default=-1) + 1
    if len(values) - start < FEWEST_RUNGS:
        return Fate.UNCLEAR
    logs, values = logs[start:], values[start:]
    return fate_of(logs if ladder.rising else -logs, np.log(values) - power * logs)


def _noisy_fate(ladder: Ladder, power: float, tolerance: float) -> tuple[Fate, str]:
    if (slope := ladder.slope()) is None:
        return Fate.UNCLEAR, "No slope was fitted, as a value cannot be told from zero."
    sign = 1 if ladder.rising else -1
    low, centre, high = sorted(sign * (s - power) for s in (slope.low, slope.estimate, slope.high))
    fitted = np.asarray(ladder.sizes, float)[len(ladder.sizes) // 3 :]
    # A factor of log n adds 1/log n to the slope.
    widest = min(tolerance, 1 / max(abs(np.log(fitted).mean()), 1))
    route = f"The slope in the limit is estimated to lie from {slope.low:.3f} to {slope.high:.3f}."
    # The interval is doubled, for a bend that its noise may hide.
    if centre + 2 * (low - centre) > _ROUNDING:
        return Fate.GROWS, route
    if centre + 2 * (high - centre) < -_ROUNDING:
        return Fate.VANISHES, route
    if -widest <= low and high <= widest:
        least = 1.5 * (high - low)
        return Fate.LEVELS, f"{route} A power that is wrong by {least:.2g} or more would be seen."
    route += f" It takes an error below {widest:.2g} to tell the power from a neighbouring one."
    if high <= widest:
        return Fate.FALLS, route
    return Fate.HOLDS_UP if low >= -widest else Fate.UNCLEAR, route
