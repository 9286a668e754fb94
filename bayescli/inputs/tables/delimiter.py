"""Which character separates the columns."""

import csv
import re

from bayescli.errors import UsageError
from bayescli.inputs.tables.cells import is_number
from bayescli.inputs.tables.records import BLANKS, split
from bayescli.phrases import quoted

# The comma comes last because it also turns up inside numbers and names.
_DELIMITERS = "\t;|,"
_SPELLED = {"\\t": "\t", "tab": "\t", "space": BLANKS, "comma": ",", "semicolon": ";", "pipe": "|"}
_QUOTED = re.compile(r'(?<![^\s;|,])"(?:[^"]|"")*+"')
_OTHER_BYTES = bytes(set(range(256)) - set(_DELIMITERS.encode()))
_LINES = 30
# For a table of one column: a character that text does not hold.
NO_DELIMITER = "\x1f"


def typed_delimiter(typed: str) -> str:
    """The character that --delimiter names."""
    delimiter = _SPELLED.get(typed.lower(), typed)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
        raise UsageError(
            f"--delimiter must be one ASCII character other than a quote, but is {quoted(typed)}. "
            "Write it like ';', 'tab', or ' ' for runs of blanks."
        )
    return delimiter


def find_delimiter(lines: list[str], decimal: str | None) -> str:
    """The delimiter of these first lines. The caller checks that the rows then line up."""
    # The sniffer is misled by quoted text and apostrophes, so it sees only the separators.
    filled = [line for line in lines if line.strip()][: 10 * _LINES]
    unquoted = _QUOTED.sub("x", "".join(filled)).partition('\n"')[0]
    first_lines = unquoted.encode().splitlines()[:_LINES]
    shapes = [f"x{line.translate(None, _OTHER_BYTES).decode()}" for line in first_lines]
    sample = "\n".join(shapes)
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    try:
        delimiter = sniffer.sniff(sample, _DELIMITERS).delimiter
    except csv.Error:
        # No character splits every line alike: the commonest one shows which line is at fault.
        delimiter = max(_DELIMITERS, key=lambda each: sum(each in shape for shape in shapes))
    if delimiter in ";|" and delimiter not in shapes[0]:
        holding = sum(delimiter in shape for shape in shapes)
        # Part of a few labels in a single column, unless a header and rows follow a title.
        if 2 * holding <= len(shapes) and not all(delimiter in shape for shape in shapes[-2:]):
            return ","
    if delimiter == "," and _is_one_number_column(filled[:_LINES], decimal):
        return NO_DELIMITER
    if delimiter in "\t," and delimiter not in shapes[0] and _has_blank_columns(filled[:_LINES]):
        return BLANKS
    if delimiter not in sample:
        return BLANKS if _has_blank_columns(filled[:_LINES]) else ","
    return delimiter


def _is_one_number_column(lines: list[str], decimal: str | None) -> bool:
    """Whether the commas are inside numbers, as under a heading that has none."""
    with_commas = [line for line in lines if "," in line]
    if not with_commas or not all(map(is_number, with_commas)):
        return False
    return decimal == "," or "," not in lines[0]


def _has_blank_columns(lines: list[str]) -> bool:
    """Words with spaces are labels, unless they line up with a column of numbers or are quoted."""
    first, *rest = split(lines, BLANKS, strict=False)
    rows = rest or [first]
    if '" "' in "".join(lines[:2]) or (lines[0].startswith('"') and lines[-1].count('" ')):
        return max(map(len, rows)) > 1
    if first[:1] == ["#"] and len(first) > len(rows[0]):
        del first[0]
    # Under a heading with a unit, 1 200 is one number.
    if len(first) < 2 or (re.search(r"[(\[%$€£]", lines[0]) and all(map(is_number, lines[1:]))):
        return False
    # R numbers the rows in a column without a heading.
    width = len(first) + (len(rows[0]) == len(first) + 1 and rows[0][0] == "1")
    alike = [row for row in rows if len(row) == width]
    has_numbers = any(all(map(is_number, column)) for column in zip(*alike[:3], strict=False))
    return 2 * len(alike) > len(rows) and has_numbers
