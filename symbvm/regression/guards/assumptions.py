"""Tests of equal spread and of symmetry. Both use bounded scores, so heavy tails do no harm."""

from collections.abc import Iterator, Sequence

import numpy as np
import scipy

from symbvm.regression.guards.residuals import Residuals

SPREAD_LEVEL = 0.05
SYMMETRY_LEVEL, _LEAST_SYMMETRY_LEVEL = 0.01, 1e-5
_AMPLE_ROWS = 200
_REACH = 4.0  # in sds: a covariate is clipped there, so that no leverage point decides a test
_INNER, _OUTER = 1.0, 2.0  # in error scales: the widths of the two scores that locate the centre


def spread_test(residuals: Residuals, terms: Sequence[str]) -> tuple[float, str]:
    """The p-value of equal spread, and the covariate along which it differs most.

    The sizes of the errors, and of each random effect, are set against each covariate and its
    square. Simes's rule combines the tests.
    """
    design, kept = residuals.design, ~residuals.gross
    names = [*terms, "the fitted value"]
    covariates = [*design.fixed.T, design.fixed @ residuals.coefficients]
    if len(terms) > 2:  # a rare baseline level or cell has no column, but has high leverage
        names.append("the leverage")
        covariates.append(np.einsum("ji,ji->i", residuals.model.basis, residuals.model.basis))
    scores = _size_scores(_unrounded(residuals)[:, kept], 1)
    tests = [
        (p_value, name)
        for name, covariate in zip(names, covariates, strict=True)
        for p_value in _trends(scores, covariate[kept])
    ]
    for f, factor in enumerate(design.factors):
        sizes = np.maximum(np.bincount(factor.levels), 1)
        _, drawn = residuals.centred_effects(f)
        by_effect = [_size_scores(each, 2) for each in drawn.transpose(2, 0, 1)]
        for name, covariate in zip(names, covariates, strict=True):
            means = np.bincount(factor.levels, covariate) / sizes
            if means[factor.levels].var() > covariate.var() / 2:  # it varies mostly between groups
                tests += [(p, name) for each in by_effect for p in _trends(each, means)]
    if not tests:
        return 1.0, ""
    p_values = np.sort([p_value for p_value, _ in tests])
    return float(np.min(p_values * len(tests) / np.arange(1, len(tests) + 1))), _least(tests)


def _least(tests: list[tuple[float, str]]) -> str:
    """The first name among those with the least p-value: a lone term ties with the fitted value."""
    least = min(p_value for p_value, _ in tests)
    return next(name for p_value, name in tests if p_value <= 1.001 * least)


def _unrounded(residuals: Residuals) -> np.ndarray:
    """The drawn errors, each with a draw of what rounding removed from it."""
    if not residuals.design.resolution:
        return residuals.drawn_errors
    rng, cell, drawn = np.random.default_rng(0), residuals.cell, residuals.drawn_errors.copy()
    for errors in drawn:
        passed = residuals.cell_chances(errors).cumsum(axis=0)[:-1] < rng.random(len(errors))
        errors += cell[passed.sum(axis=0)]
    return drawn


def _size_scores(drawn: np.ndarray, power: int) -> np.ndarray:
    """Normal scores of the sizes, averaged over draws and standardised.

    The first `power` gives Fligner and Killeen's, which suit any tails. The second gives Klotz's,
    the most powerful for normal values, as the effects are taken to be.
    """
    count = drawn.shape[1]
    table = scipy.special.ndtri(0.5 + np.arange(1, count + 1) / (2 * count + 2)) ** power
    order = np.argsort(np.abs(drawn), axis=1)
    return _standardised(np.bincount(order.ravel(), np.tile(table, len(drawn))))


def _trends(scores: np.ndarray, covariate: np.ndarray) -> Iterator[float]:
    """The p-values of the scores' correlation with the covariate, and with its square."""
    linear = np.clip(_standardised(covariate), -_REACH, _REACH)
    if not linear.any():
        return
    linear = _standardised(linear)
    square = linear**2 - 1 - _skewness(linear) * linear
    for direction in [linear, _standardised(square)] if square.std() > 1e-6 else [linear]:
        z = scores @ direction * np.sqrt(len(scores) - 1) / len(scores)
        yield _both_tails(z, _skewness(scores) * _skewness(direction) / np.sqrt(len(scores)))


def _both_tails(z: float, skewness: float) -> float:
    """By the gamma law of that skewness. The normal's tail is too light for a rare level."""
    shape = 4 / max(skewness**2, 1e-6)
    reach = abs(z) * np.sqrt(shape)
    below = scipy.special.gammainc(shape, max(shape - reach, 0))
    return min(scipy.special.gammaincc(shape, shape + reach) + below, 1.0)


def _skewness(standardised: np.ndarray) -> float:
    return standardised**2 @ standardised / len(standardised)


def _standardised(values: np.ndarray) -> np.ndarray:
    sd = values.std()
    varies = sd > 1e-13 * np.abs(values).max()
    return (values - values.mean()) / sd if varies else np.zeros_like(values)


def symmetry_test(residuals: Residuals) -> tuple[float, str]:
    """The p-value of symmetry, and the side of the longer tail.

    Symmetric errors give every odd score a mean of zero. This one compares a centre like the mean
    with one like the median, and has a mean slope of zero, so that the error in the fitted values
    drops out. The sum is self-normalised, which needs neither equal spread nor any moment.
    """
    values = residuals.values[~residuals.gross]
    chances = residuals.cell_chances(values)
    values = (values + residuals.cell[:, None]) / residuals.scale
    inner, outer = np.tanh(values / _INNER), np.tanh(values / _OUTER)
    inner_slope = np.sum(chances * (1 - inner**2)) / _INNER
    outer_slope = np.sum(chances * (1 - outer**2)) / _OUTER
    scores = np.sum(chances * (outer * inner_slope - inner * outer_slope), axis=0)
    z = scores.sum() / (np.linalg.norm(scores) or 1.0)
    return float(2 * scipy.special.ndtr(-abs(z))), "right" if z > 0 else "left"


def symmetry_level(residuals: Residuals) -> float:
    """A false alarm gives up the efficient estimate: the more that costs, the lower the level.

    The cost is the mean's variance over the posterior's, with a geometric mean of the two sides'
    variances so that real skew inflates it less. Small samples have no power to spare for this.
    """
    values = residuals.values[~residuals.gross]
    left, right = (np.mean(np.maximum(side * values, 0) ** 2) for side in (-1, 1))
    cost = 2 * np.sqrt(left * right) * residuals.information * min(len(values) / _AMPLE_ROWS, 1)
    return float(max(SYMMETRY_LEVEL / max(cost, 1) ** 3, _LEAST_SYMMETRY_LEVEL))
