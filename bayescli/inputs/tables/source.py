"""What every kind of file provides: its cells, a bounded number at a time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bayescli.errors import UsageError
from bayescli.inputs.tables.names import ColumnNames

# About this many of a file's cells are in memory at once. Read it as `source.BATCH_CELLS`.
BATCH_CELLS = 1_000_000
SAMPLE_ROWS = 1000

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Row = Sequence[str | None]
# The columns to read. A number type is a wish: cells that do not fit it come as text.
Wanted = Mapping[str, type[pl.DataType]]


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows, with their row numbers and their places in the file."""

    cells: dict[str, pl.Series]
    rows: Integers
    places: Integers

    def sliced(self, start: int, stop: int) -> "Chunk":
        """The rows from index `start` up to `stop`."""
        cells = {name: part.slice(start, stop - start) for name, part in self.cells.items()}
        return Chunk(cells, self.rows[start:stop], self.places[start:stop])

    def only(self, keep: NDArray[np.bool_]) -> "Chunk":
        """The rows where `keep` is true."""
        if keep.all():
            return self
        mask = pl.Series(keep)
        cells = {name: part.filter(mask) for name, part in self.cells.items()}
        return Chunk(cells, self.rows[keep], self.places[keep])


@dataclass(frozen=True)
class Types:
    """What a file with typed cells knows.

    `pointed` are the columns whose numbers, as text, are sure to have decimal points. `remarks`
    are notes on columns, due if they are used. `codes` names, for a column of value labels, the
    further column with the numbers behind them. `order` gives the labels of an ordered category.
    `categorical` columns are factors in a formula, even if their labels are numbers.
    """

    pointed: frozenset[str]
    remarks: dict[str, str] = field(default_factory=dict)
    codes: dict[str, str] = field(default_factory=dict)
    order: Callable[[str], Sequence[str]] = lambda column: ()
    categorical: frozenset[str] = frozenset()


class RowSource(Protocol):
    """Rows that can be read any number of times."""

    def chunks(self, wanted: Wanted) -> Iterator[Chunk]:
        """One pass over the rows. No chunk is empty."""


class File(RowSource, Protocol):
    """A whole table."""

    name: str
    names: ColumnNames
    # What a place is called: "line" or "row".
    unit: str
    # Semicolons suggest a country where 1.234 is a whole number.
    semicolons: bool
    # The first rows as text, and whether they are all the rows.
    head: Sequence[Row]
    small: bool

    @property
    def types(self) -> Types | None:
        """None for plain text."""

    def tail(self) -> Sequence[Row]:
        """The last rows as text."""


def where(file: File, place: int) -> str:
    """`data.csv, line 17`."""
    return f"{file.name}, {file.unit} {place}"


def texts(source: RowSource, column: str) -> Iterator[pl.Series]:
    """One pass over one column, as text."""
    return (chunk.cells[column] for chunk in source.chunks({column: pl.String}))


def add_note(notes: list[str], note: str) -> None:
    """A note is given once, however many passes find its cause."""
    if note not in notes:
        notes.append(note)


def missing_extra(name: str, extra: str) -> UsageError:
    """The error for a file whose reader is not installed."""
    return UsageError(
        f'Reading {name} needs the extra "{extra}". In the project folder, run: '
        f'pip install ".[{extra}]". Or save the table as CSV.'
    )
