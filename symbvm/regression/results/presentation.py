"""A fit for people to read. The terminal, the notebook and the page show the same `Account`."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Iterable
from html import escape
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from symbvm.regression.assessment import POSTERIOR, REASONS
from symbvm.regression.notices import first_few
from symbvm.regression.results.convergence import convergence_notices

if TYPE_CHECKING:
    from symbvm.regression.results.fit import Fit

_WIDTH = 100
_MARK = "*"
_HEADINGS = ["estimate", "sd", "lower", "upper", "ESS", "R-hat"]
_LAWS = {
    "location-scale": "symmetric, a location-scale mixture of normals",
    "location": "symmetric, a location mixture of normals",
    "normal": "normal",
    "series": "symmetric, a random series",
}


class Panel(NamedTuple):
    """A table of formatted cells, whose first column names the rows."""

    columns: list[str]
    rows: list[list[str]]
    notes: list[str]


class Account(NamedTuple):
    """All is plain text. `alert` says that the fit cannot be used, or is empty."""

    alert: str
    formula: str
    facts: dict[str, str]
    terms: Panel
    components: Panel
    checks: list[str]
    warnings: list[str]


def account(fit: Fit) -> Account:
    failures = convergence_notices(fit.diagnostics)
    others = [notice for notice in fit.warnings if notice.code not in {f.code for f in failures}]
    said = {notice.cause for notice in others}
    checks = [check.finding for check in fit.assessment.checks if check.finding not in said]
    if not fit.assessment.checks:
        checks = ["The guards are off: this is the plain posterior, with no assumption checked."]
    return Account(
        " ".join(map(str, failures)),
        " ".join(fit.formula.split()),
        _facts(fit),
        _terms(fit),
        _components(fit),
        [*checks, *_outliers(fit)],
        list(map(str, others)),
    )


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


def _terms(fit: Fit) -> Panel:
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
    return Panel(columns, [row[: len(columns)] for row in rows], notes)


def _gain(gain: float) -> str:
    return "" if math.isnan(gain) else f"{gain:.2f}" if gain < 100 else f"{gain:.3g}"


def _components(fit: Fit) -> Panel:
    rows = [
        [str(name), *_estimate_cells(row), *rounded_alike([row["gaussian"]], row["sd"])]
        for name, row in fit.variance_components().iterrows()
    ]
    scale = f"Ignoring outliers, the errors' scale is {fit.assessment.error_scale:.3g}."
    return Panel(["component", *_HEADINGS, "Gaussian"], rows, [scale])


def _estimate_cells(row: pd.Series) -> list[str]:
    values = rounded_alike(row[["estimate", "sd", "lower", "upper"]], row["sd"])
    return [*values, f"{row['ess']:.0f}", f"{row['r_hat']:.3f}"]


def rounded_alike(values: Iterable[float], sd: float) -> list[str]:
    """Each to the place of the sd's second digit, and in whole units at least."""
    place = math.floor(math.log10(sd)) - 1 if 0 < sd < math.inf else -3
    return [_rounded(value, place) for value in values]


def _rounded(value: float, place: int) -> str:
    if not math.isfinite(value):
        return "" if math.isnan(value) else str(value)
    if place >= -6 and abs(value) < 1e7:
        return f"{value:z.{max(-place, 0)}f}"
    digits = math.floor(math.log10(abs(value) or 1)) - place
    return f"{value:.{min(max(digits, 1), 6)}e}"


def _outliers(fit: Fit) -> list[str]:
    found = fit.assessment
    listed = [("row", fit.model.rows[found.outlying_rows])] + [
        (f"{grouping.name} level", grouping.labels[codes])
        for grouping, codes in zip(fit.model.groupings, found.outlying_groups, strict=True)
    ]
    return [f"Outlying: {first_few(noun, labels)}." for noun, labels in listed if len(labels)]


def as_text(told: Account) -> str:
    blocks = [
        wrapped([f"NOT CONVERGED. {told.alert}"] if told.alert else []),
        [*wrapped([told.formula]), *wrapped(f"{k + ':':11}{v}" for k, v in told.facts.items())],
        *([*aligned(panel), *wrapped(panel.notes)] for panel in (told.terms, told.components)),
        wrapped(told.checks),
        wrapped(f"Warning: {warning}" for warning in told.warnings),
    ]
    return "\n\n".join("\n".join(lines) for lines in blocks if lines)


def printable(text: str) -> str:
    """With control characters spelt out, so that a label cannot drive the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def wrapped(paragraphs: Iterable[str]) -> list[str]:
    return [textwrap.fill(printable(each), _WIDTH, subsequent_indent="  ") for each in paragraphs]


def aligned(panel: Panel) -> list[str]:
    rows = [list(map(printable, row)) for row in (panel.columns, *panel.rows)]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return [
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip()
        for name, *cells in rows
    ]


def as_html(told: Account) -> str:
    """For a notebook, whose own style applies. The classes keep MathJax off a $ in a name."""
    alert = f"<p><strong>Not converged. {escape(told.alert)}</strong></p>" if told.alert else ""
    parts = [
        f"{alert}<p><code>{escape(told.formula)}</code></p>",
        _lines(f"{name}: {fact}" for name, fact in told.facts.items()),
        *(_html_table(panel) + _lines(panel.notes) for panel in (told.terms, told.components)),
        _lines(told.checks),
        _lines(f"Warning: {warning}" for warning in told.warnings),
    ]
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _lines(lines: Iterable[str]) -> str:
    return f"<p>{'<br>'.join(map(escape, lines))}</p>"


def _html_table(panel: Panel) -> str:
    return pd.DataFrame(panel.rows, columns=panel.columns).to_html(index=False, border=0)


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
