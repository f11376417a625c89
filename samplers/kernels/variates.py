"""Random variates from NumPy's own C functions. `rng` is the address of a bit generator."""

from typing import Any

from llvmlite import ir

from symbvm.samplers.compiler.marks import primitive
from symbvm.samplers.compiler.structs import Vector
from symbvm.samplers.kernels.simd.lanes import call


@primitive
def uniform(builder: Any, rng: int) -> float:
    return call(builder, "numpy_standard_uniform", ir.DoubleType(), rng)


@primitive
def fill_uniform(builder: Any, rng: int, target: Vector) -> None:
    address, size = (builder.extract_value(target, k) for k in range(2))
    call(builder, "numpy_standard_uniform_fill", ir.VoidType(), rng, size, address)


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
