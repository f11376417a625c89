"""Ids that readers may cite: each keeps selecting a card, and says no more than was checked."""

import re

from symbvm.checks.engine.catalogue import catalogue
from symbvm.checks.engine.findings import PASSING, Verdict

STATEMENTS = """
T-sec-2.1-normal T-sec-2.1-qmd T-sec-3.2-mean T-sec-3.2-var T-lemma-3.2.1 T-thm-3.2.1-fold
T-thm-3.2.1-V T-thm-3.2.1 T-lemma-3.2.3-derivs T-lemma-3.2.4 T-thm-3.2.2 T-ex-3.2.2 T-eq-3.32
T-eq-3.33 T-thm-3.3.1-taylor T-thm-3.3.1-hellinger T-eq-3.44-product T-thm-3.1.1-tv P-eq-2.10
P-sec-4.1-score T-eq-3.23 T-eq-3.14 T-eq-3.15 P-eq-2.11 T-lemma-3.2.2 T-eq-A.3 T-eq-A.8
T-lemma-3.2.3-kernel T-lemma-3.2.3-i T-lemma-3.2.3-ii T-lemma-3.2.3-iii T-lemma-3.2.3-vi
T-lemma-3.2.3-iv T-lemma-3.2.3-v T-ex-3.2.1 P-eq-3.18 P-eq-3.20 T-lemma-3.2.5 T-eq-3.29 T-eq-3.30
T-eq-3.31 T-eq-3.47 P-eq-4.25 T-lemma-3.3.1-envelope T-eq-3.40 P-eq-4.28 P-eq-4.29 T-lemma-3.3.1
T-lemma-3.3.6 T-sec-3.3.1-metrics T-lemma-3.3.3 T-lemma-3.3.4 P-sec-2.1-kl T-lemma-3.3.5-shift
T-lemma-3.3.7-shift T-eq-3.44 T-eq-A.2 T-sec-3.2.1-smooth T-lemma-3.3.2 T-lemma-3.3.7-entropy
T-thm-3.1.3-shells T-sec-2.3-packing T-lemma-A.1.1 T-lemma-A.1.2 T-lemma-A.2.1 T-lemma-A.2.2
T-lemma-A.2.3 T-lemma-A.2.4 T-eq-A.4 P-lemma-1-sym P-eq-4.30 P-sec-3.3-series T-thm-2.1.1-score
T-sec-2.1-adaptive T-sec-2.1-hodges T-thm-2.1.2 T-thm-2.1.4 T-thm-2.1.6 T-thm-2.1.7 T-thm-2.1.5
T-thm-2.1.8 P-eq-3.16 T-eq-3.43 P-eq-4.23 P-sec-5-modes T-eq-2.1 T-thm-2.3.1 T-thm-2.3.3 T-thm-2.3.4
T-eq-3.5 T-eq-3.6 P-eq-2.3 T-eq-3.7 T-lemma-3.3.5 T-lemma-3.3.7 P-eq-3.19 P-eq-4.27 T-eq-3.8
P-eq-2.4 T-eq-3.9 P-eq-2.5 T-eq-3.10 T-eq-3.45 T-eq-3.11 T-eq-3.12 T-lemma-3.1.1 P-eq-2.2 P-eq-2.8
T-thm-3.1.2 P-eq-2.12 T-lemma-3.1.2 T-lemma-3.1.3 T-thm-3.1.3 T-eq-3.2 P-eq-2.7 T-thm-A.1.1
T-thm-A.1.2 T-eq-3.13 T-eq-3.17 P-eq-2.6 T-eq-A.7 T-thm-3.1.1 T-thm-3.3.1 P-thm-1 T-thm-3.3.2
P-thm-2 P-cor-1 T-thm-3.3.3 P-thm-3 P-cor-3 P-cor-2 P-cor-4 P-eq-4.24 P-eq-4.26 P-lemma-2
T-sec-A.3-dp T-lemma-A.3.1 T-lemma-A.3.2 T-lemma-A.3.3 T-sec-A.3-crp T-ex-3.3.1 T-eq-3.37 P-sec-3.2
P-sec-3.3-prior T-sec-4.1-i T-sec-4.1-iii T-sec-4.1-ii T-sec-4.1-iv T-alg-1 T-eq-A.13 T-alg-2
T-eq-A.14 T-eq-A.15 T-eq-A.16 P-sec-5-coverage T-sec-4.1-v T-table-4.1 T-table-4.2 P-table-1
P-table-2 T-thm-2.1.3 T-thm-2.3.2 T-thm-2.2.1 T-thm-2.2.2 T-thm-2.2.3 T-thm-2.2.4 T-thm-2.2.5
T-thm-2.2.6 T-thm-2.2.7 T-thm-2.3.5 P-eq-3.17 P-eq-3.21 P-lemma-1 T-lemma-3.3.2-donsker
T-abstract-mean P-abstract-bayes P-supplement
"""
ERRATA = [f"erratum-X{number}" for number in range(1, 19)]


CLAIMS = list(catalogue().values())
# The number of a printed statement, with no suffix of ours.
BARE = re.compile(r"[TP]-(thm|lemma|eq|cor|ex|table|alg)-[A\d.]+(-[iv]+)?")
# What the errata show to be false as printed, however its card is named.
FALSE_AS_PRINTED = """
P-cor-2 P-cor-4 T-thm-3.3.1 T-thm-3.3.1-hellinger T-sec-3.2-var T-sec-3.2.1-smooth T-eq-3.9
T-eq-3.44 T-lemma-3.3.7-entropy T-thm-2.3.1 T-sec-2.1-normal T-sec-4.1-v P-sec-5-coverage
"""


def test_every_released_id_selects_a_card():
    selecting = {name for claim in CLAIMS for name in claim.selected_by}
    released = (*STATEMENTS.split(), *ERRATA)
    assert [name for name in released if name not in selecting] == []


def test_no_id_both_passes_and_is_refuted():
    def ids(*verdicts):
        return {name for claim in CLAIMS if claim.expected in verdicts for name in claim.settles}

    assert ids(*PASSING) & ids(Verdict.REFUTED) == set()
    assert set(FALSE_AS_PRINTED.split()) - ids(Verdict.REFUTED) == set()


def test_every_id_states_its_scope():
    assert [c.id for c in CLAIMS if not c.scope or (c.covers and type(c.covers) is not dict)] == []


def test_a_bare_printed_id_means_the_printed_statement():
    partial = [
        name
        for claim in CLAIMS
        for name, covered in claim.settles.items()
        if covered.scope in ("step", "corrected") and not covered.is_hypothesis
    ]
    assert list(filter(BARE.fullmatch, partial)) == []


def test_a_step_lists_what_is_left_to_the_reader_and_a_whole_proof_leaves_nothing():
    passing = [claim for claim in CLAIMS if claim.expected in PASSING]
    assert [c.id for c in passing if c.scope == "step" and not c.by_hand] == []
    assert [c.id for c in passing if c.scope == "whole" and c.by_hand] == []


def test_no_hypothesis_is_settled_whole():
    checked = [claim for claim in CLAIMS if claim.check]
    hypotheses = [
        covered for c in checked for covered in c.settles.values() if covered.is_hypothesis
    ]
    assert hypotheses
    assert [covered for covered in hypotheses if covered.scope == "whole"] == []


def test_each_refutation_is_an_erratum_or_repeats_one():
    refuted = [claim for claim in CLAIMS if claim.expected is Verdict.REFUTED]
    assert [c.id for c in refuted if not catalogue()[c.repeats or c.id].erratum] == []
