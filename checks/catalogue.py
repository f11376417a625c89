"""Find the claims: every `Claim` at the top level of a module in `claims/`."""

import importlib
import pkgutil
from functools import cache

from symbvm.checks import claims
from symbvm.checks.claim import Claim


@cache
def topics() -> dict[str, list[Claim]]:
    """The claims under each topic, which is the first line of their module's docstring."""
    found = {}
    for info in pkgutil.iter_modules(claims.__path__):
        module = importlib.import_module(f"{claims.__name__}.{info.name}")
        records = [value for value in vars(module).values() if isinstance(value, Claim)]
        if records:
            found[(module.__doc__ or info.name).splitlines()[0].rstrip(".")] = records
    return found


@cache
def catalogue() -> dict[str, Claim]:
    return {claim.id: claim for records in topics().values() for claim in records}
