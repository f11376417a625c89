"""Smooth parametric models: the normal shift, the root density and the score."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from math import inf

import numpy as np
import sympy as sp

from symbvm.checks import laws
from symbvm.checks.engine.claim import Claim, Run, Variant
from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.evidence.calculus import limit_is
from symbvm.checks.evidence.identity import enclosures_agree, identical
from symbvm.checks.evidence.rate import Ladder, tends_to_zero
from symbvm.checks.instances.box_bounds import phi, sigma, x, z
from symbvm.checks.instances.log_ratio import curvature, enclosed_derivative
from symbvm.symbolic import Density, Mixture
from symbvm.symbolic.integration.grids import Grid, settled

LEAST_SCORE_FACTOR = 1.05  # that the control on differentiability must reject


def claims() -> Iterator[Claim]:
    yield Claim(
        id="T-sec-2.1-normal-corrected",
        scope="corrected",
        formerly=("T-sec-2.1-normal",),
        title="The likelihood ratio of a normal shift",
        source="Thesis, section 2.1, as corrected in erratum X14",
        statement=(
            r"$\log (dN_{h,\Sigma}/dN_{0,\Sigma})(X) = h^T \Sigma^{-1} X - h^T \Sigma^{-1} h / 2$."
        ),
        expected=Verdict.PROVED,
        check=_normal_shift_in_any_dimension,
        controls=(Variant("The same without the logarithm.", partial(normal_shift, side=sp.Id)),),
        hypotheses=(r"$\Sigma$ is positive definite.",),
        note="The display in the thesis lacks the logarithm: see erratum-X14.",
    )
    yield Claim(
        id="T-sec-2.1-qmd",
        scope="instance",
        is_hypothesis=True,
        title="Differentiability in quadratic mean",
        source="Thesis, section 2.1",
        statement=(
            r"$\int (\sqrt{p_{\theta+h}} - \sqrt{p_\theta} - h \dot\ell_\theta \sqrt{p_\theta}/2)^2"
            r" d\mu = o(h^2)$ as $h \to 0$, in the normal, logistic and Laplace location models."
        ),
        expected=Verdict.SUPPORTED,
        check=partial(_quadratic_mean, cases=(laws.normal, laws.logistic, laws.laplace)),
        controls=(
            Variant(
                "The same for a uniform density, which jumps.",
                partial(_quadratic_mean, cases=(laws.uniform,)),
            ),
            Variant(
                f"The same for the normal model, with a score {LEAST_SCORE_FACTOR} times as large.",
                partial(_quadratic_mean, cases=(laws.normal,), factor=LEAST_SCORE_FACTOR),
                smallest_error=f"a score wrong by {LEAST_SCORE_FACTOR - 1:.0%}",
            ),
        ),
        note=(
            "The display is a definition; the check is that these models meet it. The remainder is "
            "of order $h^4$ for a smooth density, $h^3$ at Laplace's kink and $h$ at a jump."
        ),
    )
    yield Claim(
        id="T-thm-2.1.1-score",
        scope="step",
        by_hand=(
            "The two identities are integrated over the line, which leaves the values of $p$ and "
            "$p'$ at its ends.",
        ),
        title="The score has mean zero, and its variance is the information",
        source="Thesis, Theorem 2.1.1",
        statement=(
            r"In a smooth location model $P_\theta \dot\ell_\theta = 0$, and "
            r"$I_\theta = P_\theta \dot\ell_\theta^2 = -P_\theta \ell_\theta''$."
        ),
        expected=Verdict.PROVED,
        check=_score_moments,
        controls=(
            Variant(
                "The same densities cut off below 0, so that they jump.",
                partial(_score_moments, lower=0),
            ),
        ),
        hypotheses=(
            "$p$ is positive and twice differentiable, with finite information.",
            r"$p$ and $p'$ vanish at $\pm\infty$, as for every finite normal mixture.",
        ),
        rests_on=("T-sec-2.1-qmd",),
        note=(
            "The theorem is for any model that is differentiable in quadratic mean. The check "
            "covers smooth location models, where the second form of the information exists. The "
            "theorem's expansion of the likelihood is T-eq-2.1."
        ),
    )


def normal_shift(run: Run, side: Callable[[sp.Expr], sp.Expr] = sp.log) -> Iterator[Finding]:
    """That `side` of the likelihood ratio is the quadratic in h."""
    h = sp.Symbol("h", real=True)
    ratio = phi(x - h, sigma) / phi(x, sigma)
    yield identical("The formula holds on the line", side(ratio), (h * x - h**2 / 2) / sigma**2)


def _normal_shift_in_any_dimension(run: Run) -> Iterator[Finding]:
    yield from normal_shift(run)
    p = sp.Symbol("p", integer=True, positive=True)
    point, h, half = (
        sp.MatrixSymbol("x", p, 1),
        sp.MatrixSymbol("h", p, 1),
        sp.MatrixSymbol("A", p, p),
    )
    precision = half + half.T
    exponents = (point.T * precision * point - (point - h).T * precision * (point - h)) / 2
    yield identical(
        r"It holds in any dimension $p$, for any symmetric $\Sigma^{-1}$",
        exponents,
        h.T * precision * point - h.T * precision * h / 2,
    )


def _root_remainder(law: Density, h: float, factor: float, order: int) -> np.ndarray:
    kinks = np.array([float(mark.position) for mark in law.landmarks])
    grid = Grid.between(np.unique([*range(-40, 41), *kinks, *(kinks + h)]), order)
    root, moved = np.sqrt(law.pdf(grid.nodes)), np.sqrt(law.pdf(grid.nodes - h))
    score = np.where(root > 0, law.score(grid.nodes), 0)
    return grid.integral((moved - root - h * factor * score * root / 2) ** 2)


def _quadratic_mean(
    run: Run, cases: Sequence[Callable[[], Density]], factor: float = 1
) -> Iterator[Finding]:
    steps = 0.5 ** np.arange(2, 12)
    for law in (build() for build in cases):
        values = [float(settled(partial(_root_remainder, law, h, factor))) / h**2 for h in steps]
        ladder = Ladder(steps, values, size_name="h", value_name="remainder / $h^2$")
        yield tends_to_zero(f"The remainder is $o(h^2)$ for the {law.name} law", ladder)


def _enclosed_moments(law: Mixture, lower: float) -> Iterator[Finding]:
    mean, curve = (-enclosed_derivative(law, law, order, 15, lower) for order in (1, 2))
    square = curvature(law, law, 15, lower)
    yield enclosures_agree(f"The score has mean 0, for {law.name}", mean, 0)
    yield enclosures_agree(f"The two forms of the information agree, for {law.name}", square, curve)


def _score_moments(run: Run, lower: float = -inf) -> Iterator[Finding]:
    p = sp.Function("p")(x)
    score, example = -sp.log(p).diff(x), {p.func: sp.Lambda(x, 1 / (1 + x**2))}
    yield identical(r"$\dot\ell\, p = -p'$, for any $p$", score * p, -p.diff(x), example=example)
    gap = (score**2 - score.diff(x)) * p
    yield identical(
        r"$(\dot\ell^2 + \ell'')\, p = p''$, for any $p$", gap, p.diff(x, 2), example=example
    )
    reach = sp.Symbol("r", positive=True)
    for order, name in enumerate(("p'", "p''")):
        end = phi(x - z, sigma).diff(x, order)
        total = end.subs(x, reach) - end.subs(x, -reach if lower == -inf else lower)
        yield limit_is(f"${name}$ integrates to 0 for every normal kernel", total, reach, sp.oo, 0)
    for law in (laws.e4(), laws.skewed()):
        yield from (found.as_illustration() for found in _enclosed_moments(law, lower))


CLAIMS = tuple(claims())
