"""What every kind of file provides: its cells, a bounded number at a time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bayescli.errors import UsageError
from bayescli.inputs.tables.names import ColumnNames

# About this many of a file's cells are in memory at once. Read it as `source.BATCH_CELLS`.
BATCH_CELLS = 1_000_000
SAMPLE_ROWS = 1000
_SLOTS = 1 << 15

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


# One pass over some rows, which can be read any number of times. No chunk is empty.
RowSource = Callable[[Wanted], Iterator[Chunk]]


@dataclass
class File:
    """A whole table. `head` holds its first rows as text, which are all if it is `small`.

    A place in it is called a `unit`. `semicolons` suggest a country where 1.234 is a whole number.

    The rest is known only if its cells are `typed`. `pointed` are the columns whose numbers, as
    text, are sure to have decimal points. `remarks` are notes on columns, due if they are used.
    `codes` names, for a column of value labels, the further column with the numbers behind them.
    `order` gives the labels of an ordered category. `categorical` columns are factors in a
    formula, even if their labels are numbers.
    """

    names: ColumnNames
    chunks: RowSource
    head: Sequence[Row]
    small: bool
    read_tail: Callable[[], Sequence[Row]]
    unit: str = "line"
    semicolons: bool = False
    typed: bool = False
    pointed: frozenset[str] = frozenset()
    remarks: dict[str, str] = field(default_factory=dict)
    codes: dict[str, str] = field(default_factory=dict)
    order: Callable[[str], Sequence[str]] = lambda column: ()
    categorical: frozenset[str] = frozenset()

    @property
    def name(self) -> str:
        return self.names.table

    @cached_property
    def tail(self) -> Sequence[Row]:
        """The last rows as text."""
        return self.head if self.small else self.read_tail()

    def where(self, place: int) -> str:
        """`data.csv, line 17`."""
        return f"{self.name}, {self.unit} {place}"

    def texts(self, column: str) -> Iterator[pl.Series]:
        """One pass over one column, as text."""
        return (chunk.cells[column] for chunk in self.chunks({column: pl.String}))


def distinct_cells(text: pl.Series) -> tuple[pl.Series, NDArray[np.intp]]:
    """Cells among which few repeat, and each cell's place among them.

    A table of their hashes takes a quarter of the time of Polars' own `unique` and cast.
    """
    hashes = text.hash().to_numpy().view(np.int64)
    size = min(_SLOTS, 8 << len(text).bit_length())
    slots, owners = hashes & (size - 1), np.full(size, -1)
    owners[slots] = np.arange(len(text))
    places, owners = (np.cumsum(owners >= 0) - 1).take(slots), owners[owners >= 0]
    crowded_out = np.flatnonzero(hashes[owners].take(places) != hashes)
    places[crowded_out] = len(owners) + np.arange(len(crowded_out))
    return text.gather(np.append(owners, crowded_out)), places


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
