"""The change in the fitted values along each direction: a matrix, dense or sparse."""

import numpy as np
from scipy import sparse

from symbvm.samplers.compiler.marks import helper
from symbvm.samplers.compiler.structs import WIDTH, Indices, Matrix, Struct, Vector
from symbvm.samplers.kernels.simd.lanes import load, store
from symbvm.samplers.kernels.simd.vectors import add_multiple, clear, dot

_CACHED_ROWS = 256  # of a dense matrix, which stay in the processor's nearest cache


class Changes(Struct):
    """Either `dense` or `values` is empty. Direction d's values begin at `starts[d]`."""

    dense: Matrix  # (p, n)
    values: Vector
    rows: Indices  # of each value
    starts: Indices


def new_changes(matrix: np.ndarray | sparse.csr_array) -> Changes:
    if isinstance(matrix, np.ndarray):
        none = np.zeros(0, np.uint32)
        return Changes(
            dense=np.ascontiguousarray(matrix), values=np.zeros(0), rows=none, starts=none
        )
    rows, starts = matrix.indices.astype(np.uint32), matrix.indptr.astype(np.uint32)
    return Changes(dense=np.zeros((0, 0)), values=matrix.data, rows=rows, starts=starts)


@helper
def along(changes: Changes, d: int, vector: Vector) -> float:
    """The inner product of direction d's change with a vector."""
    if len(changes.dense):
        return dot(changes.dense[d], vector)
    result = 0.0
    for k in range(changes.starts[d], changes.starts[d + 1]):
        result += changes.values[k] * vector[changes.rows[k]]
    return result


@helper
def add_change(vector: Vector, multiple: float, changes: Changes, d: int) -> None:
    if len(changes.dense):
        add_multiple(vector, multiple, changes.dense[d])
        return
    for k in range(changes.starts[d], changes.starts[d + 1]):
        vector[changes.rows[k]] += multiple * changes.values[k]


@helper
def find_gram(changes: Changes, weights: Vector, scratch: Vector, gram: Matrix) -> None:
    """The lower triangle of the changes' weighted inner products."""
    if not len(changes.dense):
        clear(scratch)
        for d in range(len(gram)):
            for k in range(changes.starts[d], changes.starts[d + 1]):
                scratch[changes.rows[k]] = changes.values[k] * weights[changes.rows[k]]
            for e in range(d + 1):
                gram[d, e] = along(changes, e, scratch)
            for k in range(changes.starts[d], changes.starts[d + 1]):
                scratch[changes.rows[k]] = 0.0
        return
    for d in range(len(gram)):
        clear(gram[d])
    for first in range(0, weights.size, _CACHED_ROWS):
        end = min(first + _CACHED_ROWS, weights.size)
        weighted = scratch[: end - first]
        for d in range(len(gram)):
            for i in range(0, weighted.size, WIDTH):
                store(weighted, i, load(changes.dense[d], first + i) * load(weights, first + i))
            for e in range(d + 1):
                gram[d, e] += dot(weighted, changes.dense[e][first:end])
