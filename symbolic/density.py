"""A density on the line, from whatever describes it."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import sympy as sp

from symbvm.errors import InputError
from symbvm.symbolic import families
from symbvm.symbolic.balls import Number
from symbvm.symbolic.formulas.evaluation import X, exact
from symbvm.symbolic.formulas.parsing import parse
from symbvm.symbolic.from_values.interpolated import InterpolatedCurve
from symbvm.symbolic.integration.mesh import LINE, as_end
from symbvm.symbolic.mixture import MixtureCurve
from symbvm.symbolic.normalised import NormalisedCurve, Sampler, in_time
from symbvm.symbolic.pieces import Piece, refuse_endless_waves, split


class Density(NormalisedCurve):
    """A density, from a formula in x, a name such as "t(3)", a SymPy expression in one symbol, a
    continuous `scipy.stats` distribution, or a function.

    A formula is taken to be 0 outside `support`. It is divided by its mass, unless `normalised`
    vouches that the mass is exactly 1. `sampler(rng, size)` replaces the numerical inversion that
    `draw` would use. A function may have `breakpoints`, at its kinks, jumps and narrow peaks; with
    `log`, it gives the logarithm of the density.
    """

    def __new__(cls, source: Any = None, *_: Any, **__: Any) -> "Density":
        if cls is Density and _has_only_values(source):
            return super().__new__(Interpolated)
        return super().__new__(cls)

    def __init__(
        self,
        source: Any,
        *,
        support: tuple[Number, Number] = LINE,
        breakpoints: Sequence[Number] = (),
        log: bool = False,
        name: str = "",
        normalised: bool = False,
        sampler: Sampler | None = None,
    ) -> None:
        if log or len(breakpoints):
            raise InputError("`breakpoints` and `log` are for a function; a formula needs neither.")
        self._given, natural, label = _read(source)
        lower, upper = map(as_end, support)
        own = tuple(map(as_end, natural or LINE))
        self._limits = max(lower, own[0]), min(upper, own[1])
        if not self._limits[0] < self._limits[1]:
            raise InputError(f"The support {support} is empty.")
        self.name, self._sampler = name or label, sampler
        self._normalised = normalised or (natural is not None and self._limits == own)
        self._masses = {}
        if not self._normalised:
            in_time(self.name, self._require_density)

    def _require_density(self) -> None:
        for piece in self.pieces:
            piece.require_nonnegative()
        self._require_mass()

    @staticmethod
    def of(source: Any) -> "Density":
        """`source` itself if it is a density, and otherwise the density that it describes."""
        return source if isinstance(source, Density) else Density(source)

    @staticmethod
    def mixture(
        weights: Sequence[Number],
        locations: Sequence[Number],
        scales: Sequence[Number] | Number = 1,
        *,
        symmetrised: bool = False,
        name: str = "",
    ) -> "Mixture":
        """The normal mixture Σ w N(z, s²), or if `symmetrised`, Σ w [N(z, s²) + N(-z, s²)] / 2."""
        return Mixture(weights, locations, scales, symmetrised=symmetrised, name=name)

    def __repr__(self) -> str:
        return f"Density({self.name!r})"

    @cached_property
    def formula(self) -> sp.Expr:
        """The density as a SymPy expression in `symbolic.X`."""
        lower, upper = self._limits
        inside = sp.And(sp.S(lower) < X, sp.S(upper) > X)
        formula = sp.Piecewise((self._given, inside), (0, True))
        return (
            formula if self.mass().ball.contains(1) else formula / sp.Float(self.mass().value, 30)
        )

    @cached_property
    def pieces(self) -> list[Piece]:
        pieces = split(self._given, *self._limits)
        for piece in pieces:
            refuse_endless_waves(piece)
        return pieces


class Mixture(MixtureCurve, Density):
    """The `Density` that `Density.mixture` returns."""


class Interpolated(InterpolatedCurve, Density):
    """The `Density` of a function, or of a SciPy distribution that has no formula here."""


def _has_only_values(source: Any) -> bool:
    if families.is_distribution(source):
        return families.from_scipy(source) is None
    return callable(source) and not isinstance(source, sp.Basic | type)


def _read(source: Any) -> tuple[sp.Expr, tuple[Number, Number] | None, str]:
    """The formula in x; its support, if it is a named family's and so has mass 1; and a name."""
    if isinstance(source, str):
        formula, support = families.named(source) or (parse(source), None)
        return formula, support, source
    if isinstance(source, sp.Expr):
        if len(source.free_symbols) > 1:
            names = ", ".join(sorted(map(str, source.free_symbols)))
            raise InputError(f"A density has one variable, but this has {names}.")
        return exact(source).xreplace(dict.fromkeys(source.free_symbols, X)), None, str(source)
    if member := families.from_scipy(source):
        return *member, families.label(source)
    raise InputError(
        "A density is a formula in x, a name, a SymPy expression, a function or a distribution "
        f"such as scipy.stats.t(3), not a {type(source).__name__}."
    )
