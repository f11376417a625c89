"""The study runner and the classical estimators."""

import numpy as np
import pytest
from numpy.random import SeedSequence
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from symbvm import InputError, datasets
from symbvm.checks import laws
from symbvm.checks.studies.runner import Cell, Measure, replicate, run_study
from symbvm.regression.formula.design import build_design
from symbvm.samplers import Design, Factor
from symbvm.samplers.classical.rivals import Estimates, gaussian_mixed_model, least_squares

ROWS = 10


def location(name="normal", truth=3.0):
    return Cell(
        name, lambda rng: Design(np.zeros(ROWS), np.ones((ROWS, 1))), [truth], laws.normal()
    )


def mean(design, seed):
    return least_squares(design.response, design.fixed)


def noisy(design, seed):
    return Estimates.from_draws(np.random.default_rng(seed).normal(design.response[0], size=(9, 1)))


def test_the_measures_and_their_errors_are_those_of_the_normal_mean(seed):
    count = 4000
    fits = run_study([location(truth=0.8)], {"mean": mean}, count, SeedSequence(seed))
    fits = fits["normal"]["mean"]
    se, length = ROWS**-0.5, stats.chi(9, scale=2 * stats.t.ppf(0.975, 9) / np.sqrt(9 * ROWS))
    power = stats.nct.sf(stats.t.ppf(0.975, 9), 9, fits.truth[0] / se)
    exact = {  # the value, and the sd that one replication contributes
        "bias": (0, se),
        "empirical_se": (se, se / np.sqrt(2)),
        "model_se": (se, se / np.sqrt(18)),
        "mse": (se**2, np.sqrt(2) * se**2),
        "coverage": (0.95, np.sqrt(0.95 * 0.05)),
        "length": (length.mean(), length.std()),
        "power": (power, np.sqrt(power * (1 - power))),
    }
    for name, measure in fits.performance().items():
        value, sd = exact[name]
        assert abs(measure.value - value) < 5 * sd / np.sqrt(count), name
        assert measure.error == pytest.approx(sd / np.sqrt(count), rel=0.2), name


def test_the_error_of_a_paired_ratio(rng):
    denominators = rng.exponential(size=(400, 2000))
    ratio = Measure.ratio(2 * denominators + rng.normal(size=(400, 2000)), denominators)
    assert ratio.error.mean() == pytest.approx(ratio.value.std(), rel=0.08)


def test_a_replication_depends_only_on_the_seed_the_cell_and_its_index():
    seed = SeedSequence(5)
    alone = run_study([location()], {"noisy": noisy}, 60, seed)["normal"]["noisy"]
    crowd = run_study(
        [location("other"), location()], {"mean": mean, "noisy": noisy}, 90, seed, jobs=3
    )
    assert_array_equal(alone.errors, crowd["normal"]["noisy"].errors[:60])
    assert_array_equal(
        replicate(location(), 37, {"noisy": noisy}, seed)["noisy"][0], alone.estimates.value[37]
    )
    assert len(np.unique([cell["mean"].errors for cell in crowd.values()])) == 180


def test_failed_fits_are_counted_and_not_redrawn(seed):
    def fragile(design, seed):
        if design.response.mean() > 3:
            raise ZeroDivisionError("too high")
        return mean(design, seed)

    estimators = {
        "mean": mean,
        "fragile": fragile,
        "nan": lambda design, seed: np.full((4, 1), np.nan),
        "shape": lambda design, seed: 3.0,
        "vandal": lambda design, seed: design.response.sort(),
    }
    fits = run_study([location()], estimators, 60, SeedSequence(seed))["normal"]
    high = fits["mean"].errors[:, 0] > 0
    assert fits["fragile"].failures == dict.fromkeys(
        np.flatnonzero(high), "ZeroDivisionError: too high"
    )
    assert_array_equal(fits["fragile"].errors, fits["mean"].errors[~high])
    assert "not finite" in fits["nan"].failures[0]
    assert "each coefficient" in fits["shape"].failures[0]
    assert "read-only" in fits["vandal"].failures[0]
    with pytest.raises(InputError, match="60 fits failed"):
        fits["nan"].performance()


def test_cells_may_not_share_their_seeds():
    with pytest.raises(InputError, match="name of its own"):
        run_study([location(), location()], {"mean": mean}, 5, SeedSequence(0))


def test_least_squares_on_a_stack_of_data_sets(rng):
    x, y = rng.normal(size=(2, 3, ROWS))
    fit = least_squares(y, np.stack([np.ones_like(x), 1e9 * x], axis=-1))
    for k in range(3):
        line = stats.linregress(1e9 * x[k], y[k])
        assert_allclose(fit.value[k], [line.intercept, line.slope])
        assert_allclose(fit.sd[k], [line.intercept_stderr, line.stderr])
    with pytest.raises(InputError, match="dependent"):
        least_squares(y[0], np.stack([x[0], 3 * x[0]], axis=-1))


def test_the_gaussian_mixed_model_agrees_with_lme4():
    design = build_design("distance ~ Sex*age + (1 | Subject)", datasets.orthodont()).design
    fit = gaussian_mixed_model(design)
    assert_allclose(fit.value, [16.340625, 1.032102, 0.784375, -0.30483], rtol=1e-5)
    assert_allclose(fit.sd, [0.963085, 1.508865, 0.076539, 0.119913], rtol=1e-4)


def test_the_gaussian_mixed_model_maximises_the_likelihood_of_unbalanced_data(rng):
    levels, effect, fixed = rng.integers(8, size=60), rng.normal(size=60), rng.normal(size=(60, 2))
    response = effect * 2 * rng.normal(size=8)[levels] + rng.normal(size=60)
    together = np.outer(effect, effect) * (levels[:, None] == levels)

    def profile(ratio):
        root = np.linalg.cholesky(np.eye(60) + ratio * together)
        value, rss = np.linalg.lstsq(np.linalg.solve(root, fixed), np.linalg.solve(root, response))[
            :2
        ]
        return 30 * np.log(rss[0]) + np.log(root.diagonal()).sum(), tuple(value)

    _, best = min(map(profile, np.geomspace(1e-3, 1e2, 1000)))
    fit = gaussian_mixed_model(Design(response, fixed, (Factor(levels, effect[:, None]),)))
    assert_allclose(fit.value, best, atol=2e-3)
