"""A distribution given by draws from it."""

import math
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from bayescli.core._arguments import require_interval
from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.distributions._ranked import Ranked
from bayescli.core.distributions._smoothing import Smoothed
from bayescli.core.distributions.base import Distribution, IntervalKind, Piece
from bayescli.core.numerics.logs import log
from bayescli.errors import InputError

_WORTH_SPLITTING = 0.9  # pieces must be this much shorter than one interval, or they are noise
_EMPTY_GAP = 10  # a gap is outside an HDI if the density at its cut would put more draws there


class Draws(Distribution):
    """The empirical distribution. The density, mode and any split HDI use a kernel estimate."""

    def __init__(self, values: ArrayLike, counts: Array | None = None) -> None:
        """With `counts`, each value stands for that many draws."""
        self.values = np.sort(floats(values), axis=None)
        self._ranked = Ranked(self.values, None if counts is None else counts[np.argsort(values)])
        if self._ranked.size < 2 or not np.isfinite(self.values[[0, -1]]).all():
            raise InputError("An interval needs at least two finite draws. Give more rows.")

    @property
    def support(self) -> tuple[float, float]:
        return float(self.values[0]), float(self.values[-1])

    @property
    def mean(self) -> Array:
        centre = self._ranked.at(self._ranked.size // 2)
        return floats(centre + np.average(self.values - centre, weights=self._ranked.counts))

    @property
    def sd(self) -> Array:
        return floats(self._ranked.sd)

    @property
    def variance(self) -> Array:
        with np.errstate(over="ignore"):
            return floats(self.sd**2)

    @cached_property
    def _smoothed(self) -> Smoothed:
        return Smoothed(self._ranked)

    @property
    def mode(self) -> Array:
        return floats(self._smoothed.mode)

    def logpdf(self, x: ArrayLike) -> Array:
        return self._smoothed.logpdf(floats(x))

    def _before(self, x: ArrayLike, inclusive: bool) -> Indices:
        return self._ranked.before(
            np.searchsorted(self.values, x, "right" if inclusive else "left")
        )

    def tail(self, x: ArrayLike, upper: bool) -> Array:
        count, before = self._ranked.size, self._before(x, upper)
        return floats((count - before if upper else before) / count)

    def mass(self, lower: ArrayLike, upper: ArrayLike) -> Array:
        return floats((self._before(upper, True) - self._before(lower, False)) / self._ranked.size)

    def tail_point(self, area: ArrayLike, upper: bool) -> Array:
        return self._ranked.quantile(1 - floats(area) if upper else area)

    def pieces(self, level: float = 0.95, kind: IntervalKind = "eti") -> list[Piece]:
        require_interval(level, kind)
        if kind != "hdi":
            return super().pieces(level, kind)
        held, mode = max(2, math.ceil(round(level * self._ranked.size, 9))), float(self.mode)
        lower, upper = _shortest(self._ranked, held)
        split = [_shortest(draws, count, mode) for draws, count in self._dense_stretches(held)]
        if lower <= mode <= upper or (len(split) == 1 and level >= 0.5):
            shorter = sum(b - a for a, b in split) < _WORTH_SPLITTING * (upper - lower)
            return split if shorter and len(split) > 1 else [(lower, upper)]
        # Few draws are closest together by chance, and anywhere; or the mode is in another peak.
        return split

    def _dense_stretches(self, held: int) -> list[tuple[Ranked, int]]:
        """Each peak or run of touching peaks, with its share of the `held` densest draws."""
        draws, values, bounds = self._ranked, self.values, self._smoothed.bounds
        if len(bounds) == 2:
            return [(draws, held)]
        log_densities = self.logpdf(values)
        counts, order = np.diff(draws.before(np.arange(len(values) + 1))), np.argsort(log_densities)
        dense = log_densities >= Ranked(log_densities[order], floats(counts[order])).at(
            draws.size - held
        )
        widest = (
            math.log(_EMPTY_GAP / draws.size)
            - log_densities[dense & (log_densities > -np.inf)].min()
        )
        breaks = [
            i
            for i in bounds[1:-1]
            if not (dense[i - 1] and dense[i]) or log(values[i] - values[i - 1]) > widest
        ]
        stretches = (slice(*ends) for ends in pairwise([0, *breaks, len(values)]))
        return [(draws[s], int(counts[s] @ dense[s])) for s in stretches if dense[s].any()]

    def _hdi(self, level: float) -> tuple[Array, Array]:
        pieces = self.pieces(level, "hdi")
        return floats(pieces[0][0]), floats(pieces[-1][1])


def _shortest(draws: Ranked, held: int, mode: float = math.nan) -> Piece:
    """The shortest window of so many sorted values; around the mode, if that is among them."""
    values, rows = draws.values, np.arange(int(draws.row_of(draws.size - held)) + 1)
    lowers, uppers = values[rows], draws.at(draws.before(rows) + held - 1)
    if values[0] <= mode <= values[-1]:
        lowers, uppers = np.minimum(lowers, mode), np.maximum(uppers, mode)
    first = np.argmin(uppers - lowers)
    return float(lowers[first]), float(uppers[first])
