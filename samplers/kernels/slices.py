"""Slice sampling on an interval, by shrinkage (Neal 2003, section 4.1)."""

from collections.abc import Callable
from typing import Any

from symbvm.samplers.compiler.marks import helper
from symbvm.samplers.kernels.variates import exponential, uniform


@helper
def draw_slice(
    rng: int,
    log_density: Callable[[float, Any], float],
    parameters: Any,
    x: float,
    lower: float,
    upper: float,
) -> float:
    """Leaves `log_density(x, parameters)` on [lower, upper] invariant."""
    level = log_density(x, parameters) - exponential(rng)
    for _ in range(200):  # by then the interval has shrunk to x itself
        candidate = lower + (upper - lower) * uniform(rng)
        if log_density(candidate, parameters) >= level:
            return candidate
        if candidate < x:
            lower = candidate
        else:
            upper = candidate
    return x
