"""Search for a proof that a formula is nonnegative on its box.

Each step reduces a goal to simpler ones, as a person would: take cases, factor, take logarithms,
change a variable, or show that the formula is monotone and look at its least value. Sample points
prune the goals that are false. Effort is counted in goals, by size, and not in seconds.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import combinations, permutations

import sympy as sp
from flint import arb, fmpq

from symbvm.symbolic.proof.algebra import real_algebra
from symbvm.symbolic.proof.algebra.asymptotes import Approach
from symbvm.symbolic.proof.algebra.factors import factored, ratio_of, refactored
from symbvm.symbolic.proof.algebra.positivity import has_certificate, is_positive_inside
from symbvm.symbolic.proof.algebra.rewriting import constant_sign, derivative, roots
from symbvm.symbolic.proof.evaluation.arithmetic import as_ball, fraction, to_sympy
from symbvm.symbolic.proof.evaluation.intervals import cover_box
from symbvm.symbolic.proof.evaluation.values import value_at
from symbvm.symbolic.proof.signs import boxes
from symbvm.symbolic.proof.signs.boxes import (
    Coordinate,
    Cut,
    image,
    ranges_of,
    signs_seen,
    variables,
)
from symbvm.symbolic.proof.signs.one_variable import hard_point, leading_coefficient

Steps = frozenset[str]  # the kinds of step that a proof takes; None stands for no proof

BOUNDS = frozenset({"interval arithmetic"})
SIGNS = frozenset({"the signs of factors and coefficients"})
SOLVER = frozenset({"z3's decision procedure for real algebra"})
CASES = frozenset({"a split into cases"})
LOGARITHMS = frozenset({"taking logarithms"})
SQUARING = frozenset({"squaring"})
RENAMING = frozenset({"a change of variable"})
MONOTONE = frozenset({"monotonicity"})
CONCAVE = frozenset({"concavity"})
RECURRENCE = frozenset({"the recurrence of the gamma function"})
TAYLOR = frozenset({"the signs of derivatives near the ends with Taylor bounds in between"})
NO_STEP: Steps = frozenset()

_DEEPEST = 4
_SOLVER_WORK = 60_000
_GAMMAS = (sp.gamma, sp.loggamma, sp.polygamma)
_ENTIRE = (sp.exp, sp.sin, sp.cos, sp.atan, sp.erf, sp.erfc)


class _Exhausted(Exception):
    pass


def prove(f: sp.Expr, effort: int = 300) -> Steps | None:
    """The steps of a proof that f ≥ 0 wherever it is defined on its closed box."""
    prover = Prover(effort)
    with suppress(_Exhausted, OverflowError):
        for depth in range(1, _DEEPEST + 1):
            if (steps := prover.nonnegative(f, depth)) is not None:
                return steps
    return None


def every(proofs: Iterator[Steps | None], step: Steps = NO_STEP) -> Steps | None:
    for steps in proofs:
        if steps is None:
            return None
        step |= steps
    return step


def _after(step: Steps, rest: Steps | None) -> Steps | None:
    return None if rest is None else step | rest


def _first(proofs: Iterator[Steps | None]) -> Steps | None:
    return next((steps for steps in proofs if steps is not None), None)


class Prover:
    """`depth` is the number of steps that may still be taken which need not simplify the goal."""

    def __init__(self, effort: int) -> None:
        self._effort: float = effort
        self._settled: dict[tuple, tuple[Steps | None, float]] = {}

    def _once(self, key: tuple, depth: float, work: Callable[[], Steps | None]) -> Steps | None:
        steps, tried = self._settled.get(key, (None, -1))
        if steps is None and tried < depth:
            self._effort -= 1 + (sum(1 for _ in sp.preorder_traversal(key[1])) / 60) ** 1.5
            if self._effort < 0:
                raise _Exhausted
            self._settled[key] = None, depth  # so that a goal cannot rest on itself
            self._settled[key] = (steps := work()), depth
        return steps

    def nonnegative(self, f: sp.Expr, depth: int) -> Steps | None:
        if f.has(sp.nan, sp.zoo, sp.oo, -sp.oo) or f.has(sp.I):
            return NO_STEP if f is sp.oo else None
        if not f.free_symbols:
            return NO_STEP if constant_sign(f) in (0, 1) else None
        if image(f)[0] >= 0:
            return BOUNDS
        if -1 in signs_seen(f):
            return None
        return self._once(("nonnegative", f), depth, lambda: self._by_cases(f, depth))

    def positive(self, f: sp.Expr, depth: int) -> bool:
        """That a formula which is smooth inside its box is above 0 there."""
        if not f.free_symbols:
            return constant_sign(f) == 1
        if image(f)[0] > 0 or f.is_positive:
            return True
        if signs_seen(f) != {1}:
            return False
        return self._once(("positive", f), depth, lambda: self._strictly(f, depth)) is not None

    def strict_sign(self, f: sp.Expr, depth: int) -> int:
        """1 or -1, or 0 if neither is shown."""
        return 1 if self.positive(f, depth) else -self.positive(-f, depth)

    def _strictly(self, f: sp.Expr, depth: int) -> Steps | None:
        if f.is_Pow and not f.exp.is_Integer:
            return NO_STEP
        constant, factors = factored(f)
        if len(factors) != 1 or factors[0][1] != 1:
            signs = [self.strict_sign(factor, depth) ** abs(n) for factor, n in factors]
            return NO_STEP if constant * sp.Mul(*signs) > 0 else None
        if is_positive_inside(f, ranges_of(f)):
            return NO_STEP
        simpler = self._by_logarithms(f, depth)
        if simpler is not None and self.positive(simpler, depth - 1):
            return NO_STEP
        if len(f.free_symbols) == 1:
            (x,) = variables(f)
            return NO_STEP if hard_point(f, x, *x.ends, strict=True) is True else None
        return NO_STEP if real_algebra.solve(f, ranges_of(f), True, _SOLVER_WORK)[0] else None

    # Making the formula smooth inside its box.

    def _by_cases(self, f: sp.Expr, depth: int) -> Steps | None:
        if f.has(sp.Abs):
            return self._without_kinks(f, depth)
        if (squared := self._by_squaring(f, depth)) is not None:
            return squared
        if (fault := self._singular_part(f, depth)) is None:
            return self._smooth(self._normal(f, depth), depth)
        node, inner = fault
        if isinstance(node, sp.log) and self.nonnegative(-inner, depth) is not None:
            return NO_STEP  # The formula is nowhere defined on this box.
        is_root = node.is_Pow and node.exp.is_number and node.exp.is_integer is False
        if is_root and self.positive(-inner, depth):
            return every(self._on_face(face, depth) for face in boxes.faces(f))
        return self._split(f, [inner], depth)

    def _on_face(self, f: sp.Expr, depth: int) -> Steps | None:
        if f.has(sp.I):
            return every(self._on_face(face, depth) for face in boxes.faces(f))
        return NO_STEP if f.has(sp.nan, sp.zoo) else self.nonnegative(f, depth)

    def _singular_part(self, f: sp.Expr, depth: int) -> tuple[sp.Expr, sp.Expr] | None:
        """The innermost part not shown to be analytic inside the box, and what must not vanish."""
        for node in dict.fromkeys(sp.postorder_traversal(f)):
            if not node.args or node.is_Add or node.is_Mul or isinstance(node, _ENTIRE):
                continue
            inner = node.args[-1] if isinstance(node, sp.polygamma) else node.args[0]
            if node.is_Pow and node.exp.is_Integer:
                is_smooth = bool(node.exp > 0 or self.strict_sign(inner, depth))
            elif node.is_Pow or isinstance(node, (sp.log, *_GAMMAS)):
                is_smooth = self.positive(inner, depth)
            elif isinstance(node, sp.asin):
                is_smooth = self.positive(inner := 1 - inner**2, depth)
            else:
                is_smooth = node.is_number and constant_sign(node) is not None
            if not is_smooth:
                return node, inner
        return None

    def _is_smooth(self, f: sp.Expr, depth: int) -> bool:
        return not f.has(sp.I, sp.nan, sp.zoo) and self._singular_part(f, depth) is None

    def _without_kinks(self, f: sp.Expr, depth: int) -> Steps | None:
        kinks = [kink for kink in sp.ordered(f.atoms(sp.Abs)) if not kink.args[0].has(sp.Abs)]
        for kink, sign in ((kink, sign) for kink in kinks for sign in (1, -1)):
            branch = sign * kink.args[0]
            if (known := self.nonnegative(branch, depth)) is not None:
                return _after(known, self.nonnegative(f.xreplace({kink: branch}), depth))
        either = [f.xreplace({kinks[0]: sign * kinks[0].args[0]}) for sign in (1, -1)]
        if not any(-1 in signs_seen(branch) for branch in either):
            both = every((self.nonnegative(branch, depth) for branch in either), CASES)
            if both is not None:
                return both
        return self._split(f, [kink.args[0] for kink in kinks], depth)

    def _cuts(self, parts: list[sp.Expr], depth: int) -> Iterator[Cut]:
        """Where the parts change sign, with the cuts that stay inside the box first."""
        cuts = [Cut(x, at) for part in parts for x in variables(part) for at in roots(part, x)]
        for part in parts:
            guesses = [Cut(x, at) for x in variables(part) for at in _plain_values(x, part)]
            cuts += [cut for cut in guesses if not signs_seen(part.xreplace({cut.x: cut.at}))]
        cuts += [Cut(x, sp.S.Zero) for part in parts for x in variables(part) if x.low < 0]
        usable = [cut for cut in dict.fromkeys(cuts) if cut.meets_box]
        for cut in sorted(usable, key=lambda cut: (not cut.is_inside, sp.count_ops(cut.at))):
            if self._is_smooth(cut.at, depth):
                yield cut

    def _split(self, f: sp.Expr, parts: list[sp.Expr], depth: int) -> Steps | None:
        for _, cut in zip(range(2), self._cuts(parts, depth), strict=False):
            below = depth - (not cut.is_inside)
            halves = (self.nonnegative(half, below) for half in cut.parts(f))
            if below >= 0 and (steps := every(halves, CASES)) is not None:
                return steps
        return None

    def _by_squaring(self, f: sp.Expr, depth: int) -> Steps | None:
        """b - a√u ≥ 0 if b ≥ 0 and b² ≥ a²u; and a√u - b ≥ 0 if a ≥ 0 and a²u ≥ b²."""
        terms = sp.Add.make_args(f)
        for root in (
            p for p in sp.ordered(f.atoms(sp.Pow)) if p.exp is sp.S.Half and p.free_symbols
        ):
            holding = [term for term in terms if root in sp.Mul.make_args(term)]
            a, b = sp.Add(*(term / root for term in holding)), f - sp.Add(*holding)
            if root.base.is_Symbol or not holding or a.has(root) or b.has(root):
                continue
            squares = b**2 - a**2 * root.base
            for goals in ((b, squares), (a, -squares)):
                if not any(-1 in signs_seen(goal) for goal in goals):
                    return every((self.nonnegative(goal, depth) for goal in goals), SQUARING)
        return None

    def _normal(self, f: sp.Expr, depth: int) -> sp.Expr:
        """A smooth formula with logarithms and powers taken through positive factors."""
        if not f.args or not (f.free_symbols or isinstance(f, sp.log)):
            return f
        parts = [self._normal(part, depth) for part in f.args]
        if isinstance(f, sp.log):
            return self._logarithm(parts[0], depth)
        if f.is_Pow and not f.exp.is_Integer:
            return sp.Mul(*(base ** (n * parts[1]) for base, n in self._bases(parts[0], depth)))
        if f.is_Add or f.is_Mul or f.is_Pow:
            return f.func(*parts)
        return f.func(*(sp.expand_mul(part) for part in parts))

    def _bases(self, u: sp.Expr, depth: int) -> list[tuple[sp.Expr, sp.Expr]]:
        """A positive formula as a product of powers of positive ones."""
        constant, factors = factored(u)
        signs = [self.strict_sign(factor, depth) for factor, _ in factors]
        if not all(signs) or not constant:
            return [(u, sp.S.One)]
        is_small = max(abs(constant.p), constant.q) < 10**12
        primes = sp.factorrat(abs(constant)) if is_small else {abs(constant): 1}
        bases = [(sp.S(prime), sp.S(n)) for prime, n in primes.items()]
        for (factor, n), sign in zip(factors, signs, strict=True):
            base, exponent = (sign * factor).as_base_exp()
            is_power = not exponent.is_Integer
            bases.append((base, n * exponent) if is_power else (sign * factor, sp.S(n)))
        return bases

    def _logarithm(self, u: sp.Expr, depth: int) -> sp.Expr:
        logs = (
            n * (sp.loggamma(*base.args) if isinstance(base, sp.gamma) else sp.log(base))
            for base, n in self._bases(u, depth)
        )
        return sp.Add(*map(sp.expand_mul, logs))

    # From here on the formula is analytic inside its box, and so its faces follow by continuity.

    def _smooth(self, f: sp.Expr, depth: int) -> Steps | None:
        if not f.free_symbols or image(f)[0] >= 0:
            return self.nonnegative(f, depth)
        if -1 in signs_seen(f):
            return None
        return self._once(("smooth", f), depth, lambda: _first(self._tactics(f, depth)))

    def _tactics(self, f: sp.Expr, depth: int) -> Iterator[Steps | None]:
        factors = factored(f)[1]
        if [(factor.free_symbols, n) for factor, n in factors] != [(f.free_symbols, 1)]:
            yield self._by_factors(f, depth)
        if not any(part.is_Function for part in ratio_of(f).leaves if part.free_symbols):
            yield self._once(("algebra", f), 0, lambda: self._by_algebra(f))
        if (simpler := self._by_logarithms(f, depth)) is not None and depth > 0:
            yield _after(LOGARITHMS, self._smooth(simpler, depth - 1))
        if (product := _without_logarithms(f)) is not None and len(f.free_symbols) > 1:
            yield _after(LOGARITHMS, self._smooth(product, 0))
        if f.has(*_GAMMAS):
            yield self._by_recurrence(f, depth)
        if len(f.free_symbols) == 1:
            if len(factors) == 1:
                yield self._once(("line", f), 0, lambda: self._in_one_variable(f))
            return
        yield self._by_renaming(f, depth)
        if depth > 0:
            yield from self._by_slopes(f, depth - 1)
        if depth > 1:
            yield self._once(("cover", f), 0, lambda: self._by_cover(f))

    def _by_factors(self, f: sp.Expr, depth: int) -> Steps | None:
        constant, factors = factored(f)
        odd = [factor for factor, n in factors if n % 2]
        if mixed := [factor for factor in odd if len(signs_seen(factor)) > 1]:
            return self._split(f, mixed, depth)
        signs = [min(signs_seen(factor), default=1) for factor in odd]
        if constant * sp.Mul(*signs) < 0:
            return None
        goals = (sign * factor for sign, factor in zip(signs, odd, strict=True))
        return every((self._smooth(goal, depth) for goal in goals), SIGNS)

    def _by_algebra(self, f: sp.Expr) -> Steps | None:
        if has_certificate(sp.S.Zero, f, ranges_of(f)):
            return SIGNS
        is_worth_it = len(f.free_symbols) > 1 and real_algebra.is_algebraic(f)
        solved = is_worth_it and real_algebra.solve(f, ranges_of(f), work=_SOLVER_WORK)[0]
        return SOLVER if solved else None

    def _by_logarithms(self, f: sp.Expr, depth: int) -> sp.Expr | None:
        """A formula with the sign of f = p - q, namely log p - log q, if that removes a power."""
        ratio = ratio_of(f)
        powers = [
            leaf
            for leaf in ratio.leaves
            if leaf.free_symbols and isinstance(leaf, sp.exp | sp.gamma | sp.Pow)
            if not (leaf.is_Pow and leaf.exp.is_Rational)
        ]
        if depth <= 0 or not powers or not ratio.bottom.is_constant():
            return None
        for leaf in sorted(powers, key=sp.count_ops, reverse=True):
            terms = [c * leaf**n for n, c in ratio.coefficients(leaf).items()]
            sign = len(terms) == 2 and self.strict_sign(terms[0], depth - 1)
            if sign and self.positive(-sign * terms[1], depth - 1):
                first, second = (
                    self._logarithm(s * t, depth) for s, t in zip((sign, -sign), terms, strict=True)
                )
                return sign * sp.sign(ratio.expression(ratio.bottom)) * (first - second)
        return None

    def _by_recurrence(self, f: sp.Expr, depth: int) -> Steps | None:
        """A step of 1 or 2 cancels the gamma functions. If f falls with each step it is at least
        f(∞), and if it rises, only the first step's length is left to prove."""
        for x in (x for x in variables(f) if x.high is sp.oo):
            for step in (1, 2):
                fall = refactored(_shifted_back(f - f.xreplace({x: x + step})))
                if fall.has(*_GAMMAS):
                    continue
                if (falls := self.nonnegative(fall, depth)) is not None:
                    return _after(falls | RECURRENCE, self._at_end(f, x, x.high, depth))
                if x.low.is_finite and (rises := self.nonnegative(-fall, depth)) is not None:
                    start = f.xreplace({x: boxes.spanning(x.slot, x.low, x.low + step)})
                    return _after(rises | RECURRENCE, self._smooth(start, depth))
        return None

    def _in_one_variable(self, f: sp.Expr) -> Steps | None:
        (x,) = variables(f)
        guesses = [*_plain_values(x, f), *roots(derivative(f, x), x)]
        touching = [c for c in guesses if Cut(x, c).is_inside and _is_nearly_zero(f, x, c)]
        if not touching:
            stuck = hard_point(f, x, *x.ends, strict=False)
            if isinstance(stuck, bool):
                return TAYLOR if stuck else None
            touching = [
                c for c in _closed_forms(stuck) if Cut(x, c).is_inside and _is_nearly_zero(f, x, c)
            ]
        if not touching:
            return None
        return every((self._smooth(half, 1) for half in Cut(x, touching[0]).parts(f)), CASES)

    def _by_renaming(self, f: sp.Expr, depth: int) -> Steps | None:
        """Name a combination of the variables, if every factor then has fewer of them."""
        inner = [leaf.args[0] for leaf in ratio_of(f).leaves if leaf.args]
        inner += [term for part in inner if part.is_Add for term in part.args]
        inner += [x / y for x, y in permutations(variables(f), 2) if y.is_positive]
        inner += [x - y for x, y in combinations(variables(f), 2)]
        for u in (u for u in dict.fromkeys(inner) if len(u.free_symbols) > 1):
            for x in variables(u):
                slope = refactored(derivative(u, x))
                if slope.has(x) or not self.strict_sign(slope, 0):
                    continue
                name = boxes.spanning(x.slot, *map(_as_end, image(u)))
                renamed = f.xreplace({x: refactored((name - refactored(u - slope * x)) / slope)})
                if -1 in signs_seen(renamed) or not self._is_smooth(renamed, 0):
                    continue
                renamed = self._normal(renamed, 0)
                if all(len(g.free_symbols) < len(f.free_symbols) for g, _ in factored(renamed)[1]):
                    return _after(RENAMING, self._by_factors(renamed, depth))
        return None

    def _by_slopes(self, f: sp.Expr, depth: int) -> Iterator[Steps | None]:
        forms = [(f, x) for x in variables(f)]
        for x in variables(f):
            divisor = leading_coefficient(f, x)
            if divisor.has(x) and (sign := self.strict_sign(divisor, depth)):
                forms.append((sp.Add(*(t / (sign * divisor) for t in sp.Add.make_args(f))), x))
        forms.sort(key=lambda form: sp.count_ops(derivative(*form)))
        for g, x in forms:
            yield self._monotone(g, x, depth)
        for g, x in forms:
            slope = derivative(g, x)
            if len(signs_seen(slope)) == 2:
                yield self._from_turning_point(g, x, slope, depth)
                if (bent := self._smooth(-derivative(slope, x), depth)) is not None:
                    yield every((self._at_end(g, x, end, depth) for end in x.ends), bent | CONCAVE)

    def _monotone(self, f: sp.Expr, x: Coordinate, depth: int) -> Steps | None:
        slope = derivative(f, x)
        if len(signs := signs_seen(slope)) == 2:
            return None
        sign = min(signs, default=1)
        if (rises := self._smooth(sign * slope, depth)) is None:
            return None
        least = self._at_end(f, x, x.low if sign > 0 else x.high, depth + 1)
        return _after(rises | MONOTONE, least)

    def _from_turning_point(
        self, f: sp.Expr, x: Coordinate, slope: sp.Expr, depth: int
    ) -> Steps | None:
        for cut in (cut for cut in self._cuts([slope], depth) if cut.x == x):
            halves = list(cut.parts(f))
            if all(self._is_smooth(half, depth) and -1 not in signs_seen(half) for half in halves):
                halves = [self._normal(half, depth) for half in halves]
                proofs = (
                    self._monotone(half, t, depth) if (t := _in_slot(half, x.slot)) else None
                    for half in halves
                )
                return every(proofs, CASES)
        return None

    def _at_end(self, f: sp.Expr, x: Coordinate, end: sp.Expr, depth: int) -> Steps | None:
        """That the limit of f at an end of the range of x is at least 0."""
        others = sp.Tuple(*(f.free_symbols - {x}))
        limit = Approach(x, end, 1 if end == x.low else -1).witnessed_limit(
            f, boxes.samples(others)[:8]
        )
        if limit is None or not (limit is sp.oo or self._is_smooth(limit, depth)):
            return None
        return self.nonnegative(limit, depth)

    def _by_cover(self, f: sp.Expr) -> Steps | None:
        slopes = {x: derivative(f, x) for x in variables(f)}
        if cover_box(f, slopes, ranges_of(f)):
            return BOUNDS
        return SOLVER if real_algebra.solve(f, ranges_of(f), work=_SOLVER_WORK)[0] else None


def _without_logarithms(f: sp.Expr) -> sp.Expr | None:
    """Σ cᵢ log uᵢ has the sign of Π uᵢ^cᵢ - 1."""
    terms = [term.as_coeff_Mul() for term in sp.Add.make_args(f)]
    if not all(isinstance(part, sp.log) for _, part in terms):
        return None
    scale = sp.ilcm(1, *(c.q for c, _ in terms))
    is_small = all(abs(c * scale) <= 12 for c, _ in terms)
    return sp.Mul(*(part.args[0] ** (c * scale) for c, part in terms)) - 1 if is_small else None


def _in_slot(f: sp.Expr, slot: int) -> Coordinate | None:
    return next((x for x in variables(f) if x.slot == slot), None)


def _plain_values(x: Coordinate, f: sp.Expr) -> list[sp.Expr]:
    others = [sign * y for y in variables(f) if y != x for sign in (1, -1)]
    turns = [k * sp.pi / 2 for k in (1, -1, 2, -2)] if f.has(sp.sin, sp.cos) else []
    return [*others, *map(sp.S, (0, 1, -1, 2)), sp.S.Half, *turns]


def _is_nearly_zero(f: sp.Expr, x: Coordinate, at: sp.Expr) -> bool:
    return bool(abs(as_ball(value_at(f, {x: value_at(at, {})}))) < 1e-30)


def _closed_forms(x: fmpq) -> Iterator[sp.Expr]:
    """Plain numbers close to x."""
    near = arb(x)
    readings: list[tuple[arb, Callable[[sp.Expr], sp.Expr]]] = [
        (near, lambda r: r),
        (near / arb.pi(), lambda r: r * sp.pi),
        (near * near, lambda r: sp.sqrt(r) * (1 if x > 0 else -1)),
        (near.log(), sp.exp),
        (near.exp(), sp.log),
    ]
    for value, undo in (reading for reading in readings if abs(reading[0]) < 1e6):
        yield undo(to_sympy(fraction(value)).limit_denominator(1000))


def _as_end(end: arb) -> sp.Expr:
    return to_sympy(fraction(end)) if end.is_finite() else sp.oo if end > 0 else -sp.oo


def _shifted_back(f: sp.Expr) -> sp.Expr:
    """Γ(u + 1) = u Γ(u), applied until arguments that differ by a whole number are the same."""
    calls = f.atoms(sp.loggamma, sp.polygamma)
    arguments = {sp.expand(call.args[-1]) for call in calls}
    moved = {}
    for call in calls:
        *order, u = call.args
        gaps = (sp.expand(u - other) for other in arguments)
        count = int(max(gap for gap in gaps if gap.is_Integer and gap < 10))
        start, y = sp.expand(u - count), sp.Dummy(positive=True)
        step = sp.log(y).diff(y, order[0] + 1 if order else 0)
        steps = (step.xreplace({y: start + i}) for i in range(count))
        moved[call] = call.func(*order, start) + sp.Add(*steps)
    return f.xreplace(moved)
