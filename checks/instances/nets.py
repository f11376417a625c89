"""A true density in the box, and the finite nets and priors on which limit theorems are tried."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from symbvm.checks.instances.box import BOX, Pairs, SearchBox
from symbvm.checks.instances.lattice import Lattice
from symbvm.symbolic.integration.grids import even_grid

# Over the box this grid gives expected scores and log ratios to about 1e-8.
STEP, REACH = 0.05, 11.0
GRID = even_grid(REACH, STEP)
# The values of h = √n θ that stand for a compact set, and the radius in θ of (3.7) and (3.12).
LOCAL_SHIFTS = np.linspace(-2, 2, 9)
EPSILON_0 = 0.5

SHRINKING_NET = (
    r"The set $\mathcal{H}_n$ holds the true density and its blends with a share $n^{-1/2}$ of "
    "each of 20 pairs of kernels, spread over the box and its corners."
)
FIXED_NET = (
    "The fixed net is a set of densities that does not shrink: 20 pairs of kernels, spread over "
    "the box and its corners, and their equal blends with the truth."
)


def shifts_between(nearest: float, furthest: float) -> np.ndarray:
    """Values of h of both signs, spread evenly on the log scale."""
    return np.outer([-1, 1], np.geomspace(nearest, furthest, 8)).ravel()


def distant_shifts(nearest: float, n: int) -> np.ndarray:
    return shifts_between(nearest, EPSILON_0 * np.sqrt(n))


def pair_grid(box: SearchBox = BOX, locations: int = 5, scales: int = 4) -> Pairs:
    """Pairs spread over the box, corners included. Every member of the box is a blend of pairs."""
    places = np.linspace(0, box.location_bound, locations)
    atoms = np.array(list(product(places, np.geomspace(box.least_sd, box.greatest_sd, scales))))
    return Pairs(np.ones((len(atoms), 1)), atoms[:, :1], atoms[:, 1:])


@dataclass(frozen=True)
class Net:
    """The densities (1 - ε) p0 + ε q, for each ε in `shares` and each q in the batch `directions`.

    Values gain a last axis, over the members. An `offset` shifts q, and so skews the members.
    """

    centre: Pairs
    shares: np.ndarray
    directions: Pairs
    offset: float = 0.0

    def density(self, x: np.ndarray) -> np.ndarray:
        others = self.directions.density(x[..., None] - self.offset)
        return self._blend(self.centre.density(x), others)

    def log_pdf(self, x: np.ndarray) -> np.ndarray:
        return np.log(self.density(x))

    def score(self, x: np.ndarray) -> np.ndarray:
        slopes = self.centre.slope(x), self.directions.slope(x[..., None] - self.offset)
        return -self._blend(*slopes) / self.density(x)

    def log_ratio(self, x: np.ndarray, shifts: np.ndarray) -> np.ndarray:
        """log p(x - θ) - log p(x), with axes (x, θ, member)."""
        return self.log_pdf(x[:, None] - shifts) - self.log_pdf(x)[:, None]

    def _blend(self, centre: np.ndarray, directions: np.ndarray) -> np.ndarray:
        shares = self.shares[:, None]
        blends = (1 - shares) * centre[..., None, None] + shares * directions[..., None, :]
        return blends.reshape(*centre.shape, -1)


@dataclass(frozen=True)
class Truth:
    """The location model at θ0 = 0 with these errors, tabulated on `GRID`."""

    errors: Pairs

    @cached_property
    def lattice(self) -> Lattice:
        return Lattice.of(self.errors.density, GRID)

    @cached_property
    def score(self) -> np.ndarray:
        return -self.errors.derivative_ratios(GRID.nodes)[0]

    @cached_property
    def information(self) -> float:
        return float(self.lattice.mean(self.score**2))

    def curvature(self, net: Net) -> np.ndarray:
        """V = E0[s s0] of each member."""
        return self.lattice.mean(net.score(GRID.nodes) * self.score[:, None])

    def shrinking_net(self, n: int, least_share: float = 0) -> Net:
        """H_n. A control stops it shrinking at `least_share`."""
        return Net(self.errors, np.array([0, max(n**-0.5, least_share)]), pair_grid())

    def fixed_net(self) -> Net:
        return Net(self.errors, np.array([0.5, 1]), pair_grid())


TRUTH = Truth(Pairs(np.array([0.6, 0.4]), np.array([0.8, 0.0]), np.array([0.6, 1.5])))
