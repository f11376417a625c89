"""Decide an inequality on a region: by a proof, a counterexample, or failing both a search."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import sympy as sp

from symbvm.symbolic.balls import precision
from symbvm.symbolic.proof.algebra import real_algebra
from symbvm.symbolic.proof.algebra.positivity import has_certificate
from symbvm.symbolic.proof.algebra.rewriting import (
    constant_sign,
    in_basic_functions,
    in_real_terms,
    is_continuous,
    without_extremes,
)
from symbvm.symbolic.proof.evaluation.arithmetic import (
    exceeds,
    is_finite,
    shown,
    shown_pair,
    shown_point,
    sign_of,
)
from symbvm.symbolic.proof.evaluation.regions import Domain, Range, Region
from symbvm.symbolic.proof.evaluation.values import BINDERS, Point, can_evaluate, sharp_value
from symbvm.symbolic.proof.matrices import in_entries
from symbvm.symbolic.proof.signs import prover
from symbvm.symbolic.proof.signs.boxes import on_a_box
from symbvm.symbolic.proof.signs.prover import Steps
from symbvm.symbolic.proof.statements import UNDECIDED, Decision, attempt
from symbvm.symbolic.proof.witnesses.confirmation import UNCONFIRMED, basis_of, confirmation
from symbvm.symbolic.proof.witnesses.counterexamples import Search, where_it_holds
from symbvm.symbolic.proof.witnesses.trials import closed_form, critical_points, differentiated

# Work is counted in goals and cells. The CPU time is a backstop against a step that never ends.
_SECONDS = 10
_FIRST_EFFORT, _FULL_EFFORT = 80, 600
_FIRST_TRIALS, _FURTHER_TRIALS, _DESCENTS = 120, 4000, 10
_FEW_WHOLE_NUMBERS = 60
_CLOSED_FORMS = frozenset({"SymPy's closed forms (which agree with direct numerical values)"})


def decide_inequality(
    lesser: sp.Expr, greater: sp.Expr, region: Region | None, terms: Sequence[sp.Expr] = ()
) -> Decision:
    """Whether `lesser` ≤ `greater` at every point of the region at which both are real."""
    lesser, greater = (in_real_terms(differentiated(in_entries(s))) for s in (lesser, greater))
    domain = Domain.of(sp.Tuple(lesser, greater, *terms).free_symbols, region)
    margin = greater - lesser
    both = sp.Tuple(lesser, greater)
    if not domain.ranges and all(map(can_evaluate, both)) and not both.has(*BINDERS):
        return _between_constants(lesser, greater)
    if not can_evaluate(margin):
        return _without_values(lesser, greater, domain, terms)
    search = Search(lesser, greater, domain)
    for found in _attempts(search, terms):
        if isinstance(found, frozenset):
            return _with_caveat(_proved(found, domain), search)
        if found is not None:
            return _refuted(search, found)
    if not search.passed:
        return Decision(None, "algebra", "No point was found at which both sides are real.")
    if search.unclear > 3 * search.passed or _may_fail_at_a_jump(margin, domain):
        return UNDECIDED
    searched = Decision(
        True,
        "numeric",
        f"No proof was found. It held at each of {search.passed:,} points that were tried.",
        "The search covered many scales and the edges, and went downhill from the closest calls.",
    )
    return _with_caveat(searched, search)


def _may_fail_at_a_jump(margin: sp.Expr, domain: Domain) -> bool:
    """z3 can see a failure at √2 alone, which no search in fractions can."""
    is_exact = real_algebra.is_algebraic(margin) and not any(x.is_integer for x in domain.ranges)
    if is_continuous(margin) or margin.has(*BINDERS, sp.NumberSymbol) or not is_exact:
        return False
    solved = attempt(_SECONDS, real_algebra.solve, margin, domain.ranges)
    return bool(solved and solved[1])


def _with_caveat(decision: Decision, search: Search) -> Decision:
    """A root or a logarithm may leave out part of the region, which the reader should be told."""
    if (point := search.unreal_point()) is None:
        return decision
    caveat = f"Points such as {shown_point(point)} are left out, as a side is not real there."
    return replace(decision, detail=f"{decision.detail} {caveat}")


def _without_values(
    lesser: sp.Expr, greater: sp.Expr, domain: Domain, terms: Sequence[sp.Expr]
) -> Decision:
    """A proof may treat an abstract function as an unknown number. No search can."""
    if attempt(_SECONDS, has_certificate, lesser, greater, domain.ranges, terms):
        return _proved(prover.SIGNS, domain)
    solved = attempt(_SECONDS, real_algebra.solve, greater - lesser, domain.ranges)
    return _proved(prover.SOLVER, domain) if solved and solved[0] else UNDECIDED


def _attempts(search: Search, terms: Sequence[sp.Expr]) -> Iterator[Steps | Point | None]:
    """Counterexamples and proofs are sought by turns, with rising effort.

    The search goes first, so that it is a second witness to each proof.
    """
    margin, domain = search.margin, search.domain
    yield search.sample(_FIRST_TRIALS)
    if search.passed and attempt(_SECONDS, has_certificate, *search.sides, domain.ranges, terms):
        yield prover.SIGNS
    if not search.is_dear and real_algebra.is_algebraic(margin):
        solved, suspect = attempt(_SECONDS, real_algebra.solve, margin, domain.ranges) or (0, None)
        yield prover.SOLVER if solved and search.passed else search.among(filter(None, [suspect]))
    yield search.among(critical_points(domain, margin, 3 if search.is_dear else 25))
    yield search.descend(2)
    closed = closed_form(margin, domain) if search.passed else None
    trusted = _CLOSED_FORMS if search.is_dear else prover.NO_STEP

    def proof(effort: int) -> Steps | None:
        steps = None if closed is None else attempt(_SECONDS, proof_of, closed, domain, effort)
        return None if steps is None else steps | trusted

    yield proof(_FIRST_EFFORT)
    quick = Search(sp.S.Zero, closed, domain) if search.is_dear and closed is not None else search
    yield quick.sample(_FURTHER_TRIALS, seed=1) or quick.descend(_DESCENTS)
    yield search.far_out()
    yield proof(_FULL_EFFORT)


def proof_of(margin: sp.Expr, domain: Domain, effort: int = 300) -> Steps | None:
    """The steps of a proof that the margin is at least 0 wherever it is defined."""
    basic = without_extremes(in_basic_functions(margin))

    def on(ranges: dict[sp.Symbol, Range]) -> Steps | None:
        fixed = {symbol: low for symbol, (low, high) in ranges.items() if low == high}
        is_fit = is_continuous(basic.xreplace(fixed))
        return prover.prove(on_a_box(basic, ranges), effort) if is_fit else None

    with precision(192):
        for cases in _real_cases(domain):
            if (steps := prover.every(map(on, cases))) is not None:
                return steps
        return prover.SOLVER if real_algebra.solve(margin, domain.ranges)[0] else None


def _real_cases(domain: Domain) -> Iterator[list[dict[sp.Symbol, Range]]]:
    """Lists of real ranges that cover the domain. An inequality in n may fail between the first
    few whole numbers, so those may be taken one by one."""
    yield [dict(domain.ranges)]
    wholes = [s for s, (low, _) in domain.ranges.items() if s.is_integer and low.is_Integer]
    for count in (2, 8, _FEW_WHOLE_NUMBERS) if wholes else ():
        choices = [list(_first_apart(*domain.ranges[symbol], count)) for symbol in wholes]
        cases = [
            dict(domain.ranges) | dict(zip(wholes, ends, strict=True)) for ends in product(*choices)
        ]
        if len(cases) <= 2 * _FEW_WHOLE_NUMBERS:
            yield cases[::-1]


def _first_apart(low: sp.Integer, high: sp.Expr, count: int) -> Iterator[Range]:
    last = min(low + count, high) if high.is_number else low + count
    yield from ((sp.S(n), sp.S(n)) for n in range(low, last))
    yield last, high


def _proved(steps: Steps, domain: Domain) -> Decision:
    where = f" for {ranges}," if (ranges := domain.described()) else ""
    *most, last = sorted(steps) or ["exact arithmetic"]
    route = f"Proved by {', '.join(most)}, and {last}." if most else f"Proved by {last}."
    return Decision(True, "algebra", f"It holds{where} wherever both sides are defined.", route)


def _between_constants(lesser: sp.Expr, greater: sp.Expr) -> Decision:
    values = [sharp_value(side, {}) for side in (lesser, greater)]
    if not all(is_finite(value) or sign_of(value) for value in values):
        return Decision(None, "algebra", "A side is not a real number.")
    sign = constant_sign(greater - lesser)
    left, right = shown_pair(*values)
    is_exact = (greater - lesser).is_Rational or sign == 0
    return Decision(
        None if sign is None else sign >= 0,
        "exact instance" if is_exact else "enclosure",
        f"The left side is ${left}$ and the right side is ${right}$.",
        f"Both sides were evaluated in {'exact' if is_exact else 'ball'} arithmetic.",
    )


def _refuted(search: Search, point: Point) -> Decision:
    lesser, greater = search.sides
    values = [sharp_value(side, point) for side in (lesser, greater)]
    route = confirmation(lesser, greater, point, exceeds)
    left, right = shown_pair(*values)
    at = f"At {shown_point(point)} the" if point else "The"
    excess = sharp_value(lesser - greater, point)
    by = f", which is less by ${shown(excess, 3)}$" if left == right and sign_of(excess) else ""
    detail = f"{at} left side is ${left}$ and the right side is ${right}${by}."
    if route is None:
        return Decision(None, "numeric", f"{detail} {UNCONFIRMED}")
    detail += where_it_holds(search.domain, search.fails_beyond_rounding, point, search.landmarks)
    return Decision(False, basis_of(*values), detail, route)
