"""The table that a command is handed."""

import re
import shlex
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack
from copy import copy
from functools import cache, cached_property, partial, reduce
from itertools import islice
from operator import getitem, itemgetter, or_
from typing import IO, Any, Unpack

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bayescli.errors import InputError, UsageError
from bayescli.inputs.tables.batch import Batch, joined
from bayescli.inputs.tables.cells import tidy
from bayescli.inputs.tables.columns import Columns, Kind, missing
from bayescli.inputs.tables.conditions import Condition, where_not
from bayescli.inputs.tables.echo import are_decimals, echoed
from bayescli.inputs.tables.groups import Key, Split, count_keys
from bayescli.inputs.tables.labels import in_order, in_time_order, label_of
from bayescli.inputs.tables.reading import Request, TableScan
from bayescli.inputs.tables.source import Floats, Integers, RowSource, add_note
from bayescli.inputs.tables.spool import temporary
from bayescli.inputs.tables.two_valued import MOST_SPELLINGS, choose_positive, outcome
from bayescli.inputs.tables.values import gaps, type_for_gaps
from bayescli.inputs.tables.weights import counts_column
from bayescli.phrases import quoted


class Table:
    """Rows that can be read any number of times, in flat memory.

    `name` is for messages. `columns` are cleaned and unique, and `unnamed` are those of them whose
    heading was blank. Columns that group or weigh the rows are not among them, but can still be
    named. Every method but `column` and `has` takes real names, as `column` returns them.

    `weight` is the column of --weight, and `data` the file as it was given, or None for a frame.
    `mixed` holds a refusal for a column with labels that mark sums of other rows, which only its
    use would keep apart.
    """

    def __init__(
        self,
        columns: Columns,
        notes: list[str],
        stack: ExitStack,
        weight: str | None,
        data: IO[bytes] | None,
        mixed: Mapping[str, str],
    ) -> None:
        self.name, self.notes, self.weight, self.data = columns.file.name, notes, weight, data
        self.columns = tuple(name for name in columns.in_use if name != weight)
        self.unnamed, self.dates = columns.unnamed, columns.dates
        self.whole = self  # for a group, the table that it is a part of
        self._judged, self._names, self._mixed = columns, columns.file.names, mixed
        self._rows: RowSource = columns.file.chunks
        # Groups within groups share one file, since a process may open only so many.
        self._scratch = cache(partial(temporary, stack))
        self.positive_label = cache(self._positive_label)  # the whole table decides for its groups
        self._used: set[str] = set()
        self._counts_notes: list[str] = []

    def has(self, name: str) -> bool:
        """Whether `name` is a column, apart from case, spaces and Unicode form."""
        return bool(self._names.matches(name))

    def column(self, name: str | None, flag: str) -> str:
        """The real name of what was typed for `flag`. None stands for the only column."""
        if name is not None:
            return self._names.find(name, flag)
        named = list(self.columns)
        if named[1:] and named[0] in self.unnamed:
            del named[0]
        filled = (c for c in named if len(named) == 1 or self.kind(c) != "empty")
        only, another = next(filled, None), next(filled, None)
        if only is None or another is not None:
            raise UsageError(
                f"Say which column of {self.name} to use, with {flag}. {self._names.listing()}"
            )
        return only

    def kind(self, column: str) -> Kind:
        """`number` if most values are numbers, `empty` if there are none. TRUE is a label."""
        return self._judged.kind(column)

    def is_date(self, column: str) -> bool:
        """Whether the column holds dates. Its `kind` is then `label`, unless they are digits."""
        return self.dates.holds(column)

    def iso(self, column: str, days: Floats) -> list[str]:
        """Days since 1970 in ISO form, as quarters, months, days or times, like the column's."""
        return self.dates.format(column).iso(days)

    def typed_day(self, column: str, typed: str, flag: str) -> float:
        """The start of a date that was typed for `flag`, in ISO or as the column spells them."""
        period = self.dates.period(column, typed.strip())
        if period is None:
            raise UsageError(
                f"{flag} {quoted(typed)}: {quoted(column)} holds dates. "
                "Write yours like 2024-03-31."
            )
        return period.start

    def time_column(self) -> str | None:
        """The column of --time, or else the table's only column of dates, if there is one."""
        if (typed := self._judged.settings.time) is not None:
            return self.column(typed, "--time")
        dated = list(islice(filter(self.is_date, self.whole.columns), 2))
        return dated[0] if len(dated) == 1 else None

    def times(self, rows: Integers, *, strict: bool = True) -> Floats | None:
        """The times of these `Batch.rows` in `time_column`, or None if there is no such column.

        They are days, numbers, or the ranks of labels like `week 9`. A time that is missing or
        unclear is refused; but unless `strict` or --time was typed, it gives None.
        """
        column = self.time_column()
        if column is None:
            return None
        try:
            return self._times(column, rows)
        except InputError:
            if strict or self._judged.settings.time is not None:
                raise
            return None

    @cached_property
    def first_times(self) -> Floats | None:
        """The `times` of the first batch."""
        if self.time_column() is None:
            return None
        return self.times(next(self._rows({})).rows, strict=False)

    def _times(self, column: str, rows: Integers) -> Floats:
        numeric = self.is_date(column) or self.kind(column) == "number"
        request = Request(numbers=[column], dates=True) if numeric else Request(labels=[column])
        request["drop_missing"] = False
        asked, parts = np.unique(rows), []
        for batch in TableScan(self._judged, request).batches(self._rows, []):
            parts.append(batch.part(np.flatnonzero(np.isin(batch.rows, asked))))
            if sum(part.size for part in parts) == len(asked):
                break
        batch = joined(parts)
        by_row = np.argsort(batch.rows, kind="stable")
        batch = batch.part(by_row[np.searchsorted(batch.rows[by_row], rows)])
        if labels := batch.labels.get(column):
            ranks = labels.recode(in_time_order(labels.values, column))
            times = np.where(ranks < 0, np.nan, ranks)
        else:
            times = batch.numbers[column]
        if (unknown := np.isnan(times)).any():
            raise InputError(
                f"{batch.where(int(unknown.argmax()))} has no time in {quoted(column)}, so its "
                "place among the rows is unknown. Fill it in, or leave out such rows with "
                f"{where_not(column, '')}."
            )
        return times

    def time_order(self, rows: Integers, *, strict: bool = True) -> NDArray[np.intp]:
        """The indexes that sort these `Batch.rows` by their `times`, and else as in the file."""
        times = self.times(rows, strict=strict)
        return np.lexsort([rows] if times is None else [rows, times])

    def condition(self, typed: str, flag: str) -> tuple[str, Callable[[str], bool]]:
        """The column of a test like those of --where, and whether a label of it passes."""
        test = Condition(self._judged, typed, flag)
        return test.column, test.holds_for

    def is_ordered(self, column: str) -> bool:
        """Whether its labels have an order of their own, which `levels` then follows."""
        return bool(self._judged.ranks(column))

    def is_categorical(self, column: str) -> bool:
        """Whether a typed file or a frame declares it so, even if its labels are numbers."""
        return column in self._judged.file.categorical

    def codes_hint(self, column: str) -> str:
        """A further sentence for an error, if the column has value labels where numbers are due."""
        codes = self._judged.file.codes.get(column)
        return f" The numbers behind its labels are in {quoted(codes)}." if codes else ""

    def levels(
        self, column: str, *, complete: Sequence[str] = (), most: int | None = None
    ) -> list[str]:
        """The distinct labels, sorted, of the rows that also have values in `complete`.

        With `most`, the search stops at `most + 1` labels.
        """
        self._names.require_single(column)
        others = [name for name in complete if name != column]
        wanted = {name: type_for_gaps(self._judged, name) for name in others}
        found: set[str | None] = {None}
        for chunk in self._rows({**wanted, column: pl.String}):
            text = chunk.cells[column]
            if others:
                lacking = (gaps(self._judged, name, chunk.cells[name]) for name in others)
                text = text.filter(~reduce(or_, lacking))
            for cell in text.drop_nulls().unique(maintain_order=True):
                found.add(label_of(self._judged, column, cell))
                if most is not None and len(found) > most + 1:
                    return in_order(filter(None, found))
        return in_order(filter(None, found))

    def all_distinct(self, column: str) -> bool:
        """Whether no label occurs twice in the whole table, judged by its first 100,000."""
        seen: set[str] = set()
        if self.weight is not None and set(self._judged.sample(self.weight)) != {"1"}:
            return False
        for text in self._judged.file.texts(column):
            for cell in text.filter(~missing(text, self._judged.missing_texts(column))):
                if tidy(cell) in seen:
                    return False
                seen.add(tidy(cell))
                if len(seen) >= 100_000:
                    return True
        return len(seen) > 1

    def _positive_label(self, column: str, positive: str | None) -> str:
        """The positive label of a two-valued column, given what --positive says, if anything.

        A third value is refused: here, or if it lies far down, when the column is read.
        """
        self._names.require_single(column)
        first = {label_of(self._judged, column, cell) for cell in set(self._judged.sample(column))}
        labels = in_order(filter(None, first))
        # Two outcomes in the first rows save a pass over the file.
        if not self._judged.file.small and len(set(map(outcome, labels))) < 2:
            labels = self.levels(column, most=MOST_SPELLINGS)
        typed = positive and (label_of(self._judged, column, positive) or positive)
        chosen = choose_positive(column, labels, typed)
        self._judged.outcomes[column] = {outcome(label): label for label in labels}
        if typed and outcome(chosen) not in map(outcome, labels):
            note = f"No row of column {quoted(column)} is {quoted(typed)}: all are negative."
            add_note(self.notes, note)
        return chosen

    def batches(self, **request: Unpack[Request]) -> Iterator[Batch]:
        """One pass over the rows, in batches that are never empty."""
        scan = TableScan(self._judged, request, self.weight)
        numbers = request.get("numbers", ())
        for column, refusal in self._mixed.items():
            if numbers and column not in self._used | scan.as_text:
                raise UsageError(refusal)
        yield from scan.batches(self._rows, self.notes)
        if not scan.used <= self._used:
            self._used |= scan.used
            self._look_for_counts(only_labels=not numbers)

    def _look_for_counts(self, only_labels: bool) -> None:
        """Point to --weight if a column of counts goes unused, until a later pass uses it."""
        notes = self.whole.notes
        notes[:] = [note for note in notes if note not in self._counts_notes]
        if self.weight is None and (column := counts_column(self._judged, self._used, only_labels)):
            self._counts_notes.append(
                f"Each row of {self.name} counts as one observation. If column {quoted(column)} "
                f"says how many it stands for, add --weight {shlex.quote(column)}."
            )
            notes.append(self._counts_notes[-1])

    def read(self, **request: Unpack[Request]) -> Batch:
        """All the rows of `batches` at once."""
        return joined(list(self.batches(**request)))

    def raw_for_echo(self, columns: Sequence[str], numbers: Collection[str]) -> list[str]:
        """The columns whose text `echo` needs. Decimals among `numbers` are not parsed twice."""
        return [c for c in columns if not (c in numbers and are_decimals(self._judged, c))]

    def echo(self, batch: Batch, columns: Sequence[str]) -> dict[str, NDArray[Any]]:
        """Columns to show beside results, from a batch that was read with `raw_for_echo`.

        Whole numbers come as int64, and decimals as float64 with NaN for a missing cell. Any
        other mixture comes as objects: int, float, str and None. No cell is ever refused.
        """
        return {
            name: echoed(self._judged, name, batch.raw[name], batch.numbers.get(name))
            if name in batch.raw
            else batch.numbers[name]
            for name in columns
        }

    def groups(self, *columns: str) -> Iterator[tuple[Any, "Table"]]:
        """Each label of a column, in sorted order, with a table of its rows and its own notes.

        Several columns give a tuple of labels for each combination that occurs.
        """
        by = list(dict.fromkeys(columns))
        counts = self._count_keys(by)
        levels = (in_order(set(labels)) for labels in zip(*counts, strict=True))
        ranks = [{label: rank for rank, label in enumerate(labels)} for labels in levels]
        keys = sorted(counts, key=lambda key: list(map(getitem, ranks, key)))
        part = self._split(by, {key: counts[key] for key in keys})
        # Of one place, itemgetter gives the label alone.
        labels_of = itemgetter(*map(by.index, columns))
        for number, key in enumerate(keys):
            yield labels_of(key), part(number, number)

    def cumulative(self, column: str) -> Iterator[tuple[str, "Table"]]:
        """Each value of a column, earliest first, with a table of its rows and all earlier ones."""
        counts = self._count_keys([column])
        labels = [label for (label,) in counts]
        if self.is_date(column):
            steps = self._steps_of_dates(column, labels)
        else:
            steps = {label: label for label in in_time_order(labels, column)}
        part = self._split([column], {(label,): counts[label,] for label in steps})
        for step, last in {step: number for number, step in enumerate(steps.values())}.items():
            yield step, part(0, last)

    def _steps_of_dates(self, column: str, labels: list[str]) -> dict[str, str]:
        """The ISO spelling of each label, earliest first. Labels in ISO form stay as they are."""
        days = self.dates.format(column).days(pl.Series(labels))
        if np.isnan(days).any():
            self.read(numbers=[column], dates=True, weighted=True)  # names the line at fault
        order = np.argsort(days)
        labels = [labels[index] for index in order]
        in_iso = all(
            re.match(r"[0-9]{4}-?(?:[QW]|[0-9]{2}(?:$|-[0-9]{2}))", each) for each in labels
        )
        idle_clock = not (days % 1).any() and any(":" in label for label in labels)
        if in_iso and not idle_clock and len(set(days)) == len(labels):
            return dict(zip(labels, labels, strict=True))
        return dict(zip(labels, self.iso(column, days[order]), strict=True))

    def _count_keys(self, by: Sequence[str]) -> Mapping[Key, int]:
        self._used.update(by)
        scan = TableScan(self._judged, {"labels": by})
        try:
            return count_keys(scan.batches(self._rows, self.notes))
        except InputError as error:
            raise UsageError(str(error)) from error

    def _split(self, by: Sequence[str], counts: dict[Key, int]) -> Callable[[int, int], "Table"]:
        """What makes a table of consecutive groups, given the numbers of the first and the last."""
        split = Split(self._rows, self._judged, by, counts, self._scratch())
        rest = tuple(name for name in self.columns if name not in by)

        def part(first: int, last: int) -> Table:
            table = copy(self)
            table._rows, table.columns, table.notes = partial(split.chunks, first, last), rest, []
            return table

        return part
