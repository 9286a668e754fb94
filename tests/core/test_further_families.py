"""The families beyond the conjugate ones, against SciPy's and against identities."""

import mpmath
import numpy as np
import pytest
from scipy import stats

from bayescli.errors import InputError
from bayescli.inputs.distributions import parse_distribution

PEERS = {
    "exponential(2.5)": stats.expon(scale=0.4),
    "cauchy(1,3)": stats.cauchy(1, 3),
    "laplace(-2,0.5)": stats.laplace(-2, 0.5),
    "halfnormal(5)": stats.halfnorm(scale=5),
    "halfcauchy(2)": stats.halfcauchy(scale=2),
    "weibull(1.7,30)": stats.weibull_min(1.7, scale=30),
    "weibull(0.6,2)": stats.weibull_min(0.6, scale=2),
    "triangle(1,2,5)": stats.triang(0.25, 1, 4),
    "triangle(0,0,1)": stats.triang(0),
    "triangle(0,1,1)": stats.triang(1),
    "between(800,3200)": stats.lognorm(np.log(2) / stats.norm.ppf(0.95), scale=1600),
}
AREAS = np.array([1e-6, 0.01, 0.2, 0.5, 0.77, 0.999])


@pytest.mark.parametrize("text", PEERS)
def test_matches_scipy(text):
    ours, peer = parse_distribution(text), PEERS[text]
    x = np.r_[peer.ppf(AREAS), -70.0, 9000.0]
    assert str(ours) == text
    assert ours.pdf(x) == pytest.approx(peer.pdf(x), rel=1e-9)
    assert ours.cdf(x) == pytest.approx(peer.cdf(x), rel=1e-8)
    assert ours.sf(x) == pytest.approx(peer.sf(x), rel=1e-8)
    assert ours.quantile(AREAS) == pytest.approx(peer.ppf(AREAS), rel=1e-8)
    assert ours.tail_point(AREAS, upper=True) == pytest.approx(peer.isf(AREAS), rel=1e-8)
    assert ours.mean == pytest.approx(peer.mean(), nan_ok=True)
    assert ours.sd == pytest.approx(peer.std(), nan_ok=True)
    assert stats.kstest(ours.draws(2000, np.random.default_rng(1)), peer.cdf).pvalue > 0.001


@pytest.mark.parametrize("text", PEERS)
def test_hdi_is_the_shortest_interval(text):
    ours, peer = parse_distribution(text), PEERS[text]
    lower, upper = ours.interval(0.9, "hdi")
    below = np.linspace(0, 0.1, 2001)
    assert peer.cdf(upper) - peer.cdf(lower) == pytest.approx(0.9)
    assert upper - lower == pytest.approx(np.min(peer.ppf(below + 0.9) - peer.ppf(below)), rel=1e-5)
    assert lower <= ours.mode <= upper


@pytest.mark.parametrize("text", PEERS)
def test_widening_spreads_the_quartiles(text):
    given = parse_distribution(text)
    assert np.diff(given.widened(2).interval(0.5)) > 1.5 * np.diff(given.interval(0.5))


def test_far_tails_keep_their_digits():
    assert parse_distribution("halfcauchy(2)").sf(1e200) == pytest.approx(4e-200 / np.pi, 1e-9, 0)
    assert parse_distribution("halfnormal(1)").cdf(1e-30) == pytest.approx(7.978845608e-31, 1e-9, 0)
    assert parse_distribution("laplace(0,1)").log_tail(5000, True) == -5000 - np.log(2)
    with mpmath.workdps(50):
        step = mpmath.mpf(10) ** -9
        exact = mpmath.gamma(1 + 2 * step) - mpmath.gamma(1 + step) ** 2
    assert parse_distribution("weibull(1e9,1)").variance == pytest.approx(float(exact), 1e-9, 0)


@pytest.mark.parametrize(
    "text", ["between(0,5)", "between(5,2)", "triangle(0,2,1)", "halfnormal(0)", "cauchy(0,0)"]
)
def test_impossible_parameters_are_refused(text):
    with pytest.raises(InputError, match=text.split("(")[0]):
        parse_distribution(text)


@pytest.mark.parametrize(
    "text", ["laplace(-2,0.5)", "halfnormal(5)", "weibull(1.7,30)", "triangle(1,2,5)"]
)
def test_upper_moments_match_integration(text):
    peer = PEERS[text]
    x = peer.ppf([0.1, 0.8])
    exact = [peer.expect(lambda v: v - peer.mean(), lb=point) for point in x]
    assert parse_distribution(text).upper_moment(x) == pytest.approx(exact)
