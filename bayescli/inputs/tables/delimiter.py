"""Which character separates the columns."""

import csv
import re

from bayescli.errors import UsageError
from bayescli.inputs.tables.cells import is_number
from bayescli.inputs.tables.records import BLANKS
from bayescli.phrases import quoted

# The comma comes last because it also turns up inside numbers and names.
_DELIMITERS = "\t;|,"
_SPELLED = {"\\t": "\t", "tab": "\t", "space": BLANKS, "comma": ",", "semicolon": ";", "pipe": "|"}
_QUOTED = re.compile(r'(?<![^\s;|,])"(?:[^"]|"")*+"')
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


def find_delimiter(lines: list[str]) -> str:
    """The delimiter of these first lines. The caller checks that the rows then line up."""
    # Quoted text, ragged rows and titles mislead the sniffer, so it sees only which separators
    # each line holds, and only the lines that resemble the usual one.
    filled = [line for line in lines if line.strip()][: 10 * _LINES]
    unquoted = _QUOTED.sub("x", "".join(filled)).partition('\n"')[0].splitlines()[:_LINES]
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


def is_one_number_column(lines: list[str], decimal: str | None) -> bool:
    """Whether the commas are inside numbers, as under a heading that has none."""
    filled = [line for line in lines if line.strip()][:_LINES]
    with_commas = [line for line in filled if "," in line]
    if not with_commas or not all(map(is_number, with_commas)):
        return False
    return decimal == "," or "," not in filled[0]
