"""Assertions for any sampler, each with a stated false-alarm rate.

Every check reduces to exact binomial tests on counts of events, so its level holds at any sample
size, and for heavy-tailed or discrete quantities. The tests are combined by Bonferroni's bound
inside the sequential procedure of Gandy and Scott (arXiv:2001.06465): a clear result ends the
check, and a doubtful one is tried again on a fresh, larger sample.

Each `check_*` returns a `Result`; its `assert_*` twin raises `AssertionError` on a failure.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, ParamSpec

import numpy as np
import scipy
from numpy.random import Generator
from numpy.typing import ArrayLike

from symbvm.errors import InputError

FALSE_ALARM = 1e-5
_ROUNDS = 7
_GROWTH = 4  # of the sample, after a doubtful first round
_PILOT = 200  # draws from the joint law that place the events of an invariance check

# Events, as ranges of quantiles. Tails show a shift, and central ranges a wrong spread.
_RANGES = [(0.0, top) for top in (0.03, 0.2, 0.5, 0.8, 0.97)] + [(0.2, 0.8), (0.03, 0.97)]

Seed = int | np.random.SeedSequence | Generator | None
Joint = Callable[[Generator], tuple[Any, Any]]
Update = Callable[[Generator, Any, Any], Any]
Quantities = Callable[[Any, Any], Mapping[str, ArrayLike]]
P = ParamSpec("P")


class Comparison(NamedTuple):
    """How often an event happened, how often it should have, and the exact two-sided p-value."""

    event: str
    observed: float
    expected: float
    p_value: float

    def __str__(self) -> str:
        return (
            f"{self.event}: frequency {self.observed:.4g}, expected {self.expected:.4g}"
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
        before = _scalars(quantities(state, data))
        for step in range(steps):
            if redraw and step:
                data = redraw(rng, state, data)
            state = kernel(rng, state, data)
        return before, _scalars(quantities(state, data))

    def experiment(rng: Generator, size: int) -> Iterator[Comparison]:
        pilot = _columns([_scalars(quantities(*joint(rng))) for _ in range(_PILOT)])
        before, after = map(_columns, zip(*(pair(rng) for _ in range(size)), strict=True))
        for name in pilot:
            yield from _paired_comparisons(name, pilot[name], before[name], after[name])

    return _sequential("Invariance", experiment, size, seed, false_alarm)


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
        truth = _scalars(quantities(state, data))
        draws = _columns([_scalars(quantities(draw, data)) for draw in posterior(rng, data)])
        return {name: _uniform_rank(rng, value, draws[name]) for name, value in truth.items()}

    def experiment(rng: Generator, size: int) -> Iterator[Comparison]:
        for name, rank in _columns([ranks(rng) for _ in range(size)]).items():
            for low, high in _RANGES:
                hits = int(np.sum((low <= rank) & (rank < high)))
                event = f"true {name} between the posterior's {low:.0%} and {high:.0%} points"
                yield _compare(event, hits, size, high - low)

    return _sequential("Calibration", experiment, size, seed, false_alarm)


def check_frequencies(
    draw: Callable[[Generator], Hashable],
    probabilities: Mapping[Any, float],
    *,
    size: int = 2000,
    seed: Seed = None,
    false_alarm: float = FALSE_ALARM,
) -> Result:
    """Test that independent outcomes `draw(rng)` have the given probabilities, which sum to 1."""
    chances = np.array(list(probabilities.values()), dtype=float)
    if not (np.all(chances >= 0) and abs(chances.sum() - 1) < 1e-4):
        raise InputError(f"Probabilities must be non-negative and sum to 1, not {chances.sum():g}.")

    def experiment(rng: Generator, size: int) -> Iterator[Comparison]:
        counts = Counter(draw(rng) for _ in range(size))
        for outcome, chance in (dict.fromkeys(counts, 0.0) | dict(probabilities)).items():
            yield _compare(f"outcome {outcome}", counts[outcome], size, float(chance))

    return _sequential("Frequencies", experiment, size, seed, false_alarm)


def check_coverage(
    covers: Callable[[Generator], ArrayLike | Mapping[str, ArrayLike]],
    level: float = 0.95,
    *,
    tolerance: float = 0.0,
    size: int = 1000,
    seed: Seed = None,
    false_alarm: float = FALSE_ALARM,
) -> Result:
    """Test that intervals cover with a probability within `tolerance` of `level`.

    `covers(rng)` simulates a data set and says whether the interval holds the truth: one boolean,
    an array of them, or a mapping from names to either.
    """
    if not (0 < level < 1 and tolerance >= 0):
        raise InputError(f"Need 0 < level < 1 and tolerance >= 0, not {level} and {tolerance}.")

    def hits(rng: Generator) -> dict[str, float]:
        found = covers(rng)
        return _scalars(found if isinstance(found, Mapping) else {"interval": found})

    def experiment(rng: Generator, size: int) -> Iterator[Comparison]:
        for name, hit in _columns([hits(rng) for _ in range(size)]).items():
            if not np.isin(hit, (0, 1)).all():
                raise InputError(f"covers must return booleans, and {name} is not one.")
            nearest = float(np.clip(hit.mean(), level - tolerance, level + tolerance))
            yield _compare(f"{name} covers", hit.sum(), size, nearest)

    return _sequential("Coverage", experiment, size, seed, false_alarm)


def _asserting(check: Callable[P, Result]) -> Callable[P, Result]:
    def assertion(*args: P.args, **kwargs: P.kwargs) -> Result:
        __tracebackhide__ = True  # pytest then points at the caller's line
        result = check(*args, **kwargs)
        if not result:
            raise AssertionError(str(result))
        return result

    assertion.__doc__ = f"`{check.__name__}`, raising AssertionError on failure.\n\n{check.__doc__}"
    return assertion


assert_invariance = _asserting(check_invariance)
assert_calibration = _asserting(check_calibration)
assert_frequencies = _asserting(check_frequencies)
assert_coverage = _asserting(check_coverage)


def _sequential(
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
    if size < 1 or not 0 < false_alarm < 1:
        raise InputError(f"Need size >= 1 and 0 < false_alarm < 1, not {size} and {false_alarm}.")
    if not isinstance(seed, int):
        seed = int(np.random.default_rng(seed).integers(2**63))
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


def _binomial_p_value(hits: int, trials: int, chance: float) -> float:
    """Twice the smaller exact tail probability of `hits`, and at most 1."""
    tails = (
        scipy.stats.binom.cdf(hits, trials, chance),
        scipy.stats.binom.sf(hits - 1, trials, chance),
    )
    return min(1.0, 2 * float(min(tails)))


def _compare(event: str, hits: int, trials: int, chance: float) -> Comparison:
    return Comparison(event, float(hits / trials), chance, _binomial_p_value(hits, trials, chance))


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
        p_value = _binomial_p_value(np.sum(now & ~was), np.sum(now != was), 0.5)
        event = f"{name} in ({low:.4g}, {high:.4g}]"
        yield Comparison(event, float(now.mean()), float(was.mean()), p_value)


def _uniform_rank(rng: Generator, truth: float, draws: np.ndarray) -> float:
    """The rank, spread over its ties, and uniform on [0, 1) if the values are exchangeable."""
    return float(np.sum(draws < truth) + rng.random() * (np.sum(draws == truth) + 1)) / (
        len(draws) + 1
    )


def _scalars(quantities: Mapping[str, ArrayLike]) -> dict[str, float]:
    """One number a name, copied out of a state that a kernel may go on to change."""
    scalars = {}
    for name, value in quantities.items():
        array = np.asarray(value, dtype=float)
        if array.ndim == 0:
            scalars[name] = float(array)
        else:
            scalars.update({f"{name}[{i}]": x for i, x in enumerate(array.ravel().tolist())})
    return scalars


def _columns(rows: Sequence[dict[str, float]]) -> dict[str, np.ndarray]:
    if not rows or not rows[0]:
        raise InputError("There is nothing to compare: no draws, or no quantities.")
    if any(row.keys() != rows[0].keys() for row in rows):
        raise InputError("The quantities must have the same names and shapes in every draw.")
    columns = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    for name, column in columns.items():
        if np.isnan(column).any():
            raise InputError(f"{name} is NaN in {np.isnan(column).sum()} of {len(rows)} draws.")
    return columns
