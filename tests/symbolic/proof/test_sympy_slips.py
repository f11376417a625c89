"""Wrong answers that were reported on SymPy's tracker, github.com/sympy/sympy/issues.

Each key is the number of the report. Some have since been mended in SymPy, and some have not.
"""

import pytest
import sympy as sp
from sympy import E, I, Integral, Limit, Product, S, Sum, cos, exp, log, oo, pi, sin, sqrt

from symbvm.claims import identical

x = sp.Symbol("x", real=True)
a, b = sp.symbols("a b", positive=True)
k, m, n = sp.symbols("k m n", integer=True, positive=True)
ANTIDERIVATIVE = sp.Piecewise(
    (sqrt(x**2 - 9) - 3 * I * log(x) + 3 * I * log(x**2) / 2 + 3 * sp.asin(3 / x), x**2 > 9),
    (I * sqrt(9 - x**2) + 3 * I * log(x**2) / 2 - 3 * I * log(sqrt(1 - x**2 / 9) + 1), True),
)
RESONANCE = 400 * pi**2 * x**2 / (1600 * pi**4 * x**4 - 796 * pi**2 * x**2 + 100)
SLICE = -4 * (1 - x**2) ** (S(3) / 2) / 3 + 2 * sqrt(1 - x**2) * (2 - 2 * x**2)

WRONG = {
    2975: (Integral((x**2 + a) ** (-S(3) / 2), (x, -b / 2, b / 2)), 0),
    6278: (Integral(1 / (cos(x) + 2), (x, 0, 2 * pi)), 0),
    7337: (Integral(x * sqrt(2 * x + 3), (x, -1, 1)), -S(2) / 5),
    8440: (Integral(1 / (x + 1), (x, -2, 3)), log(4) - I * pi),
    14400: (Integral(1 / (1 - x**2), (x, 0, 3)), log(2) / 2 + I * pi / 2),
    15810: (Integral(1 / (2 ** (2 * x / 3) + 1), (x, 0, oo)), S.Half),
    21665: (Integral(SLICE, (x, -1, 1)), -pi / 2),
    27050: (Integral(abs(cos(x)) * cos(x) / (sin(x) ** 2 + 1), (x, -pi / 2, pi / 2)), 0),
    28657: (Integral(RESONANCE, (x, 0, oo)), 5),
    29792: (Integral(sqrt(2 - x) * sqrt(1 / (2 - x)), (x, 0, 1)), -1),
    30231: (Integral(sqrt(x**2 - 9) / x, x), ANTIDERIVATIVE),
    30319: (Integral(abs(sin(2 * x)), (x, 0, 2 * pi)), 2),
    30404: (Integral(sqrt(1 - x) * log(1 - x), (x, 0, 1)), 0),
    8016: (Sum(sp.binomial(m, k) * sp.binomial(m, n - k) * (-1) ** k, (k, 0, n)), 0),
    13902: (Sum(sp.binomial(2, k) * k**2, (k, 0, n)), -((n + 1) ** 2) * sp.binomial(2, n + 1)),
    14036: (Product(1 - a**2 / (n * pi) ** 2, (n, 1, oo)), 0),
    23086: (180 * sp.acos(S(7823207) / 7823209) / pi, 0),
    15055: (
        Limit(a**3 * ((-a - 1) * sin(1 / a) + (a + 2) * sin(1 / (a + 1))) / (1 - a), a, oo),
        -oo,
    ),
    17380: (Limit(x * (((x + 1) ** 2 + 1) / (x**2 + 1) - 1), x, oo), 0),
    18378: (Limit(log(exp(3 * x) + x) / log(exp(x) + x**100), x, oo), 9),
    18969: (Limit(sp.LambertW(a), a, b), b),
    20365: (Limit(((x + 1) ** (1 / x) - E) / x, x, 0), 0),
    21724: (Limit(x * (1 + 1 / x) ** x - E * x, x, oo), 0),
    25885: (Limit((1 + 1 / x) ** (x**2) / exp(x), x, oo), 1),
}


@pytest.mark.parametrize("report", WRONG)
def test_a_wrong_answer_is_refuted(report):
    assert identical("", *WRONG[report]).holds is False


def test_a_wrong_simplification_is_caught_by_the_second_witness(monkeypatch):
    monkeypatch.setattr(sp, "simplify", lambda formula: 0)
    assert identical("", sp.atan(sp.tan(x / 50)), x / 50).holds is False


def test_a_wrong_limit_is_caught_by_the_second_witness(monkeypatch):
    monkeypatch.setattr(sp, "limit", lambda *arguments: S(7))
    found = identical("", Limit((8 * a + 3) / (a + 5), a, oo), 7)
    assert found.holds is False
    assert "SymPy gives $7$, which is wrong" in found.route
