"""A kernel density estimate for sorted draws, made for each peak by itself.

One bandwidth and one grid cannot serve peaks that are far apart or of unlike widths.
"""

from itertools import pairwise

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.core.numerics.logs import log

_BINS = 2048
_MOST_PEAKS = 32  # more are heaps of rounded values, not peaks
_VALLEY_SIGMAS = 7  # the log width of a window of k draws has the standard error 1 / sqrt(k)


def standard_deviation(values: Array) -> float:
    """The sample sd of sorted values, whatever their offset and scale."""
    halved_gaps = values / 2 - values[len(values) // 2] / 2
    reach = float(max(-halved_gaps[0], halved_gaps[-1]))
    return reach * float((halved_gaps / reach).std(ddof=1)) * 2 if reach else 0.0


def _resolution(values: Array) -> float:
    """The usual step between distinct values; 0 if there is only one."""
    gaps = np.diff(values)
    return float(np.median(gaps[gaps > 0])) if gaps.any() else 0.0


def _deepest_valley(values: Array, resolution: float) -> int | None:
    """The first draw after a stretch that is far sparser than others on both of its sides."""
    for power in (0.5, 0.75):
        k = max(2, int(len(values) ** power))
        starts = np.arange(0, len(values) - k, max(1, k // 16))
        if len(starts) < 3:
            continue
        widths = values[starts + k] - values[starts]
        left, right = np.minimum.accumulate(widths), np.minimum.accumulate(widths[::-1])[::-1]
        # Rounding may have moved each width by one step.
        depths = (widths - resolution) / (np.maximum(left, right) + resolution)
        if depths.max() > max(1.3, np.exp(_VALLEY_SIGMAS / np.sqrt(k))):
            start = int(starts[np.argmax(depths)])
            return start + 1 + int(np.argmax(np.diff(values[start : start + k + 1])))
    return None


def _peak_bounds(values: Array, resolution: float) -> list[int]:
    """Where each peak's draws start, and where the last one's end."""
    bounds, waiting = [0, len(values)], [(0, len(values))]
    while waiting and resolution:
        start, end = waiting.pop()
        if valley := _deepest_valley(values[start:end], resolution):
            bounds.append(start + valley)
            waiting += [(start, start + valley), (start + valley, end)]
        if len(bounds) > _MOST_PEAKS + 1:
            return [0, len(values)]
    return sorted(bounds)


def _one_peak(values: Array, resolution: float) -> tuple[Array, Array]:
    """Points, and the log of the draws per unit of length. Mirroring keeps an edge high."""
    centre = values[len(values) // 2]
    centred = values - centre
    outermost = len(values) // 2000
    low, high = centred[[outermost, -1 - outermost]]
    q1, q3 = np.quantile(centred, [0.25, 0.75])
    fence = 50 * (q3 - q1) or np.inf
    low, high = max(low, q1 - fence), min(high, q3 + fence)
    spread = min(standard_deviation(values), (q3 - q1) / 1.34 or np.inf)
    bandwidth, step = 0.9 * spread * len(values) ** -0.2, (high - low) / _BINS
    if not step > 0:
        return floats([centre]), log([len(values)]) - log(resolution)
    if (own := _resolution(values)) > bandwidth and not np.diff(values).all():
        distinct, counts = np.unique(values, return_counts=True)  # too coarse to smooth
        return distinct, log(counts) - log(own)
    counts = np.histogram((centred - low) / (high - low), _BINS, (0, 1))[0]
    width = np.clip(bandwidth / step, 1, _BINS / 4)
    reach = int(4 * width)
    kernel = np.exp(-((np.arange(-reach, reach + 1) / width) ** 2) / 2)
    smooth = np.convolve(np.pad(counts, reach, "symmetric"), kernel / kernel.sum(), "valid")
    return centre + np.linspace(low, high, _BINS), log(smooth) - log(step)


class Smoothed:
    """A log density, with its `mode` and the `bounds` of each peak's draws."""

    @np.errstate(over="ignore")
    def __init__(self, values: Array) -> None:
        resolution = _resolution(values)
        self.bounds = _peak_bounds(values, resolution)
        grids, logs = [], []
        for start, end in pairwise(self.bounds):
            grid, heights = _one_peak(values[start:end], resolution)
            grids += [np.nextafter(grid[:1], -np.inf), grid, np.nextafter(grid[-1:], np.inf)]
            logs += [floats([-np.inf]), heights - np.log(len(values)), floats([-np.inf])]
        self._grid, heights = np.concatenate(grids), np.concatenate(logs)
        top = np.argmax(heights)
        self.mode, self._log_top = self._grid[top], heights[top]
        # As shares of the highest, since the density itself overflows at a tiny scale.
        self._shares = np.exp(heights - self._log_top) if resolution else floats(heights > 0)

    @np.errstate(invalid="ignore")
    def logpdf(self, x: Array) -> Array:
        shares = np.interp(x, self._grid, self._shares)
        return np.where(shares > 0, log(np.clip(shares, 0, 1)) + self._log_top, -np.inf)
