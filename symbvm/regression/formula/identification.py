"""Refuse a design that cannot identify its parameters, and name the cause."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import scipy

from symbvm.errors import InputError
from symbvm.samplers.design import Factor

# A column is aliased if the earlier ones leave less than this share of its spread, as in R's lm,
# or no more of its size than rounding could.
_SHARE_OF_SPREAD = 1e-7
_SHARE_OF_SIZE = 1e-13
# Text keeps 15 digits of a response. NIST's SmLs07 has errors in the 14th, and is no exact fit.
_SHARE_OF_RESPONSE = 1e-14
_BLOCK_ROWS = 4096


def check_levels(name: str, levels: int, rows: int) -> None:
    """A factor among the terms, before its columns are built."""
    if levels == 1:
        raise InputError(f"{name} has only one level, so it cannot be a term.")
    if levels >= rows:
        raise InputError(f"{name} has a different level in every row, so it cannot be a term.")


def independent_columns(
    matrix: np.ndarray, names: Sequence[str], cells: Sequence[bool], response: np.ndarray | None
) -> list[int]:
    """The columns to keep. An aliased one is left out if it is among the `cells`, or else refused.

    Without a response, the columns are those of random effects, whose `names` say so.
    """
    rows = len(matrix)
    kept = [j for j, cell in enumerate(cells) if not cell or matrix[:, j].any()]
    if response is not None:
        _check_rows(len(cells) - sum(cells), rows)
    columns = [matrix[:, j] for j in kept]
    triangle = _triangle(columns if response is None else [*columns, response])
    if not np.isfinite(triangle).all():
        raise InputError("The terms are too large to compute with. Rescale them.")
    j = 0
    while j < len(kept):
        column = matrix[:, kept[j]]
        spread = scipy.linalg.norm(column - column.mean(), check_finite=False)
        if abs(triangle[j, j]) > _SHARE_OF_SPREAD * spread and not _is_rounding(triangle, j):
            j += 1
        elif cells[kept[j]]:
            triangle = scipy.linalg.qr_delete(np.eye(len(triangle)), triangle, j, 1, "col")[1][:-1]
            del kept[j]
        else:
            raise _aliased(triangle, j, [names[k] for k in kept], column)
    if response is not None:
        _check_rows(len(kept), rows)
        if _is_rounding(triangle, j, _SHARE_OF_RESPONSE):
            raise InputError("The terms fit the response exactly, so there are no errors to model.")
    return kept


def check_factors(
    factors: Sequence[Factor], names: Sequence[tuple[str, Sequence[str]]], fixed: np.ndarray
) -> None:
    """`names` holds each factor's own name and those of its columns."""
    for factor, (name, columns) in zip(factors, names, strict=True):
        _check_factor(factor, name, columns, fixed)
    for (one, (name, columns)), (other, (other_name, other_columns)) in combinations(
        zip(factors, names, strict=True), 2
    ):
        if set(columns) & set(other_columns) and _same_groups(one.levels, other.levels):
            raise InputError(
                f"{name} and {other_name} form the same groups, so their variances cannot be told"
                " apart. Remove one."
            )


def _check_factor(factor: Factor, name: str, names: Sequence[str], fixed: np.ndarray) -> None:
    rows, width, groups = len(factor.levels), factor.width, factor.count
    if groups == 1:
        raise InputError(f"{name} has only one level, so its variance cannot be estimated.")
    if groups * max(factor.blocks) >= rows or groups * width > rows:
        raise InputError(
            f"{name} has {groups * width} random effects ({groups} levels of {', '.join(names)})"
            f" for {rows} rows, so they cannot be told from the errors."
        )
    if groups > fixed.shape[1]:
        return
    # The fixed terms span a generic set of group effects only if they span all of them.
    effects = np.random.default_rng(0).normal(size=groups)[factor.levels]
    for column, term in zip(factor.columns.T, names, strict=True):
        if _is_rounding(_triangle([*fixed.T, column * effects]), fixed.shape[1]):
            raise InputError(
                f"The fixed terms already give each level of {name} its own {term}, so the"
                " variance of that random effect cannot be estimated. Remove one of the two."
            )


def _check_rows(width: int, rows: int) -> None:
    if rows <= width:
        raise InputError(f"Too few rows: {width} coefficients need more than {rows} complete rows.")


def _same_groups(one: np.ndarray, other: np.ndarray) -> bool:
    relabel = np.empty(one.max() + 1, dtype=other.dtype)
    relabel[one] = other
    return one.max() == other.max() and np.array_equal(relabel[one], other)


def _triangle(columns: Sequence[np.ndarray]) -> np.ndarray:
    """R of the QR decomposition, by blocks of rows so that the matrix is never copied whole."""
    triangle = np.zeros((len(columns), len(columns)))
    for start in range(0, len(columns[0]), _BLOCK_ROWS):
        block = np.array([column[start : start + _BLOCK_ROWS] for column in columns]).T
        triangle = np.asarray(np.linalg.qr(np.vstack([triangle, block]), mode="r"))
    return triangle


def _contributions(triangle: np.ndarray, column: int) -> np.ndarray:
    """The size of each earlier column's part in the least-squares fit of `column`."""
    earlier = triangle[:column, :column]
    weights = scipy.linalg.solve_triangular(earlier, triangle[:column, column])
    return np.abs(weights) * np.hypot.reduce(earlier, axis=0)


def _is_rounding(triangle: np.ndarray, column: int, share: float = _SHARE_OF_SIZE) -> bool:
    """Whether what the earlier columns leave of `column` is within the rounding of that fit."""
    return abs(triangle[column, column]) <= share * _contributions(triangle, column).sum()


def _aliased(triangle: np.ndarray, j: int, names: Sequence[str], column: np.ndarray) -> InputError:
    if not column.any():
        return InputError(f"{names[j]} is zero in every row. Remove it.")
    parts = _contributions(triangle, j)
    others = [names[i] for i in np.flatnonzero(parts > _SHARE_OF_SPREAD * parts.max()).tolist()]
    return InputError(
        f"{names[j]} is aliased: it is a linear combination of {', '.join(others)}."
        " Remove one of them."
    )
