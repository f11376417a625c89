"""Normal proposals from a gradient and a curvature, on the leading `size` entries of arrays.

With curvature H, gradient g and relaxation ω, a move is N(ω H⁻¹g, ω (2 - ω) H⁻¹). For a normal
target of precision H it is reversible at any ω below 2: ω = 1 is a Gibbs draw, and a greater ω
overrelaxes it (Adler 1981). For other targets it is a Langevin proposal of step size ω, which
needs the Metropolis correction. Arrays of lanes solve eight such problems at once.
"""

from math import exp, inf, log

from symbvm.samplers.compiler.marks import helper, inlined
from symbvm.samplers.compiler.structs import Matrix, Vector
from symbvm.samplers.kernels.simd.lanes import sqrt
from symbvm.samplers.kernels.simd.vectors import dot
from symbvm.samplers.kernels.variates import exponential, gamma, normal, uniform

TARGET_ACCEPTANCE = 0.6


@helper
def cholesky(matrix: Matrix, root: Matrix, size: int) -> None:
    """The root of a matrix, from its lower triangle. It ends in NaN if there is none."""
    for j in range(size):
        for k in range(j + 1):
            rest = matrix[j, k] - dot(root[j][:k], root[k])
            root[j, k] = sqrt(rest) if k == j else rest / root[k, k]


@helper
def solve_lower(root: Matrix, vector: Vector, size: int) -> None:
    """Multiply the vector by the root's inverse."""
    for j in range(size):
        vector[j] = (vector[j] - dot(root[j][:j], vector)) / root[j, j]


@helper
def solve_upper(root: Matrix, vector: Vector, size: int) -> None:
    """Multiply the vector by the inverse of the root's transpose."""
    for j in range(size - 1, -1, -1):
        solved = vector[j] / root[j, j]
        vector[j] = solved
        for k in range(j):
            vector[k] -= root[j, k] * solved


@inlined
def propose(root: Matrix, vector: Vector, noise: Vector, size: int, relaxation: float) -> None:
    """Turn the vector from a gradient into a move, given standard normal noise."""
    solve_lower(root, vector, size)
    spread = sqrt(relaxation * (2 - relaxation))
    for j in range(size):
        vector[j] = relaxation * vector[j] + spread * noise[j]
    solve_upper(root, vector, size)


@inlined
def accept(rng: int, log_ratio: float) -> bool:
    """The Metropolis decision. NaN is refused."""
    return log_ratio >= 0 or log_ratio > -exponential(rng)


@inlined
def tuned(step_size: float, excess: float, learning_rate: float, greatest: float) -> float:
    """A Robbins-Monro update, from the excess of the acceptance over its target."""
    return min(step_size * exp(learning_rate * excess), greatest) if learning_rate else step_size


@inlined
def relaxation_within(rng: int, relaxation: float, bound: float) -> float:
    """The relaxation for a normal target, held to a box by refusing the moves that leave it.

    Full steps would all be refused where the mode lies far outside, so a box gets short ones too.
    """
    if bound == inf:
        return relaxation
    u = uniform(rng)
    return min(1.0, 4 * (u * (u * u)) + 1e-12)


@helper
def stays_within(values: Vector, move: Vector, bound: float) -> bool:
    inside = True
    for j in range(values.size):
        inside &= abs(values[j] + move[j]) <= bound
    return inside


@inlined
def redraw_normal(rng: int, x: float, relaxation: float) -> float:
    """Leaves the standard normal law invariant."""
    return (1 - relaxation) * x + sqrt(relaxation * (2 - relaxation)) * normal(rng)


@helper
def redraw_gamma(rng: int, x: float, shape: float, relaxation: float) -> float:
    """Leaves the gamma law invariant. It overrelaxes the near-normal square root."""
    if relaxation == 1 or shape < 8:
        return gamma(rng, shape)
    mode, root = sqrt(shape - 0.5), sqrt(x)
    old = 2 * (root - mode)
    new = redraw_normal(rng, old, relaxation)
    moved = mode + new / 2
    log_ratio = (2 * shape - 1) * log(moved / root) + x - moved * moved
    return moved * moved if accept(rng, log_ratio + (new * new - old * old) / 2) else x
