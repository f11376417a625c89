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


def autoregression(rng, length):
    return signal.lfilter([1], [1, -0.9], rng.normal(size=length))


@pytest.mark.parametrize("chance", [0.001, 0.3, 0.95])
def test_the_binomial_level_is_within_the_false_alarm_rate(chance):
    rejected = [k for k in range(201) if proportion_is("", k, 200, chance).holds is False]
    assert 0 < stats.binom.pmf(rejected, 200, chance).sum() <= FALSE_ALARM


@pytest.mark.parametrize(
    ("experiment", "least"),
    [
        (lambda rng: mean_is("", rng.normal(size=5), 0), 0.2),
        (lambda rng: mean_is("", rng.normal(size=(30, 4)), 0), 0.18),
        (lambda rng: mean_is("", autoregression(rng, 20_000), 0, chain=True), 0.2),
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
