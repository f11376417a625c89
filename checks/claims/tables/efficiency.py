"""The default estimator against its rivals."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from symbvm.checks.engine.claim import Claim, Run, Variant
from symbvm.checks.engine.findings import FALSE_ALARM, Finding, Method, Verdict
from symbvm.checks.evidence.distribution import lies_within, proportion_is
from symbvm.checks.evidence.targets import Target, mse_ratio, squared_errors
from symbvm.checks.instances import laws, simulations
from symbvm.checks.instances.simulations import GROUP_SIZE, ROWS
from symbvm.checks.studies import estimators
from symbvm.checks.studies.runner import Cell, Estimator, Fits, Measure
from symbvm.exhibits import Exhibit, Plot, Series, Table
from symbvm.symbolic import Density

RUNS, FULL_RUNS, CAUCHY_RUNS = 50, 2000, 120
DRAWS = 500
COVERAGE = (0.935, 0.965)
TYPICAL_LOSS = 1.5  # a bound on the ratio that the short run can establish

ORACLE = "known-density"
CLASSICAL = ("least-squares", "huber", "lad", "student")
RIVALS = (*CLASSICAL, "adaptive")
STUDENT_FREEDOM = {"normal": np.inf, "t(4)": 4, "t(2)": 2, "Cauchy": 1}
MIXED_LAWS = ("normal", "t(2)")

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


def _laws() -> dict[str, Density]:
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
        others = {name: estimators.estimator(name, _laws()[cell.name]) for name in rivals}
        return {"default": partial(estimators.default, chains=1, draws=DRAWS), **others}

    model = BuiltIn(design, GROUP_SIZE, effect_sd=1.0)
    cells = [Cell(law, partial(model.draw, ROWS), model.truth, _laws()[law]) for law in law_names]
    return simulations.complete(run.study(cells, contenders, runs, design))


def _runs(run: Run) -> int:
    return FULL_RUNS if run.tier == "full" else RUNS


def _regression(run: Run) -> Study:
    return run.once(_study, "regression", tuple(_laws()), (ORACLE, *RIVALS), _runs(run))


def _mixed(run: Run) -> Study:
    return run.once(_study, "random-intercept", MIXED_LAWS, ("mixed-model",), _runs(run))


def _against_rivals(run: Run) -> Iterator[Finding]:
    yield from _near_oracle(run)
    for finding in _meets_targets(run):
        exhibits: list[Exhibit] = [
            *finding.exhibits,
            _ratio_table("Regression", _regression(run), ORACLE),
            _ratio_table("Random intercepts", _mixed(run), "mixed-model"),
            _tail_plot(_regression(run)),
        ]
        yield replace(finding, exhibits=exhibits)
    yield from _covers(run)


def _near_oracle(run: Run, name: str = "default") -> Iterator[Finding]:
    regular = [fits for law, fits in _regression(run).items() if law != "uniform"]
    yield lies_within(
        f"Over the regular laws, the squared error is typically under {TYPICAL_LOSS} times that "
        "of the estimator that knows the density",
        _log_excess(name, *regular),
        high=np.log10(TYPICAL_LOSS),
    )


def _log_excess(name: str, *cells: Mapping[str, Fits]) -> dict[str, Measure]:
    """Squared errors over the oracle's, run by run. No one run rules the mean of the logarithms."""
    ratios = [squared_errors(fits[name]) / squared_errors(fits[ORACLE]) for fits in cells]
    return {"Mean of log₁₀ of the ratio": Measure.mean(np.log10(ratios).ravel())}


def _meets_targets(run: Run, name: str = "default") -> Iterator[Finding]:
    study = _regression(run)
    tail = FALSE_ALARM / sum(len(option) for target in TARGETS for option in target.options)
    missed = [each.law for each in TARGETS if each.status(study[each.law], name, tail) == "missed"]
    statuses = [target.status(study[target.law], name) for target in TARGETS]
    rows = [
        (target.law, target.text, _ratios_text(target, study, name), status)
        for target, status in zip(TARGETS, statuses, strict=True)
    ]
    table = Table(
        f"Targets for the mean squared error of {name}",
        ("Errors", "Target: at most", "Ratio, with its 95% interval", "By that interval"),
        rows,
        [(row, 3) for row, status in enumerate(statuses) if status == "missed"],
        "Where a target names several estimators, the ratio is to the best of them.",
    )
    detail = (
        f"By 95% intervals, {statuses.count('met')} of {len(TARGETS)} targets are met, "
        f"{statuses.count('missed')} missed and {statuses.count('undecided')} undecided. "
        f"Missed beyond doubt: {', '.join(missed) or 'none'}."
    )
    label = f"No target for the mean squared error is ruled out ({_runs(run)} runs a law)"
    yield Finding(label, not missed, Method.SIMULATION, detail, FALSE_ALARM, [table])


def _ratios_text(target: Target, study: Study, name: str) -> str:
    ratios = target.ratios(study[target.law], name)
    return "; ".join(f"{ratio} of {other}" for other, ratio in ratios.items())


def _covers(run: Run, shrink: float = 1.0) -> Iterator[Finding]:
    mixed = {f"{law}, random intercepts": fits for law, fits in _mixed(run).items()}
    cells = {**_regression(run), **mixed}
    defaults = [fits["default"] for fits in cells.values()]
    covered = np.array([each.estimates.cover(each.truth, shrink) for each in defaults])
    hits, runs = covered.sum(axis=1).ravel(), covered.shape[1]
    least, greatest = COVERAGE
    label = f"No term's coverage is shown to be {{}} ({runs} runs a law)"
    low = proportion_is(label.format(f"under {least}"), hits, runs, least, ">=")
    high = proportion_is(label.format(f"over {greatest}"), hits, runs, greatest, "<=")
    yield replace(low, exhibits=())
    yield replace(high, exhibits=[_coverage_table(cells)] if shrink == 1 else ())


def _coverage_table(cells: Study) -> Table:
    names = list(dict.fromkeys(name for fits in cells.values() for name in fits))
    rows, marked = [], []
    for row, (law, fits) in enumerate(cells.items()):
        coverage = {name: Measure.mean(each.covered.mean(axis=1)) for name, each in fits.items()}
        texts = {name: f"{value:.3f} ± {error:.3f}" for name, (value, error) in coverage.items()}
        rows.append([law, *(texts.get(name, "") for name in names)])
        value, error = coverage["default"]
        if abs(value - np.clip(value, *COVERAGE)) > 1.96 * error:
            marked.append((row, 1 + names.index("default")))
    note = (
        "Averaged over the three terms, with standard errors. The default's is marked if its 95% "
        "interval lies outside the target."
    )
    return Table("Coverage of 95% intervals", ["Errors", *names], rows, marked, note)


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
        series.append(Series(name, x, value, error=(high - low) / 2))
    return Plot(
        "From normal errors to Cauchy errors, with 95% intervals",
        "1 / degrees of freedom",
        f"MSE relative to {ORACLE}",
        [*series, Series(ORACLE, [0, 1], [1, 1], "reference")],
    )


def _cauchy(run: Run, failing: str = "thesis", repaired: str = "default") -> Iterator[Finding]:
    rivals = (ORACLE, "thesis", "least-squares")
    fits = run.once(_study, "regression", ("Cauchy",), rivals, CAUCHY_RUNS)["Cauchy"]
    squares = {name: squared_errors(each) for name, each in fits.items()}
    label = (
        f"The squared error of {{}} times that of {ORACLE}, in geometric mean ({CAUCHY_RUNS} runs)"
    )
    within = partial(lies_within, degrees=CAUCHY_RUNS - 1)
    yield within(label.format(f"{failing} is over 10"), _log_excess(failing, fits), low=1)
    shares = np.linspace(0.02, 0.98, 49)
    curves = [
        Series(name, np.quantile(each, shares) ** 0.5, shares) for name, each in squares.items()
    ]
    plot = Plot(
        "Errors under Cauchy noise", "distance from the truth", "share of runs", curves, log_x=True
    )
    repair = within(
        label.format(f"{repaired} is under 2"), _log_excess(repaired, fits), high=np.log10(2)
    )
    yield replace(repair, exhibits=[plot])


DESIGN = (
    f"$n = {ROWS}$, with an intercept, a standard normal covariate and a fair coin; squared errors "
    "are summed over the three coefficients"
)
DEFAULT_NOTE = (
    f"The default estimator is symbvm.fit with its guards, on one chain of {DRAWS} draws. Its "
    "usual, longer run has a little less Monte Carlo noise."
)

RIVALS_CLAIM = Claim(
    id="efficiency-rivals",
    title="The default estimator is nearly as good as knowing the density",
    source="Beyond the texts",
    statement=(
        "With one prior for all laws, the default estimator's squared error is, in geometric mean, "
        f"within a factor of {TYPICAL_LOSS} of that of the maximum likelihood estimator that knows "
        "the density. The study rules out none of these targets: a ratio of mean squared errors "
        "of at most 1.05 under normal errors; at most 1.10 under Cauchy, $t_2$, $t_4$, E4, "
        "contaminated normal and two-mode errors; at most 1.15 under E5 and Laplace errors, unless "
        "every rival does worse; under uniform and two-mode errors, at most half the mean squared "
        "error of least squares, Huber's estimator, least absolute deviations and the Student "
        "likelihood; and 95% intervals that cover 93.5% to 96.5% of the time, with random "
        "intercepts too."
    ),
    hypotheses=(
        DESIGN,
        r"The contaminated law is $0.9 N(0, 1) + 0.1 N(0, 5^2)$, the two-mode law is "
        r"$\frac{1}{2} N(-3, 1) + \frac{1}{2} N(3, 1)$, and E4 and E5 are the paper's mixtures",
        f"Random intercepts are standard normal, for groups of {GROUP_SIZE}",
    ),
    expected=Verdict.SUPPORTED,
    check=_against_rivals,
    controls=(
        Variant("Least squares is as close.", partial(_near_oracle, name="least-squares")),
        Variant(
            "The Student likelihood meets the targets.", partial(_meets_targets, name="student")
        ),
        Variant("Intervals half as long meet the target.", partial(_covers, shrink=0.5)),
    ),
    note=(
        f"A target that is not ruled out is not thereby met: {RUNS} runs a law detect only gross "
        f"misses. A full run makes {FULL_RUNS:,}, and the table says which targets it shows to be "
        "met. The prior was tuned on these laws, with other seeds, and it lies outside the "
        "theorems' box. Under uniform errors the likelihood is flat on a polytope; known-density "
        "then minimises the largest residual and converges at rate $n$, so no target refers to it. "
        f"{DEFAULT_NOTE}"
    ),
    slow=True,
    threaded=True,
)

CAUCHY_CLAIM = Claim(
    id="efficiency-cauchy",
    title="Kernels of many widths repair the Cauchy case",
    source="Beyond the texts",
    statement=(
        "Under Cauchy errors, the squared error of the thesis's location mixture is typically over "
        "10 times that of the estimator that knows the density. That of the default location-scale "
        "mixture is typically under twice it."
    ),
    hypotheses=(DESIGN,),
    expected=Verdict.SUPPORTED,
    check=_cauchy,
    controls=(
        Variant("The default fails in the same way.", partial(_cauchy, failing="default")),
        Variant("The location mixture does as well.", partial(_cauchy, repaired="thesis")),
    ),
    note=(
        '"Typically" means in geometric mean, since a few data sets rule the location mixture\'s '
        "mean squared error. Its kernels share one width, which the outliers inflate, so it does "
        "little better than least squares, as in the first row of the thesis's Table 4.1. No "
        "theorem is touched, as Cauchy errors are outside their hypotheses. "
        f"{simulations.PRIOR_NOTE} {DEFAULT_NOTE}"
    ),
    slow=True,
    threaded=True,
)
