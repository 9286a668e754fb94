"""Rows that are about the data rather than data: totals and units."""

import math
import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from bayescli.errors import UsageError
from bayescli.inputs.tables import cells
from bayescli.inputs.tables.columns import Columns
from bayescli.inputs.tables.source import Row, where
from bayescli.inputs.tables.values import parse
from bayescli.phrases import listed, quoted

_TOTAL = re.compile(
    r"\W*(?:(?:grand|sub|overall)[ -]?)?"
    r"(?:totals?|totaal|totale|total général|summe|gesamt|gesamtergebnis|insgesamt|合計|合计|итого)"
    r"\W*(?:\(.*\))?",
    re.IGNORECASE,
)
_PERHAPS_TOTAL = re.compile(
    r"\W*(?:totals?|sum|all|overall|mean|average|avg|combined)\b.*|.*\btotal\W*", re.IGNORECASE
)
_LAST_ROWS = 4


def refuse_summary_rows(columns: Columns) -> None:
    """Look at the first and last rows of a file for what would be counted as data but is not."""
    head = columns.file.head
    if len(head) < 2:
        return
    _refuse_units(columns, head[0], head[1:6])
    last = columns.tail[-_LAST_ROWS:]
    for back, row in enumerate(reversed(last), 1):
        _refuse_total(columns, row, -back)
    _refuse_total(columns, head[0], 0)
    if last and _is_unlabelled_total(columns, last[-1]):
        raise _total_error(columns, -1, "its numbers are the sums of the rows above")


def _place(columns: Columns, index: int) -> str:
    """The place of the first row (0), or of one counted from the end."""
    places = np.empty(0, np.int64)
    for chunk in columns.file.chunks({}):
        places = np.concatenate([places[-_LAST_ROWS:], chunk.places])
        if index == 0:
            break
    return where(columns.file, int(places[index]))


def _refuse_units(columns: Columns, first: Row, below: Sequence[Row]) -> None:
    """Words over several columns of numbers, and no number beside them."""
    words = [
        cell
        for place, cell in enumerate(first)
        if cell and cells.is_word(cell) and all(cells.is_number(row[place] or "") for row in below)
    ]
    if len(words) > 1 and not any(cells.is_number(cell or "") for cell in first):
        place = _place(columns, 0)
        raise UsageError(
            f"{place}: this row has {listed(map(quoted, words), most=3)} above columns of numbers. "
            "If it is a row of units, remove it; if it is the header, "
            f"add --skip {int(place.rpartition(' ')[2]) - 1}."
        )


def _total_error(columns: Columns, index: int, evidence: str) -> UsageError:
    return UsageError(
        f"{_place(columns, index)}: this looks like a row of totals ({evidence}), which would "
        "count as one more observation. Remove it, or give it another label if it is data."
    )


def _refuse_total(columns: Columns, row: Row, index: int) -> None:
    if not any(cells.is_number(cell or "") for cell in row):
        return
    for column, cell in zip(columns.file.names.columns, row, strict=True):
        if not cell or (not _PERHAPS_TOTAL.fullmatch(cell) and not _TOTAL.fullmatch(cell)):
            continue
        # A label that recurs is a category, as in data that are meant for --by.
        if columns.sample(column).count(cell) > 1 and not re.search("(?i)sub", cell):
            continue
        if (index and _TOTAL.fullmatch(cell)) or any(_summarises(columns, row, means=True)):
            raise _total_error(columns, index, quoted(cell.strip()))


def _is_unlabelled_total(columns: Columns, row: Row) -> bool:
    """A last row of sums under a blank label, where the rows above have one."""
    head = columns.file.head
    blank = any(
        not (cell or "").strip() and all((above[place] or "").strip() for above in head[:-1])
        for place, cell in enumerate(row)
    )
    if not blank or len(head) < 4:
        return False
    matches = _summarises(columns, row, means=False)
    return 2 * sum(matches) > len(matches) or sum(matches) > 1


def _summarises(columns: Columns, row: Row, means: bool) -> list[bool]:
    """For each number in the row, whether it is the sum (or mean) of the rest of its column."""
    written = {
        column: cell
        for column, cell in zip(columns.file.names.columns, row, strict=True)
        if cell and cells.is_number(cell)
    }
    marks = {column: columns.known_mark(column) or "." for column in written}
    sums, counts = dict.fromkeys(written, 0.0), dict.fromkeys(written, 0)
    for chunk in columns.file.chunks(dict.fromkeys(written, pl.String)):
        for column, text in chunk.cells.items():
            values = parse(text, marks[column])
            finite = values[np.isfinite(values)]
            with np.errstate(over="ignore", invalid="ignore"):
                sums[column] += float(finite.sum())
            counts[column] += len(finite)
    matches = []
    for column, cell in written.items():
        value = cells.number(cell, marks[column]) or math.nan
        rest, others = sums[column] - value, counts[column] - 1
        targets = [rest, rest / others] if means and others > 1 else [rest]
        matches.append(others > 1 and any(math.isclose(value, t, rel_tol=2e-3) for t in targets))
    return matches
