"""Run a model's chains side by side, each on a seed stream of its own."""

from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np

from symbvm.errors import require_count
from symbvm.samplers.design import Design
from symbvm.samplers.kernels.trace import Trace
from symbvm.samplers.posterior import Posterior
from symbvm.samplers.prior import Errors, Prior
from symbvm.samplers.setup.layout import padded_shape
from symbvm.samplers.setup.model import PreparedModel
from symbvm.samplers.snapshot import Snapshot

Seed = int | np.random.SeedSequence | None

GREATEST_CHAINS = 256
GREATEST_STORED_NUMBERS = 500_000_000  # 4 GB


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
        model = PreparedModel(design, errors, Prior() if prior is None else prior, pilot)
        self.prior = model.prior
        self._jobs, self._stop = min(jobs, chains), Event()
        self._widths = tuple(factor.width for factor in design.factors)
        self._chains = [model.new_chain(rng, k, warmup) for k, rng in enumerate(streams)]
        self._traces: list[list[Trace]] = [[] for _ in streams]
        self._snapshots: list[list[Snapshot]] = [[] for _ in streams]
        self._snapshot_draws: list[int] = []
        self._kept, self._greatest_draws = 0, greatest_draws(design, chains)
        self._for_each_chain(lambda k: self._chains[k].advance(warmup, stop=self._stop))

    def extend(self, draws: int, snapshots: int = 0) -> Posterior:
        """Add `draws` to each chain, `snapshots` of them whole. Returns all that have been kept."""
        require_count("draws", draws, 1, self._greatest_draws - self._kept)
        require_count("snapshots", snapshots, 0, draws)
        ends = np.linspace(0, draws, snapshots + 1).astype(int)[1:].tolist()

        def run(k: int) -> None:
            trace, whole = self._chains[k].advance(draws, ends, self._stop)
            self._traces[k].append(trace)
            self._snapshots[k] += whole

        self._for_each_chain(run)
        self._snapshot_draws += [self._kept + end - 1 for end in ends]
        self._kept += draws
        return Posterior(
            self._gathered("coefficients"),
            self._gathered("effect_precision"),
            self._gathered("errors"),
            self._widths,
            [list(each) for each in self._snapshots],
            list(self._snapshot_draws),
            self._acceptances(),
        )

    def _gathered(self, name: str) -> np.ndarray:
        parts = [getattr(trace, name) for traces in self._traces for trace in traces]
        return np.concatenate(parts).reshape(len(self._chains), self._kept, *parts[0].shape[1:])

    def _acceptances(self) -> tuple[tuple[str, float], ...]:
        """Averaged over the chains, and over the factors that a step is made for."""
        rates = defaultdict(list)
        for chain in self._chains:
            for name, rate in chain.acceptances():
                rates[name].append(rate)
        return tuple((name, sum(each) / len(each)) for name, each in rates.items())

    def _for_each_chain(self, work: Callable[[int], object]) -> None:
        if self._jobs == 1:
            for k in range(len(self._chains)):
                work(k)
            return
        with ThreadPoolExecutor(self._jobs) as pool:
            try:
                list(pool.map(work, range(len(self._chains))))
            except BaseException:
                self._stop.set()
                raise


def sample(
    design: Design,
    errors: Errors = "location-scale",
    prior: Prior | None = None,
    *,
    chains: int = 4,
    warmup: int = 300,
    draws: int = 1000,
    snapshots: int = 0,
    seed: Seed = None,
    jobs: int = 1,
) -> Posterior:
    """Draw from the posterior. The result depends on `seed`, and not on `jobs`."""
    sampler = Sampler(design, errors, prior, chains=chains, warmup=warmup, seed=seed, jobs=jobs)
    return sampler.extend(draws, snapshots)


def greatest_draws(design: Design, chains: int) -> int:
    """The most that each chain may keep."""
    factors, _, width = padded_shape(design)
    return GREATEST_STORED_NUMBERS // (chains * (design.fixed.shape[1] + factors * width**2 + 5))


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
