"""The covariance of normal random effects, and moves that help it mix."""

from math import log

from symbvm.samplers.compiler.marks import helper, inlined, step
from symbvm.samplers.compiler.structs import WIDTH, Indices, Matrix, Struct, Vector
from symbvm.samplers.kernels.effects import Effects, find_gradient, prior_gradient, subtract_moves
from symbvm.samplers.kernels.proposals import accept, cholesky, solve_upper
from symbvm.samplers.kernels.simd.lanes import load, repeated, sqrt, store, summed
from symbvm.samplers.kernels.simd.vectors import add_multiple, clear, dot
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
    root: Matrix  # of whichever matrix was last factorised, in place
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
            block.root[j, k] = effects.precision[block.first + j, block.first + k]
    cholesky(block.root, block.root, size)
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
            block.scatter[j, k] = dot(effects.values[first + j], effects.values[first + k])
        block.scatter[j, j] += 2 * effects.scales[first + j]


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
    _start_transforms(state, effects)
    accepted = 0
    for j in range(effects.width):
        gradient, curvature = _likelihood_along(effects, j, j)
        factor = 1 + (gradient + normal(state.rng) * sqrt(curvature)) / curvature

        # The prior's ratio, with the Jacobian. A learned scale is multiplied along with the rest.
        square, scale, scale_mean = factor * factor, effects.scales[j], effects.scale_means[j]
        if scale_mean > 0:
            log_ratio = (1 - square) * scale / (2 * scale_mean)
        else:
            log_ratio = (1 - 1 / square) * scale * effects.precision[j, j]
            log_ratio -= (effects.freedoms[j] + 1) * log(square) / 2
        if accept(state.rng, log_ratio):
            accepted += 1
            _add_effects(effects, j, j, factor - 1)
            for k in range(effects.width):
                effects.precision[j, k] /= factor
                effects.precision[k, j] /= factor
            effects.scales[j] *= square if scale_mean > 0 else 1.0
    subtract_moves(effects, state.rows.residual)
    return accepted / effects.width


@step
def shear_effects(state: State, block: CovarianceBlock) -> None:
    """For each two correlated columns, b_j gains c b_k, and Σ changes to match.

    c | rest is normal, from the likelihood and the prior of Σ. This is the non-centred update of a
    correlation, which the effects of a column with a small sd would otherwise pin.
    """
    effects, precision = block.effects, block.effects.precision
    _start_transforms(state, effects)
    for j in range(block.first, block.first + block.size):
        for k in range(block.first, block.first + block.size):
            if j == k:
                continue
            gradient, curvature = _likelihood_along(effects, j, k)
            gradient += 2 * effects.scales[k] * precision[j, k]
            curvature += 2 * effects.scales[k] * precision[j, j]
            multiple = (gradient + normal(state.rng) * sqrt(curvature)) / curvature
            _add_effects(effects, j, k, multiple)
            add_multiple(precision[k], -multiple, precision[j])
            for m in range(effects.width):
                precision[m, k] -= multiple * precision[m, j]
    subtract_moves(effects, state.rows.residual)


@inlined
def _start_transforms(state: State, effects: Effects) -> None:
    find_gradient(state, effects)
    for j in range(effects.width):
        clear(effects.work.move[j])


@inlined
def _likelihood_along(effects: Effects, j: int, k: int) -> tuple[float, float]:
    """The gradient and curvature of the log likelihood in c, were b_j to gain c b_k."""
    gradient = curvature = repeated(0.0)
    for first in range(0, effects.count, WIDTH):
        values = load(effects.values[k], first)
        gradient += values * load(effects.work.gradient[j], first)
        curvature += values * values * load(effects.work.curvature[j, j], first)
    return summed(gradient), summed(curvature)


@inlined
def _add_effects(effects: Effects, j: int, k: int, multiple: float) -> None:
    """b_j gains a multiple of b_k. The gradient follows, and the residuals wait for the move."""
    work = effects.work
    for first in range(0, effects.count, WIDTH):
        change = multiple * load(effects.values[k], first)
        store(effects.values[j], first, load(effects.values[j], first) + change)
        store(work.move[j], first, load(work.move[j], first) + change)
        for m in range(effects.width):
            curvature = load(work.curvature[m, j] if m > j else work.curvature[j, m], first)
            store(work.gradient[m], first, load(work.gradient[m], first) - curvature * change)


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
