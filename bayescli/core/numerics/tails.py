"""Beta and gamma tail areas and quantiles: SciPy's, mended where they underflow or go wrong."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayescli.core.arrays import Array, Mask, floats
from bayescli.core.numerics.logs import log, log_beta_kernel, log_gamma_kernel, log_sum
from bayescli.core.numerics.roots import solve

FAR = -30.0  # a smaller log area is a far tail
_NEAR_UNDERFLOW = 1e-200


def _replaced(
    values: ArrayLike, wrong: Mask, replacement: Callable[..., Array], *args: ArrayLike
) -> Array:
    """Replace the `wrong` values by `replacement` of the arguments at those places."""
    result = np.array(values, dtype=float)
    if wrong.any():
        result[wrong] = replacement(
            *(np.broadcast_to(floats(arg), result.shape)[wrong] for arg in args)
        )
    return result


@cache
def _laguerre_rule() -> tuple[Array, Array]:
    nodes, weights = np.polynomial.laguerre.laggauss(32)
    return nodes[:, None], (np.log(weights) + nodes)[:, None]


def _log_decay(slope: Array, log_fall: Callable[[Array], Array]) -> Array:
    """log ∫ exp(log_fall(s)) ds over s > 0, for a tail that starts to fall as exp(-slope · s)."""
    nodes, log_weights = _laguerre_rule()
    return log_sum(log_weights + log_fall(nodes / slope), axis=0) - log(slope)


@np.errstate(all="ignore")
def _log_beta_far_ratio(a: Array, b: Array, x: Array, y: Array) -> Array:
    """log P(X < x) less `log_beta_kernel`, far below the mean; integrated in log odds."""

    def log_fall(s: Array) -> Array:
        near_zero = -a * s - (a + b) * np.log1p(x * np.expm1(-s))
        near_one = b * s - (a + b) * np.log1p(y * np.expm1(s))
        return np.where(x < 0.5, near_zero, near_one)

    return _log_decay(y * a - x * b, log_fall)


def _log_beta_far_tail(a: Array, b: Array, x: Array, y: Array) -> Array:
    return log_beta_kernel(a, b, x, y) + _log_beta_far_ratio(a, b, x, y)


@np.errstate(all="ignore")
def _symmetric_beta_cdf(a: Array, x: Array) -> Array:
    return floats(special.stdtr(2 * a, (x - 0.5) * np.sqrt(2 * a / (x * (1 - x)))))


def _beta_tail_and_log(
    a: ArrayLike, b: ArrayLike, x: ArrayLike, upper: bool
) -> tuple[Array, Array]:
    a, b, x = np.broadcast_arrays(floats(a), floats(b), np.clip(floats(x), 0, 1))
    area = (special.betaincc if upper else special.betainc)(a, b, x)
    # SciPy keeps only three digits for beta(1e12, 1e12). Equal shapes are a Student t.
    area = _replaced(area, (a == b) & (a > 1e6), _symmetric_beta_cdf, a, 1 - x if upper else x)
    far = (area < _NEAR_UNDERFLOW) & (x > 0) & (x < 1)
    mirrored = (b, a, 1 - x, x) if upper else (a, b, x, 1 - x)
    logs = _replaced(log(area), far, _log_beta_far_tail, *mirrored)
    return _replaced(area, far, np.exp, logs), logs


def beta_tail(a: ArrayLike, b: ArrayLike, x: ArrayLike, upper: bool) -> Array:
    """P(X < x), or P(X > x) if `upper`, for X ~ beta(a, b)."""
    return _beta_tail_and_log(a, b, x, upper)[0]


def log_beta_tail(a: ArrayLike, b: ArrayLike, x: ArrayLike, upper: bool) -> Array:
    """The logarithm of `beta_tail`, finite however small the area."""
    return _beta_tail_and_log(a, b, x, upper)[1]


def log_tail_ratio(a: ArrayLike, b: ArrayLike, x: ArrayLike, y: ArrayLike) -> Array:
    """log[P(X < x) / (x^a y^b / B(a, b))] for X ~ beta(a, b), with y = 1 - x and both above 0.

    One-sided Bayes factors are made of it. Far out, the area and the kernel are both minute, and
    the difference of their logarithms has no digits left, so the ratio is integrated directly.
    """
    log_area = np.where(
        floats(x) < 0.5, log_beta_tail(a, b, x, upper=False), log_beta_tail(b, a, y, upper=True)
    )
    plain = log_area - log_beta_kernel(a, b, x, y)
    return _replaced(plain, log_area < FAR, _log_beta_far_ratio, a, b, x, y)


@np.errstate(all="ignore")
def _log_t_far_tail(df: Array, t: Array) -> Array:
    """A t tail is half of a beta tail. Past 1e100, where t² overflows, it is a pure power."""
    near = np.minimum(np.abs(t), 1e100)
    beta_area = _log_beta_far_tail(df / 2, floats(0.5), df / (df + near**2), 1 / (1 + df / near**2))
    return floats(beta_area - np.log(2) - df * np.log(np.abs(t) / near))


def log_t_tail(df: ArrayLike, t: ArrayLike, upper: bool) -> Array:
    """log P(T < t), or log P(T > t) if `upper`, for Student's T."""
    area = special.stdtr(df, -floats(t) if upper else t)
    return _replaced(log(area), (area < _NEAR_UNDERFLOW) & np.isfinite(t), _log_t_far_tail, df, t)


@np.errstate(all="ignore")
def _log_gamma_far_tail(shape: Array, x: Array) -> Array:
    """The log area beyond x, on its far side from the mean; integrated in log x."""
    away = np.sign(x - shape)
    decay = _log_decay(np.abs(x - shape), lambda s: shape * away * s - x * np.expm1(away * s))
    return log_gamma_kernel(shape, x) + decay


@np.errstate(all="ignore")
def log_gamma_tail(shape: ArrayLike, x: ArrayLike, upper: bool) -> Array:
    """log P(X < x), or log P(X > x) if `upper`, for X ~ gamma(shape, 1)."""
    shape, x = np.broadcast_arrays(floats(shape), np.maximum(x, 0.0))
    area = (special.gammaincc if upper else special.gammainc)(shape, x)
    inside = (x > 0) & (x < np.inf)
    # SciPy cuts its series short below the mean of a large shape: 68% off at 1e9, 6 sd down.
    cut_short = inside & (shape > 1e4) & (x < shape - 4 * np.sqrt(shape))
    far = (inside & (area < _NEAR_UNDERFLOW)) | cut_short
    logs = _replaced(np.log(area), far, _log_gamma_far_tail, shape, x)
    return np.where(cut_short & upper, np.log1p(-np.exp(logs)), logs)


@np.errstate(all="ignore")
def checked_quantile(
    guess: ArrayLike,
    area: ArrayLike,
    upper: bool,
    log_tail: Callable[..., Array],
    support: tuple[float, float],
    *shapes: ArrayLike,
) -> Array:
    """Keep each guess whose tail has the right area, and solve for the rest.

    SciPy's inverses are quick but sometimes NaN or far off, as for beta(1000, 1e15).
    `log_tail` takes the shapes, a point and `upper`.
    """

    def search(log_area: Array, *subset: Array) -> Array:
        sign = -1 if upper else 1
        return solve(lambda x: sign * (log_tail(*subset, x, upper) - log_area), *support)

    area, (start, end) = floats(area), support[::-1] if upper else support
    guess = np.where(area <= 0, start, np.where(area >= 1, end, guess))
    right = np.abs(log_tail(*shapes, guess, upper) - np.log(area)) < 1e-10
    return _replaced(guess, ~right & (area > 0) & (area < 1), search, np.log(area), *shapes)
