from functools import partial

import numpy as np
import pytest

from symbvm.checks.evidence.reference_chains import keeps_joint_law
from symbvm.errors import InputError
from symbvm.samplers.reference import location as reference
from symbvm.samplers.reference.enumeration import location_marginal, pattern_law, pattern_of
from symbvm.samplers.reference.location import Classes, LocationMixture
from symbvm.testing import assert_frequencies, check_frequencies, check_invariance

MIXTURE = LocationMixture(kernel_sd=0.8, atom_sd=1.7, concentration=1.3)
POINTS = [1.5, -1.2, 0.3]
SWEEPS = {
    "algorithm 1": (reference.algorithm_1, True),
    "algorithm 2": (reference.algorithm_2, True),
    "collapsed": (reference.collapsed, True),
    "step (v)": (reference.step_v, True),
    "step (v) as printed": (reference.step_v_as_printed, False),
    "counts by sign": (partial(reference.step_v, counts_by_sign=True), False),
    "one trial atom": (partial(reference.step_v, one_trial_atom=True), False),
}
each_sweep = pytest.mark.parametrize(("sweep", "exact"), SWEEPS.values(), ids=SWEEPS)


@each_sweep
def test_only_exact_sweeps_reach_the_enumerated_posterior(sweep, exact, rng):
    def draw(rng):
        state = Classes([0.0] * 3, [1] * 3)
        for _ in range(12):
            state = sweep(rng, state, POINTS, MIXTURE)
        return pattern_of(state.z)

    marginal = location_marginal(MIXTURE.kernel_sd, MIXTURE.atom_sd)
    law = pattern_law(POINTS, marginal, MIXTURE.concentration)
    result = check_frequencies(draw, law, size=4000, seed=rng)
    assert result.passed is exact, result


def test_the_prior_draw_follows_the_urn(rng):
    law = pattern_law(np.zeros(4), lambda x: 0.0, MIXTURE.concentration)
    assert_frequencies(
        lambda rng: pattern_of(reference.draw_classes(rng, 4, MIXTURE).z), law, size=10000, seed=rng
    )


@each_sweep
def test_only_exact_sweeps_leave_the_posterior_invariant(sweep, exact, rng):
    def joint(rng):
        state = reference.draw_classes(rng, 6, MIXTURE)
        return state, rng.normal(state.z, MIXTURE.kernel_sd).tolist()

    def quantities(state, x):
        z = np.array(state.z)
        return {
            "classes": max(pattern_of(z)),
            "z": z[0],
            "fit": np.sum((x - z) ** 2),
            "sum": sum(z),
        }

    kernel = partial(sweep, mixture=MIXTURE)
    result = check_invariance(joint, kernel, quantities, size=2000, seed=rng)
    assert result.passed is exact, result


def test_the_five_steps_keep_the_joint_law_with_the_collapsed_update(rng):
    finding = keeps_joint_law(rng, reference.collapsed)
    assert finding.holds, finding.detail


def test_underflow_is_an_error_and_not_a_wrong_draw(rng):
    with pytest.raises(InputError, match="underflow"):
        reference.algorithm_2(rng, Classes([1.0], [1]), [1e6], MIXTURE)


def test_a_parameter_that_is_not_positive_is_refused():
    with pytest.raises(InputError, match="positive"):
        LocationMixture(kernel_sd=1, atom_sd=0)
