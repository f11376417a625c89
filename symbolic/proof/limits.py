"""Decide a limit for all values of its parameters.

SymPy's limit is for generic parameters, and it may pick one regime without saying so. So the
formula is also followed numerically: in each regime, and on the borders between them.
"""

from collections.abc import Iterator

import sympy as sp

from symbvm.symbolic.proof.algebra.asymptotes import Approach, Trend
from symbvm.symbolic.proof.evaluation.arithmetic import (
    Infinity,
    agree,
    as_ball,
    as_symbols,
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
from symbvm.symbolic.proof.witnesses.counterexamples import where_it_holds
from symbvm.symbolic.proof.witnesses.trials import (
    closed_form,
    differentiated,
    stand_ins,
    trial_points,
)

_SECONDS = 4
_MOST_RETAKES = 8


def decide_limit(formula: sp.Expr, approach: Approach, value: sp.Expr | None) -> Decision:
    """Whether the formula tends to `value`, or with None, to any finite limit."""
    formula = differentiated(formula)
    closed = closed_form(formula, _on_the_way(formula, approach))
    formula = formula if closed is None else closed
    generic = None if formula.has(*BINDERS) else approach.sympy_limit(formula)
    if value is None:
        is_derived = generic is not None and bool(generic.is_finite)
    else:
        is_derived = generic is not None and _are_equal(generic, value)
    target = generic if value is None else value
    witness = _Witness(formula, approach, target, is_derived, any_finite=value is None)
    if refutation := witness.run():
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
    ends = (point, start)[:: approach.side]
    return Domain.of(formula.free_symbols, {x: ends} if formula.has(*BINDERS) else None)


def _are_equal(limit: sp.Expr, value: sp.Expr) -> bool:
    if limit == value or limit.is_infinite or value.is_infinite:
        return limit == value
    decision = decide_identity(limit, value, seconds=2)
    return bool(decision.holds) and decision.basis == "algebra"


class _Witness:
    """Trials at values of the parameters. A `doubt` is a conflict that nothing resolved."""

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
        if not all(can_evaluate(part, real=False) for part in self.whole):
            return None
        x, point = self.approach.variable, self.approach.point
        # A sum may vanish at the point itself, as x - a does at x = 1 if a = 1.
        shifted = self.whole.subs(x, x + point) if point.is_finite else self.whole
        count = 4 if self.formula.has(*BINDERS) else 16
        for index, values in enumerate(trial_points(self.domain, shifted, count, 1.5)):
            if found := self._try(values, must_retake=not self.is_derived and index < 3):
                at = f"At {shown_point({**self.functions, **values})} the" if values else "The"
                where = where_it_holds(
                    self.domain, self._fails_at, values, landmarks_of(self.whole), 5
                )
                return Decision(False, "enclosure", f"{at} {found[0]}.{where}", found[1])
        if self.functions and not self.is_derived:
            self.agreed = 0
        return None

    def _fails_at(self, values: Point) -> bool | None:
        trend = self.approach.trend(self.formula, values)
        if len(trend.values) < 4:
            return None
        if self.any_finite:
            return trend.nears(sp.zoo)
        return None if self._is_undefined(values) else not trend.nears(self.target)

    def _is_undefined(self, values: Point) -> bool:
        return agree(*[sharp_value(self.target, values, real=False)] * 2) is None

    def _try(self, values: Point, must_retake: bool) -> tuple[str, str] | None:
        """What goes wrong at these values and how that was confirmed, if anything does."""
        if not self.any_finite and self._is_undefined(values):
            return None
        trend = self.approach.trend(self.formula, values)
        nears = trend.nears(self.target)
        if self.any_finite:
            nears = trend.settled() is not None or (nears and not trend.nears(sp.zoo))
        if nears and not must_retake:
            self.agreed += 1
            return None
        exact = as_symbols(values)
        special = self.formula.subs(exact)
        if special.has(sp.nan, sp.zoo):
            return None
        self._retakes += 1
        approach = Approach(
            self.approach.variable, self.approach.point.subs(exact), self.approach.side
        )
        may_retake = (
            self._retakes <= _MOST_RETAKES or trend.settled() is not None or trend.nears(sp.zoo)
        )
        limit = approach.sympy_limit(special) if may_retake and not special.has(*BINDERS) else None
        fits = None if limit is None else self._fits(limit, values)
        if fits is False and trend.nears(limit):
            route = (
                "The limit was retaken exactly at these values, and ball arithmetic bears it out."
            )
            return f"limit is ${sp.latex(limit)}$", route
        if (nears and (fits is not False or trend.settled() is not None)) or (
            fits and trend.nears(limit)
        ):
            self.agreed += 1
        elif fits and trend.settled() is None and self.is_derived and values:
            self.silent += 1  # The approach is too slow to be seen.
        elif not nears and (found := self._disproof(special, approach, values, trend)):
            slip = f" SymPy gives ${sp.latex(limit)}$, which is wrong." if fits else ""
            return found[0], found[1] + slip
        elif (fits and trend.settled() is None) or (len(trend.values) < 4 and fits is None):
            self.silent += 1
        else:
            at = f"At {shown_point(values)} the" if values else "The"
            last = (
                f" is about ${shown(trend.values[-1])}$ far along the way, and"
                if trend.values
                else ""
            )
            self.doubts.append(f"{at} formula{last} could not be shown to have the limit claimed.")
        return None

    def _fits(self, limit: sp.Expr, values: Point) -> bool | None:
        if not can_evaluate(limit, real=False):
            return None
        found = sharp_value(limit, {}, real=False)
        if self.any_finite:
            return not isinstance(found, Infinity)
        return agree(found, sharp_value(self.target, values, real=False))

    def _disproof(
        self, special: sp.Expr, approach: Approach, values: Point, trend: Trend
    ) -> tuple[str, str] | None:
        """A subsequence with another limit, or a proof that the formula keeps its distance."""
        limits = [limit for limit in _along_subsequences(special, approach) if limit is not None]
        if len(set(limits)) > 1 or any(self._fits(limit, values) is False for limit in limits):
            listed = " and ".join(f"${sp.latex(limit)}$" for limit in dict.fromkeys(limits))
            route = (
                "Limits along subsequences were taken exactly, and ball arithmetic bears them out."
            )
            return f"formula tends to {listed} along subsequences", route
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
        tail = Domain({x: (point, start)[:: approach.side]})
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
    periods += (
        [sp.S(4)]
        if x.is_integer
        else [sp.S.One]
        if formula.has(sp.floor, sp.frac, sp.ceiling)
        else []
    )
    for period in (period for period in periods if period.is_integer or not x.is_integer):
        for phase in range(3):
            along = sp.expand_mul(formula.subs(x, period * k + period * phase / 4))
            is_whole = not x.is_integer or (period * phase / 4).is_integer
            limit = outwards.sympy_limit(along) if is_whole else None
            yield limit if limit is not None and outwards.trend(along, {}).nears(limit) else None
