import math

import mpmath as mp
import numpy as np
import pytest
from scipy import stats

from bayescli.core.frequentist import (
    ZTest,
    binomial_log_p_value,
    bootstrap_interval,
    clopper_pearson,
    mean_test,
)
from bayescli.errors import NoAnswerError

SIDES = ["two-sided", "greater", "less"]


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize(
    ("n", "null"), [(1, 0.5), (5, 1 / 3), (10, 0.3), (12, 0.5), (19, 0.95), (30, 0.01)]
)
def test_every_count_against_scipy(n, null, side):
    counts = np.arange(n + 1)
    tests = [stats.binomtest(k, n, null, side) for k in counts]
    got = np.exp(binomial_log_p_value(counts, n, null, side))
    assert got == pytest.approx([test.pvalue for test in tests], rel=1e-10, abs=0)
    got = np.transpose(clopper_pearson(counts[::4], n, 0.9, side))
    assert got == pytest.approx(
        np.array([test.proportion_ci(0.9) for test in tests[::4]]), abs=1e-10
    )


@pytest.mark.parametrize("null", [0.5, 0.25])
def test_a_quadrillion_trials_are_normal(null):
    n, excess = 10**15, 30_000_000
    expected = 2 * stats.norm.sf((excess - 0.5) / math.sqrt(n * null * (1 - null)))
    assert np.exp(binomial_log_p_value(n * null + excess, n, null)) == pytest.approx(
        expected, rel=2e-7
    )


def test_a_p_value_below_float_range():
    assert binomial_log_p_value(10**6, 10**6) == pytest.approx((1 - 10**6) * math.log(2), rel=1e-12)


def test_the_exact_interval_covers_at_least_as_promised():
    counts, p = np.arange(41), np.linspace(0.001, 0.999, 200)[:, None]
    lower, upper = clopper_pearson(counts, 40)
    coverage = (stats.binom.pmf(counts, 40, p) * ((lower <= p) & (p <= upper))).sum(axis=1)
    assert 0.95 <= coverage.min() < 0.96


@pytest.mark.parametrize("side", SIDES)
def test_t_test_against_scipy(side):
    x = np.random.default_rng(1).normal(size=8)
    expected = stats.ttest_1samp(x, 0.7, alternative=side)
    got = mean_test(x.mean(), 8, x.std(ddof=1), null=0.7, level=0.9, alternative=side)
    assert [got.statistic, np.exp(got.log_p_value)] == pytest.approx(list(expected), rel=1e-12)
    assert [got.lower, got.upper] == pytest.approx(list(expected.confidence_interval(0.9)))


def test_z_test_far_out():
    got = mean_test(500, 4, 1, known=True)
    assert got.log_p_value == pytest.approx(float(mp.log(2 * mp.ncdf(-1000))), rel=1e-12)
    assert got.upper == pytest.approx(500 + 1.959963984540054 / 2, rel=1e-14)


def test_t_intervals_cover():
    samples = np.random.default_rng(2).normal(3, 2, (20_000, 4))
    got = mean_test(samples.mean(axis=1), 4, samples.std(axis=1, ddof=1))
    assert np.mean((got.lower < 3) & (got.upper > 3)) == pytest.approx(0.95, abs=0.005)


def test_bootstrap_of_zeros_and_ones_is_binomial():
    values, rng = np.repeat([0.0, 1.0], [70, 30]), np.random.default_rng(3)
    expected = stats.binom.ppf([0.025, 0.975], 100, 0.3) / 100
    assert bootstrap_interval(values, 50_000, rng) == pytest.approx(expected)
    one_sided = bootstrap_interval(values, 50_000, rng, level=0.975, alternative="less")
    assert one_sided == pytest.approx((-math.inf, expected[1]))


@pytest.mark.parametrize(("side", "effect"), [("two-sided", 0.1), ("greater", 0.3), ("less", -0.3)])
def test_power_is_how_often_the_test_rejects(side, effect):
    means = np.random.default_rng(4).normal(effect, 1 / 5, 400_000)
    rejected = mean_test(means, 25, 1, known=True, alternative=side).log_p_value < math.log(0.05)
    test = ZTest(effect, 0.05, side)
    assert test.power(25) == pytest.approx(rejected.mean(), abs=0.002)
    assert test.power(25) + test.type_2_error(25) == pytest.approx(1, abs=1e-15)


def test_power_at_the_extremes():
    assert ZTest(0, 0.01).power(50) == pytest.approx(0.01, rel=1e-12)
    expected = float(mp.ncdf(stats.norm.isf(0.025) - 30))
    assert ZTest(-3).type_2_error(100) == pytest.approx(expected, rel=1e-10, abs=0)


@pytest.mark.parametrize(
    ("effect", "side", "power"),
    [(0.5, "two-sided", 0.8), (-1e-4, "less", 0.99), (0.01, "two-sided", 0.06)],
)
def test_the_least_n(effect, side, power):
    test = ZTest(effect, 0.05, side)
    n = test.least_n(power)
    assert test.power(n - 1) < power <= test.power(n)


@pytest.mark.parametrize("test", [ZTest(0), ZTest(1, alternative="less"), ZTest(1e-9)])
def test_a_power_out_of_reach(test):
    with pytest.raises(NoAnswerError):
        test.least_n(0.8)
