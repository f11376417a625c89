"""Lay a design and its prior out as the structs that the kernels move: all but the error law."""

from collections.abc import Iterator
from itertools import combinations, combinations_with_replacement
from typing import NamedTuple

import numpy as np
import scipy

from symbvm.samplers.compiler.structs import LANES, WIDTH
from symbvm.samplers.design import Design, Factor
from symbvm.samplers.kernels.coefficients import Coefficients, Directions, Path
from symbvm.samplers.kernels.covariance import CovarianceBlock, Overlap, SharedColumn
from symbvm.samplers.kernels.effects import Effects, LevelWork
from symbvm.samplers.prior import Prior, VariancePrior, as_inverse_gamma


def padded_shape(design: Design) -> tuple[int, int, int]:
    """The number of factors, and the most levels and columns that any has."""
    count = max((factor.count for factor in design.factors), default=0)
    width = max((factor.width for factor in design.factors), default=0)
    return len(design.factors), count, width


class FactorLayout:
    """The arrays of a factor that never change, which all chains share."""

    def __init__(self, factor: Factor, priors: list[VariancePrior], bound: float) -> None:
        self.runs, self.bound = factor.runs, bound
        self.levels = factor.levels.astype(np.uint32)
        self.columns = np.ascontiguousarray(factor.columns.T)
        self.sorted_rows = np.argsort(self.levels, kind="stable").astype(np.uint32)
        is_sorted = (self.levels[1:] >= self.levels[:-1]).all()
        self.sorted_columns = self.columns if is_sorted else self.columns.take(self.sorted_rows, 1)
        self.starts = np.cumsum(np.bincount(self.levels + 1), dtype=np.uint32)
        self.grams = np.zeros((factor.width, factor.width, factor.count))
        for k, j in combinations_with_replacement(range(factor.width), 2):
            self.grams[j, k] = np.bincount(self.levels, self.columns[j] * self.columns[k])
        shapes, self.scales, self.scale_means = np.array(
            [as_inverse_gamma(prior) for prior in priors], float
        ).T.copy()
        self.freedoms = 2 * shapes + np.repeat(factor.blocks, factor.blocks) - 1

    def new_effects(self, values: np.ndarray, precision: np.ndarray) -> Effects:
        """`values` is (levels, columns)."""
        count, width = values.shape
        work = LevelWork(
            gradient=np.zeros((width, count)),
            curvature=np.zeros((width, width, count)),
            noise=np.zeros((width, count)),
            move=np.zeros((width, count)),
            log_ratio=np.zeros(count),
            accepted=np.zeros(count),
            roots=np.zeros((-(-count // WIDTH), width, width), LANES),
            lane_matrix=np.zeros((width, width), LANES),
            lane_vector=np.zeros(width, LANES),
            lane_noise=np.zeros(width, LANES),
        )
        return Effects(
            count=count,
            width=width,
            bound=self.bound,
            levels=self.levels,
            columns=self.columns,
            sorted_rows=self.sorted_rows,
            sorted_columns=self.sorted_columns,
            starts=self.starts,
            grams=self.grams,
            values=values.T.copy(),
            precision=precision,
            freedoms=self.freedoms,
            scales=self.scales.copy(),
            scale_means=self.scale_means,
            work=work,
        )

    def new_covariances(self, effects: Effects) -> Iterator[CovarianceBlock]:
        for run in self.runs:
            size = run.stop - run.start
            scatter, proposal, root = np.zeros((3, size, size))
            yield CovarianceBlock(
                effects=effects,
                first=run.start,
                size=size,
                scatter=scatter,
                proposal=proposal,
                root=root,
                vector=np.zeros(size),
            )


class EqualColumns(NamedTuple):
    """A column that two factors share, and the connected part that each of their levels is in."""

    factors: tuple[int, int]
    columns: tuple[int, int]
    parts: list[np.ndarray]

    def new_overlap(self, effects: list[Effects]) -> Overlap:
        sides = [
            SharedColumn(effects=effects[f], column=j, parts=parts, sign=sign)
            for f, j, parts, sign in zip(*self, (1, -1), strict=True)
        ]
        gradient, curvature, shift = np.zeros((3, 1 + max(int(each.max()) for each in self.parts)))
        return Overlap(sides=sides, gradient=gradient, curvature=curvature, shift=shift)


def find_equal_columns(design: Design) -> Iterator[EqualColumns]:
    for (f, first), (g, second) in combinations(enumerate(design.factors), 2):
        parts = _connected_parts(first, second)
        for j, k in np.ndindex(first.width, second.width):
            if np.array_equal(first.columns[:, j], second.columns[:, k]):
                yield EqualColumns((f, g), (j, k), parts)


def _connected_parts(first: Factor, second: Factor) -> list[np.ndarray]:
    """Levels are joined when they share a row."""
    size = first.count + second.count
    edges = (first.levels, second.levels.astype(np.int64) + first.count)
    graph = scipy.sparse.coo_array((np.ones(len(first.levels)), edges), shape=(size, size))
    labels = scipy.sparse.csgraph.connected_components(graph, directed=False)[1]
    return np.split(labels.astype(np.uint32), [first.count])


def new_coefficients(
    values: np.ndarray, prior: Prior, factors: list[Effects], directions: Directions
) -> Coefficients:
    size = len(values)
    path = Path(
        prior_gradient=np.zeros(size),
        prior_curvature=np.zeros((size, size)),
        weighted_gram=np.zeros((size, size)),
        root=np.zeros((size, size)),
        force=np.zeros(size),
        momentum=np.zeros(size),
        velocity=np.zeros(size),
        move=np.zeros(size),
        change=np.zeros(size),
    )
    return Coefficients(
        values=values,
        bound=prior.coefficient_bound,
        prior_precision=prior.coefficient_sd**-2.0,
        factors=factors,
        directions=directions,
        path=path,
    )
