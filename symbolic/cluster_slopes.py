"""The information in a cluster with normal random slopes: the paper's v(w), of its (4.23).

The cluster is y = A u + errors, with u standard normal. Its density is ψ(y) = E Π p(y_j - A_j u).
The rows are not exchangeable, and each entry of v = E[∇log ψ ∇log ψ'] needs its own integral. They
come from a trapezoid rule in y and u or, where that is too large a sum, from simulation.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import combinations_with_replacement
from typing import NamedTuple

import mpmath
import numpy as np
import scipy
from flint import arb
from numpy.typing import ArrayLike

from symbvm.errors import InputError
from symbvm.symbolic import cluster_simulation as simulation
from symbvm.symbolic.balls import Unresolved
from symbvm.symbolic.density import Density
from symbvm.symbolic.estimate import Estimate
from symbvm.symbolic.integration.grids import Grid, focused_grid

GREATEST_CLUSTER = 100
_MOST_PRODUCTS = 1e10  # in one rule, at an effort of 1
_MOST_NODES = 1e6
_BLOCK = 500_000  # numbers held at once
_FEWEST_CLUSTERS = 500


class EffectRule(NamedTuple):
    """A law of the random effects: what each of its nodes adds to each row, and their weights."""

    shifts: np.ndarray  # (row, node)
    weights: np.ndarray

    @classmethod
    def normal(cls, loadings: np.ndarray, width: float, step: float, reach: float) -> "EffectRule":
        """The trapezoid rule for `loadings` @ u, over the ball |u| <= `reach`.

        Its nodes are `step` posterior sds apart, for errors that are normal with the sd `width`.
        """
        axes, sizes, _ = np.linalg.svd(loadings, full_matrices=False)
        spacings = step / np.hypot(1, sizes / width)
        if np.prod(2 * reach / spacings) > _MOST_NODES:
            raise Unresolved("There are too many random effects, or the errors are too narrow.")
        lines = [gap * np.arange(-(reach // gap), reach // gap + 1) for gap in spacings]
        u = np.reshape(np.meshgrid(*lines), (len(lines), -1))
        u = u[:, np.sum(u * u, axis=0) <= reach**2]
        return cls(axes * sizes @ u, scipy.special.softmax(-np.sum(u * u, axis=0) / 2))

    def given(self, law: Density, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The errors' scores at each node, and the nodes' posterior. Rows are y's last axis."""
        errors = y[..., None] - self.shifts
        logs = law.log_pdf(errors).sum(axis=-2) + np.log(self.weights)
        return law.score(errors), scipy.special.softmax(logs, axis=-1)

    def scores(self, law: Density, y: np.ndarray) -> np.ndarray:
        """Minus the gradient of each cluster's log density."""
        return np.einsum("...jb,...b->...j", *self.given(law, y))


@dataclass(frozen=True)
class SlopeInformation:
    """The m × m information for the mean vector of a cluster, with the error of any one entry."""

    value: mpmath.matrix
    error: mpmath.mpf
    note: str

    @property
    def m(self) -> int:
        return int(self.value.rows)

    @property
    def total(self) -> Estimate:
        """The sum of all entries: the information for a location common to the cluster."""
        return Estimate(mpmath.fsum(self.value), self.m**2 * self.error, self.note)


def effect_loadings(
    m: int, intercept_sd: float, slopes: ArrayLike, slope_sd: ArrayLike, correlation: ArrayLike
) -> np.ndarray:
    """A, whose product with its transpose is the covariance that the effects give to the rows."""
    try:
        columns = np.column_stack([np.ones(m), np.asarray(slopes, float)])
        count = columns.shape[1]
        sds = np.r_[intercept_sd, np.broadcast_to(np.asarray(slope_sd, float), count - 1)]
        between = np.array(np.broadcast_to(np.asarray(correlation, float), (count, count)))
    except (TypeError, ValueError):
        raise InputError(
            f"slopes needs a number or a row of numbers for each of the {m} observations, slope_sd "
            "one for all its columns or for each, and correlation one number or a full matrix."
        ) from None
    if np.ndim(correlation) == 0:
        np.fill_diagonal(between, 1)
    if not (all(np.isfinite(each).all() for each in (columns, sds, between)) and min(sds) >= 0):
        raise InputError("slopes, slope_sd and correlation must be finite, and no sd negative.")
    sizes, axes = np.linalg.eigh(between)
    if sizes[0] < -1e-12 or not (
        np.allclose(between, between.T) and np.allclose(between.diagonal(), 1)
    ):
        raise InputError("correlation is not that of any random effects.")
    if m > GREATEST_CLUSTER:
        raise InputError(f"A cluster with slopes may have at most {GREATEST_CLUSTER} observations.")
    axes, sizes, _ = np.linalg.svd(columns * sds @ axes * np.sqrt(np.maximum(sizes, 0)), False)
    return (axes * sizes)[:, : max(1, np.sum(sizes > 1e-7 * sizes[0]))]


@dataclass(frozen=True)
class SlopedCluster:
    """`width` is the shortest distance over which the density changes."""

    p0: Density
    loadings: np.ndarray
    width: float
    effort: float

    def information(self, digits: int, seed: int) -> SlopeInformation:
        found = self._converged(digits) if self.p0.is_analytic else None
        if found is None or found[1] > 10.0 ** -min(digits, 2) * found[0].max():
            value, error = self._simulated(np.random.default_rng(seed))
            note = simulation.NOTE
        else:
            value, error = found
            note = f"{digits} digits were out of reach" * bool(error > value.max() / 10**digits)
        return SlopeInformation(mpmath.matrix(value.tolist()), mpmath.mpf(error), note)

    def _converged(self, digits: int) -> tuple[np.ndarray, float] | None:
        """From ever finer rules, until two agree or the next is too large."""
        found, previous, step = None, None, 1.25
        while (summed := self._trapezoid(step, min(digits, 12))) is not None:
            mass, value = summed
            if previous is not None:
                missed = abs(mass - 1) + 10.0 ** -(min(digits, 12) + 1)
                found = value, float(np.abs(value - previous).max() + missed * value.max())
                if found[1] < value.max() / 10 ** min(digits, 12):
                    break
            previous, step = value, 0.8 * step
        return found

    def _trapezoid(self, step: float, digits: int) -> tuple[float, np.ndarray] | None:
        """The mass and the information; None if that is too much work."""
        m, depth = len(self.loadings), math.sqrt(2 * math.log(10) * (digits + 2))
        rule = EffectRule.normal(self.loadings, self.width, 1.2 * step, depth)
        grids = [self._responses(math.hypot(*row), step, digits) for row in self.loadings]
        work = (m + 1) * (len(rule.weights) + 10 * m) * math.prod(len(g.nodes) for g in grids)
        if work > _MOST_PRODUCTS * self.effort:
            return None
        tables = [
            np.array([self.p0.pdf(grid.nodes[:, None] - shifts, k) for k in (0, 1)])
            * grid.weights[:, None]
            for grid, shifts in zip(grids, rule.shifts, strict=True)
        ]
        mass, value = 0.0, np.zeros((m, m))
        for psi, gradient in _joint_densities(tables, rule.weights):
            mass += psi.sum()
            value += gradient / (psi + 1e-300) @ gradient.T
        return mass, value

    def _responses(self, sd: float, step: float, digits: int) -> Grid:
        """Points `step` widths apart in the bulk of one row, and ever wider in its tails."""
        positions = [float(mark.position) for mark in self.p0.landmarks] or [0.0]
        centre, bulk = (max(positions) + min(positions)) / 2, float(np.ptp(positions)) / 2
        beyond = bulk + self.width * 1.1 ** np.arange(400)
        tails = (
            np.nan_to_num(self.p0.pdf(centre + np.array([beyond, -beyond]))).max(axis=0) * beyond
        )
        far = beyond[min(np.flatnonzero(tails > 10.0 ** -(digits + 2)).max(initial=0) + 1, 399)]
        reach = bulk + math.hypot(far - bulk, sd * math.sqrt(2 * math.log(10) * (digits + 2)))
        focus = 3 * (bulk + 2 * sd + 2 * self.width)
        size = math.ceil(2 * math.asinh(reach / focus) * focus / (step * self.width))
        grid = focused_grid(reach, focus, min(size, int(_MOST_NODES)) + 1)
        return Grid(grid.nodes + centre, grid.weights)

    def _simulated(self, rng: np.random.Generator) -> tuple[np.ndarray, float]:
        """E[s | y] E[s | y]', with E[s s' | y] as a control, on a fine rule and a coarse one."""
        (m, effects), step = self.loadings.shape, 0.8 if self.p0.is_analytic else 0.4
        rules = [EffectRule.normal(self.loadings, self.width, k * step, 5.5) for k in (1, 1.6)]
        values = rules[0].shifts.size
        simulation.require_affordable(values * _FEWEST_CLUSTERS, self.effort)
        count = min(int(simulation.budget(self.p0, self.effort) / values), 10 * _BLOCK // m**2)
        count = max(count, _FEWEST_CLUSTERS)
        y = self.p0.draw(rng, (count, m)) + rng.standard_normal((count, effects)) @ self.loadings.T
        blocks = np.array_split(y, min(count, 1 + count * values // _BLOCK))
        products, controls = np.concatenate(
            [np.stack([self._products(rule, block) for rule in rules], 1) for block in blocks], 2
        )
        if not np.isfinite(products).all():
            raise Unresolved("The simulation of the cluster's score gave no finite value.")
        information = self.p0.information(9).ball
        tame = simulation.is_tame(self.p0, information, count)
        value, error = np.zeros((m, m)), 0.0
        for j, k in combinations_with_replacement(range(m), 2):
            known = information if j == k else arb(0)
            entry = simulation.mean_given(products[..., j, k], controls[..., j, k], known, tame)
            value[j, k] = value[k, j] = float(entry)
            error = max(error, float(entry.rad()))
        return value, error

    def _products(self, rule: EffectRule, y: np.ndarray) -> np.ndarray:
        scores, posterior = rule.given(self.p0, y)
        scores = np.where(posterior[:, None] > 0, scores, 0)  # outside the support
        weighted = scores * posterior[:, None]
        means = weighted.sum(axis=2)
        return np.array([means[:, :, None] * means[:, None], weighted @ scores.swapaxes(1, 2)])


def _joint_densities(
    tables: list[np.ndarray], weights: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """In blocks over the product grid: ψ, and its gradient.

    Each table holds a row's density and its slope, by point and node. Their products over the first
    rows and over the last are formed apart, so that the sum over the nodes is a matrix product.
    """

    def extend(products: np.ndarray, table: np.ndarray) -> np.ndarray:
        parts = np.concatenate([products[:, :, None] * table[0], products[:1, :, None] * table[1]])
        return parts.reshape(len(parts), -1, len(weights))

    half, ones = len(tables) // 2, np.ones((1, 1, len(weights)))
    first, last = reduce(extend, tables[:half], ones * weights), reduce(extend, tables[half:], ones)
    for block in np.array_split(last, 1 + first.shape[1] * last.shape[1] // _BLOCK, axis=1):
        parts = np.concatenate([first @ block[0].T, first[0] @ block[1:].swapaxes(1, 2)])
        yield parts[0].ravel(), parts[1:].reshape(len(tables), -1)
