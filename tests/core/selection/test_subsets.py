"""Every way of exploring subsets, against dense textbook equations applied to each one."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import integrate, special, stats

from bayescli.core.linear import Summary
from bayescli.core.models.priors import NormalPrior
from bayescli.core.sampling import Run
from bayescli.core.selection import enumeration
from bayescli.core.selection._tableau import Tableau
from bayescli.core.selection.averaging import average_subsets, averaged_predictor, visit_subsets
from bayescli.core.selection.collinearity import Collinearity
from bayescli.core.selection.conjugate import Conjugate
from bayescli.core.selection.space import ModelSpace
from bayescli.core.selection.subsets import GPrior, LinearSubsets, RidgePrior
from bayescli.errors import NoAnswerError


def data(n=25, p=6, seed=0):
    rng = np.random.default_rng(seed)
    x = 3 + rng.normal(size=(n, p)) + 0.7 * rng.normal(size=(n, 1))
    return np.column_stack([np.ones(n), x]), 5 + x[:, 0] - 0.4 * x[:, 1] + rng.normal(size=n)


def problem(x, y, prior, sigma=None):
    summary = Summary.of(x, y)
    return LinearSubsets(summary, prior, sigma, lambda: [(x, y)]), Collinearity.of(summary)


def singles(p, prior="uniform"):
    return ModelSpace([1] * p, [0] * p, prior=prior)


def dense(x, y, slopes, prior, sigma):
    """The log evidence from the n by n covariance of y, and the moments of the slopes."""
    n, z, r = len(y), x[:, slopes] - x[:, slopes].mean(axis=0), y - y.mean()
    if isinstance(prior, GPrior):
        v = prior.g * np.linalg.inv(z.T @ z)
    else:
        v = np.diag(1 / z.var(axis=0, ddof=1)) / prior.lambda_
    marginal = np.eye(n) + z @ v @ z.T
    square = r @ np.linalg.solve(marginal, r)
    fit = square / sigma**2 if sigma else (n - 1) * np.log(square)
    spread = np.linalg.inv(z.T @ z + np.linalg.inv(v))
    variance = sigma**2 if sigma else square / (n - 3)
    return -(np.linalg.slogdet(marginal)[1] + fit) / 2, spread @ z.T @ r, variance * spread


def brute_force(x, y, space, prior, sigma=None):
    logs, means, squares, has = [], [], [], []
    for bits in itertools.product([0, 1], repeat=len(space)):
        model = sum(bit << t for t, bit in enumerate(bits))
        slopes = np.flatnonzero(np.repeat(bits, space.widths))
        orphan = any(bit and need & ~model for bit, need in zip(bits, space.needs, strict=True))
        if orphan or np.linalg.matrix_rank(x[:, [0, *slopes + 1]]) <= len(slopes):
            continue
        log, mean, covariance = dense(x, y, slopes + 1, prior, sigma)
        sized = math.comb(len(space), sum(bits)) if space.prior == "beta-binomial" else 1
        logs.append(log - np.log(sized)), has.append(bits)
        means.append(np.zeros(x.shape[1] - 1)), squares.append(np.zeros((x.shape[1] - 1,) * 2))
        means[-1][slopes] = mean
        squares[-1][np.ix_(slopes, slopes)] = covariance + np.outer(mean, mean)
    weights = special.softmax(logs)
    mean = weights @ means
    return weights, weights @ has, mean, np.tensordot(weights, squares, 1) - np.outer(mean, mean)


def assert_matches(averaged, expected):
    weights, inclusion, mean, covariance = expected
    assert averaged.count == len(weights)
    best = list(averaged.probabilities.values())
    assert best == pytest.approx(np.sort(weights)[::-1][: len(best)], rel=1e-8)
    assert averaged.inclusion == pytest.approx(inclusion, rel=1e-8)
    assert averaged.moments.mean[1:] == pytest.approx(mean, rel=1e-8)
    assert averaged.moments.covariance[1:, 1:] == pytest.approx(covariance, rel=1e-7, abs=1e-12)


@pytest.mark.parametrize("prior", [GPrior(25), RidgePrior(3.0)])
@pytest.mark.parametrize("sigma", [None, 1.3])
@pytest.mark.parametrize(
    "space", [singles(6), ModelSpace([1, 2, 1, 2], [0, 0, 0, 0b011], prior="beta-binomial")]
)
def test_both_exact_methods_match_brute_force(prior, sigma, space):
    x, y = data()
    subsets, dependence = problem(x, y, prior, sigma)
    expected = brute_force(x, y, space, prior, sigma)
    walked = average_subsets(subsets, dependence, space)
    fitted = visit_subsets(subsets, dependence, space, 10, lambda _: None)
    assert_matches(walked, expected)
    assert_matches(fitted, expected)
    assert walked.moments.covariance[0] == pytest.approx(fitted.moments.covariance[0], abs=1e-12)


@pytest.mark.parametrize(("cells", "few"), [(1, 256), (2**18, 1), (300, 2)])
def test_batching_and_rotations_do_not_change_the_answer(monkeypatch, cells, few):
    monkeypatch.setattr(enumeration, "_BATCH_CELLS", cells)
    monkeypatch.setattr(enumeration, "_FEW_NODES", few)
    x, y = data(p=7)
    x[:, 4], x[:, 7] = x[:, 1] - 2 * x[:, 2], 9
    space = ModelSpace([1, 1, 1, 1, 2, 1], [0, 0, 1, 0, 0b11, 0])
    averaged = average_subsets(*problem(x, y, GPrior(25)), space)
    assert_matches(averaged, brute_force(x, y, space, GPrior(25)))


def test_more_terms_than_rows():
    x, y = data(n=5, p=7)
    averaged = average_subsets(*problem(x, y, GPrior(5)), singles(7))
    assert_matches(averaged, brute_force(x, y, singles(7), GPrior(5)))


def test_an_exact_fit_has_the_greatest_bayes_factor_that_g_allows():
    x, _ = data(n=200, p=3)
    averaged = average_subsets(*problem(x, 2 * x[:, 1], GPrior(1e12)), singles(3))
    assert averaged.inclusion == pytest.approx([1, 1e-6, 1e-6], rel=1e-5)


@pytest.mark.parametrize("unit", [1e-120, 1e120])
def test_the_units_of_y_do_not_matter(unit):
    x, y = data()
    plain, scaled = (average_subsets(*problem(x, y * u, GPrior(25)), singles(6)) for u in (1, unit))
    assert scaled.inclusion == pytest.approx(plain.inclusion, rel=1e-10)
    assert scaled.moments.mean / unit == pytest.approx(plain.moments.mean, rel=1e-10)


def test_normal_prior_evidence_integrates_the_noise_out():
    x, y = data(n=8, p=2)
    mean, covariance = np.array([4.0, 1, 0]), np.diag([9.0, 4, 1]) + 0.5
    subsets, _ = problem(x, y, NormalPrior(mean, covariance))
    own = np.array([0, 2])
    shared = x[:, own] @ covariance[np.ix_(own, own)] @ x[:, own].T

    def height(log_variance):
        total = shared + np.exp(log_variance) * np.eye(8)
        return stats.multivariate_normal(x[:, own] @ mean[own], total).pdf(y)

    expected = np.log(integrate.quad(height, -8, 15, epsabs=0)[0])
    assert subsets.fit(own).log_evidence == pytest.approx(expected, rel=1e-7)


def test_counting_models():
    assert ModelSpace([1] * 3, [0, 0, 0b11]).count(100) == 5
    assert singles(22).count(2**22) == 2**22
    assert singles(23).count(2**22) is None


def test_a_search_agrees_with_enumeration_within_its_own_error():
    x, y = data(n=40, p=9)
    x[:, 9] = x[:, 1]
    space = ModelSpace([1] * 9, [0] * 7 + [0b110, 0], prior="beta-binomial")
    parts = (*problem(x, y, GPrior(40)), space)
    exact, found = average_subsets(*parts), average_subsets(*parts, search=True)
    assert np.all(abs(found.inclusion - exact.inclusion) < 4 * found.search.mcse)
    assert found.search.mcse.max() < 0.015
    for model, chance in list(exact.probabilities.items())[:4]:
        assert found.probabilities[model] == pytest.approx(chance, rel=0.01)
    sds = np.sqrt(exact.moments.covariance.diagonal())
    assert np.all(abs(found.moments.mean - exact.moments.mean) < 0.1 * sds)


def test_chains_that_disagree_give_no_answer():
    """Two sets of four columns each add up to y, and no small step leads from one to the other."""
    rng = np.random.default_rng(2)
    x = np.column_stack([np.ones(60), rng.normal(size=(60, 8))])
    x[:, 8] = x[:, 1:5].sum(axis=1) - x[:, 5:8].sum(axis=1) + 1e-9 * rng.normal(size=60)
    y = x[:, 1:5].sum(axis=1) + 1e-3 * rng.normal(size=60)
    with pytest.raises(NoAnswerError, match="R-hat"):
        average_subsets(*problem(x, y, GPrior(1e12)), singles(8), run=Run(800, 16), search=True)


def test_a_truncated_average_still_predicts_the_exact_mean_and_sd():
    x, y = data()
    subsets, dependence = problem(x, y, GPrior(25))
    few, every = (
        averaged_predictor(subsets, singles(6), average_subsets(subsets, dependence, singles(6), k))
        for k in (3, 64)
    )
    assert few.models == 3
    assert few.share < 0.9
    got, expected = few.predictor.predict(x), every.predictor.predict(x)
    for key in ("mean", "sd", "fit_sd"):
        assert getattr(got, key) == pytest.approx(getattr(expected, key), rel=1e-9)
    best = few.predictor
    without_rest = replace(best, parts=best.parts[:3], noise=best.noise[:3]).predict(x)
    errors = [abs(guess.upper - expected.upper).mean() for guess in (got, without_rest)]
    assert errors[0] < errors[1] / 2


def test_averaged_intervals_cover_under_the_prior():
    """The flat intercept and scale are invariant, so any true values of those will do."""
    rng, covered, trials = np.random.default_rng(5), 0, 400
    x, _ = data(n=11, p=2)
    z = x[:, 1:] - x[:10, 1:].mean(axis=0)
    for _ in range(trials):
        own = z[:, rng.random(2) < 0.5]
        root = np.linalg.cholesky(np.linalg.inv(own[:10].T @ own[:10]))
        y = own @ root @ rng.normal(0, 10**0.5, own.shape[1]) + rng.normal(size=11)
        subsets, dependence = problem(x[:10], y[:10], GPrior(10))
        averaged = average_subsets(subsets, dependence, singles(2))
        new = averaged_predictor(subsets, singles(2), averaged).predictor.predict(x[10:])
        covered += new.lower[0] < y[10] < new.upper[0]
    assert stats.binomtest(covered, trials, 0.95).pvalue > 0.01


@pytest.mark.parametrize("prior", [GPrior(25), RidgePrior(3.0)])
@pytest.mark.parametrize("sigma", [None, 1.3])
@pytest.mark.parametrize("gap", [1, 1e-2, 1e-6, 1e-10])
def test_the_tableau_is_right_wherever_it_answers(prior, sigma, gap):
    x, y = data(p=8)
    x[:, 8] = x[:, 1] - x[:, 2] + gap * x[:, 8]
    rule = Conjugate.of(*problem(x * np.logspace(0, 8, 9), y, prior, sigma))
    columns = [range(1), range(1, 2), range(2, 4), *(range(j, j + 1) for j in range(4, 8))]
    tableau, rng, start, answered = Tableau(rule, columns), np.random.default_rng(0), 0, 0
    for first, second in rng.integers(7, size=(600, 2)).tolist():
        model = start ^ (1 << first | (1 << second) * (second % 2))
        slopes = np.array([j for t in range(7) if model >> t & 1 for j in columns[t]], int)
        quick, exact = tableau.log_evidence(model, start), rule.log_evidence(slopes)
        if quick is not None:
            assert quick == pytest.approx(exact, abs=1e-8)
            answered += 1
        start = model if np.isfinite(exact) else start
    assert answered > (400 if gap >= 1e-2 else 0)


@pytest.mark.parametrize("prior", [GPrior(25), RidgePrior(3.0)])
@pytest.mark.parametrize("sigma", [None, 1.3])
def test_a_search_averages_the_moments_of_the_models_it_drew(prior, sigma):
    x, y = data(p=3)
    found = average_subsets(*problem(x, y, prior, sigma), singles(3), run=Run(400), search=True)
    mean, square = np.zeros(3), np.zeros((3, 3))
    for terms in found.search.drawn.reshape(400, 3):
        _, own, covariance = dense(x, y, np.flatnonzero(terms) + 1, prior, sigma)
        mean[terms] += own / 400
        square[np.ix_(terms, terms)] += (covariance + np.outer(own, own)) / 400
    assert found.moments.mean == pytest.approx([y.mean(), *mean])
    assert found.moments.covariance[1:, 1:] == pytest.approx(square - np.outer(mean, mean))
