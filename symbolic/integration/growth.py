"""Tell a function that grows for ever from one whose peak lies beyond the points tried."""

import itertools
from collections.abc import Sequence

from symbvm.symbolic.balls import Ball


def will_fall(values: Sequence[Ball]) -> bool:
    """Whether a function, given at u, 2u, 4u and 8u, is bending so as to fall to 0 in the end.

    Here u is the logarithm of a distance, so the logarithm of a power law has a constant slope. A
    lognormal's slope falls ever faster. A factor u^k adds to the slope a term that dies away.
    """
    logs = [abs(value).log() for value in values]
    slopes = [(b - a) / 2**k for k, (a, b) in enumerate(itertools.pairwise(logs))]
    first, second = slopes[0] - slopes[1], slopes[1] - slopes[2]
    if not (first > 0 and second > 0):
        return False
    if not second < first:
        return True
    still_to_fall = second * second / (first - second)  # the rest of a geometric series
    return bool(slopes[2] - still_to_fall < -second / 10)
