"""Identities between matrices, whose symbols do not commute.

A proof multiplies both sides out as words in the matrices, and so holds at every size. Small
ones may instead be written out in their entries. The witness is exact arithmetic on drawn matrices.
"""

import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import product
from typing import Any, TypeAlias

import sympy as sp
from sympy.matrices.exceptions import NonInvertibleMatrixError
from sympy.matrices.expressions.matexpr import MatrixElement

from symbvm.symbolic.balls import precision
from symbvm.symbolic.proof.algebra.factors import cancels
from symbvm.symbolic.proof.evaluation.arithmetic import agree, as_symbols, shown_point
from symbvm.symbolic.proof.evaluation.regions import Domain, landmarks_of
from symbvm.symbolic.proof.evaluation.values import can_evaluate, sharp_value
from symbvm.symbolic.proof.statements import Decision, attempt

_TRIALS = 8
_MOST_REWRITES = 400
_MOST_ENTRIES = 27


def decide_matrix_identity(left: Any, right: Any, seconds: float = 5) -> Decision:
    """For sides that hold a `MatrixSymbol`. Each is a matrix, or a scalar such as a trace."""
    agreed = 0
    for values in _draws(sp.Tuple(left, right)):
        outcome = attempt(seconds, _compare, left, right, values)
        if outcome is False:
            detail = f"The sides differ at {shown_point(values)}."
            route = "The counterexample was confirmed by multiplying the matrices out exactly."
            return Decision(False, "exact instance", detail, route)
        agreed += bool(outcome)
    if not agreed:
        return Decision(None, "algebra", "No matrices were found at which both sides have values.")
    witness = f"Exact arithmetic agrees on {agreed} drawn sets of matrices."
    for route, vanishes in (
        ("when multiplied out, at every size", _cancels_in_words),
        ("when written out in the entries", _cancels_in_entries),
    ):
        if attempt(seconds, vanishes, left - right):
            detail = "The two sides are equal wherever both are defined."
            return Decision(True, "algebra", detail, f"The difference cancels {route}. {witness}")
    return Decision(True, "numeric", "No proof was found.", witness)


def in_entries(scalar: sp.Expr) -> sp.Expr:
    """A trace, a determinant or the like, in real symbols for the entries of its matrices."""

    def of_symbols(matrix: sp.MatrixSymbol) -> sp.ImmutableMatrix:
        name = sp.latex(matrix)
        return sp.ImmutableMatrix(
            *matrix.shape, lambda i, j: sp.Symbol(f"{{{name}}}_{{{i + 1},{j + 1}}}", real=True)
        )

    matrices = scalar.atoms(sp.MatrixSymbol)
    if not matrices or any(sp.Tuple(*matrix.shape).free_symbols for matrix in matrices):
        return scalar
    return _explicit(scalar, {matrix: of_symbols(matrix) for matrix in matrices})


def _draws(both: sp.Tuple) -> Iterator[dict]:
    """Values for the sizes, the scalars and the matrices. Small entries, being legible, lead."""
    rng = random.Random(0)
    matrices = list(sp.ordered(both.atoms(sp.MatrixSymbol)))
    shapes = sp.Tuple(*(sp.Tuple(*m.shape) for m in both.atoms(sp.MatrixSymbol, sp.Identity)))
    sizes = list(sp.ordered(shapes.free_symbols))
    scalars = {s for s in both.free_symbols if isinstance(s, sp.Symbol)} - set(sizes)
    with precision(128):
        points = list(Domain.of(scalars).points(_TRIALS, landmarks_of(both)))
    for index in range(_TRIALS if points else 0):
        values = {n: sp.S(2 + (index + i * (index // 3)) % 3) for i, n in enumerate(sizes)}
        values |= as_symbols(points[index % len(points)])
        reach = 3 if index < 2 else 999
        for matrix in matrices:
            shape = (size.xreplace(values) for size in matrix.shape)
            values[matrix] = sp.ImmutableMatrix(*shape, lambda i, j: rng.randint(-reach, reach))  # noqa: B023
        yield values


def _explicit(node: Any, values: dict) -> Any:
    """Works from the leaves up, so that SymPy only ever multiplies matrices of known entries."""
    if node in values:
        return values[node]
    if isinstance(node, sp.MatrixBase):
        return node.applyfunc(lambda entry: _explicit(entry, values))
    if not node.args:
        return node
    if isinstance(node, sp.Sum | sp.Product):
        scalars = {key: value for key, value in values.items() if not key.is_Matrix}
        summed = node.xreplace(scalars)
        return _explicit(summed.doit(), values) if node.has(sp.MatrixSymbol) else summed
    if isinstance(node, sp.BlockMatrix):
        rows = node.blocks.tolist()
        return sp.ImmutableMatrix(
            sp.BlockMatrix([[_explicit(b, values) for b in row] for row in rows])
        )
    parts = [_explicit(part, values) for part in node.args]
    if isinstance(node, sp.Inverse):
        return (
            parts[0].adjugate() / parts[0].det(method="berkowitz")
            if parts[0].free_symbols
            else parts[0].inv()
        )
    if isinstance(node, sp.Determinant):
        return parts[0].det(method="berkowitz")
    if isinstance(node, MatrixElement):
        return parts[0][parts[1], parts[2]]
    result = node.func(*parts)
    result = result.doit() if isinstance(result, sp.MatrixExpr | sp.Trace) else result
    return (
        result.as_explicit()
        if isinstance(result, sp.MatrixExpr) and not isinstance(result, sp.MatrixBase)
        else result
    )


def _entries(side: Any) -> list[sp.Expr]:
    return list(side) if isinstance(side, sp.MatrixBase) else [side]


def _compare(left: Any, right: Any, values: dict) -> bool | None:
    try:
        pairs = list(zip(*(_entries(_explicit(s, values)) for s in (left, right)), strict=True))
    except NonInvertibleMatrixError:
        return None
    if not all(
        entry.is_number and entry.is_finite and can_evaluate(entry, False)
        for p in pairs
        for entry in p
    ):
        return None
    outcomes = {agree(*(sharp_value(entry, {}, real=False) for entry in pair)) for pair in pairs}
    return False if False in outcomes else None if None in outcomes else True


def _cancels_in_entries(gap: Any) -> bool:
    matrices = gap.atoms(sp.MatrixSymbol)
    count = sp.Add(*(m.rows * m.cols for m in matrices))
    is_nested = any(inverse.arg.has(sp.Inverse) for inverse in gap.atoms(sp.Inverse))
    if not count.is_Integer or count > _MOST_ENTRIES * (
        1 if gap.has(sp.Inverse, sp.Determinant) else 4
    ):
        return False
    if is_nested and count > 15:
        return False
    generic = {m: sp.ImmutableMatrix(*m.shape, lambda i, j: sp.Dummy()) for m in matrices}
    return all(map(cancels, _entries(_explicit(gap, generic))))


@dataclass(frozen=True)
class _Inverse:
    """The inverse of a sum of words, as one letter."""

    terms: frozenset


# A letter is a matrix symbol, its transpose, or an inverse. A sum maps words to coefficients.
Word: TypeAlias = tuple
Words: TypeAlias = dict[Word, sp.Expr]


def _cancels_in_words(gap: Any) -> bool:
    if not isinstance(gap, sp.MatrixExpr):
        return cancels(_scalar(gap))
    if gap.shape == (1, 1) and cancels(_scalar(sp.Trace(gap))):
        return True  # A 1 × 1 matrix equals its trace, and so its transpose.
    sums = [_reduced(_words(gap))]
    # Multiplying by an invertible matrix neither makes nor hides a difference.
    for _ in range(2):
        if not all(sums):
            break
        sums = [
            _reduced(_times(*pair))
            for words in sums
            for end in (0, -1)
            for letter in {word[end] for word in words if word and isinstance(word[end], _Inverse)}
            for pair in [(dict(letter.terms), words)[:: 1 if end == 0 else -1]]
        ]
    return not all(sums)


def _scalar(node: sp.Expr) -> sp.Expr:
    """Each trace as a sum of symbols, one for each word up to rotation and transposition."""

    def trace(matrix: sp.MatrixExpr) -> sp.Expr:
        total = sp.S.Zero
        for word, coefficient in _reduced(_words(matrix)).items():
            forms = {
                tuple(_reduced({w[i:] + w[:i]: sp.S.One}).items())
                for w in (word, _transposed(word))
                for i in range(len(word) or 1)
            }
            shortest = min(
                (form[0][0] for form in forms if len(form) == 1 and form[0][1] == 1), key=_rank
            )
            if (
                word
                and not shortest
                and not all(m.is_square for m in matrix.atoms(sp.MatrixSymbol))
            ):
                shortest = word
            total += coefficient * (sp.Symbol(f"tr{_rank(shortest)}") if shortest else matrix.rows)
        return total

    def determinant(matrix: sp.MatrixExpr) -> sp.Expr:
        if isinstance(matrix, sp.MatMul) and all(
            m.is_square for m in matrix.as_coeff_matrices()[1]
        ):
            scale, factors = matrix.as_coeff_matrices()
            return scale**matrix.rows * sp.Mul(*map(determinant, factors))
        if isinstance(matrix, sp.MatPow | sp.Transpose):
            return determinant(matrix.args[0]) ** (
                matrix.exp if isinstance(matrix, sp.MatPow) else 1
            )
        return sp.Symbol(f"det {sp.srepr(matrix)}")

    return node.replace(sp.Trace, trace).replace(sp.Determinant, determinant)


def _rank(word: Word) -> tuple[int, list[str]]:
    def name(letter: Any) -> str:
        if isinstance(letter, _Inverse):
            return f"inverse {sorted((_rank(w), sp.srepr(c)) for w, c in letter.terms)}"
        return sp.srepr(letter)

    return len(word), list(map(name, word))


def _transposed(word: Word) -> Word:
    def flipped(letter: Any) -> Any:
        if isinstance(letter, _Inverse):
            return _Inverse(frozenset((_transposed(w), c) for w, c in letter.terms))
        return letter.T

    return tuple(map(flipped, reversed(word)))


def _collected(terms: Any) -> Words:
    words: Words = defaultdict(lambda: sp.S.Zero)
    for word, coefficient in terms:
        words[word] += coefficient
    return {word: c for word, c in words.items() if not cancels(c)}


def _times(a: Words, b: Words) -> Words:
    return _collected((u + v, c * d) for (u, c), (v, d) in product(a.items(), b.items()))


def _words(node: Any) -> Words:
    if not isinstance(node, sp.MatrixExpr):
        return {(): _scalar(node)}
    if isinstance(node, sp.Identity | sp.ZeroMatrix):
        return {(): sp.S.One} if isinstance(node, sp.Identity) else {}
    if isinstance(node, sp.MatAdd):
        return _collected(term for part in node.args for term in _words(part).items())
    if isinstance(node, sp.MatMul):
        return reduce(_times, map(_words, node.args))
    if isinstance(node, sp.Transpose):
        return {_transposed(word): c for word, c in _words(node.arg).items()}
    if isinstance(node, sp.MatPow) and node.exp.is_Integer:
        base = _words(node.base) if node.exp > 0 else _inverted(_words(node.base))
        return reduce(_times, [base] * abs(node.exp), {(): sp.S.One})
    return {(node,): sp.S.One}


def _inverted(words: Words) -> Words:
    scale = words[max(words, key=_rank)]
    return {(_Inverse(frozenset((w, sp.cancel(c / scale)) for w, c in words.items())),): 1 / scale}


def _reduced(words: Words) -> Words:
    """Apply P·P⁻¹ = P⁻¹·P = 1 wherever the longest word of P stands beside that inverse."""
    for _ in range(_MOST_REWRITES):
        found = next(((w, r) for w in words if (r := _rewritten(w)) is not None), None)
        if found is None:
            break
        word, replacement = found
        rest = ((w, c) for w, c in words.items() if w != word)
        words = _collected([*rest, *((w, c * words[word]) for w, c in replacement)])
    return words


def _rewritten(word: Word) -> list[tuple[Word, sp.Expr]] | None:
    for i, letter in enumerate(word):
        if not isinstance(letter, _Inverse):
            continue
        terms = dict(letter.terms)
        lead = max(terms, key=_rank)
        scale, n = terms.pop(lead), len(lead)
        for start in (i - n, i):
            pattern = (*lead, letter) if start < i else (letter, *lead)
            if start >= 0 and word[start : start + n + 1] == pattern:
                before, after = word[:start], word[start + n + 1 :]
                others = [
                    ((*w, letter) if start < i else (letter, *w), -c) for w, c in terms.items()
                ]
                return [(before + w + after, c / scale) for w, c in [((), sp.S.One), *others]]
    return None
