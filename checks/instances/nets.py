"""A true density in the box, and the finite nets and priors on which limit theorems are tried."""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from symbvm.checks.instances.box import BOX, Cluster, Pairs, SearchBox
from symbvm.checks.instances.lattice import Lattice
from symbvm.symbolic.integration.grids import even_grid

TRUTH = Pairs(np.array([0.6, 0.4]), np.array([0.8, 0.0]), np.array([0.6, 1.5]))
TRUE_CLUSTER = Cluster(TRUTH, 0.5)
# The lattice of the truth. Over the box it gives expected scores and log ratios to about 1e-8.
STEP, REACH = 0.05, 11.0
TRUE_GRID = even_grid(REACH, STEP)
# The values of h = √n θ that stand for a compact set, and the radius in θ of (3.7) and (3.12).
LOCAL_SHIFTS = np.linspace(-2, 2, 9)
EPSILON_0 = 0.5

SETTING = (
    f"The experiment is the location model with $\\theta_0 = 0$ and errors {TRUTH}, in the box "
    f"{BOX}. Observations are counted on a lattice of step {STEP}, which keeps expectations to "
    "about 1e-8."
)
SHRINKING_NET = (
    r"$\mathcal{H}_n$ holds $\eta_0$ and its blends with a share $n^{-1/3}$ of each of 20 pairs of "
    "atoms, on a grid that includes the corners of the box. A finite net can refute a supremum "
    "but cannot prove one."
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

    shares: np.ndarray
    directions: Pairs
    offset: float = 0.0

    def density(self, x: np.ndarray) -> np.ndarray:
        return self._blend(TRUTH.density(x), self.directions.density(x[..., None] - self.offset))

    def log_density(self, x: np.ndarray) -> np.ndarray:
        return np.log(self.density(x))

    def score(self, x: np.ndarray) -> np.ndarray:
        slopes = TRUTH.slope(x), self.directions.slope(x[..., None] - self.offset)
        return -self._blend(*slopes) / self.density(x)

    def log_ratio(self, x: np.ndarray, shifts: np.ndarray) -> np.ndarray:
        """log p(x - θ) - log p(x), with axes (x, θ, member)."""
        return self.log_density(x[:, None] - shifts) - self.log_density(x)[:, None]

    def curvature(self) -> np.ndarray:
        """V = E0[s s0] of each member."""
        lattice = true_lattice()
        return lattice.mean(self.score(lattice.points) * true_score()[:, None])

    def _blend(self, truth: np.ndarray, directions: np.ndarray) -> np.ndarray:
        shares = self.shares[:, None]
        blends = (1 - shares) * truth[..., None, None] + shares * directions[..., None, :]
        return blends.reshape(*truth.shape, -1)


def net_around_truth(share: float) -> Net:
    return Net(np.array([0, share]), pair_grid())


def shrinking_net(n: int) -> Net:
    """H_n. It shrinks more slowly than the posterior of η, whose rate is near 1/√n."""
    return net_around_truth(n ** (-1 / 3))


def fixed_net(n: int) -> Net:
    """A net that does not shrink: it reaches the corners of the box at every n."""
    return Net(np.array([0.5, 1]), pair_grid())


@cache
def true_lattice() -> Lattice:
    return Lattice.of(TRUTH.density, TRUE_GRID)


@cache
def true_score() -> np.ndarray:
    """The true score on the true lattice."""
    return -TRUTH.log_derivatives(true_lattice().points)[0]


@cache
def cluster_lattice(reach: float, step: float) -> Lattice:
    """The law of a cluster of two."""
    return Lattice.of(lambda y: np.exp(TRUE_CLUSTER.log_density(y)), even_grid(reach, step).plane())


def true_information() -> float:
    return float(true_lattice().mean(true_score() ** 2))
