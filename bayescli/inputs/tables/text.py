"""Delimited text, a block at a time: Polars parses, once the block is known to be regular."""

import csv
import io
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import IO, NamedTuple

import numpy as np
import polars as pl

from bayescli.inputs.tables import source
from bayescli.inputs.tables.cells import is_number, is_word
from bayescli.inputs.tables.layout import find_layout, fitted, repeats
from bayescli.inputs.tables.names import Names
from bayescli.inputs.tables.records import (
    Block,
    Record,
    byte_length,
    read_block,
    size_of,
    split,
)
from bayescli.inputs.tables.regular import first_comment, has_blank_row, may_hold, regular_lines
from bayescli.inputs.tables.settings import ReadSettings
from bayescli.inputs.tables.source import Chunk, Integers, Row, Types, Wanted
from bayescli.inputs.tables.spool import read_at
from bayescli.phrases import quoted
from bayescli.progress import progress

_BYTES_PER_CELL = 8
_TAIL_BYTES = 1 << 16
_Types = dict[str, type[pl.DataType]]


class _Piece(NamedTuple):
    """The rows read from a block, the bytes that they took, and the number of the next line."""

    cells: dict[str, pl.Series]
    places: Integers
    length: int
    next_line: int


class TextFile:
    """A CSV file or one of its relatives, in UTF-8."""

    # Whether the file is known to hold nothing but one header and its rows.
    bare = False

    def __init__(
        self, file: IO[bytes], name: str, settings: ReadSettings, notes: list[str]
    ) -> None:
        self._file, self._notes, self._settings = file, notes, settings
        self._layout = layout = find_layout(file, name, settings, notes, self.bare)
        self._width = len(layout.headings)
        self._separator = layout.delimiter.encode()
        self.name, self.unit = name, "line"
        self.names = Names(layout.headings, name)
        self.semicolons = layout.delimiter == ";"
        self.types: Types | None = None
        self.head: Sequence[Row] = layout.head
        self.small = layout.small

    def tail(self) -> Sequence[Row]:
        """The last rows. The cut may fall inside quotes, so rows that do not fit are left out."""
        if self.small:
            return self.head
        size = max(_TAIL_BYTES, 100 * self._width)
        offset = max(self._layout.data_offset, size_of(self._file) - size)
        text = read_at(self._file, offset, size).decode(errors="replace")
        rows = split(io.StringIO(text, newline="").readlines()[1:], self._layout.delimiter, False)
        fitting = (row for row in rows if len(row) == self._width and "".join(row).strip())
        return [row for row in fitting if not self._layout.asides.kind_of(row)]

    def chunks(self, wanted: Wanted) -> Iterator[Chunk]:
        """One pass over the rows."""
        offset, line, row = self._layout.data_offset, self._layout.data_line, 1
        # Each column of each block has a fixed cost, so very wide tables take larger blocks.
        usual = source.BATCH_CELLS * _BYTES_PER_CELL * min(4, 1 + self._width // 1000)
        # Some passes only want a look at the first batch.
        size = usual // 8
        types, end = dict(wanted), self._layout.data_end
        ready: list[Chunk] = []
        reading = progress(f"Reading {self.name}", end - offset)
        with reading as advance, ThreadPoolExecutor(1) as parser:
            while offset < end:
                block = self._block(offset, line, size)
                if ready:
                    # The caller works on one chunk while Polars parses the next.
                    parsing = parser.submit(self._quickly, block, types)
                    yield ready.pop()
                    quick = parsing.result()
                else:
                    quick = self._quickly(block, types)
                piece = quick or self._carefully(block, types)
                del block
                offset, line = offset + piece.length, piece.next_line
                size = usual if piece.length else 2 * size
                advance(piece.length)
                if count := len(piece.places):
                    ready.append(Chunk(piece.cells, np.arange(row, row + count), piece.places))
                    if row == 1 or offset >= end:
                        yield ready.pop()
                    row += count

    def _block(self, offset: int, line: int, size: int) -> Block:
        """It stops at the table's end, and before a comment, which would slow all its rows."""
        block = read_block(self._file, self.name, offset, line, size)
        left = self._layout.data_end - offset
        if len(block.data) >= left:
            block = replace(block, data=block.data[:left], last=True)
        if (comment := first_comment(block.data)) > _TAIL_BYTES and b'"' not in block.data:
            block = replace(block, data=block.data[:comment], last=False)
        return block

    def _quickly(self, block: Block, types: _Types) -> _Piece | None:
        """Read a block in which every line is one whole row, or give None."""
        block.require_text()
        data = block.data if block.data.endswith(b"\n") else block.data + b"\n"
        if not block.data or first_comment(data) >= 0:
            return None
        # Without quotes, and with the last column, what Polars reads can itself prove the lines.
        provable = self.names.columns[-1] in types and b'"' not in data and self._separator != b" "
        count = None if provable else regular_lines(data, self._separator, self._width)
        if count == 0:
            return None
        try:
            cells = self._parse(data, types)
        except pl.exceptions.PolarsError:
            return None
        filled = [name for name, c in cells.items() if c.dtype != pl.String and not c.has_nulls()]
        if count is None:
            last = cells[self.names.columns[-1]]
            proven = filled and not last.has_nulls() and self._has_no_long_rows(data, cells)
            count = len(last) if proven else regular_lines(data, self._separator, self._width)
        if any(len(column) != count for column in cells.values()):
            return None
        if not filled and has_blank_row(data, self._separator):
            return None
        # A repeated header would have put a word among the numbers.
        if not any(map(self._has_word_above, filled)) and may_hold(
            data, self._layout.header, self._separator
        ):
            return None
        after = block.first_line + count
        return _Piece(cells, np.arange(block.first_line, after), len(block.data), after)

    def _has_no_long_rows(self, data: bytes, cells: dict[str, pl.Series]) -> bool:
        """Given that none is short. Polars refuses long rows only if it reads every column."""
        if len(cells) == self._width:
            return True
        separators = np.count_nonzero(np.frombuffer(data, np.uint8) == self._separator[0])
        return bool(separators == len(next(iter(cells.values()))) * (self._width - 1))

    def _has_word_above(self, column: str) -> bool:
        header = self._layout.header or []
        return len(header) == self._width and is_word(header[self.names.position[column]])

    def _carefully(self, block: Block, types: _Types) -> _Piece:
        """Read the whole records of any block, and name the line of any fault."""
        lines = block.lines()
        regular = io.StringIO()
        writer = csv.writer(regular, delimiter=self._layout.delimiter)
        places, end = [], 0 if b'"' in block.data and not block.last else len(lines)
        for record in block.records(lines, self._layout.delimiter):
            end = max(end, record.end)
            if self._layout.asides.leave_out(record.cells):
                continue
            if repeats(record.cells, self._layout.header) and self._drops_header(block, record):
                continue
            writer.writerow(fitted(block, record, self._width))
            places.append(block.first_line + record.start)
            if record.end > record.start + 1:
                self._note_swallowed_rows(lines[record.start : record.end])
        cells = self._parse(regular.getvalue().encode(), types) if places else {}
        length = byte_length(lines[:end])
        return _Piece(cells, np.array(places, np.int64), length, block.first_line + end)

    def _note_swallowed_rows(self, lines: list[str]) -> None:
        """Two stray quotes, such as ditto marks, make valid CSV of the rows between them."""
        delimiter = self._layout.delimiter
        if self._width > 1 and all(line.count(delimiter) == self._width - 1 for line in lines):
            source.add_note(
                self._notes,
                f"A quoted cell of {self.name} runs over lines that look like rows of their own, "
                'and they count as one row. If they are not, remove the stray quotes (").',
            )

    def _drops_header(self, block: Block, record: Record) -> bool:
        """A row that equals the header is dropped, unless both might well be data."""
        if any(is_number(cell or "") for row in self.head[:5] for cell in row):
            if all(map(is_number, record.cells)):
                return False
        elif self._width == 1:
            if self._settings.header:
                return False
            raise block.fault(
                record.start,
                f"{quoted(record.cells[0])} is also the first line. If that line is data, "
                "add --no-header; if it is the column's name, add --header.",
            )
        source.add_note(self._notes, f"Left out lines of {self.name} that repeat its header.")
        return True

    def _parse(self, data: bytes, types: _Types) -> dict[str, pl.Series]:
        """Columns that turn out not to be plain numbers are changed to text in `types`."""
        if any(kind != pl.String for kind in types.values()):
            with suppress(pl.exceptions.ComputeError):
                return self._read_csv(data, types)
        cells = self._read_csv(data, dict.fromkeys(types, pl.String))
        for column, text in cells.items():
            if text.cast(types[column], strict=False).null_count() > text.null_count():
                types[column] = pl.String
        return cells

    def _read_csv(self, data: bytes, types: Wanted) -> dict[str, pl.Series]:
        position = self.names.position
        columns = sorted(types, key=position.__getitem__)
        if not columns:
            return {}
        # Polars would take a first cell such as x^2 for the signature of compressed data.
        guarded = data.startswith(b"x")
        frame = pl.read_csv(
            b"\n" + data if guarded else data,
            skip_lines=int(guarded),
            has_header=False,
            separator=self._layout.delimiter,
            schema={str(place): types.get(name, pl.String) for name, place in position.items()},
            columns=[position[name] for name in columns] if len(columns) < self._width else None,
        )
        return dict(zip(columns, frame.get_columns(), strict=True))
