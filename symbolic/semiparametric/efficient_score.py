"""The efficient score on one design and one basis, and the figures that follow from it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from symbvm.errors import InputError
from symbvm.symbolic.balls import Unresolved
from symbvm.symbolic.projection import residual
from symbvm.symbolic.semiparametric.basis import Fineness, basis
from symbvm.symbolic.semiparametric.design import Design
from symbvm.symbolic.semiparametric.error_scores import ErrorScores
from symbvm.symbolic.semiparametric.typed_model import Direction, TypedModel

ERROR_LAW = "the law of the errors"
ROUNDING = 1e-10  # what is left of a score, as a share of its length, is below this taken to be 0


class Figures(NamedTuple):
    """Three matrices, and three numbers for each parameter.

    A parameter's own information is what remains when the other parameters are estimated too: the
    reciprocal of its variance bound. `least_squares` is NaN if that method cannot estimate it.
    """

    efficient: np.ndarray
    known: np.ndarray
    loss: np.ndarray
    own: np.ndarray
    own_if_known: np.ndarray
    least_squares: np.ndarray


@dataclass(frozen=True)
class Projection:
    """A score is a column with a block of the design's rows for each axis of the errors' scores."""

    model: TypedModel
    errors: ErrorScores
    design: Design
    continuous: Collection[object]
    fineness: Fineness

    @cached_property
    def _bases(self) -> dict[str, list[sparse.csr_array]]:
        return {
            name: basis(calls, self.design, self.continuous, self.fineness)
            for name, calls in self.model.functions.items()
        }

    @property
    def basis_size(self) -> int:
        return sum(calls[0].shape[1] for calls in self._bases.values())

    def _blocks(
        self, direction: Direction, coordinates: np.ndarray, factor: np.ndarray | float
    ) -> np.ndarray:
        parts = [self.design.values(direction.location), self.design.values(direction.scale)]
        with np.errstate(all="ignore"):
            blocks = coordinates @ (np.sqrt(self.design.weights) * factor * parts)
        if not np.all(np.abs(blocks) < 1e140):
            raise Unresolved(f"The score for {direction.name} is too large for floats to square.")
        return blocks

    def _columns(
        self, coordinates: np.ndarray, factor: np.ndarray | float = 1.0
    ) -> tuple[np.ndarray, dict[str, sparse.sparray]]:
        """The scores for the parameters, and for each unknown function, times a `factor`."""
        scores = [self._blocks(d, coordinates, factor).ravel() for d in self.model.parameters]
        tangents = {}
        for name, calls in self.model.functions.items():
            first, *rest = (
                sparse.vstack([sparse.diags_array(row) @ at_call for row in blocks])
                for call, at_call in zip(calls, self._bases[name], strict=True)
                for blocks in [self._blocks(call, coordinates, factor)]
            )
            tangents[name] = sum(rest, first)
        return np.column_stack(scores), tangents

    @cached_property
    def _scores_and_tangents(self) -> tuple[np.ndarray, dict[str, sparse.sparray]]:
        scores, tangents = self._columns(self.errors.coordinates)
        if self.errors.free:
            axes = np.eye(len(self.errors.coordinates))[:, self.errors.free]
            tangents[ERROR_LAW] = sparse.kron(axes, np.sqrt(self.design.weights)[:, None], "csr")
        return scores, tangents

    def figures(self, with_least_squares: bool) -> Figures:
        spread = self.design.values(self.model.scale)
        if np.any(spread < 0):
            place = self.design.place(int(spread.argmin()), self.model.scale)
            raise InputError(f"The scale must be positive, but is negative{place}.")
        scores, tangents = self._scores_and_tangents
        lengths = _lengths(scores)
        efficient = _remainder(scores, list(tangents.values()))
        own, own_if_known = (_lengths(_alone(part, lengths)) ** 2 for part in (efficient, scores))
        least_squares = np.full(len(own), np.nan)
        if with_least_squares:
            with np.errstate(all="ignore"):
                least_squares = 1 / (own * self._sandwich(spread))
            least_squares[~np.isfinite(least_squares)] = np.nan
        information, known = efficient.T @ efficient, scores.T @ scores
        return Figures(information, known, known - information, own, own_if_known, least_squares)

    def _sandwich(self, spread: np.ndarray) -> np.ndarray:
        """The variance of unweighted least squares for E[Y | X] = μ + σ E[ε], by parameter."""
        slopes, tangents = self._columns(np.array([[1, self.errors.mean]]), spread)
        alone = _alone(_remainder(slopes, list(tangents.values())), _lengths(slopes))
        return self.errors.variance * _lengths(alone * spread[:, None]) ** 2 / _lengths(alone) ** 4

    def hidden_by(self, parameter: int) -> list[str]:
        """The nuisances that between them match a parameter's score, with none to spare."""
        scores, tangents = self._scores_and_tangents
        needed = list(tangents)
        for name in reversed(tangents):
            others = [tangents[other] for other in needed if other != name]
            if not _remainder(scores[:, [parameter]], others).any():
                needed.remove(name)
        return needed


def _lengths(columns: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->j", columns, columns))


def _remainder(scores: np.ndarray, tangents: Sequence[sparse.sparray]) -> np.ndarray:
    left = residual(scores, sparse.hstack(tangents)) if tangents else scores
    return left * (_lengths(left) > ROUNDING * _lengths(scores))


def _alone(columns: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Each column less its projection on the others. Their rounding is a share of `lengths`."""
    units = np.where(lengths > 0, lengths, 1)
    small = np.asarray(np.linalg.qr(columns / units, mode="r"))
    combinations = np.eye(len(units))
    for k in range(len(units)):
        others = np.arange(len(units)) != k
        left, sizes, right = np.linalg.svd(small[:, others], full_matrices=False)
        kept = sizes > ROUNDING
        combinations[others, k] = -right[kept].T @ (left[:, kept].T @ small[:, k] / sizes[kept])
    combinations *= _lengths(small @ combinations) > ROUNDING
    return columns @ (combinations * units / units[:, None])
