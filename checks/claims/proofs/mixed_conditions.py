"""Conditions of the theorem for mixed models."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from symbvm.checks.engine.claim import Claim, Covered, Run, Variant
from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.evidence.rate import Ladder, is_big_o, stays_bounded
from symbvm.checks.evidence.search import largest_case
from symbvm.checks.instances.box import BOX, Pairs
from symbvm.checks.instances.box_bounds import IN_THE_BOX
from symbvm.checks.instances.nets import TRUTH
from symbvm.symbolic.integration.grids import Grid, even_grid

DESIGN_SIZES = [400 * 4**k for k in range(5)]
DESIGNS = 20
STEPS = 0.02 / 2.0 ** np.arange(5)
# Values of w, the covariates of the random effect in a cluster of two.
LOADINGS = np.array([[1.0, 1.0], [1.0, -0.5], [0.2, 0.8]])
# How far a distance moves, for errors with this density and a step of this length.
Modulus = Callable[[Pairs, float], float]


def claims() -> Iterator[Claim]:
    yield Claim(
        id="P-eq-4.24",
        title="Independent covariates recur in every ball that they visit",
        source="Paper, equation (4.24)",
        statement=r"Let $N_{n,\epsilon}(u)$ count the random effects' covariates $W_{ij}$ within "
        r"$\epsilon$ of $u$. If the $W_{ij}$ are i.i.d., then for every $u$ and $\epsilon > 0$, "
        r"either $N_{n,\epsilon}(u) = 0$ for all $n$, or $\liminf_n N_{n,\epsilon}(u)/n > 0$.",
        scope="instance",
        is_hypothesis=True,
        check=occupied_balls_hold_a_share,
        controls=(
            Variant(
                "The same holds for independent covariates whose chance of being 0 falls as "
                "$i^{-0.2}$.",
                partial(occupied_balls_hold_a_share, fading=0.2),
                smallest_error="a share that falls as $n^{-0.2}$",
            ),
        ),
        expected=Verdict.SUPPORTED,
        note="The statement holds almost surely, by the law of large numbers. No finite design can "
        r"refute it, so there is no search. The experiment draws 0, or a uniform value on "
        r"$\pm[1/2, 1]$: a law with an atom and two gaps.",
    )

    yield Claim(
        id="P-eq-4.26",
        title="Distances between cluster laws are continuous",
        source="Paper, equation (4.26) and Lemma 2",
        statement=r"Let $\psi_\eta(\cdot|w)$ be a cluster's density, $h$ the Hellinger distance, "
        r"and $d_w$ the root mean square distance between two scores. The functions $w \mapsto "
        r"(d_w(\eta_1, \eta_2), h(\psi_{\eta_1}(\cdot|w), \psi_{\eta_2}(\cdot|w)))$ are "
        r"equicontinuous. The mean Hellinger distance $h_n$ vanishes as $\theta$, the errors' "
        r"density $f$ and the effects' law $G$ converge, uniformly in $n$. So do the mean and the "
        "variance of the log ratio, on approaching the truth.",
        hypotheses=(IN_THE_BOX, "The random effects and the covariates are bounded."),
        scope="instance",
        is_hypothesis=True,
        covers={"P-lemma-2": Covered("instance")},
        rests_on=("T-eq-3.40", "T-lemma-3.2.5-coordinates", "P-eq-4.30", "P-supplement"),
        check=distances_are_continuous,
        controls=(
            Variant(
                r"Moving $w$ by $\delta$ moves the distances by only $O(\delta^{1.1})$.",
                lambda run: [_in_w(run, power=1.1)],
                smallest_error=r"a power of $\delta$ that is wrong by 0.1",
            ),
            Variant(
                r"Equation (4.31) holds when a kernel narrows with $\delta$, against (4.30).",
                spike_is_continuous,
            ),
        ),
        expected=Verdict.SUPPORTED,
        note=f"The clusters are of two, $G$ has two points, and $w$ takes three values. For each "
        f"part, the errors' density is the hardest that a search of the box with {BOX} found.",
    )


def occupied_balls_hold_a_share(run: Run, fading: float = 0) -> Iterator[Finding]:
    rng = run.rng()
    centres, radii = np.arange(-12, 13) / 8, np.array([[1 / 8], [1 / 4], [1]])

    def inverse_share(n: int) -> float:
        is_zero = rng.random(n) < np.arange(1, n + 1) ** -float(fading) / 3
        ordered = np.sort(~is_zero * rng.choice([-1, 1], n) * rng.uniform(0.5, 1, n))
        counts = ordered.searchsorted(centres + radii, "left")
        counts -= ordered.searchsorted(centres - radii, "right")
        return n / counts[counts > 0].min()

    samples = [[inverse_share(n) for _ in range(DESIGNS)] for n in DESIGN_SIZES]
    yield stays_bounded(
        "Among 75 balls, the least share in any that is occupied stays away from zero",
        Ladder.of_means(DESIGN_SIZES, samples, value_name="1 / least share"),
        tolerance=0.1,
    ).captioned(f"Each point is the mean over {DESIGNS} designs.")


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


def _grids(errors: Pairs) -> tuple[np.ndarray, Grid]:
    """An axis that resolves the narrowest kernel, and the rule on its square."""
    line = even_grid(9, min(0.15, errors.scales.min() / 1.25))
    return line.nodes, line.plane()


def modulus_in_w(errors: Pairs, step: float) -> float:
    axis, plane = _grids(errors)
    truth, model = Nuisance(TRUTH.errors, 0.7), Nuisance(errors, 1.0)

    def distances(w: np.ndarray) -> np.ndarray:
        p0, gap = truth.density(axis, w), truth.score(axis, w) - model.score(axis, w)
        hellinger = plane.hellinger_squared(p0, model.density(axis, w))
        return np.sqrt([plane.integral(p0 * np.sum(gap**2, 0)), hellinger])

    return max(
        np.abs(distances(w - step * np.array([1, 0])) - distances(w)).max() for w in LOADINGS
    )


def _moved_tables(errors: Pairs, step: float) -> Iterator[tuple[Grid, np.ndarray, np.ndarray]]:
    """At each w, a density before and after θ, f and G each move by `step`."""
    (axis, plane), start = _grids(errors), Nuisance(errors, 1.0)
    for w in LOADINGS:
        yield plane, start.density(axis, w), start.moved(step).density(axis - step, w)


def modulus_of_hellinger(errors: Pairs, step: float) -> float:
    """The largest h over w, which bounds h_n for every design."""
    return np.sqrt(max(grid.hellinger_squared(p, q) for grid, p, q in _moved_tables(errors, step)))


def modulus_of_divergence(errors: Pairs, step: float) -> float:
    """The larger of the log ratio's first two moments."""
    tables = _moved_tables(errors, step)
    return max(grid.log_ratio_moments(np.log(p), np.log(q)).max() for grid, p, q in tables)


def _hardest(run: Run, modulus: Modulus) -> Pairs:
    def at_last_step(errors: Pairs) -> float:
        return modulus(errors, STEPS[-1])

    return largest_case(at_last_step, {"errors": BOX}, run.rng(), tries=18)["errors"]


def _is_of_order(run: Run, label: str, modulus: Modulus, power: float) -> Finding:
    errors = run.once(_hardest, modulus)
    ladder = Ladder(STEPS, [modulus(errors, step) for step in STEPS], None, "δ", "largest change")
    found = is_big_o(rf"{label} $O(\delta^{{{power:g}}})$", ladder, power)
    return found.captioned(f"The errors follow {errors}, in clusters of two.")


def _in_w(run: Run, power: float) -> Finding:
    label = r"Equation (4.26): moving $w$ by $\delta$ moves $d_w$ and $h$ by"
    return _is_of_order(run, label, modulus_in_w, power)


def distances_are_continuous(run: Run) -> Iterator[Finding]:
    yield _in_w(run, power=1)
    # A share δ of a distant density moves h by about √δ, so no higher power holds uniformly.
    label = r"Equation (4.31): moving $\theta$, $f$ and $G$ by $\delta$ moves $h$ by"
    yield _is_of_order(run, label, modulus_of_hellinger, 0.5)
    label = r"Equation (4.32): after that move, both moments of the log ratio are"
    yield _is_of_order(run, label, modulus_of_divergence, 1)


def spike_is_continuous(run: Run) -> Iterator[Finding]:
    steps = 10 * STEPS
    spikes = [
        Pairs(np.full(2, 0.5), np.zeros(2), np.array([BOX.greatest_sd, 4 * s])) for s in steps
    ]
    ladder = Ladder(steps, list(map(modulus_of_hellinger, spikes, steps)), None, "δ", "largest h")
    found = is_big_o(r"Moving by $\delta$ moves $h$ by $O(\sqrt{\delta})$", ladder, 0.5)
    yield found.captioned("Half of the errors' mass is in a normal kernel of width 4δ.")


CLAIMS = tuple(claims())
