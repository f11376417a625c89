"""The result of `symbvm.fit`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from symbvm.regression.assessment import Assessment
from symbvm.regression.convergence import convergence_notices, diagnose, named_draws
from symbvm.regression.design import NamedDesign
from symbvm.regression.gaussian import GaussianFit, gaussian_fit
from symbvm.regression.notices import Notice
from symbvm.samplers.posterior import Posterior
from symbvm.samplers.prior import Errors, Prior
from symbvm.samplers.rivals import Estimates


@dataclass(frozen=True, repr=False, eq=False)
class Fit:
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

    def summary(self) -> pd.DataFrame:
        """A row for each term: the estimate, sd and 95% interval, ESS, R-hat and the method."""
        terms = list(self.model.terms)
        estimates, labels = self.assessment.report(np.eye(len(terms)), self.posterior.coefficients)
        columns = dict(zip(("estimate", "sd", "lower", "upper"), estimates, strict=True))
        return pd.DataFrame(columns, index=terms).join(self.diagnostics).assign(method=labels)

    def variance_components(self) -> pd.DataFrame:
        """The same for the sd of the error, and the sds and correlations of the effects."""
        return self._table(list(self.draws)[len(self.model.terms) :])

    def _table(self, names: list[str]) -> pd.DataFrame:
        estimates = Estimates.from_draws(np.stack([self.draws[name] for name in names], axis=2))
        columns = dict(zip(("estimate", "sd", "lower", "upper"), estimates, strict=True))
        return pd.DataFrame(columns, index=names).join(self.diagnostics)

    def __repr__(self) -> str:
        tables = [table.to_string() for table in (self.summary(), self.variance_components())]
        return "\n\n".join([*map(str, self.warnings), self.formula, *tables])
