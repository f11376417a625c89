"""Two infinite sums."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import sympy as sp
from flint import arb

from symbvm.checks.engine.claim import Claim, Run, Variant
from symbvm.checks.engine.findings import Finding, Method, Verdict
from symbvm.checks.evidence.calculus import limit_is
from symbvm.checks.evidence.identity import identical
from symbvm.checks.evidence.inequality import enclosed_at_most, proved_at_most
from symbvm.exhibits import Plot, Series

M, C, p, gap = sp.symbols("M C p g", positive=True)
j, n = sp.symbols("j n", integer=True, positive=True)


def _shells(run: Run, excess: sp.Expr = gap) -> Iterator[Finding]:
    t = sp.Symbol("t", positive=True)
    log_term = (C - excess) * M**2 + p * sp.log(t + 1) - C * t**2 * M**2
    log_ratio = p / 2 - 2 * C * M**2
    yield proved_at_most(
        "From $j = t = 1$ on, the log of a term falls at least linearly",
        log_term.diff(t),
        log_ratio,
        {t: (1, sp.oo)},
    )
    first = sp.exp(sp.expand(log_term.subs(t, 1)))
    for name, size in [("first term", first), ("geometric bound", first / (1 - sp.exp(log_ratio)))]:
        label = rf"With $C - C_1 = {sp.latex(excess)}$, the {name} ${sp.latex(size)}$ tends to 0"
        yield limit_is(label, size, M, sp.oo, 0)
    radii, instance = range(1, 7), float(excess.subs(gap, 0.5))
    sums = [_shell_sum(radius, instance) for radius in radii]
    series = [Series("sum", list(radii), [float(total) for total in sums], "points")]
    label = f"For $p = 2$, $C = 1$, $C_1 = {1 - instance:g}$, the sum at $M = 6$ is negligible"
    plot = Plot("The sum over shells", "M", "sum", series, log_y=True)
    yield replace(enclosed_at_most(label, sums[-1], 1e-6), exhibits=[plot]).as_illustration()


def _shell_sum(radius: int, excess: float, terms: int = 6) -> arb:
    """The sum for p = 2 and C = 1, with the geometric bound on its tail."""
    square = arb(radius * radius)
    *head, last = ((k + 1) ** 2 * ((1 - excess - k * k) * square).exp() for k in range(1, terms))
    return sum(head) + last.union(last / (1 - (1 - 2 * square).exp()))


SHELLS = Claim(
    id="T-thm-3.1.3-shells",
    title="The posterior mass of the shells sums to nothing",
    source="Thesis, proof of Theorem 3.1.3",
    statement=r"$e^{C_1 M^2} \sum_{j \ge 1} (j + 1)^p e^{-C j^2 M^2} \to 0$ as $M \to \infty$.",
    hypotheses=("$C > C_1 > 0$ and $p > 0$.",),
    check=_shells,
    controls=(Variant("The same, with $C = C_1$.", partial(_shells, excess=sp.S.Zero)),),
    expected=Verdict.PROVED,
)


def _smooth_series(run: Run, alpha: sp.Expr = 3 + gap) -> Iterator[Finding]:
    t, phase = sp.symbols("t c", real=True)
    wave = sp.cos(2 * sp.pi * n * t + phase)
    yield identical(
        r"Differentiating a wave of frequency $n$ moves its phase and scales it by $2 \pi n$",
        wave.diff(t),
        2 * sp.pi * n * wave.subs(phase, phase + sp.pi / 2),
    )
    yield proved_at_most(
        r"The $j$th function has angular frequency at most $\pi j$",
        2 * sp.pi * n,
        sp.pi * j,
        {j: (2 * n, 2 * n + 1)},
    )
    for order in range(3):
        total = sp.summation(j ** (order - alpha), (j, 1, sp.oo))
        yield Finding(
            rf"In derivative $k = {order}$, the bounds $M \pi^k j^{{k - \alpha}}$ are summable",
            total.is_finite if total in (sp.zeta(alpha - order), sp.oo) else None,
            Method.ALGEBRA,
            rf"With $\alpha = {sp.latex(alpha)}$, the powers of $j$ sum to ${sp.latex(total)}$.",
            exhibits=[_partial_sums()] if order == 2 else [],
        )


def _partial_sums() -> Plot:
    """|w''(0)| when every cosine has its largest coefficient, for M = 1."""
    indices, shown = np.arange(2.0, 2.0**14 + 1, 2), 2 ** np.arange(14) - 1
    series = [
        Series(
            f"α = {alpha:g}", indices[shown], np.pi**2 * np.cumsum(indices ** (2 - alpha))[shown]
        )
        for alpha in (3, 3.25, 4)
    ]
    return Plot("The most curved series", "terms", "|w″(0)| / M", series, log_x=True)


SMOOTH_SERIES = Claim(
    id="P-sec-3.3-series",
    title="The random series has two bounded derivatives",
    source="Paper, Section 3.3",
    statement=r"If $w = \sum_j a_j b_j$ in the Fourier basis, with $|a_j| \le M j^{-\alpha}$, "
    r"then $|w^{(k)}| \le M \pi^k \zeta(\alpha - k) < \infty$ for $k = 0, 1, 2$.",
    hypotheses=(r"$\alpha > 3$.",),
    check=_smooth_series,
    controls=(Variant(r"The same, with $\alpha = 3$.", partial(_smooth_series, alpha=sp.S(3))),),
    expected=Verdict.PROVED,
    note=r"The constants are ours. The condition is sharp: at $\alpha = 3$ the series of all "
    r"cosines has an unbounded second derivative near 0. Taken as known: a series may be "
    "differentiated term by term when the derivatives have summable bounds.",
)
