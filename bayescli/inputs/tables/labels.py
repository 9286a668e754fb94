"""The cells of a column as labels."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bayescli.inputs.tables import cells
from bayescli.inputs.tables.columns import Columns
from bayescli.inputs.tables.spellings import ZERO_AT_THE_END

# Whole numbers may be identifiers, which keep their leading zeros and all their digits.
_AS_WRITTEN = re.compile(r"[0-9]+|-[1-9][0-9]*")
_BARE_NUMBER = re.compile(r"[-+0-9.,eE]+")
# A Polars query costs as much as a Python loop over this many cells.
_FEW_ROWS = 2000
_FEW_LABELS = 6


@dataclass(frozen=True)
class Labels:
    """Row i has the label `values[codes[i]]`, or none if its code is -1."""

    codes: NDArray[np.intp]
    values: list[str]

    def recode(self, levels: Sequence[str]) -> NDArray[np.intp]:
        """Each row's place in `levels`: -1 if its label is missing or not among them."""
        place = {level: code for code, level in enumerate(levels)}
        return np.array([*(place.get(value, -1) for value in self.values), -1], np.intp)[self.codes]

    def texts(self) -> list[str | None]:
        """Each row's label."""
        lookup = [*self.values, None]
        return [lookup[code] for code in self.codes.tolist()]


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
    for mark in ".,":
        if all(cells.number(label, mark) is not None for label in ordered):
            return sorted(ordered, key=lambda label: cells.number(label, mark) or -math.ulp(0))
    return ordered


def _factorised(text: pl.Series) -> tuple[list[str], NDArray[np.intp]]:
    """The distinct cells, and each row's place among them: -1 for an empty one."""
    if len(text) > _FEW_ROWS:
        distinct = sorted(text.head(_FEW_ROWS).drop_nulls().unique())
        if len(distinct) <= _FEW_LABELS:
            # Arms and outcomes all show early, and comparing is much quicker than hashing.
            codes = np.full(len(text), -1, np.int8)
            for code, cell in enumerate(distinct, 1):
                codes += text.eq_missing(cell).to_numpy() * np.int8(code)
            if np.count_nonzero(codes < 0) == text.null_count():
                return distinct, codes.astype(np.intp)
        labels = text.drop_nulls().unique()
        places = text.cast(pl.Enum(labels)).to_physical().cast(pl.Int64).fill_null(-1)
        return labels.to_list(), places.to_numpy()
    place: dict[str, int] = {}
    found = [-1 if cell is None else place.setdefault(cell, len(place)) for cell in text.to_list()]
    return list(place), np.array(found, np.intp)


def read_labels(columns: Columns, column: str, text: pl.Series) -> Labels:
    """Labels for a column of text, cleaning each distinct cell once."""
    distinct, places = _factorised(text)
    cleaned = [label_of(columns, column, cell) for cell in distinct]
    values = in_order({label for label in cleaned if label is not None})
    code_of = {value: code for code, value in enumerate(values)}
    if cleaned == values:
        return Labels(places, values)
    recoded = np.array([*(code_of.get(label or "", -1) for label in cleaned), -1], np.intp)
    return Labels(recoded[places], values)
