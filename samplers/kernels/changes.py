"""The change in the fitted values along each direction: a matrix, dense or sparse."""

import numpy as np
from scipy import sparse

from symbvm.samplers.compiler.marks import helper
from symbvm.samplers.compiler.structs import Indices, Matrix, Struct, Vector
from symbvm.samplers.kernels.simd.vectors import add_multiple, dot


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
