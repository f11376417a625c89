"""Place a plot's marks in an SVG frame, for the template to draw.

The page holds scores of plots, which follow its light, dark and print styles. So they are bare SVG
styled by the page, which also draws them in a millisecond each.
"""

import math
from dataclasses import dataclass

import numpy as np

from symbvm.exhibits import Plot, Series

WIDTH, HEIGHT = 420, 270
LEFT, RIGHT, TOP, BOTTOM = 66, 406, 10, 226
PADDING = 0.04
MOST_TICKS = 7
FEW_POINTS, MOST_POINTS = 12, 5000
GREATEST = 1e300  # beyond this, the length of an axis could overflow
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


@dataclass(frozen=True)
class Axis:
    """A map from data to pixels. On a log axis, `low` and `high` are powers of ten."""

    low: float
    high: float
    log: bool
    start: float
    end: float

    @classmethod
    def spanning(cls, values: np.ndarray, log: bool, start: float, end: float) -> "Axis":
        scaled = _scaled(values, log)
        scaled = scaled[np.isfinite(scaled)]
        low, high = (scaled.min(), scaled.max()) if scaled.size else (0.0, 0.0)
        size = max(abs(low), abs(high))
        is_flat = high - low <= 1e-9 * size
        margin = (0.5 if log else 0.1 * size or 1.0) if is_flat else PADDING * (high - low)
        return cls(low - margin, high + margin, log, start, end)

    def pixels(self, values: np.ndarray) -> np.ndarray:
        """NaN or infinite where a value has no place on the axis."""
        share = (_scaled(values, self.log) - self.low) / (self.high - self.low)
        return self.start + share * (self.end - self.start)

    def ticks(self) -> list[tuple[float, str]]:
        values = (_log_ticks if self.log else _round_ticks)(self.low, self.high)
        places = self.pixels(np.array(values)).round(1).tolist()
        return list(zip(places, _labels(values), strict=True))


@dataclass(frozen=True)
class Curve:
    """A series in pixels. `look` numbers its colour and dash; `line` and `bars` are SVG paths."""

    label: str
    style: str
    look: int
    line: str
    bars: str
    points: list[tuple[float, float]]

    @property
    def dotted(self) -> bool:
        """Whether to mark each point: a line through few of them is marked too."""
        return self.style == "points" or (self.style == "line" and len(self.points) <= FEW_POINTS)


@dataclass(frozen=True)
class Figure:
    """A plot in pixels. `omitted` counts the values that have no place on its axes.

    A series of more than `MOST_POINTS` is `thinned` evenly, to keep the page small.
    """

    x: Axis
    y: Axis
    curves: list[Curve]
    omitted: int
    thinned: bool
    width: int = WIDTH
    height: int = HEIGHT


def figure(plot: Plot) -> Figure | None:
    """None if a series is malformed, which should not cost a long run its report."""
    try:
        columns = [_columns(series) for series in plot.series]
    except (TypeError, ValueError):
        return None
    strides = [max(1, math.ceil(data.shape[1] / MOST_POINTS)) for data in columns]
    columns = [data[:, ::stride] for data, stride in zip(columns, strides, strict=True)]
    x, y, error = np.hstack([np.empty((3, 0)), *columns])
    x_axis = Axis.spanning(x, plot.log_x, LEFT, RIGHT)
    y_axis = Axis.spanning(np.hstack([y, y - error, y + error]), plot.log_y, BOTTOM, TOP)
    curves = [
        _curve(series, look, data, x_axis, y_axis)
        for look, (series, data) in enumerate(zip(plot.series, columns, strict=True))
    ]
    omitted = x.size - sum(len(curve.points) for curve in curves)
    return Figure(x_axis, y_axis, curves, omitted, thinned=any(stride > 1 for stride in strides))


def _columns(series: Series) -> np.ndarray:
    """The rows x, y and error."""
    error = 0.0 if series.error is None else series.error
    return np.array(np.broadcast_arrays(series.x, series.y, error), dtype=float).reshape(3, -1)


def _curve(series: Series, look: int, data: np.ndarray, x_axis: Axis, y_axis: Axis) -> Curve:
    x, y, error = data
    across, up = x_axis.pixels(x).round(1), y_axis.pixels(y).round(1)
    # A bar that reaches zero on a log axis runs to the edge of the frame.
    feet = np.nan_to_num(y_axis.pixels(y - error), nan=BOTTOM).clip(TOP, BOTTOM)
    heads = np.nan_to_num(y_axis.pixels(y + error), nan=TOP).clip(TOP, BOTTOM)
    placed = np.isfinite(across) & np.isfinite(up)
    shown = np.flatnonzero(placed)
    line = "".join(f"{'L' if i and placed[i - 1] else 'M'}{across[i]:g} {up[i]:g}" for i in shown)
    bars = "".join(f"M{across[i]:g} {feet[i]:.1f}V{heads[i]:.1f}" for i in shown if error[i] > 0)
    points = list(zip(across[shown].tolist(), up[shown].tolist(), strict=True))
    return Curve(series.label, series.style, look, line, bars, points)


def _scaled(values: np.ndarray, log: bool) -> np.ndarray:
    values = np.where(np.abs(values) <= GREATEST, values, np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.log10(values) if log else values


def _round_ticks(low: float, high: float) -> list[float]:
    """The multiples, between `low` and `high`, of 1, 2 or 5 times a power of ten."""
    least = (high - low) / MOST_TICKS
    power = 10.0 ** math.floor(math.log10(least))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)
    return [i * step for i in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _log_ticks(low: float, high: float) -> list[float]:
    """Round values between 10^low and 10^high."""
    if high - low < 1:
        return _round_ticks(10**low, 10**high)
    if high - low < 2.5:
        powers = range(math.floor(low), math.ceil(high))
        values = (factor * 10.0**power for power in powers for factor in (1, 2, 5))
        return [value for value in values if low <= math.log10(value) <= high]
    stride = math.ceil((high - low) / MOST_TICKS)
    powers = range(math.ceil(low), min(math.floor(high), 308) + 1)
    return [10.0**power for power in powers if power % stride == 0]


def _labels(values: list[float]) -> list[str]:
    """All in decimals if those are short, and otherwise all in powers of ten."""
    decimals = [f"{value:.11g}" for value in values]
    if all(value == 0 or 1e-4 <= abs(value) < 1e5 for value in values):
        return [label.replace("-", "−") for label in decimals]
    return [_scientific(value).replace("-", "−") if value else "0" for value in values]


def _scientific(value: float) -> str:
    digits, exponent = f"{value:.10e}".split("e")
    power = "10" + str(int(exponent)).translate(SUPERSCRIPTS)
    return power if float(digits) == 1 else f"{float(digits):.11g}·{power}"
