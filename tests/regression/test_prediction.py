"""New rows are coded as the fitted ones were, and their intervals hold what they should."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy
from numpy.testing import assert_allclose, assert_array_equal

import symbvm
from symbvm.regression.formula.coding import NEW_LEVEL, code_rows
from symbvm.regression.formula.design import build_design
from symbvm.regression.results import population

QUICK = {"chains": 2, "draws": 500, "jobs": 1}


def table_of(rng, rows=120, groups=12, errors=None):
    x, g = rng.uniform(0, 2, rows), np.arange(rows) % groups
    noise = rng.normal(size=rows) if errors is None else errors(x)
    return pd.DataFrame(
        {
            "y": 1 + 2 * x + noise,
            "x": x,
            "z": rng.normal(size=rows),
            "f": np.array(["b", "c", "a", "a", "b"])[np.arange(rows) % 5],
            "g": g,
            "h": np.arange(rows) // groups % 2,
        }
    )


@pytest.fixture
def table(rng):
    return table_of(rng)


@pytest.mark.parametrize(
    "terms",
    [
        "scale(x) + center(z)",
        "poly(x, 3) + bs(z, 5)",
        "I((x - mean(x)) / sd(x)) + I(z > median(z)) + I(f != 'c')",
        "relevel(f, ref='c') * x + factor(h)",
        "0 + f + offset(scale(z)) + (scale(x) + f || g) + (1 | g:h)",
    ],
)
def test_a_single_row_is_coded_as_it_was_among_the_others(table, terms):
    formula = f"y ~ {terms}"
    model = build_design(formula, table)
    for row in (0, 7):
        new = code_rows(formula, model, table.drop(columns="y").iloc[[row]], groups=True)
        assert_allclose(new.fixed[0], model.design.fixed[row], atol=1e-12)
        assert_allclose(new.offset, table.y[row] - model.design.response[row], atol=1e-12)
        for factor, levels, columns in zip(
            model.design.factors, new.levels, new.columns, strict=True
        ):
            assert levels[0] == factor.levels[row]
            assert_allclose(columns[0], factor.columns[row], atol=1e-12)


def test_a_group_is_known_however_its_label_was_read(table):
    formula = "y ~ x + (1 | g/h)"
    new = {"x": [1, 1, 1, 1], "g": [3.0, "3", 3, 99], "h": [1, 1, 5, 1]}
    outer, inner = code_rows(formula, build_design(formula, table), new, groups=True).levels
    assert_array_equal(outer, [3, 3, 3, NEW_LEVEL])
    assert_array_equal(inner, [7, 7, NEW_LEVEL, NEW_LEVEL])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"f": ["d"]}, "Row 0 holds 'd', but the fit has no such level of f"),
        ({"z": ["high"]}, "z was a number in the fit"),
        ({"x": [9.0]}, "the spline was fitted from"),
        ({"g": None}, "groups=False"),
        ({"z": None}, "no column 'z'"),
    ],
)
def test_bad_new_rows_are_refused(table, change, cause):
    formula = "y ~ bs(x) + z + f + (1 | g)"
    new = {"x": [1.0], "z": [0.0], "f": ["a"], "g": [1]} | change
    new = {name: column for name, column in new.items() if column}
    with pytest.raises(symbvm.InputError, match=re.escape(cause)):
        code_rows(formula, build_design(formula, table), new, groups=True)


def test_with_normal_errors_the_intervals_are_students(table, seed):
    table = table[:40]
    fit = symbvm.fit(
        "y ~ x + offset(z)", table, errors="normal", guards=False, draws=2500, seed=seed, jobs=1
    )
    new = pd.DataFrame({"x": [0, None, 1, 6], "z": [5, 0, -5, 0]}, list("abcd"))
    rows = np.column_stack([np.ones(4), new.x])
    exact, reach = fit.gaussian.estimates(rows), scipy.stats.t.ppf(0.975, 38)
    for interval, error_sd in ("mean", 0), ("observation", fit.gaussian.error_sd):
        found, sd = fit.predict(new, interval=interval), np.hypot(exact.sd, error_sd)
        assert list(found.index) == list("abcd")
        # Monte Carlo error is under 0.04 sd, and the prior on the sd widens by 0.03 sd.
        for end, side in ("lower", -1), ("upper", 1):
            assert_allclose(
                (found[end] - exact.value - new.z) / sd, side * reach * sd / sd, atol=0.25
            )


def test_a_known_group_has_its_effect_and_a_new_one_the_populations_spread(table, rng, seed):
    table["y"] += 5 * rng.normal(size=12)[table.g]
    fit = symbvm.fit("y ~ x + (1 | g)", table, guards=False, seed=seed, **QUICK)
    found = fit.predict({"x": [1, 1], "g": [3, 99]})
    overall = fit.predict({"x": [1]}, groups=False).iloc[0]
    assert list(found.new_group) == [False, True]
    assert found.estimate[0] == pytest.approx(
        np.mean((table.y - 2 * table.x)[table.g == 3]) + 2, abs=0.7
    )
    assert found.sd[0] < 0.6
    assert found.estimate[1] == pytest.approx(overall.estimate)
    between = np.mean(fit.draws["sd(Intercept | g)"] ** 2)
    assert found.sd[1] == pytest.approx(np.sqrt(overall.sd**2 + between), rel=0.05)
    assert_allclose(fit.predict().estimate, fit.residuals().fitted)


def test_new_effects_follow_a_dirichlet_or_truncated_law(rng, seed):
    table = table_of(rng, 400, 40)
    table["y"] += np.where(table.g % 2, 8, -8)
    prior = symbvm.Prior(effects="dirichlet")
    fit = symbvm.fit("y ~ x + (1 | g)", table, prior=prior, guards=False, seed=seed, **QUICK)
    # The base measure has 1 share in 41, and a normal law would put three in four elsewhere.
    for concentration, most in (1.0, 0.04), (symbvm.Gamma(1, 1), 0.04):
        told = replace(fit, prior=replace(fit.prior, effect_concentration=concentration))
        sizes = np.abs(population.new_effects(told, 0, rng, 20_000))
        assert 0.001 < np.mean(np.abs(sizes - 8) > 2) < most
    cut = replace(fit, prior=symbvm.Prior(effect_bound=6))
    assert 5.9 < np.abs(population.new_effects(cut, 0, rng, 20_000)).max() <= 6


@pytest.mark.parametrize("kind", ["t3", "skewed", "unequal"])
def test_intervals_hold_new_observations_on_each_side_and_throughout(kind, rng, seed):
    """An estimated tail share has an sd of about 0.006 in each half of the range of x."""
    errors = {
        "t3": lambda x: rng.standard_t(3, len(x)),
        "skewed": lambda x: rng.exponential(size=len(x)) - 1,
        "unequal": lambda x: (0.2 + x) * rng.normal(size=len(x)),
    }[kind]
    fit = symbvm.fit("y ~ x", table_of(rng, 3000, errors=errors), seed=seed, chains=2, draws=200)
    found = fit.predict({"x": [0.3, 1.7]}, interval="observation")
    for x, row in zip([0.3, 1.7], found.itertuples(), strict=True):
        y = 1 + 2 * x + errors(np.full(100_000, x))
        assert 0.92 < np.mean((row.lower < y) & (y < row.upper)) < 0.98 + 0.015 * (kind == "skewed")
        assert 0.008 < np.mean(y > row.upper) < 0.045


def test_a_rounded_observation_has_limits_on_the_grid_whatever_its_offset(rng, seed):
    offset = rng.uniform(0, 9, 200)
    table = {"o": offset, "y": np.r_[4.3, np.round(offset[1:] + rng.normal(size=199))]}
    fit = symbvm.fit("y ~ offset(o)", table, seed=seed, **QUICK)
    limits = fit.predict(interval="observation")[["lower", "upper"]]
    assert_allclose(limits, limits.round(), atol=0.01)
