"""Slips of notation."""

from collections.abc import Iterator
from dataclasses import replace

import sympy as sp

from symbvm.checks.claims.background.regular_models import normal_shift
from symbvm.checks.claims.proofs.hellinger import n, normal_posterior
from symbvm.checks.engine.claim import Claim, Covered, Erratum, Run, Variant
from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.evidence.calculus import limit_is, limit_is_finite
from symbvm.checks.instances.box_bounds import sigma, x

delta = sp.Symbol("delta", positive=True)
theta0, noise = sp.symbols("theta_0 Z", real=True)


def claims() -> Iterator[Claim]:
    yield Claim(
        id="erratum-X14",
        scope="whole",
        covers={
            "T-sec-2.1-normal": Covered("whole", "The display without its logarithm."),
            "T-thm-2.3.1": Covered("whole", "The theorem with its printed centre."),
        },
        by_hand=(
            r"The normal scores with $1 \le \sigma \le 2$ and $|\theta| < 1$ form a region of the "
            r"plane. Its area bounds the number of $\delta$-balls from below, and a grid of "
            "squares bounds the number of brackets from above.",
        ),
        title="Slips of notation",
        source="Thesis, Lemma 3.3.2, section 2.1 and Theorem 2.3.1",
        statement=(
            r"The bracketing number of the scores is $O(1/\delta)$. The normal likelihood ratio is "
            r"$h^T \Sigma^{-1} X - h^T \Sigma^{-1} h/2$. The posterior of $\sqrt{n}(\theta - "
            r"\theta_0)$ is centred at $\Delta_n$, a best regular estimator."
        ),
        expected=Verdict.REFUTED,
        check=_as_printed,
        erratum=Erratum(
            correction=Variant(
                r"The first two hold for the logarithms, and $\Delta_n = \sqrt{n}(\hat\theta_n - "
                r"\theta_0)$ for a best regular estimator $\hat\theta_n$.",
                _corrected,
            ),
            consequence="slip",
            effect="None: in each case the text goes on to use the corrected form.",
            may_be_ocr=True,
        ),
        note=(
            "Each correction is checked on the normal instance that refutes the printed form. "
            "Other slips leave nothing to compute. In the thesis: (2.7) conditions a prior "
            "probability on the data; (2.7) and the two neighbourhoods of section A.2 lack the "
            r"expectation of the squared log ratio; the Dirichlet process is defined with $\alpha "
            r"P$ for $\alpha P_0$; section 3.3.1 drops one score from $V_\eta$ and has $\theta$ "
            r"for $\theta_0$ in $d_H$; Theorem 2.1.7 has $I$ for the efficient information; the "
            "last display for Lemma 3.3.4 lacks an expectation; and the bound on $d_V$ for Lemma "
            "A.2.1 opens with an equality sign. In the paper, Theorem 3 has $G_0$ thick at "
            r"$\theta$ for thick at 0, as in Corollary 3."
        ),
    )


def _fewest_balls() -> sp.Expr:
    """A lower bound on the δ-covering number of the normal scores with 1 ≤ σ ≤ 2 and |θ| < 1.

    The score is ax - b, with a = 1/σ² and b = aθ. Under N(0, 1) the L2 distance between scores is
    the Euclidean one in (a, b), so the balls must cover the area of that region.
    """
    a = sp.Symbol("a", positive=True)
    return sp.integrate(2 * a, (a, sp.Rational(1, 4), 1)) / (sp.pi * delta**2)


def _enough_brackets() -> sp.Expr:
    """An upper bound for that class: a square of side δ/2 in (a, b) fits in a δ-bracket."""
    return (2 / delta + 1) * (4 / delta + 1)


def _centring(centre: sp.Expr) -> Finding:
    """That `centre`, a function of the sample mean x, follows the posterior mean of √n(θ - θ0)."""
    gap = sp.sqrt(n) * (normal_posterior()[0] - theta0) - centre
    gap = gap.subs(sigma, 1).subs(x, theta0 + noise / sp.sqrt(n))
    label = (
        r"Theorem 2.3.1: the posterior mean of $\sqrt{n}(\theta - \theta_0)$, less $\Delta_n$, "
        r"tends to 0 for unit normal data with mean $\theta_0 + Z/\sqrt{n}$"
    )
    return limit_is(label, gap, n, sp.oo, 0)


def _from_section(findings: Iterator[Finding]) -> Iterator[Finding]:
    return (
        replace(f, label="Section 2.1: the normal likelihood ratio is as stated") for f in findings
    )


def _as_printed(run: Run) -> Iterator[Finding]:
    label = r"Lemma 3.3.2: $\delta$ times the bracketing number of the normal scores is bounded"
    found = limit_is_finite(label, delta * _fewest_balls(), delta, 0)
    count = (
        f" Covering them takes at least ${sp.latex(_fewest_balls())}$ balls, and brackets no fewer."
    )
    yield replace(found, detail=found.detail + count)
    yield from _from_section(normal_shift(run, side=sp.Id))
    yield _centring(x)


def _corrected(run: Run) -> Iterator[Finding]:
    label = r"Lemma 3.3.2: $\delta$ times the log of that bracketing number is bounded"
    yield limit_is_finite(label, delta * sp.log(_enough_brackets()), delta, 0)
    yield from _from_section(normal_shift(run))
    yield _centring(sp.sqrt(n) * (x - theta0))


CLAIMS = tuple(claims())
