"""One pass over a table: cells become arrays, and incomplete rows are left out."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TypedDict

import numpy as np
import polars as pl

from bayescli.core.arrays import _gaps
from bayescli.errors import InputError, UsageError
from bayescli.inputs.tables import cells
from bayescli.inputs.tables.batch import Batch
from bayescli.inputs.tables.columns import Columns
from bayescli.inputs.tables.labels import Labels, read_labels
from bayescli.inputs.tables.source import Chunk, Floats, RowSource, Wanted, add_note
from bayescli.inputs.tables.two_valued import outcome
from bayescli.inputs.tables.values import (
    gaps,
    lenient_numbers,
    number_notes,
    quickest_type,
    read_days,
    read_numbers,
    type_for_gaps,
)
from bayescli.inputs.tables.weights import repeated
from bayescli.phrases import counted, listed, quoted

# Past this many labels a column is free text, where differences of case are no surprise.
_MOST_COMPARED = 2000


class Request(TypedDict, total=False):
    """What to read of a table, and how.

    `binary` maps two-valued columns to their `positive_label`. Unless `drop_missing` is false, a
    row is dropped, with a note, if it lacks a value in `numbers`, `labels`, `binary` or `complete`,
    and no rows left is an error. Otherwise a missing value is NaN or the code -1.

    With `dates`, columns of dates among `numbers` come as days since 1970. With `weighted`, a row
    comes once, with its count in `Batch.weights`; without, it is repeated that often. Columns in
    `lenient` join `Batch.numbers` as days or numbers, not finite where they cannot be read; they
    drop no row and are never refused.
    """

    numbers: Sequence[str]
    labels: Sequence[str]
    binary: Mapping[str, str] | None
    raw: Sequence[str]
    complete: Sequence[str]
    lenient: Sequence[str]
    drop_missing: bool
    dates: bool
    weighted: bool


class TableScan:
    """Yields batches, and remembers what the notes at the end need."""

    def __init__(self, columns: Columns, request: Request, weight: str | None = None) -> None:
        self._columns, self._request, self._weight = columns, request, weight
        self._numbers = list(dict.fromkeys(request.get("numbers", ())))
        self._dates = [c for c in self._numbers if request.get("dates") and columns.dates.holds(c)]
        self._binary, self._raw = request.get("binary") or {}, request.get("raw", ())
        self._complete, self._lenient = request.get("complete", ()), request.get("lenient", ())
        self._seen: dict[str, set[str]] = {column: set() for column in request.get("labels", ())}
        self.as_text = {*self._seen, *self._raw, *self._complete}
        self.used = {*self._numbers, *self._binary, *self.as_text}
        self._lacking: set[str] = set()
        self._dropped = self._dropped_weight = 0

    def batches(self, source: RowSource, notes: list[str]) -> Iterator[Batch]:
        """At the end, say what was left out or looked odd. No rows at all is an error."""
        kept = count = 0
        for batch in map(self._convert, source(self._wanted())):
            kept, count = kept + batch.size, count + batch.count
            if batch.size and batch.weighted and not self._request.get("weighted"):
                yield from repeated(batch, count)
            elif batch.size:
                yield batch
        file = self._columns.file
        in_file_order = sorted(self._lacking, key=lambda name: file.names.position.get(name, -1))
        lacking = listed(map(quoted, in_file_order), "or", 8)
        if not kept:
            cause = f"every row lacks a value in {lacking}" if lacking else "it holds no data"
            raise InputError(f"{file.name} has no rows to use: {cause}. Check the columns named.")
        if self._dropped:
            weighed = f", which stand for {self._dropped_weight:,}," if self._weight else ""
            add_note(
                notes,
                f"Dropped {self._dropped:,} of {counted(kept + self._dropped, 'row')}{weighed} "
                f"with a missing value in {lacking}.",
            )
        for note in filter(None, self._column_notes()):
            add_note(notes, note)

    def _column_notes(self) -> Iterator[str | None]:
        columns = self._columns
        for column in self._numbers:
            yield from () if column in self._dates else number_notes(columns, column)
        yield from map(columns.file.remarks.get, (*self._numbers, *self._seen))
        for column, seen in self._seen.items():
            yield from columns.spellings.notes(column, seen if len(seen) <= _MOST_COMPARED else ())
            if columns.settings.missing is None:
                yield self._missing_word_note(column, seen)

    def _missing_word_note(self, column: str, seen: set[str]) -> str | None:
        """NA may be North America."""
        columns = self._columns
        if columns.file.typed and (kept := min(filter(cells.is_missing, seen), default=None)):
            return (
                f"Column {quoted(column)} has the text {quoted(kept)}, which is read as a label. "
                f"If it means missing, add {columns.missing_option(kept)}."
            )
        word = columns.missing_words.get(column)
        if word and column in self._lacking and columns.kind(column) == "label":
            return (
                f"In column {quoted(column)}, {quoted(word)} is read as missing. "
                "If it is a label, add --missing ''."
            )
        return None

    def _wanted(self) -> Wanted:
        columns = self._columns
        for column in (*self._numbers, *self._seen, *self._binary):
            columns.file.names.require_single(column)
        wanted = {column: type_for_gaps(columns, column) for column in self._complete}
        for column in self._lenient:
            is_date = columns.dates.holds(column)
            wanted[column] = pl.String if is_date else quickest_type(columns, column)
        wanted |= {column: quickest_type(columns, column) for column in self._numbers}
        for column, positive in self._binary.items():
            bits = positive == "1" and set(columns.outcomes.get(column, ())) == {"0", "1"}
            wanted[column] = quickest_type(columns, column) if bits else pl.String
        if self._weight is not None and wanted.get(self._weight) != pl.String:
            wanted[self._weight] = quickest_type(columns, self._weight)
        return wanted | dict.fromkeys((*self._seen, *self._raw, *self._dates), pl.String)

    def _labels(self, chunk: Chunk, column: str) -> Labels:
        """A column's labels. One that was taken as two-valued may not turn out otherwise."""
        labels = read_labels(self._columns, column, chunk.cells[column].cast(pl.String))
        known = self._columns.outcomes.get(column)
        if known is not None:
            third = [outcome(label) not in known for label in labels.values]
            if any(third):
                index = int(np.array([*third, False])[labels.codes].argmax())
                raise UsageError(
                    f"{self._columns.file.where(chunk.places[index])}: column "
                    f"{quoted(column)} must have two values, but besides "
                    f"{listed(map(quoted, known.values()))} it has "
                    f"{quoted(labels.values[labels.codes[index]])}. Correct it, or if it means "
                    "missing, name it with --missing."
                )
        return labels

    def _outcomes(self, chunk: Chunk, column: str, positive: str) -> Floats:
        if chunk.cells[column].dtype != pl.String:
            values = chunk.cells[column].cast(pl.Float64).to_numpy()
            coded = self._columns.missing_codes
            if not coded and ((values == 0) | (values == 1) | np.isnan(values)).all():
                return values
        labels = self._labels(chunk, column)
        is_positive = [outcome(value) == outcome(positive) for value in labels.values]
        return np.array([*is_positive, np.nan])[labels.codes]

    def _leniently(self, chunk: Chunk, column: str) -> Floats:
        columns, part = self._columns, chunk.cells[column]
        try:
            if columns.dates.holds(column):
                return columns.dates.format(column).days(part.cast(pl.String))
            return lenient_numbers(columns, column, part).astype(np.float64, copy=False)
        except UsageError:
            return np.full(len(part), np.nan)

    def _convert(self, chunk: Chunk) -> Batch:
        columns = self._columns
        numbers = {
            name: (read_days if name in self._dates else read_numbers)(columns, chunk, name)
            for name in self._numbers
        }
        for name, positive in self._binary.items():
            numbers[name] = self._outcomes(chunk, name, positive)
        labels = {name: self._labels(chunk, name) for name in self._seen}
        raw = {name: chunk.cells[name] for name in self._raw}
        counts = None if self._weight is None else read_numbers(columns, chunk, self._weight)
        every = {name: self._leniently(chunk, name) for name in self._lenient} | numbers
        batch = Batch(every, labels, raw, chunk.rows, chunk.places, columns, counts)
        if self._request.get("drop_missing", True):
            batch = self._complete_rows(batch, chunk, numbers)
        for name, seen in self._seen.items():
            if len(seen) <= _MOST_COMPARED:
                seen.update(batch.labels[name].values)
        return batch

    def _complete_rows(self, batch: Batch, chunk: Chunk, numbers: dict[str, Floats]) -> Batch:
        absent = _gaps(numbers) | {name: each.codes < 0 for name, each in batch.labels.items()}
        for name in self._complete:
            if name not in numbers and name not in batch.labels:
                absent[name] = gaps(self._columns, name, chunk.cells[name])
        absent = {name: gap for name, gap in absent.items() if gap.any()}
        if not absent:
            return batch
        self._lacking.update(absent)
        kept = batch.part(np.flatnonzero(~np.logical_or.reduce(list(absent.values()))))
        self._dropped += batch.size - kept.size
        self._dropped_weight += batch.count - kept.count
        return kept.without_unused_labels()
