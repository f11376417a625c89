"""The level and the power of the assertions, on θ ~ N(0, 1) with three draws from N(θ, 1)."""

import re
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from manual import run_examples
from scipy import stats

from symbvm import InputError, testing


def redraw(rng, theta, y=None):
    return rng.normal(theta, size=3)


def joint(rng):
    theta = rng.normal()
    return theta, redraw(rng, theta)


def quantities(theta, y):
    return {
        "theta": theta,
        "misfit": np.sum((y - theta) ** 2),
        "heavy": 1 / theta,
        "discrete": round(theta),
    }


def gibbs(rng, theta, y, shift=0.0, sd=0.5):
    return rng.normal(y.sum() / 4 + shift, sd)


def metropolis(rng, theta, y, power=1.0):
    proposal = theta + rng.normal()
    log_ratio = 2 * ((theta - y.sum() / 4) ** 2 - (proposal - y.sum() / 4) ** 2)
    return proposal if np.log(rng.random()) < power * log_ratio else theta


def independent_draws(kernel):
    return lambda rng, y: [kernel(rng, None, y) for _ in range(9)]


def covers(rng, half_length=0.5 * stats.norm.ppf(0.975)):  # noqa: B008
    theta, y = joint(rng)
    return abs(theta - y.sum() / 4) < half_length


def mean_error(rng, n=100, bias=0.0):
    return rng.normal(bias, n**-0.5)


SIZES = [25, 100, 400, 1600]
DIE = dict.fromkeys(range(6), 1 / 6)
CORRECT = {
    "invariance": partial(testing.check_invariance, joint, metropolis, quantities, redraw=redraw),
    "calibration": partial(testing.check_calibration, joint, independent_draws(gibbs), quantities),
    "frequencies": partial(testing.check_frequencies, lambda rng: rng.integers(6), DIE),
    "coverage": partial(testing.check_coverage, covers),
    "efficiency": partial(testing.check_efficiency, mean_error, 0.01, tolerance=0),
    "rate": partial(testing.check_rate, mean_error, SIZES),
}
BUGS = {
    "shifted": partial(gibbs, shift=0.4),
    "variance for sd": partial(gibbs, sd=0.25),
    "too wide": partial(gibbs, sd=1.0),
    "ignores the data": lambda rng, theta, y: rng.normal(),
}


@pytest.mark.parametrize("check", CORRECT.values(), ids=CORRECT)
def test_a_correct_sampler_passes(check, rng):
    assert check(seed=rng).passed


def test_false_alarms_stay_under_a_level_high_enough_to_measure(rng):
    # One comparison of many trials is the least conservative case.
    def fair(rng):
        return rng.random() < 0.5

    runs, level = 300, 0.2
    results = [
        testing.check_coverage(fair, 0.5, size=40, seed=rng, false_alarm=level) for _ in range(runs)
    ]
    alarms = sum(not result for result in results)
    assert 0 < alarms <= stats.binom.isf(1e-5, runs, level)


@pytest.mark.parametrize("bug", BUGS.values(), ids=BUGS)
def test_planted_bugs_are_caught(bug, rng):
    with pytest.raises(AssertionError, match="Invariance failed"):
        testing.assert_invariance(joint, bug, quantities, steps=1, size=3000, seed=rng)
    with pytest.raises(AssertionError, match="Calibration failed"):
        testing.assert_calibration(joint, independent_draws(bug), quantities, seed=rng)


def test_a_wrong_acceptance_ratio_is_caught(rng):
    hot = partial(metropolis, power=0.5)
    assert not testing.check_invariance(joint, hot, quantities, steps=15, redraw=redraw, seed=rng)


def test_redrawing_the_data_builds_up_a_small_bias(rng):
    biased = partial(gibbs, shift=0.15)
    result = testing.check_invariance(joint, biased, quantities, steps=15, redraw=redraw, seed=rng)
    assert not result.passed


def test_an_irreversible_kernel_that_works_in_place_passes(rng):
    def rotate(rng, angle, data):
        angle[:] = (angle + 0.01) % 1
        return angle

    testing.assert_invariance(
        lambda rng: (rng.random(2), None), rotate, lambda angle, _: {"angle": angle}, seed=rng
    )


def test_wrong_and_impossible_outcomes_are_caught(rng):
    assert not testing.check_frequencies(lambda rng: rng.integers(7) % 6, DIE, seed=rng)
    result = testing.check_frequencies(lambda rng: rng.integers(7), DIE, size=200, seed=rng)
    assert result.comparisons[0][:3:2] == ("outcome 6", 0)
    assert not result.passed


def test_coverage_is_held_to_its_tolerance(rng):
    short = partial(covers, half_length=0.5 * stats.norm.ppf(0.92))
    assert not testing.check_coverage(short, seed=rng)
    assert testing.check_coverage(short, tolerance=0.11, seed=rng)


@pytest.mark.parametrize(("ratio", "nearest"), [(2, 1.1), (0.5, 1 / 1.1)])
def test_missing_or_beating_the_bound_is_caught_and_measured(ratio, nearest, rng):
    check = partial(testing.check_efficiency, mean_error, 0.01 / ratio, seed=rng)
    result = check(size=4000)
    assert not result.passed
    assert result.comparisons[0][1:3] == (pytest.approx(ratio, rel=0.3), nearest)
    assert check(tolerance=1.0).passed


def test_each_error_is_held_to_its_own_bound(rng):
    def errors(rng):
        return {"slope": rng.normal(0, [1, 3])}

    testing.assert_efficiency(errors, {"slope": [1, 9]}, seed=rng)
    with pytest.raises(AssertionError, match=r"compared:\n  slope\[1\] within"):
        testing.assert_efficiency(errors, 1, seed=rng)


def test_a_biased_or_exact_estimate_is_not_efficient(rng):
    assert not testing.check_efficiency(partial(mean_error, bias=0.1), 0.01, seed=rng)
    assert not testing.check_efficiency(lambda rng: 0, 1, size=100, seed=rng)


def test_rates_are_told_apart_without_moments(rng):
    def cauchy(rng, n):
        return rng.standard_cauchy() / n

    testing.assert_rate(cauchy, SIZES, -1, seed=rng)
    with pytest.raises(AssertionError, match=r"log-log slope -[\d.]+, expected -0.6 "):
        testing.assert_rate(cauchy, SIZES, seed=rng)
    assert not testing.check_rate(partial(mean_error, bias=0.15), SIZES, seed=rng)


def test_the_rate_of_an_error_that_is_not_random():
    check = partial(testing.check_rate, lambda rng, step: step**2, [1, 0.5, 0.25], size=32)
    assert check(power=2)
    assert not check(power=1)


def test_the_message_replays_the_failure():
    check = partial(testing.check_coverage, lambda rng: {"slope": rng.random(2) < [0.95, 0.5]})
    message = str(check())
    assert "slope[1] covers" in message.splitlines()[1]
    assert str(check(seed=int(re.search(r"seed=(\d+)", message)[1]))) == message


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: testing.check_coverage(lambda rng: np.nan), "NaN"),
        (lambda: testing.check_coverage(lambda rng: 0.95), "booleans"),
        (lambda: testing.check_coverage(covers, level=95), "level"),
        (lambda: testing.check_coverage(covers, size=0), "size"),
        (lambda: testing.check_coverage(lambda rng: np.ones(rng.integers(1, 3))), "shapes"),
        (lambda: testing.check_frequencies(lambda rng: 0, {0: 0.5}), "sum to 1"),
        (lambda: testing.check_invariance(joint, gibbs, quantities, steps=0), "steps"),
        (lambda: testing.check_calibration(joint, lambda rng, y: [], quantities), "no draws"),
        (lambda: testing.check_efficiency(mean_error, 0), "bound > 0"),
        (lambda: testing.check_efficiency(mean_error, [1, 2], size=5), "The bound is for"),
        (lambda: testing.check_rate(mean_error, [10, 100]), "3 sizes"),
        (lambda: testing.check_rate(mean_error, [10, 1000, 100]), "all rise"),
        (lambda: testing.check_rate(mean_error, [100, 101, 102]), "a wrong rate could pass"),
        (lambda: testing.check_rate(lambda rng, n: 0, SIZES), "no logarithm"),
    ],
)
def test_bad_input_is_refused(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


def test_the_documented_examples_run(capsys):
    names = run_examples("docs/testing.md")
    assert capsys.readouterr().out.startswith("Bernstein-von Mises passed")
    names["test_least_squares_has_the_rate_root_n"]()


def test_the_assertions_need_neither_hypothesis_nor_pytest():
    script = "import sys, symbvm.testing, symbvm.claims; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"hypothesis", "pytest"} & set(loaded) == set()
