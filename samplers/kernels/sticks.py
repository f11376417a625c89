"""The weights of a Dirichlet process, drawn exactly and without truncation.

Given the labels, the occupied atoms and the rest of the process have Dirichlet weights, and the
rest is a fresh Dirichlet process. Only its atoms of weight at least `urn.threshold` are drawn. They
and the occupied ones as heavy are *active*. Members of active atoms then choose among active atoms,
while members of lighter ones are *held* where they are. Which atoms are active depends on the
weights alone, so this is a Gibbs step on a block of labels, and the posterior is exactly invariant.
Weights are redrawn at each sweep, so no member is held for long.
"""

from typing import Any

import numpy as np
from numpy.random import Generator

from symbvm.samplers.jit import step
from symbvm.samplers.kernels.gaussian import redraw_gamma

# The threshold, as a share of the weight 1/n that an atom with one member expects.
_THRESHOLD_SHARE = 0.4

URN = np.dtype(
    [
        ("members", "i8"),
        ("threshold", "f8"),
        ("concentration", "f8"),
        ("concentration_shape", "f8"),  # of its gamma prior; 0 if it is fixed
        ("concentration_rate", "f8"),
        ("slots", "i8"),  # atoms at or past this index are not in use
        ("occupied", "i8"),
        ("active", "i8"),
    ]
)
ATOM_FIELDS = [("count", "i8"), ("weight", "f8")]


def threshold(members: int) -> float:
    return _THRESHOLD_SHARE / members


def capacity(members: int) -> int:
    """The most atoms that can be occupied or active at once."""
    return members + int(1 / threshold(members)) + 1


@step
def draw_weights(
    rng: Generator, urn: Any, atoms: np.ndarray, active: np.ndarray, pace: float
) -> None:
    """Draw the weights given the counts, and list the active atoms, the heaviest first.

    New ones have count 0.
    """
    # Scaled by a gamma variable, the occupied atoms' shares are independent gamma variables.
    mass = 0.0
    for k in range(urn.slots):
        mass += atoms[k].weight if atoms[k].count else 0.0
    scale = rng.standard_gamma(float(urn.members)) / mass
    urn.occupied, total = 0, 0.0
    for k in range(urn.slots):
        atom = atoms[k]
        atom.weight = (
            redraw_gamma(rng, scale * atom.weight, float(atom.count), pace) if atom.count else 0.0
        )
        urn.occupied += atom.count > 0
        total += atom.weight
    if urn.concentration_shape > 0:
        _draw_concentration(rng, urn)
    rest = rng.standard_gamma(urn.concentration)
    total += rest
    rest /= total

    free = 0
    while rest >= urn.threshold:
        kept = rest * np.exp(-rng.standard_exponential() / urn.concentration)
        if rest - kept >= urn.threshold:
            while free < urn.slots and atoms[free].weight > 0:
                free += 1
            urn.slots = max(urn.slots, free + 1)
            atoms[free].count, atoms[free].weight = 0, (rest - kept) * total
        rest = kept

    urn.active = 0
    for k in range(urn.slots):
        atoms[k].weight /= total
        if atoms[k].weight >= urn.threshold:
            place = urn.active
            while place and atoms[active[place - 1]].weight < atoms[k].weight:
                active[place] = active[place - 1]
                place -= 1
            active[place] = k
            urn.active += 1
    while atoms[urn.slots - 1].weight == 0:
        urn.slots -= 1


@step
def _draw_concentration(rng: Generator, urn: Any) -> None:
    """Given the number of classes, by Escobar and West's (1995) beta variable."""
    first = rng.standard_gamma(urn.concentration + 1)
    rate = urn.concentration_rate + np.log1p(rng.standard_gamma(float(urn.members)) / first)
    shape = urn.concentration_shape + urn.occupied - 1
    if rng.random() * (shape + urn.members * rate) < shape:
        shape += 1
    urn.concentration = rng.standard_gamma(shape) / rate
