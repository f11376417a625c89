"""Limits: each way that a finding can come out."""

import pytest
import sympy as sp

from symbvm.checks.evidence.calculus import limit_is, limit_is_finite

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
