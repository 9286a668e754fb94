"""A distribution given by draws from it.

Its density is a kernel estimate, made for each peak by itself, since one bandwidth and one grid
cannot serve peaks that are far apart or of unlike widths.
"""

import math
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from bayescli.core._arguments import require_interval
from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.distributions.base import Distribution, IntervalKind, Piece
from bayescli.core.numerics.logs import log
from bayescli.core.numerics.order_statistics import OrderStatistics
from bayescli.errors import InputError

_BINS, _MOST_WINDOWS = 2048, 1 << 18
_MOST_PEAKS = 32  # more are heaps of rounded values, not peaks
_VALLEY_SIGMAS = 7  # the log width of a window of k draws has the standard error 1 / sqrt(k)
_WORTH_SPLITTING = 0.9  # pieces must be this much shorter than one interval, or they are noise
_EMPTY_GAP = 10  # a gap is outside an HDI if the density at its cut would put more draws there


def _resolution(values: Array) -> float:
    """The usual step between distinct values; 0 if there is only one."""
    gaps = np.diff(values)
    return float(np.median(gaps[gaps > 0])) if gaps.any() else 0.0


def _deepest_valley(draws: OrderStatistics, resolution: float) -> int | None:
    """The first row after a stretch that is far sparser than others on both of its sides."""
    for power in (0.5, 0.75):
        k = max(2, int(draws.size**power))
        starts = np.arange(0, draws.size - k, max(1, k // 16, draws.size // _MOST_WINDOWS))
        if len(starts) < 3:
            continue
        widths = draws.at(starts + k) - draws.at(starts)
        left, right = np.minimum.accumulate(widths), np.minimum.accumulate(widths[::-1])[::-1]
        # Rounding may have moved each width by one step.
        depths = (widths - resolution) / (np.maximum(left, right) + resolution)
        if depths.max() > max(1.3, np.exp(_VALLEY_SIGMAS / np.sqrt(k))):
            first, last = draws.row_of(starts[np.argmax(depths)] + np.array([0, k])).tolist()
            return int(first + 1 + np.argmax(np.diff(draws.values[first : last + 1])))
    return None


def _peak_bounds(draws: OrderStatistics, resolution: float) -> list[int]:
    """Where each peak's rows start, and where the last one's end."""
    rows = len(draws.values)
    bounds, waiting = [0, rows], [(0, rows)]
    while waiting and resolution:
        start, end = waiting.pop()
        if valley := _deepest_valley(draws[start:end], resolution):
            bounds.append(start + valley)
            waiting += [(start, start + valley), (start + valley, end)]
        if len(bounds) > _MOST_PEAKS + 1:
            return [0, rows]
    return sorted(bounds)


def _one_peak(draws: OrderStatistics, resolution: float) -> tuple[Array, Array]:
    """Points, and the log of the draws per unit of length. Mirroring keeps an edge high."""
    values, size, centre = draws.values, draws.size, draws.at(draws.size // 2)
    centred = OrderStatistics(values - centre, draws.counts)
    low, high = centred.at([size // 2000, size - 1 - size // 2000])
    q1, q3 = centred.quantile([0.25, 0.75])
    fence = 50 * (q3 - q1) or np.inf
    low, high = max(low, q1 - fence), min(high, q3 + fence)
    spread = min(draws.sd, (q3 - q1) / 1.34 or np.inf)
    bandwidth, step = 0.9 * spread * size**-0.2, (high - low) / _BINS
    if not step > 0:
        return floats([centre]), log([size]) - log(resolution)
    if (local_step := _resolution(values)) > bandwidth and np.count_nonzero(
        np.diff(values)
    ) < size - 1:
        distinct, places = np.unique(values, return_inverse=True)  # too coarse to smooth
        return distinct, log(np.bincount(places, draws.counts)) - log(local_step)
    shares = (centred.values - low) / (high - low)
    counts = np.histogram(shares, _BINS, (0, 1), weights=draws.counts)[0]
    width = np.clip(bandwidth / step, 1, _BINS / 4)
    reach = int(4 * width)
    kernel = np.exp(-((np.arange(-reach, reach + 1) / width) ** 2) / 2)
    smooth = np.convolve(np.pad(counts, reach, "symmetric"), kernel / kernel.sum(), "valid")
    return centre + np.linspace(low, high, _BINS), log(smooth) - log(step)


class Draws(Distribution):
    """The empirical distribution. The density, mode and any split HDI use a kernel estimate."""

    def __init__(self, values: ArrayLike, counts: Array | None = None) -> None:
        """With `counts`, each value stands for that many draws."""
        self._sorted = OrderStatistics.of(values, counts)
        self.values = self._sorted.values
        if self._sorted.size < 2 or not np.isfinite(self.values[[0, -1]]).all():
            raise InputError("An interval needs at least two finite draws. Give more rows.")

    @property
    def support(self) -> tuple[float, float]:
        return float(self.values[0]), float(self.values[-1])

    @property
    def mean(self) -> Array:
        centre = self._sorted.at(self._sorted.size // 2)
        return floats(centre + np.average(self.values - centre, weights=self._sorted.counts))

    @property
    def sd(self) -> Array:
        return floats(self._sorted.sd)

    @cached_property
    @np.errstate(over="ignore")
    def _smoothed(self) -> tuple[Array, Array, list[int]]:
        """A grid, the log density on it, and the bounds of each peak's rows."""
        draws, resolution = self._sorted, _resolution(self.values)
        bounds, grids, logs = _peak_bounds(draws, resolution), [], []
        for start, end in pairwise(bounds):
            grid, log_densities = _one_peak(draws[start:end], resolution)
            grids += [np.nextafter(grid[:1], -np.inf), grid, np.nextafter(grid[-1:], np.inf)]
            logs += [floats([-np.inf]), log_densities - np.log(draws.size), floats([-np.inf])]
        return np.concatenate(grids), np.concatenate(logs), bounds

    @property
    def mode(self) -> Array:
        grid, logs, _ = self._smoothed
        return floats(grid[np.argmax(logs)])

    @np.errstate(invalid="ignore")
    def logpdf(self, x: ArrayLike) -> Array:
        # As shares of the highest, since the density itself overflows at a tiny scale.
        grid, logs, _ = self._smoothed
        top = logs.max()
        shares = np.interp(floats(x), grid, np.where(logs == top, 1, np.exp(logs - top)))
        return np.where(shares > 0, log(np.clip(shares, 0, 1)) + top, -np.inf)

    def _before(self, x: ArrayLike, inclusive: bool) -> Indices:
        return self._sorted.before(
            np.searchsorted(self.values, x, "right" if inclusive else "left")
        )

    def tail(self, x: ArrayLike, upper: bool) -> Array:
        count, before = self._sorted.size, self._before(x, upper)
        return floats((count - before if upper else before) / count)

    def mass(self, lower: ArrayLike, upper: ArrayLike) -> Array:
        return floats((self._before(upper, True) - self._before(lower, False)) / self._sorted.size)

    def tail_point(self, area: ArrayLike, upper: bool) -> Array:
        return self._sorted.quantile(1 - floats(area) if upper else area)

    def pieces(self, level: float = 0.95, kind: IntervalKind = "eti") -> list[Piece]:
        require_interval(level, kind)
        if kind != "hdi":
            return super().pieces(level, kind)
        held, mode = max(2, math.ceil(round(level * self._sorted.size, 9))), float(self.mode)
        lower, upper = _shortest(self._sorted, held)
        split = [_shortest(draws, count, mode) for draws, count in self._high_density_runs(held)]
        if lower <= mode <= upper or (len(split) == 1 and level >= 0.5):
            shorter = sum(b - a for a, b in split) < _WORTH_SPLITTING * (upper - lower)
            return split if shorter and len(split) > 1 else [(lower, upper)]
        # Few draws are closest together by chance, and anywhere; or the mode is in another peak.
        return split

    def _high_density_runs(self, held: int) -> list[tuple[OrderStatistics, int]]:
        """Each peak or run of touching peaks, with its share of the `held` densest draws."""
        draws, values, bounds = self._sorted, self.values, self._smoothed[2]
        if len(bounds) == 2:
            return [(draws, held)]
        log_densities = self.logpdf(values)
        counts = floats(np.diff(draws.before(np.arange(len(values) + 1))))
        dense = log_densities >= OrderStatistics.of(log_densities, counts).at(draws.size - held)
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


def _shortest(draws: OrderStatistics, held: int, mode: float = math.nan) -> Piece:
    """The shortest window of so many sorted values; around the mode, if that is among them."""
    values, rows = draws.values, np.arange(int(draws.row_of(draws.size - held)) + 1)
    lowers, uppers = values[rows], draws.at(draws.before(rows) + held - 1)
    if values[0] <= mode <= values[-1]:
        lowers, uppers = np.minimum(lowers, mode), np.maximum(uppers, mode)
    first = np.argmin(uppers - lowers)
    return float(lowers[first]), float(uppers[first])
