import numpy as np
import pytest
from scipy.differentiate import derivative, hessian, jacobian
from scipy.stats import norm

from symbvm.checks.evidence.search import Between, largest_case
from symbvm.checks.instances.box import BOX, Cluster, Pairs


def test_density_is_the_symmetrised_sum(rng):
    member, x = BOX.random(rng), np.linspace(-6, 6, 25)[:, None]
    pairs = sum(norm.pdf(x, sign * member.locations, member.scales) for sign in (1, -1))
    assert member.density(x[:, 0]) == pytest.approx(pairs @ member.weights / 2)


def test_each_log_derivative_is_the_slope_of_the_last(rng):
    member, x = BOX.random(rng), np.linspace(-6, 6, 25)

    def orders(x):
        return [member.log_pdf(x), *member.log_derivatives(x)]

    for order in range(3):
        slope = derivative(lambda x, order=order: orders(x)[order], x, initial_step=0.02).df
        assert orders(x)[order + 1] == pytest.approx(slope, abs=1e-5)


def test_a_blend_averages_the_densities(rng):
    p, q, x = BOX.random(rng), BOX.random(rng, pairs=2), np.linspace(-6, 6, 25)
    assert p.blended(q, 0.3).density(x) == pytest.approx(0.7 * p.density(x) + 0.3 * q.density(x))


def test_far_tails_do_not_underflow():
    assert Pairs.pair(2, 0.5).log_derivatives(1000.0)[0] == pytest.approx(-998 / 0.25)


def test_a_batch_agrees_with_its_members(rng):
    members, y = BOX.random(rng, size=4), rng.normal(size=(4, 3))
    intercepts = rng.random(4)
    batch = Cluster(members, intercepts).log_derivatives(y)[1]
    for i in range(4):
        single = Cluster(members[i], intercepts[i])
        assert batch[i] == pytest.approx(single.log_derivatives(y[i])[1])


def test_cluster_density_and_derivatives(rng):
    errors, y = BOX.random(rng), rng.normal(size=3)
    cluster = Cluster(errors, 0.7)
    direct = (errors.density(y - 0.7).prod() + errors.density(y + 0.7).prod()) / 2
    assert cluster.log_pdf(y) == pytest.approx(np.log(direct))

    def log_density(points):
        return cluster.log_pdf(np.moveaxis(points, 0, -1))

    gradient, curvature = cluster.log_derivatives(y)
    assert gradient == pytest.approx(jacobian(log_density, y, initial_step=0.02).df, abs=1e-6)
    numeric = hessian(log_density, y, initial_step=0.02, maxiter=2).ddf
    assert curvature == pytest.approx(numeric, abs=1e-4)


def test_the_search_finds_the_highest_density(rng):
    peak = norm.pdf(0, scale=BOX.least_sd)
    case = largest_case(lambda p, x: p.density(x), {"p": BOX, "x": Between(0, 5)}, rng, 400)
    assert case["p"].density(case["x"]) == pytest.approx(peak)


def test_the_wide_kernel_has_a_quarter_of_the_density_at_the_handover():
    x = np.array([1.0, 5.0, 15.0])
    blend = BOX.handover(x)
    wide = blend.weights[:, 1] * norm.pdf(x, scale=BOX.greatest_sd)
    assert wide / blend.density(x) == pytest.approx(0.25)
