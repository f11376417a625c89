"""Tables and plots of posteriors beside their normal limit."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from symbvm.exhibits import Plot, Series, Table
from symbvm.testing.limit_tests import Measurement, SampleSize, mean_and_error

Studies = Mapping[str, Sequence[SampleSize]]
Quantity = Callable[[SampleSize], np.ndarray]

_ROWS = "observations"
_BARS = "Bars reach two standard errors each way."


def _variance(size: SampleSize) -> np.ndarray:
    return size.departures.variance[:, : size.width].mean(axis=1)


_COLUMNS: dict[str, Quantity] = {
    "Total variation": lambda size: size.departures.distance,
    "At least": lambda size: size.departures.least_distance,
    "Variance ratio": _variance,
    "Shift, in sds": lambda size: size.departures.centre[:, : size.width].mean(axis=1),
    "MSE / bound": lambda size: size.relative_risk,
}


def size_table(title: str, sizes: Sequence[SampleSize], note: str = "") -> Table:
    rows = [
        [
            *(str(size.rows), str(size.data_sets)),
            *("{:z.3f} ± {:.3f}".format(*mean_and_error(of(size))) for of in _COLUMNS.values()),
        ]
        for size in sizes
    ]
    note = (
        "Means over the data sets and the coefficients, with standard errors. Monte Carlo error "
        "raises the first estimate of total variation, and lowers the second. The variance and the "
        "shift are the posterior's, against the limit's. The MSE is that of the posterior mean. "
        + note
    )
    return Table(title, ("Rows", "Data sets", *_COLUMNS), rows, note=note.strip())


def measurement_table(title: str, measurements: Sequence[Measurement], level: float) -> Table:
    """`level` is that of each interval."""
    rows = [
        (each.name, f"{each.value:z.3f}", _range(*each.interval(level)), _range(*each.allowed))
        for each in measurements
    ]
    marked = [(row, 1) for row, each in enumerate(measurements) if each.holds(level) is False]
    return Table(title, ("Quantity", "Estimate", "Interval", "Allowed"), rows, marked)


def _range(low: float, high: float) -> str:
    return f"at most {high:z.3f}" if low == -np.inf else f"{low:z.3f} to {high:z.3f}"


def distance_plot(studies: Studies, case: str) -> Plot:
    series = _curves(studies, lambda size: size.departures.distance)
    rows = np.asarray(series[0].x)
    root_n = series[0].y[0] * np.sqrt(rows[0] / rows)
    series.append(Series("a fall as 1/√n", rows, root_n, "reference"))
    title = "Distance between the posterior and its normal limit"
    caption = f"{case} The distance is total variation, averaged over data sets. {_BARS}"
    return Plot(title, _ROWS, "total variation", series, log_x=True, log_y=True, caption=caption)


def variance_plot(studies: Studies, case: str) -> Plot:
    title = "Variance of the posterior, over that of its limit"
    return _against_one(title, "variance ratio", "the limit", _curves(studies, _variance), case)


def risk_plot(studies: Studies, case: str) -> Plot:
    series = _curves(studies, lambda size: size.relative_risk)
    return _against_one("Risk of the posterior mean", "MSE / bound", "the bound", series, case)


def density_plot(curves: Mapping[int, np.ndarray], caption: str) -> Plot:
    """By the number of rows, `curves` has a row of points and a row of densities."""
    x = np.linspace(-4, 4, 81)
    series = [Series(f"{rows:,} {_ROWS}", *curve) for rows, curve in curves.items()]
    series.append(Series("the limit", x, np.exp(-x * x / 2) / np.sqrt(2 * np.pi), "reference"))
    axis = "last coefficient, in standard units"
    caption += " Standard units count the limit's sds from the limit's centre."
    return Plot("The posterior beside its normal limit", axis, "density", series, caption=caption)


def _against_one(title: str, axis: str, reference: str, series: list[Series], case: str) -> Plot:
    one = Series(reference, series[0].x, np.ones(len(series[0].x)), "reference")
    return Plot(title, _ROWS, axis, [*series, one], log_x=True, caption=f"{case} {_BARS}")


def _curves(studies: Studies, quantity: Quantity) -> list[Series]:
    series = []
    for name, sizes in studies.items():
        means, errors = np.array([mean_and_error(quantity(size)) for size in sizes]).T
        series.append(Series(name, [size.rows for size in sizes], means, error=2 * errors))
    return series
