"""What the steps know of each observation, and the one question that they ask of an error law."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from symbvm.samplers.jit import STEP_OPTIONS, step


class Rows(NamedTuple):
    """The errors' log density, up to a constant, and minus its slope, at each residual."""

    residual: np.ndarray
    log_density: np.ndarray
    score: np.ndarray


class Kernels(NamedTuple):
    """Given its label, each error is normal."""

    mean: np.ndarray
    precision: np.ndarray


def new_rows(count: int) -> Rows:
    return Rows(*np.zeros((3, count)))


@step
def score_given_labels(kernels: Kernels, rows: Rows) -> None:
    for i in range(rows.residual.size):
        rows.score[i] = kernels.precision[i] * (rows.residual[i] - kernels.mean[i])


def evaluate(law: Any, rows: Rows) -> None:
    """Fill in the log density and the score, by the step registered for this kind of law."""
    raise NotImplementedError("only compiled code evaluates a law")


def evaluates(kind: type) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Register a function as `evaluate` for laws that are tuples of this kind."""

    def register(function: Callable[..., None]) -> Callable[..., None]:
        @overload(evaluate, jit_options=STEP_OPTIONS, strict=False)
        def choose(law: Any, rows: Any) -> Any:
            return function if law.instance_class is kind else None

        return function

    return register
