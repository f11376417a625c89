"""The rival estimators, the table that names them, and the targets that compare them."""

import pickle
from functools import partial

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.random import SeedSequence
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats

import symbvm
from symbvm import InputError
from symbvm.checks import laws
from symbvm.checks.evidence.targets import Target
from symbvm.checks.studies.designs import BuiltIn
from symbvm.checks.studies.estimators import ESTIMATORS, estimator
from symbvm.checks.studies.runner import Cell, Fits, run_study
from symbvm.samplers import Design
from symbvm.samplers.classical import oracle, robust
from symbvm.samplers.classical.rivals import Estimates, gaussian_mixed_model

ROBUST = ["huber", "lad", "student", "adaptive"]


def cell(law, design="regression", rows=200):
    model = BuiltIn(design, group_size=5, effect_sd=1.0)
    return Cell(design, partial(model.draw, rows), model.truth, law)


def fit(name, design, law=None):
    return estimator(name, law)(design, SeedSequence(0))


@pytest.fixture
def data(rng):
    return cell(laws.t(3)).simulate(rng)


def test_the_gaussian_mixed_model_agrees_with_statsmodels(rng):
    design = cell(laws.normal(), "random-intercept").simulate(rng)
    model = sm.MixedLM(design.response, design.fixed, design.factors[0].levels)
    theirs, ours = model.fit(reml=False, method="powell"), gaussian_mixed_model(design)
    assert_allclose(ours.value, theirs.fe_params, atol=1e-3)
    # Their Hessian keeps the cross terms with the variances, which have mean zero.
    assert_allclose(ours.sd, theirs.bse_fe, rtol=0.03)


def test_huber_agrees_with_statsmodels(data):
    theirs, ours = sm.RLM(data.response, data.fixed).fit(), fit("huber", data)
    assert_allclose(ours.value, theirs.params, atol=1e-5)
    assert_allclose(ours.sd, theirs.bse, rtol=1e-3)


def test_least_absolute_deviations_is_no_worse_than_statsmodels(data):
    theirs = sm.QuantReg(data.response, data.fixed).fit(max_iter=20_000).resid
    ours = data.response - data.fixed @ fit("lad", data).value
    assert np.abs(ours).sum() <= np.abs(theirs).sum() + 1e-6


def test_the_student_fit_maximises_scipys_likelihood(data):
    def loss(point):
        residual = data.response - data.fixed @ point[:3]
        return -stats.t.logpdf(residual, np.exp(point[3]), scale=np.exp(point[4])).sum()

    best = optimize.minimize(loss, [1, 1, 1, 1, 0]).x
    assert_allclose(fit("student", data).value, best[:3], atol=1e-3)


def test_the_binned_kernel_score_is_the_direct_one(rng):
    residual, bandwidth = np.r_[rng.standard_cauchy(60), 1e12], 0.7

    def direct(shift):
        gaps = (residual + shift)[:, None, None] - residual[:, None] * [1, -1]
        heights = np.exp(-((gaps / bandwidth) ** 2) / 2) * (1 - np.eye(len(residual)))[..., None]
        return (heights * gaps).sum(axis=(1, 2)) / bandwidth**2 / (heights.sum(axis=(1, 2)) + 1)

    score, slope = robust.kernel_score(residual, bandwidth)
    # Each of two linear interpolations, at steps of h/8, errs by h²/512 of the curvature.
    assert_allclose(score, direct(0), atol=0.02)
    assert_allclose(slope, (direct(1e-5) - direct(-1e-5)) / 2e-5, atol=0.05)


@pytest.mark.parametrize("name", ROBUST)
def test_a_robust_rival_is_equivariant(name, data):
    units, shift = np.array([1, 1e-6, 1e3]), np.array([5.0, -2.0, 3.0])
    moved = fit(name, Design(1e8 * (data.response + data.fixed @ shift), data.fixed * units))
    plain = fit(name, data)
    assert_allclose(moved.value * units / 1e8 - shift, plain.value, atol=1e-3)
    assert_allclose(moved.sd * units / 1e8, plain.sd, rtol=1e-2)


@pytest.mark.parametrize("name", ["huber", "lad"])
def test_a_bounded_score_ignores_the_size_of_an_outlier(name, data):
    near, far = (
        fit(name, Design(np.r_[size, data.response[1:]], data.fixed)) for size in (1e3, 1e12)
    )
    assert_allclose(far, near, atol=1e-3)


@pytest.mark.parametrize(("law", "name"), [(laws.normal, "least-squares"), (laws.laplace, "lad")])
def test_the_known_density_gives_the_classical_estimator(law, name, data):
    ours = fit("known-density", data, law())
    assert_allclose(ours.value, fit(name, data).value, atol=1e-6)
    assert_allclose(ours.sd**2, np.diag(np.linalg.inv(data.fixed.T @ data.fixed)))


def test_the_known_density_solves_its_score_equation(data):
    residual = data.response - data.fixed @ fit("known-density", data, laws.t(3)).value
    assert_allclose(data.fixed.T @ (residual / (3 + residual**2)), 0, atol=0.02)


def test_known_uniform_errors_give_the_midrange_and_pitmans_interval(rng):
    errors = laws.uniform().draw(rng, 100)
    ours = fit("known-density", Design(errors, np.ones((100, 1))), laws.uniform())
    midrange, room = (errors.max() + errors.min()) / 2, 6 - np.ptp(errors)
    assert ours.value == pytest.approx(midrange)
    assert ours.upper - ours.lower == pytest.approx(0.95 * room, rel=0.1)


def test_the_known_density_refuses_data_that_it_cannot_explain():
    with pytest.raises(InputError, match="positive"):
        fit("known-density", Design(np.arange(9), np.ones((9, 1))), laws.uniform())


def test_the_minimax_fit_has_one_more_extreme_residual_than_coefficients(data):
    sizes = np.abs(data.response - data.fixed @ oracle.minimax_fit(data.response, data.fixed))
    assert np.isclose(sizes, sizes.max()).sum() >= 4


def test_the_rivals_standard_errors_match_their_spread(seed):
    law = laws.t(4)
    rivals = {name: estimator(name, law) for name in ROBUST}
    study = run_study([cell(law)], rivals, 200, SeedSequence(seed))["regression"]
    for name, fits in study.items():
        size = np.abs(fits.errors / fits.estimates.sd).mean() / stats.halfnorm.mean()
        assert 0.8 < size < 1.25, name  # five standard errors


def test_the_adaptive_step_gains_under_two_modes(seed):
    law = laws.two_modes(3)
    rivals = {name: estimator(name, law) for name in ("student", "adaptive")}
    study = run_study([cell(law)], rivals, 60, SeedSequence(seed))["regression"]
    assert np.mean(study["adaptive"].errors ** 2) < 0.4 * np.mean(study["student"].errors ** 2)


def test_the_default_is_what_a_user_gets(rng):
    design = cell(laws.t(3), "random-slope", 100).simulate(rng)
    _, x, treated = design.fixed.T
    table = {"y": design.response, "x": x, "treated": treated, "g": design.factors[0].levels}
    seed = int(SeedSequence(0).generate_state(1)[0])
    summary = symbvm.fit("y ~ x + treated + (1 + x | g)", table, seed=seed).summary()
    assert_array_equal(fit("default", design), summary[["estimate", "sd", "lower", "upper"]].T)


@pytest.mark.parametrize("name", ESTIMATORS)
@pytest.mark.parametrize("design", ["regression", "random-intercept"])
def test_each_estimator_travels_and_takes_the_designs_that_it_lists(name, design, rng):
    data, entry = cell(laws.normal(), design, 100).simulate(rng), ESTIMATORS[name]
    sent = pickle.loads(pickle.dumps(estimator(name, laws.normal())))
    if entry.with_groups if data.factors else entry.without_groups:
        assert_allclose(sent(data, SeedSequence(0)).value, 1, atol=2)
    else:
        with pytest.raises(InputError, match="random effect"):
            sent(data, SeedSequence(0))


def test_an_unknown_name_gets_a_suggestion():
    with pytest.raises(InputError, match=r"'hubert'.*huber"):
        estimator("hubert", laws.normal())


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ([{"better": 4.1}], "met"),
        ([{"better": 3.9}], "missed"),
        ([{"better": 3.9}, {"worse": 1}], "met"),
        ([{"better": 3.9, "worse": 1}], "missed"),
        ([{"better": 3.9}, {"unrelated": 1.01}], "undecided"),
    ],
)
def test_a_target_needs_every_bound_of_one_option(options, status, rng):
    errors = rng.normal(size=(100, 2))
    scaled = {"own": errors, "better": errors / 2, "worse": 2 * errors, "unrelated": errors[::-1]}
    fits = {
        name: Fits(np.zeros(2), Estimates.student(each, np.ones_like(each)), {})
        for name, each in scaled.items()
    }
    assert Target("normal", "", options).status(fits, "own") == status
