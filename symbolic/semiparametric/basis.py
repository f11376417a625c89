"""A basis for the changes in an unknown function, at the rows of a design.

Where an argument takes the same few values again and again, the basis has an indicator for each
value. That holds for a discrete argument, and for a covariate on a product rule, and the projection
is then a conditional expectation. Any other argument, such as an index u + b z, gets B-splines.
"""

from collections.abc import Collection, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
import scipy
import sympy as sp
from scipy import sparse

from symbvm.symbolic.semiparametric.design import Design
from symbvm.symbolic.semiparametric.typed_model import Direction


class Fineness(NamedTuple):
    """Splines get knots in proportion to `order`, and to the `detail` of the scores."""

    order: int
    detail: float


def needs_splines(
    arguments: Sequence[sp.Expr], continuous: Collection[sp.Symbol], is_product: bool
) -> bool:
    """`arguments` are those in one position, in all the calls of a function."""
    if is_product and len(set(arguments)) == 1 and arguments[0].is_Symbol:
        return False
    return any(not argument.free_symbols.isdisjoint(continuous) for argument in arguments)


def basis(
    calls: Sequence[Direction],
    design: Design,
    continuous: Collection[sp.Symbol],
    fineness: Fineness,
) -> list[sparse.csr_array]:
    """For each call of one function, the basis at its arguments."""
    positions = list(zip(*(call.arguments for call in calls), strict=True))
    smooth = [needs_splines(arguments, continuous, design.is_product) for arguments in positions]
    factors = []
    for arguments, is_smooth in zip(positions, smooth, strict=True):
        values = np.concatenate([design.values(argument) for argument in arguments])
        if is_smooth and np.ptp(values):
            weights = np.tile(design.weights, len(calls)) / len(calls)
            factors.append(_splines(values, weights, fineness, sum(smooth)))
        else:
            factors.append(_indicators(values, all(argument.is_Symbol for argument in arguments)))
    whole = reduce(_row_products, factors)
    return [whole[k * len(design) : (k + 1) * len(design)] for k in range(len(calls))]


def _indicators(values: np.ndarray, is_exact: bool) -> sparse.csr_array:
    """Values that differ only by rounding, as 0.1 + 0.2 and 0.3 do, count as one."""
    distinct, index = np.unique(values, return_inverse=True)
    rounding = 0 if is_exact else 1e-14 * (np.abs(distinct[1:]) + np.median(np.abs(distinct)))
    is_new = np.r_[False, np.diff(distinct) > rounding]
    columns = is_new.cumsum()[index]
    return sparse.csr_array((np.ones(len(values)), columns, np.arange(len(values) + 1)))


def _splines(
    values: np.ndarray, weights: np.ndarray, fineness: Fineness, dimension: int
) -> sparse.csr_array:
    """The knots are at equal steps of probability in the bulk, and reach further into the tails as
    the order grows. Their levels invert the mean of a uniform and a normal-score scale."""
    order, detail = fineness
    degree, count = (5, 2 * order * detail) if dimension == 1 else (3, order * detail**0.4)
    scores = np.linspace(-1, 1, 200) * min(7, 1 + (order / 2 if dimension == 1 else order / 6))
    blend = np.linspace(0, 0.6, 200) + 0.4 * scipy.special.ndtr(scores)
    steps = np.linspace(blend[0], blend[-1], max(1, round(count / max(1, dimension - 1))))
    levels = scipy.special.ndtr(np.interp(steps, blend, scores))
    ranks = values.argsort()
    inner = values[ranks][np.searchsorted(weights[ranks].cumsum()[:-1], levels)]
    low, high = values.min(), values.max()
    knots = np.r_[[low] * degree, np.unique(np.r_[low, inner, high]), [high] * degree]
    return scipy.interpolate.BSpline.design_matrix(values, knots, degree)


def _row_products(left: sparse.csr_array, right: sparse.csr_array) -> sparse.csr_array:
    """The tensor product of two bases, each of which stores equally many entries in every row."""
    rows = left.shape[0]
    data = left.data.reshape(rows, -1, 1) * right.data.reshape(rows, 1, -1)
    first = left.indices.reshape(rows, -1, 1).astype(np.int64)
    columns = (first * right.shape[1] + right.indices.reshape(rows, 1, -1)).ravel()
    if left.shape[1] * right.shape[1] > rows:  # then most products are 0 in every row
        columns = np.unique(columns, return_inverse=True)[1]
    return sparse.csr_array((data.ravel(), columns, np.arange(rows + 1) * data[0].size))
