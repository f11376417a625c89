"""Draw plots with Matplotlib, from the same data and with the same looks as on a page."""

from collections.abc import Sequence
from textwrap import fill
from typing import TYPE_CHECKING, Any

from symbvm.errors import InputError
from symbvm.exhibits import Plot
from symbvm.reports.rendering.looks import RULE, WIDTHS, is_dotted, looks
from symbvm.reports.rendering.plot import axis_label, columns, data_ticks, tick_labels

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_PANEL_INCHES = 4.4, 3.4
_ACROSS = 2


def draw(plots: Sequence[Plot]) -> "Figure":
    """A panel for each plot."""
    try:
        from matplotlib import pyplot
    except ImportError:
        raise InputError(
            'A figure needs Matplotlib. In the checkout, run: pip install ".[plot]"'
        ) from None
    if not plots:
        raise InputError("This result has nothing to plot.")
    across = min(len(plots), _ACROSS)
    down = -(-len(plots) // across)
    inches = _PANEL_INCHES[0] * across, _PANEL_INCHES[1] * down
    figure = pyplot.figure(figsize=inches, layout="constrained")
    for place, plot in enumerate(plots, 1):
        _draw(figure.add_subplot(down, across, place), plot)
    return figure


def _draw(axes: "Axes", plot: Plot) -> None:
    handles = []
    for series, look in zip(plot.series, looks(plot), strict=True):
        x, y, lower, upper = columns(series)
        handle: Any
        if series.style == "area":
            (handle,) = axes.fill(x, y, color=look.colour, alpha=0.25, linewidth=0)
        else:
            (handle,) = axes.plot(
                x,
                y,
                color=look.colour,
                linestyle="none" if series.style == "points" else (0, _dashes(look.dashes)),
                linewidth=0.75 * WIDTHS.get(series.style, 1),
                marker=look.marker if is_dotted(series.style, len(x)) else "",
                markersize=4.5 if len(x) < 100 else 2.5,
            )
        if (lower < upper).any():
            axes.vlines(x, lower, upper, look.colour, linewidth=0.9)
        if series.label:
            handles.append((handle, _literal(series.label)))
    axes.set(xscale="log" if plot.log_x else "linear", yscale="log" if plot.log_y else "linear")
    axes.set_xlabel(_literal(axis_label(plot.x_label, plot.log_x)))
    axes.set_ylabel(_literal(fill(axis_label(plot.y_label, plot.log_y), 38)))
    axes.set_title(_literal(fill(plot.title, 50)), fontsize="medium", loc="left")
    if ticks := data_ticks(plot):
        axes.set_xticks(ticks, tick_labels(ticks))
        axes.set_xticks([], minor=True)
    axes.grid(color=RULE, linewidth=0.5)
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    if handles:
        axes.legend(*zip(*handles, strict=True), fontsize="small", edgecolor="none")


def _dashes(pixels: tuple[float, ...]) -> list[float] | None:
    return [length / WIDTHS["line"] for length in pixels] or None


def _literal(text: str) -> str:
    return text.replace("$", r"\$")
