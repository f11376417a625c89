"""Polynomial and spline bases, with the columns that R's functions of the same names give.

`state` is empty for the rows of a fit, and then holds what new rows are coded by.
"""

from typing import Any

import numpy as np
import scipy

from symbvm.regression.limits import check_size

State = dict[str, Any]


def poly(state: State, x: np.ndarray, degree: int = 1, raw: bool = False) -> np.ndarray:
    _check_width(state, x, degree, "the degree")
    if raw:
        return x[:, None] ** np.arange(1, degree + 1)
    # The three-term recurrence of the polynomials that are orthonormal on the fitted rows.
    previous, columns = (
        np.zeros_like(x),
        [np.full_like(x, state.setdefault("first", len(x) ** -0.5))],
    )
    size = 0.0
    for k in range(degree):
        centre = state.setdefault(f"centre {k}", x @ columns[-1] ** 2)
        following = (x - centre) * columns[-1] - size * previous
        size = state.setdefault(f"size {k}", np.linalg.norm(following))
        previous = columns[-1]
        columns.append(following / size)
    return np.column_stack(columns[1:])


def bs(
    state: State, x: np.ndarray, df: int | None = None, *, knots: Any = (), degree: int = 3
) -> np.ndarray:
    spline = _spline(state, x, df or degree, knots, degree, least=degree)
    if x.min() < spline.t[0] or x.max() > spline.t[-1]:
        raise ValueError(
            f"the spline was fitted from {spline.t[0]:g} to {spline.t[-1]:g}, and ends there."
        )
    return spline(x)


def ns(state: State, x: np.ndarray, df: int | None = None, *, knots: Any = ()) -> np.ndarray:
    """The cubic splines that are straight at the ends of the fitted range, and beyond them."""
    spline = _spline(state, x, df or 1, knots, 3, least=1)
    ends = spline.t[[0, -1]]
    straight = np.linalg.qr(spline(ends, 2).T, mode="complete")[0][:, 2:]
    inside = x.clip(*ends)
    return (spline(inside) + (x - inside)[:, None] * spline(inside, 1)) @ straight


def _spline(state: State, x: np.ndarray, df: int, knots: Any, degree: int, least: int) -> Any:
    """Every B-spline but the first. Without inner knots, the basis has `least` columns."""
    if not 1 <= least <= df:
        raise ValueError("df must be at least the degree, which is at least 1.")
    _check_width(state, x, np.size(knots) + least if np.size(knots) else df, "df")
    if "knots" not in state:
        quantiles = np.quantile(x, np.linspace(0, 1, df - least + 2)[1:-1])
        inner = np.sort(np.ravel(knots)) if np.size(knots) else quantiles
        if not np.all((x.min() < inner) & (inner < x.max())):
            raise ValueError("a knot is not inside the range of the values. Choose fewer knots.")
        state["knots"] = np.r_[[x.min()] * (degree + 1), inner, [x.max()] * (degree + 1)]
    count = len(state["knots"]) - degree - 1
    return scipy.interpolate.BSpline(state["knots"], np.eye(count)[:, 1:], degree)


def _check_width(state: State, x: np.ndarray, width: int, name: str) -> None:
    if not state.setdefault("checked", False) and not 1 <= width < len(np.unique(x)):
        raise ValueError(f"{name} must be at least 1, and below the number of distinct values.")
    state["checked"] = True
    check_size(width, len(x))
