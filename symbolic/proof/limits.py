"""Decide a limit for all values of its parameters.

SymPy's limit is for generic parameters, and it may pick one regime without saying so. So the
formula is also followed numerically: in each regime, and on the borders between them.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

import sympy as sp
from flint import arb, fmpq

from symbvm.symbolic.balls import precision
from symbvm.symbolic.proof.algebra.asymptotes import Approach, Trend
from symbvm.symbolic.proof.algebra.rewriting import specialised
from symbvm.symbolic.proof.evaluation.arithmetic import (
    Infinity,
    agree,
    as_ball,
    as_symbols,
    differ,
    fraction,
    is_finite,
    shown,
    shown_point,
    sign_of,
    to_sympy,
)
from symbvm.symbolic.proof.evaluation.regions import Domain, landmarks_of
from symbvm.symbolic.proof.evaluation.values import (
    BINDERS,
    Point,
    can_evaluate,
    frequencies,
    sharp_value,
)
from symbvm.symbolic.proof.identities import decide_identity
from symbvm.symbolic.proof.inequalities import proof_of
from symbvm.symbolic.proof.statements import Decision, attempt
from symbvm.symbolic.proof.witnesses.confirmation import confirmation
from symbvm.symbolic.proof.witnesses.counterexamples import where_it_holds
from symbvm.symbolic.proof.witnesses.trials import (
    closed_form,
    differentiated,
    irrational_borders,
    stand_ins,
    trial_points,
)

_SECONDS = 4
_MOST_RETAKES = 8
_REMOTE_TRIALS = 40
_RETAKEN = "The limit was retaken exactly at these values, and ball arithmetic bears it out."
_ALONG_SUBSEQUENCES = "Those limits were taken exactly, and ball arithmetic bears them out."

Refutation = tuple[str, str]  # what the formula does instead, and how that was confirmed


def decide_limit(formula: sp.Expr, approach: Approach, value: sp.Expr | None) -> Decision:
    """Whether the formula tends to `value`, or with None, to any finite limit."""
    formula, x = differentiated(formula), approach.variable
    if x.is_even or x.is_odd:
        half = sp.Dummy(x.name, integer=True, **({"positive": True} if x.is_nonnegative else {}))
        formula, approach = formula.subs(x, 2 * half + x % 2), replace(approach, variable=half)
    closed = closed_form(formula, _on_the_way(formula, approach))
    formula = formula if closed is None else closed
    generic = None if formula.has(*BINDERS) else approach.sympy_limit(formula)
    if value is None:
        is_derived = generic is not None and bool(generic.is_finite)
    else:
        is_derived = generic is not None and _are_equal(generic, value)
    target = generic if value is None else value
    witness = _Witness(formula, approach, target, is_derived, any_finite=value is None)
    if refutation := witness.run() or witness.at_irrational_borders():
        return refutation
    if witness.doubts:
        return Decision(None, "numeric", witness.doubts[0])
    if witness.agreed <= witness.silent:
        said = "SymPy found no limit" if generic is None else f"SymPy gives ${sp.latex(generic)}$"
        return Decision(None, "numeric", f"{said}, and numerical values do not settle it.")
    trials = f" at {witness.agreed} trial values of the parameters" if witness.domain.ranges else ""
    if is_derived:
        route = f"SymPy derives the limit, and values in ball arithmetic approach it{trials}."
        return Decision(True, "algebra", f"The limit is ${sp.latex(target)}$.", route)
    remark = (
        "" if generic is None else f" SymPy's general answer, ${sp.latex(generic)}$, is set aside."
    )
    route = "The formula was followed towards its limit in ball arithmetic."
    return Decision(
        True, "numeric", f"No proof was found. It holds numerically{trials}.{remark}", route
    )


def _on_the_way(formula: sp.Expr, approach: Approach) -> Domain:
    x, point = approach.variable, approach.point
    start = approach.side * -2 if point.is_infinite else point + approach.side * sp.S.Half
    ends = (point, start) if approach.side > 0 else (start, point)
    return Domain.of(formula.free_symbols, {x: ends} if formula.has(*BINDERS) else None)


def _are_equal(limit: sp.Expr, value: sp.Expr) -> bool:
    if limit == value or limit.is_infinite or value.is_infinite:
        return limit == value
    decision = decide_identity(limit, value, seconds=2)
    return bool(decision.holds) and decision.basis == "algebra"


class _Witness:
    """Trials at values of the parameters.

    A trial is `silent` if the approach is too slow to be seen. A `doubt` is a conflict that nothing
    resolved. Where the values do not near the target, SymPy retakes the limit with no parameters.
    """

    def __init__(
        self,
        formula: sp.Expr,
        approach: Approach,
        target: sp.Expr | None,
        is_derived: bool,
        any_finite: bool,
    ) -> None:
        whole = sp.Tuple(formula, sp.nan if target is None else target, approach.point)
        self.functions = stand_ins(whole, {})
        for function, stand_in in self.functions.items():
            whole = whole.replace(function, stand_in)
        self.whole = sp.Tuple(*map(differentiated, whole))
        self.formula, self.target = self.whole[:2]
        self.approach, self.is_derived, self.any_finite = approach, is_derived, any_finite
        self.domain = Domain.of(self.whole.free_symbols - {approach.variable})
        self.agreed = self.silent = self._retakes = 0
        self.doubts: list[str] = []

    def run(self) -> Decision | None:
        """A refutation, if a trial gives one."""
        if not all(can_evaluate(part, real=False) for part in self.whole):
            return None
        x, point = self.approach.variable, self.approach.point
        # A sum may vanish at the point itself, as x - a does at x = 1 if a = 1.
        shifted = self.whole.subs(x, x + point) if point.is_finite else self.whole
        count = 4 if self.formula.has(*BINDERS) else 16
        points = chain(trial_points(self.domain, shifted, count, 1.5), self._remote_suspects())
        for index, values in enumerate(points):
            if found := self._try(values, must_retake=not self.is_derived and index < 3):
                at = f"At {shown_point({**self.functions, **values})} the" if values else "The"
                landmarks = landmarks_of(self.whole)
                where = where_it_holds(self.domain, self._fails_at, values, landmarks, 9)
                return Decision(False, "enclosure", f"{at} {found[0]}.{where}", found[1])
        if self.functions and not self.is_derived:
            self.agreed = 0
        return None

    def at_irrational_borders(self) -> Decision | None:
        """A refutation at a value of one parameter that has to be put in exactly."""
        for border in irrational_borders(self.domain, self.whole):
            special = specialised(self.whole, border)
            if special is None or special[0].has(sp.nan, sp.zoo, *BINDERS):
                continue
            formula, target, point = special
            approach = replace(self.approach, point=point)
            if found := _Witness(formula, approach, target, True, self.any_finite).run():
                return replace(found, detail=f"Take {shown_point(border)}. {found.detail}")
        return None

    def _remote_suspects(self) -> Iterator[Point]:
        """Parameters of any size at which the formula plainly heads elsewhere."""
        with precision(128):
            points = list(self.domain.points(_REMOTE_TRIALS, landmarks_of(self.whole), 8, seed=1))

        def is_suspect(values: Point) -> bool:
            trend = self.approach.trend(self.formula, values)
            if trend.settled() is None and not trend.nears(sp.zoo):
                return False
            return self._is_defined(values) and not self._nears(trend)

        is_cheap = self.domain.ranges and not self.formula.has(*BINDERS)
        yield from islice(filter(is_suspect, points), 3 if is_cheap else 0)

    def _fails_at(self, values: Point) -> bool | None:
        trend = self.approach.trend(self.formula, values)
        is_seen = len(trend.values) == 4 and self._is_defined(values)
        return not (self._nears(trend) or trend.sets_out_for(self.target)) if is_seen else None

    def _is_defined(self, values: Point) -> bool:
        target = sharp_value(self.target, values, real=False)
        return self.any_finite or is_finite(target) or isinstance(target, Infinity)

    def _nears(self, trend: Trend) -> bool:
        if not self.any_finite:
            return trend.nears(self.target)
        is_bounded = not trend.nears(sp.zoo)
        return trend.settled() is not None or (is_bounded and trend.nears(self.target))

    def _try(self, values: Point, must_retake: bool) -> Refutation | None:
        if not self._is_defined(values):
            return None
        trend = self.approach.trend(self.formula, values)
        nears, is_settled = self._nears(trend), trend.settled() is not None
        if nears and not must_retake:
            self.agreed += 1
            return None
        if not trend.values and (found := self._by_divergence(values)):
            return found
        exact = as_symbols(values)
        special = specialised(self.formula, exact)
        if special is None:
            self.doubts.append(f"At {shown_point(values)} the limit could not be retaken.")
        if special is None or special.has(sp.nan, sp.zoo):
            return None
        approach = replace(self.approach, point=self.approach.point.subs(exact))
        self._retakes += 1
        may_retake = self._retakes <= _MOST_RETAKES or is_settled or trend.nears(sp.zoo)
        is_needed = not (nears and is_settled) and not special.has(*BINDERS)
        limit = approach.sympy_limit(special) if may_retake and is_needed else None
        fits = None if limit is None else self._fits(limit, values)
        if fits is False and trend.nears(limit):
            return f"limit is ${sp.latex(limit)}$", _RETAKEN
        if not fits and (found := self._by_subsequences(special, approach, values)):
            return found
        if (nears and (fits is not False or is_settled)) or (fits and trend.nears(limit)):
            self.agreed += 1
        elif fits and not is_settled and (values or len(trend.values) < 4):
            self.silent += 1
        elif not nears and (found := self._by_distance(special, approach, values, trend)):
            slip = f" SymPy gives ${sp.latex(limit)}$, which is wrong." if fits else ""
            return found[0], found[1] + slip
        elif limit is None and (len(trend.values) < 4 or trend.sets_out_for(self.target)):
            self.silent += 1
        else:
            at = f"At {shown_point(values)} the" if values else "The"
            seen = f", which is ${shown(trend.values[-1])}$ far out," if trend.values else ""
            self.doubts.append(f"{at} formula{seen} could not be shown to have the limit claimed.")
        return None

    def _fits(self, limit: sp.Expr, values: Point) -> bool | None:
        if not can_evaluate(limit, real=False):
            return None
        found = sharp_value(limit, {}, real=False)
        if self.any_finite:
            return not isinstance(found, Infinity)
        return agree(found, sharp_value(self.target, values, real=False))

    def _by_divergence(self, values: Point) -> Refutation | None:
        """A sum or an integral in the formula may be infinite all along the way."""
        x, side = self.approach.variable, self.approach.side
        end = sharp_value(self.approach.point, values)
        target = sp.S.Zero if self.any_finite else self.target
        if not self.formula.has(*BINDERS) or isinstance(end, arb) or target.is_infinite:
            return None
        sizes = (fmpq(2) ** bits for bits in (8, 16, 32))
        points = [{**values, x: end + side / s if is_finite(end) else -side * s} for s in sizes]
        if not all(isinstance(sharp_value(self.formula, point), Infinity) for point in points):
            return None
        if (route := confirmation(self.formula, target, points[0], differ)) is None:
            self.doubts.append(f"At {shown_point(points[0])} the formula seems to be infinite.")
            return None
        return f"formula is infinite at each ${sp.latex(x)}$ tried along the way", route

    def _by_subsequences(
        self, special: sp.Expr, approach: Approach, values: Point
    ) -> Refutation | None:
        limits = [limit for limit in _along_subsequences(special, approach) if limit is not None]
        numbers = [sharp_value(limit, {}, real=False) for limit in limits]
        are_apart = any(differ(numbers[0], number) for number in numbers)
        if not are_apart and all(self._fits(limit, values) is not False for limit in limits):
            return None
        listed = " and ".join(f"${sp.latex(limit)}$" for limit in dict.fromkeys(limits))
        return f"formula tends to {listed} along subsequences", _ALONG_SUBSEQUENCES

    def _by_distance(
        self, special: sp.Expr, approach: Approach, values: Point, trend: Trend
    ) -> Refutation | None:
        """A proof that the formula keeps its distance from the target."""
        if self.any_finite or not trend.values or special.has(*BINDERS):
            return None
        target = sharp_value(self.target, values)
        last = trend.values[-1]
        if (
            not (is_finite(target) and (side := sign_of(last - target)))
            or not abs(last - target) > 1e-30
        ):
            return None
        level = to_sympy(fraction(as_ball(target) + side * abs(last - target).min(1) / 2, 40))
        x, point = sp.Dummy(real=True), approach.point
        start = (
            -approach.side * sp.S(2) ** 64
            if point.is_infinite
            else point + approach.side * sp.S(2) ** -64
        )
        tail = Domain({x: (point, start) if approach.side > 0 else (start, point)})
        margin = side * (special.xreplace({approach.variable: x}) - level)
        if attempt(_SECONDS, proof_of, margin, tail) is None:
            return None
        bound = f"{'above' if side > 0 else 'below'} ${shown(sharp_value(level, {}), 6)}$"
        return f"formula stays {bound} near the limit", "That bound was proved as an inequality."


def _along_subsequences(formula: sp.Expr, approach: Approach) -> Iterator[sp.Expr | None]:
    """Limits along points at which a wave, or (-1)^n, is in a fixed phase."""
    x, k = approach.variable, sp.Dummy("k", positive=True, integer=True)
    outwards = Approach(k, sp.oo, -1)
    if approach.point.is_finite:
        formula = formula.subs(x, approach.point + approach.side / x)
    elif approach.side > 0:
        formula = formula.subs(x, -x)
    periods = [2 * sp.pi / abs(rate) for rate in frequencies(formula, x)][:1]
    if x.is_integer and (periods or any(p.base.is_negative for p in formula.atoms(sp.Pow))):
        periods.append(sp.S(4))
    elif not x.is_integer and formula.has(sp.floor, sp.frac, sp.ceiling):
        periods.append(sp.S.One)
    for period in (period for period in periods if period.is_integer or not x.is_integer):
        for phase in range(4):
            along = sp.expand_mul(formula.subs(x, period * k + period * phase / 4))
            is_whole = not x.is_integer or (period * phase / 4).is_integer
            limit = outwards.sympy_limit(along) if is_whole else None
            yield limit if limit is not None and outwards.trend(along, {}).nears(limit) else None
