"""The exact binomial test and the Clopper-Pearson interval. Counts may be arrays."""

import numpy as np
from numpy.typing import ArrayLike

from bayescli.core._arguments import require_probability
from bayescli.core.arrays import Array
from bayescli.core.conjugate import Binomial
from bayescli.core.distributions import Beta
from bayescli.core.numerics.logs import log_binomial_pmf
from bayescli.core.numerics.tails import log_beta_tail
from bayescli.core.sides import Alternative, direction, tail_area
from bayescli.errors import InputError

_TIE = 1e-12  # log probabilities this close are equal but for rounding


def _log_at_least(k: Array, n: Array, p: float) -> Array:
    inner = log_beta_tail(np.maximum(k, 1), np.maximum(n - k + 1, 1), p, upper=False)
    return np.select([k <= 0, k > n], [0.0, -np.inf], inner)


def _log_at_most(k: Array, n: Array, p: float) -> Array:
    inner = log_beta_tail(np.maximum(k + 1, 1), np.maximum(n - k, 1), p, upper=True)
    return np.select([k >= n, k < 0], [0.0, -np.inf], inner)


def _opposite(k: Array, n: Array, p: float) -> Array:
    """The count nearest the mean, on its other side, that is no more probable than k.

    It is -1 or n + 1 if there is none. Bisection takes 50 steps for 1e15 trials.
    """
    if p == 0.5:
        return n - k
    limit = log_binomial_pmf(k, n, p)
    limit = limit + _TIE * np.maximum(1, -limit)
    low = k < n * p
    likelier = np.where(low, np.ceil(n * p) - 1, np.floor(n * p) + 1)
    rarer = np.where(low, n + 1, -1)
    while (searching := np.abs(rarer - likelier) > 1).any():
        middle = np.where(searching, (rarer + likelier) // 2, k)
        is_rarer = log_binomial_pmf(middle, n, p) <= limit
        rarer = np.where(searching & is_rarer, middle, rarer)
        likelier = np.where(searching & ~is_rarer, middle, likelier)
    return rarer


def binomial_log_p_value(
    successes: ArrayLike,
    trials: ArrayLike,
    null: float = 0.5,
    alternative: Alternative = "two-sided",
) -> Array:
    """The log of the exact p-value. Two-sided, it covers every count that is no more probable."""
    require_probability("null", null)
    data = Binomial(successes, trials)
    if (data.successes % 1).any() or (data.trials % 1).any():
        raise InputError("An exact test needs whole numbers of successes and trials.")
    k, n = np.broadcast_arrays(data.successes, data.trials)
    if side := direction(alternative):
        return _log_at_least(k, n, null) if side > 0 else _log_at_most(k, n, null)
    other = _opposite(k, n, null)
    below = _log_at_most(np.minimum(k, other), n, null)
    above = _log_at_least(np.maximum(k, other), n, null)
    whole = np.abs(k - other) <= 1
    return np.where(whole, 0.0, np.minimum(np.logaddexp(below, above), 0))


def clopper_pearson(
    successes: ArrayLike,
    trials: ArrayLike,
    level: float = 0.95,
    alternative: Alternative = "two-sided",
) -> tuple[Array, Array]:
    """The proportions that no exact one-tailed test rejects. One-sided, an end is 0 or 1."""
    require_probability("level", level)
    data, side = Binomial(successes, trials), direction(alternative)
    k, failures = data.successes, data.failures
    outside = tail_area(1 - level, alternative)
    lower = Beta(np.maximum(k, 1), failures + 1).tail_point(outside, upper=False)
    upper = Beta(k + 1, np.maximum(failures, 1)).tail_point(outside, upper=True)
    return (
        np.where((k == 0) | (side < 0), 0.0, lower),
        np.where((failures == 0) | (side > 0), 1.0, upper),
    )
