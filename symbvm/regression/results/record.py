"""What a fit holds, and what is derived from that once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from symbvm.regression.assessment import Assessment
from symbvm.regression.formula.design import NamedDesign
from symbvm.regression.gaussian import GaussianFit, gaussian_fit
from symbvm.regression.guards.residuals import Residuals
from symbvm.regression.inference import FromDraws, Inference
from symbvm.regression.notices import Notice
from symbvm.regression.results.convergence import convergence_notices, diagnose, named_draws
from symbvm.regression.results.format_1 import OldAssessment, OldInference
from symbvm.regression.weighting import weighted
from symbvm.samplers.posterior import Posterior
from symbvm.samplers.prior import Errors, Prior
from symbvm.samplers.snapshot import Snapshot


@dataclass(frozen=True, repr=False, eq=False)
class FitRecord:
    """`prior` is the one used, with its defaults filled in. `seed` repeats the fit."""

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
        return gaussian_fit(self.implied.model)

    @property
    def converged(self) -> bool:
        return not self.convergence_failures

    @property
    def uses_draws(self) -> bool:
        """Whether the estimates owe anything to the posterior. The components always do."""
        return not self.assessment.decision or self.assessment.decision.weight > 0

    @property
    def convergence_failures(self) -> list[Notice]:
        if self.uses_draws:
            return convergence_notices(self.diagnostics)
        failures = convergence_notices(self.diagnostics.iloc[len(self.model.terms) :])
        remedy = "The estimates of the terms do not depend on the chains, and still hold."
        return [
            Notice(code, cause.replace("number here", "variance component"), remedy)
            for code, cause, _ in failures
        ]

    @property
    def warnings(self) -> list[Notice]:
        """Records with a code, a cause and a remedy. A failure to converge comes first."""
        return [*self.convergence_failures, *self.notices, *self.assessment.notices]

    @cached_property
    def snapshots(self) -> list[Snapshot]:
        """The whole draws, with their effects and error densities, chain after chain."""
        return [snapshot for chain in self.posterior.snapshots for snapshot in chain]

    def drawn_effects(self, factor: int) -> np.ndarray:
        """The effects of one factor in the `snapshots`, shaped (draw, level, column)."""
        return np.array([snapshot.effects[factor] for snapshot in self.snapshots])

    @property
    def inference(self) -> Inference:
        """The coefficients, covariance and degrees of freedom behind every table."""
        if self.assessment.decision:
            return self.assessment.decision.inference
        draws = self.posterior.coefficients.reshape(-1, len(self.model.terms))
        if isinstance(self.assessment, OldAssessment):
            return OldInference(draws, lambda: self.gaussian, self.assessment)
        return FromDraws(draws, lambda: self.gaussian)

    @cached_property
    def correction(self) -> np.ndarray:
        """The reported coefficients less the posterior mean."""
        return self.inference.coefficients - self.posterior.coefficients.mean(axis=(0, 1))

    @cached_property
    def implied(self) -> Residuals:
        """The errors and effects that the plain posterior implies. Errors are those of weight 1."""
        return Residuals.of(weighted(self.model.design, self.model.weights), self.posterior)
