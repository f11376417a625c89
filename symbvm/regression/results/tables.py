"""The tables of a fit."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from symbvm.errors import InputError
from symbvm.regression.assessment import Check
from symbvm.regression.inference import JointTest, check_level, from_draws, student
from symbvm.regression.results.contrasts import (
    Contrast,
    interval_table,
    name_of,
    term_hypotheses,
    tested_table,
    weights_of,
)
from symbvm.regression.results.convergence import diagnose, named_components
from symbvm.regression.results.marginal_means import MarginalMeans, marginal_means
from symbvm.regression.results.prediction import Interval, predict
from symbvm.regression.results.record import FitRecord
from symbvm.samplers.classical.rivals import LEVEL, Estimates, sd_of_draws

_GRID_POINTS = 201


class FitTables(FitRecord):
    """All that concerns the coefficients comes from one covariance, which `vcov` gives."""

    def summary(self, *, level: float = LEVEL) -> pd.DataFrame:
        """A row for each term.

        The columns are the estimate, its sd and interval; ESS and R-hat, unless the estimate owes
        nothing to the draws; the `method`; what lm or lmer would report; the `gain`, which is least
        squares' variance over ours; and the degrees of freedom and p-value of a test of zero.
        """
        terms = list(self.model.terms)
        return self._report(terms, np.eye(len(terms)), self.diagnostics.iloc[: len(terms)], level)

    def contrast(self, *contrasts: Contrast, level: float = LEVEL) -> pd.DataFrame:
        """The rows of `summary` for sums such as "f[T.b] - f[T.a]", or {"Intercept": 1, "x": 5}."""
        if not contrasts:
            raise InputError("Give at least one contrast.")
        rows = [weights_of(each, self.model.terms) for each in contrasts]
        named = dict(zip(map(name_of, contrasts), rows, strict=True))
        draws = {name: self.posterior.coefficients @ weights for name, weights in named.items()}
        return self._report(list(named), np.array(list(named.values())), diagnose(draws), level)

    def _report(
        self, names: list[str], weights: np.ndarray, diagnostics: pd.DataFrame, level: float
    ) -> pd.DataFrame:
        tested, theirs = (
            tested_table(self.inference, weights, level),
            self.gaussian.estimates(weights),
        )
        used = 1 if self.uses_draws else np.nan
        columns = {name: tested.pop(name) for name in ("estimate", "sd", "lower", "upper")}
        columns |= {name: used * diagnostics[name].to_numpy() for name in ("ess", "r_hat")}
        columns |= {"method": tested.pop("method"), "gaussian": theirs.value}
        columns |= {"gaussian_sd": theirs.sd, "gain": self.inference.gains(weights)}
        return pd.DataFrame(columns | tested, names)

    def vcov(self) -> pd.DataFrame:
        """The covariance of the estimates in `summary`."""
        root, terms = self.inference.root, list(self.model.terms)
        return pd.DataFrame(root @ root.T, terms, terms)

    def anova(self) -> pd.DataFrame:
        """For each term of the formula, the F test that all its coefficients are zero.

        The tests are of type III, as in lmerTest: a main effect is averaged equally over the levels
        of the factors that it interacts with, and taken where any such covariate is zero.
        """
        hypotheses = term_hypotheses(self.formula, self.model)
        tests = map(self.inference.joint_test, hypotheses.values())
        return pd.DataFrame(tests, list(hypotheses), JointTest._fields)

    def marginal_means(
        self,
        factors: str | Sequence[str],
        *,
        by: str | Sequence[str] = (),
        at: Mapping[str, Any] | None = None,
        level: float = LEVEL,
    ) -> MarginalMeans:
        """The mean at each level of some columns, as in R's emmeans. `.pairs()` compares them.

        Other factors are averaged equally over their levels, and covariates are at their means.

        Parameters
        ----------
        factors
            The columns whose levels are to be compared.
        by
            The columns within whose levels they are compared.
        at
            The values to use for any column, as in {"age": [8, 14]}.
        """
        return marginal_means(self, factors, by, at or {}, level)

    def variance_components(self, *, level: float = LEVEL) -> pd.DataFrame:
        """The sd of the error itself, and the sds and correlations of the effects.

        They are the posterior's. But with few residuals, or where the overall level is least
        squares', the error's sd is that of the residuals, and has no ESS.
        """
        check_level(level)
        names = list(self.draws)[len(self.model.terms) :]
        estimates = from_draws(np.transpose([self.draws[name].ravel() for name in names]), level)
        rival = self.gaussian
        with np.errstate(invalid="ignore"):  # a correlation with an effect of no variance
            theirs = named_components(
                self.model, self.prior, np.array(rival.error_sd), rival.effect_covariances
            )
        table = interval_table(estimates, names).join(self.diagnostics)
        if (decision := self.assessment.decision) and decision.error_sd:
            table.iloc[0] = np.r_[*decision.error_sd.report(level), np.nan, np.nan]
        return table.assign(gaussian=[float(theirs[name]) for name in names])

    def group_effects(self, *, level: float = LEVEL) -> dict[str, pd.DataFrame]:
        """For each grouping, a row for each level and term, with its sd and interval."""
        check_level(level)
        tables = {}
        for f, grouping in enumerate(self.model.groupings):
            drawn = self.drawn_effects(f).reshape(len(self.snapshots), -1)
            estimates = student(drawn.mean(axis=0), sd_of_draws(drawn), len(drawn) - 1, level)
            index = pd.MultiIndex.from_product(
                [grouping.labels.to_flat_index(), grouping.columns], names=["level", "term"]
            )
            tables[grouping.name] = interval_table(estimates, index)
        return tables

    def predict(
        self,
        new: Any = None,
        *,
        interval: Interval = "mean",
        groups: bool = True,
        level: float = LEVEL,
    ) -> pd.DataFrame:
        """The estimate, sd and interval for each row, on the scale of the formula's response.

        Parameters
        ----------
        new
            A frame, a dict of arrays or a file's path. By default, the rows that were fitted.
        interval
            "mean" for the row's fitted value, or "observation" for a new response there.
        groups
            If True, a known group has its own effects, and a new one draws them from the
            population. If False, the mean is the population's, an observation is from a new group,
            and the grouping columns are not needed.
        """
        check_level(level)
        return predict(self, self.model.table if new is None else new, interval, groups, level)

    def residuals(self) -> pd.DataFrame:
        """Each row's response, fitted value with its groups' effects, and their difference."""
        standard = self.implied.values - self.implied.design.fixed @ self.correction
        observed, weights = self.model.observed, self.model.weights
        residual = standard if weights is None else standard / np.sqrt(weights)
        columns = {"observed": observed, "fitted": observed - residual, "residual": residual}
        table = pd.DataFrame(columns, self.model.rows)
        return table.assign(scaled=standard / self.assessment.error_scale)

    def outlying_rows(self) -> pd.DataFrame:
        """The `residuals` too large for normal errors of the same scale, the largest first.

        After them come any rows that hide their distance by drawing the fit to themselves.
        """
        return self.residuals().iloc[self.assessment.outlying_rows]

    def outlying_groups(self) -> dict[str, pd.DataFrame]:
        """For each grouping, the mean effects of the outlying levels, the farthest first."""
        parts = self.model.groupings, self.implied.effects, self.assessment.outlying_groups
        return {
            grouping.name: pd.DataFrame(effects[codes], grouping.labels[codes], grouping.columns)
            for grouping, effects, codes in zip(*parts, strict=True)
        }

    def checks(self) -> pd.DataFrame:
        """A row for each assumption that was tested."""
        checks = self.assessment.checks
        table = pd.DataFrame(checks, columns=Check._fields).set_index("name")
        return table.assign(passed=[check.passed for check in checks])

    def error_density(self, at: ArrayLike | None = None) -> pd.DataFrame:
        """The posterior mean of the error density, with a pointwise 95% band.

        By default it is given on a grid that spans the residuals, but for distant outliers.
        """
        if at is None:
            scale = self.assessment.error_scale
            reach = np.clip(
                1.1 * np.quantile(np.abs(self.implied.values), 0.99), 4 * scale, 10 * scale
            )
            at = np.linspace(-reach, reach, _GRID_POINTS)
        points = np.ravel(at)
        if points.dtype.kind not in "iuf" or not points.size or np.isnan(points).any():
            raise InputError("The error density needs numbers at which to be evaluated.")
        curves = np.exp([snapshot.errors.log_pdf(points) for snapshot in self.snapshots])
        return interval_table(Estimates.from_draws(curves), pd.Index(points, name="error"))
