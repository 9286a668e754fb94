"""The mean and spread of data that arrive in batches."""

import math
from dataclasses import dataclass, field

import numpy as np

from bayescli.core.arrays import Array
from bayescli.errors import InputError

_LEAST_SQUARES = 1e-300  # smaller squares lose their digits


@dataclass(frozen=True)
class Moments:
    """A count, a mean, and the sum of squared distances from that mean."""

    n: int = 0
    mean: float = 0.0
    sum_of_squares: float = 0.0
    # What rounding took from `mean`. At a large offset it is a real share of the spread.
    _remainder: float = field(default=0.0, repr=False, compare=False)

    @property
    def sd(self) -> float:
        """The sample standard deviation, with n - 1; NaN for fewer than two values."""
        return math.sqrt(self.sum_of_squares / (self.n - 1)) if self.n > 1 else math.nan

    def including(self, values: Array, weights: Array | None = None) -> "Moments":
        """These moments with more values, each counted as often as its weight says.

        Identical values give a spread of exactly zero.
        """
        if not len(values):
            return self
        shifted = values - values[0]
        count = len(values) if weights is None else int(weights.sum())
        offset = float(np.average(shifted, weights=weights))
        origin = self.mean if self.n else float(values[0])
        n, gap = self.n + count, float(values[0]) - origin + offset - self._remainder
        share = count / n
        distances = (shifted - offset) ** 2
        squares = float(distances.sum() if weights is None else distances @ weights)
        squares += self.n * share * gap * gap + self.sum_of_squares
        if squares < _LEAST_SQUARES and (gap or shifted.any()):
            raise InputError(
                "The values differ too little to be squared. Multiply them by a power of 10."
            )
        step = self._remainder + share * gap
        mean = origin + step
        return Moments(n, mean, squares, step - (mean - origin))
