"""The modes of the simulated error laws."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import sympy as sp

from symbvm.checks.engine.claim import Claim, Run, Variant
from symbvm.checks.engine.findings import Finding, Method, Verdict
from symbvm.checks.evidence.bisection import isolate_roots
from symbvm.checks.evidence.inequality import proved_at_most
from symbvm.checks.instances import laws
from symbvm.checks.instances.box_bounds import phi, sigma, x, z
from symbvm.exhibits import Plot, Series
from symbvm.symbolic import Mixture

_PRINTED_WEIGHTS = {"E4": ("0.1", "0.2", "0.15", "0.05"), "E5": ("0.05", "0.15", "0.1", "0.2")}


def _mode_count(law: Mixture, claimed: int) -> Finding:
    label, reach = f"{law.name} has {claimed} modes", float(max(law.locations))
    slope, bend = (partial(law.pdf_ball, order=order) for order in (1, 2))
    # A lopsided interval keeps the root at 0 off the points of bisection.
    roots = isolate_roots(slope, bend, -reach - 1, reach + 2)
    if roots is None:
        return Finding(label, None, Method.ENCLOSURE, "The roots of $p'$ could not be isolated.")
    modes = np.array([float(root) for root, rising in roots if not rising])
    grid = np.linspace(-reach - 3, reach + 3, 281)
    series = [
        Series(law.name, grid, law.pdf(grid)),
        Series("modes", modes, law.pdf(modes), "points"),
    ]
    places = ", ".join(f"{mode:z.6f}" for mode in modes)
    return Finding(
        label,
        len(modes) == claimed,
        Method.ENCLOSURE,
        f"The roots of $p'$, all simple, number {len(roots)}. The maxima are at {places}.",
        exhibits=[Plot(f"The density {law.name}", "x", "density", series)],
    )


def _modes(run: Run, scale: str = "1") -> Iterator[Finding]:
    yield proved_at_most(
        "Every kernel falls beyond its atom, so no mode lies beyond the last one",
        phi(x - z, sigma).diff(x),
        0,
        {x: (z, sp.oo)},
    )
    for law, claimed in [(laws.e4(), 2), (laws.e5(), 3)]:
        mass = 2 * sum(map(sp.Rational, _PRINTED_WEIGHTS[law.name]))
        yield Finding(
            f"{law.name} has mass 1",
            mass == 1,
            Method.EXACT_INSTANCE,
            f"The printed weights give {mass}.",
        )
        yield _mode_count(Mixture(law.weights, law.locations, scale, name=law.name), claimed)


MODES = Claim(
    id="P-sec-5-modes",
    title="E4 has two modes and E5 has three",
    source="Paper, Section 5",
    statement=r"$p(x) = \sum_k \pi_k (\phi(x - \mu_k) + \phi(x + \mu_k))$ is a density with two "
    r"modes for $\mu = (0, 1.5, 2.5, 3.5)$, $\pi = (0.1, 0.2, 0.15, 0.05)$, and with three for "
    r"$\mu = (0, 1, 2, 4)$, $\pi = (0.05, 0.15, 0.1, 0.2)$.",
    check=_modes,
    controls=(
        Variant("The same, with kernels of standard deviation 0.8.", partial(_modes, scale="0.8")),
    ),
    expected=Verdict.CERTIFIED,
)
