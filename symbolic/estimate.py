"""A number with its error."""

import itertools
import operator
from collections.abc import Callable
from dataclasses import dataclass

import mpmath
from flint import arb

from symbvm.errors import InputError
from symbvm.symbolic.balls import Ball, Number, ball, midpoint, power, precision


@dataclass(frozen=True)
class Estimate:
    """`value` lies within `error` of the truth. `note` says why it is infinite, or what was done.

    Arithmetic on estimates and numbers carries the error along, as in `1 / p.information()`.
    """

    value: mpmath.mpf
    error: mpmath.mpf
    note: str = ""

    @classmethod
    def of(cls, x: Ball, note: str = "") -> "Estimate":
        return cls(midpoint(x), midpoint(x.rad()), note)

    @classmethod
    def from_floats(cls, value: float, error: float, note: str = "") -> "Estimate":
        return cls(mpmath.mpf(value), mpmath.mpf(error), note)

    @classmethod
    def infinite(cls, sign: int, why: str) -> "Estimate":
        return cls(sign * mpmath.inf, mpmath.mpf(0), why)

    @property
    def ball(self) -> Ball:
        """Value and error as an Arb ball, for arithmetic that carries the error along."""
        return arb(self.value, self.error)

    def __add__(self, other: Number) -> "Estimate":
        return _combined(operator.add, self, other)

    def __sub__(self, other: Number) -> "Estimate":
        return _combined(operator.sub, self, other)

    def __rsub__(self, other: Number) -> "Estimate":
        return _combined(operator.sub, other, self)

    def __mul__(self, other: Number) -> "Estimate":
        return _combined(operator.mul, self, other)

    def __truediv__(self, other: Number) -> "Estimate":
        return _combined(operator.truediv, self, other)

    def __rtruediv__(self, other: Number) -> "Estimate":
        return _combined(operator.truediv, other, self)

    def __pow__(self, other: Number) -> "Estimate":
        return _combined(_power, self, other)

    def __rpow__(self, other: Number) -> "Estimate":
        return _combined(_power, other, self)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> "Estimate":
        return self * -1

    def __abs__(self) -> "Estimate":
        return -self if self.value < 0 else self

    def __format__(self, spec: str) -> str:
        return format(float(self), spec) if spec else repr(self)

    def __float__(self) -> float:
        return float(self.value)

    def __repr__(self) -> str:
        text = mpmath.nstr(self.value, 20)
        if self.error:
            known = int(mpmath.log10(abs(self.value) / self.error + 1))
            shown = known if known > 6 else known + 2
            text = f"{mpmath.nstr(self.value, shown)} ± {mpmath.nstr(self.error, 2)}"
        return f"{text} ({self.note})" if self.note else text


def _power(base: Ball, exponent: Ball) -> Ball:
    if isinstance(exponent, arb) and exponent.is_integer() and abs(exponent) < 1000:
        return power(base, int(exponent.unique_fmpz()))
    return base**exponent


def _combined(operate: Callable[..., Ball], left: Number, right: Number) -> Estimate:
    known = [x.value._mpf_[3] for x in (left, right) if isinstance(x, Estimate)]  # mantissas' bits
    with precision(max(128, *known)):
        sides = [x if isinstance(x, Estimate) else Estimate.of(ball(x)) for x in (left, right)]
        notes = "; ".join(dict.fromkeys(side.note for side in sides if side.note))
        if all(mpmath.isfinite(side.value) for side in sides):
            if (result := operate(*(side.ball for side in sides))).is_finite():
                return Estimate.of(result, notes)
        else:
            # With an infinite side, the result must be the same wherever the other side lies.
            ends = ([side.value - side.error, side.value + side.error] for side in sides)
            try:
                first, *others = (operate(a, b) for a, b in itertools.product(*ends))
            except ZeroDivisionError:
                first, others = mpmath.nan, []
            if not mpmath.isnan(first) and all(other == first for other in others):
                return Estimate(first, mpmath.mpf(0), notes)
    raise InputError(f"This arithmetic on {left!r} and {right!r} has no definite real value.")
