"""Minima and roots over an interval, certified by bisection in balls."""

import heapq
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import arb

from symbvm.checks.engine.findings import Finding, Method
from symbvm.errors import InputError

BallFunction = Callable[[arb], arb]


@dataclass(frozen=True)
class Minimum:
    """A function is at least `floor` throughout an interval, and takes `value` at `where`."""

    floor: arb
    value: arb
    where: float


def minimum_on(
    function: BallFunction,
    low: float,
    high: float,
    *,
    accuracy: float = 0.05,
    budget: int = 20_000,
) -> Minimum:
    """Bound the minimum over [low, high] to a relative `accuracy`, by branch and bound.

    `function` maps a ball to a ball that holds its image. The ends are read as exact binary floats.
    """
    if not -np.inf < low <= high < np.inf:
        raise InputError(f"Branch and bound needs a finite interval, not [{low}, {high}].")

    def cell(left: float, right: float) -> tuple[arb, float, float]:
        image = function(arb(left).union(arb(right)))
        return image.lower() if image.is_finite() else arb.neg_inf(), left, right

    def sample(x: float) -> tuple[arb, float, arb]:
        value = function(arb(x))
        return value.upper() if value.is_finite() else arb.pos_inf(), x, value

    best, cells = min(sample(low), sample(high)), [cell(low, high)]
    for _ in range(budget):
        floor, left, right = cells[0]
        middle = (left + right) / 2
        settled = best[0].is_finite() and best[0] - floor <= accuracy * abs(best[0])
        if settled or not left < middle < right:
            break
        best = min(best, sample(middle))
        heapq.heapreplace(cells, cell(left, middle))
        heapq.heappush(cells, cell(middle, right))
    return Minimum(cells[0][0], best[2], best[1])


def nonnegative_on(
    label: str, margin: BallFunction, low: float, high: float, **options: Any
) -> Finding:
    """That `margin` ≥ 0 throughout [low, high], or a certified point where it is negative.

    A margin that touches zero cannot be decided this way. `options` go to `minimum_on`.
    """
    found = minimum_on(margin, low, high, **options)
    if any(margin(arb(x)) < found.floor for x in np.linspace(low, high, 33).tolist()):
        raise InputError(
            "The margin's value on a ball misses its values inside it. Use Arb's own functions, "
            "such as x.cos(), and do not branch on x."
        )
    holds = True if found.floor >= 0 else False if found.value < 0 else None
    detail = (
        f"On [{low:g}, {high:g}] the margin is at least {float(found.floor):.4g}; "
        f"it is {found.value.str(6)} at {found.where:.6g}."
    )
    return Finding(label, holds, Method.ENCLOSURE, detail)


def isolate_roots(
    function: BallFunction, slope: BallFunction, low: float, high: float, width: float = 1e-9
) -> list[tuple[arb, bool]] | None:
    """Every root in [low, high], in order: a ball that holds it, and whether the function rises.

    None if a root may be multiple, or lies on a point of bisection.
    """
    roots, cells = [], [(low, high)]
    while cells:
        left, right = cells.pop()
        ball, middle = arb(left).union(arb(right)), (left + right) / 2
        gradient = slope(ball)
        image = function(arb(middle)) + gradient * (ball - middle)
        ends = function(arb(left)) * function(arb(right))
        # Comparisons of balls are true only when certain.
        if image != 0 or (gradient != 0 and ends > 0):
            continue
        if right - left > width:
            cells += [(middle, right), (left, middle)]
        elif gradient != 0 and ends < 0:
            roots.append((ball, gradient > 0))
        else:
            return None
    return roots
