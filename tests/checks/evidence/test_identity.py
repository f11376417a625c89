import pytest
import sympy as sp
from flint import arb

from symbvm.checks import laws
from symbvm.checks.engine.findings import Method
from symbvm.checks.evidence.identity import enclosures_agree, identical, values_agree
from symbvm.symbolic.proof import identities

x = sp.Symbol("x", real=True)
s = sp.Symbol("s", positive=True)
f = sp.Function("f")


def test_a_true_identity_is_algebra():
    found = identical(
        "", sp.Matrix([sp.sin(x) ** 2, sp.sqrt(s**2)]), sp.Matrix([1 - sp.cos(x) ** 2, s])
    )
    assert (found.holds, found.method) == (True, Method.ALGEBRA)


@pytest.mark.parametrize("right", [x, abs(x) + sp.Rational(1, 10**20)])
def test_a_false_identity_has_a_counterexample(right):
    found = identical("", sp.sqrt(x**2), right)
    assert found.holds is False
    assert "At $x = " in found.detail


def test_sides_that_agree_only_near_the_origin_are_told_apart():
    assert identical("", abs(s - 3), 3 - s).holds is False


def test_forms_are_compared_at_every_size():
    n = sp.Symbol("n", integer=True, positive=True)
    u, v, square = (
        sp.MatrixSymbol("u", n, 1),
        sp.MatrixSymbol("v", n, 1),
        sp.MatrixSymbol("A", n, n),
    )
    found = identical("", u.T * square * v, v.T * square.T * u)
    assert (found.holds, found.method) == (True, Method.ALGEBRA)
    assert identical("", u.T * square * v, v.T * square * u).holds is False


def test_tiny_sides_that_differ_do_not_agree():
    assert identical("", sp.exp(-1000 * s), sp.exp(-1001 * s)).holds is False


def test_terms_that_cancel_are_not_taken_for_a_difference():
    assert identical("", sp.cosh(12 * s) ** 2 - sp.sinh(12 * s) ** 2 - 1, 0).holds is True
    assert identical("", sp.cosh(12 * s) - sp.sinh(12 * s), sp.exp(-12 * s)).holds is True


def test_an_abstract_function_is_refuted_by_an_example():
    assert identical("", f(x), f(-x)).holds is False
    assert identical("", f(x), f(-x), example={f: sp.Lambda(x, sp.exp(x))}).holds is False
    # One example that happens to agree is no evidence for every function.
    assert identical("", f(x), f(-x), example={f: sp.Lambda(x, x**2)}).holds is None


def test_an_example_that_happens_to_agree_does_not_pass_a_false_identity():
    assert identical("", x**2, x, example={x: 1}).holds is False


def test_a_whole_number_is_tried_at_one():
    n = sp.Symbol("n", integer=True, positive=True)
    assert identical("", sp.Max(n, 2), n).holds is False


def test_a_symbol_is_not_replaced_where_it_is_bound():
    area = sp.Integral(sp.sin(sp.sin(s)), (s, 0, s))
    assert identical("", area, area + s).holds is False


def test_a_stall_falls_back_on_labelled_numerics(monkeypatch):
    def stall(*sides):
        while True:
            pass

    monkeypatch.setattr(identities, "_vanishes", stall)
    found = identical("", sp.sin(2 * x), 2 * sp.sin(x) * sp.cos(x), seconds=0.1)
    assert (found.holds, found.method) == (True, Method.NUMERIC)


@pytest.mark.parametrize(
    ("left", "holds"),
    [
        (arb(1, 1e-12), True),
        (arb(1 + 1e-11, 1e-12), False),
        (arb(1, 1e-3), None),
        (arb.nan(), None),
    ],
)
def test_enclosures_must_overlap_and_be_narrow(left, holds):
    assert enclosures_agree("", left, 1).holds is holds


def test_values_agree_within_their_errors():
    information = laws.t(1).information()
    assert values_agree("", information, "1/2").holds is True
    assert values_agree("", information, 0.5 + 1e-9).holds is False
    assert values_agree("", information, 0.5 + 1e-9, error=1e-8).holds is True
    assert values_agree("", information, 0.5, error=0.1).holds is None
    assert values_agree("", information, 0.5).method is Method.NUMERIC


k, m = sp.symbols("k m", integer=True, nonnegative=True)
u = sp.Symbol("u", real=True)


@pytest.mark.parametrize(
    ("left", "right", "holds"),
    [
        (f(u) * sp.Sum((-1) ** k * sp.binomial(m, k), (k, 0, m)), 0, False),
        (sp.Integral(sp.exp(-u * x), (x, 0, sp.oo)), 1 / u, False),
        (sp.Limit((u - s) * x / (1 + (u - s) * x), x, sp.oo), 1, False),
        (sp.sign(x) ** 2, 1, False),
        (sp.Max(x, 100), 100, False),
        (sp.Integral(1 / (x - s) ** 2, (x, 0, 1)), 1 / (s * (s - 1)), False),
        (sp.Integral(1 / (x + s) ** 2, (x, 0, 1)), 1 / (s * (s + 1)), True),
        (sp.Limit(sp.Piecewise((1, x > 0), (0, True)), x, 0), 0, False),
    ],
)
def test_special_values_and_poles_count(left, right, holds):
    assert identical("", left, right).holds is holds


def test_an_infinite_ball_agrees_with_nothing():
    assert enclosures_agree("", arb.pos_inf(), arb.nan()).holds is None
