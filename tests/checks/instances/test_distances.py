"""Distances against closed forms, and the enclosures against plain quadrature."""

import numpy as np
import pytest
from flint import arb
from scipy import integrate, stats

from symbvm import InputError
from symbvm.checks import laws
from symbvm.checks.claims.proofs import entropy
from symbvm.checks.claims.proofs.misspecified_maximum import undecided_range
from symbvm.checks.engine.claim import NotApplicable
from symbvm.checks.evidence.inequality import each_at_most
from symbvm.checks.instances.distances import shifted
from symbvm.checks.instances.log_ratio import curvature
from symbvm.symbolic import Mixture, Unresolved
from symbvm.symbolic.distances import enclosed_hellinger_squared
from symbvm.symbolic.integration.grids import Grid, settled


def is_tight_around(ball, value, radius):
    return abs(float(ball) - value) <= float(ball.rad()) + 1e-10 and ball.rad() < radius


@pytest.mark.parametrize(("scale", "gap"), [(1, 1), (0.001, 0.0005), (50, 20), (0.01, 7)])
def test_a_normal_shift_at_any_scale(scale, gap):
    p, d = laws.normal(scale), gap / scale
    q = shifted(p, gap)
    assert is_tight_around(enclosed_hellinger_squared(p, q), 2 - 2 * np.exp(-d * d / 8), 1e-5)
    assert is_tight_around(curvature(p, q), scale**-2, 1e-5 * (1 + scale**-2))


def test_enclosures_and_grids_agree_with_adaptive_quadrature():
    p, q = laws.skewed(), Mixture([1, 3], [-2, 0.5], [0.5, 1.5])

    def quad(f):
        return integrate.quad(f, -20, 20, points=range(-5, 6), epsabs=1e-12, limit=500)[0]

    h2 = quad(lambda x: (p.pdf(x) ** 0.5 - q.pdf(x) ** 0.5) ** 2)
    moments = [quad(lambda x, k=k: p.pdf(x) * (p.log_pdf(x) - q.log_pdf(x)) ** k) for k in (1, 2)]
    assert is_tight_around(enclosed_hellinger_squared(p, q), h2, 1e-5)

    grid = Grid.over(20, 0.25)
    x = grid.nodes
    assert grid.hellinger_squared(p.pdf(x), q.pdf(x)) == pytest.approx(h2)
    assert grid.log_ratio_moments(p.log_pdf(x), q.log_pdf(x)) == pytest.approx(moments)


def test_the_plane_rule_integrates_a_batch():
    grid = Grid.between([0, 0.5, 2], 3).plane()
    x, y = grid.nodes.T
    assert grid.integral(np.stack([x * y**2, x**5], axis=1)) == pytest.approx([16 / 3, 64 / 3])


@pytest.mark.parametrize("edges", [[0], [1, 0], [0, 0], [0, np.inf], [0, np.nan]])
def test_bad_edges_are_refused(edges):
    with pytest.raises(InputError, match="edges"):
        Grid.between(edges)


def test_only_a_converged_quadrature_is_settled():
    def mass(width, order):
        grid = Grid.over(8, width, order)
        return grid.integral(stats.norm.pdf(grid.nodes, scale=0.2))

    assert settled(lambda order: mass(0.25, order)) == pytest.approx(1)
    with pytest.raises(Unresolved):
        settled(lambda order: [mass(0.25, order), mass(8, order)])


def test_one_case_can_refute_or_leave_undecided():
    below, overlapping, above = (arb(0), arb(1)), (arb(1, 0.1), arb(1)), (arb(2), arb(1))
    assert each_at_most("", {"a": below}).holds is True
    assert each_at_most("", {"a": below, "b": overlapping}).holds is None
    assert each_at_most("", {"a": below, "b": overlapping, "c": above}).holds is False
    assert each_at_most("", {}).holds is None


@pytest.mark.parametrize("location", [0, 0.5, 1, 1.3, 1.6, 3, 6])
@pytest.mark.parametrize("truth", [laws.normal, laws.e5])
def test_the_log_ratio_is_negative_outside_the_undecided_range(truth, location):
    p0, model, grid = truth(), laws.two_modes(location), Grid.over(14, 0.25)
    near, far = undecided_range(p0, model)
    theta, x = np.arange(0.05, 20, 0.05), grid.nodes[:, None]
    values = grid.integral(p0.pdf(x) * (model.log_pdf(x - theta) - model.log_pdf(x)))
    assert np.all(values[(theta <= near) | (theta >= far)] < 0)


def test_the_undecided_range_needs_unit_kernels():
    with pytest.raises(NotApplicable):
        undecided_range(laws.normal(), laws.normal(2))


def test_counts_for_the_whole_three_by_three_lattice():
    # A ball just wider than one step holds a point and its four neighbours.
    assert entropy.covering_numbers(5)[-1] == 3
    assert entropy.packing_numbers(5)[-1] == 5
    assert entropy.bracketing_numbers(5)[-1] == 5
    assert entropy.covering_numbers(1)[-1] == entropy.packing_numbers(4)[-1] == 9
