"""Sorted draws, each of which may stand for many alike."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from bayescli.core.arrays import Array, Indices, floats


class OrderStatistics:
    """Answers as the draws would if they were written out. No `counts` means one of each."""

    def __init__(self, values: Array, counts: Array | None = None) -> None:
        self.values, self.counts = values, counts
        self.size = len(values) if counts is None else int(counts.sum())

    @classmethod
    def of(cls, values: ArrayLike, counts: Array | None = None) -> "OrderStatistics":
        """From values in any order."""
        ordered = np.sort(floats(values), axis=None)
        return cls(ordered, None if counts is None else counts[np.argsort(values)])

    def __getitem__(self, rows: slice) -> "OrderStatistics":
        return OrderStatistics(
            self.values[rows], None if self.counts is None else self.counts[rows]
        )

    @cached_property
    def _starts(self) -> Indices:
        return np.append(0, self.counts).cumsum().astype(np.intp)  # type: ignore[arg-type]

    def before(self, rows: ArrayLike) -> Indices:
        """How many draws precede these rows."""
        return np.asarray(rows) if self.counts is None else self._starts[np.asarray(rows)]

    def row_of(self, ranks: ArrayLike) -> Indices:
        """The rows that hold the draws of these ranks, which count from 0."""
        if self.counts is None:
            return np.asarray(ranks)
        return np.asarray(np.searchsorted(self._starts, ranks, "right") - 1)

    def at(self, ranks: ArrayLike) -> Array:
        """The draws of these ranks."""
        return self.values[self.row_of(ranks)]

    def quantile(self, shares: ArrayLike) -> Array:
        """Interpolated, as by R's default; NumPy's weighted quantiles are not."""
        if self.counts is None:
            return floats(np.quantile(self.values, floats(shares)))
        ranks = floats(shares) * (self.size - 1)
        below, above = self.at(np.floor(ranks)), self.at(np.ceil(ranks))
        return floats(below + ranks % 1 * (above - below))

    @property
    def sd(self) -> float:
        """The sample sd, whatever the offset and scale."""
        halved_gaps = self.values / 2 - self.at(self.size // 2) / 2
        reach = float(max(-halved_gaps[0], halved_gaps[-1]))
        if not reach:
            return 0.0
        gaps = halved_gaps / reach
        squares = (gaps - np.average(gaps, weights=self.counts)) ** 2
        total = squares.sum() if self.counts is None else squares @ self.counts
        return reach * float(np.sqrt(total / (self.size - 1))) * 2
