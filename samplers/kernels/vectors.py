"""Arithmetic that vectorises. Numba's own exp and log are scalar library calls."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import float64
from numba.extending import intrinsic
from numpy.polynomial import Chebyshev, Polynomial

from symbvm.samplers.jit import inlined, step

LOG2_E = float(np.log2(np.e))
LN_2 = float(np.log(2))

# exp2 returns no less than 2**LEAST_EXPONENT, which keeps products clear of slow subnormals.
LEAST_EXPONENT = -200.0

_POWER = tuple(Chebyshev.interpolate(np.exp2, 8, [-0.5, 0.5]).convert(kind=Polynomial).coef[::-1])
_ATANH = tuple(2 * LOG2_E / k for k in range(15, 0, -2))
_ROOT_HALF_BITS = int(np.float64(np.sqrt(0.5)).view(np.int64))


@intrinsic
def fused(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, in one instruction where the processor has it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        double = arguments[0].type
        kind = ir.FunctionType(double, [double] * 3)
        return builder.call(
            builder.module.declare_intrinsic("llvm.fmuladd", [double], kind), arguments
        )

    return float64(float64, float64, float64), generate


@inlined
def _quartic(c: tuple[float, ...], x: float) -> float:
    return fused(fused(fused(fused(c[0], x, c[1]), x, c[2]), x, c[3]), x, c[4])


@inlined
def _cubic(c: tuple[float, ...], x: float) -> float:
    return fused(fused(fused(c[0], x, c[1]), x, c[2]), x, c[3])


@inlined
def exp2(x: float) -> float:
    """2**x for x below 1023, with a relative error under 2e-12."""
    x = x if x > LEAST_EXPONENT else LEAST_EXPONENT
    whole = np.rint(x)
    fraction = x - whole
    square = fraction * fraction
    power = fused(_quartic(_POWER[:5], fraction), square * square, _cubic(_POWER[5:], fraction))
    return power * np.int64((np.int64(np.int32(whole)) + 1023) << 52).view(np.float64)


@inlined
def log2(x: float) -> float:
    """The logarithm of a positive normal number, with an absolute error under 1e-12."""
    bits = np.float64(x).view(np.int64)
    whole = (bits - _ROOT_HALF_BITS) >> 52
    mantissa = np.int64(bits - (whole << 52)).view(np.float64)  # within a factor √2 of 1
    t = (mantissa - 1) / (mantissa + 1)
    s = t * t
    series = fused(_cubic(_ATANH[:4], s), (s * s) * (s * s), _cubic(_ATANH[4:], s))
    return fused(t, series, np.int32(whole))


@step
def dot(x: np.ndarray, y: np.ndarray) -> float:
    """In four running sums, as one would have to wait for each addition."""
    a = b = c = d = 0.0
    for block in range(x.size // 4):
        i = 4 * block
        a += x[i] * y[i]
        b += x[i + 1] * y[i + 1]
        c += x[i + 2] * y[i + 2]
        d += x[i + 3] * y[i + 3]
    for i in range(x.size - x.size % 4, x.size):
        a += x[i] * y[i]
    return (a + b) + (c + d)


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
