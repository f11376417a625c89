"""Conditions of the theorem for mixed models."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np

from symbvm.checks.engine.claim import Claim, Run, Variant
from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.evidence.rate import Ladder, is_big_o, stays_bounded
from symbvm.checks.instances.box import BOX, Pairs
from symbvm.checks.instances.nets import TRUTH
from symbvm.symbolic.integration.grids import Grid, even_grid

DESIGN_SIZES = [100 * 4**k for k in range(5)]
DESIGNS = 40


def iid_covariates(rng: np.random.Generator, n: int) -> np.ndarray:
    """A law with an atom and gaps: 0, or uniform on ±[1/2, 1], with chance 1/3 each."""
    return rng.integers(-1, 2, n) * rng.uniform(0.5, 1, n)


def harmonic_covariates(rng: np.random.Generator, n: int) -> np.ndarray:
    return 1 / np.arange(1, n + 1)


def occupied_balls_hold_a_share(
    run: Run, covariates: Callable[[np.random.Generator, int], np.ndarray] = iid_covariates
) -> Iterator[Finding]:
    rng = run.rng()
    centres, radii = np.arange(-12, 13) / 8, np.array([[1 / 8], [1 / 4], [1]])

    def inverse_share(n: int) -> float:
        ordered = np.sort(covariates(rng, n))
        counts = ordered.searchsorted(centres + radii, "left")
        counts -= ordered.searchsorted(centres - radii, "right")
        return n / counts[counts > 0].min()

    samples = [[inverse_share(n) for _ in range(DESIGNS)] for n in DESIGN_SIZES]
    yield stays_bounded(
        "Among 75 balls, the least share in any that is occupied stays away from zero",
        Ladder.of_means(DESIGN_SIZES, samples, value_name="1 / least share"),
    )


RECURRENT_DESIGN = Claim(
    id="P-eq-4.24",
    title="Independent covariates recur in every ball that they visit",
    source="Paper, equation (4.24)",
    statement=(
        r"Let $N_{n,\epsilon}(u)$ count the $W_{ij}$ within $\epsilon$ of $u$. If the $W_{ij}$ are "
        r"i.i.d., then for every $u$ and $\epsilon > 0$, either $N_{n,\epsilon}(u) = 0$ for all "
        r"$n$, or $\liminf_n N_{n,\epsilon}(u)/n > 0$."
    ),
    check=occupied_balls_hold_a_share,
    controls=(
        Variant(
            "The bounded design $W_i = 1/i$ meets the condition.",
            partial(occupied_balls_hold_a_share, covariates=harmonic_covariates),
        ),
    ),
    expected=Verdict.SUPPORTED,
    note=(
        "The statement holds almost surely. The experiment draws from a law with an atom and two "
        r"gaps: $0$, or uniform on $\pm[1/2, 1]$."
    ),
)

STEPS = 0.2 / 2.0 ** np.arange(5)
# Values of w, the covariates of the random effect in a cluster of two.
LOADINGS = np.array([[1.0, 1.0], [1.0, -0.5], [0.2, 0.8]])


@dataclass(frozen=True)
class Nuisance:
    """η = (f, G), where G puts mass 1/2 on each of ±`effect`.

    Given b the two errors are independent, so a table on the square of an axis is a flattened
    outer product.
    """

    errors: Pairs
    effect: float

    def density(self, axis: np.ndarray, w: np.ndarray) -> np.ndarray:
        """ψ(y | w)."""
        first, second = self.errors.density(self._residuals(axis, w))
        return (first @ second.T).ravel() / 2

    def score(self, axis: np.ndarray, w: np.ndarray) -> np.ndarray:
        """s(y | w), with its two components along the first axis."""
        residuals = self._residuals(axis, w)
        heights = self.errors.density(residuals)
        slopes = self.errors.slope(residuals)
        gradient = np.stack([slopes[0] @ heights[1].T, heights[0] @ slopes[1].T]) / 2
        return -gradient.reshape(2, -1) / self.density(axis, w)

    def moved(self, step: float) -> "Nuisance":
        """A share `step` of f goes to the box's widest corner, and G spreads by `step`."""
        blend = self.errors.blended(BOX.corners()[-1], step)
        return Nuisance(blend, self.effect + step)

    def _residuals(self, axis: np.ndarray, w: np.ndarray) -> np.ndarray:
        """y_j - b w_j, with axes (j, y_j, b)."""
        return axis[:, None] - w[:, None, None] * np.array([self.effect, -self.effect])


TRUE_NUISANCE = Nuisance(TRUTH, 0.7)


def corners_of_box(step: float) -> list[Nuisance]:
    return [Nuisance(corner, 1.0) for corner in BOX.corners()]


def narrowing_spike(step: float) -> list[Nuisance]:
    spike = Pairs(np.array([0.5, 0.5]), np.zeros(2), np.array([BOX.greatest_sd, 4 * step]))
    return [Nuisance(spike, 1.0)]


def resolving_grids(members: list[Nuisance]) -> tuple[np.ndarray, Grid]:
    """An axis that resolves the narrowest kernel, and the rule on its square."""
    narrowest = min(member.errors.scales.min() for member in members)
    line = even_grid(9, min(0.125, narrowest / 1.25))
    return line.nodes, line.plane()


def pair_distances(members: list[Nuisance], w: np.ndarray) -> np.ndarray:
    """The function (4.26) at w, for each pair of members."""
    axis, plane = resolving_grids(members)
    truth = TRUE_NUISANCE.density(axis, w)
    tables = [(member.score(axis, w), member.density(axis, w)) for member in members]
    return np.sqrt(
        [
            (plane.integral(truth * np.sum((s1 - s2) ** 2, 0)), plane.hellinger_squared(p1, p2))
            for (s1, p1), (s2, p2) in combinations(tables, 2)
        ]
    )


def modulus_in_w(step: float) -> float:
    members = [TRUE_NUISANCE, *corners_of_box(step)]
    return max(
        np.abs(pair_distances(members, w - step * move) - pair_distances(members, w)).max()
        for w in LOADINGS
        for move in np.eye(2)
    )


def modulus_of_hellinger(step: float, family: Callable[[float], list[Nuisance]]) -> float:
    """The largest h as θ, f and G each move by `step`. It bounds h_n for every design."""
    members = family(step)
    axis, plane = resolving_grids(members)
    squares = [
        plane.hellinger_squared(member.density(axis, w), member.moved(step).density(axis - step, w))
        for member in members
        for w in LOADINGS
    ]
    return np.sqrt(np.max(squares))


def modulus_of_divergence(step: float) -> float:
    """The larger of the log ratio's mean K and variance V, as the truth moves by `step`."""
    axis, plane = resolving_grids([TRUE_NUISANCE])
    moments = []
    for w in LOADINGS:
        mean, mean_square = plane.log_ratio_moments(
            np.log(TRUE_NUISANCE.density(axis, w)),
            np.log(TRUE_NUISANCE.moved(step).density(axis - step, w)),
        )
        moments += [mean, mean_square - mean**2]
    return max(moments)


def _modulus(label: str, modulus: Callable[[float], float], name: str, power: float) -> Finding:
    ladder = Ladder(STEPS, [modulus(step) for step in STEPS], size_name="δ", value_name=name)
    return is_big_o(label, ladder, power)


def hellinger_is_continuous(
    run: Run, family: Callable[[float], list[Nuisance]]
) -> Iterator[Finding]:
    # A share δ of a distant density moves h by about √δ, so no higher power holds uniformly.
    yield _modulus(
        r"(4.31): moving $\theta$, $f$ and $G$ by $\delta$ moves $h$ by $O(\sqrt{\delta})$",
        partial(modulus_of_hellinger, family=family),
        "largest h",
        0.5,
    )


def distances_are_continuous(run: Run) -> Iterator[Finding]:
    yield _modulus(
        r"(4.26): moving $w$ by $\delta$ moves $d_w$ and $h$ by $O(\delta)$",
        modulus_in_w,
        "largest change",
        1,
    )
    yield from hellinger_is_continuous(run, corners_of_box)
    yield _modulus(
        r"(4.32): at a distance $\delta$ from the truth, $K$ and $V$ are $O(\delta)$",
        modulus_of_divergence,
        "larger of K and V",
        1,
    )


CONTINUITY = Claim(
    id="P-eq-4.26",
    covers=("P-lemma-2",),
    title="Distances between cluster laws are continuous",
    source="Paper, equation (4.26) and Lemma 2",
    statement=(
        r"The functions $w \mapsto (d_w(\eta_1, \eta_2), h(\psi_{\eta_1}(\cdot|w), \psi_{\eta_2}"
        r"(\cdot|w)))$ are equicontinuous. The mean Hellinger distance $h_n$ vanishes as "
        r"$|\theta_1 - \theta_2|$, $h(f_1, f_2)$ and $d_W(G_1, G_2)$ do, uniformly in $n$. So do "
        "the mean and the variance of the log ratio, on approaching the truth."
    ),
    hypotheses=(
        "The error densities are in the box, so that (4.28) to (4.30) hold.",
        "The random effects and the covariates are bounded.",
    ),
    rests_on=("T-eq-3.40", "T-lemma-3.2.5", "P-eq-4.30", "P-supplement"),
    check=distances_are_continuous,
    controls=(
        Variant(
            r"(4.31) holds when the kernel narrows with $\delta$, against (4.30).",
            partial(hellinger_is_continuous, family=narrowing_spike),
        ),
    ),
    expected=Verdict.SUPPORTED,
    note=(
        f"Clusters of two, with errors at the corners of the box {BOX} or {TRUTH}, a two-point "
        r"$G$, and three values of $w$. The integrals are trapezoidal sums of step at most 0.125."
    ),
)
