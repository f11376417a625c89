"""A density in floats: its distribution function, its scale, and a rule for its expectations."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from statistics import NormalDist

import numpy as np

from symbvm.symbolic import Density, Unresolved, rational
from symbvm.symbolic.integration.grids import Grid
from symbvm.symbolic.integration.mesh import mesh
from symbvm.symbolic.inversion import Inversion

TABLE_ERROR = 1e-7
NORMAL_IQR = 2 * NormalDist().inv_cdf(0.75)
_LEVELS = [NormalDist().cdf(z) for z in np.linspace(0, 6, 61)]


@dataclass(frozen=True)
class Outline:
    density: Density

    @cached_property
    def centre(self) -> Fraction:
        """The true location θ0: the centre of symmetry, or 0 if there is none."""
        return self.density.centre or Fraction(0)

    @cached_property
    def table(self) -> Inversion:
        return Inversion.of(self.density.pdf, self.density.landmarks, TABLE_ERROR)

    @cached_property
    def scale(self) -> Fraction:
        """To two digits, the sd of the normal law with the same interquartile range."""
        try:
            spread = float(np.ptp(self.table.quantile([0.25, 0.75]))) / NORMAL_IQR
        except Unresolved:
            return self.density.finest
        return rational(f"{spread:.2g}") or self.density.finest

    @cached_property
    def rule(self) -> tuple[np.ndarray, np.ndarray]:
        """Nodes and weights for a symmetric density, mirrored so that odd terms cancel exactly."""
        centre, quantiles = float(self.centre), self.table.quantile(_LEVELS)
        corners = np.array(mesh(*self.density.support, self.density.landmarks), float)
        cuts = np.clip(np.r_[centre, quantiles, corners], centre, quantiles[-1]) - centre
        grid = Grid.between(np.unique(cuts), 3)
        offsets, weights = grid.nodes, grid.weights * self.density.pdf(centre + grid.nodes)
        offsets, weights = offsets[weights > 0], weights[weights > 0]
        return centre + np.r_[-offsets, offsets], np.r_[weights, weights] / (2 * weights.sum())
