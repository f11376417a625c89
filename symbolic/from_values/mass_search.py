"""Find where a function that can only be evaluated has its mass."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from symbvm.errors import InputError

LogFunction = Callable[[np.ndarray], np.ndarray]

# The odd offsets keep the grids off round numbers, where a function may be 0/0.
_STEPS = 2.0 ** np.arange(-50.1, 50, 0.25)
_SPREAD = np.r_[-_STEPS, _STEPS]
_BULK = np.linspace(-10, 10, 20_001) + 1e-4 * math.pi
_UNDERFLOW = 100  # a fall in the logarithm, below the floor of the fit
_OCTAVE_STEPS = 2048  # of a second search, which finds a normal peak 200,000 sd from the origin


class MassSearch:
    """The logarithm of a function, on a grid that is fine in the bulk and spreads from each break.

    `breaks` has the breakpoints and the finite ends of the support. `hints` lie near the mass.
    """

    centre: float
    scale: float

    def __init__(
        self,
        log: LogFunction,
        support: tuple[float, float],
        breakpoints: Sequence[float],
        hints: Sequence[float] = (),
    ) -> None:
        self.log, self.support = log, support
        lower, upper = support
        self.breaks = [x for x in (*support, *breakpoints) if math.isfinite(x)]
        self.breaks = sorted({x for x in self.breaks if lower <= x <= upper})
        self.points = self.logs = np.empty(0)
        self._evaluate(np.add.outer([*(hints or [0.0]), *self.breaks], _SPREAD))
        if not np.isfinite(self.logs).any():
            self._evaluate(_far_peak(self.log, support))
        for grid in (_BULK[::40], _BULK[::40], _BULK):
            self._locate()
            self._evaluate(self.centre + self.scale * grid)
        self._locate()
        self._evaluate(self.centre + self.scale * _SPREAD[np.abs(_SPREAD) > 1])
        self._locate()
        rounded = 2.0 ** round(math.log2(self.scale))
        self.centre, self.scale = simplest(self.centre, rounded / 50), rounded

    def _evaluate(self, grid: np.ndarray) -> None:
        lower, upper = self.support
        fresh = np.setdiff1d(grid[(lower < grid) & (grid < upper)], [*self.points, *self.breaks])
        points = np.r_[self.points, fresh]
        order = points.argsort()
        self.points, self.logs = points[order], np.r_[self.logs, self.log(fresh)][order]

    def _locate(self) -> None:
        """The median, the scale and a typical height, from the values so far."""
        logs = np.nan_to_num(self.logs, nan=-np.inf, posinf=-np.inf, neginf=-np.inf)
        heights = np.exp(logs - logs.max())
        masses = np.r_[0, np.cumsum((heights[1:] + heights[:-1]) * np.diff(self.points))]
        low, centre, high = np.interp([0.25, 0.5, 0.75], masses / masses[-1], self.points)
        self.centre, self.scale = float(centre), float(high - low) / 1.35
        self.level = float(logs.max() + math.log(masses[-1] / 2 / self.scale))  # a typical value

    def between(self, start: float, stop: float) -> tuple[np.ndarray, np.ndarray]:
        inside = slice(*np.searchsorted(self.points, [start, stop]))
        return self.points[inside], self.logs[inside]

    def vanishes(self, start: float, stop: float) -> bool:
        margin = (stop - start) / 1e9
        return bool(np.all(self.log(np.linspace(start + margin, stop - margin, 99)) == -np.inf))

    def extent(self, side: int, floor: float, far: float) -> tuple[float, bool]:
        """Where on one side the logarithm last falls below `floor`, but within `far` of the centre;
        and whether the support ends there."""
        end = self.support[side > 0]
        points, logs = self.points[::side], self.logs[::side]
        near = side * (points - self.centre) < far
        last = np.flatnonzero(near & (logs > floor))[-1]
        # A function that heads for underflow before the end of its support is continued as a tail.
        rest = logs[last + 1 :]
        sinks = np.any(rest[np.isfinite(rest)] < floor - _UNDERFLOW)
        if math.isfinite(end) and np.isfinite(rest[:1]).all() and not sinks:
            return end, True
        if last + 1 == points.size or not near[last + 1]:
            return self.centre + side * far, False
        inside, outside = points[last : last + 2]
        while (middle := (inside + outside) / 2) not in (inside, outside):
            above = self.log(np.array([middle]))[0] > floor
            inside, outside = (middle, outside) if above else (inside, middle)
        edge = simplest(inside, 4 * math.ulp(max(abs(inside), self.scale)))
        beyond = self.log(np.array([edge + side * self.scale * 1e-9]))[0]
        if not beyond < np.inf:
            raise InputError(
                f"The function is not a finite number beyond x = {edge:.6g}. Give its support."
            )
        return edge, beyond == -np.inf


def _far_peak(log: LogFunction, support: tuple[float, float]) -> np.ndarray:
    """Points about the mass of a function that underflowed everywhere on the first, coarse grid."""
    steps = 2.0 ** np.arange(-20.1, 40, 1 / _OCTAVE_STEPS)
    grid = np.r_[-steps[::-1], steps]
    grid = grid[(support[0] < grid) & (grid < support[1])]
    seen = np.isfinite(log(grid))
    if not seen.any():
        raise InputError(
            "The function is 0, or not a number, at every point tried. "
            "Give a breakpoint near each of its peaks."
        )
    return grid[np.convolve(seen, np.ones(3), "same") > 0]


def simplest(x: float, slack: float) -> float:
    """The shortest decimal within `slack` of x."""
    candidates = (0.0, *(float(f"{x:.{digits}e}") for digits in range(17)))
    return next(short for short in candidates if abs(short - x) <= slack)


def log_of(function: Callable[[Any], Any], is_log: bool) -> LogFunction:
    """The logarithm, on arrays, of a function of arrays or of single numbers."""

    def at(x: float) -> float:
        try:
            return float(function(x))
        except (OverflowError, ZeroDivisionError):
            return math.nan
        except (TypeError, ValueError) as error:
            raise InputError(
                f"The function fails at x = {x:.6g}: {error}. Is that outside its support?"
            ) from error

    @np.errstate(all="ignore")
    def log(x: np.ndarray) -> np.ndarray:
        try:
            values = np.asarray(function(x.copy()), dtype=float).reshape(x.shape)
        except (TypeError, ValueError):
            values = np.array([at(t) for t in x.tolist()])
        if is_log:
            return values
        if (values < -1e-14 * np.nanmax(values, initial=1)).any():
            raise InputError(
                f"The function is negative at x = {min(x[values < 0], key=abs):.6g}. "
                "If the density is 0 there, give its support."
            )
        return np.log(np.maximum(values, 0))

    return log
