"""The thesis's analysis of the orthodontic data."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

import symbvm
from symbvm import samplers
from symbvm.checks.engine.claim import Claim, Run, Variant
from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.evidence.distribution import BATCHES, batch_means, lies_within
from symbvm.checks.evidence.printed import Entry, cells_agree
from symbvm.checks.instances import simulations
from symbvm.checks.studies.runner import Measure
from symbvm.exhibits import Table

DRAWS, WARMUP = 20_000, 1000
PRINTED_ESS = 400  # assumed: the thesis does not give the length of its chains
PARAMETERS = ("β0", "β1", "β2", "β3", "σ", "σb1", "σb2")
SENSITIVITY = ((0.5, 1.0), (1.0, 1.0), (3.0, 1.0), (10.0, 1.0), (1.0, 0.1))  # base sd and α


class Model(NamedTuple):
    """A column of Table 4.2."""

    effects: int  # none, a random intercept, or also an independent random slope
    errors: "samplers.Errors"
    means: str
    sds: str


MODELS = {
    "M1": Model(0, "normal", "16.031 1.267 0.812 -0.326 2.253", "1.412 2.156 0.126 0.192 0.156"),
    "M2": Model(
        1, "normal", "16.184 1.181 0.795 -0.314 1.395 1.795", "0.986 1.544 0.078 0.122 0.111 0.294"
    ),
    "M3": Model(
        1,
        "location",
        "16.651 0.700 0.756 -0.278 1.163 1.820",
        "1.021 1.504 0.082 0.118 0.203 0.292",
    ),
    "M4": Model(
        2,
        "normal",
        "16.208 1.136 0.803 -0.319 1.376 1.147 0.335",
        "0.904 1.416 0.117 0.175 0.115 0.483 0.049",
    ),
    "M5": Model(
        2,
        "location",
        "16.621 0.748 0.761 -0.272 1.162 1.067 0.332",
        "0.958 1.386 0.115 0.170 0.203 0.406 0.048",
    ),
}


def _design(effects: int, coded_one: str) -> "samplers.Design":
    """Equation (4.2), where X is 1 for the sex `coded_one`."""
    table = symbvm.datasets.orthodont()
    x, age = (table["Sex"] == coded_one).to_numpy(float), table["age"].to_numpy(float)
    fixed = np.column_stack([np.ones_like(x), x, age, x * age])
    subjects = table["Subject"].factorize()[0]
    factors = (
        (samplers.Factor(subjects, fixed[:, [0, 2][:effects]], (1,) * effects),) if effects else ()
    )
    return samplers.Design(table["distance"].to_numpy(), fixed, factors)


def _draws(run: Run, name: str, coded_one: str, prior: "samplers.Prior") -> np.ndarray:
    """Shaped (draw, parameter)."""
    model = MODELS[name]
    posterior = samplers.sample(
        _design(model.effects, coded_one),
        model.errors,
        prior,
        chains=1,
        warmup=WARMUP,
        draws=simulations.scaled(run, DRAWS),
        seed=run.stream(f"{name} {coded_one} {prior.atom_sd} {prior.concentration}"),
    )
    return np.column_stack(
        [posterior.coefficients[0], posterior.kernel_sd[0], posterior.effect_sd[0]]
    )


def _chain_mean(draws: np.ndarray) -> Measure:
    return Measure.mean(batch_means(draws))


def _entry(printed: str, error_of_one_draw: float, ours: Measure, decides: bool) -> Entry:
    printed_error = error_of_one_draw / np.sqrt(PRINTED_ESS)
    return Entry(printed, printed_error, float(ours.value), float(ours.error), decides)


def _cells(run: Run, coded_one: str) -> Iterator[Finding]:
    means: dict[str, dict[str, Entry]] = {parameter: {} for parameter in PARAMETERS}
    sds: dict[str, dict[str, Entry]] = {parameter: {} for parameter in PARAMETERS}
    for name, model in MODELS.items():
        draws = run.once(_draws, name, coded_one, samplers.Prior.thesis())
        decides = model.errors == "normal"
        columns = zip(draws.T, model.means.split(), model.sds.split(), strict=True)
        for parameter, (x, mean, sd) in zip(PARAMETERS, columns, strict=False):
            squares = (x - x.mean()) ** 2
            of_sd = squares.std() / (2 * x.std())
            means[parameter][name] = _entry(mean, x.std(), _chain_mean(x), decides)
            sds[parameter][name] = _entry(sd, of_sd, _chain_mean(squares).root(), decides)
    yield cells_agree(
        f"M1, M2 and M4 agree with the printed posteriors ({len(draws)} draws each)",
        {"Posterior mean": means, "Posterior standard deviation": sds},
        left_out="M3 and M5 depend on the mixture's prior, which the thesis does not give.",
    )


def _sensitivity(run: Run) -> Table:
    rows = [["printed", "", *MODELS["M3"].means.split()]]
    for atom_sd, concentration in SENSITIVITY:
        prior = replace(samplers.Prior.thesis(atom_sd), concentration=concentration)
        mean = _chain_mean(run.once(_draws, "M3", "Female", prior))
        cells = [f"{value:.3f} ± {error:.3f}" for value, error in zip(*mean, strict=True)]
        rows.append([f"{atom_sd:g}", f"{concentration:g}", *cells])
    columns = ["Base sd", "Concentration", *PARAMETERS[:-1]]
    return Table("The posterior means of M3 under other priors for the mixture", columns, rows)


def _table_4_2(run: Run) -> Iterator[Finding]:
    yield from _cells(run, "Female")
    shifts = {}
    for mixture, normal in ("M3", "M2"), ("M5", "M4"):
        pair = [
            run.once(_draws, name, "Female", samplers.Prior.thesis()) for name in (mixture, normal)
        ]
        printed = [np.array(MODELS[name].means.split(), float) for name in (mixture, normal)]
        along_printed = (pair[0] - pair[1]) * np.sign(printed[0] - printed[1])
        for parameter, shift in zip(PARAMETERS[:4], along_printed.T, strict=False):
            shifts[f"{parameter}, {normal} to {mixture}"] = _chain_mean(shift)
    label = "The mixture moves each coefficient in the printed direction"
    ordering = lies_within(label, shifts, 0, degrees=BATCHES - 1)
    yield replace(ordering, exhibits=[_sensitivity(run)])


TABLE_4_2 = Claim(
    id="T-table-4.2",
    title="Posteriors of five models for the orthodontic data",
    source="Thesis, Table 4.2",
    statement=(
        "The models with normal errors (M1, M2, M4) have the printed posterior means and standard "
        "deviations. With our prior, the Dirichlet mixture (M3, M5) moves each coefficient in "
        "the printed direction."
    ),
    hypotheses=(
        r"$Y_{ij} = \beta_0 + \beta_1 X_i + \beta_2 T_j + \beta_3 X_i T_j + b_1 + b_2 T_j + "
        r"\epsilon_{ij}$, where $X_i = 1$ for girls and $T_j$ is age",
        r"M1 has no random effect; M2 and M3 have $b_1$; M4 and M5 add an independent $b_2$",
    ),
    expected=Verdict.SUPPORTED,
    check=_table_4_2,
    controls=(
        Variant(
            "The same cells result when $X_i = 1$ for boys.", partial(_cells, coded_one="Male")
        ),
    ),
    note=(
        "The cells of M3 and M5 are not reproduced: they are shown, with mismatches marked and "
        "with their sensitivity to the prior. The thesis does not say how long its chains were; "
        f"we allow each printed cell the error of {PRINTED_ESS} independent draws. "
        f"{simulations.PRIOR_NOTE} As the first two were inferred from this table, it shows that "
        "one simple prior accounts for all 36 normal-error cells, not that the thesis used it."
    ),
    slow=True,
)
