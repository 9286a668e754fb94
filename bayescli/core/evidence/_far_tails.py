"""A beta tail area over its kernel, which one-sided Bayes factors are made of.

When the data point away from the alternative, the area and the kernel are both minute, and the
difference of their logarithms has no digits left. Their ratio can be integrated directly.
"""

import numpy as np
from numpy.typing import ArrayLike

from bayescli.core.arrays import Array, floats
from bayescli.core.numerics.logs import log_beta_kernel
from bayescli.core.numerics.tails import log_beta_far_ratio, log_beta_tail, replaced_where

FAR = -30.0  # a smaller log area is a far tail


def log_tail_ratio(a: ArrayLike, b: ArrayLike, x: ArrayLike, y: ArrayLike) -> Array:
    """log[P(X < x) / (x^a y^b / B(a, b))] for X ~ beta(a, b), with y = 1 - x and both above 0."""
    log_area = np.where(
        floats(x) < 0.5, log_beta_tail(a, b, x, upper=False), log_beta_tail(b, a, y, upper=True)
    )
    plain = log_area - log_beta_kernel(a, b, x, y)
    return replaced_where(plain, log_area < FAR, log_beta_far_ratio, a, b, x, y)
