"""The sampler and leave-one-out, against integration on a grid in two dimensions."""

import numpy as np
import pytest
from scipy import special, stats

from bayescli.core.glm import GlmData, IndependentPrior, fit_laplace, sample_posterior
from bayescli.core.glm._counts import mid_cdf
from bayescli.core.glm.families import FAMILIES
from bayescli.core.glm.rows import laplace_checks, sampled_checks
from bayescli.core.sampling import Run


def predictive(family, eta, size):
    size = 1 if size is None else size
    if family == "poisson":
        return stats.poisson(size * np.exp(eta))
    return stats.binom(size, special.ndtr(eta) if family == "probit" else special.expit(eta))


def on_grid(family, x, y, size, reach, steps):
    """Points, their posterior weights under N(0, 2²) priors, and each row's distribution there."""
    points = np.reshape(np.meshgrid(*[np.linspace(-reach, reach, steps)] * 2), (2, -1)).T
    rows = predictive(family, points @ x.T, size)
    return points, special.softmax(rows.logpmf(y).sum(axis=1) - (points**2).sum(axis=1) / 8), rows


def fitted(family, x, y, size=None):
    return fit_laplace(GlmData.of(family, x, y, size), IndependentPrior(2, 2, standardize=False))


@pytest.mark.parametrize(
    ("family", "y"),
    [("logistic", [0, 0, 0, 1, 1]), ("probit", [1, 1, 1, 1, 1]), ("poisson", [0, 0, 0, 0, 2])],
)
def test_draws_match_a_skewed_posterior(family, y):
    x = np.column_stack([np.ones(5), [-4, -2, 0, 1, 2]])
    points, weights, _ = on_grid(family, x, y, None, 10, 301)
    mean = weights @ points
    fit = fitted(family, x, y)
    chains = sample_posterior(fit, Run(8000)).chains
    errors = chains.convergence.mcse
    assert np.any(abs(fit.mean - mean) > 10 * errors)
    assert np.all(abs(chains.pooled.mean(axis=0) - mean) < 4 * errors)
    sd = np.sqrt(weights @ (points - mean) ** 2)
    assert chains.pooled.std(axis=0) == pytest.approx(sd, rel=0.05)
    for area in (0.025, 0.975):
        below = weights @ (points < np.quantile(chains.pooled, area, axis=0))
        assert below == pytest.approx([area] * 2, abs=0.012)


def test_reruns_are_identical_and_draws_nearly_independent(simulate):
    fit = fit_laplace(GlmData.of("logistic", *simulate("logistic", 200, 7)))
    first, again, other = (sample_posterior(fit, Run(seed=seed)) for seed in (1, 1, 2))
    assert np.array_equal(first.chains.values, again.chains.values)
    assert not np.array_equal(first.chains.values, other.chains.values)
    assert min(first.chains.convergence.ess_min, other.chains.convergence.ess_min) > 2000
    assert first.divergences == 0


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("grouped", [False, True])
def test_leave_one_out_matches_the_grid(simulate, family, grouped):
    x, y, size = simulate(family, 60, 1, grouped)
    x[:, 1] -= 2
    fit = fitted(family, x, y, size)
    points = fit.mean + np.reshape(np.mgrid[-7:7:41j, -7:7:41j], (2, -1)).T @ fit.factor.T
    rows = predictive(family, points @ x.T, size)
    logs = rows.logpmf(y)
    heights = logs.sum(axis=1) - (points**2).sum(axis=1) / 8
    without = special.softmax(heights[:, None] - logs, axis=0)
    density = np.log((without * np.exp(logs)).sum(axis=0))
    pit = (without * (rows.cdf(y) - rows.pmf(y) / 2)).sum(axis=0)
    working = sample_posterior(fit, Run(2000)).working
    for [checks] in (laplace_checks(fit), sampled_checks(fit, working)):
        assert checks.log_density == pytest.approx(density, abs=0.12)
        assert checks.log_density.sum() == pytest.approx(density.sum(), abs=0.25)
        assert checks.loo_pit == pytest.approx(pit, abs=0.02)
        assert checks.fitted + checks.residual == pytest.approx(y)
        assert not checks.doubtful.any()


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("sd", [0.05, 0.4, 3.0])
def test_the_predictive_cdf_for_narrow_and_wide_posteriors(family, sd):
    y, size = np.array([0.0, 12, 40]), np.full(3, 40)
    etas = np.linspace(-8, 8, 4001)
    rows = predictive(family, -0.5 + sd * etas[:, None], size)
    expected = special.softmax(-(etas**2) / 2) @ (rows.cdf(y) - rows.pmf(y) / 2)
    ours = mid_cdf(FAMILIES[family](y, size * 1.0), np.full(3, -0.5), np.full(3, sd))
    assert ours == pytest.approx(expected, abs=1e-3)
