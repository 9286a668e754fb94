"""Comparisons against closed forms, mpmath and simulation."""

import math

import mpmath as mp
import numpy as np
import pytest
from scipy import optimize, stats

from bayescli.core.comparison import Comparison, Trial, mean_posterior
from bayescli.core.distributions import Beta, Gamma, Mixture, Normal, StudentT
from bayescli.core.moments import Moments
from bayescli.errors import InputError, NoAnswerError
from tests import references


def close(expected, rel=1e-6):
    return pytest.approx(np.array(expected, float), rel=rel, abs=0)


BETAS = [
    (91, 11, 3, 1),
    (1, 1, 1, 1),
    (0.5, 20.5, 2, 1e15),
    (1, 1e15, 4, 1e15),
    (3e14, 7e14, 2, 3),
    (1e-3, 1e-3, 3, 5),
    (1e-3, 40, 1, 1e9),
    (400, 10, 3, 400),
]


@pytest.mark.parametrize("shapes", BETAS)
def test_two_proportions_match_the_finite_sum(shapes):
    a, b, c, d = shapes
    p_best, loss = references.two_betas(*shapes)
    comparison = Comparison([Beta(a, b), Beta(c, d)])
    mirrored = Comparison([Beta(b, a), Beta(d, c)])
    for ranking in (comparison.ranking(), mirrored.ranking(lower_is_better=True)):
        assert ranking.p_best == close(p_best)
        assert ranking.expected_loss == close(loss)
    assert comparison.difference(1, 0).tail(0, upper=True) == close(p_best[1])
    assert mirrored.lift(1, 0).tail(0, upper=False) == close(p_best[1])


@pytest.mark.parametrize("distance", [1.0, 25.0])
def test_the_largest_arms_reach_the_normal_limit(distance):
    n, k = 1e15, 3e14
    other = k + round(distance * math.sqrt(2 * n * 0.21))
    arms = [Beta(k, n - k), Beta(other, n - other)]
    gap, sd = (other - k) / n, math.hypot(*(arm.sd for arm in arms))
    ranking, z = Comparison(arms).ranking(), gap / sd
    assert ranking.p_best[0] == close(stats.norm.sf(z))
    assert ranking.expected_loss[1] == close(sd * (stats.norm.pdf(z) - z * stats.norm.sf(z)))


@pytest.mark.parametrize(
    "shapes", [(20.5, 100, 31.5, 120), (0.5, 10, 0.5, 1e-5), (3.5, 1e-9, 1e9, 1), (900, 1, 100, 1)]
)
def test_the_ratio_of_two_rates_is_an_f(shapes):
    a, s, c, t = shapes
    comparison = Comparison([Gamma(a, s), Gamma(c, t)])
    ratio = stats.f(2 * c, 2 * a, scale=(c / t) / (a / s))
    lift = comparison.lift(1, 0)
    assert comparison.ranking().p_best == close([ratio.cdf(1), ratio.sf(1)])
    assert [lift.median, *lift.interval(0.9)] == close(ratio.ppf([0.5, 0.05, 0.95]) - 1)


def test_the_difference_of_two_exponentials_is_a_lopsided_laplace():
    comparison = Comparison([Gamma(1, 3), Gamma(1, 1)])
    difference = comparison.difference(1, 0)
    assert difference.tail(200, upper=True) == close(0.75 * math.exp(-200))
    assert difference.mass(-1, 2) == close(1 - 0.25 * math.exp(-3) - 0.75 * math.exp(-2))
    assert difference.interval() == close([math.log(0.1) / 3, math.log(30)])
    assert difference.interval(kind="hdi") == close([math.log(0.05) / 3, math.log(20)], 1e-5)
    assert comparison.ranking().expected_loss == close([0.75, 0.25 / 3])


def test_the_difference_of_two_uniforms_is_triangular():
    difference = Comparison([Beta(1, 1), Beta(1, 1)]).difference(1, 0)
    assert difference.interval() == close([math.sqrt(0.05) - 1, 1 - math.sqrt(0.05)])
    assert difference.tail(1 - 2**-20, upper=True) == close(2**-41)
    assert difference.tail(1.5, upper=True) == 0


def test_a_difference_near_one_mirrors_that_near_zero():
    low = Comparison([Beta(0.5, 1e15), Beta(3.5, 1e15)])
    high = Comparison([Beta(1e15, 0.5), Beta(1e15, 3.5)])
    rates = Comparison([Gamma(0.5, 1e15), Gamma(3.5, 1e15)]).difference(1, 0).interval()
    assert low.difference(1, 0).interval() == close(rates)
    assert high.difference(0, 1).interval() == close(rates)
    assert high.mean_difference(0, 1) == close(3e-15)


@pytest.mark.parametrize("scale", [1e-7, 1.0, 1e7])
def test_two_values_each_give_a_cauchy_difference_and_no_loss(scale):
    comparison = Comparison([StudentT(1, 3, 2), StudentT(1, 50, scale)])
    exact, ranking = stats.cauchy(47, 2 + scale), comparison.ranking()
    assert ranking.p_best == close([exact.cdf(0), exact.sf(0)])
    assert comparison.difference(1, 0).interval() == close(exact.interval(0.95))
    assert np.isnan(ranking.expected_loss).all()
    assert comparison.lift(1, 0) is None


def test_three_values_each_give_a_finite_loss_and_a_lift():
    def cdf(x, loc, scale):
        z = (x - loc) / scale
        return (1 + z / mp.sqrt(2 + z * z)) / 2

    def density(x):
        return (2 + (x - 100) ** 2) ** -1.5

    cuts = [-mp.inf, 0, 90, 100, 105, 120, mp.inf]
    with mp.workdps(40):
        loss = mp.quad(lambda x: cdf(x, 105, 2) * (1 - cdf(x, 100, 1)), cuts)
        below = mp.quad(lambda y: density(y) * abs((y < 0) - cdf(1.5 * y, 105, 2)), cuts)
    comparison = Comparison([StudentT(2, 100, 1), StudentT(2, 105, 2)])
    assert comparison.ranking().expected_loss == close([loss + 5, loss])
    assert comparison.lift(1, 0).tail(0.5, upper=True) == close(1 - below)


def test_logs_give_lifts_and_differences_in_the_data_s_units():
    comparison = Comparison([StudentT(1e12, 2, 0.3), StudentT(1e12, 2.5, 0.4)], logs=True)
    assert comparison.lift(1, 0).interval() == close(np.expm1(stats.norm(0.5, 0.5).interval(0.95)))
    above = mp.quad(
        lambda u: mp.npdf(u, 2, 0.3) * mp.ncdf(2.5, mp.log(mp.e**u + 4), 0.4), [-1, 2, 5]
    )
    assert comparison.difference(1, 0).tail(4, upper=True) == close(above)
    assert comparison.mean_difference(1, 0) == close(math.exp(2.5) - math.exp(2))
    assert comparison.ranking().expected_loss[1] == close(0.5 * (mp.npdf(1) - mp.ncdf(-1)))


def test_a_mixture_is_the_weighted_sum_of_its_components():
    parts = [(20, 200), (3e9, 1e9)]
    mixture = Mixture([0.3, 0.7], [Beta(*part) for part in parts])
    expected = np.tensordot(
        [0.3, 0.7], np.array([references.two_betas(*p, 5, 5) for p in parts], float), 1
    )
    ranking = Comparison([mixture, Beta(5, 5)]).ranking()
    assert np.array([ranking.p_best, ranking.expected_loss]) == close(expected)


def test_many_arms_match_the_largest_of_power_laws():
    powers = np.arange(1.0, 21)
    ranking = Comparison([Beta(a, 1) for a in powers]).ranking()
    assert ranking.p_best == close(powers / 210)
    assert ranking.expected_loss == close(210 / 211 - powers / (powers + 1))
    assert ranking.best == 19


def test_a_skewed_lift_has_the_shortest_interval():
    ratio = stats.f(12, 8, scale=1.5)
    share = optimize.brentq(lambda p: np.diff(ratio.pdf(ratio.ppf([p, p + 0.95])))[0], 1e-9, 0.04)
    lift = Comparison([Gamma(4, 1), Gamma(6, 1)]).lift(1, 0)
    assert lift.interval(kind="hdi") == close(ratio.ppf([share, share + 0.95]) - 1, 1e-5)


def test_a_lift_beyond_float_range_is_infinite():
    assert Comparison([Gamma(1e-3, 1), Gamma(20, 3)]).lift(1, 0).interval()[1] == math.inf


def test_intervals_cover_under_the_prior():
    rng, inside = np.random.default_rng(3), []
    for rates in rng.random((400, 2)):
        arms = [Beta(k + 1, 13 - k) for k in rng.binomial(12, rates)]
        inside.append(Comparison(arms).difference(1, 0).tail(rates[1] - rates[0], upper=False))
    assert np.mean(np.abs(np.array(inside) - 0.5) < 0.475) == pytest.approx(0.95, abs=0.03)
    assert stats.kstest(inside, "uniform").pvalue > 0.01


def test_the_reference_posterior_of_a_mean_is_the_t_interval():
    assert mean_posterior(Moments(5, 10, 16)).interval() == close(
        stats.t(4, 10, 2 / math.sqrt(5)).interval(0.95)
    )
    with pytest.raises(NoAnswerError, match="improper"):
        mean_posterior(Moments(5, 10, 0))


@pytest.mark.parametrize("arms", [[Beta(1, 1)], [Beta(1, 1), Gamma(1, 1)], [Normal(0, 1)] * 2])
def test_unfit_arms_are_refused(arms):
    with pytest.raises(InputError, match="rms"):
        Comparison(arms)


@pytest.mark.parametrize("ratio", [1e-9, 0.3, 1.0, 40.0])
def test_the_odds_ratio_of_two_uniforms_has_its_closed_form(ratio):
    below = 0.5 if ratio == 1 else ratio * (ratio - 1 - math.log(ratio)) / (ratio - 1) ** 2
    odds = Comparison([Beta(1, 1), Beta(1, 1)]).odds_ratio(1, 0)
    assert odds.tail(ratio, upper=False) == close(below)
    assert odds.tail_point(below, upper=False) == close(ratio)


def test_the_odds_ratio_of_huge_arms_is_woolfs():
    odds = Comparison([Beta(1e12, 9e12), Beta(2e12, 8e12)]).odds_ratio(1, 0)
    reach = stats.norm.ppf(0.975) * math.sqrt(1e-12 * (1 + 1 / 9 + 1 / 2 + 1 / 8))
    assert np.log(np.array(odds.interval()) / 2.25) == close([-reach, reach], rel=1e-5)


@pytest.mark.parametrize(
    "slip",
    [
        lambda c: c.difference(1, 0).interval(0.9, "HDI"),
        lambda c: c.difference(1, 0).interval(95),
        lambda c: c.difference(1, 0).tail_point(2, upper=True),
        lambda c: c.difference(1, 0).tail(math.nan, upper=True),
        lambda c: c.difference(1, 1),
        lambda c: c.lift(2, 0),
        lambda c: c.mean_difference(-1, 1),
        lambda c: Comparison(c.posteriors, logs=True),
        lambda c: Comparison([Gamma(1, 1), Gamma(2, 1)]).odds_ratio(1, 0),
        lambda c: Trial(*c.posteriors).plan(80),
        lambda c: Trial(*c.posteriors).p_decisive(2.5),
        lambda c: Trial(*c.posteriors, rates=(5, 6)),
    ],
)
def test_a_slip_in_a_call_raises(slip):
    with pytest.raises(InputError):
        slip(Comparison([Beta(3, 5), Beta(4, 4)]))
