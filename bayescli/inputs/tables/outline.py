"""Where the table is among the rows of a text file or a sheet.

Exports put titles and further headers above it, comments among its rows, and footnotes or other
tables below it.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import pairwise, takewhile

from bayescli.errors import UsageError
from bayescli.inputs.tables.cells import PLACEHOLDERS, is_bound, is_missing, is_number, is_word
from bayescli.inputs.tables.records import COMMENT, Record, TextBlock
from bayescli.inputs.tables.settings import ReadSettings
from bayescli.inputs.tables.source import add_note
from bayescli.inputs.tables.two_valued import is_outcome_word
from bayescli.phrases import counted, listed, quoted

_TOP_ROWS, _MOST_FOOTNOTES = 40, 300
_RULE = re.compile(r":?-{3}[-+]*:?")
_ROW_COUNT = re.compile(r"\([0-9]+ rows?(?: affected)?\)")
_NO_NAME = re.compile(r"\W*[0-9][\W0-9]*")
_YEAR = re.compile(r"(?:19|20)[0-9]{2}")
_NEAR_YEAR = re.compile(r"(?:1[5-9]|2[0-4])[0-9]{2}\b")


def _usual_width(records: Sequence[Record]) -> int:
    rows = [record for record in records if not COMMENT.match(record.cells[0])] or records
    return Counter(len(record.cells) for record in reversed(rows[:_TOP_ROWS])).most_common(1)[0][0]


def has_words_over_numbers(record: Record, below: Sequence[Record]) -> bool:
    """The mark of a header."""
    rows = [row for row in below[:_TOP_ROWS] if not COMMENT.match(row.cells[0])][:3]
    pairs = (zip(record.cells, row.cells, strict=False) for row in rows)
    return any(is_word(top) and is_number(cell) for pair in pairs for top, cell in pair)


def _repeats(cells: list[str], header: list[str] | None) -> bool:
    """Whether a row is the header again, as where files were joined."""
    if header is None or (len(cells) > 1 and cells[-1] != header[-1]):
        return False
    return [cells[0].lstrip("\N{BYTE ORDER MARK}").strip('"'), *cells[1:]] == header


class Outline:
    """The `header`, if any, and the `rows` among a block's records, up to the record `end`.

    The records are all that the file has if `block.last`, and else its first. `commented` says
    that comments stood above them. `lower_headings` gives the line of each word that may head a
    table further down.
    """

    def __init__(
        self,
        block: TextBlock,
        records: list[Record],
        settings: ReadSettings,
        notes: list[str],
        commented: bool = False,
    ) -> None:
        self._name, self._settings, self._note = block.name, settings, partial(add_note, notes)
        if not records:
            after = f" after --skip {settings.skip}" if settings.skip else ""
            raise UsageError(
                f"{block.name} is empty{after}: there are no rows. Check what wrote it."
            )
        records = self._without_title(block, records)
        self.lower_headings = {
            text: block.first_line + record.start
            for record, below in pairwise(records[1:_TOP_ROWS])
            if not record.has_numbers and has_words_over_numbers(record, [below])
            for text in record.texts
        }
        self.end = self.table_end(block, records[:2], records[1:])
        records = list(takewhile(lambda record: record is not self.end, records))
        depth = settings.header_rows or self._survey_depth(records)
        if not depth:
            depth = int(_is_header(records) if settings.header is None else settings.header)
        self.first_line, self.header = records[0], records[0].cells if depth else None
        self._subheaders = [record.cells for record in records[1:depth]]
        if commented:
            self._note(f"Left out the comments of {block.name}.")
        first = next((row for row in records[depth:] if not COMMENT.match(row.cells[0])), None)
        self._width = _usual_width(records[depth:]) if first else 0
        # The file starts with comments, or its rows have numbers and comments do not.
        self._expects_comments = commented or bool(first and first.has_numbers)
        self._starts_with_number = first is not None and is_number(first.cells[0])
        self.rows = [row for row in records[depth:] if not self.leave_out(row.cells)]
        if not self.rows:
            remedy = "If its one line is data, add --no-header."
            remedy = "Check --header-rows." if depth > 1 else remedy
            raise UsageError(f"{block.name} has a header but no rows. {remedy}")
        if settings.header_rows is None and not settings.all_rows:
            self._check_first_row(block, records[0])

    def kind_of(self, cells: list[str]) -> str | None:
        """What the line is, if it is no row."""
        start, fits = cells[0], len(cells) == self._width
        if not self._width or (fits and not start.startswith("#")):
            return None
        # Google Analytics puts this label in a field of its own, past the last column.
        if len(cells) == self._width + 1 and cells[-1].lower() == "grand total":
            return "grand total"
        if len(cells) == 1 and _ROW_COUNT.fullmatch(start):
            return "count of rows"
        if cells == ["```"]:
            return "Markdown fence"
        if not COMMENT.match(start):
            comment = not fits and start[:1] == "#" and start[1].isalpha() and not is_missing(start)
        elif fits and not self._starts_with_number:
            comment = self._expects_comments and not any(map(is_number, cells))
        else:
            comment = True
        return "comments" if comment else None

    def leave_out(self, cells: list[str]) -> bool:
        """Whether the line is no row, in which case a note says so."""
        if kind := self.kind_of(cells):
            self._note(f"Left out the {kind} of {self._name}.")
        return kind is not None

    def without_headers(
        self, records: Iterable[Record], drops: Callable[[Record], bool] = lambda record: True
    ) -> Iterator[Record]:
        """Less each repeated header that `drops` agrees to, with its further rows below it."""
        in_header = False
        for record in records:
            in_header = in_header and record.cells in self._subheaders
            in_header = in_header or (_repeats(record.cells, self.header) and drops(record))
            if not in_header:
                yield record

    def _without_title(self, block: TextBlock, records: list[Record]) -> list[Record]:
        """A title fills fewer cells than the header below it. One that is in doubt is refused."""
        top, width = records[:_TOP_ROWS], _usual_width(records)
        first = top[0]
        declared = self._settings.header or self._settings.header_rows
        if len(first.cells) == width and (declared or first.filled >= max(2, width - 1)):
            return records
        # R's header is one cell short.
        if first.filled == len(first.cells) == width - 1 > 2:
            return records
        for place, record in enumerate(top[1:-1], 1):
            if len(record.cells) != width or record.filled <= max(first.filled, width / 2):
                continue
            heads_numbers = has_words_over_numbers(record, top[place + 1 :])
            if heads_numbers or len(first.cells) < width - 1:
                title = quoted(next(cell for cell in [*first.cells, " "] if cell))
                line = block.first_line + record.start
                sparse = all(above.filled <= max(2, width / 2) for above in top[:place])
                years = all(map(_YEAR.fullmatch, filter(is_number, record.cells)))
                named = years and any(map(is_word, record.cells))
                is_header = named or (heads_numbers and record.filled == width)
                if not sparse or not is_header or self._settings.header is False:
                    raise block.fault(
                        first.start,
                        f"{title} looks like a title, and the table seems to start on line {line}. "
                        f"Add --skip {line - 1} to start there.",
                    )
                self._note(f"Left out the title of {block.name}, {title}, above line {line}.")
                return records[place:]
            if record.has_numbers:
                break
        return records

    def _survey_depth(self, records: list[Record]) -> int | None:
        """The depth of a header in which Qualtrics or SurveyMonkey spells out the questions.

        Markdown and SQL clients put a rule of dashes there.
        """
        if self._settings.header is False or len(records) < 3:
            return None
        names, second, third = (record.cells for record in records[:3])
        qualtrics = names[:2] == ["StartDate", "EndDate"] and second[:2] == [
            "Start Date",
            "End Date",
        ]
        survey_monkey = names[0] == "Respondent ID" and not any(second[:2])
        ruled = records[1].filled and all(map(_RULE.fullmatch, records[1].texts))
        if all(cell.startswith(('{"ImportId"', "{'ImportId'")) for cell in third):
            depth = 3
        elif qualtrics or survey_monkey or ruled:
            depth = 2
        else:
            return None
        rows = counted(depth, "row")
        self._note(f"The header of {self._name} has {rows}, and the first gives the names.")
        return depth

    def _check_first_row(self, block: TextBlock, header: Record) -> None:
        """Words, years or the columns' own numbers over other numbers may belong to the header."""
        first, *below = self.rows[:6]
        absent = {*PLACEHOLDERS, *(self._settings.missing or "").split(",")}
        over_numbers = [
            (cell.strip(), under)
            for cell, *under in zip(first.cells, *(row.cells for row in below), strict=False)
            if is_word(cell.strip()) or _YEAR.fullmatch(cell.strip())
            if not any(map(is_word, under)) and 2 * sum(map(is_number, under)) > len(under)
        ]
        words = [c for c, _ in over_numbers if is_word(c) and c not in absent and not is_bound(c)]
        if first.has_numbers:
            label, labelled = first.cells[0].strip(), all(is_word(row.cells[0]) for row in below)
            unlabelled = labelled and label.lower() in ("", "year", header.cells[0].strip().lower())
            numbers = list(filter(is_number, first.cells))
            near = _YEAR.fullmatch if unlabelled else _NEAR_YEAR.match
            odd = sum(
                cell in numbers and not (all if unlabelled else any)(map(near, under))
                for cell, under in over_numbers
            )
            is_heading = odd > 0 if unlabelled else odd == len(numbers) > 1
            words = numbers if is_heading and all(map(_YEAR.fullmatch, numbers)) else []
            counting = [str(place + 1) for place in range(max(3, len(first.cells)))]
            if below and labelled and [text.strip("()") for text in first.texts] == counting:
                words = first.texts
        if words:
            said = block.fault(
                first.start,
                f"this row has {listed(map(quoted, words), most=3)} above numbers. If it gives "
                "their units, years or descriptions, add --header-rows 2; if it is the header, "
                f"--skip {block.first_line + first.start - 1}; if it is data, --all-rows.",
            )
            if words[1:] or first.has_numbers:
                raise said
            self._note(str(said))

    def table_end(
        self, block: TextBlock, top: list[Record], records: list[Record]
    ) -> Record | None:
        """Where footnotes or another table start, set apart by a blank line or a comment.

        `top` are the table's first two records. The next table adds to `lower_headings`.
        """
        for place, (previous, record) in enumerate(pairwise(records), 1):
            after_comment = bool(COMMENT.match(previous.cells[0]))
            if (previous.end == record.start and not after_comment) or record.cells[0][:1] == "#":
                continue
            rest = records[place : place + _MOST_FOOTNOTES]
            if block.last and rest[-1] is records[-1] and _are_footnotes(top, rest):
                line = block.first_line + record.start
                self._note(f"Left out the footnotes of {block.name}, from line {line}.")
                return record
            if header := _next_header(top, rest, after_comment):
                self.lower_headings |= dict.fromkeys(header.texts, block.first_line + header.start)
                self._note(
                    f"Read only one table of {block.name}. For the next, which starts with "
                    f"{quoted(header.texts[0])}, add --skip {block.first_line + header.start - 1}.",
                )
                return record
        return None


def _is_header(records: list[Record]) -> bool:
    """Numbers are data, and so is a lone yes or no. But a blank corner over row names is not."""
    first = records[0].cells
    if all(len(record.cells) == 1 and is_outcome_word(record.cells[0]) for record in records[:2]):
        return False
    if len(first) == 1 and (first[0] in PLACEHOLDERS or _NO_NAME.fullmatch(first[0])):
        return False
    if any(is_word(cell) and not is_bound(cell) for cell in first):
        return True
    below = [record.cells[0] for record in records[1:]]
    if len(first) > 1 and not first[0] and below and not any(map(is_missing, below)):
        counting = [str(place) for place in range(len(first) - 1)]
        return first[1:] == counting or all(map(is_word, below))
    return False


def _are_footnotes(top: list[Record], records: list[Record]) -> bool:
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


def _next_header(top: list[Record], records: list[Record], after_comment: bool) -> Record | None:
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
        or _repeats(record.cells, header.cells)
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
