"""Integrals and series of arbitrary formulas, in balls whose radius is an estimate and no bound.

The rule is the double exponential one of Takahasi and Mori (1974), which copes with singular ends
and heavy tails. Balls never underflow, so a far peak shows itself and is then closed in on.
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import pairwise

from flint import arb, ctx, fmpq

from symbvm.symbolic.proof.evaluation.arithmetic import (
    NAN,
    Infinity,
    Value,
    as_ball,
    fraction,
    is_finite,
    joined,
    sign_of,
    whole,
)

Function = Callable[[Value], Value]

TOLERANCE = 1e-11  # between two rules, relative to the integral of the absolute value
_NEGLIGIBLE = 1e-16
_LEVELS = 6
_REACH = 9  # the last node is at about exp(±6000)
_SPLITS = 5
_MOST_TERMS = 3000
_HALF = fmpq(1, 2)


def integral(
    f: Function, low: Value, high: Value, switches: Sequence[Function] = (), rates: Sequence = ()
) -> Value:
    """The range is cut at the zeros of `switches`. `rates` are the frequencies of any waves."""
    order = 0 if low == high else sign_of(high + -low)
    if not order:
        return NAN if order is None else fmpq(0)
    if order < 0:
        return -integral(f, high, low, switches, rates)
    cuts = {fraction(root) for switch in switches for root in _zeros(switch, low, high)}
    if not (cuts or is_finite(low) or is_finite(high)):
        cuts = {fmpq(0)}
    result: Value = fmpq(0)
    for a, b in pairwise([low, *sorted(cuts), high]):
        waves = [rate for rate in rates if rate] if not (is_finite(a) and is_finite(b)) else []
        piece = _adaptive(f, a, b, 0 if waves else _SPLITS)
        piece = _oscillating(f, a, b, waves) if waves and _is_unknown(piece) else piece
        result = joined(result, piece)
        if _is_unknown(result):
            return NAN
    return result


def _is_unknown(x: Value) -> bool:
    return not (is_finite(x) or isinstance(x, Infinity))


def _zeros(g: Function, low: Value, high: Value) -> list[Value]:
    """The changes of sign inside the range that a grid shows."""
    if is_finite(low) and is_finite(high):
        a, b = fraction(as_ball(low)), fraction(as_ball(high))
        shares = [fmpq(1, 2**40), *(fmpq(i, 48) for i in range(1, 48)), 1 - fmpq(1, 2**40)]
        grid = [a + (b - a) * share for share in shares]
    else:
        start = next((fraction(as_ball(end)) for end in (low, high) if is_finite(end)), fmpq(0))
        steps = [fmpq(2) ** j for j in (-40, *range(-3, 7), 40)]
        grid = sorted([start, *(start + side * step for step in steps for side in (1, -1))])
    inside = [x for x in grid if sign_of(x + -low) == sign_of(high + -x) == 1]
    values = [(x, g(x)) for x in inside]
    signs = [(x, sign_of(value)) for x, value in values]
    zeros = [x for x, value in values if is_finite(value) and as_ball(value).contains(0)]
    zeros += [_root(g, a, b) for (a, s), (b, t) in pairwise(signs) if s and t and s != t]
    return zeros if len(zeros) < 30 else []


def _root(g: Function, a: fmpq, b: fmpq) -> Value:
    at_a, at_b = g(a), g(b)
    if isinstance(at_a, fmpq) and isinstance(at_b, fmpq):
        secant = a - at_a * (b - a) / (at_b - at_a)
        if g(secant) == 0:
            return secant
    for _ in range(ctx.prec + 40):
        middle = (a + b) / 2
        if not (sign := sign_of(g(middle))):
            break
        a, b = (middle, b) if sign == sign_of(at_a) else (a, middle)
    return middle


def _adaptive(f: Function, low: Value, high: Value, splits: int) -> Value:
    value, peak = _double_exponential(f, low, high)
    if not _is_unknown(value) or not splits or peak is None:
        return value
    first = _adaptive(f, low, peak, splits - 1)
    return NAN if _is_unknown(first) else joined(first, _adaptive(f, peak, high, splits - 1))


@lru_cache(maxsize=20_000)
def _node(t: float, bounded: bool, bits: int) -> tuple[arb, arb]:
    """The distance from the nearer finite end, as a share of any finite range, and the weight."""
    grown, speed = (arb.pi() / 2 * arb(t).sinh()).exp(), arb.pi() / 2 * arb(t).cosh()
    if not bounded:
        return grown.mid(), grown * speed
    share = 1 / (1 + grown.max(1 / grown) ** 2)
    return share.mid(), 2 * speed * share * (1 - share)


def _double_exponential(f: Function, low: Value, high: Value) -> tuple[Value, Value]:
    """The integral or NaN, and the node that contributes the most."""
    bounded = is_finite(low) and is_finite(high)
    a, b = as_ball(low), as_ball(high)
    width = b - a if bounded else arb(1)
    terms: dict[float, tuple[Value, arb]] = {}

    def term(t: float) -> Value:
        distance, weight = _node(t, bounded, ctx.prec)
        from_low = t < 0 if bounded else is_finite(low)
        x = a + width * distance if from_low else b - width * distance
        terms[t] = (as_ball(f(x)) * weight * width, x)
        return terms[t][0]

    # Walk outwards until the terms are negligible, or until rounding hides the integrand.
    if not (scale := abs(term(0))).is_finite():
        return NAN, None
    reach, lost, divergent = {}, arb(0), []
    for side in (-1, 1):
        seen = [terms[0][0]]
        for step in range(1, 2 * _REACH + 1):
            value = term(side * step / 2)
            if not value.is_finite() or value.rad() > 1e-3 * max(scale, abs(value).mid()):
                del terms[side * step / 2]
                break
            seen.append(value)
            scale = scale.max(abs(value)).upper()
            if step > 5 and abs(value) <= _NEGLIGIBLE * scale:
                break
        if len(seen) > 3 and _keeps_growing(seen[-3:]):
            divergent.append(Infinity(sign_of(seen[-1]) or 0))
        reach[side], lost = (len(seen) - 1) / 2, lost + abs(seen[-1])
    if divergent:
        return joined(divergent[0], divergent[-1]), None
    if not lost <= 1e-5 * scale:
        return NAN, None
    previous = NAN
    for level in range(1, _LEVELS + 1):
        count = 2**level
        for i in range(int(-reach[-1] * count), int(reach[1] * count) + 1):
            if i / count not in terms and not term(i / count).is_finite():
                return NAN, None
        value = sum(each for each, _ in terms.values()) / count
        size = sum(abs(each) for each, _ in terms.values()) / count
        change, previous = abs(value - previous), value
        if level > 2 and change.mid() <= TOLERANCE * size + lost:
            return _blurred(value, change + 4 * lost + _NEGLIGIBLE * size), None
    return NAN, fraction(max(terms.values(), key=lambda pair: abs(pair[0]).mid())[1])


def _keeps_growing(terms: Sequence[Value]) -> bool:
    """In this rule the terms of 1/(x log x) are nearly level, and those of 1/x grow."""
    steady = len({sign_of(term.real) for term in terms}) == 1 and sign_of(terms[0].real)
    return bool(steady) and all(abs(b) > 0.98 * abs(a) for a, b in pairwise(terms))


def _blurred(value: Value, error: arb) -> Value:
    noise = arb(0, error.upper())
    return value + (noise if isinstance(value, arb) else type(value)(noise, noise))


def _fading(x: Value, centre: Value, width: Value) -> arb:
    """A smooth step from 1 to 0. It cuts off a wave to within exp(-(frequency·width)²/4)."""
    return (as_ball(x - centre) / width).erfc() / 2


def _oscillating(f: Function, low: Value, high: Value, rates: Sequence[float]) -> Value:
    """A wave that dies slowly, as sin(x)/x does: two smooth cut-offs must give the same value."""
    start, side = (as_ball(low), 1) if is_finite(low) else (as_ball(high), -1)
    width = fraction(12 / min(rates), 3)
    far, farther = (
        max(abs(as_ball(f(start + side * width * k * 2**j))).mid() for k in range(1, 8))
        for j in (20, 40)
    )
    if farther >= 0.5 * far > 0:
        return Infinity(0)
    if not farther < 0.5 * far or max(rates) > 12 * min(rates):
        return NAN

    def cut_off(centre: fmpq) -> Value:
        def faded(u: Value) -> Value:
            return f(start + side * u) * _fading(u, centre, width)

        cuts = [(centre + 6 * width) * i / 4 for i in range(5)]
        return sum(_adaptive(faded, a, b, 2) for a, b in pairwise(cuts))

    def beyond(centre: fmpq, nodes: int) -> Value:
        """What the cut-off leaves out: the integral of f averaged over a Gaussian window."""
        steps = [fmpq(6 * i, nodes) for i in range(1 - nodes, nodes)]
        window = [(width * z, arb(-z * z).exp() * 6 / nodes / arb.pi().sqrt()) for z in steps]

        def average(u: Value) -> Value:
            return sum(as_ball(f(start + side * (u + shift))) * weight for shift, weight in window)

        return _adaptive(average, centre, Infinity(1), 0)

    def settled(near: Value, longer: Value) -> Value:
        change = abs(as_ball(near) - as_ball(longer))
        is_settled = change < 1e-8 * abs(as_ball(longer)) + 1e-10 * far
        return _blurred(as_ball(longer), change) if is_settled else NAN

    near, longer = cut_off(6 * width), cut_off(9 * width)
    if is_finite(value := settled(near, longer)):
        return value
    # The wave's mean is not 0, as in sin²(x)/x².
    nodes = round(50 * max(rates) / min(rates))
    return settled(near + beyond(6 * width, nodes), longer + beyond(9 * width, nodes + 13))


def total(term: Function, low: Value, high: Value, switches: Sequence[Function] = ()) -> Value:
    """A sum over whole numbers. As in SymPy, one from a to b < a is minus that from b+1 to a-1.

    A series is cut at the last zero of the `switches`, where its terms may have a remote peak.
    """
    if is_finite(low) and is_finite(high):
        if (count := whole(high - low)) is None or abs(count) > 2**64:
            return NAN
        if count < -1:
            return -total(term, high + 1, low - 1)
        if count > _MOST_TERMS:
            middle = count // 2
            return _smooth_sum(lambda k: term(low + k), middle + _HALF) + _smooth_sum(
                lambda k: term(high - k), count - middle - _HALF
            )
        return sum((term(low + i) for i in range(count + 1)), fmpq(0))
    if is_finite(low) and (peaks := [x for g in switches for x in _zeros(g, low + 50, high)]):
        cut = fmpq(max(peaks).floor())
        return joined(total(term, low, cut), total(term, cut + 1, high))
    if is_finite(low):
        return _series(lambda k: term(low + k)) if high == Infinity(1) else NAN
    top = high if is_finite(high) else fmpq(-1)
    return joined(_series(lambda k: term(top - k)), total(term, top + 1, high, switches))


def product(factor: Function, low: Value, high: Value) -> Value:
    if not (is_finite(low) and is_finite(high)):
        return as_ball(total(lambda k: as_ball(factor(k)).log(), low, high)).exp()
    if (count := whole(high - low)) is None or not -2 < count < _MOST_TERMS:
        return NAN
    return math.prod((factor(low + i) for i in range(count + 1)), start=fmpq(1))


def _series(term: Function) -> Value:
    """The sum from 0. A smooth cut-off sums one that alternates."""
    first = [term(fmpq(k)) for k in range(100)]
    if poles := [each for each in first if not is_finite(each)]:
        return sum(poles[1:], poles[0])
    terms = list(map(as_ball, first))
    size = sum(map(abs, terms))
    far, farther = ([as_ball(term(fmpq(2**j + k))) for k in range(4)] for j in (16, 32))
    if all(each.is_finite() for each in far + farther):
        before, after = (max(abs(each).mid() for each in row) for row in (far, farther))
        if after > 0.9 * before:
            signs = {sign_of(each) for each in farther}
            return Infinity(1 if signs == {1} else -1 if signs == {-1} else 0)
    if all(abs(each) <= 1e-25 * size for each in terms[-8:] + far):
        return _blurred(sum(terms), 1e-20 * size)
    near, longer = _faded_sum(terms, 50), _faded_sum(terms, 65)
    if abs(near - longer) <= TOLERANCE * sum(map(abs, terms[:50])):
        return _blurred(longer, abs(near - longer) + _NEGLIGIBLE * size)
    return _smooth_sum(term, Infinity(1))


def _faded_sum(terms: Sequence[Value], centre: int) -> Value:
    return sum(each * _fading(fmpq(k), centre, 5) for k, each in enumerate(terms))


def _smooth_sum(term: Function, stop: Value) -> Value:
    """The sum from 0 to `stop`. By Poisson's formula, a smooth cut-off leaves an integral."""
    terms = [as_ball(term(fmpq(k))) for k in range(100)]
    between = as_ball(term(98 + _HALF))
    if not abs(between * between - terms[98] * terms[99]) <= 0.1 * abs(between * between):
        return NAN  # The terms are not those of a smooth function.
    blend = integral(lambda x: term(x) * _fading(65, x, 5), fmpq(30), fmpq(100))
    return _faded_sum(terms, 65) + blend + integral(term, fmpq(100), stop)
