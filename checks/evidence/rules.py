"""Textbook rules of inference, each written once, with its premises checked by machine.

A card settles a whole statement only if each of its steps is algebra or one of these rules. A
rule's finding names the rule in its route. A rule that is misapplied raises `ValueError`.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from symbvm.checks.engine.findings import Finding, Method
from symbvm.checks.evidence.calculus import limit_is_finite
from symbvm.checks.evidence.identity import identical
from symbvm.checks.evidence.inequality import Region, proved_at_most

Symbols = Collection[sp.Symbol]


def by_rule(premise: Finding, rule: str) -> Finding:
    """The finding, with the rule that carries it to its label's conclusion.

    A rule needs a proved premise. One that a search merely failed to refute leaves it undecided.
    """
    if premise.holds and premise.method is Method.NUMERIC:
        return replace(premise, holds=None)
    return replace(premise, route=f"{premise.route} {rule}".strip()) if premise.holds else premise


def folds(
    label: str,
    whole: sp.Expr,
    half: sp.Expr,
    x: sp.Symbol,
    centre: sp.Expr = sp.S.Zero,
    *,
    vectors: Symbols = (),
    **options: Any,
) -> Finding:
    """That the integral of `whole` over the space equals that of `half` over half of it.

    A half is any set that, with its mirror image, splits the space. The `options` go to
    `identical`, and the symbols in `vectors` may have any dimension.
    """
    _require_free_of(centre, [x])
    _require_linear(sp.Tuple(whole, half), vectors)
    both = whole.subs(x, centre + x) + whole.subs(x, centre - x)
    rule = "Shifts and reflections preserve volume, so one half may be laid over the other."
    return by_rule(identical(label, both, half, **options), rule)


def integrates_to_zero(
    label: str, integrand: sp.Expr, *point: sp.Symbol, vectors: Symbols = (), **options: Any
) -> Finding:
    """That the integral over the whole space of `point` is 0, if it exists."""
    _require_linear(integrand, vectors)
    mirrored = integrand.subs({each: -each for each in point}, simultaneous=True)
    rule = "The integrand is odd, so its integral is 0."
    return by_rule(identical(label, integrand, -mirrored, **options), rule)


def same_integral(
    label: str,
    terms: Mapping[sp.Expr, sp.Expr],
    target: sp.Expr,
    x: sp.Symbol,
    *,
    vectors: Symbols = (),
    **options: Any,
) -> Finding:
    """That the sum of the integrable `terms` has the same integral over the space as `target`.

    Each term comes with what is put for `x` in it, which must be a shift or a reflection.
    """
    if any(image.diff(x) not in (1, -1) for image in terms.values()):
        raise ValueError("Only a shift or a reflection is known to preserve an integral.")
    _require_linear(sp.Tuple(*terms, target), vectors)
    moved = sp.Add(*(term.subs(x, image) for term, image in terms.items()))
    rule = "Each term was first shifted or reflected, which preserves its integral."
    return by_rule(identical(label, moved, target, **options), rule)


def mixture_at_most(
    label: str, integrand: sp.Expr, bound: sp.Expr, region: Region, over: Symbols
) -> Finding:
    """That |∫ integrand dη| ≤ `bound`, for every probability law η of the symbols `over`."""
    _require_free_of(bound, over)
    rule = "A bound on every component of a mixture bounds their average."
    return by_rule(proved_at_most(label, abs(integrand), bound, region), rule)


def mixture_at_least(
    label: str, integrand: sp.Expr, bound: sp.Expr, region: Region, over: Symbols
) -> Finding:
    """That ∫ integrand dη ≥ `bound`, for every probability law η of the symbols `over`."""
    _require_free_of(bound, over)
    rule = "A bound on every component of a mixture bounds their average."
    return by_rule(proved_at_most(label, bound, integrand, region), rule)


def ratio_at_most(
    label: str,
    top: sp.Expr,
    bottom: sp.Expr,
    bound: sp.Expr,
    region: Region,
    over: Symbols,
    *,
    of_logarithm: bool = False,
) -> Finding:
    """That |∫ top dη / ∫ bottom dη|, or the size of its logarithm, is at most `bound`."""
    _require_free_of(bound, over)
    if not bottom.is_positive or (of_logarithm and not top.is_positive):
        raise ValueError("A ratio of mixtures needs a positive denominator.")
    ratio = sp.expand_log(sp.log(top / bottom)) if of_logarithm else top / bottom
    rule = "A ratio of two mixtures lies between the extreme ratios of their components (3.23)."
    return by_rule(proved_at_most(label, abs(sp.factor(sp.expand(ratio))), bound, region), rule)


def by_mean_value(slope_bound: Finding) -> Finding:
    """A bound on a derivative throughout a step, read as a bound on the difference quotient."""
    return by_rule(slope_bound, "By the mean value theorem it bounds the difference quotient.")


def jensen_applies(name: str, integrand: sp.Expr, p: sp.Symbol, q: sp.Symbol) -> Iterator[Finding]:
    """That `integrand`, at two mixtures with one mixing law, is at most its average.

    The integrand is homogeneous of degree 1, so its Hessian is singular.
    """
    hessian = sp.hessian(integrand, (p, q)).applyfunc(sp.expand)
    rule = "So the integrand is convex, and Jensen's inequality applies to it."
    trace = sp.factor(hessian.trace().subs({p: p**2, q: q**2}, simultaneous=True))  # free of roots
    subject = f"The Hessian of the integrand of {name}"
    yield identical(f"{subject} has determinant 0", hessian.det(), sp.S.Zero)
    yield by_rule(proved_at_most(f"{subject} has a trace of at least 0", 0, trace), rule)


def integral_converges(label: str, integrand: sp.Expr, t: sp.Symbol, end: Any) -> Finding:
    """That a positive integrand is integrable towards `end`, which is 0 or ∞.

    SymPy's primitive counts only once its derivative is seen to be the integrand.
    """
    primitive = sp.integrate(integrand, t, conds="none")
    if not by_rule(identical(label, sp.powsimp(primitive.diff(t)), integrand), "").holds:
        return Finding(label, None, Method.ALGEBRA, "No primitive was found.")
    found = limit_is_finite(label, primitive, t, end)
    subject = rf"Take the primitive ${sp.latex(primitive)}$, as ${sp.latex(t)} \to {sp.latex(end)}$"
    found = replace(found, detail=f"{subject}. {found.detail}")
    return by_rule(found, "Differentiation confirms the primitive.")


@dataclass(frozen=True)
class Assumed:
    """What a theorem's hypotheses say of products of nonnegative functions, in a limit.

    The integrals of the `integrable` are finite, and those of the `vanishing` tend to 0. Each key
    of `pointwise` tends to 0 at every point, and never exceeds its value.
    """

    integrable: Sequence[sp.Expr]
    vanishing: Sequence[sp.Expr]
    pointwise: Mapping[sp.Symbol, sp.Expr]

    def vanishes(self, term: sp.Expr) -> bool:
        def among(product: sp.Expr, known: Sequence[sp.Expr]) -> bool:
            return any((product / each).is_number for each in known)

        dominated = term.is_polynomial() and among(term.xreplace(self.pointwise), self.integrable)
        return among(term, self.vanishing) or (term.has(*self.pointwise) and dominated)


def integral_vanishes(
    label: str, integrand: sp.Expr, bound: sp.Expr, region: Region, assumed: Assumed
) -> Finding:
    """That the integral of `integrand` tends to 0, since that of each term of `bound` does."""
    for term in sp.Add.make_args(sp.expand(bound)):
        if not assumed.vanishes(term):
            detail = f"No hypothesis makes the integral of ${sp.latex(term)}$ vanish."
            return Finding(label, None, Method.ALGEBRA, detail)
    rule = "Each term's integral vanishes, by a hypothesis or by dominated convergence."
    return by_rule(proved_at_most(label, abs(integrand), bound, region), rule)


def mean_product(
    left: sp.MatrixExpr,
    right: sp.MatrixExpr,
    moments: Mapping[tuple[sp.MatrixSymbol, sp.MatrixSymbol], sp.MatrixExpr],
) -> sp.MatrixExpr:
    """E[left rightᵀ], for sums of random vectors with mean 0, each times fixed matrices.

    `moments` gives E[u vᵀ] for each dependent pair (u, v). Any other pair is independent.
    """
    total = sp.ZeroMatrix(left.rows, right.rows)
    for a in sp.MatAdd.make_args(left):
        for b in sp.MatAdd.make_args(right):
            (*before, u), (*after, v) = sp.MatMul.make_args(a), sp.MatMul.make_args(b)
            if (u, v) in moments:
                total += sp.MatMul(*before, moments[u, v], *(part.T for part in after[::-1]))
    return total.doit()


def refuted_by_hand(premises: Iterable[Finding], label: str, argument: str) -> Iterator[Finding]:
    """An argument in prose against `label`. Unless its `premises` hold, nothing is refuted."""
    yield from (premise.as_premise() for premise in premises)
    yield Finding(label, False, Method.ARGUMENT, argument)


def _require_free_of(bound: sp.Expr, symbols: Symbols) -> None:
    if sp.S(bound).free_symbols & set(symbols):
        raise ValueError(f"{bound} must not depend on {', '.join(map(str, symbols))}.")


def _require_linear(formula: sp.Basic, vectors: Symbols) -> None:
    """Algebra on numbers holds for vectors that are only added up inside abstract functions."""
    calls = formula.atoms(AppliedUndef)
    slopes = [part.diff(v) for call in calls for part in call.args for v in vectors]
    differentiated = {v for each in formula.atoms(sp.Derivative) for v in each.variables}
    substituted = {v for each in formula.atoms(sp.Subs) for v in each.point.free_symbols}
    outside = formula.xreplace({call: sp.Dummy() for call in calls}).free_symbols
    if not all(s.is_Rational for s in slopes) or set(vectors) & (
        outside | differentiated | substituted
    ):
        raise ValueError("A vector may only be added or scaled, inside an abstract function.")
