"""The distribution of one reported number, whichever way it was found."""

import numpy as np
from numpy.typing import ArrayLike

from bayescli.core.arrays import Array, floats
from bayescli.core.distributions import Distribution, Draws
from bayescli.core.distributions.atoms import Atoms
from bayescli.core.distributions.peaks import Multimodal
from bayescli.core.numerics.logs import log
from bayescli.core.sampling import pareto_khat

# Pareto shapes of 1 and 1/2 end the mean and the variance, and draws miss them well before that.
_NO_MEAN, _NO_VARIANCE = 0.78, 0.42
_FEW_VALUES = 50


class GridMarginal(Multimodal):
    """A density that is constant within each of many fine cells, whose `middles` carry its moments.

    A moment is NaN if its integrand has not died away where the cells end.
    """

    def __init__(self, edges: Array, middles: Array, masses: Array) -> None:
        self._edges, self._middles, self._masses = edges, middles, masses
        self._below = np.append(0, np.cumsum(masses))
        self._above = np.append(np.cumsum(masses[::-1])[::-1], 0)

    @property
    def support(self) -> tuple[float, float]:
        return float(self._edges[0]), float(self._edges[-1])

    @np.errstate(all="ignore")
    def _average(self, values: Array) -> Array:
        terms = np.where(self._masses > 0, self._masses * values, 0)
        far = np.minimum(self._below[1:], self._above[:-1]) < 1e-17
        settled = np.abs(terms[far]).sum() <= 1e-3 * np.abs(terms).sum() < np.inf
        return floats(terms.sum() if settled else np.nan)

    def _tidied(self, centre: Array) -> Array:
        """0 in place of the rounding that is left of it where the density is symmetric."""
        lower, upper = self.quantile([0.25, 0.75])
        return np.where(np.abs(centre) < 1e-10 * min(-lower, upper), 0.0, centre)

    @property
    def median(self) -> Array:
        return self._tidied(self.quantile(0.5))

    @property
    def mean(self) -> Array:
        return self._tidied(self.median + self._average(self._middles - self.median))

    @property
    def peaks(self) -> int:
        """How many stand ten times as high as a valley on the way to another."""
        gaps = np.diff(self.quantile(np.linspace(0.005, 0.995, 100)))
        left, right = np.minimum.accumulate(gaps), np.minimum.accumulate(gaps[::-1])[::-1]
        is_valley = gaps > 10 * np.maximum(left, right)
        return 1 + int((is_valley[1:] & ~is_valley[:-1]).sum())

    @property
    @np.errstate(all="ignore")
    def variance(self) -> Array:
        return self._average((self._middles - self.mean) ** 2)

    @np.errstate(all="ignore")
    def logpdf(self, x: ArrayLike) -> Array:
        widths = np.diff(self._edges)
        kept = (widths > 0) & (widths < np.inf)
        density = np.interp(floats(x), self._middles[kept], self._masses[kept] / widths[kept])
        return log(np.where((self._edges[0] <= x) & (x <= self._edges[-1]), density, 0))

    def tail(self, x: ArrayLike, upper: bool) -> Array:
        return floats(np.interp(floats(x), self._edges, self._above if upper else self._below))

    def tail_point(self, area: ArrayLike, upper: bool) -> Array:
        if upper:
            return floats(np.interp(floats(area), self._above[::-1], self._edges[::-1]))
        return floats(np.interp(floats(area), self._below, self._edges))

    def _hdi(self, level: float) -> tuple[Array, Array]:
        """The cells stop just short of a bound at 0, where a falling density's interval starts."""
        lower, upper = super()._hdi(level)
        return np.where(0 < lower < 1e-12 * upper, 0.0, lower), upper


def empirical(draws: Array) -> Draws | Atoms:
    """Draws of few values, or of whole numbers that repeat, are discrete."""
    ordered = (continuous := Draws(draws)).values
    distinct = 1 + np.count_nonzero(np.diff(ordered))
    is_discrete = distinct <= _FEW_VALUES or (
        distinct < len(draws) / 2 and (ordered % 1 == 0).all()
    )
    return Atoms(draws) if is_discrete else continuous


@np.errstate(all="ignore")
def finite_moments(marginal: Distribution, draws: Array, effective: float) -> int:
    """0, 1 or 2, by the tails of an `empirical` marginal's draws, which are worth `effective`."""
    if isinstance(marginal, Atoms) and len(marginal.values) <= _FEW_VALUES:
        return 2
    ordered = marginal.values if isinstance(marginal, Draws) else np.sort(draws)
    sizes = np.abs(ordered - ordered[len(ordered) // 2])
    shape = pareto_khat(log(sizes)) if sizes.max() > 10 * np.quantile(sizes, 0.9) else 0.0
    noise = 2 / np.sqrt(3 * np.sqrt(effective))  # two standard errors of that shape
    return 0 if shape > _NO_MEAN else 1 if shape > _NO_VARIANCE + noise else 2
