"""A fit for people to read, and as plain data."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import pandas as pd

from symbvm.exhibits import Block, Document, Facts, Heading, Table, Text, rounded_alike
from symbvm.regression.assessment import POSTERIOR, REASONS
from symbvm.regression.notices import first_few
from symbvm.regression.results import figures
from symbvm.regression.results.convergence import convergence_notices

if TYPE_CHECKING:
    from symbvm.regression.results.fit import Fit

_MOST_OUTLIERS = 20
_MARK = "*"
_HEADINGS = ["estimate", "sd", "lower", "upper", "ESS", "R-hat"]
_LAWS = {
    "location-scale": "symmetric, a location-scale mixture of normals",
    "location": "symmetric, a location mixture of normals",
    "normal": "normal",
    "series": "symmetric, a random series",
}


def document(fit: Fit, page: bool) -> Document:
    failures = convergence_notices(fit.diagnostics)
    others = [notice for notice in fit.warnings if notice.code not in {f.code for f in failures}]
    said = {notice.cause for notice in others}
    checks = [check.finding for check in fit.assessment.checks if check.finding not in said]
    if not fit.assessment.checks:
        checks = ["The guards are off: this is the plain posterior, with no assumption checked."]
    blocks: list[Block] = [
        *([Text(f"NOT CONVERGED. {' '.join(map(str, failures))}", "alert")] if failures else []),
        Facts(_facts(fit)),
        _terms(fit),
        _components(fit),
        *(Text(line) for line in [*checks, *_outliers(fit)]),
        *(Text(str(notice), "warning") for notice in others),
    ]
    if page:
        blocks += [Heading("Errors"), *figures.error_plots(fit), *_outlying_rows(fit)]
        blocks += [Heading("Traces"), *figures.trace_plots(fit)]
    return Document(" ".join(fit.formula.split()), blocks)


def _facts(fit: Fit) -> dict[str, str]:
    model = fit.model
    groups = [f"{len(each.labels):,} levels of {each.name}" for each in model.groupings]
    chains, draws = fit.posterior.error_sd.shape
    return {
        "Estimates": f"the {fit.assessment.estimand} of {model.response}, with 95% intervals",
        "Errors": _LAWS[fit.errors] if isinstance(fit.errors, str) else "of a known density",
        "Data": ", ".join([f"{len(model.rows):,} rows", *groups]),
        "Draws": f"{draws:,} from each of {chains} chain{'s' * (chains > 1)}, seed {fit.seed}",
    }


def _terms(fit: Fit) -> Table:
    summary = fit.summary()
    rows = [
        [
            str(name) if row["method"] == POSTERIOR else f"{name} {_MARK}",
            *_estimate_cells(row),
            *rounded_alike(row[["gaussian", "gaussian_sd"]], row["sd"]),
            _gain(row["gain"]),
        ]
        for name, row in summary.iterrows()
    ]
    rival = "the normal mixed model, by REML" if fit.model.groupings else "least squares"
    methods = set(summary["method"]) - {POSTERIOR}  # at most one
    notes = [f"{_MARK} Not the plain posterior: {REASONS[method]}." for method in methods]
    if math.isnan(fit.gaussian.error_sd):
        rival += ", which crossed factors of so many levels put out of reach"
    notes.append(f"Gaussian is {rival}.")
    columns = ["term", *_HEADINGS, "Gaussian", "its sd"]
    if summary["gain"].notna().any():
        columns.append("gain")
        notes[-1] += " Gain is its variance over ours: 2 is worth twice the data."
    return Table("Estimates", columns, [row[: len(columns)] for row in rows], note=" ".join(notes))


def _gain(gain: float) -> str:
    return "" if math.isnan(gain) else f"{gain:.2f}" if gain < 100 else f"{gain:.3g}"


def _components(fit: Fit) -> Table:
    rows = [
        [str(name), *_estimate_cells(row), *rounded_alike([row["gaussian"]], row["sd"])]
        for name, row in fit.variance_components().iterrows()
    ]
    scale = f"Ignoring outliers, the errors' scale is {fit.assessment.error_scale:.3g}."
    return Table("Variance components", ["component", *_HEADINGS, "Gaussian"], rows, note=scale)


def _estimate_cells(row: pd.Series) -> list[str]:
    values = rounded_alike(row[["estimate", "sd", "lower", "upper"]], row["sd"])
    return [*values, f"{row['ess']:.0f}", f"{row['r_hat']:.3f}"]


def _outliers(fit: Fit) -> list[str]:
    found = fit.assessment
    listed = [("row", fit.model.rows[found.outlying_rows])] + [
        (f"{grouping.name} level", grouping.labels[codes])
        for grouping, codes in zip(fit.model.groupings, found.outlying_groups, strict=True)
    ]
    return [f"Outlying: {first_few(noun, labels)}." for noun, labels in listed if len(labels)]


def _outlying_rows(fit: Fit) -> list[Table]:
    table = fit.outlying_rows()
    rows = [
        [str(label), *(f"{value:.4g}" for value in row)]
        for label, row in table.head(_MOST_OUTLIERS).iterrows()
    ]
    note = f"These are the largest {len(rows)} of {len(table):,}." if len(rows) < len(table) else ""
    return [Table("Outlying rows", ["row", *table.columns], rows, note=note)] if rows else []


def as_record(fit: Fit) -> dict[str, Any]:
    """Plain data that strict JSON can hold: a number that is not finite becomes None."""
    chains, draws = fit.posterior.error_sd.shape
    model, found = fit.model, fit.assessment
    record = {
        "format": 1,
        "converged": fit.converged,
        "formula": fit.formula,
        "errors": fit.errors if isinstance(fit.errors, str) else "known",
        "estimand": found.estimand,
        "seed": fit.seed,
        "chains": chains,
        "draws": draws,
        "rows": len(model.rows),
        "dropped_rows": model.dropped,
        "summary": fit.summary().to_dict("index"),
        "variance_components": fit.variance_components().to_dict("index"),
        "error_scale": found.error_scale,
        "checks": fit.checks().to_dict("index"),
        "outlying_rows": model.rows[found.outlying_rows].tolist(),
        "outlying_groups": {
            name: each.index.tolist() for name, each in fit.outlying_groups().items()
        },
        "warnings": [notice._asdict() for notice in fit.warnings],
    }
    return _finite(record)


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return value if isinstance(value, int | str) else str(value)
