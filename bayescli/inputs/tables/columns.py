"""Judgements that hold for a whole column: numbers or labels, and which decimal mark."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Literal

import polars as pl

from bayescli.inputs.tables import cells
from bayescli.inputs.tables.marks import Marks
from bayescli.inputs.tables.source import File, Row

Kind = Literal["number", "label", "empty"]


def missing(column: pl.Series) -> pl.Series:
    """Which cells are missing, in a column of text or of numbers."""
    if column.dtype == pl.String:
        return column.str.strip_chars().str.to_lowercase().is_in(cells.MISSING).fill_null(True)
    return column.is_nan().fill_null(True) if column.dtype.is_float() else column.is_null()


def _present(sample: Iterable[str | None]) -> list[str]:
    return [cell for cell in sample if cell is not None and not cells.is_missing(cell)]


def _kind_of(numbers: int, total: int, placeholders: int) -> Kind:
    if not total:
        return "empty"
    return "number" if numbers and 2 * numbers >= total - placeholders else "label"


def _count_numbers(present: pl.Series) -> int:
    if present.dtype != pl.String:
        return len(present)
    others = present.filter(present.cast(pl.Float64, strict=False).is_null())
    counts = others.filter(others.str.contains(r"\d")).alias("cell").value_counts()
    dressed: int = sum(count for cell, count in counts.iter_rows() if cells.is_number(cell))
    return len(present) - len(others) + dressed


class Columns:
    """Judges each column of a file once, from its first rows where those settle the matter."""

    def __init__(self, file: File, decimal: str | None) -> None:
        self.file = file
        self.marks = Marks(file, self.sample, decimal)
        self._kinds: dict[str, Kind | None] = {}
        self._samples: dict[str, list[str]] = {}
        # For each column taken as two-valued, its labels so far by outcome.
        self.outcomes: dict[str, dict[str, str]] = {}
        self.unit_notes: dict[str, str | None] = {}

    @cached_property
    def tail(self) -> Sequence[Row]:
        """The last rows of the file."""
        return self.file.tail()

    @cached_property
    def in_use(self) -> tuple[str, ...]:
        """The columns, less the empty ones that separators at the ends of lines make."""
        names = list(self.file.names.columns)
        while names[1:] and names[-1] in self.file.names.unnamed and not self.sample(names[-1]):
            if _present(row[len(names) - 1] for row in self.tail):
                break
            names.pop()
        return tuple(names)

    @cached_property
    def unnamed(self) -> frozenset[str]:
        """The columns in use that have no heading."""
        return self.file.names.unnamed.intersection(self.in_use)

    def sample(self, column: str) -> list[str]:
        """The cells that are present in the first rows."""
        if column not in self._samples:
            place = self.file.names.position[column]
            self._samples[column] = _present(row[place] for row in self.file.head)
        return self._samples[column]

    def kind(self, column: str) -> Kind:
        """A column holds numbers if at least half of its values are numbers."""
        return self._kind_at_a_glance(column) or self._counted_kinds[column]

    def _kind_at_a_glance(self, column: str) -> Kind | None:
        """None if the ends of the file leave a doubt, as when words are sorted to the top."""
        if column not in self._kinds:
            sample = self.sample(column)
            numbers, total = cells.count_numbers(sample), len(sample)
            sure = self.file.small or 0 < 0.9 * total <= numbers
            if not sure and total and not numbers:
                place = self.file.names.position[column]
                sure = not cells.count_numbers(_present(row[place] for row in self.tail[-20:]))
            placeholders = sum(map(sample.count, cells.PLACEHOLDERS))
            self._kinds[column] = _kind_of(numbers, total, placeholders) if sure else None
        return self._kinds[column]

    @cached_property
    def _counted_kinds(self) -> dict[str, Kind]:
        """One pass settles all the doubtful columns, of which a wide table may have many."""
        doubtful = [name for name in self.file.names.columns if not self._kind_at_a_glance(name)]
        numbers, totals, placeholders = (dict.fromkeys(doubtful, 0) for _ in range(3))
        for chunk in self.file.chunks(dict.fromkeys(doubtful, pl.Float64)):
            for name, part in chunk.cells.items():
                present = part.filter(~missing(part))
                numbers[name] += _count_numbers(present)
                totals[name] += len(present)
                if present.dtype == pl.String:
                    placeholders[name] += int(present.is_in(cells.PLACEHOLDERS).sum())
        return {
            name: _kind_of(numbers[name], totals[name], placeholders[name]) for name in doubtful
        }
