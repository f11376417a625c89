"""The named error laws of the texts and of the controls, each built on first use."""

from fractions import Fraction
from functools import cache

import sympy as sp

from symbvm.symbolic import Density, Mixture, rational
from symbvm.symbolic.balls import Number


@cache
def normal(scale: Number = 1, location: Number = 0) -> Mixture:
    return Density.mixture([1], [location], scale, name=f"N({location}, {scale}²)")


@cache
def t(nu: Number) -> Density:
    """Student's law; t(1) is Cauchy's."""
    degrees = float(rational(nu))
    return Density(f"t({nu})", sampler=lambda rng, size: rng.standard_t(degrees, size))


@cache
def logistic() -> Density:
    return Density("logistic", sampler=lambda rng, size: rng.logistic(size=size))


@cache
def laplace() -> Density:
    return Density("Laplace", sampler=lambda rng, size: rng.laplace(size=size))


@cache
def uniform(half_width: Number = 3) -> Density:
    reach = rational(half_width)
    return Density(
        sp.S(1 / (2 * reach)),
        support=(-reach, reach),
        name=f"uniform(-{half_width}, {half_width})",
        normalised=True,
        sampler=lambda rng, size: rng.uniform(-float(reach), float(reach), size),
    )


@cache
def gumbel() -> Density:
    """Skewed to the right, with its mode at 0."""
    return Density("Gumbel", sampler=lambda rng, size: rng.gumbel(size=size))


@cache
def e4() -> Mixture:
    """The paper's mixture with two modes, E8 in the thesis."""
    return Density.mixture([2, 4, 3, 1], [0, 1.5, 2.5, 3.5], symmetrised=True, name="E4")


@cache
def e5() -> Mixture:
    """The paper's mixture with three modes, E9 in the thesis."""
    return Density.mixture([1, 3, 2, 4], [0, 1, 2, 4], symmetrised=True, name="E5")


@cache
def two_modes(location: Number, scale: Number = 1) -> Mixture:
    """Half of N(location, scale²), and half of its mirror image."""
    name = f"½N(±{location}, {scale}²)"
    return Density.mixture([1], [location], scale, symmetrised=True, name=name)


@cache
def contaminated() -> Mixture:
    """Tukey's model of occasional gross errors."""
    return Density.mixture([9, 1], [0, 0], [1, 5], name="0.9 N(0, 1) + 0.1 N(0, 5²)")


@cache
def skewed() -> Mixture:
    """A mixture with mean 0 that is not symmetric."""
    return Density.mixture([2, 1], [Fraction(-3, 4), Fraction(3, 2)], name="⅔N(-¾, 1) + ⅓N(1½, 1)")
