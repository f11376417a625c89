"""A search for a counterexample over the whole domain of a statement, its extremes included.

Every domain is the image of a unit cube. The search tries corners of the cube, then points whose
coordinates are often at an end, and then moves downhill from the closest calls.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple, Protocol

import numpy as np

from symbvm.checks.engine.findings import Finding, Method

AT_AN_END = 0.4  # the chance that a drawn coordinate is put at one end of its range
DESCENTS = 3  # how many of the closest calls are refined


class Range(Protocol):
    """The values of one variable, as the image of `size` numbers between 0 and 1."""

    @property
    def size(self) -> int: ...

    def at(self, unit: np.ndarray) -> Any: ...


@dataclass(frozen=True)
class Between:
    """The interval from `low` to `high`."""

    low: float
    high: float
    size = 1

    def at(self, unit: np.ndarray) -> float:
        return float((1 - unit[0]) * self.low + unit[0] * self.high)


@dataclass(frozen=True)
class Scales:
    """Every order of magnitude from `low` to `high`, with either sign if `signed`."""

    low: float
    high: float
    signed: bool = False

    @property
    def size(self) -> int:
        return 1 + self.signed

    def at(self, unit: np.ndarray) -> float:
        magnitude = float(self.low ** (1 - unit[0]) * self.high ** unit[0])
        return -magnitude if self.signed and unit[1] < 0.5 else magnitude


@dataclass(frozen=True)
class OneOf:
    """Any of the `choices`, such as `range(1, 9)` or some named laws."""

    choices: Sequence[Any]
    size = 1

    def at(self, unit: np.ndarray) -> Any:
        return self.choices[min(int(unit[0] * len(self.choices)), len(self.choices) - 1)]


@dataclass(frozen=True)
class Several:
    """An array of `count` values from one range."""

    each: Range
    count: int

    @property
    def size(self) -> int:
        return self.count * self.each.size

    def at(self, unit: np.ndarray) -> np.ndarray:
        return np.array([self.each.at(part) for part in unit.reshape(self.count, -1)])


Domain = Mapping[str, Range]
Sides = Callable[..., tuple[Any, Any] | None]


class Call(NamedTuple):
    """One case, with the side that should be the lesser and the side that should be the greater."""

    margin: float
    lesser: float
    greater: float
    case: dict[str, Any]
    unit: np.ndarray


@dataclass(frozen=True)
class Search:
    """What a search found. `closest` is None if no case that it drew met the hypotheses."""

    closest: Call | None
    cases: int
    undefined: int
    tolerance: float

    def finding(self, label: str) -> Finding:
        if self.closest is None:
            return Finding(label, None, Method.NUMERIC, "No case could be evaluated.")
        margin, lesser, greater, case, _ = self.closest
        broken = margin < -self.tolerance
        values = ", ".join(f"{name} = {_shown(value)}" for name, value in case.items())
        detail = (
            f"A search of {self.cases:,} cases, extremes of the domain among them, found "
            f"{'a counterexample' if broken else 'no counterexample. The closest case is'} at "
            f"{values}, where the two sides are {lesser:.6g} and {greater:.6g}."
        )
        if self.undefined:
            detail += f" In {self.undefined} cases a side was not a number."
        holds = False if broken else None if self.undefined else True
        return Finding(label, holds, Method.NUMERIC, detail)


def search(
    sides: Sides,
    domain: Domain,
    rng: np.random.Generator,
    *,
    tries: int = 400,
    tolerance: float = 1e-9,
    floor: float = 0.0,
    equal: bool = False,
) -> Search:
    """Look for a case in which `lesser, greater = sides(**case)` are out of order.

    `sides` may return two arrays, compared entry by entry, or None for a case that breaks a
    hypothesis. The sides' difference is measured against their size plus `floor`, and must pass
    `tolerance` to count, so give those two from the sides' numerical error. With `equal`, a
    difference of either sign counts. A side that is not a number leaves the search undecided.
    """
    edges = np.cumsum([0, *(each.size for each in domain.values())])
    calls: list[Call] = []

    def attempt(unit: np.ndarray) -> float:
        parts = zip(domain.items(), edges, edges[1:], strict=False)
        case = {name: each.at(unit[start:end]) for (name, each), start, end in parts}
        found = sides(**case)
        if found is None:
            return math.inf
        calls.append(Call(*_closest(*found, floor, equal), case, unit))
        return calls[-1].margin

    for unit in _spread(edges[-1], tries - tries // 2, rng):
        attempt(unit)
    for start in _in_order(calls)[:DESCENTS]:
        _descend(attempt, start, tries // (2 * DESCENTS), rng)
    defined = _in_order(calls)
    return Search(next(iter(defined), None), len(calls), len(calls) - len(defined), tolerance)


def no_counterexample(
    label: str, sides: Sides, domain: Domain, rng: np.random.Generator, **options: Any
) -> Finding:
    """The finding of a `search`, which has the options."""
    return search(sides, domain, rng, **options).finding(label)


def largest_case(
    quantity: Callable[..., Any], domain: Domain, rng: np.random.Generator, tries: int = 100
) -> dict[str, Any]:
    """Where a search finds a nonnegative quantity largest: the hardest case for a limit."""
    found = search(lambda **case: (quantity(**case), 1), domain, rng, tries=tries)
    if found.closest is None or found.undefined:
        raise ArithmeticError("The quantity is not a number throughout the domain.")
    return found.closest.case


def _closest(lesser: Any, greater: Any, floor: float, equal: bool) -> tuple[float, float, float]:
    """The least relative margin, between -1 and 1, and the two sides there. A NaN comes first."""
    low, high = (np.ravel(side) for side in np.broadcast_arrays(lesser, greater))
    low, high = low.astype(float), high.astype(float)
    with np.errstate(invalid="ignore"):
        gap = high - low
        size = np.abs(low) + np.abs(high) + floor
        margins = np.where(np.isinf(gap) | (size == 0), np.sign(gap), gap / size)
    margins = -np.abs(margins) if equal else margins
    worst = np.argmin(margins)
    return float(margins[worst]), float(low[worst]), float(high[worst])


def _spread(size: int, count: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """A quarter are corners, and all the corners if there are so few."""
    if 2 ** int(size) <= count // 4:
        corners = np.array(list(product((0.0, 1.0), repeat=size)))
    else:
        corners = np.vstack([np.zeros(size), np.ones(size), rng.integers(0, 2, (count // 4, size))])
    yield from corners
    inner = rng.random((max(count - len(corners), 0), size))
    yield from np.where(rng.random(inner.shape) < AT_AN_END, inner.round(), inner)


def _descend(
    attempt: Callable[[np.ndarray], float], start: Call, steps: int, rng: np.random.Generator
) -> None:
    """Random steps of shrinking length in about half of the coordinates, kept if they gain."""
    best, unit = start.margin, start.unit
    for length in np.geomspace(0.4, 0.005, steps):
        moved = rng.random(len(unit)) < 0.5
        moved[rng.integers(len(unit))] = True
        trial = np.clip(unit + length * moved * rng.standard_normal(len(unit)), 0, 1)
        if (margin := attempt(trial)) < best:
            best, unit = margin, trial


def _in_order(calls: list[Call]) -> list[Call]:
    return sorted((call for call in calls if not math.isnan(call.margin)), key=lambda c: c.margin)


def _shown(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"({', '.join(map(_shown, value))})"
    return f"{value:.4g}" if isinstance(value, float) else str(getattr(value, "name", value))
