"""Delimited text, record by record: slow, but exact about lines, quotes and encodings."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import IO, TYPE_CHECKING, NamedTuple

import numpy as np

from bayescli.errors import UsageError
from bayescli.inputs.tables.cells import is_number
from bayescli.inputs.tables.spool import read_at, size_of

if TYPE_CHECKING:
    from _csv import Reader

BLANKS = " "
# Unlike `#1` or `#N/A`, this is how a comment starts.
COMMENT = re.compile(r"#(?:[\s#=-]|$)")
_MAY_BE_COMMENT = rb'"?#(?:[\s#=,;"-]|$)'
LONGEST_RECORD = 1 << 26
_NAME_THE_ENCODING = "Name its encoding with --encoding: Windows and Excel use cp1252 or utf-16."
_CLOSE_THE_QUOTE = (
    'a cell opens with a quote (") that does not close at the end of the cell. '
    'Close it, and write any quote inside the cell twice (""). '
    "If blanks separate the columns, add --delimiter ' '."
)


class Record(NamedTuple):
    """The cells of one record, and the indexes of its first line and of the line after it."""

    cells: list[str]
    start: int
    end: int

    @property
    def texts(self) -> list[str]:
        """The cells that are not blank, without their padding."""
        return [cell.strip() for cell in self.cells if cell.strip()]

    @property
    def places(self) -> list[int]:
        """Where those are."""
        return [place for place, cell in enumerate(self.cells) if cell.strip()]

    @property
    def filled(self) -> int:
        """How many there are."""
        return len(self.places)

    @property
    def has_numbers(self) -> bool:
        return any(map(is_number, self.cells))


@dataclass(frozen=True)
class TextBlock:
    """Whole lines of a file."""

    data: bytes
    name: str
    first_line: int
    last: bool

    @cached_property
    def comment(self) -> int:
        """Where the first line that may be a comment starts, or -1."""
        if b"#" not in self.data:
            return -1
        found = re.search(b"\n" + _MAY_BE_COMMENT, b"\n" + self.data)
        return found.start() if found else -1

    def fault(self, index: int, message: str) -> UsageError:
        """The error for a fault in the line of that index."""
        return UsageError(f"{self.name}, line {self.first_line + index}: {message}")

    def too_long(self) -> UsageError | None:
        """The error for the first line that is past the limit, if any is."""
        for index, line in enumerate(self.data.splitlines()):
            if len(line) > LONGEST_RECORD:
                return self.fault(
                    index,
                    f"this row is longer than the limit of {LONGEST_RECORD >> 20} MB. "
                    "Shorten its longest cells, or check that the file has line ends.",
                )
        return None

    def first_non_text(self) -> int:
        """Where it is not UTF-8, or -1. Zero bytes are valid there, but mean UTF-16 or damage."""
        if np.frombuffer(self.data, np.int8).min(initial=1) > 0:  # ASCII, in one quick pass
            return -1
        try:
            self.data.decode()
        except UnicodeDecodeError as error:
            return error.start
        return self.data.find(b"\0")

    def lines(self) -> list[str]:
        """The lines with their ends, whichever kind those are. Anything but UTF-8 is refused."""
        if (bad := self.first_non_text()) >= 0:
            index = len(self.data[: bad + 1].splitlines()) - 1
            cause = (
                f"this is not UTF-8 text (byte 0x{self.data[bad]:02x})."
                if self.data[bad]
                else "there is a zero (NUL) byte, so the file is damaged or is not UTF-8 text."
            )
            raise self.fault(index, f"{cause} {_NAME_THE_ENCODING}")
        return io.StringIO(self.data.decode(), newline="").readlines()

    def records(self, lines: list[str], delimiter: str) -> Iterator[Record]:
        """The records that end within these lines of the block, less the blank ones."""
        start = 0
        while start < len(lines):
            try:
                reader, first = split(lines, delimiter, first=start), start
                for cells in reader:
                    if "".join(cells).strip() or lines[start].strip() == '""':
                        yield Record(cells, start, first + reader.line_num)
                    start = first + reader.line_num
            except csv.Error as error:
                if "end of data" in str(error) and not self.last:
                    return
                if "field limit" in str(error) and (fault := self.too_long()):
                    raise fault from error
                if delimiter != "\t" and not COMMENT.match(lines[start]):
                    raise self.fault(start, _CLOSE_THE_QUOTE) from error
                # In comments, and for many programs between tabs, a stray quote is just text.
                yield Record(lines[start].rstrip("\r\n").split(delimiter), start, start + 1)
                start += 1


def split(lines: list[str], delimiter: str, strict: bool = True, first: int = 0) -> "Reader":
    """The standard library's reader, set up for one of our delimiters."""
    csv.field_size_limit(LONGEST_RECORD)
    rest: Iterator[str] = map(lines.__getitem__, range(first, len(lines)))
    if delimiter == BLANKS:
        rest = (line.replace("\t", " ").strip() + "\n" for line in rest)
    # Spaces are skipped only where they would hide a quote, so that cells stay as written.
    spaced = delimiter == BLANKS or (delimiter != "\t" and f'{delimiter} "' in "".join(lines))
    return csv.reader(rest, delimiter=delimiter, skipinitialspace=spaced, strict=strict)


def read_block(file: IO[bytes], name: str, offset: int, first_line: int, size: int) -> TextBlock:
    """About `size` bytes from `offset`, cut after a line end. It is empty if there is none."""
    if size > 2 * LONGEST_RECORD:
        block = TextBlock(read_at(file, offset, 2 * LONGEST_RECORD), name, first_line, last=False)
        raise block.too_long() or block.fault(0, _CLOSE_THE_QUOTE)
    last = offset + size >= size_of(file)
    if not last:
        size = _whole_lines(file, offset, size)
    return TextBlock(read_at(file, offset, size), name, first_line, last)


def _whole_lines(file: IO[bytes], offset: int, size: int) -> int:
    """Finding the cut before reading the block saves copying it."""
    for start in (max(0, size - (1 << 17)), 0):
        data = read_at(file, offset + start, size - start)
        # A final CR may be half of a CRLF.
        if cut := (data.rfind(b"\n") + 1) or (data.rfind(b"\r", 0, -1) + 1):
            return start + cut
    return 0


def byte_length(lines: list[str]) -> int:
    """How many bytes of the file these lines take."""
    return len("".join(lines).encode())
