"""The delimiter of a text file, and where its header and rows are, judged from its first lines."""

import codecs
import csv
import re
from dataclasses import replace
from itertools import islice
from typing import IO

from bayescli.errors import UsageError
from bayescli.inputs.tables import source
from bayescli.inputs.tables.cells import is_number
from bayescli.inputs.tables.outline import Outline, has_words_over_numbers
from bayescli.inputs.tables.records import (
    BLANKS,
    COMMENT,
    Record,
    TextBlock,
    byte_length,
    read_block,
    split,
)
from bayescli.inputs.tables.settings import ReadSettings
from bayescli.inputs.tables.spool import read_at, size_of
from bayescli.phrases import counted, quoted

# The comma comes last because it also turns up inside numbers and names.
_DELIMITERS = "\t;|,"
_SPELLED = {"\\t": "\t", "tab": "\t", "space": BLANKS, "comma": ",", "semicolon": ";", "pipe": "|"}
_QUOTED = re.compile(r'(?<![^\s;|,])"(?:[^"]|"")*+"')
_SNIFFED_LINES = 30
# For a table of one column: a character that text does not hold.
_NO_DELIMITER = "\x1f"
_SAMPLE_BYTES = 1 << 17
_FEWEST_SAMPLE_ROWS = 20
_END_BYTES = 1 << 18
# Blank lines or comments, with something else below them.
_GAP = re.compile(rb"\n(?:(?:[ ,;\t\r]*|#[\s#=-][^\n]*|#)\n)++(?=[^#])")
_VARIATIONAL = re.compile(r"#\s*method ?= ?variational\b")
_WARM_UP = re.compile(r"#\s*save_warmup ?= ?(?:1|true)\b")
_HASH = re.compile(r'#|"#\s')
_EXCEL_HINT = re.compile(r'"?sep=([^"])"?[,;\t]*\s*', re.IGNORECASE)


class TextLayout:
    """The form of a text file, from its top, and from its end for what may follow the table.

    The rows start on `data_line`, and take the bytes from `data_offset` up to `data_end`.
    """

    def __init__(
        self, file: IO[bytes], name: str, settings: ReadSettings, notes: list[str]
    ) -> None:
        offset, line = _after_skipped(file, name, settings.skip)
        size = _SAMPLE_BYTES
        while True:
            block = read_block(file, name, offset, line, size)
            lines = block.lines()
            comments = _leading_comments(block, lines, settings)
            self.delimiter, records = _first_records(block, lines, comments, settings)
            if block.last or len(records) > _FEWEST_SAMPLE_ROWS or (size > 1 << 24 and records[1:]):
                break
            size *= 4
        if any(map(_WARM_UP.match, lines[:comments])):
            source.add_note(
                notes,
                f"{name} was written with save_warmup, and its warm-up draws are read with the "
                "rest. To leave them out, pipe it through "
                "sed '/save_warmup/d; /^lp__/,/^# Adaptation/{/^lp__/!d;}'.",
            )
        block = replace(block, last=block.last and len(records) <= source.SAMPLE_ROWS)
        if records and settings.delimiter is None:
            _refuse_blank_columns(block, records)
        self.outline = outline = Outline(block, records, settings, notes, comments > 0)
        rows, end = outline.rows, outline.end
        if any(map(_VARIATIONAL.match, lines[:comments])) and rows[1:] and not settings.all_rows:
            source.add_note(notes, f"Left out the first row of {name}, the mean of its draws.")
            rows = rows[1:]
        self.data_offset = offset + byte_length(lines[: rows[0].start])
        self.data_line, self.small = line + rows[0].start, block.last or end is not None
        self.data_end = offset + byte_length(lines[: end.start]) if end else size_of(file)
        if not self.small:
            self.data_end = self._far_end(file, name) or self.data_end
        data = list(outline.without_headers(rows)) or rows
        self.headings = [""] * len(rows[0].cells)
        if outline.header:
            self.headings = _headings(lines, outline.first_line, data, self.delimiter)
        self.head = [fitted(block, row, len(self.headings)) for row in data]

    def _far_end(self, file: IO[bytes], name: str) -> int | None:
        """Where a long table stops, if the first gap near the file's end shows that it does."""
        offset = max(self.data_offset, size_of(file) - _END_BYTES)
        gap = _GAP.search(read_at(file, offset, _END_BYTES).rstrip(b"\r\n"))
        if not gap:
            return None
        offset, line, quotes = offset + gap.start() + 1, self.data_line, 0
        for place in range(self.data_offset, offset, _END_BYTES):
            above = read_at(file, place, min(_END_BYTES, offset - place))
            line, quotes = line + above.count(b"\n"), quotes + above.count(b'"')
        if quotes % 2:  # the gap is inside a cell
            return None
        block = read_block(file, name, offset, line, _END_BYTES)
        lines, top = block.lines(), [self.outline.first_line, self.outline.rows[0]]
        below = [Record([""], -1, -1), *block.records(lines, self.delimiter)]
        end = self.outline.table_end(block, top, below)
        return offset + byte_length(lines[: end.start]) if end else None


def fitted(block: TextBlock, record: Record, width: int) -> list[str]:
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
    block: TextBlock, lines: list[str], comments: int, settings: ReadSettings
) -> tuple[str, list[Record]]:
    """The delimiter, and the records below so many lines of comments."""
    lines = ["\n"] * comments + lines[comments:]
    if not any(map(str.strip, lines)):
        return ",", []
    named = settings.delimiter
    if hint := _EXCEL_HINT.fullmatch(lines[0]):
        lines[0], named = "\n", hint[1] if named is None else named
    delimiter = (
        _find_delimiter(lines, settings.decimal) if named is None else _typed_delimiter(named)
    )
    return delimiter, list(islice(block.records(lines, delimiter), source.SAMPLE_ROWS + 1))


def _typed_delimiter(typed: str) -> str:
    delimiter = _SPELLED.get(typed.lower(), typed)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
        raise UsageError(
            f"--delimiter must be one ASCII character other than a quote, but is {quoted(typed)}. "
            "Write it like ';', 'tab', or ' ' for runs of blanks."
        )
    return delimiter


def _find_delimiter(lines: list[str], decimal: str | None) -> str:
    """The delimiter of these first lines. The caller checks that the rows then line up."""
    filled = [line for line in lines if line.strip()][: 10 * _SNIFFED_LINES]
    # The commas may all be inside numbers, as under a heading that has none.
    with_commas = [line for line in filled[:_SNIFFED_LINES] if "," in line]
    if (
        with_commas
        and all(map(is_number, with_commas))
        and (decimal == "," or "," not in filled[0])
    ):
        return _NO_DELIMITER
    # Quoted text, ragged rows and titles mislead the sniffer, so it sees only which separators
    # each line holds, and only the lines that resemble the usual one.
    unquoted = _QUOTED.sub("x", "".join(filled)).partition('\n"')[0].splitlines()[:_SNIFFED_LINES]
    held = ["".join(each for each in _DELIMITERS if each in line) for line in unquoted]
    commonest = max(held, key=held.count, default="")
    # The header holds no decimal commas, and stands just above the first of the usual lines.
    above = held[: held.index(commonest)] if held else []
    usual = set(commonest).intersection(*above[-1:]) or set(commonest)
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    try:
        return sniffer.sniff("\n".join(filter(usual.intersection, held)), "".join(usual)).delimiter
    except csv.Error:  # as for a single column
        return ","


def _leading_comments(block: TextBlock, lines: list[str], settings: ReadSettings) -> int:
    """How many lines at the top are comments. A heading or a label may start with # too."""
    others = (
        i for i, line in enumerate(lines) if line.strip(" ,;\t\r\n") and not _HASH.match(line)
    )
    count = next(others, len(lines))
    hashed = [index for index in range(count) if _HASH.match(lines[index])]
    if not hashed or count == len(lines):
        return count if hashed and all(COMMENT.match(lines[index]) for index in hashed) else 0
    delimiter, body = _first_records(block, lines, count, settings)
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


def _refuse_blank_columns(block: TextBlock, records: list[Record]) -> None:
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
