"""Where the header and the rows of a text file are, judged from its first lines."""

import codecs
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from typing import IO

from bayescli.errors import UsageError
from bayescli.inputs.tables import source
from bayescli.inputs.tables.cells import is_missing, is_number, is_word
from bayescli.inputs.tables.delimiter import (
    NO_DELIMITER,
    find_delimiter,
    is_one_number_column,
    typed_delimiter,
)
from bayescli.inputs.tables.records import BLANKS, Block, Record, byte_length, read_block
from bayescli.inputs.tables.settings import ReadSettings
from bayescli.inputs.tables.spool import read_at
from bayescli.inputs.tables.two_valued import is_outcome_word
from bayescli.phrases import counted, quoted

_SAMPLE_BYTES = 1 << 17
_FEWEST_SAMPLE_ROWS = 20
_EXCEL_HINT = re.compile(r'"?sep=([^"])"?[,;\t]*\s*', re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """The form of a text file. `header` is the header line's cells, if there is one."""

    delimiter: str
    headings: list[str]
    header: list[str] | None
    data_offset: int
    data_line: int
    head: list[list[str]]
    small: bool


def find_layout(file: IO[bytes], name: str, settings: ReadSettings) -> Layout:
    """Read the top of a file, and refuse it if it does not start with a table."""
    offset, line = _after_skipped(file, name, settings.skip)
    size = _SAMPLE_BYTES
    while True:
        block = read_block(file, name, offset, line, size)
        lines = block.lines()
        delimiter, records = _first_records(block, lines, settings)
        if block.last or len(records) > _FEWEST_SAMPLE_ROWS or (size > 1 << 24 and records[1:]):
            break
        size *= 4
    if not records:
        after = f" after --skip {settings.skip}" if settings.skip else ""
        raise UsageError(f"{name} is empty{after}: there are no rows. Check what wrote it.")
    if settings.delimiter is None:
        _refuse_blank_columns(block, records)
    _refuse_title(block, records, settings)
    first = records[0]
    has_header = _is_header(records) if settings.header is None else settings.header
    rows = records[1:] if has_header else records
    if not rows:
        raise UsageError(
            f"{name} has a header but no rows. If its one line is data, add --no-header."
        )
    header = first.cells if has_header else None
    data = [row for row in rows if not repeats(row.cells, header)] or rows
    headings = _headings(lines, first, data, delimiter) if has_header else [""] * len(first.cells)
    return Layout(
        delimiter,
        headings,
        header,
        offset + byte_length(lines[: rows[0].start]),
        line + rows[0].start,
        [fitted(block, row, len(headings)) for row in data],
        block.last and len(records) <= source.SAMPLE_ROWS,
    )


def fitted(block: Block, record: Record, width: int) -> list[str]:
    """The record's cells, if it has one for each column."""
    cells = record.cells
    if len(cells) == width:
        return cells
    remedy = (
        "Put quotes around a cell that holds the separator"
        if len(cells) > width
        else "Give every row all its fields, and remove notes from among or below the rows"
    )
    raise block.fault(
        record.start,
        f"this row has {counted(len(cells), 'field')}, but the table has "
        f"{counted(width, 'column')}. {remedy}. If the table starts further down, use --skip N; "
        "if it has another separator, --delimiter.",
    )


def repeats(cells: list[str], header: list[str] | None) -> bool:
    """Whether a row is the header again, as where files were joined."""
    if header is None or (len(cells) > 1 and cells[-1] != header[-1]):
        return False
    return [cells[0].lstrip("\N{BYTE ORDER MARK}").strip('"'), *cells[1:]] == header


def _after_skipped(file: IO[bytes], name: str, skip: int) -> tuple[int, int]:
    """The offset and the number of the first line to read."""
    offset = len(codecs.BOM_UTF8) if read_at(file, 0, 3) == codecs.BOM_UTF8 else 0
    line, size = 1, _SAMPLE_BYTES
    while line <= skip:
        block = read_block(file, name, offset, line, size)
        skipped = block.data.splitlines(keepends=True)[: skip + 1 - line]
        offset += sum(map(len, skipped))
        line += len(skipped)
        if block.last:
            break
        size *= 1 if skipped else 4
    return offset, line


def _first_records(
    block: Block, lines: list[str], settings: ReadSettings
) -> tuple[str, list[Record]]:
    if not any(map(str.strip, lines)):
        return ",", []
    hint = _EXCEL_HINT.fullmatch(lines[0])
    if hint:
        lines = ["\n", *lines[1:]]
    named = settings.delimiter if settings.delimiter is not None else hint and hint[1]
    if named is not None:
        delimiter = typed_delimiter(named)
    elif is_one_number_column(lines, settings.decimal):
        delimiter = NO_DELIMITER
    else:
        delimiter = find_delimiter(lines)
    return delimiter, list(islice(block.records(lines, delimiter), source.SAMPLE_ROWS + 1))


def _is_header(records: list[Record]) -> bool:
    """Numbers are data, and so is a lone yes or no. But a blank corner over row names is not."""
    first = records[0].cells
    if all(len(record.cells) == 1 and is_outcome_word(record.cells[0]) for record in records[:2]):
        return False
    if any(map(is_word, first)):
        return True
    below = [record.cells[0] for record in records[1:]]
    if len(first) > 1 and not first[0] and below and not any(map(is_missing, below)):
        counting = [str(place) for place in range(len(first) - 1)]
        return first[1:] == counting or all(map(is_word, below))
    return False


def _filled(record: Record) -> int:
    return sum(1 for cell in record.cells if cell.strip())


def _refuse_blank_columns(block: Block, records: list[Record]) -> None:
    """Read as one column, the two counts of `5 100` would pass for 5100."""
    cells = [record.cells[0] for record in records[:3]]
    words = [cell.lstrip("#").split() for cell in cells]
    numbers = sum(map(is_number, words[-1]))
    has_unit = numbers == 1 and is_number(cells[-1])
    alike = len(records[0].cells) == 1 and len(set(map(len, words))) == 1
    if alike and len(words[-1]) > 1 and numbers and not has_unit:
        raise block.fault(
            records[0].start,
            "blanks seem to separate the columns. If they do, add --delimiter ' '. "
            "If the table has one column, add --delimiter ';'.",
        )


def _refuse_title(block: Block, records: list[Record], settings: ReadSettings) -> None:
    """A title fills fewer cells than the header below it, which has words over numbers."""
    top = records[: 2 * _FEWEST_SAMPLE_ROWS]
    width = Counter(len(record.cells) for record in reversed(top)).most_common(1)[0][0]
    first = top[0]
    if len(first.cells) == width and (settings.header or _filled(first) >= max(2, width - 1)):
        return
    # R's header is one cell short.
    if _filled(first) == len(first.cells) == width - 1 > 2:
        return
    for place, record in enumerate(top[1:-1], 1):
        if len(record.cells) != width or _filled(record) <= _filled(first):
            continue
        if _is_header_of(record, top[place + 1 :], wider=len(first.cells) < width - 1):
            title = next(cell for cell in [*first.cells, " "] if cell)
            raise block.fault(
                first.start,
                f"{quoted(title)} looks like a title, and the table seems to start on line "
                f"{block.first_line + record.start}. "
                f"Add --skip {block.first_line + record.start - 1} to start there.",
            )
        if 2 * _filled(record) > width and any(map(is_number, record.cells)):
            return


def _is_header_of(record: Record, below: list[Record], wider: bool) -> bool:
    if 2 * _filled(record) <= len(record.cells):
        return False
    pairs = (zip(record.cells, row.cells, strict=False) for row in below[:3])
    return wider or any(is_word(top) and is_number(cell) for pair in pairs for top, cell in pair)


def _headings(lines: list[str], header: Record, rows: list[Record], delimiter: str) -> list[str]:
    """The header's cells, squared with rows that all have one field more, or fewer."""
    cells = header.cells
    widths = {len(row.cells) for row in rows}
    if delimiter == BLANKS and cells[0] == "#" and widths == {len(cells) - 1}:
        return cells[1:]
    if max(widths) < len(cells) and not "".join(cells[max(widths) :]).strip():
        return cells[: max(widths)]
    if len(widths) > 1 or min(widths) <= len(cells):
        return cells
    if not any("".join(row.cells[len(cells) :]).strip() for row in rows):
        return cells + [""] * (min(widths) - len(cells))
    # R's write.table gives row names no heading. A stray decimal comma looks much the same.
    row_names = [row.cells[0] for row in rows]
    in_quotes = all(lines[row.start].startswith('"') for row in [header, *rows])
    counting = row_names == [str(place + 1) for place in range(len(rows))]
    bare = (delimiter == "\t" and len(cells) > 1) or (delimiter == BLANKS and counting)
    return ["", *cells] if (in_quotes or bare) and len(set(row_names)) == len(rows) else cells
