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
_NO_DELIMITER = "\x1f"


def _typed_delimiter(typed: str) -> str:
    delimiter = _SPELLED.get(typed.lower(), typed)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
        raise UsageError(
            f"--delimiter must be one ASCII character other than a quote, but is {quoted(typed)}. "
            "Write it like ';', 'tab', or ' ' for runs of blanks."
        )
    return delimiter


def find_delimiter(lines: list[str], typed: str | None, decimal: str | None) -> str:
    """The one `typed`, or that of these first lines. The caller checks that the rows line up."""
    if typed is not None:
        return _typed_delimiter(typed)
    filled = [line for line in lines if line.strip()][: 10 * _LINES]
    # The commas may all be inside numbers, as under a heading that has none.
    with_commas = [line for line in filled[:_LINES] if "," in line]
    if (
        with_commas
        and all(map(is_number, with_commas))
        and (decimal == "," or "," not in filled[0])
    ):
        return _NO_DELIMITER
    # Quoted text, ragged rows and titles mislead the sniffer, so it sees only which separators
    # each line holds, and only the lines that resemble the usual one.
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
