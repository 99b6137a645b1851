import math

import numpy as np
import pytest

from howhard.core.statistics import bootstrap, kendall_tau, tau_estimate, tau_gain


def test_tau_b_worked_by_hand():
    # Five concordant pairs and one tie on one side: 5 / sqrt(6 × 5).
    assert kendall_tau([1, 2, 3, 4], [1, 2, 2, 3]) == pytest.approx(5 / math.sqrt(30))
    assert math.isnan(kendall_tau([1, 1, 1], [1, 2, 3]))


@pytest.mark.parametrize("max_resample_size", [None, 500])
def test_interval_of_a_mean_matches_theory(max_resample_size):
    values = np.random.default_rng(0).normal(size=5000)
    estimate = bootstrap(lambda rows: values[rows].mean(), len(values), max_resample_size=max_resample_size)
    assert estimate.high - estimate.low == pytest.approx(2 * 1.96 / math.sqrt(5000), rel=0.12)


def test_pairing_narrows_the_interval_of_a_difference():
    human, noise, more = np.random.default_rng(0).normal(size=(3, 300))
    gain, alone = tau_gain(human + noise, human + noise + 0.1 * more, human), tau_estimate(human + noise, human)
    assert gain.high - gain.low < (alone.high - alone.low) / 3
