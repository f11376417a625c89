"""Every model of the production sampler, simulated forward by code that shares nothing with it."""

from dataclasses import dataclass, field, replace
from math import inf

import numpy as np

from symbvm import samplers
from symbvm.samplers import Box, Gamma, HalfT, InverseGamma, KnownErrors, Prior, RandomSeries

ROWS = 24
_fixed = np.random.default_rng(0)
X = np.column_stack([np.ones(ROWS), _fixed.normal(1, 1, ROWS)])
GROUPS = np.repeat(np.arange(6), [1, 2, 3, 4, 6, 8])
SUBGROUPS = 2 * GROUPS + (np.arange(ROWS) % 2) * (GROUPS > 0) - (GROUPS > 0)
SLOPES = np.column_stack([X, _fixed.normal(size=ROWS)])
WIDE = np.column_stack(
    [X, _fixed.normal(size=(ROWS, 15))]
)  # enough for a path of many leapfrog steps
LEVELS = (np.arange(ROWS)[:, None] // 1.5 == np.arange(16)) * _fixed.uniform(0.5, 2, (ROWS, 1))

INTERCEPTS = (samplers.Factor(GROUPS, X[:, :1]),)
INDEPENDENT = (samplers.Factor(GROUPS, X, (1, 1)),)
CORRELATED = (samplers.Factor(GROUPS, X),)
TWO_BLOCKS = (samplers.Factor(GROUPS, SLOPES, (1, 2)),)
NESTED = (*CORRELATED, samplers.Factor(SUBGROUPS, X[:, :1]))
CROSSED = (*INTERCEPTS, samplers.Factor(np.arange(ROWS) % 5, X[:, :1]))
PAIRS = (samplers.Factor(np.arange(ROWS) // 2, X[:, :1]),)

BASE = Prior(
    coefficient_sd=1,
    atom_sd=1.5,
    kernel_variance=InverseGamma(3, 2),
    concentration=1.0,
    effect_variance=InverseGamma(2, 1),
    effect_atom_sd=1.0,
)
LEARNED = replace(
    BASE, kernel_variance=HalfT(6, 1), concentration=Gamma(2, 1), effect_variance=HalfT(3, 1)
)
BOXED = replace(BASE, box=Box(2, 0.5, 1.5))
LINE = RandomSeries(bound=24, width=6, tolerance=1e-2)


@dataclass(frozen=True)
class Case:
    errors: object
    prior: Prior
    factors: tuple = ()
    resolution: float = 0.0
    fixed: np.ndarray = field(default_factory=lambda: X)

    def design(self, response):
        return samplers.Design(response, self.fixed, self.factors, self.resolution)


CASES = {
    "normal": Case("normal", LEARNED),
    "normal, correlated": Case("normal", LEARNED, CORRELATED),
    "normal, nested": Case("normal", BASE, NESTED),
    "location": Case("location", BASE),
    "location, independent slopes": Case("location", BASE, INDEPENDENT),
    "location, crossed, learned": Case("location", LEARNED, CROSSED),
    "location, boxed": Case("location", BOXED, INTERCEPTS),
    "location-scale, learned": Case("location-scale", LEARNED),
    "location-scale, two blocks": Case("location-scale", LEARNED, TWO_BLOCKS),
    "location-scale, nested": Case("location-scale", BASE, NESTED),
    "location-scale, wide": Case("location-scale", BASE, INTERCEPTS, fixed=WIDE),
    "location-scale, sparse": Case("location-scale", BASE, PAIRS, fixed=LEVELS),
    "location-scale, rounded": Case("location-scale", BASE, INTERCEPTS, resolution=1.5),
    "all compact": Case(
        "location-scale", replace(BOXED, coefficient_bound=1, effect_bound=1), CORRELATED
    ),
    "truncated, learned": Case("location", replace(LEARNED, effect_bound=1), INDEPENDENT),
    "dirichlet effects": Case(
        "location", replace(BASE, effects="dirichlet", effect_concentration=Gamma(2, 1)), CORRELATED
    ),
    "dirichlet effects, boxed": Case(
        "location-scale", replace(BOXED, effects="dirichlet", effect_bound=1.5), CROSSED
    ),
    "known": Case(KnownErrors((0.6, 0.39, 0.01), (1.5, 0, 3), (0.7, 1, 2)), BASE, INTERCEPTS),
    "series": Case("series", replace(BASE, series=LINE)),
    "series, truncated": Case("series", replace(BASE, series=LINE, effect_bound=1), INTERCEPTS),
    "series, circle": Case(
        "series", replace(BASE, series=replace(LINE, circle=True), coefficient_bound=0.3)
    ),
}


@dataclass
class Process:
    """The occupied atoms of a Dirichlet process. Label 2k is +atom k, and 2k + 1 is -atom k."""

    concentration: float
    weights: np.ndarray
    labels: np.ndarray
    locations: np.ndarray

    def values(self):
        return (self.locations[self.labels // 2].T * (1 - 2 * (self.labels % 2))).T


@dataclass
class Truth:
    coefficients: np.ndarray
    effects: list = field(default_factory=list)
    precisions: list = field(default_factory=list)
    effect_scales: list = field(default_factory=list)
    effect_processes: list = field(default_factory=list)
    mixture: Process | None = None
    kernel_sds: np.ndarray | None = None
    kernel_scale: float = 1.0
    amplitudes: np.ndarray | None = None


def draw_truth(rng, case):
    prior, size = case.prior, case.fixed.shape[1]
    coefficients = _within(
        prior.coefficient_bound, lambda: rng.normal(0, prior.coefficient_sd, size)
    )
    truth = Truth(coefficients)
    for factor in case.factors:
        add = _add_discrete_effects if prior.effects == "dirichlet" else _add_normal_effects
        add(rng, prior, factor, truth)
    if case.errors == "series":
        terms = np.arange(2, 2 * prior.series.frequencies + 2)
        sizes = prior.series.bound / terms**prior.series.smoothness
        truth.amplitudes = rng.uniform(-sizes, sizes)
    elif isinstance(case.errors, KnownErrors):
        weights, locations, truth.kernel_sds = map(np.array, vars(case.errors).values())
        labels = 2 * rng.choice(len(weights), ROWS, p=weights) + rng.integers(2, size=ROWS)
        truth.mixture = Process(1.0, weights, labels, locations)
    else:
        _add_mixture(rng, case, truth)
    return truth


def fitted(case, coefficients, effects):
    parts = zip(case.factors, effects, strict=True)
    return case.fixed @ coefficients + sum((f.columns * b[f.levels]).sum(axis=1) for f, b in parts)


def draw_errors(rng, case, truth):
    """Given the labels, for a mixture."""
    if truth.amplitudes is None:
        return rng.normal(truth.mixture.values(), truth.kernel_sds[truth.mixture.labels // 2])
    kept, ceiling = np.empty(0), np.abs(truth.amplitudes).sum()
    while len(kept) < ROWS:
        turns = rng.uniform(-0.5, 0.5, 20 * ROWS)
        accepted = series_exponent(truth.amplitudes, turns) > ceiling - rng.exponential(
            1, len(turns)
        )
        kept = np.r_[kept, turns[accepted]]
    return case.prior.series.width * kept[:ROWS] * rng.choice([-1, 1], ROWS)


def series_exponent(amplitudes, turns):
    angles = 2 * np.pi * np.outer(turns, np.arange(1, len(amplitudes) // 2 + 1))
    return np.cos(angles) @ amplitudes[::2] + np.sin(angles) @ amplitudes[1::2]


def observe(case, exact):
    if case.prior.series.circle:
        return (exact + LINE.width / 2) % LINE.width - LINE.width / 2
    return np.round(exact / case.resolution) * case.resolution if case.resolution else exact


def _within(bound, draw):
    while np.abs(value := draw()).max() > bound:
        pass
    return value


def _inverse_gamma(rng, prior, size=None):
    """The shape and scale of a variance, the scale drawn if the sd is half-t."""
    if isinstance(prior, InverseGamma):
        return prior.shape, prior.scale * np.ones(size or ())
    return prior.freedom / 2, prior.freedom * rng.normal(0, prior.scale, size) ** 2 / 2


def _restaurant(rng, concentration, members, draw_atoms):
    if isinstance(concentration, Gamma):
        concentration = rng.gamma(concentration.shape) / concentration.rate
    classes = [0]
    for seated in range(1, members):
        seat = rng.random() * (seated + concentration)
        classes.append(classes[int(seat)] if seat < seated else max(classes) + 1)
    counts = np.bincount(classes)
    weights = rng.dirichlet([*counts, concentration])[:-1]
    labels = 2 * np.array(classes) + rng.integers(2, size=members)
    return Process(concentration, weights, labels, draw_atoms(len(counts)))


def _centred(rng, sd, bound, size):
    return rng.normal(0, sd, size) if bound == inf else rng.uniform(-bound, bound, size)


def _add_mixture(rng, case, truth):
    prior, box = case.prior, case.prior.box
    if case.errors == "normal":
        truth.mixture = Process(1.0, np.ones(1), np.zeros(ROWS, int), np.zeros(1))
    else:
        bound = box.location_bound if box else inf
        truth.mixture = _restaurant(
            rng, prior.concentration, ROWS, lambda size: _centred(rng, prior.atom_sd, bound, size)
        )
    classes = len(truth.mixture.weights)
    distinct = classes if case.errors == "location-scale" else 1
    shape, truth.kernel_scale = _inverse_gamma(rng, prior.kernel_variance)
    sds = np.sqrt(truth.kernel_scale / rng.gamma(shape, size=distinct))
    if box:
        sds = np.exp(rng.uniform(np.log(box.least_sd), np.log(box.greatest_sd), distinct))
    truth.kernel_sds = np.resize(sds, classes)


def _add_discrete_effects(rng, prior, factor, truth):
    def draw_atoms(size):
        return _centred(rng, prior.effect_atom_sd, prior.effect_bound, (size, factor.width))

    process = _restaurant(rng, prior.effect_concentration, factor.count, draw_atoms)
    truth.effect_processes.append(process)
    truth.effects.append(process.values())
    truth.precisions.append(np.diag(1 / np.mean(process.values() ** 2, axis=0)))


def _add_normal_effects(rng, prior, factor, truth):
    precision = np.zeros((factor.width, factor.width))
    effects, scales = np.zeros((factor.count, factor.width)), np.zeros(factor.width)
    for run, size in zip(factor.runs, factor.blocks, strict=True):
        while True:
            shape, scales[run] = _inverse_gamma(rng, prior.effect_variance, size)
            draws = rng.normal(size=(round(2 * shape + size - 1), size)) / np.sqrt(2 * scales[run])
            precision[run, run] = draws.T @ draws  # Wishart, for whole degrees of freedom
            if np.linalg.eigvalsh(precision[run, run])[0] > (3 * prior.effect_bound) ** -2:
                break
        root, kept = np.linalg.cholesky(np.linalg.inv(precision[run, run])), np.empty((0, size))
        while len(kept) < factor.count:
            draws = rng.normal(size=(5 * factor.count, size)) @ root.T
            kept = np.r_[kept, draws[np.abs(draws).max(axis=1) < prior.effect_bound]]
        effects[:, run] = kept[: factor.count]
    truth.effects.append(effects)
    truth.precisions.append(precision)
    truth.effect_scales.append(scales)
