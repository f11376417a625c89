"""The law of one covariate, as nodes and probabilities that suit the scores of a model.

The scores are cut into slices, on which the other covariates are held at a few typical values. The
adaptive integral of their squares finds the kinks, the narrow features and the tails that matter,
or finds that a score has no variance. Its panels then carry a Gauss-Legendre rule of any order.
"""

import ast
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy
import sympy as sp

from symbvm.errors import InputError
from symbvm.symbolic.balls import Ball, Unresolved, power, rational
from symbvm.symbolic.curve import Curve
from symbvm.symbolic.density import Density
from symbvm.symbolic.families import is_discrete, label
from symbvm.symbolic.formulas.columns import on_columns
from symbvm.symbolic.formulas.evaluation import X
from symbvm.symbolic.formulas.parsing import parse
from symbvm.symbolic.integration.landmarks import calm_landmarks
from symbvm.symbolic.integration.mesh import Landmark
from symbvm.symbolic.integration.quadrature import Stretch, adapted_stretches
from symbvm.symbolic.pieces import Piece, split

MAX_VALUES = 100_000  # of a discrete law
_NEGLIGIBLE = 1e-16  # a share of the slices' squares
_DISCRETE = {"bernoulli": "bernoulli", "binomial": "binom", "binom": "binom", "poisson": "poisson"}


class Nodes(NamedTuple):
    """Values with probabilities. The `remote` ones should not matter, and are there to test it."""

    values: np.ndarray
    weights: np.ndarray
    remote: np.ndarray

    def quantile(self, level: float) -> float:
        order = self.values.argsort()
        return float(self.values[order][np.searchsorted(self.weights[order].cumsum(), level)])

    def importance(self, slices: Sequence[sp.Expr]) -> np.ndarray:
        """Each node's share of the probability, averaged with its share of each slice's square."""
        roots = (on_columns(f, {X: self.values}, len(self.values)) for f in slices)
        with np.errstate(all="ignore"):
            squares = [self.weights, *((np.sqrt(self.weights) * root) ** 2 for root in roots)]
            return np.mean([s / s.sum() for s in squares if 0 < s.sum() < np.inf], axis=0)


@dataclass(frozen=True)
class Discrete:
    name: str
    atoms: Nodes
    relative_error = 1e-13
    detail = 1.0

    def suited_to(self, slices: Sequence[sp.Expr]) -> "Discrete":
        """An endless law keeps the values that matter."""
        if not self.atoms.remote.any():
            return self
        importance = self.atoms.importance(slices)
        values, weights, remote = (part[importance > _NEGLIGIBLE**1.5] for part in self.atoms)
        remote = remote | (importance[importance > _NEGLIGIBLE**1.5] < _NEGLIGIBLE)
        return replace(self, atoms=Nodes(values, weights, remote))

    def require_variance(self, _: sp.Expr) -> None:
        """A sum that does not converge shows in the weight of the remote values."""

    def nodes(self, order: int, panels: float = 1) -> Nodes:
        return self.atoms


@dataclass(frozen=True)
class Continuous:
    density: Density
    stretches: Sequence[Stretch] = ()
    relative_error: float = 0.0
    detail: float = 1.0  # grows with the number of panels that the scores need beyond the law's own

    @property
    def name(self) -> str:
        return self.density.name

    @cached_property
    def _slices(self) -> dict[sp.Expr, tuple["_Slice", Ball]]:
        return {}

    def require_variance(self, formula: sp.Expr) -> None:
        """Raise `Divergent` if the slice has an infinite mean square."""
        if formula not in self._slices:
            curve = _Slice(formula, self.density)
            size = self.density.expectation(curve.square, landmarks=curve.landmarks, digits=1)
            self._slices[formula] = curve, size.ball.mid()

    def suited_to(self, slices: Sequence[sp.Expr]) -> "Continuous":
        """The slices must have passed `require_variance`."""
        law = self.density
        sized = [self._slices[f] for f in slices if self._slices[f][1] > 0]
        marks = [*law.landmarks, *(mark for curve, _ in sized for mark in curve.landmarks)]

        def pilot(x: Ball) -> Ball:
            weight = law.pdf_ball(x)
            squares = (curve.square(x) / size for curve, size in sized)
            return weight if weight.is_zero() else weight * (1 + sum(squares))

        try:
            total, stretches = adapted_stretches(pilot, *law.support, marks, 9, law.inexactness)
        except Unresolved:  # as for a wave in a heavy tail
            total, stretches = adapted_stretches(pilot, *law.support, marks, 4, law.inexactness)
        detail = max(1, (1 + len(stretches) / len(self.stretches or stretches)) / 2)
        suited = replace(self, stretches=stretches, detail=detail)
        # Floats lose what lies too near a singular end, or too far out.
        values, weights, _ = suited.nodes(32)
        found = weights.sum()
        for curve, size in sized:
            root = np.sqrt(weights) * on_columns(curve.formula, {X: values}, len(values))
            found += np.sum((root / float(size.sqrt())) ** 2)
        return replace(suited, relative_error=4 * (abs(found - float(total)) + float(total.error)))

    def nodes(self, order: int, panels: float = 1) -> Nodes:
        """A rule of this `order` on each of at least so many `panels`."""
        total = sum(stretch.size for stretch in self.stretches)
        remote = [stretch.size < _NEGLIGIBLE * total for stretch in self.stretches]
        parts = math.ceil(panels / remote.count(False))
        rules = [
            stretch.rule(3, 1) if far else stretch.rule(order, parts)
            for stretch, far in zip(self.stretches, remote, strict=True)
        ]
        values, widths = map(np.concatenate, zip(*rules, strict=True))
        flags = np.repeat(remote, [len(rule[0]) for rule in rules])
        lower, upper = map(float, self.density.support)
        inside = (lower < values) & (values < upper) & np.isfinite(widths)
        weights = np.zeros(len(values))
        weights[inside] = widths[inside] * self.density.pdf(values[inside])
        kept = (weights > 1e-280) & (weights < np.inf)
        return Nodes(values[kept], weights[kept], flags[kept])


Covariate = Discrete | Continuous


class _Slice(Curve):
    """A formula in one covariate, on the support of its `law`."""

    def __init__(self, formula: sp.Expr, law: Density) -> None:
        self.name, self.formula, self._law = str(formula), formula, law

    @cached_property
    def pieces(self) -> list[Piece]:
        return split(self.formula, *self._law.support)

    @cached_property
    def landmarks(self) -> tuple[Landmark, ...]:
        """Its kinks and narrow features. Subdivision finds the broad ones, with fewer panels."""
        law = self._law
        marks = (m for p in self.pieces for m in calm_landmarks(p.formula, p.lower, p.upper))
        return tuple(
            mark
            for mark in marks
            if not mark.smooth or 8 * mark.width < law.finest + abs(mark.position - law.anchor)
        )

    def square(self, x: Ball) -> Ball:
        return power(self.shape_ball(x, False, 0), 2)


def read_covariate(source: Any) -> Covariate:
    """A density, a discrete distribution, a list of equally likely values, or a mapping from the
    values to their probabilities."""
    if isinstance(source, str):
        source = _typed_discrete(source.strip())
    if isinstance(source, Mapping):
        return _discrete(list(source), list(source.values()))
    if is_discrete(source):
        return _from_scipy(source)
    if hasattr(source, "__len__") and not isinstance(source, str):
        return _discrete(list(source), [1 / max(len(source), 1)] * len(source))
    return Continuous(Density.of(source)).suited_to([])


def _typed_discrete(text: str) -> Any:
    """What the text stands for, if that is a discrete law; otherwise the text."""
    if text.startswith(("[", "{")):
        try:
            return ast.literal_eval(text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            raise InputError("Write values as [0, 1, 2], or as {0: 0.3, 1: 0.7}.") from None
    match = re.fullmatch(r"(\w+) ?(?:\((.*)\))?", text.lower())
    if not match or match[1] not in _DISCRETE:
        return text
    family = getattr(scipy.stats, _DISCRETE[match[1]])
    shapes = match[2].split(",") if match[2] else []
    if len(shapes) != family.numargs:
        raise InputError(f"{match[1]} takes {family.shapes}.")
    return family(*(float(rational(parse(shape, {}))) for shape in shapes))


def _from_scipy(distribution: Any) -> Discrete:
    try:
        middle = float(distribution.median())
    except TypeError:
        raise InputError("Give the distribution one value for each parameter.") from None
    if not math.isfinite(middle):
        raise InputError(f"The parameters of {label(distribution)} are not valid.")
    values = getattr(distribution, "xk", middle + np.arange(-5000, 5001))
    weights = distribution.pmf(values)
    lower, upper = distribution.support()
    edges = (values > lower) & (values == values.min()) | (values < upper) & (
        values == values.max()
    )
    if np.any(weights[edges] > 1e-250):
        raise InputError(f"{label(distribution)} is spread over more than 10,000 values.")
    kept = weights > 1e-280
    law = _discrete(values[kept], weights[kept])
    return Discrete(label(distribution), law.atoms._replace(remote=law.atoms.weights < 1e-200))


def _discrete(given: Any, probabilities: Any) -> Discrete:
    try:
        values, weights = np.array(given, float), np.array(probabilities, float)
    except (TypeError, ValueError):
        raise InputError("Its values and their probabilities must be numbers.") from None
    if values.ndim != 1 or not 1 <= values.size <= MAX_VALUES or not np.isfinite(values).all():
        raise InputError(f"It must have from 1 to {MAX_VALUES:,} values, all finite numbers.")
    if not (np.all(weights >= 0) and abs(weights.sum() - 1) < 1e-9):
        raise InputError("Its probabilities must be at least 0, and sum to 1.")
    values, index = np.unique(values[weights > 0], return_inverse=True)
    weights = np.bincount(index, weights[weights > 0])
    shown = ", ".join(f"{value:g}" for value in values[:6]) + ", ..." * (values.size > 6)
    return Discrete(f"discrete on {shown}", Nodes(values, weights, np.zeros(values.size, bool)))
