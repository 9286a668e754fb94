import math

import mpmath as mp
import numpy as np
import pytest
from pytest import approx
from scipy import integrate, stats

from bayescli.core.conjugate import (
    Binomial,
    Durations,
    Improper,
    Multinomial,
    NormalKnownSigma,
    NormalUnknownSigma,
    Poisson,
)
from bayescli.core.distributions import (
    Beta,
    Dirichlet,
    Gamma,
    LogNormal,
    Mixture,
    Normal,
    NormalInverseGamma,
    StudentT,
    Uniform,
)
from bayescli.core.moments import Moments
from bayescli.core.nonconjugate import update_numerically
from tests import references

SAMPLE = np.array([9.1, 11.4, 10.2, 12.9, 8.3])
SUMMARY = (SAMPLE.mean(), len(SAMPLE), SAMPLE.std(ddof=1))


@pytest.mark.parametrize(
    "case",
    [(5, 6, 3, 5), (0, 0, 2, 2), (0, 1e15, 1e-3, 1e9), (4e14, 1e15, 0.5, 0.5), (9, 9, 1e9, 1)],
)
def test_binomial_evidence(case):
    evidence = Binomial(*case[:2]).update(Beta(*case[2:])).log_evidence
    assert evidence == approx(references.log_beta_binomial(*case), 1e-11, 1e-13)


@pytest.mark.parametrize("case", [(20, 12.5, 2, 1), (0, 1e15, 1e-3, 1), (1e15, 1e6, 1e9, 1)])
def test_poisson_evidence(case):
    evidence = Poisson(*case[:2]).update(Gamma(*case[2:])).log_evidence
    assert evidence == approx(references.log_negative_binomial(*case), 1e-11)


def test_durations_evidence_is_their_joint_density():
    def joint(rate):
        return stats.expon(scale=1 / rate).pdf(SAMPLE).prod() * stats.gamma(2, scale=1 / 9).pdf(
            rate
        )

    evidence = Durations(5, SAMPLE.sum()).update(Gamma(2, 9)).log_evidence
    assert math.exp(evidence) == approx(integrate.quad(joint, 0, 3, epsabs=0)[0], 1e-9)


def test_known_sigma_evidence_is_a_multivariate_normal():
    mean, n, sd = SUMMARY
    evidence = NormalKnownSigma(mean, n, 3, sd).update(Normal(8, 2)).log_evidence
    assert evidence == approx(stats.multivariate_normal([8] * n, 9 * np.eye(n) + 4).logpdf(SAMPLE))


def test_unknown_sigma_evidence_is_a_multivariate_t():
    evidence = NormalUnknownSigma(*SUMMARY).update(NormalInverseGamma(8, 2, 3, 4)).log_evidence
    dense = stats.multivariate_t([8] * 5, 4 / 3 * (np.eye(5) + 1 / 2), df=6)
    assert evidence == approx(dense.logpdf(SAMPLE), 1e-12)


def test_the_reference_prior_gives_the_t_interval():
    posterior = NormalUnknownSigma(*SUMMARY).update(Improper("jeffreys", -1)).posterior
    assert posterior.marginal().interval() == approx(
        stats.ttest_1samp(SAMPLE, 0).confidence_interval()
    )


def test_multinomial_evidence():
    evidence = Multinomial([20, 3, 0, 7]).update(Dirichlet([1, 2, 0.5, 4])).log_evidence
    assert evidence == approx(stats.dirichlet_multinomial([1, 2, 0.5, 4], 30).logpmf([20, 3, 0, 7]))


def test_a_small_rest_survives_beside_a_huge_share():
    assert Dirichlet([1e15, 1e-3, 1e-3]).marginal(0).b == 2e-3


def test_updating_twice_equals_updating_once():
    prior = Mixture([0.5, 0.5], [Beta(20, 20), Beta(30, 10)])
    once = Binomial(20, 30).update(prior).posterior
    twice = Binomial(13, 18).update(Binomial(7, 12).update(prior).posterior).posterior
    assert twice.weights == approx(once.weights, 1e-12)
    assert once.weights[0] == approx(0.346, abs=5e-4)


@pytest.mark.parametrize(
    ("data", "prior", "joint", "points"),
    [
        (
            Binomial(20, 30),
            Normal(0.5, 0.4),
            lambda p: (
                mp.binomial(30, 20)
                * p**20
                * (1 - p) ** 10
                * mp.npdf(p, 0.5, 0.4)
                / (2 * mp.ncdf(1.25) - 1)
            ),
            [0, 0.5, 1],
        ),
        (
            Poisson(0, 3),
            LogNormal(0, 2),
            lambda r: mp.exp(-3 * r) * mp.npdf(mp.log(r), 0, 2) / r,
            [0, 1e-3, 1, 50],
        ),
        (Poisson(7, 2), Uniform(-2, 3), lambda r: (2 * r) ** 7 * mp.exp(-2 * r) / 5040 / 3, [0, 3]),
        (
            NormalKnownSigma(30, 1, 2),
            StudentT(1),
            lambda m: mp.npdf(30, m, 2) / mp.pi / (1 + m**2),
            [-20, 0, 20, 30, 60],
        ),
    ],
)
def test_any_prior_against_mpmath(data, prior, joint, points):
    update = update_numerically(data, prior)
    evidence = mp.quad(joint, points)
    assert math.exp(update.log_evidence) == approx(float(evidence), 1e-8)
    mean = mp.quad(lambda x: x * joint(x), points) / evidence
    assert update.posterior.mean == approx(float(mean), 1e-8)


def test_a_narrow_posterior_far_from_both_prior_and_likelihood():
    data, prior = NormalKnownSigma(1000, 1e6, 1), Normal(0, 2e-3)
    exact, numerical = data.update(prior), update_numerically(data, prior)
    assert numerical.posterior.mean == approx(exact.posterior.mean, 1e-9)
    assert numerical.log_evidence == approx(exact.log_evidence, 1e-12)


def _simulations(rng, size=20_000):
    """Truths drawn from each prior, with the posteriors that data drawn from them give."""
    p, rate, mean = rng.beta(2, 5, size), rng.gamma(2, 1 / 3, size), rng.normal(1, 2, size)
    yield p, Binomial(rng.binomial(12, p), 12).update(Beta(2, 5)).posterior
    yield rate, Poisson(rng.poisson(4 * rate), 4).update(Gamma(2, 3)).posterior
    yield rate, Durations(3, rng.gamma(3, 1 / rate)).update(Gamma(2, 3)).posterior
    yield mean, NormalKnownSigma(rng.normal(mean, 1.5), 4, 3).update(Normal(1, 2)).posterior
    sigma = np.sqrt(4 / rng.gamma(3, 1, size))
    mean = rng.normal(8, sigma / math.sqrt(2))
    values = rng.normal(mean, sigma, (5, size))
    data = NormalUnknownSigma(values.mean(0), 5, values.std(0, ddof=1))
    yield mean, data.update(NormalInverseGamma(8, 2, 3, 4)).posterior.marginal()


def test_intervals_cover_95_percent_under_the_prior():
    for truth, posterior in _simulations(np.random.default_rng(0)):
        lower, upper = posterior.interval(0.95)
        assert np.mean((lower < truth) & (truth < upper)) == approx(0.95, abs=0.005)


def test_numerical_intervals_cover_under_the_prior():
    rng, prior = np.random.default_rng(0), LogNormal(0, 1)
    rates = rng.lognormal(0, 1, 20_000)
    counts, places = np.unique(rng.poisson(rates / 8), return_inverse=True)
    ends = [update_numerically(Poisson(k, 1 / 8), prior).posterior.interval() for k in counts]
    lower, upper = np.array(ends, float)[places].T
    assert np.mean((lower < rates) & (rates < upper)) == approx(0.95, abs=0.005)


def test_intervals_of_shares_cover_under_the_prior():
    rng, inside = np.random.default_rng(0), []
    for shares in rng.dirichlet([0.5, 1, 4], 1000):
        update = Multinomial(rng.multinomial(9, shares)).update(Dirichlet([0.5, 1, 4]))
        lower, upper = update.posterior.marginal().interval()
        inside.append((lower < shares) & (shares < upper))
    assert np.mean(inside) == approx(0.95, abs=0.01)


def test_moments_keep_their_digits_across_batches():
    values = 1e9 + np.tile([0.25, 0.5, 0.75], 100)
    moments = Moments()
    for batch in np.array_split(values, 7):
        moments = moments.including(batch)
    assert (moments.n, moments.mean) == approx((300, 1e9 + 0.5), 1e-15)
    assert moments.sd == approx((values - 1e9).std(ddof=1), 1e-7)
    assert Moments().including(np.full(7, 0.1)).including(np.full(3, 0.1)).sd == 0


def test_moments_of_batches_at_a_large_offset():
    steps, moments = np.random.default_rng(0).integers(0, 3, 300), Moments()
    for batch in np.split(8e15 + steps, 100):
        moments = moments.including(batch)
    assert moments.sd == pytest.approx(steps.std(ddof=1), 1e-12)
