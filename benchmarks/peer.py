"""Our mixture models in PyMC, sampled by nutpie: 15 sticks, with the labels summed out."""

import time

import numpy as np
import nutpie
import pymc as pm
import pytensor.tensor as pt

from symbvm.samplers import Design, HalfT, Prior
from symbvm.samplers.setup import defaults
from symbvm.samplers.setup.model import PreparedModel

STICKS = 15


def _effects(name: str, priors: list, count: int) -> pt.TensorVariable:
    """Independent columns. A half-t prior lets an sd near zero, where centred effects mix badly."""
    shape, scales = (count, len(priors)), [each.scale for each in priors]
    if isinstance(priors[0], HalfT):
        sds = pm.HalfStudentT(f"{name} sds", nu=priors[0].freedom, sigma=scales)
        return sds * pm.Normal(name, shape=shape)
    variances = pm.InverseGamma(f"{name} variances", priors[0].shape, scales)
    return pm.Normal(name, 0, pt.sqrt(variances), shape=shape)


def _model(ours: PreparedModel) -> pm.Model:
    design, prior, size = ours.design, ours.prior, ours.design.fixed.shape[1]
    with pm.Model() as model:
        if prior.coefficient_sd < np.inf:
            coefficients = pm.Normal("coefficients", 0, prior.coefficient_sd, shape=size)
        else:
            coefficients = pm.Flat("coefficients", shape=size)
        residual = design.response - design.fixed @ coefficients
        for f, (factor, scales) in enumerate(zip(design.factors, ours.effect_scales, strict=True)):
            effects = _effects(
                f"effects{f}", defaults.effect_priors(prior, factor, scales), factor.count
            )
            residual -= (factor.columns * effects[factor.levels]).sum(axis=1)
        kernel, shape = prior.kernel_variance, () if ours.errors == "location" else STICKS
        sd = pt.sqrt(pm.InverseGamma("kernel_variance", kernel.shape, kernel.scale, shape=shape))
        atoms = pm.Normal("atoms", 0, prior.atom_sd, shape=STICKS)
        weights = pm.StickBreakingWeights("weights", alpha=prior.concentration, K=STICKS - 1)
        sides = [pt.exp(-0.5 * ((residual[:, None] + side * atoms) / sd) ** 2) for side in (1, -1)]
        pm.Potential("likelihood", pt.log((sides[0] + sides[1]) @ (weights / sd)).sum())
    return model


def sample(
    design: Design, errors: str, prior: Prior, seed: int, chains: int, **settings: object
) -> tuple[np.ndarray, float]:
    """The coefficients' draws, and the CPU seconds that they took after compiling and tuning."""
    ours = PreparedModel(design, errors, prior, np.random.default_rng(seed))
    start = {
        "coefficients": np.linalg.lstsq(design.fixed, design.response)[0],
        "kernel_variance": np.full(() if errors == "location" else STICKS, 2.0),
    }
    compiled = nutpie.compile_pymc_model(
        _model(ours), initial_points=start, var_names=["coefficients"]
    )
    runs = [_chain(compiled, seed + chain, settings) for chain in range(chains)]
    return np.concatenate([draws for draws, _ in runs]), sum(seconds for _, seconds in runs)


def _chain(compiled: object, seed: int, settings: dict) -> tuple[np.ndarray, float]:
    tuned = time.process_time()

    def note_tuning(progress: list) -> None:
        nonlocal tuned
        if progress[0].tuning:
            tuned = time.process_time()

    trace = nutpie.sample(
        compiled,
        chains=1,
        cores=1,
        seed=seed,
        progress_bar=False,
        progress_rate=20,
        progress_callback=note_tuning,
        **settings,
    )
    return np.asarray(trace.posterior["coefficients"]), time.process_time() - tuned
