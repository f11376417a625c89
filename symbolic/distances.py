"""Distances between two densities. Each is good to about 10^-digits, however small it is."""

from collections.abc import Callable
from typing import Any

from flint import arb

from symbvm.symbolic.balls import Ball, bits_for, precision
from symbvm.symbolic.density import Density, Mixture
from symbvm.symbolic.estimate import Estimate
from symbvm.symbolic.information import is_covered
from symbvm.symbolic.integration.enclosure import enclose
from symbvm.symbolic.integration.quadrature import Divergent, integral, require_digits

Term = Callable[[Density, Density, Ball], Ball]


def hellinger(p: Any, q: Any, digits: int = 20) -> Estimate:
    """The Hellinger distance h, where h² = ∫(√p - √q)². It runs from 0 to √2."""
    affinity = _integral(_root_product, Density.of(p), Density.of(q), digits)
    with precision(bits_for(digits)):
        square = 2 - 2 * affinity
        return Estimate.of(square.sqrt() if square > 0 else arb(0, square.abs_upper().sqrt()))


def kullback_leibler(p: Any, q: Any, digits: int = 20) -> Estimate:
    """The divergence ∫ p log(p/q). If it is infinite, the note says why."""
    p, q = Density.of(p), Density.of(q)
    if not is_covered(p, q):
        return Estimate.infinite(1, f"{q.name} is 0 where {p.name} is not")
    try:
        # The added p keeps the integral from 0, where it could have no significant digits.
        total = _integral(lambda p, q, x: _log_ratio(p, q, x) + p.pdf_ball(x), p, q, digits)
    except Divergent as divergent:
        return Estimate.infinite(1, str(divergent))
    with precision(bits_for(digits)):
        return Estimate.of(total - 1)


def total_variation(p: Any, q: Any, digits: int = 12) -> Estimate:
    """The largest gap between the two probabilities of an event, ½∫|p - q|. It runs from 0 to 1."""
    overlap = _integral(
        lambda p, q, x: p.pdf_ball(x).min(q.pdf_ball(x)), Density.of(p), Density.of(q), digits
    )
    with precision(bits_for(digits)):
        return Estimate.of(1 - overlap)


def enclosed_hellinger_squared(p: Mixture, q: Mixture, digits: int = 7) -> Ball:
    """A ball that is proved to hold h²(p, q), of radius about 10^-digits."""
    tail = (p.pdf_envelope() * q.pdf_envelope()) ** 0.5
    return 2 - 2 * enclose(lambda x: _root_product(p, q, x), tail=tail, digits=digits)


def _root_product(p: Density, q: Density, x: Ball) -> Ball:
    if p.vanishes_on(x) or q.vanishes_on(x):
        return arb(0)
    return ((p.log_pdf_ball(x) + q.log_pdf_ball(x)) / 2).exp()


def _log_ratio(p: Density, q: Density, x: Ball) -> Ball:
    if p.vanishes_on(x):
        return arb(0)
    log_p = p.log_pdf_ball(x)
    return log_p.exp() * (log_p - q.log_pdf_ball(x))


def _integral(term: Term, p: Density, q: Density, digits: int) -> Ball:
    return integral(
        lambda x: term(p, q, x),
        *p.support,
        landmarks=p.landmarks + q.landmarks,
        digits=require_digits(digits),
        inexactness=p.inexactness + q.inexactness,
    ).ball
