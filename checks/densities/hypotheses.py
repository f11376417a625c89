"""The hypotheses of the theory, tested on one density."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import mpmath

from symbvm.checks.engine.claim import NotApplicable
from symbvm.checks.engine.findings import Finding, Method
from symbvm.symbolic import Density, Estimate, score_second_moment
from symbvm.symbolic.information import share_a_centre

DIGITS = 17
OF_TRUTH = ("Finite mass", "Symmetry", "Positivity", "Smoothness", "Finite information")


def of_truth(p0: Density, information: Estimate) -> Iterator[Finding]:
    yield from shape(p0)
    yield _finite("Finite information", "I", information)


def of_model(p0: Density, model: Density) -> Iterator[Finding]:
    yield from shape(model)
    if p0.centre is not None and model.centre is not None:
        detail = f"The truth's is {float(p0.centre):.12g}, the model's {float(model.centre):.12g}."
        yield Finding("A common centre", share_a_centre(p0, model), Method.NUMERIC, detail)
    if not (model.gaps or model.jumps):
        yield _finite("A square-integrable score", "E[s²]", score_second_moment(p0, model, 8))


def required(findings: Iterable[Finding]) -> Iterator[Finding]:
    """A density that breaks a hypothesis lies outside the theory, and does not refute it."""
    broken = []
    for finding in findings:
        yield finding
        if finding.holds is False:
            broken.append(finding.label.lower())
    if broken:
        raise NotApplicable(f"It lacks {', '.join(broken)}.")


def shown(estimate: Estimate, digits: int = 10) -> str:
    """The digits that are known, up to `digits`, with the error if they are few."""
    value, error = estimate.value, estimate.error
    if not mpmath.isfinite(value):
        return "infinite" if value > 0 else "-infinite"
    if abs(value) <= error:
        return f"0 ± {mpmath.nstr(2 * error, 1)}" if error else "0"
    known = int(mpmath.log10(abs(value) / error)) if error else digits
    if known >= min(digits, 4):
        return mpmath.nstr(value, min(known, digits)).removesuffix(".0")
    return f"{mpmath.nstr(value, known + 2)} ± {mpmath.nstr(error, 2)}"


def shape(density: Density) -> Iterator[Finding]:
    mass = density.mass()
    rescaled = "" if mass.ball.contains(1) else ", and the density was divided by it"
    detail = f"The mass is {shown(mass)}{rescaled}."
    yield Finding("Finite mass", mass.ball > 0, Method.NUMERIC, detail)

    centre = density.centre
    detail = "It has no centre." if centre is None else f"The centre is {float(centre):.12g}."
    yield Finding("Symmetry", centre is not None, Method.NUMERIC, detail)

    places = [f"on ({float(a):.6g}, {float(b):.6g})" for a, b in density.gaps]
    places += [f"at {float(x):.6g}" for x in density.zeros]
    more = " and elsewhere" if places[4:] else ""
    detail = f"It is 0 {' and '.join(places[:4])}{more}." if places else "It has no zero."
    yield Finding("Positivity", not places, Method.NUMERIC, detail)

    smooth = density.is_smooth(1)
    detail = "It is continuously differentiable." if smooth else "It has a kink or a cusp."
    detail = f"{density.irregularity}." if density.jumps else detail
    yield Finding("Smoothness", smooth, Method.NUMERIC, detail)


def _finite(label: str, symbol: str, value: Estimate) -> Finding:
    found = Finding(label, True, Method.NUMERIC, f"{symbol} = {shown(value)}.")
    if mpmath.isfinite(value.value):
        return found
    return replace(found, holds=False, detail=f"{symbol} is infinite: {value.note}.")
