"""A fit as an xarray DataTree, in the layout that ArviZ reads."""

from importlib.metadata import version

import numpy as np
import xarray as xr

from symbvm.errors import InputError
from symbvm.regression.inference import Wald
from symbvm.regression.results.record import FitRecord

GREATEST_NUMBERS = 250_000_000  # of the log likelihood: 2 GB
_SAMPLE = ("chain", "draw")
_NODES = 16  # across the interval of a rounded response


def to_datatree(fit: FitRecord, log_likelihood: bool) -> xr.DataTree:
    model, posterior = fit.model, fit.posterior
    chains, draws = posterior.error_sd.shape
    kept = np.array(posterior.snapshot_draws) if log_likelihood else np.arange(draws)
    sample = {"chain": np.arange(chains), "draw": kept}
    rows = {"row": model.rows.to_numpy() if model.rows.nlevels == 1 else model.rows.map(str)}
    response = _variable(model.response)
    values = {_variable(name): (_SAMPLE, each[:, kept]) for name, each in fit.draws.items()}
    groups = {
        "posterior": xr.Dataset(values, sample),
        "observed_data": xr.Dataset({response: ("row", model.observed)}, rows),
    }
    if log_likelihood:
        pointwise = _log_likelihood(fit).reshape(chains, len(kept), -1)
        groups["log_likelihood"] = xr.Dataset(
            {response: ((*_SAMPLE, "row"), pointwise)}, sample | rows
        )
        groups["posterior"] = groups["posterior"].assign(_effects(fit))
    groups["posterior"].attrs = {
        "inference_library": "symbvm",
        "inference_library_version": version("symbvm"),
        "formula": fit.formula,
        "draws": _label(fit),
        "warnings": " ".join(notice.cause for notice in fit.warnings),
    }
    return xr.DataTree.from_dict(groups)


def _label(fit: FitRecord) -> str:
    if isinstance(fit.inference, Wald) or fit.assessment.checks:
        return "The plain posterior. Its means and intervals are not those of the fit's summary."
    return "The plain posterior, which the fit's summary describes."


def _variable(name: str) -> str:
    """xarray keeps / for paths, and a variable cannot share the name of an axis."""
    return name + "_" if name in (*_SAMPLE, "row") else name.replace("/", "∕")


def _effects(fit: FitRecord) -> dict[str, xr.DataArray]:
    arrays, chains = {}, len(fit.posterior.snapshots)
    for f, grouping in enumerate(fit.model.groupings):
        axis = _variable(f"level of {grouping.name}")
        labels = [
            ":".join(map(str, label)) if isinstance(label, tuple) else str(label)
            for label in grouping.labels
        ]
        drawn = fit.drawn_effects(f).reshape(chains, -1, len(labels), len(grouping.columns))
        for j, column in enumerate(grouping.columns):
            name = _variable(f"{column} | {grouping.name}")
            arrays[name] = xr.DataArray(drawn[..., j], {axis: labels}, (*_SAMPLE, axis))
    return arrays


def _log_likelihood(fit: FitRecord) -> np.ndarray:
    """Of each row given the effects, at each whole draw. Rounding averages it over the interval."""
    design, snapshots = fit.model.design, fit.snapshots
    if len(snapshots) * len(design.response) > GREATEST_NUMBERS:
        raise InputError(f"The log likelihood would have over {GREATEST_NUMBERS:,} entries.")
    nodes, weights = np.polynomial.legendre.leggauss(_NODES if design.resolution else 1)
    circle = fit.errors == "series" and fit.prior.series.circle and fit.prior.series.width
    table = np.empty((len(snapshots), len(design.response)))
    model = fit.implied.model
    for row, snapshot in zip(table, snapshots, strict=True):
        errors = model.residual(snapshot.coefficients, model.stacked(snapshot.effects))
        if circle:
            errors -= circle * np.round(errors / circle)
        logs = snapshot.errors.log_pdf(errors[:, None] + design.resolution / 2 * nodes)
        row[:] = np.logaddexp.reduce(logs + np.log(weights / 2), axis=1)
    return table if fit.model.weights is None else table + np.log(fit.model.weights) / 2
