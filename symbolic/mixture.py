"""Finite normal mixtures with exact parameters."""

import math
from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from flint import arb, ctx
from numpy.typing import ArrayLike

from symbvm.errors import InputError
from symbvm.symbolic import balls
from symbvm.symbolic.balls import Ball, Number, ball, rational
from symbvm.symbolic.curve import in_blocks
from symbvm.symbolic.formulas.evaluation import X
from symbvm.symbolic.integration.enclosure import Envelope
from symbvm.symbolic.integration.mesh import LINE, Landmark
from symbvm.symbolic.integration.quadrature import Batch
from symbvm.symbolic.normalised import NormalisedCurve, Shape
from symbvm.symbolic.pieces import Piece


class _Frame(NamedTuple):
    """The mixture as seen from one component, in t = x - location.

    That component's logarithm is `height + curve t^2`. Each row (a, b, c) of
    `others` gives another's, less this one's, as (a t + b) t + c.
    """

    location: Ball
    height: Ball
    curve: Ball
    others: list[tuple[Ball, ...]]


class MixtureCurve(NormalisedCurve):
    """Σ w N(z, s²). The weights are scaled to sum to 1, and equal components are merged.

    `weights`, `locations` and `scales` are fractions. They list mirror images too.
    """

    def __init__(
        self,
        weights: Sequence[Number],
        locations: Sequence[Number],
        scales: Sequence[Number] | Number = 1,
        *,
        symmetrised: bool = False,
        name: str = "",
    ) -> None:
        scales = scales if np.ndim(scales) else [scales] * len(weights)
        if not len(weights) == len(locations) == len(scales):
            raise InputError("A mixture needs as many locations and scales as weights.")
        merged: dict[tuple[Fraction, Fraction], Fraction] = defaultdict(Fraction)
        for w, z, s in (map(rational, row) for row in zip(weights, locations, scales, strict=True)):
            if w < 0 or s <= 0:
                raise InputError("A mixture needs weights of at least 0 and scales above 0.")
            for location in (z, -z) if symmetrised else (z,):
                merged[location, s] += w
        total = sum(merged.values())
        if not total:
            raise InputError("A mixture needs a positive weight.")
        rows = [(w / total, z, s) for (z, s), w in sorted(merged.items()) if w]
        self.weights, self.locations, self.scales = zip(*rows, strict=True)
        self._floats = np.array(rows, dtype=float).T
        self._log_heights = [(math.log(w / s), float(z), float(s)) for w, z, s in rows]
        self._far = 1e6 * float(self._furthest + max(self.scales))
        self._frames: dict[tuple[int, int], _Frame] = {}
        self.name = name or " + ".join(
            f"{w:.4g} N({z:.4g}, {s:.4g}²)" for w, z, s in self._floats.T
        )
        self._normalised = True

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_frames": {}}

    @cached_property
    def formula(self) -> sp.Expr:
        rows = zip(self.weights, self.locations, self.scales, strict=True)
        terms = (sp.S(w / s) * sp.exp(-((X - z) ** 2) / sp.S(2 * s * s)) for w, z, s in rows)
        return sp.Add(*terms) / sp.sqrt(2 * sp.pi)

    @cached_property
    def pieces(self) -> list[Piece]:
        return [Piece(*LINE, self.formula)]

    @cached_property
    def landmarks(self) -> tuple[Landmark, ...]:
        return tuple(Landmark(z, s, True) for z, s in zip(self.locations, self.scales, strict=True))

    @cached_property
    def centre(self) -> Fraction | None:
        rows = set(zip(self.weights, self.locations, self.scales, strict=True))
        mean = sum((w * z for w, z, _ in rows), Fraction(0))
        return mean if rows == {(w, 2 * mean - z, s) for w, z, s in rows} else None

    @cached_property
    def is_even(self) -> bool:
        return self.centre == 0

    def with_slopes(self, xs: list[Ball]) -> list[tuple[Ball, Ball]]:
        values, half_slopes = [arb(0)] * len(xs), [arb(0)] * len(xs)
        for w, z, s in zip(self.weights, self.locations, self.scales, strict=True):
            location, bend = ball(z), ball(-(s**-2) / 2)
            height = ball(w / s) / (2 * arb.pi()).sqrt()
            for i, x in enumerate(xs):
                t = x - location
                half_slope = bend * t
                term = height * (half_slope * t).exp()
                values[i] += term
                half_slopes[i] += term * half_slope
        return [(value, 2 * half) for value, half in zip(values, half_slopes, strict=True)]

    def _score_moment_integrand(self, power: int) -> Batch:
        return lambda xs: [p * balls.power(d / p, power) for p, d in self.with_slopes(xs)]

    def draw(self, rng: np.random.Generator, size: Shape) -> np.ndarray:
        weights, locations, scales = self._floats
        which = np.searchsorted(np.cumsum(weights[:-1]), rng.random(size))
        return locations[which] + scales[which] * rng.standard_normal(size)

    def _on_floats(self, x: ArrayLike, logarithm: bool, order: int) -> np.ndarray:
        return in_blocks(self._on_block, np.asarray(x, dtype=float), logarithm, order)

    @np.errstate(all="ignore")
    def _on_block(self, points: np.ndarray, logarithm: bool, order: int) -> np.ndarray:
        weights, locations, scales = self._floats.reshape(3, -1, *[1] * points.ndim)
        z = (points - locations) / scales
        exponents = np.log(weights / scales / math.sqrt(2 * math.pi)) - z * z / 2
        top = exponents.max(axis=0, initial=np.finfo(float).min)
        shares = np.exp(exponents - top)
        if not logarithm:
            factor = _normal_factors(-z / scales, scales**-2, order)[-1]
            return np.exp(top) * (shares * factor).sum(axis=0)
        total = shares.sum(axis=0)
        if not order:
            return top + np.log(total)
        shares /= total
        slope = (shares * -z / scales).sum(axis=0)
        if order == 1:
            return slope
        # Taking out the slope changes no higher derivative, and spares them cancellation.
        factors = _normal_factors(-z / scales - slope, scales**-2, order)
        return _cumulant([(shares * factor).sum(axis=0) for factor in factors])

    def shape_ball(self, z: Ball, logarithm: bool, order: int) -> Ball:
        """Computed relative to the largest component, which keeps a wide ball's image narrow."""
        frame = self._frame(float(balls.parts(z)[0]))
        t = z - frame.location
        terms = [((a * t + b) * t + c).exp() for a, b, c in frame.others]
        total = sum(terms, arb(1))
        own = frame.height + frame.curve * t * t
        if not order:
            return own + balls.log(total) if logarithm else own.exp() * total
        if not logarithm:
            slope, bend = 2 * frame.curve * t, -2 * frame.curve
            value = _normal_factors(slope, bend, order)[-1]
            for term, (a, b, _) in zip(terms, frame.others, strict=True):
                value += term * _normal_factors(slope + 2 * a * t + b, bend - 2 * a, order)[-1]
            return own.exp() * value
        sums = [arb(0)] * (order + 1)
        for term, (a, b, _) in zip(terms, frame.others, strict=True):
            factors = _normal_factors(2 * a * t + b, -2 * a, order)
            for k in range(1, order + 1):
                sums[k] += term * factors[k]
        rest = _cumulant([1, *(part / total for part in sums[1:])])
        return rest + (2 * frame.curve * t if order == 1 else 2 * frame.curve if order == 2 else 0)

    def _frame(self, x: float) -> _Frame:
        x = min(max(x, -self._far), self._far)  # beyond, floats cannot rank the components
        heights = [h - (x - z) / s * (x - z) / s / 2 for h, z, s in self._log_heights]
        key = heights.index(max(heights)), ctx.prec
        if key not in self._frames:
            rows = list(zip(self.weights, self.locations, self.scales, strict=True))
            w0, z0, s0 = rows.pop(key[0])
            others = [
                (
                    ball((s0**-2 - s**-2) / 2),
                    ball((z - z0) / s**2),
                    ball(w * s0 / (w0 * s)).log() - ball(((z - z0) / s) ** 2 / 2),
                )
                for w, z, s in rows
            ]
            height = (ball(w0 / s0) / (2 * arb.pi()).sqrt()).log()
            self._frames[key] = _Frame(ball(z0), height, ball(-(s0**-2) / 2), others)
        return self._frames[key]

    def pdf_envelope(self, order: int = 0) -> Envelope:
        """A bound on the density or its derivative, for the tails of `enclose`."""
        gaussian = Envelope(1 / min(self.scales), 0, max(self.scales) ** -2 / 2, self._furthest)
        return gaussian * self._ratio_envelope(order)

    def log_pdf_envelope(self, order: int = 0) -> Envelope:
        """A polynomial bound on the log-density or its derivative, for the tails of `enclose`."""
        if order:
            return _cumulant([self._ratio_envelope(k) for k in range(order + 1)])
        # The density lies between its smallest and its largest component.
        heights = sum(abs(ball(s).log()) + 1 for s in (min(self.scales), max(self.scales)))
        return Envelope(heights + ball((1 + self._furthest) ** 2 / min(self.scales) ** 2 / 2), 2)

    @property
    def _furthest(self) -> Fraction:
        return max(map(abs, self.locations))

    def _ratio_envelope(self, order: int) -> Envelope:
        """A bound on p^(k) / p, from |He_k(u)| <= (|u| + k)^k for the Hermite polynomials."""
        scale = min(self.scales)
        return Envelope((((1 + self._furthest) / scale + order) / scale) ** order, order)


def _normal_factors(slope: Any, bend: Any, order: int) -> list[Any]:
    """g^(k) / g for k = 0, ..., order, where (log g)' = slope and (log g)'' = -bend is constant."""
    factors = [1, slope]
    for k in range(1, order):
        factors.append(slope * factors[k] - k * bend * factors[k - 1])
    return factors[: order + 1]


def _cumulant(ratios: list[Any]) -> Any:
    """The last derivative of log p, from p^(k) / p for k = 0, 1, ..."""
    found = [0]
    for n in range(1, len(ratios)):
        lower = sum(math.comb(n - 1, k - 1) * found[k] * ratios[n - k] for k in range(1, n))
        found.append(ratios[n] - lower)
    return found[-1]
