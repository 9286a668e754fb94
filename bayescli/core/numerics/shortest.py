"""The shortest interval among draws, or from quantiles that are costly and not exact."""

from collections.abc import Callable

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.core.numerics.roots import solve

_SHARES = np.array([1e-7, 0.05, 0.5, 0.95, 1 - 1e-7])  # of the excluded mass, below the interval
_NARROWEST = 1e-3  # the ends of an interval with less mass differ too little in density


def settled(misfit: Array | float, tolerance: float) -> Array:
    """Zero where a misfit is within tolerance, so that `solve` does not chase rounding noise."""
    return np.where(np.abs(misfit) <= tolerance, 0.0, misfit)


def _areas_outside(share: Array, searched: float, level: float) -> tuple[Array, Array]:
    """The tail areas of an interval inside a wider one, which has `share` of its tails below.

    It is in the middle of that one, or against the same edge.
    """
    place = np.select([share <= _SHARES[0], share >= _SHARES[-1]], [0.0, 1.0], 0.5)
    outside, between = 1 - searched, searched - level
    return outside * share + between * place, outside * (1 - share) + between * (1 - place)


@np.errstate(invalid="ignore")
def shortest_interval(
    tail_point: Callable[[Array, bool], Array],
    log_density: Callable[[Array], Array],
    level: float,
) -> tuple[Array, Array]:
    """One interval with `level` of the mass and equal density at its ends, or ending at an edge.

    A coarse search by width comes first, so that a spike with next to no mass cannot attract it.
    """
    searched = max(level, _NARROWEST)

    def ends(share: Array, mass: float = searched) -> tuple[Array, Array]:
        below, above = _areas_outside(share, searched, mass)
        return tail_point(below, False), tail_point(above, True)

    def imbalance(share: Array) -> Array:
        lower, upper = ends(share)
        tilt = np.nan_to_num(np.tanh(log_density(lower) - log_density(upper)))
        return settled(tilt, 1e-6 * min(1, 10 * searched))

    widths = [upper - lower for lower, upper in (ends(floats(share)) for share in _SHARES)]
    best = np.argmin(np.nan_to_num(widths, nan=np.inf), axis=0)
    around = (_SHARES[np.clip(best + step, 0, len(_SHARES) - 1)] for step in (-1, 1))
    return ends(solve(imbalance, *around), level)


def window(ordered: Array, held: int, kind: str) -> tuple[Array, Array]:
    """The ends of `held` neighbouring draws in each sorted row: the shortest (hdi), or central."""
    rows, spare = np.arange(len(ordered)), ordered.shape[1] - held
    first = np.full(len(rows), spare // 2)
    if kind == "hdi":
        first = np.argmin(ordered[:, held - 1 :] - ordered[:, : spare + 1], axis=1)
    return ordered[rows, first], ordered[rows, first + held - 1]
