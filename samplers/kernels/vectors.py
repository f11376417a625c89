"""Arithmetic that vectorises. Numba's own exp and log are scalar library calls."""

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from symbvm.samplers.jit import inlined, step

LOG2_E = float(np.log2(np.e))
LN_2 = float(np.log(2))

# exp2 returns no less than 2**LEAST_EXPONENT, which keeps products clear of slow subnormals.
LEAST_EXPONENT = -200.0

_POWER = tuple(Chebyshev.interpolate(np.exp2, 8, [-0.5, 0.5]).convert(kind=Polynomial).coef[::-1])
_ATANH = tuple(2 * LOG2_E / k for k in range(15, 0, -2))
_ROOT_HALF_BITS = int(np.float64(np.sqrt(0.5)).view(np.int64))


@inlined
def exp2(x: float) -> float:
    """2**x for x below 1023, with a relative error under 2e-12."""
    x = x if x > LEAST_EXPONENT else LEAST_EXPONENT
    whole = np.rint(x)
    fraction = x - whole
    c = _POWER
    low = ((c[5] * fraction + c[6]) * fraction + c[7]) * fraction + c[8]
    high = (((c[0] * fraction + c[1]) * fraction + c[2]) * fraction + c[3]) * fraction + c[4]
    square = fraction * fraction
    scale = np.int64((np.int64(np.int32(whole)) + 1023) << 52).view(np.float64)
    return (high * (square * square) + low) * scale


@inlined
def log2(x: float) -> float:
    """The logarithm of a positive normal number, with an absolute error under 1e-12."""
    bits = np.float64(x).view(np.int64)
    whole = (bits - _ROOT_HALF_BITS) >> 52
    mantissa = np.int64(bits - (whole << 52)).view(np.float64)  # within a factor √2 of 1
    t = (mantissa - 1) / (mantissa + 1)
    s, c = t * t, _ATANH
    series = ((((((c[0] * s + c[1]) * s + c[2]) * s + c[3]) * s + c[4]) * s + c[5]) * s + c[6]) * s
    return np.int32(whole) + t * (series + c[7])


@step
def dot(x: np.ndarray, y: np.ndarray) -> float:
    total = 0.0
    for i in range(x.size):
        total += x[i] * y[i]
    return total


@step
def total(x: np.ndarray) -> float:
    result = 0.0
    for i in range(x.size):
        result += x[i]
    return result


@step
def add_multiple(target: np.ndarray, multiple: float, x: np.ndarray) -> None:
    for i in range(target.size):
        target[i] += multiple * x[i]


@step
def copy(target: np.ndarray, source: np.ndarray) -> None:
    for i in range(target.size):
        target[i] = source[i]
