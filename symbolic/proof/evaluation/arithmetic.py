"""The numbers that a formula can take: fractions, real or complex balls, and infinities."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypeAlias

import sympy as sp
from flint import acb, arb, fmpq

from symbvm.symbolic.balls import precision

Value: TypeAlias = Any  # fmpq, arb, acb or Infinity

NAN = arb.nan()


@dataclass(frozen=True)
class Infinity:
    """A divergent sum or integral, or a pole. The sign is 0 where it is not known."""

    sign: int

    def __add__(self, other: Value) -> Value:
        return self if is_finite(other) or (self.sign and other == self) else NAN

    def __mul__(self, other: Value) -> Value:
        if isinstance(other, acb) and other.is_finite() and not other.contains(0):
            return Infinity(0)
        sign = other.sign if isinstance(other, Infinity) else sign_of(other) or None
        return NAN if sign is None else Infinity(self.sign * sign)

    def __neg__(self) -> "Infinity":
        return Infinity(-self.sign)

    def __abs__(self) -> "Infinity":
        return Infinity(1)

    __radd__, __rmul__ = __add__, __mul__


def is_finite(x: Value) -> bool:
    return x.is_finite() if isinstance(x, arb | acb) else not isinstance(x, Infinity)


def as_ball(x: Value) -> Value:
    return x if isinstance(x, arb | acb) else NAN if isinstance(x, Infinity) else arb(x)


def sign_of(x: Value) -> int | None:
    """None unless the sign is certain."""
    if isinstance(x, Infinity):
        return x.sign or None
    if isinstance(x, acb):
        return sign_of(x.real) if x.imag.is_zero() else None
    return 1 if x > 0 else -1 if x < 0 else 0 if x == 0 else None


def joined(first: Value, second: Value) -> Value:
    """An integral or a sum over two ranges. It diverges if it does so over either."""
    if isinstance(first, Infinity) and isinstance(second, Infinity):
        return first if first == second else Infinity(0)
    return first + second


def exceeds(a: Value, b: Value) -> bool:
    """Whether `a` is certainly the greater."""
    with precision(4096):
        return sign_of(a + -b) == 1


def differ(a: Value, b: Value) -> bool:
    return agree(a, b) is False


def agree(a: Value, b: Value) -> bool | None:
    """False if they certainly differ; True if they are equal to nine digits; otherwise None."""
    if isinstance(a, Infinity) and isinstance(b, Infinity):
        return a.sign * b.sign >= 0
    if not (is_finite(a) and is_finite(b)):
        known = all(is_finite(x) or isinstance(x, Infinity) for x in (a, b))
        return False if known else None
    if isinstance(a, fmpq) and isinstance(b, fmpq):
        return a == b
    with precision(4096):
        gap, size = abs(as_ball(a) - as_ball(b)), abs(as_ball(a)).min(abs(as_ball(b)))
    if gap > 0:
        return False
    return True if gap <= 1e-9 * (size if size > 0 else arb(1)) else None


def halfway(a: fmpq, b: fmpq) -> fmpq:
    """Ends of very different size are parted at their geometric mean."""
    if a * b > 0 and not fmpq(1, 8) < a / b < 8:
        return fraction(arb(a * b).sqrt() * sign_of(a), 1)
    return (a + b) / 2


def whole(x: Value) -> int | None:
    """The integer that the value is, exactly."""
    if isinstance(x, fmpq):
        return int(x.p) if x.q == 1 else None
    if isinstance(x, arb) and x.is_integer() and abs(x) < 2**4096:
        return int(x.unique_fmpz())
    return x if isinstance(x, int) else None


def is_moderate(x: Value) -> bool:
    """Whether it can be written as a fraction. A ball may hold 10^(10^9), which cannot."""
    size = abs(as_ball(x).mid())
    return is_finite(x) and bool(size == 0 or abs(size.log()) < 4000)


def fraction(x: float | arb | fmpq, digits: int | None = None) -> fmpq:
    """The number, or the centre of the ball, exactly or rounded to so many significant digits."""
    if isinstance(x, arb) and not is_moderate(x):
        raise OverflowError(f"{x} is too large or too small for a fraction.")
    if digits is not None:
        return fmpq(*Fraction(arb(x).mid().str(digits, radius=False)).as_integer_ratio())
    if isinstance(x, arb):
        return x.mid().fmpq()
    return x if isinstance(x, fmpq) else fmpq(*x.as_integer_ratio())


def to_sympy(x: fmpq) -> sp.Rational:
    return sp.Rational(int(x.p), int(x.q))


def as_symbols(point: Mapping[sp.Symbol, fmpq]) -> dict[sp.Symbol, sp.Rational]:
    return {symbol: to_sympy(value) for symbol, value in point.items()}


def shown(x: Value, digits: int = 8) -> str:
    """The number in LaTeX."""
    if isinstance(x, Infinity):
        return r"-\infty" if x.sign < 0 else r"\infty"
    if isinstance(x, acb):
        if abs(x.imag.mid()) <= 10.0**-digits * abs(x.real.mid()) or x.imag.contains(0):
            return shown(x.real, digits)
        return f"{shown(x.real, digits)} + {shown(x.imag, digits)} i".replace("+ -", "- ")
    if isinstance(x, fmpq) and abs(x.p) < 10**6 and x.q < 10**4 and (x.q == 1 or 10**6 % x.q):
        return str(x)
    if arb(x).contains(0):
        return "0"
    with precision(256):
        mantissa, _, exponent = arb(x).mid().str(digits, radius=False).partition("e")
    mantissa = mantissa.rstrip("0").rstrip(".") if "." in mantissa else mantissa
    return rf"{mantissa} \times 10^{{{int(exponent)}}}" if exponent else mantissa


def shown_point(point: Mapping[Any, Any]) -> str:
    def text(value: Any) -> str:
        if isinstance(value, arb):
            sign, exponent = map(int, value.man_exp())
            power = f"{'-' * (exponent < 0)}2^{{{abs(exponent).bit_length() - 1}}}"
            return f"{'-' * (sign < 0)}2^{{{power}}}"
        return shown(value, 20) if isinstance(value, fmpq) else sp.latex(value)

    return ", ".join(f"${sp.latex(key)} = {text(value)}$" for key, value in point.items())


def shown_pair(left: Value, right: Value) -> tuple[str, str]:
    """Two different numbers, with the digits that it takes to see the difference."""
    pairs = ((shown(left, digits), shown(right, digits)) for digits in (6, 12, 24, 48))
    return next((pair for pair in pairs if pair[0] != pair[1]), (shown(left), shown(right)))
