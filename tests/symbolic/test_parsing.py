import time

import pytest
import sympy as sp

from symbvm import InputError
from symbvm.symbolic import X
from symbvm.symbolic.formulas.parsing import parse


@pytest.mark.parametrize(
    ("text", "formula"),
    [
        ("e^(-x^2/2)", sp.exp(-(X**2) / 2)),
        ("2*x^2 + 1", 2 * X**2 + 1),
        ("0.1*ln(abs(x)) + 1e-3", sp.log(abs(X)) / 10 + sp.Rational(1, 1000)),
        ("0.12345678901234567890123", sp.Rational(12345678901234567890123, 10**23)),
        (" 1/(π·(1 + x²))\n", 1 / (sp.pi * (1 + X**2))),
        ("-1 < x <= 2", sp.Piecewise((1, (X > -1) & (X <= 2)), (0, True))),
        ("Piecewise((x, (x > 0) & (x < 1)))", sp.Piecewise((X, (X > 0) & (X < 1)), (0, True))),
        ("+".join(["x"] * 200), 200 * X),
    ],
    ids=range(8),
)
def test_what_people_type(text, formula):
    assert parse(text) == formula


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("print(x)", "Unknown function"),
        ("x.real", "not allowed"),
        ("(lambda: 1)()", "not allowed"),
        ("[x][0]", "not allowed"),
        ("'x'", "not allowed"),
        ("exp(x, evaluate=False)", "not allowed"),
        ("1j*x", "not allowed"),
        ("Exp(x)", "Did you mean 'exp'"),
        ("exp(-y^2)", "only variable is x"),
        ("exp(x, 2)", "number of arguments"),
        ("max(sqrt(-1), x)", "not real"),
        ("2x", "Write products with"),
        ("", "Cannot read"),
        ("x+" * 3000, "characters"),
        ("exp(" * 40 + "x" + ")" * 40, "nested"),
        ("-" * 3000 + "x", "nested"),
        ("x^1001", "above 1000"),
        ("9^9^9^9", "exponent"),
        ("1e999999999*x", "exponent"),
        ("((x^1000)^1000)^1000", "exponent"),
        ("exp(-x^2 + 1e900*log(2*abs(x)))", "exponent"),
        ("x^(1e900*log(2)/log(x))", "exponent"),
        ("cosh(cosh(cosh(cosh(9))))", "exponent"),
        ("abs(x/12)^1.23456789012", "too many decimals"),
        ("exp(1e900 - x^2)", "too large"),
        ("gamma(1e9)", "above 1000"),
        ("(9^999)^999", "too many digits"),
    ],
    ids=lambda text: text[:24],
)
def test_what_is_refused_at_once(text, message):
    started = time.process_time()
    with pytest.raises(InputError, match=message):
        parse(text)
    assert time.process_time() - started < 1
