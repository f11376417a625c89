"""Place a plot's marks in an SVG frame, for the template to draw.

A page holds scores of plots, which follow its light, dark and print styles. So they are bare SVG,
which takes a millisecond to draw. Each carries its own colours too, for use away from the page.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from symbvm.exhibits import Plot, Series
from symbvm.reports.rendering import labels
from symbvm.reports.rendering.labels import Run
from symbvm.reports.rendering.looks import Look, is_dotted, looks

WIDTH = 420
LEFT, RIGHT, TOP, BOTTOM = 66, 398, 10, 226
PADDING = 0.04
MOST_TICKS = 7
MOST_POINTS = 5000
FONT, LINE, MOST_LINES = 12, 14, 3
MARGIN, SAMPLE = 8, 28  # of the legend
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

    def ticks(self, at: Sequence[float] = ()) -> list[tuple[float, str]]:
        """By default at round values. A tick `at` a given value is unlabelled if it lacks room."""
        values = list(at) or (_log_ticks if self.log else _round_ticks)(self.low, self.high)
        ticks, taken = [], -math.inf
        places = self.pixels(np.array(values)).round(1).tolist()
        for place, label in zip(places, tick_labels(values), strict=True):
            reach = labels.width([Run(label)], FONT) / 2
            fits = not at or place - reach > taken
            ticks.append((place, label if fits else ""))
            taken = place + reach if fits else taken
        return ticks


@dataclass(frozen=True)
class Curve:
    """A series in pixels. `line` and `bars` are SVG paths, and `points` are those to mark."""

    style: str
    look: Look
    line: str
    bars: str
    points: list[tuple[float, float]]


@dataclass(frozen=True)
class Key:
    """An entry of the legend: a sample of the curve, and its label's lines starting at (x, y)."""

    sample: Curve
    lines: list[list[Run]]
    x: float
    y: float


@dataclass(frozen=True)
class Figure:
    """A plot in pixels. `omitted` counts the values that have no place on its axes.

    A series of more than `MOST_POINTS` is `thinned` evenly, to keep the page small.
    """

    title: str
    x: Axis
    y: Axis
    x_ticks: list[tuple[float, str]]
    x_label: list[list[Run]]
    y_label: list[list[Run]]
    curves: list[Curve]
    legend: list[Key]
    omitted: int
    thinned: bool
    height: float
    width: int = WIDTH


def figure(plot: Plot, formulas: bool = True) -> Figure | None:
    """None if a series is malformed, which should not cost a long run its report."""
    try:
        whole = [columns(series) for series in plot.series]
    except (TypeError, ValueError):
        return None
    strides = [max(1, math.ceil(data.shape[1] / MOST_POINTS)) for data in whole]
    shown = [data[:, ::stride] for data, stride in zip(whole, strides, strict=True)]
    x, *heights = np.hstack([np.empty((4, 0)), *shown])
    x_label = _label(axis_label(plot.x_label, plot.log_x), formulas, RIGHT - LEFT)
    y_label = _label(axis_label(plot.y_label, plot.log_y), formulas, BOTTOM)
    x_axis = Axis.spanning(x, plot.log_x, LEFT + LINE * (len(y_label) - 1), RIGHT)
    y_axis = Axis.spanning(np.hstack(heights), plot.log_y, BOTTOM, TOP)
    curves = [
        _curve(series, look, data, x_axis, y_axis)
        for series, look, data in zip(plot.series, looks(plot), shown, strict=True)
    ]
    foot = BOTTOM + 30 + LINE * len(x_label)
    legend = list(_legend(plot, curves, formulas, foot + LINE))
    placed = np.isfinite(x_axis.pixels(x)) & np.isfinite(y_axis.pixels(heights[0]))
    return Figure(
        title=labels.plain(labels.runs(plot.title, formulas)),
        x=x_axis,
        y=y_axis,
        x_ticks=x_axis.ticks(data_ticks(plot)),
        x_label=x_label,
        y_label=y_label,
        curves=curves,
        legend=legend,
        omitted=int(np.sum(~placed)),
        thinned=any(stride > 1 for stride in strides),
        height=max([foot, *(key.y + LINE * len(key.lines) - 6 for key in legend)]),
    )


def columns(series: Series) -> np.ndarray:
    """The rows x, y, and the lower and upper ends of the error bars."""
    y, error = np.asarray(series.y, dtype=float), 0.0 if series.error is None else series.error
    lower, upper = (y - error, y + error) if series.limits is None else series.limits
    return np.array(np.broadcast_arrays(series.x, y, lower, upper), dtype=float).reshape(4, -1)


def axis_label(text: str, log: bool) -> str:
    return f"{text} (log scale)" if log else text


def data_ticks(plot: Plot) -> list[float]:
    """The values of x, if they are a few whole numbers such as simulated sizes. Otherwise none."""
    measured = [columns(each)[0] for each in plot.series if each.style in ("line", "points")]
    for x in (np.hstack([[], *measured]), np.hstack([[], *(x for x in measured if len(x) <= 9)])):
        values = np.unique(x[np.isfinite(x) & ((x > 0) | (not plot.log_x))])
        if 2 <= len(values) <= 9 and (values % 1 == 0).all() and np.abs(values).max() < 1e15:
            return values.tolist()
    return []


def _label(text: str, formulas: bool, room: float) -> list[list[Run]]:
    return labels.lines(labels.runs(text, formulas), FONT, room)[:MOST_LINES]


def _legend(plot: Plot, curves: list[Curve], formulas: bool, y: float) -> Iterator[Key]:
    """The entries flow in rows under the plot. A lone curve that the axis names needs none."""
    x, row_lines = MARGIN, 0
    for series, curve in zip(plot.series, curves, strict=True):
        if not series.label or (series.label == plot.y_label and len(curves) == 1):
            continue
        lines = _label(str(series.label), formulas, WIDTH - MARGIN - SAMPLE - 6)
        length = SAMPLE + 6 + max(labels.width(line, FONT) for line in lines)
        if x > MARGIN and x + length > WIDTH:
            x, y, row_lines = MARGIN, y + LINE * row_lines + 2, 0
        line = (
            f"M{x} {y - 9}h{SAMPLE}v10H{x}z" if curve.style == "area" else f"M{x} {y - 4}h{SAMPLE}"
        )
        points = [(x + SAMPLE / 2, y - 4)] if curve.points else []
        yield Key(Curve(curve.style, curve.look, line, "", points), lines, x + SAMPLE + 6, y)
        x, row_lines = x + round(length) + 12, max(row_lines, len(lines))


def _curve(series: Series, look: Look, data: np.ndarray, x_axis: Axis, y_axis: Axis) -> Curve:
    x, y, lower, upper = data
    across, up = x_axis.pixels(x).round(1), y_axis.pixels(y).round(1)
    # A bar that reaches zero on a log axis runs to the edge of the frame.
    feet = np.nan_to_num(y_axis.pixels(lower), nan=BOTTOM).clip(TOP, BOTTOM)
    heads = np.nan_to_num(y_axis.pixels(upper), nan=TOP).clip(TOP, BOTTOM)
    placed = np.isfinite(across) & np.isfinite(up)
    shown = np.flatnonzero(placed)
    line = "".join(f"{'L' if i and placed[i - 1] else 'M'}{across[i]:g} {up[i]:g}" for i in shown)
    barred = shown[(lower < upper)[shown]]
    bars = "".join(f"M{across[i]:g} {feet[i]:.1f}V{heads[i]:.1f}" for i in barred)
    points = list(zip(across[shown].tolist(), up[shown].tolist(), strict=True))
    return Curve(series.style, look, line, bars, points * is_dotted(series.style, len(points)))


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


def tick_labels(values: list[float]) -> list[str]:
    """All in decimals if those are short, and otherwise all in powers of ten."""
    is_short = all(value == 0 or 1e-4 <= abs(value) < 1e5 for value in values)
    decimals = [f"{value:{',' if max(values) >= 1e4 else ''}.11g}" for value in values]
    powers = [_scientific(value) if value else "0" for value in values]
    is_shorter = len("".join(decimals)) <= len("".join(powers))
    return [label.replace("-", "−") for label in (decimals if is_short or is_shorter else powers)]


def _scientific(value: float) -> str:
    digits, exponent = f"{value:.10e}".split("e")
    power = "10" + str(int(exponent)).translate(SUPERSCRIPTS)
    return power if float(digits) == 1 else f"{float(digits):.11g}·{power}"
