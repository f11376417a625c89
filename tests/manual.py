"""The examples in the manual, for the tests that run them."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[1]
FENCED = re.compile(r"```(\w*)\n(.*?)```", re.DOTALL)


def examples(page, language="python"):
    """The code blocks of a page, named by its path from the root."""
    blocks = FENCED.findall((ROOT / page).read_text(encoding="utf-8"))
    return [code for marked, code in blocks if marked == language]


def commands(page):
    """The arguments of each `symbvm` command on a page."""
    lines = "".join(examples(page, "sh")).splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("symbvm ")]


def run_examples(page):
    """Runs the Python of a page from top to bottom. Gives the names that it defines."""
    names = {}
    exec("\n".join(examples(page)), names)
    return names
