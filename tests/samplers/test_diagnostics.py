"""Our ESS and R-hat against ArviZ's."""

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter

from symbvm.samplers.diagnostics import ess_and_r_hat


@pytest.mark.parametrize("correlation", [-0.9, 0, 0.7, 0.999])
def test_they_are_arviz_s(correlation, rng):
    for shape in [(4, 500), (2, 333), (3, 8), (4, 11), (1, 101)]:
        smooth = lfilter([1], [1, -correlation], rng.standard_t(2, shape))
        apart = smooth + 3 * np.arange(shape[0])[:, None]
        for draws in (smooth, smooth.round(), apart):
            chains = draws if len(draws) > 1 else np.array([draws[0, :50], draws[0, 51:]])
            theirs = array_stats.ess(draws, method="bulk"), array_stats.rhat(chains)
            assert ess_and_r_hat(draws) == pytest.approx(np.array(theirs), rel=1e-9)


def test_a_constant_has_converged_and_a_few_draws_say_nothing():
    assert ess_and_r_hat(np.ones((2, 10))) == (20, 1)
    assert np.isnan(ess_and_r_hat(np.arange(14.0).reshape(2, 7))).all()
