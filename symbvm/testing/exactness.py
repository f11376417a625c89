"""Does a sampler draw from the law that it should?"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.random import Generator

from symbvm.errors import InputError
from symbvm.testing.binomial import binomial_p_value, cell_probabilities
from symbvm.testing.procedure import (
    FALSE_ALARM,
    Comparison,
    Result,
    Seed,
    Values,
    columns,
    compare,
    scalars,
    sequential,
)

_PILOT = 200  # draws from the joint law that place the events of an invariance check

# Events, as ranges of quantiles. Tails show a shift, and central ranges a wrong spread.
_RANGES = [(0.0, top) for top in (0.03, 0.2, 0.5, 0.8, 0.97)] + [(0.2, 0.8), (0.03, 0.97)]

Joint = Callable[[Generator], tuple[Any, Any]]
Update = Callable[[Generator, Any, Any], Any]
Quantities = Callable[[Any, Any], Values]


def check_invariance(
    joint: Joint,
    kernel: Update,
    quantities: Quantities,
    *,
    steps: int = 5,
    redraw: Update | None = None,
    size: int = 1000,
    seed: Seed = None,
    false_alarm: float = FALSE_ALARM,
) -> Result:
    """Test that a Markov kernel leaves the posterior invariant.

    Each of `size` replications draws `state, data = joint(rng)` from the prior and the model, and
    applies `state = kernel(rng, state, data)` `steps` times, in place or not. The named numbers or
    arrays `quantities(state, data)` must have the same law after as before. Include some that
    depend on the data, such as the log-likelihood. If given, `data = redraw(rng, state, data)`
    draws fresh data from the model between steps, which lets a small bias build up.
    """
    if steps < 1:
        raise InputError(f"steps must be at least 1, not {steps}.")

    def pair(rng: Generator) -> tuple[dict[str, float], dict[str, float]]:
        state, data = joint(rng)
        before = scalars(quantities(state, data))
        for step in range(steps):
            if redraw and step:
                data = redraw(rng, state, data)
            state = kernel(rng, state, data)
        return before, scalars(quantities(state, data))

    def experiment(rng: Generator, size: int) -> Iterator[Comparison]:
        pilot = columns([scalars(quantities(*joint(rng))) for _ in range(_PILOT)])
        before, after = map(columns, zip(*(pair(rng) for _ in range(size)), strict=True))
        for name in pilot:
            yield from _paired_comparisons(name, pilot[name], before[name], after[name])

    return sequential("Invariance", experiment, size, seed, false_alarm)


def check_calibration(
    joint: Joint,
    posterior: Callable[[Generator, Any], Iterable[Any]],
    quantities: Quantities,
    *,
    size: int = 500,
    seed: Seed = None,
    false_alarm: float = FALSE_ALARM,
) -> Result:
    """Simulation-based calibration: the truth's rank among posterior draws must be uniform.

    `joint` and `quantities` are as in `check_invariance`. `posterior(rng, data)` gives states
    drawn independently from the posterior, so thin a chain well. Ties are broken at random.
    """

    def ranks(rng: Generator) -> dict[str, float]:
        state, data = joint(rng)
        truth = scalars(quantities(state, data))
        draws = columns([scalars(quantities(draw, data)) for draw in posterior(rng, data)])
        return {name: _uniform_rank(rng, value, draws[name]) for name, value in truth.items()}

    def experiment(rng: Generator, size: int) -> Iterator[Comparison]:
        for name, rank in columns([ranks(rng) for _ in range(size)]).items():
            for low, high in _RANGES:
                hits = int(np.sum((low <= rank) & (rank < high)))
                event = f"true {name} between the posterior's {low:.0%} and {high:.0%} points"
                yield compare(event, hits, size, high - low)

    return sequential("Calibration", experiment, size, seed, false_alarm)


def check_frequencies(
    draw: Callable[[Generator], Hashable],
    probabilities: Mapping[Any, float],
    *,
    size: int = 2000,
    seed: Seed = None,
    false_alarm: float = FALSE_ALARM,
) -> Result:
    """Test that independent outcomes `draw(rng)` have the given probabilities, which sum to 1."""
    cell_probabilities(list(probabilities.values()))

    def experiment(rng: Generator, size: int) -> Iterator[Comparison]:
        counts = Counter(draw(rng) for _ in range(size))
        for outcome, chance in (dict.fromkeys(counts, 0.0) | dict(probabilities)).items():
            yield compare(f"outcome {outcome}", counts[outcome], size, float(chance))

    return sequential("Frequencies", experiment, size, seed, false_alarm)


def _paired_comparisons(
    name: str, pilot: np.ndarray, before: np.ndarray, after: np.ndarray
) -> Iterator[Comparison]:
    """McNemar's exact test: a stationary chain enters any set as often as it leaves it.

    A sign test on `after - before` would be wrong for a kernel that is not reversible.
    """
    cuts = np.quantile(pilot, _RANGES, method="lower")
    cuts[np.equal(_RANGES, 0)] = -np.inf
    for low, high in np.unique(cuts, axis=0):
        was, now = ((low < values) & (values <= high) for values in (before, after))
        p_value = binomial_p_value(np.sum(now & ~was), np.sum(now != was), 0.5)
        event = f"{name} in ({low:.4g}, {high:.4g}]"
        yield Comparison(event, float(now.mean()), float(was.mean()), p_value)


def _uniform_rank(rng: Generator, truth: float, draws: np.ndarray) -> float:
    """The rank, spread over its ties, and uniform on [0, 1) if the values are exchangeable."""
    return float(np.sum(draws < truth) + rng.random() * (np.sum(draws == truth) + 1)) / (
        len(draws) + 1
    )
