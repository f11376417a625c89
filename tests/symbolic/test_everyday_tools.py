"""Distances, arithmetic on estimates, and expectations of the score."""

import math

import numpy as np
import pytest
import scipy.stats
import sympy as sp
from flint import arb

from symbvm import Density, Estimate, InputError, hellinger, kullback_leibler, total_variation
from symbvm.checks import laws
from symbvm.symbolic import distances

NARROW = "exp(-(x - 50)^2/2e-8)"


def assert_holds(estimate, exact, error):
    assert abs(sp.Float(estimate.value, 60) - sp.N(exact, 60)) <= estimate.error + 1e-55
    assert estimate.error < error


@pytest.mark.parametrize(
    ("distance", "p", "q", "exact"),
    [
        (hellinger, "normal", "exp(-(x - 1)^2/2)", "sqrt(2 - 2*exp(-1/8))"),
        (hellinger, "uniform", "0 < x < 4", "1"),
        (hellinger, "uniform", "2 < x < 3", "sqrt(2)"),
        (hellinger, "t(3)", "t(3)", "0"),
        (hellinger, "exp(-(x - 50)^2/2)", NARROW, "sqrt(2 - 2*sqrt(2*10**4/(1 + 10**8)))"),
        (kullback_leibler, "normal", "laplace", "sqrt(2/pi) + log(2) - log(2*pi*E)/2"),
        (kullback_leibler, "cauchy", "1/(1 + (x - 3)^2)", "log(13/4)"),
        (kullback_leibler, "uniform", "expon", "1/2"),
        (kullback_leibler, "(1 < abs(x) < 2)", "abs(x) < 2", "log(2)"),
        (kullback_leibler, "1/cosh(x)", "hypsecant", "0"),
        (total_variation, "normal", "exp(-(x - 1)^2/2)", "erf(1/sqrt(8))"),
        (total_variation, "cauchy", "1/(1 + (x - 3)^2)", "2*atan(3/2)/pi"),
        (total_variation, "uniform", "expon", "exp(-1)"),
        (total_variation, "normal", NARROW, "1"),
        (total_variation, "logistic", "logistic", "0"),
        (total_variation, lambda x: np.exp(-abs(x - 1)), "laplace", "1 - exp(-1/2)"),
    ],
)
def test_distances_against_closed_forms(distance, p, q, exact):
    assert_holds(distance(p, q), exact, 1e-7 if callable(p) else 1e-9)


def test_an_infinite_divergence_says_why():
    assert "diverges" in kullback_leibler("cauchy", "normal").note
    assert "is 0 where" in kullback_leibler("normal", scipy.stats.uniform()).note


def test_the_estimate_lies_in_the_enclosure():
    p, q = laws.e4(), laws.e5()
    assert distances.enclosed_hellinger_squared(p, q).contains((hellinger(p, q) ** 2).ball)


def test_arithmetic_carries_the_digits_and_the_error():
    p = laws.logistic()
    assert_holds(1 / p.information(), "3", 1e-28)
    assert_holds(
        (0.1 + p.information() * p.variance()) ** 0.5 - 1, "sqrt(1/10 + pi**2/9) - 1", 1e-28
    )
    assert_holds(abs(-(2 ** p.information())), "2**(1/3)", 1e-28)
    assert (1 / Estimate.of(arb(2, 1))).ball.contains(1)
    assert f"{p.information():.3f}" == "0.333"


def test_arithmetic_on_infinity_and_on_what_may_be_zero():
    infinite, vague = laws.uniform().information(), Estimate.of(arb(0, 1))
    assert (1 / infinite).value == 0
    assert (2 - infinite).value == -math.inf
    assert "jumps" in (2 * infinite).note
    for undefined in (lambda: 1 / vague, lambda: infinite - infinite, lambda: infinite * vague):
        with pytest.raises(InputError, match="no definite"):
            undefined()


@pytest.mark.parametrize(
    ("law", "f", "exact", "error"),
    [
        ("t(5)", lambda p, x: p.score(x) ** 2, "3/4", 1e-28),
        ("1/cosh(x)", lambda p, x: np.abs(p.score(x)), "2/pi", 1e-28),
        (
            "normal",
            lambda p, x: np.cos(p.score(x)) + p.log_pdf(x),
            "exp(-1/2) - log(2*pi*E)/2",
            1e-28,
        ),
        ("normal", lambda p, x: math.exp(p.score(x)), "exp(1/2)", 1e-10),
        ("t(5)", lambda p, x: float(p.score(x)) ** 2, "3/4", 1e-10),
    ],
)
def test_the_expectation_of_a_function_of_the_score(law, f, exact, error):
    p = Density(law)
    assert_holds(p.expectation(lambda x: f(p, x)), exact, error)
