"""The witness's own numbers, against mpmath's and against known values."""

import pytest
import sympy as sp
from flint import arb, fmpq
from sympy import Integral, Rational, Sum, cos, exp, log, oo, pi, sin, sqrt

from symbvm.errors import InputError
from symbvm.symbolic.balls import precision
from symbvm.symbolic.proof.evaluation import values
from symbvm.symbolic.proof.evaluation.arithmetic import Infinity, agree, as_ball, is_finite
from symbvm.symbolic.proof.evaluation.intervals import bounds, taylor_floor
from symbvm.symbolic.proof.evaluation.regions import Domain
from symbvm.symbolic.proof.evaluation.values import sharp_value, value_at
from symbvm.symbolic.proof.statements import exact

x, y = sp.symbols("x y", real=True)
k = sp.Symbol("k", integer=True)
OF_TWO = "expint polylog lowergamma uppergamma hermite legendre laguerre chebyshevt chebyshevu"
OF_TWO += " besseli besselj besselk bessely polygamma binomial RisingFactorial FallingFactorial"
OF_TWO += " beta atan2 zeta"
NAMES = [*values._SAME_NAME.split(), *values._OTHER_NAME, *OF_TWO.split(), "acot", "LambertW"]


@pytest.mark.parametrize("name", dict.fromkeys(NAMES))
def test_each_function_means_what_sympy_means(name):
    at = Rational(17 if name == "acosh" else 7, 10)
    arguments = (3, at) if name in OF_TWO.split() else (at,)
    symbols = (y, x)[-len(arguments) :]
    point = dict(zip(symbols, (fmpq(str(each)) for each in arguments), strict=True))
    found = sharp_value(getattr(sp, name)(*symbols), point)
    call = sp.erfinv(1 - at) if name == "erfcinv" else getattr(sp, name)(*arguments)
    expected = complex(call.evalf(20))
    assert float(as_ball(found)) == pytest.approx(expected, rel=1e-12)


def test_the_lower_branch_of_lamberts_function():
    assert float(sharp_value(sp.LambertW(x, -1), {x: fmpq(-1, 10)})) == pytest.approx(-3.57715206)


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        (Integral(log(x) / sqrt(x), (x, 0, 1)), -4),
        (Integral(abs(sin(x)), (x, 0, 3 * pi)), 6),
        (Integral(sin(x) / x, (x, 0, oo)), pi / 2),
        (Integral(exp(-(x**2)) + exp(-((x - 1000) ** 2)), (x, -oo, oo)), 2 * sqrt(pi)),
        (Integral(sin(x) ** 2 / x**2, (x, 0, oo)), pi / 2),
        (Sum(215**k / sp.factorial(k), (k, 0, oo)), exp(215)),
        (Sum(1 / k**2, (k, 1, oo)), pi**2 / 6),
        (Sum((-1) ** k / k, (k, 1, oo)), -log(2)),
        (Sum(2 ** -abs(k - 1000) + 2**-k, (k, 0, oo)), 5),
    ],
)
def test_quadrature(formula, value):
    assert agree(sharp_value(formula, {}), sharp_value(sp.S(value), {})) is True


@pytest.mark.parametrize(
    ("formula", "sign"),
    [
        (Integral(1 / (x * log(x)), (x, 2, oo)), 1),
        (Integral(-1 / x, (x, 0, 1)), -1),
        (Integral(x / (1 + x**2), (x, -oo, oo)), 0),
        (Integral(1 / (x * (x - 1)) * (2 * x - 1), (x, 0, 1)), 0),
        (Sum(1 / k, (k, 1, oo)), 1),
        (Sum((-1) ** k, (k, 1, oo)), 0),
    ],
)
def test_divergence(formula, sign):
    assert sharp_value(formula, {}) == Infinity(sign)


@pytest.mark.parametrize("pair", [(arb(1, 1e-3), arb(1)), (arb.nan(), arb.nan())])
def test_wide_or_undefined_balls_do_not_agree(pair):
    assert agree(*pair) is None


def test_bounds_hold_the_values_of_random_formulas(rng):
    unary = [exp, log, sin, cos, sqrt, abs, sp.atan, sp.asin, sp.erfc, sp.floor, sp.gamma]
    unary += [lambda u: 1 / u, lambda u: u**3, lambda u: u**-2, lambda u: u**x, lambda u: u * x]

    def formula(depth):
        if not depth:
            return int(rng.integers(-3, 4)) + int(rng.choice([-2, -1, 1, 2])) * x
        return unary[rng.integers(len(unary))](formula(depth - 1)) - formula(0) * (depth - 1)

    compared = 0
    with precision(128):
        for _ in range(300):
            f, (low, high) = formula(2), sorted(map(int, rng.integers(-32, 32, 2)))
            ends = arb(low) / 8, arb(high) / 8
            cell = (arb.neg_inf() if rng.random() < 0.2 else ends[0], ends[1])
            (least, most), floor = bounds(f, {x: cell}), taylor_floor(f, x, *ends)
            for step in range(5):
                value = value_at(f, {x: fmpq(low * 4 + (high - low) * step, 32)})
                if is_finite(value):
                    compared += 1
                    assert not any((value < least, value > most, value < floor)), (f, ends)
    assert compared > 500


def test_trial_points_obey_the_region_and_the_assumptions():
    odd = sp.Symbol("odd", odd=True, positive=True)
    with precision(128):
        points = list(Domain.of([x, odd], {odd: (0, 99), x: (-odd, pi)}).points(200, decades=9))
        assert len(points) > 100
        assert all(p[odd].p % 2 == 1 == p[odd].q and -p[odd] <= p[x] < arb.pi() for p in points)


def test_a_typed_decimal_is_exact():
    assert exact(0.1 * x + 1e-9) == x / 10 + Rational(1, 10**9)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (1 / 3, "no short decimal"),
        (sp.Float("0.1000000000000000000001", 30), "no short decimal"),
        (x < y, "Expected a number"),
        ("print(1)", "Expected a number"),
        (sp.Symbol("q", commutative=False), "MatrixSymbol"),
    ],
)
def test_what_is_no_exact_formula_is_refused(given, cause):
    with pytest.raises(InputError, match=cause):
        exact(given)
