"""The distances between densities, in the words that the cards use for them."""

from symbvm.symbolic import Mixture, rational
from symbvm.symbolic.balls import Number

HELLINGER = r"$h$ is the Hellinger distance, with $h^2 = \int (\sqrt{p} - \sqrt{q})^2$."
TOTAL_VARIATION = r"$d_V = \int |p - q|$ is the total variation distance."
KULLBACK_LEIBLER = r"$K(p, q) = \int p \log(p/q)$ is the Kullback-Leibler divergence."


def shifted(p: Mixture, distance: Number) -> Mixture:
    """The law of X + `distance`."""
    locations = [location + rational(distance) for location in p.locations]
    return Mixture(p.weights, locations, p.scales, name=f"{p.name} shifted by {distance}")
