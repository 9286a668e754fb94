"""What exports put above and among a table's rows: titles, comments and further headers."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from bayescli.inputs.tables.cells import is_missing, is_number, is_word
from bayescli.inputs.tables.records import (
    COMMENT,
    Block,
    Record,
)
from bayescli.inputs.tables.settings import ReadSettings
from bayescli.inputs.tables.source import add_note
from bayescli.phrases import counted, quoted

_TOP_ROWS = 40
_RULE = re.compile(r":?-{3}[-+]*:?")
_ROW_COUNT = re.compile(r"\([0-9]+ rows?(?: affected)?\)")
_YEAR = re.compile(r"(?:19|20)[0-9]{2}")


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
        expected = commented or first.has_numbers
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
            if not sparse or not is_header or settings.header is False:
                raise block.fault(
                    first.start,
                    f"{title} looks like a title, and the table seems to start on line {line}. "
                    f"Add --skip {line - 1} to start there.",
                )
            add_note(notes, f"Left out the title of {block.name}, {title}, above line {line}.")
            return records[place:]
        if record.has_numbers:
            break
    return records


def lower_headings(block: Block, records: list[Record]) -> dict[str, int]:
    """The line of each word that may head a table which starts below the first line."""
    top = records[:_TOP_ROWS]
    return {
        text: block.first_line + record.start
        for record, below in pairwise(top[1:])
        if not record.has_numbers and has_words_over_numbers(record, [below])
        for text in record.texts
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
    ruled = records[1].filled and all(map(_RULE.fullmatch, records[1].texts))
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
