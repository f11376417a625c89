"""The rule of docs/guards.md, on data that break the model and on data that meet it."""

import numpy as np
import pandas as pd
import pytest
import scipy
import statsmodels.api as sm
import traps

import symbvm
from symbvm.regression import sandwich
from symbvm.regression.guards import assumptions, rule
from symbvm.regression.guards.ties import find_ties
from symbvm.testing import assert_coverage

RECIPES = {trap.name: trap for trap in [*traps.TRAPS, *traps.SOUND]}
FALSE_ALARM = 1e-5


def short_fit(rng, table, formula="y ~ x", **options):
    options = {"chains": 2, "draws": 200, "seed": int(rng.integers(2**32))} | options
    return symbvm.fit(formula, table, jobs=1, **options)


def codes(fit):
    return {notice.code for notice in fit.warnings}


def reported(fit):
    return fit.inference.report(np.eye(len(fit.model.terms)))[0]


def assert_same_but_for_monte_carlo_error(one, other, units=1.0, shift=0.0):
    """Summaries of fits whose sds are the posterior's, or near it. Five errors: 6e-7 a figure."""
    error = 5 * np.sqrt(1 / one["ess"].to_numpy() + 1 / other["ess"].to_numpy())
    gap = (other["estimate"].to_numpy() - shift) / units - one["estimate"].to_numpy()
    assert np.all(np.abs(gap) < error * one["sd"])
    assert np.all(np.abs(np.log(other["sd"].to_numpy() / np.abs(units) / one["sd"])) < 2 * error)


@pytest.mark.parametrize(
    "name",
    [
        "Pinned: a scale of 0 to 100",
        "Ties: baselines carried forward",
        "Spread: abs(x) z",
        "Spread: 40 of 200 with 3 times the sd",
        "Skew: lognormal, y[0] = 1e6",
        "Skew: exp(.15x)(Exp - 1)",
        "Skew: a quarter have a steeper slope",
        "Modes: an omitted 40/60 covariate",
        "Leverage: x[0] = 9999, n = 100",
        "Mixing: 20 groups with sd 10",
        "Sound: Cauchy",
        "n = 12, p = 10",
    ],
)
def test_intervals_cover(name, rng):
    trap = RECIPES[name]

    def covers(rng):
        found = reported(short_fit(rng, trap.draw(rng), trap.formula, chains=1, draws=100))
        return found.cover(trap.truth)[:2]

    assert_coverage(covers, tolerance=0.05, size=40, seed=rng)


def test_under_heavy_tails_the_checks_hold_their_level_and_the_gain_is_kept(rng):
    fits = [short_fit(rng, RECIPES["Sound: t2"].draw(rng), chains=1, draws=100) for _ in range(60)]
    alarms = sum(not check.passed for fit in fits for check in fit.assessment.checks)
    assert scipy.stats.binom.sf(alarms - 1, 6 * len(fits), assumptions.LEVEL) > FALSE_ALARM
    assert np.median([fit.assessment.decision.weight for fit in fits]) == 1
    assert np.median([fit.inference.gains(np.eye(2)) for fit in fits]) > 1.7


@pytest.mark.parametrize(
    ("evidence", "weights"),
    [
        (rule.Evidence([0.5] * 6, 2, 1, 200), (1, 1, 1)),
        (rule.Evidence([0.35] * 6, 1, 1, 200), (0.837, 0.837, 0.837)),
        (rule.Evidence([0.05, 1, 1], 2, 1, 200), (1, 1, 0.5)),
        (rule.Evidence([0.1] * 6, 1, 1, 200), (0.542, 0.205, 0.205)),
        (rule.Evidence([1e-12], 2, 1, 200), (0.163, 0, 0)),
        (rule.Evidence([0.005] * 6, 2, 1, 200), (0, 0, 0)),
        (rule.Evidence([0.005] * 6, 200, 1, 200), (1, 1, 1)),
        (rule.Evidence([0.5] * 6, 9, 9, 200), (1, 1, 0)),
        (rule.Evidence([0.5] * 6, 9, 9, 3000), (1, 1, 1)),
        (rule.Evidence([0.5] * 6, 2, 1, 200, is_tied=True), (1, 1, 0)),
    ],
)
def test_the_weights_are_those_of_the_manual(evidence, weights):
    assert rule.weigh(evidence) == pytest.approx(weights, abs=1e-3)


def test_an_interval_that_does_not_rely_on_the_model_counts_the_move_as_a_bias(rng):
    table = RECIPES["Modes: an omitted covariate that follows x"].draw(rng)
    fit = short_fit(rng, table)
    rival = sm.OLS(table["y"], sm.add_constant(table["x"])).fit(cov_type="HC2")
    gap, decision = fit.posterior.coefficients.mean((0, 1)) - rival.params, fit.assessment.decision
    level_gap = np.array([gap[0] + gap[1] * table["x"].mean(), 0])
    move = decision.weight * (gap - level_gap) + decision.level_weight * level_gap
    assert move.any()
    np.testing.assert_allclose(fit.summary()["estimate"], rival.params + move)
    np.testing.assert_allclose(fit.vcov(), rival.cov_params() + np.outer(move, move))


def test_under_evident_skew_the_mean_fitted_value_is_the_responses_mean(rng):
    table = traps.line(traps.gamma(1), n=400)(rng)
    assert short_fit(rng, table).residuals()["residual"].mean() == pytest.approx(0, abs=1e-3)


def test_a_curve_is_named(rng):
    x = rng.normal(size=300)
    assert "curved-residuals" in codes(short_fit(rng, {"x": x, "y": x**2 + rng.normal(size=300)}))


def test_a_check_that_the_design_does_not_allow_is_not_listed(rng):
    assert list(short_fit(rng, traps.line()(rng), "y ~ 1").checks().index) == [
        "symmetry",
        "agreement",
    ]


@pytest.mark.parametrize(
    "trap",
    [traps.wide(6, 2), traps.wide(16, 10), traps.Trap("skew", traps.line(traps.gamma(1), n=600))],
    ids=lambda trap: trap.name,
)
def test_the_errors_sd_is_covered(trap, rng):
    def covers(rng):
        fit = short_fit(rng, trap.draw(rng), trap.formula, chains=1, draws=30)
        lower, upper = fit.variance_components().loc["sd(error)", ["lower", "upper"]]
        return lower < 1 < upper

    assert_coverage(covers, tolerance=0.05, size=40, seed=rng)


def test_with_few_residuals_the_errors_sd_is_that_of_normal_theory(rng):
    y = np.array([-3, -2, -1, 1, 2, 3.1])
    found = short_fit(rng, {"y": y}, "y ~ 1").variance_components(level=0.9).iloc[0]
    expected = np.sqrt(5 * y.var(ddof=1) / np.r_[5, scipy.stats.chi2.ppf([0.95, 0.05], 5)])
    np.testing.assert_allclose(found[["estimate", "lower", "upper"]], expected)


@pytest.mark.parametrize(
    ("options", "guarded", "estimand"),
    [
        ({}, True, "mean"),
        ({"errors": "normal"}, True, "mean"),
        ({"guards": False}, False, "centre of symmetry"),
        ({"prior": symbvm.Prior.thesis()}, False, "centre of symmetry"),
        ({"prior": symbvm.Prior.thesis(), "guards": True}, True, "mean"),
    ],
)
def test_rows_are_labelled_and_the_estimand_is_stated(options, guarded, estimand, rng):
    table = traps.line(traps.gamma(1), lambda x: 0.5 + x, traps.uniform(0, 2), n=2000)(rng)
    fit = short_fit(rng, table, draws=50, **options)
    assert set(fit.summary()["method"]) == {"least squares" if guarded else "posterior"}
    assert fit.assessment.estimand == estimand
    assert ({"unequal-spread", "skewed-errors"} <= codes(fit)) == guarded
    assert ("prior-set-aside" in codes(fit)) == ("guards" in options and guarded)
    assert fit.summary()["ess"].isna().all() == guarded != ("ESS  R-hat" in str(fit))
    assert ("not those of the fit's summary" in fit.to_datatree()["posterior"].draws) == guarded


def test_the_fallback_is_least_squares_with_hc2_errors_and_no_gross_outlier(rng):
    table = traps.spoilt(traps.line(traps.gamma(1), n=2000), "y", 1e9)(rng)
    found = reported(short_fit(rng, table, draws=50))
    expected = sm.OLS(table["y"][1:], sm.add_constant(table["x"][1:])).fit(cov_type="HC2")
    np.testing.assert_allclose([found.value, found.sd], [expected.params, expected.bse], rtol=1e-5)


def test_in_balanced_groups_the_mean_has_the_t_interval_of_the_group_means(rng):
    g = np.repeat(np.arange(8), 120)
    y = rng.normal(size=8)[g] + np.maximum(rng.normal(size=960), -0.5)
    table = {"g": g, "h": np.arange(960) // 40, "y": np.maximum(y, np.quantile(y, 0.1))}
    found = reported(short_fit(rng, table, "y ~ 1 + (1 | h) + (1 | g)", draws=50))
    means = table["y"].reshape(8, -1).mean(axis=1)
    expected = scipy.stats.ttest_1samp(means, 0).confidence_interval()
    np.testing.assert_allclose([found.lower[0], found.upper[0]], expected, rtol=1e-6)


@pytest.mark.parametrize("effects", ["", "+ (1 | g)", "+ (1 | g) + (1 | h)"])
def test_borrowed_freedom_gives_nearly_the_exact_intervals(effects, rng, monkeypatch):
    table = traps.crossed(traps.grouped(traps.line(n=1000)))(rng)
    table["rare"] = np.arange(1000) % 97 == 0
    fit = short_fit(rng, table, f"y ~ x + rare {effects}", draws=50)
    exact = fit.predict(groups=False)
    monkeypatch.setattr(sandwich, "_EXACT_PRODUCTS", 0)
    gaps = (fit.predict(groups=False)[["lower", "upper"]] - exact[["lower", "upper"]]).abs()
    assert 0 < (gaps.max(axis=1) / exact["sd"]).max() < 0.05


def test_a_level_with_one_row_keeps_the_models_variance(rng):
    table = traps.line(n=400)(rng)
    fit = short_fit(rng, table | {"lone": np.arange(400) == 0}, "y ~ x + lone")
    lone = fit.summary().iloc[-1]
    assert 0.9 < lone["sd"] / lone["gaussian_sd"] < 1.1
    assert "high-leverage" in codes(fit)


@pytest.mark.parametrize(
    ("response", "step"),
    [
        (lambda x, z: np.round(z), 1),
        (lambda x, z: 1e9 + 0.37 + 2.54 * np.round(z), 2.54),
        (lambda x, z: (1e-9 * np.round(2 * z)).astype(np.float32), 1e-9),
        (lambda x, z: np.round(np.round(3 * z) / 3, 2), 1 / 3),
        (lambda x, z: (np.round(z) + x / 7) - x / 7, 1),
        (lambda x, z: np.r_[0.27, 1e6 + 0.5, np.round(z[2:])], 1),
        (lambda x, z: np.round(0.45 * z), 1),
        (lambda x, z: z, 0),
        (lambda x, z: np.round(z, 3), 0),
        (lambda x, z: x + 0.005 * z, 0),
        (lambda x, z: 1e6 * x + 1e-1 * z, 0),
    ],
)
def test_the_grid_is_found(response, step, rng):
    x = np.arange(200.0)
    fit = short_fit(rng, {"x": x, "y": response(x, rng.standard_normal(200))}, draws=10)
    assert fit.assessment.resolution == pytest.approx(step, rel=0.03)
    assert ("rounded-response" in codes(fit)) == (step > 0)


@pytest.mark.parametrize(
    ("counts", "step", "piled"),
    [
        ([5, 40, 6, 7, 5, 6, 60, 8, 5], 1, 60),
        ([30, 5, 10, 20, 10, 5], 1, 30),
        ([600, 2400, 3400, 2400, 600], 1, 0),
        ([9, 11, 12, 10, 8], 1, 0),
        ([1] * 20 + [12] + [1] * 20, 0, 12),
        ([1] * 20, 0, 0),
    ],
)
def test_piles_are_told_from_rounding(counts, step, piled):
    values = np.arange(len(counts), dtype=float).repeat(counts)
    assert find_ties(values, 1e-9) == (step, piled / len(values))


@pytest.mark.parametrize(
    "name", [name for name in RECIPES if name.startswith(("Ties", "Pinned: 6"))]
)
def test_ties_are_named_and_no_interval_relies_on_the_model(name, rng):
    table, formula = RECIPES[name].draw(rng), RECIPES[name].formula
    fit = short_fit(rng, table, formula, draws=100)
    assert "tied-response" in codes(fit)
    assert fit.assessment.decision.credit == 0
    assert np.all(fit.summary().eval("abs(estimate - gaussian) / gaussian_sd") < 1.5)
    unsmoothed = short_fit(rng, table, formula, draws=20, errors="location").summary()
    np.testing.assert_allclose(unsmoothed["estimate"], unsmoothed["gaussian"], atol=1e-9)


def test_some_returns_of_exactly_zero_are_no_cause_for_refusal(rng):
    table = traps.line()(rng)
    table["y"][:30] = 0
    assert "15% of the rows share one value" in str(short_fit(rng, table, draws=20).warnings)


@pytest.mark.parametrize("step", [0, 0.5])
def test_units_shifts_order_and_labels_do_not_matter(step, rng):
    table = pd.DataFrame(traps.grouped(traps.line(traps.gamma(1), n=500), size=10)(rng))
    table["y"] = step * np.round(table["y"] / step) if step else table["y"]
    changed = table.assign(
        y=7 - 1e-3 * table["y"], x=1e4 * table["x"], g=[f"s{37 * g % 50}" for g in table["g"]]
    ).sample(frac=1, random_state=rng)
    one, other = (
        reported(short_fit(rng, each, traps.INTERCEPTS, draws=500)) for each in (table, changed)
    )
    units = np.array([-1e-3, -1e-7])
    assert np.all(np.abs((other.value - [7, 0]) / units - one.value) < 0.15 * one.sd)
    np.testing.assert_allclose(other.sd / -units, one.sd, rtol=0.03)


@pytest.mark.parametrize(("column", "value"), [("y", 1e6), ("y", 1e12), ("x", 9999)])
def test_a_gross_outlier_is_listed_and_moves_nothing(column, value, rng):
    table = pd.DataFrame(traps.spoilt(traps.line(), column, value)(rng))
    fit, without = (short_fit(rng, each, draws=300) for each in (table, table[1:]))
    assert fit.assessment.outlying_rows[0] == 0
    assert "gross-outliers" in codes(fit)
    assert (0 in fit.assessment.high_leverage_rows) == ("high-leverage" in codes(fit))
    assert ("high-leverage" in codes(fit)) == (column == "x")
    assert 0.7 < fit.assessment.error_scale < 1.3
    slope, expected = fit.draws["x"], without.draws["x"]
    assert abs(slope.mean() - expected.mean()) < expected.std()
    assert 0.7 < slope.std() / expected.std() < 1.4


def test_sound_data_are_not_said_to_have_influential_rows(rng):
    for name in "normal, n = 30", "t2, n = 50", "Cauchy", "uniform", "±2 + z":
        for _ in range(4):
            fit = short_fit(rng, RECIPES[f"Sound: {name}"].draw(rng), chains=1, draws=50)
            assert "influential-rows" not in codes(fit)


def test_an_outlying_group_is_listed(rng):
    table = traps.grouped(traps.line())(rng)
    table["y"][table["g"] == 7] += 30
    assert short_fit(rng, table, traps.INTERCEPTS).assessment.outlying_groups[0][0] == 7


def test_the_grid_is_that_of_the_response_before_its_offset(rng):
    x, offset, z = rng.standard_normal((3, 100))
    table = {"x": x, "o": offset, "y": np.round(offset + z)}
    assert short_fit(rng, table, "y ~ x + offset(o)", draws=10).assessment.resolution == 1


@pytest.mark.parametrize(
    ("response", "formula", "cause"),
    [
        (lambda x, z, k: np.where(k < 70, 0, 1 + k % 5), "y ~ x", "it is 0 in 70%"),
        (lambda x, z, k: np.where(k < 70, 9, k % 5), "y ~ x", "it is 9 in 70%"),
        (lambda x, z, k: 1 + 2 * x, "y ~ x", "exactly"),
        (lambda x, z, k: 1 + 2 * x + (k == 3), "y ~ x", "exactly in all but 1 of the 100"),
        (lambda x, z, k: 1 + 2 * k + (k == 3), "y ~ k", "exactly in all but 1 of the 100"),
        (lambda x, z, k: x + z[k // 5], "y ~ x + (1 | g)", "fits y exactly,"),
    ],
)
def test_a_point_mass_or_an_exact_fit_is_refused(response, formula, cause, rng):
    (x, z), k = rng.standard_normal((2, 100)), np.arange(100)
    with pytest.raises(symbvm.InputError, match=cause):
        symbvm.fit(formula, {"x": x, "k": k, "g": k // 5, "y": response(x, z, k)})


def test_guards_must_be_a_boolean(rng):
    with pytest.raises(symbvm.InputError, match="True or False"):
        short_fit(rng, traps.line()(rng), guards="no")


def test_an_outlying_group_is_found_far_from_a_covariates_origin(rng):
    g, year = np.divmod(np.arange(500), 5)
    x, (levels, slopes) = (g < 40) * 1.0, rng.standard_normal((2, 100))[:, g]
    y = (1 + 9 * x) * levels + slopes * (year - 2) + 200 * (g == 7) + rng.standard_normal(500)
    table = {"x": x, "year": 2000 + year, "g": g, "y": y}
    fit = short_fit(rng, table, "y ~ x + year + (year | g)")
    assert fit.outlying_groups()["g"].index[0] == 7


def test_the_origin_of_a_random_slopes_covariate_does_not_matter(rng):
    table = traps.grouped(traps.line(n=100), slope_sd=1)(rng)
    one, other = (
        short_fit(rng, table | {"x": table["x"] + shift}, traps.SLOPES, draws=800, guards=False)
        for shift in (0, 100)
    )
    assert_same_but_for_monte_carlo_error(one.summary()[1:], other.summary()[1:])
    slopes_sds = (fit.variance_components().loc[["sd(x | g)"]] for fit in (one, other))
    assert_same_but_for_monte_carlo_error(*slopes_sds)
    assert other.draws["cor(Intercept, x | g)"].mean() < -0.99
    assert (one.residuals().fitted - other.residuals().fitted).abs().mean() < 0.2
