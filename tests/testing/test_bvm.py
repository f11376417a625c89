"""`check_bvm` on posteriors that are exact, or wrong in one known way."""

from functools import partial

import numpy as np
import pytest
from scipy import signal, stats

from symbvm import InputError, testing
from symbvm.checks import laws
from symbvm.testing.normal_limit import NormalLimit

check = partial(testing.check_bvm, sizes=(50, 200))


def line(rng, n):
    return np.column_stack([np.ones(n), rng.uniform(0, 200, n)])


def normal(rng, shape):
    return rng.standard_normal(shape)


def gaussian(rng, y, x, variance=1.0, shift=0.0, noise=normal):
    """With the defaults, the exact posterior for standard normal errors and a flat prior."""
    root = np.linalg.cholesky(np.linalg.inv(x.T @ x))
    standard = shift + np.sqrt(variance) * noise(rng, (1000, x.shape[1]))
    return np.linalg.lstsq(x, y)[0] + standard @ root.T


def autoregression(rng, shape, memory):
    start = memory * rng.standard_normal((1, shape[1]))
    steps = rng.standard_normal(shape)
    return signal.lfilter([np.sqrt(1 - memory**2)], [1, -memory], steps, axis=0, zi=start)[0]


@pytest.mark.parametrize("covariates", [None, line])
def test_an_exact_posterior_passes(covariates, rng):
    result = check(gaussian, laws.normal(), covariates=covariates, seed=rng)
    assert result.passed, result
    assert result.faults == ()


def test_an_exact_posterior_that_is_not_normal_passes(rng):
    def on_a_grid(rng, y, x):
        grid = np.median(y) + np.linspace(-12, 12, 121) / np.sqrt(len(y))
        logs = -np.log(np.cosh((y[:, None] - grid) / 2)).sum(axis=0) * 2
        weights = np.exp(logs - logs.max())
        jitter = rng.uniform(-0.5, 0.5, 1000) * (grid[1] - grid[0])
        return rng.choice(grid, 1000, p=weights / weights.sum()) + jitter

    testing.assert_bvm(on_a_grid, laws.logistic(), sizes=(400,), seed=rng)


def test_autocorrelation_is_no_fault(rng):
    """A run of 1,000 draws is worth 15, and understates its own variance by 6%."""
    sticky = partial(gaussian, noise=partial(autoregression, memory=0.97))
    result = check(sticky, laws.normal(), seed=rng)
    assert result.passed, result
    assert result.replications > 30


def test_too_few_draws_leave_it_undecided(rng):
    result = check(lambda *data: gaussian(*data)[:1], laws.normal(), sizes=[20], size=20, seed=rng)
    assert (result.passed, result.faults) == (False, ())
    assert "undecided" in str(result)


@pytest.mark.parametrize(
    ("bug", "fault"),
    [
        ({"variance": 1.11}, "variance"),
        ({"variance": 0.9}, "variance"),
        ({"variance": 0.01}, "variance"),
        ({"variance": 25}, "variance"),
        ({"shift": 0.15}, "centre"),
        ({"shift": -3}, "centre"),
        ({"noise": lambda rng, shape: rng.uniform(-1, 1, shape) * 3**0.5}, "shape"),
        ({"noise": lambda rng, shape: rng.logistic(0, 3**0.5 / np.pi, shape)}, "shape"),
        ({"noise": lambda rng, shape: (rng.gamma(9, size=shape) - 9) / 3}, "shape"),
    ],
)
def test_the_result_names_the_one_fault(bug, fault, rng):
    result = check(partial(gaussian, **bug), laws.normal(), seed=rng)
    assert (result.passed, result.faults) == (False, (fault,))


def test_a_centre_that_is_unbiased_but_inefficient_fails(rng):
    def about_the_median(rng, y, x):
        return rng.normal(np.median(y), len(y) ** -0.5, 1000)

    assert check(about_the_median, laws.normal(), seed=rng).faults == ("centre",)


def test_right_margins_with_a_wrong_correlation_fail(rng):
    def shuffled(rng, y, x):
        return rng.permuted(gaussian(rng, y, x), axis=0)

    with pytest.raises(AssertionError, match=r"wrong variance(.|\n)*coefficient 1 plus 2"):
        testing.assert_bvm(shuffled, laws.normal(), covariates=line, sizes=[100], seed=rng)


def test_a_point_estimate_fails(rng):
    assert "variance" in check(partial(gaussian, variance=0), laws.normal(), seed=rng).faults


def test_the_result_shows_itself_and_replays():
    result = check(gaussian, laws.normal())
    assert [row[0] for row in result.table.rows] == ["50", "200"]
    assert result.to_html().count("<svg") >= len(result.plots()) == 3
    assert str(check(gaussian, laws.normal(), seed=result.seed)) == str(result)


@pytest.mark.parametrize("shift", [0, 0.5])
def test_the_two_estimates_of_total_variation_lie_either_side_of_it(shift, rng):
    limit, exact = (
        NormalLimit(np.zeros(1), np.zeros(1), np.eye(1)),
        2 * stats.norm.cdf(shift / 2) - 1,
    )
    found = [limit.departure_of_draws(rng.normal(shift, size=(2, 2000, 1))) for _ in range(100)]
    raised, lowered = np.mean([each[-2:] for each in found], axis=0)
    assert exact - 0.01 < lowered < exact + 0.004
    assert exact - 0.004 < raised < exact + 0.025


def test_total_variation_from_masses_is_exact():
    """Between N(0, I) and N(0, 2 I) in the plane it is 1/4."""
    axis, step = np.linspace(-8, 8, 161, retstep=True)
    points = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    masses = step**2 * stats.multivariate_normal(cov=2 * np.eye(2)).pdf(points)
    limit = NormalLimit(np.zeros(2), np.zeros(2), np.eye(2))
    found = limit.departure_of_masses(points, step**2, np.array([masses, masses]))
    assert found[-2:] == pytest.approx([0.25, 0.25], abs=1e-3)
    assert found.variance == pytest.approx(2, abs=1e-3)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"posterior": lambda rng, y, x: np.ones((1, 100))}, r"shaped \(draws, 1\)"),
        ({"posterior": lambda rng, y, x: [np.nan]}, "not finite"),
        ({"posterior": lambda rng, y, x: None}, "shaped"),
        ({"posterior": np.ones(5)}, "Give functions"),
        ({"covariates": lambda rng, n: np.ones((n, 2))}, "collinear"),
        ({"covariates": lambda rng, n: np.ones((5, 1))}, "must give 50 rows"),
        ({"covariates": lambda rng, n: rng.random((n, n // 50))}, "same number of columns"),
        ({"law": laws.uniform()}, "no normal limit"),
        ({"sizes": (400, 100)}, "rising"),
        ({"sizes": ()}, "rising"),
        ({"tolerance": 0}, "tolerance"),
        ({"size": 5}, "size >= 20"),
    ],
)
def test_bad_input_is_refused(changes, cause):
    with pytest.raises(InputError, match=cause):
        check(**{"posterior": gaussian, "law": laws.normal()} | changes)
