"""One pass over a table: cells become arrays, and incomplete rows are left out."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bayescli.core.arrays import _gaps
from bayescli.errors import InputError, UsageError
from bayescli.inputs.tables import cells
from bayescli.inputs.tables.batch import Batch, RawCells
from bayescli.inputs.tables.columns import Columns
from bayescli.inputs.tables.labels import Labels, read_labels
from bayescli.inputs.tables.source import Chunk, Floats, RowSource, Wanted, add_note, where
from bayescli.inputs.tables.two_valued import outcome
from bayescli.inputs.tables.values import (
    gaps,
    lenient_numbers,
    quickest_type,
    read_days,
    read_numbers,
    type_for_gaps,
)
from bayescli.inputs.tables.weights import repeated
from bayescli.phrases import counted, listed, quoted

# Past this many labels a column is free text, where differences of case are no surprise.
_MOST_COMPARED = 2000


@dataclass(frozen=True)
class Request:
    """The arguments of `Table.batches`."""

    numbers: Sequence[str] = ()
    labels: Sequence[str] = ()
    binary: Mapping[str, str] = field(default_factory=dict)
    raw: Sequence[str] = ()
    complete: Sequence[str] = ()
    drop_missing: bool = True
    weight: str | None = None
    weighted: bool = False
    dates: Collection[str] = ()  # those of `numbers` that are read as days
    lenient: Sequence[str] = ()


class Pass:
    """Yields batches, and remembers what the notes at the end need."""

    def __init__(self, source: RowSource, columns: Columns, request: Request) -> None:
        self._source, self._columns, self._request = source, columns, request
        self._kept = self._count = self._dropped = self._dropped_weight = 0
        self._lacking: set[str] = set()
        self._seen: dict[str, set[str]] = {column: set() for column in request.labels}

    def __iter__(self) -> Iterator[Batch]:
        for chunk in self._source.chunks(self._wanted()):
            batch = self._convert(chunk)
            self._kept += batch.size
            self._dropped += len(chunk.rows) - batch.size
            self._count += batch.count
            if batch.size and batch.weighted and not self._request.weighted:
                yield from repeated(batch, self._count)
            elif batch.size:
                yield batch

    def conclude(self, notes: list[str]) -> None:
        """Say what was left out or looked odd. No rows at all is an error."""
        file = self._columns.file
        in_file_order = sorted(self._lacking, key=lambda name: file.names.position.get(name, -1))
        lacking = listed(map(quoted, in_file_order), "or", 8)
        if not self._kept:
            cause = f"every row lacks a value in {lacking}" if lacking else "it holds no data"
            raise InputError(f"{file.name} has no rows to use: {cause}. Check the columns named.")
        if self._dropped:
            total = self._kept + self._dropped
            weighed = f", which stand for {self._dropped_weight:,}," if self._request.weight else ""
            add_note(
                notes,
                f"Dropped {self._dropped:,} of {counted(total, 'row')}{weighed} "
                f"with a missing value in {lacking}.",
            )
        for note in self._column_notes():
            if note:
                add_note(notes, note)

    def _column_notes(self) -> Iterator[str | None]:
        columns, request = self._columns, self._request
        for column in request.numbers:
            yield from columns.number_notes.get(column, ())
            yield columns.marks.notes.get(column)
        if types := columns.file.types:
            yield from map(types.remarks.get, (*request.numbers, *request.labels))
        for column, seen in self._seen.items():
            yield from columns.spellings.notes(column, seen if len(seen) <= _MOST_COMPARED else ())
            if columns.settings.missing is None:
                yield self._missing_word_note(column, seen)

    def _missing_word_note(self, column: str, seen: set[str]) -> str | None:
        """NA may be North America."""
        columns = self._columns
        if columns.file.types and (kept := min(filter(cells.is_missing, seen), default=None)):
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
        request, columns = self._request, self._columns
        for column in (*request.numbers, *request.labels, *request.binary):
            columns.file.names.require_single(column)
        wanted = {column: type_for_gaps(columns, column) for column in request.complete}
        for column in request.lenient:
            wanted[column] = (
                pl.String if columns.dates.holds(column) else quickest_type(columns, column)
            )
        wanted |= {column: quickest_type(columns, column) for column in request.numbers}
        for column, positive in request.binary.items():
            bits = positive == "1" and set(columns.outcomes.get(column, ())) == {"0", "1"}
            wanted[column] = quickest_type(columns, column) if bits else pl.String
        if request.weight is not None and wanted.get(request.weight) != pl.String:
            wanted[request.weight] = quickest_type(columns, request.weight)
        return wanted | dict.fromkeys((*request.labels, *request.raw, *request.dates), pl.String)

    def _labels(self, chunk: Chunk, column: str) -> Labels:
        """A column's labels. One that was taken as two-valued may not turn out otherwise."""
        labels = read_labels(self._columns, column, chunk.cells[column].cast(pl.String))
        known = self._columns.outcomes.get(column)
        if known is not None:
            third = [outcome(label) not in known for label in labels.values]
            if any(third):
                index = int(np.array([*third, False])[labels.codes].argmax())
                raise UsageError(
                    f"{where(self._columns.file, int(chunk.places[index]))}: column "
                    f"{quoted(column)} must have two values, but besides "
                    f"{listed(map(quoted, known.values()))} it has "
                    f"{quoted(labels.values[labels.codes[index]])}. Correct it, or if it means "
                    "missing, name it with --missing."
                )
        return labels

    def _binary(self, chunk: Chunk, column: str, positive: str) -> Floats:
        if chunk.cells[column].dtype != pl.String:
            values = chunk.cells[column].cast(pl.Float64).to_numpy()
            coded = self._columns.missing_codes
            if not coded and ((values == 0) | (values == 1) | np.isnan(values)).all():
                return values
        labels = self._labels(chunk, column)
        is_positive = [outcome(value) == outcome(positive) for value in labels.values]
        return np.array([*is_positive, np.nan])[labels.codes]

    def _lenient(self, chunk: Chunk, column: str) -> Floats:
        columns, part = self._columns, chunk.cells[column]
        try:
            if columns.dates.holds(column):
                return columns.dates.format(column).days(part.cast(pl.String))
            return lenient_numbers(columns, column, part).astype(np.float64, copy=False)
        except UsageError:
            return np.full(len(part), np.nan)

    def _convert(self, chunk: Chunk) -> Batch:
        """The rows to use."""
        request, columns = self._request, self._columns
        numbers = {
            name: (read_days if name in request.dates else read_numbers)(columns, chunk, name)
            for name in request.numbers
        }
        for name, positive in request.binary.items():
            numbers[name] = self._binary(chunk, name, positive)
        labels = {name: self._labels(chunk, name) for name in request.labels}
        raw = {name: chunk.cells[name] for name in request.raw}
        rows, places = chunk.rows, chunk.places
        keep = self._complete_rows(chunk, numbers, labels) if request.drop_missing else None
        numbers = {name: self._lenient(chunk, name) for name in request.lenient} | numbers
        weights = None
        if request.weight is not None:
            weights = read_numbers(columns, chunk, request.weight)
            if keep is not None:
                self._dropped_weight += int(weights[~keep].sum())
                weights = weights[keep]
        if keep is not None:
            numbers = {name: values[keep] for name, values in numbers.items()}
            labels = {name: _only(values, keep) for name, values in labels.items()}
            raw = {name: values.filter(pl.Series(keep)) for name, values in raw.items()}
            rows, places = rows[keep], places[keep]
        for name, seen in self._seen.items():
            if len(seen) <= _MOST_COMPARED:
                seen.update(labels[name].values)
        return Batch(numbers, labels, RawCells(raw), rows, places, columns, weights)

    def _complete_rows(
        self, chunk: Chunk, numbers: dict[str, Floats], labels: dict[str, Labels]
    ) -> NDArray[np.bool_] | None:
        """Which rows to keep, or None for all."""
        absent = _gaps(numbers)
        absent |= {name: values.codes < 0 for name, values in labels.items()}
        for name in self._request.complete:
            if name not in numbers and name not in labels:
                absent[name] = gaps(self._columns, name, chunk.cells[name])
        absent = {name: gap for name, gap in absent.items() if gap.any()}
        self._lacking.update(absent)
        return ~np.logical_or.reduce(list(absent.values())) if absent else None


def _only(labels: Labels, keep: NDArray[np.bool_]) -> Labels:
    """The labels of the kept rows, none of which is missing."""
    codes = labels.codes[keep]
    used = np.bincount(codes, minlength=len(labels.values)) > 0
    values = [value for value, is_used in zip(labels.values, used, strict=True) if is_used]
    return Labels((np.cumsum(used) - 1)[codes], values)
