"""The normal model with a wrong nuisance parameter."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import sympy as sp

from symbvm.checks.engine.claim import Claim, Covered, Erratum, Run, Variant
from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.evidence.identity import identical
from symbvm.checks.evidence.inequality import proved_at_most
from symbvm.exhibits import Plot, Series
from symbvm.symbolic import float_function

d, z = sp.symbols("d z", real=True)  # μ - μ0, and a standard normal variable
sigma, sigma0, variance = sp.symbols("sigma sigma_0 v", positive=True)


def claims() -> Iterator[Claim]:
    log_ratio = -(d**2) / (2 * sigma**2)
    yield Claim(
        id="T-sec-3.2-mean",
        title="A wrong scale leaves the expansion in the mean quadratic",
        source="Thesis, section 3.2",
        statement=r"In the model $N(\mu, \sigma^2)$, with $d = \mu - \mu_0$, $P_{\mu_0,\sigma_0} "
        rf"\log (p_{{\mu,\sigma}} / p_{{\mu_0,\sigma}}) = {sp.latex(log_ratio)}$.",
        scope="whole",
        check=partial(wrong_scale, stated=log_ratio),
        controls=(
            Variant(
                r"The same holds with $\sigma_0$ for $\sigma$.",
                partial(wrong_scale, stated=log_ratio.subs(sigma, sigma0)),
            ),
        ),
        expected=Verdict.PROVED,
    )

    printed, corrected = d**2 / (2 * sigma0**2), d**2 / (2 * sigma0**4)
    yield Claim(
        id="T-sec-3.2-var-corrected",
        formerly=("T-sec-3.2-var",),
        title="A wrong mean puts a linear term into the expansion in the variance",
        source="Thesis, section 3.2, as corrected by erratum-X7",
        statement=r"With $d = \mu - \mu_0$, $P_{\mu_0,\sigma_0} \log (p_{\mu,\sigma} / "
        r"p_{\mu,\sigma_0}) = -\frac{1}{2} \log (\sigma^2 / \sigma_0^2) - \frac{1}{2} (\sigma_0^2 "
        rf"+ d^2) (1/\sigma^2 - 1/\sigma_0^2)$. In $\sigma^2$ it has slope ${sp.latex(corrected)}$ "
        r"at $\sigma_0^2$, and its maximum at $\sigma_0^2 + d^2$.",
        scope="corrected",
        check=partial(wrong_mean, stated=corrected),
        controls=(
            Variant(f"The slope is ${sp.latex(printed)}$.", partial(wrong_mean, stated=printed)),
        ),
        expected=Verdict.PROVED,
        note=r"The copy that was read also has $\sigma_0$ for $\sigma$ in the numerator on the "
        "left.",
    )

    yield Claim(
        id="erratum-X7",
        title="The slope in the variance has the wrong power of σ₀",
        source="Thesis, section 3.2",
        statement=r"With $d = \mu - \mu_0$, the linear term of the expected log ratio in "
        rf"$\sigma^2$ is ${sp.latex(printed)} (\sigma^2 - \sigma_0^2)$.",
        scope="whole",
        covers={"T-sec-3.2-var": Covered("whole")},
        check=partial(slope, stated=printed),
        erratum=Erratum(
            Variant(
                rf"It is ${sp.latex(corrected)} (\sigma^2 - \sigma_0^2)$.",
                partial(slope, stated=corrected),
            ),
            consequence="slip",
            effect="None. The example needs only that the slope is not 0.",
            may_be_ocr=True,
        ),
        expected=Verdict.REFUTED,
    )


def expected_log_density(offset: sp.Expr, v: sp.Expr) -> sp.Expr:
    """E log N(X; μ0 + offset, v), for X = μ0 + σ0 z."""
    log_density = -sp.log(2 * sp.pi * v) / 2 - (sigma0 * z - offset) ** 2 / (2 * v)
    terms = sp.Poly(log_density, z).terms()
    return sum(c * sp.factorial2(k - 1) for (k,), c in terms if k % 2 == 0)


def wrong_scale(run: Run, stated: sp.Expr) -> Iterator[Finding]:
    log_ratio = expected_log_density(d, sigma**2) - expected_log_density(0, sigma**2)
    curve, grid = float_function(log_ratio, d, sigma, sigma0), np.linspace(-2, 2, 81)
    plot = Plot(
        "Whatever the scale, the peak is at μ₀",
        "μ − μ₀",
        "expected log ratio",
        [Series(f"σ = {s}", grid, curve(grid, s, 1)) for s in (0.7, 1, 2)],
        caption="The data are normal with σ₀ = 1, and each curve is for a model with another σ.",
    )
    yield identical("The expected log ratio is as stated", log_ratio, stated, exhibits=[plot])


def _log_ratio_in_variance() -> sp.Expr:
    return expected_log_density(d, variance) - expected_log_density(d, sigma0**2)


def slope(run: Run, stated: sp.Expr) -> Iterator[Finding]:
    log_ratio = _log_ratio_in_variance()
    grid, case = np.linspace(2.5, 8, 111), {d: 1, sigma0: 2}
    near, tangent = grid[np.abs(grid - 4) <= 1], stated.subs(case)
    series = [
        Series("expected log ratio", grid, float_function(log_ratio.subs(case), variance)(grid)),
        Series(f"slope {tangent}", near, float(tangent) * (near - 4), "reference"),
    ]
    caption = "The mean is wrong by 1 and σ₀² = 4, so the peak moves to σ² = 5."
    yield identical(
        r"The slope in $\sigma^2$ at $\sigma_0^2$ is as stated",
        log_ratio.diff(variance).subs(variance, sigma0**2),
        stated,
        example=case,
        exhibits=[Plot("The stated tangent", "σ²", "expected log ratio", series, caption=caption)],
    )


def wrong_mean(run: Run, stated: sp.Expr) -> Iterator[Finding]:
    log_ratio, peak = _log_ratio_in_variance(), sigma0**2 + d**2
    printed = -sp.log(variance / sigma0**2) / 2 - peak * (1 / variance - 1 / sigma0**2) / 2
    yield identical("The expected log ratio is as stated", log_ratio, printed)
    yield from slope(run, stated)
    rise = log_ratio.diff(variance) * (peak - variance)
    yield proved_at_most(r"It rises up to $\sigma_0^2 + d^2$, and falls beyond", 0, sp.factor(rise))


CLAIMS = tuple(claims())
