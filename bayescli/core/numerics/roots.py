"""Bracketed roots and peaks, for many one-dimensional problems at once."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from bayescli.core.arrays import Array, floats
from bayescli.errors import NoAnswerError

_EPSILON = float(np.finfo(float).eps)
_INTERPOLATED_STEPS = 40
_HALVINGS = 66  # enough to single out one of the 2^64 floats


def _middle_float(a: Array, b: Array) -> Array:
    """The float with as many floats on either side, so that any bracket closes in 64 steps."""
    ranks = [np.sign(x).astype(np.int64) * np.abs(x, out=...).view(np.int64) for x in (a, b)]
    middle = (ranks[0] >> 1) + (ranks[1] >> 1) + (ranks[0] & ranks[1] & 1)
    return floats(np.sign(middle) * np.abs(middle, out=...).view(np.float64))


def _interpolated(a: Array, b: Array, c: Array, fa: Array, fb: Array, fc: Array) -> Array:
    """Chandrupatla's inverse quadratic step from the newest point `a`; NaN where it is unsafe."""
    xi, phi = (a - b) / (c - b), (fa - fb) / (fc - fb)
    safe = (phi**2 < xi) & ((1 - phi) ** 2 < 1 - xi)
    t = fa / (fb - fa) * fc / (fb - fc) + (c - a) / (b - a) * fa / (fc - fa) * fb / (fc - fb)
    least = np.minimum(_EPSILON * np.abs(a / (b - a)), 0.5)
    x = a + np.clip(t, least, 1 - least) * (b - a)
    return np.where(safe & (x != a) & (x != b), x, np.nan)


@np.errstate(all="ignore")
def solve(
    f: Callable[[Array], Array], lower: ArrayLike, upper: ArrayLike, near_zero: float = 0.0
) -> Array:
    """Find where the increasing function `f` crosses zero, elementwise and to the last digit.

    The bounds may be infinite. Where `f` does not change sign, the nearer bound is returned.
    For an `f` with rounding noise, `near_zero` ends the search where |f| is that small.
    """
    a, b, fa, fb = np.broadcast_arrays(
        floats(lower), floats(upper), f(floats(lower)), f(floats(upper))
    )
    a, b = np.where(fb <= 0, b, a), np.where(fa >= 0, a, b)
    a = np.where(fa >= 0, b, a)
    c, fc = a, fa
    for step in range(_INTERPOLATED_STEPS + _HALVINGS):
        middle = _middle_float(a, b)
        done = (middle == a) | (middle == b) | (np.abs(fa) <= near_zero)
        if done.all():
            break
        x = middle
        if step < _INTERPOLATED_STEPS:
            if step < 8 or step % 2:
                x = np.where(np.isfinite(b - a), a + (b - a) / 2, middle)
            guess = _interpolated(a, b, c, fa, fb, fc)
            x = np.where(np.isfinite(guess), guess, x)
        x = np.where(done, a, x)
        fx = np.where(done, fa, f(x))
        if np.isnan(fx).any():
            raise NoAnswerError("A search met a value beyond float range. Rescale the input.")
        same_side = (fx > 0) == (fa > 0)
        c, fc = np.where(same_side, a, b), np.where(same_side, fa, fb)
        b, fb = np.where(same_side, b, a), np.where(same_side, fb, fa)
        a, fa = x, fx
    return np.where((np.abs(fa) <= np.abs(fb)) | np.isinf(a), a, b)


@np.errstate(all="ignore")
def peak(
    f: Callable[[Array], Array],
    lower: ArrayLike,
    upper: ArrayLike,
    points: int = 33,
    noise: float = 0.0,
) -> Array:
    """Find the highest point of `f` between finite bounds, by zooming in on a grid.

    `f` gets an array with one more axis, in front, than the bounds have. A costly `f` does with
    fewer `points`. Zooming ends at second differences as small as rounding, or as `noise`.
    """
    low, high = np.broadcast_arrays(floats(lower), floats(upper))
    found = np.full(low.shape, np.nan)
    for _ in range(12):
        grid = np.linspace(low, high, points)
        values = f(grid)
        best = np.argmax(values, axis=0)[None]
        around = np.clip(np.concatenate([best - 1, best, best + 1]), 0, len(grid) - 1)
        low, top, high = np.take_along_axis(grid, around, axis=0)
        left, middle, right = np.take_along_axis(values, around, axis=0)
        # Zooming further would only compare rounding errors; a parabola gives the last digits.
        bend = 2 * middle - left - right
        slight = noise or 1e-8 * np.abs(middle).clip(0.1, 100)
        flat = (low < top) & (top < high) & (bend > 0) & (bend < slight)
        vertex = top + (high - low) / 4 * (right - left) / bend
        found = np.where(np.isnan(found) & flat, vertex, found)
        if not np.isnan(found).any():
            break
    return np.where(np.isnan(found), top, found)


def highest_peak(f: Callable[[Array], Array], scan: Array) -> float:
    """The top of the highest peak of a costly `f` that shows among the points `scan`."""
    top = int(np.clip(np.argmax(f(scan)), 1, len(scan) - 2))
    return float(peak(f, scan[top - 1], scan[top + 1], points=9, noise=1e-5))
