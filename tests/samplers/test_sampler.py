"""Running the production sampler: seeds, threads, starts, the cache, and bad input."""

import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from generative import BASE, CROSSED, GROUPS, LEVELS, PAIRS, ROWS, X

from symbvm import InputError, samplers, testing
from symbvm.samplers import Box, Design, Factor, InverseGamma, KnownErrors, Prior, RandomSeries
from symbvm.samplers.setup.model import PreparedModel


@pytest.fixture
def design(rng):
    return Design(rng.standard_t(3, ROWS), X, CROSSED)


def test_draws_depend_on_the_seed_and_not_on_threads_or_pauses(design):
    seed = np.random.SeedSequence(4)
    whole = samplers.sample(design, draws=300, seed=seed, jobs=1)
    sampler = samplers.Sampler(design, seed=seed, jobs=3)
    sampler.extend(100, snapshots=3)
    parts = sampler.extend(200, snapshots=2)
    assert np.array_equal(whole.coefficients, parts.coefficients)
    assert len(np.unique(whole.coefficients[:, -1, 0])) == 4
    assert not np.array_equal(whole.error_sd, samplers.sample(design, draws=300, seed=5).error_sd)
    for draw, snapshot in zip(parts.snapshot_draws, parts.snapshots[2], strict=True):
        assert np.array_equal(snapshot.coefficients, parts.coefficients[2, draw])


@pytest.mark.parametrize("errors", ["location-scale", "location", "normal", "series"])
def test_the_default_prior_follows_the_units(design, errors):
    scaled = Design(design.response * 2.0**40, X * [1, 2.0**-20], CROSSED)
    plain, other = (
        samplers.Sampler(each, errors, warmup=0, seed=1).prior for each in (design, scaled)
    )
    assert other.atom_sd == pytest.approx(plain.atom_sd * 2.0**40)
    assert other.series.width == pytest.approx(plain.series.width * 2.0**40)


def test_the_effects_default_prior_follows_the_units_of_their_columns(rng):
    response = rng.standard_t(3, ROWS)
    plain, other = (
        PreparedModel(Design(response, X, (Factor(GROUPS, X * [1, unit]),)), "normal", Prior(), rng)
        for unit in (1, 2.0**20)
    )
    assert other.effect_scales[0] == pytest.approx(plain.effect_scales[0] / [1, 2.0**20])


@pytest.mark.parametrize("factors", [(), PAIRS])
def test_a_sparse_design_and_its_dense_rotation_get_the_exact_posterior(factors, rng):
    response, rotation = rng.normal(size=ROWS), np.linalg.qr(rng.normal(size=(16, 16)))[0]
    known, prior = KnownErrors([1], [0], [1]), replace(BASE, effect_variance=InverseGamma(1e9, 1e9))
    sharing = factors[0].levels[:, None] == factors[0].levels if factors else 0
    weighted = np.linalg.solve(np.eye(ROWS) + sharing, LEVELS).T
    covariance = np.linalg.inv(weighted @ LEVELS + np.eye(16))
    for turn, is_sparse in [(np.eye(16), True), (rotation, False)]:
        design = Design(response, LEVELS @ turn, factors)
        assert (
            bool(PreparedModel(design, known, prior, rng).directions[0].fitted.rows.size)
            == is_sparse
        )
        draws = samplers.sample(design, known, prior, seed=int(rng.integers(2**63))).coefficients
        centred = draws.reshape(-1, 16) @ turn.T - covariance @ weighted @ response
        whitened = np.linalg.solve(np.linalg.cholesky(covariance), centred.T)
        # Six standard errors, were only half of the 4,000 draws effective.
        assert np.abs(whitened.mean(axis=1)).max() < 6 / np.sqrt(2000)
        assert np.abs(whitened.var(axis=1) - 1).max() < 6 * np.sqrt(2 / 2000)


@pytest.mark.parametrize("pairs", [2, 3])
def test_effects_that_can_fit_every_row_leave_the_error_scale_near_the_total(pairs, rng):
    levels, fixed = np.r_[np.arange(100 - pairs), np.arange(pairs)], rng.normal(size=(100, 3))
    response = rng.normal(size=100) + rng.normal(size=100)[levels]
    design = Design(response, fixed, (Factor(levels, np.ones((100, 1))),))
    assert 0.5 < PreparedModel(design, "location-scale", Prior(), rng).error_scale < 2


def test_a_few_pairs_keep_their_small_error_scale(rng):
    """Four pairs, far apart, with a treatment within each."""
    levels, fixed = np.arange(8) // 2, np.column_stack([np.ones(8), np.arange(8) % 2])
    response = rng.normal(size=8) + 1e4 * np.array([-1.5, -0.5, 0.5, 1.5])[levels]
    design = Design(response, fixed, (Factor(levels, fixed[:, :1]),))
    assert PreparedModel(design, "location-scale", Prior(), rng).error_scale < 20


def three_clusters(rng):
    """Diaconis and Freedman's shape, whose median often lies in an outer cluster."""
    return rng.choice([0, -3, 3], 200, p=[0.1, 0.45, 0.45]) + rng.normal(0, 0.2, 200)


def test_separated_modes_do_not_trap_the_chains(rng):
    def finds_the_centre(rng):
        design = Design(three_clusters(rng), np.ones((200, 1)))
        draws = samplers.sample(design, draws=50, warmup=100, seed=int(rng.integers(2**63)))
        return abs(np.median(draws.coefficients)) < 0.3

    testing.assert_coverage(finds_the_centre, 0.995, tolerance=0.005, size=200, seed=rng)


def test_separated_modes_do_not_trap_the_effects(rng):
    """A group that took an outer cluster of errors for the centre would inflate the effects' sd."""
    levels, ones = np.arange(400) // 5, np.ones((400, 1))

    def finds_the_sd(rng):
        response = np.r_[three_clusters(rng), three_clusters(rng)] + rng.normal(size=80)[levels]
        design = Design(response, ones, (Factor(levels, ones),))
        draws = samplers.sample(design, chains=1, draws=100, seed=int(rng.integers(2**63)))
        return draws.effect_sd.mean() < 1.5

    testing.assert_coverage(finds_the_sd, 0.95, tolerance=0.05, size=100, seed=rng)


def test_bounded_effects_stay_within_their_bound_as_they_give_way(design):
    prior = replace(BASE, effect_bound=0.3)
    posterior = samplers.sample(design, prior=prior, chains=1, draws=300, snapshots=300, seed=1)
    sizes = [np.abs(values).max() for each in posterior.snapshots[0] for values in each.effects]
    assert 0.29 < max(sizes) <= 0.3


def test_the_series_starts_inside_a_tight_support(rng):
    response = np.r_[rng.uniform(0.3, 0.45, 99), -0.5]  # far from centred on its mean
    prior = Prior(series=RandomSeries(bound=16, width=1))
    draws = samplers.sample(Design(response, np.ones((100, 1))), "series", prior, seed=1)
    assert response.max() - 0.5 < draws.coefficients.min() < draws.coefficients.max() < 0


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda d: samplers.sample(d, "locaton"), "Did you mean 'location'"),
        (lambda d: samplers.sample(d, prior={}), "must be a Prior"),
        (lambda d: samplers.sample(d, draws=0), "draws must be a whole number"),
        (lambda d: samplers.sample(d, draws=10**12), "above the limit"),
        (lambda d: samplers.sample(d, chains=10**6), "above the limit"),
        (lambda d: samplers.sample(d, seed=-1), "seed must be"),
        (lambda d: samplers.sample(d, "normal", Prior(box=Box(1, 1, 2))), "A box needs"),
        (lambda d: samplers.sample(d, "series", Prior(effects="dirichlet")), "normal random"),
        (lambda d: samplers.sample(d, "series", Prior(series=RandomSeries(width=0.01))), "Widen"),
        (
            lambda d: samplers.sample(
                d, "series", Prior(series=RandomSeries(width=1, circle=True))
            ),
            "coefficient_bound",
        ),
        (lambda d: samplers.sample(Design(d.response, X[:, [1, 1]])), "linearly dependent"),
        (lambda d: Design(d.response * 1e120, X), "Change its units"),
        (lambda d: Design(d.response[1:], X), "differ in length"),
        (lambda d: Design(d.response * np.nan, X), "missing or infinite"),
        (lambda d: Factor(np.arange(ROWS) / 2, X), "whole numbers"),
        (lambda d: Factor(np.arange(ROWS), X, (1, 2)), "do not divide"),
        (lambda d: Prior(atom_sd=-1), "atom_sd must be a positive"),
        (lambda d: Prior(concentration=1e9), "above the limit"),
        (lambda d: Prior(kernel_variance=(1, 1)), "InverseGamma or a HalfT"),
        (lambda d: Box(1, 2, 1), "below its greatest_sd"),
        (lambda d: RandomSeries(smoothness=3), "above 3"),
        (lambda d: KnownErrors([1], [0], [0]), "positive weights and scales"),
    ],
)
def test_bad_input_names_its_cause(design, attempt, cause):
    with pytest.raises(InputError, match=cause):
        attempt(design)


def test_the_acceptance_rates_are_those_of_the_steps_made(design):
    rates = samplers.sample(design, seed=1).acceptance_rates
    assert {"move_coefficients", "move_effects", "rescale_effects"} <= rates.keys()
    assert all(0 < rate < 1 for rate in rates.values())
    assert "draw_labels" not in rates
    assert samplers.sample(Design(design.response, X), "normal").acceptance_rates == {}


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
@pytest.mark.parametrize("jobs", [1, 2])
def test_an_interrupt_ends_a_run_that_would_take_hours(jobs):
    script = f"""
import signal, threading, numpy as np
from symbvm import samplers
signal.signal(signal.SIGINT, signal.default_int_handler)
rows = np.random.default_rng(0).normal(size=(2, 50_000))
sampler = samplers.Sampler(samplers.Design(rows[0], rows[1:].T), warmup=0, jobs={jobs})
threading.Timer(0.3, signal.pthread_kill, [threading.main_thread().ident, signal.SIGINT]).start()
sampler.extend(2_000_000)
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=300)
    assert ended.returncode == -signal.SIGINT, ended.stderr
