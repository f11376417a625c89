import numpy as np
import pytest
from scipy import signal, stats

from symbvm.checks.engine.findings import FALSE_ALARM
from symbvm.checks.evidence import distribution
from symbvm.checks.evidence.distribution import (
    estimate_is,
    frequencies_are,
    mean_is,
    proportion_is,
    sample_follows,
)
from symbvm.errors import InputError
from symbvm.testing.binomial import binomial_interval, binomial_p_value


def autoregression(rng, length):
    return signal.lfilter([1], [1, -0.9], rng.normal(size=length))


@pytest.mark.parametrize("chance", [0.001, 0.3, 0.95])
def test_the_binomial_level_is_within_the_false_alarm_rate(chance):
    rejected = [k for k in range(201) if proportion_is("", k, 200, chance).holds is False]
    assert 0 < stats.binom.pmf(rejected, 200, chance).sum() <= FALSE_ALARM


@pytest.mark.parametrize(
    ("experiment", "least"),
    [
        (lambda rng: mean_is("", rng.normal(size=5), 0), 0.13),
        (lambda rng: mean_is("", rng.normal(size=(30, 4)), 0), 0.13),
        (lambda rng: mean_is("", autoregression(rng, 4000), 0, chain=True), 0.17),
        (lambda rng: frequencies_are("", rng.multinomial(900, [0.2] * 5), [0.2] * 5), 0.13),
        (lambda rng: sample_follows("", rng.random(500), lambda x: x), 0.18),
    ],
    ids=["mean", "several means", "chain", "frequencies", "sample"],
)
def test_level_at_a_rate_that_can_be_counted(experiment, least, rng, monkeypatch):
    monkeypatch.setattr(distribution, "FALSE_ALARM", 0.2)
    alarms = sum(experiment(rng).holds is False for _ in range(600))
    assert stats.binom.ppf(1e-6, 600, least) <= alarms <= stats.binom.isf(1e-6, 600, 0.2)


def test_near_misses_are_rejected(rng):
    assert mean_is("", rng.normal(0.1, 1, 10_000), 0).holds is False
    assert mean_is("", autoregression(rng, 100_000), 0.4, chain=True).holds is False
    assert proportion_is("", rng.binomial(10_000, 0.92), 10_000, 0.95).holds is False
    assert sample_follows("", rng.normal(0.15, 1, 10_000), stats.norm.cdf).holds is False


@pytest.mark.parametrize("size", [300, 20_000])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_likelihood_ratio_at_a_large_shift_decides_nothing(size, sign, rng):
    for _ in range(10):
        finding = mean_is("", sign * np.exp(4 * rng.normal(size=size) - 8), sign)
        assert finding.holds is None
        assert "too heavy" in finding.detail


def test_a_likelihood_ratio_at_a_small_shift_has_mean_one(rng):
    ratios = np.exp(rng.normal(size=50_000) / 2 - 1 / 8)
    assert [mean_is("", ratios, value).holds for value in (1, 1.03)] == [True, False]


@pytest.mark.parametrize("chain", [False, True])
def test_an_infinite_moment_passes_no_finite_bound(chain, rng):
    squares = rng.standard_t(2, 50_000) ** 2
    assert mean_is("", squares, 1e6, "<=", chain=chain).holds is None
    assert mean_is("", squares, 1e6, "<=", chain=chain, resolution=1e9).holds is None
    assert mean_is("", rng.standard_cauchy(50_000), 0, chain=chain).holds is None


def test_a_heavy_tail_leaves_the_other_side_decided(rng):
    draws = 10 + rng.standard_t(2.5, 1_000_000) ** 2 / 100
    assert mean_is("", draws, 0, ">=").holds is True
    assert mean_is("", draws, 0, "<=").holds is False


def test_an_event_too_rare_to_be_seen_is_not_refuted():
    assert mean_is("", np.zeros(1000, bool), 1e-4).holds is not False
    assert mean_is("", np.zeros(1000, bool), 0.02).holds is False


@pytest.mark.parametrize(("estimate", "holds"), [(0.5, True), (0.9, None), (1.2, None), (2, False)])
def test_a_bound_holds_only_if_the_whole_interval_obeys_it(estimate, holds):
    assert estimate_is("", estimate, 0.1, 1, "<=").holds is holds
    assert estimate_is("", -estimate, 0.1, -1, ">=").holds is holds


def test_a_bound_that_is_attained_holds_to_within_a_stated_resolution():
    finding = estimate_is("", 1, 0.1, 1, "<=", resolution=0.5)
    assert finding.holds
    assert "An error of more than 0.44 in the statement is rejected." in finding.detail


@pytest.mark.parametrize("hits", [1, 30, 199])
def test_the_binomial_interval_holds_the_chances_that_the_test_keeps(hits):
    for end in binomial_interval(np.array(hits), np.array(200), 0.01):
        assert binomial_p_value(hits, 200, float(end)) == pytest.approx(0.01)


def test_the_cells_that_differ_are_marked():
    finding = frequencies_are("", [5000, 3400, 1600], [0.5, 0.3, 0.2], names="abc")
    assert finding.holds is False
    assert finding.exhibits[0].marked == [(1, 3), (2, 3)]


@pytest.mark.parametrize(("relation", "holds"), [("=", False), ("<=", True), (">=", False)])
def test_relations(relation, holds):
    assert estimate_is("", 1, 0.1, 2, relation).holds is holds
    assert proportion_is("", 0, 100, 0.5, relation).holds is holds


def test_a_wide_or_undefined_interval_decides_nothing():
    assert estimate_is("", 1, 0.1, 1, resolution=0.5).holds is True
    assert estimate_is("", 1, 0.1, 1, resolution=0.4).holds is None
    assert mean_is("", [1, 2, np.nan], 1).holds is None
    assert sample_follows("", [0.2, np.nan], lambda x: x).holds is None
    assert sample_follows("", [0.2, 0.7], lambda x: x, resolution=0.1).holds is None


@pytest.mark.parametrize(
    "call",
    [
        lambda: mean_is("", [1], 1),
        lambda: mean_is("", [1, 2], 1, "<"),
        lambda: mean_is("", np.ones(10), 1, chain=True),
        lambda: proportion_is("", 3, 2, 0.5),
        lambda: frequencies_are("", [1, 2], [0.5, 0.4]),
        lambda: sample_follows("", [], lambda x: x),
    ],
)
def test_bad_input_is_refused(call):
    with pytest.raises(InputError):
        call()
