"""The order of labels that stand for times: numbers, dates, and names like `week 9`."""

import calendar
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import product

from bayescli.errors import UsageError
from bayescli.inputs.tables.cells import is_number
from bayescli.inputs.tables.labels import in_order
from bayescli.phrases import quoted

_DAYS = ("%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%y %m %d", "%m %Y", "%Y %m %d")
_NAMED_DAYS = ("%b %d %Y", "%d %b %Y", "%d %b %y", "%b %Y", "%Y %b", "%a %b %d %Y", "%a %d %b %Y")
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_CALENDAR_WORDS = "|".join(
    [*calendar.month_name[1:], *calendar.month_abbr[1:], *calendar.day_name, *calendar.day_abbr]
)
_DATE = re.compile(
    rf"\b(?:{_CALENDAR_WORDS})\b|^[0-9]{{1,2}}[-/][0-9]|^[0-9]{{1,2}}\.[0-9]{{1,2}}\.[0-9]{{2}}"
    r"|\b(?:spring|summer|autumn|fall|winter)\b|^[QH][1-4]\W+(?:FY)?[0-9]{2}"
    r"|[0-9]\W+(?:19|20)[0-9]{2}\b|[0-9] ?[ap]m\b",
    re.IGNORECASE,
)


def is_local_date(label: str) -> bool:
    """Whether the label is a date or a time in a form whose order is not that of its text."""
    return bool(_DATE.search(label)) and not is_number(label)


def _readings(labels: Sequence[str]) -> Iterator[list[str]]:
    """The labels in order of time, under each form of date that fits them all."""
    spaced = {label: re.sub(r"[-/.,\s]+", " ", label) for label in labels}
    short = {label: re.sub(r"(?i)([a-z]{3})[a-z]+", r"\1", text) for label, text in spaced.items()}
    for day, time in product(_DAYS + _NAMED_DAYS, _TIMES):
        with suppress(ValueError):
            moments = {label: datetime.strptime(text, day + time) for label, text in short.items()}
            yield sorted(labels, key=moments.__getitem__)


def naturally(label: str) -> list[str | int]:
    """A sort key that takes the numbers in a label by value."""
    parts = re.split(r"([0-9]{1,99})", label)
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


def in_time_order(labels: Sequence[str], column: str) -> list[str]:
    """Earliest first. Dates that could be in more than one order are refused."""
    if len(labels) < 2 or all(map(is_number, labels)):
        return in_order(labels)
    with suppress(ValueError, TypeError):
        return sorted(sorted(labels), key=datetime.fromisoformat)
    dates = [label for label in labels if is_local_date(label)]
    if not dates:
        return sorted(sorted(labels), key=naturally)
    orders = {tuple(order) for order in _readings(sorted(labels))}
    if len(orders) != 1:
        doubt = "could have the day or the month first" if orders else "have no certain order"
        raise UsageError(
            f"Column {quoted(column)} has dates like {quoted(dates[0])}, which {doubt}. "
            "Write them like 2024-03-31, or number them."
        )
    return list(orders.pop())
