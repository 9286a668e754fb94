import math

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from bayescli.core.distributions import Beta, Gamma, LogNormal, Normal, StudentT, Uniform
from bayescli.errors import InputError
from tests import references

PEERS = [
    (Beta(8, 6), stats.beta(8, 6)),
    (Beta(0.5, 3), stats.beta(0.5, 3)),
    (Gamma(3, 2), stats.gamma(3, scale=0.5)),
    (Normal(-1, 2), stats.norm(-1, 2)),
    (StudentT(5, 1, 2), stats.t(5, 1, 2)),
    (LogNormal(0.3, 0.8), stats.lognorm(0.8, scale=math.exp(0.3))),
    (Uniform(-1, 3), stats.uniform(-1, 4)),
]
each_family = pytest.mark.parametrize(("ours", "peer"), PEERS, ids=[str(d) for d, _ in PEERS])


@each_family
def test_agrees_with_scipy_stats(ours, peer):
    areas = np.array([1e-6, 0.025, 0.5, 0.9])
    x = peer.ppf(areas)
    assert ours.quantile(areas) == approx(x, 1e-9)
    assert ours.tail_point(areas, upper=True) == approx(peer.isf(areas), 1e-9)
    assert ours.logpdf(x) == approx(peer.logpdf(x), 1e-11)
    assert ours.cdf(x) == approx(areas, 1e-9)
    assert ours.sf(x) == approx(1 - areas, 1e-11)
    assert (ours.mean, ours.variance, ours.sd) == approx((peer.mean(), peer.var(), peer.std()))


@each_family
def test_draws_follow_the_distribution(ours, peer):
    assert stats.kstest(ours.draws(5000, np.random.default_rng(0)), peer.cdf).pvalue > 0.01


@each_family
def test_the_hdi_is_the_shortest_interval(ours, peer):
    lower, upper = ours.interval(0.9, "hdi")
    below = np.linspace(0, 0.1, 20001)
    assert peer.cdf(upper) - peer.cdf(lower) == approx(0.9, 1e-12)
    assert upper - lower == approx((peer.ppf(below + 0.9) - peer.ppf(below)).min(), 1e-8)


@pytest.mark.parametrize("upper", [False, True])
@pytest.mark.parametrize("area", [1e-250, 0.025])
@pytest.mark.parametrize(("a", "b"), [(30, 900), (1000, 1e15), (1e12, 1e12), (1e9, 3e9)])
def test_beta_quantiles_where_scipy_fails(a, b, area, upper):
    x = float(Beta(a, b).tail_point(area, upper))
    assert references.beta_log_tail(a, b, x, upper) == approx(math.log(area), abs=2e-8)


@pytest.mark.parametrize(
    ("a", "b", "x", "upper"),
    [(60001, 40001, 0.5, False), (2, 5, 1e-200, False), (1e-3, 1e15, 1e-11, True)],
)
def test_beta_tails_stay_finite_in_logs(a, b, x, upper):
    assert Beta(a, b).log_tail(x, upper) == approx(references.beta_log_tail(a, b, x, upper), 1e-12)


@pytest.mark.parametrize("z", [-60, -6, -4.001, -3.999, 6, 60])
@pytest.mark.parametrize("upper", [False, True])
def test_gamma_tails_of_a_large_shape(z, upper):
    x = 1e9 + z * 1e9**0.5
    exact = references.gamma_log_tail(1e9, x, upper)
    assert Gamma(1e9, 1).log_tail(x, upper) == approx(exact, abs=1e-9)


@pytest.mark.parametrize(("df", "t"), [(3, 1e150), (1e6, 1000), (500, 1000), (0.5, 10)])
def test_far_t_tails(df, t):
    assert StudentT(df).log_tail(t, upper=True) == approx(references.t_log_tail(df, t), 1e-11)


def test_a_t_quantile_that_scipy_gives_as_infinite():
    assert StudentT(3).cdf(StudentT(3).quantile(1e-300)) == approx(1e-300, 1e-9, 0)


@pytest.mark.parametrize(("a", "b", "x"), [(3e14, 7e14, 0.3), (1e-3, 1e-3, 0.2), (2, 1e15, 1e-15)])
def test_the_beta_density_keeps_its_digits(a, b, x):
    assert Beta(a, b).logpdf(x) == approx(references.beta_logpdf(a, b, x), abs=1e-10)


def test_modes_at_edges_and_where_there_is_none():
    modes = Beta([8, 0.5, 3, 1, 0.5, 0.2], [6, 10.5, 1, 1, 0.5, 0.7]).mode
    assert modes == approx([7 / 12, 0, 1, np.nan, np.nan, 0], nan_ok=True)
    assert Gamma([0.5, 3], 2).mode.tolist() == [0, 1]


def test_undefined_and_infinite_moments():
    assert StudentT([1, 2, 4]).variance == approx([np.nan, np.inf, 2], nan_ok=True)


def test_a_far_rope_keeps_its_digits():
    assert Normal(0, 1).mass(20, 21) == approx(stats.norm.sf(20) - stats.norm.sf(21), 1e-12, 0)


def test_many_hdis_at_once_equal_each_alone():
    a, b = [1, 21, 8, 1, 0.5], [21, 1, 6, 1, 0.5]
    together = np.transpose(Beta(a, b).interval(0.95, "hdi"))
    assert together == approx(
        np.array([Beta(*ab).interval(0.95, "hdi") for ab in zip(a, b, strict=True)])
    )
    assert together[0] == approx([0, 1 - 0.05 ** (1 / 21)])


@pytest.mark.parametrize(
    "make", [lambda: Beta(0, 1), lambda: Gamma(1, np.nan), lambda: Uniform(2, 1)]
)
def test_bad_parameters_are_refused(make):
    with pytest.raises(InputError):
        make()
