import math

import numpy as np
import pytest
from scipy import integrate, stats

from bayescli.core.evidence.t_test import DEFAULT_SCALE, TStatistic, t_test_log_bf
from bayescli.core.moments import Moments
from bayescli.errors import InputError, NoAnswerError
from tests import references


@pytest.mark.parametrize(
    ("t", "n", "n2", "scale"),
    [
        (0, 2, None, 1),
        (3.5, 20, None, DEFAULT_SCALE),
        (1000, 3, None, 0.01),
        (-1000, 10**6, 5, 1),
        (2.5, 10**15, 10**15, 100),
        (5, 30, 1, 1e-3),
    ],
)
def test_two_sided_against_high_precision(t, n, n2, scale):
    statistic = TStatistic(t, n, n2)
    expected = references.t_test_log_bf(t, statistic.df, statistic.effective_n, scale)
    assert t_test_log_bf(statistic, scale) == pytest.approx(expected, rel=1e-10, abs=1e-8)


def test_a_factor_beyond_float_range():
    assert t_test_log_bf(TStatistic(60, 500, 500)) / math.log(10) == pytest.approx(328.77, abs=5e-3)


@pytest.mark.parametrize(("t", "n"), [(0.8, 30), (-2.5, 4), (-4, 12)])
def test_one_sided_against_the_noncentral_t(t, n):
    def density(effect):
        return stats.nct.pdf(t, n - 1, effect * n**0.5) * 2 * stats.cauchy.pdf(effect, scale=1)

    expected = integrate.quad(density, 0, 4, epsabs=0)[0] / stats.t.pdf(t, n - 1)
    assert t_test_log_bf(TStatistic(t, n), 1, "greater") == pytest.approx(
        np.log(expected), abs=1e-7
    )
    assert t_test_log_bf(TStatistic(-t, n), 1, "less") == pytest.approx(np.log(expected), abs=1e-7)


@pytest.mark.parametrize(
    ("t", "n"), [(-20, 100), (-1000, 10**4), (-1e6, 10**12), (-1e90, 5), (-9, 10**15)]
)
def test_data_that_point_the_other_way(t, n):
    """The second route integrates over the effect size, and takes no tail areas."""
    statistic = TStatistic(t, n)
    width = 1 / (n * min(abs(statistic.effect_size), 1))

    def density(u):
        return np.exp(statistic.log_likelihood_ratio(u * width)) * stats.cauchy.pdf(u * width)

    expected = 2 * width * integrate.quad(density, 0, 60, epsabs=0)[0]
    assert t_test_log_bf(statistic, 1, "greater") == pytest.approx(np.log(expected), abs=1e-7)


@pytest.mark.parametrize("t", [0, 1e-200, 0.3, 7, 500])
def test_the_sides_average_to_the_whole(t):
    greater, less, both = (
        t_test_log_bf(TStatistic(t, 9, 40), 0.5, s) for s in ("greater", "less", "two-sided")
    )
    assert np.logaddexp(greater, less) - np.log(2) == pytest.approx(both, abs=1e-9)


@pytest.mark.parametrize(("t", "n"), [(2.0, 2), (-3.0, 25)])
def test_likelihood_ratio_is_a_ratio_of_t_densities(t, n):
    effects = np.linspace(-1, 0.5, 7)
    expected = stats.nct.logpdf(t, n - 1, effects * n**0.5) - stats.t.logpdf(t, n - 1)
    assert TStatistic(t, n).log_likelihood_ratio(effects) == pytest.approx(expected, abs=1e-7)


def test_statistics_from_moments():
    first, second = np.random.default_rng(1).normal(size=(2, 9))
    a, b = Moments().including(first), Moments().including(second[:4])
    assert TStatistic.of(a).t == pytest.approx(stats.ttest_1samp(first, 0).statistic)
    assert TStatistic.of(a, b).t == pytest.approx(stats.ttest_ind(first, second[:4]).statistic)


def test_refusals():
    with pytest.raises(InputError, match="at least 2"):
        TStatistic(1, 1, 1)
    with pytest.raises(InputError, match="scale"):
        t_test_log_bf(TStatistic(1, 5), 0)
    with pytest.raises(NoAnswerError, match="constant"):
        TStatistic.of(Moments(5, 1.0, 0.0))
