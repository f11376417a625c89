"""Run a model's chains side by side, each on a seed stream of its own."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from threading import Event
from typing import TypeVar

import numpy as np

from symbvm.errors import InputError
from symbvm.samplers.chain import Model
from symbvm.samplers.design import Design
from symbvm.samplers.kernels.sweep import Trace
from symbvm.samplers.prior import Errors, Prior

Seed = int | np.random.SeedSequence | None
T = TypeVar("T")

GREATEST_CHAINS = 256
GREATEST_STORED_NUMBERS = 500_000_000  # 4 GB


@dataclass(frozen=True)
class Posterior:
    """Draws, with the chain and the draw as the first two axes of every array."""

    trace: Trace
    widths: tuple[int, ...]  # of each factor

    @property
    def coefficients(self) -> np.ndarray:
        return self.trace.coefficients

    @property
    def error_sd(self) -> np.ndarray:
        return self.trace.errors["error_sd"]

    @property
    def kernel_sd(self) -> np.ndarray:
        """The thesis's σ; for a location-scale mixture, the root mean square over its atoms."""
        return self.trace.errors["kernel_sd"]

    @property
    def classes(self) -> np.ndarray:
        """The number of occupied atoms of the mixture."""
        return self.trace.errors["classes"]

    @property
    def concentration(self) -> np.ndarray:
        return self.trace.errors["concentration"]

    @cached_property
    def effect_covariances(self) -> list[np.ndarray]:
        """For each factor: of normal effects before any truncation, or of the levels' own effects."""
        precision = self.trace.effect_precision
        return [
            np.linalg.inv(precision[:, :, f, :width, :width])
            if width > 1
            else 1 / precision[:, :, f, :1, :1]
            for f, width in enumerate(self.widths)
        ]

    @property
    def effect_sd(self) -> np.ndarray:
        """The last axis runs over the columns of all the factors."""
        variances = [np.diagonal(matrix, axis1=2, axis2=3) for matrix in self.effect_covariances]
        return np.sqrt(np.concatenate([self.coefficients[..., :0], *variances], axis=2))


class Sampler:
    """Chains that have been warmed up, and can be run further and further."""

    def __init__(
        self,
        design: Design,
        errors: Errors = "location-scale",
        prior: Prior | None = None,
        *,
        chains: int = 4,
        warmup: int = 300,
        seed: Seed = None,
        jobs: int = 1,
    ) -> None:
        require_count("chains", chains, 1, GREATEST_CHAINS)
        require_count("warmup", warmup, 0)
        require_count("jobs", jobs, 1)
        pilot, *streams = _generators(seed, 1 + chains)
        model = Model(design, errors, Prior() if prior is None else prior, pilot)
        self.prior = model.prior
        self._jobs, self._stop = min(jobs, chains), Event()
        self._widths = tuple(factor.width for factor in design.factors)
        self._chains = [model.new_chain(rng, warmup) for rng in streams]
        self._traces: list[Trace] = []
        self._advance(warmup)

    def extend(self, draws: int) -> Posterior:
        """Add `draws` to each chain, and return all that have been kept."""
        columns = self._chains[0].state.linear.coefficients.values.size + 4
        columns += self._chains[0].state.linear.effects.precision.size
        require_count("draws", draws, 1, GREATEST_STORED_NUMBERS // (len(self._chains) * columns))
        self._traces.append(self._advance(draws))
        if len(self._traces) > 1:
            self._traces = [
                Trace(*(np.concatenate(parts, axis=1) for parts in zip(*self._traces, strict=True)))
            ]
        return Posterior(self._traces[0], self._widths)

    def _advance(self, sweeps: int) -> Trace:
        if self._jobs == 1:
            traces = [chain.advance(sweeps) for chain in self._chains]
        else:
            with ThreadPoolExecutor(self._jobs) as pool:
                try:
                    traces = list(pool.map(lambda c: c.advance(sweeps, self._stop), self._chains))
                except BaseException:
                    self._stop.set()
                    raise
        return Trace(*(np.stack(parts) for parts in zip(*traces, strict=True)))


def sample(
    design: Design,
    errors: Errors = "location-scale",
    prior: Prior | None = None,
    *,
    chains: int = 4,
    warmup: int = 300,
    draws: int = 1000,
    seed: Seed = None,
    jobs: int = 1,
) -> Posterior:
    """Draw from the posterior. The result depends on `seed`, and not on `jobs`."""
    sampler = Sampler(design, errors, prior, chains=chains, warmup=warmup, seed=seed, jobs=jobs)
    return sampler.extend(draws)


def require_count(name: str, value: object, least: int, greatest: float = np.inf) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, at least {least}, not {value!r}.")
    if int(value) > greatest:
        raise InputError(f"{name}={value} is above the limit of {greatest:,} for this model.")


def _generators(seed: Seed, count: int) -> list[np.random.Generator]:
    if not isinstance(seed, np.random.SeedSequence):
        if seed is not None:
            require_count("seed", seed, 0)
        seed = np.random.SeedSequence(seed)
    # `spawn` would change the caller's sequence, and so the result of a second call.
    streams = [
        np.random.SeedSequence(seed.entropy, spawn_key=(*seed.spawn_key, k)) for k in range(count)
    ]
    return [np.random.Generator(np.random.SFC64(stream)) for stream in streams]
