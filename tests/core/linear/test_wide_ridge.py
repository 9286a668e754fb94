"""Ridge on more columns than rows never forms a square matrix, unless one is asked for."""

import tracemalloc

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from bayescli.core.linear import Summary, _maps, fit_ridge
from bayescli.core.linear.diagnostics import diagnose
from bayescli.core.linear.fit import BLOCK_CELLS


@pytest.fixture(params=["dense", "sparse"], autouse=True)
def maps(request, monkeypatch):
    monkeypatch.setattr(_maps, "MOST_DENSE", 0 if request.param == "sparse" else 1000)


def wide(rows, slopes):
    rng = np.random.default_rng(0)
    return np.column_stack([np.ones(rows), rng.normal(3, 2, (rows, slopes))]), rng.normal(size=rows)


@pytest.mark.parametrize("intercept", [True, False])
def test_everything_matches_the_normal_equations(intercept):
    x, y = wide(6, 15)
    x = x if intercept else x[:, 1:]
    fit = fit_ridge(Summary.of(x, y, intercept), 0.7, sigma=2)
    covariance = 4 * np.linalg.inv(x.T @ x + 0.7 * np.diag(x.var(axis=0, ddof=1)))
    assert_allclose(fit.marginals.mean, covariance @ x.T @ y / 4, rtol=1e-9)
    assert_allclose(fit.marginals.sd**2, covariance.diagonal(), rtol=1e-9)
    assert_allclose(fit.covariance, covariance, rtol=1e-8)
    assert_allclose(diagnose(fit, x, y).leverage, np.diag(x @ covariance @ x.T) / 4, rtol=1e-9)
    new = x**2 / x[:, :1]
    assert_allclose(fit.predictor.predict(new).fit_sd ** 2, np.diag(new @ covariance @ new.T))


def test_a_column_so_large_that_the_rows_settle_its_coefficient():
    x, y = wide(5, 9)
    x[:, 3] *= 1e14
    fit = fit_ridge(Summary.of(x, y), 1e-3, standardize=False, sigma=1)
    with mpmath.workdps(80):
        exact = mpmath.matrix(x)
        covariance = (exact.T * exact + mpmath.diag([0] + [1e-3] * 9)) ** -1
        sds = [float(mpmath.sqrt(covariance[j, j])) for j in range(10)]
    assert_allclose(fit.marginals.sd, sds, rtol=1e-9)


def test_one_row_leaves_the_slopes_at_their_prior():
    fit = fit_ridge(Summary.of(*wide(1, 4)), 4, standardize=False, sigma=3)
    assert_allclose(fit.marginals.sd[1:], 1.5)


def test_the_marginals_take_less_memory_than_a_square_matrix():
    x, y = wide(10, 2500)
    tracemalloc.start()
    sds = fit_ridge(Summary.of(x, y), 10).marginals.sd
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.isfinite(sds).all()
    assert peak < 8 * 2500**2


@pytest.mark.parametrize("sigma", [None, 0.5])
def test_quantiles_of_many_mixtures_have_the_right_areas(sigma):
    x, y = wide(8, 200)
    x[:, 7] = 4
    fit = fit_ridge(Summary.of(x, y), hyper="full", sigma=sigma)
    assert fit.scales.size > BLOCK_CELLS
    marginals, varied = fit.marginals, np.arange(201) != 7
    kernel = stats.norm() if sigma else stats.t(7)
    for area in (1e-6, 0.025, 0.5):
        for sign, upper in ((1, False), (-1, True)):
            points = marginals.tail_point(area, upper)
            z = (points - fit.reported.means).T[varied] / fit.scales[varied]
            assert_allclose(kernel.cdf(sign * z) @ fit.weights, area, rtol=1e-8)
            assert points[7] == 0
