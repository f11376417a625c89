"""The folding identity and the quadratic expansion, for drawn truths and unequal drawn models."""

from fractions import Fraction

import pytest
from hypothesis import assume, given, settings
from hypothesis import seed as seeded

from symbvm import cross_information, expected_log_ratio
from symbvm.checks import laws
from symbvm.checks.evidence.identity import enclosures_agree
from symbvm.checks.instances.log_ratio import enclosed_fold, enclosed_log_ratio
from symbvm.symbolic import ball, fourth_order_coefficient, precision
from symbvm.testing.strategies import symmetric_mixtures, tenths

QUICK = settings(max_examples=15, deadline=None, database=None)


def differ(p, q):
    return (p.weights, p.locations, p.scales) != (q.weights, q.locations, q.scales)


def test_the_fold(seed):
    @seeded(seed)
    @QUICK
    @given(symmetric_mixtures(), symmetric_mixtures(), tenths(-3, 3).filter(bool))
    def holds(truth, model, theta):
        assume(differ(truth, model))
        folded = enclosed_fold(truth, model, theta)
        assert enclosures_agree("", folded, enclosed_log_ratio(truth, model, theta)).holds
        assert folded.overlaps(expected_log_ratio(truth, model, theta, digits=12).ball)

    holds()


def expansion_error(truth, model):
    """(L + Vθ²/2)/θ⁴ - c4 at θ = 1e-6: of order θ², or at least 1/θ if the theorem fails."""
    theta = Fraction(1, 10**6)
    log_ratio = expected_log_ratio(truth, model, theta, digits=24).ball
    v = cross_information(truth, model, digits=24).ball
    c4 = fourth_order_coefficient(truth, model, digits=12).ball
    with precision(150):
        return abs((log_ratio + v * ball(theta**2 / 2)) / ball(theta**4) - c4)


def test_the_expansion(seed):
    @seeded(seed)
    @QUICK
    @given(symmetric_mixtures(), symmetric_mixtures())
    def holds(truth, model):
        assume(differ(truth, model))
        # The next term is θ² E[l⁽⁶⁾]/720. With scales from 0.5 and locations up to 3, five
        # integrations by parts bound E[l⁽⁶⁾] by √(5!) 2⁵ times an r.m.s. slope of at most 28.
        assert expansion_error(truth, model) < 1e-10

    holds()


@pytest.mark.parametrize("laws_", [(laws.skewed, laws.e4), (laws.e4, laws.skewed)])
def test_the_expansion_needs_both_symmetries(laws_):
    assert expansion_error(*(law() for law in laws_)) > 1e6
