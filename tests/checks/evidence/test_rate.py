import numpy as np
import pytest

from symbvm.checks.engine.findings import Method
from symbvm.checks.evidence.rate import (
    Ladder,
    has_rate,
    is_big_o,
    stays_bounded,
    tends_to_zero,
)
from symbvm.errors import InputError

N = 16 * 4.0 ** np.arange(5)


def noisy(rng, values, relative_error):
    errors = relative_error * values
    return Ladder(N, rng.normal(values, errors), errors)


@pytest.mark.parametrize(
    ("power", "exact", "big_o", "bounded", "vanishes"),
    [
        (-1, False, True, True, True),
        (-0.5, True, True, True, True),
        (0, False, False, True, False),
        (0.5, False, False, False, False),
    ],
)
@pytest.mark.parametrize("direction", [1, -1], ids=["to infinity", "to zero"])
def test_pure_powers(power, exact, big_o, bounded, vanishes, direction):
    ladder = Ladder(N**direction, 3 * N**power)
    assert ladder.slope().estimate == pytest.approx(power * direction)
    assert has_rate("", ladder, -0.5 * direction).holds is exact
    assert is_big_o("", ladder, -0.5 * direction).holds is big_o
    assert stays_bounded("", ladder).holds is bounded
    assert tends_to_zero("", ladder).holds is vanishes
    assert tends_to_zero("", ladder).method is Method.NUMERIC


@pytest.mark.parametrize("second_term", [-3, 1, 10, 30])
def test_a_second_order_term_raises_no_false_alarm(second_term):
    assert has_rate("", Ladder(N, N**-0.5 + second_term / N), -0.5).holds is not False


def test_the_interval_covers_a_bias_that_halves_at_each_rung():
    slope = Ladder(N, N**-0.5 * np.exp(5 * N**-0.5)).slope()
    assert slope.estimate < -0.55
    assert slope.low <= -0.5 <= slope.high


def test_a_fall_that_levels_off_is_refuted():
    assert tends_to_zero("", Ladder(N, 1 / N + 0.002)).holds is False


def test_an_exponential_fall_passes():
    assert tends_to_zero("", Ladder(N, np.exp(-N / 10))).holds is True


def test_precise_ladders_decide_and_noisy_ones_do_not(rng):
    for _ in range(200):
        precise = noisy(rng, N**-0.5, 0.04)
        assert has_rate("", precise, -0.5).holds is True
        assert has_rate("", precise, -1).holds is False
        assert has_rate("", noisy(rng, N**-0.5, 0.3), -0.5).holds is None


def test_the_standard_error_is_the_spread_of_the_slope(rng):
    ladders = [Ladder.of_means(N, rng.exponential(N**-0.5, (400, 5)).T) for _ in range(1000)]
    slopes = [ladder.slope() for ladder in ladders]
    spread = np.std([slope.estimate for slope in slopes])
    # The spread of 1000 slopes has a relative error of 0.022.
    assert spread == pytest.approx(np.mean([slope.error for slope in slopes]), rel=0.11)


@pytest.mark.parametrize("last", [0, np.nan, np.inf])
def test_a_value_without_a_logarithm_decides_nothing(last):
    assert stays_bounded("", Ladder(N, [1, 1, 1, 1, last])).holds is None


@pytest.mark.parametrize(
    ("sizes", "count"), [([1, 2, 3, 4], 4), ([1, 2, 4, 3, 5], 5), ([0, 1, 2, 3, 4], 5), (N, 6)]
)
def test_malformed_ladders_are_refused(sizes, count):
    with pytest.raises(InputError):
        Ladder(sizes, np.ones(count))


WIDE = 10.0 ** np.arange(2, 13, 2)
LOG = np.log(WIDE)


@pytest.mark.parametrize(
    ("values", "bounded", "vanishes"),
    [
        (LOG, False, False),
        (np.log(LOG), False, False),
        (LOG / np.log(LOG), False, False),
        (WIDE**0.01, False, False),
        (2 - 1 / WIDE, True, False),
        (0.1 + 1 / LOG, True, False),
        (1e-5 + WIDE ** (-1 / 3), True, False),
        (np.log(LOG) * (1 + WIDE**-0.25) + 1 / WIDE, False, False),
        (np.exp(-(WIDE**0.25)), True, True),
        (1 / LOG, True, True),
        (WIDE ** (-1 / 6), True, True),
        (LOG**4 / WIDE**0.1, True, True),
    ],
)
def test_logarithms_and_small_powers_are_told_from_constants(values, bounded, vanishes):
    assert stays_bounded("", Ladder(WIDE, values)).holds is bounded
    assert tends_to_zero("", Ladder(WIDE, values)).holds is vanishes
    assert has_rate("", Ladder(WIDE, values / np.sqrt(WIDE)), -0.5).holds is (bounded != vanishes)


def test_the_top_of_a_hump_is_no_limit():
    values = (1 + 2 * LOG / np.sqrt(WIDE)) * LOG**3 / WIDE ** (1 / 12)
    assert tends_to_zero("", Ladder(WIDE, values)).holds is not False


def test_rounding_errors_that_grow_along_a_ladder_refute_nothing():
    assert stays_bounded("", Ladder(N, [1, 1.0002, 1.0006, 1.002, 1.008])).holds is not False


def test_noise_that_could_hide_a_logarithm_does_not_pass(rng):
    sizes = WIDE[:5]
    for _ in range(200):
        values = np.log(sizes) * rng.normal(1, 0.1, 5)
        assert stays_bounded("", Ladder(sizes, values, 0.1 * np.log(sizes))).holds is not True
