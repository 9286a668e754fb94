"""Some thousands of rows from a long table, which is all that a check needs."""

from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np

from bayescli.core.arrays import Array, Indices

Piece = TypeVar("Piece")
MOST_ROWS = 20_000
RUN = 23  # rows; a prime, so that runs fall on every phase of a cycle


class RowSample(Generic[Piece]):
    """Keeps evenly spaced runs of neighbours: all of a short table, else up to about `most`.

    A piece is whatever holds rows, and `take(piece, places)` copies some of them out of it.
    """

    def __init__(
        self, take: Callable[[Piece, Indices], Piece], most: int = MOST_ROWS, run: int = RUN
    ) -> None:
        self._take, self._most, self._run = take, max(most, 4 * run), run
        self._kept: list[tuple[Indices, Piece]] = []  # with each row's run
        self._stride, self.n = 1, 0

    def add(self, piece: Piece, size: int, repeats: Array | None = None) -> None:
        """The next `size` rows, of which the piece may hold each once, with its `repeats`."""
        start, self.n = self.n, self.n + size
        while self.n > self._most * self._stride:
            self._stride *= 2
            chosen = [(np.flatnonzero(runs % self._stride == 0), runs, p) for runs, p in self._kept]
            self._kept = [(runs[at], self._take(p, at)) for at, runs, p in chosen if len(at)]
        period = self._run * self._stride
        firsts = np.arange(start - start % period, self.n, period)
        rows = (firsts[:, None] + np.arange(self._run)).ravel()
        rows = rows[(rows >= start) & (rows < self.n)]
        places = (
            rows - start
            if repeats is None
            else repeats.cumsum().searchsorted(rows - start, "right")
        )
        if len(rows):
            kept = piece if len(rows) == size and repeats is None else self._take(piece, places)
            self._kept.append((rows // self._run, kept))

    @property
    def pieces(self) -> list[Piece]:
        """In the table's order."""
        return [piece for _, piece in self._kept]
