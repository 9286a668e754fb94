"""The sampler and leave-one-out, against integration on a grid in two dimensions."""

import numpy as np
import pytest
from scipy import special, stats

from bayescli.core.models.engines import sampled
from bayescli.core.models.engines.laplace import mid_cdf
from bayescli.core.models.engines.laplace_check import LaplaceCheck
from bayescli.core.models.families import FAMILIES
from bayescli.core.models.families.base import Outcomes
from bayescli.core.models.priors import IndependentPrior
from bayescli.core.sampling import Run
from tests.core.laplace.models import NAMES, fit_laplace, model_of, simulate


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
    return fit_laplace(model_of(family, x, y, size), IndependentPrior(2, 2, standardize=False))


@pytest.mark.parametrize(
    ("family", "y"),
    [("logistic", [0, 0, 0, 1, 1]), ("probit", [1, 1, 1, 1, 1]), ("poisson", [0, 0, 0, 0, 2])],
)
def test_draws_match_a_skewed_posterior(family, y):
    x = np.column_stack([np.ones(5), [-4, -2, 0, 1, 2]])
    points, weights, _ = on_grid(family, x, y, None, 10, 301)
    mean = weights @ points
    fit = fitted(family, x, y)
    chains = sampled.fit(fit.model, Run(8000)).chains
    errors = chains.convergence.mcse
    assert np.any(abs(fit.marginals.mean - mean) > 10 * errors)
    assert np.all(abs(chains.pooled.mean(axis=0) - mean) < 4 * errors)
    sd = np.sqrt(weights @ (points - mean) ** 2)
    assert chains.pooled.std(axis=0) == pytest.approx(sd, rel=0.05)
    for area in (0.025, 0.975):
        below = weights @ (points < np.quantile(chains.pooled, area, axis=0))
        assert below == pytest.approx([area] * 2, abs=0.012)


def test_many_rows_are_sampled_through_the_influential_ones():
    x, y, _ = simulate("logistic", 2500, 1)
    rare = np.isin(np.arange(2500), np.flatnonzero(y == 0)[:4])
    fit = fit_laplace(model_of("logistic", np.c_[x, rare], y))
    correction = LaplaceCheck(fit).corrected(0.95, "eti", 1)
    whole = sampled.fit(fit.model, Run()).chains.pooled
    assert list(correction.ends) == ["x2"]
    for area in (0.025, 0.5, 0.975):
        below = (correction.corrected.chains.pooled < np.quantile(whole, area, axis=0)).mean(axis=0)
        assert below == pytest.approx([area] * 3, abs=0.1 * (area * (1 - area)) ** 0.5)


def test_reruns_are_identical_and_draws_nearly_independent():
    fit = fit_laplace(model_of("logistic", *simulate("logistic", 200, 7)))
    first, again, other = (sampled.fit(fit.model, Run(seed=seed)) for seed in (1, 1, 2))
    assert np.array_equal(first.chains.values, again.chains.values)
    assert not np.array_equal(first.chains.values, other.chains.values)
    assert min(first.chains.convergence.ess_min, other.chains.convergence.ess_min) > 2000
    assert first.divergences == 0


@pytest.mark.parametrize("family", NAMES)
@pytest.mark.parametrize("grouped", [False, True])
def test_leave_one_out_matches_the_grid(family, grouped):
    x, y, size = simulate(family, 60, 1, grouped)
    x[:, 1] -= 2
    fit = fitted(family, x, y, size)
    points = (
        fit.marginals.mean
        + np.reshape(np.mgrid[-7:7:41j, -7:7:41j], (2, -1)).T @ fit.reported_root.T
    )
    rows = predictive(family, points @ x.T, size)
    logs = rows.logpmf(y)
    heights = logs.sum(axis=1) - (points**2).sum(axis=1) / 8
    without = special.softmax(heights[:, None] - logs, axis=0)
    density = np.log((without * np.exp(logs)).sum(axis=0))
    pit = (without * (rows.cdf(y) - rows.pmf(y) / 2)).sum(axis=0)
    for posterior in (fit, sampled.fit(fit.model, Run(2000))):
        [checks] = posterior.row_checks(fit.model.inputs, fit.model.outcomes, 60)
        assert checks.log_density == pytest.approx(density, abs=0.12)
        assert checks.log_density.sum() == pytest.approx(density.sum(), abs=0.25)
        assert checks.loo_pit == pytest.approx(pit, abs=0.02)
        assert checks.fitted + checks.residual == pytest.approx(y)
        assert not checks.doubtful.any()


@pytest.mark.parametrize("family", NAMES)
@pytest.mark.parametrize("sd", [0.05, 0.4, 3.0])
def test_the_predictive_cdf_for_narrow_and_wide_posteriors(family, sd):
    y, size = np.array([0.0, 12, 40]), np.full(3, 40)
    etas = np.linspace(-8, 8, 4001)
    rows = predictive(family, -0.5 + sd * etas[:, None], size)
    expected = special.softmax(-(etas**2) / 2) @ (rows.cdf(y) - rows.pmf(y) / 2)
    ours = mid_cdf(Outcomes(FAMILIES[family], y, size * 1.0), np.full(3, -0.5), np.full(3, sd))
    assert ours == pytest.approx(expected, abs=1e-3)
