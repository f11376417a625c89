"""The page of a fit."""

import numpy as np

from symbvm.exhibits import Plot, Series
from symbvm.regression.results.fit import Fit
from symbvm.regression.results.presentation import Panel, account
from symbvm.reports.templating import render

MOST_TRACES = 12
TRACE_POINTS = 250  # of each chain
MOST_POINTS = 1500  # in the plot of residuals
MOST_OUTLIERS = 20


def fit_page(fit: Fit) -> str:
    """Users' names reach the plots only as axis labels, which are never typeset."""
    grid = fit.error_density()
    residuals, reach = fit.implied.values, grid.index[-1]
    # If not all fit, the traces that mix worst are the ones to see.
    worst = set(fit.diagnostics["ess"].sort_values().index[:MOST_TRACES])
    return render(
        "fit.html",
        told=account(fit),
        checks=fit.assessment.checks,
        density=_density_plot(
            fit, grid.index.to_numpy(), *grid[["estimate", "lower", "upper"]].to_numpy().T
        ),
        beyond=int(np.sum(np.abs(residuals) > reach)),
        grouped=bool(fit.model.groupings),
        gross=int(fit.implied.gross.sum()),
        scatter=_residual_plot(fit),
        outliers=_outliers(fit),
        traces=[_trace_plot(name, draws) for name, draws in fit.draws.items() if name in worst],
        parameters=len(fit.draws),
    )


def _density_plot(
    fit: Fit, x: np.ndarray, density: np.ndarray, lower: np.ndarray, upper: np.ndarray
) -> Plot:
    """The histogram is of posterior draws of the errors, which unlike residuals are not shrunk."""
    errors = fit.implied.drawn_errors
    bins = int(
        np.clip(3 * errors.shape[1] ** (1 / 3) * x[-1] / (3 * fit.assessment.error_scale), 9, 80)
    )
    counts, edges = np.histogram(errors, bins, (x[0], x[-1]))
    heights = counts / (errors.size * np.diff(edges))
    sd = fit.gaussian.error_sd
    normal = np.exp(-((x / sd) ** 2) / 2) / (sd * np.sqrt(2 * np.pi))
    series = [
        Series("Residuals", edges.repeat(2), np.r_[0, heights.repeat(2), 0]),
        Series("95% band", np.r_[x, x[::-1]], np.r_[lower, upper[::-1]]),
        Series("Posterior mean", x, density),
        Series("Gaussian fit", x, normal),
    ]
    return Plot("The error density, over the residuals", "error", "density", series)


def _residual_plot(fit: Fit) -> Plot:
    table = fit.residuals()[~fit.implied.gross]
    title = "Residuals against fitted values"
    if len(table) > MOST_POINTS:
        table = table.sample(MOST_POINTS, random_state=0)
        title += f", for {MOST_POINTS:,} rows taken at random"
    fitted = table["fitted"].to_numpy()
    series = [
        Series("", fitted, table["residual"].to_numpy(), "points"),
        Series("", [fitted.min(), fitted.max()], [0, 0], "reference"),
    ]
    return Plot(title, "fitted value", "residual", series)


def _outliers(fit: Fit) -> Panel:
    table = fit.outlying_rows()
    rows = [
        [str(label), *(f"{value:.4g}" for value in row)]
        for label, row in table.head(MOST_OUTLIERS).iterrows()
    ]
    notes = [f"The largest {len(rows)} of {len(table):,}."] if len(rows) < len(table) else []
    return Panel(["outlying row", *table.columns], rows, notes)


def _trace_plot(name: str, draws: np.ndarray) -> Plot:
    kept = np.arange(0, draws.shape[1], -(-draws.shape[1] // TRACE_POINTS))
    return Plot("", "draw", name, [Series("", kept + 1, chain[kept]) for chain in draws])
