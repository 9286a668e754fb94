"""The cells of a column as labels, and the order of labels."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bayescli.errors import UsageError
from bayescli.inputs.tables import cells
from bayescli.inputs.tables.columns import Columns
from bayescli.inputs.tables.source import distinct_cells
from bayescli.inputs.tables.spellings import ZERO_AT_THE_END
from bayescli.phrases import quoted

# Whole numbers may be identifiers, which keep their leading zeros and all their digits.
_AS_WRITTEN = re.compile(r"[0-9]+|-[1-9][0-9]*")
_BARE_NUMBER = re.compile(r"[-+0-9.,eE]+")
# A Polars query costs as much as a Python loop over this many cells.
_FEW_ROWS = 2000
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


@dataclass(frozen=True)
class Labels:
    """Row i has the label `values[codes[i]]`, or none if its code is -1."""

    codes: NDArray[np.intp]
    values: list[str]

    def recode(self, levels: Sequence[str]) -> NDArray[np.intp]:
        """Each row's place in `levels`: -1 if its label is missing or not among them."""
        return self.coded_by({level: code for code, level in enumerate(levels)})

    def coded_by(self, place: Mapping[str, int]) -> NDArray[np.intp]:
        """As `recode`, for many batches that share one map from levels to places."""
        return np.array([*(place.get(value, -1) for value in self.values), -1], np.intp)[self.codes]

    def texts(self) -> list[str | None]:
        """Each row's label."""
        lookup = [*self.values, None]
        return [lookup[code] for code in self.codes.tolist()]

    def in_use(self) -> "Labels":
        """Less the values that no row has."""
        used = np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:] > 0
        codes = np.append(np.cumsum(used) - 1, -1)[self.codes]
        return Labels(codes, list(compress(self.values, used.tolist())))


class OrderedLabel(str):
    """A label of an ordered category. It carries its `rank` to wherever `in_order` meets it."""

    rank: int


def label_of(columns: Columns, column: str, cell: str) -> str | None:
    """The label that a cell stands for. Among numbers, 1, 1.0 and +1 are all `1`."""
    text = cells.tidy(cell)
    if columns.is_missing(column, text):
        if text.isalpha() or text.lower() == "n/a":
            columns.missing_words.setdefault(column, text)
        return None
    if (rank := columns.ranks(column).get(text)) is not None:
        label = OrderedLabel(text)
        label.rank = rank
        return label
    if _AS_WRITTEN.fullmatch(text):
        return text
    if not _BARE_NUMBER.fullmatch(text):
        exact = columns.settings.exact_labels or columns.ranks(column)
        return text if exact else columns.spellings.usual(column, text)
    mark = columns.marks.find(column) if columns.kind(column) == "number" else None
    value = cells.number(text, mark) if mark else None
    if value is None or not abs(value) < 1e15:
        return text
    if value in columns.missing_codes:
        return None
    if value.is_integer():
        return str(int(value))
    return text.replace(",", ".") if ZERO_AT_THE_END.fullmatch(text) else repr(value)


def in_order(labels: Iterable[str]) -> list[str]:
    """Sorted by rank if all have one, by value if all are numbers, and else as text."""
    ordered = sorted(labels)
    ranked = [label for label in ordered if isinstance(label, OrderedLabel)]
    if len(ranked) == len(ordered):
        return [*sorted(ranked, key=lambda label: label.rank)]
    if all(map(_AS_WRITTEN.fullmatch, ordered)):  # identifiers, which come by the million
        return sorted(ordered, key=float)
    for mark in ".,":
        if all(cells.number(label, mark) is not None for label in ordered):
            return sorted(ordered, key=lambda label: cells.number(label, mark) or -math.ulp(0))
    return ordered


def is_partial_date(label: str) -> bool:
    """Whether a label like `Dec` or `Q4-23` has an order in time that is not that of its text."""
    return bool(_PART_OF_A_DATE.search(label)) and not cells.is_number(label)


def naturally(label: str) -> list[str | int]:
    """A sort key that takes the numbers in a label by value."""
    parts = re.split(r"([0-9]{1,99})", label)
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


def in_time_order(labels: Sequence[str], column: str) -> list[str]:
    """Labels that are not dates, or are in ISO form, earliest first."""
    have_order = (isinstance(each, OrderedLabel) or cells.is_number(each) for each in labels)
    if len(labels) < 2 or all(have_order):
        return in_order(labels)
    if partial := next(filter(is_partial_date, labels), None):
        raise UsageError(
            f"Column {quoted(column)} has dates like {quoted(partial)}, which have no certain "
            "order. Write them like 2024-03-31, number them, or give their --date-format."
        )
    return sorted(sorted(labels), key=naturally)


def read_labels(columns: Columns, column: str, text: pl.Series) -> Labels:
    """Labels for a column of text, cleaning each distinct cell once."""
    text, places = distinct_cells(text) if len(text) > _FEW_ROWS else (text, np.arange(len(text)))
    written = text.to_list()
    labels = {cell: cell and label_of(columns, column, cell) for cell in dict.fromkeys(written)}
    values = in_order(set(filter(None, labels.values())))
    code_of = {value: code for code, value in enumerate(values)}
    codes = np.array([code_of.get(labels[cell] or "", -1) for cell in written], np.intp)
    return Labels(codes.take(places), values)
