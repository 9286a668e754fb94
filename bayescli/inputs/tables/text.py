"""Delimited text, a block at a time: Polars parses, once the block is known to be regular."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import IO

import numpy as np
import polars as pl

from bayescli.inputs.tables import source
from bayescli.inputs.tables.cells import is_number
from bayescli.inputs.tables.layout import find_layout, fitted, repeats
from bayescli.inputs.tables.names import Names
from bayescli.inputs.tables.records import (
    BLANKS,
    Block,
    Record,
    byte_length,
    read_block,
    size_of,
    split,
)
from bayescli.inputs.tables.settings import ReadSettings
from bayescli.inputs.tables.source import Chunk, Integers, Row, Wanted
from bayescli.inputs.tables.spool import read_at
from bayescli.phrases import quoted
from bayescli.progress import progress

_BYTES_PER_CELL = 8
_TAIL_BYTES = 1 << 16
_Types = dict[str, type[pl.DataType]]


class TextFile:
    """A CSV file or one of its relatives, in UTF-8."""

    def __init__(
        self, file: IO[bytes], name: str, settings: ReadSettings, notes: list[str]
    ) -> None:
        self._file, self._notes, self._settings = file, notes, settings
        self._layout = layout = find_layout(file, name, settings)
        self._width = len(layout.headings)
        self._separator = separator = layout.delimiter.encode()
        self._not_structure = bytes(set(range(256)) - set(separator + b'"\r\n'))
        self._blank_row = re.compile(rb'\n[ \t\r"%s]*\n' % re.escape(separator))
        self.name, self.unit = name, "line"
        self.names = Names(layout.headings, name)
        self.semicolons = layout.delimiter == ";"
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
        return [row for row in rows if len(row) == self._width and "".join(row).strip()]

    def chunks(self, wanted: Wanted) -> Iterator[Chunk]:
        """One pass over the rows."""
        offset, line, row = self._layout.data_offset, self._layout.data_line, 1
        # Each column of each block has a fixed cost, so very wide tables take larger blocks.
        usual = size = source.BATCH_CELLS * _BYTES_PER_CELL * min(4, 1 + self._width // 1000)
        types, end = dict(wanted), size_of(self._file)
        with progress(f"Reading {self.name}", end - offset) as advance:
            while offset < end:
                block = read_block(self._file, self.name, offset, line, size)
                cells, places, used, line = self._quickly(block, types) or self._carefully(
                    block, types
                )
                offset, size = offset + used, usual if used else 2 * size
                del block
                advance(used)
                if len(places):
                    yield Chunk(cells, np.arange(row, row + len(places)), places)
                row += len(places)

    def _quickly(
        self, block: Block, types: _Types
    ) -> tuple[dict[str, pl.Series], Integers, int, int] | None:
        """Read a block in which every line is one whole row, or give None."""
        data = block.data if block.data.endswith(b"\n") else block.data + b"\n"
        block.require_text()
        count = self._regular_lines(data) if block.data else 0
        if not count or self._may_repeat_header(data):
            return None
        try:
            cells = self._parse(data, types)
        except pl.exceptions.PolarsError:
            return None
        full = any(cell.dtype != pl.String and not cell.has_nulls() for cell in cells.values())
        if any(len(cell) != count for cell in cells.values()) or (
            not full and self._blank_row.search(b"\n" + data)
        ):
            return None
        after = block.first_line + count
        return cells, np.arange(block.first_line, after), len(block.data), after

    def _regular_lines(self, data: bytes) -> int:
        """The number of lines if all have the right number of fields, else 0.

        Polars fills short rows with nulls, and ignores long ones unless it reads every column.
        """
        if self._layout.delimiter == BLANKS and (
            data.startswith(b" ") or any(gap in data for gap in (b"  ", b"\t", b"\n ", b" \n"))
        ):
            return 0
        skeleton = data.translate(None, self._not_structure)
        if b'"' in skeleton:
            if self._separator + b' "' in data:
                return 0
            skeleton = re.sub(rb'"[^"\r\n]*"', b"", skeleton.replace(b'""', b""))
        line = self._separator * (self._width - 1) + (b"\r\n" if data.endswith(b"\r\n") else b"\n")
        count = len(skeleton) // len(line)
        return count if skeleton == line * count else 0

    def _may_repeat_header(self, data: bytes) -> bool:
        header = self._layout.header
        if header is None:
            return False
        # Looking for single bytes is many times quicker, and rules out most blocks of numbers.
        last = max(header, key=len).encode().partition(b'"')[0]
        if not all(byte in data for byte in set(last)):
            return False
        edge = rb'["\r\n%s]' % re.escape(self._separator)
        return re.search(re.escape(last) + edge, data) is not None

    def _carefully(
        self, block: Block, types: _Types
    ) -> tuple[dict[str, pl.Series], Integers, int, int]:
        """Read the whole records of any block, and name the line of any fault."""
        lines = block.lines()
        regular = io.StringIO()
        writer = csv.writer(regular, delimiter=self._layout.delimiter)
        places, end = [], 0 if b'"' in block.data and not block.last else len(lines)
        for record in block.records(lines, self._layout.delimiter):
            end = max(end, record.end)
            if repeats(record.cells, self._layout.header) and self._drops_header(block, record):
                continue
            writer.writerow(fitted(block, record, self._width))
            places.append(block.first_line + record.start)
        cells = self._parse(regular.getvalue().encode(), types) if places else {}
        return cells, np.array(places, np.int64), byte_length(lines[:end]), block.first_line + end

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
        frame = pl.read_csv(
            data,
            has_header=False,
            separator=self._layout.delimiter,
            schema={str(place): types.get(name, pl.String) for name, place in position.items()},
            columns=[position[name] for name in columns] if len(columns) < self._width else None,
        )
        return dict(zip(columns, frame.get_columns(), strict=True))
