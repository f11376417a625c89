"""The provers alone. In use a search goes first, and would hide most false proofs."""

import pytest
import sympy as sp
from sympy import Rational, cos, cosh, erf, erfc, exp, gamma, log, oo, pi, sin, sqrt

from symbvm.symbolic.proof.algebra import real_algebra
from symbvm.symbolic.proof.algebra.asymptotes import Approach
from symbvm.symbolic.proof.algebra.factors import cancels
from symbvm.symbolic.proof.algebra.positivity import has_certificate
from symbvm.symbolic.proof.evaluation.regions import Domain
from symbvm.symbolic.proof.inequalities import proof_of
from symbvm.symbolic.proof.signs import boxes, prover

x, y = sp.symbols("x y", real=True)
a, b = sp.symbols("a b", positive=True)
k = sp.Symbol("k", integer=True, positive=True)
TINY = Rational(1, 10**25)

# Each margin comes down to 0 somewhere, or at an end. The step is one that its proof takes.
TOUCHING = [
    (exp(x) - 1 - x, {}, prover.TAYLOR),
    (exp(x**2 / 2) - cosh(x), {}, prover.TAYLOR),
    (sin(x) - 2 * x / pi, {x: (0, pi / 2)}, prover.TAYLOR),
    (exp(-(a**2)) / (a * sqrt(pi)) - erfc(a), {}, prover.TAYLOR),
    (2 * erf(a / b) * b, {}, prover.BOUNDS),
    (a * log(a / b) - a + b, {}, prover.RENAMING),
    (abs(x) + abs(y) - abs(x + y), {}, prover.CASES),
    (sqrt(a) * gamma(a) - gamma(a + Rational(1, 2)), {}, prover.RECURRENCE),
    (2**k - k**2, {k: (4, oo)}, prover.TAYLOR),
    (1 - a * b - (1 - a) ** b, {a: (0, 1), b: (0, 1)}, prover.NO_STEP),
]


def proof(margin, region, effort=150):
    return proof_of(margin, Domain.of(margin.free_symbols, region), effort)


@pytest.mark.parametrize(("margin", "region", "step"), TOUCHING)
def test_a_margin_that_touches_zero_is_proved(margin, region, step):
    assert proof(margin, region) >= step


@pytest.mark.parametrize(("margin", "region", "step"), TOUCHING[:7])
def test_a_hair_less_is_not(margin, region, step):
    assert proof(margin - TINY, region, effort=40) is None


@pytest.mark.parametrize(
    ("margin", "region"),
    [
        (sp.sign(x) - 1, {x: (0, 1)}),
        (sp.ceiling(x) - 1, {x: (0, 1)}),
        (-sp.KroneckerDelta(x, y), {x: (y, oo)}),
        (-(0**x), {x: (0, 1)}),
        (-(sp.Max(y, 0) ** x), {x: (0, 1), y: (-1, 0)}),
        (x**k, {}),
        (1 / x, {}),
        (sqrt(-(x**2)) - 1, {}),
        (sqrt(x**3 - x**2) + x - 1, {}),
        (1 - Rational(101, 100) * exp(-(10**12) * (x - sqrt(2)) ** 2), {}),
        (10 - log(log(a)), {a: (3, oo)}),
        (2**k - k**2, {}),
    ],
)
def test_jumps_poles_isolated_points_and_dips_defeat_a_proof(margin, region):
    domain = Domain.of(margin.free_symbols, region)
    assert proof_of(margin, domain, 40) is None
    assert not has_certificate(sp.S.Zero, margin, domain.ranges)


def test_no_step_trusts_the_samples_that_steer_it(monkeypatch):
    monkeypatch.setattr(
        prover, "signs_seen", lambda f: boxes.signs_seen(f) - {-1} or frozenset({1})
    )
    for margin in (
        exp(x) - 1 - 2 * x,
        a * log(a / b) - a + b / 2,
        cos(x) - x * y,
        (a - 1) * exp(b),
    ):
        assert proof(margin, {}, effort=40) is None


def test_z3_passes_over_undefined_points_only_in_the_branch_taken():
    whole_line = {x: (-oo, oo)}
    assert real_algebra.solve(sqrt(x) + x, whole_line)[0]
    assert not real_algebra.solve(sp.Piecewise((sqrt(x), x >= 0), (-1, True)), whole_line)[0]
    assert not real_algebra.solve(sp.Piecewise((-1, sp.Eq(x, 0)), (x**-2, True)), whole_line)[0]


def test_a_zero_in_disguise_is_not_divided_by():
    zero = (b + 1) ** 2 - b**2 - 2 * b - 1
    assert Approach(a, sp.S.Zero, 1).substituted(a / (a + zero)) is None


@pytest.mark.parametrize(
    ("formula", "is_zero"),
    [
        (exp(2 * x) - 1 - (exp(x) - 1) * (exp(x) + 1), True),
        ((x - 1) / (sqrt(x) + 1) - sqrt(x) + 1, True),
        (sqrt(x * y) - sqrt(x) * sqrt(y), False),
        ((x**2) ** a - x ** (2 * a), False),
        (log(x**2) - 2 * log(x), False),
    ],
)
def test_cancelling_respects_branch_cuts(formula, is_zero):
    assert cancels(formula) is is_zero
