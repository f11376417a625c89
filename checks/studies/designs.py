"""The designs of a study: the built-in ones, and a user's own at any size."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from symbvm.errors import InputError, suggestion
from symbvm.regression.recentring import orthogonaliser
from symbvm.regression.results.fit import Fit
from symbvm.samplers.design import Design, Factor

TERMS = ("Intercept", "x", "treated")
# How many of the terms each design has, and how many of those also vary by group.
BUILT_IN = {
    "location": (1, 0),
    "regression": (3, 0),
    "random-intercept": (3, 1),
    "random-slope": (3, 2),
}


@dataclass(frozen=True)
class BuiltIn:
    """Every coefficient is 1. Each replication draws a standard normal x and a fair coin anew."""

    name: str
    group_size: int
    effect_sd: float

    def __post_init__(self) -> None:
        if self.name not in BUILT_IN:
            raise InputError(
                f"There is no design {self.name!r}.{suggestion(self.name, BUILT_IN)} "
                f"The designs are {', '.join(BUILT_IN)}; a formula needs its data."
            )

    @property
    def terms(self) -> tuple[str, ...]:
        return TERMS[: BUILT_IN[self.name][0]]

    @property
    def truth(self) -> list[float]:
        return [1.0] * len(self.terms)

    @property
    def unit(self) -> int:
        """The number of rows that are added or left out together."""
        return self.group_size if self.grouped else 1

    @property
    def grouped(self) -> bool:
        return BUILT_IN[self.name][1] > 0

    @property
    def intercept_sd(self) -> float | None:
        """Of the random intercept, if that is the only random effect."""
        return self.effect_sd if BUILT_IN[self.name][1] == 1 else None

    @property
    def description(self) -> str:
        width, varying = BUILT_IN[self.name]
        terms = ", a standard normal x and a fair coin, treated" * (width > 1)
        groups = (
            f" Each group of {self.group_size} rows has a normal random intercept"
            f"{' and, independently, slope in x' * (varying > 1)}, of sd {self.effect_sd:g}."
        )
        return f"An intercept{terms}. Every coefficient is 1.{groups * self.grouped}"

    def draw(self, rows: int, rng: Generator) -> Design:
        width, varying = BUILT_IN[self.name]
        columns = np.c_[np.ones(rows), rng.standard_normal(rows), rng.integers(2, size=rows)]
        if not varying:
            return _with_effects(columns[:, :width], [], [], rng)
        factor = Factor(np.arange(rows) // self.group_size, columns[:, :varying])
        return _with_effects(
            columns[:, :width], [factor], [self.effect_sd**2 * np.eye(varying)], rng
        )


class OwnDesign:
    """A fit's covariates and groups, with its estimates as the truth.

    Another size is reached by whole copies of the table, each with new groups, and then a random
    part of it. The part takes whole groups of the factor in which most others are nested.
    """

    def __init__(self, fit: Fit) -> None:
        if fit.model.weights is not None or fit.model.clusters is not None:
            raise InputError("A study cannot simulate a fit that has weights or clusters.")
        self.name, self.terms = fit.formula, fit.model.terms
        self.truth = fit.summary()["estimate"].tolist()
        self._design = design = fit.model.design
        self._covariances = list(map(_typical, design.factors, fit.posterior.effect_covariances))
        self.rows, self.grouped = len(design.response), bool(design.factors)
        outermost = max(design.factors, key=self._rank, default=None)
        self._units = np.arange(self.rows) if outermost is None else outermost.levels
        self.unit = self.rows / (self._units.max() + 1)
        intercept_only = [each.columns for each in fit.model.groupings] == [("Intercept",)]
        self.intercept_sd = self._covariances[0].item() ** 0.5 if intercept_only else None
        self.description = (
            f"{self.name}, on the {self.rows:,} rows of your table, with the fit's estimates as "
            "the truth. Another size takes whole copies of the table and then a random part."
        )
        if outermost is not None:
            name = fit.model.groupings[list(map(id, design.factors)).index(id(outermost))].name
            self.description += (
                f" The groups counted are those of {name}. Random effects are drawn anew, from "
                "normal laws with the fitted variances."
            )

    def _rank(self, outer: Factor) -> tuple[int, int]:
        nested = sum(
            len(np.unique(inner.levels * outer.count + outer.levels)) == inner.count
            for inner in self._design.factors
        )
        return nested, outer.count

    def draw(self, rows: int, rng: Generator) -> Design:
        count = self._units.max() + 1
        copies, rest = divmod(round(rows / self.unit), count)
        part = np.flatnonzero(np.isin(self._units, rng.choice(count, rest, replace=False)))
        copy, row = np.divmod(
            np.r_[np.arange(copies * self.rows), copies * self.rows + part], self.rows
        )
        factors = [
            Factor(
                np.unique(copy * factor.count + factor.levels[row], return_inverse=True)[1],
                factor.columns[row],
                factor.blocks,
            )
            for factor in self._design.factors
        ]
        return _with_effects(self._design.fixed[row], factors, self._covariances, rng)


def _typical(factor: Factor, covariances: np.ndarray) -> np.ndarray:
    """The median sds with the mean correlations. With few groups, a variance has no mean.

    They are those of orthogonal columns. Far from the data a correlation is so near ±1 that the
    least change in it swamps the groups' levels.
    """
    back = orthogonaliser(factor)
    forth = np.linalg.inv(back)
    covariances = forth @ covariances @ forth.T
    sds = np.sqrt(np.diagonal(covariances, axis1=2, axis2=3))
    correlations = (covariances / sds[..., None] / sds[..., None, :]).mean(axis=(0, 1))
    median = np.median(sds, axis=(0, 1))
    return back @ (correlations * np.outer(median, median)) @ back.T


def _with_effects(
    fixed: np.ndarray, factors: list[Factor], covariances: list[np.ndarray], rng: Generator
) -> Design:
    """A design whose response holds normal random effects alone, as a `Cell` takes it."""
    response = np.zeros(len(fixed))
    for factor, covariance in zip(factors, covariances, strict=True):
        root = np.linalg.cholesky(covariance)
        effects = rng.standard_normal((factor.count, factor.width)) @ root.T
        response += np.vecdot(effects[factor.levels], factor.columns)
    return Design(response, fixed, tuple(factors))
