"""The change in the fitted values along each direction: a matrix, dense or sparse."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from symbvm.samplers.jit import inlined
from symbvm.samplers.kernels.simd.vectors import add_multiple, dot


class Changes(NamedTuple):
    """Either `dense` or `values` is empty. Direction d's values begin at `starts[d]`."""

    dense: np.ndarray  # (p, n)
    values: np.ndarray
    rows: np.ndarray  # of each value
    starts: np.ndarray


def new_changes(matrix: np.ndarray | sparse.csr_array) -> Changes:
    if isinstance(matrix, np.ndarray):
        none = np.zeros(0, np.uint32)
        return Changes(np.ascontiguousarray(matrix), np.zeros(0), none, none)
    rows, starts = matrix.indices.astype(np.uint32), matrix.indptr.astype(np.uint32)
    return Changes(np.zeros((0, 0)), matrix.data, rows, starts)


@inlined
def along(changes: Changes, d: int, vector: np.ndarray) -> float:
    """The inner product of direction d's change with a vector."""
    if changes.dense.size:
        return dot(changes.dense[d], vector)
    result = 0.0
    for k in range(changes.starts[d], changes.starts[d + 1]):
        result += changes.values[k] * vector[changes.rows[k]]
    return result


@inlined
def add_change(vector: np.ndarray, multiple: float, changes: Changes, d: int) -> None:
    if changes.dense.size:
        add_multiple(vector, multiple, changes.dense[d])
        return
    for k in range(changes.starts[d], changes.starts[d + 1]):
        vector[changes.rows[k]] += multiple * changes.values[k]
