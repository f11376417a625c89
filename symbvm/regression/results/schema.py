"""The records of a saved fit: each one's name in the file, its class, and its stored fields.

Users' files outlive this code, so the names on the left never change, whatever the classes are
called. A field that is added needs a default in its class. Any other change to a record needs a
new FORMAT, and a step that converts the older files.
"""

from typing import Any, NamedTuple

from symbvm.regression.assessment import Assessment, Check, Decision
from symbvm.regression.formula.design import Grouping, NamedDesign
from symbvm.regression.gaussian import Satterthwaite
from symbvm.regression.inference import ErrorSd, Wald
from symbvm.regression.notices import Notice
from symbvm.regression.results.format_1 import Doubt, Method, OldAssessment
from symbvm.regression.results.format_1_sandwich import OldSandwich
from symbvm.regression.results.record import FitRecord
from symbvm.regression.sandwich import Sandwich
from symbvm.regression.units import Units
from symbvm.samplers.design import Design, Factor
from symbvm.samplers.normal_mixture import NormalMixture
from symbvm.samplers.posterior import Posterior
from symbvm.samplers.prior import Box, Gamma, HalfT, InverseGamma, KnownErrors, Prior, RandomSeries
from symbvm.samplers.snapshot import SeriesDraw, Snapshot

FORMAT = 2
_FINDINGS = (
    "estimand error_scale outlying_rows high_leverage_rows outlying_groups resolution checks"
    " notices"
)


class Record(NamedTuple):
    kind: Any
    fields: tuple[str, ...]


def _record(kind: Any, fields: str) -> Record:
    return Record(kind, tuple(fields.split()))


RECORDS = {
    "Fit": _record(FitRecord, "formula model errors prior seed posterior assessment notices"),
    "Notice": _record(Notice, "code cause remedy"),
    # The data.
    "NamedDesign": _record(
        NamedDesign,
        "design response terms groupings rows dropped table header observed"
        " aliased offsets weighted_by",
    ),
    "Grouping": _record(Grouping, "name columns labels"),
    "Design": _record(Design, "response fixed factors resolution"),
    "Factor": _record(Factor, "levels columns blocks"),
    # The prior.
    "Prior": _record(
        Prior,
        "coefficient_sd coefficient_bound atom_sd kernel_variance concentration box series effects"
        " effect_variance effect_bound effect_atom_sd effect_concentration plain",
    ),
    "Box": _record(Box, "location_bound least_sd greatest_sd"),
    "Gamma": _record(Gamma, "shape rate"),
    "HalfT": _record(HalfT, "freedom scale"),
    "InverseGamma": _record(InverseGamma, "shape scale"),
    "KnownErrors": _record(KnownErrors, "weights locations scales"),
    "RandomSeries": _record(RandomSeries, "smoothness bound width circle tolerance"),
    # The draws.
    "Posterior": _record(
        Posterior,
        "coefficients effect_precision errors widths snapshots snapshot_draws acceptances",
    ),
    "Snapshot": _record(Snapshot, "coefficients effects errors"),
    "MixtureDraw": _record(NormalMixture, "weights locations scales"),
    "SeriesDraw": _record(SeriesDraw, "width amplitudes"),
    # What is reported.
    "Findings": _record(Assessment, f"{_FINDINGS} decision"),
    "Check": _record(Check, "name p_value level finding"),
    "Decision": _record(Decision, "weight level_weight credit inference action reason error_sd"),
    "ErrorSd": _record(ErrorSd, "value freedom"),
    "Wald": _record(Wald, "method estimate own_root rival_root degrees"),
    "Satterthwaite": _record(Satterthwaite, "root residual slopes"),
    "UnitSandwich": _record(Sandwich, "root units parts"),
    "Units": _record(Units, "roots owners count"),
    # What format 1 reported.
    "Assessment": _record(OldAssessment, f"{_FINDINGS} decision sandwich mean_coefficients doubts"),
    "Doubt": _record(Doubt, "share method"),
    "Method": _record(Method, "sandwich mean_coefficients"),
    "Sandwich": _record(
        OldSandwich,
        "to_basis basis weighted inverse_information bread residuals groups effects curvatures",
    ),
}
STORED_NAMES = {record.kind: name for name, record in RECORDS.items()}
