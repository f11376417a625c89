"""How soon the thesis's Gibbs sampler settles."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from symbvm import samplers
from symbvm.checks import laws
from symbvm.checks.engine.claim import Claim, Run, Variant
from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.evidence.distribution import estimate_is
from symbvm.checks.evidence.printed import undecided_if_failed
from symbvm.checks.instances import simulations
from symbvm.checks.instances.simulations import GROUPS, PLUS_MINUS, TRUTH
from symbvm.checks.studies.runner import Cell, Measure, data_set
from symbvm.exhibits import Plot, Series
from symbvm.samplers.reference.location import Classes
from symbvm.samplers.reference.random_intercept import RandomIntercept, State

FEW_DOZEN, TOO_FEW = 36, 6  # iterations: as stated, and in the control
CHAINS, SWEEPS = 32, 48
FULL_CHAINS, FULL_SWEEPS = 160, 120
RESOLUTION = 0.5  # in posterior sds; a full run would reach it if its chains had converged
BASE_SD, COEFFICIENT_SD = 3.0, 10.0
PARAMETERS = (r"$\beta_1$", r"$\beta_2$", r"$\sigma$", r"$\sigma_b$")


def claims() -> Iterator[Claim]:
    yield Claim(
        id="T-sec-4.1-convergence",
        scope="instance",
        title="Whether the Gibbs sampler converges in a few dozen iterations",
        source="Thesis, end of section 4.1",
        statement="The Gibbs sampler of steps (i) to (v) converges after a few dozen iterations.",
        hypotheses=(
            "The model is that of the thesis's simulation: 20 groups of 5, with two covariates of "
            "±1 and errors uniform on $(-3, 3)$. Each chain has a data set of its own",
            "Step (v) is corrected as in erratum-X16, since the printed step has another limit",
            rf"The priors are $N(0, {COEFFICIENT_SD:g}^2)$ for each coefficient and $IG(1, 1)$ for "
            rf"each variance. The Dirichlet process has the base $N(0, {BASE_SD:g}^2)$ and "
            "concentration 1",
            "A chain starts with all points in one class at 0, with no group effects, and with "
            "both variances 1",
        ),
        rests_on=("T-sec-4.1-v-corrected",),
        expected=Verdict.INCONCLUSIVE,
        check=_settles,
        controls=(
            Variant(
                f"It has converged after {TOO_FEW} iterations.",
                lambda run: [_has_converged(run, TOO_FEW)],
                smallest_error="a gap of about four posterior sds",
            ),
        ),
        note=(
            "The thesis gives no start, prior or criterion, so no run can refute the sentence. We "
            "compare each chain with long runs of our own sampler. The means of the coefficients "
            r"settle at once. After three dozen iterations the kernels' sd $\sigma$ is still about "
            "one posterior sd too high, and it needs about a hundred. A default run shows this "
            "roughly, and a full run beyond doubt."
        ),
        slow=True,
    )


def _gaps(run: Run, index: int, sweeps: int) -> np.ndarray:
    """One chain's parameters less their posterior means, in posterior sds, by sweep."""
    design = partial(simulations.random_intercept, coding=PLUS_MINUS)
    data = data_set(Cell("uniform", design, TRUTH, laws.uniform()), index, run.stream())
    prior = simulations.MixturePrior(BASE_SD, 1).with_coefficient_sd(COEFFICIENT_SD)
    posterior = samplers.sample(data, "location", prior, chains=1, seed=run.stream(f"{index}"))
    exact = np.c_[posterior.coefficients[0], posterior.kernel_sd[0], posterior.effect_sd[0]]

    model = RandomIntercept(data.fixed, data.factors[0].levels, COEFFICIENT_SD, BASE_SD)
    one_class = Classes([0.0] * len(data.response), [1] * len(data.response))
    state = State(np.zeros(len(TRUTH)), sigma=1, b=np.zeros(GROUPS), sigma_b=1, classes=one_class)
    rng, trace = run.rng(f"chain {index}"), []
    for _ in range(sweeps):
        state = model.sweep(rng, state, data.response)
        trace.append([*state.beta, state.sigma, state.sigma_b])
    return (trace - exact.mean(axis=0)) / exact.std(axis=0)


def _chains(run: Run) -> np.ndarray:
    chains, sweeps = (FULL_CHAINS, FULL_SWEEPS) if run.tier == "full" else (CHAINS, SWEEPS)
    return np.array([_gaps(run, index, sweeps) for index in range(chains)])


def _has_converged(run: Run, iterations: int) -> Finding:
    gaps = run.once(_chains)[:, iterations - 1]
    return estimate_is(
        f"After {iterations} iterations of {len(gaps)} chains, each parameter's gap from its "
        "posterior mean, in posterior sds, is 0 on average",
        *Measure.mean(gaps),
        0,
        degrees=len(gaps) - 1,
        names=PARAMETERS,
        resolution=RESOLUTION,
    )


def _settles(run: Run) -> Iterator[Finding]:
    gaps = run.once(_chains)
    sweeps = np.arange(gaps.shape[1]) + 1
    means = zip(PARAMETERS, gaps.mean(axis=0).T, strict=True)
    plot = Plot(
        "The distance of the chains from the posterior mean",
        "iteration",
        "gap in posterior sds",
        [
            *(Series(name, sweeps, mean) for name, mean in means),
            Series("converged", sweeps[[0, -1]], [0, 0], "reference"),
        ],
        caption=(
            f"The mean of {len(gaps)} chains of the thesis's Gibbs sampler, with step (v) "
            "corrected, in the random intercept model with uniform errors."
        ),
    )
    found = undecided_if_failed(_has_converged(run, FEW_DOZEN), "Another start may do better.")
    yield replace(found, exhibits=[*found.exhibits, plot])


CLAIMS = tuple(claims())
