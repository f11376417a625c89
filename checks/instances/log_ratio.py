"""Enclosures of the expected log-likelihood ratio, and abstract densities to do algebra on."""

from collections.abc import Callable
from math import inf

import numpy as np
import sympy as sp

from symbvm.exhibits import Plot, Series
from symbvm.symbolic import Mixture, ball, enclose
from symbvm.symbolic.balls import Ball, Number
from symbvm.symbolic.integration.grids import even_grid

Function = Callable[..., sp.Expr]
EVEN_FORM = "In the algebra, an arbitrary even function is written as $F(x) + F(-x)$."
NAMED_LAWS = "E4 and E5 are the paper's normal mixtures with two and with three modes."


def even(name: str) -> Function:
    """Any even function: each is F(x) + F(-x) for some F."""
    half = sp.Function(name)
    return lambda *at: half(*at) + half(*(-part for part in at))


def log_gumbel(at: sp.Expr) -> sp.Expr:
    """The skewed log density of the controls."""
    return -at - sp.exp(-at)


def enclosed_log_ratio(truth: Mixture, model: Mixture, theta: Number, digits: int = 12) -> Ball:
    """L(θ) = E[l(X - θ) - l(X)], where l is the log of the model and X follows the truth."""
    log_density = model.log_pdf_envelope()
    return enclose(
        lambda x: truth.pdf_ball(x) * (model.log_pdf_ball(x - ball(theta)) - model.log_pdf_ball(x)),
        tail=truth.pdf_envelope() * (log_density.shifted(theta) + log_density),
        digits=digits,
    )


def enclosed_fold(truth: Mixture, model: Mixture, theta: Number, digits: int = 12) -> Ball:
    """The integral over x > 0 that equals L(θ) when both densities are symmetric."""

    def across(f: Callable[[Ball], Ball], x: Ball) -> Ball:
        return f(x - ball(theta) / 2) - f(x + ball(theta) / 2)

    return enclose(
        lambda x: -across(model.log_pdf_ball, x) * across(truth.pdf_ball, x),
        0,
        tail=4 * (model.log_pdf_envelope() * truth.pdf_envelope()).shifted(theta),
        digits=digits,
    )


def curvature(truth: Mixture, model: Mixture, digits: int = 7, lower: float = -inf) -> Ball:
    """V = -L''(0), which is I if the model is true. The integral starts at `lower`."""
    return enclose(
        lambda x: truth.pdf_ball(x, 1) * model.log_pdf_ball(x, 1),
        lower,
        tail=truth.pdf_envelope(1) * model.log_pdf_envelope(1),
        digits=digits,
    )


def enclosed_derivative(
    truth: Mixture, model: Mixture, order: int, digits: int = 12, lower: float = -inf
) -> Ball:
    """The mean under the truth of a derivative of the model's logarithm, from `lower` on."""
    return enclose(
        lambda x: truth.pdf_ball(x) * model.log_pdf_ball(x, order),
        lower,
        tail=truth.pdf_envelope() * model.log_pdf_envelope(order),
        digits=digits,
    )


def enclosed_squared_score(truth: Mixture, model: Mixture, digits: int = 12) -> Ball:
    """E[s²], for the model's score s."""
    return enclose(
        lambda x: truth.pdf_ball(x) * model.log_pdf_ball(x, 1) ** 2,
        tail=truth.pdf_envelope() * model.log_pdf_envelope(1) ** 2,
        digits=digits,
    )


def log_ratio_curve(truth: Mixture, model: Mixture, shifts: np.ndarray) -> np.ndarray:
    """L at each shift, in floats, for a plot."""
    grid = even_grid(14, 0.1)
    x = grid.nodes[:, None]
    return grid.integral(truth.pdf(x) * (model.log_pdf(x - shifts) - model.log_pdf(x)))


def parabola_plot(truth: Mixture, model: Mixture) -> Plot:
    """L, beside the parabolas that V and the variance of the model's score would give."""
    shifts = np.linspace(-2, 2, 41)
    v, second = (float(form(truth, model, 4)) for form in (curvature, enclosed_squared_score))
    series = [
        Series("L(θ)", shifts, log_ratio_curve(truth, model, shifts), "points"),
        Series("−Vθ²/2", shifts, -v * shifts**2 / 2),
        Series("−E[s²]θ²/2", shifts, -second * shifts**2 / 2, "reference"),
    ]
    caption = (
        f"The errors follow {truth.name}, and the model assumes {model.name}, whose score is s. "
        "Near 0 the points follow the parabola of V, and not that of the variance of s."
    )
    return Plot("The expected log ratio", "θ", "L(θ)", series, caption=caption)
