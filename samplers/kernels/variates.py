"""Random variates from NumPy's own C functions. `rng` is the address of a bit generator."""

from typing import Any

from llvmlite import ir

from symbvm.samplers.compiler.marks import primitive
from symbvm.samplers.kernels.simd.lanes import call


@primitive
def uniform(builder: Any, rng: int) -> float:
    return call(builder, "numpy_standard_uniform", ir.DoubleType(), rng)


@primitive
def normal(builder: Any, rng: int) -> float:
    return call(builder, "numpy_standard_normal", ir.DoubleType(), rng)


@primitive
def exponential(builder: Any, rng: int) -> float:
    return call(builder, "numpy_standard_exponential", ir.DoubleType(), rng)


@primitive
def gamma(builder: Any, rng: int, shape: float) -> float:
    return call(builder, "numpy_standard_gamma", ir.DoubleType(), rng, shape)


@primitive
def logistic(builder: Any, rng: int, centre: float, scale: float) -> float:
    return call(builder, "numpy_logistic", ir.DoubleType(), rng, centre, scale)
