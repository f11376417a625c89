"""Hold a kernel of the production sampler to the joint law of its state and the data."""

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
from symbvm.samplers.kernels.series import ErrorSeries
from symbvm.samplers.setup.model import PreparedModel

SIZE = 600  # replications in the first round of a sequential test


def write_process(ours, process):
    ours.urn.slots = len(process.weights)
    if ours.urn.concentration_shape:
        ours.urn.concentration = process.concentration
    ours.atoms["weight"][: len(process.weights)] = process.weights
    ours.labels[:] = process.labels


def write_truth(chain, truth):
    coefficients, law = chain.parameters.coefficients, chain.parameters.law
    coefficients.values[:] = truth.coefficients
    for f, effects in enumerate(coefficients.factors):
        effects.values[:], effects.precision[:] = truth.effects[f].T, truth.precisions[f]
        if truth.effect_scales and effects.scale_means.any():
            effects.scales[:] = truth.effect_scales[f]
    for ours, process in zip(chain.parameters.processes, truth.effect_processes, strict=True):
        write_process(ours, process)
        ours.locations[: len(process.weights)] = process.locations
    if isinstance(law, ErrorSeries):
        law.amplitudes[:] = truth.amplitudes
        return
    write_process(law, truth.mixture)
    law.atoms["location"][: law.urn.slots] = truth.mixture.locations
    law.atoms["precision"][: law.urn.slots] = truth.kernel_sds**-2.0
    if law.base.scale_mean:
        law.base.scale = truth.kernel_scale


def read_truth(chain):
    coefficients, law = chain.parameters.coefficients, chain.parameters.law
    truth = Truth(coefficients.values, [effects.values.T for effects in coefficients.factors])
    if isinstance(law, ErrorSeries):
        truth.amplitudes = law.amplitudes
        return truth
    atoms = law.atoms[: law.urn.slots]
    truth.mixture = Process(
        law.urn.concentration, atoms["weight"], law.labels.astype(int), atoms["location"]
    )
    truth.kernel_sds = atoms["precision"] ** -0.5
    return truth


def invariance(rng, case, sampler_prior):
    """One chain, whose state is overwritten by each draw from the joint law."""
    model = PreparedModel(case.design(rng.uniform(-1, 1, ROWS)), case.errors, sampler_prior, rng)
    chain = model.new_chain(rng, 0, warmup=0)
    parameters, law = chain.parameters, chain.parameters.law
    parameters.coefficients.step_size = 0.7
    for effects in parameters.coefficients.factors:
        effects.step_size = 0.8

    def redraw(rng, chain, _):
        truth = read_truth(chain)
        chain.state.rows.residual[:] = errors = draw_errors(rng, case, truth)
        exact = fitted(case, truth.coefficients, truth.effects) + errors
        if case.resolution:
            law.rounding[:] = exact - observe(case, exact)
        return observe(case, exact)

    def joint(rng):
        write_truth(chain, draw_truth(rng, case))
        return chain, redraw(rng, chain, None)

    def kernel(rng, chain, response):
        chain.advance(4)
        return chain

    def quantities(chain, response):
        truth = read_truth(chain)
        residual = response - fitted(case, truth.coefficients, truth.effects)
        found = {"coefficients": truth.coefficients, "residual": [residual[0], residual @ residual]}
        for f, values in enumerate(truth.effects):
            found[f"effects {f}"] = [
                *values[0],
                *values[-1],
                np.sum(values**2),
                len(set(abs(values[:, 0]).round(9))),
            ]
        for f, effects in enumerate(parameters.coefficients.factors):
            found[f"precision {f}"] = effects.precision[np.tri(effects.width, dtype=bool)]
            found[f"scales {f}"] = effects.scales
        for f, process in enumerate(parameters.processes):
            found[f"effect concentration {f}"] = process.urn.concentration
        if truth.amplitudes is not None:
            w = [series_exponent(truth.amplitudes, side * residual / law.width) for side in (1, -1)]
            return found | {"amplitudes": truth.amplitudes[:4], "fit": np.logaddexp(*w).sum()}
        if case.resolution:
            residual = residual + law.rounding
            found["rounding"] = [law.rounding[0], np.sum(law.rounding**2)]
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
            "hyperparameters": [truth.mixture.concentration, law.base.scale],
        }

    return testing.check_invariance(
        joint, kernel, quantities, steps=4, redraw=redraw, size=SIZE, seed=rng
    )
