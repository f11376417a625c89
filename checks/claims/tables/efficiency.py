"""The default estimator against its rivals."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from symbvm.checks import laws
from symbvm.checks.engine.claim import Claim, Run, Variant
from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.evidence.distribution import lies_within
from symbvm.checks.evidence.targets import Target, mse_ratio, squared_errors
from symbvm.checks.instances import simulations
from symbvm.checks.instances.simulations import GROUP_SIZE, ROWS
from symbvm.checks.studies import estimators
from symbvm.checks.studies.runner import Cell, Estimator, Fits, Measure
from symbvm.exhibits import Plot, Series, Table
from symbvm.symbolic import Density

RUNS, FULL_RUNS, CAUCHY_RUNS = 48, 2000, 80
DRAWS = 500
# What a default run has the power to establish, and what its controls must then reject.
GREATEST_LOSS, LEAST_COVERAGE = 1.4, 0.9
LARGER_ERRORS, SHORTER_INTERVALS = 1.7, 0.6
CAUCHY_FAILURE, CAUCHY_REPAIR, CAUCHY_LARGER_ERRORS = 10, 2, 4

ORACLE = "known-density"
CLASSICAL = ("least-squares", "huber", "lad", "student")
RIVALS = (*CLASSICAL, "adaptive")
STUDENT_FREEDOM = {"normal": np.inf, "t(4)": 4, "t(2)": 2, "Cauchy": 1}
SHARP_LAWS = ("½N(±3, 1)", "uniform")
MIXED_LAWS = ("normal", "t(2)")

# The aims of the estimator's design. Only a full run can settle them, so they decide no verdict.
TARGET_COVERAGE = (0.935, 0.965)
TARGETS = (
    Target("normal", f"1.05 times {ORACLE}", [{ORACLE: 1.05}]),
    *(
        Target(law, f"1.10 times {ORACLE}", [{ORACLE: 1.10}])
        for law in ("Cauchy", "t(2)", "t(4)", "E4", "contaminated", "½N(±3, 1)")
    ),
    *(
        Target(
            law,
            f"1.15 times {ORACLE}, or below every rival",
            [{ORACLE: 1.15}, dict.fromkeys(RIVALS, 1.0)],
        )
        for law in ("E5", "Laplace")
    ),
    *(
        Target(law, "half of every classical rival", [dict.fromkeys(CLASSICAL, 0.5)])
        for law in ("uniform", "½N(±3, 1)")
    ),
)

Study = Mapping[str, Mapping[str, Fits]]

DESIGN = (
    f"$n = {ROWS}$, with an intercept, a standard normal covariate and a fair coin; squared errors "
    "are summed over the three coefficients"
)
DEFAULT_NOTE = (
    f"The default estimator is symbvm.fit, on one chain of {DRAWS} draws. Its usual, longer run "
    "has a little less Monte Carlo noise."
)


def claims() -> Iterator[Claim]:
    yield Claim(
        id="efficiency-rivals",
        scope="instance",
        title="The default estimator comes near to one that knows the density",
        source="Beyond the texts",
        statement=(
            "Take the mean squared error of the default estimator over that of the maximum "
            "likelihood estimator that knows the error density. In geometric mean over nine laws, "
            f"this ratio is under {GREATEST_LOSS}. The default's 95% intervals cover at least "
            f"{LEAST_COVERAGE:.0%} of the time, on average over those laws, uniform errors and two "
            "models with random intercepts. They do so too without the uniform law and the "
            "well-parted modes, under which they are long."
        ),
        hypotheses=(
            DESIGN,
            r"The nine laws are the normal, Cauchy's, $t_2$, $t_4$, Laplace's, the contaminated "
            r"$0.9 N(0, 1) + 0.1 N(0, 5^2)$, the two-mode $\frac{1}{2} N(-3, 1) + \frac{1}{2} "
            "N(3, 1)$, and the paper's normal mixtures with two modes (E4) and three (E5)",
            f"Random intercepts are standard normal, for groups of {GROUP_SIZE}",
        ),
        expected=Verdict.SUPPORTED,
        check=_against_rivals,
        controls=(
            Variant(
                f"The bound holds for squared errors {LARGER_ERRORS} times as large.",
                lambda run: [_near_oracle(run, factor=LARGER_ERRORS)],
                smallest_error=f"squared errors {LARGER_ERRORS - 1:.0%} larger",
            ),
            Variant(
                f"Intervals {SHORTER_INTERVALS} times as long cover as stated.",
                lambda run: [_covers(run, shrink=SHORTER_INTERVALS)],
                smallest_error=f"intervals {1 - SHORTER_INTERVALS:.0%} shorter",
            ),
        ),
        note=(
            "The claim passes only if each confidence interval lies wholly within its bound, and "
            f"the bounds are those that {RUNS} runs a law can establish. The tables show tighter "
            f"targets for each law, which a full run of {FULL_RUNS:,} settles. The prior and the "
            "guards were tuned on these laws, with other seeds. The prior's locations and scales "
            "are not bounded, as the theorems require. "
            "Under uniform errors the estimator that knows the density converges "
            f"at rate $n$, so no ratio to it is claimed. {DEFAULT_NOTE}"
        ),
        slow=True,
        threaded=True,
    )
    yield Claim(
        id="efficiency-cauchy",
        scope="instance",
        title="Kernels of many widths repair the Cauchy case",
        source="Beyond the texts",
        statement=(
            "Under Cauchy errors, the squared error of the thesis's location mixture, with a base "
            f"sd of 3, is typically over {CAUCHY_FAILURE} times that of the estimator that knows "
            "the density. That of the default location-scale mixture is typically under "
            f"{CAUCHY_REPAIR} times it."
        ),
        hypotheses=(
            DESIGN,
            r"The location mixture has the prior of Prior.thesis(): $N(0, 10^2)$ for each "
            r"coefficient, $IG(1, 1)$ for the kernels' variance, and a Dirichlet process with "
            r"concentration 1 and base $N(0, 3^2)$",
        ),
        expected=Verdict.SUPPORTED,
        check=_cauchy,
        controls=(
            Variant(
                "The default fails in the same way.", lambda run: [_cauchy_fails(run, "default")]
            ),
            Variant(
                f"The default would pass with squared errors {CAUCHY_LARGER_ERRORS} times as "
                "large.",
                lambda run: [_cauchy_is_repaired(run, CAUCHY_LARGER_ERRORS)],
                smallest_error=f"squared errors {CAUCHY_LARGER_ERRORS} times as large",
            ),
        ),
        note=(
            "“Typically” means in geometric mean, since a few data sets rule the location "
            "mixture's mean squared error. Its kernels share one width, which is inflated by the "
            "outliers that its base measure cannot reach. A far wider base does much better on "
            "most data sets, as the medians under P-table-2-corrected show. No theorem is touched, "
            f"as Cauchy errors are outside their hypotheses. {DEFAULT_NOTE}"
        ),
        slow=True,
        threaded=True,
    )


def error_laws() -> dict[str, Density]:
    return {
        "normal": laws.normal(),
        "Cauchy": laws.t(1),
        "t(2)": laws.t(2),
        "t(4)": laws.t(4),
        "E4": laws.e4(),
        "contaminated": laws.contaminated(),
        "½N(±3, 1)": laws.two_modes(3),
        "E5": laws.e5(),
        "Laplace": laws.laplace(),
        "uniform": laws.uniform(),
    }


def _study(
    run: Run, design: str, law_names: tuple[str, ...], rivals: tuple[str, ...], runs: int
) -> Study:
    from symbvm.checks.studies.designs import BuiltIn  # keeps pandas out of the catalogue

    def contenders(cell: Cell) -> dict[str, Estimator]:
        others = {name: estimators.estimator(name, error_laws()[cell.name]) for name in rivals}
        return {"default": partial(estimators.default, chains=1, draws=DRAWS), **others}

    model = BuiltIn(design, GROUP_SIZE, effect_sd=1.0)
    cells = [
        Cell(law, partial(model.draw, ROWS), model.truth, error_laws()[law]) for law in law_names
    ]
    return simulations.complete(run.study(cells, contenders, runs, design))


def _runs(run: Run) -> int:
    return FULL_RUNS if run.tier == "full" else RUNS


def _regression(run: Run) -> Study:
    return run.once(_study, "regression", tuple(error_laws()), (ORACLE, *RIVALS), _runs(run))


def _mixed(run: Run) -> Study:
    return run.once(_study, "random-intercept", MIXED_LAWS, ("mixed-model",), _runs(run))


def _against_rivals(run: Run) -> Iterator[Finding]:
    regression, mixed = _regression(run), _mixed(run)
    yield replace(
        _near_oracle(run),
        exhibits=[
            _ratio_table("Regression", regression, ORACLE),
            _ratio_table("Random intercepts", mixed, "mixed-model"),
            _tail_plot(regression),
            _target_table(regression),
        ],
    )
    exhibits = [_coverage_table(_all_cells(run)), _length_table(regression)]
    yield replace(_covers(run), exhibits=exhibits)


def _near_oracle(run: Run, factor: float = 1) -> Finding:
    ratios, errors = np.transpose(
        [
            Measure.ratio(factor * squared_errors(fits["default"]), squared_errors(fits[ORACLE]))
            for law, fits in _regression(run).items()
            if law != "uniform"
        ]
    )
    mean = np.exp(np.log(ratios).mean())
    return lies_within(
        f"The mean squared error is under {GREATEST_LOSS} times that of the estimator that knows "
        f"the density, on {_runs(run):,} data sets a law",
        {
            "The geometric mean of the ratios": Measure(
                mean, mean * np.hypot.reduce(errors / ratios) / len(ratios)
            )
        },
        high=GREATEST_LOSS,
    )


def _all_cells(run: Run) -> Study:
    mixed = {f"{law}, random intercepts": fits for law, fits in _mixed(run).items()}
    return {**_regression(run), **mixed}


def _covers(run: Run, shrink: float = 1.0) -> Finding:
    shares = {
        law: fits["default"].estimates.cover(fits["default"].truth, shrink).mean(axis=1)
        for law, fits in _all_cells(run).items()
    }
    # Intervals that always cover must not make up for others that fall short.
    others = [each for law, each in shares.items() if law not in SHARP_LAWS]
    return lies_within(
        f"The 95% intervals cover at least {LEAST_COVERAGE:.0%} of the time",
        {
            "The mean coverage of the three terms": Measure.mean(np.hstack([*shares.values()])),
            "The same without the two sharp laws": Measure.mean(np.hstack(others)),
        },
        low=LEAST_COVERAGE,
    )


def _target_table(study: Study) -> Table:
    rows = []
    for target in TARGETS:
        fits = study[target.law]
        ratios = [f"{ratio} of {other}" for other, ratio in target.ratios(fits, "default").items()]
        rows.append((target.law, target.text, "; ".join(ratios), target.status(fits, "default")))
    return Table(
        "Targets for the default's mean squared error",
        ("Errors", "Target: at most", "Ratio, with its 95% interval", "By that interval"),
        rows,
        [(row, 3) for row, (*_, status) in enumerate(rows) if status == "missed"],
        "The targets do not decide the verdict. Where one names several estimators, the ratio is "
        "to the best of them.",
    )


def _coverage_table(cells: Study) -> Table:
    names = list(dict.fromkeys(name for fits in cells.values() for name in fits))
    rows, marked = [], []
    for row, (law, fits) in enumerate(cells.items()):
        coverage = {name: Measure.mean(each.covered.mean(axis=1)) for name, each in fits.items()}
        texts = {name: f"{value:.3f} ± {error:.3f}" for name, (value, error) in coverage.items()}
        rows.append([law, *(texts.get(name, "") for name in names)])
        value, error = coverage["default"]
        if abs(value - np.clip(value, *TARGET_COVERAGE)) > 1.96 * error:
            marked.append((row, 1 + names.index("default")))
    note = (
        "Averaged over the three terms, with standard errors. The default's is marked if its 95% "
        "interval lies outside the target."
    )
    return Table("Coverage of 95% intervals", ["Errors", *names], rows, marked, note)


def _length_table(study: Study) -> Table:
    names = "default", "least-squares"

    def log_length(fits: Fits) -> float:
        return float(np.log(fits.estimates.upper - fits.estimates.lower).mean())

    rows = [
        [
            law,
            *(f"{np.exp(log_length(fits[name]) - log_length(fits[ORACLE])):.2f}" for name in names),
        ]
        for law, fits in study.items()
    ]
    note = (
        "Geometric means. At this size the default's intervals take no gain from modes or sharp "
        "edges, which an omitted covariate or a bounded scale would mimic. They then cover too "
        "often."
    )
    return Table(
        f"Length of 95% intervals relative to {ORACLE}", ["Errors", *names], rows, note=note
    )


def _ratio_table(design: str, study: Study, reference: str) -> Table:
    names = [name for name in study["normal"] if name != reference]

    def text(fits: Mapping[str, Fits], name: str) -> str:
        value, error = Measure.ratio(squared_errors(fits[name]), squared_errors(fits[reference]))
        return f"{value:.2f} ± {error:.2f}" if value < 100 else f"{value:,.0f} ± {error:,.0f}"

    rows = [[law, *(text(fits, name) for name in names)] for law, fits in study.items()]
    note = (
        "With standard errors. Under Cauchy and t(2) errors the Gaussian estimators have no finite "
        "mean squared error, so their figures do not settle."
    )
    title = f"{design}: mean squared error relative to {reference}"
    return Table(title, ["Errors", *names], rows, note=note)


def _tail_plot(study: Study) -> Plot:
    x = [1 / freedom for freedom in STUDENT_FREEDOM.values()]
    series = []
    for name in ("default", "huber", "lad", "student", "adaptive"):
        ratios = [mse_ratio(study[law][name], study[law][ORACLE]) for law in STUDENT_FREEDOM]
        value, low, high = np.array(ratios).T
        series.append(Series(name, x, value, limits=(low, high)))
    return Plot(
        "From normal errors to Cauchy errors, with 95% intervals",
        "1 / degrees of freedom",
        f"mean squared error relative to {ORACLE}",
        [*series, Series(ORACLE, [0, 1], [1, 1], "reference")],
        caption=(
            f"Regression on {ROWS} rows with Student errors, from normal ones at the left to "
            f"Cauchy ones at the right. {ORACLE} is maximum likelihood with the true density."
        ),
    )


def _cauchy_squares(run: Run) -> dict[str, np.ndarray]:
    rivals = (ORACLE, "thesis", "least-squares")
    fits = run.once(_study, "regression", ("Cauchy",), rivals, CAUCHY_RUNS)["Cauchy"]
    return {name: squared_errors(each) for name, each in fits.items()}


def _log_excess(run: Run, name: str, factor: float = 1) -> dict[str, Measure]:
    """Squared errors over the oracle's, run by run. No one run rules the mean of the logarithms."""
    squares = _cauchy_squares(run)
    logs = np.log10(factor * squares[name] / squares[ORACLE])
    return {f"The mean of log₁₀ of the ratio, over {CAUCHY_RUNS} data sets": Measure.mean(logs)}


def _cauchy_fails(run: Run, name: str = "thesis") -> Finding:
    return lies_within(
        f"The squared error of the estimator “{name}” is typically over {CAUCHY_FAILURE} times "
        "that of the one that knows the density",
        _log_excess(run, name),
        low=np.log10(CAUCHY_FAILURE),
        degrees=CAUCHY_RUNS - 1,
    )


def _cauchy_is_repaired(run: Run, factor: float = 1) -> Finding:
    return lies_within(
        f"The default's is typically under {CAUCHY_REPAIR} times it",
        _log_excess(run, "default", factor),
        high=np.log10(CAUCHY_REPAIR),
        degrees=CAUCHY_RUNS - 1,
    )


def _cauchy(run: Run) -> Iterator[Finding]:
    shares = np.linspace(0.02, 0.98, 49)
    plot = Plot(
        "Errors under Cauchy noise",
        "distance from the truth",
        "share of data sets",
        [
            Series(name, np.quantile(squares, shares) ** 0.5, shares)
            for name, squares in _cauchy_squares(run).items()
        ],
        log_x=True,
        caption=(
            f"The share of {CAUCHY_RUNS} regressions on {ROWS} rows in which each estimate is "
            "within a given distance of the truth. “Thesis” is the location mixture."
        ),
    )
    yield _cauchy_fails(run)
    yield replace(_cauchy_is_repaired(run), exhibits=[plot])


CLAIMS = tuple(claims())
