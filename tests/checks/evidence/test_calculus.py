"""Limits and growth: each way that a finding can come out."""

import pytest
import sympy as sp

from symbvm.checks.engine.findings import Method
from symbvm.checks.evidence.calculus import grows_no_faster, limit_is, limit_is_finite

t, a = sp.symbols("t a", positive=True)


@pytest.mark.parametrize(
    ("formula", "point", "is_a", "is_finite"),
    [
        (sp.sin(a * t) / t, 0, True, True),
        (sp.sin(2 * a * t) / t, 0, False, True),
        (sp.log(t), sp.oo, False, False),
        (sp.sin(t), sp.oo, False, False),
        (a + a**t, sp.oo, False, False),
        (a + sp.exp((a - 1) * t), sp.oo, False, False),
    ],
)
def test_limits(formula, point, is_a, is_finite):
    assert limit_is("", formula, t, point, a).holds is is_a
    assert limit_is_finite("", formula, t, point).holds is is_finite


def test_ordered_slopes_prove_an_inequality():
    found = grows_no_faster("", sp.log(1 + a * t), a * t, t)
    assert (found.holds, found.method) == (True, Method.ALGEBRA)


def test_ordered_slopes_are_not_enough_from_a_higher_start():
    assert grows_no_faster("", 1 + sp.log(1 + t), t, t).holds is False


def test_ordered_slopes_are_not_enough_across_a_pole_or_on_part_of_the_way():
    assert grows_no_faster("", sp.S.Zero, t / (1 - t), t).holds is False
    assert grows_no_faster("", 2 * t, t**2, t, {t: (1, sp.oo)}).holds is False


x, y = sp.symbols("x y", real=True)


@pytest.mark.parametrize(
    ("formula", "point", "value", "holds"),
    [
        (sp.Piecewise((x, x <= 1), (5, True)), 1, 1, False),
        (sp.Piecewise((x, x <= 1), (5, True)), 1, 5, True),
        (y * x / (y * x + 1), sp.oo, 1, False),
        ((x - 1) / (x - a), 1, 0, False),
        ((sp.exp(y * x) - 1) / (y * x), 0, 1, True),
    ],
)
def test_a_limit_is_taken_beside_the_point_and_for_every_parameter(formula, point, value, holds):
    assert limit_is("", formula, x, point, value).holds is holds
