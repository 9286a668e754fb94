"""A kernel density estimate for sorted draws, made for each peak by itself.

One bandwidth and one grid cannot serve peaks that are far apart or of unlike widths.
"""

from itertools import pairwise

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.core.distributions._ranked import Ranked
from bayescli.core.numerics.logs import log

_BINS, _MOST_WINDOWS = 2048, 1 << 18
_MOST_PEAKS = 32  # more are heaps of rounded values, not peaks
_VALLEY_SIGMAS = 7  # the log width of a window of k draws has the standard error 1 / sqrt(k)


def _resolution(values: Array) -> float:
    """The usual step between distinct values; 0 if there is only one."""
    gaps = np.diff(values)
    return float(np.median(gaps[gaps > 0])) if gaps.any() else 0.0


def _deepest_valley(draws: Ranked, resolution: float) -> int | None:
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


def _peak_bounds(draws: Ranked, resolution: float) -> list[int]:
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


def _one_peak(draws: Ranked, resolution: float) -> tuple[Array, Array]:
    """Points, and the log of the draws per unit of length. Mirroring keeps an edge high."""
    values, size, centre = draws.values, draws.size, draws.at(draws.size // 2)
    centred = Ranked(values - centre, draws.counts)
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


class Smoothed:
    """A log density, with its `mode` and the `bounds` of each peak's rows."""

    @np.errstate(over="ignore")
    def __init__(self, draws: Ranked) -> None:
        resolution = _resolution(draws.values)
        self.bounds = _peak_bounds(draws, resolution)
        grids, logs = [], []
        for start, end in pairwise(self.bounds):
            grid, log_densities = _one_peak(draws[start:end], resolution)
            grids += [np.nextafter(grid[:1], -np.inf), grid, np.nextafter(grid[-1:], np.inf)]
            logs += [floats([-np.inf]), log_densities - np.log(draws.size), floats([-np.inf])]
        self._grid, log_densities = np.concatenate(grids), np.concatenate(logs)
        top = np.argmax(log_densities)
        self.mode, self._log_top = self._grid[top], log_densities[top]
        # As shares of the highest, since the density itself overflows at a tiny scale.
        self._shares = (
            np.exp(log_densities - self._log_top) if resolution else floats(log_densities > 0)
        )

    @np.errstate(invalid="ignore")
    def logpdf(self, x: Array) -> Array:
        shares = np.interp(x, self._grid, self._shares)
        return np.where(shares > 0, log(np.clip(shares, 0, 1)) + self._log_top, -np.inf)
