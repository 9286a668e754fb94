"""What the text of one cell means: nothing, a number or a word."""

import math
import re
import unicodedata
from collections.abc import Sequence

_SPREADSHEET_ERRORS = "div/0! n/a name? null! num! ref! value! spill! calc! error! na"
MISSING = frozenset(
    ["", "na", "n/a", "nan", "-nan", "null", "<na>", "\\n"]
    + [f"#{error}" for error in _SPREADSHEET_ERRORS.split()]
)
# These often mean a missing number, so however many there are they do not make a factor.
PLACEHOLDERS = (".", "..", "...", "-", "--", "–", "?", ":")

CURRENCY = (
    r"(?:[A-Z]{0,2}\$|[¢-¥₠-⃀￥฿円元원]|kr\.?|zł|Kč|Ft|Rp|Rs\.|руб\.?"
    "|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY|HKD|SGD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|MXN|BRL|ZAR|KRW)"
)
_FORMATTED = re.compile(
    rf"(?P<before>[+-]?\s*{CURRENCY}?\s*[+(-]?|\(\s*{CURRENCY})\s*"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,'’\s]*[0-9])?\.?)(?:[eE](?P<power>[+-]?[0-9]{1,4}))?"
    rf"\s*(?P<after>[-)]?\s*(?:%|{CURRENCY})?\s*\)?)"
)
# The accounting format of spreadsheets writes zero as a dash beside the currency.
_NIL = re.compile(rf"\s*(?:{CURRENCY}\s*[-–—]|[-–—]\s*{CURRENCY})\s*")
# As clocks, spreadsheets, Python and pandas write them.
_DURATION = re.compile(
    r"(?P<sign>-?)(?:(?P<days>[0-9]{1,9}) days?,? )?"
    r"(?P<hours>[0-9]{1,9}):(?P<minutes>[0-5][0-9]):(?P<seconds>[0-5][0-9](?:[.,][0-9]+)?)"
)
_LAP = re.compile(r"[0-9]{1,3}:[0-5][0-9][.,][0-9]+")  # only seconds have fractions
_ISO_DURATION = re.compile(
    r"(-?)P(?:([0-9]{1,9})D)?T(?=.)(?:([0-9]{1,9})H)?(?:([0-9]{1,9})M)?(?:([0-9]+(?:\.[0-9]+)?)S)?"
)
_INFINITY = re.compile(r"[+-]?(?:inf|infinity|∞)", re.IGNORECASE)
_EITHER = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")
_PLAIN = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
# What comes with text copied from web pages, or typed on an East Asian keyboard.
_UNSEEN = str.maketrans({"\xa0": " ", "\u202f": " "} | dict.fromkeys("\u200b\u200e\u200f\ufeff"))
_IN_NUMBERS = _UNSEEN | str.maketrans("−–０１２３４５６７８９．，％＋－", "--0123456789.,%+-")


def _digits_pattern(mark: str, grouping: str) -> re.Pattern[str]:
    """Thousands come in threes, or in India in twos before the last three."""
    separator = rf"[{grouping}'’\s]"
    threes = rf"[1-9][0-9]{{0,2}}(?:{separator}[0-9]{{3}})+"
    lakhs = r"[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if mark == "." else threes
    return re.compile(rf"(?P<whole>[0-9]*|{threes}|{lakhs})(?:[{mark}](?P<fraction>[0-9]*))?")


_DIGITS = {".": _digits_pattern(".", ","), ",": _digits_pattern(",", ".")}


def tidy(cell: str) -> str:
    """Without the spaces around it, and in one Unicode normal form."""
    return unicodedata.normalize(
        "NFC", (cell if cell.isascii() else cell.translate(_UNSEEN)).strip()
    )


def is_missing(cell: str | None) -> bool:
    """Whether the cell is empty, or one of the ways of writing that it is."""
    return cell is None or cell.strip().lower() in MISSING


def _split_formatted(cell: str) -> re.Match[str] | None:
    """Split a number from its sign, brackets, currency and percent sign."""
    text = (cell if cell.isascii() else cell.translate(_IN_NUMBERS)).strip()
    if "-" in text[1:]:  # in a price like 980.- the dash stands for no cents
        text = re.sub(r"(?<=[0-9][.,])--?", "00", text)
    match = _FORMATTED.fullmatch(" ".join(text.split())) if len(text) < 400 else None
    if not match or match["before"].count("(") != match["after"].count(")"):
        return None
    return match if sum(map((match["before"] + match["after"]).count, "+-(")) <= 1 else None


def number(cell: str, mark: str) -> float | None:
    """The value under a decimal mark, or None for a word. It may be infinite."""
    if mark == "." and _PLAIN.fullmatch(cell):
        return float(cell)
    match = _split_formatted(cell)
    if not match:
        if ":" in cell or cell.startswith(("P", "-P")):
            return _seconds(cell.strip())
        if _NIL.fullmatch(cell):
            return 0.0
        return math.inf if _INFINITY.fullmatch(cell.strip()) else None
    digits = _DIGITS[mark].fullmatch(match["digits"])
    if not digits:
        return None
    sign = "-" if {"-", "("} & {*match["before"], *match["after"]} else ""
    whole = "".join(filter(str.isdigit, digits["whole"]))
    # Shifting the exponent makes 7% the same float as 0.07, which dividing would not.
    power = int(match["power"] or 0) - (2 if "%" in match["after"] or "¢" in cell else 0)
    return float(f"{sign}{whole}.{digits['fraction'] or 0}e{power}")


def _seconds(cell: str) -> float | None:
    if iso := _ISO_DURATION.fullmatch(cell):
        parts = zip(iso.groups()[1:], (86400, 3600, 60, 1), strict=True)
        return sum(float(iso[1] + part) * unit for part, unit in parts if part)
    if _LAP.fullmatch(cell):
        minutes, rest = cell.replace(",", ".").split(":")
        return 60 * int(minutes) + float(rest)
    match = _DURATION.fullmatch(cell)
    if not match:
        return None
    days = int(match["sign"] + (match["days"] or "0"))
    clock = 3600 * int(match["hours"]) + 60 * int(match["minutes"])
    seconds = clock + float(match["seconds"].replace(",", "."))
    # In `-1 day, 23:00:00` the sign is that of the days alone.
    return 86400 * days + (-seconds if match["sign"] and not days else seconds)


def is_number(cell: str) -> bool:
    """Whether the cell is a number under either decimal mark."""
    return number(cell, ".") is not None or number(cell, ",") is not None


def count_numbers(sample: Sequence[str]) -> int:
    """How many of the cells are numbers."""
    return len(sample) if all(map(_PLAIN.fullmatch, sample)) else sum(map(is_number, sample))


def is_word(cell: str | None) -> bool:
    """Whether the cell holds something other than a number."""
    return cell is not None and not is_number(cell) and not is_missing(cell)


def is_bound(cell: str) -> bool:
    """Whether the cell is like `<0.5`, as below a limit of detection."""
    return cell.lstrip().startswith(("<", ">", "≤", "≥")) and is_number(cell.lstrip(" <>≤≥="))


def mark_shown(cell: str) -> str | None:
    """The decimal mark that the cell proves, `?` if it reads both ways, or None if it has none."""
    match = None if cell.isdigit() else _split_formatted(cell)
    if not match or not {".", ","} & set(match["digits"]):
        return None
    if _EITHER.fullmatch(match["digits"]):
        # Where a dollar or pound sign comes first, commas part the thousands.
        if "," in match["digits"] and re.search(r"(?<![A-Z])[$£]", match["before"]):
            return "."
        return re.sub("[0-9]", "", match["digits"]) if match["power"] else "?"
    return next((mark for mark in ".," if _DIGITS[mark].fullmatch(match["digits"])), None)
