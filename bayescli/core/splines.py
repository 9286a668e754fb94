"""Cubic B-splines, laid out as by R's `bs`."""

import numpy as np
from numpy.typing import ArrayLike

from bayescli.core.arrays import Array, floats
from bayescli.core.numerics.order_statistics import OrderStatistics

_DEGREE = 3


def quantile_knots(values: ArrayLike, df: int, counts: Array | None = None) -> Array:
    """The range of the values, and between its ends df - 3 knots at even quantiles.

    Each value occurs `counts` times.
    """
    knots = OrderStatistics.of(values, counts).quantile(np.linspace(0, 1, df - 1))
    inner = knots[1:-1]
    free = inner[(inner > knots[0]) & (inner < knots[-1])]
    if len(free):
        # A knot on a boundary would make a column of zeros, so R moves it in by an eighth.
        inner[inner == knots[0]] += (free[0] - knots[0]) / 8
        inner[inner == knots[-1]] -= (knots[-1] - free[-1]) / 8
    return knots


def spline_basis(x: ArrayLike, knots: ArrayLike) -> Array:
    """A row of len(knots) + 1 splines for each x. The first spline is left to the intercept.

    `knots` ascend, and include both boundaries. Beyond those, the end pieces carry on as cubics.
    """
    x, knots = floats(x), floats(knots)
    padded = np.pad(knots, _DEGREE, "edge")
    first = np.searchsorted(padded, knots[0], "right") - 1
    last = np.searchsorted(padded, knots[-1], "left") - 1
    span = np.clip(np.searchsorted(padded, x, "right") - 1, first, last)
    # De Boor's recurrence, on the only four splines that are not zero in each span.
    splines = [np.ones_like(x)]
    for degree in range(1, _DEGREE + 1):
        raised = [np.zeros_like(x)]
        for place, spline in enumerate(splines):
            left, right = padded[span + place + 1 - degree], padded[span + place + 1]
            share = spline / (right - left)
            raised[-1] += (right - x) * share
            raised.append((x - left) * share)
        splines = raised
    basis = np.zeros((len(x), len(knots) + 2), order="F")
    for place, spline in enumerate(splines):
        basis[np.arange(len(x)), span - _DEGREE + place] = spline
    return basis[:, 1:]
