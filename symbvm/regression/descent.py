"""A quasi-Newton search. SciPy's takes longer to import than a small mixed model to fit."""

from collections.abc import Callable

import numpy as np

_FLAT, _NO_PROGRESS = 3e-4, 1e-10
_LONGEST_STEP = 10.0
_STEPS, _HALVINGS = 2000, 12


def minimum(
    objective: Callable[[np.ndarray], tuple[float, np.ndarray]], start: np.ndarray
) -> np.ndarray:
    """By BFGS with backtracking. `objective` gives a value and a gradient; curvature is near 1."""
    point, inverse = start, np.eye(len(start))
    value, gradient = objective(point)
    for _ in range(_STEPS):
        if np.abs(gradient).max() < _FLAT:
            break
        step = -inverse @ gradient
        step *= min(1, _LONGEST_STEP / np.abs(step).max())
        for _ in range(_HALVINGS):
            new_value, new_gradient = objective(point + step)
            if new_value <= value + 1e-4 * step @ gradient:
                break
            step /= 3
        else:
            break
        change, fall = new_gradient - gradient, value - new_value
        point, value, gradient = point + step, new_value, new_gradient
        if fall < _NO_PROGRESS:
            break
        if (curvature := step @ change) > 0:
            moved = inverse @ change
            inverse += np.outer(step, step) * (curvature + change @ moved) / curvature**2
            inverse -= (np.outer(moved, step) + np.outer(step, moved)) / curvature
        else:  # the slope grows steeper, so longer steps are safe
            inverse *= 2
    return point
