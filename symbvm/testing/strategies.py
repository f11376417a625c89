"""Hypothesis strategies for symmetric densities and designs."""

from dataclasses import dataclass
from fractions import Fraction
from typing import TypeVar

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from symbvm.errors import InputError
from symbvm.symbolic import Density

T = TypeVar("T")
_BYTES = 512  # far more than any strategy here reads


def tenths(lower: float, upper: float) -> st.SearchStrategy[Fraction]:
    """Exact multiples of 0.1, which shrink to short counterexamples."""
    return st.integers(round(10 * lower), round(10 * upper)).map(lambda n: Fraction(n, 10))


def symmetric_mixtures(
    reach: float = 3, scales: tuple[float, float] = (0.5, 2), max_pairs: int = 3
) -> st.SearchStrategy[Density]:
    """Symmetrised normal mixtures with locations in [-reach, reach] and scales in `scales`."""
    pairs = st.tuples(st.integers(1, 10), tenths(0, reach), tenths(*scales))
    return st.lists(pairs, min_size=1, max_size=max_pairs).map(
        lambda rows: Density.mixture(*zip(*rows, strict=True), symmetrised=True)
    )


@dataclass(frozen=True)
class Covariates:
    """A design of any length. Each column is (kind, offset, unit), and is bounded."""

    intercept: bool
    columns: list[tuple[str, Fraction | int, float]]

    def matrix(self, rng: np.random.Generator, rows: int) -> np.ndarray:
        """A design matrix with this many rows, and the intercept first."""
        kinds: dict[str, np.ndarray] = {
            "uniform": rng.uniform(-1, 1, rows),
            "binary": rng.permutation(np.arange(rows) % 3 == 0),
            "trend": np.linspace(-1, 1, rows),
        }
        columns = [(kinds[kind] + float(offset)) * unit for kind, offset, unit in self.columns]
        return np.column_stack([np.ones(rows)] * self.intercept + columns)


def designs() -> st.SearchStrategy[Covariates]:
    """One to three columns of full rank, correlated by their offsets, and in unlike units."""
    column = st.tuples(
        st.sampled_from(["uniform", "binary", "trend"]),
        tenths(-3, 3),
        st.sampled_from([1.0, 0.01, 100.0]),
    )
    columns = st.lists(column, max_size=2, unique_by=lambda column: column[0])
    return st.builds(Covariates, st.booleans(), columns).filter(lambda c: c.intercept or c.columns)


def examples(strategy: st.SearchStrategy[T], rng: np.random.Generator, count: int) -> list[T]:
    """Independent examples that depend on `rng` alone.

    Hypothesis's own search favours simple examples, and mixes in constants from whatever modules
    are loaded. Its entry for fuzzers reads every choice from the bytes that it is given.
    """
    found: list[T] = []

    @settings(database=None, deadline=None)
    @given(strategy)
    def keep(example: T) -> None:
        found.append(example)

    for _ in range(100 * count):
        if len(found) < count:
            keep.hypothesis.fuzz_one_input(rng.bytes(_BYTES))  # type: ignore[attr-defined]
    if len(found) < count:
        raise InputError("The strategy rejects nearly all of its examples.")
    return found
