"""Some of a file's rows, as if the others had never been written."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from bayescli.core.arrays import Mask
from bayescli.inputs.tables.source import Chunk, File, Row, Wanted

_FEWEST_SAMPLE_ROWS = 20


class Subset:
    """The rows that `keep` chooses, from cells that are read as `needs` says.

    They keep their places in the file, and their row numbers unless `renumbered`.
    """

    def __init__(
        self, file: File, needs: Wanted, keep: Callable[[Chunk], Mask], renumbered: bool = False
    ) -> None:
        self._file, self._needs, self._keep, self._renumbered = file, needs, keep, renumbered
        self.name, self.names, self.unit = file.name, file.names, file.unit
        self.semicolons, self.types = file.semicolons, file.types
        most = max(len(file.head), _FEWEST_SAMPLE_ROWS)
        head: list[Row] = []
        for chunk in self.chunks(dict.fromkeys(file.names.columns, pl.String)):
            texts = (chunk.cells[name].head(most + 1).to_list() for name in file.names.columns)
            head += zip(*texts, strict=True)
            if len(head) > most:
                break
        self.head: Sequence[Row] = head[:most]
        self.small = len(head) <= most

    def tail(self) -> Sequence[Row]:
        """The whole file's last rows stand in for the subset's, which only a pass could find."""
        return self.head if self.small else self._file.tail()

    def chunks(self, wanted: Wanted) -> Iterator[Chunk]:
        """One pass over the rows."""
        needs = {name: kind for name, kind in self._needs.items() if wanted.get(name) != pl.String}
        row = 1
        for whole in self._file.chunks({**wanted, **needs}):
            chunk = whole.only(self._keep(whole))
            size = len(chunk.rows)
            if size:
                yield replace(chunk, rows=np.arange(row, row + size)) if self._renumbered else chunk
            row += size
