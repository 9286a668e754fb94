"""The filter, the evidence and the paths, against statsmodels and dense Gaussian algebra."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from scipy.special import logsumexp, softmax
from statsmodels.tsa.holtwinters import ExponentialSmoothing

from bayescli.core.series.averaging import TEMPERING, ModelAverage, averages
from bayescli.core.series.fitting import fit
from bayescli.core.series.forecast import forecast
from bayescli.core.series.models import BoxCox, SmoothingModels
from bayescli.core.series.residuals import FutureNoise, find_anomalies, future_noise
from bayescli.core.series.smoothing import SHIFT_VARIANCE, InnovationsFilter, Rates

COUNT, AHEAD = 30, 6
rng = np.random.default_rng(1)
CONTROL = rng.uniform(5, 9, (COUNT + AHEAD, 1))
VALUES = (
    40 + rng.normal(size=COUNT).cumsum() + np.resize([3, 0, -1, -2], COUNT) + CONTROL[:COUNT, 0]
)
NONE = np.zeros(COUNT, bool)
SCALES = [BoxCox.of(VALUES, power, 0) for power in (1, 0.5, 0)]
MODELS = SmoothingModels(VALUES, [4], CONTROL, SCALES, np.ones(COUNT), NONE, NONE)


def dense(models, point, scale, length):
    """The covariance of the scaled series, in variances of the noise, from the equations."""
    rates = models.rates(point[None])
    alpha, beta, phi, rho, kappa, [gamma] = (getattr(rates, name)[0] for name in vars(rates))
    lags = np.subtract.outer(np.arange(length), np.arange(length))
    past = np.maximum(lags, 1)
    damped = np.cumsum(phi ** np.arange(length))
    later = (
        alpha + beta * phi * damped[past - 1] + kappa * rho ** (past - 1) + gamma * (past % 4 == 0)
    )
    shocks = np.where(lags > 0, later, lags == 0)
    first = np.column_stack([np.ones(length), damped, rho ** np.arange(length)])
    angles = np.outer(np.arange(length), [np.pi / 2, np.pi])
    design = np.hstack(
        [first, np.cos(angles), np.sin(angles), models.scaled_controls[scale, :length]]
    )
    shifts = lags[:, :COUNT][:, models.shifts] >= 0
    noise = np.append(models.variances, np.ones(AHEAD))[:length]
    priors = models.prior_variances(point[None], rates)[0]
    return (
        shocks * noise @ shocks.T + design * priors @ design.T + SHIFT_VARIANCE * shifts @ shifts.T
    )


def test_the_errors_are_those_of_holt_and_winters():
    alpha, beta, phi, gamma = 0.4, 0.1, 0.9, 0.2
    start = {"initial_level": 45, "initial_trend": 0.5, "initial_seasonal": np.zeros(4)}
    peer = ExponentialSmoothing(
        VALUES, "add", True, "add", seasonal_periods=4, initialization_method="known", **start
    ).fit(alpha, beta / alpha, gamma, phi, optimized=False)
    rates = Rates(*np.array([[alpha], [beta], [phi], [0], [0]]), np.array([[gamma]]))
    run = InnovationsFilter(rates, [4], np.array([[45], [phi * 0.5], [0]]))
    assert run.errors(VALUES[:, None], np.ones(COUNT), ~NONE, NONE).ravel() == approx(peer.resid)


@pytest.mark.parametrize("broken", [False, True], ids=["whole", "gaps, a shift and uneven noise"])
def test_the_evidence_is_a_dense_gaussian_likelihood(broken):
    models, steps = MODELS, np.arange(COUNT)
    points = np.random.default_rng(2).normal(0.4, 0.8, (8, models.dimensions))
    if broken:
        values = np.where(np.isin(steps, [0, 7, 8, 29]), np.nan, VALUES)
        models = replace(models, values=values, spikes=steps == 12, shifts=steps == 20)
        models, points[:, 6] = replace(models, variances=1 + steps / 9), -3  # fixed seasons
    known, expected = models.known, np.empty((len(points), 3))
    for model, place in np.ndindex(expected.shape):
        covariance = dense(models, points[model], place, COUNT)[np.ix_(known, known)]
        scaled, nudged = (SCALES[place].forward(VALUES[known] + by) for by in (0, 1e-6))
        expected[model, place] = (
            np.log((nudged - scaled) / 1e-6).sum()
            - np.linalg.slogdet(covariance)[1] / 2
            - (known.sum() - 1) / 2 * np.log(scaled @ np.linalg.solve(covariance, scaled))
        )
    assert models.solve(points).log_evidence == approx(expected, abs=1e-3)


def test_the_paths_of_one_model_are_its_student_predictive(monkeypatch):
    monkeypatch.setattr("bayescli.core.series.forecast._PATHS", 100_000)
    models, point = replace(MODELS, scales=SCALES[:1]), np.full(MODELS.dimensions, 0.6)
    covariance, scaled = dense(models, point, 0, COUNT + AHEAD), SCALES[0].forward(VALUES)
    past, across = covariance[:COUNT, :COUNT], covariance[COUNT:, :COUNT]
    mean = SCALES[0].inverse(across @ np.linalg.solve(past, scaled))
    spread = covariance[COUNT:, COUNT:] - across @ np.linalg.solve(past, across.T)
    spread *= SCALES[0].unit ** 2 * scaled @ np.linalg.solve(past, scaled) / (COUNT - 1)
    truth = stats.t(COUNT - 1, mean, np.sqrt(np.diag(spread)))

    one = ModelAverage(models.solve(point[None]), np.ones((1, 1)))
    noise = FutureNoise(np.ones(1), COUNT - 1)
    fitted = replace(fit(VALUES, [4], AHEAD, CONTROL), models=models, average=one, noise=noise)
    bounds = {"above": (truth.ppf(0.9), True), "below": (truth.ppf(0.02), False)}
    future = forecast(fitted, AHEAD, np.random.default_rng(0), bounds=bounds)
    for ours, share in ((future.lower, 0.025), (future.median, 0.5), (future.upper, 0.975)):
        assert truth.cdf(ours) == approx(share, abs=0.002)
    assert future.chances["above"] == approx(0.1, abs=0.003)
    assert future.chances["below"] == approx(0.02, abs=0.001)
    total = stats.t(COUNT - 1, mean.sum(), np.sqrt(spread.sum()))
    assert total.cdf(np.quantile(future.totals, [0.1, 0.9])) == approx([0.1, 0.9], abs=0.003)


def test_adapted_weights_agree_with_many_draws_from_the_prior():
    *_, average = averages(MODELS)
    points = np.random.default_rng(3).normal(size=(6000, MODELS.dimensions))
    logs = TEMPERING * MODELS.solve(points).log_evidence + np.log([1, 2, 1])
    weights, alpha = softmax(logsumexp(logs, axis=1)), MODELS.rates(points).alpha
    sd = np.sqrt(np.cov(alpha, aweights=weights))
    ours = average.weights.sum(axis=1) @ MODELS.rates(average.solved.points).alpha
    assert ours == approx(weights @ alpha, abs=0.6 * sd)
    assert average.weights.sum(axis=0) == approx(softmax(logsumexp(logs, axis=0)), abs=0.06)


def test_a_long_history_does_not_keep_its_first_good_model():
    """A line, two seasons and noise with a memory, where a wandering level fits nearly as well."""
    steps, noise = np.arange(1185), np.random.default_rng(4).normal(0, 6, 1186)
    truth = 200 + steps / 20 + 30 * np.sin(steps * 2 * np.pi / 365.25) + 20 * (steps % 7 < 5)
    fitted = fit((truth + noise[1:] + 0.6 * noise[:-1])[:1095], [7, 365.25], 90)
    future = forecast(fitted, 90, np.random.default_rng(0))
    assert np.abs(future.median - truth[1095:]).mean() < 3
    assert 1 / np.sum(fitted.average.weights.sum(axis=1) ** 2) > 4


def test_a_spike_is_told_from_a_shift():
    steps, alpha = np.arange(120), 0.3
    response = np.append(1, -alpha * (1 - alpha) ** steps[:-1])
    series = 12.0 * (steps == 30) + 9 * (steps >= 80)
    errors = np.convolve(series, response)[:120] + np.random.default_rng(5).normal(size=120)
    found = find_anomalies(errors, response, steps >= 0, 0)
    assert np.argwhere(found).tolist() == [[0, 30], [1, 80]]


def test_the_noise_to_come_follows_the_season_the_recent_past_and_the_tails():
    steps, generator = np.arange(1400), np.random.default_rng(6)
    normal = generator.normal(size=1400)
    plain = future_noise(normal, steps, 7, 0)
    assert (plain.variances == approx(1, abs=0.1), plain.tail > 100) == (True, True)
    weekly = future_noise(normal * np.where(steps % 7, 1, 3), steps, 7, 0).variances
    assert weekly[0] / weekly[1:].mean() == approx(9, rel=0.3)
    lately = np.where(steps < 1300, 1, 3)
    assert future_noise(normal * lately, steps, 1, 0).variances * np.mean(lately**2) == approx(
        9, rel=0.4
    )
    assert future_noise(generator.standard_t(5, 1400), steps, 1, 0).tail == approx(5, abs=1)
