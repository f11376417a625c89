"""The shortcuts by which the tables are reproduced, each against the long way."""

from functools import partial

import numpy as np
import pytest
from numpy.random import SeedSequence

from symbvm import samplers
from symbvm.checks import laws
from symbvm.checks.claims.tables import coverage_table, modes, mse_tables
from symbvm.checks.engine.claim import Run
from symbvm.checks.instances import prior_search, simulations
from symbvm.checks.instances.normal_fits import intercept_fits, regression_posterior
from symbvm.checks.instances.simulations import GROUP_SIZE, PLUS_MINUS, TRUTH, VARIANCE_PRIOR
from symbvm.checks.studies.estimators import Bayes
from symbvm.checks.studies.runner import Cell
from symbvm.samplers.classical.rivals import gaussian_mixed_model

INTERCEPTS = Cell("E4", partial(simulations.random_intercept, coding=PLUS_MINUS), TRUTH, laws.e4())


def sampled(design, prior, seed):
    flat = samplers.Prior(kernel_variance=prior, effect_variance=prior)
    return Bayes("normal", flat, draws=40_000)(design, SeedSequence(seed))


def test_the_random_intercept_fits(rng, seed):
    # A prior far from the truth parts the posterior mean from the likelihood's maximum.
    design, prior = INTERCEPTS.simulate(rng), samplers.InverseGamma(3, 40)
    fits = intercept_fits(design.response[None], design.fixed[None], GROUP_SIZE, prior)
    likelihood = gaussian_mixed_model(design).value
    assert fits.maximum_likelihood[0] == pytest.approx(likelihood, abs=0.005)
    assert fits.posterior_mean[0] == pytest.approx(sampled(design, prior, seed).value, abs=0.008)


def test_the_regression_posterior(rng, seed):
    design = samplers.Design(rng.normal(size=8), rng.normal(size=(8, 2)))
    exact = regression_posterior(design.response[None], design.fixed[None], VARIANCE_PRIOR)
    drawn = sampled(design, VARIANCE_PRIOR, seed)
    assert (exact.upper - exact.lower)[0] == pytest.approx(drawn.upper - drawn.lower, rel=0.04)


def test_stacks_hold_the_data_sets_of_the_study(seed):
    run = Run("stacks", seed)
    first_rows = {"rows": lambda design, seed: [design.response[:2]]}
    fits = run.study([INTERCEPTS], first_rows, 3)["E4"]["rows"]
    ((responses, _),) = simulations.stacks(run, INTERCEPTS, 3)
    assert np.array_equal(responses[:, :2], fits.estimates.value)


def test_crossed_data_sets_give_the_exact_coverage_under_normal_errors(seed):
    errors = coverage_table.errors_in_half_lengths(Run("crossed", seed), "E1")["F"]
    value, error = coverage_table.crossed_mean(errors <= 1)
    assert abs(value - 0.95) < 5 * error < 0.005


def test_table_2_rounds_to_its_rows_of_table_4_1():
    paper, thesis = mse_tables.TABLES
    columns = {estimator: column for column, estimator in thesis.estimators.items()}
    for fine, coarse in (paper.errors, thesis.errors), (paper.ratios, thesis.ratios):
        for row, cells in fine.items():
            for column, cell in cells.items():
                other = coarse[paper.laws[row]][columns[paper.estimators[column]]]
                assert float(cell) == pytest.approx(float(other), abs=0.00501)


def test_the_simulated_mixtures_are_the_printed_ones():
    x = np.linspace(-6, 6, 25)
    for name, printed in modes.PRINTED.items():
        assert simulations.paper_laws()[name].pdf(x) == pytest.approx(printed.mixture(name).pdf(x))


def test_the_stored_search_has_what_the_code_measures(seed, monkeypatch):
    prior = prior_search.chosen()
    monkeypatch.setattr(prior_search, "GRID", (prior,))
    monkeypatch.setattr(prior_search, "LAWS", ("E3",))
    value, error = prior_search.measure(Run("search", seed), 60)["ratios"][str(prior)]["E3"]
    stored = prior_search.entries(prior)["E3"]
    assert abs(value - stored.value) < 5 * np.hypot(error, stored.error)
