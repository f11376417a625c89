"""What every check shares: its result, and the sequential test that decides it.

A check makes several comparisons. Most are exact binomial tests on counts of events, whose level
holds at any sample size, and for heavy-tailed or discrete quantities. They are combined by
Bonferroni's bound inside the sequential procedure of Gandy and Scott (arXiv:2001.06465): a clear
result ends the check, and a doubtful one is tried again on a fresh, larger sample.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from numbers import Integral
from typing import NamedTuple, ParamSpec, TypeVar

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from symbvm.errors import InputError
from symbvm.testing.binomial import binomial_p_value

# The level of every statistical check and finding. A run with under a thousand of them then has a
# false-alarm rate below 1%, by the union bound.
FALSE_ALARM = 1e-5
_ROUNDS = 7
_GROWTH = 4  # of the sample, after a doubtful first round

Seed = int | np.random.SeedSequence | Generator | None
Values = ArrayLike | Mapping[str, ArrayLike]
P = ParamSpec("P")
R = TypeVar("R", bound="Result")


class Comparison(NamedTuple):
    """What was measured, the nearest value that it should have, and the two-sided p-value."""

    event: str
    observed: float
    expected: float
    p_value: float
    measure: str = "frequency"

    def __str__(self) -> str:
        return (
            f"{self.event}: {self.measure} {self.observed:.4g}, expected {self.expected:.4g}"
            f" (p = {self.p_value:.2g})"
        )


@dataclass(frozen=True)
class Result:
    """The outcome of a check. `comparisons` are those of its last round, the worst first."""

    name: str
    passed: bool
    comparisons: Sequence[Comparison]
    replications: int
    false_alarm: float
    seed: int

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        head = (
            f"{self.name} {'passed' if self.passed else 'failed'} on {self.replications}"
            f" replications, at a false-alarm rate of {self.false_alarm:g}."
            f" Furthest off, of {len(self.comparisons)} compared:"
        )
        worst = [f"  {comparison}" for comparison in self.comparisons[:3]]
        return "\n".join([head, *worst, f"Replay with seed={self.seed}."])


def asserting(check: Callable[P, R]) -> Callable[P, R]:
    def assertion(*args: P.args, **kwargs: P.kwargs) -> R:
        __tracebackhide__ = True  # pytest then points at the caller's line
        result = check(*args, **kwargs)
        if not result:
            raise AssertionError(str(result))
        return result

    assertion.__doc__ = f"`{check.__name__}`, raising AssertionError on failure.\n\n{check.__doc__}"
    return assertion


def replayable(seed: Seed) -> int:
    """A seed that can be printed."""
    return seed if isinstance(seed, int) else int(np.random.default_rng(seed).integers(2**63))


def sequential(
    name: str,
    experiment: Callable[[Generator, int], Iterable[Comparison]],
    size: int,
    seed: Seed,
    false_alarm: float,
) -> Result:
    """Gandy and Scott's procedure.

    A round rejects a correct sampler with probability at most `reject`, and defers with
    probability `defer`. As `reject` grows by 1/`defer`, each round spends the same share of
    `false_alarm`.
    """
    if not (isinstance(size, Integral) and size >= 1 and 0 < false_alarm < 1):
        raise InputError(
            f"Need a whole size >= 1 and 0 < false_alarm < 1, not {size} and {false_alarm}."
        )
    seed = replayable(seed)
    rng = np.random.default_rng(seed)
    reject = false_alarm / _ROUNDS
    defer = reject ** (1 / _ROUNDS)
    for replications in [size] + [_GROWTH * size] * (_ROUNDS - 1):
        comparisons = sorted(experiment(rng, replications), key=lambda each: each.p_value)
        p_value = len(comparisons) * comparisons[0].p_value
        passed = p_value > reject
        if not passed or p_value > reject + defer:
            break
        reject /= defer
    return Result(name, passed, comparisons, replications, false_alarm, seed)


def compare(event: str, hits: int, trials: int, chance: float) -> Comparison:
    return Comparison(event, float(hits / trials), chance, binomial_p_value(hits, trials, chance))


def scalars(values: Values, unnamed: str = "quantity") -> dict[str, float]:
    """One number a name, copied out of a state that a kernel may go on to change."""
    numbers = {}
    for name, value in (values if isinstance(values, Mapping) else {unnamed: values}).items():
        array = np.asarray(value, dtype=float)
        if array.ndim == 0:
            numbers[name] = float(array)
        else:
            numbers.update(zip(_indexed(name, array.size), array.ravel().tolist(), strict=True))
    return numbers


@lru_cache
def _indexed(name: str, size: int) -> list[str]:
    return [f"{name}[{i}]" for i in range(size)]


def columns(rows: Sequence[dict[str, float]]) -> dict[str, np.ndarray]:
    if not rows or not rows[0]:
        raise InputError("There is nothing to compare: no draws, or no quantities.")
    if any(row.keys() != rows[0].keys() for row in rows):
        raise InputError("The quantities must have the same names and shapes in every draw.")
    table = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    for name, column in table.items():
        if np.isnan(column).any():
            raise InputError(f"{name} is NaN in {np.isnan(column).sum()} of {len(rows)} draws.")
    return table
