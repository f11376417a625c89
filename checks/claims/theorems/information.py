"""Efficient information."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import sympy as sp

from symbvm.checks import laws
from symbvm.checks.engine.claim import Claim, Covered, Remark, Run, Variant
from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.evidence import rules
from symbvm.checks.evidence.distribution import mean_is
from symbvm.checks.evidence.identity import identical, values_agree
from symbvm.checks.evidence.inequality import proved_at_most
from symbvm.checks.evidence.search import Between, Domain, no_counterexample
from symbvm.checks.instances.box import BOX, Cluster, Pairs
from symbvm.checks.instances.box_bounds import IN_THE_BOX
from symbvm.checks.instances.log_ratio import EVEN_FORM, NAMED_LAWS, Function, even
from symbvm.exhibits import Plot, Series
from symbvm.symbolic import cross_information, score_second_moment
from symbvm.symbolic.integration.grids import even_grid
from symbvm.symbolic.projection import residual

x, y, t = sp.symbols("x y t", real=True)
p, m = sp.symbols("p m", positive=True, integer=True)

_DEGREE = 10
_SYMMETRIC, _CENTRED, _FREE = "symmetric errors", "errors with mean 0", "any errors"
ENTRIES = ("(1, 1)", "(1, 2)", "(2, 1)", "(2, 2)")
Term = Callable[[sp.MatrixSymbol, sp.MatrixSymbol], sp.MatrixExpr]


def claims() -> Iterator[Claim]:
    yield Claim(
        id="T-sec-2.1-adaptive",
        title="Not knowing a symmetric error law costs no information",
        source="Thesis, section 2.1 and Chapter 5; paper, section 1",
        statement=r"In the model $X = \theta + \epsilon$ on $\mathbb{R}^m$ with symmetric errors, "
        r"the score $s$ for $\theta$ is orthogonal to every score $g$ for the error law $\eta$. "
        r"So the efficient information, the least value of $E(s - g)^2$, is the information "
        r"$I = E s^2$ that one has when $\eta$ is known: the model is adaptive.",
        hypotheses=(
            r"$p_\eta(x) = p_\eta(-x)$ for every $\eta$, and the scores are square integrable.",
        ),
        scope="whole",
        check=partial(adaptive, path=_symmetric_path, model=_SYMMETRIC),
        controls=(
            Variant(
                "The same holds when the errors need only have mean 0. The truth is still "
                "symmetric, but skewed directions take the information down towards that of the "
                "sample mean.",
                partial(adaptive, path=_skewing_path, model=_CENTRED),
            ),
        ),
        expected=Verdict.PROVED,
        note="The thesis defines the efficient information in section 2.1, and both texts say that "
        "their models are adaptive. A regression's score is a sum of these scores times fixed "
        f"covariates. {EVEN_FORM} {NAMED_LAWS}",
    )

    yield Claim(
        id="P-eq-3.16",
        title="In regression, the curvature is a number times the design matrix",
        source="Paper, equation (3.16) and the sentence after it",
        statement=r"$V_{n,\eta} = n^{-1} P_0^{(n)}[\dot\ell_{\theta_0,\eta}^{(n)} "
        r"\dot\ell_{\theta_0,\eta_0}^{(n)T}]$ equals $v_\eta \mathbf{Z}_n$, where "
        r"$v_\eta = P_{\eta_0}[s_\eta s_{\eta_0}]$ for the scores $s_\eta = -\ell_\eta'$, and "
        r"$\mathbf{Z}_n = n^{-1} \sum_i Z_i Z_i^T$.",
        hypotheses=("The errors are independent and symmetric, and the covariates are fixed.",),
        scope="whole",
        rests_on=("T-eq-3.5",),
        check=partial(regression, cross=True),
        controls=(
            Variant(
                r"The same holds with $P_{\eta_0}[s_\eta^2]$ for $v_\eta$.",
                partial(regression, cross=False),
            ),
        ),
        expected=Verdict.PROVED,
        remarks=(
            Remark(
                r"Section 2.1 of the paper writes $V_{n,\eta}$ with $P_{\eta_0}[s_\eta^2]$. It "
                r"does so on suitably chosen sets $\mathcal{H}_n$, and on sets that shrink to "
                r"$\eta_0$ the two matrices have the same limit, so the text is right. At a fixed "
                r"$\eta$, only the cross moment of (3.16) is the curvature.",
                withdraws="erratum-X4",
            ),
        ),
        note=f"{EVEN_FORM} {NAMED_LAWS}",
    )

    yield Claim(
        id="T-eq-3.43",
        title="With a random intercept, the curvature averages over clusters",
        source="Thesis, equation (3.43); paper, equation (4.23)",
        statement=r"$V_{n,\eta} = n^{-1} P_0^{(n)}[\dot\ell_{\theta_0,\eta}^{(n)} "
        r"\dot\ell_{\theta_0,\eta_0}^{(n)T}]$ equals $n^{-1} \sum_i Z_i v_\eta Z_i^T$, where "
        r"$v_\eta = P_{\eta_0}[\nabla \ell_\eta \nabla \ell_{\eta_0}^T]$ for the log density "
        r"$\ell_\eta$ of one cluster.",
        hypotheses=("The clusters are independent and symmetric, and the covariates are fixed.",),
        scope="whole",
        covers={"P-eq-4.23": Covered("whole", "The induction lets each cluster have its own v.")},
        rests_on=("P-sec-4.1-score", "T-eq-3.5"),
        check=partial(clusters, stated=lambda z, v: z * v * z.T),
        controls=(
            Variant(
                r"The same holds with $v_\eta^T$ for $v_\eta$.",
                partial(clusters, stated=lambda z, v: z * v.T * z.T),
            ),
        ),
        expected=Verdict.PROVED,
        note=r"The thesis writes $X_i^T$ for $Z_i$.",
    )

    yield Claim(
        id="T-eq-3.43-positive",
        title="The information of a cluster is positive definite",
        source="Thesis, the sentence after equation (3.43)",
        statement=r"$v_{\eta_0}$ is positive definite. For clusters of size $m$ its least "
        r"eigenvalue is at least $1/(\sigma^2 + m \tau^2)$, where $\sigma^2$ is the variance of "
        r"the errors and $\tau^2$ that of the intercept.",
        hypotheses=(IN_THE_BOX, r"The intercept is symmetric, and lies in $[-M, M]$."),
        scope="instance",
        check=positive_definite,
        controls=(
            Variant(
                "The same holds with 101% of the bound.", partial(positive_definite, share=1.01)
            ),
        ),
        expected=Verdict.SUPPORTED,
        note="The bound is Cramér and Rao's, and normal errors attain it. The search is over "
        "clusters of two, whose intercept takes two values.",
    )


def adaptive(run: Run, path: Function, model: str) -> Iterator[Finding]:
    """`path` is the density at (x, y) and time t, where y stands for all the other coordinates."""
    root, root_at_zero = sp.sqrt(path(x, y)), sp.sqrt(path(x, y).subs(t, 0))
    quotient = 2 * (root - root_at_zero) / (t * root_at_zero)
    yield rules.by_rule(
        identical(
            r"Along any path of error laws, the quotient whose limit is the score $g$ is even",
            quotient,
            quotient.subs({x: -x, y: -y}),
        ),
        "Sums and limits in mean square of even functions are even.",
    )
    yield rules.integrates_to_zero(
        "Any entry of the score $s$ is orthogonal to any even function, in any dimension",
        -even("p")(x, y).diff(x) * even("g")(x, y),
        x,
        y,
        vectors=(y,),
    )
    information, spread = sp.Symbol("I", positive=True), sp.Symbol("G", nonnegative=True)
    left = information + spread
    label = r"So $E(s - g)^2 = I + G$, where $G = E g^2$, and it is"
    yield proved_at_most(f"{label} never below $I$", information, left)
    yield identical(f"{label} equal to $I$ at $g = 0$", left.subs(spread, 0), information)
    for dimension, law in ((1, "errors E5"), (2, "a cluster of two with a random intercept")):
        yield _projection(run, dimension, law, model)


def _symmetric_path(*point: sp.Symbol) -> sp.Expr:
    half = sp.Function("q", positive=True)
    return half(*point, t) + half(*(-u for u in point), t)


def _skewing_path(*point: sp.Symbol) -> sp.Expr:
    """A normal mixture with mean 0 for every t, which is symmetric at t = 0 alone."""
    shift = sp.tanh(t)
    atoms = [(1 + shift, shift - 1), (1 - shift, 1 + shift)]
    return sum(w * sp.exp(-sum((u - z) ** 2 for u in point) / 2) for w, z in atoms)


def _projection(run: Run, dimension: int, law: str, model: str) -> Finding:
    left = {
        name: run.once(_information_left, dimension, name) for name in (_SYMMETRIC, _CENTRED, _FREE)
    }
    plot = Plot(
        "Information left for the location",
        "degree of the nuisance basis",
        "information",
        [Series(name, np.arange(_DEGREE + 1), values) for name, values in left.items()],
        caption=f"The case is {law}. Each curve removes from the score its projection on more and "
        "more of the scores for the error law, under one assumption about that law.",
    )
    label = f"For {law}, projection on the scores of {model} leaves all of the information"
    # The grid is symmetric, so orthogonality is exact on it but for rounding.
    found = values_agree(label, left[model][-1], left[model][0], error=1e-12, exhibits=[plot])
    return found.as_illustration()


def _scores(dimension: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Points, their probabilities, and the score for the first coordinate of the location."""
    if dimension == 1:
        line = even_grid(13, 0.1)
        return (
            line.nodes[:, None],
            line.weights * laws.e5().pdf(line.nodes),
            laws.e5().score(line.nodes),
        )
    plane, law = even_grid(11, 0.4).plane(), Cluster(Pairs.pair(1.5, 1), 1)
    weights = plane.weights * np.exp(law.log_pdf(plane.nodes))
    return plane.nodes, weights, -law.log_derivatives(plane.nodes)[0][:, 0]


def _information_left(run: Run, dimension: int, model: str) -> np.ndarray:
    """The variance of the score, less that of its projection on the tangents up to each degree.

    The tangents are polynomials in tanh(x / 5): bounded, and dense as the degree grows.
    """
    points, weights, score = _scores(dimension)
    powers = np.array(list(np.ndindex(*[_DEGREE + 1] * dimension)))
    powers = powers[np.argsort(powers.sum(axis=1), kind="stable")][1:]
    degrees = powers.sum(axis=1)
    allowed = (degrees <= _DEGREE) & ((degrees % 2 == 0) | (model != _SYMMETRIC))
    root = np.sqrt(weights)[:, None]
    polynomials = np.polynomial.chebyshev.chebvander(np.tanh(points / 5), _DEGREE)
    tangents = root * np.prod(polynomials[:, np.arange(dimension), powers[allowed]], axis=-1)
    # Tangents are made orthogonal to these: the mass stays 1, and perhaps the mean stays 0.
    fixed = np.c_[np.ones(len(points)), points][:, : 1 + dimension * (model == _CENTRED)]
    tangents = residual(tangents, root * fixed)
    up_to = (tangents[:, degrees[allowed] <= degree] for degree in range(_DEGREE + 1))
    return np.array([(residual(root * score[:, None], part) ** 2).sum() for part in up_to])


def _adds_one_term(unit: str, size: sp.Expr, stated: Term) -> Iterator[Finding]:
    """The step of an induction on n, for matrices of any size.

    The score sums so far, G and G0, have cross moment A. The next unit is independent of them,
    with covariates Z, and scores s and s0 whose cross moment is v.
    """
    yield rules.integrates_to_zero(
        "Each entry of a symmetric model's score has mean 0, even if the model is wrong",
        even("p")(x, y) * even("l")(x, y).diff(x),
        x,
        y,
        vectors=(y,),
    )
    so_far, so_far0 = sp.MatrixSymbol("G", p, 1), sp.MatrixSymbol("G_0", p, 1)
    s, s0 = sp.MatrixSymbol("s", size, 1), sp.MatrixSymbol("s_0", size, 1)
    z, v = sp.MatrixSymbol("Z", p, size), sp.MatrixSymbol("v", size, size)
    moment = sp.MatrixSymbol("A", p, p)
    mean = rules.mean_product(
        so_far + z * s, so_far0 + z * s0, {(so_far, so_far0): moment, (s, s0): v}
    )
    label = rf"Each further {unit} adds the stated term to $A = n V_{{n,\eta}}$"
    rule = "Independent terms with mean 0 are uncorrelated, and induction on $n$ does the rest."
    yield rules.by_rule(identical(label, mean, moment + stated(z, v)), rule)


def regression(run: Run, cross: bool) -> Iterator[Finding]:
    square = sp.MatrixSymbol("w", 1, 1)
    yield from _adds_one_term(
        "observation", sp.S.One, lambda z, v: z * (v if cross else square) * z.T
    )
    design, products = run.once(_regression_products)
    v = float((cross_information if cross else score_second_moment)(laws.e5(), laws.e4(), 10))
    label = "Simulated entries agree, for truth E5, model E4 and $n = 12$"
    found = mean_is(label, products, v * design.ravel(), names=ENTRIES, resolution=0.05)
    errors = 2 * products.std(axis=0) / np.sqrt(len(products))
    series = [
        Series("simulated", design.ravel(), products.mean(axis=0), "points", errors),
        Series(f"slope {v:.4f}", [0, design.max()], [0, v * design.max()], "reference"),
    ]
    caption = "The truth is E5 and the model is E4, in a straight-line regression with 12 rows."
    plot = Plot("Vₙ against Zₙ", "entry of Zₙ", "entry of Vₙ", series, caption=caption)
    yield replace(found, exhibits=[plot, *found.exhibits]).as_illustration()


def _regression_products(run: Run) -> tuple[np.ndarray, np.ndarray]:
    """A design's Z_n, and draws of the product in (3.16) for the truth E5 and the model E4."""
    design = np.c_[np.ones(12), np.linspace(-1, 2, 12)]
    errors = laws.e5().draw(run.rng(), (20_000, len(design)))
    sums = (law.score(errors) @ design for law in (laws.e4(), laws.e5()))
    products = np.einsum("ra,rb->rab", *sums).reshape(len(errors), -1)
    return design.T @ design / len(design), products / len(design)


def clusters(run: Run, stated: Term) -> Iterator[Finding]:
    return _adds_one_term("cluster, of any size,", m, stated)


def positive_definite(run: Run, share: float = 1) -> Iterator[Finding]:
    plane = even_grid(12, 0.4).plane()

    def sides(errors: Pairs, intercept: float) -> tuple[float, float]:
        law = Cluster(errors, intercept)
        score = law.log_derivatives(plane.nodes)[0]
        v = (score.T * plane.weights * np.exp(law.log_pdf(plane.nodes))) @ score
        variance = errors.weights @ (errors.locations**2 + errors.scales**2)
        return share / (variance + 2 * intercept**2), np.linalg.eigvalsh(v)[0]

    label = f"In the box with {BOX}, the least eigenvalue is at least its bound"
    domain: Domain = {"errors": BOX, "intercept": Between(0, BOX.location_bound)}
    yield no_counterexample(label, sides, domain, run.rng(), tries=48, tolerance=1e-5)


CLAIMS = tuple(claims())
