"""Tests of the model. Each sums a bounded score of the errors, so heavy tails do no harm."""

from collections.abc import Sequence

import numpy as np
import scipy

from symbvm.regression.assessment import Check
from symbvm.regression.guards.residuals import Residuals

LEVEL = 0.005  # at which a check is reported to fail
SYMMETRY, SPREAD, LINEARITY = "symmetry", "equal spread", "linearity"
_REACH = 4.0  # in sds: a covariate is clipped there, so that no leverage point decides a test
_NEGLIGIBLE = 1e-9


def moment_checks(residuals: Residuals, terms: Sequence[str]) -> list[Check]:
    """Under the model each score has a mean of zero, whatever the covariates.

    A check that the design does not allow, as of linearity in a dummy, is left out.
    """
    kept = ~residuals.gross if residuals.gross.any() else slice(None)  # a slice copies nothing
    fixed, basis = residuals.design.fixed[kept], residuals.model.basis[:, kept]
    linear = _standardised(np.clip(_standardised(fixed), -_REACH, _REACH))
    leverage = _standardised(np.einsum("ji,ji->i", basis, basis)[:, None])
    curves = np.hstack([leverage, linear**2])
    curves -= curves.mean(axis=0)
    curves -= basis.T @ np.linalg.lstsq(basis @ basis.T, basis @ curves)[0]
    curves[:, curves.std(axis=0) < 1e-6] = 0

    errors = residuals.values[kept, None] / residuals.scale
    inner, outer = np.tanh(errors), np.tanh(errors / 2)
    # A centre like the mean, less one like the median. Its mean slope is zero, so that the error
    # in the fitted values drops out.
    odd = outer * np.mean(1 - inner**2) - inner * np.mean(1 - outer**2) / 2
    drawn = residuals.drawn_errors[:, kept] / residuals.scale
    even = _standardised(np.mean(np.tanh(drawn / 1.5) ** 2, axis=0)[:, None])[:, 0]

    side, worst = "right" if odd.sum() > 0 else "left", terms[np.abs(even @ linear).argmax()]
    turning = terms[np.abs(odd.T @ linear).argmax()]
    extreme = "far from" if even @ curves[:, 0] > 0 else "near"
    checks = [
        _check(SYMMETRY, _self_normalised(odd), f"The errors are skewed to the {side}"),
        _check(
            f"{SYMMETRY} along the terms",
            _self_normalised(odd * linear),
            f"The skew of the errors changes with {turning}",
        ),
        _check(SPREAD, _p_value(even @ linear, linear), f"The spread changes with {worst}"),
        _check(
            f"{SPREAD} by leverage",
            _p_value(even @ curves[:, :1], curves[:, :1]),
            f"The errors are larger in rows {extreme} the covariates' means",
        ),
        _check(
            LINEARITY,
            _self_normalised(inner * curves[:, 1:]),
            "The residuals curve along a term",
        ),
    ]
    return [check for check in checks if not np.isnan(check.p_value)]


def agreement_check(difference: np.ndarray, covariance: np.ndarray, units: int) -> Check:
    """Hausman's test that the two estimates have one target, by Hotelling's law."""
    size, p_value = len(difference), 1.0
    if units > size:
        statistic = difference @ np.linalg.lstsq(covariance, difference)[0]
        scaled = statistic * (units - size) / (size * (units - 1))
        p_value = scipy.special.fdtrc(size, units - size, scaled)
    return _check("agreement", p_value, "The posterior and least squares disagree")


def variance_check(ratios: np.ndarray, freedoms: np.ndarray, terms: Sequence[str]) -> Check:
    """Whether each term's sandwich variance exceeds the normal model's by more than chance."""
    p_values = scipy.special.chdtrc(freedoms, freedoms * ratios)
    worst = terms[int(p_values.argmin())]
    fault = f"The estimate for {worst} varies more than the normal model allows"
    return _check("variance", min(p_values.min() * len(terms), 1), fault, 0.1)


def _check(name: str, p_value: float, fault: str, level: float = LEVEL) -> Check:
    figure = "p < 0.0001" if p_value < 1e-4 else f"p = {p_value:.2g}"
    finding = fault if p_value < level else f"The check of {name} is passed"
    return Check(name, float(p_value), level, f"{finding} ({figure}).")


def _self_normalised(scores: np.ndarray) -> float:
    return _p_value(scores.sum(axis=0), scores)


def _p_value(total: np.ndarray, rows: np.ndarray) -> float:
    """By the χ² law, if `total` has the covariance `rows.T @ rows`."""
    values, vectors = np.linalg.eigh(rows.T @ rows)
    seen = values > _NEGLIGIBLE * values[-1]
    if not seen.any():
        return np.nan
    return scipy.special.chdtrc(seen.sum(), np.sum((total @ vectors[:, seen]) ** 2 / values[seen]))


def _standardised(columns: np.ndarray) -> np.ndarray:
    """A constant column becomes zero."""
    sds = columns.std(axis=0)
    varies = sds > 1e-12 * np.abs(columns).max(axis=0)
    centred = columns - columns.mean(axis=0)
    centred /= np.where(varies, sds, np.inf)
    return centred
