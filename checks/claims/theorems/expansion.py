"""The quadratic expansion under a misspecified error law."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache, partial

import numpy as np
import sympy as sp

from symbvm.checks.engine.claim import Claim, Run, Variant
from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.evidence.identity import enclosures_agree, identical
from symbvm.checks.evidence.inequality import each_at_most
from symbvm.checks.evidence.rate import Ladder, has_rate
from symbvm.checks.instances import laws
from symbvm.checks.instances.box import BOX, Cluster, Pairs
from symbvm.checks.instances.log_ratio import (
    Function,
    curvature,
    enclosed_derivative,
    enclosed_log_ratio,
    enclosed_squared_score,
    even,
    log_gumbel,
    parabola_plot,
)
from symbvm.exhibits import Plot, Series
from symbvm.symbolic import Density, Envelope, Mixture, X, ball, ball_function, enclose
from symbvm.symbolic.balls import Ball
from symbvm.symbolic.integration.grids import even_grid, settled

x, theta = sp.symbols("x theta", real=True)
STEPS = [Fraction(1, 2**k) for k in range(2, 7)]


def _integrands_plot(truth: Mixture, model: Mixture) -> Plot:
    step = 0.05
    line = np.arange(-9, 9, step) + step / 2
    p, slope = truth.pdf(line), model.log_pdf(line, 1)
    forms = {
        "E[ℓ′ ℓ₀′]": slope * truth.pdf(line, 1),
        "2∫ ℓ′ p₀′ over x > 0": 2 * slope * truth.pdf(line, 1) * (line > 0),
        "−E[ℓ″]": -p * model.log_pdf(line, 2),
        "E[ℓ′²], which is not V": p * slope**2,
    }
    series = [Series(name, line + step / 2, step * np.cumsum(f)) for name, f in forms.items()]
    title = f"Three routes to V: truth {truth.name}, model {model.name}"
    return Plot(title, "upper limit of integration", "integral so far", series)


def _forms_of_v(run: Run, first_form: Callable[..., Ball]) -> Iterator[Finding]:
    p0, slope = even("p")(x), even("l")(x).diff(x)
    product = slope * p0.diff(x)
    yield identical(
        r"$\ell_\eta' \ell_{\eta_0}' p_{\eta_0}$ at $x$ and $-x$ "
        r"adds up to $2 \ell_\eta' p_{\eta_0}'$",
        slope * sp.log(p0).diff(x) * p0 + product.subs(x, -x),
        2 * product,
        exhibits=[_integrands_plot(laws.e5(), laws.e4())],
    )
    for truth, model in [
        (laws.e5(), laws.e4()),
        (laws.e4(), laws.e5()),
        (laws.normal(), laws.two_modes(3)),
    ]:
        v, case = first_form(truth, model, 12), f"truth {truth.name}, model {model.name}"
        half = curvature(truth, model, 12, lower=0)
        yield enclosures_agree(f"The half-line form: {case}", v, 2 * half)
        bend = -enclosed_derivative(truth, model, 2)
        yield enclosures_agree(f"The second-derivative form: {case}", v, bend)


FORMS_OF_V = Claim(
    id="T-thm-3.2.1-V",
    title="Three forms of the curvature V",
    source="Thesis, section 3.2.1 and the proof of Theorem 3.2.1",
    statement=(
        r"$V_\eta = P_{\eta_0}[\ell_\eta' \ell_{\eta_0}'] = "
        r"2 \int_0^{\infty} \ell_\eta'(x) p_{\eta_0}'(x)\,dx = -P_{\eta_0} \ell_\eta''$."
    ),
    hypotheses=(r"$p_\eta$ and $p_{\eta_0}$ are symmetric normal mixtures.",),
    expected=Verdict.CERTIFIED,
    check=partial(_forms_of_v, first_form=curvature),
    controls=(
        Variant(
            r"The same with $V_\eta = P_{\eta_0}[(\ell_\eta')^2]$, which is right only when the "
            "model is true.",
            partial(_forms_of_v, first_form=enclosed_squared_score),
        ),
    ),
    note=(
        "The first equality holds for all symmetric densities. The last form is not in the text: "
        "it is the one that Taylor's theorem gives."
    ),
)


def _truth() -> Mixture:
    """A member of the box."""
    return laws.two_modes(1.5)


@cache
def _uniform_constant() -> Ball:
    """A K for which |L(θ) + Vθ²/2| <= K θ⁴, for |θ| <= 1 and every model in the box.

    The odd terms of L vanish, so the remainder is θ⁴ L''''(t) / 24 for some |t| <= 1. By parts,
    L''''(t) = -∫ p0'''(x) l'(x - t) dx, and |l'(x)| <= (|x| + M) / σ1² by Lemma 3.2.3(ii).
    """
    size, reach = ball_function(abs(X)), ball(BOX.location_bound) + 1
    half = enclose(
        lambda z: size(_truth().pdf_ball(z, 3)) * (z + reach),
        0,
        tail=_truth().pdf_envelope(3) * Envelope(reach, 1),
        digits=4,
    )
    return 2 * half / ball(BOX.least_sd) ** 2 / 24


def _taylor_terms(log_model: Function) -> Iterator[Finding]:
    p0 = even("p")(x)
    example = {sp.Function("p"): sp.Lambda(x, sp.exp(-(x**2)))}
    for order in (1, 3):
        term = p0 * (-1) ** order * log_model(x).diff(x, order)
        label = rf"The coefficient of $\theta^{order}$ integrates an odd function"
        yield identical(label, term + term.subs(x, -x), 0, example=example)


def _exact(member: Pairs, share: Fraction) -> Mixture:
    """The member, rounded, with `share` of each pair's weight on its positive atom."""
    w, z, s = (np.round(part, 3) for part in (member.weights, member.locations, member.scales))
    weights = [Fraction(str(weight)) * side for side in (share, 1 - share) for weight in w]
    return Density.mixture(weights, [*z, *-z], [*s, *s], name=str(member))


def _remainders(truth: Mixture, model: Mixture) -> list[Ball]:
    """L(θ) + Vθ²/2 at each of `STEPS`."""
    v = curvature(truth, model, 13)
    return [enclosed_log_ratio(truth, model, t, 13) + v * ball(t * t / 2) for t in STEPS]


def _expansion(run: Run, log_model: Function, share: Fraction) -> Iterator[Finding]:
    yield from _taylor_terms(log_model)
    members = [corner for corner in BOX.corners() if corner.locations[0]]
    members.append(BOX.random(run.rng(), pairs=2))
    table = {str(member): _remainders(_truth(), _exact(member, share)) for member in members}
    bound = _uniform_constant()
    yield each_at_most(
        rf"$|L(\theta) + V_\eta \theta^2/2| / \theta^4 \le K$, where $K$ = {bound.str(3)} serves "
        rf"the whole box ({BOX}) for $|\theta| \le 1$",
        {
            f"{name}, θ = {t}": (abs(remainder) / ball(t**4), bound)
            for name, remainders in table.items()
            for t, remainder in zip(STEPS, remainders, strict=True)
        },
    )
    largest = np.abs(np.array(list(table.values()), float)).max(axis=0)
    ladder = Ladder(np.array(STEPS, float), largest, None, "θ", "largest |L(θ) + Vθ²/2|")
    yield has_rate(r"The largest remainder is of order $\theta^4$", ladder, 4).as_illustration()


def _margins(members: Pairs, shift: np.ndarray) -> np.ndarray:
    grid = even_grid(9, 0.06)
    at = grid.nodes[:, None]
    log_ratio = grid.integral(
        _truth().pdf(at) * (members.log_density(at - shift) - members.log_density(at))
    )
    v = grid.integral(_truth().pdf(at, 1) * members.derivative_ratios(at)[0])
    return 1 - np.abs(log_ratio + v * shift**2 / 2) / (float(_uniform_constant()) * shift**4)


def _fourth_order(truth: Mixture, model: Mixture) -> Finding:
    """That remainder / θ⁴ closes in on E[l'''']/24, at the rate that the next term gives."""
    c4 = enclosed_derivative(truth, model, 4) / 24
    steps = [4 * t for t in STEPS]
    v = curvature(truth, model, 14)
    ratios = [
        (enclosed_log_ratio(truth, model, t, 14) + v * ball(t * t / 2)) / ball(t**4) for t in steps
    ]
    gaps = [abs(float(ratio - c4)) for ratio in ratios]
    label = (
        rf"The remainder over $\theta^4$ tends to $P_{{\eta_0}} \ell_\eta'''' / 24$ = {c4.str(8)}: "
        f"truth {truth.name}, model {model.name}"
    )
    return has_rate(
        label, Ladder(np.array(steps, float), gaps, None, "θ", "|remainder/θ⁴ − c₄|"), 2
    )


def _theorem(run: Run) -> Iterator[Finding]:
    first, *rest = _expansion(run, even("l"), Fraction(1, 2))
    yield replace(first, exhibits=[parabola_plot(laws.e5(), laws.e4())])
    yield from rest
    worst = BOX.worst_case(
        _margins, run.rng("search"), {"θ": (0.1, 1)}, population=24, generations=25
    )
    yield worst.finding(r"No member of the box exceeds $K \theta^4$").as_illustration()
    yield _fourth_order(laws.e4(), laws.e5()).as_illustration()


EXPANSION = Claim(
    id="T-thm-3.2.1",
    title="The expected log ratio is quadratic, even for a wrong error law",
    source="Thesis, Theorem 3.2.1",
    statement=(
        r"With $L(\theta) = P_{\eta_0} \log (p_{\theta,\eta} / p_{0,\eta})$, "
        r"$\sup_{\eta \in \mathcal{H}_0} |L(\theta) + V_\eta \theta^2 / 2| = o(\theta^2)$ as "
        r"$\theta \to 0$."
    ),
    hypotheses=(
        r"Every $p_\eta$ is symmetric about 0 and continuously differentiable.",
        r"The domination conditions (3.19) to (3.21) hold on $\mathcal{H}_0$.",
    ),
    rests_on=("T-thm-3.2.1-fold", "T-thm-3.2.1-V"),
    expected=Verdict.CERTIFIED,
    check=_theorem,
    controls=(
        Variant(
            "The same for slightly skewed models, whose pairs of atoms share their weight 0.501 to "
            "0.499; in the algebra, Gumbel's density. A linear term appears.",
            partial(_expansion, log_model=log_gumbel, share=Fraction(501, 1000)),
        ),
    ),
    note=(
        r"Certified where $\mathcal{H}_0$ is a box of normal mixtures and the truth is "
        r"$N(\pm 1.5, 1)$ in equal parts, not for every class that meets the hypotheses. There the "
        r"remainder is at most $K \theta^4$: Taylor's theorem, three integrations by parts and "
        r"Lemma 3.2.3(ii) give $K = \int |p_{\eta_0}'''| (|x| + M + 1)\,dx / (24 \sigma_1^2)$, "
        "which is enclosed."
    ),
)


_DIRECTIONS = (0, 45, 100, 135)  # degrees
_PLANE_TRUTH = Cluster(Pairs.pair(1, 1), 1.2)


def _unit(degrees: float | np.ndarray) -> np.ndarray:
    return np.stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))], axis=-1)


def _plane_terms(run: Run, order: int) -> tuple[np.ndarray, np.ndarray]:
    """V, and L at each of `STEPS` in each direction, for two random-intercept densities."""
    truth, model = _PLANE_TRUTH, Cluster(Pairs.pair(0.5, 1.1), 0.9)
    plane = even_grid(10, 3 / order).plane()
    y = plane.nodes
    weights, base = plane.weights * np.exp(truth.log_density(y)), model.log_density(y)
    v = (model.log_derivatives(y)[0].T * weights) @ truth.log_derivatives(y)[0]
    log_ratios = [
        [weights @ (model.log_density(y - float(t) * _unit(angle)) - base) for t in STEPS]
        for angle in _DIRECTIONS
    ]
    return v, np.array(log_ratios)


def _expansion_in_the_plane(run: Run, keep: np.ndarray) -> Iterator[Finding]:
    steps = np.array(STEPS, float)

    def along(v: np.ndarray, degrees: Sequence[int] | np.ndarray) -> np.ndarray:
        u = _unit(np.asarray(degrees))
        return np.einsum("dj,jk,dk->d", u, v, u)

    def remainders(order: int) -> np.ndarray:
        v, log_ratios = run.once(_plane_terms, order)
        return np.abs(log_ratios + np.outer(along(v * keep, _DIRECTIONS), steps**2) / 2)

    table = settled(remainders, 9)
    v, log_ratios = run.once(_plane_terms, 18)
    angles = np.arange(0, 181, 3)
    series = [
        Series(
            f"−2L(θ)/|θ|² at |θ| = {STEPS[-1]}",
            _DIRECTIONS,
            -2 * log_ratios[:, -1] / steps[-1] ** 2,
            "points",
        ),
        Series("u′Vu", angles, along(v, angles)),
        Series("diagonal of V only", angles, along(v * np.eye(2), angles), "reference"),
    ]
    plot = Plot("The curvature of L by direction", "direction u, in degrees", "curvature", series)
    for angle, row in zip(_DIRECTIONS, table, strict=True):
        ladder = Ladder(steps, row, None, "|θ|", "|L(θ) + θ′Vθ/2|")
        found = has_rate(rf"The remainder is of order $|\theta|^4$ at {angle}°", ladder, 4)
        yield found if angle else replace(found, exhibits=[plot, *found.exhibits])


def _remainder_weights(run: Run, order: int) -> tuple[np.ndarray, np.ndarray]:
    """Points y, and weights by step and direction whose sum against any l(y) is its remainder.

    The shift, and by parts both derivatives in V, are moved onto the truth.
    """
    truth, plane = _PLANE_TRUTH, even_grid(9, 3 / order).plane()
    y = plane.nodes
    density, (gradient, hessian) = np.exp(truth.log_density(y)), truth.log_derivatives(y)
    shifts = np.array(STEPS, float)[:, None, None] * _unit(np.array(_DIRECTIONS))
    bend = np.einsum("sdj,njk,sdk->sdn", shifts, hessian, shifts) + (shifts @ gradient.T) ** 2
    shifted = np.exp(truth.log_density(y + shifts[..., None, :]))
    return y, plane.weights * (shifted - density * (1 + bend / 2))


def _largest_remainders(run: Run, errors: Pairs, intercept: np.ndarray, order: int) -> np.ndarray:
    """For each step and each model of a batch, the largest remainder over the directions."""
    y, weights = run.once(_remainder_weights, order)
    models = Cluster(errors, intercept)
    return np.abs(weights @ models.log_density(y[:, None])).max(axis=1)


def _theorem_in_the_plane(run: Run) -> Iterator[Finding]:
    yield from _expansion_in_the_plane(run, np.ones((2, 2)))
    worst = BOX.worst_case(
        lambda errors, b: -_largest_remainders(run, errors, b, 5)[-1] / float(STEPS[-1]) ** 4,
        run.rng(),
        {"intercept": (0, BOX.location_bound)},
        population=20,
        generations=12,
    )
    intercept = worst.point["intercept"]
    largest = _largest_remainders(run, worst.member[None], np.array([intercept]), 12)[:, 0]
    label = (
        rf"So it is for the worst model that a search of the box ({BOX}) found: errors "
        f"{worst.member}, intercept ±{intercept:.3g}"
    )
    yield has_rate(
        label, Ladder(np.array(STEPS, float), largest, None, "|θ|", "largest remainder"), 4
    )


EXPANSION_IN_THE_PLANE = Claim(
    id="T-thm-3.2.2",
    title="The quadratic expansion in several dimensions",
    source="Thesis, Theorem 3.2.2",
    statement=(
        r"With $V_\eta = P_{\eta_0}[\nabla \ell_\eta \nabla \ell_{\eta_0}^T]$, "
        r"$\sup_{\eta \in \mathcal{H}_0} |P_{\eta_0} \log (p_{\theta,\eta} / p_{0,\eta}) + "
        r"\theta^T V_\eta \theta / 2| = o(|\theta|^2)$ as $\theta \to 0$ in $\mathbb{R}^m$."
    ),
    hypotheses=(
        r"$p_\eta(x) = p_\eta(-x)$, and $p_\eta$ is continuously differentiable.",
        r"The domination conditions (3.25) to (3.27) hold on $\mathcal{H}_0$.",
    ),
    rests_on=("T-lemma-3.2.4",),
    expected=Verdict.SUPPORTED,
    check=_theorem_in_the_plane,
    controls=(
        Variant(
            r"The same with only the diagonal of $V_\eta$.",
            partial(_expansion_in_the_plane, keep=np.eye(2)),
        ),
    ),
    note=(
        "Checked for $m = 2$ and one true random-intercept density, against models whose error law "
        "and intercept law both differ from it. A search does not prove a supremum."
    ),
)
