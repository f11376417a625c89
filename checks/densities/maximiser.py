"""Whether θ₀ maximises the expected log-likelihood, and how wrong a model may be before it fails.

Floats search for the best rival to θ₀. The sign of L there is settled in high precision.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cache

import numpy as np

from symbvm.checks.densities.hypotheses import shown
from symbvm.checks.densities.pair import Pair
from symbvm.checks.engine.findings import Finding, Method
from symbvm.exhibits import Plot, Series
from symbvm.symbolic import Estimate, Unresolved, ball, expected_log_ratio
from symbvm.symbolic.balls import Ball

LogDensity = Callable[[np.ndarray], np.ndarray]
_MOST_DISTANCES = 40


@dataclass(frozen=True)
class Split:
    """For the model ½q(x - a) + ½q(x + a), θ₀ is the maximiser at a = `holds`, but not at `fails`.
    `hellinger` is then the L2 distance between the roots of the truth and the model."""

    holds: float
    fails: float
    hellinger: float


def peaks_at_the_truth(pair: Pair) -> Iterator[Finding]:
    pair.require_curvature()
    positive = _is_positive(pair.v)
    kind = {True: "a local maximum", False: "a local minimum", None: "too flat a point to judge"}
    detail = f"V = {shown(pair.v)}, so θ₀ is {kind[positive]} of L."
    yield Finding("V is positive", positive, Method.NUMERIC, detail)

    shifts = _shifts(pair)
    values = _log_ratios(pair, pair.model.log_pdf, shifts)
    rival = _best_rival(pair, shifts, values)
    height = expected_log_ratio(pair.p0, pair.model, rival, 8)
    if above := _is_positive(height):
        detail = f"L peaks near θ₀ ± {rival:.3g}, at {shown(height, 4)}."
    else:
        detail = f"Up to θ₀ ± {shifts[-1]:.3g}, L only falls."
        if rival > shifts[0]:
            detail = f"The next peak of L is near θ₀ ± {rival:.3g}, at {shown(height, 4)}."
    holds = None if above is None else not above
    plot = _plot(pair, max(1.5 * rival, 3 * float(pair.truth.scale)))
    yield Finding("No other θ does better", holds, Method.NUMERIC, detail, exhibits=[plot])


def breaking_split(pair: Pair) -> Split | None:
    """The least split that a search finds to dethrone θ₀, for a pair whose own maximiser it is."""
    shifts = _shifts(pair, 12)

    @cache
    def rivals(a: float) -> tuple[tuple[float, float], bool]:
        """The best shift and a small one; and whether, in floats, either beats θ₀."""
        tried = np.r_[a / 50, a * np.linspace(0.2, 1.2, 11), shifts[shifts > a]]
        gains = _log_ratios(pair, _split(pair, a), tried) / tried**2
        return (tried[1 + gains[1:].argmax()], tried[0]), gains.max() > 0

    @cache
    def loses(a: float) -> bool:
        return any(_beats_the_truth(pair, a, theta) for theta in rivals(a)[0])

    unit, limit = float(pair.unit), 10 * shifts[-1]
    start = 0.0, 2 * unit
    guess = _bracket(lambda a: rivals(a)[1], start, unit, limit)
    found = _bracket(loses, guess or start, unit, limit)
    if found is None:
        return None
    low, high = found
    x, weights = pair.truth.rule
    affinity = weights @ np.exp((_split(pair, high)(x) - pair.p0.log_pdf(x)) / 2)
    distance = round(float(np.sqrt(max(0, 2 - 2 * affinity))), 2)
    return Split(float(f"{low:.4g}"), float(f"{high:.4g}"), distance)


def _bracket(
    loses: Callable[[float], bool], guess: tuple[float, float], unit: float, limit: float
) -> tuple[float, float] | None:
    """Close splits at which θ₀ wins and loses: the guess is widened until it is such a pair."""
    low, high = guess
    while not loses(high):
        low, high = high, high + min(high, 2 * (high - low))
        if high > limit:
            return None
    while low and loses(low):
        low, high = max(0.0, low - 2 * (high - low)), low
    while high - low > high / 200 and high > unit / 100:
        middle = (low + high) / 2
        low, high = (low, middle) if loses(middle) else (middle, high)
    return low, high


def _split(pair: Pair, a: float) -> LogDensity:
    log_pdf = pair.model.log_pdf
    return lambda x: np.logaddexp(log_pdf(x - a), log_pdf(x + a)) - np.log(2)


def _beats_the_truth(pair: Pair, a: float, theta: float) -> bool:
    half, shift = Fraction(a), Fraction(theta)
    moves = (shift + half, shift - half, half, -half)

    def log_ratio(x: Ball) -> Ball:
        q = [pair.model.shape_ball(x - ball(move), False, 0) for move in moves]
        return ((q[0] + q[1]) / (q[2] + q[3])).log()

    marks = [mark.shifted(move) for mark in pair.model.landmarks for move in moves]
    for digits in (2, 10):
        gain = pair.p0.expectation(log_ratio, landmarks=marks, digits=digits, cancelling=2)
        if (positive := _is_positive(gain)) is not None:
            return positive
    raise Unresolved("The expected log ratio of a split model is too near 0 to have a sign.")


def _is_positive(estimate: Estimate) -> bool | None:
    return bool(estimate.value > 0) if abs(estimate.value) > estimate.error else None


def _shifts(pair: Pair, count: int = 60) -> np.ndarray:
    """A grid, with the shifts that lay a feature of the model on one of the truth. L is even."""
    ours, theirs = (
        [float(mark.position) for mark in law.landmarks] for law in (pair.p0, pair.model)
    )
    distances = np.unique(np.abs(np.subtract.outer(ours, theirs)))
    distances = distances[:: 1 + distances.size // _MOST_DISTANCES]
    near = float(pair.unit) / 4
    far = 1.5 * min(distances.max(initial=0), 1e6 * near) + 8 * float(pair.truth.scale)
    grid = np.r_[np.geomspace(near, far, count), np.linspace(near, far, count)]
    return np.unique(np.r_[grid, distances[distances > near]])


@np.errstate(invalid="ignore")
def _log_ratios(pair: Pair, log_model: LogDensity, shifts: np.ndarray) -> np.ndarray:
    x, weights = pair.truth.rule
    values = (log_model(x - shifts[:, None]) - log_model(x)) @ weights
    return np.where(np.isfinite(values), values, -np.inf)


def _best_rival(pair: Pair, shifts: np.ndarray, values: np.ndarray) -> float:
    """The highest peak away from 0, or if L only falls, the first shift."""
    rises = np.flatnonzero(values[1:] > values[:-1]) + 1
    if not rises.size:
        return float(shifts[0])
    best = rises[values[rises].argmax()]
    for _ in range(3):
        around = shifts[max(best - 1, 0) : best + 2]
        shifts = np.unique(np.r_[np.linspace(around[0], around[-1], 16), shifts[best]])
        best = _log_ratios(pair, pair.model.log_pdf, shifts).argmax()
    return float(shifts[best])


def _plot(pair: Pair, reach: float) -> Plot:
    shifts = np.linspace(-reach, reach, 61)
    values = _log_ratios(pair, pair.model.log_pdf, shifts)
    parabola = -float(pair.v) * shifts**2 / 2
    kept = np.abs(parabola) <= 1.5 * np.abs(values[np.isfinite(values)]).max()
    series = [
        Series("L", shifts, values),
        Series("−Vθ²/2", shifts[kept], parabola[kept], "reference"),
    ]
    caption = f"L for the truth {pair.p0.name} and the model {pair.model.name}, with its parabola."
    return Plot("The expected log ratio", "θ − θ₀", "L", series, caption=caption)
