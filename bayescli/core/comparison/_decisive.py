"""Whether one beta quantity exceeds another with a given probability, for many pairs at once."""

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, Mask, floats
from bayescli.core.numerics.logs import log_beta_kernel

LEAST_SHAPE = 0.5  # the fixed rule below is made for shapes from here up

_STEPS = np.linspace(-3.2, 3.2, 65)[:, None]
_NODES, _WEIGHTS = 2 * np.sinh(_STEPS), np.cosh(_STEPS)


def _by_series(shapes: Array) -> Array:
    """An Edgeworth series for the difference in log odds, whose cumulants are polygammas."""
    signs = floats([1, -1, -1, 1])
    inverse = 1 / np.maximum(shapes - 0.5, 0.25)
    squares = inverse * inverse
    variance = inverse.sum(axis=0)
    z = -np.log(inverse[0] * inverse[3] / (inverse[1] * inverse[2])) / np.sqrt(variance)
    skew = -(signs @ squares) / variance**1.5
    kurtosis = 2 * (squares * inverse).sum(axis=0) / variance**2
    z2 = z * z
    terms = (
        skew * (z2 - 1) / 6 - z * (kurtosis * (z2 - 3) + skew**2 * (z2 * (z2 - 10) + 15) / 3) / 24
    )
    return floats(special.ndtr(z) + terms * np.exp(-z2 / 2) / np.sqrt(2 * np.pi))


def _by_quadrature(shapes: Array) -> Array:
    """The trapezoid rule over the log odds of the narrower of the two."""
    swapped = (1 / shapes[:2]).sum(axis=0) < (1 / shapes[2:]).sum(axis=0)
    a, b, c, d = np.where(swapped, shapes[[2, 3, 0, 1]], shapes)
    u = np.log(c / d) + np.sqrt(1 / c + 1 / d) * _NODES
    weights = _WEIGHTS * np.exp(log_beta_kernel(c, d, special.expit(u), special.expit(-u)))
    outer = special.betainc(np.where(u > 0, b, a), np.where(u > 0, a, b), special.expit(-np.abs(u)))
    above = (weights * np.where(u > 0, outer, 1 - outer)).sum(axis=0) / weights.sum(axis=0)
    return floats(np.where(swapped, 1 - above, above))


def exceeds(shapes: Array, threshold: float) -> Mask:
    """Whether P(beta(a, b) > beta(c, d)) >= threshold, for `shapes` with the rows a, b, c and d.

    The quick series decides, except where its error could reach the threshold.
    """
    chances, least = _by_series(shapes), shapes.min(axis=0)
    doubtful = (np.abs(chances - threshold) < 0.1 * least**-1.5) & (least < 1000)
    if doubtful.any():
        chances[doubtful] = _by_quadrature(shapes[:, doubtful])
    return chances >= threshold - 1e-9  # small counts give fractions that can equal it exactly
