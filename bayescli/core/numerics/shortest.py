"""The shortest interval of a distribution whose quantiles are costly and not exact."""

from collections.abc import Callable

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.core.numerics.roots import solve

_SHARES = np.array([1e-7, 0.05, 0.5, 0.95, 1 - 1e-7])  # of the excluded mass, below the interval


def settled(misfit: Array | float, tolerance: float) -> Array:
    """Zero where a misfit is within tolerance, so that `solve` does not chase rounding noise."""
    return np.where(np.abs(misfit) <= tolerance, 0.0, misfit)


@np.errstate(invalid="ignore")
def shortest_interval(
    tail_point: Callable[[Array, bool], Array],
    log_density: Callable[[Array], Array],
    level: float,
) -> tuple[Array, Array]:
    """One interval with `level` of the mass and equal density at its ends, or ending at an edge.

    A coarse search by width comes first, so that a spike with next to no mass cannot attract it.
    """

    def ends(share: Array) -> tuple[Array, Array]:
        return tail_point((1 - level) * share, False), tail_point((1 - level) * (1 - share), True)

    def imbalance(share: Array) -> Array:
        lower, upper = ends(share)
        return settled(np.nan_to_num(np.tanh(log_density(lower) - log_density(upper))), 1e-6)

    widths = [upper - lower for lower, upper in (ends(floats(share)) for share in _SHARES)]
    best = np.argmin(np.nan_to_num(widths, nan=np.inf), axis=0)
    around = (_SHARES[np.clip(best + step, 0, len(_SHARES) - 1)] for step in (-1, 1))
    return ends(solve(imbalance, *around))
