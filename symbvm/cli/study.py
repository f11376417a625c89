"""`symbvm study`: a simulation study, from flags or a TOML file."""

import json
import runpy
import sys
import tomllib
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from symbvm.cli.terminal import saying_if_compiling
from symbvm.errors import InputError, suggestion

UNUSABLE = 1
_SEVERAL = Parameter(consume_multiple=True, json_list=False)
Words = Annotated[list[str] | None, _SEVERAL]


def study(
    file: Path | None = None,
    formula: str | None = None,
    /,
    *,
    design: Words = None,
    laws: Words = None,
    sizes: Annotated[list[int] | None, _SEVERAL] = None,
    groups: Annotated[list[int] | None, _SEVERAL] = None,
    estimators: Words = None,
    prior: Words = None,
    replications: int | None = None,
    seed: int | None = None,
    precision: Words = None,
    effect: Words = None,
    power: float | None = None,
    bound: Annotated[bool | None, Parameter(negative="--no-bound")] = None,
    group_size: int | None = None,
    effect_sd: float | None = None,
    jobs: int | None = None,
    threads: bool = False,
    scheduler: str | None = None,
    out: Path = Path("symbvm-study"),
    fresh: bool = False,
    replay: int | None = None,
    as_json: Annotated[bool, Parameter(name="--json")] = False,
) -> int:
    """Simulate coverage and efficiency, on built-in designs or on your own.

    If it is interrupted, the same command resumes. The exit status is 0 if every estimator could
    be summarised, 1 if one could not, and 2 for bad input.

    Parameters
    ----------
    file
        A TOML file that describes the study, which flags override; or your table, with a formula.
    formula
        As in lme4, such as 'y ~ x + (1 | g)'.
    design
        Any of location, regression (the default), random-intercept and random-slope.
    laws
        Error laws, as names or formulas: normal 't(3)' E5 'exp(-x^4)'. With a table, also fitted
        and residuals.
    sizes
        Numbers of rows. By default 200, or as many as your table has.
    groups
        Sizes as numbers of groups, in place of rows.
    estimators
        Names such as default, location-scale, thesis or huber, or FILE.py:FUNCTION for your own.
        The Gaussian fit is always added.
    prior
        Add symbvm.fit with each of these priors as an estimator, as in 'concentration=5'.
    replications
        Data sets for each design, law and size; by default 500.
    seed
        By default 0.
    precision
        Find the sample size for intervals of this half-length: a number, or TERM=NUMBER.
    effect
        Measure power with this true effect: a number, or TERM=NUMBER.
    power
        Find the sample size for this power at the effect; by default 0.8.
    bound
        Show the information bound, as is the default.
    group_size
        The rows in each group of a built-in design; by default 5.
    effect_sd
        The sd of each random effect of a built-in design; by default 1.
    jobs
        The number of cores to use; by default, all. The results do not depend on it.
    threads
        Use threads in place of processes.
    scheduler
        The address of a Dask scheduler, to use in place of this machine's cores.
    out
        The folder for index.html, study.csv, study.json and the checkpoint.
    fresh
        Discard the checkpoint, and start again.
    replay
        Make only the replication with this index: print its fits, and write its data.
    as_json
        Print JSON in place of the tables.
    """
    from symbvm import studies

    if design and formula:
        raise InputError("Give either --design or a table and a formula, not both.")
    flags = {
        "design": design,
        "laws": laws,
        "sizes": sizes,
        "groups": groups,
        "estimators": _with_functions(estimators, Path()),
        "replications": replications,
        "seed": seed,
        "precision": precision and _by_term("precision", precision),
        "effect": effect and _by_term("effect", effect),
        "power": power,
        "bound": bound,
        "group_size": group_size,
        "effect_sd": effect_sd,
    }
    options = _described(file, formula) | {k: v for k, v in flags.items() if v is not None}
    if groups or sizes:  # either overrides both keys of a file
        options |= {"sizes": sizes, "groups": groups}
    if prior:
        options["estimators"] = _with_priors(options.get("estimators") or "default", prior)
    folder = out.expanduser()
    with saying_if_compiling():
        if replay is not None:
            return _replay(options, replay, folder, as_json)
        result = studies.study(
            **options, jobs=jobs, threads=threads, scheduler=scheduler, out=folder, fresh=fresh
        )
    print(json.dumps(result.to_dict(), indent=1) if as_json else str(result))
    print(f"Report: {folder / studies.PAGE}", file=sys.stderr)
    return 0 if result.ok else UNUSABLE


def _described(file: Path | None, formula: str | None) -> dict[str, Any]:
    """The arguments of `symbvm.study` that the positional arguments give."""
    if file is None:
        return {}
    if formula is not None:
        return {"design": formula, "data": file}
    if file.suffix.lower() != ".toml":
        raise InputError(f"{file} is not a .toml file. If it is a table, give a formula after it.")
    return _read_toml(file.expanduser())


def _read_toml(file: Path) -> dict[str, Any]:
    """Paths in the file start from its own folder."""
    from symbvm.checks.studies.plan import require_known

    try:
        options = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {file}: {getattr(error, 'strerror', error)}.") from None
    require_known(options, str(file))
    if isinstance(options.get("data"), str):
        options["data"] = file.parent / Path(options["data"]).expanduser()
    return options | {"estimators": _with_functions(options.get("estimators"), file.parent)}


def _with_functions(given: Any, folder: Path) -> Any:
    """Estimators as given, with each FILE.py:FUNCTION replaced by that function."""
    if isinstance(given, dict):
        return {name: _with_functions(each, folder) for name, each in given.items()}
    if isinstance(given, list):
        return [_with_functions(each, folder) for each in given]
    if not isinstance(given, str) or ".py:" not in given:
        return given
    file, _, name = given.rpartition(":")
    try:
        defined = runpy.run_path(str(folder / Path(file).expanduser()))
    except Exception as error:
        raise InputError(f"Cannot load {file}: {type(error).__name__}: {error}") from None
    if name not in defined:
        raise InputError(f"{file} defines no {name!r}.{suggestion(name, defined)}")
    return defined[name]


def _with_priors(given: Any, priors: list[str]) -> Any:
    texts = [text if text.startswith("Prior") else f"Prior({text})" for text in priors]
    if isinstance(given, dict):
        return given | dict(zip(texts, texts, strict=True))
    return [*(given if isinstance(given, list) else [given]), *texts]


def _by_term(flag: str, words: list[str]) -> float | dict[str, float]:
    try:
        if len(words) == 1 and "=" not in words[0]:
            return float(words[0])
        return {term: float(number) for term, number in (word.rsplit("=", 1) for word in words)}
    except ValueError:
        raise InputError(
            f"--{flag} takes one number, or TERM=NUMBER for each term: {words}."
        ) from None


def _replay(options: dict[str, Any], index: int, folder: Path, as_json: bool) -> int:
    import pandas as pd

    from symbvm.checks.strict_json import plain
    from symbvm.checks.studies.plan import plan_study
    from symbvm.checks.studies.replay import replay
    from symbvm.reports import files
    from symbvm.reports.rendering.tables import frame_csv

    replays, name = replay(plan_study(**options), index), f"replication-{index}.csv"
    data = pd.concat({cell: each.data for cell, each in replays.items()}, names=["(cell)"])
    files.prepare(folder, [name])
    files.publish(folder, {name: frame_csv(data.reset_index(0))})
    if as_json:
        records = {cell: each.fits.to_dict("records") for cell, each in replays.items()}
        print(json.dumps(plain(records), indent=1))
    else:
        print(
            "\n\n".join(
                f"{cell}\n{each.fits.to_string(index=False)}" for cell, each in replays.items()
            )
        )
    print(f"Data: {folder / name}", file=sys.stderr)
    return 0
