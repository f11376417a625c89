"""pyproject.toml and the lock file describe the source. An editable install would hide a gap."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parent.parent
CONFIG = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
FOLDERS = CONFIG["tool"]["setuptools"]["package-dir"]
EXTRAS = CONFIG["project"]["optional-dependencies"]


def sources():
    """Each source file, with the package that it installs into."""
    for package, name in FOLDERS.items():
        for path in (ROOT / name).rglob("*.py"):
            yield path, ".".join([package, *path.parent.relative_to(ROOT / name).parts])


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.split(".")[0]


def names(requirements):
    return {canonicalize_name(Requirement(line).name) for line in requirements}


def test_the_wheel_holds_every_package():
    assert {package for _, package in sources()} == set(CONFIG["tool"]["setuptools"]["packages"])


def test_every_library_imported_is_declared():
    optional = [line for extra in EXTRAS.values() for line in extra]
    declared = names([*CONFIG["project"]["dependencies"], *optional, "symbvm"])
    modules = {name for path, _ in sources() for name in imports(path)} - sys.stdlib_module_names
    providers = packages_distributions()
    assert [name for name in modules if not names(providers.get(name, [name])) & declared] == []


def test_the_lock_file_pins_all_that_make_installs_and_holds_no_address():
    locked = (ROOT / "requirements.lock").read_text("utf-8").splitlines()
    assert [line for line in locked if "==" not in line or "/" in line] == []
    needed = [*CONFIG["project"]["dependencies"], *EXTRAS["test"], *EXTRAS["lint"]]
    assert names(needed) - names(locked) == set()
