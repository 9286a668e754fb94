"""Averages over a normal distribution, by Gauss-Hermite quadrature."""

from collections.abc import Callable, Mapping
from functools import cache

import numpy as np

from bayescli.core.arrays import Array, floats


@cache
def normal_rule(count: int) -> tuple[Array, Array]:
    """Nodes for a standard normal, with weights that add up to 1."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(count)
    return nodes, floats(weights / weights.sum())


def normal_average(
    f: Callable[..., Array],
    if_wide: Callable[..., Array],
    counts: Mapping[float, int],
    width: Array,
    *arguments: Array,
) -> Array:
    """E[f(Z, *arguments)] for each element, with as few nodes as its `width` allows.

    `counts` maps ascending widths to the nodes that serve up to them. Past the last,
    `if_wide(*arguments)` gives the average. Both functions get each argument as a column.
    """
    result, left = np.empty(width.shape), np.ones(width.shape, bool)
    for reach, count in counts.items():
        within, (nodes, weights) = left & (width <= reach), normal_rule(count)
        result[within] = f(nodes, *(each[within][:, None] for each in arguments)) @ weights
        left &= ~within
    result[left] = if_wide(*(each[left][:, None] for each in arguments))
    return result
