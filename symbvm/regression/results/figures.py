"""The plots of a fit."""

import numpy as np

from symbvm.exhibits import Plot, Series
from symbvm.regression.results.tables import FitTables

MOST_TRACES = 12
TRACE_POINTS = 250  # of each chain
MOST_POINTS = 1500  # in the plot of residuals


def error_plots(fit: FitTables) -> list[Plot]:
    grid = fit.error_density()
    curves = grid[["estimate", "lower", "upper"]].to_numpy().T
    return [_density_plot(fit, grid.index.to_numpy(), *curves), _residual_plot(fit)]


def trace_plots(fit: FitTables) -> list[Plot]:
    """If not all fit on the page, the traces that mix worst are the ones to see."""
    worst = set(fit.diagnostics["ess"].sort_values().index[:MOST_TRACES])
    return [_trace_plot(name, draws) for name, draws in fit.draws.items() if name in worst]


def _density_plot(
    fit: FitTables, x: np.ndarray, density: np.ndarray, lower: np.ndarray, upper: np.ndarray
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
        Series("Residuals", edges.repeat(2), np.r_[0, heights.repeat(2), 0], "area"),
        Series("95% band", np.r_[x, x[::-1]], np.r_[lower, upper[::-1]], "area"),
        Series("Posterior mean", x, density),
        Series("Gaussian fit", x, normal),
    ]
    caption = (
        f"The fitted density of the errors in {fit.formula}. The histogram pools the residuals of"
        " several posterior draws."
    )
    if not fit.uses_draws:
        caption += " The estimates do not use this density."
    if beyond := int(np.sum(np.abs(fit.implied.values) > x[-1])):
        caption += f" Residuals that lie outside the plot: {beyond:,}."
    return Plot("The error density", "error", "density", series, caption=caption)


def _residual_plot(fit: FitTables) -> Plot:
    table = fit.residuals()[~fit.implied.gross]
    caption = f"Each point is a row of the fit of {fit.formula}."
    if fit.model.groupings:
        caption += " Fitted values include the groups' effects."
    if gross := int(fit.implied.gross.sum()):
        caption += f" Gross outliers that are not shown: {gross:,}."
    if len(table) > MOST_POINTS:
        table = table.sample(MOST_POINTS, random_state=0)
        caption += f" The plot has {MOST_POINTS:,} rows, taken at random."
    fitted = table["fitted"].to_numpy()
    series = [
        Series("", fitted, table["residual"].to_numpy(), "points"),
        Series("", [fitted.min(), fitted.max()], [0, 0], "reference"),
    ]
    return Plot(
        "Residuals against fitted values", "fitted value", "residual", series, caption=caption
    )


def _trace_plot(name: str, draws: np.ndarray) -> Plot:
    kept = np.arange(0, draws.shape[1], -(-draws.shape[1] // TRACE_POINTS))
    chains = [Series("", kept + 1, chain[kept], "trace") for chain in draws]
    caption = "The plain posterior's draws, thinned, with a colour for each chain."
    return Plot(f"Trace of {name}", "draw", name, chains, caption=caption)
