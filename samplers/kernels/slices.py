"""Slice sampling on an interval, by shrinkage (Neal 2003, section 4.1)."""

from collections.abc import Callable
from typing import Any

from numpy.random import Generator

from symbvm.samplers.jit import step


def slice_sampler(log_density: Callable[[float, Any], float]) -> Callable[..., float]:
    """A step that leaves `log_density(x, parameters)` on [lower, upper] invariant."""

    @step
    def draw(rng: Generator, x: float, lower: float, upper: float, parameters: Any) -> float:
        level = log_density(x, parameters) - rng.standard_exponential()
        for _ in range(200):  # by then the interval has shrunk to x itself
            candidate = lower + (upper - lower) * rng.random()
            if log_density(candidate, parameters) >= level:
                return candidate
            if candidate < x:
                lower = candidate
            else:
                upper = candidate
        return x

    return draw
