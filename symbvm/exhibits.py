"""Plots and tables as plain data, for a report to draw."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

Numbers = Sequence[float] | np.ndarray


@dataclass(frozen=True)
class Series:
    """One curve or set of points. `error` is the half-length of each error bar."""

    label: str
    x: Numbers
    y: Numbers
    style: Literal["line", "points", "reference"] = "line"
    error: Numbers | None = None


@dataclass(frozen=True)
class Plot:
    """Series on one pair of axes. All text is plain Unicode.

    The `caption` is a sentence or two that name the case shown, for one who sees only the plot.
    """

    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    log_x: bool = False
    log_y: bool = False
    caption: str = ""


@dataclass(frozen=True)
class Table:
    """Rows of formatted cells. `marked` lists the (row, column) of each cell that mismatches."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    marked: Sequence[tuple[int, int]] = ()
    note: str = ""

    def __post_init__(self) -> None:
        # The page and results.json each read the rows, so an iterator will not do.
        object.__setattr__(self, "rows", [list(row) for row in self.rows])


Exhibit = Plot | Table
