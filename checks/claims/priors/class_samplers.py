"""Samplers for the classes of a symmetrised Dirichlet mixture."""

from collections.abc import Iterator
from fractions import Fraction
from functools import partial

import sympy as sp

from symbvm.checks import laws
from symbvm.checks.engine.claim import Claim, Covered, Erratum, Run, Variant
from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.evidence.identity import enclosures_agree, identical
from symbvm.checks.evidence.reference_chains import keeps_joint_law, reaches_posterior
from symbvm.checks.instances.dirichlet import predictive
from symbvm.samplers.reference import location as reference
from symbvm.symbolic import Envelope, ball, enclose, precision
from symbvm.symbolic.balls import Ball

LEAST_NEW_CLASS_FACTOR = 1.25  # that a chain's control must reject
INSTANCE = r"The check uses a unit normal kernel, $P_0 = N(0, 4)$ and $\alpha = 1$."
MIXTURE = (
    r"$X_i$ has the density $f_{\theta_i}$, and the $\theta_i$ are drawn from a symmetrised "
    r"Dirichlet process with precision $\alpha$ and base $P_0$, whose mirror image is $P_0^-$"
)
PRINTED_STEP = (
    r"Point $ij$ joins class $c$ with weight $n_c^+ \phi_\sigma(e_{ij} - \vartheta_c) + "
    r"n_c^- \phi_\sigma(e_{ij} + \vartheta_c)$, and a new class with weight "
    r"$2\alpha \phi_\sigma(e_{ij} - \vartheta_{new})$, where $\vartheta_{new}$ is drawn from "
    r"$N(0, \tau_1^2)$."
)
CORRECTED_STEP = (
    r"Point $ij$ joins class $c$ with weight $(n_c^+ + n_c^-)(\phi_\sigma(e_{ij} - \vartheta_c) + "
    r"\phi_\sigma(e_{ij} + \vartheta_c))$, and a new class with weight "
    r"$2\alpha \int \phi_\sigma(e_{ij} - \vartheta) dP_0(\vartheta)$."
)
THEN = "With the draws of atoms and signs that follow, the chain targets the posterior."


def claims() -> Iterator[Claim]:
    yield Claim(
        id="T-eq-A.13",
        scope="whole",
        title="The urn gives the conditional law of each point's parameter",
        source="Thesis, equation (A.13)",
        statement=r"It follows from the urn (A.11) that, given the rest, $\theta_i$ has the law "
        r"proportional to $r_i H_i + \sum_{j \ne i} (f_{\theta_j}(X_i) \delta_{\theta_j} + "
        r"f_{-\theta_j}(X_i) \delta_{-\theta_j})$. Here $r_i = \alpha \int f_\theta(X_i) d(P_0 + "
        r"P_0^-)(\theta)$, and $H_i$ is the posterior from $X_i$ alone under the prior $(P_0 + "
        "P_0^-)/2$.",
        hypotheses=(MIXTURE,),
        rests_on=("T-lemma-A.3.3-mean",),
        expected=Verdict.PROVED,
        check=_urn_conditional,
        controls=(Variant("$r_i$ is halved.", partial(_urn_conditional, factor=sp.S.Half)),),
        note="A symbol stands for each integral and each sum, so the kernel, the base and the "
        "number of points are arbitrary.",
    )
    yield Claim(
        id="T-eq-A.14",
        scope="whole",
        title="The conditional law of each point's class",
        source="Thesis, equation (A.14)",
        statement=r"Given its sign $s_i$ and the rest, point $i$ joins a class of $n_{-i,c}$ other "
        r"points with weight $n_{-i,c} f_{s_i \vartheta_c}(X_i)$, and a new class with weight "
        r"$\frac{\alpha}{2} \int f_\theta(X_i) d(P_0 + P_0^-)(\theta)$.",
        hypotheses=(
            r"Point $i$ copies the class of each earlier point with probability "
            r"$1/(\alpha + i - 1)$, or else starts a class. Each class draws $\vartheta_c$ from "
            r"$(P_0 + P_0^-)/2$, and $X_i$ has the density $f_{s_i \vartheta_{c_i}}$",
        ),
        rests_on=("T-sec-A.3-crp",),
        expected=Verdict.PROVED,
        check=_class_conditional,
        controls=(
            Variant(
                "The weight of a new class lacks the factor 1/2.",
                partial(_class_conditional, factor=sp.S(2)),
            ),
        ),
        note="A symbol stands for each count and each integral, so the kernel, the base and the "
        "number of points are arbitrary.",
    )
    yield Claim(
        id="T-alg-1",
        scope="instance",
        title="The urn sampler targets the posterior",
        source="Thesis, Algorithm 1",
        statement=r"Draw each $\theta_i$ in turn from its conditional law (A.13). The chain "
        "targets the posterior.",
        hypotheses=(MIXTURE,),
        rests_on=("T-eq-A.13",),
        expected=Verdict.SUPPORTED,
        check=partial(_chain, sweep=reference.algorithm_1),
        controls=(_near_miss(reference.algorithm_1),),
        note=INSTANCE,
    )
    yield Claim(
        id="T-alg-2",
        scope="instance",
        covers={
            "T-eq-A.15": Covered("instance", "As the chain's draw of the locations."),
            "T-eq-A.16": Covered("instance", "As the chain's draw of the signs."),
        },
        title="The class-and-sign sampler targets the posterior",
        source="Thesis, Algorithm 2, with equations (A.15) and (A.16)",
        statement=r"Draw each point's class from (A.14), and its sign with weight "
        r"$f_{s_i \vartheta_{c_i}}(X_i)$. Then draw each $\vartheta_c$ from its posterior given "
        "the points of its class. The chain targets the posterior.",
        hypotheses=(MIXTURE,),
        rests_on=("T-eq-A.14",),
        expected=Verdict.SUPPORTED,
        check=partial(_chain, sweep=reference.algorithm_2),
        controls=(_near_miss(reference.algorithm_2),),
        note=INSTANCE,
    )
    yield Claim(
        id="T-sec-4.1-collapsed",
        scope="instance",
        title="The classes can be drawn with their locations integrated out",
        source="Thesis, end of section 4.1",
        statement="Draw each class and sign with the classes' locations integrated out, as in "
        "Neal's Algorithm 3, and then draw the locations. The chain targets the posterior.",
        hypotheses=(MIXTURE,),
        rests_on=("T-sec-A.3-crp",),
        expected=Verdict.SUPPORTED,
        check=partial(_chain, sweep=reference.collapsed),
        controls=(_near_miss(reference.collapsed),),
        note=f"The thesis gives no weights, so ours follow from its generative model. {INSTANCE}",
    )
    yield Claim(
        id="T-sec-4.1-v-corrected",
        scope="corrected",
        title="Step (v) of the Gibbs sampler, corrected",
        source="Thesis, section 4.1, step (v), as corrected in erratum X16",
        statement=f"{CORRECTED_STEP} {THEN}",
        rests_on=("T-lemma-A.3.3-mean", "T-sec-4.1-i", "T-sec-4.1-ii", "T-sec-4.1-iii"),
        expected=Verdict.SUPPORTED,
        check=_within_gibbs,
        controls=(_near_miss(reference.step_v),),
        slow=True,
    )
    yield Claim(
        id="erratum-X16",
        scope="whole",
        covers={"T-sec-4.1-v": Covered("whole", "The chain with the printed step.")},
        title="Step (v) of the Gibbs sampler has the wrong class weights",
        source="Thesis, section 4.1, step (v)",
        statement=f"{PRINTED_STEP} {THEN}",
        rests_on=("T-alg-2",),
        expected=Verdict.REFUTED,
        check=_as_printed,
        erratum=Erratum(
            Variant(CORRECTED_STEP, _as_corrected),
            "misleads",
            "There are two slips, and each alone gives a wrong conditional law. The occupied "
            "classes lack the mirror images in (A.11), which favours new classes. A single trial "
            "atom, discarded after use, stands in for an integral, which disfavours them. "
            "Algorithm 2 is right and no theorem is affected. We do not know whether the published "
            "tables used the printed step.",
        ),
        note="The printed weights do not involve the point's own sign, so we read them as summed "
        f"over it. Given that sign, the right weights are those of (A.14). {INSTANCE}",
    )


def _urn_conditional(run: Run, factor: sp.Expr = sp.S.One) -> Iterator[Finding]:
    """Two laws are the same if they give every test function g the same mean."""
    alpha, others = sp.symbols("alpha m", positive=True)
    # The integrals of f against P0 and P0⁻, and its sums over the θ_j and the -θ_j. Likewise of gf.
    of_f, of_gf = sp.symbols("F1:5", positive=True), sp.symbols("G1:5", real=True)

    def against_urn(base: sp.Expr, mirrored_base: sp.Expr, *points: sp.Expr) -> sp.Expr:
        return predictive(alpha * base, alpha * mirrored_base, points[0], points[1], alpha + others)

    r = factor * alpha * sum(of_f[:2])
    mean_under_h = (sum(of_gf[:2]) / 2) / (sum(of_f[:2]) / 2)
    yield identical(
        "Every function $g$ has the same mean under the stated law as by Bayes's rule, where the "
        "$F_k$ are the integrals and sums of the likelihood, and the $G_k$ those of $g$ times it",
        (r * mean_under_h + sum(of_gf[2:])) / (r + sum(of_f[2:])),
        against_urn(*of_gf) / against_urn(*of_f),
    )


def _class_conditional(run: Run, factor: sp.Expr = sp.S.One) -> Iterator[Finding]:
    alpha, size, points, classes, rest = sp.symbols("alpha m n K R", positive=True)

    def partition(size: sp.Expr, points: sp.Expr, classes: sp.Expr) -> sp.Expr:
        """Ewens's formula, where `rest` is the product of Γ(size) over the other classes."""
        return alpha**classes * sp.gamma(size) * rest * sp.gamma(alpha) / sp.gamma(alpha + points)

    before = partition(size, points, classes)
    joined = sp.expand_func(partition(size + 1, points + 1, classes))
    apart = sp.expand_func(partition(size, points + 1, classes + 1))
    yield identical(
        r"A partition has the chance $\alpha^K \Gamma(\alpha) \prod_c \Gamma(n_c) / \Gamma(\alpha "
        r"+ n)$, whatever the order of its points: this is 1 for one point, and each further point "
        "changes it as the model says",
        sp.Matrix([partition(1, 1, 1).subs(rest, 1), joined / before, apart / before]),
        sp.Matrix([1, size / (alpha + points), alpha / (alpha + points)]),
    )
    # The likelihood at the class's signed location, and its integrals against P0 and P0⁻. The sign
    # -1 exchanges the two integrals.
    fit, base, mirrored_base = sp.symbols("f F_1 F_2", positive=True)
    yield identical(
        "By Bayes's rule, the odds of a new class against an occupied one are as stated",
        apart * (base + mirrored_base) / 2 / (joined * fit),
        factor * alpha / 2 * (base + mirrored_base) / (size * fit),
    )


def _chain(run: Run, sweep: reference.Sweep, new_class_factor: float = 1) -> Iterator[Finding]:
    yield reaches_posterior(run, sweep, new_class_factor=new_class_factor)


def _near_miss(sweep: reference.Sweep) -> Variant:
    return Variant(
        f"The weight of a new class is {LEAST_NEW_CLASS_FACTOR} times as large.",
        partial(_chain, sweep=sweep, new_class_factor=LEAST_NEW_CLASS_FACTOR),
        smallest_error=f"a new class's weight wrong by {LEAST_NEW_CLASS_FACTOR - 1:.0%}",
    )


def _within_gibbs(run: Run) -> Iterator[Finding]:
    yield reaches_posterior(run, reference.step_v)
    yield keeps_joint_law(run.rng("joint law"), reference.step_v)


def _chance_of_joining(name: str, counts_by_sign: bool, one_trial_atom: bool) -> Finding:
    """A point at -1.2 and one other, whose atom is 1.5 and sign +1, with σ = α = 1 and τ1 = 2."""
    kernel, base = laws.normal().pdf_ball, laws.normal(2).pdf_ball
    # Each integrand is the base density times a factor below 1.
    tail = Envelope(rate=Fraction(1, 8))
    with precision(80):
        point, atom = ball("-1.2"), ball("1.5")
        same, mirrored = kernel(point - atom), kernel(point + atom)
        by_bayes = (same + mirrored) / 2
        by_bayes /= by_bayes + enclose(lambda t: kernel(point - t) * base(t), tail=tail)
        weight = same if counts_by_sign else same + mirrored

        def joins(fit: Ball) -> Ball:
            return weight / (weight + 2 * fit)

        if one_trial_atom:
            by_step = enclose(lambda t: joins(kernel(point - t)) * base(t), tail=tail)
        else:
            by_step = joins(kernel(point / ball(5).sqrt()) / ball(5).sqrt())
    return enclosures_agree(
        f"{name} joins a point at $-1.2$ to the atom 1.5 as often as Bayes's rule does",
        by_step,
        by_bayes,
    )


def _as_printed(run: Run) -> Iterator[Finding]:
    yield _chance_of_joining("The printed step", counts_by_sign=True, one_trial_atom=True)
    yield _chance_of_joining(
        "With only the new class's weight repaired, the step",
        counts_by_sign=True,
        one_trial_atom=False,
    )
    yield _chance_of_joining(
        "With only the occupied classes' weights repaired, the step",
        counts_by_sign=False,
        one_trial_atom=True,
    )
    yield reaches_posterior(run, reference.step_v_as_printed, "The chain with the printed step")


def _as_corrected(run: Run) -> Iterator[Finding]:
    yield _chance_of_joining("The corrected step", counts_by_sign=False, one_trial_atom=False)
    yield reaches_posterior(run, reference.step_v, "The chain with the corrected step")


CLAIMS = tuple(claims())
