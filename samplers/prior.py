"""The priors, as plain records in the units of the data."""

from dataclasses import dataclass
from math import ceil, inf
from numbers import Real
from typing import Literal

from symbvm.errors import InputError
from symbvm.samplers.normal_mixture import NormalMixture

# A sweep's cost grows with the concentration, and that of the series with its number of terms.
GREATEST_CONCENTRATION = 1000
GREATEST_FREQUENCY = 1000


def _require_positive(record: object, *names: str, finite: bool = True) -> None:
    for name in names:
        value = getattr(record, name)
        if value is None:
            continue
        if not isinstance(value, Real) or not float(value) > 0 or (finite and value == inf):
            kind = "a positive, finite number" if finite else "a positive number"
            raise InputError(f"{type(record).__name__}'s {name} must be {kind}, not {value!r}.")


@dataclass(frozen=True)
class InverseGamma:
    """A prior on a variance v, with density proportional to v^(-shape - 1) exp(-scale / v)."""

    shape: float
    scale: float

    def __post_init__(self) -> None:
        _require_positive(self, "shape", "scale")


@dataclass(frozen=True)
class HalfT:
    """A prior on an sd: `scale` times the size of a Student t variable."""

    freedom: float
    scale: float

    def __post_init__(self) -> None:
        _require_positive(self, "freedom", "scale")


@dataclass(frozen=True)
class Gamma:
    """A prior on the concentration, with mean shape / rate."""

    shape: float
    rate: float

    def __post_init__(self) -> None:
        _require_positive(self, "shape", "rate")


@dataclass(frozen=True)
class Box:
    """The theorems' box [-M, M] × [σ1, σ2]. On it, the base measure is uniform in z and log σ."""

    location_bound: float
    least_sd: float
    greatest_sd: float

    def __post_init__(self) -> None:
        _require_positive(self, "location_bound", "least_sd", "greatest_sd")
        if self.least_sd >= self.greatest_sd:
            raise InputError("A Box's least_sd must be below its greatest_sd.")


@dataclass(frozen=True)
class RandomSeries:
    """The paper's section 3.3: term j has an amplitude uniform on ±bound / j^smoothness.

    Errors lie in (-width/2, width/2), or on a circle of that length. The paper's width is 1; None
    takes it from the data. The series is cut where the rest can change no log density by more
    than `tolerance`.
    """

    smoothness: float = 4.0
    bound: float = 1000.0
    width: float | None = None
    circle: bool = False
    tolerance: float = 1e-4

    def __post_init__(self) -> None:
        _require_positive(self, "smoothness", "bound", "width", "tolerance")
        if self.smoothness <= 3:
            raise InputError("The series prior needs a smoothness above 3.")
        if self.circle and self.width is None:
            raise InputError("A series on the circle needs the circle's length as its width.")
        if self.frequencies > GREATEST_FREQUENCY:
            raise InputError(
                f"The series would need over {GREATEST_FREQUENCY} frequencies: "
                "raise its smoothness or its tolerance, or lower its bound."
            )

    @property
    def frequencies(self) -> int:
        """Terms past J change w, and so log ∫e^w, by at most bound / (decay J^decay)."""
        decay = self.smoothness - 1
        return ceil((2 * self.bound / (decay * self.tolerance)) ** (1 / decay) / 2)


@dataclass(frozen=True)
class KnownErrors(NormalMixture):
    """The fixed error density Σ weight ½[N(location, scale²) + N(-location, scale²)]."""

    def __post_init__(self) -> None:
        if not 0 < len(self.weights) == len(self.locations) == len(self.scales):
            raise InputError("A known density needs as many weights as locations and scales.")
        positive = all(0 < value < inf for value in (*self.weights, *self.scales))
        if not positive or not all(abs(value) < inf for value in self.locations):
            raise InputError("A known density needs finite locations, positive weights and scales.")


Errors = Literal["location-scale", "location", "normal", "series"] | KnownErrors
VariancePrior = InverseGamma | HalfT


@dataclass(frozen=True, kw_only=True)
class Prior:
    """The prior of a model. What is left as None scales with the data.

    Attributes
    ----------
    coefficient_sd, coefficient_bound
        Each coefficient is N(0, sd²), cut to ±bound. The default is flat.
    atom_sd
        The sd of the normal base measure of the mixture's locations.
    kernel_variance
        The prior of the variance of normal errors, or of the mixture's kernels.
    concentration
        The Dirichlet process's α: a number, or a `Gamma` prior to learn it.
    box
        Holds the mixture to the theorems' box, in place of `atom_sd` and `kernel_variance`.
    series
        The prior for `errors="series"`.
    effects
        The law of the random effects: normal, or a symmetrised Dirichlet process.
    effect_variance
        The prior of each normal effect's variance. Correlated effects get the inverse Wishart
        law with these margins.
    effect_bound
        Cuts every random effect to ±bound.
    effect_atom_sd, effect_concentration
        The Dirichlet process of the effects. Its base is normal, or uniform within the bound.
    plain
        Makes `symbvm.fit` default to the plain posterior, without its guards.
    """

    coefficient_sd: float = inf
    coefficient_bound: float = inf
    atom_sd: float | None = None
    kernel_variance: VariancePrior | None = None
    concentration: float | Gamma = 1.0
    box: Box | None = None
    series: RandomSeries = RandomSeries()
    effects: Literal["normal", "dirichlet"] = "normal"
    effect_variance: VariancePrior | None = None
    effect_bound: float = inf
    effect_atom_sd: float | None = None
    effect_concentration: float | Gamma = 1.0
    plain: bool = False

    def __post_init__(self) -> None:
        _require_positive(self, "coefficient_sd", "coefficient_bound", "effect_bound", finite=False)
        _require_positive(self, "atom_sd", "effect_atom_sd")
        for name in ("kernel_variance", "effect_variance"):
            if not isinstance(getattr(self, name), VariancePrior | None):
                raise InputError(f"Prior's {name} must be an InverseGamma or a HalfT.")
        for name in ("concentration", "effect_concentration"):
            value = getattr(self, name)
            if not isinstance(value, Gamma):
                _require_positive(self, name)
            if mean_concentration(value) > GREATEST_CONCENTRATION:
                raise InputError(f"Prior's {name} is above the limit of {GREATEST_CONCENTRATION}.")
        if self.effects not in ("normal", "dirichlet"):
            raise InputError(
                f"Prior's effects must be 'normal' or 'dirichlet', not {self.effects!r}."
            )

    @classmethod
    def thesis(cls, atom_sd: float = 3.0) -> "Prior":
        """The prior of the thesis's section 4.1, in raw units: N(0, 10²), IG(1, 1) and α = 1.

        The thesis does not state its values; these recover the normal-error fits of its Table 4.2.
        """
        unit = InverseGamma(1, 1)
        return cls(
            coefficient_sd=10,
            atom_sd=atom_sd,
            kernel_variance=unit,
            effect_variance=unit,
            plain=True,
        )


def mean_concentration(concentration: float | Gamma) -> float:
    if isinstance(concentration, Gamma):
        return concentration.shape / concentration.rate
    return concentration


def as_inverse_gamma(prior: VariancePrior) -> tuple[float, float, float]:
    """The shape, the scale, and the mean of a gamma(1/2) prior on the scale (0 if it is fixed).

    A half-t sd is an inverse gamma variance whose scale is learned (Wand and others 2011).
    """
    if isinstance(prior, InverseGamma):
        return prior.shape, prior.scale, 0.0
    mean = prior.freedom * prior.scale**2 / 2
    return prior.freedom / 2, mean, mean
