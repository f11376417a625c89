"""The shortcuts behind the limit theorems' experiments, each against a route that takes none."""

import numpy as np
import pytest
from scipy import integrate, stats

from symbvm.checks.claims.background import diaconis_freedman
from symbvm.checks.claims.proofs import mixed_conditions, uniform_tests
from symbvm.checks.claims.proofs.posterior_limits import theta_prior
from symbvm.checks.evidence.distribution import mean_is, proportion_is, sample_follows
from symbvm.checks.instances.box import Cluster, Pairs
from symbvm.checks.instances.nets import TRUTH, Net, pair_grid
from symbvm.symbolic import Density
from symbvm.symbolic.integration.grids import even_grid


def exact(mixture):
    return Density.mixture(mixture.weights, mixture.locations, mixture.scales, symmetrised=True)


@pytest.mark.parametrize("corner", range(4))
def test_the_lattice_keeps_expectations_at_the_corners(corner):
    corners, lattice = pair_grid(locations=2, scales=2), TRUTH.lattice
    net, truth, model = (
        Net(TRUTH.errors, np.ones(1), corners),
        exact(TRUTH.errors),
        exact(corners[corner]),
    )
    curvature = truth.expectation(lambda x: -model.log_pdf_ball(x, 2), digits=12)
    log_ratio = truth.expectation(
        lambda x: model.log_pdf_ball(x - 0.3) - model.log_pdf_ball(x), digits=12
    )
    tabulated = lattice.mean(net.log_ratio(lattice.points, np.array([0.3])))
    assert TRUTH.curvature(net)[corner] == pytest.approx(float(curvature), abs=1e-8)
    assert tabulated[0, corner] == pytest.approx(float(log_ratio), abs=1e-8)


def test_one_corner_has_negative_curvature():
    assert TRUTH.curvature(Net(TRUTH.errors, np.ones(1), Pairs.pair(2, 0.5)[None])) < 0


def test_sums_of_counts_have_the_law_of_sums_of_draws(rng):
    n, truth = 50, exact(TRUTH.errors)
    counted = TRUTH.lattice.sample(rng, n, 20_000).total(TRUTH.score)
    drawn = truth.score(truth.draw(rng, (20_000, n))).sum(axis=1)
    assert stats.ks_2samp(counted, drawn).pvalue > 1e-5


@pytest.mark.parametrize("n", [100, 10**6])
def test_the_grid_for_theta_integrates_a_posterior(n):
    thetas, log_prior = theta_prior(n)
    centre, sd = 2 / np.sqrt(n), 1 / np.sqrt(n)
    evidence = np.exp(log_prior) @ stats.norm.pdf(centre, thetas, sd)
    uncut = stats.norm.pdf(centre, 1, np.hypot(1, sd))
    assert evidence == pytest.approx(uncut / (stats.norm.cdf(3) - stats.norm.cdf(-5)), rel=2e-3)


def test_the_dirichlet_posterior_is_the_limit_of_narrow_kernels():
    data, kernel = np.array([-0.4, 1.4]), 1e-3
    thetas = np.arange(-5, 5, kernel / 4)
    errors = data - thetas[:, None]
    apart = stats.norm.pdf(errors, scale=np.hypot(1, kernel)).prod(axis=1)
    shared = stats.multivariate_normal(cov=1 + kernel**2 * np.eye(2))
    together = (shared.pdf(errors) + shared.pdf(errors * [1, -1])) / 2
    smoothed = stats.norm.pdf(thetas) * (apart + together)

    points, masses = diaconis_freedman.dirichlet_posterior(data, diaconis_freedman.log_normal)
    for power in (1, 2):
        expected = np.average(thetas**power, weights=smoothed)
        assert points**power @ masses == pytest.approx(expected, rel=1e-4)


def test_the_counterexample_draws_its_bumps(rng):
    t = np.linspace(-1, 1, 2001)[1:-1]
    mass = integrate.cumulative_trapezoid(np.exp(-1 / (1 - t * t)), t, initial=0)

    def cdf(x):
        copies = [(0.1, 0, 0.05), (0.45, -3, 0.5), (0.45, 3, 0.5)]
        return sum(w * np.interp((x - c) / s, t, mass / mass[-1]) for w, c, s in copies)

    assert sample_follows("", diaconis_freedman.draw_errors(rng, 200_000), cdf).holds


@pytest.mark.parametrize(("theta", "loss"), [(0, 2.06952), (2.712, 1.84317)])
def test_the_cauchy_loss(theta, loss, rng):
    assert float(diaconis_freedman.cauchy_loss(theta)) == pytest.approx(loss, abs=1e-5)
    errors = diaconis_freedman.draw_errors(rng, 100_000)
    assert mean_is("", np.log1p((errors - theta) ** 2), loss).holds


@pytest.mark.parametrize(
    ("tail", "estimator"),
    [(uniform_tests.median_tail, np.median), (uniform_tests.mean_tail, np.mean)],
)
def test_exact_tails_match_simulation(tail, estimator, rng):
    n, t, trials = 11, 0.5, 20_000
    atoms = [(0, 0.5), (1, 1), (2, 0.5), (2, 1.5)]
    laws = [exact(Pairs.pair(*atom)) for atom in atoms]
    beyond = [np.sum(np.abs(estimator(law.draw(rng, (trials, n)), axis=1)) > t) for law in laws]
    assert proportion_is("", beyond, trials, [tail(n, t, *atom) for atom in atoms]).holds


def test_outer_products_give_the_random_intercept_law():
    line, ones = even_grid(3, 0.5), np.ones(2)
    y = np.stack(np.meshgrid(line.nodes, line.nodes, indexing="ij"), axis=-1).reshape(-1, 2)
    nuisance = mixed_conditions.Nuisance(TRUTH.errors, 0.7)
    cluster = Cluster(TRUTH.errors, 0.7)
    assert nuisance.density(line.nodes, ones) == pytest.approx(np.exp(cluster.log_pdf(y)))
    assert pytest.approx(-cluster.log_derivatives(y)[0]) == nuisance.score(line.nodes, ones).T
