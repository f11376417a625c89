"""What the user is told: the verdict, its basis, and the words on the card."""

import pytest
import sympy as sp
from sympy import Integral, Rational, Sum, Trace, cos, exp, gamma, log, oo, pi, sin, sqrt

from symbvm.claims import Method, identical, limit_is, proved_at_most
from symbvm.errors import InputError
from symbvm.symbolic.proof import inequalities
from symbvm.symbolic.proof.evaluation.arithmetic import differ, exceeds
from symbvm.symbolic.proof.witnesses.confirmation import confirmation

x, y = sp.symbols("x y", real=True)
a, b, r, n = sp.symbols("a b r n", positive=True)
k, m = sp.symbols("k m", integer=True, positive=True)
A, B, C = (sp.MatrixSymbol(name, m, m) for name in "ABC")
UNIT = {a: (0, 1), b: (0, 1), r: (0, 1)}


@pytest.mark.parametrize(
    ("lesser", "greater", "region", "words"),
    [
        (r**2, 1000 * r, {}, r"holds for $r \le 1000$"),
        (exp(a + b + r), 20, UNIT, "At $a = 1$, $b = 1$, $r = 1$"),
        (log(log(n)), 10, {}, "At $n = 2^{2^{16}}$"),
        (Rational(101, 100) * exp(-(10**12) * (x - sqrt(2)) ** 2), 1, {}, "At $x = 1.414"),
        (k**2, 2**k, {}, r"holds for $k \le 2$ and for $k \ge 4$"),
        (Integral(r**-a, (r, 1, oo)), 1 / (a - 1), {}, "holds for $a > 1$"),
    ],
)
def test_counterexamples_to_inequalities(lesser, greater, region, words):
    found = proved_at_most("", lesser, greater, region)
    assert found.holds is False
    assert words in found.detail


def test_a_point_at_which_the_sides_have_no_value_refutes_nothing():
    found = proved_at_most("", sqrt(x), sqrt(x) + x)
    assert found.holds is True
    assert "are left out" in found.detail


@pytest.mark.parametrize("lesser", [log(-a), sp.I, sp.nan])
def test_a_side_that_is_never_real_proves_nothing(lesser):
    assert proved_at_most("", lesser, 0).holds is None


def test_a_gap_the_right_way_round_confirms_nothing():
    area = Integral(exp(-(x**2)), (x, 0, 1))
    assert confirmation(area, sp.S.One, {}, differ)
    assert confirmation(area, sp.S.One, {}, exceeds) is None


def test_a_bound_on_small_matrices_is_decided_in_their_entries():
    u, v = (sp.MatrixSymbol(name, 2, 1) for name in "uv")
    inner, lengths = Trace(u.T * v), Trace(u.T * u) * Trace(v.T * v)
    assert proved_at_most("", inner**2, lengths).method is Method.ALGEBRA
    assert proved_at_most("", inner, lengths).holds is False


def test_a_limit_keeps_to_the_parity_of_its_variable():
    even = sp.Symbol("e", even=True, positive=True)
    assert limit_is("", cos(pi * even / 2) ** 2 + 1 / even, even, oo, 1).holds is True


def test_an_example_may_be_a_float():
    assert "$x = 0.25$" in identical("", x**2, x, example={x: 0.25}).detail


def test_an_empty_range_of_another_symbol_leaves_points_out():
    assert proved_at_most("", a**2, a, {a: (0, 5), b: (a, 1)}).holds is True


def test_a_failure_at_one_irrational_point_does_not_pass():
    assert proved_at_most("", 1, sp.sign(x**2 - 2) ** 2).holds is not True


def test_a_proof_names_its_route_and_both_sides():
    found = proved_at_most("", 1 + x, exp(x))
    assert (found.method, found.compared) == (Method.ALGEBRA, r"x + 1 \le e^{x}")
    assert "Taylor" in found.route


def test_a_search_alone_earns_less_than_a_proof():
    found = proved_at_most("", sp.besselj(0, x), 1, {x: (0, 1)})
    assert (found.holds, found.method) == (True, Method.NUMERIC)


def test_a_library_that_fails_leaves_the_statement_undecided(monkeypatch):
    monkeypatch.setattr(inequalities, "in_real_terms", lambda side: 1 / 0)
    found = proved_at_most("", 0, x**2)
    assert found.holds is None
    assert "ZeroDivisionError" in found.detail


@pytest.mark.parametrize(
    ("experiment", "arguments", "cause"),
    [
        (proved_at_most, (A, B), "is a matrix"),
        (proved_at_most, (0, sp.Symbol("z", imaginary=True) ** 2), "not real"),
        (proved_at_most, (0, x, {x: (oo, oo)}), "no real number"),
        (proved_at_most, (0, a, {a: (-2, -1)}), "no value"),
        (proved_at_most, (0, x, {sp.Symbol("x"): (0, 1)}), "assumptions differ"),
        (proved_at_most, (0, x, (0, 1)), "dictionary"),
        (limit_is, (a, a, -1, -1), "assumptions on a"),
        (limit_is, (k, k, 0, 0), "assumptions on k"),
        (identical, (A, 1), "different shapes"),
    ],
)
def test_statements_that_mean_nothing_are_refused(experiment, arguments, cause):
    with pytest.raises(InputError, match=cause):
        experiment("", *arguments)


@pytest.mark.parametrize(
    ("left", "right", "words"),
    [
        (Integral(a * r**-a, (r, 1, oo)), a / (a - 1), "holds for $a > 1$"),
        (Sum(r**k, (k, 0, oo)), 1 / (1 - r), "holds for $r < 1$"),
        (Integral(x / (1 + x**2), (x, -oo, oo)), 0, "left side diverges"),
        (Integral(exp(-(x**2)), (x, -6, 6)), sqrt(pi), "1.77245385090551598"),
        (Integral(abs(x) ** (1 - a) * exp(-(x**2)), (x, -oo, oo)), gamma(1 - a / 2), "$a < 2$"),
        (Sum(x**k / k, (k, 1, oo)), -log(1 - x), r"$-1 \le x"),
        (Integral(cos(x), x), -sin(x), "derivatives"),
        (sp.sign(x**2 - 2) ** 2, 1, r"\sqrt{2}"),
        (A * B, B * A, "matrix"),
        (Trace(A * B * C), Trace(B * A * C), "matrix"),
    ],
)
def test_counterexamples_to_identities(left, right, words):
    found = identical("", left, right)
    assert found.holds is False
    assert words in found.detail


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (A.I - B.I, A.I * (B - A) * B.I),
        (Trace(A * B.T), Trace(B * A.T)),
        (sp.Determinant(A * B.I), sp.Determinant(A) / sp.Determinant(B)),
        (Integral(cos(x), x), sin(x) + 1),
        (0.1 * x, x / 10),
    ],
)
def test_identities_that_are_proved(left, right):
    found = identical("", left, right)
    assert (found.holds, found.method) == (True, Method.ALGEBRA)


@pytest.mark.parametrize(
    ("formula", "variable", "value", "words"),
    [
        (n**a / (n**a + n), n, 0, "holds for $a < 1$"),
        (n ** (a - 50) / (1 + n ** (a - 50)), n, 0, "holds for $a < 50$"),
        (exp(-n) * (log(1 + a) / 9) ** n, n, 0, r"10^{10}"),
        (n ** (9 * a * exp(-a / 7) - 23.17), n, 0, "At $a = 7$"),
        (exp(-n * ((x - 3) ** 2 + y**2)), n, 0, "At $x = 3$, $y = 0$"),
        (sin(a) ** (2 * k), k, 0, r"\frac{\pi}{2}"),
        ((-1) ** k * k / (k + 1), k, 1, "subsequences"),
        (cos(pi * k / 2) + cos(pi * k / 2) ** 2, k, 0, "subsequences"),
        (Rational(1, 1000) + 1 / log(log(n)), n, 0, r"\frac{1}{1000}"),
    ],
)
def test_counterexamples_to_limits(formula, variable, value, words):
    found = limit_is("", formula, variable, oo, value)
    assert found.holds is False
    assert words in found.detail


def test_a_limit_fails_where_its_integral_diverges():
    found = limit_is("", Integral(r**-a, (r, n, oo)), n, oo, 0)
    assert found.holds is False
    assert "infinite" in found.detail


@pytest.mark.parametrize(
    ("integral", "slope"),
    [
        (Integral(sp.Piecewise((exp(-r), r < a), (0, True)), (r, 0, oo)), exp(-a)),
        (Integral(sin(a * r) / r, (r, 0, oo)), 0),
    ],
)
def test_an_irregular_integral_is_not_differentiated_under_the_sign(integral, slope):
    assert identical("", sp.Derivative(integral, a), slope).holds is not False
    assert identical("", sp.Derivative(integral, a), slope - exp(-a)).holds is not True


def test_one_regimes_limit_does_not_refute_the_true_one():
    assert limit_is("", log(exp(a * n) + exp(b * n)) / n, n, oo, sp.Max(a, b)).holds is True


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        (n * log(sp.cosh(x / sqrt(n))), x**2 / 2),
        (log(gamma(n)) / (n * log(n)), 1),
        (log(sp.erfc(n)) / n**2, -1),
    ],
)
def test_limits_that_are_proved(formula, value):
    found = limit_is("", formula, n, oo, value)
    assert (found.holds, found.method) == (True, Method.ALGEBRA)
