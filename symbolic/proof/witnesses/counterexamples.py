"""Search a domain for a point at which a margin is certainly negative, and map where it is not."""

import math
import random
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from itertools import groupby, pairwise, product

import sympy as sp
from flint import acb, arb, fmpq

from symbvm.symbolic.balls import precision
from symbvm.symbolic.proof.evaluation.arithmetic import (
    agree,
    as_ball,
    fraction,
    halfway,
    is_finite,
    shown,
    sign_of,
    to_sympy,
)
from symbvm.symbolic.proof.evaluation.regions import Domain, landmarks_of
from symbvm.symbolic.proof.evaluation.values import (
    BINDERS,
    Point,
    can_evaluate,
    sharp_value,
    value_at,
)

_DECADES = 1000
_STEPS = 120
# Beyond the decades, points are tried at 2^(2^j) for these j. A logarithm may need them.
_TOWERS = (12, 16, 24, 64, 256, 4096)


class Search:
    """Random trials over many scales, and a descent from the closest calls among them."""

    def __init__(self, lesser: sp.Expr, greater: sp.Expr, domain: Domain) -> None:
        self.margin = margin = greater - lesser
        # An abstract function may stand on both sides, and cancel.
        has_values = can_evaluate(lesser) and can_evaluate(greater)
        self.sides, self.domain = (lesser, greater) if has_values else (sp.S.Zero, margin), domain
        # Quadrature is thousands of times dearer than a formula, and keeps to moderate values.
        self.is_dear = margin.has(*BINDERS)
        self.landmarks = landmarks_of(margin, *(sp.Tuple(*ends) for ends in domain.ranges.values()))
        self.passed = self.unclear = 0
        self._calls: list[tuple[tuple[arb, arb], Point]] = []

    def fails_at(self, point: Point) -> bool | None:
        with precision(128):
            if not self.domain.contains(point):
                return None
        sign = sign_of(sharp_value(self.margin, point))
        return None if sign is None or (sign < 0 and not self._has_sides(point)) else sign < 0

    def fails_beyond_rounding(self, point: Point) -> bool | None:
        """As `fails_at`, but sides that agree to many digits pass."""
        if (outcome := self.fails_at(point)) is not None:
            return outcome
        values = [sharp_value(side, point) for side in self.sides]
        return False if is_finite(values[0]) and agree(*values) else None

    def _has_sides(self, point: Point) -> bool:
        """The margin may have a value where the sides have none, as terms cancel in it."""
        values = [sharp_value(side, point) for side in self.sides]
        return any(map(is_finite, values)) and all(is_finite(v) or sign_of(v) for v in values)

    def unreal_point(self) -> Point | None:
        """A plain point at which a side is a complex number."""
        with precision(128):
            for point in [] if self.is_dear else self.domain.points(12, decades=1):
                values = (value_at(side, point, real=False) for side in self.sides)
                if any(isinstance(value, acb) and value.imag != 0 for value in values):
                    return point
        return None

    def far_out(self) -> Point | None:
        """Each symbol in turn beyond all the decades, with the others at a few plain values."""
        with precision(128):
            bases = [] if self.is_dear else list(self.domain.points(3))
            sizes = [
                arb((sign, way * 2**j)) for j in _TOWERS for way, sign in product((1, -1), repeat=2)
            ]
        points = ({**base, x: size} for size in sizes for base in bases for x in base)
        return next(filter(self.fails_at, points), None)

    def among(self, points: Iterable[Point]) -> Point | None:
        return next((self._simplest(point) for point in points if self.fails_at(point)), None)

    def sample(self, count: int, seed: int = 0, decades: float = _DECADES) -> Point | None:
        count, decades = (count // 40, 2.5) if self.is_dear else (count, decades)
        with precision(128):
            for point in self.domain.points(count, self.landmarks, decades, seed):
                if (call := self._call(point)) is not None:
                    if call[1] < 0:
                        return self._simplest(point)
                    self._calls.append(((call[0].mid(), call[1].mid()), point))
        return None

    def _call(self, point: Point) -> tuple[arb, arb] | None:
        """The margin relative to the size of its terms, and the margin itself."""
        terms = [value_at(term, point) for term in sp.Add.make_args(self.margin)]
        value = sum(terms[1:], terms[0])
        if sign_of(value) is None and not self.is_dear:
            value = sharp_value(self.margin, point, most_bits=512)
        if sign_of(value) == -1 and not self._has_sides(point):
            return None
        if not is_finite(value):
            self.unclear += sign_of(value) is None
            self.passed += sign_of(value) == 1
            return (arb(-1), arb(-1)) if sign_of(value) == -1 else None
        self.passed += 1
        if not sign_of(value):
            return None
        relative = as_ball(value) / sum(abs(as_ball(term)) for term in terms)
        return relative if relative.is_finite() else arb(1), as_ball(value)

    def descend(self, starts: int) -> Point | None:
        """Where the sides touch or fade the margin is least, so starts are taken at every rank."""
        rng = random.Random(0)
        with precision(128):
            for measure in () if self.is_dear else (0, 1):
                ranked = sorted(self._calls, key=lambda call: call[0][measure])
                ranks = {int(len(ranked) ** (i / starts)) - 1 for i in range(starts)}
                for sizes, point in (ranked[rank] for rank in sorted(ranks) if ranked):
                    if found := self._descend_from(point, sizes[measure], measure, rng):
                        return self._simplest(found)
        return None

    def _descend_from(
        self, point: Point, best: arb, measure: int, rng: random.Random
    ) -> Point | None:
        """Random steps, whose length grows on a success and shrinks on a failure."""
        # Waves call for steps of about 1, however far out the point is.
        length, direction, longest = 0.3, None, arb(rng.choice((1, math.inf)))
        for _ in range(_STEPS):
            direction = direction or [rng.gauss(0, 1) * (rng.random() < 0.8) for _ in point]
            trial = {
                symbol: self._moved(symbol, point, length * step, longest)
                for symbol, step in zip(point, direction, strict=True)
            }
            call = self._call(trial) if trial != point and self.domain.contains(trial) else None
            if call and call[1] < 0:
                return trial
            if call and call[measure].mid() < best:
                point, best, length = trial, call[measure].mid(), min(2 * length, 3)
            else:
                length, direction = 0.8 * length, None
        return None

    def _moved(self, symbol: sp.Symbol, point: Point, step: float, longest: arb) -> fmpq:
        x = point[symbol]
        gaps = [abs(as_ball(x - end)) for end in self.domain.ends(symbol, point) if is_finite(end)]
        scale = min(gap.mid() for gap in gaps) if gaps else abs(arb(x)) + 0.1
        moved = x + fraction((min(scale.mid(), longest) if scale != 0 else arb(0.1)) * step, 3)
        return fmpq(moved.round()) if symbol.is_integer else moved

    def _simplest(self, point: Point) -> Point:
        """The counterexample with each coordinate as plain as it can be."""
        for symbol in point:
            plain = [fmpq(1), fmpq(0), fmpq(2), *(fraction(point[symbol], n) for n in (1, 2, 4, 8))]
            trials = ({**point, symbol: value} for value in plain[3 * self.is_dear :])
            point = next((trial for trial in trials if self.fails_at(trial)), point)
        return point


def where_it_holds(
    domain: Domain,
    fails_at: Callable[[Point], bool | None],
    counterexample: Point,
    landmarks: Sequence[fmpq] = (),
    halvings: int = 14,
) -> str:
    """For a statement with one parameter, a sentence on the values at which it was seen to hold."""
    if len(domain.ranges) != 1 or not all(isinstance(x, fmpq) for x in counterexample.values()):
        return ""
    ((symbol, failure),) = counterexample.items()
    sizes = [fmpq(1, 100), fmpq(1, 10), fmpq(1, 2), *map(fmpq, (1, 2, 3, 5, 10, 100))]
    with precision(128):
        ends = [fraction(as_ball(end), 20) for end in domain.ends(symbol, {}) if is_finite(end)]
        grid = {failure, fmpq(0), *ends, *landmarks[:16], *sizes, *(-size for size in sizes)}
        grid |= {ends[0] + (ends[-1] - ends[0]) * i / 8 for i in range(8) if ends}
        grid = {x for x in grid if domain.allows(symbol, x, {})}

    def fails(x: fmpq) -> bool | None:
        return fails_at({symbol: x}) if domain.allows(symbol, x, {}) else None

    seen = [(x, outcome) for x in sorted(grid) if (outcome := fails(x)) is not None]
    runs = [(failed, [x for x, _ in run]) for failed, run in groupby(seen, key=lambda p: p[1])]
    if len(runs) == 1:
        return " It failed at every other value that was tried." if len(seen) > 4 else ""
    if len(runs) > 5:
        return ""
    edges = [
        _edge(fails, *((b[0], a[-1]) if failed else (a[-1], b[0])), symbol.is_integer, halvings)
        for (failed, a), (_, b) in pairwise(runs)
    ]
    spans = [
        _span(sp.latex(symbol), *pair)
        for (failed, _), pair in zip(runs, pairwise([None, *edges, None]), strict=True)
        if not failed
    ]
    return f" Among the values tried, it holds for {' and for '.join(spans)}."


Edge = tuple[str, bool]  # a boundary in LaTeX, and whether the statement holds on it


def _edge(
    fails: Callable[[fmpq], bool | None], good: fmpq, bad: fmpq, whole: bool, halvings: int
) -> Edge:
    """Bisect between a value that passes and one that fails, keeping to simple fractions."""
    for _ in range(halvings + min(max(good.height_bits(), bad.height_bits()), 2 * halvings)):
        if abs(good - bad) <= (1 if whole else max(abs(good), abs(bad)) / 2**halvings):
            break
        middle = _between(good, bad)
        if (outcome := fails(middle := fmpq(middle.floor()) if whole else middle)) is None:
            # Often a side has no value on the boundary itself.
            beside = [fails(middle + (end - middle) / 8) for end in (good, bad)]
            if beside == [False, True] and middle.q <= 12:
                return shown(middle), False
            break
        good, bad = (good, middle) if outcome else (middle, bad)
    if whole:
        return shown(good), True
    simplest, other = sorted((good, bad), key=lambda x: x.q)
    is_plain = simplest.q <= 12 and abs(simplest) <= 10**4 and abs(good - bad) < 1
    if is_plain and fails(simplest + (other - simplest) / 16) == (other == bad):
        return shown(simplest), simplest == good
    digits = next((n for n in (4, 3, 2) if abs(good - bad) * 10 ** (n - 1) < abs(good)), 1)
    return rf"\text{{about }} {shown(arb(good + bad) / 2, digits)}", False


def _between(a: fmpq, b: fmpq) -> fmpq:
    low, high = sorted((a, b))
    centre = Fraction(to_sympy(halfway(low, high)))
    near = (fmpq(*centre.limit_denominator(q).as_integer_ratio()) for q in (1, 2, 4, 12))
    return next((x for x in near if low < x < high and high - low < 4), halfway(low, high))


def _span(name: str, start: Edge | None, stop: Edge | None) -> str:
    if start and start == stop and start[1]:
        return f"${name} = {start[0]}$"
    below, above = (r"\le" if edge and edge[1] else "<" for edge in (start, stop))
    if start and stop:
        return f"${start[0]} {below} {name} {above} {stop[0]}$"
    if stop:
        return f"${name} {above} {stop[0]}$"
    assert start
    return rf"${name} \ge {start[0]}$" if start[1] else f"${name} > {start[0]}$"
