"""Solve the normal equations of the random effects, in the way that suits how the factors cross.

Eliminating the levels of one factor ties together all the other levels that share a row with each.
Nested factors stay sparse. Crossed ones leave a dense matrix, and large ones one too large to hold.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.sparse.linalg import cg, splu

from symbvm.samplers.design import Factor

GREATEST_TIED = 4000  # effects; their matrix then takes a second to factorise
_FEW = 300  # effects, for which any way is quick


class Solver(NamedTuple):
    """`solve` takes a column for each right-hand side. Iteration gives no `log_determinant`."""

    solve: Callable[[np.ndarray], np.ndarray]
    log_determinant: float = np.nan


def choose_solver(factors: Sequence[Factor]) -> Callable[[sparse.csr_array], Solver]:
    """For positive definite systems in the effects, stacked by factor and then by level."""
    sizes = [factor.count * factor.width for factor in factors]
    if len(factors) < 2 or sum(sizes) <= _FEW:
        return _sparse
    f = int(np.argmax(sizes))
    others = sum(sizes) - sizes[f]
    tied = _tied_effects(factors) if others > _FEW else others
    if tied > GREATEST_TIED:
        return solve_iteratively
    if others > 2 * tied:
        return _sparse
    return partial(_dense, sum(sizes[:f]) + np.arange(sizes[f]), factors[f].width)


def _tied_effects(factors: Sequence[Factor]) -> int:
    """A bound on the effects that are tied to any one, once the largest factor is eliminated.

    The next few factors are ordered to form a band, and the smallest make a border around it.
    """
    largest, *rest = sorted(factors, key=lambda factor: -factor.count * factor.width)
    bounds = []
    for k in range(len(rest) + 1):
        border = sum(factor.count * factor.width for factor in rest[k:])
        bounds.append(border + (_bandwidth(largest, rest[:k]) if k else 0))
    return min(bounds)


def _bandwidth(largest: Factor, others: Sequence[Factor]) -> int:
    starts = np.cumsum([largest.count, *(factor.count for factor in others)])
    own = np.tile(largest.levels, len(others))
    met = np.concatenate([start + f.levels for start, f in zip(starts, others, strict=False)])
    graph = sparse.csr_array((np.ones(len(own), bool), (own, met)), shape=(starts[-1],) * 2)
    order = reverse_cuthill_mckee(graph)
    ranks = np.argsort(order[order >= largest.count])[graph.indices - largest.count]
    firsts = np.unique(graph.indptr)[:-1]
    spans = np.maximum.reduceat(ranks, firsts) - np.minimum.reduceat(ranks, firsts)
    return int(spans.max() + 1) * max(factor.width for factor in others)


def _sparse(system: sparse.csr_array) -> Solver:
    factors = splu(
        system.tocsc(),
        permc_spec="MMD_AT_PLUS_A",
        diag_pivot_thresh=0,
        options={"SymmetricMode": True},
    )
    return Solver(factors.solve, np.log(np.abs(factors.U.diagonal())).sum())


def _dense(largest: np.ndarray, width: int, system: sparse.csr_array) -> Solver:
    """The effects `largest` are one factor's. Their Schur complement is factorised whole."""
    system, others = system.tocsr(), np.delete(np.arange(system.shape[0]), largest)
    own: Any = system[largest][:, largest].tobsr((width, width))
    log_determinant = np.linalg.slogdet(own.data)[1].sum()
    own.data = np.linalg.inv(own.data)
    rows = system[others]
    coupling = rows[:, largest]
    pull = (own @ coupling.T).tocsr()
    complement = rows[:, others].toarray()
    complement -= (coupling @ pull).toarray()
    factors = linalg.lu_factor(complement.T, overwrite_a=True, check_finite=False)

    def solve(sides: np.ndarray) -> np.ndarray:
        found = np.empty(sides.shape)
        found[others] = linalg.lu_solve(factors, sides[others] - pull.T @ sides[largest])
        found[largest] = own @ sides[largest] - pull @ found[others]
        return found

    return Solver(solve, log_determinant + np.log(np.abs(np.diag(factors[0]))).sum())


def solve_iteratively(system: sparse.csr_array) -> Solver:
    """Conjugate gradients. Were they cut short, an estimate would lose precision but no more."""
    scaling = sparse.diags_array(1 / system.diagonal())

    def solve(sides: np.ndarray) -> np.ndarray:
        found = [cg(system, side, rtol=1e-9, maxiter=2000, M=scaling)[0] for side in sides.T]
        return np.column_stack(found)

    return Solver(solve)
