"""The false-alarm rate of each assertion in `symbvm.testing`, and its power against planted bugs.

python benchmarks/assertions.py [RUNS_FOR_FALSE_ALARMS] [RUNS_FOR_POWER]
"""

import sys
import time
from functools import partial
from math import log, sqrt

import numpy as np
from scipy import signal, stats

from symbvm import Density, testing

LEVEL = 0.05  # false alarms at the default of 1e-5 are too rare to count
SIZES = (25, 100, 400, 1600)
ROWS = 100
NORMAL = Density.mixture([1], [0])


# Kernels for θ ~ N(0, 1) with three observations from N(θ, 1): the posterior is N(Σy / 4, 1/4).
def joint(rng):
    theta = rng.normal()
    return theta, rng.normal(theta, size=3).tolist()


def quantities(theta, y):
    return {"theta": theta, "misfit": sum((each - theta) ** 2 for each in y)}


def gibbs(rng, theta, y, precision=4, used=3, sd=None):
    return rng.normal(sum(y[:used]) / precision, sd or precision**-0.5)


def metropolis(rng, theta, y, power=1.0, drift=0.0):
    proposal, mean = theta + rng.normal(drift, 1.2), sum(y) / 4
    log_ratio = 2 * ((theta - mean) ** 2 - (proposal - mean) ** 2)
    return proposal if -rng.exponential() < power * log_ratio else theta


def until_accepted(rng, theta, y):
    while (moved := metropolis(rng, theta, y)) == theta:
        pass
    return moved


def chain(kernel, thinning, rng, y):
    theta = rng.normal()
    for step in range(1, 11 * thinning + 1):
        theta = kernel(rng, theta, y)
        if step % thinning == 0 and step > 2 * thinning:
            yield theta


def of_kernel(kernel, thinning=1, **options):
    posterior = partial(chain, kernel, thinning)
    return {
        "invariance": partial(testing.check_invariance, joint, kernel, quantities, **options),
        "calibration": partial(testing.check_calibration, joint, posterior, quantities, **options),
    }


# Draws of a mixture's label.
WEIGHTS = (0.5, 0.3, 0.18, 0.02)


def label(rng, noise=lambda rng: rng.gumbel(size=4), atoms=4):
    return int(np.argmax((noise(rng) + [log(weight) for weight in WEIGHTS])[:atoms]))


def of_label(draw):
    return {"frequencies": partial(testing.check_frequencies, draw, dict(enumerate(WEIGHTS)))}


# The error and the sd of a posterior for the mean of n observations from N(0, 1).
def posterior_mean(rng, n, rows=lambda n: n, bias=0.0, effective_draws=np.inf, sd_factor=1.0):
    sd = rows(n) ** -0.5
    return rng.normal(bias, sd * sqrt(1 + 1 / effective_draws)), sd_factor * sd


def of_estimator(**bug):
    def covers(rng):
        estimate, sd = posterior_mean(rng, ROWS, **bug)
        return abs(estimate) < 1.959964 * sd

    def error(rng, n=ROWS):
        return posterior_mean(rng, n, **bug)[0]

    return {
        "coverage": partial(testing.check_coverage, covers),
        "efficiency": partial(testing.check_efficiency, error, 1 / ROWS),
        "rate": partial(testing.check_rate, error, SIZES),
    }


# The posterior of a normal mean, as a chain of 1,000 draws with the given autocorrelation.
def normal_posterior(rng, y, x, variance=1.0, shift=0.0, memory=0.0, noise=None, centre=np.mean):
    steps = noise(rng) if noise else rng.standard_normal(1000)
    start = memory * rng.standard_normal(1)
    chain = signal.lfilter([sqrt(1 - memory**2)], [1, -memory], steps, zi=start)[0]
    return centre(y) + (shift + sqrt(variance) * chain) / sqrt(len(y))


def of_posterior(**bug):
    posterior = partial(normal_posterior, **bug)
    return {"bvm": partial(testing.check_bvm, posterior, NORMAL, sizes=[200])}


# Where there is a tolerance, the truth lies on its edge, which is the worst case.
CORRECT = {
    "bvm": of_posterior(variance=1.05, shift=0.075)["bvm"],
    "invariance": partial(of_kernel(metropolis)["invariance"], size=100),
    "calibration": partial(of_kernel(gibbs)["calibration"], size=50),
    "frequencies": partial(of_label(label)["frequencies"], size=200),
    "coverage": partial(of_estimator()["coverage"], size=200),
    "efficiency": partial(of_estimator(effective_draws=10)["efficiency"], size=200),
    "rate": partial(of_estimator(rows=lambda n: n**0.8)["rate"], size=50),
}
BUGS = {
    "None (posterior)": of_posterior(),
    "None, with autocorrelation 0.97": of_posterior(memory=0.97),
    "The variance is 11% too large": of_posterior(variance=1.11),
    "The variance is 10% too small": of_posterior(variance=0.9),
    "  with autocorrelation 0.9": of_posterior(variance=0.9, memory=0.9),
    "The centre is moved by 0.15 sd": of_posterior(shift=0.15),
    "The centre is the median": of_posterior(centre=np.median),
    "The shape is logistic": of_posterior(noise=lambda r: r.logistic(0, sqrt(3) / np.pi, 1000)),
    "None (Metropolis)": of_kernel(metropolis, 10),
    "Gibbs: the prior is left out": of_kernel(partial(gibbs, precision=3)),
    "Gibbs: the variance is passed as the sd": of_kernel(partial(gibbs, sd=0.25)),
    "Gibbs: the sum misses the last row": of_kernel(partial(gibbs, used=2)),
    "Gibbs: the data are ignored": of_kernel(partial(gibbs, precision=1, used=0)),
    "Gibbs: the sd is 10% too large": of_kernel(partial(gibbs, sd=0.55)),
    "  with size=5000": of_kernel(partial(gibbs, sd=0.55), size=5000),
    "Metropolis: the log density lacks its ½": of_kernel(partial(metropolis, power=2), 10),
    "Metropolis: no Hastings term for a drift": of_kernel(partial(metropolis, drift=0.5), 10),
    "Metropolis: rejections are not kept": of_kernel(until_accepted, 5),
    "  with size=10000": of_kernel(until_accepted, 5, size=10_000),
    "The update is never stored": of_kernel(lambda rng, theta, y: theta),
    "None (labels)": of_label(label),
    "The last atom, of weight 0.02, is never drawn": of_label(partial(label, atoms=3)),
    "Gumbel noise has the wrong sign": of_label(partial(label, noise=lambda r: -r.gumbel(size=4))),
    "None (posterior mean)": of_estimator(),
    "The posterior sd is 15% too small": of_estimator(sd_factor=0.85),
    "A third of the rows are dropped": of_estimator(rows=lambda n: 2 * n / 3),
    "Only the first 100 rows are read": of_estimator(rows=lambda n: min(n, 100)),
    "The chain has two effective draws": of_estimator(effective_draws=2),
    "The start leaves a bias of 0.07": of_estimator(bias=0.07),
}


def failures(check, runs, rng, **options):
    return sum(not check(seed=rng, **options) for _ in range(runs))


def main(null_runs=800, power_runs=25):
    rng = np.random.default_rng(0)
    print(f"False alarms in {null_runs} runs at false_alarm={LEVEL}")
    for name, check in CORRECT.items():
        alarms = failures(check, null_runs, rng, false_alarm=LEVEL)
        low, high = stats.binomtest(alarms, null_runs).proportion_ci()
        print(f"  {name}: {alarms / null_runs:.1%} (95% interval {low:.1%} to {high:.1%})")
    print(f"Failures in {power_runs} runs at the default settings")
    for bug, checks in BUGS.items():
        counts = [f"{name} {failures(check, power_runs, rng)}" for name, check in checks.items()]
        print(f"  {bug}: {', '.join(counts)}")
    print(f"{time.process_time():.0f} CPU seconds")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
