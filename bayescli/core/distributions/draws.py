"""A distribution given by draws from it."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from bayescli.core.arrays import Array, floats
from bayescli.core.distributions.base import Distribution, IntervalKind, Piece
from bayescli.core.numerics.logs import log
from bayescli.errors import InputError

_BINS = 2048
_WORTH_SPLITTING = 0.9  # pieces must be this much shorter than one interval, or they are noise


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
        return floats(self.values.mean())

    @property
    def variance(self) -> Array:
        return floats(self.values.var(ddof=1))

    @cached_property
    def _smoothed(self) -> tuple[Array, Array]:
        """A Gaussian kernel estimate on a grid, mirrored at its ends so that edges stay high."""
        low, q1, q3, high = self.quantile([0.0005, 0.25, 0.75, 0.9995])
        fence = 50 * (q3 - q1) or np.inf
        low, high = max(low, q1 - fence), min(high, q3 + fence)
        if high - low <= _BINS * np.spacing(abs(high)):
            return floats([low]), floats([np.inf])
        counts, edges = np.histogram(self.values, _BINS, (low, high))
        spread = min(float(self.sd), (q3 - q1) / 1.34 or np.inf)
        step = (high - low) / _BINS
        width = np.clip(0.9 * spread * len(self.values) ** -0.2 / step, 1, _BINS / 4)
        reach = int(4 * width)
        kernel = np.exp(-((np.arange(-reach, reach + 1) / width) ** 2) / 2)
        smooth = np.convolve(np.pad(counts, reach, "symmetric"), kernel / kernel.sum(), "valid")
        return np.linspace(low, high, _BINS), smooth / len(self.values) / (edges[1] - edges[0])

    @property
    def mode(self) -> Array:
        grid, density = self._smoothed
        return floats(grid[np.argmax(density)])

    def logpdf(self, x: ArrayLike) -> Array:
        return log(np.interp(floats(x), *self._smoothed, left=0, right=0))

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
        if kind != "hdi":
            return super().pieces(level, kind)
        values = self.values
        held = max(2, math.ceil(round(level * len(values), 9)))
        widths = values[held - 1 :] - values[: len(values) - held + 1]
        first = int(np.argmin(widths))
        split = self._densest_runs(held)
        if 1 < len(split) <= 8 and sum(b - a for a, b in split) < _WORTH_SPLITTING * widths[first]:
            return split
        return [(float(values[first]), float(values[first + held - 1]))]

    def _densest_runs(self, held: int) -> list[Piece]:
        heights = self.logpdf(self.values)
        dense = np.append(False, heights >= np.partition(heights, -held)[-held])
        # Neighbouring draws are also apart where the density between them falls below the cut.
        gaps = self.logpdf((self.values[:-1] + self.values[1:]) / 2) < heights[dense[1:]].min()
        starts = dense[1:] & (~dense[:-1] | np.append(False, gaps))
        ends = dense[1:] & (np.append(~dense[2:] | gaps, True))
        if starts.sum() > len(self.values) / 100:
            return []
        return list(zip(self.values[starts].tolist(), self.values[ends].tolist(), strict=True))

    def _hdi(self, level: float) -> tuple[Array, Array]:
        pieces = self.pieces(level, "hdi")
        return floats(pieces[0][0]), floats(pieces[-1][1])
