"""Trials of an equality at values of its symbols: the witness that does not use SymPy's answer."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, combinations, islice, product, takewhile

import sympy as sp
from flint import arb, fmpq
from sympy.core.function import AppliedUndef
from sympy.core.relational import Relational

from symbvm.symbolic.balls import precision
from symbvm.symbolic.proof.algebra.rewriting import (
    in_basic_functions,
    is_continuous,
    roots,
    specialised,
)
from symbvm.symbolic.proof.evaluation.arithmetic import (
    Infinity,
    agree,
    as_ball,
    fraction,
    is_finite,
    is_moderate,
    sign_of,
)
from symbvm.symbolic.proof.evaluation.regions import Domain, landmarks_of
from symbvm.symbolic.proof.evaluation.values import (
    BINDERS,
    Point,
    can_evaluate,
    frequencies,
    sharp_value,
    value_at,
)
from symbvm.symbolic.proof.statements import attempt
from symbvm.symbolic.proof.witnesses.counterexamples import Search

_SECONDS = 3
_MOST_CRITICAL = 36
_MOST_WHOLE = 25
_MOST_CURVED = 6


@dataclass
class Trials:
    """Counts of the points at which two sides agreed, and at which only one had a known value."""

    left: sp.Expr
    right: sp.Expr
    agreed: int = 0
    unclear: int = 0

    def differ_at(self, point: Point) -> bool | None:
        is_dear = self.left.has(*BINDERS) or self.right.has(*BINDERS)
        for bits in (128,) if is_dear else (256, 2048):
            with precision(bits):
                values = [value_at(side, point, real=False) for side in (self.left, self.right)]
                if any(isinstance(v, Infinity) and not v.sign for v in values) and not any(
                    map(is_finite, values)
                ):
                    return None
                if (same := agree(*values)) is not None:
                    self.agreed += same
                    return not same
        self.unclear += is_dear and any(map(is_finite, values)) and self._is_in_doubt(values)
        return None

    def _is_in_doubt(self, values: list) -> bool:
        """A formula that is 0/0 at the point says nothing there. An integral might diverge."""
        pairs = zip((self.left, self.right), values, strict=True)
        return all(is_finite(value) or side.has(*BINDERS) for side, value in pairs)

    def failures(self, points: Iterable[Point]) -> Iterator[Point]:
        """They stop early if quadrature keeps failing, since that is when it is slowest."""
        hopeful = takewhile(lambda _: self.unclear < 6 + self.agreed, points)
        return filter(self.differ_at, hopeful)


def trial_points(domain: Domain, formula: sp.Basic, count: int, decades: float) -> Iterator[Point]:
    """Plain values, small whole numbers, values at which the formula changes kind, and more."""
    with precision(128):
        spread = list(domain.points(count, landmarks_of(formula), decades))
    seen = set()
    special = _small_numbers(domain, spread), critical_points(domain, formula)
    for point in chain(spread[:3], *special, _narrow_regimes(domain, formula, spread), spread):
        if (key := tuple(point.values())) not in seen:
            seen.add(key)
            yield point


def _small_numbers(domain: Domain, bases: Sequence[Point]) -> Iterator[Point]:
    wholes = [symbol for symbol in domain.ranges if symbol.is_integer]
    choices = product(
        *[(1, 2, 0, 3, 4, -1, 5)[: 7 if len(wholes) < 4 else 3]] * min(len(wholes), 6)
    )
    grid = (
        {**bases[index % min(3, len(bases))], **dict(zip(wholes, map(fmpq, values), strict=False))}
        for index, values in enumerate(sorted(choices, key=max) if wholes and bases else ())
    )
    return islice(filter(domain.contains, grid), _MOST_WHOLE)


def _narrow_regimes(domain: Domain, formula: sp.Basic, tried: Sequence[Point]) -> Iterator[Point]:
    """Points at which an exponent or a coefficient has a sign that it has at none of those tried.

    Its zeros may be beyond `critical_points`, as those of a exp(-a) - 0.367 are.
    """
    parameters = set(domain.ranges)
    parts = _critical_parts(formula, parameters) if formula.atoms(sp.Symbol) - parameters else []
    curved = (p for p in parts if can_evaluate(p) and not _is_linear(p))
    for part in islice(curved, _MOST_CURVED):
        with precision(128):
            signs = {sign_of(value_at(part, point)) for point in tried} & {1, -1}
        if len(signs) == 1:
            search = Search(sp.S.Zero, signs.pop() * part, domain)
            found = search.sample(30, decades=1) or search.descend(2)
            if found and all(x == 0 or 1e-4 < abs(arb(x)) < 1e4 for x in found.values()):
                yield found


def _is_linear(formula: sp.Expr) -> bool:
    return all(term.as_coeff_Mul()[1].is_Atom for term in sp.Add.make_args(formula))


def critical_points(domain: Domain, formula: sp.Basic, digits: int = 3) -> Iterator[Point]:
    """Points at which, and just beside which, a coefficient vanishes or two exponents cross.

    An irrational value is rounded to `digits` digits.
    """
    with precision(128):
        bases = list(domain.points(6, decades=0.5))
    bases += [
        {s: fmpq(n) if s.is_integer else value for s, value in base.items()}
        for base in bases[:1]
        for n in range(1, 25)
    ]
    parts = _critical_parts(formula, set(domain.ranges))
    solved = (
        (x, root)
        for part in parts
        for x in sp.ordered(part.free_symbols)
        for root in _some_roots(part, x)
    )
    found = (
        next(
            filter(domain.contains, (_beside(base, x, root, side, digits) for base in bases)), None
        )
        for x, root in dict.fromkeys(solved)
        if can_evaluate(root)
        for side in (0, 1, -1)
    )
    yield from islice(filter(None, found), _MOST_CRITICAL)
    sums = (part for part in parts if part.is_Add and len(part.free_symbols) > 1 and bases)
    together = (_where_terms_vanish(part, bases[0], digits) for part in islice(sums, 4))
    yield from filter(domain.contains, together)


def _where_terms_vanish(total: sp.Expr, point: Point, digits: int) -> Point:
    """A sum of squares is 0 only where each of them is."""
    for term in (term for term in total.args if term.free_symbols):
        x = max(term.free_symbols, key=sp.default_sort_key)
        for root in filter(can_evaluate, _some_roots(term, x)[:1]):
            point = _beside(point, x, root, 0, digits)
    return point


def irrational_borders(domain: Domain, formula: sp.Basic) -> Iterator[dict[sp.Symbol, sp.Expr]]:
    """Critical values, such as π/2, that no trial in fractions can meet."""
    parts = _critical_parts(formula, set(domain.ranges))
    solved = ((x, r) for p in parts for x in sp.ordered(p.free_symbols) for r in _some_roots(p, x))
    allowed = (
        {x: root}
        for x, root in dict.fromkeys(solved)
        if root.is_number and root.is_real and not (root.is_Rational or x.is_rational)
        if domain.ranges[x][0] < root < domain.ranges[x][1]
    )
    return islice(allowed, 3)


def _some_roots(part: sp.Expr, x: sp.Symbol) -> list[sp.Expr]:
    return attempt(1, lambda: list(roots(part, x))) or []


def _beside(base: Point, x: sp.Symbol, root: sp.Expr, side: int, digits: int) -> Point:
    value = sharp_value(root, base)
    if not is_moderate(value):
        return base
    value = value if isinstance(value, fmpq) else fraction(as_ball(value), 3 if side else digits)
    step = 1 if x.is_integer else fmpq(1, 8) * (abs(value) or 1)
    return {**base, x: value + side * step}


def _critical_parts(formula: sp.Basic, parameters: set[sp.Symbol]) -> list[sp.Expr]:
    """Formulas in the parameters alone, at whose zeros the whole may behave differently."""
    bound = formula.atoms(sp.Symbol) - parameters
    origin = dict.fromkeys(bound, sp.S.Zero)
    parts: list[sp.Expr] = []
    rates: list[sp.Expr] = []
    for node in sp.preorder_traversal(formula):
        if isinstance(node, Relational | sp.Max | sp.Min | sp.KroneckerDelta):
            parts += [a - b for a, b in combinations(node.args, 2)]
        elif node.is_Add or node.is_Mul:
            is_free = not node.has(*bound)
            at_zero = node if is_free else None if node.has(*BINDERS) else specialised(node, origin)
            parts += _coefficients(node, bound) + ([] if at_zero is None else [at_zero])
        elif isinstance(node, sp.Pow | sp.exp) and node.has(*bound):
            base, exponent = node.as_base_exp()
            parts += [base - 1, base + 1] if exponent.has(*bound) else [exponent + 1]
            rates += (
                [c * sp.log(base) for c in _coefficients(exponent, bound)]
                if exponent.has(*bound) and not base.has(*bound)
                else [exponent]
            )
        elif isinstance(node, sp.Abs | sp.sign | sp.gamma):
            parts.append(node.args[0])
    rates += [rate for x in sp.ordered(bound) for rate in frequencies(formula, x)]
    rates = list(dict.fromkeys([*rates, sp.S.One]))[:8] if bound else []
    parts += [a + sign * b for a, b in combinations(rates, 2) for sign in (-1, 1)] + rates
    return [
        part
        for part in dict.fromkeys(parts)
        if part.free_symbols and part.atoms(sp.Symbol) <= parameters and _is_short(part)
        if not (part.has(sp.nan, sp.zoo, sp.oo, sp.Indexed) or part.is_nonzero)
    ]


def _is_short(formula: sp.Expr) -> bool:
    return next(islice(sp.preorder_traversal(formula), 30, None), None) is None


def _coefficients(node: sp.Expr, bound: set[sp.Symbol]) -> list[sp.Expr]:
    collected: dict[sp.Expr, sp.Expr] = {}
    for term in sp.Add.make_args(node):
        constant, varying = term.as_independent(*bound, as_Add=False) if bound else (term, 1)
        collected[varying] = collected.get(varying, 0) + constant
    return list(collected.values())


def stand_ins(formula: sp.Basic, given: Mapping) -> dict:
    """For each abstract function that `given` leaves out, one that is positive, smooth, integrable
    and without symmetry."""
    chosen = {key: value for key, value in given.items() if not isinstance(key, sp.Symbol)}
    for index, call in enumerate(sp.ordered(formula.atoms(AppliedUndef))):
        if call.func not in chosen and not (call.is_integer or call.is_nonpositive):
            xs = sp.symbols(f"u1:{len(call.args) + 1}", real=True)
            tilt = sp.Add(*(x / (i + index + 2) for i, x in enumerate(xs)))
            height = (len(chosen) + 2) / (1 + (tilt - 1) ** 2)
            chosen[call.func] = sp.Lambda(xs, height * sp.exp(-sum(x**2 for x in xs) / 8))
    return chosen


def with_calls_as_symbols(both: sp.Tuple) -> sp.Tuple:
    """Each value of an abstract function or of its derivative as a symbol of its own."""
    calls = () if both.has(*BINDERS) else both.atoms(AppliedUndef, sp.Derivative, sp.Subs)
    names = (sp.Dummy(f"f{index}", positive=True) for index in range(len(calls)))
    return both.xreplace(dict(zip(sp.ordered(calls), names, strict=True)))


def differentiated(formula: sp.Expr) -> sp.Expr:
    """With its derivatives taken, and its sums and integrals left as they are."""
    if not formula.has(sp.Derivative, sp.Subs):
        return formula
    return formula.replace(lambda e: isinstance(e, sp.Derivative | sp.Subs), _differentiate)


def _differentiate(node: sp.Expr) -> sp.Expr:
    if isinstance(node, sp.Subs):
        return node.expr.subs(list(zip(node.variables, node.point, strict=True)), simultaneous=True)
    binders = (part for part in node.expr.atoms(*BINDERS) if part.function.has(*node.variables))
    return node.expr.diff(*node.variable_count) if all(map(_is_regular, binders)) else node


def _is_regular(binder: sp.Expr) -> bool:
    """Differentiating under the sign would miss a moving jump, or make an endless wave diverge."""
    is_endless = any(end.is_infinite for _, *ends in binder.limits for end in ends)
    if not (is_endless or isinstance(binder, sp.Integral)):
        return True
    body = in_basic_functions(binder.function)
    is_damped = body.has(sp.exp) or not body.has(sp.sin, sp.cos)
    return is_continuous(body) and (is_damped or not is_endless)


def closed_form(formula: sp.Expr, domain: Domain) -> sp.Expr | None:
    """The formula with SymPy's value for each sum and integral, if direct trials bear that out."""
    if not formula.has(*BINDERS):
        return formula
    closed = attempt(_SECONDS, formula.doit)
    if (
        closed is None
        or closed.has(*BINDERS)
        or not can_evaluate(sp.Add(closed, formula, evaluate=False), False)
    ):
        return None
    trials = Trials(formula, closed)
    points = trial_points(domain, sp.Tuple(formula, closed), 12, 1.5)
    is_borne_out = (
        next(trials.failures(points), None) is None and trials.agreed > 2 * trials.unclear
    )
    return closed if is_borne_out else None
