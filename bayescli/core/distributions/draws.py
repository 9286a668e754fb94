"""A distribution given by draws from it."""

import math
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from bayescli.core._arguments import require_interval
from bayescli.core.arrays import Array, floats
from bayescli.core.distributions._smoothing import Smoothed, standard_deviation
from bayescli.core.distributions.base import Distribution, IntervalKind, Piece
from bayescli.core.numerics.logs import log
from bayescli.errors import InputError

_WORTH_SPLITTING = 0.9  # pieces must be this much shorter than one interval, or they are noise
_EMPTY_GAP = 10  # a gap is outside an HDI if the density at its cut would put more draws there


class Draws(Distribution):
    """The empirical distribution. The density, mode and any split HDI use a kernel estimate."""

    def __init__(self, values: ArrayLike) -> None:
        self.values = np.sort(floats(values), axis=None)
        if len(self.values) < 2 or not np.isfinite(self.values[[0, -1]]).all():
            raise InputError("An interval needs at least two finite draws. Give more rows.")

    @property
    def support(self) -> tuple[float, float]:
        return float(self.values[0]), float(self.values[-1])

    @property
    def mean(self) -> Array:
        centre = self.values[len(self.values) // 2]
        return floats(centre + (self.values - centre).mean())

    @property
    def sd(self) -> Array:
        return floats(standard_deviation(self.values))

    @property
    def variance(self) -> Array:
        with np.errstate(over="ignore"):
            return floats(self.sd**2)

    @cached_property
    def _smoothed(self) -> Smoothed:
        return Smoothed(self.values)

    @property
    def mode(self) -> Array:
        return floats(self._smoothed.mode)

    def logpdf(self, x: ArrayLike) -> Array:
        return self._smoothed.logpdf(floats(x))

    def tail(self, x: ArrayLike, upper: bool) -> Array:
        count = len(self.values)
        before = np.searchsorted(self.values, x, side="right" if upper else "left")
        return floats((count - before if upper else before) / count)

    def mass(self, lower: ArrayLike, upper: ArrayLike) -> Array:
        inside = np.searchsorted(self.values, upper, "right") - np.searchsorted(self.values, lower)
        return floats(inside / len(self.values))

    def tail_point(self, area: ArrayLike, upper: bool) -> Array:
        return floats(np.quantile(self.values, 1 - floats(area) if upper else floats(area)))

    def pieces(self, level: float = 0.95, kind: IntervalKind = "eti") -> list[Piece]:
        require_interval(level, kind)
        if kind != "hdi":
            return super().pieces(level, kind)
        held, mode = max(2, math.ceil(round(level * len(self.values), 9))), float(self.mode)
        lower, upper = _shortest(self.values, held)
        split = [_shortest(values, count, mode) for values, count in self._dense_stretches(held)]
        if lower <= mode <= upper or (len(split) == 1 and level >= 0.5):
            shorter = sum(b - a for a, b in split) < _WORTH_SPLITTING * (upper - lower)
            return split if shorter and len(split) > 1 else [(lower, upper)]
        # Few draws are closest together by chance, and anywhere; or the mode is in another peak.
        return split

    def _dense_stretches(self, held: int) -> list[tuple[Array, int]]:
        """Each peak or run of touching peaks, with its share of the `held` densest draws."""
        values, bounds = self.values, self._smoothed.bounds
        if len(bounds) == 2:
            return [(values, held)]
        heights = self.logpdf(values)
        cut = np.partition(heights, -held)[-held]
        dense = heights >= cut
        widest = math.log(_EMPTY_GAP / len(values)) - heights[dense & (heights > -np.inf)].min()
        breaks = [
            i
            for i in bounds[1:-1]
            if not (dense[i - 1] and dense[i]) or log(values[i] - values[i - 1]) > widest
        ]
        stretches = (slice(*ends) for ends in pairwise([0, *breaks, len(values)]))
        return [(values[s], int(dense[s].sum())) for s in stretches if dense[s].any()]

    def _hdi(self, level: float) -> tuple[Array, Array]:
        pieces = self.pieces(level, "hdi")
        return floats(pieces[0][0]), floats(pieces[-1][1])


def _shortest(values: Array, held: int, mode: float = math.nan) -> Piece:
    """The shortest window of so many sorted values; around the mode, if that is among them."""
    lowers, uppers = values[: len(values) - held + 1], values[held - 1 :]
    if values[0] <= mode <= values[-1]:
        lowers, uppers = np.minimum(lowers, mode), np.maximum(uppers, mode)
    first = np.argmin(uppers - lowers)
    return float(lowers[first]), float(uppers[first])
