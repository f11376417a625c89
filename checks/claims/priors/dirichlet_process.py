"""The symmetrised Dirichlet process."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import product
from math import prod

import numpy as np
import scipy
import sympy as sp
from sympy.polys.fields import FracElement
from sympy.utilities.iterables import multiset_partitions

from symbvm.checks.engine.claim import Claim, Erratum, Run, Variant
from symbvm.checks.engine.findings import Finding, Method, Verdict
from symbvm.checks.evidence.distribution import sample_follows
from symbvm.checks.evidence.identity import identical
from symbvm.checks.evidence.inequality import proved_at_most
from symbvm.checks.instances.dirichlet import (
    POINTS,
    Base,
    all_equal,
    generic_base,
    moment,
    samples,
)

ON_FEW_CELLS = (
    "The algebra has a symbol for each base mass, on three to five cells. Taken as known: further "
    "cells enter as these do, and the laws of the cell masses fix the process."
)


def dirichlet_moment(masses: Sequence[sp.Expr], powers: Sequence[sp.Expr]) -> sp.Expr:
    """E ∏ Y_k^powers[k] under the Dirichlet law, for any real powers."""

    def normaliser(shapes: Sequence[sp.Expr]) -> sp.Expr:
        return sp.prod(map(sp.gamma, shapes)) / sp.gamma(sum(shapes))

    raised = [mass + power for mass, power in zip(masses, powers, strict=True)]
    return normaliser(raised) / normaliser(masses)


def sticks_give_dirichlet(run: Run, surplus: int = 0) -> Iterator[Finding]:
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
    breaks = rng.beta(1, concentration + surplus, (10_000, 60))
    weights = -np.diff(np.cumprod(1 - breaks, axis=1), axis=1, prepend=1)
    finding = sample_follows(
        r"With $\alpha = 2$, the sticks give a cell of base probability 0.3 a Beta(0.6, 1.4) mass",
        np.sum(weights, axis=1, where=rng.random(weights.shape) < chance),
        lambda y: scipy.special.betainc(concentration * chance, concentration * (1 - chance), y),
    )
    yield finding.as_illustration()


def only_folded_base_matters(run: Run, receiver: int = -1) -> Iterator[Finding]:
    """Move the base mass of 2 to -2, and that of 1 to `receiver`."""
    base = generic_base()
    moved = base | {1: base[1] * 0, 2: base[2] * 0, -2: base[-2] + base[2]}
    moved[receiver] += base[1]

    def log_transform(masses: Base) -> sp.Expr:
        rates = sp.symbols("t:3", positive=True)
        return -sum(masses[point].as_expr() * sp.log(1 + rates[abs(point)]) for point in POINTS)

    yield identical(
        r"$P$ is a normalised gamma process $\Gamma$. Folding the base onto a half-line leaves the "
        r"Laplace transform of $\Gamma + \Gamma^-$ unchanged",
        log_transform(base),
        log_transform(moved),
    )
    yield all_equal(
        "It leaves the moments up to order 3 unchanged",
        ((points, moment(base, points), moment(moved, points)) for points in samples(3, (0, 1, 2))),
    )


def conjugate(run: Run, weight: int = 1) -> Iterator[Finding]:
    """One observation is enough, since the base is generic. It adds `weight` to its atom."""
    a, r = sp.symbols("a1:4", positive=True), sp.symbols("r1:4", positive=True)
    yield identical(
        r"The masses $Q$ of the pairs of cells are Dirichlet, and $\theta$ has likelihood $Q_1/2$. "
        "Every posterior moment is that of the stated process",
        sp.expand_func(dirichlet_moment(a, (r[0] + 1, *r[1:])) / dirichlet_moment(a, (1, 0, 0))),
        sp.expand_func(dirichlet_moment((a[0] + weight, *a[1:]), r)),
    )
    base = generic_base()
    yield all_equal(
        "So are the moments up to order 2, computed from the process before it is symmetrised",
        (
            (
                f"θ = {seen} and the moment at {points}",
                moment(base, (seen, *points)) / moment(base, (seen,)),
                moment(base | {seen: base[seen] + weight}, points),
            )
            for seen, points in product(POINTS, samples(2, (0, 1, 2)))
        ),
    )


def urn_chance(base: Base, sample: Sequence[int], mirror: bool = True) -> FracElement:
    """The product of the predictive probabilities (A.11) along a sample."""
    twice_mass = prod(
        base[t] + base[-t] + sample[:i].count(t) + sample[:i].count(-t if mirror else t)
        for i, t in enumerate(sample)
    )
    return twice_mass / prod(2 * (sum(base.values()) + i) for i in range(len(sample)))


def predictive(run: Run, mirror: bool = True) -> Iterator[Finding]:
    base = generic_base()
    yield all_equal(
        r"Along every sample of up to 3 points, in every order, the urn gives the chance "
        r"$E \prod_i P(\theta_i)$. The case $n = 0$ and Lemma A.3.2 then give every $n$",
        (
            (sample, urn_chance(base, sample, mirror), moment(base, sample))
            for size in (1, 2, 3)
            for sample in product(POINTS, repeat=size)
        ),
    )


def joining_weight(size: int, by_size: bool) -> int:
    """The weight of an occupied class, where a new class has α."""
    return size if by_size else 1


def classes_give_urn(run: Run, by_size: bool = True) -> Iterator[Finding]:
    base = generic_base()

    @cache
    def weight(members: tuple[int, ...]) -> FracElement:
        """A class's weights, times the chance that its atom and signs give these members."""
        joins = prod(joining_weight(size, by_size) for size in range(1, len(members)))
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

    found = all_equal(
        "Summed over classes, atoms and signs, each sample of up to 5 points has its urn chance",
        ((sample, chance(sample), urn_chance(base, sample)) for sample in samples(5, (-1, 0, 1))),
    )
    yield replace(found, method=Method.EXACT_INSTANCE)


def masses_sum_to_one(run: Run, corrected: bool) -> Iterator[Finding]:
    alpha, k = sp.Symbol("alpha", positive=True), sp.Symbol("k", integer=True, positive=True)
    taken, left = (dirichlet_moment((1, alpha), powers) for powers in ((1, 0), (0, 1)))
    taken, left = sp.gammasimp(taken), sp.gammasimp(left)
    # The mean weights are a geometric series in `left`, or else all equal to `taken`.
    total = taken * ((1 - left**k) / (1 - left) if corrected else k)
    yield proved_at_most(
        "The mean sum of the first $k$ weights is at most 1", sp.simplify(total), 1
    )
    yield identical(
        "When the first two points share a class, the third point's class probabilities sum to 1",
        (alpha + joining_weight(2, corrected)) / (alpha + 2),
        1,
        example={alpha: 1},
    )


STICKS = Claim(
    id="T-sec-A.3-dp",
    title="Stick-breaking gives Dirichlet cell masses",
    source="Thesis, section A.3",
    statement=r"Let $v_i$ be independent Beta$(1, \alpha)$, $p_i = v_i \prod_{j<i} (1 - v_j)$, and "
    r"$\theta_i$ independent draws from $P_0$. Then $P = \sum_i p_i \delta_{\theta_i}$ gives the "
    r"cells $A_k$ of a partition Dirichlet$(\alpha P_0(A_k))$ masses, so the even measure "
    r"$\frac{1}{2} \sum_i p_i (\delta_{\theta_i} + \delta_{-\theta_i})$ has law "
    r"$DP_S(\alpha, P_0)$.",
    expected=Verdict.PROVED,
    check=sticks_give_dirichlet,
    controls=(
        Variant(r"The $v_i$ are Beta$(1, \alpha + 1)$.", partial(sticks_give_dirichlet, surplus=1)),
    ),
    note=rf"The code shows that the Dirichlet law solves $P = V\delta_\theta + (1 - V)P'$, as the "
    f"sticks do, and relies on Sethuraman's lemma that the solution is unique. {ON_FEW_CELLS} The "
    "weights are those of the correction in erratum-X8.",
)

FOLDED_BASE = Claim(
    id="T-lemma-A.3.1",
    title="The process depends only on the symmetrised base",
    source="Thesis, Lemma A.3.1",
    statement=r"If $P_1 + P_1^- = P_2 + P_2^-$, then $DP_S(\alpha, P_1) = DP_S(\alpha, P_2)$.",
    rests_on=("T-sec-A.3-dp", "erratum-X8"),
    expected=Verdict.PROVED,
    check=only_folded_base_matters,
    controls=(
        Variant(
            r"Mass moves from 1 to $-2$, which changes the law of $|\theta|$.",
            partial(only_folded_base_matters, receiver=-2),
        ),
    ),
    note=f"{ON_FEW_CELLS} So is the gamma representation of a Dirichlet process.",
)

CONJUGACY = Claim(
    id="T-lemma-A.3.2",
    title="The symmetrised process is conjugate",
    source="Thesis, Lemma A.3.2",
    statement=r"Given $\theta_1, \ldots, \theta_n$, the posterior of $P$ is "
    r"$DP_S(\alpha + n, (\alpha P_0 + \sum_i \delta_{\theta_i}) / (\alpha + n))$.",
    hypotheses=(r"$P \sim DP_S(\alpha, P_0)$, and given $P$ the $\theta_i$ are drawn from it",),
    rests_on=("T-lemma-A.3.1",),
    expected=Verdict.PROVED,
    check=conjugate,
    controls=(Variant(r"The precision grows to $\alpha + 2n$.", partial(conjugate, weight=2)),),
    note=f"{ON_FEW_CELLS} As in the text, one observation is enough, by induction.",
)

PREDICTIVE = Claim(
    id="T-lemma-A.3.3",
    covers=("T-eq-A.11",),
    title="The urn of the symmetrised process",
    source="Thesis, Lemma A.3.3",
    statement=r"The predictive law of $\theta_{n+1}$ is "
    r"$\frac{\alpha}{2(\alpha + n)} (P_0 + P_0^-) + \frac{1}{2(\alpha + n)} "
    r"\sum_{i=1}^n (\delta_{\theta_i} + \delta_{-\theta_i})$.",
    hypotheses=CONJUGACY.hypotheses,
    rests_on=("T-sec-A.3-dp", "T-lemma-A.3.2"),
    expected=Verdict.PROVED,
    check=predictive,
    controls=(
        Variant(
            r"Each $\theta_i$ keeps all its mass, and its mirror image gets none.",
            partial(predictive, mirror=False),
        ),
    ),
    note=f"{ON_FEW_CELLS} The step from $n = 0$ to every $n$ is Lemma A.3.2, as in the text.",
)

SIGNED_CLASSES = Claim(
    id="T-sec-A.3-crp",
    title="Classes and signs reproduce the urn",
    source="Thesis, section A.3, before (A.14)",
    statement=r"Let point $i$ join a class of $n_c$ earlier points with probability "
    r"$n_c/(\alpha + i - 1)$, or else start one. Draw each $\vartheta_c$ from $(P_0 + P_0^-)/2$ "
    r"and each sign $s_i$ fairly. Then the $s_i \vartheta_{c_i}$ follow the urn (A.11).",
    rests_on=("T-lemma-A.3.3",),
    expected=Verdict.CERTIFIED,
    check=classes_give_urn,
    controls=(
        Variant(
            r"A class has probability $1/(\alpha + i - 1)$ whatever its size, as printed.",
            partial(classes_give_urn, by_size=False),
        ),
    ),
    note=r"Checked for $n \le 5$ on three cells, with a symbol for each base mass. The class size "
    "is the correction in erratum-X8.",
)

WEIGHTS = Claim(
    id="erratum-X8",
    title="Two sets of weights in appendix A.3 do not sum to one",
    source="Thesis, proof of Lemma A.3.1, and the class prior before (A.14)",
    statement=r"Independent Beta$(1, \alpha)$ variables $p_i$ are the weights of a Dirichlet "
    r"process. Point $i$ joins each occupied class with probability $1/(\alpha + i - 1)$.",
    expected=Verdict.REFUTED,
    check=partial(masses_sum_to_one, corrected=False),
    erratum=Erratum(
        Variant(
            r"The weights are $p_i \prod_{j<i} (1 - p_j)$, and a class of $n_c$ points is joined "
            r"with probability $n_c/(\alpha + i - 1)$.",
            partial(masses_sum_to_one, corrected=True),
        ),
        "slip",
        "None. The proof of Lemma A.3.1 uses only that the weights are independent of the atoms, "
        "and (A.14) has the class size. The printed probability is right if read as that of "
        "copying each earlier point.",
    ),
)
