"""A slip in a call raises, and never passes for another choice."""

import numpy as np
import pytest

from bayescli.core.linear import Summary, fit_flat, fit_g, fit_normal, fit_ridge, least_squares
from bayescli.errors import InputError

X = np.column_stack([np.ones(6), np.arange(6)])
Y = np.array([1.0, 3, 2, 5, 4, 7])
SUMMARY = Summary.of(X, Y)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fit_ridge(SUMMARY, hyper="ML2"), "ml2, map2, full, but is 'ML2'"),
        (lambda: fit_ridge(SUMMARY, -1), "lambda_ must"),
        (lambda: fit_ridge(SUMMARY, 0), "lambda_ must"),
        (lambda: fit_ridge(SUMMARY, sigma=np.nan), "sigma must"),
        (lambda: fit_flat(least_squares(SUMMARY), 0), "sigma must"),
        (lambda: fit_g(least_squares(SUMMARY), -0.5), "g must"),
        (lambda: fit_normal(SUMMARY, 0, np.eye(2), -1), "sigma must"),
        (lambda: fit_normal(SUMMARY, 0, [1, 1]), "root 2 rows"),
        (lambda: fit_normal(SUMMARY, [0, 0, 0], np.eye(2)), "one number or 2"),
        (lambda: fit_normal(SUMMARY, np.nan, np.eye(2)), "NaN"),
        (lambda: fit_ridge(SUMMARY, hyper="full").predictor.predict(X, 95), "level must"),
        (lambda: fit_ridge(SUMMARY).predictor.predict(X[:, :1]), "2 columns"),
    ],
)
def test_a_slip_raises(call, message):
    with pytest.raises(InputError, match=message):
        call()
