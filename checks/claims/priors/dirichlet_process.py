"""The symmetrised Dirichlet process."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import product
from math import prod

import numpy as np
import scipy
import sympy as sp
from sympy.polys.fields import FracElement
from sympy.utilities.iterables import multiset_partitions

from symbvm.checks.engine.claim import Claim, Covered, Erratum, Remark, Run, Variant
from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.evidence.distribution import sample_follows
from symbvm.checks.evidence.identity import identical
from symbvm.checks.evidence.inequality import proved_at_most
from symbvm.checks.instances.dirichlet import (
    POINTS,
    Base,
    all_equal,
    dirichlet_moment,
    generic_base,
    moment,
    predictive,
    samples,
)

FURTHER_CELLS = "The algebra is on three cells with any masses. Further cells enter as these do."
CELLS_FIX_THE_PROCESS = "The moments of the cells' masses, over all partitions, fix the process."
NOTATION = (
    r"$P^-(A) = P(-A)$, and the symmetrised Dirichlet process $DP_S(\alpha, P_0)$ is the law of "
    r"$(P + P^-)/2$ when $P$ is a Dirichlet process with precision $\alpha$ and base $P_0$"
)
SAMPLE = r"$P \sim DP_S(\alpha, P_0)$, and given $P$ the $\theta_i$ are drawn from it"


def claims() -> Iterator[Claim]:
    yield Claim(
        id="T-sec-A.3-dp-corrected",
        formerly=("T-sec-A.3-dp",),
        scope="corrected",
        title="Stick-breaking gives Dirichlet cell masses",
        source="Thesis, section A.3, as corrected in erratum X8",
        statement=r"Let $v_i$ be independent Beta$(1, \alpha)$, $p_i = v_i \prod_{j<i} (1 - v_j)$, "
        r"and $\theta_i$ independent draws from $P_0$. Then $P = \sum_i p_i \delta_{\theta_i}$ "
        r"gives the cells $A_k$ of a partition Dirichlet$(\alpha P_0(A_k))$ masses, so the even "
        r"measure $\frac{1}{2} \sum_i p_i (\delta_{\theta_i} + \delta_{-\theta_i})$ has law "
        r"$DP_S(\alpha, P_0)$.",
        hypotheses=(NOTATION,),
        by_hand=(
            r"The sticks solve $P = V\delta_\theta + (1 - V)P'$ in law, and by Sethuraman's lemma "
            "the solution is unique. The check is that the Dirichlet law solves it too.",
            FURTHER_CELLS,
        ),
        expected=Verdict.PROVED,
        check=_sticks_give_dirichlet,
        controls=(
            Variant(
                r"The $v_i$ are Beta$(1, \alpha + 1/2)$.",
                partial(_sticks_give_dirichlet, surplus=sp.S.Half),
            ),
        ),
    )
    yield Claim(
        id="T-lemma-A.3.1-moments",
        formerly=("T-lemma-A.3.1",),
        scope="step",
        title="The process depends only on the symmetrised base",
        source="Thesis, Lemma A.3.1",
        statement=r"If $P_1 + P_1^- = P_2 + P_2^-$, then $DP_S(\alpha, P_1) = DP_S(\alpha, P_2)$.",
        hypotheses=(NOTATION,),
        by_hand=(
            r"Induction on the power of $P(A) + P(-A)$ gives every moment, one pair of cells at a "
            "time.",
            CELLS_FIX_THE_PROCESS,
        ),
        rests_on=("T-sec-A.3-dp-corrected", "erratum-X8"),
        expected=Verdict.PROVED,
        check=_only_folded_base_matters,
        controls=(
            Variant(
                r"It is enough that $P_1 + 2P_1^- = P_2 + 2P_2^-$ on the positive half-line.",
                partial(_only_folded_base_matters, mirror_weight=2),
            ),
        ),
    )
    yield Claim(
        id="T-lemma-A.3.2-moments",
        formerly=("T-lemma-A.3.2",),
        scope="step",
        title="The symmetrised process is conjugate",
        source="Thesis, Lemma A.3.2",
        statement=r"Given $\theta_1, \ldots, \theta_n$, the posterior of $P$ is "
        r"$DP_S(\alpha + n, (\alpha P_0 + \sum_i \delta_{\theta_i}) / (\alpha + n))$.",
        hypotheses=(NOTATION, SAMPLE),
        by_hand=(
            "The check conditions on the cells that hold the observations. Its result stays the "
            "same as the partition is refined, so it holds given the observations themselves.",
            FURTHER_CELLS,
            CELLS_FIX_THE_PROCESS,
        ),
        rests_on=("T-lemma-A.3.1-moments",),
        expected=Verdict.PROVED,
        check=_conjugate,
        controls=(
            Variant(r"The precision grows to $\alpha + 2n$.", partial(_conjugate, weight=2)),
        ),
    )
    yield Claim(
        id="T-lemma-A.3.3-mean",
        formerly=("T-lemma-A.3.3", "T-eq-A.11"),
        scope="step",
        covers={"T-eq-A.11-mean": Covered("step", "The lemma's display.")},
        title="The urn of the symmetrised process",
        source="Thesis, Lemma A.3.3 and equation (A.11)",
        statement=r"The predictive law of $\theta_{n+1}$ is $\frac{\alpha}{2(\alpha + n)} (P_0 + "
        r"P_0^-) + \frac{1}{2(\alpha + n)} \sum_{i=1}^n (\delta_{\theta_i} + \delta_{-\theta_i})$.",
        hypotheses=(NOTATION, SAMPLE),
        by_hand=("The predictive law is the mean of the posterior that Lemma A.3.2 gives.",),
        rests_on=("T-sec-A.3-dp-corrected", "T-lemma-A.3.2-moments"),
        expected=Verdict.PROVED,
        check=_predictive_is_the_mean,
        controls=(
            Variant(
                r"Each $\theta_i$ keeps all its mass, and its mirror image gets none.",
                partial(_predictive_is_the_mean, mirror=False),
            ),
        ),
    )
    yield Claim(
        id="T-sec-A.3-crp",
        scope="instance",
        title="Classes and signs reproduce the urn",
        source="Thesis, section A.3, before (A.14)",
        statement=r"Let point $i$ copy the class of each earlier point with probability "
        r"$1/(\alpha + i - 1)$, or else start a class. Draw each $\vartheta_c$ from "
        r"$(P_0 + P_0^-)/2$ and each sign $s_i$ fairly. Then the $s_i \vartheta_{c_i}$ follow the "
        "urn (A.11).",
        rests_on=("T-lemma-A.3.3-mean",),
        expected=Verdict.CERTIFIED,
        check=_classes_give_urn,
        controls=(
            Variant(
                r"A class has probability $1/(\alpha + i - 1)$ whatever its size.",
                partial(_classes_give_urn, by_size=False),
            ),
        ),
        note=r"The check takes every sample with $n \le 5$ on three cells, with any base masses.",
        remarks=(
            Remark(
                r"The display gives $1/(\alpha + i - 1)$ as the probability of an occupied class. "
                "We read it as that of copying each earlier point, so that a class is joined in "
                "proportion to its size, as in (A.14). Otherwise the probabilities would not sum "
                "to 1."
            ),
        ),
    )
    yield Claim(
        id="erratum-X8",
        scope="whole",
        covers={"T-sec-A.3-dp": Covered("whole", "The construction with the printed weights.")},
        title="The stick weights in appendix A.3 do not sum to one",
        source="Thesis, proof of Lemma A.3.1",
        statement=r"Independent Beta$(1, \alpha)$ variables $p_i$ are the weights of a Dirichlet "
        "process.",
        expected=Verdict.REFUTED,
        check=partial(_weights_sum_to_one, broken_off=False),
        erratum=Erratum(
            Variant(
                r"The weights are $p_i \prod_{j<i} (1 - p_j)$.",
                partial(_weights_sum_to_one, broken_off=True),
            ),
            "slip",
            "None. The proof of Lemma A.3.1 uses only that the weights are independent of the "
            "atoms.",
        ),
    )


def _sticks_give_dirichlet(run: Run, surplus: sp.Rational = sp.S.Zero) -> Iterator[Finding]:
    """Sethuraman's argument: the Dirichlet law solves P = Vδ_θ + (1 - V)P', as the sticks do."""
    a, r = sp.symbols("a1:4", positive=True), sp.symbols("r1:4", positive=True)
    alpha, others = sum(a), (0, *r[1:])
    raised = [[mass + int(j == k) for j, mass in enumerate(a)] for k in range(3)]
    yield identical(
        r"If $P'$ is Dirichlet$(a)$ and $\theta$ is in the first cell, then "
        r"$V\delta_\theta + (1 - V)P'$ has every moment of Dirichlet$(a + e_1)$",
        dirichlet_moment((1, alpha + surplus), (0, sum(others))) * dirichlet_moment(a, others),
        dirichlet_moment(raised[0], others),
    )
    mixture = sum(mass * dirichlet_moment(more, r) for mass, more in zip(a, raised, strict=True))
    yield identical(
        r"Averaging over the cell of $\theta$ gives back every moment of Dirichlet$(a)$",
        sp.expand_func(mixture / alpha),
        dirichlet_moment(a, r),
    )
    # Beyond 60 sticks lies a mean mass below 1e-10.
    rng, concentration, chance = run.rng(), 2, 0.3
    breaks = rng.beta(1, concentration + float(surplus), (10_000, 60))
    weights = -np.diff(np.cumprod(1 - breaks, axis=1), axis=1, prepend=1)
    finding = sample_follows(
        r"With $\alpha = 2$, the sticks give a cell of base probability 0.3 a Beta(0.6, 1.4) mass",
        np.sum(weights, axis=1, where=rng.random(weights.shape) < chance),
        lambda y: scipy.special.betainc(concentration * chance, concentration * (1 - chance), y),
        resolution=0.03,
    )
    yield finding.as_illustration()


def _only_folded_base_matters(run: Run, mirror_weight: int = 1) -> Iterator[Finding]:
    """The second base moves the mass `moved` away from a cell A, and to its mirror image."""
    kept, moved, mirror, rest = sp.symbols("a m b c", positive=True)
    i, j, shared, others = sp.symbols("i j k r", positive=True)

    def one_more_power(masses: tuple[sp.Expr, ...], powers: tuple[sp.Expr, ...]) -> sp.Expr:
        more = [[power + int(m == k) for m, power in enumerate(powers)] for k in (0, 1)]
        raised = sum(sp.expand_func(dirichlet_moment(masses, each)) for each in more)
        return raised / dirichlet_moment(masses, powers)

    yield identical(
        r"One more power of $P(A) + P(-A)$ multiplies a moment by a factor that is the same for "
        "both bases, however the earlier powers are shared between the two cells",
        one_more_power((kept + moved, mirror, rest), (i + shared, j, others)),
        one_more_power((kept, mirror + moved / mirror_weight, rest), (i, j + shared, others)),
    )
    base = generic_base()
    folded = dict(base)
    for point in (1, 2):
        folded |= {point: base[point] * 0, -point: base[-point] + base[point] / mirror_weight}
    yield all_equal(
        "On five points, folding the base onto a half-line keeps the moments up to order 3",
        (
            (points, moment(base, points), moment(folded, points))
            for points in samples(3, (0, 1, 2))
        ),
    ).as_illustration()


def _conjugate(run: Run, weight: int = 1) -> Iterator[Finding]:
    """Each observation adds `weight` to the base mass of its cell."""
    a, r, counts = (sp.symbols(f"{name}1:4", positive=True) for name in "arn")
    yield identical(
        r"The masses $Q_k$ of the mirrored pairs of cells are Dirichlet, and $n_k$ observations in "
        r"pair $k$ have the likelihood $(Q_k/2)^{n_k}$. Every posterior moment is that of the "
        "stated process",
        dirichlet_moment(a, np.add(r, counts)) / dirichlet_moment(a, counts),
        dirichlet_moment(np.add(a, np.multiply(weight, counts)), r),
    )
    base = generic_base()
    yield all_equal(
        "On five points, so are the moments up to order 2 after one observation, when they are "
        "computed from the process before it is symmetrised",
        (
            (
                f"θ = {seen} and the moment at {points}",
                moment(base, (seen, *points)) / moment(base, (seen,)),
                moment(base | {seen: base[seen] + weight}, points),
            )
            for seen, points in product(POINTS, samples(2, (0, 1, 2)))
        ),
    ).as_illustration()


def _urn_chance(base: Base, sample: Sequence[int], mirror: bool = True) -> FracElement:
    """The product of the predictive probabilities (A.11) along a sample."""
    return prod(
        predictive(
            base[t],
            base[-t],
            sample[:i].count(t),
            sample[:i].count(-t if mirror else t),
            sum(base.values()) + i,
        )
        for i, t in enumerate(sample)
    )


def _predictive_is_the_mean(run: Run, mirror: bool = True) -> Iterator[Finding]:
    """A set and its mirror image have the base masses a and b, and hold j and k of the points."""
    a, b, j, k, total = sp.symbols("a b j k T", positive=True)

    def mean(mass: sp.Expr) -> sp.Expr:
        return sp.expand_func(dirichlet_moment((mass, total - mass), (1, 0)))

    yield identical(
        r"For any set $A$ and any $n$, the urn gives the posterior mean of $(P(A) + P(-A))/2$",
        predictive(a, b, j, k if mirror else j, total),
        (mean(a + j) + mean(b + k)) / 2,
    )
    base = generic_base()
    yield all_equal(
        r"On five points, the urn gives every sample of up to 3 the chance $E \prod_i P(\theta_i)$",
        (
            (sample, _urn_chance(base, sample, mirror), moment(base, sample))
            for size in (1, 2, 3)
            for sample in product(POINTS, repeat=size)
        ),
    ).as_illustration()


def _classes_give_urn(run: Run, by_size: bool = True) -> Iterator[Finding]:
    base = generic_base()

    @cache
    def weight(members: tuple[int, ...]) -> FracElement:
        """A class's weights, times the chance that its atom and signs give these members."""
        joins = prod(size if by_size else 1 for size in range(1, len(members)))
        ways = sum(
            (base[atom] + base[-atom]) * prod((atom == t) + (atom == -t) for t in members)
            for atom in POINTS
        )
        return joins * ways / 2 ** (len(members) + 1)

    def chance(sample: tuple[int, ...]) -> FracElement:
        classes = (
            [weight(tuple(sample[i] for i in block)) for block in partition]
            for partition in multiset_partitions(len(sample))
        )
        total = sum(prod(weights) for weights in classes if all(weights))
        return total / prod(sum(base.values()) + i for i in range(len(sample)))

    yield all_equal(
        "Summed over classes, atoms and signs, each sample of up to 5 points has its urn chance",
        ((sample, chance(sample), _urn_chance(base, sample)) for sample in samples(5, (-1, 0, 1))),
    )


def _weights_sum_to_one(run: Run, broken_off: bool) -> Iterator[Finding]:
    alpha, k = sp.Symbol("alpha", positive=True), sp.Symbol("k", integer=True, positive=True)
    taken, left = (sp.expand_func(dirichlet_moment((1, alpha), each)) for each in ((1, 0), (0, 1)))
    # The mean weights are a geometric series in `left`, or else all equal to `taken`.
    total = taken * ((1 - left**k) / (1 - left) if broken_off else k)
    yield proved_at_most("The mean sum of the first $k$ weights is at most 1", total, 1)


CLAIMS = tuple(claims())
