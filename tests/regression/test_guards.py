"""Each trap of docs/guards.md, and what the guards must leave alone."""

import numpy as np
import pandas as pd
import pytest
import scipy
import statsmodels.api as sm
import traps

import symbvm
from symbvm.regression import sandwich
from symbvm.regression.guards import assumptions
from symbvm.regression.guards.heaps import find_heaps
from symbvm.testing import assert_coverage

RECIPES = {trap.name: trap for trap in [*traps.TRAPS, *traps.SOUND]}
FALSE_ALARM = 1e-5


def short_fit(rng, table, formula="y ~ x", **options):
    options = {"chains": 2, "draws": 200, "seed": int(rng.integers(2**32))} | options
    return symbvm.fit(formula, table, jobs=1, **options)


def codes(fit):
    return {notice.code for notice in fit.warnings}


def reported(fit):
    return fit.assessment.report(np.eye(len(fit.model.terms)), fit.posterior.coefficients)[0]


def assert_same_but_for_monte_carlo_error(one, other, units=1.0, shift=0.0):
    """Summaries of fits whose sds are the posterior's, or near it. Five errors: 6e-7 a figure."""
    error = 5 * np.sqrt(1 / one["ess"].to_numpy() + 1 / other["ess"].to_numpy())
    gap = (other["estimate"].to_numpy() - shift) / units - one["estimate"].to_numpy()
    assert np.all(np.abs(gap) < error * one["sd"])
    assert np.all(np.abs(np.log(other["sd"].to_numpy() / np.abs(units) / one["sd"])) < 2 * error)


@pytest.mark.parametrize(
    "name",
    [
        "Rounded: round(.3x + .7z)",
        "Heaped: 72 + 2x + 8z, 60% to tens",
        "Pinned: a scale of 0 to 100",
        "Spread: abs(x) z",
        "Spread: 40 of 200 with 3 times the sd",
        "Spread: abs(x) z, in 40 groups",
        "Skew: lognormal, y[0] = 1e6",
        "Skew: (.5 + x)(Exp - 1)",
        "Skew: exp(.15x)(Exp - 1)",
        "Skew, mild: gamma(10)",
        "Leverage: x[0] = 9999, n = 100",
        "Modes: ±3 + .1z, intercept only",
        "Mixing: 20 groups with sd 10",
        "Mixing: random slopes on x + 10",
        "n = 12, p = 10",
    ],
)
def test_intervals_cover(name, rng):
    trap = RECIPES[name]

    def covers(rng):
        found = reported(short_fit(rng, trap.draw(rng), trap.formula, draws=150))
        return ((found.lower < trap.truth) & (trap.truth < found.upper))[:2]

    assert_coverage(covers, tolerance=0.04, size=50, seed=rng)


def test_the_checks_hold_their_level_under_heavy_tails(rng):
    draw, size = RECIPES["Sound: t2"].draw, 100
    alarms = [codes(short_fit(rng, draw(rng), draws=50)) for _ in range(size)]
    for code, level in [("unequal-spread", 0.05), ("skewed-errors", 0.01)]:
        count = sum(code in each for each in alarms)
        assert scipy.stats.binom.sf(count - 1, size, level) > FALSE_ALARM


def test_a_fit_that_passes_its_checks_is_the_plain_posterior(rng):
    # Every x has the same mirrored errors, so that there is nothing for a check to find.
    x = np.repeat(rng.standard_normal(10), 20)
    table = {"x": x, "y": x + np.tile(scipy.stats.norm.ppf(np.arange(1, 21) / 21), 10)}
    guarded, plain = (short_fit(rng, table, seed=1, guards=on) for on in (True, False))
    assert [check.passed for check in guarded.assessment.checks] == [True, True]
    pd.testing.assert_frame_equal(guarded.summary(), plain.summary())


@pytest.mark.parametrize(
    ("options", "method", "estimand"),
    [
        ({}, "mean regression", "mean"),
        ({"errors": "normal"}, "sandwich", "mean"),
        ({"guards": False}, "posterior", "centre of symmetry"),
        ({"prior": symbvm.Prior.thesis()}, "posterior", "centre of symmetry"),
        ({"prior": symbvm.Prior.thesis(), "guards": True}, "mean regression", "mean"),
    ],
)
def test_rows_are_labelled_and_the_estimand_is_stated(options, method, estimand, rng):
    table = traps.line(traps.gamma(1), lambda x: 0.5 + x, traps.uniform(0, 2), n=1000)(rng)
    fit = short_fit(rng, table, draws=50, **options)
    assert list(fit.summary()["method"]) == [method] * 2
    assert fit.assessment.estimand == estimand
    assert ({"unequal-spread", "skewed-errors"} <= codes(fit)) == (method != "posterior")


def test_the_mean_regression_is_least_squares_with_hc2_errors_and_no_gross_outlier(rng):
    table = traps.spoilt(traps.line(traps.gamma(1), n=1000), "y", 1e9)(rng)
    found = reported(short_fit(rng, table, draws=50))
    expected = sm.OLS(table["y"][1:], sm.add_constant(table["x"][1:])).fit(cov_type="HC2")
    np.testing.assert_allclose([found.value, found.sd], [expected.params, expected.bse], rtol=1e-5)


def test_in_balanced_groups_the_mean_has_the_t_interval_of_the_group_means(rng):
    g = np.repeat(np.arange(8), 120)
    table = {"g": g, "h": np.arange(960) // 40, "y": rng.normal(size=8)[g] + rng.gamma(1, size=960)}
    found = reported(short_fit(rng, table, "y ~ 1 + (1 | h) + (1 | g)", draws=50))
    means = table["y"].reshape(8, -1).mean(axis=1)
    expected = scipy.stats.ttest_1samp(means, 0).confidence_interval()
    assert found.lower[0] == pytest.approx(expected.low, rel=1e-6)
    assert 0 < found.upper[0] - expected.high < 0.05 * found.sd[0]  # the long tail's side


def test_strong_skew_lengthens_the_interval_to_halls_limit(rng):
    y = rng.gamma(1, size=300)
    found = reported(short_fit(rng, {"y": y}, "y ~ 1", draws=50))
    t, skewness = (y.mean() - found.upper[0]) / found.sd[0], scipy.stats.skew(y) / np.sqrt(300)
    transformed = t + skewness * t**2 / 3 + skewness**2 * t**3 / 27 + skewness / 6
    assert transformed == pytest.approx(scipy.stats.t.ppf(0.025, 299), abs=2e-3)


@pytest.mark.parametrize(("test", "level"), [("spread_test", 0.05), ("symmetry_test", 0.01)])
def test_an_interval_does_not_jump_as_a_check_tips_over(test, level, rng, monkeypatch, tmp_path):
    table = traps.line(traps.gamma(2), lambda x: 0.5 + x, traps.uniform(0, 2))(rng)
    monkeypatch.setattr(assumptions, "symmetry_level", lambda _: 0.01)

    def summary(p_value):
        for name in "spread_test", "symmetry_test":
            found = p_value if name == test else 1.0
            monkeypatch.setattr(assumptions, name, lambda *_, found=found: (found, ""))
        short_fit(rng, table, seed=1).save(tmp_path / "fit")
        return symbvm.load(tmp_path / "fit").summary()

    failed, just_failed, just_passed, passed = map(summary, level * np.r_[0.1, 0.9999, 1.0001, 10])
    union = np.minimum(failed.lower, passed.lower), np.maximum(failed.upper, passed.upper)
    for each in just_failed, just_passed:
        np.testing.assert_allclose([each.lower, each.upper], union, atol=1e-3)
    assert just_passed.estimate.equals(passed.estimate)
    assert set(passed.method) == {"posterior"}
    assert "widened posterior" in set(just_passed.method)


@pytest.mark.parametrize("effects", ["", "+ (1 | g)", "+ (1 | g) + (1 | h)"])
def test_borrowed_corrections_give_nearly_the_exact_intervals(effects, rng, monkeypatch):
    errors = traps.line(traps.gamma(1), lambda x: 0.5 + x, traps.uniform(0, 2), n=1000)
    table = traps.crossed(traps.grouped(errors))(rng) | {"rare": np.arange(1000) % 97 == 0}
    fit = short_fit(rng, table, f"y ~ x + rare {effects}", draws=50)
    exact = fit.predict(groups=False)
    monkeypatch.setattr(sandwich, "_EXACT_PAIRS", 0)
    gaps = (fit.predict(groups=False)[["lower", "upper"]] - exact[["lower", "upper"]]).abs()
    assert 0 < (gaps.max(axis=1) / exact["sd"]).max() < 0.05


def test_a_level_with_one_row_keeps_the_models_variance(rng):
    table = traps.line(spread=np.abs, n=400)(rng)
    table["x"][0], table["y"][0] = 0.0, 1.0
    fit = short_fit(rng, table | {"lone": np.arange(400) == 0}, "y ~ x + lone", errors="normal")
    lone = fit.summary().iloc[-1]
    assert lone["method"] == "sandwich"
    assert 0.5 < lone["sd"] / lone["gaussian_sd"] < 2
    assert "high-leverage" in codes(fit)


@pytest.mark.parametrize(("column", "value"), [("y", 1e6), ("y", 1e12), ("x", 9999)])
def test_a_gross_outlier_is_listed_and_moves_nothing(column, value, rng):
    table = pd.DataFrame(traps.spoilt(traps.line(), column, value)(rng))
    fit, without = (short_fit(rng, each, draws=1000) for each in (table, table[1:]))
    assert fit.assessment.outlying_rows[0] == 0
    assert "gross-outliers" in codes(fit)
    assert (0 in fit.assessment.high_leverage_rows) == ("high-leverage" in codes(fit))
    assert ("high-leverage" in codes(fit)) == (column == "x")
    assert 0.7 < fit.assessment.error_scale < 1.3
    slope, expected = fit.draws["x"], without.draws["x"]
    assert abs(slope.mean() - expected.mean()) < expected.std()
    assert 0.7 < slope.std() / expected.std() < 1.4


def test_an_outlying_group_is_listed(rng):
    table = traps.grouped(traps.line())(rng)
    table["y"][table["g"] == 7] += 30
    assert short_fit(rng, table, traps.INTERCEPTS).assessment.outlying_groups[0][0] == 7


@pytest.mark.parametrize(
    ("response", "step"),
    [
        (lambda x, z: np.round(z), 1),
        (lambda x, z: 1e9 + 0.37 + 2.54 * np.round(z), 2.54),
        (lambda x, z: (1e-9 * np.round(2 * z)).astype(np.float32), 1e-9),
        (lambda x, z: np.round(np.round(3 * z) / 3, 2), 1 / 3),
        (lambda x, z: (np.round(z) + x / 7) - x / 7, 1),
        (lambda x, z: np.r_[0.27, 1e6 + 0.5, np.round(z[2:])], 1),
        (lambda x, z: np.round(100 * x + z), 1),
        (lambda x, z: np.round(0.35 * z), 1),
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
    ("counts", "step", "reach", "gap"),
    [
        ([5, 40, 6, 7, 5, 6, 60, 8, 5], 1, np.inf, 5),
        ([5, 6, 40, 7, 5], 1, np.inf, np.inf),
        ([5, 20, 80, 20, 35, 4], 1, 5, 2),
        ([5, 20, 80, 20, 5], 1, 5, None),  # one mode on a coarse grid
        ([5, 80, 5, 1, 1, 1, 5, 70, 5], 1, 5, None),  # two groups of rows, far apart
        ([600, 2400, 3800, 2400, 600], 1, np.inf, None),
        ([90, 20, 10, 20, 90], 1, np.inf, None),
        ([9, 11, 12, 10, 8], 0, np.inf, 1),  # values that no even grid was found to hold
        ([1] * 20, 0, np.inf, None),
    ],
)
def test_heaps_are_told_from_peaks(counts, step, reach, gap):
    heaps = find_heaps(np.arange(len(counts), dtype=float), np.array(counts), step, reach)
    assert (heaps and heaps.gap) == gap


def test_the_logs_of_whole_numbers_give_the_interval_of_least_squares(rng):
    """The errors are nearly normal. Left to copy the ties, the mixture halves the interval."""
    x, z = np.arange(1200) % 2.0, np.arange(1200) // 200
    y = np.round(np.exp(2 + 0.03 * x + 0.3 * z + 0.15 * rng.standard_normal(1200)))
    fit = short_fit(rng, {"x": x, "z": z, "y": y}, "log(y) ~ x + z", draws=500)
    slope = fit.summary().loc["x"]
    assert "heaped-response" in codes(fit)
    assert slope["sd"] == pytest.approx(slope["gaussian_sd"], rel=0.3)
    assert abs(slope["estimate"] - slope["gaussian"]) < 1.5 * slope["sd"]


@pytest.mark.parametrize("name", [name for name in RECIPES if name.startswith("Pinned")])
def test_a_pinned_response_gets_the_difference_of_the_means(name, rng):
    table = pd.concat([pd.DataFrame(RECIPES[name].draw(rng)) for _ in range(8)], ignore_index=True)
    fit = short_fit(rng, table, draws=20)
    assert "pinned-response" in codes(fit)
    assert fit.assessment.estimand == "mean"
    assert reported(fit).value[1] == pytest.approx(table.groupby("x")["y"].mean().diff()[1])
    assert fit.predict({"x": [0]}, interval="observation")["method"][0].startswith("residual")


def test_random_effects_do_not_hide_the_ends(rng):
    g = np.arange(1200) // 6
    latent = (rng.standard_normal(200)[g] + rng.standard_normal(1200)) / np.sqrt(2)
    table = {"g": g, "y": np.ceil(100 * scipy.special.ndtr(latent))}
    assert "pinned-response" in codes(short_fit(rng, table, "y ~ 1 + (1 | g)", draws=10))


def test_a_code_for_no_answer_does_not_hide_the_ends(rng):
    table = {"y": np.r_[-999, np.arange(199) % 20]}
    assert "pinned-response" in codes(short_fit(rng, table, "y ~ 1", draws=10))


@pytest.mark.parametrize(
    "response",
    [
        lambda x, u: u + x,  # untied
        lambda x, u: scipy.stats.norm.ppf(2 * u % 1) + 6 * (u > 0.5),
        lambda x, u: np.round(10 * (u + x)),  # the ends move with x
        lambda x, u: np.round(3 * scipy.stats.norm.ppf(u)),
        lambda x, u: np.round(0.7 * scipy.stats.norm.ppf(u)),
        lambda x, u: np.round(10 * scipy.stats.norm.ppf(2 * u % 1) + 60 * (u > 0.5)),
    ],
)
def test_errors_with_a_shape_of_their_own_are_not_pinned(response, rng):
    x, u = np.linspace(0, 3, 400), rng.permutation(np.arange(400) + 0.5) / 400
    fit = short_fit(rng, {"x": x, "y": response(x, u)}, draws=10)
    assert "pinned-response" not in codes(fit)


def test_a_grid_is_found_through_a_little_noise(rng):
    def heaps(values):
        return find_heaps(np.sort(values), np.ones(len(values), int), 0, np.inf)

    latent = scipy.stats.norm.ppf((np.arange(300) + 0.5) / 300)
    noise = rng.uniform(-0.1, 0.1, 300)
    assert heaps(np.round(1.5 * latent) + noise).gap == pytest.approx(1, abs=0.2)
    assert heaps(latent) is None
    assert heaps(3 * np.sign(np.round(latent)) + noise) is None  # three sharp modes


def test_one_empty_value_between_full_ones_is_an_uneven_grid():
    values = np.r_[np.arange(12.0), 13]
    assert find_heaps(values, np.full(13, 30), 1, np.inf).gap == 2
    assert find_heaps(values, np.full(13, 5), 1, np.inf) is None


@pytest.mark.parametrize("record", [np.sqrt, lambda y: np.where(np.arange(300) < 20, 16.31, y)])
def test_a_crowded_value_on_an_uneven_grid_is_no_point_mass(record, rng):
    """The roots of counts, and whole numbers among which a mean has been imputed."""
    y = record(np.round(16 + 2 * rng.standard_normal(300)))
    assert "heaped-response" in codes(short_fit(rng, {"y": y}, "y ~ 1", draws=10))


def test_a_given_prior_is_kept_on_heaps_with_a_warning(rng):
    fit = short_fit(rng, traps.heaped(0.8, 10)(rng), prior=symbvm.Prior(atom_sd=9), draws=10)
    assert fit.prior.box is None
    assert "far too short" in str(fit.notices[0])


def test_the_grid_is_that_of_the_response_before_its_offset(rng):
    x, offset, z = rng.standard_normal((3, 100))
    table = {"x": x, "o": offset, "y": np.round(offset + z)}
    assert short_fit(rng, table, "y ~ x + offset(o)", draws=10).assessment.resolution == 1


@pytest.mark.parametrize(
    ("response", "formula", "cause"),
    [
        (lambda x, z, k: np.where(k < 70, 0, 1 + k % 5), "y ~ x", "it is 0 in 70%"),
        (lambda x, z, k: np.where(k < 70, 9, k % 5), "y ~ x", "it is 9 in 70%"),
        (lambda x, z, k: np.where(k < 20, 0.5, z), "y ~ x", "it is 0.5 in 20%"),
        (lambda x, z, k: np.where(k < 30, 50, np.round(z, 2)), "y ~ x", "it is 50 in 30%"),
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


@pytest.mark.parametrize(
    ("errors", "spread", "step"),
    [
        (traps.student(4), np.abs, 0),
        (traps.gamma(1), np.ones_like, 0),
        (traps.normal, lambda x: 0.2 + np.abs(x), 0.5),
    ],
    ids=["unequal spread", "skew", "rounded"],
)
def test_units_shifts_order_and_labels_do_not_matter(errors, spread, step, rng):
    table = pd.DataFrame(traps.grouped(traps.line(errors, spread, n=500), size=10)(rng))
    table["y"] = step * np.round(table["y"] / step) if step else table["y"]
    changed = table.assign(
        y=7 - 1e-3 * table["y"], x=1e4 * table["x"], g=[f"s{37 * g % 50}" for g in table["g"]]
    ).sample(frac=1, random_state=rng)
    one, other = (
        short_fit(rng, each, traps.INTERCEPTS, draws=1500).summary() for each in (table, changed)
    )
    assert list(one["method"]) == list(other["method"])
    assert_same_but_for_monte_carlo_error(one, other, np.array([-1e-3, -1e-7]), np.array([7, 0]))


def test_the_spread_check_holds_its_level_among_many_small_levels(rng):
    dummies, size, alarms = np.eye(100).repeat(2, axis=1), 60, 0
    for scores in (assumptions._size_scores(each, 2) for each in rng.normal(size=(size, 1, 200))):
        least = min(p for dummy in dummies for p in assumptions._trends(scores, dummy))
        alarms += least < 0.05 / len(dummies)
    assert scipy.stats.binom.sf(alarms - 1, size, 0.05) > FALSE_ALARM


def test_a_wide_baseline_is_found_by_its_leverage(rng):
    f = np.repeat(np.arange(9), [20, *[60] * 8])
    x = np.arange(len(f)) % 2  # its effect keeps the fitted value from setting the baseline apart
    table = {"f": f, "x": x, "y": 99 * x + np.where(f == 0, 10, 1) * rng.standard_normal(len(f))}
    assert "the leverage" in short_fit(rng, table, "y ~ x + factor(f)").checks()["finding"].iloc[0]


def test_the_groups_levels_are_checked_far_from_a_covariates_origin(rng):
    g, year = np.divmod(np.arange(500), 5)
    x, (levels, slopes) = (g < 40) * 1.0, rng.standard_normal((2, 100))[:, g]
    y = (1 + 9 * x) * levels + slopes * (year - 2) + 200 * (g == 7) + rng.standard_normal(500)
    table = {"x": x, "year": 2000 + year, "g": g, "y": y}
    fit = short_fit(rng, table, "y ~ x + year + (year | g)")
    assert "unequal-spread" in codes(fit)
    assert fit.outlying_groups()["g"].index[0] == 7


def test_the_origin_of_a_random_slopes_covariate_does_not_matter(rng):
    table = traps.grouped(traps.line(n=100), slope_sd=1)(rng)
    one, other = (
        short_fit(rng, table | {"x": table["x"] + shift}, traps.SLOPES, draws=2000, guards=False)
        for shift in (0, 100)
    )
    assert_same_but_for_monte_carlo_error(one.summary()[1:], other.summary()[1:])
    slopes_sds = (fit.variance_components().loc[["sd(x | g)"]] for fit in (one, other))
    assert_same_but_for_monte_carlo_error(*slopes_sds)
    assert other.draws["cor(Intercept, x | g)"].mean() < -0.99
    assert (one.residuals().fitted - other.residuals().fitted).abs().mean() < 0.2
