"""The thesis's model in PyMC, sampled by nutpie: 15 sticks, with the labels summed out."""

import time

import numpy as np
import nutpie
import pymc as pm
import pytensor.tensor as pt

from symbvm.samplers import Design

STICKS = 15


def _model(design: Design) -> pm.Model:
    with pm.Model() as model:
        coefficients = pm.Normal("coefficients", 0, 10, shape=design.fixed.shape[1])
        residual = design.response - design.fixed @ coefficients
        for f, factor in enumerate(design.factors):
            sds = pt.sqrt(pm.InverseGamma(f"variances{f}", 1, 1, shape=factor.width))
            effects = pm.Normal(f"effects{f}", 0, sds, shape=(factor.count, factor.width))
            residual -= (factor.columns * effects[factor.levels]).sum(axis=1)
        sd = pt.sqrt(pm.InverseGamma("kernel_variance", 1, 1))
        atoms = pm.Normal("atoms", 0, 3, shape=STICKS)
        weights = pm.StickBreakingWeights("weights", alpha=1, K=STICKS - 1)
        sides = [pt.exp(-0.5 * ((residual[:, None] + side * atoms) / sd) ** 2) for side in (1, -1)]
        density = (sides[0] + sides[1]) @ weights
        pm.Potential("likelihood", pt.log(density).sum() - len(design.response) * pt.log(sd))
    return model


def sample(design: Design, seed: int, chains: int, **settings: object) -> tuple[np.ndarray, float]:
    """The coefficients' draws, and the CPU seconds that they took after compiling and tuning."""
    start = {
        "coefficients": np.linalg.lstsq(design.fixed, design.response)[0],
        "kernel_variance": np.array(2.0),
    }
    compiled = nutpie.compile_pymc_model(
        _model(design), initial_points=start, var_names=["coefficients"]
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
