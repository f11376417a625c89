"""A number with its error."""

from dataclasses import dataclass

import mpmath
from flint import arb

from symbvm.symbolic.balls import Ball, midpoint


@dataclass(frozen=True)
class Estimate:
    """`value` lies within `error` of the truth. `note` says why it is infinite, or what was done.

    mpmath rounds arithmetic on `value` to its own working precision, which is 15 digits unless
    you raise it.
    """

    value: mpmath.mpf
    error: mpmath.mpf
    note: str = ""

    @classmethod
    def of(cls, x: Ball, note: str = "") -> "Estimate":
        return cls(midpoint(x), midpoint(x.rad()), note)

    @classmethod
    def infinite(cls, sign: int, why: str) -> "Estimate":
        return cls(sign * mpmath.inf, mpmath.mpf(0), why)

    @property
    def ball(self) -> Ball:
        """Value and error as an Arb ball, for arithmetic that carries the error along."""
        return arb(self.value, self.error)

    def __float__(self) -> float:
        return float(self.value)

    def __repr__(self) -> str:
        text = mpmath.nstr(self.value, 20)
        if self.error:
            known = int(mpmath.log10(abs(self.value) / self.error + 1))
            shown = known if known > 6 else known + 2
            text = f"{mpmath.nstr(self.value, shown)} ± {mpmath.nstr(self.error, 2)}"
        return f"{text} ({self.note})" if self.note else text
