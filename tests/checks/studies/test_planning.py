"""Power, sizes in groups, priors, the information bound, and studies planned from a pilot."""

import json
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import symbvm
from symbvm import Gamma, Prior
from symbvm.checks.studies.plan import plan_study
from symbvm.checks.studies.prior_text import describe_prior, read_prior
from symbvm.checks.studies.residual_law import ResidualLaw

study = partial(symbvm.study, jobs=1, progress=False, estimators="gaussian")


def bounds(*arguments, **options):
    plan = plan_study(*arguments, estimators="gaussian", **options)
    return [each.bound and each.bound.value for each in plan.scenarios.values()]


@pytest.mark.parametrize("effect", [0.25, -0.25])
def test_the_power_of_students_test_and_the_size_that_it_needs(effect, seed):
    """R's power.t.test gives a power of 0.697 at 100 rows, and 170 rows for a power of 0.9."""
    result = study("location", laws="normal", sizes=100, effect=effect, replications=800, seed=seed)
    row, needed = result.table.iloc[0], result.sample_size(power=0.9).iloc[0]
    assert abs(row["power"] - 0.697) < 5 * row["power_mcse"]
    assert abs(needed["rows"] - 170) < 5 * needed["rows_mcse"] < 60
    assert f"power 0.8 at {effect}" in str(result)


def test_the_command_counts_groups_and_takes_a_prior(command, tmp_path):
    flags = "--design random-intercept --laws normal --groups 8 --group-size 3 --effect treated=-2"
    more = "--prior coefficient_sd=0.001,plain=True --estimators gaussian --replications 2 --jobs 1"
    status, out, _ = command("study", *f"{flags} {more} --json --out".split(), str(tmp_path))
    *_, gaussian, _, _, tight = json.loads(out)["table"]
    assert (status, tight["size"], tight["groups"], gaussian["truth"]) == (0, 24, 8, -2)
    assert tight["estimator"] == "Prior(coefficient_sd=0.001,plain=True)"
    assert tight["bias"] == pytest.approx(2, abs=0.01)


@pytest.mark.parametrize("prior", [Prior(), Prior.thesis(), Prior(concentration=Gamma(2, 1))])
def test_a_priors_name_reads_back_as_that_prior(prior):
    assert read_prior(describe_prior(prior)) == prior
    [scenario] = plan_study(laws="normal", estimators=prior).scenarios.values()
    assert scenario.estimators[describe_prior(prior)].keywords["prior"] == prior


def test_the_bound_has_its_closed_forms():
    found = bounds("location", laws=["t(3)", "laplace", "uniform", "gumbel"], sizes=100)
    assert_allclose(found[:2], [[1.5 / 100], [1 / 100]], rtol=1e-4)
    assert found[2:] == [None, None]
    assert bounds(laws="normal", bound=False) == bounds("random-slope", laws="normal") == [None]


def test_with_normal_errors_the_bound_is_that_of_generalised_least_squares(rng):
    options = {"laws": "normal", "groups": 30, "effect_sd": 2.0}
    [scenario] = plan_study("random-intercept", **options).scenarios.values()
    precision = np.kron(np.eye(30), np.linalg.inv(np.eye(5) + 4))
    designs = [scenario.cell.draw(rng).fixed for _ in range(200)]
    exact = np.mean([np.diag(np.linalg.inv(x.T @ precision @ x)) for x in designs], axis=0)
    assert_allclose(scenario.bound.value, exact, rtol=0.07)  # five standard errors


def test_residuals_keep_a_skew_and_a_spread_that_change_with_the_arm(rng):
    arm = np.arange(2000) % 2
    errors = np.where(arm, -3, 1) * (rng.exponential(size=2000) - 1)
    fixed = np.c_[np.ones(2000), rng.normal(size=2000), arm]
    drawn = ResidualLaw(errors, fixed, errors.std()).draw_for(rng, np.tile(fixed, (20, 1)))
    arms = drawn.reshape(-1, 2).T
    assert_allclose(arms.mean(axis=1), 0, atol=0.11)
    assert_allclose(arms.std(axis=1), errors.reshape(-1, 2).std(axis=0), rtol=0.06)
    assert_array_equal(np.sign(stats.skew(arms, axis=1).round()), [1, -1])
    assert len(set(drawn)) == len(drawn)


def test_a_skewed_pilot_is_simulated_as_skewed(rng, seed):
    table = {"arm": np.arange(200) % 2, "y": rng.lognormal(size=200)}
    result = study("y ~ arm", table, precision={"arm": 0.2}, replications=150, seed=seed)
    [(data, _), _] = result.replay(0).values()
    assert stats.skew(data["(response)"]) > 1
    needed = 4 * table["y"].var() * (1.96 / 0.2) ** 2
    # With skewed errors the mean length is below the root mean square, which this formula gives.
    assert_allclose(result.sample_size()["rows"], 0.95 * needed, rtol=0.25)


def test_a_gross_outlier_in_the_pilot_is_not_simulated(rng):
    table = {"y": np.r_[1e6, rng.normal(size=99)]}
    [scenario] = plan_study("y ~ 1", table, laws="residuals").scenarios.values()
    assert scenario.cell.law.draw(rng, 5000).std() == pytest.approx(table["y"][1:].std(), rel=0.1)
