"""The parts of the simulation of the theorems, each against a route that does not use it."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from symbvm import samplers
from symbvm.checks import laws
from symbvm.checks.engine.claim import Run
from symbvm.checks.evidence import bvm_findings as findings
from symbvm.checks.evidence.distribution import mean_is
from symbvm.checks.instances.bvm_study import (
    BOXED_PRIOR,
    BvmSetting,
    Sharpness,
    StatedLimit,
    simulate,
)
from symbvm.checks.instances.bvm_truths import BOX, Clusters, TrueModel, drawn_truths
from symbvm.checks.instances.conditional_posteriors import average_conditionals
from symbvm.symbolic.cluster_slopes import EffectRule
from symbvm.testing.limit_tests import SampleSize
from symbvm.testing.normal_limit import Departure
from symbvm.testing.strategies import Covariates, examples

LINE = Covariates(intercept=True, columns=[("uniform", 1, 1.0)])
CLUSTERS = {"none": None, "intercepts": Clusters(5), "slopes": Clusters(3, slope_sd=1)}
for_each_model = pytest.mark.parametrize("clusters", CLUSTERS.values(), ids=CLUSTERS)


@for_each_model
def test_for_normal_errors_the_limit_is_generalised_least_squares(clusters, rng):
    truth = TrueModel(laws.normal(2), LINE, clusters)
    design, size = truth.cell("", 90).simulate(rng), truth.cluster_size
    shared = clusters.columns @ clusters.columns.T if clusters else 0
    precision = np.kron(np.eye(90 // size), np.linalg.inv(4 * np.eye(size) + shared))
    total = design.fixed.T @ precision @ design.fixed
    limit = truth.limit(design)
    assert limit.precision == pytest.approx(total, rel=1e-3)
    estimate = np.linalg.solve(total, design.fixed.T @ precision @ design.response)
    assert np.abs(limit.standardise(estimate)).max() < 0.01


@pytest.mark.parametrize("clusters", [Clusters(5), Clusters(3, slope_sd=1)])
def test_the_limit_has_the_score_and_the_information_of_the_simulated_clusters(clusters, rng):
    truth = TrueModel(laws.e5(), None, clusters)
    design = truth.cell("", 4000 * clusters.size).simulate(rng)
    residuals = (design.response - design.fixed @ truth.coefficients).reshape(-1, clusters.size)
    finer = EffectRule.normal(clusters.columns, width=1, step=1.3, reach=5)
    scores, limit = finer.scores(laws.e5(), residuals) @ clusters.columns, truth.limit(design)
    centre = truth.coefficients + np.linalg.solve(limit.precision, scores.sum(axis=0))
    assert np.abs(limit.standardise(centre)).max() < 0.02
    stated = np.diag(limit.precision) / len(scores)
    assert mean_is("", scores**2, stated, resolution=0.2 * stated.max()).holds


@pytest.mark.parametrize(
    ("clusters", "effects"),
    [(None, "normal"), (Clusters(3, slope_sd=1), "normal"), (Clusters(5), "dirichlet")],
)
def test_the_averaged_conditionals_are_the_law_of_the_chain(clusters, effects, rng, seed):
    truth, draws = TrueModel(laws.normal(1.5), LINE, clusters), 40_000
    design = truth.cell("", 120).simulate(rng)
    prior = replace(BOXED_PRIOR, effects=effects)
    posterior = samplers.sample(
        design, prior=prior, chains=1, draws=draws, snapshots=500, seed=seed
    )
    density = average_conditionals(rng, design, posterior, clusters, effects == "dirichlet")
    limit = truth.limit(design)
    found, chain = limit.departure_of_masses(*density), limit.standardise(posterior.coefficients[0])
    assert found.centre == pytest.approx(chain.mean(axis=0), abs=0.25 * chain.std(axis=0).max())
    assert found.variance == pytest.approx(chain.var(axis=0), rel=0.25)
    assert np.trapezoid(*density.last_margin()[::-1]) == pytest.approx(1, abs=0.01)


def test_with_a_known_density_the_distance_is_that_of_the_exact_posterior(rng, seed):
    law, truth = laws.two_modes(2), TrueModel(laws.two_modes(2))
    design = truth.cell("", 200).simulate(rng)
    known = samplers.KnownErrors([1], [2], [1])
    posterior = samplers.sample(design, known, chains=1, draws=200, snapshots=2, seed=seed)
    limit = truth.limit(design)
    found = limit.departure_of_masses(*average_conditionals(rng, design, posterior, None, False))
    theta, step = np.linspace(0, 2, 1001, retstep=True)
    logs = law.log_pdf(design.response[:, None] - theta).sum(axis=0)
    exact = np.exp(logs - logs.max())
    normal = stats.norm(limit.centre[0], limit.precision[0, 0] ** -0.5).pdf(theta)
    distance = np.abs(exact / exact.sum() - step * normal).sum() / 2
    assert found.distance == pytest.approx(distance, rel=0.01, abs=2e-4)


def test_drawn_truths_lie_in_the_box_and_depend_on_the_generator_alone():
    def drawn(seed):
        return examples(drawn_truths(covariates=True), np.random.default_rng(seed), 6)

    first, again, other = ([each.law.name for each in drawn(seed)] for seed in (1, 1, 2))
    assert first == again
    assert len({*first, *other}) == 12
    for truth in drawn(3):
        assert max(truth.law.locations) <= BOX.location_bound
        assert BOX.least_sd <= min(truth.law.scales) <= max(truth.law.scales) <= BOX.greatest_sd
        assert len(truth.coefficients) == 2


def made_up(rng, rows=1000, variance=1.0, shift=0.0, distance=0.1):
    noise = 0.01 * rng.standard_normal((3, 100, 1))
    centre, zero = shift + noise[0], np.zeros(100)
    spread = distance * np.exp(noise[2, :, 0])
    return SampleSize(rows, Departure(centre, centre**2, variance + noise[1], zero, spread, zero))


@pytest.mark.parametrize(("variance", "holds"), [(1.02, True), (1.07, False), (0.93, False)])
def test_the_variance_is_tested_from_both_sides(variance, holds, rng):
    size = made_up(rng, variance=variance)
    size.departures.variance[0] = 3  # one chain that has not converged
    assert findings.variance_is_stated("", size, 0.1).holds is holds


@pytest.mark.parametrize(("power", "holds"), [(-0.5, True), (-0.1, False), (0, False)])
def test_the_distance_must_fall(power, holds, rng):
    sizes = [made_up(rng, rows, distance=rows**power) for rows in (100, 400, 1600)]
    assert findings.distance_falls("", sizes).holds is holds


def test_a_study_judges_each_stated_limit_on_the_same_posteriors(seed):
    setting = BvmSetting(name="normal", truths=TrueModel(laws.normal(), LINE), data_sets=8)
    true, wide, moved = StatedLimit(), StatedLimit(variance_factor=2), StatedLimit(shift=1)
    study = simulate(Run("study", seed), (setting,), Sharpness(3, 1), (true, wide, moved))
    true, wide, moved = (
        study.sizes([setting], each)[-1].departures for each in (true, wide, moved)
    )
    assert wide.variance == pytest.approx(true.variance / 2)
    assert moved.centre[:, 1] == pytest.approx(true.centre[:, 1] - 1)
    assert true.distance.mean() < 0.2 < moved.distance.mean()
    assert wide.distance.mean() == pytest.approx(0.25, abs=0.08)
