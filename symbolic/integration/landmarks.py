"""Find where a formula has its features, however narrow or far away.

A scan of the formula's values can miss a peak. But an elementary function changes character only
where its argument is 0 or turns round, so those points of every argument are found instead, the
innermost first.
"""

import itertools
import math
from bisect import bisect_left
from collections.abc import Iterator
from fractions import Fraction

import numpy as np
import sympy as sp
from flint import arb

from symbvm.errors import InputError
from symbvm.symbolic.balls import Ball, Unresolved, ball, precision
from symbvm.symbolic.formulas.evaluation import LogAbs, X, ball_function, log_abs
from symbvm.symbolic.integration.mesh import End, Landmark, interior, mesh
from symbvm.symbolic.integration.quadrature import MAX_DIGITS
from symbvm.symbolic.integration.roots import COARSE_BITS, Scan, polynomial, turns, waves, zeros

MAX_NARROW_TURNS = 600
_SAMPLED_TURNS = 32  # of a wave. If they are broad, subdivision will find the rest.
_MAX_SCALE_BITS = 25_000
_BROAD = 1024  # times the narrowest width at the same point


def landmarks(formula: sp.Expr, lower: End, upper: End) -> list[Landmark]:
    """The features of an elementary formula on an interval."""
    ends = [end for end in (lower, upper) if isinstance(end, Fraction)]
    calm = calm_landmarks(formula, lower, upper) if waves(formula) else []
    widths: dict[Fraction, End] = dict.fromkeys(ends, math.inf)
    widths |= {x: width for x, width, _ in reversed(calm)}  # the narrowest at each point
    broad = [mark for mark in calm if mark.width > widths[mark.position]]
    for argument, relative in dict.fromkeys(_arguments(formula)):
        scan = Scan(lower, upper, list(widths))
        if waves(argument):
            found = _wave_features(formula, argument, relative, scan, _spread(lower, upper, calm))
        else:
            found = _features(argument, relative, scan)
        found |= {end: _width(argument, end, bool(relative)) for end in ends}
        for point, width in found.items():
            widths[point], wider = sorted((width, widths.get(point, math.inf)))
            # A faint, broad component can hold much of the mass, far beyond a narrow one.
            if _BROAD * widths[point] < wider < math.inf:
                broad.append(Landmark(point, wider, True))
    logarithm = log_abs(formula)
    marks = [
        Landmark(point, width, point not in ends and _around(logarithm, point).is_finite())
        for point, width in widths.items()
    ]
    return sorted({*marks, *(mark for mark in broad if _is_felt(logarithm, mark, lower, upper))})


def _is_felt(logarithm: sp.Expr, mark: Landmark, lower: End, upper: End) -> bool:
    """Whether anything is left of the formula a width away."""
    sides = (mark.position + side * Fraction(mark.width) for side in (-1, 1))
    return not all(_around(logarithm, x) < -_MAX_SCALE_BITS for x in sides if lower < x < upper)


def touches_zero(formula: sp.Expr, point: Fraction) -> bool:
    """Whether the formula is 0 at a landmark, as nearly as its position is known."""
    value = _around(formula, point)
    return bool(value.is_finite() and 0 in value)


def _features(argument: sp.Expr, relative: bool | None, scan: Scan) -> dict[Fraction, End]:
    """The width at each turn and zero of an argument; infinite where it is singular."""
    turning = turns(argument, scan)
    crossing = (
        [] if relative is None else zeros(argument, scan._replace(near=[*scan.near, *turning]))
    )
    singular = {x for x in turning if _is_singular(argument, x, bool(relative))}
    singular.update(crossing if relative else ())
    return {
        x: math.inf if x in singular else _width(argument, x, bool(relative))
        for x in (*turning, *crossing)
    }


def calm_landmarks(formula: sp.Expr, lower: End, upper: End) -> list[Landmark]:
    """Those of the formula with its waves held still, which shape their envelope."""
    try:
        return landmarks(
            formula.xreplace(dict.fromkeys(waves(formula), sp.Rational(2, 7))), lower, upper
        )
    except InputError:  # it is not real at that value
        return []


def _spread(lower: End, upper: End, marks: list[Landmark]) -> list[Fraction]:
    """The mesh, continued far into each tail."""
    points = mesh(lower, upper, marks)
    steps = [(points[-1] - points[0]) * Fraction(2 ** (k / 4)) for k in range(-8, 80)]
    tails = [x for step in steps for x in (points[0] - step, points[-1] + step)]
    return sorted([*points, *(x for x in tails if lower < x < upper)])


def _wave_features(
    formula: sp.Expr, argument: sp.Expr, relative: bool | None, scan: Scan, points: list[Fraction]
) -> dict[Fraction, End]:
    """Those in the bulk; or if they are narrow, all that could matter at any precision."""
    heights = _envelope(formula, points, interior(scan.lower, scan.upper))
    scan = scan._replace(centre=float(points[heights.argmax()]), most=_SAMPLED_TURNS)
    found = _features(argument, relative, scan)
    narrow = _narrow(found, sorted(turns(argument, scan)))
    if relative is not False:  # the sides of a power's valley show from afar
        narrow = [x for x in narrow if not _is_valley(formula, x, Fraction(found[x]))]
    if not narrow:
        return found
    crest = max(narrow, key=lambda x: abs(_around(formula, x)).mid())
    heights = _envelope(formula, points, crest)
    seen = np.flatnonzero(heights >= heights.max() - (MAX_DIGITS + 20) * math.log(10))
    start, stop = points[max(seen[0] - 1, 0)], points[min(seen[-1] + 1, len(points) - 1)]
    whole = Scan(start, stop, scan.near, scan.centre, 2 * MAX_NARROW_TURNS)
    if len(turns(argument, whole)) > MAX_NARROW_TURNS:
        raise Unresolved(f"The formula has over {MAX_NARROW_TURNS // 2} narrow periodic peaks.")
    return found | _features(argument, relative, whole)


def _narrow(widths: dict[Fraction, End], turning: list[Fraction]) -> list[Fraction]:
    """The features that fill little of the interval between the turns about them.

    A steep zero is a peak only with the exponential tails of 1/cosh, which show from further off.
    """
    narrow = []
    for x, width in widths.items():
        place = bisect_left(turning, x)
        around = turning[max(place - 1, 0) : place + 2]
        gap = max((b - a for a, b in itertools.pairwise(around)), default=0)
        if width < gap / (16 if x in around else 128):
            narrow.append(x)
    return narrow


def _envelope(formula: sp.Expr, points: list[Fraction], phase: Fraction) -> np.ndarray:
    """log|formula| at each point, with every wave held at its value at x = `phase`."""
    names = {wave: sp.Symbol(f"wave{k}") for k, wave in enumerate(waves(formula))}
    height = ball_function(log_abs(formula.xreplace(names)), X, *names.values())
    with precision(2 * COARSE_BITS):
        held = [_around(wave, phase) for wave in names]
        heights = [float(height(ball(x), *held)) for x in points]
    return np.nan_to_num(heights, nan=-np.inf, neginf=-np.inf)


def _is_valley(formula: sp.Expr, point: Fraction, width: Fraction) -> bool:
    return bool(abs(_around(formula, point)) < abs(_around(formula, point + width)))


def _around(formula: sp.Expr, point: Fraction) -> Ball:
    """The formula on a ball as wide as the error of a turning point."""
    with precision(2 * COARSE_BITS):
        slack = (abs(ball(point)) + arb(2) ** -2000) * arb(2) ** (8 - COARSE_BITS)
        return ball_function(formula)(ball(point) + arb(0, slack.upper()))


def _arguments(formula: sp.Expr) -> Iterator[tuple[sp.Expr, bool | None]]:
    """Each argument, and whether its relative change matters, as a base's does, or its absolute.

    The logarithm of a product counts too, with None: its zeros mean nothing.
    """
    for node in sp.postorder_traversal(formula):
        varying = [part for part in node.args if part.has_free(X)]
        if node.is_Mul or node.is_Pow:
            yield from ((part, True) for part in varying if part.is_Add or node.is_Pow)
            if len(varying) > 1:
                yield log_abs(node), None
        elif varying and not node.is_Add:
            yield varying[0], isinstance(node, sp.log | LogAbs)
    if formula.is_Add and (polynomial(formula) is not None or not formula.is_positive):
        yield formula, True


def _is_singular(argument: sp.Expr, point: Fraction, relative: bool) -> bool:
    """Whether a turning point that bisection found may be a pole, or a double zero of a base."""
    value = _around(argument, point)
    return polynomial(argument) is None and (not value.is_finite() or (relative and 0 in value))


def _width(argument: sp.Expr, point: Fraction, relative: bool) -> End:
    """Roughly, the distance over which the argument changes by 1 or by its own size."""
    f = ball_function(argument)
    with precision(1024):
        value = f(ball(point))
        if not value.is_finite() or (relative and value.contains(0)):
            return math.inf
        level = abs(value) if relative else arb(1)

        def changed(exponent: int) -> bool:
            step: Ball = arb(2) ** exponent
            with precision(COARSE_BITS + max(1024, -exponent)):
                return any(abs(f(ball(point) + side) - value) > level for side in (step, -step))

        direction, exponent = -1 if changed(0) else 1, 0
        while abs(exponent) < _MAX_SCALE_BITS:
            following = exponent + direction * (1 + abs(exponent) // 32)
            if changed(following) == (direction > 0):
                return Fraction(2) ** min(exponent, following)
            exponent = following
    return math.inf
