"""Exact numbers, Arb balls, and the working precision."""

import math
import numbers
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from typing import Any, TypeAlias

import mpmath
from flint import acb, arb, ctx, fmpq

from symbvm.errors import InputError

Ball: TypeAlias = Any  # flint.arb, or flint.acb off the real line
Number: TypeAlias = Any  # int, float, Fraction, "1/3", or a number of SymPy or mpmath

# Where an irrational number has to be a fraction, as the position of a kink has.
FRACTION_BITS = 2048

# The precisions at which a comparison is tried in turn, until rounding no longer hides its answer.
DECIDING_BITS = (256, FRACTION_BITS, 32768)

# python-flint keeps one precision for the whole process.
_PRECISION_LOCK = threading.RLock()


class Unresolved(InputError):
    """A number could not be computed, or a comparison decided, to the precision asked for."""


@contextmanager
def precision(bits: int) -> Iterator[None]:
    """Compute with balls at this precision; other threads that ask for one wait."""
    with _PRECISION_LOCK:
        before, ctx.prec = ctx.prec, bits
        try:
            yield
        finally:
            ctx.prec = before


def is_below(sides: Callable[[], tuple[Ball, Ball]], question: str) -> bool:
    """Whether the first of two balls is below the second. It never guesses: if no precision
    separates them, it raises `Unresolved`, with the `question` that was asked."""
    for bits in DECIDING_BITS:
        with precision(bits):
            left, right = sides()
            if left < right or left >= right:
                return bool(left < right)
    raise Unresolved(f"Rounding hides whether {question}.")


def bits_for(digits: int) -> int:
    """A working precision for a result of `digits` digits, with room for rounding."""
    return math.ceil(digits * math.log2(10)) + 50


def rational(number: Number) -> Fraction:
    """The number as a fraction. A float is read as the decimal that it prints as: 0.1 is 1/10."""
    try:
        if isinstance(number, numbers.Rational):
            return Fraction(int(number.numerator), int(number.denominator))
        if isinstance(number, mpmath.mpf) and mpmath.isfinite(number):
            return Fraction(*map(int, mpmath.libmp.to_rational(number._mpf_)))
        if hasattr(number, "evalf") and not number.is_Float:
            return Fraction(str(number.evalf(mpmath.libmp.prec_to_dps(FRACTION_BITS))))
        return Fraction(str(number))
    except (ValueError, ZeroDivisionError):
        raise InputError(f"Expected a finite real number, not {number!r}.") from None


def ball(number: Number) -> Ball:
    """A ball around `rational(number)`, at the working precision. A ball is returned as it is."""
    if isinstance(number, arb | acb):
        return number
    exact = number if isinstance(number, Fraction) else rational(number)
    return arb(fmpq(exact.numerator, exact.denominator))


def midpoint(x: Ball) -> mpmath.mpf:
    """The centre of a real ball, unrounded."""
    mantissa, exponent = x.mid().man_exp()
    return mpmath.mp.make_mpf(mpmath.libmp.from_man_exp(int(mantissa), int(exponent)))


def parts(z: Ball) -> tuple[Ball, Ball]:
    """The real and the imaginary part, for choosing a formula that holds on all of the ball."""
    if isinstance(z, acb):
        return acb.real.__get__(z), acb.imag.__get__(z)
    return z, arb(0)


def log(z: Ball) -> Ball:
    """The logarithm; not finite on a ball that meets the cut, as rigorous integration needs."""
    return z.log(analytic=True) if isinstance(z, acb) else z.log()


def sqrt(z: Ball) -> Ball:
    """The square root; not finite on a ball that meets the cut, as rigorous integration needs."""
    return z.sqrt(analytic=True) if isinstance(z, acb) else z.sqrt()


def power(z: Ball, exponent: int) -> Ball:
    """An integer power by squaring. Arb's own is NaN on a real ball that contains 0."""
    if exponent < 0:
        return 1 / power(z, -exponent)
    if exponent < 2:
        return z if exponent else arb(1)
    root = power(z, exponent // 2)
    return root * root * z if exponent % 2 else root * root
