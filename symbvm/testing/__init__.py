"""Assertions for any sampler, each with a stated false-alarm rate.

Each `check_*` returns a `Result`; its `assert_*` twin raises `AssertionError` on a failure.
`symbvm.testing.strategies` has Hypothesis strategies for symmetric densities and designs.
"""

from symbvm.testing.accuracy import check_coverage, check_efficiency, check_rate
from symbvm.testing.bvm import BvmResult, check_bvm
from symbvm.testing.exactness import check_calibration, check_frequencies, check_invariance
from symbvm.testing.procedure import FALSE_ALARM, Comparison, Result, asserting

__all__ = [
    "FALSE_ALARM",
    "BvmResult",
    "Comparison",
    "Result",
    "assert_bvm",
    "assert_calibration",
    "assert_coverage",
    "assert_efficiency",
    "assert_frequencies",
    "assert_invariance",
    "assert_rate",
    "check_bvm",
    "check_calibration",
    "check_coverage",
    "check_efficiency",
    "check_frequencies",
    "check_invariance",
    "check_rate",
]

assert_bvm = asserting(check_bvm)
assert_invariance = asserting(check_invariance)
assert_calibration = asserting(check_calibration)
assert_frequencies = asserting(check_frequencies)
assert_coverage = asserting(check_coverage)
assert_efficiency = asserting(check_efficiency)
assert_rate = asserting(check_rate)
