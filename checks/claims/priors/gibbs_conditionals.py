"""The conjugate steps of the Gibbs sampler."""

from collections.abc import Iterator
from functools import partial

import sympy as sp

from symbvm.checks.engine.claim import Claim, Erratum, Run, Variant
from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.evidence.identity import forms_identical, identical

GROUPS = (0, 0, 1)
SIZES = (
    "The terms that hold the parameter are compared at every size. The whole joint density is "
    "also written out, for two coefficients and groups of sizes 2 and 1."
)


def log_normal(centred: sp.Matrix, variance: sp.Expr) -> sp.Expr:
    return -(len(centred) * sp.log(variance) + centred.dot(centred) / variance) / 2


def log_inverse_gamma(at: sp.Symbol, shape: sp.Expr, scale: sp.Expr) -> sp.Expr:
    return -(shape + 1) * sp.log(at) - scale / at


class Model:
    """The symbols of model (4.1). Its variances are σ², σ_b² and τ0²."""

    def __init__(self) -> None:
        rows, groups = len(GROUPS), max(GROUPS) + 1
        self.x = sp.Matrix(rows, 2, sp.symbols(f"X:{rows}:2", real=True))
        self.y, self.z, self.beta, self.b = (
            sp.Matrix(sp.symbols(f"{name}:{size}", real=True))
            for name, size in (("Y", rows), ("z", rows), ("beta", 2), ("b", groups))
        )
        self.membership = sp.Matrix(rows, groups, lambda row, group: int(GROUPS[row] == group))
        self.kernel, self.between, self.prior = sp.symbols("sigma2 sigma2_b tau2", positive=True)
        self.kernel_prior = sp.symbols("alpha_0 lambda_0", positive=True)
        self.between_prior = sp.symbols("alpha_1 lambda_1", positive=True)
        self.residuals = self.y - self.x * self.beta - self.membership * self.b - self.z

    def log_joint(self) -> sp.Expr:
        """Up to the prior of z, which holds none of the parameters drawn here."""
        return (
            log_normal(self.residuals, self.kernel)
            + log_normal(self.b, self.between)
            + log_normal(self.beta, self.prior)
            + log_inverse_gamma(self.kernel, *self.kernel_prior)
            + log_inverse_gamma(self.between, *self.between_prior)
        )


def normal_steps_at_every_size() -> Iterator[Finding]:
    """Minus twice the log densities, with r = Y - z - b and e = Y - Xβ - z."""
    rows, p, m = sp.symbols("N p m", integer=True, positive=True)
    kernel, between, prior = sp.symbols("sigma2 sigma2_b tau2", positive=True)
    x, r, beta = (sp.MatrixSymbol(*s) for s in (("X", rows, p), ("r", rows, 1), ("beta", p, 1)))
    inverted = kernel * sp.Identity(p) + prior * x.T * x
    yield forms_identical(
        r"Step (i), for any design: the exponent is that of $N(\mu_n, \Sigma_n)$, up to a constant",
        prior * ((r - x * beta).T * (r - x * beta) - r.T * r) + kernel * beta.T * beta,
        beta.T * inverted * beta - 2 * prior * beta.T * x.T * r,
    )
    b, total = sp.symbols("b S", real=True)
    gain = between / (kernel + m * between)
    yield identical(
        "Step (iii), for a group of any size $m$ whose residuals sum to $S$",
        (m * b**2 - 2 * b * total) / kernel + b**2 / between,
        ((b - gain * total) ** 2 - (gain * total) ** 2) / (kernel * gain),
    )


def normal_steps(run: Run, subtract_z: bool = True) -> Iterator[Finding]:
    """A density is N(μ, Σ) exactly when the gradient of its log is Σ⁻¹(μ - point)."""
    m = Model()
    y = m.y - m.z if subtract_z else m.y
    gradient = sp.Matrix([m.log_joint()]).jacobian
    # Both printed moments hold the inverse of this matrix, which cancels in Σ⁻¹μ.
    inverted = m.kernel * sp.eye(2) + m.prior * m.x.T * m.x
    yield identical(
        r"Step (i): the log joint density's gradient in $\beta$ is that of $N(\mu_n, \Sigma_n)$",
        gradient(m.beta).T,
        (m.prior * m.x.T * (y - m.membership * m.b) - inverted * m.beta) / (m.prior * m.kernel),
    )
    sums, slopes = m.membership.T * (y - m.x * m.beta), []
    for group, total in enumerate(sums):
        gain = m.between / (m.kernel + GROUPS.count(group) * m.between)
        slopes.append((gain * total - m.b[group]) / (m.kernel * gain))
    yield identical(
        "Step (iii): its gradient in each $b_i$ is that of the stated normal law",
        gradient(m.b).T,
        sp.Matrix(slopes),
    )
    yield from normal_steps_at_every_size()


def variance_steps(
    run: Run, rows: int = len(GROUPS), half: sp.Rational = sp.S.Half
) -> Iterator[Finding]:
    m = Model()
    steps = (
        ("(ii)", m.kernel, m.kernel_prior, rows, m.residuals),
        ("(iv)", m.between, m.between_prior, len(m.b), m.b),
    )
    for step, variance, (shape, scale), count, centred in steps:
        stated = log_inverse_gamma(
            variance, shape + sp.Rational(count, 2), scale + half * centred.dot(centred)
        )
        yield identical(
            f"Step {step}: the joint density over the stated one is free of the variance",
            m.log_joint().diff(variance),
            stated.diff(variance),
        )
    v, count, squares, shape, scale = sp.symbols("v N Q alpha lambda", positive=True)
    yield identical(
        "Both steps, for any number $N$ of centred normal terms with sum of squares $Q$",
        log_inverse_gamma(v, shape, scale) - (count * sp.log(v) + squares / v) / 2,
        log_inverse_gamma(v, shape + count / 2, scale + half * squares),
    )


NORMAL_STEPS = Claim(
    id="T-sec-4.1-i",
    covers=("T-sec-4.1-iii",),
    title="The normal conditionals of the coefficients and the intercepts",
    source="Thesis, section 4.1, steps (i) and (iii)",
    statement=r"Given the rest, $\beta$ is normal with mean "
    r"$\mu_n = \tau_0^2 A^{-1} \sum_{i,j} (Y_{ij} - z_{ij} - b_i) X_{ij}$ and covariance "
    r"$\Sigma_n = \tau_0^2 \sigma^2 A^{-1}$, where "
    r"$A = \sigma^2 I + \tau_0^2 \sum_{i,j} X_{ij} X_{ij}^T$. Each $b_i$ is normal with mean "
    r"$g_i \sum_j (Y_{ij} - \beta^T X_{ij} - z_{ij})$ and variance $\sigma^2 g_i$, where "
    r"$g_i = \sigma_b^2 / (\sigma^2 + m_i \sigma_b^2)$.",
    hypotheses=(
        r"Model (4.1), with $\beta \sim N(0, \tau_0^2 I)$ and $b_i \sim N(0, \sigma_b^2)$",
    ),
    expected=Verdict.PROVED,
    check=normal_steps,
    controls=(Variant("The means leave out $z_{ij}$.", partial(normal_steps, subtract_z=False)),),
    note=SIZES,
)

VARIANCE_STEPS = Claim(
    id="T-sec-4.1-ii",
    covers=("T-sec-4.1-iv",),
    title="The inverse gamma conditionals of the variances",
    source="Thesis, section 4.1, steps (ii) and (iv)",
    statement=r"Given the rest, $\sigma^2 \sim IG(\alpha_0 + \frac{1}{2} \sum_i m_i, \lambda_0 + "
    r"\frac{1}{2} \sum_{i,j} (Y_{ij} - \beta^T X_{ij} - z_{ij} - b_i)^2)$ and "
    r"$\sigma_b^2 \sim IG(\alpha_1 + n/2, \lambda_1 + \frac{1}{2} \sum_i b_i^2)$.",
    hypotheses=(
        r"Model (4.1), with $\sigma^2 \sim IG(\alpha_0, \lambda_0)$ and "
        r"$\sigma_b^2 \sim IG(\alpha_1, \lambda_1)$",
    ),
    expected=Verdict.PROVED,
    check=variance_steps,
    controls=(
        Variant(
            r"The shape for $\sigma^2$ counts groups instead of rows.",
            partial(variance_steps, rows=max(GROUPS) + 1),
        ),
        Variant("The sums of squares are not halved.", partial(variance_steps, half=sp.S.One)),
    ),
    note=SIZES + r" The text puts its prior on $\sigma_b$: see erratum-X18.",
)


def _step_iv_follows(run: Run, prior_is_on_variance: bool) -> Iterator[Finding]:
    """Two densities of v = σ_b² are the same if their logarithms have the same derivative."""
    v, alpha, scale, n, squares = sp.symbols("v alpha lambda n S", positive=True)
    carrier = v if prior_is_on_variance else sp.sqrt(v)
    prior = log_inverse_gamma(carrier, alpha, scale) + sp.log(carrier.diff(v))
    likelihood = -n / 2 * sp.log(v) - squares / (2 * v)
    step_iv = log_inverse_gamma(v, alpha + n / 2, scale + squares / 2)
    yield identical(
        r"The conditional log-density of $v = \sigma_b^2$ has the slope of that in step (iv)",
        (prior + likelihood).diff(v),
        step_iv.diff(v),
        example={v: 4, alpha: 1, scale: 1, n: 27, squares: 80},
    )


X18 = Claim(
    id="erratum-X18",
    title="The priors of the numerical study: a missing square, and missing values",
    source="Thesis, section 4.1",
    statement=(
        r"With an $IG(\alpha_1, \lambda_1)$ prior for $\sigma_b$, step (iv) holds: given $b$, "
        r"$\sigma_b^2 \sim IG(\alpha_1 + n/2, \lambda_1 + S/2)$, where $S = \sum_i b_i^2$."
    ),
    expected=Verdict.REFUTED,
    check=partial(_step_iv_follows, prior_is_on_variance=False),
    erratum=Erratum(
        correction=Variant(
            r"That is the conditional law when the prior is for $\sigma_b^2$.",
            partial(_step_iv_follows, prior_is_on_variance=True),
        ),
        consequence="slip",
        effect=r"No result is touched. Our samplers put the prior on $\sigma_b^2$.",
        may_be_ocr=True,
    ),
    note=(
        "The greater obstacle to repeating Table 4.2 is that no constant of any prior is given. "
        "That is an omission, which no computation can refute, and this verdict does not concern "
        "it. T-table-4.2 shows how far the mixture's posterior moves with those constants."
    ),
)
