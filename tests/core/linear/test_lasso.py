import numpy as np
import pytest
from scipy import special, stats
from sklearn.linear_model import Lasso

from bayescli.core.linear import Summary
from bayescli.core.linear.lasso import fit_lasso, sparse_estimate
from bayescli.core.models.families.base import Outcomes
from bayescli.core.models.families.gaussian import Gaussian
from bayescli.core.models.sample import Inputs
from bayescli.core.sampling import Run, diagnose
from bayescli.errors import InputError, NoAnswerError


def rows_of(count, slopes, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(3, 2, (count, slopes)) + rng.normal(size=(count, 1))
    return x, 4 + 0.6 * x[:, 0] + rng.normal(size=count)


def summary_of(x, y):
    return Summary.of(np.column_stack([np.ones(len(y)), x]), y)


def assert_matches(fit, points, log_posterior, transform=lambda values: values):
    weights = special.softmax(log_posterior)
    chains = transform(fit.chains.values[..., 1:3])
    mean, draws = weights @ points, chains.reshape(-1, 2)
    assert np.all(abs(draws.mean(axis=0) - mean) < 4 * diagnose(chains).mcse)
    assert draws.std(axis=0) == pytest.approx(np.sqrt(weights @ (points - mean) ** 2), rel=0.05)


def grid(first, second):
    return np.reshape(np.meshgrid(first, second), (2, -1)).T


@pytest.mark.parametrize("standardize", [True, False])
def test_two_slopes_match_integration(standardize):
    x, y = rows_of(10, 2)
    points = grid(*[np.linspace(-2, 2, 401)] * 2)
    squares = ((y - y.mean() - points @ (x - x.mean(axis=0)).T) ** 2).sum(axis=1)
    size = abs(points) @ (x.std(axis=0, ddof=1) if standardize else np.ones(2))
    fit = fit_lasso(summary_of(x, y), Run(8000), lambda_=4, sigma=1.5, standardize=standardize)
    assert_matches(fit, points, -squares / 4.5 - 4 * size / 1.5)


def test_a_slope_and_sigma_match_integration():
    x, y = rows_of(15, 1)
    points = grid(np.linspace(-1, 2, 401), np.linspace(0.2, 5, 401))
    slope, sigma = points.T
    squares = ((y - y.mean() - points[:, :1] * (x - x.mean()).T) ** 2).sum(axis=1)
    prior = -3 * abs(slope) * x.std(ddof=1) / sigma - 2 * np.log(sigma)
    fit = fit_lasso(summary_of(x, y), Run(8000), lambda_=3)
    assert_matches(fit, points, prior - 14 * np.log(sigma) - squares / sigma**2 / 2)


def test_a_slope_and_lambda_match_integration():
    x, y = rows_of(15, 1)
    points = grid(np.linspace(-1, 2, 601), np.linspace(-12, 6, 401))
    slope, strength = points[:, 0], np.exp(points[:, 1])
    squares = ((y - y.mean() - points[:, :1] * (x - x.mean()).T) ** 2).sum(axis=1)
    prior = 2 * np.log(strength / (1 + strength)) - strength * abs(slope) * x.std(ddof=1)
    fit = fit_lasso(summary_of(x, y), Run(8000), sigma=1)
    # Lambda itself has no finite mean, so its logarithm is compared.
    assert_matches(
        fit, points, prior - squares / 2, lambda v: np.dstack([v[..., 0], np.log(v[..., 1])])
    )


@pytest.mark.parametrize(("count", "slopes"), [(40, 6), (12, 30)])
def test_map_equals_scikit_learn_with_exact_zeros(count, slopes):
    x, y = rows_of(count, slopes)
    fit = fit_lasso(summary_of(x, y), Run(400), lambda_=3)
    sds = x.std(axis=0, ddof=1)
    theirs = Lasso(3 * fit.sigma / count, tol=1e-14, max_iter=10**6).fit(x / sds, y)
    assert 0 < np.count_nonzero(theirs.coef_) < slopes
    assert fit.map == pytest.approx([theirs.intercept_, *theirs.coef_ / sds], rel=1e-8, abs=0)


@pytest.mark.parametrize("penalty", [1e-6, 0.5, 20, 1e9])
def test_the_sparse_estimate_is_optimal_for_repeated_and_empty_columns(penalty):
    x, y = rows_of(8, 12)
    x = np.column_stack([x, x[:, 0], np.zeros(8)])
    slopes = sparse_estimate(x, y, penalty)
    pull = (y - x @ slopes) @ x / penalty
    assert abs(pull).max() < 1 + 1e-6
    assert pull[slopes != 0] == pytest.approx(np.sign(slopes[slopes != 0]), abs=1e-6)


def test_a_tiny_lambda_gives_least_squares_and_its_leave_one_out():
    x, y = rows_of(40, 2)
    matrix = np.column_stack([np.ones(40), x])
    fit = fit_lasso(Summary.of(matrix, y), Run(), lambda_=1e-9, sigma=1)
    hat = matrix @ np.linalg.pinv(matrix)
    left_out = stats.norm(0, (1 - np.diag(hat)) ** -0.5)
    errors = (y - hat @ y) / (1 - np.diag(hat))
    rows = Inputs(matrix, np.zeros(40)), Outcomes(Gaussian(), y)
    [checks] = fit.row_checks(*rows, 40)
    assert fit.map == pytest.approx(np.linalg.lstsq(matrix, y)[0], rel=1e-8)
    assert checks.leverage == pytest.approx(np.diag(hat), rel=0.1)
    assert checks.log_density == pytest.approx(left_out.logpdf(errors), abs=0.06)
    assert checks.loo_pit == pytest.approx(left_out.cdf(errors), abs=0.02)


def test_posteriors_that_do_not_exist_are_refused():
    x, _ = rows_of(10, 2)
    with pytest.raises(NoAnswerError, match="fits these rows exactly"):
        fit_lasso(summary_of(x, x @ [1, 2]), Run())
    with pytest.raises(NoAnswerError, match="never varies"):
        fit_lasso(summary_of(x, np.full(10, 0.1)), Run(), lambda_=1)
    with pytest.raises(InputError, match="has none"):
        fit_lasso(summary_of(x[:, :0], x[:, 0]), Run())
