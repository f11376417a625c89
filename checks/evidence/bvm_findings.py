"""What a ladder of finite sizes can decide about a Bernstein-von Mises theorem.

At no finite size does the distance, the risk or the coverage equal its limit, so none is tested for
equality. Each is held to a stated allowance, which a posterior with the wrong limit exceeds.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy

from symbvm.checks.engine.claim import Run
from symbvm.checks.engine.findings import Finding
from symbvm.checks.evidence.distribution import lies_within, proportion_is
from symbvm.checks.evidence.rate import Ladder
from symbvm.checks.instances.bvm_ladder import LEVELS, WARMUP, Rung
from symbvm.checks.studies.runner import Measure
from symbvm.exhibits import Plot, Series, Table

COVERAGE_ALLOWANCE = 0.04
LEAST_COVERAGE_SIZE = 200
_SIZE = "observations"
_PLOTTED_DRAWS = 10_000


@dataclass(frozen=True)
class Standard:
    """What a ladder's last rung must reach."""

    remaining_share: float  # of the first rung's distance above the floor
    greatest_risk: float  # as a multiple of the information bound


def excess_falls(subject: str, excesses: Mapping[int, np.ndarray], share: float) -> Finding:
    """`excesses` holds, for each size, every replication's distance less its floor."""
    first, *_, last = excesses
    start, end = Measure.mean(excesses[first]), Measure.mean(excesses[last])
    gap = Measure(end.value - share * start.value, np.hypot(end.error, share * start.error))
    finding = lies_within(
        f"{subject}: from {first} to {last} observations, the mean distance above its floor falls "
        f"by at least {1 - share:.0%}",
        {f"The last less {share:.2g} times the first": gap},
        high=0,
        degrees=min(len(excesses[first]), len(excesses[last])) - 1,
    )
    fall = f"It goes from {_figure(start)} to {_figure(end)}; standard errors are in brackets."
    return replace(finding, detail=f"{fall} {finding.detail}")


def distance_falls(name: str, rungs: Sequence[Rung], standard: Standard) -> Finding:
    excesses = {rung.size: rung.excess for rung in rungs}
    finding = excess_falls(name, excesses, standard.remaining_share)
    if slope := _ladder(rungs, lambda rung: rung.measured.distance).slope():
        rate = (
            "Over the upper rungs the distance, floor included, has log-log slope "
            f"{slope.estimate:.2f} ({slope.error:.2f})."
        )
        return replace(finding, detail=f"{finding.detail} {rate}")
    return finding


def risk_nears_bound(name: str, rungs: Sequence[Rung], standard: Standard) -> Finding:
    last = rungs[-1]
    return lies_within(
        f"{name}: at {last.size} observations, $n$ times the posterior mean's MSE is at most "
        f"{standard.greatest_risk} times the information bound",
        {"The multiple": Measure.mean(last.relative_risk)},
        high=standard.greatest_risk,
        degrees=last.replications - 1,
    )


def intervals_cover(name: str, rungs: Sequence[Rung], length: float = 1) -> Iterator[Finding]:
    """Rungs are pooled: unequal chances give thinner tails than binomial (Hoeffding 1956)."""
    pooled = [rung.covered(length) for rung in rungs if rung.size >= LEAST_COVERAGE_SIZE]
    covered = np.concatenate(pooled, axis=1)
    _, trials, width = covered.shape
    hits, levels = covered.sum(axis=1).ravel(), np.repeat(LEVELS, width)
    names = [f"{level:.0%}, coefficient {j + 1}" for level in LEVELS for j in range(width)]
    label = (
        f"{name}: over {trials} data sets of {LEAST_COVERAGE_SIZE} or more observations, coverage "
        f"is not found to be more than {COVERAGE_ALLOWANCE}"
    )
    least, most = levels - COVERAGE_ALLOWANCE, np.minimum(levels + COVERAGE_ALLOWANCE, 1)
    yield proportion_is(f"{label} below its level", hits, trials, least, ">=", names=names)
    above = proportion_is(f"{label} above its level", hits, trials, most, "<=", names=names)
    yield replace(above, exhibits=()) if above.holds else above


def distance_plot(ladders: Mapping[str, Sequence[Rung]]) -> Plot:
    """The floor is that of the first ladder."""
    series = [
        _curve(name, rungs, lambda rung: rung.measured.distance) for name, rungs in ladders.items()
    ]
    name, rungs = next(iter(ladders.items()))
    floor = _ladder(rungs, lambda rung: rung.measured.floor)
    series.append(Series(f"Monte Carlo floor: {name}", floor.sizes, floor.values, "reference"))
    title = "Distance between the posterior and its normal limit"
    return Plot(title, _SIZE, "mean distance", series, log_x=True, log_y=True)


def risk_plot(ladders: Mapping[str, Sequence[Rung]]) -> Plot:
    series = [
        _curve(name, rungs, lambda rung: rung.relative_risk) for name, rungs in ladders.items()
    ]
    sizes = series[0].x
    series.append(Series("information bound", sizes, np.ones(len(sizes)), "reference"))
    return Plot("Risk of the posterior mean", _SIZE, "n·MSE / bound", series, log_x=True)


def closing_plot(run: Run, name: str, rungs: Sequence[Rung]) -> Plot:
    """The last standard unit is the last coefficient's, since the root of Vn is triangular."""
    edges = np.linspace(-5, 5, 31)
    middles, fine = (edges[1:] + edges[:-1]) / 2, np.linspace(-5, 5, 101)
    series = []
    for rung in (rungs[0], rungs[len(rungs) // 2], rungs[-1]):
        counts, _ = np.histogram(rung.typical_posterior(run, _PLOTTED_DRAWS)[:, -1], edges)
        heights = counts / _PLOTTED_DRAWS / np.diff(edges)
        series.append(Series(f"{rung.size} {_SIZE}", middles, heights))
    series.append(Series("the limit", fine, scipy.stats.norm.pdf(fine), "reference"))
    title = f"{name}: the posterior on the data set of median distance"
    return Plot(title, "last coefficient, in sds of the limit from its centre", "density", series)


def ladder_table(name: str, rungs: Sequence[Rung]) -> Table:
    columns = (
        *("Size", "Data sets", "ESS", "Distance", "Floor", "Variance / bound"),
        *("n·MSE / bound", "The same, plain", *(f"{level:.0%}" for level in LEVELS)),
    )
    draws = rungs[0].observer.draws
    note = (
        f"Each data set gets one chain: {WARMUP} sweeps of warm-up, then {draws} draws. "
        "ESS is that of the chain's mean, from the gap between its halves. n·MSE takes the risk of "
        "Δn as known; the plain figure simulates it too. The last columns give the coverage of "
        "equal-tailed intervals. All are means over the coefficients, with standard errors in "
        "brackets."
    )
    return Table(name, columns, [_row(rung) for rung in rungs], note=note)


def _row(rung: Rung) -> list[str]:
    distance, floor, variance, *_, squared_error = rung.measured
    coarse = (rung.relative_risk, squared_error, *rung.covered().mean(axis=2))
    return [
        *(str(rung.size), str(rung.replications), f"{rung.effective_draws:.0f}"),
        *(_figure(Measure.mean(distance)), f"{floor.mean():.3f}", f"{variance.mean():.2f}"),
        *(_figure(Measure.mean(each), places=2) for each in coarse),
    ]


def _figure(measure: Measure, places: int = 3) -> str:
    return f"{measure.value:.{places}f} ({measure.error:.{places}f})"


def _ladder(rungs: Sequence[Rung], quantity: Callable[[Rung], np.ndarray]) -> Ladder:
    return Ladder.of_means([rung.size for rung in rungs], map(quantity, rungs))


def _curve(name: str, rungs: Sequence[Rung], quantity: Callable[[Rung], np.ndarray]) -> Series:
    return replace(_ladder(rungs, quantity).plot().series[0], label=name, style="line")
