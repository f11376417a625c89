"""A fit for people to read, and as plain data."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from symbvm.exhibits import Block, Document, Facts, Heading, Table, Text, rounded_alike
from symbvm.regression.notices import first_few
from symbvm.regression.results import figures
from symbvm.regression.results.tables import FitTables
from symbvm.samplers.classical.rivals import LEVEL

_MOST_OUTLIERS = 20
_INTERVAL = ["estimate", "sd", "lower", "upper"]
_HEADINGS = {"p_value": "p", "gaussian": "Gaussian", "gaussian_sd": "its sd", "ess": "ESS"}
_HEADINGS |= {"r_hat": "R-hat", "statistic": "F", "denominator_df": "denominator df"}
_LAWS = {
    "location-scale": "a symmetric location-scale mixture of normals",
    "location": "a symmetric location mixture of normals",
    "normal": "normal errors",
    "series": "a symmetric random series",
}


def document(
    fit: FitTables, page: bool, level: float = LEVEL, more: Sequence[Table] = ()
) -> Document:
    """`more` tables follow the estimates."""
    failures = fit.convergence_failures
    others = [notice for notice in fit.warnings if notice.code not in {f.code for f in failures}]
    summary = fit.summary(level=level)
    blocks: list[Block] = [
        *([Text(f"NOT CONVERGED. {' '.join(map(str, failures))}", "alert")] if failures else []),
        Facts(_facts(fit, summary, level)),
        _terms(fit, summary),
        *more,
        _components(fit, level),
        *map(Text, _outliers(fit)),
        *(Text(str(notice), "warning") for notice in others),
    ]
    if page:
        blocks += [
            Heading("Errors"),
            *figures.error_plots(fit),
            *_checks(fit),
            *_outlying_rows(fit),
        ]
        blocks += [Heading("Traces"), *figures.trace_plots(fit)]
    return Document(" ".join(fit.formula.split()), blocks)


def _facts(fit: FitTables, summary: pd.DataFrame, level: float) -> dict[str, str]:
    model, decision = fit.model, fit.assessment.decision
    data = [f"{len(model.rows):,}{' weighted' * (model.weights is not None)} rows"]
    data += [f"{len(each.labels):,} levels of {each.name}" for each in model.groupings]
    data += [] if model.clusters is None else [f"{len(model.clusters.categories):,} clusters"]
    if decision:
        action, reason = decision.action, decision.reason
    elif fit.assessment.checks:
        action = f"{', '.join(summary['method'].unique()).capitalize()}."
        reason = "The guards of symbvm 0.2.0, which saved this fit, chose it."
    else:
        action, reason = "The plain posterior.", "The guards are off, so no assumption was checked."
    estimand = f"The {fit.assessment.estimand} of {model.response}"
    facts = {"Estimates": f"{estimand}, with {100 * level:g}% intervals", "Data": ", ".join(data)}
    facts |= {"Method": action, "Why": reason}
    return facts | ({"Posterior": _posterior(fit)} if fit.uses_draws else {})


def _posterior(fit: FitTables) -> str:
    chains, draws = fit.posterior.error_sd.shape
    law = _LAWS[fit.errors] if isinstance(fit.errors, str) else "a known density"
    return f"{chains} chain{'s' * (chains > 1)} of {draws:,} draws under {law}, seed {fit.seed}"


def _terms(fit: FitTables, summary: pd.DataFrame) -> Table:
    rival = "the normal mixed model, by REML" if fit.model.groupings else "least squares"
    if math.isnan(fit.gaussian.error_sd):
        rival += ", which crossed factors of so many levels put out of reach"
    note = f"Gaussian is {rival}."
    columns = [*_INTERVAL, "df", "p_value", "gaussian", "gaussian_sd"]
    if fit.uses_draws:
        columns += ["gain", "ess", "r_hat"]
        measure = "sandwich variance" if fit.assessment.decision else "interval's squared length"
        note += f" Gain is its {measure} over ours."
        note += " A gain of 2 is worth twice the data."
    return as_table("Estimates", "term", summary[columns], note)


def _components(fit: FitTables, level: float) -> Table:
    table, note = fit.variance_components(level=level), ""
    has_ess = fit.uses_draws and table["ess"].notna().any()
    table = table[[*_INTERVAL, "gaussian", *(["ess", "r_hat"] if has_ess else [])]]
    if (decision := fit.assessment.decision) and decision.error_sd:
        others = f", and the others are the posterior's, with seed {fit.seed}" * (len(table) > 1)
        note = f"The error's sd is that of the residuals{others}. "
    elif not fit.uses_draws:
        note = f"These are the posterior's, with seed {fit.seed}. "
    note += f"Ignoring outliers, the errors' scale is {fit.assessment.error_scale:.3g}."
    if fit.model.weights is not None:
        note += " Errors are those of a row of weight 1."
    return as_table("Variance components", "component", table, note)


def _checks(fit: FitTables) -> list[Table]:
    checks = fit.assessment.checks
    rows = [
        [each.name, _cell("p_value", each.p_value, None), "passed" if each.passed else "failed"]
        for each in checks
    ]
    note = " ".join(each.finding for each in checks if not each.passed)
    return [Table("Checks", ["assumption", "p", "result"], rows, note=note)] if rows else []


def as_table(title: str, corner: str, frame: pd.DataFrame, note: str = "") -> Table:
    """A number on the scale of the response is rounded by the sd in its row."""
    rows = [
        [label_of(label), *(_cell(name, value, row.get("sd")) for name, value in row.items())]
        for label, row in zip(frame.index, frame.to_dict("records"), strict=True)
    ]
    headings = [_HEADINGS.get(name, name) for name in frame.columns]
    return Table(title, [corner, *headings], rows, note=note)


def label_of(label: object) -> str:
    return ", ".join(map(str, label)) if isinstance(label, tuple) else str(label)


def _cell(column: object, value: float, sd: float | None) -> str:
    if math.isnan(value):
        return ""
    match column:
        case "p_value":
            return "<0.0001" if value < 1e-4 else f"{value:.2g}" if value < 0.1 else f"{value:.2f}"
        case "df" | "denominator_df":
            return f"{value:.1f}".removesuffix(".0") if value < 100 else f"{value:.0f}"
        case "gain" | "statistic":
            return f"{value:.2f}" if value < 100 else f"{value:.3g}"
        case "ess":
            return f"{value:.0f}"
        case "r_hat":
            return f"{value:.3f}"
    return f"{value:.4g}" if sd is None else rounded_alike([value], sd)[0]


def _outliers(fit: FitTables) -> list[str]:
    found = fit.assessment
    listed = [("row", fit.model.rows[found.outlying_rows])] + [
        (f"{grouping.name} level", grouping.labels[codes])
        for grouping, codes in zip(fit.model.groupings, found.outlying_groups, strict=True)
    ]
    return [f"Outlying: {first_few(noun, labels)}." for noun, labels in listed if len(labels)]


def _outlying_rows(fit: FitTables) -> list[Table]:
    table = fit.outlying_rows()
    rows = [
        [str(label), *(f"{value:.4g}" for value in row)]
        for label, row in table.head(_MOST_OUTLIERS).iterrows()
    ]
    note = f"These are the largest {len(rows)} of {len(table):,}." if len(rows) < len(table) else ""
    return [Table("Outlying rows", ["row", *table.columns], rows, note=note)] if rows else []


def as_record(fit: FitTables, level: float = LEVEL) -> dict[str, Any]:
    """Plain data that strict JSON can hold: a number that is not finite becomes None."""
    chains, draws = fit.posterior.error_sd.shape
    model, found, decision = fit.model, fit.assessment, fit.assessment.decision
    record = {
        "format": 1,
        "converged": fit.converged,
        "formula": fit.formula,
        "errors": fit.errors if isinstance(fit.errors, str) else "known",
        "estimand": found.estimand,
        "level": level,
        "posterior_weight": decision and decision.weight,
        "level_weight": decision and decision.level_weight,
        "interval_weight": decision and decision.credit,
        "method": decision and decision.action,
        "reason": decision and decision.reason,
        "seed": fit.seed,
        "chains": chains,
        "draws": draws,
        "rows": len(model.rows),
        "dropped_rows": model.dropped,
        "summary": fit.summary(level=level).to_dict("index"),
        "variance_components": fit.variance_components(level=level).to_dict("index"),
        "error_scale": found.error_scale,
        "checks": fit.checks().to_dict("index"),
        "outlying_rows": model.rows[found.outlying_rows].tolist(),
        "outlying_groups": {
            name: each.index.tolist() for name, each in fit.outlying_groups().items()
        },
        "warnings": [notice._asdict() for notice in fit.warnings],
    }
    return finite(record)


def finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(finite, value))
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return value if isinstance(value, int | str | None) else str(value)
