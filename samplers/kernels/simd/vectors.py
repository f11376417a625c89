"""Arithmetic on lanes and on arrays. Numba's own exp and log are scalar library calls."""

import math
from collections.abc import Callable

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from symbvm.samplers.compiler.marks import helper, inlined, overloaded
from symbvm.samplers.compiler.structs import WIDTH, Lanes, LaneVector, Vector
from symbvm.samplers.kernels.simd.lanes import (
    exponent,
    fused,
    if_greater,
    load,
    polynomial,
    repeated,
    scaled,
    store,
    summed,
)

LOG2_E = math.log2(math.e)
LN_2 = math.log(2)

# exp2 returns no less than 2**LEAST_EXPONENT, which keeps products clear of slow subnormals.
LEAST_EXPONENT = -200.0

_ROOT_2 = math.sqrt(2)
_ROUNDER = 1.5 * 2**52  # adding it rounds a number to a whole one, held in the sum's last bits
_atanh_series = polynomial([2 * LOG2_E / k for k in range(17, 0, -2)])


def _exp2(degree: int) -> Callable[[Lanes], Lanes]:
    """2**x for x below 1023, from a polynomial in its fractional part."""
    interpolant = Chebyshev.interpolate(np.exp2, degree, [-0.5, 0.5]).convert(kind=Polynomial)
    small_power = polynomial(interpolant.coef[::-1].tolist())

    @inlined
    def power(x: Lanes) -> Lanes:
        x = if_greater(x, LEAST_EXPONENT, x, LEAST_EXPONENT)
        shifted = x + _ROUNDER
        return scaled(small_power(x - (shifted - _ROUNDER)), shifted)

    return power


exp2 = _exp2(8)  # with a relative error under 2e-12
rough_exp2 = _exp2(4)  # under 4e-6, for what only guides a proposal


@inlined
def log2(x: Lanes) -> Lanes:
    """The logarithm of a positive normal number, with an absolute error under 1e-12."""
    whole = exponent(x * _ROOT_2)
    mantissa = scaled(x, _ROUNDER - whole)  # within a factor √2 of 1
    t = (mantissa - 1) / (mantissa + 1)
    return fused(t, _atanh_series(t * t), whole)


@inlined
def _dot_of_numbers(x: Vector, y: Vector) -> float:
    return _long_dot(x, y[: x.size]) if x.size >= WIDTH else _short_dot(x, y, 0.0)


@inlined
def _dot_of_lanes(x: LaneVector, y: LaneVector) -> Lanes:
    return _short_dot(x, y, repeated(0.0))


dot = overloaded(_dot_of_numbers, _dot_of_lanes)  # of x and the start of y


@inlined
def _short_dot(x: Vector, y: Vector, result: Lanes) -> Lanes:
    for i in range(x.size):
        result += x[i] * y[i]
    return result


@helper
def _long_dot(x: Vector, y: Vector) -> float:
    """In two running sums, as one would have to wait for each addition."""
    first = second = repeated(0.0)
    whole = x.size - (x.size & (2 * WIDTH - 1))
    for i in range(0, whole, 2 * WIDTH):
        left, right = x[i : i + 2 * WIDTH], y[i : i + 2 * WIDTH]  # too long to need masks
        first = fused(load(left, 0), load(right, 0), first)
        second = fused(load(left, WIDTH), load(right, WIDTH), second)
    for i in range(whole, x.size, WIDTH):
        first = fused(load(x, i), load(y, i), first)
    return summed(first + second)


@helper
def total(x: Vector) -> float:
    result = repeated(0.0)
    for i in range(0, x.size, WIDTH):
        result += load(x, i)
    return summed(result)


@helper
def total_change(old: Vector, new: Vector) -> float:
    """Term by term, as an outlier's huge term would swamp the others in two totals."""
    result = repeated(0.0)
    for i in range(0, old.size, WIDTH):
        result += load(new, i) - load(old, i)
    return summed(result)


@helper
def exponentiate(x: Vector) -> float:
    """Replace x by exp(x - its largest), and return that largest."""
    largest = -math.inf
    for value in x:
        largest = value if value > largest else largest
    for i in range(0, x.size, WIDTH):
        store(x, i, exp2(LOG2_E * (load(x, i) - largest)))
    return largest


@helper
def add_multiple(target: Vector, multiple: float, x: Vector) -> None:
    """The last few go one by one, as a processor is slow to read back a masked store."""
    whole = target.size - (target.size & (WIDTH - 1))
    for i in range(0, whole, WIDTH):
        part = target[i : i + WIDTH]  # of a known length, which needs no mask
        store(part, 0, load(part, 0) + multiple * load(x[i : i + WIDTH], 0))
    for i in range(whole, target.size):
        target[i] += multiple * x[i]


@helper
def copy(target: Vector, source: Vector) -> None:
    if target.size < WIDTH:
        for i in range(target.size):
            target[i] = source[i]
        return
    for i in range(0, target.size, WIDTH):
        store(target, i, load(source, i))


@helper
def clear(target: Vector) -> None:
    for i in range(target.size):
        target[i] = 0.0
