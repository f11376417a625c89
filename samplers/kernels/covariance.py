"""The covariance of normal random effects (thesis 4.1, (iv)), and moves that help it mix."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from symbvm.samplers.jit import step
from symbvm.samplers.kernels.effects import Effects, LevelWork, prior_pull
from symbvm.samplers.kernels.gaussian import accept, cholesky, propose, solve_upper
from symbvm.samplers.kernels.rows import Kernels, Rows
from symbvm.samplers.kernels.simd.vectors import add_multiple

# Truncated effects have no sd, in any direction, above this many bounds: the ρ2 of paper 4.3.
# Beyond it they are all but uniform, and the likelihood is flat.
GREATEST_SD_IN_BOUNDS = 3.0

OVERLAP = np.dtype([("factor", "i8", 2), ("column", "i8", 2), ("parts", "i8")])


class Overlaps(NamedTuple):
    """Pairs of equal columns in two factors, and the connected parts of the factors' levels."""

    pairs: np.ndarray  # of OVERLAP
    part: np.ndarray  # (pairs, 2, L)


@step
def draw_covariance(rng: Generator, effects: Effects, f: int, scratch: np.ndarray) -> None:
    """Draw each block's precision from its Wishart conditional. `scratch` is (3, Q, Q)."""
    scatter, precision, vector = scratch[0], scratch[1], scratch[2, 0]
    for first in range(effects.factors[f].width):
        size = effects.priors[f, first].block_size
        if size == 0:
            continue
        count, values = effects.factors[f].count, effects.values[f]
        for j in range(size):
            for k in range(j + 1):
                total = 2 * effects.priors[f, first + j].scale if j == k else 0.0
                for level in range(count):
                    total += values[level, first + j] * values[level, first + k]
                scatter[j, k] = total
        if effects.bound < np.inf:
            count += _add_rejected(rng, effects, f, first, scratch)

        # Bartlett's decomposition, a column at a time.
        cholesky(scatter, size)
        precision.fill(0.0)
        freedom = effects.priors[f, first].freedom + count
        for column in range(size):
            for j in range(size):
                vector[j] = rng.standard_normal() if j > column else 0.0
            vector[column] = np.sqrt(2 * rng.standard_gamma((freedom - column) / 2))
            solve_upper(scatter, vector, size)
            _add_outer(precision, vector, size)

        if _is_allowed(precision, size, effects.bound, scatter):
            for j in range(size):
                for k in range(size):
                    effects.precision[f, first + j, first + k] = precision[j, k]

    for j in range(effects.factors[f].width):
        prior = effects.priors[f, j]
        if prior.scale_mean > 0:  # Huang and Wand (2013)
            rate = 0.5 / prior.scale_mean + effects.precision[f, j, j]
            prior.scale = rng.standard_gamma((prior.freedom + 1) / 2) / rate


@step
def _add_outer(matrix: np.ndarray, vector: np.ndarray, size: int) -> None:
    for j in range(size):
        for k in range(size):
            matrix[j, k] += vector[j] * vector[k]


@step
def _is_allowed(precision: np.ndarray, size: int, bound: float, scratch: np.ndarray) -> bool:
    least = 1 / (GREATEST_SD_IN_BOUNDS * bound) ** 2
    for j in range(size):
        for k in range(size):
            scratch[j, k] = precision[j, k] - (least if j == k else 0.0)
    cholesky(scratch, size)
    return scratch[size - 1, size - 1] > 0


@step
def _add_rejected(rng: Generator, effects: Effects, f: int, first: int, scratch: np.ndarray) -> int:
    """Add to the scatter the draws that a rejection sampler of the effects would have refused.

    With them the normalising constant of the truncation cancels (Rao, Lin and Dunson 2016).
    """
    scatter, root, vector = scratch[0], scratch[1], scratch[2, 0]
    size = effects.priors[f, first].block_size
    for j in range(size):
        for k in range(size):
            root[j, k] = effects.precision[f, first + j, first + k]
    cholesky(root, size)
    kept = rejected = 0
    while kept < effects.factors[f].count:
        vector.fill(0.0)
        propose(rng, root, vector, size, 1.0)
        outside = False
        for j in range(size):
            outside |= abs(vector[j]) > effects.bound
        if outside:
            _add_outer(scatter, vector, size)
        rejected += outside
        kept += not outside
    return rejected


@step
def rescale_effects(
    rng: Generator, effects: Effects, f: int, kernels: Kernels, rows: Rows, fitted: np.ndarray
) -> None:
    """Multiply a column's effects and their sd by one factor, proposed from the likelihood.

    This is the non-centred update (Yu and Meng 2011): it frees an sd small beside the noise.
    """
    levels, values = effects.levels[f], effects.values[f]
    for j in range(effects.factors[f].width):
        column = effects.columns[f, j]
        for i in range(levels.size):
            fitted[i] = column[i] * values[levels[i], j]
        gradient = curvature = 0.0
        for i in range(levels.size):
            weighted = kernels.precision[i] * fitted[i]
            gradient += weighted * (rows.residual[i] - kernels.mean[i])
            curvature += weighted * fitted[i]
        factor = 1 + (gradient + rng.standard_normal() * np.sqrt(curvature)) / curvature

        # The prior's ratio, with the Jacobian. A learned scale is multiplied along with the rest.
        prior, square = effects.priors[f, j], factor * factor
        if prior.scale_mean > 0:
            log_ratio = (1 - square) * prior.scale / (2 * prior.scale_mean)
        else:
            log_ratio = (1 - 1 / square) * prior.scale * effects.precision[f, j, j]
            log_ratio -= (prior.freedom + 1) * np.log(square) / 2
        if not accept(rng, log_ratio):
            continue
        add_multiple(rows.residual, 1 - factor, fitted)
        for level in range(effects.factors[f].count):
            values[level, j] *= factor
        for k in range(effects.factors[f].width):
            effects.precision[f, j, k] /= factor
            effects.precision[f, k, j] /= factor
        if prior.scale_mean > 0:
            prior.scale *= square


@step
def trade_effects(rng: Generator, effects: Effects, overlaps: Overlaps, work: LevelWork) -> None:
    """Add to one factor's effects what is taken from another's, which leaves the fit unchanged.

    Nested and crossed factors are otherwise slow to agree on which of them explains a shift.
    """
    for index in range(overlaps.pairs.size):
        pair, shift, curvature = overlaps.pairs[index], work.log_ratio, work.move
        for part in range(pair.parts):
            shift[part] = curvature[part, 0] = 0.0
        for side in range(2):
            f, j = pair.factor[side], pair.column[side]
            for level in range(effects.factors[f].count):
                part = overlaps.part[index, side, level]
                shift[part] += (1 - 2 * side) * prior_pull(effects, f, level, j)
                curvature[part, 0] += effects.precision[f, j, j]
        for part in range(pair.parts):
            shift[part] += rng.standard_normal() * np.sqrt(curvature[part, 0])
            shift[part] /= curvature[part, 0]
        for side in range(2):
            f, j = pair.factor[side], pair.column[side]
            for level in range(effects.factors[f].count):
                part = overlaps.part[index, side, level]
                effects.values[f, level, j] += (1 - 2 * side) * shift[part]
