"""Distances between densities, as the texts define them.

The squared Hellinger distance is h² = ∫(√p - √q)², without a factor 1/2. The total variation
distance is d_V = ∫|p - q|. The Kullback-Leibler divergence is K = ∫p log(p/q). The enclosures
are rigorous, for normal mixtures. A `Grid` gives h² and K in floats.
"""

from symbvm.symbolic import Mixture, X, ball, ball_function, enclose, rational
from symbvm.symbolic.balls import Ball, Number

DIGITS = 7


def shifted(p: Mixture, distance: Number) -> Mixture:
    """The law of X + `distance`."""
    locations = [location + rational(distance) for location in p.locations]
    return Mixture(p.weights, locations, p.scales, name=f"{p.name} shifted by {distance}")


def symmetrised(p: Mixture) -> Mixture:
    """The average of p and its mirror image."""
    name = f"{p.name}, symmetrised"
    return Mixture(p.weights, p.locations, p.scales, symmetrised=True, name=name)


def hellinger_squared(p: Mixture, q: Mixture, digits: int = DIGITS) -> Ball:
    """A ball that holds h²(p, q), of radius about 10^-digits."""
    affinity = enclose(
        lambda x: ((p.log_pdf_ball(x) + q.log_pdf_ball(x)) / 2).exp(),
        tail=(p.pdf_envelope() * q.pdf_envelope()) ** 0.5,
        digits=digits,
    )
    return 2 - 2 * affinity


def kullback_leibler(p: Mixture, q: Mixture, digits: int = DIGITS) -> Ball:
    """A ball that holds K(p, q), the expectation under p of log(p/q)."""

    def integrand(x: Ball) -> Ball:
        log_p = p.log_pdf_ball(x)
        return log_p.exp() * (log_p - q.log_pdf_ball(x))

    tail = p.pdf_envelope() * (p.log_pdf_envelope() + q.log_pdf_envelope())
    return enclose(integrand, tail=tail, digits=digits)


def total_variation(p: Mixture, q: Mixture, digits: int = 4) -> Ball:
    """A ball that holds d_V(p, q). Each digit costs more bisections where the densities cross."""
    if (p.weights, p.locations, p.scales) == (q.weights, q.locations, q.scales):
        return ball(0)
    size = ball_function(abs(X))
    tail = p.pdf_envelope() + q.pdf_envelope()
    return enclose(lambda x: size(p.pdf_ball(x) - q.pdf_ball(x)), tail=tail, digits=digits)
