"""The result of `symbvm.fit`."""

from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from symbvm.errors import InputError
from symbvm.exhibits import Document, Plot
from symbvm.regression.assessment import POSTERIOR, Assessment, Check
from symbvm.regression.formula.design import NamedDesign
from symbvm.regression.gaussian import GaussianFit, gaussian_fit
from symbvm.regression.guards.residuals import Residuals
from symbvm.regression.notices import Notice
from symbvm.regression.results import figures, presentation
from symbvm.regression.results.contrasts import Contrast, name_of, weights_of
from symbvm.regression.results.convergence import (
    convergence_notices,
    diagnose,
    named_components,
    named_draws,
)
from symbvm.regression.results.prediction import Interval, predict
from symbvm.reports.rendering.display import Displayable
from symbvm.samplers.classical.rivals import Estimates, sd_of_draws
from symbvm.samplers.posterior import Posterior
from symbvm.samplers.prior import Errors, Prior
from symbvm.samplers.snapshot import Snapshot

if TYPE_CHECKING:
    import xarray

_GRID_POINTS = 201


@dataclass(frozen=True, repr=False, eq=False)
class Fit(Displayable):
    """The posterior of a linear or mixed model with a symmetric error density.

    `prior` is the one used, with its defaults filled in. `seed` repeats the fit.
    """

    formula: str
    model: NamedDesign
    errors: Errors
    prior: Prior
    seed: int
    posterior: Posterior
    assessment: Assessment
    notices: tuple[Notice, ...] = ()

    @cached_property
    def draws(self) -> dict[str, np.ndarray]:
        """The (chain, draw) array of each term, then of each variance parameter."""
        return named_draws(self.model, self.prior, self.posterior)

    @cached_property
    def diagnostics(self) -> pd.DataFrame:
        """The bulk ESS and R-hat of everything in `draws`."""
        return diagnose(self.draws)

    @cached_property
    def gaussian(self) -> GaussianFit:
        """Least squares, or the Gaussian mixed model."""
        return gaussian_fit(self.model.design)

    @property
    def converged(self) -> bool:
        return not convergence_notices(self.diagnostics)

    @property
    def warnings(self) -> list[Notice]:
        """Records with a code, a cause and a remedy. A failure to converge comes first."""
        return [*convergence_notices(self.diagnostics), *self.notices, *self.assessment.notices]

    @cached_property
    def snapshots(self) -> list[Snapshot]:
        """The whole draws, with their effects and error densities, chain after chain."""
        return [snapshot for chain in self.posterior.snapshots for snapshot in chain]

    def drawn_effects(self, factor: int) -> np.ndarray:
        """The effects of one factor in the `snapshots`, shaped (draw, level, column)."""
        return np.array([snapshot.effects[factor] for snapshot in self.snapshots])

    @cached_property
    def correction(self) -> np.ndarray:
        """The reported coefficients less the posterior mean: zero but in a mean regression."""
        draws = self.posterior.coefficients
        return self.assessment.coefficients(draws) - draws.mean(axis=(0, 1))

    @cached_property
    def implied(self) -> Residuals:
        """The errors and effects that the plain posterior implies."""
        return Residuals.of(self.model.design, self.posterior)

    def summary(self) -> pd.DataFrame:
        """A row for each term.

        The columns are the estimate, its sd and 95% interval, ESS and R-hat; the `method`, which
        is "posterior" unless a guard has changed the row; the Gaussian fit's estimate and sd;
        and the `gain`, its variance over ours. A changed row has no gain, as what called for the
        change also puts the Gaussian sd in doubt.
        """
        terms = list(self.model.terms)
        return self._report(terms, np.eye(len(terms)), self.diagnostics.iloc[: len(terms)])

    def contrast(self, *contrasts: Contrast) -> pd.DataFrame:
        """The rows of `summary` for sums such as "f[T.b] - f[T.a]", or {"Intercept": 1, "x": 5}."""
        if not contrasts:
            raise InputError("Give at least one contrast.")
        rows = [weights_of(each, self.model.terms) for each in contrasts]
        named = dict(zip(map(name_of, contrasts), rows, strict=True))
        draws = {name: self.posterior.coefficients @ weights for name, weights in named.items()}
        return self._report(list(named), np.array(list(named.values())), diagnose(draws))

    def _report(
        self, names: list[str], weights: np.ndarray, diagnostics: pd.DataFrame
    ) -> pd.DataFrame:
        ours, methods = self.assessment.report(weights, self.posterior.coefficients)
        theirs = self.gaussian.estimates(weights)
        gain = np.where(methods == POSTERIOR, (theirs.sd / ours.sd) ** 2, np.nan)
        table = _frame(ours, names).join(diagnostics)
        return table.assign(method=methods, gaussian=theirs.value, gaussian_sd=theirs.sd, gain=gain)

    def variance_components(self) -> pd.DataFrame:
        """The sd of the error itself, and the sds and correlations of the effects."""
        names = list(self.draws)[len(self.model.terms) :]
        estimates = Estimates.from_draws(np.stack([self.draws[name] for name in names], axis=2))
        rival = self.gaussian
        with np.errstate(invalid="ignore"):  # a correlation with an effect of no variance
            theirs = named_components(
                self.model, self.prior, np.array(rival.error_sd), rival.effect_covariances
            )
        table = _frame(estimates, names).join(self.diagnostics)
        return table.assign(gaussian=[float(theirs[name]) for name in names])

    def group_effects(self) -> dict[str, pd.DataFrame]:
        """For each grouping, a row for each level and term, with its sd and 95% interval."""
        tables = {}
        for f, grouping in enumerate(self.model.groupings):
            drawn = self.drawn_effects(f).reshape(len(self.snapshots), -1)
            estimates = Estimates.student(drawn.mean(axis=0), sd_of_draws(drawn), len(drawn) - 1)
            index = pd.MultiIndex.from_product(
                [grouping.labels.to_flat_index(), grouping.columns], names=["level", "term"]
            )
            tables[grouping.name] = _frame(estimates, index)
        return tables

    def predict(
        self, new: Any = None, *, interval: Interval = "mean", groups: bool = True
    ) -> pd.DataFrame:
        """The estimate, sd and 95% interval for each row, on the scale of the formula's response.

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
        return predict(self, self.model.table if new is None else new, interval, groups)

    def residuals(self) -> pd.DataFrame:
        """Each row's response, fitted value with its groups' effects, and their difference."""
        residual = self.implied.values - self.model.design.fixed @ self.correction
        observed = self.model.observed
        columns = {"observed": observed, "fitted": observed - residual, "residual": residual}
        table = pd.DataFrame(columns, self.model.rows)
        return table.assign(scaled=residual / self.assessment.error_scale)

    def outlying_rows(self) -> pd.DataFrame:
        """The `residuals` too large for normal errors of the same scale, the largest first."""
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
        return _frame(Estimates.from_draws(curves), pd.Index(points, name="error"))

    def to_datatree(self, *, log_likelihood: bool = False) -> "xarray.DataTree":
        """The plain posterior's draws and the response, for ArviZ.

        The pointwise `log_likelihood` needs the effects and the error density, so with it the
        tree holds only the whole draws, and gains the group effects.
        """
        from symbvm.regression.results.datatree import to_datatree

        return to_datatree(self, log_likelihood)

    def to_dict(self) -> dict[str, Any]:
        """What `symbvm fit --json` prints."""
        return presentation.as_record(self)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fit, with the model's columns of the data, for `symbvm.load`."""
        from symbvm.regression.results.storage import save

        save(self, path)

    def document(self, page: bool = False) -> Document:
        return presentation.document(self, page)

    def plots(self) -> list[Plot]:
        return figures.error_plots(self)


def _frame(estimates: Estimates, index: list[str] | pd.Index) -> pd.DataFrame:
    return pd.DataFrame(np.transpose(estimates), index, ["estimate", "sd", "lower", "upper"])
