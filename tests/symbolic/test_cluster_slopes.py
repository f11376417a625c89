"""The information of a cluster with random slopes, against closed forms and a second route."""

import numpy as np
import pytest

from symbvm import InputError, cluster_information
from symbvm.checks import laws


def matrix(found):
    return np.array(found.value.tolist(), float)


@pytest.mark.parametrize(("m", "note"), [(1, ""), (3, ""), (8, "simulated")])
def test_for_normal_errors_it_is_the_inverse_covariance(m, note):
    times, effects = np.linspace(0.5, 2, m), np.array([[1, 0.15], [0.15, 0.25]])
    columns = np.column_stack([np.ones(m), times])
    exact = np.linalg.inv(4 * np.eye(m) + columns @ effects @ columns.T)
    found = cluster_information(
        laws.normal(2), m, effort=0.1, slopes=times, slope_sd=0.5, correlation=0.3
    )
    assert np.abs(matrix(found) - exact).max() <= found.error < 0.02
    assert found.note.startswith(note)
    assert abs(found.total.value - exact.sum()) <= found.total.error


@pytest.mark.parametrize("law", [laws.e5(), laws.t(3), laws.laplace()], ids=lambda law: law.name)
def test_a_slope_on_a_constant_adds_to_the_intercept(law):
    found = cluster_information(law, 2, 0.6, effort=0.1, slopes=[2, 2], slope_sd=0.4)
    plain = cluster_information(law, 2, 1, digits=5, effort=0.1)
    assert np.abs(matrix(found) - matrix(plain)).max() <= found.error + plain.error < 0.05


def test_summation_and_simulation_agree():
    model = {"slopes": [-1, 0, 1, 2], "slope_sd": 0.5}
    summed = cluster_information(laws.two_modes(2), 4, digits=3, **model)
    simulated = cluster_information(laws.two_modes(2), 4, digits=3, effort=0.01, **model)
    assert (summed.note, simulated.note[:9]) == ("", "simulated")
    assert np.abs(matrix(summed) - matrix(simulated)).max() <= simulated.error + summed.error < 0.15


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"slopes": [0, 1]}, "each of the 3 observations"),
        ({"slopes": [0, 1, 2], "slope_sd": [1, 2]}, "slope_sd"),
        ({"slopes": [0, 1, np.nan]}, "finite"),
        ({"slopes": [0, 1, 2], "slope_sd": -1}, "negative"),
        ({"slopes": [0, 1, 2], "correlation": 1.5}, "correlation is not"),
        ({"slopes": [0, 1, 2], "slope_sd": 1e6}, "too narrow"),
        ({"slope_sd": 2}, "need slopes"),
    ],
)
def test_bad_input_is_refused(options, cause):
    with pytest.raises(ValueError, match=cause) as refusal:
        cluster_information(laws.normal(), 3, **options)
    assert isinstance(refusal.value, InputError)
