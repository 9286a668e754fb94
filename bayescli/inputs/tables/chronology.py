"""The order of a column that stands for time: dates, numbers, or names like `week 9`."""

import re
from collections.abc import Sequence

from bayescli.errors import UsageError
from bayescli.inputs.tables.cells import is_number
from bayescli.inputs.tables.labels import OrderedLabel, in_order
from bayescli.phrases import quoted

_CALENDAR_WORDS = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:tember)?"
    "|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?|(?:mon|fri|sun)(?:day)?|tue(?:sday)?|wed(?:nesday)?"
    "|thu(?:rsday)?|sat(?:urday)?|spring|summer|autumn|fall|winter"
)
_PART_OF_A_DATE = re.compile(
    rf"\b(?:{_CALENDAR_WORDS})\b|^[0-9]{{1,2}}[-/][0-9]|^[0-9]{{1,2}}\.[0-9]{{1,2}}\.[0-9]{{2}}"
    r"|^[QH][1-4]\W+(?:FY)?[0-9]{2}|[0-9]\W+(?:19|20)[0-9]{2}\b|[0-9] ?[ap]m\b",
    re.IGNORECASE,
)


def is_partial_date(label: str) -> bool:
    """Whether a label like `Dec` or `Q4-23` has an order in time that is not that of its text."""
    return bool(_PART_OF_A_DATE.search(label)) and not is_number(label)


def naturally(label: str) -> list[str | int]:
    """A sort key that takes the numbers in a label by value."""
    parts = re.split(r"([0-9]{1,99})", label)
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


def in_time_order(labels: Sequence[str], column: str) -> list[str]:
    """Labels that are not dates, or are in ISO form, earliest first."""
    if len(labels) < 2 or all(isinstance(each, OrderedLabel) or is_number(each) for each in labels):
        return in_order(labels)
    if partial := next(filter(is_partial_date, labels), None):
        raise UsageError(
            f"Column {quoted(column)} has dates like {quoted(partial)}, which have no certain "
            "order. Write them like 2024-03-31, number them, or give their --date-format."
        )
    return sorted(sorted(labels), key=naturally)
