"""For each of many rows, the quantiles of a count whose distribution is a mixture."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from bayescli.core._arguments import require_interval
from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.distributions import IntervalKind
from bayescli.core.numerics.hermite import poisson_lognormal_cdf

_LARGEST_COUNT = 1e300
_RESOLUTION = 1e-9  # of a count too large to be found exactly
_SHARES_BELOW = np.linspace(0, 1, 41)


class CountMixture(ABC):
    """A count for each of many rows, known through its cdf."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def _cdf(self, count: Array, rows: Indices) -> Array: ...

    @abstractmethod
    def _guess(self, area: Array) -> Array: ...

    def interval(self, level: float, kind: IntervalKind) -> tuple[Array, Array]:
        """Whole numbers that enclose at least `level` of the probability."""
        require_interval(level, kind)
        outside, rows = np.full(len(self), 1 - level), np.arange(len(self))
        best = self._quantile(outside / 2), self._quantile(1 - outside / 2)
        for share in _SHARES_BELOW[:-1] if kind == "hdi" else ():
            lower = self._quantile(outside * share)
            upper = self._quantile(
                level + np.where(lower > 0, self._cdf(np.maximum(lower - 1, 0), rows), 0)
            )
            shorter = upper - lower < best[1] - best[0]
            best = np.where(shorter, lower, best[0]), np.where(shorter, upper, best[1])
        return best

    def _quantile(self, area: Array) -> Array:
        """The least count whose cdf reaches `area`: gallop from a guess, then halve."""
        trial = floats(np.clip(np.round(np.nan_to_num(self._guess(area))), 0, _LARGEST_COUNT))
        short, enough = np.full(len(trial), -1.0), np.full(len(trial), np.inf)
        stride = np.maximum(1, np.floor(trial * _RESOLUTION))
        rows = np.arange(len(trial))
        while len(rows):
            reached = self._cdf(trial, rows) >= area[rows]
            enough[rows[reached]], short[rows[~reached]] = trial[reached], trial[~reached]
            gap = enough[rows] - short[rows]
            going = (gap > np.maximum(1, short[rows] * _RESOLUTION)) & (
                short[rows] < _LARGEST_COUNT
            )
            rows, reached = rows[going], reached[going]
            step = np.minimum(stride[rows], np.floor(gap[going] / 2))
            trial = np.where(reached, enough[rows] - step, short[rows] + step)
            stride[rows] = 2 * step
        return enough


@dataclass(frozen=True)
class PoissonLognormals(CountMixture):
    """In row i, the log rate is normal(locations[i, k], scales[i, k]) with chance weights[k]."""

    weights: Array
    locations: Array
    scales: Array

    def __len__(self) -> int:
        return len(self.locations)

    @cached_property
    def rate_moments(self) -> tuple[Array, Array]:
        """The mean and the variance of each row's rate; infinite beyond float range."""
        with np.errstate(over="ignore", invalid="ignore"):
            means = np.exp(self.locations + self.scales**2 / 2)
            mean = means @ self.weights
            spreads = means**2 * np.expm1(self.scales**2) + (means - mean[:, None]) ** 2
            return mean, spreads @ self.weights

    def _cdf(self, count: Array, rows: Indices) -> Array:
        counts = np.clip(count, 0, _LARGEST_COUNT)[:, None]
        each = poisson_lognormal_cdf(counts, self.locations[rows], self.scales[rows])
        return floats(each @ self.weights)

    @np.errstate(all="ignore")
    def _guess(self, area: Array) -> Array:
        """Cornish-Fisher where the count's own noise dominates, and else the rate's quantile."""
        mean, variance = self.rate_moments
        z, centre = special.ndtri(area), self.locations @ self.weights
        log_variance = (self.scales**2 + (self.locations - centre[:, None]) ** 2) @ self.weights
        total = mean + variance
        third = mean + 3 * variance + 3 * variance**2 / mean
        skewed = mean + z * np.sqrt(total) + (z * z - 1) * third / total / 6
        guess = np.where(log_variance < 0.1, skewed, np.exp(centre + z * np.sqrt(log_variance)))
        return floats(guess)
