"""Where the symbols of a statement range, and trial points there."""

import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeAlias

import sympy as sp
from flint import arb, fmpq

from symbvm.errors import InputError
from symbvm.symbolic.proof.evaluation.arithmetic import (
    Value,
    as_ball,
    fraction,
    is_finite,
    sign_of,
    to_sympy,
)
from symbvm.symbolic.proof.evaluation.values import Point, can_evaluate, value_at
from symbvm.symbolic.proof.statements import exact_scalar

# Each symbol's closed range. Ends may be infinite, and may involve earlier symbols.
Region: TypeAlias = Mapping[sp.Symbol, tuple[Any, Any]]
Range: TypeAlias = tuple[sp.Expr, sp.Expr]

_SIMPLE = [fmpq(*pair) for pair in ((1, 1), (0, 1), (2, 1), (1, 2), (3, 1), (-1, 1), (-2, 1))]
# Facts that the numerical trials can respect.
_FACTS = ("positive", "negative", "zero", "integer", "even", "odd")


@dataclass(frozen=True)
class Domain:
    """The ranges in order, each with ends in earlier symbols. SymPy's assumptions apply too."""

    ranges: Mapping[sp.Symbol, Range]

    @classmethod
    def of(cls, symbols: Iterable[sp.Symbol], region: Region | None = None) -> "Domain":
        if not isinstance(region, Mapping | None):
            raise InputError(f"A region is a dictionary, as in {{x: (0, 1)}}, and not {region!r}.")
        given = {symbol: _read_range(symbol, ends) for symbol, ends in (region or {}).items()}
        needed = set(symbols)
        for symbol in given.keys() - needed:
            if any(str(other) == str(symbol) for other in needed):
                raise InputError(
                    f"The region's {symbol} is not the formula's, as their assumptions differ."
                )
        # The range of a symbol that the formula lacks may be empty, and so restrict the others.
        needed |= {symbol for symbol, ends in given.items() if sp.Tuple(*ends).has(*needed)}
        for symbol in reversed(given):
            if symbol in needed:
                needed |= sp.Tuple(*given[symbol]).free_symbols
        ranges = {s: _assumed(s) for s in sorted(needed - set(given), key=sp.default_sort_key)}
        for symbol in (symbol for symbol in given if symbol in needed):
            if not sp.Tuple(*given[symbol]).free_symbols <= set(ranges):
                raise InputError(f"The range of {symbol} may involve only earlier symbols.")
            (low, high), (least, most) = given[symbol], _assumed(symbol)
            low = least if low.is_number and low < least else low
            high = most if high.is_number and high > most else high
            if symbol.is_integer and low.is_number and high.is_number:
                low, high = sp.ceiling(low), sp.floor(high)
            if low.is_number and high.is_number and low > high:
                raise InputError(f"The range of {symbol} holds no value that {symbol} can take.")
            ranges[symbol] = (low, high)
        return cls(ranges)

    def ends(self, symbol: sp.Symbol, point: Point) -> tuple[Value, Value]:
        low, high = self.ranges[symbol]
        return value_at(low, point), value_at(high, point)

    def allows(self, symbol: sp.Symbol, value: Value, point: Point) -> bool:
        """`value` is a fraction, or a power of 2 that is too vast or too tiny to write as one."""
        low, high = self.ends(symbol, point)
        if not {sign_of(value + -low), sign_of(high + -value)} <= {0, 1}:
            return False
        is_fraction = isinstance(value, fmpq)
        whole = value.q == 1 if is_fraction else abs(value) > 1
        is_odd = whole and is_fraction and value.p % 2 == 1
        facts = (value > 0, value < 0, value == 0, whole, whole and not is_odd, is_odd)
        assumed = symbol._assumptions
        for name in ("prime", "composite"):
            if assumed.get(name) and not (is_fraction and getattr(to_sympy(value), f"is_{name}")):
                return False
        fits = all(
            assumed.get(name) in (None, fact) for name, fact in zip(_FACTS, facts, strict=True)
        )
        return fits and False not in (assumed.get("rational"), assumed.get("real"))

    def contains(self, point: Point) -> bool:
        return all(self.allows(symbol, point[symbol], point) for symbol in self.ranges)

    def points(
        self, count: int, landmarks: Sequence[fmpq] = (), decades: float = 2, seed: int = 0
    ) -> Iterator[dict[sp.Symbol, fmpq]]:
        """Distinct points: plain ones first, then ones at or near an end, a landmark or another
        coordinate, and ones up to `decades` powers of ten away. They are the same on every run."""
        if all(can_evaluate(end) for ends in self.ranges.values() for end in ends):
            yield from islice(self._draws(4 * count, landmarks, decades, seed), count)

    def _draws(
        self, tries: int, landmarks: Sequence[fmpq], decades: float, seed: int
    ) -> Iterator[dict[sp.Symbol, fmpq]]:
        rng, seen = random.Random(seed), set()
        for index in range(tries if self.ranges else 1):
            point: dict[sp.Symbol, fmpq] = {}
            style = _plain if index < 3 else rng.choices((_plain, _corner, _unusual), (2, 2, 6))[0]
            for symbol in self.ranges:
                ends = self.ends(symbol, point)
                special = [*_SIMPLE, *landmarks, *point.values(), *point.values()]
                for draw in [style] * 3 + [_unusual] * 27:
                    value = draw(rng, *ends, special, decades)
                    value = fmpq(value.ceil()) if symbol.is_integer else value
                    if self.allows(symbol, value, point):
                        point[symbol] = value
                        break
                else:
                    break
            else:
                if (key := tuple(point.values())) not in seen:
                    seen.add(key)
                    yield point

    def described(self) -> str:
        """The ranges in LaTeX, such as 0 < a ≤ 1, leaving out those that are the whole line."""
        texts = []
        for symbol, (low, high) in self.ranges.items():
            below, above = (
                "<" if end == 0 and symbol.is_nonzero else r"\le" for end in (low, high)
            )
            text = sp.latex(symbol) + ("" if high is sp.oo else f" {above} {sp.latex(high)}")
            if low is not -sp.oo and high is sp.oo:
                text += (" > " if below == "<" else r" \ge ") + sp.latex(low)
            elif low is not -sp.oo:
                text = f"{sp.latex(low)} {below} {text}"
            if symbol.is_integer or (low, high) != (-sp.oo, sp.oo):
                texts.append(f"{'whole numbers ' if symbol.is_integer else ''}${text}$")
        return ", ".join(texts)


def _read_range(symbol: sp.Symbol, ends: Any) -> Range:
    if (
        not isinstance(symbol, sp.Symbol)
        or not isinstance(ends, Sequence | sp.Tuple)
        or len(ends) != 2
    ):
        raise InputError(f"A region maps each symbol to (low, high), and not {symbol} to {ends}.")
    low, high = map(exact_scalar, ends)
    unreal = any(end.is_number and not end.is_extended_real for end in (low, high))
    if unreal or low is sp.oo or high is -sp.oo:
        raise InputError(f"The range of {symbol}, from {low} to {high}, holds no real number.")
    return low, high


def _assumed(symbol: sp.Symbol) -> Range:
    gap = sp.S.One if symbol.is_integer and symbol.is_nonzero else sp.S.Zero
    return gap if symbol.is_nonnegative else -sp.oo, -gap if symbol.is_nonpositive else sp.oo


def _near(end: Value) -> fmpq:
    return end if isinstance(end, fmpq) else fraction(as_ball(end), 25)


def _plain(rng: random.Random, low: Value, high: Value, *_: Any) -> fmpq:
    if is_finite(low) and is_finite(high):
        return _near(low) + (_near(high) - _near(low)) * fmpq(rng.randint(1, 199), 200)
    step = fmpq(rng.randint(10, 400), 100)
    if is_finite(low) or is_finite(high):
        return _near(low) + step if is_finite(low) else _near(high) - step
    return rng.choice((1, -1)) * step


def _corner(rng: random.Random, low: Value, high: Value, *_: Any) -> fmpq:
    return rng.choice([_near(end) for end in (low, high) if is_finite(end)] or _SIMPLE)


def _unusual(
    rng: random.Random, low: Value, high: Value, special: Sequence[fmpq], decades: float
) -> fmpq:
    ends = [_near(end) for end in (low, high) if is_finite(end)]
    kind = rng.random()
    if kind < 0.2:
        return _plain(rng, low, high)
    if kind < 0.45:
        return rng.choice([*special, *ends, *ends])
    # The exponent is itself spread over scales, so that each decade near 1 is visited.
    exponent = round(rng.choice((1, -1)) * ((1 + decades) ** rng.random() - 1) - 2.5)
    step = rng.choice((1, -1)) * rng.randint(100, 999) * fmpq(10) ** exponent
    if kind < 0.6:
        centre = rng.choice(special)
        return centre + step * (abs(centre) or 1)
    if len(ends) == 2:
        return rng.choice(ends) + step * min(ends[1] - ends[0], fmpq(10) ** rng.choice((0, 99)))
    return (ends[0] if ends else 0) + step


def landmarks_of(*formulas: sp.Basic) -> list[fmpq]:
    """The numbers in the formulas and their neighbours, where behaviour is apt to change."""
    numbers = {abs(n) for formula in formulas for n in formula.atoms(sp.Rational)} - {0}
    sizes = sorted(fmpq(n.p, n.q) for n in numbers if arb(n.p).max(n.q) < 10**30)
    return [sign * value for n in sizes for value in (n, 1 / n, n + 1, 2 * n) for sign in (1, -1)]
