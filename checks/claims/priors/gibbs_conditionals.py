"""The conjugate steps of the Gibbs sampler."""

from collections.abc import Iterator
from functools import partial

import sympy as sp

from symbvm.checks.engine.claim import Claim, Covered, Erratum, Run, Variant
from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.evidence.identity import identical

GROUPS = (0, 0, 1)  # of the rows of the small model
SIZES = (
    "The terms of the joint density that hold the parameter are compared at every size. As a "
    "second witness, the whole joint density is written out for two coefficients and two groups."
)
MODEL = (
    r"Model (4.1): $Y_{ij} \sim N(\beta^T X_{ij} + b_i + z_{ij}, \sigma^2)$ in $n$ groups of sizes "
    r"$m_i$, with $\beta \sim N(0, \tau_0^2 I)$ and $b_i \sim N(0, \sigma_b^2)$"
)


def claims() -> Iterator[Claim]:
    yield Claim(
        id="T-sec-4.1-i",
        scope="whole",
        title="The normal conditional of the coefficients",
        source="Thesis, section 4.1, step (i)",
        statement=r"Given the rest, $\beta$ is normal with mean $\mu_n = \tau_0^2 A^{-1} "
        r"\sum_{i,j} (Y_{ij} - z_{ij} - b_i) X_{ij}$ and covariance $\Sigma_n = \tau_0^2 \sigma^2 "
        r"A^{-1}$, where $A = \sigma^2 I + \tau_0^2 \sum_{i,j} X_{ij} X_{ij}^T$.",
        hypotheses=(MODEL,),
        expected=Verdict.PROVED,
        check=_step_i,
        controls=(Variant("The mean leaves out $z_{ij}$.", partial(_step_i, subtract_z=False)),),
        note=SIZES,
    )
    yield Claim(
        id="T-sec-4.1-ii",
        formerly=("T-sec-4.1-iv",),
        scope="whole",
        covers={
            "T-sec-4.1-iv-corrected": Covered(
                "corrected", r"With the prior on $\sigma_b^2$, as in erratum-X18."
            )
        },
        title="The inverse gamma conditionals of the variances",
        source="Thesis, section 4.1, steps (ii) and (iv)",
        statement=r"Given the rest, $\sigma^2 \sim IG(\alpha_0 + \frac{1}{2} \sum_i m_i, \lambda_0 "
        r"+ \frac{1}{2} \sum_{i,j} (Y_{ij} - \beta^T X_{ij} - z_{ij} - b_i)^2)$ and "
        r"$\sigma_b^2 \sim IG(\alpha_1 + n/2, \lambda_1 + \frac{1}{2} \sum_i b_i^2)$.",
        hypotheses=(
            MODEL,
            r"The inverse gamma priors $\sigma^2 \sim IG(\alpha_0, \lambda_0)$ and "
            r"$\sigma_b^2 \sim IG(\alpha_1, \lambda_1)$",
        ),
        expected=Verdict.PROVED,
        check=_variance_steps,
        controls=(
            Variant("Each shape counts one term too few.", partial(_variance_steps, lost_terms=1)),
        ),
        note=SIZES,
    )
    yield Claim(
        id="T-sec-4.1-iii",
        scope="whole",
        title="The normal conditional of each random intercept",
        source="Thesis, section 4.1, step (iii)",
        statement=r"Given the rest, $b_i$ is normal with mean "
        r"$g_i \sum_j (Y_{ij} - \beta^T X_{ij} - z_{ij})$ and variance $\sigma^2 g_i$, where "
        r"$g_i = \sigma_b^2 / (\sigma^2 + m_i \sigma_b^2)$.",
        hypotheses=(MODEL,),
        expected=Verdict.PROVED,
        check=_step_iii,
        controls=(Variant("$g_i$ has $m_i - 1$ for $m_i$.", partial(_step_iii, lost_terms=1)),),
        note=SIZES,
    )
    yield Claim(
        id="T-sec-4.1-v-atoms",
        scope="whole",
        title="The normal conditional of each class's location",
        source="Thesis, section 4.1, the last display of step (v)",
        statement=r"Given the rest, the location $\vartheta_c$ of a class of $n_c$ points is "
        r"normal with mean $g_c \sum_{c_{ij} = c} s_{ij} e_{ij}$ and variance $\sigma^2 g_c$, "
        r"where $g_c = \tau_1^2 / (n_c \tau_1^2 + \sigma^2)$.",
        hypotheses=(
            r"A residual $e_{ij}$ of class $c$ is $N(s_{ij} \vartheta_c, \sigma^2)$, where "
            r"$s_{ij} = \pm 1$ is its sign, and $\vartheta_c \sim N(0, \tau_1^2)$",
        ),
        expected=Verdict.PROVED,
        check=_atom_step,
        controls=(Variant("$g_c$ has $n_c - 1$ for $n_c$.", partial(_atom_step, lost_terms=1)),),
        note="The step's weights for the classes are wrong, and this display does not use them: "
        "see erratum-X16. Its case $n_c = 1$ is the printed law of a new class's location.",
    )
    yield Claim(
        id="erratum-X18",
        scope="whole",
        covers={"T-sec-4.1-iv": Covered("whole", "With the prior as our copy prints it.")},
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
            "The greater obstacle to repeating Table 4.2 is that no constant of any prior is "
            "given. That is an omission, which no computation can refute, and this verdict does "
            "not concern it. T-table-4.2 shows how far the mixture's posterior moves with those "
            "constants."
        ),
    )


def log_normal(centred: sp.Matrix, variance: sp.Expr) -> sp.Expr:
    return -(len(centred) * sp.log(variance) + centred.dot(centred) / variance) / 2


def log_inverse_gamma(at: sp.Symbol, shape: sp.Expr, scale: sp.Expr) -> sp.Expr:
    return -(shape + 1) * sp.log(at) - scale / at


class SymbolicModel:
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


def _stated_coefficients(
    x: sp.MatrixExpr, response: sp.MatrixExpr, kernel: sp.Expr, prior: sp.Expr
) -> tuple[sp.MatrixExpr, sp.MatrixExpr]:
    """Σ⁻¹ and Σ⁻¹μ of step (i). Both μ and Σ hold the inverse of A, which cancels."""
    mean_times_a, covariance_times_a = prior * x.T * response, prior * kernel
    a = kernel * sp.Identity(x.cols) + prior * x.T * x
    return a / covariance_times_a, mean_times_a / covariance_times_a


def _step_i(run: Run, subtract_z: bool = True) -> Iterator[Finding]:
    rows, p = sp.symbols("N p", integer=True, positive=True)
    m = SymbolicModel()
    x, beta = sp.MatrixSymbol("X", rows, p), sp.MatrixSymbol("beta", p, 1)
    y, z = (sp.MatrixSymbol(name, rows, 1) for name in "rz")  # r = Y - b
    precision, pull = _stated_coefficients(x, y - z if subtract_z else y, m.kernel, m.prior)
    misfit = (y - z - x * beta).T * (y - z - x * beta) - (y - z).T * (y - z)
    yield identical(
        r"For any design, the exponent of the joint density is that of $N(\mu_n, \Sigma_n)$, up to "
        r"terms without $\beta$",
        misfit / m.kernel + beta.T * beta / m.prior,
        beta.T * precision * beta - 2 * beta.T * pull,
    )
    response = m.y - m.membership * m.b - (m.z if subtract_z else 0 * m.z)
    precision, pull = _stated_coefficients(m.x, response, m.kernel, m.prior)
    yield identical(
        r"In the small model, the log joint density has the gradient $\Sigma_n^{-1}(\mu_n - "
        r"\beta)$",
        sp.Matrix([m.log_joint()]).jacobian(m.beta).T,
        sp.Matrix(pull) - sp.Matrix(precision) * m.beta,
    )


def _stated_shift(
    shift: sp.Expr, total: sp.Expr, count: sp.Expr, kernel: sp.Expr, prior: sp.Expr
) -> sp.Expr:
    """The log density that step (iii) states for an intercept, and step (v) for a location."""
    gain = prior / (kernel + count * prior)
    return log_normal(sp.Matrix([shift - gain * total]), kernel * gain)


def _shift_at_every_size(label: str, shift: sp.Symbol, lost_terms: int) -> Finding:
    """Two densities are the same if their logarithms have the same derivative."""
    count, squares, kernel, prior = sp.symbols("m Q sigma2 tau2", positive=True)
    total = sp.Symbol("S", real=True)
    log_joint = -((squares - 2 * shift * total + count * shift**2) / kernel + shift**2 / prior) / 2
    stated = _stated_shift(shift, total, count - lost_terms, kernel, prior)
    return identical(label, log_joint.diff(shift), stated.diff(shift))


def _step_iii(run: Run, lost_terms: int = 0) -> Iterator[Finding]:
    yield _shift_at_every_size(
        "For a group of any size $m$ whose residuals sum to $S$, the log joint density has the "
        "stated slope in $b_i$",
        sp.Symbol("b", real=True),
        lost_terms,
    )
    m = SymbolicModel()
    totals = m.membership.T * (m.y - m.z - m.x * m.beta)
    stated = sum(
        _stated_shift(m.b[group], total, GROUPS.count(group) - lost_terms, m.kernel, m.between)
        for group, total in enumerate(totals)
    )
    slopes = (sp.Matrix([each]).jacobian(m.b) for each in (m.log_joint(), stated))
    yield identical("In the small model, so has the whole joint density", *slopes)


def _atom_step(run: Run, lost_terms: int = 0) -> Iterator[Finding]:
    atom, residual = sp.symbols("vartheta e", real=True)
    yield identical(
        r"With either sign, $(e - s\vartheta)^2 = e^2 - 2\vartheta s e + \vartheta^2$",
        sp.Matrix([(residual - sign * atom) ** 2 for sign in (1, -1)]),
        sp.Matrix([residual**2 - 2 * atom * sign * residual + atom**2 for sign in (1, -1)]),
    )
    yield _shift_at_every_size(
        r"For a class of any size $m$ whose signed residuals sum to $S$, the log joint density has "
        r"the stated slope in $\vartheta_c$",
        atom,
        lost_terms,
    )


def _stated_variance(
    variance: sp.Symbol, prior: tuple[sp.Expr, sp.Expr], count: sp.Expr, squares: sp.Expr
) -> sp.Expr:
    """The log density that steps (ii) and (iv) state, from `count` terms and their `squares`."""
    shape, scale = prior
    return log_inverse_gamma(variance, shape + sp.S(count) / 2, scale + squares / 2)


def _variance_steps(run: Run, lost_terms: int = 0) -> Iterator[Finding]:
    v, count, squares, shape, scale = sp.symbols("v N Q alpha lambda", positive=True)
    yield identical(
        "For any number $N$ of centred normal terms with the sum of squares $Q$, the joint density "
        "of their variance is the stated one",
        log_inverse_gamma(v, shape, scale) - (count * sp.log(v) + squares / v) / 2,
        _stated_variance(v, (shape, scale), count - lost_terms, squares),
    )
    m = SymbolicModel()
    steps = (
        ("(ii)", m.kernel, m.kernel_prior, m.residuals),
        ("(iv)", m.between, m.between_prior, m.b),
    )
    for step, variance, prior, centred in steps:
        stated = _stated_variance(variance, prior, len(centred) - lost_terms, centred.dot(centred))
        yield identical(
            f"In the small model, the log joint density has the slope that step {step} states",
            m.log_joint().diff(variance),
            stated.diff(variance),
        )


def _step_iv_follows(run: Run, prior_is_on_variance: bool) -> Iterator[Finding]:
    """Two densities of v = σ_b² are the same if their logarithms have the same derivative."""
    v, alpha, scale, n, squares = sp.symbols("v alpha lambda n S", positive=True)
    carrier = v if prior_is_on_variance else sp.sqrt(v)
    prior = log_inverse_gamma(carrier, alpha, scale) + sp.log(carrier.diff(v))
    likelihood = -n / 2 * sp.log(v) - squares / (2 * v)
    step_iv = _stated_variance(v, (alpha, scale), n, squares)
    yield identical(
        r"The conditional log-density of $v = \sigma_b^2$ has the slope of that in step (iv)",
        (prior + likelihood).diff(v),
        step_iv.diff(v),
        example={v: 4, alpha: 1, scale: 1, n: 27, squares: 80},
    )


CLAIMS = tuple(claims())
