"""Delimited text, a block at a time: Polars parses, once the block is known to be regular."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import IO, NamedTuple

import numpy as np
import polars as pl

from bayescli.inputs.tables import source
from bayescli.inputs.tables.cells import is_number, is_word
from bayescli.inputs.tables.layout import TextLayout, fitted
from bayescli.inputs.tables.names import ColumnNames
from bayescli.inputs.tables.records import Record, TextBlock, byte_length, read_block, split
from bayescli.inputs.tables.settings import ReadSettings
from bayescli.inputs.tables.source import Chunk, File, Row, Wanted
from bayescli.inputs.tables.spool import read_at
from bayescli.phrases import quoted
from bayescli.progress import progress

_BYTES_PER_CELL = 8
_TAIL_BYTES = 1 << 16
_AHEAD = 2  # blocks being parsed while the caller works; with one, cores idle between blocks
# Blanks that do not simply stand between two fields.
_GAPS = (b"  ", b"\t", b"\n ", b" \n", b" \r")
_Types = dict[str, type[pl.DataType]]


class _Piece(NamedTuple):
    """The rows read from a block, their lines counted from its first, and all that they took."""

    cells: dict[str, pl.Series]
    places: Sequence[int]
    length: int
    lines: int
    types: _Types  # those to ask of later blocks


class TextFile:
    """A CSV file or one of its relatives, in UTF-8."""

    def __init__(
        self, data: IO[bytes], name: str, settings: ReadSettings, notes: list[str]
    ) -> None:
        self._data, self._name, self._notes, self._settings = data, name, notes, settings
        self._layout = layout = TextLayout(data, name, settings, notes)
        self._width, self._separator = len(layout.headings), layout.delimiter.encode()
        self._names, self._outline = ColumnNames(layout.headings, name), layout.outline
        self._names.lower = layout.outline.lower_headings
        self.file = File(self._names, self._chunks, layout.head, layout.small, self._tail)
        self.file.semicolons = layout.delimiter == ";"

    def _tail(self) -> Sequence[Row]:
        """The last rows, with blank ones among them. A cut inside quotes makes some not fit."""
        size = max(_TAIL_BYTES, 100 * self._width)
        offset = max(self._layout.data_offset, self._layout.data_end - size)
        text = read_at(self._data, offset, self._layout.data_end - offset).decode(errors="replace")
        rows = split(io.StringIO(text, newline="").readlines()[1:], self._layout.delimiter, False)
        fitting = (row or [""] * self._width for row in rows if len(row) in (0, self._width))
        kept = [row for row in fitting if not self._outline.kind_of(row)]
        while kept and not "".join(kept[-1]).strip():
            kept.pop()
        return kept

    def _chunks(self, wanted: Wanted) -> Iterator[Chunk]:
        row, size = 1, self._layout.data_end - self._layout.data_offset
        with progress(f"Reading {self._name}", size) as advance:
            for line, piece in self._pieces(dict(wanted)):
                advance(piece.length)
                if count := len(piece.places):
                    rows = np.arange(row, row + count)
                    in_step = count == piece.lines
                    places = rows + (line - row) if in_step else np.add(piece.places, line)
                    yield Chunk(piece.cells, rows, places)
                    row += count

    def _pieces(self, types: _Types) -> Iterator[tuple[int, _Piece]]:
        """Each block's rows, with the number of its first line."""
        offset, line, end = self._layout.data_offset, self._layout.data_line, self._layout.data_end
        # Each column of each block has a fixed cost, so wide tables take larger blocks.
        usual = source.BATCH_CELLS * _BYTES_PER_CELL * min(4, max(1, self._width // 100))
        # Some passes only want a look at the first batches.
        size = usual // 8
        ahead: deque[tuple[TextBlock, Future[_Piece | None]]] = deque()
        with ThreadPoolExecutor(_AHEAD) as parsers:
            while offset < end:
                if ahead:
                    block, parsing = ahead.popleft()
                    quick = parsing.result()
                else:
                    block = self._block(offset, line, size)
                    quick = self._read_regular(block, types)
                piece = quick or self._read_irregular(replace(block, first_line=line), types)
                if piece.length < len(block.data) or not piece.length:
                    ahead.clear()  # they began inside a row
                offset, types = offset + piece.length, piece.types
                start = offset + sum(len(later.data) for later, _ in ahead)
                while quick and size >= usual and len(ahead) < _AHEAD and start < end:
                    block = self._block(start, line, usual)
                    ahead.append((block, parsers.submit(self._read_regular, block, types)))
                    start += len(block.data)
                yield line, piece
                line += piece.lines
                size = min(2 * size, usual) if piece.length else 2 * size

    def _block(self, offset: int, line: int, size: int) -> TextBlock:
        """It stops at the table's end, and before a comment, which would slow all its rows."""
        block = read_block(self._data, self._name, offset, line, size)
        left = self._layout.data_end - offset
        if len(block.data) >= left:
            block = replace(block, data=block.data[:left], last=True)
        if block.comment > _TAIL_BYTES and b'"' not in block.data:
            block = replace(block, data=block.data[: block.comment], last=False)
        return block

    def _read_regular(self, block: TextBlock, types: _Types) -> _Piece | None:
        """Read a block in which every line is one whole row, or give None."""
        if not block.data or block.first_non_text() >= 0 or block.comment >= 0:
            return None
        data = block.data if block.data.endswith(b"\n") else block.data + b"\n"
        # Without quotes, a last column with no gaps shows that no row is short.
        last = self._names.columns[-1]
        provable = b'"' not in data and self._separator != b" "
        count = None if provable else _regular_lines(data, self._separator, self._width)
        if count == 0:
            return None
        try:
            cells, found = self._parse(data, {last: pl.String} | types if provable else types)
        except pl.exceptions.PolarsError:
            return None
        filled = [name for name, c in cells.items() if c.dtype != pl.String and not c.has_nulls()]
        if count is None:
            count = len(cells[last])
            if cells[last].has_nulls() or not self._rows_are_lines(data, cells):
                count = _regular_lines(data, self._separator, self._width)
        if any(len(column) != count for column in cells.values()):
            return None
        if not filled and _has_blank_row(data, self._separator):
            return None
        if self._may_repeat_header(data, filled):
            return None
        cells, types = {name: cells[name] for name in types}, {name: found[name] for name in types}
        return _Piece(cells, range(count), len(block.data), count, types)

    def _rows_are_lines(self, data: bytes, cells: dict[str, pl.Series]) -> bool:
        """Given that no row is short: whether none is long, or has a lone CR within it."""
        rows, codes = len(next(iter(cells.values()))), np.frombuffer(data, np.uint8)
        if b"\r" in data and ((codes[:-1] == ord("\r")) & (codes[1:] != ord("\n"))).any():
            return False
        # Polars refuses long rows only if it reads every column.
        if len(cells) == self._width:
            return True
        return bool(np.count_nonzero(codes == self._separator[0]) == rows * (self._width - 1))

    def _may_repeat_header(self, data: bytes, numeric: list[str]) -> bool:
        """False if it is surely not in a block, whose `numeric` columns hold only numbers."""
        header, position = self._outline.header, self._names.position
        if header is None:
            return False
        # A repeated header would have put a word among the numbers.
        if len(header) == self._width and any(is_word(header[position[c]]) for c in numeric):
            return False
        heading = max(header, key=len).encode().partition(b'"')[0]
        # Looking for single bytes is many times quicker, and rules out most blocks of numbers.
        if not all(byte in data for byte in set(heading)):
            return False
        return bool(
            re.search(re.escape(heading) + rb'["\r\n%s]' % re.escape(self._separator), data)
        )

    def _read_irregular(self, block: TextBlock, types: _Types) -> _Piece:
        """Read the whole records of any block, and name the line of any fault."""
        lines = block.lines()
        regular = io.StringIO()
        writer = csv.writer(regular, delimiter=self._layout.delimiter)
        places = []
        end = 0 if b'"' in block.data and not block.last else len(lines)

        def rows() -> Iterator[Record]:
            nonlocal end
            for record in block.records(lines, self._layout.delimiter):
                end = max(end, record.end)
                if not self._outline.leave_out(record.cells):
                    yield record

        drops = partial(self._drops_header, block)
        for record in self._outline.without_headers(rows(), drops):
            writer.writerow(fitted(block, record, self._width))
            places.append(record.start)
            if record.end > record.start + 1:
                self._note_swallowed_rows(lines[record.start : record.end])
        cells, types = self._parse(regular.getvalue().encode(), types) if places else ({}, types)
        return _Piece(cells, places, byte_length(lines[:end]), end, types)

    def _note_swallowed_rows(self, lines: list[str]) -> None:
        """Two stray quotes, such as ditto marks, make valid CSV of the rows between them."""
        delimiter = self._layout.delimiter
        if self._width > 1 and all(line.count(delimiter) == self._width - 1 for line in lines):
            source.add_note(
                self._notes,
                f"A quoted cell of {self._name} runs over lines that look like rows of their own, "
                'and they count as one row. If they are not, remove the stray quotes (").',
            )

    def _drops_header(self, block: TextBlock, record: Record) -> bool:
        """A row that equals the header is dropped, unless both might well be data."""
        if any(is_number(cell or "") for row in self.file.head[:5] for cell in row):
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
        source.add_note(self._notes, f"Left out lines of {self._name} that repeat its header.")
        return True

    def _parse(self, data: bytes, types: _Types) -> tuple[dict[str, pl.Series], _Types]:
        """The cells, and `types` with text for columns that turn out not to be plain numbers."""
        if any(kind != pl.String for kind in types.values()):
            with suppress(pl.exceptions.ComputeError):
                return self._read_csv(data, types), types
        cells = self._read_csv(data, dict.fromkeys(types, pl.String))
        return cells, types | {
            column: pl.String
            for column, text in cells.items()
            if text.cast(types[column], strict=False).null_count() > text.null_count()
        }

    def _read_csv(self, data: bytes, types: Wanted) -> dict[str, pl.Series]:
        position = self._names.position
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
            quote_char='"' if b'"' in data else None,
            schema={str(place): types.get(name, pl.String) for name, place in position.items()},
            columns=[position[name] for name in columns] if len(columns) < self._width else None,
        )
        return dict(zip(columns, frame.get_columns(), strict=True))


def _regular_lines(data: bytes, separator: bytes, width: int) -> int:
    """The number of lines if each has `width` well-quoted fields, else 0. All lines have ends."""
    if separator == b" " and (data.startswith(b" ") or any(gap in data for gap in _GAPS)):
        return 0
    skeleton = data.translate(None, bytes(set(range(256)) - set(separator + b'"\r\n')))
    if b'"' in skeleton:
        if not _quotes_are_at_edges(data, separator):
            return 0
        skeleton = re.sub(rb'"[^"\r\n]*"', b"", skeleton.replace(b'""', b""))
    line = separator * (width - 1) + (b"\r\n" if data.endswith(b"\r\n") else b"\n")
    count = len(skeleton) // len(line)
    return count if skeleton == line * count else 0


def _quotes_are_at_edges(data: bytes, separator: bytes) -> bool:
    """Whether quotes only open and close fields, or stand doubled inside them."""
    codes = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(codes == ord('"'))
    neighbours = np.concatenate([codes[quotes[::2] - 1], codes[quotes[1::2] + 1]])
    return not neighbours.tobytes().translate(None, separator + b'"\r\n')


def _has_blank_row(data: bytes, separator: bytes) -> bool:
    """Whether a line holds nothing but separators, spaces and quotes."""
    blank = rb'[ \t\r"%s]*\n' % re.escape(separator)
    return bool(re.match(blank, data) or re.search(b"\n" + blank, data))
