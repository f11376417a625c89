"""Limit theorems in the location model: a ladder for one truth, and a search over all of the box.

No finite sample can refute a limit. So each statement is held to a tolerance at a size so large
that only a false limit would break it, and a control that is false by that much must be rejected.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from symbvm.checks.engine.claim import Run
from symbvm.checks.engine.findings import FALSE_ALARM, Finding, Method
from symbvm.checks.evidence.rate import Ladder, tends_to_zero
from symbvm.checks.evidence.search import no_counterexample
from symbvm.checks.instances.box import BOX, Pairs
from symbvm.checks.instances.lattice import Sample, simulated_ladder
from symbvm.checks.instances.nets import STEP, TRUTH, Truth

# Beyond this size, the rounding of each term would add up to over 1e-3.
HUGE = 10**12
SAMPLES = 20
TRUTHS = {"quick": 24, "default": 24, "full": 240}
# Its value in each replication of the sample.
Statistic = Callable[[Truth, Sample], np.ndarray]

ONE_TRUTH = f"The errors follow {TRUTH.errors}, in the location model."
SETTING = (
    r"The experiment is the location model with $\theta_0 = 0$, whose Fisher information is $I$. "
    f"The search is over true densities in the box with {BOX}. Observations are counted on a "
    f"lattice of step {STEP}, so that a sample of any size costs the same."
)


def is_at_most(run: Run, subject: str, statistic: Statistic, bound: float) -> Finding:
    """That at a huge size the statistic's mean is at most `bound`, for the truths of a search."""
    rng = run.rng(f"samples {subject}")

    def sides(truth: Pairs) -> tuple[float, float]:
        model = Truth(truth)
        return statistic(model, model.lattice.sample(rng, HUGE, SAMPLES)).mean(), bound

    label = f"At $n = 10^{{12}}$ and for each truth tried, {subject} is at most {bound:g}"
    found = no_counterexample(
        label, sides, {"truth": BOX}, run.rng(subject), tries=TRUTHS[run.tier]
    )
    return replace(found, method=Method.SIMULATION, false_alarm=FALSE_ALARM)


def ladder_of(run: Run, statistic: Statistic, name: str) -> Ladder:
    """The statistic's mean against n, for one truth."""
    return simulated_ladder(run, TRUTH.lattice, partial(statistic, TRUTH), name)


def vanishes(
    run: Run, subject: str, statistic: Statistic, tolerance: float, name: str
) -> Iterator[Finding]:
    """That the statistic tends to 0. `name` labels the plot's axis."""
    huge = is_at_most(run, subject, statistic, tolerance)
    yield huge
    if huge.holds:  # a control that is already rejected need not climb the ladder
        ladder = ladder_of(run, statistic, name)
        yield tends_to_zero("For one truth, it falls towards 0 as $n$ grows", ladder).captioned(
            ONE_TRUTH
        )
