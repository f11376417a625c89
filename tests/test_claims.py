"""The records that `symbvm verify` runs, one test an id."""

from symbvm.claims import assert_claim, each_claim


@each_claim()
def test_claim(claim, seed):
    assert_claim(claim, seed=seed, jobs=2)
