"""Parquet files, whose columns already have types."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO

import numpy as np
import polars as pl

from bayescli.errors import UsageError
from bayescli.inputs.tables import source
from bayescli.inputs.tables.names import Names
from bayescli.inputs.tables.source import Chunk, Row, Wanted
from bayescli.progress import progress


@contextmanager
def _reading(name: str) -> Iterator[None]:
    """Report what Polars cannot read as a fault of the file."""
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise UsageError(
            f"{name} cannot be read as Parquet ({cause}). "
            "Save it again, or give it the extension of what it really is."
        ) from error


def _as_text(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Duration):
        values = cells.to_list()
        return pl.Series(
            [None if value is None else str(value) for value in values], dtype=pl.String
        )
    return cells.cast(pl.String)


class ParquetFile:
    """A Parquet file."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self.name, self.unit, self.semicolons = name, "row", False
        file.seek(0)
        with _reading(name):
            self._frame = pl.scan_parquet(file)
            headings = self._frame.collect_schema().names()
            self._length: int = self._frame.select(pl.len()).collect().item()
        if not self._length or not headings:
            raise UsageError(f"{name} has no rows. Check what wrote it.")
        self.names = Names(headings, name)
        self._sample = max(20, min(source.SAMPLE_ROWS, 20_000 // len(headings)))
        self.head = self._rows_from(0)
        self.small = self._length <= self._sample

    def _rows_from(self, start: int) -> Sequence[Row]:
        with _reading(self.name):
            frame = self._frame.slice(start, self._sample).collect()
            return list(zip(*(_as_text(cells).to_list() for cells in frame), strict=True))

    def tail(self) -> Sequence[Row]:
        """The last rows."""
        return self.head if self.small else self._rows_from(self._length - self._sample)

    def chunks(self, wanted: Wanted) -> Iterator[Chunk]:
        """One pass over the rows."""
        chosen = self._frame.select(pl.nth([self.names.position[name] for name in wanted] or [0]))
        step = max(1, source.BATCH_CELLS // max(4, len(wanted)))
        row = 1
        with progress(f"Reading {self.name}", self._length) as advance, _reading(self.name):
            for frame in chosen.collect_batches(chunk_size=step):
                cells = {
                    name: part.cast(pl.Float64)
                    if kind != pl.String and part.dtype.is_numeric()
                    else _as_text(part)
                    for (name, kind), part in zip(wanted.items(), frame, strict=False)
                }
                rows = np.arange(row, row + frame.height)
                row += frame.height
                advance(frame.height)
                yield Chunk(cells, rows, rows)
