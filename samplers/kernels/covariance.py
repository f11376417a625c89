"""The covariance of normal random effects, and moves that help it mix."""

from math import log

from symbvm.samplers.compiler.marks import helper, step
from symbvm.samplers.compiler.structs import WIDTH, Indices, Matrix, Struct, Vector
from symbvm.samplers.kernels.effects import Effects, prior_gradient
from symbvm.samplers.kernels.proposals import accept, cholesky, solve_upper
from symbvm.samplers.kernels.simd.lanes import sqrt, store
from symbvm.samplers.kernels.simd.vectors import add_multiple, clear
from symbvm.samplers.kernels.state import State
from symbvm.samplers.kernels.variates import gamma, normal

# Truncated effects have no sd, in any direction, above this many bounds: the ρ2 of paper 4.3.
# Beyond it they are all but uniform, and the likelihood is flat.
GREATEST_SD_IN_BOUNDS = 3.0


class CovarianceBlock(Struct):
    """The correlated columns of a factor, `size` of them from `first` on."""

    effects: Effects
    first: int
    size: int
    scatter: Matrix  # its lower triangle
    proposal: Matrix  # of the precision
    root: Matrix  # of whichever matrix was last factorised
    vector: Vector  # of scratch


class SharedColumn(Struct):
    """A column that a factor has in common with another, as two factors' intercepts are."""

    effects: Effects
    column: int
    parts: Indices  # of each level; levels of the two factors that share a row are in one part
    sign: float  # of a shift


class Overlap(Struct):
    sides: list[SharedColumn]
    gradient: Vector  # of the log prior, in each part's shift
    curvature: Vector
    shift: Vector


@step
def draw_covariance(state: State, block: CovarianceBlock) -> None:
    """Thesis 4.1, (iv): Σ⁻¹ | b ~ Wishart(ν + L, (2 diag(scales) + Σ b b')⁻¹)."""
    _find_scatter(block)
    _draw_precision(state.rng, block, block.effects.count)


@step
def draw_truncated_covariance(state: State, block: CovarianceBlock) -> None:
    """As `draw_covariance`, given also the draws that a rejection sampler of b would have refused.

    With them the normalising constant of the truncation cancels (Rao, Lin and Dunson 2016).
    """
    effects, size, vector = block.effects, block.size, block.vector
    _find_scatter(block)
    for j in range(size):
        for k in range(size):
            block.proposal[j, k] = effects.precision[block.first + j, block.first + k]
    cholesky(block.proposal, block.root, size)
    kept = rejected = 0
    while kept < effects.count:
        for j in range(size):
            vector[j] = normal(state.rng)
        solve_upper(block.root, vector, size)
        outside = False
        for value in vector:
            outside |= abs(value) > effects.bound
        if outside:
            _add_outer(block.scatter, vector)
        rejected += outside
        kept += not outside
    _draw_precision(state.rng, block, kept + rejected)


@step
def draw_covariance_scales(state: State, effects: Effects) -> None:
    """Under a half-t prior (Huang and Wand 2013), for each column j:

    scale_j | Σ ~ Gamma((ν + 1)/2, 1/(2 scale_mean_j) + (Σ⁻¹)_jj).
    """
    for j in range(effects.width):
        rate = 0.5 / effects.scale_means[j] + effects.precision[j, j]
        effects.scales[j] = gamma(state.rng, (effects.freedoms[j] + 1) / 2) / rate


@helper
def _find_scatter(block: CovarianceBlock) -> None:
    effects, first = block.effects, block.first
    for j in range(block.size):
        for k in range(j + 1):
            total = 2 * effects.scales[first + j] if j == k else 0.0
            for level in range(effects.count):
                total += effects.values[first + j, level] * effects.values[first + k, level]
            block.scatter[j, k] = total


@helper
def _draw_precision(rng: int, block: CovarianceBlock, count: int) -> None:
    """By Bartlett's decomposition, a column at a time. Too large a covariance is refused."""
    effects, first, size, vector = block.effects, block.first, block.size, block.vector
    cholesky(block.scatter, block.root, size)
    for j in range(size):
        clear(block.proposal[j])
    for column in range(size):
        for j in range(size):
            vector[j] = normal(rng) if j > column else 0.0
        vector[column] = sqrt(2 * gamma(rng, (effects.freedoms[first] + count - column) / 2))
        solve_upper(block.root, vector, size)
        _add_outer(block.proposal, vector)

    greatest = GREATEST_SD_IN_BOUNDS * effects.bound
    for j in range(size):
        for k in range(size):
            block.root[j, k] = block.proposal[j, k] - (1 / (greatest * greatest) if j == k else 0.0)
    cholesky(block.root, block.root, size)
    if block.root[size - 1, size - 1] > 0:
        for j in range(size):
            for k in range(size):
                effects.precision[first + j, first + k] = block.proposal[j, k]


@helper
def _add_outer(matrix: Matrix, vector: Vector) -> None:
    for j in range(vector.size):
        add_multiple(matrix[j], vector[j], vector)


@step
def rescale_effects(state: State, effects: Effects) -> float:
    """A column's sd | b / sd and the rest, proposed from the likelihood, which is normal in it.

    This is the non-centred update (Yu and Meng 2011): it frees an sd small beside the noise.
    """
    residual, components, fitted = state.rows.residual, state.components, state.scratch
    accepted = 0
    for j in range(effects.width):
        column, values = effects.columns[j], effects.values[j]
        gradient = curvature = 0.0
        for i in range(fitted.size):
            fitted[i] = column[i] * values[effects.levels[i]]
            weighted = components.precision[i] * fitted[i]
            gradient += weighted * (residual[i] - components.mean[i])
            curvature += weighted * fitted[i]
        factor = 1 + (gradient + normal(state.rng) * sqrt(curvature)) / curvature

        # The prior's ratio, with the Jacobian. A learned scale is multiplied along with the rest.
        square, scale, scale_mean = factor * factor, effects.scales[j], effects.scale_means[j]
        if scale_mean > 0:
            log_ratio = (1 - square) * scale / (2 * scale_mean)
        else:
            log_ratio = (1 - 1 / square) * scale * effects.precision[j, j]
            log_ratio -= (effects.freedoms[j] + 1) * log(square) / 2
        if not accept(state.rng, log_ratio):
            continue
        accepted += 1
        add_multiple(residual, 1 - factor, fitted)
        for level in range(values.size):
            values[level] *= factor
        for k in range(effects.width):
            effects.precision[j, k] /= factor
            effects.precision[k, j] /= factor
        if scale_mean > 0:
            effects.scales[j] *= square
    return accepted / effects.width


@step
def trade_effects(state: State, overlap: Overlap) -> None:
    """Add a shift to one factor's effects and take it from another's, which leaves the fit as is.

    Each part's shift | rest is normal, from the two priors alone. Nested and crossed factors are
    otherwise slow to agree on which of them explains it.
    """
    clear(overlap.gradient)
    clear(overlap.curvature)
    for side in overlap.sides:
        effects, j = side.effects, side.column
        gradient = effects.work.gradient[j]
        for first in range(0, effects.count, WIDTH):
            store(gradient, first, prior_gradient(effects, j, first))
        for level in range(effects.count):
            overlap.gradient[side.parts[level]] += side.sign * gradient[level]
            overlap.curvature[side.parts[level]] += effects.precision[j, j]
    for part in range(overlap.shift.size):
        noise = normal(state.rng) * sqrt(overlap.curvature[part])
        overlap.shift[part] = (overlap.gradient[part] + noise) / overlap.curvature[part]
    for side in overlap.sides:
        for level in range(side.effects.count):
            side.effects.values[side.column, level] += side.sign * overlap.shift[side.parts[level]]
