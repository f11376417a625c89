"""The claim records for one density, and for each model that it is held against."""

from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from functools import cache, partial

from symbvm.checks import laws
from symbvm.checks.densities import hypotheses
from symbvm.checks.densities.maximiser import peaks_at_the_truth
from symbvm.checks.densities.outline import Outline
from symbvm.checks.densities.pair import Pair, expansion, folding, quadratic
from symbvm.checks.engine.claim import Check, Claim, NotApplicable, Run, Variant
from symbvm.checks.engine.findings import Finding, Method, Verdict
from symbvm.errors import InputError
from symbvm.symbolic import Density, Estimate, Unresolved, within

SECONDS = 20  # of CPU time, for each check

_claim = partial(Claim, expected=Verdict.SUPPORTED)


def about_truth(p0: Density, information: Callable[[], Estimate]) -> Claim:
    return _claim(
        id="hypotheses",
        title="The density meets the hypotheses",
        source="Thesis, section 3.2.1",
        statement=(
            "$p_0$ has mass 1, is symmetric, positive and continuously differentiable, and has "
            r"finite information $I = \int p_0'^2 / p_0$."
        ),
        check=_check(lambda: hypotheses.required(hypotheses.of_truth(p0, information()))),
        controls=(_TILTED,),
    )


def about_model(pair: Pair) -> Claim:
    return _claim(
        id="model-hypotheses",
        title="The model meets the hypotheses",
        source="Thesis, Theorem 3.2.1",
        statement=(
            "$q$ has mass 1, is symmetric about the centre of $p_0$, positive and continuously "
            "differentiable, and its score $s = -q'/q$ is square-integrable under $p_0$."
        ),
        check=_check(lambda: hypotheses.required(hypotheses.of_model(pair.p0, pair.model))),
        controls=(_TILTED,),
    )


def about_pair(pair: Pair, key: str) -> Iterator[Claim]:
    def fold() -> Iterator[Finding]:
        pair.require_log_ratio()
        yield folding(pair)

    yield _claim(
        id=f"{key}-folding",
        title="The folding identity",
        source="Thesis, proof of Theorem 3.2.1",
        statement=(
            r"With $\ell = \log q$, $L(\theta) = P_0 [\ell(X - \theta) - \ell(X)]$ equals "
            r"$-\int_{\theta_0}^{\infty} [\ell(x - \theta/2) - \ell(x + \theta/2)] "
            r"[p_0(x - \theta/2) - p_0(x + \theta/2)]\,dx$."
        ),
        check=_check(fold),
        controls=(_SKEWED_FOLD,),
    )
    # Beside a kink the remainder falls slowly, and would hide a small error in V.
    smooth = pair.p0.is_analytic and pair.model.is_analytic
    factor = Fraction(101, 100) if smooth else Fraction(2)
    yield _claim(
        id=f"{key}-expansion",
        title="The quadratic expansion",
        source="Thesis, Theorem 3.2.1",
        statement=(
            r"$L(\theta) = -V \theta^2/2 + o(\theta^2)$, with $V = P_0 [s s_0]$. Where "
            r"$c_4 = P_0 \ell''''/24$ exists, the remainder is $c_4 \theta^4 + o(\theta^4)$."
        ),
        check=_check(lambda: expansion(pair)),
        controls=(
            Variant(
                f"The same with {float(factor):g} V.", _check(lambda: [quadratic(pair, factor)])
            ),
        ),
    )
    yield _claim(
        id=f"{key}-maximiser",
        title="The true location is the maximiser",
        source="Thesis, Lemma 3.3.4",
        statement=r"$V > 0$, and $L(\theta) < 0$ for every shift $\theta \ne 0$.",
        check=_check(lambda: peaks_at_the_truth(pair)),
        controls=(_TWO_MODES,),
        note="The lemma promises this only for models near the truth.",
    )


def _check(experiment: Callable[[], Iterable[Finding]]) -> Check:
    """An integral that does not exist breaks a hypothesis. One that stalls decides nothing."""

    def check(run: Run) -> Iterator[Finding]:
        findings: list[Finding] = []

        def gather() -> bool:
            findings.extend(experiment())  # keeps what came before an exception
            return True

        try:
            if not within(SECONDS, gather):
                raise Unresolved(f"It took more than {SECONDS} s.")
        except Unresolved as unresolved:
            findings.append(Finding("The computation", None, Method.NUMERIC, str(unresolved)))
        except (InputError, NotApplicable) as broken:
            yield from findings
            raise NotApplicable(str(broken)) from None
        yield from findings

    return check


def _fixed(statement: str, experiment: Callable[[], Iterable[Finding]]) -> Variant:
    """A control that does not depend on the user's density, and so is run once."""
    findings = cache(lambda: list(experiment()))
    return Variant(statement, lambda run: findings())


def _tilted() -> Density:
    return Density.mixture([0.501, 0.499], [1, -1])


_TILTED = _fixed(
    "The same for 0.501 N(1, 1) + 0.499 N(−1, 1).",
    lambda: hypotheses.of_truth(_tilted(), _tilted().information(6)),
)
_SKEWED_FOLD = _fixed(
    "The same for the truth 0.501 N(1, 1) + 0.499 N(−1, 1) and a normal model.",
    lambda: [folding(Pair(Outline(_tilted()), laws.normal()))],
)
_TWO_MODES = _fixed(
    "The same for a standard normal truth and the model ½N(±1.75, 1).",
    lambda: peaks_at_the_truth(Pair(Outline(laws.normal()), laws.two_modes(1.75))),
)
