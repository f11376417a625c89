"""Refine the design and the basis until the information settles, and say how far it may be off."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import sympy as sp

from symbvm.errors import InputError
from symbvm.symbolic.balls import Unresolved
from symbvm.symbolic.integration.quadrature import Divergent
from symbvm.symbolic.pieces import SWITCHES
from symbvm.symbolic.semiparametric.basis import Fineness, needs_splines
from symbvm.symbolic.semiparametric.covariates import Continuous, Covariate, Nodes
from symbvm.symbolic.semiparametric.design import Design, product, samples, slices_of, typical_rows
from symbvm.symbolic.semiparametric.efficient_score import ROUNDING, Figures, Projection
from symbvm.symbolic.semiparametric.error_scores import ErrorScores
from symbvm.symbolic.semiparametric.typed_model import TypedModel

_ORDERS = (4, 6, 8, 12, 16, 24, 32, 48, 64, 96)  # each is about √2 times the last
_LEAST_ORDER = 16
_MOST_ROWS = 500_000
_MOST_DETAIL = 16
_AIM = 1e-7
# Doubling the order at least halves the square of the error, even at a jump. What remains is then
# at most 2.4 times the change that the doubling made.
_CAUTION = 4
_SAMPLE_ORDERS = (4, 6, 8)
_SAMPLES, _SAMPLE_SIZE = 16, 4096
_STANDARD_ERRORS = 5  # exceeded by Student's t on 15 degrees of freedom once in 6,000 times


class Step(NamedTuple):
    """The information on so many rows of covariates, with so many functions in the basis."""

    rows: int
    basis_size: int
    value: np.ndarray


class Refined(NamedTuple):
    """`coarse` is a projection that is cheap to ask further questions of."""

    value: Figures
    error: Figures
    steps: list[Step]
    simulated: bool
    coarse: Projection


def refine(
    model: TypedModel, errors: ErrorScores, laws: Mapping[sp.Symbol, Covariate], seed: int
) -> Refined:
    used = {name: law for name, law in laws.items() if any(f.has(name) for f in model.formulas)}
    slices, with_least_squares = _slices(model, errors, used)
    suited = {name: law.suited_to(slices[name]) for name, law in used.items()}
    problem = _Problem(model, errors, suited, with_least_squares)
    # A few covariates may overrun the budget, as simulation would cost them three digits.
    few = len(problem.continuous) <= (2 if problem.spline_arguments(True) else 3)
    if problem.rows(_LEAST_ORDER) <= problem.most_rows * (3 if few else 1):
        found = problem.by_quadrature()
    else:
        found = problem.by_simulation(slices, np.random.default_rng(seed))
    share = errors.relative_error + sum(law.relative_error for law in suited.values()) + 1e-12
    error = _sum(found.error, _floor(found.value, share))
    for k, (name, location, scale, _) in enumerate(model.parameters):
        size = found.value.known[k, k]
        is_unseen = size == 0 and problem.continuous and (location, scale) != (0, 0)
        is_vague = not error.known[k, k] <= size / (3 if found.simulated else 10)
        if is_vague or (is_unseen and _is_joint(location, scale)):
            raise Unresolved(
                f"The information for {name} does not settle. Its score may have infinite "
                "variance, or may vary too sharply along a combination of the covariates."
            )
    return found._replace(error=error)


def _is_joint(*formulas: sp.Expr) -> bool:
    return len(sp.Tuple(*formulas).free_symbols) > 1


def _slices(
    model: TypedModel, errors: ErrorScores, laws: Mapping[sp.Symbol, Covariate]
) -> tuple[dict[sp.Symbol, list[sp.Expr]], bool]:
    """The slices that each covariate's rule must suit, and if least squares has a variance."""
    typical = typical_rows(laws)
    slices: dict[sp.Symbol, dict[sp.Expr, None]] = {name: {} for name in laws}

    def add(formula: sp.Expr, what: str) -> None:
        for name, law in laws.items():
            for along in slices_of(formula, name, typical):
                try:
                    law.require_variance(along)
                except Divergent:
                    raise InputError(
                        f"{what} has infinite variance when {name} follows {law.name}, so the "
                        "model is not regular. If an unknown function can absorb the heavy-tailed "
                        "term, leave that term out."
                    ) from None
                except InputError as error:
                    cause = str(error).replace("x =", f"{name} =")
                    raise type(error)(f"{what} fails along {name}. {cause}") from None
                slices[name][along] = None

    for direction in model.directions:
        # An argument may be heavy-tailed, so only its kinks and features count.
        for part in (direction.location, direction.scale, *map(sp.atan, direction.arguments)):
            add(part, f"The score for {direction.name}")
    with_least_squares = math.isfinite(errors.variance)
    try:
        for direction in model.directions if with_least_squares else ():
            slope = (direction.location + direction.scale * errors.mean) * model.scale
            for part in (slope, slope * model.scale):
                add(part, "Least squares")
    except InputError:
        with_least_squares = False
    return {name: list(found) for name, found in slices.items()}, with_least_squares


@dataclass(frozen=True)
class _Problem:
    model: TypedModel
    errors: ErrorScores
    laws: Mapping[sp.Symbol, Covariate]
    with_least_squares: bool

    @cached_property
    def continuous(self) -> set[sp.Symbol]:
        return {name for name, law in self.laws.items() if isinstance(law, Continuous)}

    @cached_property
    def most_rows(self) -> int:
        return _MOST_ROWS * 5 // max(5, len(self.model.directions))

    def spline_arguments(self, is_product: bool) -> list[set[sp.Symbol]]:
        """The continuous covariates of each argument whose basis is splines."""
        return [
            argument.free_symbols & self.continuous
            for calls in self.model.functions.values()
            for arguments in zip(*(call.arguments for call in calls), strict=True)
            if needs_splines(arguments, self.continuous, is_product)
            for argument in arguments
        ]

    def detail(self, is_product: bool) -> float:
        """A factor on the number of knots. Splines that were all too coarse for the scores would
        agree with each other, and be wrong."""
        names = set().union(*self.spline_arguments(is_product))
        return min(_MOST_DETAIL, max((self.laws[name].detail for name in names), default=1))

    @cached_property
    def panels(self) -> dict[sp.Symbol, float]:
        """With too few nodes for its splines, a function would fit any score on the design."""
        panels = dict.fromkeys(self.laws, 1.0)
        for names in self.spline_arguments(True):
            least = self.detail(True) * (4 if len(names) > 1 else 8)
            panels |= {name: max(panels[name], least) for name in names}
        return panels

    @cached_property
    def has_oblique_kink(self) -> bool:
        """A kink or jump along a combination of covariates, which every coarse rule might miss."""
        switches = (switch for f in self.model.formulas for switch in f.atoms(*SWITCHES))
        return any(map(_is_joint, switches))

    def rules(self, order: int) -> dict[sp.Symbol, Nodes]:
        return {name: law.nodes(order, self.panels[name]) for name, law in self.laws.items()}

    def rows(self, order: int) -> int:
        return math.prod(len(rule.values) for rule in self.rules(order).values())

    def project(self, design: Design, order: int) -> tuple[Projection, Figures, Step]:
        fineness = Fineness(order, self.detail(design.is_product))
        projection = Projection(self.model, self.errors, design, self.continuous, fineness)
        figures = projection.figures(self.with_least_squares)
        return projection, figures, Step(len(design), projection.basis_size, figures.efficient)

    def by_quadrature(self) -> Refined:
        sequence, steps = [], []
        for order in _ORDERS if self.continuous else _ORDERS[:1]:
            if order > _LEAST_ORDER and self.rows(order) > self.most_rows:
                break
            projection, figures, step = self.project(product(self.rules(order)), order)
            if order <= 8:
                coarse = projection, figures
            sequence.append(figures)
            steps.append(step)
            can_stop = order >= _LEAST_ORDER and not self.has_oblique_kink
            if can_stop and _has_settled(figures, _change(sequence[-3:])):
                break
        error = _change(sequence[-3:])
        # At a jump the figures wander, and a few may agree by chance.
        may_wander = self.has_oblique_kink or self.spline_arguments(True)
        if may_wander and not _has_settled(figures, error, _AIM * 100):
            error = _change(sequence[-5:])
        return Refined(figures, _sum(error, self._tails(*coarse)), steps, False, coarse[0])

    def _tails(self, projection: Projection, figures: Figures) -> Figures:
        """What the remote rows add stands for all that lies beyond them."""
        design = projection.design
        if not design.remote.any():
            return _change([figures])
        return _change(
            [self.project(design.subset(~design.remote), projection.fineness.order)[1], figures]
        )

    def by_simulation(
        self, slices: Mapping[sp.Symbol, Sequence[sp.Expr]], rng: np.random.Generator
    ) -> Refined:
        rules = {name: law.nodes(4, 4096) for name, law in self.laws.items()}
        pooled = samples(rules, slices, _SAMPLES, _SAMPLE_SIZE, rng)
        orders = _SAMPLE_ORDERS if self.model.calls else _SAMPLE_ORDERS[-1:]
        projections, sequence, steps = zip(*(self.project(pooled, k) for k in orders), strict=True)
        rows = np.array_split(np.arange(len(pooled)), _SAMPLES)
        parts = [self.project(pooled.subset(part), orders[-1])[1] for part in rows]
        # A basis fits some of the noise, and 16 times as much in each part as in the whole.
        noise = (
            _STANDARD_ERRORS * np.std(values, axis=0, ddof=1) / math.sqrt(_SAMPLES)
            + _CAUTION * np.abs(np.mean(values, axis=0) - whole) / (_SAMPLES - 1)
            for whole, *values in zip(sequence[-1], *parts, strict=True)
        )
        error = _sum(Figures(*noise), _change(sequence))
        return Refined(sequence[-1], error, list(steps), True, projections[0])


def _sum(first: Figures, second: Figures) -> Figures:
    return Figures(*map(np.add, first, second))


def _change(sequence: Sequence[Figures]) -> Figures:
    """The error of the last of a sequence, by its greatest distance from the others."""
    stacks = map(np.array, zip(*sequence, strict=True))
    return Figures(*(_CAUTION * np.abs(stack - stack[-1]).max(axis=0) for stack in stacks))


def _has_settled(value: Figures, error: Figures, aim: float = _AIM) -> bool:
    least = _AIM**2 * np.diag(value.known)
    sizes = np.sqrt(np.diag(value.efficient) + least / aim)
    return bool(
        np.all(error.efficient <= aim * np.outer(sizes, sizes))
        and np.all(error.own <= aim * value.own + least)
        and np.all(np.diag(error.known) <= aim * np.diag(value.known))
        and not np.any(error.least_squares > aim)
    )


def _floor(value: Figures, share: float) -> Figures:
    """The error that no refinement shows: a `share` from the laws, and rounding."""
    lengths = np.sqrt(np.diag(value.known))

    def of_products(squares: np.ndarray) -> np.ndarray:
        sizes = np.sqrt(squares)
        slips = share * sizes + lengths * np.where(sizes > 0, 1e-14, ROUNDING)
        return np.outer(slips, sizes) + np.outer(sizes, slips) + np.outer(slips, slips)

    efficient, known = (of_products(np.diag(matrix)) for matrix in (value.efficient, value.known))
    own, own_if_known = (np.diag(of_products(part)) for part in (value.own, value.own_if_known))
    least_squares = 4 * value.least_squares * own / np.where(value.own > 0, value.own, 1)
    return Figures(efficient, known, efficient + known, own, own_if_known, least_squares)
