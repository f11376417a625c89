"""Covering numbers, entropy integrals and the compactness of the box."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import product
from math import ceil
from statistics import NormalDist

import numpy as np
import sympy as sp

from symbvm.checks.engine.claim import Claim, Erratum, Run, Variant
from symbvm.checks.engine.findings import Finding, Method, Verdict
from symbvm.checks.evidence.calculus import limit_is, limit_is_finite
from symbvm.checks.evidence.inequality import each_at_most
from symbvm.checks.instances.box import BOX
from symbvm.checks.instances.box_bounds import IN_THE_BOX, M, sigma2
from symbvm.checks.instances.distances import total_variation
from symbvm.exhibits import Table
from symbvm.symbolic import Mixture, ball
from symbvm.symbolic.balls import Ball

# A function on two points is a pair of values, and a class of them is a bit mask over this list.
# Values count in quarters: under the L1 norm the best centre of any class is then a lattice point.
Function = tuple[int, ...]
FUNCTIONS = list(product((0, 4, 8), repeat=2))
CLASSES = range(1, 2 ** len(FUNCTIONS))
RADII = range(1, 19)


def _distance(f: Function, g: Function) -> int:
    return sum(abs(a - b) for a, b in zip(f, g, strict=True))


def _between(*functions: Function) -> bool:
    return all(low <= value <= high for low, value, high in zip(*functions, strict=True))


def _mask(members: Iterable[bool]) -> int:
    return sum(member << place for place, member in enumerate(members))


def _fewest(sets: set[int]) -> np.ndarray:
    """For each class, the fewest of `sets` that cover it. One of them holds its first member."""
    counts = [0]
    for mask in CLASSES:
        counts.append(1 + min(counts[mask & ~chosen] for chosen in sets if chosen & mask & -mask))
    return np.array(counts[1:])


def covering_numbers(radius: int) -> np.ndarray:
    centres = product(range(9), repeat=2)
    return _fewest({_mask(_distance(f, centre) < radius for f in FUNCTIONS) for centre in centres})


def bracketing_numbers(width: int) -> np.ndarray:
    brackets = [pair for pair in product(FUNCTIONS, repeat=2) if _distance(*pair) < width]
    return _fewest({_mask(_between(low, f, high) for f in FUNCTIONS) for low, high in brackets})


def packing_numbers(gap: int) -> np.ndarray:
    """A packing either leaves out the first member of a class, or leaves out its neighbours."""
    near = {
        1 << k: _mask(_distance(f, g) < gap for g in FUNCTIONS) for k, f in enumerate(FUNCTIONS)
    }
    counts = [0]
    for mask in CLASSES:
        first = mask & -mask
        counts.append(max(counts[mask ^ first], 1 + counts[mask & ~near[first]]))
    return np.array(counts[1:])


def _ordered(label: str, pairs: list[tuple[np.ndarray, np.ndarray]]) -> Finding:
    lesser, greater = np.transpose(pairs, (1, 0, 2))
    detail = (
        f"Of {lesser.size} classes and radii, it is strict in {np.sum(lesser < greater)} "
        f"and fails in {np.sum(lesser > greater)}."
    )
    return Finding(label, bool(np.all(lesser <= greater)), Method.EXACT_INSTANCE, detail)


def _counting(run: Run, factor: int = 2) -> Iterator[Finding]:
    covers = {radius: covering_numbers(radius) for radius in RADII}
    pairs = [(covers[r], packing_numbers(r)) for r in RADII]
    yield _ordered("Covering against packing", pairs)
    pairs = [(packing_numbers(factor * r), covers[r]) for r in RADII]
    yield _ordered("Packing against covering at a smaller radius", pairs)
    pairs = [(covers[r], bracketing_numbers(4 * r // factor)) for r in RADII]
    yield _ordered("Covering against bracketing at a greater width", pairs)


COUNTING = Claim(
    id="T-sec-2.3-packing",
    title="Covering, packing and bracketing numbers",
    source="Thesis, sections 2.2 and 2.3",
    statement=(
        r"$N(\epsilon) \le D(\epsilon) \le N(\epsilon/2)$, and $N(\epsilon) \le N_{[]}(2\epsilon)$."
    ),
    expected=Verdict.CERTIFIED,
    check=_counting,
    controls=(
        Variant(
            r"$D(\epsilon) \le N(\epsilon)$, and $N(\epsilon) \le N_{[]}(4\epsilon)$.",
            partial(_counting, factor=1),
        ),
    ),
    hypotheses=(
        "For brackets, the distance comes from a norm such as $L_r$, and the centre of a ball need "
        "not belong to the class.",
    ),
    note=(
        "All three numbers are computed exactly, with open balls, for each of the 511 classes of "
        "functions from two points to {0, 1, 2}, under the $L_1$ norm and at radii in steps of 1/4."
    ),
)

delta, excess = sp.symbols("delta s", positive=True)


def _entropy_integral(exponent: sp.Expr) -> sp.Expr:
    """The integral from δ to 1 of the root of an entropy of order ε^-exponent."""
    epsilon = sp.Symbol("epsilon", positive=True)
    primitive = sp.integrate(epsilon ** sp.factor(-exponent / 2), epsilon, conds="none")
    return primitive.subs(epsilon, 1) - primitive.subs(epsilon, delta)


def _converges(label: str, exponent: sp.Expr) -> Finding:
    return limit_is_finite(label, _entropy_integral(exponent), delta, 0)


def _cubes_are_summable() -> Finding:
    """The ratio test, on a term of (2.4). The weights of Lemmas 3.3.5 and 3.3.7 are exponential."""
    j, degree, weight, power = sp.symbols("j k c r", positive=True)
    log_term = degree * sp.log(j) + weight * j - power * (j - M) ** 2 / (2 * sigma2**2)
    step = sp.expand(log_term.subs(j, j + 1) - log_term)
    label = "Successive terms of the series in (2.4) have a log ratio that falls linearly in $j$"
    return limit_is(label, step / j, j, sp.oo, -power / sigma2**2)


def _entropy_threshold(run: Run) -> Iterator[Finding]:
    yield _converges(
        r"The entropy integral converges for $V = 2 - s$, with any $s > 0$", 2 - excess
    )
    for exponent in (sp.S(2), 2 + excess):
        label = f"It diverges for $V = {sp.latex(exponent)}$: its reciprocal tends to 0"
        yield limit_is(label, 1 / _entropy_integral(exponent), delta, 0, 0)
    yield _lipschitz_scores(1)
    yield _cubes_are_summable()


def _lipschitz_scores(dimension: int) -> Finding:
    label = rf"The entropy integral converges for $\alpha = 1$ and $V = d = {dimension}$"
    found = _converges(label, sp.S(dimension))
    partial_integral = _entropy_integral(sp.S(dimension))
    rows = [(f"1e-{k}", f"{float(partial_integral.subs(delta, 10.0**-k)):.4g}") for k in (3, 6, 9)]
    return replace(found, exhibits=[Table("The integral from δ to 1", ("δ", "Integral"), rows)])


def _in_the_plane(run: Run) -> Iterator[Finding]:
    yield _lipschitz_scores(2)


ENTROPY_INTEGRAL = Claim(
    id="T-lemma-3.3.2",
    title="The entropy integral converges when the smoothness exceeds half the dimension",
    source="Thesis, proofs of Lemmas 3.3.2 and 3.3.7",
    statement=(
        r"If the log of the bracketing number is of order $\delta^{-V}$ with $V = d/\alpha$, its "
        r"root is integrable at 0 if and only if $\alpha > d/2$. Lemma 3.3.2 has $\alpha = d = 1$. "
        r"The series in (2.4) converges for normal tails and Hölder norms that grow at most "
        "exponentially."
    ),
    expected=Verdict.PROVED,
    check=_entropy_threshold,
    controls=(Variant(r"The integral converges at $\alpha = d/2$.", _in_the_plane),),
    rests_on=(
        "T-thm-2.2.4",
        "T-thm-2.2.5",
        "T-lemma-3.2.3-ii",
        "T-lemma-3.2.3-iii",
        "T-lemma-3.3.1-envelope",
    ),
    covers=("T-lemma-3.3.7-entropy",),
    note=(
        "This settles the arithmetic of the proofs. The entropy bound itself is Theorem 2.2.5, "
        "which is quoted, and the Donsker property is T-lemma-3.3.2-donsker. Lemma 3.3.7 needs a "
        r"greater $\alpha$ than it takes: see erratum-X3."
    ),
)


def _in_any_cluster(run: Run) -> Iterator[Finding]:
    yield _lipschitz_scores(2)
    yield _converges("It converges for $V = d = 2 + s$, with $s > 0$", 2 + excess)


def _smoother_scores(run: Run) -> Iterator[Finding]:
    yield _converges(r"The entropy integral converges for every $V = m/\alpha < 2$", 2 - excess)
    yield _cubes_are_summable()


X3 = Claim(
    id="erratum-X3",
    title="The entropy bound in Lemma 3.3.7 is too weak for clusters",
    source="Thesis, proof of Lemma 3.3.7",
    statement=(
        r"Theorem 2.2.5 with $\alpha = 1$ and $V = d = m$ gives an entropy of order $\delta^{-m}$, "
        r"which makes the entropy integral finite."
    ),
    expected=Verdict.REFUTED,
    check=_in_any_cluster,
    erratum=Erratum(
        correction=Variant(
            r"With $\alpha > m/2$, say $\alpha = m$ and $V = 1$, and a partition into unit cubes, "
            "the bound of Theorem 2.2.5 makes the entropy integral finite.",
            _smoother_scores,
        ),
        consequence="gap in a proof",
        effect=(
            r"The proofs of Lemma 3.3.7 and Theorem 3.3.3 are incomplete for every $m \ge 2$; "
            "nothing here suggests that either result is false. The repair also needs polynomial "
            "bounds on $m$ derivatives of the score, and a smooth weight in place of $e^{|y|/2}$. "
            "Those steps are not checked."
        ),
    ),
    note=(
        "What fails is the bound: the class's true entropy may be far smaller. Theorem 2.2.5 asks "
        r"for $\alpha > d/2$, and for cubes of bounded size, which the shells in the proof are "
        r"not. Separately, the proofs of Lemmas 3.3.5 and 3.3.7 bound increments in $\eta$ in mean "
        "square, where Theorem 2.2.7, as the thesis states it, asks for a bound on each path. "
        "That point reaches Theorem 3.3.2 too, and is not machine-checked. The bracketing central "
        "limit theorem that the thesis cites, 2.11.9 of van der Vaart and Wellner, looks suited "
        "to it. We have not seen how the paper's supplement argues."
    ),
)


def _construction(epsilon: float) -> tuple[float, Fraction]:
    """K = [-reach, reach], and a step in x, z and σ that moves no kernel by over ε/μ(K)."""
    unit = NormalDist()
    reach = BOX.location_bound + BOX.greatest_sd * unit.inv_cdf(1 - epsilon / 2)
    # |∂φ/∂z| ≤ φ(1)/σ² and |∂φ/∂σ| ≤ φ(0)/σ².
    lipschitz = (unit.pdf(1) + unit.pdf(0)) / BOX.least_sd**2
    return reach, Fraction(1, ceil(2 * reach * lipschitz / epsilon))


def _on_the_grid(law: Mixture, epsilon: float, step: Fraction) -> Mixture:
    """The member of the finite net: atoms at the nodes, and weights in multiples of 1/(NL)."""
    cells = ceil(2 * BOX.location_bound / step) * ceil((BOX.greatest_sd - BOX.least_sd) / step)
    units = ceil(1 / epsilon) * cells
    weights = np.diff([0, *(round(total * units) for total in np.cumsum(law.weights))])
    locations = [round(z / step) * step for z in law.locations]
    least = min(*law.scales, Fraction(BOX.least_sd))
    scales = [least + round((s - least) / step) * step for s in law.scales]
    return Mixture(list(weights), locations, scales)


def _moment_bound(p: Mixture, q: Mixture, epsilon: float) -> tuple[Ball, Ball]:
    """d_V and its bound. The moments are the values of a density at a grid of K, times the step."""
    reach, step = _construction(epsilon)
    points = np.arange(-reach, reach, float(step))
    gaps = float(step) * np.abs(p.pdf(points) - q.pdf(points)).sum()
    return total_variation(p, q), ball(gaps + 4 * epsilon)


def _nets(run: Run, narrow: bool = False) -> Iterator[Finding]:
    atoms = [([0.7854, 1.9319], [0.5, 0.5]), ([0.7071, 1.7321], [0.5236, 1.4142])]
    rounded, moments = {}, {}
    for epsilon in (0.1, 0.01):
        step = _construction(epsilon)[1]
        members = [
            Mixture([2, 1], z, step / 20 if narrow else s, symmetrised=True) for z, s in atoms
        ]
        moments[f"the two members, ε = {epsilon}"] = _moment_bound(members[0], members[1], epsilon)
        for number, law in enumerate(members, 1):
            name = f"member {number} and its rounding, ε = {epsilon}"
            moments[name] = _moment_bound(law, _on_the_grid(law, epsilon, step), epsilon)
            rounded[name] = moments[name][0], ball(5 * epsilon)
    label = r"Lemma A.2.1: a member of the finite net is within $5\epsilon$ in $d_V$"
    yield each_at_most(label, rounded)
    label = r"Lemma A.2.2: $d_V \le \sum_i |\int f_i\, d(\eta - \eta_0)| + 4\epsilon$"
    yield replace(each_at_most(label, moments), method=Method.NUMERIC)


NETS = Claim(
    id="T-lemma-A.2.1",
    title="A finite grid, or finitely many moments, fix a mixture to within 5ε",
    source="Thesis, Lemmas A.2.1 and A.2.2",
    statement=(
        r"Rounding the atoms and weights of $\eta$ to a finite grid moves $p_\eta$ by at most "
        r"$5\epsilon$ in $d_V$, so $N(\epsilon, \mathcal{H}, d_H) < \infty$. If finitely many "
        r"integrals $\int f_i\, d\eta$ are close to those of $\eta_0$, then $d_V < 5\epsilon$, so "
        r"every total variation neighbourhood of $\eta_0$ holds a weak one."
    ),
    expected=Verdict.SUPPORTED,
    check=_nets,
    controls=(
        Variant(
            "The same grids, for kernels 20 times narrower than the step.",
            partial(_nets, narrow=True),
        ),
    ),
    hypotheses=(IN_THE_BOX,),
    rests_on=("T-sec-3.3.1-metrics", "T-eq-3.40"),
    covers=("T-lemma-A.2.2",),
    note=(
        f"The grids are built as in the proofs, for {BOX}. The last step of Lemma A.2.2, from "
        "Hellinger to Kullback-Leibler neighbourhoods, is tested under T-lemma-3.3.1."
    ),
)
