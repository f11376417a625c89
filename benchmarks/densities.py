"""Time `Density.information` against `mpmath.quad`, which is given the right breakpoints.

    python benchmarks/densities.py

mpmath integrates a hand-simplified p'²/p. Times are CPU milliseconds, each the least of two.
"First" is the first call on a new density; both sides' quadrature nodes are already cached.
A second table times each public call once, on densities that are hard in different ways.
A third times `efficient_information`, and holds it to bounds that are known in closed form.
"""

import itertools
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import mpmath as mp
import numpy as np
import sympy

import symbvm
from symbvm import Density
from symbvm.symbolic.formulas import evaluation

REPEATS = 2


class Case(NamedTuple):
    build: Callable[[], Density]
    integrand: Callable[[Any], Any]  # p'²/p, up to the factor 1 / mass
    mass: Callable[[], Any]
    breakpoints: tuple[int, ...] = (0,)


def mixture(count: int, typed: bool) -> Case:
    locations = range(1 - count, count, 2)

    def integrand(x: Any) -> Any:
        terms = [mp.exp(-((x - z) ** 2) / 2) for z in locations]
        return mp.fdot(terms, [x - z for z in locations]) ** 2 / mp.fsum(terms)

    formula = " + ".join(f"exp(-(x - {z})^2/2)" for z in locations)
    build = partial(Density, formula) if typed else partial(Density.mixture, [1] * count, locations)
    return Case(build, integrand, lambda: count * mp.sqrt(2 * mp.pi), tuple(locations))


def typed(formula: str, integrand: Callable[[Any], Any], mass: Callable[[], Any]) -> Case:
    return Case(partial(Density, formula), integrand, mass)


CASES = {
    "normal": typed(
        "exp(-x^2/2)", lambda x: x * x * mp.exp(-x * x / 2), lambda: mp.sqrt(2 * mp.pi)
    ),
    "Cauchy": typed("1/(1 + x^2)", lambda x: 4 * x * x / (1 + x * x) ** 3, lambda: +mp.pi),
    "t(4)": typed(
        "(4 + x^2)^-2.5", lambda x: 25 * x * x / (4 + x * x) ** 4.5, lambda: mp.mpf(1) / 12
    ),
    "logistic": typed("cosh(x/2)^-2", lambda x: (mp.tanh(x / 2) / mp.cosh(x / 2)) ** 2, lambda: 4),
    "Laplace": typed("exp(-abs(x))", lambda x: mp.exp(-abs(x)), lambda: 2),
    "7 normals, typed": mixture(7, typed=True),
    "20 normals, typed": mixture(20, typed=True),
    "20 normals, Density.mixture": mixture(20, typed=False),
}


def timed(compute: Callable[[], Any]) -> tuple[float, Any]:
    started = time.process_time()
    value = compute()
    return 1000 * (time.process_time() - started), value


def ours(case: Case, digits: int) -> tuple[float, float, float, Any]:
    """Milliseconds to build, for the first call and for the next; and the value."""
    sympy.core.cache.clear_cache()
    for compiled in (
        evaluation.ball_function,
        evaluation.batch_function,
        evaluation.float_function,
    ):
        compiled.cache_clear()
    building, density = timed(case.build)
    (first, _), (again, found) = (timed(lambda: density.information(digits)) for _ in range(2))
    return building, first, again, found.value


def row(name: str, case: Case, digits: int) -> str:
    runs = [ours(case, digits) for _ in range(REPEATS)]
    building, first, again, value = map(min, zip(*runs, strict=True))
    with mp.workdps(digits):
        points = [-mp.inf, *case.breakpoints, mp.inf]
        rival, theirs = min(timed(lambda: mp.quad(case.integrand, points)) for _ in range(REPEATS))
    with mp.workdps(2 * digits):
        agree = -mp.log10(abs(theirs / case.mass() / value - 1) + mp.eps)
    times = "".join(f"{ms:9.1f}" for ms in (building, first, again, rival))
    ratios = f"{rival / first:9.1f}{rival / again:9.1f}"
    return f"{name:<28}{digits:>6}{times}{ratios}{min(int(agree), digits):>7}"


def twenty(shapes: list[str]) -> str:
    """Ten mirrored pairs of components, which take these shapes in turn."""
    rows = zip(range(1, 11), itertools.cycle(shapes), itertools.cycle((0.4, 0.7, 1.3, 1)))
    return " + ".join(
        shape.replace("u", f"((x {sign} {0.83 * k:.2f})/{scale})")
        for k, shape, scale in rows
        for sign in "+-"
    )


HARD = {
    "sech": "1/cosh(x)",
    "t(0.5)": "t(0.5)",
    "cusp": "exp(-abs(x)^1.3)",
    "periodic factor": "(1 + sin(3*x)^2)/cosh(x)",
    "20 normals": twenty(["exp(-u^2/2)"]),
    "20 of three families": twenty(["exp(-u^2/2)", "1/cosh(u)", "(3 + u^2)^-2"]),
}
CALLS: dict[str, Callable[[Density], Any]] = {
    "I, 300": lambda p: p.information(300),
    "V": lambda p: symbvm.cross_information(p, "logistic"),
    "L": lambda p: symbvm.expected_log_ratio(p, p, 0.3),
    "m = 2": lambda p: symbvm.cluster_information(p, 2),
    "m = 5": lambda p: symbvm.cluster_information(p, 5),
    "m = 1000": lambda p: symbvm.cluster_information(p, 1000),
    "1e6 draws": lambda p: p.draw(np.random.default_rng(0), 10**6),
    "examine": symbvm.examine,
}


def time_each_call() -> None:
    print(f"\n{'CPU seconds':<22}{''.join(f'{name:>10}' for name in ('build', *CALLS))}")
    for name, formula in HARD.items():
        building, density = timed(partial(Density, formula))
        times = [building, *(timed(partial(call, density))[0] for call in CALLS.values())]
        print(f"{name:<22}{''.join(f'{ms / 1000:10.2f}' for ms in times)}", flush=True)


LAWS = {"u": "normal", "z": "uniform", "w": "normal", "y": "t(3)"}
# The mean, the other arguments, and the information for b in closed form.
MODELS: dict[str, tuple[str, dict[str, Any], float]] = {
    "nonlinear": ("exp(b*u)", {"errors": "logistic"}, 5 * np.e**2 / 3),
    "known scale": ("b*z", {"scale": "1 + z", "errors": "laplace"}, 1.5 - 2 * np.log(2)),
    "skewed errors": ("b", {"errors": "gumbel", "assume": "mean-zero"}, 6 / np.pi**2),
    "partial linear": ("b*(u + z^2) + g(z)", {"errors": "t(5)"}, 0.75),
    "single index": ("g(u + b*w)", {"at": {"b": 1, "g(t)": "sin(t)"}}, (1 + np.e**-4) / 4),
    "three covariates": ("b*(u + z*w) + g(z, w)", {}, 1),
    "four, simulated": ("b*(u + w + y + z) + g(z)", {}, 5),
}


def time_each_model() -> None:
    print(f"\n{'model':<18}{'CPU seconds':>12}{'true error':>12}{'stated':>10}   (relative)")
    for name, (mean, options, exact) in MODELS.items():
        arguments = {"at": {"b": 1}, "covariates": LAWS} | options
        ms, found = timed(partial(symbvm.efficient_information, mean, **arguments))
        true, stated = abs(found.value[0, 0] / exact - 1), found.error[0, 0] / exact
        print(f"{name:<18}{ms / 1000:12.2f}{true:12.0e}{stated:10.0e}", flush=True)


def main() -> None:
    columns = ("build", "first", "again", "mpmath", "× first", "× again")
    print(f"{'density':<28}digits{''.join(f'{name:>9}' for name in columns)}  agree")
    for digits in (30, 100):
        for name, case in CASES.items():
            print(row(name, case, digits), flush=True)
    time_each_call()
    time_each_model()


if __name__ == "__main__":
    main()
