"""The information bound, and the variances of the mean, the median and Huber's estimator.

A cluster is m observations θ + b + e that share an intercept b ~ N(0, τ²), and each estimator is
applied to the pooled observations. For an M-estimator with odd ψ the variance for one cluster is
[E ψ² / m + (1 - 1/m) E (E[ψ | b])²] / (E ψ')². Independent errors are the case m = 1, τ = 0.
"""

import math
from dataclasses import dataclass
from fractions import Fraction

import mpmath
import numpy as np
from flint import arb

from symbvm.checks.densities.outline import NORMAL_IQR, TABLE_ERROR, Outline
from symbvm.samplers.classical.robust import HUBER_CORNER
from symbvm.symbolic import Estimate, Unresolved, ball, cluster_information, precision

_EFFORT = 0.06  # about a tenth of a second


@dataclass(frozen=True)
class EstimatorVariances:
    """Variances for one observation, or one cluster. `information` is None if out of reach."""

    information: Estimate | None
    variances: dict[str, Estimate]
    note: str = ""

    @property
    def bound(self) -> Estimate | None:
        """The least variance of a regular estimator; None unless the information is finite."""
        if self.information is None or not mpmath.isfinite(self.information.value):
            return None
        return Estimate.of(1 / self.information.ball)

    @property
    def efficiencies(self) -> dict[str, Estimate]:
        if (bound := self.bound) is None:
            return {}
        return {
            name: Estimate.of(bound.ball / spread.ball if mpmath.isfinite(spread.value) else arb(0))
            for name, spread in self.variances.items()
        }


def independent(truth: Outline, information: Estimate, variance: Estimate) -> EstimatorVariances:
    variances = {"mean": variance, "median": _median_variance(truth)}
    try:
        variances["Huber"] = _pooled(truth, 1, 0)["Huber"]
    except Unresolved as unresolved:
        return EstimatorVariances(information, variances, str(unresolved))
    return EstimatorVariances(information, variances)


def clustered(
    truth: Outline, alone: EstimatorVariances, m: int, sd: Fraction
) -> EstimatorVariances:
    mean = alone.variances["mean"]
    if mpmath.isfinite(mean.value):
        mean = Estimate.of(mean.ball / m + ball(sd * sd))
    variances = {"mean": mean}
    try:
        variances |= _pooled(truth, m, float(sd))
    except Unresolved as unresolved:
        return EstimatorVariances(None, variances, str(unresolved))
    if alone.bound is None:
        return EstimatorVariances(
            None, variances, "No bound is computed for errors of infinite information."
        )
    try:
        total = cluster_information(truth.density, m, sd, 3, effort=_EFFORT).total
    except Unresolved as unresolved:
        return EstimatorVariances(None, variances, f"The bound is out of reach. {unresolved}")
    return EstimatorVariances(total, variances, total.note and f"The bound is {total.note}.")


def _median_variance(truth: Outline) -> Estimate:
    """1 / (2 p(θ0))², taken just beside θ0, where a formula may be 0/0."""
    p0 = truth.density
    with precision(2048):
        far, near = (
            p0.shape_ball(ball(truth.centre + p0.finest / 2**k), False, 0) for k in (200, 400)
        )
        if near.is_zero() or 2 * near < far:
            return Estimate.infinite(1, "the density is 0 at its centre")
        if near > 2 * far:
            return Estimate.of(arb(0), "the density is unbounded at its centre")
        height = near.union(far) * arb(1, p0.inexactness) / p0.mass().ball
        return Estimate.of(1 / (4 * height * height))


def _pooled(truth: Outline, m: int, sd: float) -> dict[str, Estimate]:
    """The error covers the grids, the table, and a quartile that the table may not pin down."""
    slack = 10 * TABLE_ERROR + 10 * math.ulp(float(truth.centre)) / float(truth.density.finest)
    slack += truth.density.inexactness
    best, *others = (
        _variances(truth, m, sd, points, 0.75 + tilt)
        for points, tilt in ((400, 0), (283, -slack), (200, slack))
    )
    return {
        name: Estimate.of(arb(value, 2 * max(abs(o[name] - value) for o in others) + slack * value))
        for name, value in best.items()
    }


def _variances(truth: Outline, m: int, sd: float, points: int, level: float) -> dict[str, float]:
    table, centre = truth.table, float(truth.centre)
    u = np.linspace(-6, 6, 2 * points + 1) if sd else np.zeros(1)
    b, weights = sd * u, np.exp(-u * u / 2) / np.exp(-u * u / 2).sum()

    low, high = 0.0, 2 * (sd + float(table.quantile(0.9)) - centre)
    for _ in range(40):
        quartile = (low + high) / 2
        below = table.cdf(centre + quartile - b) @ weights < level
        low, high = (quartile, high) if below else (low, quartile)
    corner = HUBER_CORNER * 2 * quartile / NORMAL_IQR

    # With F the distribution function of b + e given b, and t uniform within the corners:
    # E ψ = c E[1 - 2F(t)], and by symmetry E ψ² = 4c E[|t| (1 - F(|t|))].
    count = points if sd else 100 * points
    t = corner * (np.arange(count) + 0.5) / count
    upper, lower = (table.cdf(centre + side * t - b[:, None]) for side in (1, -1))
    square = 4 * corner * weights @ (t * (1 - upper)).mean(axis=1)
    shared = weights @ (corner * (1 - upper - lower).mean(axis=1)) ** 2
    slope = 2 * table.cdf(centre + corner - b) @ weights - 1
    found = {"Huber": float((square / m + (1 - 1 / m) * shared) / slope**2)}
    if not sd:
        return found
    height = (table.cdf(centre + b) - 0.5) * u @ weights / sd  # E p(θ0 + b), by parts
    shared = weights @ (1 - 2 * table.cdf(centre - b)) ** 2
    return {"median": float((1 / m + (1 - 1 / m) * shared) / (2 * height) ** 2), **found}
