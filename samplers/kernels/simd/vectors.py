"""Arithmetic on lanes and on arrays. Numba's own exp and log are scalar library calls."""

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from symbvm.samplers.jit import inlined, step
from symbvm.samplers.kernels.simd.lanes import (
    WIDTH,
    Lanes,
    exponent,
    fused,
    if_greater,
    load,
    repeated,
    scaled,
    store,
    summed,
)

LOG2_E = float(np.log2(np.e))
LN_2 = float(np.log(2))

# exp2 returns no less than 2**LEAST_EXPONENT, which keeps products clear of slow subnormals.
LEAST_EXPONENT = -200.0

_ROUNDER = 1.5 * 2**52  # adding it rounds a number to a whole one, held in the sum's last bits
_POWER = tuple(Chebyshev.interpolate(np.exp2, 8, [-0.5, 0.5]).convert(kind=Polynomial).coef[::-1])
_ATANH = tuple(2 * LOG2_E / k for k in range(17, 0, -2))


@inlined
def absolute(x: Lanes) -> Lanes:
    return if_greater(x, 0, x, 0 - x)


@inlined
def _polynomial(coefficients: tuple[float, ...], x: Lanes) -> Lanes:
    """An odd number of coefficients, the highest first. Even and odd powers run side by side."""
    square, even, odd = x * x, repeated(coefficients[0]), repeated(coefficients[1])
    for k in range(2, len(coefficients) - 1, 2):
        even, odd = fused(even, square, coefficients[k]), fused(odd, square, coefficients[k + 1])
    return fused(odd, x, fused(even, square, coefficients[-1]))


@inlined
def exp2(x: Lanes) -> Lanes:
    """2**x for x below 1023, with a relative error under 2e-12."""
    x = if_greater(x, LEAST_EXPONENT, x, LEAST_EXPONENT)
    shifted = x + _ROUNDER
    return scaled(_polynomial(_POWER, x - (shifted - _ROUNDER)), shifted)


@inlined
def log2(x: Lanes) -> Lanes:
    """The logarithm of a positive normal number, with an absolute error under 1e-12."""
    whole = exponent(x * np.sqrt(2))
    mantissa = scaled(x, _ROUNDER - whole)  # within a factor √2 of 1
    t = (mantissa - 1) / (mantissa + 1)
    return fused(t, _polynomial(_ATANH, t * t), whole)


@inlined
def dot(x: np.ndarray, y: np.ndarray) -> float:
    """Of `x` and the start of `y`."""
    if x.size >= WIDTH:
        return _long_dot(x, y[: x.size])
    result = 0.0
    for i in range(x.size):
        result += x[i] * y[i]
    return result


@step
def _long_dot(x: np.ndarray, y: np.ndarray) -> float:
    """In two running sums, as one would have to wait for each addition."""
    first = second = repeated(0.0)
    for i in range(0, x.size, 2 * WIDTH):
        first = fused(load(x, i), load(y, i), first)
        second = fused(load(x, i + WIDTH), load(y, i + WIDTH), second)
    return summed(first + second)


@step
def total(x: np.ndarray) -> float:
    result = repeated(0.0)
    for i in range(0, x.size, WIDTH):
        result += load(x, i)
    return summed(result)


@step
def total_change(old: np.ndarray, new: np.ndarray) -> float:
    """Term by term, as an outlier's huge term would swamp the others in two totals."""
    result = repeated(0.0)
    for i in range(0, old.size, WIDTH):
        result += load(new, i) - load(old, i)
    return summed(result)


@step
def exponentiate(x: np.ndarray) -> float:
    """Replace x by exp(x - its largest), and return that largest."""
    largest = -np.inf
    for value in x:
        largest = value if value > largest else largest
    for i in range(0, x.size, WIDTH):
        store(x, i, exp2(LOG2_E * (load(x, i) - largest)))
    return largest


@step
def add_multiple(target: np.ndarray, multiple: float, x: np.ndarray) -> None:
    for i in range(target.size):
        target[i] += multiple * x[i]


@step
def copy(target: np.ndarray, source: np.ndarray) -> None:
    for i in range(target.size):
        target[i] = source[i]
