"""What a model's errors show: spikes, shifts of level, and the noise to come."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, softmax

from bayescli.core.arrays import Array, Indices, Mask, floats

MAD_TO_SD = 1.4826
_SPIKE = 5  # sds, as which any spike counts towards heavy tails, so that an outage blinds no alert
_DISCOUNTS, _DISCOUNT_PRIOR = np.array([1, 0.99, 0.97, 0.93, 0.87]), np.array([4, 1, 1, 1, 1])
_TAILS, _TAIL_PRIOR = np.array([3.5, 5, 10, 1000]), np.array([1, 1, 1, 6])  # Student's freedoms


def _convolved(first: Array, second: Array) -> Array:
    """Along the last axis, and only as far as that."""
    length = 2 * second.shape[-1]
    return np.fft.irfft(np.fft.rfft(first, length) * np.fft.rfft(second, length))[
        ..., : length // 2
    ]


def find_anomalies(errors: Array, response: Array, known: Mask, least_sd: float) -> Mask:
    """A row of the clear spikes and a row of the clear shifts, after Chen and Liu (1993).

    `response` is how the errors follow from a spike of size 1.
    """
    count, errors = int(known.sum()), (errors - np.median(errors[known])) * known
    sizes = np.sort(np.abs(errors[known]))
    # The second estimate holds where most errors are tiny, as when a value seldom moves.
    sd = max(MAD_TO_SD * sizes[count // 2], sizes[int(0.85 * count)] / 1.44, least_sd)
    patterns, threshold = np.stack([response, np.cumsum(response)]), 4.3 + 25 / count
    energy = np.maximum(_convolved(patterns**2, floats(known[::-1]))[:, ::-1], 1)
    allowed, found = np.stack([known, known]), np.zeros(patterns.shape, bool)
    allowed[1, [0, -1]] = False  # at either end, a shift is the same as a spike
    while found.sum() < count // 10:
        sums = _convolved(patterns, errors[::-1])[:, ::-1]
        scores = allowed * np.abs(sums) / np.sqrt(energy) / sd
        kind, step = np.unravel_index(scores.argmax(), scores.shape)
        if scores[kind, step] < threshold:
            break
        size = sums[kind, step] / energy[kind, step]
        errors[step:] -= size * patterns[kind, : len(errors) - step] * known[step:]
        allowed[:, step] = False
        # A sum of many small errors is no anomaly: the smoothing is there to follow those.
        found[kind, step] = abs(size) > 2 * sd
        threshold = max(threshold, abs(size) / sd / 30)  # a vast one disturbs the whole fit
    return found


@dataclass(frozen=True)
class FutureNoise:
    """The `variances` at each phase of a season, relative to the fitted one.

    They rest on `freedom` degrees of freedom, and each step's noise is Student's t with `tail`.
    """

    variances: Array
    freedom: float
    tail: float = _TAILS[-1]


def _by_phase(squares: Array, phase: Indices, period: int) -> Array:
    """Each phase's relative variance, shrunk by as much of their spread as chance explains."""
    counts = np.bincount(phase, minlength=period)
    means = np.bincount(phase, squares, period) / np.maximum(counts, 1)
    scatter = max(float(np.mean((squares / np.maximum(means[phase], 1e-9) - 1) ** 2)), 2)
    chance = scatter / np.maximum(counts, 1e-9)
    real = max(float(np.mean(((means - 1) ** 2 - 1.5 * chance)[counts > 0])), 0)
    return floats(1 + (means - 1) * real / (real + chance))


def _weights(squares: Array, scatter: Array, freedom: Array, prior: Array) -> Array:
    """For rows of Student densities, whose `scatter` is their freedom times their scale squared."""
    logs = gammaln((freedom + 1) / 2) - gammaln(freedom / 2) - np.log(scatter) / 2
    logs = logs - (freedom + 1) / 2 * np.log1p(squares / scatter)
    return floats(softmax(logs.sum(axis=1) + np.log(prior)))


def future_noise(errors: Array, steps: Indices, period: int, spikes: int) -> FutureNoise:
    """The latest variance comes from discounting: West and Harrison (1997), section 10.8."""
    squares = (errors**2 + 1e-300) / np.mean(errors**2 + 1e-300)
    by_phase = _by_phase(squares, steps % period, period)
    squares /= by_phase[steps % period]
    discounts = _DISCOUNTS[:, None]
    lags = discounts ** np.arange(len(squares))
    sums = np.maximum(_convolved(lags, squares), 1e-9) + 2 * lags
    counts = np.cumsum(lags, axis=1) + 2 * lags
    past = discounts * sums[:, :-1], discounts * counts[:, :-1]
    weights = _weights(squares[1:], *past, _DISCOUNT_PRIOR)
    with_spikes = np.append(squares, [_SPIKE**2] * spikes)
    tails = _weights(with_spikes, _TAILS[:, None] - 2, _TAILS[:, None], _TAIL_PRIOR)
    freedom = min(1 / (weights @ (1 / counts[:, -1])), len(steps) - 1)
    return FutureNoise(
        by_phase * (weights @ (sums / counts)[:, -1]), freedom, 1 / (tails @ (1 / _TAILS))
    )
