"""A density that is known only through its values: a function, or a SciPy distribution."""

import copy
import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import Any, NoReturn

import mpmath
import numpy as np
from flint import arb

from symbvm.errors import InputError
from symbvm.symbolic import balls, families
from symbvm.symbolic.balls import Ball, Number, Unresolved, ball, precision, rational
from symbvm.symbolic.estimate import Estimate
from symbvm.symbolic.from_values.chebyshev_pieces import Accuracy, ChebyshevPiece, cover
from symbvm.symbolic.from_values.mass_search import MassSearch, log_of, simplest
from symbvm.symbolic.integration.mesh import LINE, Landmark, as_end
from symbvm.symbolic.integration.quadrature import Batch
from symbvm.symbolic.normalised import NormalisedCurve, Sampler, in_time
from symbvm.symbolic.pieces import Piece

_ATTEMPTS = (
    Accuracy(1e-12, 150),
    Accuracy(1e-10, 60),
    Accuracy(1e-9, 13, 18),
    Accuracy(1e-7, 13, 12),
)
_CAUTION = 10  # times the difference between two fits


class InterpolatedCurve(NormalisedCurve):
    """Two fits are made. Their difference sets `inexactness`, which enters every error."""

    is_analytic = False
    is_even = False
    _breaks: set[Fraction]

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
        lower, upper = (float(as_end(end)) for end in support)
        function = source
        hints: list[float] = []
        if is_distribution := families.is_distribution(source):
            function, own, hints = families.values_of(source)
            normalised |= lower <= own[0] and own[1] <= upper
            lower, upper = max(lower, own[0]), min(upper, own[1])
        if not lower < upper:
            raise InputError(f"The support {support} is empty.")
        label = families.label(source) if is_distribution else getattr(source, "__name__", "")
        self.name = name or (label if "<" not in label else "") or "the function"
        self._sampler, self._normalised, self._masses = sampler, False, {}
        breaks = [float(rational(point)) for point in breakpoints]
        values = log_of(function, log or is_distribution)
        with warnings.catch_warnings(action="ignore"):  # of overflow, far out in the tails
            in_time(
                self.name, lambda: self._build(MassSearch(values, (lower, upper), breaks, hints))
            )
        if normalised and not self.mass().ball.contains(1):
            raise Unresolved(
                f"{self.name} should have mass 1, but {float(self.mass()):.9g} was found. "
                "Give a breakpoint at each narrow peak."
            )

    def _build(self, search: MassSearch) -> None:
        self._middle, self._scale = rational(search.centre), Fraction(search.scale)
        for accuracy in _ATTEMPTS:
            rougher = Accuracy(accuracy.misfit, 0.75 * accuracy.depth, accuracy.octaves - 3, 15)
            try:
                fits = cover(search, accuracy), cover(search, rougher)
                break
            except Unresolved:
                if accuracy is _ATTEMPTS[-1]:
                    raise
        self.inexactness = 1000 * accuracy.misfit
        self._twin = copy.copy(self)
        for density, (pieces, breaks) in zip((self, self._twin), fits, strict=True):
            density.pieces, density._breaks = pieces, set(map(rational, breaks))
            density._masses = {}
            density._require_mass()
        changes = (
            self._change(NormalisedCurve.mass),
            self._change(lambda p: NormalisedCurve.information(p, 12)),
        )
        self.inexactness += _CAUTION * max(changes)
        if self.inexactness > 0.05:
            raise Unresolved(f"The values of {self.name} do not fix its mass and its information.")
        self._masses = {}
        self.centre = self._centre_of(search)

    def _change(self, quantity: Callable[[NormalisedCurve], Estimate]) -> float:
        ours, theirs = (quantity(density).value for density in (self, self._twin))
        return 0.0 if ours == theirs else float(abs(1 - min(ours, theirs) / max(ours, theirs)))

    def _centre_of(self, search: MassSearch) -> Fraction | None:
        """Symmetry is tested on the function itself, to within the inexactness."""
        centre = simplest(float(self._balance_point()), search.scale * self.inexactness / 100)
        with np.errstate(all="ignore"):
            mirrored = 2 * centre - search.points
            inside = (search.support[0] < mirrored) & (mirrored < search.support[1])
            logs = np.full((2, mirrored.size), -np.inf)
            logs[0], logs[1, inside] = search.logs, search.log(mirrored[inside])
            ours, theirs = np.exp(logs - search.level) * np.gradient(search.points)
        lopsided = np.nansum(np.abs(ours - theirs)) > self.inexactness * np.nansum(ours)
        return None if lopsided else rational(centre)

    @property
    def formula(self) -> NoReturn:
        raise InputError(f"{self.name} is known by its values, and has no formula.")

    @cached_property
    def landmarks(self) -> tuple[Landmark, ...]:
        peaks = [
            mark
            for piece in self.pieces
            if isinstance(piece, ChebyshevPiece)
            for mark in piece.landmarks
        ]
        return (Landmark(self._middle, self._scale), *map(Landmark, self._breaks), *peaks)

    @cached_property
    def _joins(self) -> list[tuple[Piece, Piece]]:
        """Elsewhere a power law takes over from a polynomial, and the function is smooth."""
        return [
            (left, right)
            for left, right in zip(self.pieces, self.pieces[1:], strict=False)
            if left.upper in self._breaks
            or (isinstance(left, ChebyshevPiece) and isinstance(right, ChebyshevPiece))
        ]

    def _meet(self, left: Piece, right: Piece, order: int) -> bool:
        if order > 1:
            return False
        with precision(2048):
            join, step = ball(left.upper), ball(self._scale) * arb(2) ** -1000
            sides = (left, join - step), (right, join + step)
            a, b = (piece.on_ball(x, False, order) for piece, x in sides)
            height = (
                left.on_ball(join - step, False, 0) + self.mass().ball / ball(self._scale) / 1e9
            )
            size = abs(a) + abs(b) + height / ball(self._scale) ** order
            return bool(abs(a - b) < size * (1e-3 if order else 1e-6))

    def _score_moment_integrand(self, power: int) -> Batch:
        def at(x: Ball) -> Ball:
            value = self.shape_ball(x, False, 0)
            if value.is_zero() or not power:
                return value
            return value * balls.power(self.shape_ball(x, True, 1), power)

        return lambda xs: list(map(at, xs))

    def information(self, digits: int = 30) -> Estimate:
        found = super().information(digits)
        return replace(found, note=found.note or "from the function's values")

    def variance(self, digits: int = 30) -> Estimate:
        """It may lean on the continued tails far more than the mass does."""
        found, change = (
            super().variance(digits),
            self._change(lambda p: NormalisedCurve.variance(p, 12)),
        )
        if _CAUTION * change > 0.5:
            raise Unresolved(f"The values of {self.name} do not fix its variance.")
        if not mpmath.isfinite(found.value):
            return found
        return replace(found, error=found.error + _CAUTION * change * found.value)

    @property
    def notes(self) -> list[str]:
        digits = math.floor(-math.log10(self.inexactness) + 0.1)
        return [
            f"The density is known by its values, so results have at most {digits} digits. "
            "A narrow peak far from every breakpoint would be missed.",
            *super().notes,
        ]
