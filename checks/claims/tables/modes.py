"""The modes of the simulated error laws."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import sympy as sp

from symbvm.checks.engine.claim import Claim, Run, Variant
from symbvm.checks.engine.findings import Finding, Method, Verdict
from symbvm.checks.evidence.bisection import isolate_roots
from symbvm.checks.evidence.inequality import proved_at_most
from symbvm.checks.instances.box_bounds import phi, sigma, x, z
from symbvm.exhibits import Plot, Series
from symbvm.symbolic import Mixture


class PrintedLaw(NamedTuple):
    locations: tuple[str, ...]
    weights: tuple[str, ...]  # of each location, and again of its mirror image
    modes: int

    def __str__(self) -> str:
        locations, weights = ", ".join(self.locations), ", ".join(self.weights)
        return rf"{self.modes} modes for $\mu = ({locations})$ and $\pi = ({weights})$"

    def mixture(self, name: str, scale: str = "1") -> Mixture:
        return Mixture(self.weights, self.locations, scale, symmetrised=True, name=name)


PRINTED = {
    "E4": PrintedLaw(("0", "1.5", "2.5", "3.5"), ("0.1", "0.2", "0.15", "0.05"), modes=2),
    "E5": PrintedLaw(("0", "1", "2", "4"), ("0.05", "0.15", "0.1", "0.2"), modes=3),
}


def claims() -> Iterator[Claim]:
    yield Claim(
        id="P-sec-5-modes",
        scope="whole",
        title="The error law E4 has two modes, and E5 has three",
        source="Paper, Section 5",
        statement=r"$p(x) = \sum_k \pi_k (\phi(x - \mu_k) + \phi(x + \mu_k))$ is a density. It has "
        f"{PRINTED['E4']}, which the paper calls E4, and {PRINTED['E5']}, which it calls E5.",
        check=_modes,
        controls=(
            Variant(
                "The same, with kernels of standard deviation 0.8.", partial(_modes, scale="0.8")
            ),
        ),
        expected=Verdict.CERTIFIED,
    )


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
    caption = f"The paper's error density {law.name}, a mixture of normals, with its modes."
    return Finding(
        label,
        len(modes) == claimed,
        Method.ENCLOSURE,
        f"The slope $p'$ has {len(roots)} roots, all simple. The maxima are at {places}.",
        exhibits=[Plot(f"The density {law.name}", "x", "density", series, caption=caption)],
    )


def _modes(run: Run, scale: str = "1") -> Iterator[Finding]:
    yield proved_at_most(
        "Every kernel falls beyond its atom, so no mode lies beyond the last one",
        phi(x - z, sigma).diff(x),
        0,
        {x: (z, sp.oo)},
    )
    for name, law in PRINTED.items():
        mass = 2 * sum(map(sp.Rational, law.weights))
        detail = f"The printed weights give the mass {mass}."
        yield Finding(f"{name} has mass 1", mass == 1, Method.EXACT_INSTANCE, detail)
        yield _mode_count(law.mixture(name, scale), law.modes)


CLAIMS = tuple(claims())
