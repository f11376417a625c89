"""The weights of a Dirichlet process, drawn exactly and without truncation.

Given the labels, the occupied atoms and the rest of the process have Dirichlet weights, and the
rest is a fresh Dirichlet process. Only its atoms of weight at least `urn.threshold` are drawn. They
and the occupied ones as heavy are *active*. Members of active atoms then choose among active atoms,
while members of lighter ones are *held* where they are. Which atoms are active depends on the
weights alone, so this is a Gibbs step on a block of labels, and the posterior is exactly invariant.
Weights are redrawn at each sweep, so no member is held for long.
"""

from math import exp, log1p

import numpy as np

from symbvm.samplers.compiler.marks import helper
from symbvm.samplers.compiler.structs import Indices, Struct
from symbvm.samplers.kernels.proposals import redraw_gamma
from symbvm.samplers.kernels.variates import exponential, gamma, uniform

# The threshold, as a share of the weight 1/n that an atom with one member expects.
_THRESHOLD_SHARE = 0.4

ATOM_FIELDS = [("count", "i8"), ("weight", "f8")]


class Urn(Struct):
    """The bookkeeping of one Dirichlet process, beside its array of atoms."""

    members: int
    threshold: float
    concentration: float
    concentration_shape: float  # of its gamma prior; 0 if it is fixed
    concentration_rate: float
    slots: int  # atoms at or past this index are not in use
    occupied: int
    active: int  # how many atoms are
    order: Indices  # begins with the active atoms


def threshold(members: int) -> float:
    return _THRESHOLD_SHARE / members


def capacity(members: int) -> int:
    """The most atoms that can be occupied or active at once."""
    return members + int(1 / threshold(members)) + 1


@helper
def draw_weights(rng: int, urn: Urn, atoms: np.ndarray, relaxation: float) -> None:
    """(the occupied atoms' weights, the rest) | counts ~ Dirichlet(counts, α).

    The rest is broken into sticks. The active atoms are listed, and new ones have count 0.
    """
    # Scaled by a gamma variable, the occupied atoms' shares are independent gamma variables.
    mass = 0.0
    for k in range(urn.slots):
        mass += atoms[k].weight if atoms[k].count else 0.0
    scale = gamma(rng, urn.members) / mass
    urn.occupied, total = 0, 0.0
    for k in range(urn.slots):
        atom = atoms[k]
        atom.weight = (
            redraw_gamma(rng, scale * atom.weight, 1.0 * atom.count, relaxation)
            if atom.count
            else 0.0
        )
        urn.occupied += atom.count > 0
        total += atom.weight
    if urn.concentration_shape > 0:
        _draw_concentration(rng, urn)
    rest = gamma(rng, urn.concentration)
    total += rest
    rest /= total

    free = 0
    while rest >= urn.threshold:
        kept = rest * exp(-exponential(rng) / urn.concentration)
        if rest - kept >= urn.threshold:
            while free < urn.slots and atoms[free].weight > 0:
                free += 1
            urn.slots += free == urn.slots
            atoms[free].count, atoms[free].weight = 0, (rest - kept) * total
        rest = kept

    urn.active = 0
    for k in range(urn.slots):
        atoms[k].weight /= total
        if atoms[k].weight >= urn.threshold:
            urn.order[urn.active] = k
            urn.active += 1
    while atoms[urn.slots - 1].weight == 0:
        urn.slots -= 1


@helper
def _draw_concentration(rng: int, urn: Urn) -> None:
    """Given the number of classes, by Escobar and West's (1995) beta variable."""
    first = gamma(rng, urn.concentration + 1)
    rate = urn.concentration_rate + log1p(gamma(rng, urn.members) / first)
    shape = urn.concentration_shape + urn.occupied - 1
    if uniform(rng) * (shape + urn.members * rate) < shape:
        shape += 1
    urn.concentration = gamma(rng, shape) / rate
