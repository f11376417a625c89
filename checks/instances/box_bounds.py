"""Bounds over the whole box, in symbols: one formula feeds the proof, the search and the plot."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import sympy as sp

from symbvm.checks.engine.claim import Run, Variant
from symbvm.checks.engine.findings import Finding
from symbvm.checks.evidence import rules
from symbvm.checks.evidence.inequality import Region, integrable_tail, proved_at_most
from symbvm.checks.evidence.search import Between, search
from symbvm.checks.instances.box import BOX, SearchBox
from symbvm.exhibits import Plot, Series
from symbvm.symbolic import float_function

x, z, h, d = sp.symbols("x z h d", real=True)
M, sigma, sigma1, sigma2, u = sp.symbols("M sigma sigma_1 sigma_2 u", positive=True)
ATOM = (z, sigma)  # what the mixing law averages over
# The instance that searches and plots use.
CONSTANTS = {M: BOX.location_bound, sigma1: BOX.least_sd, sigma2: BOX.greatest_sd}
# Far enough that the widest kernel at M has fallen by a factor of 3000.
FAR = BOX.location_bound + 4 * BOX.greatest_sd

IN_THE_BOX = (
    r"The density $p_\eta$, whose logarithm is $\ell_\eta$, is in “the box”: it is a symmetric "
    r"mixture of normal densities $\phi_\sigma(x - z)$, called kernels, whose mixing law $\eta$ "
    r"lies on $[-M, M] \times [\sigma_1, \sigma_2]$, with $\sigma_1 > 0$."
)

Kernel = Callable[[sp.Expr, sp.Expr], sp.Expr]


def phi(at: sp.Expr, scale: sp.Expr) -> sp.Expr:
    return sp.exp(-(at**2) / (2 * scale**2)) / (sp.sqrt(2 * sp.pi) * scale)


@dataclass(frozen=True)
class Atoms:
    """Where the atoms really lie. A control lets them stray, and keeps the bound's constants."""

    reach: sp.Expr = M
    narrowest: sp.Expr = sigma1
    widest: sp.Expr = sigma2

    @property
    def region(self) -> Region:
        return {
            sigma2: (sigma1, sp.oo),
            sigma: (self.narrowest, self.widest),
            z: (-self.reach, self.reach),
        }

    @property
    def box(self) -> SearchBox:
        return SearchBox(*(float(end.subs(CONSTANTS)) for end in vars(self).values()))


ATOMS = Atoms()


def too_narrow(check: Callable[..., Iterator[Finding]]) -> Variant:
    """The usual control: `check(run, atoms=...)` with kernels that the constants do not cover."""
    statement = r"The same holds when kernels may be as narrow as $0.9\,\sigma_1$."
    return Variant(statement, partial(check, atoms=Atoms(narrowest=9 * sigma1 / 10)))


def too_tight(check: partial) -> Variant:
    """The control of a bound that is attained: `check` with 99% of its `bound`."""
    tighter = partial(check, bound=sp.Rational(99, 100) * check.keywords["bound"])
    return Variant("The same holds with 99% of the bound.", tighter)


def ratio_bound(order: int, distance: sp.Expr) -> sp.Expr:
    """The bound on |p^(order)/p| where no atom is further than `distance`."""
    slope, precision = distance / sigma1**2, sigma1**-2
    return [slope, precision + slope**2, 3 * precision * slope + slope**3][order - 1]


def curvature_bound(distance: sp.Expr) -> sp.Expr:
    """The bound on |l''| in the proof of Lemma 3.2.3(iii)."""
    return 1 / sigma1**2 + 2 * distance**2 / sigma1**4


def atoms_within(distance: sp.Expr, step: int = 0, atoms: Atoms = ATOMS) -> Finding:
    """That no atom is further than `distance` from any point within `step` of x."""
    where = f"any point within {step} of $x$" if step else "$x$"
    label = f"No kernel's centre is further than $u = {sp.latex(distance)}$ from {where}"
    return proved_at_most(label, abs(x + step * h - z), distance, {**atoms.region, h: (-1, 1)})


def log_derivative_at_most(
    order: int, bound: sp.Expr, atoms: Atoms = ATOMS, kernel: Kernel = phi
) -> Iterator[Finding]:
    """That |l^(order)| ≤ `bound`, a formula in u, wherever no atom is further than u."""
    p, ratios = sp.Function("p")(d), sp.symbols(f"r_1:{order + 1}", real=True)
    derivative = sp.log(p).diff(d, order)
    for k, ratio in reversed(list(enumerate(ratios, 1))):
        derivative = derivative.subs(p.diff(d, k), ratio * p)
    for k in range(1, order + 1):
        yield rules.ratio_at_most(
            f"For every mixture, $r_{k} = p^{{({k})}}/p$ is at most "
            f"${sp.latex(ratio_bound(k, u))}$ in size",
            kernel(d, sigma).diff(d, k),
            kernel(d, sigma),
            ratio_bound(k, u),
            {**atoms.region, d: (-u, u)},
            over=(d, sigma),
        )
    yield proved_at_most(
        rf"Derivative {order} of $\log p$, written in those ratios, obeys the stated bound",
        abs(sp.expand(derivative)),
        bound,
        {r: (-ratio_bound(k, u), ratio_bound(k, u)) for k, r in enumerate(ratios, 1)},
    )


def means_are_finite(
    polynomials: Mapping[str, sp.Expr], step: int = 0, atoms: Atoms = ATOMS
) -> Iterator[Finding]:
    """That each labelled polynomial in |x| is integrable against sup p(x + h).

    The supremum is over the box and |h| ≤ `step`. The polynomials are written in x.
    """
    region, reach = {**atoms.region, h: (-1, 1)}, atoms.reach + step
    widest = sigma2 / sigma1 * phi(d, sigma2)
    envelope = widest.subs(d, x) * sp.exp(reach * (abs(x) + reach / 2) / sigma2**2)
    yield proved_at_most("The widest kernel dominates the others", phi(d, sigma), widest, region)
    yield rules.mixture_at_most(
        "One envelope with normal tails lies above every density of the box"
        f"{f', shifted by up to {step}' if step else ''}",
        widest.subs(d, x + step * h - z),
        envelope,
        region,
        over=(*ATOM, h),
    )
    for label, polynomial in polynomials.items():
        tail = integrable_tail(label, polynomial * envelope.subs(abs(x), x), x)
        yield rules.by_rule(tail, "It is continuous and even, so one tail decides.")


def in_floats(formula: sp.Expr, *variables: sp.Symbol) -> Callable[..., np.ndarray]:
    """The formula on the instance `BOX`, as a NumPy function."""
    return float_function(formula.subs(CONSTANTS), *variables)


def searched(
    run: Run,
    name: str,
    quantity: Callable[..., Any],
    bound: sp.Expr,
    ranges: Mapping[sp.Symbol, Between],
    atoms: Atoms = ATOMS,
) -> Finding:
    """Search the box for a member and a point at which `quantity(member, *point)` passes `bound`.

    The plot follows the closest member along the first range. `name` is plain Unicode.
    """
    limit = in_floats(bound, *ranges)

    def sides(density: Any, **point: float) -> tuple[Any, Any]:
        return quantity(density, *point.values()), limit(*point.values())

    domain = {"density": atoms.box} | {str(symbol): span for symbol, span in ranges.items()}
    found = search(sides, domain, run.rng(name), tries=240)
    finding = found.finding(f"In the box with {BOX}, {name} stays within its bound")
    if found.closest is None:
        return finding
    member, _, *others = found.closest.case.values()
    (axis, span), *_ = ranges.items()
    grid = np.linspace(span.low, span.high, 121)
    point = [grid, *(np.full_like(grid, value) for value in others)]
    series = [
        Series("bound", grid, limit(*point), "reference"),
        Series(name, grid, quantity(member, *point)),
    ]
    caption = f"The density is {member}, which came closest to the bound in the box with {BOX}."
    plot = Plot(f"{name} and its bound", str(axis), name, series, caption=caption)
    return replace(finding, exhibits=[plot]).as_illustration()
