"""A study's tables and plots, for people to read."""

import math
from collections.abc import Collection, Hashable
from itertools import islice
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
    "bound": "bound",
    "coverage": "coverage",
    "length": "length",
    "gain": "gain",
    "power": "power",
}
_KEY = (
    "Brackets hold the Monte Carlo standard error of the last digits: 0.950(12) is 0.950 ± 0.012. "
    "Coverage and length are those of 95% intervals. Gain is the Gaussian fit's MSE over the "
    "estimator's: 2 is worth twice the data."
)
_OPTIONAL = {
    "bound": " The bound is the least MSE of an unbiased estimator that knows the error law.",
    "power": " Power is the share of intervals that exclude 0.",
}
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
    "power": (
        "the test's level",
        1 - LEVEL,
        "Power is the share of 95% intervals that exclude 0, at the stated effect. Bars are Wilson "
        "intervals of about 95%.",
    ),
}
_SIZE_NOTE = (
    "The size needed for intervals of that mean half-length, or for that power. An extrapolation "
    "takes their length to fall as 1/√n: simulate that size to confirm it. Coverage is at the "
    "nearest size simulated."
)


def key_to(measures: list[str]) -> str:
    return _KEY + "".join(_OPTIONAL.get(measure, "") for measure in measures)


def cell_table(name: str, rows: list[Row], measures: list[str]) -> Table:
    """One cell's rows of the table, with the estimators side by side for each term."""
    terms = [row["term"] for row in rows]
    cells = [
        [
            f"{row['term']}: {row['estimator']}",
            *(_with_error(row, measure) for measure in measures),
            str(row["failed"]),
        ]
        for row in sorted(rows, key=lambda row: terms.index(row["term"]))
    ]
    groups: float = rows[0]["groups"] or math.nan
    title = name if math.isnan(groups) else f"{name} in {groups:.0f} groups"
    return Table(title, ["term: estimator", *(HEADINGS[x] for x in measures), "failed"], cells)


def size_table(sizes: pd.DataFrame) -> Table:
    grouped = bool(sizes["groups"].notna().any())
    cells = [
        [
            f"{row['design']}, {row['law']}",
            row["term"],
            _aim(row),
            row["estimator"],
            f"{row['rows']:.0f}({math.ceil(row['rows_mcse'])})",
            *[f"{row['groups']:.0f}".replace("nan", "")] * grouped,
            row["basis"],
            f"{_with_error(row, 'coverage')} at {row['nearest_size']}",
        ]
        for row in sizes.to_dict("records")
    ]
    columns = ["design, law", "term", "aim", "estimator", "rows", *["groups"] * grouped]
    return Table("Sample size", [*columns, "basis", "coverage"], cells, note=_SIZE_NOTE)


def _aim(row: Row) -> str:
    if math.isnan(row["effect"]):
        return f"±{row['precision']:g}"
    return f"power {row['power']:g} at {row['effect']:g}"


def plots(table: pd.DataFrame, stated: Collection[str]) -> list[Plot]:
    """The gain and the coverage of each term along the sizes, and the power of those `stated`."""
    drawn = (
        _plot(rows, measure, *map(str, labels))
        for labels, rows in table.groupby(["design", "law", "term"], sort=False)
        for measure in _REFERENCES
        if measure != "power" or labels[-1] in stated
    )
    return list(islice(drawn, MOST_PLOTS))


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
    """Two standard errors each way. Wilson's interval for a share keeps a length at 0 and 1."""
    value, reach = rows[measure].to_numpy(), 2 * rows[f"{measure}_mcse"].to_numpy()
    if measure != "gain":
        pull = 4 / np.maximum((rows["replications"] - rows["failed"]).to_numpy(), 1)
        reach = np.sqrt(pull * value * (1 - value) + pull**2 / 4) / (1 + pull)
        value = (value + pull / 2) / (1 + pull)
    return value - reach, value + reach


def _with_error(row: Row, measure: str) -> str:
    value, error = row[measure], row[f"{measure}_mcse"]
    if math.isnan(value):
        return ""
    if measure in ("coverage", "power") and value in (0, 1):  # its error of 0 would mislead
        return "all" if value else "none"
    if measure == "bound" or not error > 0:
        return f"{value:.3g}"
    shown, spread = rounded_alike([value, error], error)
    return f"{shown}({spread.lstrip('0.')})"
