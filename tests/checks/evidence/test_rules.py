"""Each rule accepts a true premise, rejects a near miss, and refuses to be misapplied."""

from dataclasses import replace

import pytest
import sympy as sp

from symbvm.checks.engine.findings import Finding, Method, weigh
from symbvm.checks.evidence import rules

x, y, z = sp.symbols("x y z", real=True)
p, q, t = sp.symbols("p q t", positive=True)
f, BELL, UNIT = sp.Function("f"), sp.exp(-(x**2)), {z: (0, 1)}
NEARLY = sp.Rational(99, 100)


def verdict(*findings):
    return weigh(findings)


@pytest.mark.parametrize(("factor", "expected"), [(1, "proved"), (NEARLY, "refuted")])
@pytest.mark.parametrize(
    "rule",
    [
        lambda c: rules.folds("", BELL.subs(x, x - 1), 2 * c * BELL, x, sp.S.One),
        lambda c: rules.integrates_to_zero("", x * BELL + (1 - c) * BELL, x),
        lambda c: rules.same_integral("", {f(x + 1): x - 1, f(-x): -x}, 2 * c * f(x), x),
        lambda c: rules.mixture_at_most("", -z * t, c * t, UNIT, [z]),
        lambda c: rules.mixture_at_least("", 1 + z * t, 1 / sp.S(c), UNIT, [z]),
        lambda c: rules.ratio_at_most("", -z * t, t, sp.S(c), UNIT, [z]),
        lambda c: rules.ratio_at_most("", t, t * sp.exp(z), sp.S(c), UNIT, [z], of_logarithm=True),
    ],
)
def test_a_rule_is_sharp(rule, factor, expected):
    found = rule(factor)
    assert found.holds is (expected == "proved")
    assert verdict(found) in (expected, "certified")


@pytest.mark.parametrize(
    "misuse",
    [
        lambda: rules.folds("", f(x), f(2 * x) + f(0), x, x),
        lambda: rules.same_integral("", {f(x): 2 * x}, f(2 * x), x),
        lambda: rules.mixture_at_most("", z, z, UNIT, [z]),
        lambda: rules.ratio_at_most("", z, z, sp.S.One, {z: (-1, 1)}, [z]),
        lambda: rules.integrates_to_zero("", x * f(x), x, vectors=[x]),
        lambda: rules.integrates_to_zero("", f(x**2), x, vectors=[x]),
        lambda: rules.integrates_to_zero("", f(x * y), x, vectors=[x]),
        lambda: rules.integrates_to_zero("", f(x).diff(x), x, vectors=[x]),
        lambda: rules.integrates_to_zero("", f(-x).diff(x), x, vectors=[x]),
    ],
)
def test_a_misapplied_rule_is_refused(misuse):
    with pytest.raises(ValueError, match=r"must not depend|shift or a|positive|vector"):
        misuse()


@pytest.mark.parametrize(
    ("integrand", "expected"), [(-sp.sqrt(p * q), "proved"), (sp.sqrt(p * q), "refuted")]
)
def test_jensen_needs_convexity(integrand, expected):
    assert verdict(*rules.jensen_applies("f", integrand, p, q)) == expected


@pytest.mark.parametrize(
    ("power", "end", "holds"),
    [(-NEARLY, 0, True), (-1, 0, False), (-1 - p, sp.oo, True), (-1, sp.oo, False)],
)
def test_an_integral_of_a_power(power, end, holds):
    assert rules.integral_converges("", t**power, t, end).holds is holds


@pytest.mark.parametrize(
    ("dropped", "holds"),
    [({}, True), ({"integrable": []}, None), ({"vanishing": []}, None), ({"pointwise": {}}, None)],
)
def test_an_integral_vanishes_only_under_all_its_hypotheses(dropped, holds):
    assumed = replace(rules.Assumed([p * t], [t**2], {q: 2 * t}), **dropped)
    region = {x: (-q, q), y: (-t, t)}
    assert rules.integral_vanishes("", p * x + y * t, p * q + t**2, region, assumed).holds is holds


def test_a_rule_concludes_nothing_from_numerical_evidence():
    assert rules.by_rule(Finding("", True, Method.NUMERIC), "").holds is None


def test_an_integrable_bound_does_not_vanish():
    assumed = rules.Assumed([p * t], [], {q: t})
    assert rules.integral_vanishes("", p * t, p * t, {}, assumed).holds is None


def test_the_mean_of_a_product_keeps_only_dependent_pairs():
    u, v, w = (sp.MatrixSymbol(name, 2, 1) for name in "uvw")
    a, b, moment = (sp.MatrixSymbol(name, 2, 2) for name in "ABC")
    assert rules.mean_product(a * u + w, a * b * v, {(u, v): moment}) == a * moment * b.T * a.T


@pytest.mark.parametrize(("holds", "expected"), [(True, "refuted"), (False, "inconclusive")])
def test_an_argument_by_hand_is_not_recorded_as_algebra(holds, expected):
    premise, conclusion = rules.refuted_by_hand([Finding("", holds, Method.ALGEBRA)], "", "")
    assert (verdict(premise, conclusion), conclusion.method) == (expected, Method.ARGUMENT)
