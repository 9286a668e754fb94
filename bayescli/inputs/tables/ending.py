"""Where a table stops, if footnotes or another table follow it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise, takewhile
from typing import IO

from bayescli.inputs.tables import source
from bayescli.inputs.tables.cells import is_number, is_word
from bayescli.inputs.tables.records import (
    COMMENT,
    Block,
    Record,
    byte_length,
    read_block,
    size_of,
    split,
)
from bayescli.inputs.tables.source import add_note
from bayescli.inputs.tables.spool import read_at
from bayescli.inputs.tables.surroundings import has_words_over_numbers, repeats
from bayescli.phrases import quoted

_END_BYTES, _BELOW_GAP_BYTES = 1 << 18, 1 << 16
# A file with more gaps than this is merely spaced out.
_MOST_GAPS = 30
# Blank lines or comments, with something else below them.
_GAP = re.compile(rb"\n(?:(?:[ ,;\t\r]*|#[\s#=-][^\n]*|#)\n)++(?=[^#])")


@dataclass(frozen=True)
class End:
    """Where a table stops short of its file, and the line of each heading of the next table."""

    offset: int
    line: int
    headings: dict[str, int]


def table_end(
    file: IO[bytes],
    block: Block,
    offset: int,
    records: list[Record],
    delimiter: str,
    notes: list[str],
) -> End | None:
    """Where footnotes or another table start, set apart by a blank line or a comment.

    `records` are the first of `block`, which is at `offset`. In a long file, the rows past them are
    searched only if its end has a gap, or a row of another width.
    """
    if not records[2:]:
        return None
    top = records[0], records[1]
    end = _end_among(block, offset, top, records[1:], notes)
    if end or _reach_the_end(block, records[1:]) or not _ends_oddly(file, delimiter, top[1]):
        return end
    passed = block.lines()[: top[1].start]
    gaps = _gaps(file, block.name, offset + byte_length(passed), block.first_line + len(passed))
    for start, line in islice(gaps, _MOST_GAPS):
        below = read_block(file, block.name, start, line, _BELOW_GAP_BYTES)
        lines = below.lines()
        rows = list(islice(below.records(lines, delimiter), source.SAMPLE_ROWS))
        # What stands above the gap is of no account, but that it is not next to the first row.
        if end := _end_among(below, start, top, [Record([""], -1, -1), *rows], notes):
            return end
    return None


def _reach_the_end(block: Block, records: list[Record]) -> bool:
    return block.last and len(records) < source.SAMPLE_ROWS


def _ends_oddly(file: IO[bytes], delimiter: str, row: Record) -> bool:
    data = read_at(file, max(0, size_of(file) - _END_BYTES), _END_BYTES).rstrip(b"\r\n")
    last = data[data.rfind(b"\n") + 1 :].decode(errors="replace").splitlines()[-1:]
    rows = (cells for cells in split(last, delimiter, strict=False) if not COMMENT.match(last[0]))
    return any(len(cells) != len(row.cells) for cells in rows) or bool(_GAP.search(data))


def _gaps(file: IO[bytes], name: str, offset: int, line: int) -> Iterator[tuple[int, int]]:
    """The offset and the line of each gap between rows. One inside quotes is part of a cell."""
    quotes = 0
    while (block := read_block(file, name, offset, line, _END_BYTES)).data:
        # With the line end before it and a row after it, a gap at either edge is found too.
        for gap in _GAP.finditer(b"\n" + block.data + (b"" if block.last else b"x")):
            if (quotes + block.data.count(b'"', 0, gap.start())) % 2 == 0:
                yield offset + gap.start(), line + block.data.count(b"\n", 0, gap.start())
        quotes += block.data.count(b'"')
        offset, line = offset + len(block.data), line + block.data.count(b"\n")


def _end_among(
    block: Block, offset: int, top: tuple[Record, Record], records: list[Record], notes: list[str]
) -> End | None:
    """`top` are the table's first two records."""
    for place, (previous, record) in enumerate(pairwise(records), 1):
        after_comment = bool(COMMENT.match(previous.cells[0]))
        if (previous.end == record.start and not after_comment) or record.cells[0][:1] == "#":
            continue
        line, rest, headings = block.first_line + record.start, records[place:], {}
        if _reach_the_end(block, records) and _are_footnotes(top, rest):
            add_note(notes, f"Left out the footnotes of {block.name}, from line {line}.")
        elif header := _next_header(top, rest, after_comment):
            headings = dict.fromkeys(header.texts, block.first_line + header.start)
            add_note(
                notes,
                f"Read only one table of {block.name}. For the next, which starts with "
                f"{quoted(header.texts[0])}, add --skip {block.first_line + header.start - 1}.",
            )
        else:
            continue
        return End(offset + byte_length(block.lines()[: record.start]), line, headings)
    return None


def _are_footnotes(top: tuple[Record, Record], records: list[Record]) -> bool:
    """A spreadsheet pads its notes to the table's width, where they could be rows with gaps."""
    header, row = top
    width, margin = len(header.cells), header.places[:1]
    padded = header.end == row.start and header.filled > (1 if row.has_numbers else 2)

    def is_note(record: Record) -> bool:
        if len(record.cells) == width:
            return padded and record.filled == 1 and record.places <= margin
        # The commas of prose are followed by spaces.
        return width > 1 and all(cell.startswith(" ") for cell in record.cells[1:])

    return all(is_note(record) and not record.has_numbers for record in records) and any(
        " " in text for record in records for text in record.texts
    )


def _next_header(
    top: tuple[Record, Record], records: list[Record], after_comment: bool
) -> Record | None:
    """The header of another table, if these records start with it or with its title."""
    header, row = top
    titles = len(list(takewhile(lambda r: r.filled == 1 and not r.has_numbers, records[:3])))
    if len(records) < titles + 2:
        return None
    record, below = records[titles : titles + 2]
    texts = record.texts
    if (
        len(record.cells) != len(below.cells)
        or len(texts) < 2
        or repeats(record.cells, header.cells)
    ):
        return None
    if not all(map(is_word, texts)) or not has_words_over_numbers(record, [below]):
        return None
    if after_comment or len(record.cells) != len(row.cells):
        return record
    # Of the table's own width, it could be a row with words for numbers, like `Bob,absent`.
    pairs = zip(record.cells, below.cells, strict=True)
    over_numbers = {cell for cell, under in pairs if is_word(cell) and is_number(under)}
    narrower = record.places == below.places and len(texts) < header.filled
    plain = narrower or len(over_numbers) > 1 or over_numbers & set(header.cells)
    return record if plain and header.end == row.start else None
