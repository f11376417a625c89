"""Quadrature, rigorous enclosures, and the time limit."""

import math
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest
import sympy as sp
from flint import acb, arb

from symbvm.checks import laws
from symbvm.symbolic import (
    Density,
    Divergent,
    Envelope,
    Landmark,
    Unresolved,
    X,
    ball,
    ball_function,
    enclose,
    integral,
    precision,
    within,
)


@pytest.mark.parametrize(
    ("formula", "limits", "exact"),
    [
        (1 / sp.sqrt(1 - X**2), (-1, 1), sp.pi),
        (sp.log(X) * sp.exp(-X), (0, math.inf), -sp.EulerGamma),
        (abs(X - sp.Rational(1, 3)), (0, 1), sp.Rational(5, 18)),
        (X * sp.exp(-(X**2)), (-math.inf, math.inf), 0),
        (
            (sp.exp(X / 10**40) - 1) * 10**40 - X,
            (0, 1),
            (sp.exp(sp.S(10) ** -40) - 1) * 10**80 - 10**40 - sp.S.Half,
        ),
    ],
    ids=["singular ends", "logarithm", "unmarked kink", "zero", "cancellation"],
)
def test_an_integral_is_within_its_error(formula, limits, exact):
    found = integral(ball_function(formula), *limits)
    with precision(400):
        assert found.ball.overlaps(arb(str(sp.N(exact, 100, maxn=400))))
    assert found.error < 1e-30 * (abs(found.value) if exact else 1)


def test_a_landmark_finds_a_spike():
    spike = ball_function(sp.exp(-(10**12) * (X - 7) ** 2))
    found = integral(spike, landmarks=[Landmark(Fraction(7), Fraction(1, 10**6))])
    assert float(found) == pytest.approx(math.sqrt(math.pi) / 10**6)


@pytest.mark.parametrize(("formula", "sign"), [(-1 / (1 + abs(X)), -1), (X / (1 + X**2), 0)])
def test_divergence_has_a_sign(formula, sign):
    with pytest.raises(Divergent) as caught:
        integral(ball_function(formula))
    assert caught.value.sign == sign


def test_an_integrand_that_is_not_real_is_refused():
    with pytest.raises(Unresolved, match="not a finite real number"):
        integral(lambda x: x.sqrt(), -1, 1)


def test_an_enclosure_holds_the_tails():
    p = laws.e5()
    for digits in (2, 25):
        moment = enclose(
            lambda z: z * z * p.pdf_ball(z),
            0,
            tail=Envelope(1, 2) * p.pdf_envelope(),
            digits=digits,
        )
        assert moment.contains(4.25)
        assert moment.rad() < 10.0 ** (1 - digits)
    with pytest.raises(ValueError, match="envelope"):
        enclose(p.pdf_ball)


def test_an_enclosure_across_a_kink():
    found = enclose(laws.laplace().pdf_ball, -1, 2, digits=8)
    assert found.contains(1 - (math.exp(-1) + math.exp(-2)) / 2)
    assert found.rad() < 1e-6


@pytest.mark.parametrize("formula", [sp.log(X), sp.sqrt(X), X ** sp.Rational(1, 3), abs(X + 1)])
def test_a_ball_on_a_cut_has_no_finite_image(formula):
    assert not ball_function(formula)(acb(arb(-1, 0.1), arb(0, 0.1))).is_finite()


def height(envelope, x):
    size, degree, rate, start = (float(part) for part in vars(envelope).values())
    return size * (1 + abs(x)) ** degree * np.exp(-rate * (abs(x) - start) ** 2)


@pytest.mark.parametrize("order", range(5))
def test_envelopes_bound_a_shifted_mixture(order):
    p, shift = Density.mixture([1, 5, 1], [-2, 0, 1], [2, 0.3, 1]), 1.5
    x = np.r_[-1, 1][:, None] * np.linspace(3.5, 40, 400)
    for f, bound in ((p.pdf, p.pdf_envelope), (p.log_pdf, p.log_pdf_envelope)):
        assert np.all(np.abs(f(x - shift, order)) <= height(bound(order).shifted(shift), x))


def test_the_tail_bound_is_above_the_tail_and_near_it():
    envelope = Envelope(3, 4, 0.5, 2)
    tail = integral(lambda x: 3 * (1 + x) ** 4 * (-((x - 2) ** 2) / 2).exp(), 8, digits=10).ball
    assert tail < envelope.beyond(Fraction(8)) < tail * ball(1.1)


def spin():
    while True:
        try:
            sum(range(100))
        except Exception:
            continue


def test_the_time_limit_stops_a_stall_on_any_thread():
    assert within(0.05, spin) is None
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(within, 0.05, spin).result(timeout=60) is None


def test_time_limits_nest_and_pass_on_results_and_errors():
    assert within(0.05, within, 60, spin) is None
    assert within(60, lambda: (within(0.05, spin), 1)) == (None, 1)
    with pytest.raises(ZeroDivisionError):
        within(60, divmod, 1, 0)


@pytest.mark.parametrize(
    ("f", "limits", "exact"),
    [
        (lambda z: z.sqrt(), (1, 4), 14 / 3),
        (lambda z: (2 * z - z) ** 0.5, (1, 4), 14 / 3),
        (lambda z: (arb(1) + z).log(), (0, 3), 4 * math.log(4) - 3),
        (lambda z: abs(z), (-1, 2), 2.5),
        (lambda z: (5 * z).atan(), (0, 1), math.atan(5) - math.log(26) / 10),
        (lambda z: (laws.normal().log_pdf_ball(z, 1) * -1).sqrt(), (1, 4), 14 / 3),
        (lambda z: 2**z * z**2 / z**2, (1, 2), 2 / math.log(2)),
        (lambda z: 3, (1, 2), 3),
    ],
)
def test_an_enclosure_minds_the_cuts_for_its_integrand(f, limits, exact):
    found = enclose(f, *limits, digits=8)
    assert abs(float(found) - exact) <= float(found.rad()) + 1e-14 < 1e-6


@pytest.mark.parametrize(
    "f", [lambda z: z.real.sqrt(), lambda z: acb(z).sqrt() + 0 * z, lambda z: z.conjugate().sqrt()]
)
def test_what_is_not_seen_to_be_holomorphic_only_widens_an_enclosure(f):
    assert enclose(f, 1, 4, digits=2).contains(ball("14/3"))
