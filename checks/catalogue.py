"""Find the claims: every `Claim` at the top level of a module in `claims/`."""

import importlib
import pkgutil
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache

from symbvm.checks.claim import Claim
from symbvm.errors import InputError, suggestion

# Modules in the order in which a reader meets them. Any other module follows, by name.
READING_ORDER = (
    # The headline claims and the published tables.
    *("bvm_theorems", "folding", "expansion", "information"),
    *("coverage_table", "mse_tables", "orthodontic", "efficiency"),
    *("series_corollaries", "modes"),
    # The proof, from its last steps back to its bounds.
    *("posterior_limits", "local_normality", "score_conditions", "mixed_conditions", "proof_steps"),
    *("misspecified_maximum", "wrong_nuisance", "evidence_and_tests", "uniform_tests", "entropy"),
    *("mixture_derivatives", "mixture_envelopes", "cluster_bounds", "hellinger", "metrics"),
    *("smoothing", "sums"),
    # Priors and samplers.
    *("dirichlet_process", "symmetrised_priors", "gibbs_conditionals", "class_samplers"),
    # Background.
    *("regular_models", "regular_estimators", "diaconis_freedman", "notation", "beyond_checking"),
)


@dataclass(frozen=True)
class Topic:
    """The claims of one module. The heading is the first line of its docstring."""

    name: str
    heading: str
    claims: tuple[Claim, ...]


class Catalogue(Mapping[str, Claim]):
    """The claims in a package's modules, by id and in reading order."""

    def __init__(self, package: str) -> None:
        self.package = package
        self.topics = list(_topics(package))
        self._claims = {claim.id: claim for topic in self.topics for claim in topic.claims}
        covered = {name: claim for claim in self.values() for name in claim.covers}
        self.names = covered | self._claims  # every id, with the claim that settles it

    def __getitem__(self, claim_id: str) -> Claim:
        return self._claims[claim_id]

    def __iter__(self) -> Iterator[str]:
        return iter(self._claims)

    def __len__(self) -> int:
        return len(self._claims)

    def select(self, patterns: Iterable[str]) -> list[Claim]:
        """The claims that match any id or glob, whatever its case; all if none is given."""
        chosen: set[str] = set()
        for pattern in list(patterns) or ["*"]:
            matches = [name for name in self.names if fnmatchcase(name.lower(), pattern.lower())]
            if not matches:
                hint = suggestion(pattern, self.names)
                raise InputError(f"No claim matches {pattern!r}.{hint} `symbvm claims` lists them.")
            chosen.update(self.names[name].id for name in matches)
        return [claim for claim in self.values() if claim.id in chosen]

    def steps(self, claim_id: str) -> list[str]:
        """The other claims that a claim's proof uses directly."""
        used = (self.names[name].id for name in self[claim_id].rests_on if name in self.names)
        return [step for step in dict.fromkeys(used) if step != claim_id]

    def all_steps(self, claim_id: str) -> list[str]:
        """The claims that a claim's proof uses, directly or not, nearest first."""
        found = [claim_id]
        for user in found:
            found.extend(step for step in self.steps(user) if step not in found)
        return found[1:]


@cache
def catalogue(package: str = "symbvm.checks.claims") -> Catalogue:
    return Catalogue(package)


def _topics(package: str) -> Iterator[Topic]:
    present = [
        info.name for info in pkgutil.iter_modules(importlib.import_module(package).__path__)
    ]
    for name in dict.fromkeys([*(name for name in READING_ORDER if name in present), *present]):
        module = importlib.import_module(f"{package}.{name}")
        claims = tuple(value for value in vars(module).values() if isinstance(value, Claim))
        if claims:
            yield Topic(name, (module.__doc__ or name).splitlines()[0].rstrip("."), claims)
