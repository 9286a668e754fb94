"""Where the header and the rows of a text file are, judged from its first lines."""

import codecs
import re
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
from bayescli.inputs.tables.ending import table_end
from bayescli.inputs.tables.records import (
    BLANKS,
    COMMENT,
    Block,
    Record,
    byte_length,
    read_block,
    size_of,
    split,
)
from bayescli.inputs.tables.settings import ReadSettings
from bayescli.inputs.tables.spool import read_at
from bayescli.inputs.tables.surroundings import (
    Asides,
    has_words_over_numbers,
    lower_headings,
    survey_depth,
    without_headers,
    without_title,
)
from bayescli.inputs.tables.two_valued import is_outcome_word
from bayescli.phrases import counted

_SAMPLE_BYTES = 1 << 17
_FEWEST_SAMPLE_ROWS = 20
_WARM_UP = re.compile(r"#\s*save_warmup ?= ?(?:1|true)\b")
_HASH = re.compile(r'#|"#\s')
_EXCEL_HINT = re.compile(r'"?sep=([^"])"?[,;\t]*\s*', re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """The form of a text file. `header` is the header line's cells, if there is one."""

    delimiter: str
    headings: list[str]
    header: list[str] | None
    subheaders: list[list[str]]
    asides: Asides
    data_offset: int
    data_end: int
    data_line: int
    head: list[list[str]]
    small: bool
    lower_headings: dict[str, int]


def find_layout(
    file: IO[bytes], name: str, settings: ReadSettings, notes: list[str], bare: bool
) -> Layout:
    """Read the top of a file. Unless it is `bare`, the table may have other lines around it."""
    offset, line = _after_skipped(file, name, settings.skip)
    size = _SAMPLE_BYTES
    while True:
        block = read_block(file, name, offset, line, size)
        lines = block.lines()
        comments = 0 if bare else _leading_comments(block, lines, settings)
        delimiter, records = _first_records(block, ["\n"] * comments + lines[comments:], settings)
        if block.last or len(records) > _FEWEST_SAMPLE_ROWS or (size > 1 << 24 and records[1:]):
            break
        size *= 4
    if not records:
        after = f" after --skip {settings.skip}" if settings.skip else ""
        raise UsageError(f"{name} is empty{after}: there are no rows. Check what wrote it.")
    if any(map(_WARM_UP.match, lines[:comments])):
        source.add_note(
            notes,
            f"{name} was written with save_warmup, and its warm-up draws are read with the rest. "
            "To leave them out, pipe it through "
            "sed '/save_warmup/d; /^lp__/,/^# Adaptation/{/^lp__/!d;}'.",
        )
    whole = block.last and len(records) <= source.SAMPLE_ROWS
    if settings.delimiter is None:
        _refuse_blank_columns(block, records)
    end, depth = size_of(file), settings.header_rows
    lower: dict[str, int] = {}
    if not bare:
        records = without_title(block, records, settings, notes)
        lower = lower_headings(block, records)
        if stop := table_end(file, block, offset, records, delimiter, notes):
            end, whole = stop.offset, line + records[-1].start >= stop.line
            records = [record for record in records if line + record.start < stop.line]
            lower |= stop.headings
        depth = depth or survey_depth(name, records, settings, notes)
    first = records[0]
    has_header = bool(depth) or (
        _is_header(records) if settings.header is None else settings.header
    )
    rows = records[depth or int(has_header) :]
    asides = Asides.of(name, rows, comments > 0, bare, notes)
    rows = [row for row in rows if not asides.leave_out(row.cells)]
    if not rows:
        remedy = "Check --header-rows." if depth else "If its one line is data, add --no-header."
        raise UsageError(f"{name} has a header but no rows. {remedy}")
    header = first.cells if has_header else None
    subheaders = [record.cells for record in records[1 : depth or 1]]
    data = list(without_headers(rows, header, subheaders)) or rows
    headings = _headings(lines, first, data, delimiter) if has_header else [""] * len(first.cells)
    return Layout(
        delimiter,
        headings,
        header,
        subheaders,
        asides,
        offset + byte_length(lines[: rows[0].start]),
        end,
        line + rows[0].start,
        [fitted(block, row, len(headings)) for row in data],
        whole,
        lower,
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


def _leading_comments(block: Block, lines: list[str], settings: ReadSettings) -> int:
    """How many lines at the top are comments. A heading or a label may start with # too."""
    others = (
        i for i, line in enumerate(lines) if line.strip(" ,;\t\r\n") and not _HASH.match(line)
    )
    count = next(others, len(lines))
    hashed = [index for index in range(count) if _HASH.match(lines[index])]
    if not hashed or count == len(lines):
        return count if hashed and all(COMMENT.match(lines[index]) for index in hashed) else 0
    delimiter, body = _first_records(block, ["\n"] * count + lines[count:], settings)
    if not body:
        return count
    width, has_numbers = len(body[0].cells), any(map(is_number, body[0].cells))
    if not has_numbers and has_words_over_numbers(body[0], body[1:]):
        return count
    for index in reversed(hashed):
        cells = next(split(lines, delimiter, strict=False, first=index))
        cells = cells[1:] if delimiter == BLANKS and cells[0] == "#" else cells
        if len(cells) != width or (width > 1 and not any(cells[1:])):
            return index + 1
        if COMMENT.match(lines[index]):
            is_header = has_numbers or settings.header or lines[index].startswith("# of ")
            return index if is_header else index + 1
    return 0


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
