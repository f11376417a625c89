import numpy as np
import pytest
import sympy as sp
from flint import arb

from symbvm.checks.engine.findings import Method
from symbvm.checks.evidence.bisection import isolate_roots, minimum_on, nonnegative_on
from symbvm.checks.evidence.inequality import enclosed_at_most, integrable_tail, proved_at_most
from symbvm.errors import InputError

x, y = sp.symbols("x y", real=True)
a, b = sp.symbols("a b", positive=True)
n = sp.Symbol("n", integer=True, positive=True)


@pytest.mark.parametrize(
    ("lesser", "greater", "region"),
    [
        (2 * x * y, x**2 + y**2, {}),
        (x**2, x, {x: (0, 1)}),
        (abs(x - y), abs(x) + a, {y: (-a, a)}),
        (sp.exp(-(x**2) / a) / b, sp.exp(-(x**2) / b) / a, {b: (a, sp.oo)}),
    ],
)
def test_true_inequalities_are_proved_and_their_reverses_refuted(lesser, greater, region):
    proof = proved_at_most("", lesser, greater, region)
    assert (proof.holds, proof.method) == (True, Method.ALGEBRA)
    assert proved_at_most("", greater, lesser, region).holds is False


@pytest.mark.parametrize(
    ("lesser", "greater", "region"),
    [
        (x**2, x, {x: (0, sp.Rational(1001, 1000))}),
        (0, (x - 100) ** 2 - sp.Rational(1, 10**12), {}),
        (0, sp.log(a), {}),
        (0, sp.sqrt(x) ** 4 * x, {}),
        (-sp.exp(a), -sp.exp(2 * a), {}),
        (sp.floor(x), 0, {x: (0, 1)}),
        (sp.KroneckerDelta(x, 0), 0, {}),
        (0 ** abs(x), 0, {}),
    ],
)
def test_false_inequalities_are_never_proved(lesser, greater, region):
    assert proved_at_most("", lesser, greater, region).holds is not True


def test_a_counterexample_respects_the_assumptions():
    assert proved_at_most("", n, n**2).holds is True
    assert proved_at_most("", a, a**2).holds is False


def test_terms_complete_a_certificate_and_are_checked():
    assert proved_at_most("", 0, x**2 - x + 1, terms=[(x - sp.S.Half) ** 2]).holds is True
    assert proved_at_most("", 0, x**2 - x, terms=[x**2 - x]).holds is False


def test_inexact_or_unordered_input_is_refused():
    with pytest.raises(InputError, match="float"):
        proved_at_most("", (0.1 + 0.2) * a, a)
    with pytest.raises(InputError, match="earlier"):
        proved_at_most("", x, y, {x: (0, y), y: (0, 1)})
    with pytest.raises(InputError, match="finite"):
        minimum_on(arb.exp, 0, float("inf"))


def test_balls_decide_only_when_apart():
    assert enclosed_at_most("", arb.pi(), 4).holds is True
    assert enclosed_at_most("", arb.pi(), 3).holds is False
    assert enclosed_at_most("", arb.pi(), arb.pi()).holds is None


def test_the_minimum_is_bracketed():
    found = minimum_on(lambda t: t.exp() - 2 * t, -3, 3, accuracy=1e-3)
    least = 2 - 2 * arb(2).log()
    assert found.floor <= least <= found.value < found.floor * 1.002


def test_branch_and_bound_finds_a_dip_that_a_grid_would_miss():
    def dipped(depth):
        return lambda t: 1 - depth * (-1e12 * (t - 0.3137) * (t - 0.3137)).exp()

    assert nonnegative_on("", dipped(1.01), 0, 1).holds is False
    assert nonnegative_on("", dipped(0.99), 0, 1).holds is True


def test_a_margin_undefined_somewhere_is_undecided():
    assert nonnegative_on("", lambda t: 1 + t.sqrt(), -1, 1, budget=100).holds is None


def test_no_false_inequality_among_random_rational_functions_is_proved(rng):
    shares, at_a = np.meshgrid(np.linspace(0, 1, 40), np.geomspace(0.01, 100, 40))
    monomials = [x**i * a**j for i in range(3) for j in range(2)]
    outcomes = set()
    for coefficients in rng.integers(-2, 5, (100, len(monomials))):
        margin = np.dot(coefficients, monomials) / (1 + a)
        holds = proved_at_most("", 0, margin, {x: (0, a)}).holds
        least = np.min(sp.lambdify((x, a), margin)(shares * at_a, at_a))
        assert holds is not True or least > -1e-9
        outcomes.add(holds)
    assert outcomes >= {True, False}


def test_constants_and_counterexamples_are_enclosed():
    constant, refuted = proved_at_most("", sp.pi, 4), proved_at_most("", sp.exp(a), 1 + a)
    assert (constant.holds, constant.method) == (True, Method.ENCLOSURE)
    assert (refuted.holds, refuted.method) == (False, Method.ENCLOSURE)


@pytest.mark.parametrize(
    ("exponent", "holds"),
    [(b * x - a * x**2, True), (a * x**2 - x, False), (0, False), ((a - b) * x**2, None)],
)
def test_a_tail_is_judged_by_its_leading_exponent(exponent, holds):
    assert integrable_tail("", (1 + x) ** 3 * sp.exp(exponent), x).holds is holds


def test_a_tail_of_another_form_is_refused():
    with pytest.raises(InputError, match="polynomial"):
        integrable_tail("", sp.exp(-(x**2)) / x, x)


def test_roots_are_isolated_with_their_directions():
    roots = isolate_roots(arb.sin, arb.cos, -1, 10)
    assert [rising for _, rising in roots] == [True, False, True, False]
    assert all(root.contains(k * arb.pi()) for k, (root, _) in enumerate(roots))


def test_a_double_root_is_not_isolated():
    assert isolate_roots(lambda t: t * t, lambda t: 2 * t, -1, 2) is None


def test_rounding_proves_nothing():
    with pytest.raises(InputError, match="holds a float"):
        proved_at_most("", x / 3, (1 / 3) * x, {x: (0, 1)})
    assert not proved_at_most("", sp.Rational(10**16 + 1, 10**17), x, {x: (0.1, sp.oo)}).holds


def test_a_margin_that_does_not_enclose_its_values_is_refused():
    with pytest.raises(InputError, match="misses its values"):
        nonnegative_on("", lambda t: arb(np.cos(float(t))), -3, 3)
