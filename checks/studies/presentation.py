"""A study's tables for people to read, in the terminal and on the page."""

import math
from collections.abc import Hashable
from typing import Any

import pandas as pd

from symbvm.regression.results.presentation import Panel, rounded_alike

Row = dict[Hashable, Any]
HEADINGS = {
    "bias": "bias",
    "empirical_se": "empirical SE",
    "model_se": "model SE",
    "mse": "MSE",
    "coverage": "coverage",
    "length": "length",
    "gain": "gain",
}
KEY = (
    "Brackets hold the Monte Carlo standard error of the last digits: 0.950(12) is 0.950 ± 0.012. "
    "Coverage and length are those of 95% intervals. Gain is the Gaussian fit's MSE over the "
    "estimator's: 2 is worth twice the data."
)
_SIZE_NOTE = (
    "Rows needed for intervals of that mean half-length. An extrapolation takes length to fall as "
    "1/√n: simulate that size to confirm it. Coverage is at the nearest size simulated."
)


def cell_panel(rows: list[Row]) -> Panel:
    """One cell's rows of the table, with the estimators side by side for each term."""
    terms = [row["term"] for row in rows]
    cells = [
        [
            f"{row['term']}: {row['estimator']}",
            *(_with_error(row, measure) for measure in HEADINGS),
            str(row["failed"]),
        ]
        for row in sorted(rows, key=lambda row: terms.index(row["term"]))
    ]
    return Panel(["term: estimator", *HEADINGS.values(), "failed"], cells, [])


def size_panel(sizes: pd.DataFrame) -> Panel:
    cells = [
        [
            f"{row['design']}, {row['law']}",
            row["term"],
            f"±{row['precision']:g}",
            row["estimator"],
            f"{row['rows']:.0f}({math.ceil(row['rows_mcse'])})",
            row["basis"],
            f"{_with_error(row, 'coverage')} at {row['nearest_size']}",
        ]
        for row in sizes.to_dict("records")
    ]
    columns = ["design, law", "term", "precision", "estimator", "rows", "basis", "coverage"]
    return Panel(columns, cells, [_SIZE_NOTE])


def _with_error(row: Row, measure: str) -> str:
    value, error = row[measure], row[f"{measure}_mcse"]
    if math.isnan(value):
        return ""
    if measure == "coverage" and value in (0, 1):  # its error of 0 would mislead
        return "all" if value else "none"
    if not error > 0:
        return f"{value:.3g}"
    shown, spread = rounded_alike([value, error], error)
    return f"{shown}({spread.lstrip('0.')})"
