"""The shortest interval: from quantiles and a density, from quantiles alone, or among draws."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bayescli.core._arguments import require_interval
from bayescli.core.arrays import Array, floats
from bayescli.core.numerics.roots import solve

_EDGE = 1e-7  # a share of the excluded mass that counts as none
_SHARES = (_EDGE, _EDGE, 0.05, 0.5, 0.95, 1 - _EDGE, 1 - _EDGE)
_LEAST_ZOOMED = 0.01  # intervals with less mass differ too little in width


def zero_within(misfit: Array | float, tolerance: float) -> Array:
    """Zero where a misfit is within tolerance, so that `solve` does not chase rounding noise."""
    return np.where(np.abs(misfit) <= tolerance, 0.0, misfit)


def _areas_outside(share: Array, searched: float, level: float) -> tuple[Array, Array]:
    """The tail areas of an interval inside a wider one, which has `share` of its tails below.

    It is in the middle of that one, or against the same edge.
    """
    place = np.where(share <= _EDGE, 0.0, np.where(share >= 1 - _EDGE, 1.0, 0.5))
    outside, between = 1 - searched, searched - level
    return outside * share + between * place, outside * (1 - share) + between * (1 - place)


@np.errstate(invalid="ignore")
def shortest_interval(
    tail_point: Callable[[Array, bool], Array],
    log_density: Callable[[Array], Array],
    level: float,
    shares: ArrayLike = _SHARES,
    tolerance: float = 1e-6,
) -> tuple[Array, Array]:
    """One interval with `level` of the mass and equal density at its ends, or ending at an edge.

    Its share of the excluded mass below it lies from the first of `shares` to the last. Any between
    are first compared by width, so that a spike with next to no mass cannot attract the search.
    """
    # The ends of an interval with less mass differ too little in density.
    searched, shares = max(level, tolerance**0.5), floats(shares)

    def ends(share: Array, mass: float = searched) -> tuple[Array, Array]:
        below, above = _areas_outside(share, searched, mass)
        return tail_point(below, False), tail_point(above, True)

    def imbalance(share: Array) -> Array:
        lower, upper = ends(share)
        tilt = np.nan_to_num(np.tanh(log_density(lower) - log_density(upper)))
        return zero_within(tilt, tolerance * min(1, 10 * searched))

    if len(shares) > 2:
        widths = [upper - lower for lower, upper in (ends(floats(share)) for share in shares[1:-1])]
        best = np.argmin(np.nan_to_num(widths, nan=np.inf), axis=0)
        shares = shares[np.stack([best, best + 2])]
    return ends(solve(imbalance, shares[0], shares[1]), level)


@dataclass(frozen=True)
class Marginal:
    """A distribution that is known through its quantiles alone, with no density."""

    quantile: Callable[[Array], Array]

    @property
    def median(self) -> float:
        return float(self.quantile(floats(0.5)))

    def interval(self, level: float = 0.95, kind: str = "eti") -> tuple[float, float]:
        """An HDI is one piece. A very narrow one lies amid a wider one, or against its edge."""
        require_interval(level, kind)
        searched = max(level, _LEAST_ZOOMED) if kind == "hdi" else level
        share = self._shortest_share(searched) if kind == "hdi" else floats(0.5)
        lower, upper = self._ends(*_areas_outside(share, searched, level))
        return float(lower), float(upper)

    def _ends(self, below: Array, above: Array) -> Array:
        return self.quantile(np.stack([below, 1 - above]))

    def _shortest_share(self, level: float) -> Array:
        """How much of the excluded mass lies below the shortest interval, by zooming in."""
        start, end = 0.0, 1.0
        for _ in range(5):
            shares = np.linspace(start, end, 21)
            lower, upper = self._ends(*_areas_outside(shares, level, level))
            best = int(np.argmin(upper - lower))
            start, end = shares[np.clip([best - 1, best + 1], 0, len(shares) - 1)]
        return floats(shares[best])


def interval_of_sorted(ordered: Array, held: int, kind: str) -> tuple[Array, Array]:
    """The ends of `held` neighbouring draws in each sorted row: the shortest (hdi), or central."""
    rows, spare = np.arange(len(ordered)), ordered.shape[1] - held
    first = np.full(len(rows), spare // 2)
    if kind == "hdi":
        first = np.argmin(ordered[:, held - 1 :] - ordered[:, : spare + 1], axis=1)
    return ordered[rows, first], ordered[rows, first + held - 1]
