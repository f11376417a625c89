"""Hold a kernel of the production sampler to the joint law of its state and the data."""

from dataclasses import replace

import numpy as np
from generative import (
    ROWS,
    Process,
    Truth,
    draw_errors,
    draw_truth,
    fitted,
    observe,
    series_exponent,
)

from symbvm import testing
from symbvm.samplers.kernels.series import Series
from symbvm.samplers.setup.model import Model

SIZE = 600  # replications in the first round of a sequential test


def write_process(urn, atoms, labels, process):
    urn["slots"] = len(process.weights)
    if urn["concentration_shape"]:
        urn["concentration"] = process.concentration
    atoms["weight"][: urn["slots"]] = process.weights
    labels[: len(process.labels)] = process.labels


def write_truth(chain, truth):
    linear, law = chain.state.linear, chain.law
    linear.coefficients.values[:] = truth.coefficients
    for f, (values, precision) in enumerate(zip(truth.effects, truth.precisions, strict=True)):
        count, width = values.shape
        linear.effects.values[f, :count, :width] = values
        linear.effects.precision[f, :width, :width] = precision
    for f, scales in enumerate(truth.effect_scales):
        if linear.effects.priors["scale_mean"].any():
            linear.effects.priors["scale"][f, : len(scales)] = scales
    for f, process in enumerate(truth.effect_processes):
        write_process(
            chain.process.urns[f], chain.process.atoms[f], chain.process.labels[f], process
        )
        chain.process.locations[f, : len(process.weights)] = process.locations
    if isinstance(law, Series):
        law.amplitudes[:] = truth.amplitudes
        return
    write_process(law.urn, law.atoms, law.labels, truth.mixture)
    law.atoms["location"][: law.urn.slots] = truth.mixture.locations
    law.atoms["precision"][: law.urn.slots] = truth.kernel_sds**-2.0
    if law.base.scale_mean:
        law.base.scale = truth.kernel_scale


def read_truth(chain):
    snapshot, law = chain.snapshot(), chain.law
    truth = Truth(snapshot.coefficients, snapshot.effects)
    if isinstance(law, Series):
        return replace(truth, amplitudes=law.amplitudes)
    atoms = law.atoms[: law.urn.slots]
    mixture = Process(
        law.urn.concentration, atoms["weight"], law.labels.astype(int), atoms["location"]
    )
    return replace(truth, mixture=mixture, kernel_sds=atoms["precision"] ** -0.5)


def invariance(rng, case, sampler_prior, advance=lambda chain: chain.advance(4)):
    """One chain, whose state is overwritten by each draw from the joint law."""
    model = Model(case.design(rng.uniform(-1, 1, ROWS)), case.errors, sampler_prior, rng)
    chain = model.new_chain(rng, 0, warmup=0)
    chain.state.tuning.pace, chain.state.linear.effects.factors["pace"] = 0.7, 0.8
    chain.state.tuning.glide_period = 1

    def redraw(rng, chain, _):
        truth = read_truth(chain)
        chain.state.rows.residual[:] = errors = draw_errors(rng, case, truth)
        exact = fitted(case, truth.coefficients, truth.effects) + errors
        if case.resolution:
            chain.law.rounding[:] = exact - observe(case, exact)
        return observe(case, exact)

    def joint(rng):
        write_truth(chain, draw_truth(rng, case))
        return chain, redraw(rng, chain, None)

    def kernel(rng, chain, response):
        advance(chain)
        return chain

    def quantities(chain, response):
        truth, effects = read_truth(chain), chain.state.linear.effects
        residual = response - fitted(case, truth.coefficients, truth.effects)
        found = {"coefficients": truth.coefficients, "residual": [residual[0], residual @ residual]}
        for f, values in enumerate(truth.effects):
            found[f"effects {f}"] = [
                *values[0],
                *values[-1],
                np.sum(values**2),
                len(set(abs(values[:, 0]).round(9))),
            ]
        found["precision"] = effects.precision[:, *np.tril_indices(effects.precision.shape[1])]
        found["scales"] = effects.priors["scale"]
        if chain.process:
            found["effect concentration"] = chain.process.urns["concentration"]
        if truth.amplitudes is not None:
            w = [
                series_exponent(truth.amplitudes, side * residual / chain.law.width)
                for side in (1, -1)
            ]
            return found | {"amplitudes": truth.amplitudes[:4], "fit": np.logaddexp(*w).sum()}
        if case.resolution:
            residual = residual + chain.law.rounding
            found["rounding"] = [chain.law.rounding[0], np.sum(chain.law.rounding**2)]
        atom = truth.mixture.labels // 2
        noise = (residual - truth.mixture.values()) / truth.kernel_sds[atom]
        return found | {
            "fit": noise @ noise,
            "first atom": [
                truth.mixture.values()[0],
                truth.kernel_sds[atom[0]],
                truth.mixture.weights[atom[0]],
            ],
            "classes": [len(set(atom)), np.bincount(atom).max()],
            "hyperparameters": [truth.mixture.concentration, chain.law.base.scale],
        }

    return testing.check_invariance(
        joint, kernel, quantities, steps=4, redraw=redraw, size=SIZE, seed=rng
    )
