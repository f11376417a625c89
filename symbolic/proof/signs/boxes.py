"""A formula on a box with constant ends, and the ways of cutting it up."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

import sympy as sp

from symbvm.symbolic.proof.evaluation.arithmetic import sign_of
from symbvm.symbolic.proof.evaluation.intervals import Interval, between, bounds
from symbvm.symbolic.proof.evaluation.regions import Domain, Range
from symbvm.symbolic.proof.evaluation.values import Point, value_at

LINE: Range = (-sp.oo, sp.oo)
HALF_LINE: Range = (sp.S.Zero, sp.oo)
UNIT: Range = (sp.S.Zero, sp.S.One)
_SAMPLES = 24


class Coordinate(sp.Symbol):
    """A variable that carries its own range, so that a formula alone says where it is claimed."""

    ends: Range
    slot: int

    @property
    def low(self) -> sp.Expr:
        return self.ends[0]

    @property
    def high(self) -> sp.Expr:
        return self.ends[1]


@cache
def coordinate(slot: int, ends: Range) -> Coordinate:
    """SymPy is told that it is positive if the inside of its range is."""
    sign = {"positive": True} if ends[0].is_nonnegative else {"real": True}
    made = Coordinate(f"t{slot}[{ends[0]}, {ends[1]}]", **sign)
    made.ends, made.slot = ends, slot
    return made


def spanning(slot: int, low: sp.Expr, high: sp.Expr) -> sp.Expr:
    """A formula that runs from `low` to `high` as the coordinate in `slot` runs over its range."""
    if low.is_number and high.is_number:
        return -coordinate(slot, (-high, -low)) if high <= 0 else coordinate(slot, (low, high))
    if low is -sp.oo or high is sp.oo:
        step = coordinate(slot, HALF_LINE)
        return low + step if high is sp.oo else high - step
    if low == -high:
        return high * coordinate(slot, (-sp.S.One, sp.S.One))
    return low + (high - low) * coordinate(slot, UNIT)


def on_a_box(formula: sp.Expr, ranges: Mapping[sp.Symbol, Range]) -> sp.Expr:
    chart: dict[sp.Symbol, sp.Expr] = {}
    for slot, (symbol, ends) in enumerate(ranges.items()):
        low, high = (end.xreplace(chart) for end in ends)
        chart[symbol] = low if low == high else spanning(slot, low, high)
    return formula.xreplace(chart)


def variables(f: sp.Basic) -> list[Coordinate]:
    return sorted(f.free_symbols, key=lambda x: x.slot)


def ranges_of(f: sp.Basic) -> dict[sp.Symbol, Range]:
    return {x: x.ends for x in variables(f)}


def image(f: sp.Expr) -> Interval:
    return bounds(f, {x: between(*x.ends) for x in f.free_symbols})


@lru_cache(maxsize=1024)
def _samples(coordinates: tuple[Coordinate, ...]) -> Sequence[Point]:
    points = Domain({x: x.ends for x in coordinates}).points(2 * _SAMPLES, decades=2)
    inner = (p for p in points if not any(p[x] in Domain({x: x.ends}).ends(x, p) for x in p))
    return list(inner)[: _SAMPLES * len(coordinates) or 1]


def samples(f: sp.Basic) -> Sequence[Point]:
    """Points inside the box. They only steer the search for a proof."""
    return _samples(tuple(variables(f)))


@lru_cache(maxsize=8192)
def signs_seen(f: sp.Expr) -> frozenset[int]:
    return frozenset(sign for point in samples(f) if (sign := sign_of(value_at(f, point))))


@dataclass(frozen=True)
class Cut:
    """The box parted where `x` equals `at`.

    Where `at` strays from the range of x, the two parts cover more than the box, which is harmless.
    """

    x: Coordinate
    at: sp.Expr

    @cached_property
    def places(self) -> set[tuple[int | None, ...]]:
        gaps = (self.at - self.x.low, self.x.high - self.at)
        return {tuple(sign_of(value_at(g, p)) for g in gaps) for p in samples(self.at)}

    @property
    def is_inside(self) -> bool:
        return self.places == {(1, 1)}

    @property
    def meets_box(self) -> bool:
        return (1, 1) in self.places

    def parts(self, f: sp.Expr) -> Iterator[sp.Expr]:
        for ends in ((self.at, self.x.high), (self.x.low, self.at)):
            yield f.xreplace({self.x: spanning(self.x.slot, *ends)})


def faces(f: sp.Expr) -> Iterator[sp.Expr]:
    for x in variables(f):
        yield from (f.xreplace({x: end}) for end in x.ends if end.is_finite)
