"""The thesis's samplers against the exact posterior, and against the joint law of the model."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator

from symbvm.checks.engine.claim import Run
from symbvm.checks.engine.findings import FALSE_ALARM, Finding, Method
from symbvm.checks.evidence.distribution import mean_is
from symbvm.samplers.reference.enumeration import (
    Pattern,
    location_marginal,
    pattern_law,
    pattern_of,
)
from symbvm.samplers.reference.location import Classes, LocationMixture, Sweep
from symbvm.samplers.reference.random_intercept import RandomIntercept, State
from symbvm.testing import check_invariance

POINTS = (1.5, -1.2, 0.3)
TARGET = LocationMixture(kernel_sd=1, atom_sd=2, concentration=1)
# The chains forget their start within a few sweeps.
_WARMUP = 100
_EVENTS = ("1 class", "2 classes", "3 classes", "z₂ = −z₁", "z₃ = z₁", "z₃ = −z₁")


def _events(pattern: Pattern) -> list[bool]:
    _, second, third = pattern
    return [*(max(pattern) == count for count in (1, 2, 3)), second == -1, third == 1, third == -1]


def reaches_posterior(
    run: Run, sweep: Sweep, name: str = "The chain", new_class_factor: float = 1
) -> Finding:
    """A chain on three points, with the weight of a new class multiplied by `new_class_factor`."""
    rng, length = run.rng(name), 400_000 if run.tier == "full" else 20_000
    mixture = replace(TARGET, concentration=TARGET.concentration * new_class_factor)
    state, visits = Classes([0.0] * 3, [1] * 3), []
    for _ in range(_WARMUP + length):
        state = sweep(rng, state, POINTS, mixture)
        visits.append(_events(pattern_of(state.z)))
    marginal = location_marginal(TARGET.kernel_sd, TARGET.atom_sd)
    law = pattern_law(POINTS, marginal, TARGET.concentration)
    return mean_is(
        f"{name} visits classes and signs as the exact posterior does, on the points {POINTS}",
        visits[_WARMUP:],
        np.array(list(law.values())) @ [_events(pattern) for pattern in law],
        chain=True,
        names=_EVENTS,
        resolution=0.05,
    )


def keeps_joint_law(rng: Generator, update: Sweep) -> Finding:
    """A Geweke-type test of steps (i) to (v), with `update` as step (v)."""
    covariates = np.column_stack([np.ones(6), np.linspace(-1, 2, 6)])
    model = RandomIntercept(
        covariates,
        groups=np.array([0, 0, 0, 1, 1, 2]),
        coefficient_sd=0.7,
        atom_sd=1.7,
        concentration=1.3,
        kernel_variance=(3, 2),
        intercept_variance=(2.5, 1.2),
    )

    def respond(rng: Generator, state: State, _: object = None) -> np.ndarray:
        return rng.normal(model.mean(state), state.sigma)

    def joint(rng: Generator) -> tuple[State, np.ndarray]:
        state = model.draw_prior(rng)
        return state, respond(rng, state)

    def quantities(state: State, y: np.ndarray) -> dict[str, float]:
        misfit = np.sum((y - model.mean(state)) ** 2) / state.sigma**2
        return state._asdict() | {"classes": max(pattern_of(state.classes.z)), "misfit": misfit}

    kernel = partial(model.sweep, update=update)
    result = check_invariance(
        joint, kernel, quantities, redraw=respond, size=1500, seed=rng, false_alarm=FALSE_ALARM
    )
    return Finding(
        "Steps (i) to (v) keep the joint law of parameters and data, on six rows in three groups",
        result.passed,
        Method.SIMULATION,
        f"We compared {len(result.comparisons)} events over {result.replications:,} replications. "
        f"The largest difference is in {result.comparisons[0]}.",
        FALSE_ALARM,
    )
