"""What arithmetic can do to each element of an array, and the derivatives of that."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.numerics.logs import LOG_2PI

_ROUNDING = 4 * float(np.finfo(float).eps)


class Operation(NamedTuple):
    """A function, and for each argument its step of the chain rule; None where it is flat.

    A step takes the gradient `g` with respect to the result, the result `r`, and the arguments.
    """

    function: Callable[..., Any]
    steps: tuple[Callable[..., Any] | None, ...]


def _of(function: Callable[..., Any], *steps: Callable[..., Any] | None) -> Operation:
    return Operation(function, steps)


def _comparison(holds: np.ufunc) -> Operation:
    return _of(lambda a, b: np.where(np.isnan(a) | np.isnan(b), np.nan, holds(a, b)), None, None)


def _choose(test: Array, yes: Array, no: Array) -> Array:
    return np.where(test == 0, no, np.where(np.isnan(test), np.nan, yes))


def _log_logistic(x: Array) -> Array:
    """Several times as quick as `special.log_expit`."""
    return floats(np.minimum(x, 0) - np.log1p(np.exp(-np.abs(x))))


def _times_log(count: Array, logarithm: Array) -> Array:
    """0 · log(0) is 0, but the logarithm of a negative number stays undefined."""
    return np.where((count == 0) & (logarithm == -np.inf), 0.0, count * logarithm)


def _cancelled(a: Array, b: Array) -> Array:
    """a + b, or 0 where only rounding is left of it, as of w + (1 - w) - 1."""
    total = a + b
    return np.where(np.abs(total) < _ROUNDING * np.abs(a), 0.0, total)


def _top_exponent(a: Array, m: Array, b: Array, n: Array) -> Array:
    """The greater exponent of a·exp(m) and b·exp(n), where the factor is not 0."""
    return np.where(a == 0, n, np.where(b == 0, m, np.maximum(m, n)))


def _times_exp(factor: Array, exponent: Array) -> Array:
    return np.where(factor == 0, 0.0, factor * np.exp(exponent))


def _log_split(limit: Array, factor: Array, exponent: Array) -> Array:
    """log(limit + factor · exp(exponent)). A sum that is 0 but for rounding is 0."""
    share = _times_exp(factor, exponent) / limit
    share = np.where(np.abs(share + 1) < 1000 * _ROUNDING, -1.0, share)
    logs = np.where(limit == 1, np.log1p(share), np.log(limit + limit * share))
    return np.where(limit == 0, np.log(factor) + exponent, logs)


COMPARISONS = {
    "<": _comparison(np.less),
    "<=": _comparison(np.less_equal),
    ">": _comparison(np.greater),
    ">=": _comparison(np.greater_equal),
    "==": _comparison(np.equal),
    "!=": _comparison(np.not_equal),
}
OPERATIONS = COMPARISONS | {
    "+": _of(np.add, lambda g, r, a, b: g, lambda g, r, a, b: g),
    "-": _of(np.subtract, lambda g, r, a, b: g, lambda g, r, a, b: -g),
    "*": _of(np.multiply, lambda g, r, a, b: g * b, lambda g, r, a, b: g * a),
    "/": _of(np.divide, lambda g, r, a, b: g / b, lambda g, r, a, b: g * r / -b),
    "^": _of(
        np.power,
        lambda g, r, a, b: g * np.where(b == 0, 0.0, b * a ** (b - 1)),
        lambda g, r, a, b: g * special.xlogy(r, a),
    ),
    "negative": _of(np.negative, lambda g, r, x: -g),
    "log": _of(np.log, lambda g, r, x: g / x),
    "log2": _of(np.log2, lambda g, r, x: g / x / np.log(2)),
    "log10": _of(np.log10, lambda g, r, x: g / x / np.log(10)),
    "log1p": _of(np.log1p, lambda g, r, x: g / (1 + x)),
    "sqrt": _of(np.sqrt, lambda g, r, x: g / (2 * r)),
    "exp": _of(np.exp, lambda g, r, x: g * r),
    "abs": _of(np.abs, lambda g, r, x: g * np.sign(x)),
    "sin": _of(np.sin, lambda g, r, x: g * np.cos(x)),
    "cos": _of(np.cos, lambda g, r, x: -g * np.sin(x)),
    "logistic": _of(special.expit, lambda g, r, x: g * r * (1 - r)),
    "logit": _of(special.logit, lambda g, r, x: g / (x * (1 - x))),
    "phi": _of(special.ndtr, lambda g, r, x: g * np.exp(-(x * x + LOG_2PI) / 2)),
    "min": _of(np.minimum, lambda g, r, a, b: g * (a <= b), lambda g, r, a, b: g * (a > b)),
    "max": _of(np.maximum, lambda g, r, a, b: g * (a >= b), lambda g, r, a, b: g * (a < b)),
    "if": _of(
        _choose,
        None,
        lambda g, r, test, a, b: np.where(test != 0, g, 0.0),
        lambda g, r, test, a, b: np.where(test == 0, g, 0.0),
    ),
    # Users cannot type the rest, which log densities are made of.
    "square": _of(np.square, lambda g, r, x: 2 * g * x),
    "floor": _of(np.floor, None),
    "step": _of(lambda x: floats(x > 0), None),
    "expm1": _of(np.expm1, lambda g, r, x: g * (r + 1)),
    "cancel": _of(_cancelled, lambda g, r, a, b: g, lambda g, r, a, b: g),
    # Only a unit to count in, on which no result depends.
    "top_exponent": _of(_top_exponent, None, None, None, None),
    "times_exp": _of(
        _times_exp, lambda g, r, a, m: _times_exp(g * (a != 0), m), lambda g, r, a, m: g * r
    ),
    "log_split": _of(
        _log_split,
        lambda g, r, limit, a, m: _times_exp(g * (limit != 0), -r),
        lambda g, r, limit, a, m: _times_exp(g * (a != 0), m - r),
        lambda g, r, limit, a, m: _times_exp(g * a, m - r),
    ),
    "times_log": _of(_times_log, lambda g, r, a, b: g * b, lambda g, r, a, b: g * a),
    "log_logistic": _of(_log_logistic, lambda g, r, x: -g * np.expm1(r)),
    "log_phi": _of(special.log_ndtr, lambda g, r, x: g * np.exp(-(x * x + LOG_2PI) / 2 - r)),
    "log_gamma": _of(special.gammaln, lambda g, r, x: g * special.digamma(x)),
    "log_beta": _of(
        special.betaln,
        lambda g, r, a, b: g * (special.digamma(a) - special.digamma(a + b)),
        lambda g, r, a, b: g * (special.digamma(b) - special.digamma(a + b)),
    ),
    "log_add": _of(
        np.logaddexp,
        lambda g, r, a, b: g * np.exp(a - r),
        lambda g, r, a, b: g * np.exp(b - r),
    ),
}
