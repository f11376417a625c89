"""Covering numbers, entropy integrals and the compactness of the box."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import product
from math import ceil
from statistics import NormalDist

import numpy as np
import sympy as sp

from symbvm.checks.engine.claim import Claim, Covered, Erratum, Run, Variant
from symbvm.checks.engine.findings import Finding, Method, Verdict
from symbvm.checks.evidence import rules
from symbvm.checks.evidence.calculus import limit_is
from symbvm.checks.evidence.search import Between, Domain, Scales, Several, no_counterexample
from symbvm.checks.instances.box import BOX, Pairs
from symbvm.checks.instances.box_bounds import IN_THE_BOX, M, sigma2
from symbvm.checks.instances.distances import TOTAL_VARIATION
from symbvm.symbolic.integration.grids import even_grid

# A function on two points is a pair of values, and a class of them is a bit mask over this list.
# Values count in quarters: under the L1 norm the best centre of any class is then a lattice point.
Function = tuple[int, ...]
FUNCTIONS = list(product((0, 4, 8), repeat=2))
RADII = range(1, 19)

epsilon, excess = sp.symbols("epsilon s", positive=True)
ENTROPY = (
    r"The entropy at radius $\epsilon$ is the logarithm of the number of brackets of that size "
    "that cover a class of functions. The entropy integral is that of its square root, near 0."
)


def claims() -> Iterator[Claim]:
    yield Claim(
        id="T-sec-2.3-packing",
        title="Covering, packing and bracketing numbers",
        source="Thesis, sections 2.2 and 2.3",
        statement=r"$N(\epsilon) \le D(\epsilon) \le N(\epsilon/2)$, and $N(\epsilon) \le "
        r"N_{[]}(2\epsilon)$. Here $N$ and $N_{[]}$ are the fewest balls and brackets that cover a "
        "class, and $D$ is the most of its members that lie that far apart.",
        hypotheses=(
            "For brackets, the distance comes from a norm such as $L_r$, and the centre of a ball "
            "need not belong to the class.",
        ),
        scope="instance",
        check=counting,
        controls=(
            Variant(
                r"$D(\epsilon) \le N(\epsilon/1.8)$, and $N(\epsilon) \le N_{[]}(2.2\,\epsilon)$.",
                partial(counting, packed=1.8, bracketed=2.2),
            ),
        ),
        expected=Verdict.SUPPORTED,
        note="The exact counts are for each of the 511 classes of functions from two points to "
        "{0, 1, 2}, under the $L_1$ norm, with open balls and radii in steps of 1/4.",
    )

    yield Claim(
        id="T-lemma-3.3.2-entropy",
        formerly=("T-lemma-3.3.2", "T-lemma-3.3.7-entropy"),
        title="The entropy integral of Lemma 3.3.2 converges",
        source="Thesis, proof of Lemma 3.3.2",
        statement=r"An entropy of order $\epsilon^{-V}$ has a finite integral if $V < 2$, and "
        "Lemma 3.3.2 has $V = 1$. The series in (2.4) converges for normal tails and Hölder norms "
        "that grow at most exponentially.",
        hypotheses=(ENTROPY,),
        scope="step",
        by_hand=(
            "The scores' Hölder norms grow polynomially, by Lemma 3.2.3.",
            "Theorem 2.2.5, which is quoted, then bounds their entropy, and Theorem 2.2.4 makes "
            "them a Donsker class. That conclusion is the lemma, and no machine checks it.",
        ),
        rests_on=(
            "T-thm-2.2.4",
            "T-thm-2.2.5",
            "T-lemma-3.2.3-ii",
            "T-lemma-3.2.3-iii",
            "T-lemma-3.3.1-envelope",
        ),
        check=entropy_is_integrable,
        controls=(Variant("The integral is finite at $V = 2$.", lambda run: [_converges(2)]),),
        expected=Verdict.PROVED,
    )

    yield Claim(
        id="erratum-X3",
        title="The entropy bound in Lemma 3.3.7 is too weak for clusters",
        source="Thesis, proof of Lemma 3.3.7",
        statement=r"For clusters of size $m$, Theorem 2.2.5 with $\alpha = 1$ and $V = d = m$ "
        r"gives an entropy of order $\epsilon^{-m}$, which makes the entropy integral finite.",
        hypotheses=(ENTROPY,),
        scope="whole",
        covers={"T-lemma-3.3.7-entropy": Covered("whole")},
        check=lambda run: [_converges(2), _converges(2 + excess)],
        erratum=Erratum(
            correction=Variant(
                r"With $\alpha > m/2$ derivatives, say $\alpha = m$ and $V = 1$, and a partition "
                "into unit cubes, the bound of Theorem 2.2.5 makes the entropy integral finite.",
                entropy_is_integrable,
            ),
            consequence="gap in a proof",
            effect=r"The proofs of Lemma 3.3.7 and Theorem 3.3.3 are incomplete for every "
            r"$m \ge 2$; nothing here suggests that either result is false. The repair also needs "
            "polynomial bounds on $m$ derivatives of the score, and a smooth weight in place of "
            "$e^{|y|/2}$. Those steps are not checked.",
        ),
        expected=Verdict.REFUTED,
        note="What fails is the bound: the class's true entropy may be far smaller. Theorem 2.2.5 "
        r"asks for $\alpha > d/2$, and for cubes of bounded size, which the shells in the proof "
        "are not.",
    )

    yield Claim(
        id="T-lemma-A.2.1",
        title="A finite grid, or finitely many moments, fix a mixture to within 5ε",
        source="Thesis, Lemmas A.2.1 and A.2.2",
        statement=r"Rounding the atoms and weights of $\eta$ to a finite grid moves $p_\eta$ by at "
        r"most $5\epsilon$ in $d_V$, so finitely many balls cover the box. Also $d_V(p_\eta, "
        r"p_{\eta_0}) \le \sum_i |\int f_i\, d(\eta - \eta_0)| + 4\epsilon$ for finitely many "
        r"$f_i$, so every total variation neighbourhood of $\eta_0$ holds a weak one.",
        hypotheses=(IN_THE_BOX, TOTAL_VARIATION),
        scope="instance",
        rests_on=("T-sec-3.3.1-metrics", "T-eq-3.40"),
        covers={
            "T-lemma-A.2.2-moments": Covered(
                "step", "The passage to Kullback-Leibler neighbourhoods is under T-lemma-3.3.1."
            )
        },
        formerly=("T-lemma-A.2.2",),
        check=nets,
        controls=(
            Variant(
                r"One grid, whose step is $\sigma_1$, serves for every $\epsilon$.",
                partial(nets, fixed_step=BOX.least_sd),
            ),
            Variant(r"Rounding moves it by at most $5\epsilon^{3/2}$.", partial(nets, power=1.5)),
        ),
        expected=Verdict.SUPPORTED,
        note=f"The grids are built as in the proofs, for the box with {BOX}. The constants 5 and 4 "
        "are far from attained.",
    )


def _distance(f: Function, g: Function) -> int:
    return sum(abs(a - b) for a, b in zip(f, g, strict=True))


def _between(*functions: Function) -> bool:
    return all(low <= value <= high for low, value, high in zip(*functions, strict=True))


def _mask(members: Iterable[bool]) -> int:
    return sum(int(member) << place for place, member in enumerate(members))


def _fewest(sets: set[int]) -> np.ndarray:
    """For each class, the fewest of `sets` that cover it. One of them holds its first member."""
    counts = [0]
    for mask in range(1, 2 ** max(sets).bit_length()):
        counts.append(1 + min(counts[mask & ~chosen] for chosen in sets if chosen & mask & -mask))
    return np.array(counts[1:])


def _most_apart(near: Sequence[int]) -> np.ndarray:
    """A packing either leaves out the first member of a class, or leaves out those `near` it."""
    counts = [0]
    for mask in range(1, 2 ** len(near)):
        first = mask & -mask
        counts.append(max(counts[mask ^ first], 1 + counts[mask & ~near[first.bit_length() - 1]]))
    return np.array(counts[1:])


def covering_numbers(radius: float) -> np.ndarray:
    centres = product(range(9), repeat=2)
    return _fewest({_mask(_distance(f, centre) < radius for f in FUNCTIONS) for centre in centres})


def bracketing_numbers(width: float) -> np.ndarray:
    brackets = [pair for pair in product(FUNCTIONS, repeat=2) if _distance(*pair) < width]
    return _fewest({_mask(_between(low, f, high) for f in FUNCTIONS) for low, high in brackets})


def packing_numbers(gap: float) -> np.ndarray:
    return _most_apart([_mask(_distance(f, g) < gap for g in FUNCTIONS) for f in FUNCTIONS])


def _ordered(label: str, pairs: list[tuple[np.ndarray, np.ndarray]]) -> Finding:
    lesser, greater = np.transpose(pairs, (1, 0, 2))
    detail = (
        f"Of {lesser.size} classes and radii, the inequality is strict in "
        f"{np.sum(lesser < greater)} and fails in {np.sum(lesser > greater)}."
    )
    return Finding(label, bool(np.all(lesser <= greater)), Method.EXACT_INSTANCE, detail)


def counting(run: Run, packed: float = 2, bracketed: float = 2) -> Iterator[Finding]:
    """That N(ε) ≤ D(ε), D(`packed` ε) ≤ N(ε) and N(ε) ≤ N[](`bracketed` ε)."""
    covers = {radius: covering_numbers(radius) for radius in RADII}
    pairs = [(covers[r], packing_numbers(r)) for r in RADII]
    yield _ordered("A cover is no larger than a packing", pairs)
    pairs = [(packing_numbers(packed * r), covers[r]) for r in RADII]
    yield _ordered("A packing is no larger than a cover of the smaller radius", pairs)
    pairs = [(covers[r], bracketing_numbers(bracketed * r)) for r in RADII]
    yield _ordered("A cover is no larger than a bracketing of the greater width", pairs)

    def sides(functions: np.ndarray, ε: float) -> tuple[list[int], list[int]]:
        gaps = np.abs(functions[:, None] - functions).max(axis=-1)

        def packing(gap: float) -> int:
            return _most_apart([_mask(row) for row in gaps < gap])[-1]

        # Under this norm a ball or a bracket is a square, which may start at any of the values.
        def squares(side: float) -> int:
            above = functions - np.array(list(product(*functions.T)))[:, None]
            return _fewest({*map(_mask, np.all((above >= 0) & (above < side), axis=-1))})[-1]

        cover = squares(2 * ε)
        return [cover, packing(packed * ε), cover], [packing(ε), cover, squares(bracketed * ε)]

    label = "All three hold for any five functions on two points, under the supremum norm"
    domain: Domain = {"functions": Several(Several(Between(0, 1), 2), 5), "ε": Scales(0.02, 2)}
    yield no_counterexample(label, sides, domain, run.rng(), tries=200)


def _converges(exponent: sp.Expr | int) -> Finding:
    label = f"The entropy integral is finite for $V = {sp.latex(exponent)}$"
    label += ", with any $s > 0$" if sp.S(exponent).has(excess) else ""
    return rules.integral_converges(label, epsilon ** (-sp.S(exponent) / 2), epsilon, 0)


def entropy_is_integrable(run: Run) -> Iterator[Finding]:
    yield _converges(2 - excess)
    yield _converges(1)
    # The weights of Lemmas 3.3.5 and 3.3.7 are exponential.
    j, degree, weight, power = sp.symbols("j k c r", positive=True)
    log_term = degree * sp.log(j) + weight * j - power * (j - M) ** 2 / (2 * sigma2**2)
    step = sp.expand(log_term.subs(j, j + 1) - log_term)
    label = "Successive terms of the series in (2.4) have a log ratio that falls linearly in $j$"
    found = limit_is(label, step / j, j, sp.oo, -power / sigma2**2)
    yield rules.by_rule(found, "By the ratio test the series converges.")


def _construction(ε: float) -> tuple[float, float]:
    """K = [-reach, reach], and a step in x, z and σ that moves no kernel by over ε/μ(K)."""
    unit = NormalDist()
    reach = BOX.location_bound + BOX.greatest_sd * unit.inv_cdf(1 - ε / 2)
    # |∂φ/∂z| ≤ φ(1)/σ² and |∂φ/∂σ| ≤ φ(0)/σ².
    lipschitz = (unit.pdf(1) + unit.pdf(0)) / BOX.least_sd**2
    return reach, 1 / ceil(2 * reach * lipschitz / ε)


def _on_the_grid(law: Pairs, ε: float, step: float) -> Pairs:
    """The member of the finite net: atoms at the nodes, and weights in multiples of 1/(NL)."""
    cells = ceil(2 * BOX.location_bound / step) * ceil((BOX.greatest_sd - BOX.least_sd) / step)
    units = ceil(1 / ε) * cells
    weights = np.diff(np.round(units * np.cumsum(law.weights)), prepend=0) / units
    scales = BOX.least_sd + step * np.round((law.scales - BOX.least_sd) / step)
    return Pairs(weights, step * np.round(law.locations / step), scales)


def nets(run: Run, fixed_step: float = 0, power: float = 1) -> Iterator[Finding]:
    grid = even_grid(12, 0.02)

    def total_variation(p: Pairs, q: Pairs) -> float:
        return float(grid.integral(np.abs(p.density(grid.nodes) - q.density(grid.nodes))))

    def rounding(density: Pairs, ε: float) -> tuple[float, float]:
        rounded = _on_the_grid(density, ε, fixed_step or _construction(ε)[1])
        return total_variation(density, rounded), 5 * ε**power

    def moments(density: Pairs, truth: Pairs, ε: float) -> tuple[float, float]:
        """The moments are the values of a density at a grid of K, times the step."""
        reach, step = _construction(ε)
        points = np.arange(-reach, reach, fixed_step or step)
        gaps = (fixed_step or step) * np.abs(density.density(points) - truth.density(points))
        return total_variation(density, truth), gaps.sum() + 4 * ε

    label = r"Lemma A.2.1: a member of the finite net is within $5\epsilon$"
    domain: Domain = {"density": BOX, "ε": Scales(1e-12, 0.5)}
    yield no_counterexample(label, rounding, domain, run.rng(), tries=100)
    label = "Lemma A.2.2: the moments bound the distance"
    domain = {"density": BOX, "truth": BOX, "ε": Scales(0.01, 0.5)}
    yield no_counterexample(label, moments, domain, run.rng(), tries=100)


CLAIMS = tuple(claims())
