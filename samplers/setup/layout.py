"""Lay a design and its prior out as the arrays that the kernels move: all but the error law."""

from itertools import combinations, combinations_with_replacement

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from symbvm.samplers.design import Design, Factor
from symbvm.samplers.kernels.coefficients import Coefficients, Directions, DirectionWork, Linear
from symbvm.samplers.kernels.covariance import OVERLAP, Overlaps
from symbvm.samplers.kernels.effects import COLUMN, FACTOR, Effects, LevelWork
from symbvm.samplers.kernels.mixture_hmc import new_glide
from symbvm.samplers.kernels.rows import new_rows
from symbvm.samplers.kernels.sweep import TUNING, State
from symbvm.samplers.prior import Prior, VariancePrior, as_inverse_gamma
from symbvm.samplers.setup.initial_state import new_record

# In a mixed model with fewer rows, a glide gains less than it costs.
_GLIDE_ROWS, _GLIDE_PERIOD = 1000, 8


def padded_shape(design: Design) -> tuple[int, int, int]:
    """The number of factors, and the most levels and columns that any has."""
    count = max((factor.count for factor in design.factors), default=0)
    width = max((factor.width for factor in design.factors), default=0)
    return len(design.factors), count, width


def lay_out_effects(design: Design, priors: list[list[VariancePrior]], bound: float) -> Effects:
    """The effects, all zero, with a prior for each column of each factor."""
    factors, count, width = padded_shape(design)
    rows = len(design.response)
    effects = Effects(
        bound=float(bound),
        factors=np.array([(f.count, f.width, 1.0) for f in design.factors], FACTOR),
        priors=np.zeros((factors, width), COLUMN),
        levels=np.zeros((factors, rows), np.uint32),
        columns=np.zeros((factors, width, rows)),
        grams=np.zeros((factors, count, width, width)),
        values=np.zeros((factors, count, width)),
        precision=np.tile(np.eye(width), (factors, 1, 1)),
    )
    for f, factor in enumerate(design.factors):
        effects.levels[f] = factor.levels
        effects.columns[f, : factor.width] = factor.columns.T
        for k, j in combinations_with_replacement(range(factor.width), 2):
            products = factor.columns[:, j] * factor.columns[:, k]
            effects.grams[f, :, j, k] = np.bincount(effects.levels[f], products, count)
        for run, size in zip(factor.runs, factor.blocks, strict=True):
            for j in range(run.start, run.stop):
                shape, scale, scale_mean = as_inverse_gamma(priors[f][j])
                freedom = 2 * shape + size - 1
                effects.priors[f, j] = (size * (j == run.start), freedom, scale, scale_mean)
    return effects


def find_overlaps(design: Design, effects_are_free: bool) -> Overlaps:
    """Every pair of equal columns in two factors. Bounded or discrete effects cannot trade."""
    pairs, parts = [], []
    factors = list(enumerate(design.factors)) if effects_are_free else []
    count = padded_shape(design)[1]
    for (f, first), (g, second) in combinations(factors, 2):
        number, part = _connected_parts(first, second, count)
        for j, k in np.ndindex(first.width, second.width):
            if np.array_equal(first.columns[:, j], second.columns[:, k]):
                pairs.append(((f, g), (j, k), number))
                parts.append(part)
    return Overlaps(
        np.array(pairs, OVERLAP), np.array(parts, np.uint32).reshape(len(pairs), 2, count)
    )


def _connected_parts(first: Factor, second: Factor, count: int) -> tuple[int, np.ndarray]:
    """Levels are joined when they share a row. Returns each level's part, padded to `count`."""
    size = first.count + second.count
    edges = (first.levels, second.levels.astype(np.int64) + first.count)
    graph = sparse.coo_array((np.ones(len(first.levels)), edges), shape=(size, size))
    number, labels = connected_components(graph, directed=False)
    part = np.zeros((2, count))
    part[0, : first.count], part[1, : second.count] = np.split(labels, [first.count])
    return number, part


def new_state(
    prior: Prior,
    effects: Effects,
    overlaps: Overlaps,
    directions: Directions,
    information: float,
    warmup: int,
) -> State:
    """A chain's own state, at zero. It shares the arrays that never change."""
    size, rows = len(directions.coefficients), effects.levels.shape[1]
    _, count, width = effects.values.shape
    changing = ("factors", "priors", "values", "precision")
    squares, vectors = np.zeros((2, size, size)), np.zeros((5, size))
    linear = Linear(
        Coefficients(float(prior.coefficient_bound), prior.coefficient_sd**-2.0, np.zeros(size)),
        effects._replace(**{name: getattr(effects, name).copy() for name in changing}),
        directions,
        DirectionWork._make([*squares, *vectors, np.zeros(count), np.full(1, np.nan)]),
    )
    # Two factors can have twice as many connected parts as either has levels.
    move, gradient = np.zeros((2, 2 * count, width))
    work = LevelWork(np.zeros((count, width, width)), move, gradient, np.zeros(2 * count))
    glides = rows >= _GLIDE_ROWS or not effects.factors.size
    tuning = new_record(TUNING, 0, warmup, information, 1.0, _GLIDE_PERIOD if glides else 0)
    matrices = np.zeros((3, width, width))
    at_rest = new_rows(0)
    residuals = at_rest._replace(residual=np.zeros(rows))
    return State(tuning, linear, overlaps, residuals, at_rest, work, matrices, new_glide())
