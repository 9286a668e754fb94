import mpmath as mp
import numpy as np
import pytest
from scipy import integrate, special, stats

from bayescli.core.models.families import FAMILIES
from bayescli.core.models.mixture import CoefficientMixture
from bayescli.core.numerics.hermite import logistic_normal_mean

ONE_ROW = np.ones((1, 1))


@pytest.mark.parametrize("sd", [1e-3, 0.1, 0.4, 1, 1.01, 3, 20, 1e4])
@pytest.mark.parametrize("mean", [-600, -30, -4.5, -0.3, 2])
def test_logistic_average_against_mpmath(mean, sd):
    def log_height(z):
        return -(z**2) / 2 - mp.log1p(mp.exp(-mean - sd * z))

    kink = -mean / sd
    peak = min(sd, max(kink, 0))
    edges = {peak + step for step in (-12, -4, -1, 0, 1, 4, 12)}
    edges |= {kink + step / sd for step in (-40, -5, 0, 5, 40) if abs(kink - peak) < 12}
    area = mp.quad(lambda z: mp.exp(log_height(z) - log_height(peak)), sorted(edges))
    expected = area * mp.exp(log_height(peak)) / mp.sqrt(2 * mp.pi)
    assert logistic_normal_mean([mean], [sd])[0] == pytest.approx(float(expected), rel=1e-8, abs=0)


def test_the_two_classes_add_up_to_one():
    mean, sd = np.meshgrid(np.linspace(-20, 20, 41), [0, 0.05, 0.3, 0.9, 2, 50])
    total = logistic_normal_mean(mean, sd) + logistic_normal_mean(-mean, sd)
    assert total == pytest.approx(1, rel=1e-9)


def test_probit_average_against_integration():
    expected = stats.norm(-1, 3).expect(special.ndtr)
    got = CoefficientMixture.of(FAMILIES["probit"], [-1], [[3]], [0]).probability(ONE_ROW)
    assert got[0] == pytest.approx(expected, rel=1e-8)


def test_draws_are_averaged_as_probabilities():
    got = CoefficientMixture.of_draws(FAMILIES["logistic"], [[0.0], [np.log(9)]], [0]).probability(
        ONE_ROW
    )
    assert got[0] == pytest.approx(0.7)


def count_cdf(count, mean, sd):
    def height(z):
        return stats.norm.pdf(z) * special.pdtr(count, np.exp(mean + sd * z))

    kink = np.clip((np.log(count + 1.001) - mean) / sd, -8, 8)
    return integrate.quad(height, -9, 9, points=[kink])[0] if count >= 0 else 0


@pytest.mark.parametrize(
    ("mean", "sd"), [(-5, 0.1), (0, 0.01), (1, 0.5), (1, 3), (5, 0.05), (9, 0.3), (14, 1e-3)]
)
def test_poisson_interval_is_the_predictive_quantiles(mean, sd):
    got = CoefficientMixture.of(FAMILIES["poisson"], [mean - np.log(2)], [[sd]], [0]).predict(
        ONE_ROW, offset=np.log(2)
    )
    rate = stats.lognorm(sd, scale=np.exp(mean))
    assert (got.mean[0], got.fit_sd[0]) == pytest.approx((rate.mean(), rate.std()), rel=1e-8)
    assert got.sd[0] ** 2 == pytest.approx(rate.mean() + rate.var(), rel=1e-8)
    for end, area in ((got.lower[0], 0.025), (got.upper[0], 0.975)):
        assert count_cdf(end - 1, mean, sd) < area <= count_cdf(end, mean, sd)


@pytest.mark.parametrize("rate", [0.3, 4, 17])
def test_poisson_hdi_is_as_short_as_possible(rate):
    got = CoefficientMixture.of_draws(FAMILIES["poisson"], [[np.log(rate)]], [0]).predict(
        ONE_ROW, kind="hdi"
    )
    chances = stats.poisson.pmf(np.arange(99), rate)
    assert chances[int(got.lower[0]) : int(got.upper[0]) + 1].sum() >= 0.95
    fewest = np.searchsorted(np.sort(chances)[::-1].cumsum(), 0.95) + 1
    assert got.upper[0] - got.lower[0] + 1 == fewest


def test_a_rate_beyond_float_range_is_infinite():
    got = CoefficientMixture.of(FAMILIES["poisson"], [800], [[1]], [0]).predict(ONE_ROW)
    assert got.mean[0] == got.upper[0] == np.inf
