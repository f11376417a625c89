"""The draws of a model's chains."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from symbvm.samplers.snapshot import Snapshot


@dataclass(frozen=True)
class Posterior:
    """The chain and the draw are the first two axes of every array.

    `snapshots[c][k]` is the whole of draw `snapshot_draws[k]` of chain c.
    """

    coefficients: np.ndarray
    effect_precision: np.ndarray  # (chain, draw, factor, Q, Q), padded to the widest factor
    errors: np.ndarray  # records, whose fields the properties below give
    widths: tuple[int, ...]  # of each factor
    snapshots: list[list[Snapshot]]
    snapshot_draws: list[int]
    acceptances: tuple[tuple[str, float], ...] = ()

    @property
    def acceptance_rates(self) -> dict[str, float]:
        """The share of proposals that each Metropolis step accepted, after the warm-up."""
        return dict(self.acceptances)

    @property
    def error_sd(self) -> np.ndarray:
        return self.errors["error_sd"]

    @property
    def kernel_sd(self) -> np.ndarray:
        """The thesis's σ; for a location-scale mixture, the root mean square over its atoms."""
        return self.errors["kernel_sd"]

    @property
    def classes(self) -> np.ndarray:
        """The number of occupied atoms of the mixture."""
        return self.errors["classes"]

    @property
    def concentration(self) -> np.ndarray:
        return self.errors["concentration"]

    @cached_property
    def effect_covariances(self) -> list[np.ndarray]:
        """For each factor. Of normal effects, before any truncation; of others, the mean square."""
        precision = self.effect_precision
        return [
            np.linalg.inv(precision[:, :, f, :width, :width])
            if width > 1
            else 1 / precision[:, :, f, :1, :1]
            for f, width in enumerate(self.widths)
        ]

    @property
    def effect_sd(self) -> np.ndarray:
        """The last axis runs over the columns of all the factors."""
        variances = [np.diagonal(matrix, axis1=2, axis2=3) for matrix in self.effect_covariances]
        return np.sqrt(np.concatenate([self.coefficients[..., :0], *variances], axis=2))
