"""Weights as in R's lm: the error of row i has 1/w_i times the variance of one of weight 1."""

from dataclasses import replace

import numpy as np

from symbvm.samplers.design import Design


def weighted(design: Design, weights: np.ndarray | None) -> Design:
    """Each row is multiplied by the root of its weight, so that all the errors have one law."""
    if weights is None:
        return design
    roots = np.sqrt(weights)
    factors = [replace(each, columns=each.columns * roots[:, None]) for each in design.factors]
    return Design(design.response * roots, design.fixed * roots[:, None], tuple(factors))
