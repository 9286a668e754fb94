"""A discrete distribution, given by its values."""

import numpy as np
from numpy.typing import ArrayLike

from bayescli.core.arrays import Array, floats
from bayescli.core.distributions.base import Distribution
from bayescli.core.numerics.logs import log


class Atoms(Distribution):
    """Separate values with their probabilities. Intervals end on values, and hold their ends."""

    def __init__(self, values: Array, weights: Array | None = None) -> None:
        self.values, places = np.unique(values, return_inverse=True)
        self.masses = np.bincount(places, weights) / (
            len(values) if weights is None else weights.sum()
        )

    @property
    def support(self) -> tuple[float, float]:
        return float(self.values[0]), float(self.values[-1])

    @property
    def mean(self) -> Array:
        return floats(self.masses @ self.values)

    @property
    def variance(self) -> Array:
        return floats(self.masses @ (self.values - self.mean) ** 2)

    @property
    def mode(self) -> Array:
        return floats(self.values[self.masses.argmax()])

    def logpdf(self, x: ArrayLike) -> Array:
        place = np.minimum(np.searchsorted(self.values, x), len(self.values) - 1)
        return log(np.where(self.values[place] == x, self.masses[place], 0))

    def tail(self, x: ArrayLike, upper: bool) -> Array:
        x = floats(x)[..., None]
        return floats((self.values > x if upper else self.values < x) @ self.masses)

    def tail_point(self, area: ArrayLike, upper: bool) -> Array:
        below = 1 - floats(area) if upper else floats(area)
        place = np.searchsorted(np.cumsum(self.masses), below - 1e-12)
        return floats(self.values[np.minimum(place, len(self.values) - 1)])

    def _hdi(self, level: float) -> tuple[Array, Array]:
        """The shortest run of values that holds the level, and the likeliest of those."""
        below = np.append(0, np.cumsum(self.masses))
        ends = np.searchsorted(below, below[:-1] + level - 1e-12)
        starts = np.flatnonzero(ends < len(below))
        ends = np.maximum(ends[starts], starts + 1)
        lengths = self.values[ends - 1] - self.values[starts]
        best = np.lexsort((below[starts] - below[ends], lengths))[0]
        return floats(self.values[starts[best]]), floats(self.values[ends[best] - 1])
