import numpy as np
import pytest
from scipy import stats

from symbvm.errors import InputError
from symbvm.samplers.reference.enumeration import (
    class_count_law,
    location_marginal,
    log_joint,
    pattern_law,
    pattern_of,
    patterns,
)


def test_three_points_match_the_reference():
    law = class_count_law([1.5, -1.2, 0.3], location_marginal(1, 2))
    assert law == pytest.approx([0.38829, 0.47769, 0.13402], abs=5e-6)


def test_patterns_are_counted_by_the_signed_bell_numbers():
    assert [len(set(patterns(size))) for size in range(1, 6)] == [1, 3, 11, 49, 257]


def test_pattern_of_ignores_names_and_the_orientation_of_each_class():
    assert pattern_of([-0.7, 2.0, 0.7, -0.7, -2.0]) == (1, 2, -1, 1, -2)
    assert all(pattern_of(pattern) == pattern for pattern in patterns(4))


def test_a_flat_likelihood_gives_the_law_of_ewens():
    alpha, stirling = 0.7, np.array([6, 11, 6, 1])
    expected = stirling * alpha ** np.arange(1, 5) / np.prod(alpha + np.arange(4))
    assert class_count_law(np.ones(4), lambda x: 0.0, alpha) == pytest.approx(expected)


def test_location_marginal_is_a_multivariate_normal_density(rng):
    x = rng.normal(size=4)
    law = stats.multivariate_normal(cov=0.6**2 * np.eye(4) + 1.7**2)
    assert location_marginal(0.6, 1.7)(x) == pytest.approx(law.logpdf(x))


def test_the_joint_density_keeps_its_constants_and_symmetrises_the_base():
    def off_centre(x):
        return stats.multivariate_normal(np.ones(x.size), np.eye(x.size) + 1).logpdf(x)

    def symmetrised(*x):
        return (np.exp(off_centre(np.array(x))) + np.exp(off_centre(-np.array(x)))) / 2

    joint = {key: np.exp(value) for key, value in log_joint([0.4, 1.1], off_centre, 2).items()}
    assert joint == pytest.approx(
        {
            (1, 1): symmetrised(0.4, 1.1) / 6,
            (1, -1): symmetrised(0.4, -1.1) / 6,
            (1, 2): symmetrised(0.4) * symmetrised(1.1) * 2 / 3,
        }
    )


def test_distant_points_do_not_underflow():
    assert pattern_law([1e3, -1e3], location_marginal(1, 2))[1, -1] == pytest.approx(1)


@pytest.mark.parametrize(
    ("points", "concentration"), [([], 1), ([0.0] * 9, 1), ([np.nan], 1), ([[1.0]], 1), ([1.0], 0)]
)
def test_bad_input_is_refused(points, concentration):
    with pytest.raises(InputError):
        class_count_law(points, location_marginal(1, 1), concentration)
