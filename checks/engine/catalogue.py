"""Find the claims: every `Claim` at the top level of a module in `claims/`."""

import importlib
import pkgutil
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Self

from symbvm.checks.engine.claim import Claim
from symbvm.errors import InputError, suggestion

Source = str | tuple[Path, ...]  # a package's name, or a user's files

# Modules in the order in which a reader meets them. Any other module follows, by name.
READING_ORDER = (
    # The headline claims and the published tables.
    *("bvm_theorems", "folding", "expansion", "information"),
    *("coverage_table", "mse_tables", "orthodontic", "efficiency", "skewed_errors"),
    *("series_corollaries", "modes"),
    # The proof, from its last steps back to its bounds.
    *("posterior_limits", "local_normality", "score_conditions", "mixed_conditions", "proof_steps"),
    *("misspecified_maximum", "wrong_nuisance", "evidence_and_tests", "uniform_tests", "entropy"),
    *("mixture_derivatives", "mixture_envelopes", "cluster_bounds", "hellinger", "metrics"),
    *("smoothing", "sums", "gaps"),
    # Priors and samplers.
    *("dirichlet_process", "symmetrised_priors", "gibbs_conditionals", "class_samplers"),
    "gibbs_convergence",
    # Background.
    *("regular_models", "regular_estimators", "diaconis_freedman", "notation", "beyond_checking"),
)


@dataclass(frozen=True)
class Topic:
    """The claims of one module. The heading is the first line of its docstring."""

    name: str
    heading: str
    claims: tuple[Claim, ...]

    @classmethod
    def of(cls, module: ModuleType, name: str, untitled: str) -> Self:
        """The claims at a module's top level, alone or in a list or tuple, each taken once."""
        groups = (each if type(each) in (list, tuple) else [each] for each in vars(module).values())
        claims = {id(each): each for group in groups for each in group if isinstance(each, Claim)}
        heading = ((module.__doc__ or "").strip() or untitled).splitlines()[0].rstrip(".")
        return cls(name, heading, tuple(claims.values()))


class Catalogue(Mapping[str, Claim]):
    """Claims by id, in reading order. They may rest on those of `base`, which are not run."""

    def __init__(self, topics: Sequence[Topic], source: Source, base: Self | None = None) -> None:
        self.topics, self.source = topics, source
        self.files = [] if isinstance(source, str) else [str(path) for path in source]
        self._claims = {claim.id: claim for topic in self.topics for claim in topic.claims}
        covered = {name: claim for claim in self.values() for name in claim.covers}
        self.names = covered | self._claims  # every id, with the claim that settles it
        former = {name: claim for claim in self.values() for name in claim.former_ids}
        self.known: dict[str, Claim] = (base.known if base else {}) | former | self.names

    def __getitem__(self, claim_id: str) -> Claim:
        return self._claims[claim_id]

    def __iter__(self) -> Iterator[str]:
        return iter(self._claims)

    def __len__(self) -> int:
        return len(self._claims)

    def select(self, patterns: Iterable[str]) -> list[Claim]:
        """The claims that match any id or glob, whatever its case; all if none is given.

        An id of an earlier release selects the card that it named then, and any that it names now.
        """
        chosen: set[str] = set()
        for pattern in list(patterns) or ["*"]:
            matches = [
                claim.id
                for claim in self.values()
                if any(fnmatchcase(name.lower(), pattern.lower()) for name in claim.selected_by)
            ]
            if not matches:
                hint = suggestion(pattern, self.names)
                listing = shlex.join(["symbvm", "claims", *self.files])
                raise InputError(f"No claim matches {pattern!r}.{hint} `{listing}` lists them.")
            chosen.update(matches)
        return [claim for claim in self.values() if claim.id in chosen]

    def steps(self, claim_id: str) -> list[str]:
        """The other claims that a claim's proof uses directly."""
        used = (self.known[name].id for name in self.known[claim_id].rests_on if name in self.known)
        return [step for step in dict.fromkeys(used) if step != claim_id]

    def all_steps(self, claim_id: str) -> list[str]:
        """The claims that a claim's proof uses, directly or not, nearest first."""
        found = [claim_id]
        for user in found:
            found.extend(step for step in self.steps(user) if step not in found)
        return found[1:]


@cache
def catalogue(package: str = "symbvm.checks.claims") -> Catalogue:
    return Catalogue(list(_topics(package)), package)


def _topics(package: str) -> Iterator[Topic]:
    found = pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}.")
    present = {info.name.rpartition(".")[2]: info.name for info in found if not info.ispkg}
    for name in dict.fromkeys([*(name for name in READING_ORDER if name in present), *present]):
        topic = Topic.of(importlib.import_module(present[name]), name, untitled=name)
        if topic.claims:
            yield topic
