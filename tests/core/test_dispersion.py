import math

import numpy as np
import pytest
from scipy import stats

from bayescli.core._dispersion import Dispersion, DispersionTally


def tallied(counts, sizes, binomial):
    tally = DispersionTally(binomial)
    tally.add(np.asarray(counts, float), sizes)
    return tally.result()


@pytest.mark.parametrize("binomial", [True, False])
def test_batches_of_arms_give_pearsons_ratio(binomial):
    rng = np.random.default_rng(1)
    sizes, arm = rng.integers(1, 40, 90).astype(float), rng.integers(0, 3, 90)
    counts = rng.binomial(sizes.astype(int), rng.beta(2, 5, 90)).astype(float)
    tally = DispersionTally(binomial)
    tally.add(counts[:7], sizes[:7], arm[:7], "abc")
    tally.add(counts[7:], sizes[7:], 2 - arm[7:], "cba")
    rate = (np.bincount(arm, counts) / np.bincount(arm, sizes))[arm]
    variance = sizes * rate * (1 - rate * binomial)
    found = tally.result()
    assert found.ratio == pytest.approx(((counts - sizes * rate) ** 2 / variance).sum() / 87)
    fitted = Dispersion.of_rows(counts, sizes * rate, sizes if binomial else None, parameters=3)
    assert vars(found) == pytest.approx(vars(fitted))
    assert found.matters


def test_large_counts_follow_the_chi_square_distribution():
    counts = 1e14 + np.array([0, 2e7, -1e7, 3e7, -2e7])
    expected = stats.chisquare(counts)
    for found in (tallied(counts, 1, False), Dispersion.of_chi_square(expected.statistic, 4)):
        assert found.ratio == pytest.approx(expected.statistic / 4)
        assert found.chance == pytest.approx(expected.pvalue)


@pytest.mark.parametrize(
    ("counts", "sizes"), [([0, 1, 1, 0], 1), ([3], 9), ([0, 0, 0], 9), ([3, 0], [9, 0]), ([], 1)]
)
def test_rows_that_cannot_show_spread_have_no_ratio(counts, sizes):
    found = tallied(counts, sizes, True)
    assert math.isnan(found.ratio)
    assert not found.matters


@pytest.mark.parametrize("binomial", [True, False])
@pytest.mark.parametrize(("rows", "rate"), [(3, 0.3), (30, 0.3), (30, 0.003), (300, 0.0005)])
def test_well_behaved_rows_raise_no_alarm_however_sparse(binomial, rows, rate):
    rng, alarms = np.random.default_rng(2), 0
    for _ in range(400):
        sizes = np.ceil(rng.lognormal(2, 1.5, rows)).astype(int)
        counts = rng.binomial(sizes, rate) if binomial else rng.poisson(sizes * rate)
        alarms += tallied(counts, sizes, binomial).matters
    assert alarms <= 3


def test_a_slight_excess_does_not_matter_however_certain():
    found = Dispersion.of_chi_square(1.05e6, 1e6)
    assert found.chance < 1e-100
    assert not found.matters


def test_single_trials_do_not_hide_large_rows_that_disagree():
    found = tallied([0, 1] * 1000 + [400, 600, 450, 550], [1] * 2000 + [1000] * 4, True)
    assert found.ratio < 1.1
    assert found.matters


def test_weights_stand_for_repeated_rows():
    rng = np.random.default_rng(0)
    sizes, arms, weights = rng.integers(0, 30, 50), rng.integers(2, size=50), rng.integers(1, 5, 50)
    counts = rng.binomial(sizes, 0.3).astype(float)
    weighted, repeated = DispersionTally(True), DispersionTally(True)
    weighted.add(counts, sizes, arms, "AB", weights.astype(float))
    repeated.add(*(column.repeat(weights) for column in (counts, sizes, arms)), "AB")
    assert vars(weighted.result()) == pytest.approx(vars(repeated.result()))
