"""Numbers and lists as they read in a table or a sentence."""

import math
from collections.abc import Iterable
from typing import SupportsFloat

DIGITS = 4
MAX_DIGITS = 17


def number(value: SupportsFloat, digits: int = DIGITS) -> str:
    """Round to significant digits, but keep whole digits and never round to exactly 1."""
    x = float(value)
    if math.isnan(x):
        return "undefined"
    if x.is_integer() and abs(x) <= 1e15:
        return str(int(x))
    if 1 <= abs(x) < 1e9:
        digits = max(digits, len(str(round(abs(x)))))
    while 0 < x < 1 and digits < MAX_DIGITS and float(f"{x:.{digits}g}") == 1:
        digits += 1
    return f"{x:.{digits}g}"


def from_log(log_value: SupportsFloat, digits: int = DIGITS) -> str:
    """Write exp(log_value), also where it is beyond float range: `5.9e+328`."""
    log = float(log_value)
    if not math.isfinite(log) or abs(log) < 700:
        return number(math.exp(log), digits)
    exponent, fraction = divmod(log / math.log(10), 1)
    mantissa, carry = f"{10**fraction:.{digits - 1}e}".split("e")
    return f"{mantissa}e{int(exponent) + int(carry):+d}"


def digits_to_separate(lower: SupportsFloat, upper: SupportsFloat, digits: int = DIGITS) -> int:
    """Enough significant digits to show the width of a narrow interval far from zero."""
    low, high = float(lower), float(upper)
    if not 0 < high - low < math.inf:
        return digits
    shared = math.floor(math.log10(max(abs(low), abs(high)) / (high - low)))
    return min(MAX_DIGITS, max(digits, shared + 3))


def between(lower: SupportsFloat, upper: SupportsFloat) -> str:
    """`between 0.3158 and 0.8078`."""
    digits = digits_to_separate(lower, upper)
    return f"between {number(lower, digits)} and {number(upper, digits)}"


def percent(probability: SupportsFloat, digits: int = 3) -> str:
    """`26.1%`. Only certainty reads as 100%."""
    share = float(probability)
    if 0 < 1 - share < 1e-9 and digits <= DIGITS:
        return ">99.9999%"
    while share < 1 and digits < MAX_DIGITS and float(f"{100 * share:.{digits}g}") == 100:
        digits += 1
    return f"{number(100 * share, digits)}%"


def signed(change: float, digits: int = DIGITS, unit: str = "") -> str:
    """`+2.5%`, `-0.31`."""
    return f"{'+' if change > 0 else ''}{number(change, digits)}{unit}"


def counted(count: SupportsFloat, singular: str, plural: str = "") -> str:
    """`1 row`, `1,200 rows`."""
    amount = float(count)
    written = f"{int(amount):,}" if amount.is_integer() else number(amount)
    return f"{written} {singular if amount == 1 else plural or singular + 's'}"


def listed(items: Iterable[object], joiner: str = "and", most: int = 20) -> str:
    """`a, b and c`, cut short after `most` items."""
    words = [str(item) for item in items]
    if len(words) > most:
        return f"{', '.join(words[:most])} {joiner} {len(words) - most:,} more"
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} {joiner} {words[-1]}"


def quoted(text: str, most: int = 60) -> str:
    """The user's own text inside a message, shortened if it is long."""
    return f"'{text}'" if len(text) <= most else f"'{text[:most]}...'"


def file_name(path: str) -> str:
    """How a message names a file that may be `-`."""
    return "standard input" if path == "-" else path
