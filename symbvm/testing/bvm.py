"""Does a sampler's posterior have the normal limit of the Bernstein-von Mises theorem?"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from symbvm import symbolic
from symbvm.errors import InputError
from symbvm.exhibits import Block, Document, Plot, Table, Text
from symbvm.reports.rendering.display import Displayable
from symbvm.testing import limit_exhibits, limit_tests
from symbvm.testing.limit_tests import Aspect, Measurement, SampleSize
from symbvm.testing.normal_limit import CELLS, Departure, NormalLimit
from symbvm.testing.procedure import FALSE_ALARM, Result, Seed, replayable

Posterior = Callable[[Generator, np.ndarray, np.ndarray], ArrayLike]
Covariates = Callable[[Generator, int], ArrayLike]

FEWEST_DATA_SETS = 20
GREATEST_WIDTH = 20  # the directions that are compared number its square
_ROUNDS = 6  # each doubles the data sets of the largest size
_LEVELS = (np.arange(200) + 0.5) / 200  # of the quantiles that are kept of each posterior


@dataclass(frozen=True, repr=False, eq=False)
class BvmResult(Displayable, Result):
    """`faults` names what is wrong: any of "variance", "centre" and "shape", or else "distance".

    A result that neither passed nor has a fault is undecided.
    """

    faults: tuple[Aspect, ...]
    sizes: Sequence[SampleSize]
    measurements: Sequence[Measurement]
    level: float  # of each measurement's interval
    case: str
    densities: dict[int, np.ndarray]

    @property
    def table(self) -> Table:
        """The distance, the variance and the centre at each size."""
        note = (
            f"Total variation is taken over {CELLS} cells, along the direction that differs most."
        )
        return limit_exhibits.size_table("The posterior at each size", self.sizes, note)

    def document(self, page: bool = False) -> Document:
        rows = self.sizes[-1].rows
        doubtful = [each for each in self.measurements if not each.holds(self.level)]
        if self.faults:
            outcome = f"failed: wrong {' and '.join(self.faults)}"
            doubtful = [each for each in doubtful if each.holds(self.level) is False]
            advice = "If the table shows the error still shrinking, try larger sizes."
        elif doubtful:
            outcome = "undecided"
            advice = "The intervals below are too wide. Return more draws, or raise size."
        else:
            outcome, advice = "passed", "Errors of twice those allowed are rejected."
        blocks: list[Block] = [
            Text(
                f"{self.case} The verdict is on {self.replications} data sets of {rows} rows, at a "
                f"false-alarm rate of {self.false_alarm:g}. {advice} Replay with seed={self.seed}."
            )
        ]
        if shown := self.measurements if page else doubtful[:6]:
            blocks.append(limit_exhibits.measurement_table(f"At {rows} rows", shown, self.level))
        blocks.append(self.table)
        return Document(f"{self.name} {outcome}", blocks + self.plots() if page else blocks)

    def plots(self) -> list[Plot]:
        study = {"the posterior": self.sizes}
        caption = f"{self.case} Each curve pools the draws of all the data sets of one size."
        return [
            limit_exhibits.density_plot(self.densities, caption),
            limit_exhibits.distance_plot(study, self.case),
            limit_exhibits.variance_plot(study, self.case),
        ]

    def __str__(self) -> str:
        return repr(self)


def check_bvm(
    posterior: Posterior,
    law: Any,
    *,
    covariates: Covariates | None = None,
    sizes: Sequence[int] = (200, 800, 3200),
    tolerance: float = 0.05,
    size: int = 30,
    seed: Seed = None,
    false_alarm: float = FALSE_ALARM,
) -> BvmResult:
    """Test that the posterior of θ, in y = X θ + error, nears the efficient normal limit.

    `posterior(rng, y, X)` gives draws shaped (draws, columns of X), which may be autocorrelated. It
    is run twice on each data set. The errors follow `law`, a `Density` or anything that it takes.
    `covariates(rng, n)` gives X, by default a column of ones. Every true coefficient is 1.

    The verdict is on the last of the `sizes`. The variance may be wrong by a factor 1 + `tolerance`
    and the centre by 1.5 `tolerance` sds, and errors of twice that are rejected. Each size has
    `size` data sets, and the last gets up to 32 times as many while the verdict is in doubt.
    """
    sizes = _checked_sizes(sizes)
    if not (isinstance(tolerance, Real) and 0 < float(tolerance) < np.inf and 0 < false_alarm < 1):
        raise InputError(
            f"Need 0 < tolerance < inf and 0 < false_alarm < 1, not {tolerance} and {false_alarm}."
        )
    if not (isinstance(size, Integral) and size >= FEWEST_DATA_SETS):
        raise InputError(f"Need a whole size >= {FEWEST_DATA_SETS}, not {size}.")
    seed = replayable(seed)
    model = _Model(posterior, symbolic.Density.of(law), covariates, np.random.default_rng(seed))
    found = {rows: [model.replicate(rows) for _ in range(size)] for rows in sizes}
    last = found[sizes[-1]]
    for doublings in range(_ROUNDS):
        last += [model.replicate(sizes[-1]) for _ in range(size * 2**doublings - len(last))]
        measurements = _measure(sizes[-1], last, tolerance)
        level = false_alarm / (_ROUNDS * len(measurements))
        verdicts = [each.holds(level) for each in measurements]
        # A wrong distance alone does not yet say what is wrong.
        if None not in verdicts or set(_faults(measurements, level)) - {"distance"}:
            break
    return BvmResult(
        name="Bernstein-von Mises",
        passed=all(verdicts),
        comparisons=sorted((each.comparison() for each in measurements), key=lambda c: c.p_value),
        replications=len(last),
        false_alarm=false_alarm,
        seed=seed,
        faults=_faults(measurements, level),
        sizes=[SampleSize.of(rows, (each for each, _ in found[rows])) for rows in sizes],
        measurements=measurements,
        level=level,
        case=f"The errors follow {model.law.name}.",
        densities={rows: _pooled_density(found[rows], model.width) for rows in sizes},
    )


Replication = tuple[Departure, np.ndarray]  # with the posterior's quantiles, by level and direction


class _Model:
    """Simulates data sets, and holds the user's posterior on each to its limit."""

    def __init__(
        self,
        posterior: Posterior,
        law: "symbolic.Density",
        covariates: Covariates | None,
        rng: Generator,
    ) -> None:
        if not (callable(posterior) and (covariates is None or callable(covariates))):
            raise InputError("Give functions: posterior(rng, y, X) and covariates(rng, n).")
        self.posterior, self.law, self.covariates, self.rng = posterior, law, covariates, rng
        self.width = 0
        information = law.information(digits=6)
        self.information = float(information)
        if not 0 < self.information < np.inf:
            raise InputError(
                f"{law.name} has no normal limit at the rate √n: its information is {information}."
            )

    def replicate(self, rows: int) -> Replication:
        x, errors = self._design(rows), self.law.draw(self.rng, rows)
        truth = np.ones(self.width)
        limit = NormalLimit.of_score(truth, self.law.score(errors) @ x, self.information * x.T @ x)
        runs = [self._draws(rng, x @ truth + errors, x.copy()) for rng in self.rng.spawn(2)]
        standard = limit.standardise(np.concatenate(runs))
        quantiles = np.sort(standard, axis=0)[(_LEVELS * len(standard)).astype(int)]
        return limit.departure_of_draws(runs), quantiles.astype(np.float32)

    def _design(self, rows: int) -> np.ndarray:
        given = np.ones(rows) if self.covariates is None else self.covariates(self.rng, rows)
        x = np.array(given, float)
        x = x[:, None] if x.ndim == 1 else x
        if x.ndim != 2 or len(x) != rows or not 1 <= x.shape[1] <= GREATEST_WIDTH:
            raise InputError(
                f"covariates must give {rows} rows and from 1 to {GREATEST_WIDTH} columns, "
                f"not the shape {x.shape}."
            )
        self.width = self.width or x.shape[1]
        if x.shape[1] != self.width:
            raise InputError("covariates must give the same number of columns every time.")
        lengths = np.linalg.norm(x, axis=0)
        if not np.all((lengths > 0) & (lengths < np.inf)) or np.linalg.cond(x / lengths) > 1e6:
            raise InputError(f"At {rows} rows the covariates are collinear, zero or not finite.")
        return x

    def _draws(self, rng: Generator, y: np.ndarray, x: np.ndarray) -> np.ndarray:
        draws = np.array(self.posterior(rng, y, x), float)
        draws = draws[:, None] if draws.ndim == 1 and self.width == 1 else draws
        if draws.ndim < 2 or draws.shape[-1] != self.width or not draws.size:
            raise InputError(
                f"posterior must give draws shaped (draws, {self.width}), not {draws.shape}."
            )
        if not np.isfinite(draws).all():
            raise InputError(f"posterior gave a draw that is not finite, at {len(y)} rows.")
        return draws.reshape(-1, self.width)


def _checked_sizes(sizes: Sequence[int]) -> list[int]:
    given = np.atleast_1d(sizes).tolist()
    whole = all(isinstance(rows, int | float) and rows % 1 == 0 for rows in given)
    if not (given and whole and all(a < b for a, b in pairwise([GREATEST_WIDTH - 1, *given]))):
        raise InputError(f"Need rising whole sizes of at least {GREATEST_WIDTH}, not {sizes}.")
    return [int(rows) for rows in given]


def _measure(rows: int, found: Sequence[Replication], tolerance: float) -> list[Measurement]:
    departures, quantiles = zip(*found, strict=True)
    size = SampleSize.of(rows, departures)
    return [
        *limit_tests.variances(size, tolerance),
        *limit_tests.shifts(size, 1.5 * tolerance, 3 * tolerance),
        limit_tests.stretch(size, 1.5 * tolerance, 3 * tolerance),
        limit_tests.scatter(size, 3 * tolerance),
        *limit_tests.shapes(size, np.array(quantiles), 0.3 * tolerance),
        limit_tests.distance(size, 2 * tolerance),
    ]


def _faults(measurements: Sequence[Measurement], level: float) -> tuple[Aspect, ...]:
    """Every other fault also shows in the distance, so that is named only when it stands alone."""
    faults = dict.fromkeys(each.aspect for each in measurements if each.holds(level) is False)
    return tuple(each for each in faults if each != "distance" or len(faults) == 1)


def _pooled_density(found: Sequence[Replication], width: int) -> np.ndarray:
    pooled = np.array([quantiles[:, width - 1] for _, quantiles in found])
    counts, edges = np.histogram(pooled, 24, (min(pooled.min(), -4), max(pooled.max(), 4)))
    return np.array([(edges[1:] + edges[:-1]) / 2, counts / pooled.size / np.diff(edges)])
