"""The normal model with a wrong nuisance parameter."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import sympy as sp

from symbvm.checks.engine.claim import Claim, Erratum, Run, Variant
from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.evidence.identity import identical
from symbvm.checks.evidence.inequality import proved_at_most
from symbvm.exhibits import Plot, Series
from symbvm.symbolic import float_function

d, z = sp.symbols("d z", real=True)  # μ - μ0, and a standard normal variable
sigma, sigma0, variance = sp.symbols("sigma sigma_0 v", positive=True)


def expected_log_density(offset: sp.Expr, v: sp.Expr) -> sp.Expr:
    """E log N(X; μ0 + offset, v), for X = μ0 + σ0 z."""
    log_density = -sp.log(2 * sp.pi * v) / 2 - (sigma0 * z - offset) ** 2 / (2 * v)
    terms = sp.Poly(log_density, z).terms()
    return sum(c * sp.factorial2(k - 1) for (k,), c in terms if k % 2 == 0)


def _wrong_scale(run: Run, scale: sp.Symbol) -> Iterator[Finding]:
    log_ratio = expected_log_density(d, sigma**2) - expected_log_density(0, sigma**2)
    curve, grid = float_function(log_ratio, d, sigma, sigma0), np.linspace(-2, 2, 81)
    series = [Series(f"σ = {s}", grid, curve(grid, s, 1)) for s in (0.7, 1, 2)]
    plot = Plot(
        "Whatever the scale, the peak is at μ₀ (σ₀ = 1)", "μ − μ₀", "expected log ratio", series
    )
    yield identical("The expected log ratio", log_ratio, -(d**2) / (2 * scale**2), exhibits=[plot])


WRONG_SCALE = Claim(
    id="T-sec-3.2-mean",
    title="A wrong scale leaves the expansion in the mean quadratic",
    source="Thesis, section 3.2",
    statement=(
        r"In the model $N(\mu, \sigma^2)$, $P_{\mu_0,\sigma_0} \log (p_{\mu,\sigma} / "
        r"p_{\mu_0,\sigma}) = -(\mu - \mu_0)^2 / (2\sigma^2)$."
    ),
    expected=Verdict.PROVED,
    check=partial(_wrong_scale, scale=sigma),
    controls=(
        Variant(r"The same with $\sigma_0$ for $\sigma$.", partial(_wrong_scale, scale=sigma0)),
    ),
)


def _log_ratio_in_variance() -> sp.Expr:
    return expected_log_density(d, variance) - expected_log_density(d, sigma0**2)


def _slope(run: Run, power: int) -> Iterator[Finding]:
    log_ratio, stated = _log_ratio_in_variance(), d**2 / (2 * sigma0**power)
    grid, case = np.linspace(2.5, 8, 111), {d: 1, sigma0: 2}
    near = grid[np.abs(grid - 4) <= 1]
    series = [
        Series("expected log ratio", grid, float_function(log_ratio.subs(case), variance)(grid)),
        Series(
            f"slope {stated.subs(case)}", near, float(stated.subs(case)) * (near - 4), "reference"
        ),
    ]
    title = "With μ − μ₀ = 1 and σ₀² = 4, the peak moves to σ² = 5"
    yield identical(
        r"The slope in $\sigma^2$ at $\sigma_0^2$",
        log_ratio.diff(variance).subs(variance, sigma0**2),
        stated,
        example=case,
        exhibits=[Plot(title, "σ²", "expected log ratio", series)],
    )


def _wrong_mean(run: Run, power: int) -> Iterator[Finding]:
    log_ratio, peak = _log_ratio_in_variance(), sigma0**2 + d**2
    printed = -sp.log(variance / sigma0**2) / 2 - peak * (1 / variance - 1 / sigma0**2) / 2
    yield identical("The expected log ratio", log_ratio, printed)
    yield from _slope(run, power)
    rise = log_ratio.diff(variance) * (peak - variance)
    yield proved_at_most(r"It rises up to $\sigma_0^2 + d^2$, and falls beyond", 0, sp.factor(rise))


WRONG_MEAN = Claim(
    id="T-sec-3.2-var",
    title="A wrong mean puts a linear term into the expansion in the variance",
    source="Thesis, section 3.2",
    statement=(
        r"With $d = \mu - \mu_0$, $P_{\mu_0,\sigma_0} \log (p_{\mu,\sigma} / p_{\mu,\sigma_0}) = "
        r"-\frac{1}{2} \log (\sigma^2 / \sigma_0^2) - \frac{1}{2} (\sigma_0^2 + d^2) "
        r"(1/\sigma^2 - 1/\sigma_0^2)$. In $\sigma^2$ it has slope $d^2 / (2\sigma_0^4)$ at "
        r"$\sigma_0^2$, and its maximum at $\sigma_0^2 + d^2$."
    ),
    expected=Verdict.PROVED,
    check=partial(_wrong_mean, power=4),
    controls=(
        Variant(r"The same with slope $d^2 / (2\sigma_0^2)$.", partial(_wrong_mean, power=2)),
    ),
    note=(
        r"The slope is the corrected one: see erratum-X7. The copy that was read also has "
        r"$\sigma_0$ for $\sigma$ in the numerator on the left."
    ),
)


X7 = Claim(
    id="erratum-X7",
    title="The slope in the variance has the wrong power of σ₀",
    source="Thesis, section 3.2",
    statement=(
        r"The linear term of the expected log ratio in $\sigma^2$ is "
        r"$(\mu - \mu_0)^2 (\sigma^2 - \sigma_0^2) / (2\sigma_0^2)$."
    ),
    expected=Verdict.REFUTED,
    check=partial(_slope, power=2),
    erratum=Erratum(
        Variant(
            r"It is $(\mu - \mu_0)^2 (\sigma^2 - \sigma_0^2) / (2\sigma_0^4)$.",
            partial(_slope, power=4),
        ),
        consequence="slip",
        effect="None. The example needs only that the slope is not 0.",
        may_be_ocr=True,
    ),
)
