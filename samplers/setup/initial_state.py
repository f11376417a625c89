"""Lay the nonparametric laws out as the structs that the kernels move, at a sensible start."""

from math import log

import numpy as np

from symbvm.samplers.compiler.structs import LANES, WIDTH
from symbvm.samplers.kernels.discrete_effects import EFFECT_ATOM, EffectProcess
from symbvm.samplers.kernels.effects import Effects
from symbvm.samplers.kernels.mixture import ATOM, CHOICE, BaseMeasure, ErrorMixture
from symbvm.samplers.kernels.series import ErrorSeries
from symbvm.samplers.kernels.sticks import Urn, capacity, threshold
from symbvm.samplers.prior import (
    Errors,
    Gamma,
    KnownErrors,
    Prior,
    RandomSeries,
    as_inverse_gamma,
    mean_concentration,
)


def new_mixture(
    errors: Errors, prior: Prior, residual: np.ndarray, scale: float, resolution: float
) -> ErrorMixture:
    """A mixture whose classes are bands of the residuals' size. `prior` has no None left."""
    rows = len(residual)
    if isinstance(errors, KnownErrors):
        weights, locations, sds = np.array([errors.weights, errors.locations, errors.scales], float)
        labels = 2 * np.argmax(sds) + (residual * locations[np.argmax(sds)] < 0)
    elif errors == "normal":
        weights, locations, sds, labels = np.ones(1), np.zeros(1), np.array([scale]), np.zeros(rows)
    else:
        classes, counts = _bands(residual, scale)
        weights, locations = counts / rows, np.bincount(classes, np.abs(residual)) / counts
        sds, labels = np.full(len(weights), scale), 2 * classes + (residual < 0)
        if prior.box:
            locations = np.minimum(locations, prior.box.location_bound)
            sds = np.clip(sds, prior.box.least_sd, prior.box.greatest_sd)
    used, is_known = len(weights), isinstance(errors, KnownErrors)
    slots = used if is_known else capacity(rows)
    urn, atoms = _new_urn(rows, used, slots, prior.concentration), np.zeros(slots, ATOM)
    if is_known:
        urn.threshold = 0
    atoms["weight"][:used] = weights / weights.sum()
    atoms["location"][:used], atoms["precision"][:used] = locations, sds**-2.0
    return ErrorMixture(
        is_normal=errors == "normal",
        shares_width=errors in ("normal", "location"),
        urn=urn,
        base=_base_measure(prior),
        atoms=atoms,
        labels=labels.astype(np.uint32),
        held=np.zeros(rows, np.uint32),
        choices=np.zeros(2 * slots, CHOICE),
        terms=np.zeros(2 * slots, LANES),
        resolution=resolution,
        rounding=np.zeros(rows if resolution else 0),
    )


def _new_urn(members: int, used: int, slots: int, concentration: float | Gamma) -> Urn:
    order = np.zeros(slots, np.uint32)
    order[:used] = np.arange(used)
    return Urn(
        members=members,
        threshold=threshold(members),
        concentration=mean_concentration(concentration),
        concentration_shape=concentration.shape if isinstance(concentration, Gamma) else 0,
        concentration_rate=concentration.rate if isinstance(concentration, Gamma) else 0,
        slots=used,
        occupied=used,
        active=used,
        order=order,
    )


def _base_measure(prior: Prior) -> BaseMeasure:
    assert prior.kernel_variance is not None
    assert prior.atom_sd is not None
    shape, scale, scale_mean = as_inverse_gamma(prior.kernel_variance)
    base = BaseMeasure(location_sd=prior.atom_sd, shape=shape, scale=scale, scale_mean=scale_mean)
    if box := prior.box:
        base.location_bound = box.location_bound
        base.least_log_sd, base.greatest_log_sd = log(box.least_sd), log(box.greatest_sd)
    return base


def new_series(prior: RandomSeries) -> ErrorSeries:
    """The uniform density. Terms 2m and 2m + 1 are the cosine and sine of frequency m."""
    assert prior.width is not None
    terms = np.arange(2, 2 * prior.frequencies + 2)
    points = max(128, 4 * prior.frequencies)
    angles = 2 * np.pi * np.outer(terms // 2, (np.arange(points) + 0.5) / points - 0.5)
    return ErrorSeries(
        width=prior.width,
        circle=prior.circle,
        amplitudes=np.zeros(len(terms)),
        bounds=prior.bound * terms ** -float(prior.smoothness),
        basis=np.where(terms[:, None] % 2, np.sin(angles), np.cos(angles)),
        exponent=np.zeros(points),
        terms=np.zeros(points),
        sums=np.zeros(len(terms)),
        cosines=np.zeros(WIDTH),
        sines=np.zeros(WIDTH),
    )


def new_effect_process(prior: Prior, scales: np.ndarray, effects: Effects) -> EffectProcess:
    """Classes start as bands of the first effect's size. Moves the effects to their atoms."""
    values, width, slots = effects.values, effects.width, capacity(effects.count)
    signs = np.where(values[0] < 0, -1, 1)
    classes, sizes = _bands(values[0], np.abs(values[0]).mean() / 2 or 1)
    locations = np.zeros((slots, width))
    locations[: len(sizes)].T[:] = [np.bincount(classes, each) / sizes for each in signs * values]
    values[:] = signs * locations[classes].T
    return EffectProcess(
        effects=effects,
        urn=_new_urn(effects.count, len(sizes), slots, prior.effect_concentration),
        base_sds=np.full(width, prior.effect_atom_sd or scales, float),
        atoms=np.zeros(slots, EFFECT_ATOM),
        locations=locations,
        labels=(2 * classes + (signs < 0)).astype(np.uint32),
        gradient=np.zeros((slots, width)),
        curvature=np.zeros((slots, width, width)),
        root=np.zeros((width, width)),
        noise=np.zeros(width),
        move=np.zeros(width),
        choices=np.zeros((width, 2 * slots)),
        log_weights=np.zeros(2 * slots),
        odds=np.zeros(2 * slots),
    )


def _bands(values: np.ndarray, scale: float) -> tuple[np.ndarray, np.ndarray]:
    """Each value's class, and the classes' sizes. Bands widen, so that outliers fill few."""
    bands = np.rint(np.arcsinh(np.abs(values) / scale) * 1.5).astype(np.int64)
    counts = np.bincount(bands)
    return (np.cumsum(counts > 0) - 1)[bands], counts[counts > 0]
