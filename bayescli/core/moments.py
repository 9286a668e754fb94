"""The mean and spread of data that arrive in batches."""

import math
from dataclasses import dataclass

from bayescli.core.arrays import Array


@dataclass(frozen=True)
class Moments:
    """A count, a mean, and the sum of squared distances from that mean."""

    n: int = 0
    mean: float = 0.0
    sum_of_squares: float = 0.0

    @property
    def sd(self) -> float:
        """The sample standard deviation, with n - 1; NaN for fewer than two values."""
        return math.sqrt(self.sum_of_squares / (self.n - 1)) if self.n > 1 else math.nan

    def including(self, values: Array) -> "Moments":
        """These moments with more values. Identical values give a spread of exactly zero."""
        if not len(values):
            return self
        shifted = values - values[0]
        offset = float(shifted.mean())
        n, gap = self.n + len(values), float(values[0]) - self.mean + offset
        share = len(values) / n
        squares = float(((shifted - offset) ** 2).sum()) + self.n * share * gap * gap
        return Moments(n, self.mean + share * gap, self.sum_of_squares + squares)
