import numpy as np
import pytest
from scipy import integrate, special, stats

from symbvm.checks.evidence import series_edges as edges
from symbvm.checks.instances.series_posterior import (
    COEFFICIENTS,
    Setting,
    total_variation,
)


@pytest.mark.parametrize("on_circle", [False, True])
def test_the_distance_matches_a_direct_computation(on_circle, rng):
    setting = Setting(on_circle)
    x = setting.draw(rng, 30)
    theta, step = np.linspace(setting.low, setting.high, 20001, retstep=True)
    errors = x[:, None] - theta
    posterior = np.zeros_like(theta)
    for a, b in COEFFICIENTS:

        def shape(e, a=a, b=b):
            return np.exp(a * np.cos(2 * np.pi * e) + b * np.cos(4 * np.pi * e))

        posterior += np.prod(shape(errors) / integrate.quad(shape, -0.5, 0.5)[0], axis=0)
    posterior *= on_circle | np.all(np.abs(errors) < 0.5, axis=0)
    normal = step * stats.norm(*setting.normal_limit(x)).pdf(theta)
    direct = (np.abs(posterior / posterior.sum() - normal).sum() + 1 - normal.sum()) / 2
    assert total_variation(setting, x) == pytest.approx(direct, abs=0.01)


@pytest.mark.parametrize("frequency", [1, 2])
def test_the_centre_of_the_normal_limit_has_the_stated_variance(frequency, rng):
    setting, size = Setting(True, frequency), 4000
    centres, sds = np.transpose([setting.normal_limit(setting.draw(rng, 50)) for _ in range(size)])
    assert np.mean((centres / sds) ** 2) == pytest.approx(1, abs=5 * np.sqrt(2 / size))


def test_the_uniform_bound_is_just_under_its_closed_form():
    exact = 2 * np.log(10.0 ** np.arange(1, 4))
    bounds = np.array([float(part) for part in edges.information_inside(0, 3)[1:]])
    assert np.all((0.99 * exact < bounds) & (bounds < exact))


def test_the_bound_is_under_the_information_computed_from_the_cluster_density():
    """Uniform errors and N(0, 1) intercepts cut to [-1, 1], with |y1 - y2| < 0.9."""
    y1, y2 = np.meshgrid(*[np.linspace(-1.5, 1.5, 1201)[1:-1] + shift for shift in (0, 0.001)])
    low, high = np.maximum(y1, y2) - 0.5, np.minimum(y1, y2) + 0.5
    psi = special.ndtr(np.minimum(high, 1)) - special.ndtr(np.maximum(low, -1))
    end = np.where(y1 > y2, low, high)
    slope = stats.norm.pdf(end) * (np.abs(end) < 1)
    inside = (np.abs(y1 - y2) < 0.9) & (psi > 0)
    part = np.sum(slope[inside] ** 2 / psi[inside]) * 0.0025**2 / special.erf(np.sqrt(0.5))
    assert float(edges.information_inside(0, 1)[1]) < part


def test_on_the_circle_the_difference_carries_nearly_all_the_information():
    """The wrapped intercept is nearly uniform, and y1 - y2 has density ∝ I0(2 cos πd)."""
    d = np.arange(64) / 64
    q = special.i0(2 * np.cos(np.pi * d))
    slope = 2 * np.pi * np.sin(np.pi * d) * special.i1(2 * np.cos(np.pi * d))
    of_difference = np.sum(slope**2 / q) / q.sum()
    assert of_difference < edges.circular_cluster_information(32)[0, 0] < 1.01 * of_difference
