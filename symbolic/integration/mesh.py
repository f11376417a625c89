"""Landmarks, and the points between which an integrand can hide no feature."""

import itertools
import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import NamedTuple

from symbvm.symbolic.balls import Number, rational

End = Fraction | float  # a float only if infinite
LINE = (-math.inf, math.inf)


class Landmark(NamedTuple):
    """A peak, kink or other feature, with the distance over which the integrand changes there.

    A `smooth` one is no kink, pole or zero, so a panel need only end near it.
    """

    position: Fraction
    width: End = math.inf
    smooth: bool = False

    def shifted(self, distance: Number) -> "Landmark":
        return self._replace(position=self.position + rational(distance))


def as_end(limit: Number) -> End:
    """A limit of integration: exact, or infinite."""
    if not isinstance(limit, str | Fraction) and math.isinf(limit):
        return float(limit)
    return rational(limit)


def interior(lower: End, upper: End) -> Fraction:
    """A point of the interval, off its centre so as to miss a zero put there by symmetry."""
    if isinstance(lower, Fraction) and isinstance(upper, Fraction):
        return lower + (upper - lower) * Fraction(408, 985)
    if isinstance(lower, Fraction):
        return lower + Fraction(408, 985)
    return (upper if isinstance(upper, Fraction) else Fraction(0)) - Fraction(408, 985)


def mesh(lower: End, upper: End, landmarks: Iterable[Landmark]) -> list[Fraction]:
    """Points of the interval that are close together at each landmark and spread out from it."""
    marks = list(landmarks)
    if all(mark.width == math.inf for mark in marks):
        marks.append(Landmark(Fraction(0), Fraction(1)))
    sized = [(mark.position, rational(mark.width)) for mark in marks if mark.width != math.inf]
    anchors = _anchors(lower, upper, marks)

    # The least over all landmarks of width plus distance, by one sweep each way.
    nearest: dict[Fraction, End] = dict.fromkeys(anchors, math.inf)
    for position, width in sized:
        nearest[position] = min(width, nearest.get(position, math.inf))
    line = sorted(nearest)
    for a, b in (*itertools.pairwise(line), *itertools.pairwise(reversed(line))):
        if nearest[a] != math.inf:
            nearest[b] = min(nearest[b], nearest[a] + abs(b - a))

    def steps(point: Fraction, limit: Fraction) -> Iterator[Fraction]:
        step = 4 * Fraction(nearest[point])
        while step < abs(limit):
            yield point + (step if limit > 0 else -step)
            step *= 4

    points = set(anchors)
    for left, right in itertools.pairwise(anchors):
        points.update(steps(left, (right - left) / 2), steps(right, (left - right) / 2))
    for end, point, sign in ((lower, anchors[0], -1), (upper, anchors[-1], 1)):
        if isinstance(end, float):
            furthest = max(width + abs(position - point) for position, width in sized)
            points.update(steps(point, 5 * sign * furthest))
    return sorted(points)


def _anchors(lower: End, upper: End, marks: list[Landmark]) -> list[Fraction]:
    """The finite ends and the landmarks, less any smooth one within two widths of another."""
    inside = [mark for mark in marks if lower < mark.position < upper]
    ends = {end for end in (lower, upper) if isinstance(end, Fraction)}
    anchors = sorted(ends | {mark.position for mark in inside if not mark.smooth})
    for mark in sorted((mark for mark in inside if mark.smooth), key=lambda mark: mark.width):
        place = bisect_left(anchors, mark.position)
        beside = anchors[max(place - 1, 0) : place + 1]
        if all(abs(mark.position - anchor) > 2 * mark.width for anchor in beside):
            anchors.insert(place, mark.position)
    return anchors
