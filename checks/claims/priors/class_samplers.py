"""Samplers for the classes of a symmetrised Dirichlet mixture."""

from collections.abc import Iterator
from fractions import Fraction
from functools import partial

from symbvm.checks.engine.claim import Claim, Erratum, Run, Variant
from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.evidence.identity import enclosures_agree
from symbvm.checks.evidence.reference_chains import keeps_joint_law, reaches_posterior
from symbvm.checks.instances import laws
from symbvm.samplers.reference import location as reference
from symbvm.symbolic import Envelope, ball, enclose, precision
from symbvm.symbolic.balls import Ball

INSTANCE = r"Checked with a unit normal kernel, $P_0 = N(0, 4)$ and $\alpha = 1$."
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


def chain(run: Run, sweep: reference.Sweep, new_class_factor: float = 1) -> Iterator[Finding]:
    yield reaches_posterior(run, sweep, new_class_factor=new_class_factor)


def within_gibbs(run: Run, update: reference.Sweep) -> Iterator[Finding]:
    yield reaches_posterior(run, update)
    yield keeps_joint_law(run.rng("joint law"), update)


def chance_of_joining(name: str, counts_by_sign: bool, one_trial_atom: bool) -> Finding:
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


def each_slip(run: Run, versions: dict[str, tuple[bool, bool]]) -> Iterator[Finding]:
    for name, (counts_by_sign, one_trial_atom) in versions.items():
        step = partial(
            reference.step_v, counts_by_sign=counts_by_sign, one_trial_atom=one_trial_atom
        )
        yield chance_of_joining(name, counts_by_sign, one_trial_atom)
        yield reaches_posterior(run, step, name)


URN_SAMPLER = Claim(
    id="T-alg-1",
    covers=("T-eq-A.13",),
    title="The urn sampler targets the posterior",
    source="Thesis, Algorithm 1 and equation (A.13)",
    statement=r"Draw each $\theta_i$ in turn from the law proportional to "
    r"$r_i H_i + \sum_{j \ne i} (f_{\theta_j}(X_i) \delta_{\theta_j} + "
    r"f_{-\theta_j}(X_i) \delta_{-\theta_j})$, with "
    r"$r_i = \alpha \int f_\theta(X_i) d(P_0 + P_0^-)(\theta)$. The chain targets the posterior.",
    rests_on=("T-lemma-A.3.3",),
    expected=Verdict.SUPPORTED,
    check=partial(chain, sweep=reference.algorithm_1),
    controls=(
        Variant(
            "$r_i$ is halved.", partial(chain, sweep=reference.algorithm_1, new_class_factor=0.5)
        ),
    ),
    note=INSTANCE,
)

CLASS_SAMPLER = Claim(
    id="T-alg-2",
    covers=("T-eq-A.14", "T-eq-A.15", "T-eq-A.16"),
    title="The class-and-sign sampler targets the posterior",
    source="Thesis, Algorithm 2 and equations (A.14) to (A.16)",
    statement=r"Given its sign, point $i$ joins class $c$ with weight "
    r"$n_{-i,c} f_{s_i \vartheta_c}(X_i)$, and a new class with weight "
    r"$\frac{\alpha}{2} \int f_\theta(X_i) d(P_0 + P_0^-)(\theta)$. " + THEN,
    rests_on=("T-sec-A.3-crp",),
    expected=Verdict.SUPPORTED,
    check=partial(chain, sweep=reference.algorithm_2),
    controls=(
        Variant(
            "The weight of a new class lacks the factor 1/2.",
            partial(chain, sweep=reference.algorithm_2, new_class_factor=2),
        ),
    ),
    note=INSTANCE,
)

COLLAPSED = Claim(
    id="T-sec-4.1-collapsed",
    title="The classes can be drawn with the atoms integrated out",
    source="Thesis, end of section 4.1",
    statement="Drawing each class and sign with the atoms integrated out, as in Neal's Algorithm "
    "3, and then the atoms, gives a chain that targets the posterior.",
    rests_on=("T-sec-A.3-crp",),
    expected=Verdict.SUPPORTED,
    check=partial(chain, sweep=reference.collapsed),
    controls=(
        Variant(
            r"A class's weight is shared between its two signs, but a new class gets $\alpha$ for "
            "each.",
            partial(chain, sweep=reference.collapsed, new_class_factor=2),
        ),
    ),
    note=f"The thesis gives no weights; ours follow from its generative model. {INSTANCE}",
)

PRINTED = Claim(
    id="T-sec-4.1-v",
    title="Step (v) of the Gibbs sampler, as printed",
    source="Thesis, section 4.1, step (v)",
    statement=f"{PRINTED_STEP} {THEN}",
    rests_on=("T-alg-2", "erratum-X16"),
    expected=Verdict.REFUTED,
    check=partial(within_gibbs, update=reference.step_v_as_printed),
    note="erratum-X16 separates the step's two slips, and T-sec-4.1-v-corrected repairs them.",
)

CORRECTED = Claim(
    id="T-sec-4.1-v-corrected",
    title="Step (v) of the Gibbs sampler, corrected",
    source="Thesis, section 4.1, step (v), repaired",
    statement=f"{CORRECTED_STEP} {THEN}",
    rests_on=("T-lemma-A.3.3", "T-sec-4.1-i", "T-sec-4.1-ii"),
    expected=Verdict.SUPPORTED,
    check=partial(within_gibbs, update=reference.step_v),
    controls=(
        Variant("The step as printed.", partial(within_gibbs, update=reference.step_v_as_printed)),
    ),
    slow=True,
)

SLIPS = Claim(
    id="erratum-X16",
    title="Step (v) of the Gibbs sampler has the wrong class weights",
    source="Thesis, section 4.1, step (v)",
    statement=f"{PRINTED_STEP} These give the conditional law of the class.",
    expected=Verdict.REFUTED,
    check=partial(
        each_slip,
        versions={
            "The printed step": (True, True),
            "The step with only the new class's weight repaired": (True, False),
            "The step with only the occupied classes' weights repaired": (False, True),
        },
    ),
    erratum=Erratum(
        Variant(
            CORRECTED_STEP, partial(each_slip, versions={"The corrected step": (False, False)})
        ),
        "misleads",
        "There are two slips, and each alone changes the chain's target. The occupied classes lack "
        "the mirror images in (A.11), which favours new classes. A single trial atom, discarded "
        "after use, stands in for an integral, which disfavours them. Algorithm 2 is right and no "
        "theorem is affected. We do not know whether the published tables used the printed step.",
    ),
    note="The printed weights do not involve the point's own sign, so we read them as summed over "
    f"it. Given that sign, the right weights are those of (A.14). {INSTANCE}",
    slow=True,
)
