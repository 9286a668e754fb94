"""The samplers behind `rank` against grids, maximum likelihood and closed forms."""

import numpy as np
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import special, stats

from bayescli.core.hierarchical import BetaGroups
from bayescli.core.ranking import bradley_terry
from bayescli.core.ranking.bradley_terry import Games, sample_strengths
from bayescli.core.ranking.ranks import rank_intervals, value_intervals
from bayescli.core.ranking.scores import Scores


def _games(winners, losers, tied):
    return Games(winners, losers, tied, np.ones(len(tied)))


def _strengths(games, draws, rng):
    return sample_strengths(games, draws, rng, 1.0, lambda _: None).draws


def _mean_scores(groups, y, items, draws, rng):
    return Scores(groups, y, np.ones(len(y)), items).sample(draws, rng, 1.0, lambda _: None).draws


def _moments(values, weights):
    mean = np.average(values, weights=weights)
    return mean, np.sqrt(np.average((values - mean) ** 2, weights=weights))


@pytest.mark.parametrize(("wins", "losses", "ties"), [(6, 0, 0), (9, 3, 5)])
def test_two_players_match_a_grid(wins, losses, ties):
    gap, log_nu = np.linspace(-25, 25, 1000), np.linspace(-8, 6, 100)[:, None]
    sd = np.linspace(0.02, 12, 300)[:, None]
    prior = (stats.norm.pdf(gap, 0, np.sqrt(2) * sd) * stats.norm.pdf(sd, 0, 2)).sum(axis=0)
    total = 2 * np.cosh(gap / 2) + np.exp(log_nu) * (ties > 0)
    likelihood = np.exp((wins - losses) * gap / 2 + ties * log_nu) / total ** (wins + losses + ties)
    mean, spread = _moments(gap, prior * (likelihood * stats.norm.pdf(log_nu, 0, 3)).sum(axis=0))

    kind = np.repeat([0, 1, 2], [wins, losses, ties])
    games = _games(kind % 2, 1 - kind % 2, kind == 2)
    gaps = _strengths(games, 3000, np.random.default_rng(1)) @ [1, -1]
    assert (gaps.mean(), gaps.std()) == approx((mean, spread), abs=0.12 * spread)


@pytest.mark.parametrize("most_dense", [0, 1000])
def test_many_games_give_maximum_likelihood(monkeypatch, most_dense):
    monkeypatch.setattr(bradley_terry, "_MOST_DENSE", most_dense)
    rng = np.random.default_rng(2)
    one = rng.integers(6, size=8000)
    other = (one + rng.integers(1, 6, 8000)) % 6
    won = rng.random(8000) < special.expit((one - other) / 3)
    coding = np.vstack([np.eye(5), -np.ones(5)])
    peer = sm.Logit(won, coding[one] - coding[other]).fit(disp=False)
    games = _games(np.where(won, one, other), np.where(won, other, one), np.zeros(8000, bool))
    draws = _strengths(games, 1000, rng)[:, :5]
    assert draws.mean(axis=0) == approx(peer.params, abs=0.25 * peer.bse.min())
    assert draws.std(axis=0) == approx(peer.bse, rel=0.12)


def test_the_information_is_the_slope_of_the_gradient():
    games = _games(np.array([0, 1, 2, 0]), np.array([1, 2, 0, 2]), np.array([0, 0, 0, 1], bool))
    state = np.array([0.5, -1.0, 0.2, -0.3])
    gradients = [games.log_likelihood(state + step)[1] for step in 1e-7 * np.eye(4)]
    slopes = (np.array(gradients) - games.log_likelihood(state)[1]) / 1e-7
    assert games.information(state).toarray() == approx(-slopes, abs=1e-5)


def test_scores_are_shrunk_as_a_grid_over_the_population_says():
    rng, counts = np.random.default_rng(3), np.array([400, 300, 500, 200, 350])
    groups = np.repeat(np.arange(5), counts)
    y = 1e6 + rng.normal(0.1 * groups, 1 + groups / 2)
    means = np.array([y[groups == g].mean() for g in range(5)]) - 1e6
    noise = np.array([y[groups == g].var(ddof=1) for g in range(5)]) / counts
    mu, tau = (
        x.reshape(-1, 1) for x in np.meshgrid(np.linspace(-2, 2, 200), np.linspace(0.001, 3, 400))
    )
    weights = stats.norm.pdf(means, mu, np.sqrt(noise + tau**2)).prod(axis=1)
    weights *= stats.cauchy.pdf(tau[:, 0], 0, y.std())
    expected = np.average((means * tau**2 + mu * noise) / (tau**2 + noise), 0, weights)
    draws = _mean_scores(groups, y, None, 3000, rng) - 1e6
    assert draws.mean(axis=0) == approx(expected, abs=0.1 * np.sqrt(noise.max()))


def test_items_give_the_paired_difference_and_repeats_add_nothing():
    rng = np.random.default_rng(4)
    y = rng.normal(0, 5, 200) + rng.normal([[0], [1.5]], 1, (2, 200))
    groups, items = np.divmod(np.tile(np.arange(400), 3), 200)
    gaps = _mean_scores(groups, np.tile(y.ravel(), 3), items, 2000, rng) @ [-1, 1]
    error = stats.sem(y[1] - y[0])
    assert (gaps.mean(), gaps.std()) == approx((np.mean(y[1] - y[0]), error), abs=0.15 * error)


def test_hard_items_do_not_count_against_those_who_got_them():
    rng = np.random.default_rng(5)
    groups, items = np.repeat([0, 1], 60), np.append(np.arange(60), np.arange(30, 90))
    y = groups - items / 10 + rng.normal(0, 0.2, 120)
    gaps = _mean_scores(groups, y, items, 1000, rng) @ [-1, 1]
    assert gaps.mean() == approx(1, abs=0.12)


def test_draws_of_proportions_match_their_integrals():
    groups = BetaGroups([0, 3, 40, 3, 9], [2, 10, 90, 10, 9]).fit().groups
    draws = groups.draws(20_000, np.random.default_rng(6))
    assert draws.mean(axis=0) == approx(groups.mean, abs=0.006)
    assert (draws > 0.4).mean(axis=0) == approx(groups.each(lambda one: one.sf(0.4)), abs=0.012)


def test_ranks_and_intervals_of_known_distributions():
    rng = np.random.default_rng(7)
    lower, upper, p_best = rank_intervals(rng.normal([0, 1, -50], 1, (10_000, 3)), 0.95, rng)
    assert (list(lower), list(upper)) == ([1, 1, 3], [2, 2, 3])
    assert p_best[1] == approx(stats.norm.cdf(0.5**0.5), abs=0.015)
    assert rank_intervals(np.ones((10_000, 2)), 0.95, rng)[2] == approx([0.5, 0.5], abs=0.07)
    ends = value_intervals(rng.exponential(size=(20_000, 1)), 0.9, "hdi")
    assert np.ravel(ends) == approx([0, np.log(10)], abs=0.06)
