"""A catalogue of the claims in a user's own files, which are run as Python."""

import re
import sys
import traceback
from collections.abc import Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import get_args

import cloudpickle

from symbvm.checks.engine.catalogue import Catalogue, Topic, catalogue
from symbvm.checks.engine.claim import Claim, Consequence, Covered, Erratum, Remark, Scope, Variant
from symbvm.checks.engine.findings import Verdict
from symbvm.errors import InputError, suggestion

SUFFIX = ".py"
# Safe in a shell, a link and a file name.
_ID = re.compile(r"[A-Za-z][A-Za-z0-9._-]*")


def read_claims(files: Iterable[str | PathLike[str]]) -> Catalogue:
    """Run each file afresh. Its claims may rest on one another and on the built-in ones."""
    paths = list({path.resolve(): path for path in map(_existing, files)}.values())
    topics = [_topic(path, number) for number, path in enumerate(paths, 1)]
    for path, topic in zip(paths, topics, strict=True):
        for claim in topic.claims:
            if fault := next(_faults(claim), None):
                raise InputError(f"In {path}, claim {claim.id!r}: {fault}.")
    _require_new_ids(claim for topic in topics for claim in topic.claims)
    own = Catalogue(topics, tuple(paths), base=catalogue())
    _require_steps(own)
    return own


def _existing(file: str | PathLike[str]) -> Path:
    path = Path(file).expanduser()
    if path.suffix != SUFFIX:
        raise InputError(f"Claims are read from a Python file, and {path} does not end in .py.")
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    return path


def _topic(path: Path, number: int) -> Topic:
    topic = Topic.of(_execute(path), name=f"file-{number}", untitled=path.name)
    if not topic.claims:
        raise InputError(
            f"{path} holds no claims. Assign each Claim(...), or a list of them, to a name at the"
            " top level."
        )
    return topic


def _execute(path: Path) -> ModuleType:
    """Compile from the source each time, since cached bytecode can miss a quick edit."""
    file = path.resolve()
    module = ModuleType("symbvm_file_" + re.sub(r"\W", "_", path.stem))
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    cloudpickle.register_pickle_by_value(module)  # a study's workers cannot import it
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))  # last, so that its neighbours shadow no library
    try:
        exec(compile(file.read_bytes(), file, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f" at line {frame.lineno}" for frame in frames if frame.filename == str(file)]
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"{path} failed to import{''.join(lines[-1:])}: {cause}") from error
    return module


def _faults(claim: Claim) -> Iterator[str]:
    """What would otherwise break the run or the report after the work is done."""
    for field in ("id", "title", "source", "statement", "note", "repeats"):
        if not isinstance(getattr(claim, field), str):
            yield f"{field} must be a string"
    texts = dict.fromkeys(("hypotheses", "rests_on", "covers", "by_hand", "formerly"), str)
    for field, kind in {"controls": Variant, "remarks": Remark, **texts}.items():
        items = getattr(claim, field)
        if field == "covers" and isinstance(items, Mapping):
            items = list(items)
        if not isinstance(items, tuple | list) or not all(isinstance(i, kind) for i in items):
            yield f"{field} must be a tuple of {kind.__name__}; one item alone needs a comma"
    for name, covered in claim.settles.items():
        if not isinstance(covered, Covered):
            yield f"covers must give {name!r} a Covered(scope), not {covered!r}"
        elif covered.scope not in get_args(Scope):
            yield f"the scope of {name!r} must be one of {get_args(Scope)}, not {covered.scope!r}"
        if not _ID.fullmatch(name) or name.endswith(SUFFIX):
            yield (
                f"the id {name!r} must start with a letter, hold only letters, digits, '.', '_'"
                " and '-', and not end in .py"
            )
    if not isinstance(claim.expected, Verdict):
        yield f"expected must be a Verdict, such as Verdict.PROVED, not {claim.expected!r}"
    if claim.erratum is not None:
        yield from _erratum_faults(claim.erratum)
    checks = [control.check for control in claim.controls]
    if not all(map(callable, checks if claim.check is None else [claim.check, *checks])):
        yield "each check must be a function of the run, not what it returns"


def _erratum_faults(erratum: object) -> Iterator[str]:
    if not isinstance(erratum, Erratum):
        yield "erratum must be an Erratum"
    elif not isinstance(erratum.correction, Variant) or not isinstance(erratum.effect, str):
        yield "an erratum's correction must be a Variant, and its effect a string"
    elif erratum.consequence not in get_args(Consequence):
        yield f"an erratum's consequence must be one of {get_args(Consequence)}"


def _require_new_ids(claims: Iterable[Claim]) -> None:
    taken = dict.fromkeys(map(str.lower, catalogue().known), "by a built-in claim")
    for name in (name for claim in claims for name in (claim.id, *claim.covers)):
        if name.lower() in taken:
            raise InputError(f"The id {name!r} is used {taken[name.lower()]}. Choose another.")
        taken[name.lower()] = "twice"


def _require_steps(own: Catalogue) -> None:
    for claim in own.values():
        for step in (*claim.rests_on, *filter(None, [claim.repeats])):
            if step not in own.known:
                hint = suggestion(step, own.known)
                raise InputError(f"{claim.id} rests on {step!r}, which is no claim's id.{hint}")
    try:
        TopologicalSorter({claim_id: own.steps(claim_id) for claim_id in own}).prepare()
    except CycleError as cycle:
        circle = " rests on ".join(reversed(cycle.args[1]))
        raise InputError(f"The proof is circular: {circle}.") from None
