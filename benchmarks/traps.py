"""Made-up data that break the model, for benchmarks/intervals.py and the tests of the guards."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.random import Generator

from symbvm import Density

Table = dict[str, np.ndarray]
Law = Callable[[Generator, int], np.ndarray]
LINE = (1.0, 2.0)


@dataclass(frozen=True)
class Trap:
    """`truth` holds the coefficients of the mean regression. A `law` is told to an oracle."""

    name: str
    draw: Callable[[Generator], Table]
    formula: str = "y ~ x"
    truth: tuple[float, ...] = LINE
    law: Density | None = None


def normal(rng, n):
    return rng.standard_normal(n)


def student(freedom: float) -> Law:
    return lambda rng, n: rng.standard_t(freedom, n)


def gamma(shape: float) -> Law:
    return lambda rng, n: (rng.gamma(shape, size=n) - shape) / np.sqrt(shape)


def lognormal(rng, n):
    return rng.lognormal(size=n) - np.exp(0.5)


def two_modes(gap: float, sd: float) -> Law:
    return lambda rng, n: rng.choice([-gap, gap], n) + sd * normal(rng, n)


def uniform(low: float, high: float) -> Law:
    return lambda rng, n: rng.uniform(low, high, n)


def dummy(ones: int) -> Law:
    return lambda rng, n: (np.arange(n) < ones) * 1.0


def line(errors=normal, spread=lambda x: 1, covariate=normal, n=200):
    def draw(rng):
        x = covariate(rng, n)
        return {"x": x, "y": LINE[0] + LINE[1] * x + spread(x) * errors(rng, n)}

    return draw


def grouped(base, size=5, sd=lambda x: 1, slope_sd=0.0):
    """Adds the effects of groups g of consecutive rows."""

    def draw(rng):
        table = base(rng)
        x = table["x"]
        g = np.arange(len(x)) // size
        intercepts, slopes = rng.standard_normal((2, g[-1] + 1))[:, g]
        effects = sd(x) * intercepts + slope_sd * slopes * (x - x.mean())
        return table | {"g": g, "y": table["y"] + effects}

    return draw


def crossed(base, levels=20):
    def draw(rng):
        table = base(rng)
        h = np.arange(len(table["y"])) % levels
        return table | {"h": h, "y": table["y"] + normal(rng, levels)[h]}

    return draw


def spoilt(base, column: str, value: float):
    def draw(rng):
        table = base(rng)
        table[column][0] = value
        return table

    return draw


def rounded(sd: float):
    def draw(rng):
        x = np.arange(200) % 2.0
        return {"x": x, "y": np.round(0.3 * x + sd * normal(rng, 200))}

    return draw


def heaped(share: float, gap: float, step: float = 1):
    """This `share` of the rows is rounded to a multiple of `gap`, and the rest of `step`."""

    def draw(rng):
        x = np.arange(200) % 2.0
        steps = np.where(rng.random(200) < share, gap, step)
        return {"x": x, "y": steps * np.round((72 + 2 * x + 8 * normal(rng, 200)) / steps)}

    return draw


def recorded(record: Callable[[Generator, np.ndarray], np.ndarray], name: str) -> Trap:
    """What `record` makes of .3x + z. The truth is for the means of the recorded values."""

    def draw(rng):
        x = np.arange(300) % 2.0
        return {"x": x, "y": record(rng, 0.3 * x + normal(rng, 300))}

    z = scipy.special.ndtri((np.arange(200_000) + 0.5) / 200_000)
    base, treated = (record(np.random.default_rng(0), z + shift).mean() for shift in (0, 0.3))
    return Trap(name, draw, truth=(base, treated - base))


def mean_of_items(rng, latent):
    """Three items scored 1 to 5. Two are skipped at times, which mixes thirds and halves."""
    items = np.round(3 + 0.7 * latent[:, None] + 0.4 * rng.standard_normal((len(latent), 3)))
    answered = rng.random(items.shape) > [0, 0.15, 0.15]
    return np.mean(np.clip(items, 1, 5), axis=1, where=answered)


def jittered(rng, latent):
    return np.round(1.5 * latent) + rng.uniform(-0.1, 0.1, len(latent))


def unchanged(rng, latent):
    return np.round(1.3 * latent) * (rng.random(len(latent)) < 0.5)


def whole_numbers(rng):
    """From about 7 to about 26, as z goes from 0 to 5."""
    x, z = np.arange(600) % 2.0, np.arange(600) // 100
    logs = 2 + 0.03 * x + 0.25 * z + 0.15 * normal(rng, 600)
    return {"x": x, "z": z, "y": np.round(np.exp(logs))}


def growth(rng):
    """Five yearly values for each of 40 subjects, of whom the 10 treated differ the most."""
    g, year = np.divmod(np.arange(200), 5)
    x, (levels, slopes) = (g < 10) * 1.0, rng.standard_normal((2, 40))[:, g]
    y = (1 + 2 * x) * levels + 0.3 * slopes * (year - 2) + 0.7 * normal(rng, 200)
    return {"x": x, "year": 2000 + year, "g": g, "y": y}


def rare_baseline(rng):
    f = np.repeat(np.arange(5), [12, 40, 40, 40, 40])
    return {"f": f, "y": np.where(f == 0, 3, 1) * normal(rng, len(f))}


def coin(chance: float) -> Law:
    return lambda rng, n: (rng.random(n) < chance) * 1.0


def carried_forward(rng):
    before, x = 80 + 12 * normal(rng, 200), coin(0.5)(rng, 200)
    change = (4 * normal(rng, 200) - 2 * x) * coin(0.7)(rng, 200)
    return {"x": x, "before": before, "y": before + change}


def copied_visits(rng):
    first, second = normal(rng, 100) + rng.standard_normal((2, 100))
    second = np.where(rng.random(100) < 0.4, first, second + 0.5)
    return {"x": np.arange(200) // 100, "g": np.arange(200) % 100, "y": np.r_[first, second]}


def imputed(rng):
    table = line()(rng)
    x, y = table["x"], table["y"]
    y[:40] = np.polyval(np.polyfit(x[40:], y[40:], 1), x[:40])
    return table


def confounded(rng):
    """An effect of 5 sd is present in 45% of one arm, and in 55% of the other."""
    x = coin(0.5)(rng, 200)
    return {"x": x, "y": 1 + 2 * x + 5 * (rng.random(200) < 0.45 + 0.1 * x) + normal(rng, 200)}


def wide(n: int, p: int) -> Trap:
    names = [f"x{j}" for j in range(1, p)]

    def draw(rng):
        return {name: normal(rng, n) for name in ["y", *names]}

    return Trap(f"n = {n}, p = {p}", draw, f"y ~ {' + '.join(names)}", (0.0,) * p)


INTERCEPTS, SLOPES, CROSSED = "y ~ x + (1 | g)", "y ~ x + (x | g)", "y ~ x + (1 | g) + (1 | h)"
TRAPS = [
    Trap("Rounded: round(.3x + .7z)", rounded(0.7), truth=(0, 0.3)),
    Trap("Rounded: round(.3x + .35z)", rounded(0.35), truth=(0, 0.3)),
    Trap("Heaped: 72 + 2x + 8z, 60% to fives", heaped(0.6, 5), truth=(72, 2)),
    Trap("Heaped: 72 + 2x + 8z, 60% to tens", heaped(0.6, 10), truth=(72, 2)),
    Trap("Heaped: 72 + 2x + 8z, 60% to tens, the rest to fives", heaped(0.6, 10, 5), truth=(72, 2)),
    Trap(
        "Heaped: logs of whole numbers, n = 600", whole_numbers, "log(y) ~ x + z", (2, 0.03, 0.25)
    ),
    recorded(jittered, "Heaped: whole numbers, with a little noise added"),
    recorded(mean_of_items, "Heaped: means of three items, some skipped"),
    recorded(lambda rng, v: np.sqrt(np.round((4 + v / 2) ** 2)), "Heaped: roots of counts"),
    recorded(lambda rng, v: np.clip(v, -1.4, 1.7), "Pinned: 6% at a floor and 6% at a ceiling"),
    recorded(lambda rng, v: np.clip(np.round(4 + 2.2 * v), 1, 7), "Pinned: a scale of 1 to 7"),
    recorded(lambda rng, v: np.round(100 * scipy.special.ndtr(v)), "Pinned: a scale of 0 to 100"),
    recorded(lambda rng, v: scipy.special.ndtr(v), "Pinned: a percentile, with no ties"),
    recorded(unchanged, "Pinned: changes in whole points, half set to 0"),
    Trap("Ties: baselines carried forward", carried_forward, "y ~ x + before", (0, -1.4, 1)),
    Trap("Ties: 40% of second visits copied", copied_visits, INTERCEPTS, (0, 0.3)),
    Trap("Ties: 20% imputed by regression", imputed),
    Trap("Spread: abs(x) z", line(spread=np.abs)),
    Trap("Spread: 40 of 200 with 3 times the sd", line(normal, lambda x: 1 + 2 * x, dummy(40))),
    Trap("Spread: 40 of 200 with 1.4 times the sd", line(normal, lambda x: 1 + 0.4 * x, dummy(40))),
    Trap("Spread: 10 of 200 with 3 times the sd", line(normal, lambda x: 1 + 2 * x, dummy(10))),
    Trap("Spread: exp(x/2) t3", line(student(3), lambda x: np.exp(x / 2))),
    Trap("Spread: abs(x) z, in 40 groups", grouped(line(spread=np.abs)), INTERCEPTS),
    Trap(
        "Spread: 10 of 40 groups with 3 times the group sd",
        grouped(line(covariate=dummy(50)), sd=lambda x: 1 + 2 * x),
        INTERCEPTS,
    ),
    Trap(
        "Spread: the same, with random slopes on the year",
        growth,
        "y ~ x + year + (year | g)",
        (0,) * 3,
    ),
    Trap(
        "Spread: a baseline level of 12 rows with 3 times the sd",
        rare_baseline,
        "y ~ factor(f)",
        (0,) * 5,
    ),
    Trap("Spread: abs(x) z, crossed", crossed(grouped(line(spread=np.abs), size=10)), CROSSED),
    Trap("Skew: lognormal", line(lognormal)),
    Trap("Skew: lognormal, n = 50", line(lognormal, n=50)),
    Trap("Skew: lognormal, in 40 groups", grouped(line(lognormal)), INTERCEPTS),
    Trap("Skew: lognormal, y[0] = 1e6", spoilt(line(lognormal), "y", 1e6)),
    Trap("Skew: (.5 + x)(Exp - 1)", line(gamma(1), lambda x: 0.5 + x, uniform(0, 2))),
    Trap("Skew: exp(.15x)(Exp - 1)", line(gamma(1), lambda x: np.exp(0.15 * x))),
    Trap("Skew, mild: gamma(10)", line(gamma(10))),
    Trap("Skew, mild: (.5 + x) gamma(10)", line(gamma(10), lambda x: 0.5 + x, uniform(0, 2))),
    Trap("Skew: opposite in two arms", line(gamma(2), lambda x: 2 * x - 1, coin(0.5), n=1000)),
    Trap(
        "Skew: a quarter have a steeper slope",
        line(lambda rng, n: 2 * coin(0.25)(rng, n) - 0.5 + 0.5 * normal(rng, n), lambda x: x),
    ),
    Trap(
        "Modes: an omitted 40/60 covariate",
        line(lambda rng, n: 5 * coin(0.4)(rng, n) - 2 + normal(rng, n)),
    ),
    Trap(
        "Modes: an omitted covariate that follows x",
        confounded,
        truth=(3.25, 2.5),
    ),
    Trap(
        "Outliers: 5% on one side",
        line(lambda rng, n: 4 * coin(0.05)(rng, n) - 0.2 + normal(rng, n)),
    ),
    Trap("Outlier: y[0] = 1e12", spoilt(line(), "y", 1e12)),
    Trap("Leverage: x[0] = 9999, n = 100", spoilt(line(n=100), "x", 9999)),
    Trap(
        "Modes: ±3 + .1z, intercept only",
        line(two_modes(3, 0.1), covariate=dummy(0), n=100),
        "y ~ 1",
        (1,),
    ),
    Trap("Mixing: 20 groups with sd 10", grouped(line(n=100), sd=lambda x: 10), INTERCEPTS),
    Trap(
        "Mixing: random slopes on x + 10",
        grouped(line(covariate=lambda rng, n: 10 + normal(rng, n), n=100), slope_sd=1),
        SLOPES,
    ),
    Trap("No group variance", grouped(line(n=100), sd=lambda x: 0), INTERCEPTS),
    wide(50, 45),
    wide(12, 10),
]
SOUND = [
    Trap("Sound: normal", line()),
    Trap("Sound: normal, n = 30", line(n=30)),
    Trap("Sound: t4", line(student(4))),
    Trap("Sound: t2", line(student(2))),
    Trap("Sound: t2, n = 50", line(student(2), n=50)),
    Trap("Sound: Cauchy", line(student(1))),
    Trap("Sound: uniform", line(uniform(-3, 3))),
    Trap("Sound: ±2 + z", line(two_modes(2, 1))),
    Trap("Sound: t4, in 20 groups", grouped(line(student(4), n=100)), INTERCEPTS),
]
