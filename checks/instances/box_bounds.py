"""Bounds over the whole box, in symbols: one formula feeds the proof, the search and the plot.

A bound on every kernel of the box passes to all their mixtures: by averaging if it bounds the
kernel, and by (3.23) if it bounds a ratio to the kernel.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import sympy as sp

from symbvm.checks.engine.claim import Check, Run, Variant
from symbvm.checks.engine.findings import Finding
from symbvm.checks.evidence.inequality import Region, proved_at_most
from symbvm.checks.instances.box import BOX, SearchBox
from symbvm.exhibits import Plot, Series
from symbvm.symbolic import float_function

x, z, h, d = sp.symbols("x z h d", real=True)
M, sigma, sigma1, sigma2, u = sp.symbols("M sigma sigma_1 sigma_2 u", positive=True)
# The instance that searches and plots use.
CONSTANTS = {M: BOX.location_bound, sigma1: BOX.least_sd, sigma2: BOX.greatest_sd}
# Far enough that the widest kernel at M has fallen by a factor of 3000.
FAR = BOX.location_bound + 4 * BOX.greatest_sd

IN_THE_BOX = r"The mixing law lies on $[-M, M] \times [\sigma_1, \sigma_2]$, with $\sigma_1 > 0$."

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


def too_narrow(experiment: Callable[..., Iterator[Finding]]) -> Variant:
    """The usual control: `experiment(run, atoms)` with kernels that the constants do not cover."""
    check: Check = partial(experiment, atoms=Atoms(narrowest=sigma1 / 2))
    return Variant(r"The same bound, when atoms may be as narrow as $\sigma_1/2$.", check)


def ratio_bound(order: int, distance: sp.Expr) -> sp.Expr:
    """The bound on |p^(order)/p| where no atom is further than `distance`."""
    slope, precision = distance / sigma1**2, sigma1**-2
    return [slope, precision + slope**2, 3 * precision * slope + slope**3][order - 1]


def curvature_bound(distance: sp.Expr) -> sp.Expr:
    """The bound on |l''| in the proof of Lemma 3.2.3(iii)."""
    return 1 / sigma1**2 + 2 * distance**2 / sigma1**4


def upper_envelope(reach: sp.Expr = M) -> sp.Expr:
    """The bound on p(x) for x ≥ `reach`, in the proof of Lemma 3.3.1."""
    return sigma2 / sigma1 * phi(x - reach, sigma2)


def log_derivative_at_most(
    order: int, bound: sp.Expr, atoms: Atoms = ATOMS, kernel: Kernel = phi
) -> Iterator[Finding]:
    """That |l^(order)| ≤ `bound`, a formula in u, wherever no atom is further than u."""
    for k in range(1, order + 1):
        yield proved_at_most(
            f"Derivative {k} of a kernel over the kernel, at a distance $d$ from its atom",
            abs(sp.expand(kernel(d, sigma).diff(d, k) / kernel(d, sigma))),
            ratio_bound(k, u),
            {**atoms.region, d: (-u, u)},
        )
    r1, r2, r3 = ratios = sp.symbols("r_1:4", real=True)
    yield proved_at_most(
        r"By (3.23) the same bounds hold for $r_k = p^{(k)}/p$, and give the one claimed",
        abs([r1, r2 - r1**2, r3 - 3 * r1 * r2 + 2 * r1**3][order - 1]),
        bound,
        {r: (-ratio_bound(k, u), ratio_bound(k, u)) for k, r in enumerate(ratios[:order], 1)},
    )


def kernel_log_ratio(shift: sp.Expr, at: sp.Expr = x - z, kernel: Kernel = phi) -> sp.Expr:
    """log φ(at + shift) - log φ(at), for the kernel of scale σ."""
    return sp.factor(sp.expand_log(sp.log(kernel(at + shift, sigma) / kernel(at, sigma))))


def second_moment_bounded(label: str, atoms: Atoms = ATOMS) -> Finding:
    standard = (sp.integrate(x**k * phi(x, sp.S.One), (x, -sp.oo, sp.oo)) for k in range(3))
    square = sp.Poly((z + sigma * x) ** 2, x)
    moment = sum(square.nth(k) * value for k, value in enumerate(standard))
    return proved_at_most(label, moment, M**2 + sigma2**2, atoms.region)


def in_floats(formula: sp.Expr, *variables: sp.Symbol) -> Callable[..., np.ndarray]:
    """The formula on the instance `BOX`, as a NumPy function."""
    return float_function(formula.subs(CONSTANTS), *variables)


def searched(
    run: Run,
    name: str,
    quantity: Callable[..., np.ndarray],
    bound: sp.Expr,
    ranges: Mapping[sp.Symbol, tuple[float, float]],
    atoms: Atoms = ATOMS,
) -> Finding:
    """Search the box for the largest `quantity(members, *point)` as a share of `bound`.

    The plot follows the worst member along the first range. `name` is plain Unicode.
    """
    limit = in_floats(bound, *ranges)
    worst = atoms.box.worst_case(
        lambda members, *point: 1 - quantity(members, *point) / limit(*point),
        run.rng(name),
        {str(symbol): span for symbol, span in ranges.items()},
    )
    (axis, span), *_ = ranges.items()
    grid = np.linspace(*span, 121)
    point = [grid, *(np.full_like(grid, value) for value in list(worst.point.values())[1:])]
    series = [
        Series("bound", grid, limit(*point), "reference"),
        Series("worst member found", grid, quantity(worst.member, *point)),
    ]
    plot = Plot(f"{name} and its bound", str(axis), name, series)
    label = f"The share of the bound that {name} leaves unused, for {BOX}"
    return replace(worst.finding(label), exhibits=[plot]).as_illustration()
