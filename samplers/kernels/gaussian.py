"""Normal proposals from a gradient and a curvature, in place, on the leading `size` entries.

With curvature H and gradient g, a move is N(pace H⁻¹g, pace (2 - pace) H⁻¹). For a normal target
of precision H it is reversible at any pace below 2: pace 1 is a Gibbs draw, and a greater pace
overrelaxes it (Adler 1981). For other targets it is a Langevin proposal, which needs the
Metropolis correction.
"""

import numpy as np
from numpy.random import Generator

from symbvm.samplers.jit import inlined, step
from symbvm.samplers.kernels.simd.vectors import dot


@inlined
def cholesky(matrix: np.ndarray, size: int) -> None:
    """Replace the lower triangle by its Cholesky root; it ends in NaN if there is none."""
    for j in range(size):
        for k in range(j + 1):
            rest = matrix[j, k] - dot(matrix[j, :k], matrix[k])
            matrix[j, k] = np.sqrt(rest) if k == j else rest / matrix[k, k]


@inlined
def solve_lower(root: np.ndarray, vector: np.ndarray, size: int) -> None:
    for j in range(size):
        vector[j] = (vector[j] - dot(root[j, :j], vector)) / root[j, j]


@inlined
def solve_upper(root: np.ndarray, vector: np.ndarray, size: int) -> None:
    """Solve with the transpose of `root`."""
    for j in range(size - 1, -1, -1):
        solved = vector[j] / root[j, j]
        vector[j] = solved
        for k in range(j):
            vector[k] -= root[j, k] * solved


@inlined
def propose(rng: Generator, root: np.ndarray, vector: np.ndarray, size: int, pace: float) -> float:
    """Replace the gradient in `vector` by a move. Returns the move's log density."""
    solve_lower(root, vector, size)
    spread, log_density = np.sqrt(pace * (2 - pace)), 0.0
    for j in range(size):
        noise = rng.standard_normal()
        vector[j] = pace * vector[j] + spread * noise
        log_density -= noise * noise / 2
    solve_upper(root, vector, size)
    return log_density


@inlined
def return_density(
    root: np.ndarray, gradient: np.ndarray, move: np.ndarray, size: int, pace: float
) -> float:
    """The log density of undoing `move`, from the gradient where it ends. Spoils `gradient`."""
    solve_lower(root, gradient, size)
    squares = 0.0
    for j in range(size):
        noise = pace * gradient[j]
        for k in range(j, size):
            noise += root[k, j] * move[k]
        squares += noise * noise
    return -squares / (2 * pace * (2 - pace))


@inlined
def accept(rng: Generator, log_ratio: float) -> bool:
    """The Metropolis decision. NaN is refused."""
    return log_ratio >= 0 or log_ratio > -rng.standard_exponential()


@inlined
def pace_within(rng: Generator, pace: float, bound: float) -> float:
    """The pace for a normal target, held to a box by refusing the moves that leave it.

    Full steps would all be refused where the mode lies far outside, so a box gets short ones too.
    """
    return pace if bound == np.inf else min(1.0, 4 * rng.random() ** 3 + 1e-12)


@inlined
def redraw_normal(rng: Generator, x: float, pace: float) -> float:
    """A step that leaves the standard normal law invariant."""
    return (1 - pace) * x + np.sqrt(pace * (2 - pace)) * rng.standard_normal()


@step
def redraw_gamma(rng: Generator, x: float, shape: float, pace: float) -> float:
    """A step that leaves the gamma law invariant. It overrelaxes the near-normal square root."""
    if pace == 1 or shape < 8:
        return rng.standard_gamma(shape)
    mode, root = np.sqrt(shape - 0.5), np.sqrt(x)
    old = 2 * (root - mode)
    new = redraw_normal(rng, old, pace)
    moved = mode + new / 2
    log_ratio = (2 * shape - 1) * np.log(moved / root) + x - moved**2 + (new**2 - old**2) / 2
    return moved**2 if accept(rng, log_ratio) else x
