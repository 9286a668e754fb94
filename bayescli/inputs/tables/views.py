"""Tables made from a file's: some of its rows, its columns stacked, or its dates taken apart."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from bayescli.core.arrays import Mask
from bayescli.errors import UsageError
from bayescli.inputs.tables.columns import Columns
from bayescli.inputs.tables.dates import part_of_dates
from bayescli.inputs.tables.names import ColumnNames
from bayescli.inputs.tables.source import Chunk, File, Row, Wanted, add_note
from bayescli.inputs.tables.values import read_days
from bayescli.phrases import quoted

_FEWEST_SAMPLE_ROWS = 20
STACKED = ("name", "value", "row")


class _View:
    """Starts out as the file itself."""

    def __init__(self, file: File) -> None:
        self._file = file
        self.name, self.names, self.unit = file.name, file.names, file.unit
        self.semicolons, self.types = file.semicolons, file.types
        self.head, self.small = file.head, file.small

    def tail(self) -> Sequence[Row]:
        """The file's last rows stand in for a long view's, which only a pass could find."""
        return self.head if self.small else self._file.tail()

    def chunks(self, wanted: Wanted) -> Iterator[Chunk]:
        """One pass over the rows."""
        return self._file.chunks(wanted)

    def _read_head(self) -> None:
        most, columns = max(len(self.head), _FEWEST_SAMPLE_ROWS), self.names.columns
        head: list[Row] = []
        for chunk in self.chunks(dict.fromkeys(columns, pl.String)):
            head += zip(*(chunk.cells[name].head(most + 1) for name in columns), strict=True)
            if len(head) > most:
                break
        self.head, self.small = head[:most], len(head) <= most


class Subset(_View):
    """The rows that `keep` chooses, from cells that are read as `needs` says.

    They keep their places in the file, and their row numbers unless `renumbered`.
    """

    def __init__(
        self, file: File, needs: Wanted, keep: Callable[[Chunk], Mask], renumbered: bool = False
    ) -> None:
        super().__init__(file)
        self._needs, self._keep, self._renumbered = needs, keep, renumbered
        self._read_head()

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


class DateParts(_View):
    """Adds `weekday(d)`, `month(d)` and `year(d)` for whoever names them."""

    def __init__(self, columns: Columns) -> None:
        super().__init__(columns.file)
        self._columns = columns

    def chunks(self, wanted: Wanted) -> Iterator[Chunk]:
        """One pass over the rows."""
        parts = {name: part for name in wanted if (part := self.names.date_part(name))}
        real = {name: kind for name, kind in wanted.items() if name not in parts}
        for chunk in self._file.chunks(real | {dates: pl.String for _, dates in parts.values()}):
            for name, (which, dates) in parts.items():
                days = read_days(self._columns, chunk, dates, as_written=True)
                chunk.cells[name] = part_of_dates(which, days)
            yield chunk


class Stacked(_View):
    """`--stack`: a row for each cell of some columns, with its `name`, `value` and `row`."""

    def __init__(self, columns: Columns, typed: str, notes: list[str]) -> None:
        super().__init__(file := columns.file)
        self._stacked = _stacked_columns(columns, typed)
        kept = [name for name in columns.in_use if name not in self._stacked]
        kept += [codes for name, codes in columns.codes.items() if name in kept]
        # The file's name for each column that stays.
        self._kept = {f"old_{name}" if name in STACKED else name: name for name in kept}
        for new, old in self._kept.items():
            if new != old:
                add_note(notes, f"--stack makes a column {quoted(old)}, so yours is {quoted(new)}.")
        self.names = ColumnNames([*self._kept, *STACKED], file.name)
        self.names.unnamed = file.names.unnamed.intersection(kept)
        self.names.faults = file.names.faults
        if types := file.types:
            pointed = {new for new, old in self._kept.items() if old in types.pointed}
            pointed |= {"value"} if types.pointed.issuperset(self._stacked) else set()
            self.types = replace(types, pointed=frozenset(pointed))
        self.head = self._long(file.head)

    def _long(self, rows: Sequence[Row]) -> list[Row]:
        place = self._file.names.position
        return [
            [*(row[place[old]] for old in self._kept.values()), name, row[place[name]], str(number)]
            for number, row in enumerate(rows, 1)
            for name in self._stacked
        ]

    def tail(self) -> Sequence[Row]:
        """The last rows, with numbers in `row` that only show its kind."""
        return self._long(self._file.tail())

    def chunks(self, wanted: Wanted) -> Iterator[Chunk]:
        """One pass over the rows. Those of one row of the file stay together."""
        kept = {self._kept[name]: kind for name, kind in wanted.items() if name in self._kept}
        stacked = dict.fromkeys(self._stacked, wanted["value"]) if "value" in wanted else {}
        width = len(self._stacked)
        for chunk in self._file.chunks(kept | stacked):
            size = len(chunk.rows)
            rows, columns = np.divmod(np.arange(size * width), width)
            cells = {
                new: chunk.cells[old].gather(rows) for new, old in self._kept.items() if old in kept
            }
            if stacked:
                frames = (chunk.cells[name].to_frame("value") for name in stacked)
                values = pl.concat(frames, how="vertical_relaxed")["value"]
                cells["value"] = values.gather(columns * size + rows)
            if "name" in wanted:
                cells["name"] = pl.Series(self._stacked).gather(columns)
            if "row" in wanted:
                cells["row"] = pl.Series(chunk.rows[rows]).cast(wanted["row"])
            yield Chunk(cells, (chunk.rows[rows] - 1) * width + columns + 1, chunk.places[rows])


def _stacked_columns(columns: Columns, typed: str) -> list[str]:
    names = [columns.file.names.find(name, "--stack") for name in typed.split(",")]
    if len(set(names)) < max(2, len(names)):
        raise UsageError("--stack needs two or more different columns, like before,after.")
    kinds = {columns.kind(name): name for name in reversed(names)}
    if {"number", "label"} <= set(kinds):
        raise UsageError(
            f"--stack: {quoted(kinds['number'])} holds numbers, but {quoted(kinds['label'])} "
            "holds labels. Stack only columns that measure the same thing."
        )
    return names
