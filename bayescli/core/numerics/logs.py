"""Logarithms that keep their digits where the textbook formula cancels."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayescli.core.arrays import Array, floats

LOG_2, LOG_2PI = math.log(2), math.log(2 * math.pi)
_STIRLING_SERIES = (-691 / 360360, 1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12)


def log(x: ArrayLike) -> Array:
    """The natural logarithm, with log(0) = -inf and no warning."""
    with np.errstate(divide="ignore"):
        return floats(np.log(x))


def log_sum(logs: ArrayLike, axis: int = -1) -> Array:
    """log(sum(exp(logs))), without the per-call cost of `scipy.special.logsumexp`."""
    logs = floats(logs)
    peak = logs.max(axis=axis, keepdims=True)
    peak = np.where(np.isfinite(peak), peak, 0.0)
    with np.errstate(over="ignore"):
        return floats(log(np.exp(logs - peak).sum(axis=axis)) + np.squeeze(peak, axis))


@np.errstate(all="ignore")
def stirling_error(a: ArrayLike) -> Array:
    """log Γ(a) - [(a - 1/2) log a - a + log(2π)/2], the small part of a log-gamma."""
    a = floats(a)
    direct = special.gammaln(a) - (a - 0.5) * np.log(a) + a - LOG_2PI / 2
    return np.where(a < 15, direct, np.polyval(_STIRLING_SERIES, 1 / a**2) / a)


@np.errstate(all="ignore")
def deviance(count: ArrayLike, excess: ArrayLike, log_expected: ArrayLike) -> Array:
    """count · log(count / expected) + expected - count, where expected = count + excess.

    Both forms of `expected` are taken, since each loses digits where the other keeps them.
    """
    count, excess = floats(count), floats(excess)
    t = excess / count
    ratio = t / (2 + t)
    square = ratio**2
    odd_terms = 1 / 3 + square * (1 / 5 + square * (1 / 7 + square / 9))
    series = excess * ratio - 2 * count * ratio * square * odd_terms
    log_ratio = np.where(np.abs(t) < 0.5, np.log1p(t), floats(log_expected) - np.log(count))
    direct = excess - np.where(count > 0, count * log_ratio, 0.0)
    return np.where(np.abs(t) < 0.03, series, direct)


@np.errstate(all="ignore")
def log_gamma_kernel(shape: ArrayLike, x: ArrayLike) -> Array:
    """log[x^shape e^-x / Γ(shape)]."""
    shape, x = floats(shape), floats(x)
    constant = (np.log(shape) - LOG_2PI) / 2 - stirling_error(shape)
    return floats(constant - deviance(shape, x - shape, np.log(x)))


@np.errstate(all="ignore")
def log_beta_kernel(a: ArrayLike, b: ArrayLike, x: ArrayLike, y: ArrayLike) -> Array:
    """log[x^a y^b / B(a, b)], where y = 1 - x is given so that it can be tiny."""
    a, b, x, y = floats(a), floats(b), floats(x), floats(y)
    n = a + b
    excess = x * b - y * a
    constant = (np.log(a / n * b) - LOG_2PI) / 2
    constant = constant + stirling_error(n) - stirling_error(a) - stirling_error(b)
    misfit = deviance(a, excess, np.log(n) + np.log(x)) + deviance(b, -excess, np.log(n * y))
    return floats(constant - misfit)


@np.errstate(all="ignore")
def log_binomial_pmf(successes: ArrayLike, trials: ArrayLike, p: ArrayLike) -> Array:
    """log P(successes | trials, p), accurate at any number of trials."""
    k, n, p = floats(successes), floats(trials), floats(p)
    inner = log_beta_kernel(k, n - k, p, 1 - p) + np.log(n / k / (n - k))
    edge = special.xlogy(k, p) + special.xlog1py(n - k, -p)
    return np.where((k == 0) | (k == n), edge, inner)


@np.errstate(all="ignore")
def log_poisson_pmf(events: ArrayLike, expected: ArrayLike) -> Array:
    """log P(events | expected), accurate at any count."""
    k, expected = floats(events), floats(expected)
    inner = log_gamma_kernel(k, expected) - np.log(k)
    return np.where((k == 0) | np.isinf(expected), -expected, inner)


@np.errstate(all="ignore")
def log_rising(a: ArrayLike, k: ArrayLike) -> Array:
    """log[Γ(a + k) / Γ(a)], without subtracting two huge log-gammas."""
    a, k = floats(a), floats(k)
    leading = (a - 0.5) * np.log1p(k / a) + k * (np.log(a + k) - 1)
    return floats(leading + stirling_error(a + k) - stirling_error(a))


def log_cosh(z: Array) -> Array:
    """log cosh(z), with all its digits near 0 and past overflow."""
    size = np.abs(z)
    small = np.minimum(size, 20)
    return floats(np.log1p(2 * np.sinh(small / 2) ** 2) + (size - small))
