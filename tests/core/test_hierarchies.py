"""Hierarchies against dense grids, general optimisers and simulation."""

import numpy as np
import pytest
from scipy import integrate, optimize, special, stats

from bayescli.core.distributions import Normal, Uniform
from bayescli.core.evidence.t_test import TStatistic, t_test_log_bf
from bayescli.core.hierarchical import BetaGroups, NormalGroups
from bayescli.errors import InputError, NoAnswerError

# Stomach cancer deaths in 20 cities of Missouri: Tsutakawa, Shoop and Marienfeld (1985).
DEATHS = [0, 0, 2, 0, 1, 1, 0, 2, 1, 3, 0, 1, 1, 1, 54, 0, 0, 1, 3, 0]
AT_RISK = [1083, 855, 3461, 657, 1208, 1025, 527, 1668, 583, 582]
AT_RISK += [917, 857, 680, 917, 53637, 874, 395, 581, 588, 383]
SPREAD = ([2, 11, 5, 17, 1, 9], [25, 30, 20, 28, 15, 40])


def log_posterior(counts, mu, s, with_prior=True):
    a, b = np.exp(s) * special.expit(mu), np.exp(s) * special.expit(-mu)
    logs = sum(
        special.betaln(a + k, b + n - k) - special.betaln(a, b)
        for k, n in zip(*counts, strict=True)
    )
    return logs + with_prior * (np.log(a * b) - 2.5 * s)


def dense(counts, mus, ss):
    """Weights, a and b on a plain grid. The last row stands for the whole tail beyond it."""
    mu, s = np.meshgrid(mus, ss)
    logs = log_posterior(counts, mu, s)
    weights = np.exp(logs - logs.max())
    weights[-1] /= 1 - np.exp((ss[0] - ss[1]) / 2)
    kept = weights > 1e-13
    size, mean = np.exp(s[kept]), special.expit(mu[kept])
    return weights[kept] / weights.sum(), size * mean, size * (1 - mean)


@pytest.mark.parametrize(
    ("counts", "mus", "ss"),
    [
        ((DEATHS, AT_RISK), np.arange(-9, 3, 0.004), np.arange(-3, 19, 0.5)),
        (SPREAD, np.arange(-6, 5, 0.01), np.arange(-4, 16, 0.4)),
        (([10] * 6, [100] * 6), np.arange(-6, 3, 0.002), np.arange(-3, 17, 0.5)),
        (([3], [10]), np.arange(-12, 12, 0.006), np.arange(-30, 16, 0.5)),
    ],
)
def test_full_bayes_matches_a_dense_grid(counts, mus, ss):
    weights, a, b = dense(counts, mus, ss)
    fit = BetaGroups(*counts).fit()
    lower, upper = fit.groups.interval()
    assert fit.population_mean == pytest.approx(weights @ (a / (a + b)), rel=1e-5)
    for group in {0, len(counts[0]) // 2}:
        k, n = counts[0][group], counts[1][group]
        assert fit.groups.mean[group] == pytest.approx(weights @ ((a + k) / (a + b + n)), rel=1e-5)
        below = special.betainc(a + k, b + n - k, [[lower[group]], [upper[group]]]) @ weights
        assert below == pytest.approx([0.025, 0.975], abs=3e-5)


def test_many_groups_match_a_dense_grid():
    rng = np.random.default_rng(5)
    trials = rng.integers(5, 400, 1400)
    counts = rng.binomial(trials, rng.beta(2, 30, 1400)), trials
    weights, a, b = dense(counts, np.arange(-2.9, -2.5, 0.01), np.arange(2.9, 4.1, 0.03))
    lower, upper = BetaGroups(*counts).fit().groups.interval()
    for k, n, *ends in list(zip(*counts, lower, upper, strict=True))[:40]:
        below = special.betainc(a + k, b + n - k, np.array(ends)[:, None]) @ weights
        assert below == pytest.approx([0.025, 0.975], abs=1e-4)


def test_small_cities_shrink_most():
    groups = BetaGroups(DEATHS, AT_RISK)
    means = groups.fit().groups.mean
    assert abs(means[14] / groups.raw[14] - 1) < 0.01
    assert means[9] < groups.raw[9] / 3


@pytest.mark.parametrize("hyper", ["map2", "ml2"])
def test_a_fitted_population_is_the_optimiser_s(hyper):
    found = optimize.minimize(
        lambda x: -log_posterior(SPREAD, *x, hyper == "map2"),
        [0, 1],
        method="Nelder-Mead",
        options={"xatol": 1e-9, "fatol": 1e-13},
    )
    a, b = np.exp(found.x[1]) * special.expit(found.x[0] * np.array([1, -1]))
    fit = BetaGroups(*SPREAD).fit(hyper)
    assert [fit.alpha, fit.beta] == pytest.approx([a, b], rel=1e-4)
    ends = [end[0] for end in fit.groups.interval()]
    assert ends == pytest.approx(stats.beta(a + 2, b + 23).interval(0.95), rel=1e-4)


def test_huge_counts_leave_the_beta_fit_of_the_rates():
    rates = np.array([0.1, 0.2, 0.35, 0.15])
    fit = BetaGroups(rates * 1e15, [1e15] * 4).fit("ml2")
    assert [fit.alpha, fit.beta] == pytest.approx(stats.beta.fit(rates, floc=0, fscale=1)[:2], 1e-4)


@pytest.mark.parametrize(
    "counts", [([10] * 6, [100] * 6), ([0, 0], [12, 30]), ([0, 1, 1], [1, 1, 1]), ([3], [10])]
)
def test_without_a_finite_maximum_every_group_is_pooled(counts):
    fit, hits, trials = BetaGroups(*counts).fit("ml2"), *map(sum, counts)
    assert fit.all_pooled
    ends = [end[-1] for end in fit.groups.interval()]
    assert ends == pytest.approx(stats.beta(hits + 1, trials - hits + 1).interval(0.95), rel=1e-8)


@pytest.mark.parametrize("hyper", ["full", "map2"])
@pytest.mark.parametrize("counts", [([0, 0], [12, 30]), ([0, 1, 1], [1, 1, 1]), ([0, 9], [9, 9])])
def test_all_or_nothing_groups_are_improper(counts, hyper):
    with pytest.raises(NoAnswerError, match="improper"):
        BetaGroups(*counts).fit(hyper)


def test_swapping_successes_and_failures_mirrors_the_answer():
    low = BetaGroups(DEATHS, AT_RISK).fit().groups
    high = BetaGroups(np.subtract(AT_RISK, DEATHS), AT_RISK).fit().groups
    assert 1 - high.interval()[0] == pytest.approx(low.interval()[1], rel=1e-4)


def test_an_hdi_has_the_mass_and_equal_density_at_its_ends():
    fit = BetaGroups(*SPREAD).fit("map2")
    posterior = stats.beta(fit.alpha + 2, fit.beta + 23)
    lower, upper = (end[0] for end in fit.groups.interval(0.9, "hdi"))
    assert posterior.cdf(upper) - posterior.cdf(lower) == pytest.approx(0.9, rel=1e-7)
    assert posterior.pdf(lower) == pytest.approx(posterior.pdf(upper), rel=1e-5)


Y, SE = np.array([4.0, -1.5, 9.0, 2.5, 12.0]), np.array([2.0, 3.0, 1.5, 4.0, 6.0])


def given_tau(tau):
    """The evidence, and the first effect's posterior, by dense algebra with the mean left free."""
    prior = (np.eye(5) - 1 / 5) / tau**2
    covariance = np.linalg.inv(prior + np.diag(SE**-2.0))
    contrasts = np.diff(np.eye(5), axis=0)
    spread = contrasts @ np.diag(SE**2 + tau**2) @ contrasts.T
    evidence = stats.multivariate_normal.pdf(contrasts @ Y, cov=spread)
    return evidence, (covariance @ (Y / SE**2))[0], np.sqrt(covariance[0, 0])


def test_normal_groups_match_direct_integration():
    fit = NormalGroups(Y, SE).fit()
    lower, upper = (end[0] for end in fit.groups.interval())

    def integrand(tau):
        evidence, mean, sd = given_tau(tau)
        return evidence * np.array([1, mean, *special.ndtr((np.array([lower, upper]) - mean) / sd)])

    small, large = (
        integrate.quad_vec(integrand, *ends, epsrel=1e-9)[0]
        for ends in ((0, fit.tau), (fit.tau, 1e4))
    )
    total = small[0] + large[0]
    assert small[0] / total == pytest.approx(0.5, rel=1e-6)
    assert (small + large)[1:] / total == pytest.approx([fit.groups.mean[0], 0.025, 0.975], 1e-6)


def test_equal_errors_give_tau_in_closed_form():
    groups, squares = NormalGroups(Y, np.ones(5)), np.sum((Y - Y.mean()) ** 2)
    assert groups.fit("ml2").tau == pytest.approx(np.sqrt(squares / 5 - 1), rel=1e-6)
    variance = max(np.roots([-4, squares - 3, 1]))
    assert groups.fit("map2").tau == pytest.approx(np.sqrt(variance), rel=1e-6)


def test_normal_groups_follow_a_change_of_unit():
    plain, moved = NormalGroups(Y, SE).fit(), NormalGroups(Y * 1e-90 + 1e-85, SE * 1e-90).fit()
    assert (moved.groups.mean - 1e-85) * 1e90 == pytest.approx(plain.groups.mean, rel=1e-8)


def test_normal_groups_at_the_boundary_and_too_few():
    fit = NormalGroups([1, 1.1, 0.9, 1], [2, 2, 2, 2]).fit("ml2")
    assert (fit.all_pooled, fit.tau) == (True, 0)
    assert [end[0] for end in fit.groups.interval()] == pytest.approx(stats.norm(1).interval(0.95))
    with pytest.raises(NoAnswerError, match="three groups"):
        NormalGroups([1, 5], [1, 1]).fit()


@pytest.mark.parametrize("family", ["beta", "normal"])
def test_intervals_cover_effects_drawn_from_a_population(family):
    rng, covered = np.random.default_rng(8), []
    for _ in range(12):
        if family == "beta":
            truth, trials = rng.beta(*rng.uniform(1, 9, 2), 120), rng.integers(5, 60, 120)
            groups = BetaGroups(rng.binomial(trials, truth), trials)
        else:
            truth, errors = rng.normal(3, rng.uniform(1, 4), 120), rng.uniform(0.5, 3, 120)
            groups = NormalGroups(rng.normal(truth, errors), errors)
        lower, upper = groups.fit().groups.interval()
        covered.append((lower < truth) & (truth < upper))
    assert np.mean(covered) == pytest.approx(0.95, abs=0.017)


def test_the_posterior_of_the_population_s_proportion():
    mus = np.arange(-9, 7, 0.005)
    mu, s = np.meshgrid(mus, np.arange(-8, 22, 0.5))
    weights = np.exp(log_posterior(SPREAD, mu, s)).sum(axis=0)
    areas = (np.cumsum(weights) - weights / 2) / weights.sum()
    population = BetaGroups(*SPREAD).fit().population
    points = special.logit([population.median, *population.interval()])
    assert np.interp(points, mus, areas) == pytest.approx([0.5, 0.025, 0.975], abs=1e-4)


@pytest.mark.parametrize(
    ("count", "prior", "density", "span"),
    [
        (5, None, lambda tau: 1, (0, np.inf)),
        (2, Normal(0, 2), stats.halfnorm(0, 2).pdf, (0, 40)),
        (5, Uniform(0.5, 1.5), lambda tau: 1, (0.5, 1.5)),
    ],
)
def test_the_intervals_of_a_meta_analysis(count, prior, density, span):
    y, se = np.array([[1.0, 4.5, -2.0, 2.2, 0.3], [0.8, 1.5, 1.1, 0.4, 2.0]])[:, :count]

    def average(of, end=span[1]):
        def integrand(tau):
            weights = 1 / (se**2 + tau**2)
            mean, sd = weights @ y / weights.sum(), weights.sum() ** -0.5
            evidence = sd * np.sqrt(weights.prod()) * np.exp(-weights @ (y - mean) ** 2 / 2)
            return density(tau) * evidence * of(tau, mean, sd)

        return integrate.quad(integrand, span[0], end, epsabs=0)[0]

    fit = NormalGroups(y, se).fit(tau_prior=prior)
    lower, new = fit.population.interval()[0], fit.prediction.interval()[1]
    areas = [
        average(lambda tau, mean, sd: special.ndtr((lower - mean) / sd)),
        average(lambda tau, mean, sd: special.ndtr((new - mean) / np.hypot(sd, tau))),
        *(average(lambda *_: 1, end) for end in (fit.tau, *fit.tau_posterior.interval())),
    ]
    expected = [0.025, 0.975, 0.5, 0.025, 0.975]
    assert np.array(areas) / average(lambda *_: 1) == pytest.approx(expected, abs=1e-6)


def test_the_shortest_interval_of_tau_can_start_at_zero():
    tau = NormalGroups([1, 1.1, 0.9, 1], [1, 1, 1, 1]).fit().tau_posterior
    assert tau.interval(0.9, "hdi") == pytest.approx((0, tau.interval(0.8)[1]))


@pytest.mark.parametrize(
    "slip",
    [
        lambda: BetaGroups(*SPREAD).fit("ML2"),
        lambda: BetaGroups(*SPREAD).fit(power=2.5),
        lambda: BetaGroups(*SPREAD).fit().groups.interval(0.9, "HDI"),
        lambda: BetaGroups(*SPREAD).fit().population.interval(95),
        lambda: NormalGroups(*SPREAD).fit("ML2"),
        lambda: NormalGroups(*SPREAD).fit("ml2", tau_prior=Normal(0, 1)),
        lambda: NormalGroups([1, 2, 3], [1]),
        lambda: t_test_log_bf(TStatistic(2, 9), alternative="two.sided"),
    ],
)
def test_slips_are_refused(slip):
    with pytest.raises(InputError):
        slip()
