import numpy as np
import pytest
from scipy import signal, stats

from symbvm import samplers
from symbvm.checks.engine.claim import Run
from symbvm.checks.evidence.bvm_findings import (
    Standard,
    distance_falls,
    excess_falls,
    risk_nears_bound,
)
from symbvm.checks.evidence.distribution import mean_is, proportion_is
from symbvm.checks.instances import laws
from symbvm.checks.instances.bvm_ladder import BLOCK, LEVELS, Setting, climb
from symbvm.checks.instances.normal_limit import EFFECT_BOUND, Truth, distance_and_floor


def test_for_normal_clusters_the_limit_is_generalised_least_squares(rng):
    truth = Truth(laws.normal(2), (-1.0, 1.0), cluster_size=5)
    design = truth.cell("", 100).simulate(rng)
    precision = np.kron(np.eye(20), np.linalg.inv(4 * np.eye(5) + 1))
    total = design.fixed.T @ precision @ design.fixed
    limit = truth.limit(design)
    assert limit.root @ limit.root.T == pytest.approx(total, rel=1e-3)
    estimate = np.linalg.solve(total, design.fixed.T @ precision @ design.response)
    assert np.abs(limit.standardise(estimate)).max() < 0.1  # the rest is the intercepts' cut


@pytest.mark.parametrize("size", [1, 2, 5])
def test_the_information_is_the_covariance_of_the_simulated_score(size, rng):
    truth = Truth(laws.e5(), (0.0,), size)
    scores = truth.scores(truth.cell("", 40_000).simulate(rng).response.reshape(-1, size))
    squares = np.column_stack([(scores**2).mean(axis=1), scores.sum(axis=1) ** 2])
    stated = [truth.information[0, 0], truth.information.sum()]
    assert mean_is("", squares, stated, resolution=0.1 * stated[1]).holds


def test_the_cut_of_the_intercepts_hardly_changes_the_information():
    law, truth = laws.e5(), Truth(laws.e5(), (0.0,), cluster_size=2)
    y, step = np.linspace(-14, 14, 113, retstep=True)
    nodes, weights = np.polynomial.legendre.leggauss(60)
    b = EFFECT_BOUND * nodes
    weights = weights * stats.norm.pdf(b) / (weights @ stats.norm.pdf(b))
    density, slope = (law.pdf(y[:, None] - b, order) for order in (0, 1))
    psi, first = density * weights @ density.T, slope * weights @ density.T
    exact = -np.stack([first, first.T], axis=-1).reshape(-1, 2) / psi.reshape(-1, 1)
    mass = step**2 * psi.ravel()
    cut = np.linalg.eigvalsh(exact.T * mass @ exact)
    assert np.linalg.eigvalsh(truth.information) == pytest.approx(cut, rel=1e-3)
    used = truth.scores(np.stack(np.meshgrid(y, y, indexing="ij"), axis=-1).reshape(-1, 2))
    assert mass @ np.sum((used - exact) ** 2, axis=1) < 1e-6 * cut.sum()


@pytest.mark.parametrize("shift", [[0.5], [0.5 / 2**0.5, -0.5 / 2**0.5]])
def test_the_distance_of_a_shift_is_its_total_variation(shift, rng):
    distance, _ = distance_and_floor(shift + rng.standard_normal((100_000, len(shift))))
    assert distance == pytest.approx(2 * stats.norm.cdf(0.25) - 1, abs=0.009)  # by the DKW bound


@pytest.mark.parametrize("memory", [0, 0.8])
def test_the_floor_is_the_distance_of_a_chain_on_the_limit(memory, rng):
    noise = rng.standard_normal((400, 600, 2))
    chains = signal.lfilter([np.sqrt(1 - memory**2)], [1, -memory], noise, axis=1)[:, 100:]
    distances, floors = np.transpose([distance_and_floor(chain) for chain in chains])
    assert mean_is("", distances - floors, 0, resolution=0.15 * floors.mean()).holds


@pytest.mark.parametrize(("last", "holds"), [(0.4, True), (0.5, None), (0.6, False)])
def test_the_excess_must_fall_to_the_stated_share(last, holds):
    noise = np.linspace(-0.01, 0.01, 50)
    assert excess_falls("", {50: 1 + noise, 800: last + noise}, share=0.5).holds is holds


def test_a_ladder_recovers_what_is_known_of_least_squares(seed):
    blocks = (1, 1, 12, 1, 1, 0, 0, 0, 0)
    setting = Setting(
        "normal", (-1.0, 1.0), 1, "normal", samplers.Prior(), blocks, remaining_share=1
    )
    rungs = climb(Run("ladder", seed), (setting,), draws=400)["normal"]
    rung = rungs[2]
    assert (rung.size, rung.replications) == (200, 12 * BLOCK)
    risk = float(laws.e5().variance(digits=8)) * float(laws.e5().information(digits=8))
    # The risks are skewed, so their means are held to six standard errors.
    for sample in (rung.relative_risk, rung.measured.squared_error):
        assert sample.mean() == pytest.approx(risk, abs=6 * sample.std() / len(sample) ** 0.5)
    assert 250 < rung.effective_draws < 650  # the draws are nearly independent
    halved = 2 * stats.norm.cdf(stats.norm.ppf((1 + LEVELS) / 2) / 2) - 1
    for length, levels in ((1, LEVELS), (0.5, halved)):
        hits = rung.covered(length)[..., 0].sum(axis=1)
        assert proportion_is("", hits, rung.replications, levels).holds

    def verdict(bound):
        return risk_nears_bound("", [rung], Standard(1, bound)).holds

    assert [verdict(bound) for bound in (1, risk, 4)] == [False, None, True]
    assert distance_falls("", rungs, Standard(1, 1)).holds is None
