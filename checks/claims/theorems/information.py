"""Efficient information."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import sympy as sp

from symbvm.checks.engine.claim import Claim, Erratum, Run, Variant
from symbvm.checks.engine.findings import Finding, Method, Verdict
from symbvm.checks.evidence.distribution import mean_is
from symbvm.checks.evidence.identity import enclosures_agree, identical, values_agree
from symbvm.checks.instances import laws
from symbvm.checks.instances.box import Cluster, Pairs
from symbvm.checks.instances.log_ratio import (
    curvature,
    enclosed_derivative,
    enclosed_squared_score,
    parabola_plot,
)
from symbvm.checks.instances.normal_limit import cluster_scores
from symbvm.exhibits import Plot, Series
from symbvm.symbolic import Mixture, cluster_information, cross_information, score_second_moment
from symbvm.symbolic.balls import Ball
from symbvm.symbolic.integration.grids import even_grid

x, y, t, h, total = sp.symbols("x y t h S", real=True)
sigma, sigma0, tau, n, m = sp.symbols("sigma sigma_0 tau n m", positive=True)

_DEGREE = 10
_SYMMETRIC, _CENTRED, _FREE = "symmetric errors", "errors with mean 0", "any errors"
_ENTRIES = ("(1, 1)", "(1, 2)", "(2, 1)", "(2, 2)")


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
    weights = plane.weights * np.exp(law.log_density(plane.nodes))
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
    tangents = np.prod(np.tanh(points / 5)[:, None, :] ** powers[allowed], axis=-1)
    # Tangents are made orthogonal to these: the mass stays 1, and perhaps the mean stays 0.
    fixed = np.c_[np.ones(len(points)), points][:, : 1 + dimension * (model == _CENTRED)]
    root = np.sqrt(weights)
    basis = np.linalg.qr(root[:, None] * np.c_[fixed, tangents])[0][:, fixed.shape[1] :]
    lost = np.bincount(degrees[allowed], ((root * score) @ basis) ** 2, _DEGREE + 1)
    return weights @ score**2 - np.cumsum(lost)


def _adaptive(run: Run, path: Callable[..., sp.Expr], model: str) -> Iterator[Finding]:
    for dimension, point in ((1, (x,)), (2, (x, y))):
        density = path(*point)
        product = density.diff(x) * density.diff(t) / density
        mirrored = product.subs({u: -u for u in point}, simultaneous=True)
        yield identical(
            f"The score times a nuisance score times the density is odd, for $m = {dimension}$",
            product + mirrored,
            0,
            example={t: 0},
        )
        left = {
            name: run.once(_information_left, dimension, name)
            for name in (_SYMMETRIC, _CENTRED, _FREE)
        }
        series = [Series(name, np.arange(_DEGREE + 1), values) for name, values in left.items()]
        law = "E5" if dimension == 1 else "a cluster of two"
        plot = Plot(
            f"Information left for the location: {law}",
            "degree of the nuisance basis",
            "information",
            series,
        )
        label = f"Projection on the tangents of {model} leaves all of the information: {law}"
        # The grid is symmetric, so orthogonality is exact on it but for rounding.
        found = values_agree(label, left[model][-1], left[model][0], error=1e-12, exhibits=[plot])
        yield found.as_illustration()


def _symmetric_path(*point: sp.Symbol) -> sp.Expr:
    half = sp.Function("q")
    return half(*point, t) + half(*(-u for u in point), t)


def _skewing_path(*point: sp.Symbol) -> sp.Expr:
    """A normal mixture with mean 0 for every t, which is symmetric at t = 0 alone."""
    atoms = [(1 + t, t - 1), (1 - t, 1 + t)]
    return sum(w * sp.exp(-sum((u - z) ** 2 for u in point) / 2) for w, z in atoms)


ADAPTIVE = Claim(
    id="T-sec-2.1-adaptive",
    title="Not knowing a symmetric error law costs no information",
    source="Thesis, section 2.1, applied to the models of section 3.2",
    statement=(
        r"In the model $X = \theta + \epsilon$ with symmetric errors, the score for $\theta$ is "
        r"orthogonal in $L_2(P_{\theta_0,\eta_0})$ to every score for $\eta$. The model is "
        r"adaptive: the efficient information is the information with $\eta_0$ known."
    ),
    hypotheses=(
        r"$p_\eta(x) = p_\eta(-x)$ along every path, and the scores are square-integrable.",
    ),
    expected=Verdict.PROVED,
    check=partial(_adaptive, path=_symmetric_path, model=_SYMMETRIC),
    controls=(
        Variant(
            "The same when the errors need only have mean 0. The truth is still symmetric, but "
            "skewed tangents take the information down towards that of the sample mean.",
            partial(_adaptive, path=_skewing_path, model=_CENTRED),
        ),
    ),
    note=(
        "The algebra is for any smooth path of symmetric densities. Further coordinates are only "
        "reflected, so the second stands for them all. Taken as known: an odd, integrable function "
        "has integral 0, and orthogonality passes to the closed span of these scores. The thesis "
        "defines adaptiveness in section 2.1, and says in Chapter 5 that its models have it."
    ),
)


def _adds_one_term(size: int, stated: Callable[[sp.Matrix], sp.Matrix]) -> Finding:
    """The step of an induction on n, for any one entry (a, b) of n V_n.

    The score sums so far, G_a and G0_b, have mean 0 and cross moment A. The next unit is
    independent of them, with scores s and s0 of mean 0 and cross moment v.
    """
    z_a, z_b, s, s0 = (sp.Matrix(sp.symbols(f"{name}:{size}")) for name in ("a", "b", "s", "r"))
    so_far, so_far0, moment = sp.symbols("G G_0 A")
    v = sp.Matrix(size, size, lambda j, k: sp.Symbol(f"v_{j + 1}{k + 1}"))
    means = {so_far * so_far0: moment} | {s[j] * s0[k]: v[j, k] for j, k in np.ndindex(size, size)}
    random = (so_far, so_far0, *s, *s0)
    product = sp.Poly((so_far + z_a.dot(s)) * (so_far0 + z_b.dot(s0)), *random)
    # Any other monomial is a product of two independent variables with mean 0.
    mean = sum(
        c * means.get(sp.Monomial(powers, random).as_expr(), 0) for powers, c in product.terms()
    )
    unit = "observation" if size == 1 else f"cluster of {size}"
    label = f"Each further {unit} adds the stated term to every entry of $n V_{{n,\\eta}}$"
    return identical(label, mean, moment + z_a.dot(stated(v) * z_b))


def _outer_products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("ra,rb->rab", first, second).reshape(len(first), -1)


def _regression_products(run: Run) -> tuple[np.ndarray, np.ndarray]:
    """A design's Z_n, and draws of the product in (3.16) for the truth E5 and the model E4."""
    design = np.c_[np.ones(12), np.linspace(-1, 2, 12)]
    errors = laws.e5().draw(run.rng(), (40_000, len(design)))
    sums = (law.score(errors) @ design for law in (laws.e4(), laws.e5()))
    return design.T @ design / len(design), _outer_products(*sums) / len(design)


def _regression(run: Run, cross: bool) -> Iterator[Finding]:
    yield _adds_one_term(1, lambda v: v if cross else sp.Matrix([sp.Symbol("E[s^2]")]))
    design, products = run.once(_regression_products)
    v = float((cross_information if cross else score_second_moment)(laws.e5(), laws.e4(), 10))
    stated = v * design.ravel()
    found = mean_is(
        "The entries, simulated: truth E5, model E4, $n = 12$", products, stated, names=_ENTRIES
    )
    errors = 2 * products.std(axis=0) / np.sqrt(len(products))
    series = [
        Series("simulated", design.ravel(), products.mean(axis=0), "points", errors),
        Series(f"slope {v:.4f}", [0, design.max()], [0, v * design.max()], "reference"),
    ]
    plot = Plot("The entries of Vₙ against those of Zₙ", "entry of Zₙ", "entry of Vₙ", series)
    yield replace(found, exhibits=[plot, *found.exhibits]).as_illustration()


REGRESSION = Claim(
    id="P-eq-3.16",
    title="In regression, the curvature is V times the design matrix",
    source="Paper, equation (3.16)",
    statement=(
        r"$V_{n,\eta} = n^{-1} P_0^{(n)}[\dot\ell_{\theta_0,\eta}^{(n)} "
        r"\dot\ell_{\theta_0,\eta_0}^{(n)T}]$ equals $v_\eta \mathbf{Z}_n$, where "
        r"$v_\eta = P_{\eta_0}[s_\eta s_{\eta_0}]$ and $\mathbf{Z}_n = n^{-1} \sum_i Z_i Z_i^T$."
    ),
    hypotheses=(
        "The errors are independent, the covariates are fixed, and the scores have mean 0.",
    ),
    rests_on=("T-eq-3.5",),
    expected=Verdict.PROVED,
    check=partial(_regression, cross=True),
    controls=(
        Variant(
            r"The same with $P_{\eta_0}[s_\eta^2]$ for $v_\eta$.", partial(_regression, cross=False)
        ),
    ),
    note="The algebra is the step of an induction on $n$, entry by entry: it holds at every size.",
)


def _lan_remainder(
    run: Run, partner: sp.Symbol, enclosed: Callable[..., Ball]
) -> Iterator[Finding]:
    """`partner` is the scale whose score multiplies the model's in V."""
    shift = h / sp.sqrt(n)
    one_term = sp.expand((x**2 - (x - shift) ** 2) / (2 * sigma**2))
    log_ratio = one_term.coeff(x) * total + n * one_term.subs(x, 0)
    v = sigma0**2 / (sigma**2 * partner**2)
    yield identical(
        r"The remainder in (2.2) is 0, for the truth $N(0, \sigma_0^2)$ "
        r"and the model $N(\theta, \sigma^2)$",
        sp.expand(log_ratio - shift * total / sigma**2 + v * h**2 / 2),
        0,
        example={sigma0: 1, sigma: 2, h: 1} if partner is sigma else None,
    )
    truth, model = laws.e5(), laws.e4()
    yield enclosures_agree(
        "It is the curvature of the expected log ratio: truth E5, model E4",
        enclosed(truth, model, 12),
        -enclosed_derivative(truth, model, 2),
        exhibits=[parabola_plot(truth, model)],
    )


X4 = Claim(
    id="erratum-X4",
    title="The curvature is written as the variance of the model's score",
    source="Paper, section 2.1",
    statement=(
        r"In models with symmetric error, the expansion (2.2) holds with $g_{n,\eta} = "
        r"\sum_i \dot\ell_{\theta_0,\eta}(X_i)$ and $V_{n,\eta} = n^{-1} "
        r"P_0^{(n)}[g_{n,\eta} g_{n,\eta}^T]$, for each fixed $\eta$."
    ),
    expected=Verdict.REFUTED,
    check=partial(_lan_remainder, partner=sigma, enclosed=enclosed_squared_score),
    erratum=Erratum(
        Variant(
            r"It holds with the cross moment $V_{n,\eta} = n^{-1} P_0^{(n)}[g_{n,\eta} "
            r"g_{n,\eta_0}^T]$ of (3.16).",
            partial(_lan_remainder, partner=sigma0, enclosed=curvature),
        ),
        consequence="slip",
        effect=(
            "None. The theorems use (3.16), and the two matrices have the same limit on sets "
            r"$\mathcal{H}_n$ that shrink to $\eta_0$."
        ),
    ),
    note=(
        r"The text motivates the expansion at a fixed $\eta$, and then states it on suitably "
        r"chosen sets $\mathcal{H}_n$. Only the first reading is refuted: on sets that shrink to "
        r"$\eta_0$, the printed matrix serves as well as (3.16)."
    ),
)


def _normal_cluster() -> Iterator[Finding]:
    """Matrices aI + bJ multiply as polynomials in J, the matrix of ones, with J² = mJ."""
    ones = sp.Symbol("J")
    covariance = sigma**2 + tau**2 * ones
    stated = (1 - tau**2 * ones / (sigma**2 + m * tau**2)) / sigma**2
    product = sp.rem(sp.expand(stated * covariance), ones**2 - m * ones, ones)
    yield identical(
        r"For normal errors and any $m$, the inverse covariance is "
        r"$v = (I - \tau^2 J / (\sigma^2 + m\tau^2)) / \sigma^2$",
        product,
        1,
    )
    least = stated.subs(ones, m)
    yield identical(
        "Its eigenvalues are $1/\\sigma^2$ and $1/(\\sigma^2 + m\\tau^2)$",
        least,
        1 / (sigma**2 + m * tau**2),
    )


def _eigenvalues(law: Mixture, size: int) -> tuple[Ball, Ball]:
    """Of v: for a contrast within the cluster, and for the cluster's mean."""
    v = cluster_information(law, size, 1, digits=6)
    return v.diagonal.ball - v.off_diagonal.ball, v.diagonal.ball + (size - 1) * v.off_diagonal.ball


def _positive_definite() -> Iterator[Finding]:
    for law in (laws.e4(), laws.e5()):
        sizes = [2, 3, 4, 5]
        within, between = zip(*(_eigenvalues(law, size) for size in sizes), strict=True)
        series = [
            Series("a contrast within the cluster", sizes, list(map(float, within)), "points"),
            Series("the cluster's mean", sizes, list(map(float, between)), "points"),
            Series("I, without an intercept", [2, 5], [float(law.information(6))] * 2, "reference"),
        ]
        plot = Plot(
            f"Eigenvalues of v: errors {law.name}, intercept N(0, 1)",
            "cluster size m",
            "eigenvalue",
            series,
        )
        least = min(*within, *between, key=float)
        label = f"$v$ is positive definite for $m$ = 2 to 5: errors {law.name}"
        detail = f"The least eigenvalue is {least.str(6)}."
        yield Finding(
            label,
            all(value > 0 for value in (*within, *between)),
            Method.NUMERIC,
            detail,
            exhibits=[plot],
        )


_DESIGNS = np.array([[[1, -1], [1, 1]], [[1, 0.5], [1, 2]]])  # (cluster, observation, covariate)


def _cluster_products(run: Run) -> np.ndarray:
    """Draws of the product in (3.16), for two clusters of two with errors from E5."""
    rng, law, replications = run.rng(), laws.e5(), 20_000
    responses = law.draw(rng, (replications, 2, 2)) + rng.normal(size=(replications, 2, 1))
    # The score comes from a Gauss-Hermite rule in b, which `cluster_information` does not use.
    nodes, weights = np.polynomial.hermite_e.hermegauss(12)
    scores = cluster_scores(law, responses, nodes, np.log(weights))
    sums = np.einsum("ija,rij->ra", _DESIGNS, scores)
    return _outer_products(sums, sums) / len(_DESIGNS)


def _averages(run: Run, clustered: bool) -> Iterator[Finding]:
    for size in (2, 5):
        yield _adds_one_term(size, lambda v: v if clustered else sp.Symbol("I") * sp.eye(v.rows))
    v = np.array(cluster_information(laws.e5(), 2, int(clustered), digits=6).value.tolist(), float)
    stated = np.einsum("ija,jk,ikb->ab", _DESIGNS, v, _DESIGNS) / len(_DESIGNS)
    label = "The entries, simulated: errors E5, two clusters of two"
    yield mean_is(label, run.once(_cluster_products), stated.ravel(), names=_ENTRIES)


def _random_intercept(run: Run) -> Iterator[Finding]:
    yield from _averages(run, clustered=True)
    yield from _normal_cluster()
    yield from _positive_definite()


RANDOM_INTERCEPT = Claim(
    id="T-eq-3.43",
    title="With a random intercept, the curvature averages over clusters",
    source="Thesis, equation (3.43); paper, equation (4.23)",
    statement=(
        r"$V_{n,\eta} = n^{-1} \sum_i Z_i v_\eta Z_i^T$, where $v_\eta = P_{\eta_0}[\nabla "
        r"\ell_\eta \nabla \ell_{\eta_0}^T]$ for the density of one cluster; and $v_{\eta_0}$ is "
        "positive definite."
    ),
    hypotheses=(
        "The clusters are independent, the covariates are fixed, and the scores have mean 0.",
    ),
    covers=("P-eq-4.23",),
    rests_on=("P-sec-4.1-score", "T-eq-3.5"),
    expected=Verdict.SUPPORTED,
    check=_random_intercept,
    controls=(
        Variant(
            "The same with the errors' information times the identity for $v$, as if the "
            "intercepts were known.",
            partial(_averages, clustered=False),
        ),
    ),
    note=(
        r"The thesis writes $X_i^T$ for $Z_i$. The algebra lets each cluster have its own $v$, as "
        "(4.23) does. The numbers use the normal intercept of the simulations; the theorems assume "
        "a bounded one."
    ),
)
