"""Identities inside the proofs of the main theorems."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np
import sympy as sp

from symbvm.checks.engine.claim import Claim, Run, Variant
from symbvm.checks.engine.findings import Finding, Method, Verdict
from symbvm.checks.evidence.identity import identical, values_agree
from symbvm.checks.instances import laws
from symbvm.symbolic.integration.grids import Grid

t, y = sp.symbols("t y", real=True)
n = sp.Symbol("n", positive=True)
# A cluster of two observations, with two coefficients.
RESPONSE, THETA, STEP = (
    sp.Matrix(sp.symbols(f"{name}:2", real=True)) for name in ("x", "theta", "h")
)
DESIGN = sp.Matrix(2, 2, sp.symbols("z:2:2", real=True))


def _taylor_in_symbols(scale: sp.Expr) -> Finding:
    log_density = sp.Function("ell", real=True)
    at = log_density(*(RESPONSE - DESIGN.T * THETA))
    score = sp.Matrix([at]).jacobian(THETA).T
    moved = dict(zip(THETA, THETA + t * STEP / sp.sqrt(n), strict=True))
    remainder = at.xreplace(moved) - at - t * STEP.dot(score) / sp.sqrt(n)
    integrand = scale * STEP.dot(score.xreplace(moved) - score)
    a, b = sp.symbols("a b", real=True)
    return identical(
        r"For any $\ell$, the remainder at step $th$ is 0 at $t = 0$, and its derivative in $t$ is "
        "the integrand",
        sp.Matrix([remainder.subs(t, 0), remainder.diff(t)]),
        sp.Matrix([0, integrand]),
        example={log_density: sp.Lambda((a, b), -(a**4) - a * b**3)},
    )


def _taylor(run: Run, scale: sp.Expr = n**-sp.S.Half) -> Iterator[Finding]:
    yield _taylor_in_symbols(scale)
    law, size, h = laws.e5(), 50, 1.5
    data, step = law.draw(run.rng(), size), h / np.sqrt(size)
    remainder = (law.log_pdf(data - step) - law.log_pdf(data) - step * law.score(data)).sum()
    grid = Grid.between([0, 1], 16)
    increments = (law.score(data - grid.nodes[:, None] * step) - law.score(data)).sum(axis=1)
    integral = h * float(scale.subs(n, size)) * grid.integral(increments)
    label = f"Both sides on {size} draws from {law.name}, at $h = {h}$"
    yield values_agree(label, float(remainder), float(integral), error=1e-10).as_illustration()


TAYLOR = Claim(
    id="T-thm-3.3.1-taylor",
    title="The remainder of the log-likelihood ratio integrates increments of the score",
    source="Thesis, proofs of Theorems 3.3.1, 3.3.2 and 3.3.3",
    statement=(
        r"$\ell_{\theta_0 + h/\sqrt{n}} - \ell_{\theta_0} - h^T \dot\ell_{\theta_0}/\sqrt{n} = "
        r"(h^T/\sqrt{n}) \int_0^1 (\dot\ell_{\theta_0 + th/\sqrt{n}} - \dot\ell_{\theta_0})\, dt$, "
        "for each observation and so for their sum."
    ),
    expected=Verdict.PROVED,
    check=_taylor,
    controls=(
        Variant(
            r"The same without $1/\sqrt{n}$ before the integral.", partial(_taylor, scale=sp.S.One)
        ),
    ),
    hypotheses=("The log-density is continuously differentiable.",),
    note=(
        "The algebra is for an arbitrary log-density of a cluster of two, with two coefficients "
        "and any design. The location and regression models are special cases. Taken as known: "
        "the fundamental theorem of calculus, and the chain rule in more variables."
    ),
)


def _conditioning(run: Run, factor: int = 2) -> Iterator[Finding]:
    masses = sp.symbols("w:4", positive=True)
    total = sum(masses)
    for size in range(1, len(masses)):
        distances, outside = [], []
        for kept in combinations(masses, size):
            gaps = [w / total - (w / sum(kept) if w in kept else 0) for w in masses]
            distances.append(sum(abs(sp.factor(gap)) for gap in gaps))
            outside.append(1 - sum(kept) / total)
        label = f"Any law on four points, with $K$ any {size} of them"
        yield identical(label, sp.Matrix(distances), factor * sp.Matrix(outside))


CONDITIONING = Claim(
    id="T-thm-3.1.1-tv",
    title="Conditioning on a set costs twice the mass outside it",
    source="Thesis, proof of Theorem 3.1.1",
    statement=r"$d_V(\Pi, \Pi^K) = 2\Pi(K^c)$, where $\Pi^K(B) = \Pi(B \cap K)/\Pi(K)$.",
    expected=Verdict.PROVED,
    check=_conditioning,
    controls=(Variant("The same without the factor 2.", partial(_conditioning, factor=1)),),
    hypotheses=(r"$\Pi(K) > 0$.",),
    note=(
        r"The proof uses the inequality. The density of $\Pi^K$ relative to $\Pi$ is constant on "
        "$K$ and on its complement, so the general case is one of those checked."
    ),
)


def _restriction(run: Run, renormalise: bool = True) -> Iterator[Finding]:
    """Rows are values of θ, of which the first is the event; the first two columns are H_n."""
    likelihood = sp.Matrix(2, 3, sp.symbols("L:2:3", positive=True))
    on_theta, on_eta = sp.symbols("a:2", positive=True), sp.symbols("b:3", positive=True)

    def posterior(prior: list[sp.Expr]) -> sp.Matrix:
        joint = sp.diag(*on_theta) * likelihood * sp.diag(*prior)
        return joint / sum(joint)

    whole = posterior(list(on_eta))
    restricted = posterior([*(b / sum(on_eta[:2]) for b in on_eta[:2]), 0])
    inside = sum(whole[:, :2]) if renormalise else 1
    event, given = sum(whole[0, :]), sum(restricted[0, :])
    yield identical("Equation (2.10)", given, sum(whole[0, :2]) / inside)
    yield identical("The decomposition before it", event, given * inside + whole[0, 2])


RESTRICTION = Claim(
    id="P-eq-2.10",
    title="Restricting the prior conditions the posterior",
    source="Paper, equation (2.10)",
    statement=(
        r"If the prior of $\eta$ is restricted to $\mathcal{H}_n$ and renormalised, the posterior "
        r"of $\theta \in B$ becomes $\Pi(\theta \in B, \eta \in \mathcal{H}_n | X) / \Pi(\eta \in "
        r"\mathcal{H}_n | X)$."
    ),
    expected=Verdict.PROVED,
    check=_restriction,
    controls=(
        Variant("The same without the denominator.", partial(_restriction, renormalise=False)),
    ),
    hypotheses=(r"The prior is a product, and gives $\mathcal{H}_n$ positive mass.",),
    note=(
        r"The algebra is for any prior weights and likelihood on two values of $\theta$ and three "
        r"of $\eta$, two of them in $\mathcal{H}_n$. Taken as known: the general case is this "
        r"one, with the likelihood averaged over $B$, $\mathcal{H}_n$ and their complements."
    ),
)


def _cluster_score(run: Run, sign: int = 1) -> Iterator[Finding]:
    f = sp.Function("f", positive=True)
    point = sp.Matrix(sp.symbols("y:2", real=True))
    loadings, effects = sp.symbols("w:2", real=True), sp.symbols("b:2", real=True)
    weights = sp.symbols("g:2", positive=True)

    def log_psi(at: sp.Matrix) -> sp.Matrix:
        given = [sp.prod(f(y - b * w) for y, w in zip(at, loadings, strict=True)) for b in effects]
        return sp.Matrix([sp.log(sp.Matrix(weights).dot(given))])

    residual = RESPONSE - DESIGN.T * THETA
    s = -log_psi(point).jacobian(point).T.xreplace(dict(zip(point, residual, strict=True)))
    found = identical(
        "For any $f$, any design and any $G$ with two atoms",
        log_psi(residual).jacobian(THETA).T,
        sign * DESIGN * s,
        example={f: sp.Lambda(y, 1 / (1 + y**2))},
    )
    yield replace(found, method=Method.EXACT_INSTANCE) if found.method is Method.ALGEBRA else found


CLUSTER_SCORE = Claim(
    id="P-sec-4.1-score",
    title="The score of a cluster in the mixed model",
    source="Paper, section 4.1",
    statement=(
        r"With $s_\eta(y|w) = -\partial \log \psi_\eta(y|w)/\partial y$, the score of cluster $i$ "
        r"is $\dot\ell_{\theta,\eta,i}(x) = Z_i s_\eta(x - Z_i^T \theta | W_i)$."
    ),
    expected=Verdict.CERTIFIED,
    check=_cluster_score,
    controls=(Variant("The same with the opposite sign.", partial(_cluster_score, sign=-1)),),
    hypotheses=("$f$ is positive and differentiable.",),
    note="Exact for two observations, two coefficients and one random effect with two values.",
)
