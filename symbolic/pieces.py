"""Split a formula at its kinks and jumps into elementary pieces."""

import itertools
import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp
from flint import arb

from symbvm.errors import InputError
from symbvm.symbolic.balls import DECIDING_BITS, FRACTION_BITS, Ball, Unresolved, ball, precision
from symbvm.symbolic.formulas.evaluation import (
    X,
    ball_function,
    batch_function,
    differentiate,
    float_function,
    log_abs,
)
from symbvm.symbolic.integration.growth import will_fall
from symbvm.symbolic.integration.landmarks import landmarks, touches_zero
from symbvm.symbolic.integration.mesh import End, Landmark, interior, mesh
from symbvm.symbolic.integration.roots import Scan, waves, zeros

MAX_PIECES = 64
_TAIL_OCTAVES = (*range(1, 7), 8, 12, 16, 32, 64, 256, 900)
SWITCHES = (sp.Abs, sp.sign, sp.Heaviside, sp.Max, sp.Min, sp.core.relational.Relational)


@dataclass(frozen=True)
class Piece:
    """An elementary formula on an interval."""

    lower: End
    upper: End
    formula: sp.Expr
    _compiled: dict[Hashable, Callable[[Any], Any]] = field(default_factory=dict, compare=False)

    @cached_property
    def landmarks(self) -> list[Landmark]:
        return landmarks(self.formula, self.lower, self.upper)

    def derivative(self, logarithm: bool, order: int) -> sp.Expr:
        if order == 0:
            return log_abs(self.formula) if logarithm else self.formula
        return differentiate(self.derivative(logarithm, order - 1))

    def on_ball(self, z: Ball, logarithm: bool, order: int) -> Ball:
        """A derivative of the formula, or of its logarithm."""
        key = logarithm, order
        if key not in self._compiled:
            self._compiled[key] = ball_function(self.derivative(*key))
        return self._compiled[key](z)

    def with_slopes(self, xs: list[Ball]) -> list[tuple[Ball, Ball]]:
        """The formula and its derivative, which share their steps."""
        if "slopes" not in self._compiled:
            self._compiled["slopes"] = batch_function(
                sp.Tuple(self.formula, differentiate(self.formula))
            )
        return self._compiled["slopes"](xs)

    def score_moment(self, xs: list[Ball], power: int) -> list[Ball]:
        """The formula times a power of its score."""
        if power not in self._compiled:
            score = self.derivative(True, 1) if power and self.formula != 0 else 1
            product = sp.Mul(self.formula, sp.Pow(score, power, evaluate=False), evaluate=False)
            self._compiled[power] = batch_function(self.formula if score == 1 else product)
        return self._compiled[power](xs)

    def mirrored(self) -> "Piece":
        return Piece(-self.upper, -self.lower, self.formula.xreplace({X: -X}))

    def on_floats(self, x: np.ndarray, logarithm: bool, order: int) -> np.ndarray:
        """The same in floats, but for the points at which they overflow, underflow or cancel."""
        if self.formula == 0:
            return np.full(x.shape, -np.inf if logarithm and not order else 0.0)
        values = float_function(self.derivative(logarithm, order), wary=True)(x)
        for bits in (160, 2200):  # the last is enough for the square of any float
            spoilt = ~np.isfinite(values) & np.isfinite(x)
            if not spoilt.any():
                break
            with precision(bits):
                exact = (self.on_ball(arb(t), logarithm, order) for t in x[spoilt].tolist())
                values[spoilt] = [_to_float(value) for value in exact]
        return values

    def require_nonnegative(self) -> None:
        """Test the sign at each landmark, between them, and along the tails."""
        points = mesh(self.lower, self.upper, self.landmarks)
        between = dict.fromkeys(itertools.starmap(interior, itertools.pairwise(points)))
        span = points[-1] - points[0]
        tails = [points[0] + side * span * 2**k for k in _TAIL_OCTAVES for side in (-1, 1)]
        for point in (*between, *points, *(mark.position for mark in self.landmarks), *tails):
            if not self.lower < point < self.upper:
                continue
            for bits in DECIDING_BITS:
                with precision(bits):
                    value = self.on_ball(ball(point), False, 0)
                # A landmark may be a pole. What the last precision cannot tell from 0 is 0.
                invalid = point in between and not value.is_finite()
                if value >= 0 or value < 0 or not (invalid or value.is_finite()):
                    break
            if invalid or value < 0:
                raise InputError(
                    f"The formula is {'not a real number' if invalid else 'negative'} at "
                    f"x = {float(point):.6g}. If the density is 0 there, give its support, or "
                    "multiply by a condition such as (abs(x) < 1)."
                )

    def meets(self, following: "Piece", order: int) -> bool:
        """Whether a derivative is continuous where this piece ends and the next begins.

        The gap across the join must vanish as it is approached. Floats crowd about 0, so there a
        late peak, such as a wide lognormal's, can be followed to any depth.
        """
        depths = [16**k for k in range(12)] if self.upper == 0 else [1]
        for depth, bits in itertools.product(depths, (FRACTION_BITS, 16 * FRACTION_BITS)):
            with precision(bits):
                if (closes := self._gap_closes(following, order, depth)) is not None:
                    return closes
        raise Unresolved(f"Cannot tell if the formula is smooth at x = {float(self.upper):.6g}.")

    def _gap_closes(self, following: "Piece", order: int, depth: int) -> bool | None:
        """None if rounding hides the answer, or if it lies nearer to the join than was tried."""
        join = ball(self.upper)
        steps = {k: arb(2) ** (-k * depth) for k in (125, 250, 500, 750, 1000)}
        left = {k: self.on_ball(join - step, False, order) for k, step in steps.items()}
        right = {k: following.on_ball(join + step, False, order) for k, step in steps.items()}
        sizes = {k: abs(left[k]) + abs(right[k]) for k in steps}
        if sizes[1000] > 2 * sizes[500]:
            if will_fall([sizes[k] for k in (125, 250, 500, 1000)]):
                return None
            if order > 0:
                return False
        gaps = {k: abs(left[k] - right[k]) for k in steps}
        a, b, c = gaps[500], gaps[750], gaps[1000]
        # A power as low as 0.001 does not halve the gap, but shrinks it geometrically.
        geometric = c < a and abs(a * c - b * b) < (a - b) * (a - b) / 10**6
        if geometric or c <= a / 2 or c <= sizes[1000] * arb(2) ** -600:
            return True
        if c > a / 2 and c.rel_accuracy_bits() > 60:
            return None if will_fall([gaps[k] for k in (125, 250, 500, 1000)]) else False
        return None

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"_compiled": {}}


def _to_float(value: Ball) -> float:
    known = value.rel_accuracy_bits() > 50 or value.rad() < 1e-320
    return float(value) if known else math.nan


def split(formula: sp.Expr, lower: End, upper: End) -> list[Piece]:
    """Pieces that cover the line, for a formula that is 0 outside (lower, upper)."""
    inside = list(itertools.islice(_resolve(formula, lower, upper), MAX_PIECES + 1))
    if len(inside) > MAX_PIECES:
        raise InputError(f"The formula has more than {MAX_PIECES} pieces.")
    padded = [Piece(-math.inf, lower, sp.S.Zero), *inside, Piece(upper, math.inf, sp.S.Zero)]
    pieces = []
    for part, group in itertools.groupby(padded, key=lambda piece: piece.formula):
        run = list(group)
        if run[0].lower < run[-1].upper:
            pieces += _cut_at_poles(Piece(run[0].lower, run[-1].upper, part))
    return pieces


def _resolve(formula: sp.Expr, lower: End, upper: End) -> Iterator[Piece]:
    """Replace the innermost abs, max or comparison by its branch on each interval, and repeat."""
    switches = (node for node in sp.postorder_traversal(formula) if isinstance(node, SWITCHES))
    switch = next((node for node in switches if node.has_free(X)), None)
    if switch is None:
        yield Piece(lower, upper, formula.replace(lambda node: node is sp.nan, lambda _: sp.S.Zero))
        return
    cuts: set[End] = {lower, upper}
    for gap in _gaps(switch):
        near = [mark.position for mark in landmarks(sp.log(gap, evaluate=False), lower, upper)]
        cuts.update(zeros(gap, Scan(lower, upper, near)))
    for start, stop in itertools.pairwise(sorted(cuts)):
        branch = _branch(switch, interior(start, stop))
        yield from _resolve(formula.xreplace({switch: branch}), start, stop)


def _gaps(switch: sp.Basic) -> Sequence[sp.Expr]:
    """The expressions whose signs choose the branch."""
    sides = switch.args[:1] if isinstance(switch, sp.Heaviside) else switch.args
    return [a - b for a, b in itertools.combinations(sides, 2)] or sides


def refuse_endless_waves(piece: Piece) -> None:
    """Waves that fade no faster than x^-8 are too many to integrate."""
    formula = piece.formula
    ends = [end for end in (piece.lower, piece.upper) if isinstance(end, float)]
    endless = [wave for wave in waves(formula) if wave.args[0].is_polynomial(X)]
    if not (endless and ends):
        return
    crest, trough = (
        ball_function(formula.xreplace(dict.fromkeys(endless, sp.Rational(k, 7)))) for k in (2, 3)
    )
    with precision(128):
        far = arb(2) ** 30_000  # beyond any scale that can be typed
        for x in (far if end > 0 else -far for end in ends):
            if abs(crest(2 * x) - trough(2 * x)) > abs(crest(x) - trough(x)) / 2**8:
                raise Unresolved("The formula oscillates for ever in a tail that falls slowly.")


def _branch(switch: sp.Basic, point: Fraction) -> sp.Basic:
    """The branch that holds at a point. Sides that no precision separates are taken to be equal."""
    for bits in DECIDING_BITS[1:]:
        with precision(bits):
            if all(ball_function(gap)(ball(point)) != 0 for gap in _gaps(switch)):
                break
    with precision(bits):
        values = {side: ball_function(side)(ball(point)).mid() for side in switch.args}
    first = switch.args[0]
    if isinstance(switch, sp.Max | sp.Min):
        return (max if isinstance(switch, sp.Max) else min)(values, key=values.__getitem__)
    other = values[switch.rhs] if switch.is_Relational else 0
    sign = sp.Integer(int(values[first] > other) - int(values[first] < other))
    if switch.is_Relational:
        return switch.func(sign, 0)
    return sign * first if isinstance(switch, sp.Abs) else switch.func(sign)


def _all_zeros(base: sp.Expr, piece: Piece) -> list[Fraction]:
    """Where it crosses 0, and where it only touches it, as cosh(x) - 1 does."""
    scan = Scan(piece.lower, piece.upper, [mark.position for mark in piece.landmarks])
    found = zeros(base, scan)
    singular = (x for x, _, smooth in piece.landmarks if not smooth and x not in found)
    if any(piece.lower < x < piece.upper and touches_zero(base, x) for x in singular):
        found += [x for x in zeros(differentiate(base), scan) if touches_zero(base, x)]
    return found


def _cut_at_poles(piece: Piece) -> list[Piece]:
    """Cut where a denominator, or what is under a root or a logarithm, is 0."""
    bases = {node.args[0] for node in piece.formula.atoms(sp.log)}
    bases |= {
        node.base
        for node in piece.formula.atoms(sp.Pow)
        if not (node.exp.is_Integer and node.exp > 0)
    }
    bases |= {sp.cos(node.args[0]) for node in piece.formula.atoms(sp.tan)}
    cuts = {cut for base in bases if base.has_free(X) for cut in _all_zeros(base, piece)}
    if not cuts:
        return [piece]
    ends = [piece.lower, *sorted(cuts), piece.upper]
    return [Piece(start, stop, piece.formula) for start, stop in itertools.pairwise(ends)]
