"""How one cell is written: rounded for a person, or in full for a program."""

import math
import re
import sys
from collections.abc import Mapping

from bayescli import phrases
from bayescli.report import Cell, Certain, Exp, Report, plain

# Control codes, line separators, direction overrides and undecodable bytes.
_UNSAFE = r"\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
_LOCATIONS = re.compile(r"(mean|median|mode|mle|map|raw|estimate|prediction|lower|upper)$")
_PROBABILITIES = re.compile(
    r"p_(?!value$).*|probability(_lower|_upper)?|posterior|inclusion|power|[pn]pv(_lower|_upper)?"
)
# Of these, exactly 1 is usually a fact, and not a rounding.
_SHARES = re.compile(r"p_value|weight|mass|prior|auc(_lower|_upper)?")
# Either end of these is as telling as the other, so both are rounded alike.
_TWO_SIDED = re.compile(r"p_(positive|greater|better|best)")


def _escape(match: re.Match[str]) -> str:
    return f"\\u{ord(match[0]):04x}"


def without_controls(text: str) -> str:
    """Spell out whatever a terminal would obey, except tabs and line ends. JSON stays valid."""
    return re.sub(f"[{_UNSAFE}]", _escape, text)


def one_line(text: str) -> str:
    """`without_controls`, with tabs and line ends spelled out too."""
    return without_controls(text.replace("\n", "\\n").replace("\t", "\\t"))


def json_value(cell: Cell) -> float | int | bool | str | None:
    """The cell in JSON, where a number that is undefined or beyond float range is null."""
    value = plain(cell)
    if isinstance(value, Exp):
        value = float(value)
    return None if isinstance(value, float) and not math.isfinite(value) else value


def in_full(cell: Cell, missing: str = "") -> str:
    """Every digit. A number beyond float range is still written out if its log is known."""
    value = plain(cell)
    if isinstance(value, Exp) and 700 < abs(value.log) < math.inf:
        return phrases.from_log(value.log, 12)
    value = json_value(value)
    if isinstance(value, bool):
        return str(value).lower()
    return missing if value is None else str(value)


def rounded(cell: Cell, digits: int) -> str:
    """The cell as a person reads it."""
    value = plain(cell)
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, str):
        return one_line(value)
    if isinstance(value, Exp):
        return phrases.from_log(value.log, digits)
    return str(value) if isinstance(value, int) else phrases.number(value, digits)


def _nearly_certain(key: str, cell: Cell, digits: int, draws: float) -> str | None:
    """`>0.9999` for a probability that would round to 1, and `<0.0001` at the other end."""
    value = plain(cell)
    if isinstance(value, Certain) or not isinstance(value, float | Exp):
        return None
    places = min(digits, sys.float_info.dig)
    known = max(1, int(min(places, math.log10(draws))))  # 2,000 draws cannot show 1 in 10,000
    if _TWO_SIDED.fullmatch(key) and 0 <= float(value) < 10**-places / 2:
        return f"<{10**-known:.{known}f}"
    if not 0.9 < float(value) < 1 + 1e-12:
        return None
    if not (_PROBABILITIES.fullmatch(key) or (float(value) != 1 and _SHARES.fullmatch(key))):
        return None
    rounds_to_one = float(f"{float(value):.{digits}g}") >= 1
    return f">0.{'9' * known}" if rounds_to_one else None


def rounded_row(row: Mapping[str, Cell], digits: int, draws: float = math.inf) -> dict[str, str]:
    """Round a row, keeping enough digits in its estimates to tell its interval's ends apart."""
    lower, upper = plain(row.get("lower")), plain(row.get("upper"))
    fine = digits
    if isinstance(lower, float) and isinstance(upper, float) and digits >= phrases.DIGITS:
        fine = phrases.digits_to_separate(lower, upper, digits)
    return {
        key: _nearly_certain(key, cell, digits, draws)
        or rounded(cell, fine if _LOCATIONS.search(key) else digits)
        for key, cell in row.items()
    }


def conclusion(report: Report) -> list[tuple[str, bool]]:
    """The report's sentences, cut where they give a command; each part says if it is one."""
    lines = {doubt.remedy_line for answer in report.answers for doubt in answer.doubts} - {""}
    pattern = "|".join(map(re.escape, sorted(lines, key=len, reverse=True)))
    parts = re.split(f"({pattern})", report.meaning) if lines else [report.meaning]
    return [(part.strip(), part in lines) for part in parts if part.strip()]
