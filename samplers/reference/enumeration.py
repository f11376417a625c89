"""The exact posterior of a symmetrised Dirichlet process mixture on a few points.

A pattern gives each point's class and sign. Classes are numbered from 1 in order of appearance,
and a sign is relative to the first point of its class: (1, -1, 2) says that the second point's
atom mirrors the first's, and that the third has its own. The base measure has no atoms.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from math import lgamma, log, pi

import numpy as np
from numpy.typing import ArrayLike

from symbvm.errors import InputError

Pattern = tuple[int, ...]
# The log of ∫ ∏ f(x_i | atom) dP0(atom), for points that share one atom and one sign.
LogMarginal = Callable[[np.ndarray], float]

MOST_POINTS = 8  # 75,905 patterns


def patterns(size: int) -> Iterator[Pattern]:
    if size == 0:
        yield ()
        return
    for head in patterns(size - 1):
        classes = max(head, default=0)
        for label in range(-classes, classes + 2):
            if label:
                yield (*head, label)


def pattern_of(locations: Iterable[float]) -> Pattern:
    """The pattern of the points' signed atoms."""
    labels: dict[float, int] = {}
    pattern = []
    for location in locations:
        if location not in labels:
            label = max(labels.values(), default=0) + 1
            labels |= {-location: -label, location: label}
        pattern.append(labels[location])
    return tuple(pattern)


def log_joint(
    points: ArrayLike, log_marginal: LogMarginal, concentration: float = 1.0
) -> dict[Pattern, float]:
    """The log density of the points together with each pattern, every constant included."""
    x = np.asarray(points, float)
    if x.ndim != 1 or not 1 <= x.size <= MOST_POINTS or not np.isfinite(x).all():
        raise InputError(f"Enumeration needs a vector of 1 to {MOST_POINTS} finite points.")
    if not 0 < concentration < np.inf:
        raise InputError(f"The concentration must be positive and finite, not {concentration}.")

    @cache
    def log_class(members: tuple[float, ...]) -> float:
        """α (size - 1)! from the urn, and 1/2 for each sign, the first of which is summed out."""
        signed, size = np.array(members), len(members)
        either_way = np.logaddexp(log_marginal(signed), log_marginal(-signed))
        return log(concentration) + lgamma(size) - size * log(2) + float(either_way)

    def log_classes(pattern: Pattern) -> float:
        members: dict[int, list[float]] = {}
        for label, point in zip(pattern, x.tolist(), strict=True):
            members.setdefault(abs(label), []).append(point if label > 0 else -point)
        return sum(log_class(tuple(signed)) for signed in members.values())

    log_urn = sum(log(concentration + i) for i in range(x.size))
    return {pattern: log_classes(pattern) - log_urn for pattern in patterns(x.size)}


def pattern_law(
    points: ArrayLike, log_marginal: LogMarginal, concentration: float = 1.0
) -> dict[Pattern, float]:
    """The posterior probability of each pattern."""
    joint = log_joint(points, log_marginal, concentration)
    logs = np.array(list(joint.values()))
    return dict(zip(joint, np.exp(logs - np.logaddexp.reduce(logs)).tolist(), strict=True))


def class_count_law(
    points: ArrayLike, log_marginal: LogMarginal, concentration: float = 1.0
) -> np.ndarray:
    """The posterior probabilities of 1, 2, ... classes."""
    law = pattern_law(points, log_marginal, concentration)
    return np.bincount([max(pattern) - 1 for pattern in law], list(law.values()))


def location_marginal(kernel_sd: float, atom_sd: float) -> LogMarginal:
    """For normal kernels of known sd, whose means have the base measure N(0, atom_sd²)."""
    if not (kernel_sd > 0 and atom_sd > 0):
        raise InputError(f"Standard deviations must be positive, not {kernel_sd} and {atom_sd}.")

    def log_marginal(x: np.ndarray) -> float:
        inflation = 1 + x.size * (atom_sd / kernel_sd) ** 2
        squares = x.size * (x.var() + x.mean() ** 2 / inflation) / kernel_sd**2
        return -float(x.size * log(2 * pi * kernel_sd**2) + log(inflation) + squares) / 2

    return log_marginal
