"""How the distances compare, and what mixing does to them."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from itertools import pairwise

import sympy as sp

from symbvm.checks.engine.claim import Claim, Run, Variant
from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.evidence.identity import identical
from symbvm.checks.evidence.inequality import each_at_most, proved_at_most
from symbvm.checks.instances import laws
from symbvm.checks.instances.distances import (
    hellinger_squared,
    kullback_leibler,
    shifted,
    symmetrised,
    total_variation,
)
from symbvm.symbolic import Mixture

p, q = sp.symbols("p q", positive=True)
HELLINGER_INTEGRAND = (sp.sqrt(p) - sp.sqrt(q)) ** 2


def _comparisons(run: Run, pinsker: int = 2) -> Iterator[Finding]:
    a, b = sp.symbols("a b", positive=True)
    label = r"The integrand of $h^2$ is at most that of $d_V$, with $\sqrt{p} = a \ge b = \sqrt{q}$"
    yield proved_at_most(label, (a - b) ** 2, a**2 - b**2, {a: (b, sp.oo)})
    pairs = [
        (laws.normal(), laws.normal(1, 0.25)),
        (laws.normal(), laws.normal(2)),
        (laws.normal(), laws.two_modes(3)),
        (laws.e4(), laws.e5()),
        (laws.skewed(), laws.normal(1.5)),
        # Nearly two-point laws about 1/2, where Pinsker's constant is sharp.
        (laws.two_modes(5), Mixture([3, 2], [-5, 5], name="0.6 N(-5, 1) + 0.4 N(5, 1)")),
    ]
    distances = {
        f"{f.name} against {g.name}": (
            hellinger_squared(f, g),
            total_variation(f, g, 5),
            kullback_leibler(f, g),
        )
        for f, g in pairs
    }
    sides = {
        r"Pinsker's bound on $d_V^2$": lambda h2, tv, kl: (tv * tv, pinsker * kl),
        r"$h^2 \le d_V$": lambda h2, tv, kl: (h2, tv),
        r"$d_V \le 2h$": lambda h2, tv, kl: (tv, 2 * h2.sqrt()),
    }
    for label, side in sides.items():
        yield each_at_most(label, {name: side(*values) for name, values in distances.items()})


COMPARISONS = Claim(
    id="T-sec-3.3.1-metrics",
    title="Total variation against Kullback-Leibler and Hellinger",
    source="Thesis, section 3.3.1, and the proofs of Lemmas A.2.1 and A.2.2",
    statement=r"$d_V^2(P, Q) \le 2 K_P(Q)$, and $h^2 \le d_V \le 2h$.",
    expected=Verdict.CERTIFIED,
    check=_comparisons,
    controls=(Variant(r"$d_V^2 \le K$.", partial(_comparisons, pinsker=1)),),
    note=(
        r"Here $d_V = \int |p - q|$. The last inequality is the one behind the remark that total "
        "variation and Hellinger distance give the same topology."
    ),
)


def _jointly_convex(name: str, integrand: sp.Expr) -> Iterator[Finding]:
    """A 2 x 2 Hessian with determinant 0 and a nonnegative trace is positive semidefinite."""
    hessian = sp.hessian(integrand, (p, q)).applyfunc(sp.simplify)
    label = f"The integrand of {name} is convex in $(p, q)$: its Hessian has"
    yield identical(f"{label} determinant 0", hessian.det(), sp.S.Zero)
    squared = hessian.trace().subs({p: p**2, q: q**2}, simultaneous=True)
    yield proved_at_most(f"{label} a nonnegative trace, here at $(p^2, q^2)$", 0, squared)


def _mixing(run: Run, other: Callable[[Mixture], Mixture] = lambda law: law) -> Iterator[Finding]:
    yield from _jointly_convex("$h^2$", HELLINGER_INTEGRAND)
    scale_mixture = Mixture([1, 1], [0, 0], [0.5, 1.5], name="½N(0, 0.5²) + ½N(0, 1.5²)")
    cases = {}
    for law in (laws.e4(), laws.two_modes(2), laws.skewed(), scale_mixture):
        for theta in (0.1, 1):
            kernels = [laws.normal(scale) for scale in set(law.scales)]
            first, *rest = (
                hellinger_squared(kernel, shifted(kernel, theta), 9) for kernel in kernels
            )
            for square in rest:
                first = first.max(square)
            mixed = hellinger_squared(law, shifted(other(law), theta), 9)
            cases[f"{law.name}, θ = {theta}"] = mixed, first
    yield each_at_most("$h^2$ between the mixtures is at most the largest between kernels", cases)


def _stretched(law: Mixture) -> Mixture:
    return Mixture(law.weights, [z * Fraction(11, 10) for z in law.locations], law.scales)


MIXING = Claim(
    id="T-lemma-A.2.3",
    title="A common mixing law cannot increase the Hellinger distance",
    source="Thesis, Lemma A.2.3",
    statement=(
        r"$\sup_\eta h(P_{\theta,\eta}, P_{\theta_0,\eta}) \le "
        r"\sup_z h(P_\theta(\cdot|z), P_{\theta_0}(\cdot|z))$."
    ),
    expected=Verdict.CERTIFIED,
    check=_mixing,
    controls=(
        Variant(
            "The same when one mixing law is the other stretched by 10%.",
            partial(_mixing, other=_stretched),
        ),
    ),
    note=(
        "The convexity is proved for all values. Jensen's inequality then gives the lemma for "
        "every mixing law; the code certifies that last step on instances."
    ),
)


def _symmetrising(run: Run, truth: Callable[[], Mixture] = laws.e4) -> Iterator[Finding]:
    yield from _jointly_convex("$h^2$", HELLINGER_INTEGRAND)
    yield from _jointly_convex("$K$", p * sp.log(p / q))
    p0 = truth()
    models = [shifted(p0, 0.25), shifted(laws.skewed(), -0.25), laws.normal(2, 1)]
    for name, distance in (("h^2", hellinger_squared), ("K", kullback_leibler)):
        cases = {f.name: (distance(p0, symmetrised(f)), distance(p0, f)) for f in models}
        yield each_at_most(rf"${name}(p_0, \bar p) \le {name}(p_0, p)$ for {p0.name}", cases)
    cases = {
        f"{f.name} against {g.name}": (
            hellinger_squared(symmetrised(f), symmetrised(g)),
            hellinger_squared(f, g),
        )
        for f, g in pairwise(models)
    }
    yield each_at_most(r"$h^2(\bar p, \bar q) \le h^2(p, q)$", cases)


SYMMETRISING = Claim(
    id="P-lemma-1-sym",
    title="Symmetrising brings densities closer",
    source="Paper, section 3.1, behind Lemma 1",
    statement=(
        r"With $\bar p(x) = (p(x) + p(-x))/2$, $h(\bar p, \bar q) \le h(p, q)$. If $p_0$ is "
        r"symmetric, then $K(p_0, \bar p) \le K(p_0, p)$."
    ),
    expected=Verdict.CERTIFIED,
    check=_symmetrising,
    controls=(Variant("The same for a skewed $p_0$.", partial(_symmetrising, truth=laws.skewed)),),
    note=(
        "The paper does not display these inequalities, and the supplement that proves Lemma 1 "
        "was not available. They are what carries an entropy bound and a Kullback-Leibler "
        "neighbourhood over to the symmetrised prior. The lemma's condition on the variance of "
        "the log ratio is not checked."
    ),
)
