"""The quadratic expansion under a misspecified error law."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import sympy as sp

from symbvm.checks import laws
from symbvm.checks.engine.claim import Claim, Run, Variant, hypothesis
from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.evidence import rules
from symbvm.checks.evidence.identity import enclosures_agree, identical
from symbvm.checks.evidence.inequality import proved_at_most
from symbvm.checks.evidence.rate import Ladder, has_rate
from symbvm.checks.evidence.search import Domain, Scales, no_counterexample
from symbvm.checks.instances.box import BOX, Cluster, Pairs
from symbvm.checks.instances.box_bounds import (
    ATOMS,
    IN_THE_BOX,
    Atoms,
    M,
    atoms_within,
    curvature_bound,
    log_derivative_at_most,
    means_are_finite,
    sigma1,
    too_narrow,
    u,
    x,
)
from symbvm.checks.instances.log_ratio import (
    EVEN_FORM,
    NAMED_LAWS,
    Function,
    curvature,
    enclosed_derivative,
    enclosed_squared_score,
    even,
    log_gumbel,
    parabola_plot,
)
from symbvm.exhibits import Plot, Series
from symbvm.symbolic import Mixture
from symbvm.symbolic.balls import Ball
from symbvm.symbolic.integration.grids import even_grid, settled

theta = sp.Symbol("theta", real=True)
# Envelopes over the class: of the quotients of l and of p0, and of their gaps from the slopes.
Q, B, E, F, S = sp.symbols("Q B E F S", positive=True)
CONDITIONS = rules.Assumed(
    integrable=[Q * B],  # (3.20)
    vanishing=[E * S],  # (3.21), in which S is |p0'|
    pointwise={F: 2 * B},  # p0 is differentiable
)
STEPS = 0.5 ** np.arange(3, 8)
DIRECTIONS = np.array([0, 45, 100, 135])  # degrees

SYMMETRIC = (
    r"The true density $p_{\eta_0}$ and every density $p_\eta$ of the class $\mathcal{H}_0$ are "
    r"symmetric about 0 and continuously differentiable. $\ell_\eta$ is $\log p_\eta$."
)
DOMINATED = (
    r"The difference quotients of every $\ell_\eta$ are at most a function $Q$ that is square "
    r"integrable under the truth. Those of $p_{\eta_0}$ are at most $B$, and $QB$ is integrable. "
    r"The largest gap $E$ between a quotient of $\ell_\eta$ and its slope has "
    r"$\int E\,|p_{\eta_0}'| \to 0$. These are conditions"
)
EXPANSION = (
    r"$\sup_\eta |L(\theta) + V_\eta \theta^2 / 2| = o(\theta^2)$ as $\theta \to 0$, where "
    r"$L(\theta) = P_{\eta_0} \log (p_{\theta,\eta} / p_{0,\eta})$ and "
    r"$V_\eta = P_{\eta_0}[\ell_\eta' \ell_{\eta_0}']$."
)


def claims() -> Iterator[Claim]:
    check = partial(theorem, share=sp.S.Half, power=2)
    yield Claim(
        id="T-thm-3.2.1",
        title="The expected log ratio is quadratic, even for a wrong error law",
        source="Thesis, Theorem 3.2.1",
        statement=EXPANSION,
        hypotheses=(SYMMETRIC, f"{DOMINATED} (3.19) to (3.21)."),
        scope="whole",
        rests_on=("T-thm-3.2.1-fold", "T-thm-3.2.1-V"),
        check=check,
        controls=(
            Variant(
                "The same holds for models that are not symmetric: Gumbel's density in the "
                "algebra, and members of the box moved by 0.001 in the search.",
                partial(check, log_model=log_gumbel, offset=0.001),
            ),
            Variant(
                r"The same holds with $0.505\,V_\eta \theta^2$.",
                partial(check, share=sp.Rational(101, 200)),
            ),
        ),
        expected=Verdict.PROVED,
        note="The proof here is for every class that meets the hypotheses. It is a little shorter "
        r"than the printed one, as summation by parts leaves no remainder near 0. "
        f"{EVEN_FORM} {NAMED_LAWS} The search is over the box of T-ex-3.2.1.",
    )

    check = partial(whole_box, slope=u / sigma1**2, bend=curvature_bound(u))
    yield Claim(
        id="T-ex-3.2.1",
        title="The expansion holds uniformly over the box of normal mixtures",
        source="Thesis, Example 3.2.1",
        statement=r"Let $u = |x| + M + 1$. Over steps shorter than 1, the difference quotients of "
        rf"$\ell_\eta$ are at most $Q = {sp.latex(check.keywords['slope'])}$, and those of its "
        rf"slope at most $Q_2 = {sp.latex(check.keywords['bend'])}$. Conditions (3.19) to (3.21) "
        f"follow, and so, over the whole box and for every truth in it, {EXPANSION}",
        hypotheses=(IN_THE_BOX,),
        scope="whole",
        rests_on=("T-thm-3.2.1", "T-lemma-3.2.2", "T-lemma-3.2.3-iii", "T-lemma-3.2.3-v"),
        covers={
            "P-eq-3.18": hypothesis("The box meets it. The series prior does not: see erratum-X1."),
            "P-eq-3.20": hypothesis("The box meets it, with or without symmetry."),
        },
        check=check,
        controls=(
            Variant(
                "The same holds with 99% of $Q$.",
                partial(
                    box_meets_conditions, **check.keywords | {"slope": 99 * u / sigma1**2 / 100}
                ),
            ),
            too_narrow(partial(box_meets_conditions, **check.keywords)),
        ),
        expected=Verdict.PROVED,
    )

    yield Claim(
        id="T-thm-3.2.1-V",
        title="The curvature V is an integral over a half-line",
        source="Thesis, proof of Theorem 3.2.1",
        statement=r"$V_\eta = P_{\eta_0}[\ell_\eta' \ell_{\eta_0}'] = "
        r"2 \int_0^{\infty} \ell_\eta'(x) p_{\eta_0}'(x)\,dx$.",
        hypotheses=(SYMMETRIC, "The expectation exists."),
        scope="whole",
        check=forms_of_v,
        controls=(
            Variant(
                r"The same holds with $V_\eta = P_{\eta_0}[(\ell_\eta')^2]$, which is right only "
                "when the model is true.",
                partial(forms_of_v, partner=even("l"), enclosed=enclosed_squared_score),
            ),
        ),
        expected=Verdict.PROVED,
        note=r"For normal mixtures $V_\eta$ is also $-P_{\eta_0} \ell_\eta''$, the form that "
        f"Taylor's theorem gives. That is not in the text. {EVEN_FORM} {NAMED_LAWS}",
    )

    yield Claim(
        id="T-thm-3.2.2",
        title="The quadratic expansion holds in several dimensions",
        source="Thesis, Theorem 3.2.2",
        statement=r"With $V_\eta = P_{\eta_0}[\nabla \ell_\eta \nabla \ell_{\eta_0}^T]$, "
        r"$\sup_{\eta \in \mathcal{H}_0} |P_{\eta_0} \log (p_{\theta,\eta} / p_{0,\eta}) + "
        r"\theta^T V_\eta \theta / 2| = o(|\theta|^2)$ as $\theta \to 0$ in $\mathbb{R}^m$.",
        hypotheses=(SYMMETRIC, f"{DOMINATED} (3.25) to (3.27)."),
        scope="whole",
        rests_on=("T-lemma-3.2.4",),
        check=partial(theorem_in_space, share=sp.S.Half, power=2),
        controls=(
            Variant(
                r"The same holds with only the diagonal of $V_\eta$.",
                partial(remainders_in_the_plane, weights=np.eye(2) / 2),
            ),
        ),
        expected=Verdict.PROVED,
        note=r"Slopes are taken along $\theta$. The algebra only adds and scales $x$ and $\theta$, "
        "so it holds in every dimension.",
    )


def expansion_follows(
    share: sp.Expr, power: int, log_model: Function | None = None, vectors: rules.Symbols = ()
) -> Iterator[Finding]:
    """That L(θ) + `share` Vθ² is o(|θ|^`power`), from `CONDITIONS`."""
    p0, log_p = even("p"), log_model or even("l")

    def by_parts(log_increment: sp.Expr, increment: sp.Expr) -> sp.Expr:
        return -log_increment * increment / 2

    rise = log_p(x + theta) - log_p(x)
    ahead, here = by_parts(rise, p0(x + theta)), by_parts(rise, -p0(x))
    yield rules.same_integral(
        r"$L(\theta) = -\frac{1}{2} \int [\ell_\eta(x + \theta) - \ell_\eta(x)] "
        r"[p_{\eta_0}(x + \theta) - p_{\eta_0}(x)]\,dx$, and $Q$ makes both of its terms "
        "integrable",
        {ahead: x - theta, here: -x},
        p0(x) * (log_p(x - theta) - log_p(x)),
        x,
        vectors=vectors,
        example={sp.Function("p"): sp.Lambda(x, sp.exp(-(x**2)))},
    )
    slope, density = sp.Function("ell")(x).diff(x), sp.Function("p_0")(x)
    yield identical(
        r"$V_\eta$ is the integral of the slope of $\ell_\eta$ times the slope of $p_{\eta_0}$",
        slope * sp.log(density).diff(x) * density,
        slope * density.diff(x),
    )
    a, b, s, e, f = sp.symbols("a b s e f", real=True)
    size = sp.Symbol("t", positive=True)
    yield proved_at_most(
        r"A quotient $b$ of $p_{\eta_0}$ tends to its slope $s$, and their gap $F$ is at most $2B$",
        abs(b - s),
        CONDITIONS.pointwise[F],
        {b: (-B, B), s: (-B, B)},
    )
    yield rules.integral_vanishes(
        rf"Let $t = |\theta|$, let $a$ and $s + f$ be the two quotients, and $a - e$ and $s$ the "
        rf"two slopes. The remainder over $t^{power}$ has an integrand of at most $QF + ES$, where "
        r"$S = |s|$, whatever $\eta$ is",
        sp.expand(
            (by_parts(size * a, size * (s + f)) + share * size**2 * (a - e) * s) / size**power
        ),
        Q * F + E * S,
        {a: (-Q, Q), e: (-E, E), f: (-F, F), s: (-S, S), size: (0, 1)},
        CONDITIONS,
    )


def theorem(
    run: Run, share: sp.Expr, power: int, log_model: Function | None = None, offset: float = 0
) -> Iterator[Finding]:
    first, *rest = expansion_follows(share, power, log_model)
    yield replace(first, exhibits=[parabola_plot(laws.e5(), laws.e4())])
    yield from rest
    yield _no_larger_remainder(run, float(share), offset)


def _no_larger_remainder(run: Run, share: float, offset: float) -> Finding:
    """L is even, and by parts L''''(t) = -∫ p0'''(x) l'(x - t) dx, which bounds the remainder."""
    grid = even_grid(12, 0.06)
    at = grid.nodes
    envelope = (np.abs(at) + BOX.location_bound + 1) / BOX.least_sd**2

    def sides(truth: Pairs, model: Pairs, θ: float) -> tuple[np.ndarray, np.ndarray]:
        p0, (slope, _, third) = truth.density(at), truth.derivative_ratios(at)
        log_ratio = model.log_pdf(at - offset - θ) - model.log_pdf(at - offset)
        v = slope * model.derivative_ratios(at - offset)[0]
        constant = grid.integral(p0 * np.abs(third) * envelope) / 24
        return abs(grid.integral(p0 * (log_ratio + share * v * θ**2))), constant * θ**4

    label = (
        rf"For truths and models in the box with {BOX}, the remainder is at most $K \theta^4$, "
        r"where $K = \int |p_{\eta_0}'''|\,Q\,dx/24$"
    )
    domain: Domain = {"truth": BOX, "model": BOX, "θ": Scales(0.01, 1, signed=True)}
    return no_counterexample(label, sides, domain, run.rng(), tries=160).as_illustration()


def box_meets_conditions(
    run: Run, slope: sp.Expr, bend: sp.Expr, atoms: Atoms = ATOMS
) -> Iterator[Finding]:
    """`slope` and `bend` are Q and Q2, as formulas in u.

    As p0' = l0' p0, B is Q times the envelope of the shifted truth, and E is at most |θ| Q2.
    """
    yield rules.by_mean_value(atoms_within(abs(x) + M + 1, step=1, atoms=atoms))
    yield from log_derivative_at_most(1, slope, atoms)
    _first_ratio_again, *second = log_derivative_at_most(2, bend, atoms)
    yield from second
    q1, q2 = (bound.subs(u, x + M + 1) for bound in (slope, bend))
    products = {
        r"$Q^2$ is integrable against it. That gives (3.19), and (3.20) as $|p'| \le Q p$": q1**2,
        r"So is $Q_2 Q$. That gives (3.21), as $E \le |\theta| Q_2$": q2 * q1,
        "So is $Q_2^2$, as the paper's (3.18) asks": q2**2,
    }
    yield from means_are_finite(products, step=1, atoms=atoms)


def whole_box(run: Run, slope: sp.Expr, bend: sp.Expr) -> Iterator[Finding]:
    yield from box_meets_conditions(run, slope, bend)
    yield from expansion_follows(sp.S.Half, 2)


def forms_of_v(
    run: Run, partner: Function | None = None, enclosed: Callable[..., Ball] = curvature
) -> Iterator[Finding]:
    """`partner` is the log density whose slope multiplies the model's; by default, the truth's."""
    p0, slope = even("p")(x), even("l")(x).diff(x)
    truth, model = laws.e5(), laws.e4()
    yield rules.folds(
        "The two integrals are equal, for any two symmetric densities",
        slope * (partner(x) if partner else sp.log(p0)).diff(x) * p0,
        2 * slope * p0.diff(x),
        x,
        exhibits=[_integrands_plot(truth, model)],
    )
    v = enclosed(truth, model, 12)
    for name, form in (
        ("the half-line form", 2 * curvature(truth, model, 12, lower=0)),
        (r"$-P_{\eta_0} \ell_\eta''$", -enclosed_derivative(truth, model, 2)),
    ):
        label = f"For truth E5 and model E4, the enclosure of $V$ agrees with that of {name}"
        yield enclosures_agree(label, v, form).as_illustration()


def _integrands_plot(truth: Mixture, model: Mixture) -> Plot:
    step = 0.05
    line = np.arange(-9, 9, step) + step / 2
    p, slope = truth.pdf(line), model.log_pdf(line, 1)
    forms = {
        "E[ℓ′ ℓ₀′]": slope * truth.pdf(line, 1),
        "2∫ ℓ′ p₀′ over x > 0": 2 * slope * truth.pdf(line, 1) * (line > 0),
        "−E[ℓ″]": -p * model.log_pdf(line, 2),
        "E[ℓ′²], which is not V": p * slope**2,
    }
    series = [Series(name, line + step / 2, step * np.cumsum(f)) for name, f in forms.items()]
    caption = f"The truth is {truth.name} and the model is {model.name}. Three curves end at V."
    axes = "upper limit of integration", "integral so far"
    return Plot("Three routes to V", *axes, series, caption=caption)


def theorem_in_space(run: Run, share: sp.Expr, power: int) -> Iterator[Finding]:
    yield from expansion_follows(share, power, vectors=(x, theta))
    for finding in remainders_in_the_plane(run, np.full((2, 2), float(share))):
        yield finding.as_illustration()


def remainders_in_the_plane(run: Run, weights: np.ndarray) -> Iterator[Finding]:
    """The quadratic term takes each entry of V times its entry of `weights`."""

    def largest(order: int) -> np.ndarray:
        v, log_ratios = run.once(_plane_terms, order)
        along = np.einsum("dj,jk,dk->d", _units(), v * weights, _units())
        return np.abs(log_ratios + np.outer(along, STEPS**2)).max(axis=0)

    ladder = Ladder(STEPS, settled(largest, 9), None, "|θ|", "largest remainder")
    label = r"For two random-intercept densities with $m = 2$, it is of order $|\theta|^4$"
    caption = "The model's errors and intercept both differ from the truth's. Four directions."
    yield has_rate(label, ladder, 4).captioned(caption)


def _units() -> np.ndarray:
    return np.stack([np.cos(np.radians(DIRECTIONS)), np.sin(np.radians(DIRECTIONS))], axis=-1)


def _plane_terms(run: Run, order: int) -> tuple[np.ndarray, np.ndarray]:
    """V, and L at each of `STEPS` in each direction, for two random-intercept densities."""
    truth, model = Cluster(Pairs.pair(1, 1), 1.2), Cluster(Pairs.pair(0.5, 1.1), 0.9)
    plane = even_grid(10, 4 / order).plane()
    y = plane.nodes
    weights, base = plane.weights * np.exp(truth.log_pdf(y)), model.log_pdf(y)
    v = (model.log_derivatives(y)[0].T * weights) @ truth.log_derivatives(y)[0]
    log_ratios = [
        [weights @ (model.log_pdf(y - step * unit) - base) for step in STEPS] for unit in _units()
    ]
    return v, np.array(log_ratios)


CLAIMS = tuple(claims())
