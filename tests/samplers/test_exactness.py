"""The production sampler draws from the posterior, for every model and prior."""

from dataclasses import replace

import numpy as np
import pytest
from generative import (
    BASE,
    CASES,
    draw_errors,
    draw_truth,
    fitted,
    observe,
)
from invariance import SIZE, invariance
from scipy import integrate, stats

from symbvm import samplers, testing
from symbvm.samplers import Box, InverseGamma, schedule
from symbvm.samplers.reference import enumeration

# Each plants a bug: the sampler's prior differs from the one that made the data.
PLANTED = {
    "location": {"concentration": 2.0},
    "normal, nested": {"effect_variance": InverseGamma(2, 2)},
    "location-scale, nested": {"kernel_variance": InverseGamma(3, 4)},
    "all compact": {"coefficient_sd": 0.4},
    "dirichlet effects": {"effect_atom_sd": 0.5},
    "series": {"series": replace(CASES["series"].prior.series, width=7)},
}


@pytest.fixture(autouse=True)
def every_step(monkeypatch):
    """The sweep of a large sample, though these are small."""
    monkeypatch.setattr(schedule, "_MIXTURE_MOVE_ROWS", (0, 0))


def calibration(rng, case, sampler_prior):
    """Through the public way in, with its starts, pilots and tuning."""
    # Draws this far apart are correlated by 0.03 or less, on average over the data sets.
    is_bounded = case.prior.effect_bound < np.inf
    thinning = 200 if is_bounded else 60 if case.errors == "series" or case.factors else 30

    def joint(rng):
        truth = draw_truth(rng, case)
        exact = fitted(case, truth.coefficients, truth.effects) + draw_errors(rng, case, truth)
        variances = [np.diag(np.linalg.inv(each)) for each in truth.precisions]
        shared = truth.kernel_sds[0] if case.errors in ("normal", "location") else 0
        state = truth.coefficients, truth.effects, np.sqrt(np.concatenate([[], *variances])), shared
        return state, observe(case, exact)

    def posterior(rng, response):
        found = samplers.sample(
            case.design(response), case.errors, sampler_prior, chains=1, warmup=2 * thinning,
            draws=7 * thinning, snapshots=7, seed=int(rng.integers(2**63)),
        )  # fmt: skip
        for draw, whole in zip(found.snapshot_draws, found.snapshots[0], strict=True):
            shared = found.kernel_sd[0, draw] if case.errors in ("normal", "location") else 0
            yield whole.coefficients, whole.effects, found.effect_sd[0, draw], shared

    def quantities(state, response):
        coefficients, effects, effect_sds, kernel_sd = state
        residual = response - fitted(case, coefficients, effects)
        return {
            "coefficients": coefficients,
            "sds": [*effect_sds, kernel_sd],
            "effects": [values[-1, 0] for values in effects],
            "fit": np.abs(residual).sum(),
        }

    return testing.check_calibration(joint, posterior, quantities, size=SIZE // 4, seed=rng)


@pytest.mark.parametrize("name", CASES)
def test_the_posterior_is_invariant(name, rng):
    result = invariance(rng, CASES[name], CASES[name].prior)
    assert result, str(result)


@pytest.mark.parametrize("name", CASES)
def test_the_posterior_is_calibrated(name, rng):
    case = CASES[name]
    if case.errors != "normal":
        # Ranks need independent draws, and a half-t prior allows kernels too narrow to give any.
        case = replace(case, prior=replace(case.prior, kernel_variance=BASE.kernel_variance))
    result = calibration(rng, case, case.prior)
    assert result, str(result)


@pytest.mark.parametrize("name", PLANTED)
def test_invariance_rejects_a_wrong_prior(name, rng):
    assert not invariance(rng, CASES[name], replace(CASES[name].prior, **PLANTED[name]))


@pytest.mark.parametrize("name", ["normal, nested", "location-scale, nested", "series"])
def test_calibration_rejects_a_wrong_prior(name, rng):
    assert not calibration(rng, CASES[name], replace(CASES[name].prior, coefficient_sd=0.2))


POINTS = np.array([1.5, -1.2, 0.3, 3.1])


def location_scale_marginal(x):
    def given(variance):
        marginal = np.exp(enumeration.location_marginal(np.sqrt(variance), 1.5)(x))
        return marginal * stats.invgamma.pdf(variance, 3, scale=2)

    return np.log(integrate.quad(given, 0, np.inf)[0])


def boxed_marginal(x):
    nodes, weights = np.polynomial.legendre.leggauss(60)
    likelihood = stats.norm.pdf(x[:, None, None], 2 * nodes[:, None], 2.0**nodes).prod(axis=0)
    return np.log(weights @ likelihood @ weights / 4)


UNIT_KERNEL = {"kernel_variance": InverseGamma(1e10, 1e10)}
ENUMERATED = {
    "location": ("location", UNIT_KERNEL, enumeration.location_marginal(1, 1.5)),
    "location-scale": ("location-scale", {}, location_scale_marginal),
    "boxed": ("location-scale", {"box": Box(2, 0.5, 2)}, boxed_marginal),
}


@pytest.mark.parametrize("name", ENUMERATED)
def test_class_counts_match_enumeration(name, rng):
    errors, changes, marginal = ENUMERATED[name]
    prior = replace(BASE, coefficient_sd=1e-9, concentration=1.3, **changes)
    design = samplers.Design(POINTS, np.ones((len(POINTS), 1)))

    def thinned():
        while True:
            seed = int(rng.integers(2**63))
            yield from (
                samplers.sample(design, errors, prior, draws=50_000, seed=seed)
                .classes[:, ::40]
                .flat
            )

    def matches(concentration):
        law, counts = enumeration.class_count_law(POINTS, marginal, concentration), thinned()
        return testing.check_frequencies(
            lambda _: next(counts), dict(enumerate(law, 1)), size=10_000, seed=rng
        )

    result = matches(1.3)
    assert result, str(result)
    assert not matches(1.0)
