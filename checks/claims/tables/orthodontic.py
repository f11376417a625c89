"""The thesis's analysis of the orthodontic data."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

import symbvm
from symbvm import samplers
from symbvm.checks.engine.claim import Claim, Run, Variant
from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.evidence.distribution import batch_means
from symbvm.checks.evidence.printed import Entries, Entry, cells_agree, undecided_if_failed
from symbvm.checks.instances import prior_search, simulations
from symbvm.checks.instances.printed_tables import TABLE_4_2_MEANS, TABLE_4_2_SDS
from symbvm.checks.instances.simulations import VARIANCE_PRIOR
from symbvm.checks.studies.runner import Measure
from symbvm.exhibits import Table

DRAWS, WARMUP = 10_000, 1000
PRINTED_ESS = 400  # assumed: the thesis does not give the length of its chains
LEAST_SHIFT, LEAST_STRETCH = 0.3, 1.25  # of the controls: in posterior sds, and as a factor
COEFFICIENT_SD = 10  # of the prior, as the search on M4 finds it
# That search tries N(0, sd²) for each coefficient, with IG(a, a) for each variance.
COEFFICIENT_SDS, VARIANCE_CONSTANTS = (3, 10, 100), (0.01, 0.1, 1, 10)


class GrowthModel(NamedTuple):
    """A column of Table 4.2."""

    random_terms: tuple[str, ...]
    errors: "samplers.Errors"


MODELS = {
    "M1": GrowthModel((), "normal"),
    "M2": GrowthModel(("intercept",), "normal"),
    "M3": GrowthModel(("intercept",), "location"),
    "M4": GrowthModel(("intercept", "age"), "normal"),
    "M5": GrowthModel(("intercept", "age"), "location"),
}
NORMAL_MODELS, CHOSEN_ON = ("M1", "M2", "M4"), "M4"

HYPOTHESES = (
    r"$Y_{ij} = \beta_0 + \beta_1 X_i + \beta_2 T_j + \beta_3 X_i T_j + b_1 + b_2 T_j + "
    r"\epsilon_{ij}$, where $X_i = 1$ for girls and $T_j$ is age",
    r"M1 has no random effect, M2 and M3 have $b_1$, and M4 and M5 add an independent $b_2$. M3 "
    r"and M5 have Dirichlet mixture errors, whose kernels have the sd $\sigma$",
    rf"The thesis does not give its priors' constants. Here each coefficient is "
    rf"$N(0, {COEFFICIENT_SD}^2)$ and each variance $IG(1, 1)$, as chosen on M4 by a search",
)
CHAIN_LENGTH = (
    "The thesis does not say how long its chains were, so we allow each printed cell the error of "
    f"{PRINTED_ESS} independent draws."
)


def claims() -> Iterator[Claim]:
    near_misses = (
        Variant(
            f"M1, M2 and M4 still agree if our means are {LEAST_SHIFT} posterior sds higher.",
            partial(_near_miss, shift=LEAST_SHIFT),
            smallest_error=f"means wrong by {LEAST_SHIFT} posterior sds",
        ),
        Variant(
            f"They still agree if our posterior sds are {LEAST_STRETCH} times as large.",
            partial(_near_miss, stretch=LEAST_STRETCH),
            smallest_error=f"sds wrong by {LEAST_STRETCH - 1:.0%}",
        ),
    )
    yield Claim(
        id="T-table-4.2",
        scope="whole",
        title="Table 4.2's mixture columns are not reproduced",
        source="Thesis, Table 4.2",
        statement=(
            "On the orthodontic data, the five models M1 to M5 have the printed posterior means "
            "and standard deviations."
        ),
        hypotheses=(
            *HYPOTHESES,
            f"The Dirichlet process has a normal base measure, with {prior_search.chosen()}, as "
            "chosen on the paper's Table 1",
        ),
        expected=Verdict.INCONCLUSIVE,
        check=_all_columns,
        controls=near_misses,
        note=(
            "The columns with normal errors are reproduced: see T-table-4.2-normal. The mixture "
            "moves the coefficients in the printed directions, but about twice as far. A base sd "
            "of 1 comes much closer, as the last table shows, but is far from Table 1 under $t_2$ "
            f"errors. No one prior of the search accounts for both tables. {CHAIN_LENGTH}"
        ),
        slow=True,
    )
    yield Claim(
        id="T-table-4.2-normal",
        scope="step",
        by_hand=("The mixture's columns, M3 and M5, are left out. T-table-4.2 compares them.",),
        title="Table 4.2's columns with normal errors are reproduced",
        source="Thesis, Table 4.2, columns M1, M2 and M4",
        statement=(
            "On the orthodontic data, the models with normal errors have the printed posterior "
            "means and standard deviations."
        ),
        hypotheses=HYPOTHESES,
        expected=Verdict.SUPPORTED,
        check=_normal_columns,
        controls=near_misses,
        note=f"The prior is chosen on M4 alone, so M1 and M2 are predictions. {CHAIN_LENGTH}",
        slow=True,
    )
    yield Claim(
        id="T-sec-4.3-song",
        scope="whole",
        title="The comparison with the fits of Song, Zhang and Qu",
        source="Thesis, end of section 4.3",
        statement=(
            "Song, Zhang and Qu (2007) fitted four models by maximum likelihood, with normal or "
            "Student laws for the errors and for the random effects. M5's coefficients are closest "
            "to those of the model in which both are Student's."
        ),
        rests_on=("T-table-4.2",),
        expected=Verdict.NOT_CHECKABLE,
        note=(
            "The thesis prints neither those four fits nor a measure of closeness, and we did not "
            "have that paper. Fits of our own would need its degrees of freedom and its covariance "
            "of the effects. M5's coefficients also depend on a prior that the thesis omits."
        ),
    )


def _design(random_terms: tuple[str, ...]) -> "samplers.Design":
    """Equation (4.2)."""
    table = symbvm.datasets.orthodont()
    girl, age = (table["Sex"] == "Female").to_numpy(float), table["age"].to_numpy(float)
    terms = {"intercept": np.ones_like(age), "girl": girl, "age": age, "girl × age": girl * age}
    factors = []
    if random_terms:
        columns = np.column_stack([terms[name] for name in random_terms])
        independent = (1,) * len(random_terms)
        factors.append(samplers.Factor(table["Subject"].factorize()[0], columns, independent))
    fixed = np.column_stack(list(terms.values()))
    return samplers.Design(table["distance"].to_numpy(), fixed, tuple(factors))


def _draws(run: Run, name: str, prior: "samplers.Prior") -> dict[str, np.ndarray]:
    """By parameter."""
    posterior = samplers.sample(
        _design(MODELS[name].random_terms),
        MODELS[name].errors,
        prior,
        chains=1,
        warmup=WARMUP,
        draws=simulations.scaled(run, DRAWS),
        seed=run.stream(f"{name} {prior}"),
    )
    draws = (*posterior.coefficients[0].T, posterior.kernel_sd[0], *posterior.effect_sd[0].T)
    return dict(zip(TABLE_4_2_MEANS, draws, strict=False))


def _entry(printed: str, error_of_one_draw: float, ours: Measure) -> Entry:
    printed_error = error_of_one_draw / np.sqrt(PRINTED_ESS)
    return Entry(printed, printed_error, float(ours.value), float(ours.error))


def _grids(
    run: Run, names: Sequence[str], prior: "samplers.Prior", shift: float = 0, stretch: float = 1
) -> dict[str, Entries]:
    means: dict[str, dict[str, Entry]] = {}
    sds: dict[str, dict[str, Entry]] = {}
    for name in names:
        for parameter, draws in run.once(_draws, name, prior).items():
            deviations = stretch * (draws - draws.mean())
            sd, squares = deviations.std(), deviations**2
            mean = Measure.mean(batch_means(draws + shift * sd))
            means.setdefault(parameter, {})[name] = _entry(
                TABLE_4_2_MEANS[parameter][name], sd, mean
            )
            sds.setdefault(parameter, {})[name] = _entry(
                TABLE_4_2_SDS[parameter][name],
                squares.std() / (2 * sd),
                Measure.mean(batch_means(squares)).root(),
            )
    return {"Posterior mean": means, "Posterior standard deviation": sds}


def _search(
    run: Run, name: str, priors: Mapping[tuple[float, ...], "samplers.Prior"], constants: list[str]
) -> Table:
    """How close each prior comes to one column."""
    rows = []
    for key, prior in priors.items():
        means, sds = _grids(run, [name], prior).values()
        misfit = sum(row[name].z ** 2 for row in (*means.values(), *sds.values()))
        cells = [f"{row[name].value:.3f} ± {row[name].error:.3f}" for row in means.values()]
        rows.append([*(f"{each:g}" for each in key), *cells, f"{misfit:.0f}"])
    return Table(
        f"The posterior means of {name} under each prior of the search",
        [*constants, *means, "Sum of z²"],
        [["printed", "", *(row[name].printed for row in means.values()), ""], *rows],
        note=(
            f"The sum is over the column's {2 * len(means)} means and sds. A prior that fits would "
            "have a sum near that number, or below it."
        ),
    )


def _normal_prior(coefficient_sd: float, variance: "samplers.InverseGamma") -> "samplers.Prior":
    return samplers.Prior(
        coefficient_sd=coefficient_sd, kernel_variance=variance, effect_variance=variance
    )


def _normal_cells(run: Run, shift: float = 0, stretch: float = 1) -> Finding:
    grids = _grids(
        run, NORMAL_MODELS, _normal_prior(COEFFICIENT_SD, VARIANCE_PRIOR), shift, stretch
    )
    return cells_agree("The columns M1, M2 and M4 agree with the printed ones", grids)


def _normal_columns(run: Run) -> Iterator[Finding]:
    priors: dict[tuple[float, ...], samplers.Prior] = {
        (sd, a): _normal_prior(sd, samplers.InverseGamma(a, a))
        for sd, a in product(COEFFICIENT_SDS, VARIANCE_CONSTANTS)
    }
    found = _normal_cells(run)
    search = _search(run, CHOSEN_ON, priors, ["Coefficients' sd", "a in IG(a, a)"])
    yield replace(found, exhibits=[*found.exhibits, search])


def _near_miss(run: Run, shift: float = 0, stretch: float = 1) -> Iterator[Finding]:
    yield replace(_normal_cells(run, shift, stretch), exhibits=())


def _all_columns(run: Run) -> Iterator[Finding]:
    priors = {tuple(each): each.with_coefficient_sd(COEFFICIENT_SD) for each in prior_search.GRID}
    search = _search(run, "M3", priors, ["Base sd", "Concentration"])
    found = cells_agree(
        "All five columns agree with the printed ones",
        _grids(run, list(MODELS), priors[prior_search.chosen()]),
        exhibits=[search],
    )
    yield undecided_if_failed(
        found, "This is no refutation, as the thesis does not give its prior."
    )


CLAIMS = tuple(claims())
