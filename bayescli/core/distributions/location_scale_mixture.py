"""For each of many rows, a mixture of one normal or t kernel at many locations and scales."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, Indices, Mask, floats
from bayescli.core.distributions import IntervalKind, Normal, StudentT
from bayescli.core.numerics.logs import log
from bayescli.core.numerics.roots import solve
from bayescli.core.numerics.shortest import shortest_interval

_QUICK_STEPS = 6
_SETTLED = 1e-3  # Halley's method cubes the error, so a step this small leaves about 1e-9
_MET = 1e-8  # a share of the area
_SHARES_BELOW = np.r_[1e-9, np.arange(0.05, 1, 0.1), 1 - 1e-9]  # enough for several peaks
_TABLE_STEP = 1 / 512
_TABLE_REACH = 4.0  # in asinh(z), which is 27 scales


@lru_cache(maxsize=4)
def _t_table(df: float) -> Array:
    """For each step of asinh(z), the cubic that matches log P(T < z) and its slope at both ends."""
    kernel, u = StudentT(df), np.arange(-_TABLE_REACH, _TABLE_REACH + 2 * _TABLE_STEP, _TABLE_STEP)
    logs = kernel.log_tail(np.sinh(u), upper=False)
    slopes = np.exp(kernel.logpdf(np.sinh(u)) - logs) * np.cosh(u) * _TABLE_STEP
    rise, first, last = np.diff(logs), slopes[:-1], slopes[1:]
    return np.stack([logs[:-1], first, 3 * rise - 2 * first - last, first + last - 2 * rise])


def _t_cdf(df: float, z: Array) -> Array:
    """Student's cdf to ten digits, several times quicker than `stdtr`."""
    u = np.arcsinh(z)
    beyond = ~(np.abs(u) < _TABLE_REACH)
    u[beyond] = 0
    position = (u + _TABLE_REACH) / _TABLE_STEP
    steps = position.astype(np.intp)
    t, (a, b, c, d) = position - steps, (row.take(steps) for row in _t_table(df))
    result = np.exp(a + t * (b + t * (c + t * d)))
    result[beyond] = special.stdtr(df, z[beyond])
    return floats(result)


@dataclass(frozen=True)
class LocationScaleMixture:
    """Row i is Σ weights[k] · (locations[i, k] + scales[i, k] · kernel).

    It finds quantiles in two or three passes over the components, where `Mixture` takes dozens.
    """

    weights: Array
    locations: Array
    scales: Array
    kernel: Normal | StudentT

    def interval(self, level: float, kind: IntervalKind) -> tuple[Array, Array]:
        """The ends of each row's interval. The HDI is the shortest single interval."""
        _, standard = self.kernel.interval(level, kind)  # which also refuses a wrong level or kind
        if len(self.weights) == 1:
            reach = self.scales[:, 0] * standard
            return self.locations[:, 0] - reach, self.locations[:, 0] + reach
        mirrored, rows = replace(self, locations=-self.locations), np.ones(len(self.locations))

        def tail_point(area: Array, upper: bool) -> Array:
            return -mirrored.quantile(area * rows) if upper else self.quantile(area * rows)

        def log_density(x: Array) -> Array:
            return log(self._densities(self._standardised(x))[0] @ self.weights)

        if kind == "hdi":
            return shortest_interval(tail_point, log_density, level, _SHARES_BELOW, _MET)
        return tail_point(floats((1 - level) / 2), False), tail_point(floats((1 - level) / 2), True)

    def _rows(self, rows: Indices) -> "LocationScaleMixture":
        return replace(self, locations=self.locations[rows], scales=self.scales[rows])

    def _standardised(self, x: Array) -> Array:
        return floats((x[:, None] - self.locations) / self.scales)

    def _cdf(self, z: Array) -> Array:
        if isinstance(self.kernel, StudentT):
            return floats(_t_cdf(float(self.kernel.df), z) @ self.weights)
        return floats(special.ndtr(z) @ self.weights)

    def _densities(self, z: Array) -> tuple[Array, Array]:
        """Each component's density, and the slope of its logarithm."""
        if isinstance(self.kernel, StudentT):
            df = self.kernel.df
            fall, slope = (df + 1) * np.log1p(z * z / df), -(df + 1) * z / (df + z * z)
        else:
            fall, slope = z * z, -z
        return self.kernel.pdf(0) * np.exp(-fall / 2) / self.scales, slope / self.scales

    @np.errstate(all="ignore")
    def quantile(self, area: Array) -> Array:
        """For each row, the point with its `area` below it, to about nine digits."""
        standard = self.kernel.quantile(area[:1] if (area == area[:1]).all() else area)
        points = self.locations + self.scales * standard[:, None]
        x = floats(points @ self.weights)
        rows = np.flatnonzero(np.isfinite(x) & (np.ptp(points, axis=1) > 0))
        for _ in range(_QUICK_STEPS):
            step, settled = self._rows(rows)._halley(x[rows], area[rows])
            x[rows] -= step
            rows = rows[~settled]
            if not len(rows):
                return x
        hard = self._rows(rows)
        x[rows] = solve(
            lambda at: hard._cdf(np.nan_to_num(hard._standardised(at))) - area[rows],
            points[rows].min(axis=1),
            points[rows].max(axis=1),
        )
        return x

    def _halley(self, x: Array, area: Array) -> tuple[Array, Mask]:
        z = self._standardised(x)
        densities, slopes = self._densities(z)
        density = densities @ self.weights
        excess = self._cdf(z) - area
        newton = excess / density
        bend = (densities * slopes) @ self.weights / density
        pace = np.maximum(np.abs(bend), 1 / self.scales.min(axis=1))
        # A narrow component far away makes the pace too strict, so the area itself also counts.
        met = (np.abs(excess) < _MET * area) & (np.abs(newton * bend) < _SETTLED)
        return newton / (1 - newton * bend / 2), met | (np.abs(newton) * pace < _SETTLED)
