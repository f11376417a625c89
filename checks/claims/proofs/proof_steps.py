"""Identities inside the proofs of the main theorems."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations

import numpy as np
import sympy as sp

from symbvm.checks import laws
from symbvm.checks.engine.claim import Claim, Run, Variant
from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.evidence.identity import identical, values_agree
from symbvm.checks.instances.distances import TOTAL_VARIATION
from symbvm.checks.instances.log_ratio import NAMED_LAWS
from symbvm.symbolic.integration.grids import Grid

t, a, b = sp.symbols("t a b", real=True)
n = sp.Symbol("n", positive=True)
# A cluster of two observations, with two coefficients.
RESPONSE, THETA, STEP = (
    sp.Matrix(sp.symbols(f"{name}:2", real=True)) for name in ("x", "theta", "h")
)
DESIGN = sp.Matrix(2, 2, sp.symbols("z:2:2", real=True))
LOG_DENSITY = sp.Function("ell", real=True)
EXAMPLE = {LOG_DENSITY: sp.Lambda((a, b), -(a**4) - a * b**3)}
MORE_VARIABLES = "The chain rule is the same for more than two observations and two coefficients."


def claims() -> Iterator[Claim]:
    yield Claim(
        id="T-thm-3.3.1-taylor",
        title="The remainder of the log-likelihood ratio integrates increments of the score",
        source="Thesis, proofs of Theorems 3.3.1, 3.3.2 and 3.3.3",
        statement=r"$\ell_{\theta_0 + h/\sqrt{n}} - \ell_{\theta_0} - h^T \dot\ell_{\theta_0}/"
        r"\sqrt{n} = (h^T/\sqrt{n}) \int_0^1 (\dot\ell_{\theta_0 + th/\sqrt{n}} - "
        r"\dot\ell_{\theta_0})\, dt$, for each observation and so for their sum.",
        hypotheses=(r"The log density $\ell$ has a continuous gradient $\dot\ell$ in $\theta$.",),
        scope="step",
        by_hand=(
            "The fundamental theorem of calculus gives the integral from its integrand.",
            MORE_VARIABLES,
        ),
        check=taylor,
        controls=(
            Variant(
                r"The same holds without $1/\sqrt{n}$ before the integral.",
                partial(taylor, scale=sp.S.One),
            ),
        ),
        expected=Verdict.PROVED,
        note=NAMED_LAWS,
    )

    yield Claim(
        id="T-thm-3.1.1-tv",
        title="Conditioning on a set costs twice the mass outside it",
        source="Thesis, proof of Theorem 3.1.1",
        statement=r"$d_V(\Pi, \Pi^K) = 2\Pi(K^c)$, where $\Pi^K(B) = \Pi(B \cap K)/\Pi(K)$.",
        hypotheses=(TOTAL_VARIATION, r"$\Pi(K) > 0$."),
        scope="step",
        by_hand=(
            r"The density of $\Pi^K$ relative to $\Pi$ is constant on $K$ and on its complement, "
            "so any law reduces to one on finitely many points.",
        ),
        check=conditioning,
        controls=(
            Variant(
                "The same holds with 1.99 for 2.",
                partial(conditioning, factor=sp.Rational(199, 100)),
            ),
        ),
        expected=Verdict.PROVED,
    )

    yield Claim(
        id="P-eq-2.10-finite",
        formerly=("P-eq-2.10",),
        title="Restricting the prior conditions the posterior",
        source="Paper, equation (2.10)",
        statement=r"If the prior of $\eta$ is restricted to $\mathcal{H}_n$ and renormalised, the "
        r"posterior of $\theta \in B$ becomes $\Pi(\theta \in B, \eta \in \mathcal{H}_n | X) / "
        r"\Pi(\eta \in \mathcal{H}_n | X)$.",
        hypotheses=(r"The prior is a product, and gives $\mathcal{H}_n$ positive mass.",),
        scope="step",
        by_hand=(
            r"Any model reduces to two values of $\theta$ and three of $\eta$, once the likelihood "
            r"is averaged over $B$, $\mathcal{H}_n$ and their complements.",
        ),
        check=restriction,
        controls=(
            Variant(
                "The same holds without the denominator.", partial(restriction, renormalise=False)
            ),
        ),
        expected=Verdict.PROVED,
    )

    yield Claim(
        id="P-sec-4.1-score",
        title="The score of a cluster in the mixed model",
        source="Paper, section 4.1",
        statement=r"Let $\psi_\eta(y|w)$ be the density of a cluster's errors and random effects "
        r"together, and $s_\eta(y|w) = -\partial \log \psi_\eta(y|w)/\partial y$. The score of "
        r"cluster $i$ is $\dot\ell_{\theta,\eta,i}(x) = Z_i s_\eta(x - Z_i^T \theta | W_i)$.",
        hypotheses=(r"$\psi_\eta$ is positive and differentiable.",),
        scope="step",
        by_hand=(MORE_VARIABLES,),
        check=cluster_score,
        controls=(
            Variant(
                "The same holds with $Z_i^T$ for the first $Z_i$.",
                partial(cluster_score, factor=DESIGN.T),
            ),
        ),
        expected=Verdict.PROVED,
    )


def taylor(run: Run, scale: sp.Expr = n**-sp.S.Half) -> Iterator[Finding]:
    at = LOG_DENSITY(*(RESPONSE - DESIGN.T * THETA))
    score = sp.Matrix([at]).jacobian(THETA).T
    moved = dict(zip(THETA, THETA + t * STEP / sp.sqrt(n), strict=True))
    remainder = at.xreplace(moved) - at - t * STEP.dot(score) / sp.sqrt(n)
    yield identical(
        r"For any $\ell$, the remainder at step $th$ is 0 at $t = 0$, and its derivative in $t$ is "
        "the integrand",
        sp.Matrix([remainder.subs(t, 0), remainder.diff(t)]),
        sp.Matrix([0, scale * STEP.dot(score.xreplace(moved) - score)]),
        example=EXAMPLE,
    )
    law, size, h = laws.e5(), 50, 1.5
    data, step = law.draw(run.rng(), size), h / np.sqrt(size)
    total = (law.log_pdf(data - step) - law.log_pdf(data) - step * law.score(data)).sum()
    grid = Grid.between([0, 1], 16)
    increments = (law.score(data - grid.nodes[:, None] * step) - law.score(data)).sum(axis=1)
    integral = h * float(scale.subs(n, size)) * grid.integral(increments)
    label = f"The two sides agree on {size} draws from {law.name}, at $h = {h}$"
    yield values_agree(label, float(total), float(integral), error=1e-10).as_illustration()


def conditioning(run: Run, factor: sp.Expr | int = 2) -> Iterator[Finding]:
    masses = sp.symbols("w:3", positive=True)
    total = sum(masses)
    for size in range(1, len(masses)):
        distances, outside = [], []
        for kept in combinations(masses, size):
            gaps = [w / total - (w / sum(kept) if w in kept else 0) for w in masses]
            distances.append(sum(abs(sp.factor(gap)) for gap in gaps))
            outside.append(1 - sum(kept) / total)
        label = f"The formula holds for any law on three points, when $K$ is any {size} of them"
        yield identical(label, sp.Matrix(distances), factor * sp.Matrix(outside))


def restriction(run: Run, renormalise: bool = True) -> Iterator[Finding]:
    """Rows are values of θ, of which the first is the event; the first two columns are H_n."""
    likelihood = sp.Matrix(2, 3, sp.symbols("L:2:3", positive=True))
    on_theta, on_eta = sp.symbols("a:2", positive=True), sp.symbols("b:3", positive=True)

    def posterior(prior: list[sp.Expr]) -> sp.Matrix:
        joint = sp.diag(*on_theta) * likelihood * sp.diag(*prior)
        return joint / sum(joint)

    whole = posterior(list(on_eta))
    restricted = posterior([*(mass / sum(on_eta[:2]) for mass in on_eta[:2]), 0])
    inside = sum(whole[:, :2]) if renormalise else 1
    event, given = sum(whole[0, :]), sum(restricted[0, :])
    label = "Equation (2.10) holds for any prior weights and any likelihood"
    yield identical(label, given, sum(whole[0, :2]) / inside)
    yield identical("So does the decomposition before it", event, given * inside + whole[0, 2])


def cluster_score(run: Run, factor: sp.Matrix = DESIGN) -> Iterator[Finding]:
    at = sp.Matrix([LOG_DENSITY(*(RESPONSE - DESIGN.T * THETA))])
    yield identical(
        r"The formula holds for any $\ell = \log \psi_\eta$ and any design",
        at.jacobian(THETA).T,
        -factor * at.jacobian(RESPONSE).T,
        example=EXAMPLE,
    )


CLAIMS = tuple(claims())
