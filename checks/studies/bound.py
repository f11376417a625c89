"""The information bound: the least variance of an unbiased estimator that knows the errors' law.

By the theorems, not knowing a symmetric law costs nothing more as the sample grows.
"""

from collections.abc import Callable
from functools import cache
from math import isfinite

import numpy as np

from symbvm.checks.studies.error_laws import FittedLaw, Rescaled
from symbvm.checks.studies.runner import Cell, Law, Measure
from symbvm.samplers.design import Design
from symbvm.symbolic import Density, cluster_information

_ROWS, _DESIGNS = 200_000, 200  # at most, over which a bound is averaged
_GROUP_SIZES = 12  # that differ, each of which takes an integral


def information_bound(cell: Cell, intercept_sd: float | None) -> Measure | None:
    """For each coefficient, averaged over the cell's designs. None where it is not known.

    It is known for a symmetric law of finite information, with independent rows or with a random
    intercept, whose sd is `intercept_sd`.
    """
    rng = np.random.default_rng(0)
    first = cell.draw(rng)
    information = _information_of(cell.law, first, intercept_sd)
    if information is None:
        return None
    count = min(max(_ROWS // len(first.response), 2), _DESIGNS)
    matrices = np.array([information(cell.draw(rng)) for _ in range(count)])
    scales = np.sqrt(np.diagonal(matrices, axis1=1, axis2=2))
    matrices, scales = (each[scales.all(axis=1)] for each in (matrices, scales))
    matrices = matrices / scales[:, None] / scales[..., None]
    regular = np.linalg.matrix_rank(matrices) == len(cell.truth)
    if regular.sum() < 2:
        return None
    inverses = np.linalg.inv(matrices[regular])
    return Measure.mean(np.diagonal(inverses, axis1=1, axis2=2) / scales[regular] ** 2)


def _information_of(
    law: Law, example: Design, intercept_sd: float | None
) -> Callable[[Design], np.ndarray] | None:
    shape, scale = (law.law, law.factor) if isinstance(law, Rescaled) else (law, 1.0)
    if isinstance(shape, FittedLaw) and not example.factors:
        single = shape.information()
    elif isinstance(shape, Density) and shape.centre is not None:
        single = float(shape.information(digits=5))
    else:
        return None
    if not isfinite(single):
        return None
    if not example.factors:
        return lambda design: single / scale**2 * design.fixed.T @ design.fixed
    sizes = set(np.bincount(example.factors[0].levels))
    if intercept_sd is None or not isinstance(shape, Density) or len(sizes) > _GROUP_SIZES:
        return None
    density, sd = shape, intercept_sd / scale

    def of_groups(design: Design) -> np.ndarray:
        """A group's information for its mean vector is a I + b 11ᵀ."""
        levels, fixed = design.factors[0].levels, design.fixed
        a, b = np.transpose([_of_group(density, int(m), sd) for m in np.bincount(levels)])
        sums = np.array([np.bincount(levels, column) for column in fixed.T])
        return ((fixed.T * a[levels]) @ fixed + (sums * b) @ sums.T) / scale**2

    return of_groups


@cache
def _of_group(law: Density, size: int, intercept_sd: float) -> tuple[float, float]:
    found = cluster_information(law, size, float(f"{intercept_sd:.6g}"), digits=3, effort=0.2)
    return float(found.diagonal) - float(found.off_diagonal), float(found.off_diagonal)
