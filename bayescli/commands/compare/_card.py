"""An experiment's rows, cut down to what a person reads first and a screen holds."""

import math
from collections.abc import Sequence
from typing import Any

from bayescli.options.experiments import CompareMetrics
from bayescli.phrases import number
from bayescli.report import Rows

Row = dict[str, Any]

_FULL = ("name", "baseline", "change", "interval", "p_better", "verdict")
_BRIEF = ("name", "change", "interval", "p_better", "verdict")
# For a table that must split.
_VERDICT_FIRST = ("name", "verdict", "p_better", "change", "interval")
_SCREEN, _GAP = 80, 2
_GROUPED, _THIRD_DIGITS = 58, 4  # the room for a date and the numbers, and for a digit more in each


def changes(row: Row, digits: int = 3) -> list[str]:
    """The lift and its interval's ends; or the difference's, in its own unit, if there is none."""
    if math.isnan(row["lift"]):
        sizes, unit = [row[key] for key in ("difference", "lower", "upper")], ""
    else:
        sizes, unit = [100 * row[key] for key in ("lift", "lift_lower", "lift_upper")], "%"
    return [f"{'+' if size > 0 else ''}{number(size, digits)}{unit}" for size in sizes]


def _chance(row: Row) -> str:
    """Only a difference that is exact makes it 0 or 1."""
    p = row["p_better"]
    if row["sd"] == 0 or 0.001 <= p <= 0.999:
        return f"{p:.3f}"
    return ">0.999" if p > 0.5 else "<0.001"


def _card(row: Row, name: str, digits: int) -> Row:
    card = {"name": row[name], "baseline": row["baseline"]}
    if row["verdict"] is None:
        return card | {"change": None, "interval": None, "p_better": None, "verdict": "no answer"}
    change, lower, upper = changes(row, digits)
    return card | {
        "change": change,
        "interval": f"{lower} to {upper}",
        "p_better": _chance(row),
        "verdict": f"{row['verdict']}?" if row["doubtful"] else row["verdict"],
    }


def _width(cards: Sequence[Row], column: str, digits: int) -> int:
    """In the terminal, with the gap before it. Numbers line up on their point."""
    cells = [card[column] for card in cards]
    texts = [number(cell, digits) if isinstance(cell, float) else cell or "" for cell in cells]
    if column != "baseline":
        return max(map(len, [column, *texts])) + _GAP
    tails = [len(text.lstrip("-0123456789")) for text in texts if text != "undefined"]
    heads = [len(text) - len(text.lstrip("-0123456789")) for text in texts]
    return max(len(column), max(heads) + max(tails, default=0)) + _GAP


def scorecard(rows: Sequence[Row], options: CompareMetrics, grouped: bool) -> Rows:
    """The few columns that a person reads first, with as much detail as 80 columns hold.

    All groups need the same columns, so theirs go by the names and the room a date would take.
    """
    digits = max(options.digits - 1, 1)
    fewer = digits if "digits" in options.given else digits - 1
    columns: Sequence[str]
    layouts: list[tuple[str, int, Sequence[str]]]
    if grouped:
        spare = _SCREEN - _GROUPED - _width(rows, "name", digits)
        columns = _BRIEF if spare >= 0 else _VERDICT_FIRST
        layouts = [("name", digits if spare >= _THIRD_DIGITS else fewer, columns)]
    else:
        short = "name" if len({row["arm"] for row in rows}) > 1 else "metric"
        layouts = [("name", digits, _FULL), ("name", digits, _BRIEF), ("name", fewer, _BRIEF)]
        layouts += [(short, digits, _FULL), (short, fewer, _BRIEF)]
        layouts += [("name", digits, (*_VERDICT_FIRST, "baseline"))]
    for name, shown, columns in layouts:
        cards = [_card(row, name, shown) for row in rows]
        if sum(_width(cards, column, options.digits) for column in columns) <= _SCREEN:
            break
    return Rows.of({column: [card[column] for card in cards] for column in columns})
