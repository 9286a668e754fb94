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
from bayescli.inputs.tables.source import Chunk, Row, Wanted, add_note
from bayescli.inputs.tables.values import read_days
from bayescli.phrases import quoted

_FEWEST_SAMPLE_ROWS = 20
STACKED = ("name", "value", "row")


def subset(
    columns: Columns, needs: Wanted, keep: Callable[[Chunk], Mask], renumbered: bool = False
) -> Columns:
    """The rows that `keep` chooses, from cells that are read as `needs` says.

    They keep their places in the file, and their row numbers unless `renumbered`. The file's last
    rows stand in for those of a long subset, which only a pass could find.
    """
    file, names = columns.file, columns.file.names.columns

    def chunks(wanted: Wanted) -> Iterator[Chunk]:
        needed = {name: kind for name, kind in needs.items() if wanted.get(name) != pl.String}
        row = 1
        for whole in file.chunks({**wanted, **needed}):
            chunk = whole.only(keep(whole))
            if size := len(chunk.rows):
                yield replace(chunk, rows=np.arange(row, row + size)) if renumbered else chunk
            row += size

    most, head = max(len(file.head), _FEWEST_SAMPLE_ROWS), list[Row]()
    for chunk in chunks(dict.fromkeys(names, pl.String)):
        head += zip(*(chunk.cells[name].head(most + 1) for name in names), strict=True)
        if len(head) > most:
            break
    return columns.of(replace(file, chunks=chunks, head=head[:most], small=len(head) <= most))


def with_date_parts(columns: Columns) -> Columns:
    """Adds `weekday(d)`, `month(d)` and `year(d)` for whoever names them."""
    file = columns.file

    def chunks(wanted: Wanted) -> Iterator[Chunk]:
        parts = {name: part for name in wanted if (part := file.names.date_part(name))}
        real = {name: kind for name, kind in wanted.items() if name not in parts}
        for chunk in file.chunks(real | {dates: pl.String for _, dates in parts.values()}):
            for name, (which, dates) in parts.items():
                days = read_days(columns, chunk, dates, as_written=True)
                chunk.cells[name] = part_of_dates(which, days)
            yield chunk

    return Columns(replace(file, chunks=chunks), columns.settings)


def stacked(columns: Columns, typed: str, notes: list[str]) -> Columns:
    """`--stack`: a row for each cell of some columns, with its `name`, `value` and `row`."""
    file, place = columns.file, columns.file.names.position
    wide = _stacked_columns(columns, typed)
    kept = [name for name in columns.in_use if name not in wide]
    kept += [codes for name, codes in file.codes.items() if name in kept]
    old_names = {f"old_{name}" if name in STACKED else name: name for name in kept}
    for new, old in old_names.items():
        if new != old:
            add_note(notes, f"--stack makes a column {quoted(old)}, so yours is {quoted(new)}.")
    names = ColumnNames([*old_names, *STACKED], file.name)
    names.unnamed, names.faults = file.names.unnamed.intersection(kept), file.names.faults
    pointed = {new for new, old in old_names.items() if old in file.pointed}
    pointed |= {"value"} if file.pointed.issuperset(wide) else set()

    def long(rows: Sequence[Row]) -> list[Row]:
        """For the last rows, the numbers in `row` only show its kind."""
        return [
            [*(row[place[old]] for old in old_names.values()), name, row[place[name]], str(number)]
            for number, row in enumerate(rows, 1)
            for name in wide
        ]

    def chunks(wanted: Wanted) -> Iterator[Chunk]:
        """The rows from one row of the file stay together."""
        asked = {old_names[name]: kind for name, kind in wanted.items() if name in old_names}
        values = dict.fromkeys(wide, wanted["value"]) if "value" in wanted else {}
        for chunk in file.chunks(asked | values):
            size = len(chunk.rows)
            rows, which = np.divmod(np.arange(size * len(wide)), len(wide))
            cells = {
                n: chunk.cells[old].gather(rows) for n, old in old_names.items() if old in asked
            }
            if values:
                frames = (chunk.cells[name].to_frame("value") for name in wide)
                joined = pl.concat(frames, how="vertical_relaxed")["value"]
                cells["value"] = joined.gather(which * size + rows)
            if "name" in wanted:
                cells["name"] = pl.Series(wide).gather(which)
            if "row" in wanted:
                cells["row"] = pl.Series(chunk.rows[rows]).cast(wanted["row"])
            yield Chunk(cells, (chunk.rows[rows] - 1) * len(wide) + which + 1, chunk.places[rows])

    view = replace(file, names=names, chunks=chunks, pointed=frozenset(pointed))
    view.head, view.read_tail = long(file.head), lambda: long(file.tail)
    return Columns(view, columns.settings)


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
