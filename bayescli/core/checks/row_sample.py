"""Some thousands of rows from a long table, which is all that a check needs."""

from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np

from bayescli.core.arrays import Indices

Piece = TypeVar("Piece")
MOST_ROWS = 20_000
_RUN = 53  # rows; a prime, so that runs fall on every phase of a cycle


class RowSample(Generic[Piece]):
    """Keeps evenly spaced runs of neighbours: all of a short table, else up to about `most`.

    A piece is whatever holds rows, and `take(piece, places)` copies some of them out of it.
    """

    def __init__(self, take: Callable[[Piece, Indices], Piece], most: int = MOST_ROWS) -> None:
        self._take, self._most = take, max(most, 4 * _RUN)
        self._kept: list[tuple[Indices, Piece]] = []  # with each row's run
        self._stride, self.n = 1, 0

    def add(self, piece: Piece, size: int) -> None:
        """The next `size` rows."""
        start, self.n = self.n, self.n + size
        while self.n > self._most * self._stride:
            self._stride *= 2
            chosen = [(np.flatnonzero(runs % self._stride == 0), runs, p) for runs, p in self._kept]
            self._kept = [(runs[at], self._take(p, at)) for at, runs, p in chosen if len(at)]
        period = _RUN * self._stride
        firsts = np.arange(start - start % period, self.n, period)
        rows = (firsts[:, None] + np.arange(_RUN)).ravel()
        rows = rows[(rows >= start) & (rows < self.n)]
        if len(rows):
            kept = piece if len(rows) == size else self._take(piece, rows - start)
            self._kept.append((rows // _RUN, kept))

    @property
    def pieces(self) -> list[Piece]:
        """In the table's order."""
        return [piece for _, piece in self._kept]
