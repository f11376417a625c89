"""Decide whether two formulas are equal wherever both are defined."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from symbvm.symbolic.balls import precision
from symbvm.symbolic.proof.algebra import real_algebra
from symbvm.symbolic.proof.algebra.factors import cancels
from symbvm.symbolic.proof.algebra.rewriting import in_basic_functions, is_continuous, specialised
from symbvm.symbolic.proof.evaluation.arithmetic import (
    Infinity,
    agree,
    differ,
    fraction,
    shown_pair,
    shown_point,
)
from symbvm.symbolic.proof.evaluation.regions import Domain, landmarks_of
from symbvm.symbolic.proof.evaluation.values import BINDERS, Point, can_evaluate, sharp_value
from symbvm.symbolic.proof.statements import UNDECIDED, Decision, attempt
from symbvm.symbolic.proof.witnesses.confirmation import UNCONFIRMED, basis_of, confirmation
from symbvm.symbolic.proof.witnesses.counterexamples import where_it_holds
from symbvm.symbolic.proof.witnesses.trials import (
    Trials,
    differentiated,
    irrational_borders,
    stand_ins,
    trial_points,
    with_calls_as_symbols,
)
from symbvm.symbolic.time_limit import within

_CANCELS = "The difference cancels as a ratio of polynomials"
_SIMPLIFIES = "SymPy simplifies the difference to 0"
_MOST_CONFIRMATIONS = 3
_MOST_FURTHER_SECONDS = 15


def decide_identity(
    left: sp.Expr, right: sp.Expr, example: Mapping[Any, Any] | None = None, seconds: float = 5
) -> Decision:
    """`example` may suggest values of symbols, and a `sympy.Lambda` for an abstract function."""
    left, right = (differentiated(side) for side in (left, right))
    route = _CANCELS if attempt(seconds, cancels, left - right) else None
    both = sp.Tuple(left, right)
    witness = _Witness(with_calls_as_symbols(both) if route else both, example or {})
    if refusal := witness.try_first(few=bool(route)):
        return refusal
    if not route:
        closed = attempt(seconds, lambda: (left.doit(), right.doit()))
        if closed and (refusal := witness.try_closed_forms(*closed)):
            return refusal
        route = closed and attempt(seconds, _vanishes, *closed)
    # Quadrature is too dear to repeat for a proof that it has borne out already.
    if route != _CANCELS and not (route and witness.is_dear) and (refusal := witness.try_more()):
        return refusal
    trials = witness.trials
    is_witnessed = trials.agreed > 2 * trials.unclear
    if route and (is_witnessed or route == _CANCELS):
        count = f"{trials.agreed} trial value{'s' * (trials.agreed != 1)}"
        how = "Direct summation or quadrature" if witness.is_dear else "Ball arithmetic"
        route += f". {how} agrees at {count}." if trials.agreed else "."
        return Decision(
            True, "algebra", "The two sides are equal wherever both are defined.", route
        )
    if trials.agreed > trials.unclear and not witness.functions:
        count = f"all {trials.agreed} trial values" if trials.agreed > 1 else "the values computed"
        detail = f"No proof was found. The sides agree at {count}.{witness.remark}"
        return Decision(True, "numeric", detail, "Both sides were evaluated numerically.")
    if route:
        return Decision(None, "algebra", f"{_SIMPLIFIES}, but no second route could check that.")
    return UNDECIDED


def _vanishes(left: sp.Expr, right: sp.Expr) -> str | None:
    gap = left - right
    if left == right or cancels(gap) or cancels(in_basic_functions(gap)) or sp.expand(gap) == 0:
        return _SIMPLIFIES
    has_cases = gap.has(sp.Abs, sp.Max, sp.Min, sp.Piecewise, sp.sign)
    if has_cases and all(symbol.is_real for symbol in gap.free_symbols) and _is_real(gap):
        ranges = Domain.of(gap.free_symbols).ranges
        if all(real_algebra.solve(sign * gap, ranges)[0] for sign in (1, -1)):
            return "z3 finds no values at which the sides differ"
    rewrites = (
        sp.simplify,
        lambda e: sp.simplify(e.rewrite(sp.erf)),
        lambda e: sp.gammasimp(sp.expand_func(e)),
    )
    return _SIMPLIFIES if any(rewrite(gap) == 0 for rewrite in rewrites) else None


def _is_real(gap: sp.Expr) -> bool:
    """z3 would pass over the values at which a root or a logarithm is complex."""
    branched = (p for p in gap.atoms(sp.Pow, sp.log) if not (p.is_Pow and p.exp.is_integer))
    return all(part.args[0].is_nonnegative for part in branched)


class _Witness:
    """The trials of one identity. Each `try_` method returns a decision if a trial fails."""

    def __init__(self, both: sp.Tuple, example: Mapping) -> None:
        self.functions = stand_ins(both, example) if both.has(AppliedUndef) else {}
        self.values = {s: v for s, v in example.items() if isinstance(s, sp.Symbol)}
        self.remark = ""
        left, right = (self._concrete(side) for side in both)
        self.both = sp.Tuple(left, right)
        self.is_dear = self.both.has(*BINDERS)
        self.can_try = all(can_evaluate(side, real=False) for side in self.both)
        self.domain = Domain.of(s for s in self.both.free_symbols if isinstance(s, sp.Symbol))
        self.trials = Trials(left, right)

    def _concrete(self, side: sp.Expr) -> sp.Expr:
        for function, stand_in in self.functions.items():
            side = (
                side.replace(function, stand_in)
                if isinstance(function, type)
                else side.subs(function, stand_in)
            )
        return differentiated(side)

    def try_first(self, few: bool) -> Decision | None:
        with precision(128):
            plain = list(self.domain.points(3))
        given = {
            s: sharp_value(sp.nsimplify(v, rational=True), {})
            for s, v in self.values.items()
            if s in self.domain.ranges
        }
        suggested = [
            {**p, **{s: fraction(v) for s, v in given.items()}} for p in plain[:1] if given
        ]
        count, decades = (14, 1.7) if self.is_dear else (40, 4)
        points = plain if few else trial_points(self.domain, self.both, count, decades)
        return self._try(filter(self.domain.contains, suggested)) or self._try(points)

    def try_more(self) -> Decision | None:
        has_jumps = not (self.is_dear or is_continuous(in_basic_functions(self.both)))
        for border in irrational_borders(self.domain, self.both) if has_jumps else ():
            special = specialised(self.both, border)
            if special is not None and (found := _Witness(special, {}).try_first(few=True)):
                return replace(found, detail=f"Take {shown_point(border)}. {found.detail}")
        count, decades = (25, 2) if self.is_dear else (300, 100)
        with precision(128):
            points = list(self.domain.points(count, landmarks_of(self.both), decades, seed=1))
        return within(_MOST_FURTHER_SECONDS, self._try, points if self.domain.ranges else [])

    def try_closed_forms(self, left: sp.Expr, right: sp.Expr) -> Decision | None:
        """Closed forms show where to look, and differences that are too fine for quadrature."""
        closed = sp.Tuple(self._concrete(left), self._concrete(right))
        if not (self.is_dear and self.can_try and all(can_evaluate(s, False) for s in closed)):
            return None
        points = list(trial_points(self.domain, closed, 3, 1))
        if refusal := self._try(points[3:15]):
            return refusal
        exact = Trials(*closed)
        for point in islice(exact.failures([] if closed.has(*BINDERS) else points), 1):
            direct, claimed = (
                [sharp_value(s, point, False) for s in pair] for pair in (self.both, closed)
            )
            if all(map(agree, direct, claimed)):
                return self._refusal(point, claimed)
            if any(agree(*pair) is False for pair in zip(direct, claimed, strict=True)):
                self.remark = (
                    " SymPy's closed form disagrees with direct evaluation, and is set aside."
                )
        return None

    def _try(self, points: Iterable[Point]) -> Decision | None:
        refusal = None
        for point in islice(self._failures(points), _MOST_CONFIRMATIONS):
            found = self._refusal(point, [sharp_value(s, point, real=False) for s in self.both])
            if found.holds is False:
                return found
            refusal = refusal or found
        return refusal

    def _failures(self, points: Iterable[Point]) -> Iterable[Point]:
        """A double integral takes seconds, so the dearer a trial is, the fewer there are."""
        depth = max(
            (len(i.limits) + i.function.has(*BINDERS) for i in self.both.atoms(sp.Integral)),
            default=0,
        )
        most = None if depth < 2 else 0 if depth > 2 else 2
        return self.trials.failures(islice(points, most) if self.can_try else ())

    def _refusal(self, point: Point, values: list) -> Decision:
        left, right = shown_pair(*values)
        at = (
            f"At {shown_point({**self.functions, **point})} the"
            if point or self.functions
            else "The"
        )
        diverges = [
            isinstance(v, Infinity) and not v.sign and s.has(*BINDERS)
            for v, s in zip(values, self.both, strict=True)
        ]
        left, right = (
            "diverges" if d else f"is ${text}$"
            for d, text in zip(diverges, (left, right), strict=True)
        )
        detail = f"{at} left side {left} and the right side {right}."
        if (route := confirmation(self.both[0], self.both[1], point, differ)) is None:
            return Decision(None, "numeric", f"{detail} {UNCONFIRMED}")
        if not self.functions:
            halvings = 5 if self.is_dear else 14
            fails_at = Trials(*self.both).differ_at
            detail += where_it_holds(
                self.domain, fails_at, point, landmarks_of(self.both), halvings
            )
        return Decision(False, basis_of(*values), detail, route)


def all_of(decisions: Iterable[Decision]) -> Decision:
    """The first refutation, or else the weakest decision."""
    seen = []
    for decision in decisions:
        if decision.holds is False:
            return decision
        seen.append(decision)
    return max(
        seen, key=lambda each: (each.holds is None, each.basis != "algebra", len(each.route))
    )
