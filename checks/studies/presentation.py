"""A study's tables and plots, for people to read."""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from symbvm.checks.studies.plan import BASELINE
from symbvm.exhibits import Plot, Series, Table, rounded_alike
from symbvm.samplers.classical.rivals import LEVEL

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
MOST_PLOTS = 24
# What each measure is compared with, and what its plot shows.
_REFERENCES = {
    "gain": (
        BASELINE,
        1.0,
        "Gain is the Gaussian fit's mean squared error over the estimator's. Bars reach two Monte "
        "Carlo standard errors each way.",
    ),
    "coverage": (
        "nominal",
        LEVEL,
        "Coverage is the share of 95% intervals that hold the truth. Bars are Wilson intervals of "
        "about 95%.",
    ),
}
_SIZE_NOTE = (
    "Rows needed for intervals of that mean half-length. An extrapolation takes length to fall as "
    "1/√n: simulate that size to confirm it. Coverage is at the nearest size simulated."
)


def cell_table(name: str, rows: list[Row]) -> Table:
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
    return Table(name, ["term: estimator", *HEADINGS.values(), "failed"], cells)


def size_table(sizes: pd.DataFrame) -> Table:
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
    return Table("Sample size", columns, cells, note=_SIZE_NOTE)


def plots(table: pd.DataFrame) -> list[Plot]:
    """The gain and the coverage of each term, along the sizes."""
    ladders = list(table.groupby(["design", "law", "term"], sort=False))
    return [
        _plot(rows, measure, *map(str, labels))
        for labels, rows in ladders[: MOST_PLOTS // len(_REFERENCES)]
        for measure in _REFERENCES
    ]


def _plot(rows: pd.DataFrame, measure: str, design: str, law: str, term: str) -> Plot:
    series = [
        Series(
            str(name), own["size"].to_numpy(), own[measure].to_numpy(), limits=_bars(own, measure)
        )
        for name, own in rows.sort_values("size", kind="stable").groupby("estimator", sort=False)
        if (name, measure) != (BASELINE, "gain")
    ]
    label, level, meaning = _REFERENCES[measure]
    ends = np.array([rows["size"].min() / 1.1, rows["size"].max() * 1.1])
    series.append(Series(label, ends, [level, level], "reference"))
    caption = f"The design is {design}, and the error law is {law}. {meaning}"
    title = f"{measure.capitalize()} for {term}: {design}, {law}"
    return Plot(title, "rows", measure, series, log_x=True, caption=caption)


def _bars(rows: pd.DataFrame, measure: str) -> tuple[np.ndarray, np.ndarray]:
    """Two standard errors each way. Wilson's interval for coverage keeps a length at 0 and 1."""
    value, reach = rows[measure].to_numpy(), 2 * rows[f"{measure}_mcse"].to_numpy()
    if measure == "coverage":
        pull = 4 / np.maximum(rows["replications"] - rows["failed"], 1).to_numpy()
        reach = np.sqrt(pull * value * (1 - value) + pull**2 / 4) / (1 + pull)
        value = (value + pull / 2) / (1 + pull)
    return value - reach, value + reach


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
