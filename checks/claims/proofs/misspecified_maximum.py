"""Near the true density, the expected log-likelihood still peaks at the true location."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np
from flint import arb

from symbvm.checks import laws
from symbvm.checks.engine.claim import Claim, Covered, NotApplicable, Run, Variant
from symbvm.checks.engine.findings import Finding, Method, Verdict
from symbvm.checks.evidence.rate import Ladder, tends_to_zero
from symbvm.checks.evidence.search import Domain, Scales, no_counterexample
from symbvm.checks.instances.box import BOX, Cluster, Pairs
from symbvm.checks.instances.box_bounds import IN_THE_BOX
from symbvm.checks.instances.distances import HELLINGER, KULLBACK_LEIBLER, TOTAL_VARIATION
from symbvm.checks.instances.log_ratio import (
    NAMED_LAWS,
    curvature,
    enclosed_log_ratio,
    log_ratio_curve,
)
from symbvm.checks.instances.nets import GRID, TRUTH
from symbvm.exhibits import Plot, Series, Table
from symbvm.symbolic import Mixture, ball
from symbvm.symbolic.distances import enclosed_hellinger_squared
from symbvm.symbolic.integration.grids import Grid, settled

# A log-density and its gradient at the nodes of a grid, with the coordinates along the last axis.
Values = tuple[np.ndarray, np.ndarray]
# Given t and an order of quadrature: a grid, the truth, and the density at t along a path to it.
Path = Callable[[float, int], tuple[Grid, Values, Values]]
STEPS = 0.25 ** np.arange(2, 7)
LOG_RATIO = r"$L(\theta) = P_0 \log(p_{\theta,\eta}/p_{0,\eta})$ is the expected log ratio"


def claims() -> Iterator[Claim]:
    yield Claim(
        id="T-lemma-3.3.1",
        title="In the box, Hellinger convergence carries the log density and the score along",
        source="Thesis, Lemmas 3.3.1 and 3.3.6",
        statement=r"As $h(p_\eta, p_{\eta_0}) \to 0$, each of $P_0 \log(p_{\eta_0}/p_\eta)$, $P_0 "
        r"\log^2(p_{\eta_0}/p_\eta)$ and $P_0 |\ell_\eta' - \ell_{\eta_0}'|^2$ tends to 0. For "
        "clusters the last does so even with the weight $e^{|y|}$.",
        hypotheses=(IN_THE_BOX, HELLINGER),
        scope="instance",
        rests_on=(
            "T-eq-3.40",
            "T-lemma-3.3.1-envelope",
            "T-lemma-3.2.3-iii",
            "T-lemma-3.2.5-coordinates",
        ),
        covers=dict.fromkeys(("T-eq-3.38", "T-eq-3.39", "T-lemma-3.3.6"), Covered("instance")),
        check=continuity,
        controls=(
            Variant(
                r"All three are as small when the share stops shrinking at $10^{-5}$.",
                lambda run: [_are_negligible(run, share=1e-5)],
                smallest_error="a limit of a millionth in place of 0",
            ),
            Variant(
                r"The same holds for a normal density times $1 + \cos(k^2 x)/k$, which leaves "
                "every box as $k$ grows.",
                lambda run: [_vanishing("a ripple flattens", _ripple)],
            ),
        ),
        expected=Verdict.SUPPORTED,
        note=f"The lemmas concern every sequence. The check searches blends in the box with {BOX}, "
        "and follows three paths.",
    )

    check = partial(separation, capped=lambda size: min(size, 1))
    yield Claim(
        id="T-lemma-3.3.3",
        title="No symmetric density can undo a shift",
        source="Thesis, Lemma 3.3.3",
        statement=r"$d_V(P_0, P_{\theta,\eta}) \ge \tau p_0(0) \min(|\theta|, 1)$ for every "
        r"symmetric $\eta$. Hence $-L(\theta) \ge C \min(\theta^2, 1) - K(p_0, p_\eta)$ with "
        rf"$C = \tau^2 p_0(0)^2/2$, where {LOG_RATIO}.",
        hypotheses=(
            r"$\theta_0 = 0$, and $p_0 > p_0(0)/2$ on $(-\tau, \tau)$ with $0 < \tau < 1$.",
            IN_THE_BOX,
            TOTAL_VARIATION,
            KULLBACK_LEIBLER,
        ),
        scope="instance",
        rests_on=("T-lemma-3.3.1", "T-sec-3.3.1-metrics"),
        check=check,
        controls=(
            Variant(
                r"The same holds with $|\theta|$ for $\min(|\theta|, 1)$.",
                partial(check, capped=lambda size: size),
            ),
            Variant(
                r"The same holds when $p_\eta$ is moved by $-0.9\,\theta$, and so is not "
                "symmetric.",
                partial(check, undone=0.9),
            ),
        ),
        expected=Verdict.SUPPORTED,
        note=rf"The search is over truths and models in the box with {BOX}, and shifts of either "
        "sign from 0.001 to 1,000.",
    )

    yield Claim(
        id="T-lemma-3.3.4",
        title="A slightly wrong density still finds the true location",
        source="Thesis, Lemma 3.3.4; paper, section 2.1",
        statement=r"For $\eta$ near enough to $\eta_0$ in Hellinger distance, $L(\theta) < 0$ for "
        rf"all $\theta \ne 0$, where {LOG_RATIO}. The radius tried is $h = 0.2$.",
        hypotheses=(IN_THE_BOX, HELLINGER),
        scope="instance",
        rests_on=("T-ex-3.2.1", "T-thm-3.2.1", "T-lemma-3.3.1", "T-lemma-3.3.3"),
        covers={"P-sec-2.1-kl": Covered("instance")},
        check=lambda run: [*peaks_at_zero(run, _near_pairs), *near_models_peak(run, radius=0.2)],
        controls=(
            Variant(
                "The same holds for normal errors and a model with two well-separated modes.",
                partial(peaks_at_zero, pairs=_far_pairs),
            ),
            Variant(
                r"The same holds within the radius $h = 1$.", partial(near_models_peak, radius=1)
            ),
        ),
        expected=Verdict.SUPPORTED,
        note="The lemma says only that some radius exists, which no finite search can confirm or "
        "refute. Three pairs are certified over the whole line. The controls show that symmetry "
        f"alone is not enough. {NAMED_LAWS}",
    )


def _values(law: Pairs, grid: Grid) -> Values:
    return law.log_pdf(grid.nodes), law.derivative_ratios(grid.nodes)[0][:, None]


def _moved(t: float) -> Pairs:
    """The truth's atoms, a share t of the way to the far narrow corner."""
    start = TRUTH.errors
    locations = start.locations + t * (BOX.location_bound - start.locations)
    return Pairs(start.weights, locations, start.scales + t * (BOX.least_sd - start.scales))


def _on_the_line(member: Callable[[float], Pairs]) -> Path:
    def path(t: float, order: int) -> tuple[Grid, Values, Values]:
        grid = Grid.over(16, 0.25, order)
        return grid, _values(member(0), grid), _values(member(t), grid)

    return path


@cache
def _cluster_values(t: float, order: int) -> tuple[Grid, Values]:
    grid = Grid.over(8, 2, order).plane()
    errors = Pairs.pair(0.5 + t, 1 - t / 2)
    cluster = Cluster(errors, 0.5 + t)
    # The weight of (3.48), shared between the two factors of the square.
    weight = np.exp(np.linalg.norm(grid.nodes, axis=1, keepdims=True) / 2)
    return grid, (cluster.log_pdf(grid.nodes), weight * cluster.log_derivatives(grid.nodes)[0])


def _cluster_path(t: float, order: int) -> tuple[Grid, Values, Values]:
    return *_cluster_values(0, order), _cluster_values(t, order)[1]


def _ripple(t: float, order: int) -> tuple[Grid, Values, Values]:
    """The normal density times 1 + cos(k²x)/k, with k² = 1/t^(2/3) + 4."""
    k = np.sqrt(t ** (-2 / 3) + 4)
    grid = Grid.over(8, 2 / k**2, order)
    x, wave = grid.nodes, 1 + np.cos(k**2 * grid.nodes) / k
    log_normal, mass = laws.normal().log_pdf(x), 1 + np.exp(-(k**4) / 2) / k
    slope = -x - k * np.sin(k**2 * x) / wave
    return grid, (log_normal, -x[:, None]), (log_normal + np.log(wave / mass), slope[:, None])


def _gaps(grid: Grid, truth: Values, model: Values) -> list[np.ndarray]:
    """The Hellinger distance, and the three quantities of the lemma."""
    (log_p, true_slope), (log_q, slope) = truth, model
    h = np.sqrt(grid.hellinger_squared(np.exp(log_p), np.exp(log_q)))
    scores = grid.integral(np.exp(log_p) * ((slope - true_slope) ** 2).sum(axis=1))
    return [h, *grid.log_ratio_moments(log_p, log_q), scores]


def _vanishing(case: str, path: Path) -> Finding:
    def along(t: float, order: int) -> list[np.ndarray]:
        return _gaps(*path(t, order))

    gaps = np.array([settled(partial(along, t)) for t in STEPS])
    ladder = Ladder(gaps[:, 0], gaps[:, 1:].max(axis=1), None, "h", "largest of the three")
    found = tends_to_zero(f"All three vanish with $h$ as {case}", ladder)
    rows = [[f"{value:.3g}" for value in row] for row in gaps]
    columns = ("h", "Mean log ratio", "Mean squared log ratio", "Mean squared gap in the score")
    shown = replace(found, exhibits=[*found.exhibits, Table("Along the path", columns, rows)])
    return shown.captioned(f"The model approaches the truth as {case}.")


def _are_negligible(run: Run, share: float) -> Finding:
    def sides(truth: Pairs, other: Pairs) -> tuple[float, float]:
        model = truth.blended(other, share)
        return float(max(_gaps(GRID, _values(truth, GRID), _values(model, GRID))[1:])), 1e-6

    label = f"When a truth is blended with a share {share:g} of another density, all three are "
    domain: Domain = {"truth": BOX, "other": BOX}
    return no_counterexample(f"{label}below a millionth", sides, domain, run.rng(), tries=160)


def continuity(run: Run) -> Iterator[Finding]:
    yield _are_negligible(run, share=1e-10)
    narrow, *_, far_wide = BOX.corners()
    yield _vanishing("the kernels move", _on_the_line(_moved))
    fading = _on_the_line(partial(narrow.blended, far_wide))
    yield _vanishing("the heaviest tail fades from the lightest", fading)
    yield _vanishing("the errors and the intercept of a cluster of two move", _cluster_path)


def separation(run: Run, capped: Callable[[float], float], undone: float = 0) -> Iterator[Finding]:
    """`capped` is the function of |θ| in the bound. The model is moved by -`undone` θ."""
    x, centre = GRID.nodes, np.linspace(0, 1, 101)

    def sides(truth: Pairs, model: Pairs, θ: float) -> tuple[list[float], list[np.ndarray]]:
        p0, heights = truth.density(x), truth.density(centre)
        tau = centre[np.logical_and.accumulate(heights > heights[0] / 2)][-1]
        floor, log_moved = tau * heights[0] * capped(abs(θ)), model.log_pdf(x - θ + undone * θ)
        total_variation = 2 * GRID.integral(np.maximum(p0 - np.exp(log_moved), 0))
        # -L(θ) + K(p0, pη), which is the divergence from the shifted model.
        divergence = GRID.integral(p0 * (truth.log_pdf(x) - log_moved))
        return [floor, floor**2 / 2], [total_variation, divergence]

    domain: Domain = {"truth": BOX, "model": BOX, "θ": Scales(1e-3, 1e3, signed=True)}
    yield no_counterexample("Both bounds hold", sides, domain, run.rng(), tries=400, floor=1e-6)


def near_models_peak(run: Run, radius: float) -> Iterator[Finding]:
    x, shifts = GRID.nodes[::2], np.geomspace(0.02, 8, 16)  # L is even

    def sides(truth: Pairs, other: Pairs, share: float) -> tuple[np.ndarray, float] | None:
        model, p0 = truth.blended(other, share), truth.density(x) / truth.density(x).sum()
        if GRID.hellinger_squared(truth.density(GRID.nodes), model.density(GRID.nodes)) > radius**2:
            return None
        return p0 @ (model.log_pdf(x[:, None] - shifts) - model.log_pdf(x)[:, None]) / shifts**2, 0

    label = (
        rf"In the box with {BOX}, $L(\theta)/\theta^2$ is negative for the models within "
        f"$h = {radius:g}$ of the truth"
    )
    domain: Domain = {"truth": BOX, "other": BOX, "share": Scales(0.01, 1)}
    yield no_counterexample(label, sides, domain, run.rng(), tries=240, floor=1)


def undecided_range(p0: Mixture, model: Mixture) -> tuple[float, float]:
    """For symmetric mixtures of unit normals, L < 0 at every θ > 0 outside this interval.

    Let the model's atoms lie within M. Then l'' + 1 is a variance, between 0 and M², so
    |L''''| = |∫(l'' + 1 - M²/2) p0''| ≤ 2 φ(1) M², and L ≤ -Vθ²/2 + φ(1) M² θ⁴/12. Far out,
    Jensen's inequality gives 2L ≤ E X² + M² - (θ - M)².
    """
    if {*p0.scales, *model.scales} != {1}:
        raise NotApplicable("The bounds on the expected log ratio are for unit kernels.")
    reach = ball(max(model.locations))
    second_moment = 1 + sum(w * z * z for w, z in zip(p0.weights, p0.locations, strict=True))
    far = float(reach + (ball(second_moment) + reach * reach).sqrt()) * 1.01
    v = curvature(p0, model)
    if not v > 0:
        return 0, far
    near = (6 * v / laws.normal().pdf_ball(arb(1))).lower().sqrt() / reach if reach > 0 else far
    return min(0.99 * float(near), far), far


def _peaks_only_at_zero(p0: Mixture, model: Mixture) -> Finding:
    """Bisection. Since L'' ≥ -1, L exceeds its values at the ends of a cell by at most width²/8."""
    log_ratio = cache(partial(enclosed_log_ratio, p0, model, digits=7))
    near, far = undecided_range(p0, model)
    cells, holds = deque([(near, far)]), None
    detail = "Bisection did not decide."
    for _ in range(200):
        left, right = cells.popleft()
        if log_ratio(right) > 0:
            holds, detail = False, f"L({right:.4g}) = {log_ratio(right).str(5)}, above L(0) = 0."
            break
        width = ball(right) - ball(left)
        if not log_ratio(left).max(log_ratio(right)) + width * width / 8 < 0:
            cells.extend([(left, (left + right) / 2), ((left + right) / 2, right)])
        if not cells:
            holds = True
            detail = (
                f"Taylor's bound shows it up to {near:.3g}, Jensen's inequality from {far:.3g}, "
                "and bisection between them."
            )
            break
    h = float(enclosed_hellinger_squared(p0, model).nonnegative_part().upper().sqrt())
    label = (
        rf"$L < 0$ for all $\theta \ne 0$, when the truth is {p0.name} and the model is "
        f"{model.name}, at $h = {h:.2f}$"
    )
    return Finding(
        label, holds, Method.ENCLOSURE, detail, exhibits=[_log_ratio_plot(p0, model, far)]
    )


def _log_ratio_plot(p0: Mixture, model: Mixture, reach: float) -> Plot:
    theta = np.linspace(-reach, reach, 101)
    series = [Series("L", theta, log_ratio_curve(p0, model, theta))]
    caption = f"The errors follow {p0.name}, and the model assumes {model.name}."
    return Plot(f"Truth {p0.name}, model {model.name}", "θ", "L", series, caption=caption)


def peaks_at_zero(
    run: Run, pairs: Callable[[], Sequence[tuple[Mixture, Mixture]]]
) -> Iterator[Finding]:
    return (_peaks_only_at_zero(*pair) for pair in pairs())


def _near_pairs() -> list[tuple[Mixture, Mixture]]:
    e4, e5 = laws.e4(), laws.e5()
    return [(laws.normal(), laws.two_modes(1.25)), (e4, e5), (e5, e4)]


def _far_pairs() -> list[tuple[Mixture, Mixture]]:
    return [(laws.normal(), laws.two_modes(location)) for location in (1.75, 3)]


CLAIMS = tuple(claims())
