"""Rows of a table as NumPy arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bayescli.errors import InputError
from bayescli.inputs.tables.columns import Columns
from bayescli.inputs.tables.labels import Labels, in_order
from bayescli.inputs.tables.source import Floats, Integers
from bayescli.inputs.tables.values import cell_at
from bayescli.phrases import quoted


@dataclass(frozen=True)
class Batch:
    """Some rows of a table. The arrays may be read-only: copy one before changing it.

    `numbers` holds float64 arrays, two-valued columns among them as 0.0 and 1.0. `raw` holds the
    cells as in the file. `rows` counts the table's data rows from 1, dropped ones too. `counts`
    are those of --weight, or None if every row counts once, which saves multiplying by them.
    """

    numbers: dict[str, Floats]
    labels: dict[str, Labels]
    raw: dict[str, pl.Series]
    rows: Integers
    _places: Integers = field(repr=False)
    _columns: Columns = field(repr=False)
    counts: Floats | None

    @property
    def size(self) -> int:
        """The number of rows."""
        return len(self.rows)

    @property
    def weighted(self) -> bool:
        """Whether the rows come with the counts of --weight."""
        return self.counts is not None

    @property
    def weights(self) -> Floats:
        """How many observations each row stands for: 1, unless the batch is `weighted`."""
        return np.ones(self.size) if self.counts is None else self.counts

    def total(self, values: Floats) -> float:
        """The sum of a value for each row, over all the observations."""
        return float((values if self.counts is None else values * self.counts).sum())

    @property
    def count(self) -> int:
        """The number of observations."""
        return self.size if self.counts is None else int(self.counts.sum())

    def part(self, rows: slice | NDArray[np.intp]) -> "Batch":
        """The rows of a slice or of an array of indexes. Label `values` stay as they are."""
        return Batch(
            {name: values[rows] for name, values in self.numbers.items()},
            {name: Labels(each.codes[rows], each.values) for name, each in self.labels.items()},
            {name: text[rows] for name, text in self.raw.items()},
            self.rows[rows],
            self._places[rows],
            self._columns,
            None if self.counts is None else self.counts[rows],
        )

    def without_unused_labels(self) -> "Batch":
        """With only the label `values` that its rows have."""
        return replace(self, labels={name: each.in_use() for name, each in self.labels.items()})

    def written_out(self, rows: NDArray[np.intp]) -> "Batch":
        """The rows of these indexes, each now standing for one observation."""
        return replace(self.part(rows), counts=None)

    def where(self, index: int) -> str:
        """The place of a row in its file, such as `data.csv, line 17`."""
        return self._columns.file.where(self._places[index])

    def require(self, ok: NDArray[np.bool_], column: str, must_be: str) -> None:
        """Refuse the first row where `ok` is false. `must_be` is like `a whole number`."""
        if np.all(ok):
            return
        index = int(np.argmin(ok))
        cell = cell_at(self._columns, column, int(self.rows[index]))
        raise InputError(
            f"{self.where(index)}, column {quoted(column)}: must be {must_be}, "
            f"but is {quoted(cell)}. Correct it if it is a mistake; if it is right, this "
            "analysis does not suit the column."
        )

    def in_range(self, column: str, values: Floats | None = None) -> Floats:
        """A column's numbers, or `values` made of it, unless their squares would overflow."""
        values = self.numbers[column] if values is None else values
        self.require(abs(values) < 1e150, column, "smaller than 1e150 in size")
        return values


def joined(batches: Sequence[Batch]) -> Batch:
    """One batch with the rows of all."""
    first = batches[0]
    if len(batches) == 1:
        return first
    return Batch(
        {name: np.concatenate([b.numbers[name] for b in batches]) for name in first.numbers},
        {name: _joined_labels([b.labels[name] for b in batches]) for name in first.labels},
        {name: pl.concat([b.raw[name] for b in batches]) for name in first.raw},
        np.concatenate([batch.rows for batch in batches]),
        np.concatenate([batch._places for batch in batches]),
        first._columns,
        np.concatenate([batch.weights for batch in batches]) if first.weighted else None,
    )


def _joined_labels(parts: Sequence[Labels]) -> Labels:
    values = in_order({value for part in parts for value in part.values})
    place = {value: code for code, value in enumerate(values)}
    return Labels(np.concatenate([part.coded_by(place) for part in parts]), values)
