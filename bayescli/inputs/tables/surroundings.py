"""What exports put around a table: titles, comments, further rows of header, further tables."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise, takewhile
from typing import IO

from bayescli.inputs.tables import source
from bayescli.inputs.tables.cells import is_missing, is_number, is_word
from bayescli.inputs.tables.records import (
    COMMENT,
    Block,
    Record,
    byte_length,
    read_block,
    size_of,
    split,
)
from bayescli.inputs.tables.settings import ReadSettings
from bayescli.inputs.tables.source import add_note
from bayescli.inputs.tables.spool import read_at
from bayescli.phrases import counted, quoted

_TOP_ROWS = 40
_END_BYTES, _BELOW_GAP_BYTES = 1 << 18, 1 << 16
# A file with more gaps than this is merely spaced out.
_MOST_GAPS = 30
# Blank lines or comments, with something else below them.
_GAP = re.compile(rb"\n(?:(?:[ ,;\t\r]*|#[\s#=-][^\n]*|#)\n)++(?=[^#])")
_RULE = re.compile(r":?-{3}[-+]*:?")
_ROW_COUNT = re.compile(r"\([0-9]+ rows?(?: affected)?\)")
_YEAR = re.compile(r"(?:19|20)[0-9]{2}")


def _texts(record: Record) -> list[str]:
    return [cell.strip() for cell in record.cells if cell.strip()]


def _places(record: Record) -> list[int]:
    return [place for place, cell in enumerate(record.cells) if cell.strip()]


def _filled(record: Record) -> int:
    return len(_places(record))


def _has_numbers(record: Record) -> bool:
    return any(map(is_number, record.cells))


def _usual_width(records: Sequence[Record]) -> int:
    rows = [record for record in records if not COMMENT.match(record.cells[0])] or records
    return Counter(len(record.cells) for record in reversed(rows[:_TOP_ROWS])).most_common(1)[0][0]


def has_words_over_numbers(record: Record, below: Sequence[Record]) -> bool:
    """The mark of a header."""
    rows = [row for row in below[:_TOP_ROWS] if not COMMENT.match(row.cells[0])][:3]
    pairs = (zip(record.cells, row.cells, strict=False) for row in rows)
    return any(is_word(top) and is_number(cell) for pair in pairs for top, cell in pair)


def repeats(cells: list[str], header: list[str] | None) -> bool:
    """Whether a row is the header again, as where files were joined."""
    if header is None or (len(cells) > 1 and cells[-1] != header[-1]):
        return False
    return [cells[0].lstrip("\N{BYTE ORDER MARK}").strip('"'), *cells[1:]] == header


def without_headers(
    records: Iterable[Record],
    header: list[str] | None,
    subheaders: list[list[str]],
    drops: Callable[[Record], bool] = lambda record: True,
) -> Iterator[Record]:
    """Less each repeated header that `drops` agrees to, with the header's further rows below it."""
    in_header = False
    for record in records:
        in_header = (in_header and record.cells in subheaders) or (
            repeats(record.cells, header) and drops(record)
        )
        if not in_header:
            yield record


@dataclass(frozen=True)
class Asides:
    """Tells the lines among a table's rows that are not rows. A `width` of 0 allows none."""

    name: str
    width: int
    expected: bool  # the file starts with comments, or its rows have numbers and comments do not
    starts_with_number: bool
    notes: list[str]

    @classmethod
    def of(
        cls, name: str, rows: Sequence[Record], commented: bool, bare: bool, notes: list[str]
    ) -> "Asides":
        """Judged from the first rows. `commented` says that comments stood above them."""
        if commented:
            add_note(notes, f"Left out the comments of {name}.")
        first = next((row for row in rows if not COMMENT.match(row.cells[0])), None)
        if bare or first is None:
            return cls(name, 0, False, False, notes)
        expected = commented or _has_numbers(first)
        return cls(name, _usual_width(rows), expected, is_number(first.cells[0]), notes)

    def kind_of(self, cells: list[str]) -> str | None:
        """What the line is, if it is no row."""
        start, fits = cells[0], len(cells) == self.width
        if not self.width or (fits and not start.startswith("#")):
            return None
        # Google Analytics puts this label in a field of its own, past the last column.
        if len(cells) == self.width + 1 and cells[-1].lower() == "grand total":
            return "grand total"
        if len(cells) == 1 and _ROW_COUNT.fullmatch(start):
            return "count of rows"
        if cells == ["```"]:
            return "Markdown fence"
        if not COMMENT.match(start):
            comment = not fits and start[:1] == "#" and start[1].isalpha() and not is_missing(start)
        elif fits and not self.starts_with_number:
            comment = self.expected and not any(map(is_number, cells))
        else:
            comment = True
        return "comments" if comment else None

    def leave_out(self, cells: list[str]) -> bool:
        """Whether the line is no row, in which case a note says so."""
        if kind := self.kind_of(cells):
            add_note(self.notes, f"Left out the {kind} of {self.name}.")
        return kind is not None


def without_title(
    block: Block, records: list[Record], settings: ReadSettings, notes: list[str]
) -> list[Record]:
    """A title fills fewer cells than the header below it. One that is in doubt is refused."""
    top, width = records[:_TOP_ROWS], _usual_width(records)
    first = top[0]
    declared = settings.header or settings.header_rows
    if len(first.cells) == width and (declared or _filled(first) >= max(2, width - 1)):
        return records
    # R's header is one cell short.
    if _filled(first) == len(first.cells) == width - 1 > 2:
        return records
    for place, record in enumerate(top[1:-1], 1):
        if len(record.cells) != width or _filled(record) <= max(_filled(first), width / 2):
            continue
        heads_numbers = has_words_over_numbers(record, top[place + 1 :])
        if heads_numbers or len(first.cells) < width - 1:
            title = quoted(next(cell for cell in [*first.cells, " "] if cell))
            line = block.first_line + record.start
            sparse = all(_filled(above) <= max(2, width / 2) for above in top[:place])
            years = all(map(_YEAR.fullmatch, filter(is_number, record.cells)))
            named = years and any(map(is_word, record.cells))
            is_header = named or (heads_numbers and _filled(record) == width)
            if not sparse or not is_header or settings.header is False:
                raise block.fault(
                    first.start,
                    f"{title} looks like a title, and the table seems to start on line {line}. "
                    f"Add --skip {line - 1} to start there.",
                )
            add_note(notes, f"Left out the title of {block.name}, {title}, above line {line}.")
            return records[place:]
        if _has_numbers(record):
            break
    return records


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
            headings = dict.fromkeys(_texts(header), block.first_line + header.start)
            add_note(
                notes,
                f"Read only one table of {block.name}. For the next, which starts with "
                f"{quoted(_texts(header)[0])}, add --skip {block.first_line + header.start - 1}.",
            )
        else:
            continue
        return End(offset + byte_length(block.lines()[: record.start]), line, headings)
    return None


def _are_footnotes(top: tuple[Record, Record], records: list[Record]) -> bool:
    """A spreadsheet pads its notes to the table's width, where they could be rows with gaps."""
    header, row = top
    width, margin = len(header.cells), _places(header)[:1]
    padded = header.end == row.start and _filled(header) > (1 if _has_numbers(row) else 2)

    def is_note(record: Record) -> bool:
        if len(record.cells) == width:
            return padded and _filled(record) == 1 and _places(record) <= margin
        # The commas of prose are followed by spaces.
        return width > 1 and all(cell.startswith(" ") for cell in record.cells[1:])

    return all(is_note(record) and not _has_numbers(record) for record in records) and any(
        " " in text for record in records for text in _texts(record)
    )


def _next_header(
    top: tuple[Record, Record], records: list[Record], after_comment: bool
) -> Record | None:
    """The header of another table, if these records start with it or with its title."""
    header, row = top
    titles = len(list(takewhile(lambda r: _filled(r) == 1 and not _has_numbers(r), records[:3])))
    if len(records) < titles + 2:
        return None
    record, below = records[titles : titles + 2]
    texts = _texts(record)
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
    narrower = _places(record) == _places(below) and len(texts) < _filled(header)
    plain = narrower or len(over_numbers) > 1 or over_numbers & set(header.cells)
    return record if plain and header.end == row.start else None


def lower_headings(block: Block, records: list[Record]) -> dict[str, int]:
    """The line of each word that may head a table which starts below the first line."""
    top = records[:_TOP_ROWS]
    return {
        text: block.first_line + record.start
        for record, below in pairwise(top[1:])
        if not _has_numbers(record) and has_words_over_numbers(record, [below])
        for text in _texts(record)
    }


def survey_depth(
    name: str, records: list[Record], settings: ReadSettings, notes: list[str]
) -> int | None:
    """The depth of a header in which Qualtrics or SurveyMonkey spells out the questions.

    Markdown and SQL clients put a rule of dashes there.
    """
    if settings.header is False or len(records) < 3:
        return None
    names, second, third = (record.cells for record in records[:3])
    qualtrics = names[:2] == ["StartDate", "EndDate"] and second[:2] == ["Start Date", "End Date"]
    survey_monkey = names[0] == "Respondent ID" and not any(second[:2])
    ruled = _filled(records[1]) and all(map(_RULE.fullmatch, _texts(records[1])))
    if all(cell.startswith(('{"ImportId"', "{'ImportId'")) for cell in third):
        depth = 3
    elif qualtrics or survey_monkey or ruled:
        depth = 2
    else:
        return None
    add_note(
        notes, f"The header of {name} has {counted(depth, 'row')}, and the first gives the names."
    )
    return depth
