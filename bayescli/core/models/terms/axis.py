"""The range of a column, which a few far values must not stretch."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.core.scales import long_gaps
from bayescli.errors import InputError


@dataclass(frozen=True)
class Span:
    """Data from `low` to `high`, less some stretches `skipped`, each a start and a length.

    A process forgets itself across a gap as long as all the other data, so a longer one can be cut
    to that length.
    """

    low: float
    high: float
    skipped: tuple[tuple[float, float], ...] = ()

    def __post_init__(self) -> None:
        if not 0 < self.range < np.inf:
            raise ValueError

    @classmethod
    def of(cls, name: str, x: Array) -> tuple[Self, float]:
        """With the range that is left if the long gaps are taken out altogether."""
        if x.min() == x.max():
            raise InputError(f"{name} needs a column that varies. Leave it out.")
        starts, gaps, bulk = long_gaps(x)
        skipped = zip((starts + bulk / 2).tolist(), (gaps - bulk).tolist(), strict=True)
        return cls(float(x.min()), float(x.max()), tuple(skipped)), bulk

    def _distance(self, x: Array) -> Array:
        """From `low`. Summing what is kept spares the digits that a very far value would take."""
        ends = [end for start, length in sorted(self.skipped) for end in (start, start + length)]
        lows, highs = [self.low, *ends[1::2]], [*ends[::2], np.inf]
        kept = sum(np.clip(x, low, high) - low for low, high in zip(lows, highs, strict=True))
        return floats(kept + np.minimum(x - self.low, 0))

    @cached_property
    def range(self) -> float:
        """Without what is skipped."""
        return float(self._distance(floats(self.high)))

    def position(self, x: Array) -> Array:
        """From -1/2 at `low` to 1/2 at `high`."""
        return self._distance(x) / self.range - 0.5
