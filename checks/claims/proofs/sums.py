"""Two infinite sums."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import sympy as sp
from flint import arb

from symbvm.checks.engine.claim import Claim, Run, Variant
from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.evidence import rules
from symbvm.checks.evidence.calculus import limit_is
from symbvm.checks.evidence.identity import identical
from symbvm.checks.evidence.inequality import enclosed_at_most, proved_at_most
from symbvm.exhibits import Plot, Series

M, C, p, gap, t = sp.symbols("M C p g t", positive=True)
j, n = sp.symbols("j n", integer=True, positive=True)


def claims() -> Iterator[Claim]:
    yield Claim(
        id="T-thm-3.1.3-shells",
        title="The posterior mass of the shells sums to nothing",
        source="Thesis, the displayed sum in the proof of Theorem 3.1.3",
        statement=r"$e^{C_1 M^2} \sum_{j \ge 1} (j + 1)^p e^{-C j^2 M^2} \to 0$ as $M \to \infty$.",
        hypotheses=("$C > C_1 > 0$ and $p > 0$.",),
        scope="whole",
        check=shells,
        controls=(Variant("The same holds with $C = C_1$.", partial(shells, excess=sp.S.Zero)),),
        expected=Verdict.PROVED,
    )

    yield Claim(
        id="P-sec-3.3-series",
        title="The random series has two bounded derivatives",
        source="Paper, section 3.3",
        statement=r"If $w = \sum_j a_j b_j$ in the Fourier basis, with $|a_j| \le M j^{-\alpha}$, "
        r"then $|w^{(k)}| \le M \pi^k \sum_j j^{k - \alpha} < \infty$ for $k = 0, 1, 2$.",
        hypotheses=(r"$\alpha > 3$.",),
        scope="step",
        by_hand=(
            "A series may be differentiated term by term when its derivatives have summable "
            "bounds.",
        ),
        check=smooth_series,
        controls=(
            Variant(r"The same holds with $\alpha = 3$.", partial(smooth_series, alpha=sp.S(3))),
        ),
        expected=Verdict.PROVED,
        note=r"The constants are ours. The condition is sharp: at $\alpha = 3$ the series of all "
        "cosines has an unbounded second derivative near 0.",
    )


def shells(run: Run, excess: sp.Expr = gap) -> Iterator[Finding]:
    """`excess` is C - C1."""
    log_term = (C - excess) * M**2 + p * sp.log(t + 1) - C * t**2 * M**2
    log_ratio = p / 2 - 2 * C * M**2
    label = "From $j = t = 1$ on, the logarithm of a term falls at least linearly"
    yield rules.by_mean_value(proved_at_most(label, log_term.diff(t), log_ratio, {t: (1, sp.oo)}))
    first = sp.exp(sp.expand(log_term.subs(t, 1)))
    label = rf"With $C - C_1 = {sp.latex(excess)}$, the first term tends to 0"
    yield limit_is(label, first, M, sp.oo, 0)
    ratio = limit_is("So does the ratio of successive terms", sp.exp(log_ratio), M, sp.oo, 0)
    yield rules.by_rule(ratio, "A geometric series then bounds the sum by twice its first term.")
    radii, instance = range(1, 7), float(excess.subs(gap, 0.5))
    sums = [_shell_sum(radius, instance) for radius in radii]
    series = [Series("sum", list(radii), [float(total) for total in sums], "points")]
    case = f"$p = 2$, $C = 1$ and $C_1 = {1 - instance:g}$"
    plot = Plot("The sum over shells", "M", "sum", series, log_y=True, caption=f"Here {case}.")
    found = enclosed_at_most(f"For {case}, the sum at $M = 6$ is below a millionth", sums[-1], 1e-6)
    yield replace(found, exhibits=[plot]).as_illustration()


def _shell_sum(radius: int, excess: float, terms: int = 6) -> arb:
    """The sum for p = 2 and C = 1, with the geometric bound on its tail."""
    square = arb(radius * radius)
    *head, last = ((k + 1) ** 2 * ((1 - excess - k * k) * square).exp() for k in range(1, terms))
    return sum(head) + last.union(last / (1 - (1 - 2 * square).exp()))


def smooth_series(run: Run, alpha: sp.Expr = 3 + gap) -> Iterator[Finding]:
    x, phase = sp.symbols("x c", real=True)
    wave = sp.cos(2 * sp.pi * n * x + phase)
    yield identical(
        r"Differentiating a wave of frequency $n$ moves its phase and scales it by $2 \pi n$",
        wave.diff(x),
        2 * sp.pi * n * wave.subs(phase, phase + sp.pi / 2),
    )
    yield proved_at_most(
        r"The $j$th basis function has an angular frequency of at most $\pi j$",
        2 * sp.pi * n,
        sp.pi * j,
        {j: (2 * n, 2 * n + 1)},
    )
    for order in range(3):
        label = rf"For $k = {order}$ and $\alpha = {sp.latex(alpha)}$, the bounds are summable"
        found = rules.integral_converges(label, t ** (order - alpha), t, sp.oo)
        found = rules.by_rule(found, "A series of powers converges with its integral.")
        yield replace(found, exhibits=[_partial_sums()]) if order == 2 else found


def _partial_sums() -> Plot:
    indices, shown = np.arange(2.0, 2.0**14 + 1, 2), 2 ** np.arange(14) - 1
    series = [
        Series(
            f"α = {alpha:g}", indices[shown], np.pi**2 * np.cumsum(indices ** (2 - alpha))[shown]
        )
        for alpha in (3, 3.25, 4)
    ]
    caption = "Every cosine has its largest coefficient. At α = 3 the sum grows without limit."
    return Plot(
        "The most curved series", "terms", "|w″(0)| / M", series, log_x=True, caption=caption
    )


CLAIMS = tuple(claims())
