"""The serial check and its repair, against dense matrices and known truths."""

import numpy as np
import pytest
from scipy import linalg, signal, stats

from bayescli.core.checks import serial
from bayescli.core.checks.evidence import Projection, orthonormal
from bayescli.core.checks.serial import SerialErrors, is_sorted, serial_misfit


def _drift(rng, n, rho):
    return signal.lfilter([1], [1, -rho], rng.normal(size=n + 50))[50:]


def _errors(x, y, sds=None):
    return SerialErrors.of_passes(lambda: [(x, Projection.of(x, y).residuals, sds)])


def _step(n):
    return np.column_stack([np.ones(n), np.arange(n) >= n // 2])


@pytest.mark.parametrize("unequal", [False, True])
def test_each_part_is_the_dense_sandwich_with_the_restricted_likelihood(unequal):
    rng, n = np.random.default_rng(1), 40
    x, y = np.column_stack([_step(n), rng.normal(size=n)]), _drift(rng, n, 0.6)
    sds = np.exp(rng.normal(size=n) / 3) if unequal else np.ones(n)
    errors, logs = _errors(x, y, sds if unequal else None), []
    for rho, found in zip(errors.correlations, errors.covariances, strict=True):
        shape = linalg.toeplitz(rho ** np.arange(n)) * np.outer(sds, sds)
        precision = np.linalg.inv(shape)
        information = x.T @ precision @ x
        left = y - x @ np.linalg.solve(information, x.T @ precision @ y)
        square, solver = left @ precision @ left, np.linalg.pinv(x)
        assert found == pytest.approx(square / (n - 3) * solver @ shape @ solver.T, rel=1e-6)
        volumes = np.linalg.slogdet(shape)[1] + np.linalg.slogdet(information)[1]
        logs.append((2 * np.log1p(-(rho**2)) - volumes - (n - 3) * np.log(square)) / 2)
    assert errors.weights == pytest.approx(np.exp(logs) / np.exp(logs).sum(), rel=1e-6)


def test_batches_give_what_the_whole_does():
    x, y = _step(90), _drift(np.random.default_rng(2), 90, 0.9)
    parts = [(x[at : at + 7], y[at : at + 7], None) for at in range(0, 90, 7)]
    streamed, whole = SerialErrors.of_passes(lambda: parts), _errors(x, y)
    assert streamed.covariances == pytest.approx(whole.covariances, rel=1e-6)


def test_the_statistic_has_mean_zero_and_sd_one():
    rng, basis = np.random.default_rng(3), orthonormal(np.vander(np.arange(15.0), 3))
    noise = rng.normal(size=(4000, 15))
    z = [serial._durbin_watson_z(basis, e - basis @ (basis.T @ e)) for e in noise]
    assert (np.mean(z), np.std(z)) == pytest.approx((0, 1), abs=0.04)


@pytest.mark.parametrize(("rho", "effect", "least", "most"), [(0.7, 0, 0, 0.1), (0.7, 3.5, 0.8, 1)])
def test_drift_is_found_and_its_intervals_cover(rho, effect, least, most):
    rng, x, claims = np.random.default_rng(4), _step(84), []
    for _ in range(100):
        y = _drift(rng, 84, rho) + effect * x[:, 1]
        gap = y[42:].mean() - y[:42].mean()
        claims.append(abs(_errors(x, y).combination(np.eye(2)[1], gap).cdf(0) - 0.5) > 0.475)
        assert serial_misfit(Projection.of(x, y), by_chance=0.05)
    assert least <= np.mean(claims) <= most


def test_independent_rows_and_exact_fits_are_left_alone():
    rng, x = np.random.default_rng(5), _step(60)
    assert (
        sum(bool(serial_misfit(Projection.of(x, y))) for y in stats.t(2).rvs((500, 60), rng)) <= 7
    )
    assert serial_misfit(Projection.of(x, 3 + x[:, 1])) is None


def test_sorted_rows_are_known_within_arms_too():
    y = np.r_[np.arange(10.0), 8 + np.arange(10.0)]
    assert (is_sorted(y), is_sorted(y, np.arange(19) == 9), is_sorted(-y[:10])) == (0, 1, 1)
    assert is_sorted(np.arange(30.0) % 10)
