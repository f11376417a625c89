"""How long a user waits for a command: this checkout against a release, and against lme4.

python benchmarks/waiting.py [--release COMMIT] [--repeats N] [fit] [verify]

Every command is a fresh process. A cold one has no compiled sampler, though Python's bytecode is
cached, as it is after an install. The release comes from git, and runs on this environment's
libraries; pip puts any others that it needs in a temporary folder. lme4 is left out if Rscript
lacks it.
"""

import argparse
import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
import tomllib
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from typing import NamedTuple

import pandas as pd

import symbvm

CHECKOUT = Path(__file__).parents[1]
RELEASE = "8f4a2ef"  # 0.2.0
FORMULA = "distance ~ Sex * age + (1 | Subject)"
FIT = ["fit", "children.csv", FORMULA, "--seed", "1"]
LME4 = f'library(lme4); summary(lmer({FORMULA}, read.csv("children.csv")))'


class Seconds(NamedTuple):
    wall: float
    cpu: float  # of the process and its workers; Windows does not report it


def timed(command: list[str], folder: Path, **variables: str) -> Seconds:
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | variables
    before, started = os.times(), time.perf_counter()
    subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL)
    wall, after = time.perf_counter() - started, os.times()
    cpu = after.children_user + after.children_system
    return Seconds(wall, cpu - before.children_user - before.children_system)


class Version(NamedTuple):
    source: Path
    folder: Path  # in which its commands run

    def run(self, arguments: list[str]) -> Seconds:
        variables = {"PYTHONPATH": str(self.source), "NUMBA_CACHE_DIR": str(self.folder / "cache")}
        return timed([sys.executable, "-m", "symbvm", *arguments], self.folder, **variables)


def new_version(source: Path, folder: Path) -> Version:
    folder.mkdir()
    symbvm.datasets.orthodont().to_csv(folder / "children.csv", index=False)
    packages = [
        str(source / name) for name in ("symbvm", "checks", "reports", "samplers", "symbolic")
    ]
    timed([sys.executable, "-m", "compileall", "-q", *packages], folder)
    return Version(source, folder)


def extracted(commit: str, folder: Path) -> Path:
    archive = subprocess.check_output(["git", "archive", commit], cwd=CHECKOUT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    needs = tomllib.loads((folder / "pyproject.toml").read_text())["project"]["dependencies"]
    # An environment that uv made has no pip of its own.
    pip = [sys.executable, "-m", "pip"] if find_spec("pip") else ["pip", "--python", sys.executable]
    install = [*pip, "install", "--quiet", "--disable-pip-version-check"]
    plan = json.loads(subprocess.check_output([*install, "--dry-run", "--report", "-", *needs]))
    if missing := ["{name}=={version}".format(**each["metadata"]) for each in plan["install"]]:
        subprocess.run([*install, "--no-deps", "--target", str(folder), *missing], check=True)
    return folder


def has_lme4() -> bool:
    command = ["Rscript", "-e", "library(lme4)"]
    return (
        bool(shutil.which("Rscript"))
        and not subprocess.run(command, capture_output=True).returncode
    )


def medians(runs: list[Seconds]) -> Seconds:
    return Seconds(*map(median, zip(*runs, strict=True)))


Rows = Iterator[tuple[str, Seconds, Seconds]]


def fit_rows(ours: Version, release: Version, repeats: int) -> Rows:
    yield "cold fit, against the release", ours.run(FIT), release.run(FIT)
    rivals = {"the release": lambda: release.run(FIT)}
    if has_lme4():
        rivals["lme4"] = lambda: timed(["Rscript", "-e", LME4], ours.folder)
    # The runs alternate, so that a change in the machine's load touches all alike.
    runs = [[ours.run(FIT), *(run() for run in rivals.values())] for _ in range(repeats)]
    own, *others = (medians(list(each)) for each in zip(*runs, strict=True))
    for name, other in zip(rivals, others, strict=True):
        yield f"warm fit, against {name}", own, other


def verify_rows(ours: Version, release: Version, repeats: int) -> Rows:
    """One run each, after a quick one that compiles the samplers."""
    for version in (ours, release):
        version.run(["verify", "--quick"])
    yield "warm verify, against the release", ours.run(["verify"]), release.run(["verify"])


COMMANDS = {"fit": fit_rows, "verify": verify_rows}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", nargs="*", metavar="fit | verify")
    parser.add_argument("--release", default=RELEASE)
    parser.add_argument("--repeats", type=int, default=5, help="of a warm fit")
    arguments = parser.parse_args()
    if unknown := set(arguments.commands) - set(COMMANDS):
        parser.error(f"There is no benchmark of {', '.join(unknown)}.")
    rows = {}
    with tempfile.TemporaryDirectory() as scratch:
        ours = new_version(CHECKOUT, Path(scratch, "ours"))
        source = extracted(arguments.release, Path(scratch, "source"))
        release = new_version(source, Path(scratch, "release"))
        for command, measure in COMMANDS.items():  # in this order, so that the cold fit is first
            if command in (arguments.commands or COMMANDS):
                for name, own, other in measure(ours, release, arguments.repeats):
                    rows[name] = [own.wall, other.wall, own.cpu, other.cpu]
    table = pd.DataFrame(rows, ["wall", "their wall", "CPU", "their CPU"]).T
    table.insert(2, "wall ratio", table["wall"] / table["their wall"])
    table["CPU ratio"] = table["CPU"] / table["their CPU"]
    print(table.to_string(float_format="{:.2f}".format))


if __name__ == "__main__":
    main()
