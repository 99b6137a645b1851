import math
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest

from benchmarks.coverage import cases
from howhard.core.statistics import (
    bootstrap,
    difference,
    kendall_tau,
    mean_estimate,
    pairs_in_order,
    share_estimate,
    tau_estimate,
    tau_gain,
)


def test_tau_b_worked_by_hand():
    # Five concordant pairs and one tie on one side: 5 / sqrt(6 × 5).
    assert kendall_tau([1, 2, 3, 4], [1, 2, 2, 3]) == pytest.approx(5 / math.sqrt(30))
    assert math.isnan(kendall_tau([1, 1, 1], [1, 2, 3]))


def test_intervals_match_theory():
    values, others = np.random.default_rng(0).normal(size=(2, 5000))
    for estimate, spread in [
        (mean_estimate(values), 1),
        (bootstrap(lambda rows: values[rows].mean(), len(values)), 1),
        (tau_estimate(values, others), 2 / 3),
    ]:
        assert estimate.high - estimate.low == pytest.approx(2 * 1.96 * spread / math.sqrt(5000), rel=0.12)
    exact = binomtest(7, 40).proportion_ci()
    assert (share_estimate(7, 40).low, share_estimate(7, 40).high) == pytest.approx(exact)


def test_each_kind_of_interval_covers_on_ten_rows():
    for case in cases():
        ((share, _),) = case.coverage([10], 20 if case.resampled else 100)
        assert share >= 0.85, case.name


@pytest.mark.parametrize("rows", [1, 2, 3, 9])
def test_fewer_than_ten_rows_get_no_interval(rows):
    values = np.arange(float(rows))
    for estimate in (
        tau_estimate(values, values),
        tau_gain(values, -values, values),
        mean_estimate(values + 5),
        share_estimate(rows, rows),
        difference(share_estimate(rows, rows), share_estimate(0, 100)),
        bootstrap(lambda some: 5 + values[some].mean(), rows),
    ):
        assert (estimate.to_dict()["low"], estimate.to_dict()["high"], estimate.verdict) == (None, None, "unclear")
    assert f"{mean_estimate(values * 0):.1f}" == "0.0 (no interval)"


def test_rows_that_all_agree_do_not_give_certainty():
    values = np.arange(12.0)
    assert tau_estimate(values, values).low < 0.8
    assert share_estimate(12, 12).low < 0.8
    assert mean_estimate(np.zeros(12), (-1, 1)).high > 0.2
    assert not mean_estimate(np.ones(12)).has_interval


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2)), min_size=2, max_size=20))
def test_pairs_in_order_equals_a_count_of_the_pairs(rows):
    ordered = [(np.sign(a - b) + 1) / 2 for (a, higher), (b, lower) in permutations(rows, 2) if higher > lower]
    expected = np.mean(ordered) if ordered else math.nan
    assert pairs_in_order(*np.array(rows, float).T) == pytest.approx(expected, nan_ok=True)


def test_a_perfect_ranking_of_two_levels_has_every_pair_in_order():
    assert pairs_in_order(np.arange(100.0), 1.0 * (np.arange(100) >= 90)) == 1


def test_pairing_narrows_the_interval_of_a_difference():
    human, noise, more = np.random.default_rng(0).normal(size=(3, 300))
    gain, alone = tau_gain(human + noise, human + noise + 0.1 * more, human), tau_estimate(human + noise, human)
    assert gain.high - gain.low < (alone.high - alone.low) / 3
