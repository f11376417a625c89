"""Near the true density, the expected log-likelihood still peaks at the true location."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np
from flint import arb

from symbvm.checks.engine.claim import Claim, NotApplicable, Run, Variant
from symbvm.checks.engine.findings import Finding, Method, Verdict
from symbvm.checks.evidence.bisection import nonnegative_on
from symbvm.checks.evidence.inequality import each_at_most
from symbvm.checks.evidence.rate import Ladder, tends_to_zero
from symbvm.checks.instances import laws
from symbvm.checks.instances.box import BOX, Cluster, Pairs
from symbvm.checks.instances.box_bounds import IN_THE_BOX
from symbvm.checks.instances.distances import (
    hellinger_squared,
    kullback_leibler,
    shifted,
    total_variation,
)
from symbvm.checks.instances.log_ratio import curvature, enclosed_log_ratio, log_ratio_curve
from symbvm.checks.instances.nets import TRUTH
from symbvm.exhibits import Plot, Series, Table
from symbvm.symbolic import Mixture, ball
from symbvm.symbolic.balls import Ball
from symbvm.symbolic.integration.grids import Grid, settled

# A log-density and its gradient at the nodes of a grid, with the coordinates along the last axis.
Values = tuple[np.ndarray, np.ndarray]
# Given t and an order of quadrature: a grid, the truth, and the density at t along a path to it.
Path = Callable[[float, int], tuple[Grid, Values, Values]]
STEPS = 0.25 ** np.arange(1, 7)


def _moved(t: float) -> Pairs:
    """The truth's atoms, a share t of the way to the far narrow corner."""
    locations = TRUTH.locations + t * (BOX.location_bound - TRUTH.locations)
    return Pairs(TRUTH.weights, locations, TRUTH.scales + t * (BOX.least_sd - TRUTH.scales))


def _on_the_line(member: Callable[[float], Pairs]) -> Path:
    def path(t: float, order: int) -> tuple[Grid, Values, Values]:
        grid = Grid.over(16, 0.25, order)
        truth, model = (
            (law.log_density(grid.nodes), law.derivative_ratios(grid.nodes)[0][:, None])
            for law in (member(0), member(t))
        )
        return grid, truth, model

    return path


@cache
def _cluster_values(t: float, order: int) -> tuple[Grid, Values]:
    grid = Grid.over(8, 2, order).plane()
    errors = Pairs.pair(0.5 + t, 1 - t / 2)
    cluster = Cluster(errors, 0.5 + t)
    # The weight of (3.48), shared between the two factors of the square.
    weight = np.exp(np.linalg.norm(grid.nodes, axis=1, keepdims=True) / 2)
    return grid, (cluster.log_density(grid.nodes), weight * cluster.log_derivatives(grid.nodes)[0])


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


def _gaps(path: Path, t: float, order: int) -> list[np.ndarray]:
    grid, (log_p, true_slope), (log_q, slope) = path(t, order)
    h = np.sqrt(grid.hellinger_squared(np.exp(log_p), np.exp(log_q)))
    scores = grid.integral(np.exp(log_p) * ((slope - true_slope) ** 2).sum(axis=1))
    return [h, *grid.log_ratio_moments(log_p, log_q), scores]


def _vanishing(name: str, path: Path) -> Finding:
    gaps = np.array([settled(partial(_gaps, path, t)) for t in STEPS])
    ladder = Ladder(gaps[:, 0], gaps[:, 1:].max(axis=1), None, "h", "largest of the three")
    found = tends_to_zero(f"All three vanish with $h$: {name}", ladder)
    rows = [[f"{value:.3g}" for value in row] for row in gaps]
    table = Table("Along the path", ("h", "K", "Squared log ratio", "Score distance²"), rows)
    return replace(found, exhibits=[*found.exhibits, table])


def _continuity(run: Run) -> Iterator[Finding]:
    narrow, _, far_narrow, far_wide = BOX.corners()
    paths = {
        "the atoms move": _on_the_line(_moved),
        "a far, narrow pair of atoms fades": _on_the_line(partial(TRUTH.blended, far_narrow)),
        "the heaviest tail fades from the lightest": _on_the_line(
            partial(narrow.blended, far_wide)
        ),
        "errors and intercept move in a cluster of two, with the weight of (3.48)": _cluster_path,
    }
    return (_vanishing(name, path) for name, path in paths.items())


CONTINUITY = Claim(
    id="T-lemma-3.3.1",
    title="In the box, Hellinger convergence carries the log-density and the score along",
    source="Thesis, Lemmas 3.3.1 and 3.3.6",
    statement=(
        r"As $h(p_\eta, p_{\eta_0}) \to 0$, each of $P_0 \log(p_{\eta_0}/p_\eta)$, $P_0 "
        r"\log^2(p_{\eta_0}/p_\eta)$ and $P_0 |\dot\ell_\eta - \dot\ell_{\eta_0}|^2$ tends to 0. "
        "For clusters the last does so even with the weight $e^{|y|}$."
    ),
    expected=Verdict.SUPPORTED,
    check=_continuity,
    controls=(
        Variant(
            r"The same for a normal density times $1 + \cos(k^2 x)/k$, which leaves every box.",
            lambda run: [_vanishing("the ripple flattens", _ripple)],
        ),
    ),
    hypotheses=(IN_THE_BOX,),
    rests_on=("T-eq-3.40", "T-lemma-3.3.1-envelope", "T-lemma-3.2.3-iii", "T-lemma-3.2.5"),
    covers=("T-eq-3.38", "T-eq-3.39", "T-lemma-3.3.6"),
    note=f"The lemmas concern every sequence. The check follows four paths in the box {BOX}.",
)


def _separation(run: Run, symmetric: bool = True) -> Iterator[Finding]:
    distances, divergences = {}, {}
    for p0, tau in ((laws.normal(0.5), 0.5), (laws.e5(), 15 / 16)):
        peak = p0.pdf_ball(arb(0))
        label = rf"$p_0 \ge p_0(0)/2$ up to $\tau = {tau}$, for {p0.name}"
        yield nonnegative_on(label, partial(_above, p0, peak / 2), 0, tau)
        for theta in (0.125, 1, 3):
            floor = tau * peak * min(theta, 1)
            models = (p0, laws.two_modes(1)) if symmetric else (shifted(p0, -0.9 * theta),)
            for model in models:
                name, moved = f"{p0.name} against {model.name}, θ = {theta}", shifted(model, theta)
                distances[name] = floor, total_variation(p0, moved)
                offset = kullback_leibler(p0, model)
                loss = kullback_leibler(p0, moved) - offset
                divergences[name] = floor * floor / 2 - offset, loss
    yield each_at_most(r"$\tau p_0(0) \min(|\theta|, 1) \le d_V$", distances)
    yield each_at_most(r"$C \min(\theta^2, 1) - K(p_0, p_\eta) \le -L(\theta)$", divergences)


def _above(law: Mixture, level: Ball, x: Ball) -> Ball:
    return law.pdf_ball(x) - level


SEPARATION = Claim(
    id="T-lemma-3.3.3",
    title="No symmetric density can undo a shift",
    source="Thesis, Lemma 3.3.3",
    statement=(
        r"$d_V(P_0, P_{\theta,\eta}) \ge \tau p_0(0) \min(|\theta|, 1)$ for every symmetric "
        r"$\eta$. Hence $-L(\theta) = -P_0 \log(p_{\theta,\eta}/p_{0,\eta}) \ge C \min(\theta^2, "
        r"1) - \epsilon$ with $C = \tau^2 p_0(0)^2/2$, once $K(p_0, p_\eta) \le \epsilon$."
    ),
    expected=Verdict.CERTIFIED,
    check=_separation,
    controls=(
        Variant(
            r"The same when $p_\eta$ is $p_0$ shifted by $-0.9\,\theta$, and so is not symmetric.",
            partial(_separation, symmetric=False),
        ),
    ),
    hypotheses=(r"$\theta_0 = 0$, and $p_0 > p_0(0)/2$ on $(-\tau, \tau)$ with $0 < \tau < 1$.",),
    rests_on=("T-lemma-3.3.1", "T-sec-3.3.1-metrics"),
)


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
            detail = f"By Taylor's bound up to {near:.3g}, Jensen's from {far:.3g}, and bisection."
            break
    h = float(hellinger_squared(p0, model).nonnegative_part().upper().sqrt())
    label = rf"$L < 0$ for all $\theta \ne 0$: truth {p0.name}, model {model.name}, $h = {h:.2f}$"
    return Finding(
        label, holds, Method.ENCLOSURE, detail, exhibits=[_log_ratio_plot(p0, model, far)]
    )


def _log_ratio_plot(p0: Mixture, model: Mixture, reach: float) -> Plot:
    theta = np.linspace(-reach, reach, 101)
    values = log_ratio_curve(p0, model, theta)
    return Plot(f"Truth {p0.name}, model {model.name}", "θ", "L", [Series("L", theta, values)])


def _unique_peak(
    run: Run, pairs: Callable[[], Sequence[tuple[Mixture, Mixture]]]
) -> Iterator[Finding]:
    return (_peaks_only_at_zero(*pair) for pair in pairs())


def _near_pairs() -> list[tuple[Mixture, Mixture]]:
    e4, e5 = laws.e4(), laws.e5()
    return [(laws.normal(), laws.two_modes(1.25)), (e4, e5), (e5, e4), (e5, e5)]


def _far_pairs() -> list[tuple[Mixture, Mixture]]:
    return [(laws.normal(), laws.two_modes(location)) for location in (1.75, 3)]


UNIQUE_PEAK = Claim(
    id="T-lemma-3.3.4",
    title="A slightly wrong density still finds the true location",
    source="Thesis, Lemma 3.3.4; paper, section 2.1",
    statement=(
        r"For $\eta$ near enough to $\eta_0$ in Hellinger distance, $\theta_0$ is the unique "
        r"maximiser of $\theta \mapsto P_0 \ell_{\theta,\eta}$: that is, "
        r"$L(\theta) = P_0 \log(p_{\theta,\eta}/p_{\theta_0,\eta}) < 0$ for $\theta \ne \theta_0$."
    ),
    expected=Verdict.CERTIFIED,
    check=partial(_unique_peak, pairs=_near_pairs),
    controls=(
        Variant(
            "The same for normal errors and a model with two well-separated modes.",
            partial(_unique_peak, pairs=_far_pairs),
        ),
    ),
    hypotheses=(IN_THE_BOX, "Both densities are symmetric."),
    rests_on=("T-ex-3.2.1", "T-thm-3.2.1", "T-lemma-3.3.1", "T-lemma-3.3.3"),
    covers=("P-sec-2.1-kl",),
    note=(
        "Each pair is certified over the whole line: by Taylor's bound near 0, Jensen's "
        "inequality far out, and bisection between. The lemma's radius is not computed. The "
        "control shows that symmetry alone is not enough."
    ),
)
