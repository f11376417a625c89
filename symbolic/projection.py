"""Project scores on the span of nuisance scores. What is left is the efficient score.

A function is a column of its values at the nodes of a quadrature, each times the root of the node's
probability. Inner products of columns are then expectations of products.
"""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

# Tangents may be dependent. A small ridge lets their Gram matrix be factored, and projecting the
# remainder again and again takes the ridge's effect away.
_RIDGE = 1e-12
_REPEATS = 8


def residual(scores: np.ndarray, tangents: Any) -> np.ndarray:
    """Each column of `scores`, less its projection on the columns of `tangents`, dense or sparse.

    Use a well-conditioned basis: a direction within 1e-6 of the others' span may be missed.
    """
    basis = sparse.csc_array(tangents)
    lengths = np.sqrt(basis.multiply(basis).sum(axis=0))
    kept = np.flatnonzero(lengths > 1e-140)
    if not kept.size:
        return scores
    # With the sparsest columns first, the factors stay sparse.
    kept = kept[np.argsort(np.diff(basis.indptr)[kept], kind="stable")]
    basis = basis[:, kept] @ sparse.diags_array(1 / lengths[kept])
    gram = basis.T @ basis + _RIDGE * sparse.eye_array(kept.size)
    factors = splu(sparse.csc_matrix(gram), permc_spec="NATURAL", diag_pivot_thresh=0)
    for _ in range(_REPEATS):
        fitted = basis @ factors.solve(basis.T @ scores)
        scores = scores - fitted
        if np.all(np.linalg.norm(fitted, axis=0) <= 1e-13 * np.linalg.norm(scores, axis=0)):
            break
    return scores
