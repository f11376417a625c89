"""Envelopes of normal mixtures."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np
import sympy as sp

from symbvm.checks.engine.claim import Claim, Run, Variant
from symbvm.checks.engine.findings import Finding, Method, Verdict
from symbvm.checks.evidence.identity import identical
from symbvm.checks.evidence.inequality import integrable_tail, proved_at_most
from symbvm.checks.evidence.rate import Ladder, has_rate, stays_bounded
from symbvm.checks.instances.box import BOX, Cluster, Pairs
from symbvm.checks.instances.box_bounds import (
    ATOMS,
    FAR,
    IN_THE_BOX,
    Atoms,
    M,
    curvature_bound,
    d,
    h,
    in_floats,
    kernel_log_ratio,
    log_derivative_at_most,
    phi,
    ratio_bound,
    searched,
    second_moment_bounded,
    sigma,
    sigma1,
    sigma2,
    too_narrow,
    u,
    upper_envelope,
    x,
    z,
)
from symbvm.exhibits import Plot, Series
from symbvm.symbolic.formulas.evaluation import log_abs


def _peak() -> sp.Expr:
    return phi(sp.S.Zero, sigma1)


def _lower_envelope() -> sp.Expr:
    return sigma1 / sigma2 * phi(x + M, sigma1)


def _sandwich(run: Run, atoms: Atoms = ATOMS) -> Iterator[Finding]:
    kernel, upper, lower = phi(x - z, sigma), upper_envelope(), _lower_envelope()
    tail, centre = {**atoms.region, x: (M, sp.oo)}, {**atoms.region, x: (0, M)}
    yield proved_at_most("Every kernel, from above, in the tail", kernel, upper, tail)
    yield proved_at_most("Every kernel, from below, in the tail", lower, kernel, tail)
    yield proved_at_most("From above, in the centre", kernel, _peak(), centre)
    yield proved_at_most("From below, in the centre", lower.subs(x, M), kernel, centre)
    span = {x: (BOX.location_bound, FAR)}
    yield searched(run, "p", Pairs.density, upper, span, atoms)
    yield searched(run, "−log p", lambda p, x: -p.log_density(x), -sp.log(lower), span, atoms)


SANDWICH = Claim(
    id="T-lemma-3.3.1-envelope",
    title="Two normal curves enclose every density of the box",
    source="Thesis, proof of Lemma 3.3.1",
    statement=r"$(\sigma_1/\sigma_2)\,\phi_{\sigma_1}(x + M) \le p_\eta(x) \le "
    r"(\sigma_2/\sigma_1)\,\phi_{\sigma_2}(x - M)$ for $x \ge M$, and "
    r"$(\sigma_1/\sigma_2)\,\phi_{\sigma_1}(2M) \le p_\eta(x) \le \phi_{\sigma_1}(0)$ on $[0, M]$.",
    hypotheses=(IN_THE_BOX,),
    rests_on=("T-lemma-3.2.3-kernel",),
    check=_sandwich,
    controls=(
        Variant(
            "The same bounds, when atoms may lie as far out as $3M/2$.",
            partial(_sandwich, atoms=Atoms(reach=3 * M / 2)),
        ),
    ),
    expected=Verdict.PROVED,
    note="The algebra is for every kernel of the box, and a mixture is an average of kernels.",
)


def _dominated(run: Run, atoms: Atoms = ATOMS) -> Iterator[Finding]:
    q1, q2 = ratio_bound(1, x + M + 1), curvature_bound(x + M + 1)
    slope = q1 * upper_envelope(M + 1)
    yield proved_at_most(
        "(3.19), for every kernel",
        abs(kernel_log_ratio(h) / h),
        q1.subs(x, abs(x)),
        {**atoms.region, h: (-1, 1)},
    )
    yield from log_derivative_at_most(2, curvature_bound(u), atoms)
    yield proved_at_most(
        "An envelope of the slope within a unit step, for every kernel",
        abs(phi(x + h - z, sigma).diff(x)),
        slope,
        {**atoms.region, h: (-1, 1), x: (M + 1, sp.oo)},
    )
    yield integrable_tail("$Q_1 + Q_2$ is square integrable", (q1 + q2) ** 2 * upper_envelope(), x)
    yield integrable_tail("(3.20): the envelope of the slope, times $Q_1$", slope * q1, x)
    yield integrable_tail(r"(3.21), over $|\theta|$: that envelope, times $Q_2$", slope * q2, x)
    label = r"The integral in (3.21), over 40 members, is of order $\theta$"
    yield has_rate(label, run.once(_difference_quotient_errors), 1).as_illustration()


def _difference_quotient_errors(run: Run) -> Ladder:
    rng = run.rng()
    truth, members = BOX.random(rng), BOX.random(rng, size=40)
    grid, steps = np.linspace(-FAR, FAR, 401), 2.0 ** -np.arange(4, 10)
    weight = abs(truth.slope(grid))
    at = grid[:, None]
    level, slope = members.log_density(at), members.derivative_ratios(at)[0]
    errors = (abs((members.log_density(at + t) - level) / t - slope).max(1) for t in steps)
    integrals = [np.trapezoid(error * weight, grid) for error in errors]
    return Ladder(steps, integrals, size_name="θ", value_name="integral in (3.21)")


DOMINATED = Claim(
    id="T-ex-3.2.1",
    title="The box meets the conditions of the quadratic expansion",
    source="Thesis, Example 3.2.1",
    statement=r"Let $v = |x| + M + 1$. Over steps shorter than 1, the difference quotients of "
    r"$\ell_\eta$ are at most $Q_1 = v/\sigma_1^2$, and those of the score at most "
    r"$Q_2 = 1/\sigma_1^2 + 2v^2/\sigma_1^4$. Both are square integrable uniformly over the box, "
    r"and conditions (3.19) to (3.21) hold.",
    hypotheses=(IN_THE_BOX,),
    rests_on=("T-lemma-3.2.2", "T-lemma-3.2.3-iii", "T-lemma-3.2.3-v"),
    covers=("P-eq-3.18", "P-eq-3.20"),
    check=_dominated,
    controls=(too_narrow(_dominated),),
    expected=Verdict.PROVED,
    note="Each envelope is even and bounded on compact sets, so only its right tail matters. The "
    "mean value theorem turns the bounds on derivatives into bounds on quotients. Symmetry is "
    "not used, so the paper's (3.20) holds before symmetrising too.",
)


def _ratio_moment(run: Run, at_threshold: bool = False) -> Iterator[Finding]:
    gap, slack = sp.symbols("g s", positive=True)
    delta = sigma1**2 / gap / (1 if at_threshold else 1 + slack)
    chosen = rf"$\sigma_2^2 = \sigma_1^2 + g$ and $\delta = {sp.latex(delta)}$"
    wider = {M: M + sp.Symbol("B", positive=True)}
    pairs = {
        "The envelopes": (upper_envelope(), _lower_envelope()),
        "Each coordinate of a cluster, whose random effect is at most $B$": (
            upper_envelope().xreplace(wider),
            _lower_envelope().xreplace(wider),
        ),
        r"$N(0, \sigma_2^2)$ over $N(0, \sigma_1^2)$": (phi(x, sigma2), phi(x, sigma1)),
    }
    for name, (above, below) in pairs.items():
        integrand = (above * (above / below) ** delta).subs(sigma2, sp.sqrt(sigma1**2 + gap))
        yield integrable_tail(f"{name}, with {chosen}", integrand, x)
    power = BOX.least_sd**2 / (BOX.greatest_sd**2 - BOX.least_sd**2) / (1 if at_threshold else 2)
    label = (
        rf"For clusters of two and $\delta = {power:g}$, the integrals over growing squares settle"
    )
    yield stays_bounded(label, _cluster_moments(power)).as_illustration()
    if not at_threshold:
        yield _largest_moment(run, power)


def _moment_integrand(log_truth: np.ndarray, log_model: np.ndarray, power: float) -> np.ndarray:
    return np.exp(log_truth + power * (log_truth - log_model))


def _cluster_moments(power: float) -> Ladder:
    """The largest moment when both error laws are corners of the box and the intercept is ±M."""
    grid, step = np.linspace(-40, 40, 161, retstep=True)
    plane, half_sides = np.stack(np.meshgrid(grid, grid), axis=-1), np.geomspace(10, 40, 5)
    clusters = (Cluster(errors, BOX.location_bound) for errors in BOX.corners())
    logs = [cluster.log_density(plane) for cluster in clusters]
    integrands = np.array([_moment_integrand(a, b, power) for a, b in product(logs, logs)])
    squares = (abs(plane).max(-1) <= half_side for half_side in half_sides)
    moments = [step**2 * integrands[:, square].sum(1).max() for square in squares]
    return Ladder(half_sides, moments, size_name="half side", value_name="largest moment")


def _largest_moment(run: Run, power: float) -> Finding:
    """Search over both densities, against the integral that the envelopes allow."""
    grid, step = np.linspace(-30, 30, 241, retstep=True)
    # Held at their values at M, the envelopes cover the centre too.
    at = np.maximum(abs(grid), BOX.location_bound)
    above, below = (in_floats(log_abs(f), x)(at) for f in (upper_envelope(), _lower_envelope()))
    allowed = sp.Float(step * _moment_integrand(above, below, power).sum())

    def moment(model: Pairs, place: np.ndarray, scale: np.ndarray) -> np.ndarray:
        truth = Pairs(np.ones((len(place), 1)), place[:, None], scale[:, None])
        log_truth, log_model = (p.log_density(grid[:, None]) for p in (truth, model))
        return step * _moment_integrand(log_truth, log_model, power).sum(0)

    truths = {
        sp.Symbol("z0"): (0, BOX.location_bound),
        sp.Symbol("σ0"): (BOX.least_sd, BOX.greatest_sd),
    }
    return searched(run, f"E0(p0/p)^{power:g}", moment, allowed, truths)


RATIO_MOMENT = Claim(
    id="T-eq-3.40",
    title="A small power of the likelihood ratio has a bounded mean",
    source="Thesis, equation (3.40)",
    statement=r"$\sup_\eta \int (p_0/p_\eta)^\delta\,dP_0 < \infty$ for "
    r"$0 < \delta < \sigma_1^2/(\sigma_2^2 - \sigma_1^2)$.",
    hypotheses=(IN_THE_BOX, r"$p_0$ is in the box, and $\sigma_1 < \sigma_2$."),
    rests_on=("T-lemma-3.3.1-envelope",),
    covers=("P-eq-4.28", "P-eq-4.29"),
    check=_ratio_moment,
    controls=(
        Variant(
            r"The same, at $\delta = \sigma_1^2/(\sigma_2^2 - \sigma_1^2)$.",
            partial(_ratio_moment, at_threshold=True),
        ),
    ),
    expected=Verdict.PROVED,
    note=r"The thesis asks only for some $\delta$; the control shows that this range is the "
    r"largest. Taken as known: a cluster density lies between products of the envelopes, with $M$ "
    r"enlarged by the largest random effect, and polynomial factors leave the range unchanged. "
    r"So the paper's (4.28) and (4.29) hold when $2\delta_0$ is in it.",
)


def _shifted_distance(run: Run, weighted: bool = True) -> Iterator[Finding]:
    m, r = sp.symbols("m r", positive=True)
    yield proved_at_most(
        "The log ratio of a shifted kernel, in one of $m$ coordinates of a point of length $r$",
        kernel_log_ratio(h),
        ((r if weighted else 0) + M + sigma1**2 / 2) / m,
        {**ATOMS.region, m: (1, sp.oo), x: (-r, r), h: (-(sigma1**2) / m, sigma1**2 / m)},
    )
    truth, first, second = (sp.Function(f"p_{i}", positive=True)(x**2) for i in range(3))
    integrand = (first.diff(x) / first - second.diff(x) / second) ** 2 * truth
    yield identical(
        r"The integrand is even, so the weight $e^x$ acts as $\cosh x$",
        integrand,
        integrand.subs(x, -x),
    )
    yield proved_at_most(r"$e^{|x|} \le 2 \cosh x$", sp.exp(abs(x)), sp.exp(x) + sp.exp(-x))
    yield _scores_that_part_far_out(weighted)


def _scores_that_part_far_out(weighted: bool) -> Finding:
    partings, grid = np.linspace(1, 5, 9), np.linspace(-10, 10, 2001)
    truth, at = Pairs.pair(0, BOX.least_sd), grid[:, None]
    gaps = (BOX.handover(partings).derivative_ratios(at)[0] - truth.derivative_ratios(at)[0]) ** 2
    weight = np.exp(grid) if weighted else 1
    ratios = truth.density(grid - BOX.least_sd**2) @ gaps / ((weight * truth.density(grid)) @ gaps)
    limit = 2 * np.exp(BOX.location_bound + BOX.least_sd**2 / 2)
    series = [
        Series("ratio", partings, ratios, "points"),
        Series("K", partings, np.full_like(partings, limit), "reference"),
    ]
    return Finding(
        f"Scores that differ only far out, for {BOX}",
        ratios.max() <= limit,
        Method.NUMERIC,
        f"The ratio of the two integrals reaches {ratios.max():.4g}, against K = {limit:.4g}.",
        exhibits=[Plot("Ratio of the integrals", "where the scores part", "ratio", series)],
    ).as_illustration()


SHIFTED_DISTANCE = Claim(
    id="T-lemma-3.3.5-shift",
    title="An exponential weight absorbs a small shift",
    source="Thesis, proofs of Lemmas 3.3.5 and 3.3.7",
    statement=r"With $g = \ell_{\eta_1}' - \ell_{\eta_2}'$ and $|t| \le \sigma_1^2$, "
    r"$\int g(x)^2 p_0(x - t)\,dx \le K \int e^x g(x)^2 p_0(x)\,dx$, where "
    r"$K = 2\exp(M + \sigma_1^2/2)$. For clusters of size $m$ the same holds with the weight "
    r"$e^{|x|}$, for $|t| \le \sigma_1^2/m$ and with $2M$ for $M$.",
    hypotheses=(IN_THE_BOX, "All three densities are even."),
    rests_on=("T-lemma-3.2.3-ii",),
    covers=("T-lemma-3.3.7-shift",),
    check=_shifted_distance,
    controls=(
        Variant("The same, without the weight.", partial(_shifted_distance, weighted=False)),
    ),
    expected=Verdict.PROVED,
    note="The thesis leaves the constant and the size of the shift unnamed.",
)


def _uniformly_bounded(run: Run, atoms: Atoms = ATOMS) -> Iterator[Finding]:
    one = sp.S.One
    steepness, steepest = x * phi(x, one), phi(one, one) / sigma1**2
    yield proved_at_most("The height of every kernel", phi(d, sigma), _peak(), atoms.region)
    yield identical(
        r"At $x$ standard deviations the slope is $-x\,\phi(x)/\sigma^2$",
        phi(d, sigma).diff(d).subs(d, sigma * x),
        -steepness / sigma**2,
    )
    yield proved_at_most(r"$x\,\phi(x)$ rises up to 1", 0, steepness.diff(x), {x: (0, 1)})
    yield proved_at_most(r"It falls from there", steepness.diff(x), 0, {x: (1, sp.oo)})
    yield proved_at_most(
        "The slope at its steepest", phi(one, one) / sigma**2, steepest, atoms.region
    )
    yield second_moment_bounded("Second moments are bounded, so the box is tight", atoms)
    yield searched(run, "p", Pairs.density, _peak(), {x: (0, FAR)}, atoms)
    yield searched(run, "|p′|", lambda p, x: abs(p.slope(x)), steepest, {x: (0, FAR)}, atoms)


UNIFORMLY_BOUNDED = Claim(
    id="P-eq-4.30",
    title="Densities of the box and their slopes are uniformly bounded",
    source="Paper, equation (4.30)",
    statement=r"$p_\eta \le \phi(0)/\sigma_1$ and $|p_\eta'| \le \phi(1)/\sigma_1^2$. The box is "
    r"also uniformly tight, as Lemma 2 asks.",
    hypotheses=(IN_THE_BOX,),
    check=_uniformly_bounded,
    controls=(too_narrow(_uniformly_bounded),),
    expected=Verdict.PROVED,
    note=r"The paper assumes (4.30) in Lemma 2 and applies it to the box in Corollary 3. "
    r"$N(0, \sigma_1^2)$ attains both bounds.",
)
