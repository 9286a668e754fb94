"""Each fit against its dense textbook equations."""

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, optimize, stats

from bayescli.core.linear import (
    Summary,
    fit_flat,
    fit_g,
    fit_normal,
    fit_ridge,
    least_squares,
)
from bayescli.core.linear.diagnostics import diagnose
from bayescli.errors import NoAnswerError


def problem(n=14, slopes=3, seed=0):
    rng = np.random.default_rng(seed)
    x = np.column_stack([np.ones(n), rng.normal(2, 1, (n, slopes)) * np.arange(1, slopes + 1)])
    return x, x[:, :3] @ [1, 2, -1] + rng.normal(size=n)


def dense(x, y, precision, sigma=None, flat=1):
    """Mean, covariance, log evidence up to a constant, df and σ, for β ~ N(0, σ² precision⁻¹)."""
    total = x.T @ x + precision
    mean, df = np.linalg.solve(total, x.T @ y), len(y) - flat
    left = y @ y - mean @ total @ mean
    volume = np.linalg.slogdet(precision[flat:, flat:])[1] - np.linalg.slogdet(total)[1]
    misfit = left / sigma**2 if sigma else df * np.log(left)
    variance = sigma**2 if sigma else left / (df - 2)
    return mean, variance * np.linalg.inv(total), (volume - misfit) / 2, df, np.sqrt(left / df)


def ridge_precision(x, lambda_, standardize=True):
    return lambda_ * np.diag([0, *(x[:, 1:].var(axis=0, ddof=1) ** standardize)])


def log_bf(x, y, precision, sigma=None):
    return dense(x, y, precision, sigma)[2] - dense(x[:, :1], y, np.zeros((1, 1)), sigma)[2]


def assert_posterior(fit, mean, covariance):
    assert_allclose(fit.marginals.mean, mean, rtol=1e-8)
    assert_allclose(fit.marginals.sd, np.sqrt(np.diag(covariance)), rtol=1e-8)
    assert_allclose(fit.covariance, covariance, rtol=1e-7)


def averaged(log_weight, moments, low, high):
    """The log integral, mean and covariance over a hyperparameter."""
    top = max(map(log_weight, np.linspace(low, high, 50)))

    def parts(t):
        mean, covariance = moments(t)
        second = covariance + np.outer(mean, mean)
        return np.exp(log_weight(t) - top) * np.concatenate([[1], mean, second.ravel()])

    total, *sums = integrate.quad_vec(parts, low, high, epsrel=1e-11, points=[-3, 0, 3])[0]
    width = len(moments(0)[0])
    mean, second = np.array(sums[:width]) / total, np.reshape(sums[width:], (width, -1)) / total
    return np.log(total) + top, mean, second - np.outer(mean, mean)


@pytest.mark.parametrize("sigma", [None, 1.5])
@pytest.mark.parametrize(("slopes", "standardize"), [(3, True), (3, False), (30, True)])
def test_ridge(slopes, standardize, sigma):
    x, y = problem(slopes=slopes)
    fit = fit_ridge(Summary.of(x, y), 2.5, standardize=standardize, sigma=sigma)
    precision = ridge_precision(x, 2.5, standardize)
    assert_posterior(fit, *dense(x, y, precision, sigma)[:2])
    assert fit.log_bf10 == pytest.approx(log_bf(x, y, precision, sigma), rel=1e-9)


def test_ridge_without_an_intercept():
    x, y = problem()
    fit = fit_ridge(Summary.of(x[:, 1:], y, has_intercept=False), 2.5)
    assert_posterior(fit, *dense(x[:, 1:], y, ridge_precision(x, 2.5)[1:, 1:], flat=0)[:2])


def test_ridge_on_raw_columns_of_very_different_size():
    x, y = problem(slopes=4)
    x *= [1, 1e-3, 1e14, 1, 1e7]
    with mpmath.workdps(80):
        exact = mpmath.matrix(x)
        total = exact.T * exact + mpmath.diag([0, 1, 1, 1, 1])
        mean = mpmath.lu_solve(total, exact.T * mpmath.matrix(y))
    fit = fit_ridge(Summary.of(x, y), 1, standardize=False)
    assert_allclose(fit.marginals.mean, [float(value) for value in mean], rtol=1e-9)


@pytest.mark.parametrize("sigma", [None, 1.5])
@pytest.mark.parametrize("hyper", ["ml2", "map2"])
def test_lambda_is_at_the_peak(hyper, sigma):
    x, y = problem()

    def depth(t):
        prior = stats.halfcauchy.logpdf(np.exp(-t / 2)) - t / 2 if hyper == "map2" else 0
        return -log_bf(x, y, ridge_precision(x, np.exp(t)), sigma) - prior

    best = np.exp(optimize.minimize_scalar(depth, (-3, 0), tol=1e-10).x)
    assert fit_ridge(Summary.of(x, y), hyper=hyper, sigma=sigma).lambda_ == pytest.approx(
        best, 1e-5
    )


def test_lambda_integrated_out():
    x, y = problem()

    def log_weight(t):
        prior = stats.halfcauchy.logpdf(np.exp(-t / 2)) - t / 2 - np.log(2)
        return log_bf(x, y, ridge_precision(x, np.exp(t))) + prior

    def moments(t):
        return dense(x, y, ridge_precision(x, np.exp(t)))[:2]

    log_total, mean, covariance = averaged(log_weight, moments, -30, 60)
    fit = fit_ridge(Summary.of(x, y), hyper="full")
    assert_posterior(fit, mean, covariance)
    assert fit.log_bf10 == pytest.approx(log_total, rel=1e-9)
    half = integrate.quad(lambda t: np.exp(log_weight(t) - log_total), -30, np.log(fit.lambda_))
    assert half[0] == pytest.approx(0.5, rel=1e-7)


def test_evidence_without_a_peak_does_not_claim_certainty():
    x = np.column_stack([np.ones(8), np.arange(8)])
    fit = fit_ridge(Summary.of(x, [1, 3, 2, 0, 0, 2, 3, 1]))
    assert fit.averaged_instead
    assert fit.marginals.sd[1] > 0.05


@pytest.mark.parametrize("sigma", [None, 1.5])
def test_g_prior(sigma):
    x, y = problem()
    centred = x - x.mean(axis=0)
    precision = centred.T @ centred / 7
    fit = fit_g(least_squares(Summary.of(x, y)), 7, sigma)
    assert_posterior(fit, *dense(x, y, precision, sigma)[:2])
    assert fit.log_bf10 == pytest.approx(log_bf(x, y, precision, sigma), rel=1e-9)


def normal_posterior(x, y, mean, root, sigma):
    precision = np.linalg.inv(root @ root.T)
    covariance = np.linalg.inv(precision + x.T @ x / sigma**2)
    marginal = stats.multivariate_normal(
        x @ mean, x @ root @ root.T @ x.T + sigma**2 * np.eye(len(y))
    )
    return covariance @ (precision @ mean + x.T @ y / sigma**2), covariance, marginal.logpdf(y)


@pytest.mark.parametrize("slopes", [3, 20])
def test_normal_prior_with_known_noise(slopes):
    x, y = problem(slopes=slopes)
    mean, root = np.linspace(-1, 1, slopes + 1), np.tri(slopes + 1) + np.eye(slopes + 1)
    *moments, evidence = normal_posterior(x, y, mean, root, 1.5)
    fit = fit_normal(Summary.of(x, y), mean, root, 1.5)
    assert_posterior(fit, *moments)
    assert fit.log_evidence == pytest.approx(evidence, rel=1e-9)


def test_normal_prior_with_unknown_noise():
    x, y = problem()
    mean, root = np.ones(4), np.tri(4)

    def at(t):
        return normal_posterior(x, y, mean, root, np.exp(t / 2))

    _, *moments = averaged(lambda t: at(t)[2], lambda t: at(t)[:2], -6, 12)
    assert_posterior(fit_normal(Summary.of(x, y), mean, root), *moments)
    with pytest.raises(NoAnswerError, match="improper"):
        fit_normal(Summary.of(x[:4], y[:4]), mean, root)


REFITS = {
    "flat": lambda summary: fit_flat(least_squares(summary)),
    "known noise": lambda summary: fit_flat(least_squares(summary), 2.0),
    "ridge": lambda summary: fit_ridge(summary, 3, standardize=False),
    "full": lambda summary: fit_ridge(summary, hyper="full", standardize=False),
    "normal": lambda summary: fit_normal(summary, 0, 3 * np.eye(4)),
}


@pytest.mark.parametrize("outlier", [0, 300])
@pytest.mark.parametrize("name", REFITS)
def test_leave_one_out_equals_refitting(name, outlier):
    x, y = problem()
    y[0] += outlier
    checks = diagnose(REFITS[name](Summary.of(x, y)), x, y)
    for row in (0, 5):
        rest = REFITS[name](Summary.of(np.delete(x, row, 0), np.delete(y, row))).predictor
        [location], [scale] = rest.project(x[[row]])
        parts = stats.t(rest.df, location, np.hypot(scale, rest.noise))
        assert checks.loo_pit[row] == pytest.approx(rest.weights @ parts.cdf(y[row]), rel=1e-6)
        if row or not outlier or name in ("flat", "ridge"):
            density = rest.weights @ np.exp(parts.logpdf(y[row]))
            assert np.exp(checks.log_density[row]) == pytest.approx(density, rel=1e-6, abs=0)


def test_an_outlier_under_a_vague_normal_prior_is_judged_as_under_a_flat_one():
    x, y = problem()
    y[0] += 300
    vague = diagnose(fit_normal(Summary.of(x, y), 0, 1e7 * np.eye(4)), x, y)
    assert_allclose(
        vague.log_density, diagnose(REFITS["flat"](Summary.of(x, y)), x, y).log_density, rtol=1e-7
    )


@pytest.mark.parametrize("name", ["flat", "g", "ridge", "normal"])
def test_intervals_cover_under_the_prior(name):
    rng, x, covered = np.random.default_rng(1), problem(10)[0], []
    centred = x[:, 1:] - x[:, 1:].mean(axis=0)
    root = np.linalg.cholesky(np.linalg.inv(centred.T @ centred)) if name == "g" else np.eye(3)
    fit = {
        "flat": REFITS["flat"],
        "g": lambda summary: fit_g(least_squares(summary), 1),
        "ridge": lambda summary: fit_ridge(summary, 1, standardize=False),
        "normal": lambda summary: fit_normal(summary, 0, np.eye(4), 1.0),
    }[name]
    for _ in range(400):
        truth = np.append(rng.normal(), root @ rng.normal(size=3))
        lower, upper = fit(Summary.of(x, x @ truth + rng.normal(size=10))).marginals.interval()
        covered.append((lower < truth) & (truth < upper))
    assert np.mean(covered) == pytest.approx(0.95, abs=0.02)


@pytest.mark.parametrize("gap", [1, 1e-7])
def test_batches_do_not_change_the_factor(gap):
    x, y = problem(30_000, 40)
    x[:, 5] = x[:, 4] + gap * x[:, 5]
    parts = [(x[rows], y[rows]) for rows in (slice(7), slice(7, 15_000), slice(15_000, None))]
    stepwise = Summary.empty(Summary.of(x[:1], y[:1]).basis)
    for part in parts:
        stepwise = stepwise.including(*part)
    assert stepwise.squared == (gap == 1)
    expected = np.linalg.lstsq(x, y)[0]
    solution = least_squares(stepwise)
    assert (abs(solution.reported - expected) < 1e-5 * solution.unit_errors).all()
