"""The information in a cluster of observations that share a normal random intercept.

The cluster has density ψ(y) = ∫ Π p(y_j - b) dN(0, τ²)(b), and v = E[∇log ψ ∇log ψ']. By
exchangeability v is fixed by two moments: of one entry of the gradient, and of the sum of its
entries, which is -E[b | y] / τ². Both come from a trapezoid rule in y and b, whose error falls
geometrically for a smooth density. Where that is too large a sum, they come from simulation.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, overload

import mpmath
import numpy as np
from flint import arb, ctx, fmpz_mat
from numpy.typing import ArrayLike

from symbvm.errors import InputError
from symbvm.symbolic.balls import Ball, Number, ball, bits_for, precision, rational
from symbvm.symbolic.cluster_simulation import NOTE, Simulation
from symbvm.symbolic.cluster_slopes import SlopedCluster, SlopeInformation, effect_loadings
from symbvm.symbolic.density import Density, Mixture
from symbvm.symbolic.estimate import Estimate
from symbvm.symbolic.integration.quadrature import require_digits

_FLOAT_DIGITS = 12
# Limits on the work of one rule: points in y, and entries of the table of p(y - b).
_MAX_POINTS: dict[type, float] = {float: 1.5e8, object: 1e6}
_MAX_TABLE: dict[type, float] = {float: 5e6, object: 3e5}
_MAX_SUMMED = 12  # observations; no rule for more is within the limits
_to_balls = np.frompyfunc(arb, 1, 1)


@dataclass(frozen=True)
class ClusterInformation:
    """The m × m information for the mean vector of a cluster."""

    m: int
    diagonal: Estimate
    off_diagonal: Estimate
    total: Estimate  # the sum of all entries: the information for a location common to the cluster

    @property
    def value(self) -> mpmath.matrix:
        entries = (self.off_diagonal.value, self.diagonal.value)
        return mpmath.matrix([[entries[i == j] for j in range(self.m)] for i in range(self.m)])

    @property
    def error(self) -> mpmath.mpf:
        """The error of any one entry."""
        return max(self.diagonal.error, self.off_diagonal.error)

    @property
    def note(self) -> str:
        return self.diagonal.note


@overload
def cluster_information(
    p0: Density,
    m: int,
    intercept_sd: Number = ...,
    digits: int | None = ...,
    seed: int = ...,
    effort: float = ...,
) -> ClusterInformation: ...
@overload
def cluster_information(
    p0: Density, m: int, *positional: Any, slopes: ArrayLike, **options: Any
) -> SlopeInformation: ...
def cluster_information(  # type: ignore[misc]
    p0: Density,
    m: int,
    intercept_sd: Number = 1,
    digits: int | None = None,
    seed: int = 0,
    effort: float = 1.0,
    *,
    slopes: ArrayLike | None = None,
    slope_sd: ArrayLike = 1,
    correlation: ArrayLike = 0,
) -> ClusterInformation | SlopeInformation:
    """The information in m observations with errors from `p0` and a shared normal intercept.

    `slopes` gives each observation's value of a covariate, or of several, whose slope is random
    too. It is normal with the sd `slope_sd`. `correlation` is that of each pair of effects, or
    their matrix with the intercept first.

    `digits` is an aim: by default 25 for m <= 2, 7 above, and 4 with slopes. The work is bounded,
    so a large cluster, a kink or a heavy tail may give fewer, as `error` and `note` then show.
    `seed` matters only if the note says that the result was simulated. `effort` scales the bound
    on the work.
    """
    if not isinstance(m, int | np.integer) or m < 1:
        raise InputError(f"The cluster size m must be a positive whole number, not {m!r}.")
    if rational(intercept_sd) < 0:
        raise InputError("intercept_sd must not be negative.")
    if not 0 < effort < math.inf:
        raise InputError(f"effort must be a positive number, not {effort!r}.")
    p0 = Density.of(p0)
    if slopes is not None:
        loadings = effect_loadings(m, float(rational(intercept_sd)), slopes, slope_sd, correlation)
        sloped = SlopedCluster(p0, loadings, _width(p0, _finite_information(p0)), effort)
        return sloped.information(require_digits(4 if digits is None else digits), seed)
    if np.any(slope_sd != 1) or np.any(correlation != 0):
        raise InputError("slope_sd and correlation need slopes: each observation's covariate.")
    digits = require_digits((25 if m <= 2 else 7) if digits is None else digits)
    if rational(intercept_sd) == 0:
        own = p0.information(digits)
        total = replace(own, value=mpmath.fmul(m, own.value, exact=True), error=m * own.error)
        return ClusterInformation(m, own, Estimate.of(arb(0)), total)

    single = _finite_information(p0)
    unit, width = float(single) ** -0.5, _width(p0, single)
    cluster = _Cluster(p0, int(m), rational(intercept_sd), unit, width, effort)
    with precision(bits_for(digits)):
        moments, note = (
            cluster.converged(digits) if p0.is_analytic and m <= _MAX_SUMMED else None,
            "",
        )
        if moments is None or not _accurate(moments, min(digits, 3)):
            simulation = Simulation(
                p0, int(m), float(cluster.sd), cluster.width, single.ball, effort
            )
            moments = simulation.moments(np.random.default_rng(seed))
            note = NOTE
        elif not _accurate(moments, digits):
            note = f"{digits} digits were out of reach"
        entry, whole = moments
        off_diagonal = (whole / m - entry) / (m - 1) if m > 1 else arb(0)
        return ClusterInformation(m, *(Estimate.of(x, note) for x in (entry, off_diagonal, whole)))


def _finite_information(p0: Density) -> Estimate:
    if not mpmath.isfinite((single := p0.information(9)).value):
        raise InputError(f"The errors must have finite information, but {single.note}.")
    return single


def _width(p0: Density, information: Estimate) -> float:
    """The shortest distance over which the density changes."""
    return float(min([float(information) ** -0.5, *(mark.width for mark in p0.landmarks)]))


def _accurate(moments: list[Ball], digits: int) -> bool:
    return all(moment.rad() <= moment.mid() / 10**digits for moment in moments)


@dataclass(frozen=True)
class _Cluster:
    """`unit` is 1/√I, the scale on which the density changes where it has mass."""

    p0: Density
    m: int
    sd: Any
    unit: float
    width: float
    effort: float

    @property
    def posterior_sd(self) -> float:
        """About the least that the standard deviation of b given y can be."""
        return (self.m / self.width**2 + float(self.sd) ** -2) ** -0.5

    def converged(self, digits: int) -> list[Ball] | None:
        """The two moments, from ever finer rules until two agree or the next is too large."""
        best, step = None, self.width
        for kind, aim in ((float, min(digits, _FLOAT_DIGITS)), (object, digits)):
            previous = None
            rounding = 1e-14 * (1 + self.width / float(self.sd)) if kind is float else 0
            while sums := self._trapezoid(step, aim, kind):
                if previous:
                    # Rounding, the tails left out, and any peak that fell between the points.
                    floor = rounding + arb(10) ** -(aim + 1) + abs(sums[0] - 1)
                    changes = [abs(new / old - 1) for new, old in zip(sums, previous, strict=True)]
                    error = max(change.upper() for change in changes) + floor
                    found = [moment * arb(1, error) for moment in sums[1:]]
                    best = found if best is None or found[0].rad() < best[0].rad() else best
                    if error < arb(10) ** -aim + 2 * rounding:
                        break
                previous, step = sums, step * 0.85
            if not sums or aim == digits:
                break
            step *= (aim + 1) / digits / 0.85
        return best

    def _intercepts(self, step: float, digits: int) -> np.ndarray:
        """Evenly spaced values of b / τ, exact in floats."""
        depth = math.sqrt(2 * math.log(10) * (digits + 3))
        spacing = self.posterior_sd * step / self.width
        if isinstance(self.p0, Mixture):  # the integrand is a sum of normal densities
            spacing = self.posterior_sd * 2 * math.pi / depth
        spacing = float(np.float32(spacing / float(self.sd)))
        count = math.ceil(min(depth / spacing, _MAX_TABLE[float]))
        return spacing * np.arange(-count, count + 1)

    def _trapezoid(self, step: float, digits: int, kind: type) -> list[Ball] | None:
        """The mass and the two moments, in floats or in balls; None if that is too much work."""
        u = self._intercepts(step, digits)
        grid = self._responses(step, digits, u.size, kind)
        if grid is None:
            return None
        y, dy = grid
        lift = _to_balls if kind is object else np.asarray
        sd = ball(self.sd) if kind is object else float(self.sd)
        u = lift(u)
        prior = np.exp(-u * u / 2)
        # An even density needs half of the table, and half of the values of the last observation.
        half = len(y) // 2 if self.p0.is_even else 0
        copies = np.r_[1, np.full(len(y) - half - 1, 2 if half else 1)].astype(kind)
        density, slope = self._table(y[half:, None] - sd * u) * dy[half:, None]
        if kind is object and not (_is_sharp(density) and _is_sharp(slope)):
            return None
        rows = np.concatenate([density[::-1, ::-1][:half], density])
        times = _multiplier(np.concatenate([density, slope, density * u / sd]).T)
        sums: np.ndarray = np.zeros(3, kind)
        for weights, counts in _sorted_products(rows, prior / prior.sum(), self.m - 1):
            psi, entry, total = np.split(times(weights), 3, axis=1)
            inverse = 1 / (psi + (arb(2) ** -ctx.prec if kind is object else 1e-300))
            parts = (psi, entry * inverse * entry, total * inverse * total)
            sums += [counts.astype(kind) @ (part @ copies) for part in parts]
        return [arb(moment) for moment in sums]

    def _table(self, x: np.ndarray) -> np.ndarray:
        """The density and its derivative, in floats or in balls as `x` is."""
        if x.dtype != object:
            return np.array([self.p0.pdf(x), self.p0.pdf(x, 1)])
        table = np.array([self.p0.with_slopes(row) for row in x.tolist()], object)
        # An error in the mass shows in the rule's own total.
        return np.moveaxis(table, -1, 0) / self.p0.working_mass().mid()

    def _responses(
        self, step: float, digits: int, intercepts: int, kind: type
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """Points y and their weights: `step` apart in the bulk, and ever wider in the tails."""
        positions = [float(mark.position) for mark in self.p0.landmarks] or [0.0]
        sd = float(self.sd)
        centre = 0.0 if self.p0.is_even else (min(positions) + max(positions)) / 2
        radius = 3 * (max(positions) - centre + 3 * sd + 2 * self.unit)
        spacing = float(np.float32(step / radius))

        def place(t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            y = np.sinh(np.sinh(t)) * radius + centre
            return y, np.cosh(np.sinh(t)) * np.cosh(t) * radius * spacing

        count, u = math.ceil(6 / spacing), self._intercepts(self.width, digits)
        if count * max(intercepts, u.size) > 10 * _MAX_TABLE[float] * self.effort:
            return None
        t = spacing * np.arange(-count, count + 1)
        y, dy = place(t)
        marginal = (
            sum(np.nan_to_num(self.p0.pdf(y - sd * b)) * math.exp(-b * b / 2) for b in u) * dy
        )
        kept = np.flatnonzero(marginal > marginal.sum() * 10.0 ** -(digits + 5))
        if not kept.size:
            return None
        first, last = kept[[0, -1]]
        if self.p0.is_even:
            first, last = min(first, 2 * count - last), max(last, 2 * count - first)
        size = int(last - first + 1)
        points = math.comb(size + self.m - 2, self.m - 1) * size
        if max(points / _MAX_POINTS[kind], size * intercepts / _MAX_TABLE[kind]) > self.effort:
            return None
        t = t[first : last + 1]
        return place(_to_balls(t) if kind is object else t)


def _sorted_products(
    table: np.ndarray, start: np.ndarray, length: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """In blocks: `start` times the product of each multiset of `length` rows of `table`, and the
    number of orders in which that multiset can be drawn."""

    def extend(
        products: np.ndarray, orders: np.ndarray, last: np.ndarray, run: np.ndarray, size: int
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        if size == length:
            yield products, orders
            return
        parents, rows = np.nonzero(last[:, None] <= np.arange(len(table)))
        for block in range(0, rows.size, 1024):
            parent, row = parents[block : block + 1024], rows[block : block + 1024]
            repeats = np.where(row == last[parent], run[parent] + 1, 1)
            counts = orders[parent] * (size + 1) / repeats
            yield from extend(products[parent] * table[row], counts, row, repeats, size + 1)

    return extend(start[None, :], np.ones(1), np.zeros(1, int), np.zeros(1, int), 0)


def _is_sharp(table: np.ndarray) -> bool:
    """Whether rounding has cost the balls so few bits that their centres will do."""
    slack = max(entry.abs_lower() for entry in table.flat) * arb(2) ** (25 - ctx.prec)
    return all(entry.rad() < slack for entry in table.flat)


def _multiplier(right: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """The product with `right` of a matrix whose entries are at most 1.

    Balls are multiplied in fixed point, which is many times faster. Each term then errs by 2^-32
    of the working precision, relative to the largest entry in its column of `right`.
    """
    if right.dtype != object:
        return lambda left: left @ right
    unit = arb(2) ** -(ctx.prec + 32)
    scales = np.array([unit * max(map(arb.abs_upper, column)) for column in right.T], object)
    fixed = _fixed_point(right / scales)

    def times(left: np.ndarray) -> np.ndarray:
        return np.array((_fixed_point(left / unit) * fixed).tolist(), object) * (unit * scales)

    return times


def _fixed_point(matrix: np.ndarray) -> fmpz_mat:
    parts = (entry.mid().man_exp() for entry in matrix.flat)
    whole = [m << e if e >= 0 else m >> min(-e, m.bit_length()) for m, e in parts]
    return fmpz_mat(*matrix.shape, whole)
