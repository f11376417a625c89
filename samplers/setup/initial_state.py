"""Lay the nonparametric laws out as the arrays that the kernels move, at a sensible start."""

from math import inf, log
from typing import Any

import numpy as np

from symbvm.samplers.kernels import atoms as kinds
from symbvm.samplers.kernels.discrete_effects import EFFECT_ATOM, DiscreteEffects
from symbvm.samplers.kernels.mixture import ATOM, Mixture
from symbvm.samplers.kernels.series import Series
from symbvm.samplers.kernels.sticks import URN, capacity, threshold
from symbvm.samplers.prior import (
    Errors,
    Gamma,
    KnownErrors,
    Prior,
    RandomSeries,
    as_inverse_gamma,
    mean_concentration,
)

MIXTURE_KINDS = {
    "location-scale": kinds.LOCATION_SCALE,
    "location": kinds.LOCATION,
    "normal": kinds.NORMAL,
}


def new_mixture(
    errors: Errors, prior: Prior, residual: np.ndarray, scale: float, resolution: float
) -> Mixture:
    """A mixture whose classes are bands of the residuals' size. `prior` has no None left."""
    rows = len(residual)
    known = isinstance(errors, KnownErrors)
    slots = len(errors.weights) if isinstance(errors, KnownErrors) else capacity(rows)
    mixture = Mixture(
        urn=_urns([rows], prior.concentration)[0],
        base=_base(kinds.KNOWN if known else MIXTURE_KINDS[str(errors)], prior),
        atoms=np.zeros(slots, ATOM),
        active=np.zeros(slots, np.int32),
        labels=np.zeros(rows, np.uint32),
        held=np.zeros(rows + 1, np.int32),
        resolution=float(resolution),
        rounding=np.zeros(rows if resolution else 0),
    )
    if isinstance(errors, KnownErrors):
        weights, locations, sds = np.array([errors.weights, errors.locations, errors.scales], float)
        mixture.urn.threshold = 0
        mixture.labels[:] = 2 * np.argmax(sds) + (residual * locations[np.argmax(sds)] < 0)
    elif errors == "normal":
        weights, locations, sds = np.ones(1), np.zeros(1), np.array([scale])
    else:
        classes, weights = _bands(residual, scale)
        locations, sds = (
            np.bincount(classes, np.abs(residual)) / weights,
            np.full(len(weights), scale),
        )
        if prior.box:
            locations = np.minimum(locations, prior.box.location_bound)
            sds = np.clip(sds, prior.box.least_sd, prior.box.greatest_sd)
        mixture.labels[:] = 2 * classes + (residual < 0)
    used = len(weights)
    mixture.urn.slots = mixture.urn.active = mixture.urn.occupied = used
    mixture.active[:used] = np.arange(used)
    mixture.atoms["weight"][:used] = weights / weights.sum()
    mixture.atoms["location"][:used] = locations
    mixture.atoms["precision"][:used] = sds**-2.0
    return mixture


def _urns(members: list[int], concentration: float | Gamma) -> np.recarray:
    urns = np.zeros(len(members), URN).view(np.recarray)
    urns.members, urns.threshold = members, [threshold(count) for count in members]
    urns.concentration = mean_concentration(concentration)
    if isinstance(concentration, Gamma):
        urns.concentration_shape, urns.concentration_rate = concentration.shape, concentration.rate
    return urns


def _base(kind: int, prior: Prior) -> Any:
    assert prior.kernel_variance is not None
    shape, scale, scale_mean = as_inverse_gamma(prior.kernel_variance)
    box = prior.box
    bounds = (
        (box.location_bound, log(box.least_sd), log(box.greatest_sd)) if box else (inf, -inf, inf)
    )
    return new_record(kinds.BASE, kind, prior.atom_sd, shape, scale, scale_mean, *bounds)


def new_record(dtype: np.dtype, *fields: object) -> Any:
    """Scalars that both Python and the kernels can change by name."""
    return np.array([fields], dtype).view(np.recarray)[0]


def new_series(prior: RandomSeries) -> Series:
    """The uniform density. Terms 2m and 2m + 1 are the cosine and sine of frequency m."""
    assert prior.width is not None
    terms = np.arange(2, 2 * prior.frequencies + 2)
    points = max(128, 4 * prior.frequencies)
    angles = 2 * np.pi * np.outer(terms // 2, (np.arange(points) + 0.5) / points - 0.5)
    return Series(
        width=float(prior.width),
        circle=bool(prior.circle),
        amplitudes=np.zeros(len(terms)),
        bounds=prior.bound * terms ** -float(prior.smoothness),
        basis=np.where(terms[:, None] % 2, np.sin(angles), np.cos(angles)),
        exponent=np.zeros(points),
        terms=np.zeros(points),
        sums=np.zeros(len(terms)),
    )


def new_discrete_effects(
    prior: Prior, base_sds: list[np.ndarray], effects: list[np.ndarray]
) -> DiscreteEffects:
    """Classes start as bands of the first effect's size. Moves `effects` to their atoms."""
    counts = [len(values) for values in effects]
    factors, width, slots = len(effects), max(map(len, base_sds)), capacity(max(counts))
    process = DiscreteEffects(
        urns=_urns(counts, prior.effect_concentration).view(np.ndarray),
        base_sd=np.ones((factors, width)),
        atoms=np.zeros((factors, slots), EFFECT_ATOM),
        locations=np.zeros((factors, slots, width)),
        labels=np.zeros((factors, max(counts)), np.uint32),
        active=np.zeros(slots, np.int32),
        curvature=np.zeros((slots, width, width)),
        move=np.zeros((slots, width)),
        choices=np.zeros((width + 2, 2 * slots)),
    )
    for f, (values, sds) in enumerate(zip(effects, base_sds, strict=True)):
        signs = np.where(values[:, :1] < 0, -1, 1)
        classes, sizes = _bands(values[:, 0], np.abs(values[:, 0]).mean() / 2 or 1)
        atoms = np.column_stack([np.bincount(classes, each) / sizes for each in (signs * values).T])
        values[:] = signs * atoms[classes]
        process.urns["slots"][f] = len(sizes)
        process.base_sd[f, : len(sds)] = sds
        process.locations[f, : len(sizes), : len(sds)] = atoms
        process.labels[f, : len(values)] = 2 * classes + (signs[:, 0] < 0)
    return process


def _bands(values: np.ndarray, scale: float) -> tuple[np.ndarray, np.ndarray]:
    """Each value's class, and the classes' sizes. Bands widen, so that outliers fill few."""
    bands = np.rint(np.arcsinh(np.abs(values) / scale) * 1.5)
    return np.unique(bands, return_inverse=True, return_counts=True)[1:]
