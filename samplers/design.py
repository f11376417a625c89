"""The data of a linear mixed model, as arrays."""

from dataclasses import dataclass

import numpy as np

from symbvm.errors import InputError

GREATEST_ROWS = 100_000_000  # labels and atoms are indexed by 32-bit integers
GREATEST_SIZE = 1e60  # and its inverse is the least: fourth powers of a scale must stay in range


@dataclass(frozen=True)
class Factor:
    """A grouping factor, whose levels each have one random effect for each column.

    `levels` holds each row's level, coded from 0. `columns` is (rows, effects): a column of ones
    for a random intercept. `blocks` cuts the columns into runs; effects are correlated within a
    run and independent between runs. Left empty, all the columns form one run.
    """

    levels: np.ndarray
    columns: np.ndarray
    blocks: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "levels", np.asarray(self.levels))
        object.__setattr__(self, "columns", _finite(self.columns, 2, "A factor's columns"))
        object.__setattr__(self, "blocks", tuple(self.blocks) or (self.width,))
        if self.levels.shape != self.columns.shape[:1]:
            raise InputError("A factor needs one level for each row of its columns.")
        if self.levels.dtype.kind not in "iu" or self.levels.min() < 0:
            raise InputError("A factor's levels must be whole numbers, coded from 0.")
        if not self.columns.any(axis=0).all():
            raise InputError("A column of random effects is zero in every row.")
        if sum(self.blocks) != self.width or min(self.blocks) < 1:
            raise InputError(f"The blocks {self.blocks} do not divide {self.width} columns.")

    @property
    def count(self) -> int:
        """The number of levels."""
        return int(self.levels.max()) + 1

    @property
    def width(self) -> int:
        """The number of effects that each level has."""
        return self.columns.shape[1]

    @property
    def runs(self) -> list[slice]:
        """The columns of each block."""
        ends = np.cumsum(self.blocks).tolist()
        return [slice(end - size, end) for size, end in zip(self.blocks, ends, strict=True)]


@dataclass(frozen=True)
class Design:
    """response = fixed @ coefficients + the factors' effects + a symmetric error.

    With a `resolution`, each response is only known to lie within half of it of the value given.
    """

    response: np.ndarray
    fixed: np.ndarray
    factors: tuple[Factor, ...] = ()
    resolution: float = 0.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "response", _finite(self.response, 1, "The response"))
        object.__setattr__(self, "fixed", _finite(self.fixed, 2, "The fixed design"))
        object.__setattr__(self, "factors", tuple(self.factors))
        lengths = {len(self.response), len(self.fixed), *(len(f.levels) for f in self.factors)}
        if not 0 <= self.resolution < np.inf:
            raise InputError(f"The resolution must be finite and not negative: {self.resolution}.")
        if len(self.response) > GREATEST_ROWS:
            raise InputError(f"A design may have at most {GREATEST_ROWS:,} rows.")
        if len(lengths) > 1:
            raise InputError(f"The parts of the design differ in length: {sorted(lengths)} rows.")


def _finite(values: np.ndarray, dimensions: int, name: str) -> np.ndarray:
    array = np.asarray(values, dtype=np.float64)
    if array.ndim != dimensions or array.size == 0:
        raise InputError(f"{name} must be a non-empty {dimensions}-d array, not {array.shape}.")
    if not np.isfinite(array).all():
        raise InputError(f"{name} holds a missing or infinite value.")
    sizes = np.maximum(array.max(axis=0), -array.min(axis=0))
    if np.any((sizes > GREATEST_SIZE) | ((sizes > 0) & (sizes < 1 / GREATEST_SIZE))):
        raise InputError(
            f"{name} is on a scale beyond {GREATEST_SIZE:g} or its inverse. Change its units."
        )
    return array
