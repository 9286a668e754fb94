"""Rows that are about the data rather than data: totals and units."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from bayescli.errors import UsageError
from bayescli.inputs.tables import cells
from bayescli.inputs.tables.columns import Columns
from bayescli.inputs.tables.source import Row, add_note, where
from bayescli.inputs.tables.values import parse
from bayescli.phrases import listed, quoted

_TOTAL_WORDS = "totals?|totaal|totale|summe|gesamt|gesamtergebnis|insgesamt|合計|合计|итого"
_TOTAL = re.compile(rf"\W*(?:(?:grand|sub|overall)[ -]?)?(?:{_TOTAL_WORDS})\W*(?:\(.*\))?")
_MEAN = re.compile(r"\W*(?:mean|average|avg|mittelwert|moyenne)\W*")
# These are also ordinary labels, so the numbers beside them must bear them out.
_PERHAPS_TOTAL = re.compile(rf"^\W*(?:sum|all|overall|combined)\b|(?:\b|sub)(?:{_TOTAL_WORDS})\b")
_LAST_ROWS = 4
# Totals of rounded numbers do not add up exactly, and means are rounded themselves.
_SUM_TOLERANCE, _MEAN_TOLERANCE = 2e-3, 1e-2


def check_summary_rows(columns: Columns, notes: list[str]) -> None:
    """Look at the ends of a file for what would be counted as data but is not."""
    head = columns.file.head
    if len(head) < 2:
        return
    _refuse_units(columns, head[0], head[1:6])
    last = columns.tail[-_LAST_ROWS:]
    for back, row in enumerate(reversed(last), 1):
        _refuse_last_total(columns, row, -back)
    _refuse_subtotals(columns)
    _check_inner_totals(columns, notes)
    if len(last) == _LAST_ROWS:
        _check_unlabelled_total(columns, last, notes)


def _place(columns: Columns, index: int) -> str:
    """The place of a row of the head, or of one counted back from the end."""
    places = np.empty(0, np.int64)
    for chunk in columns.file.chunks({}):
        places = np.concatenate([places[-_LAST_ROWS:] if index < 0 else places, chunk.places])
        if 0 <= index < len(places):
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


def _lone_labels(columns: Columns, row: Row) -> Iterator[str]:
    """The row's words that do not recur: one that does is a category, as in data for --by."""
    for column, cell in zip(columns.file.names.columns, row, strict=True):
        if cell and cells.is_word(cell) and columns.sample(column).count(cell) < 2:
            yield cell.strip()


def _refuse_last_total(columns: Columns, row: Row, index: int) -> None:
    for label in _lone_labels(columns, row):
        text = label.lower()
        if _TOTAL.fullmatch(text) and any(cells.is_number(cell or "") for cell in row):
            raise _total_error(columns, index, quoted(label))
        if _PERHAPS_TOTAL.search(text) and any(_summarised(columns, row)):
            raise _total_error(columns, index, quoted(label))
        if _MEAN.fullmatch(text) and _most(_summarised(columns, row, means=True)):
            raise _total_error(columns, index, quoted(label))


def _refuse_subtotals(columns: Columns) -> None:
    """Excel ends each group with a row like `North Total`, and SQL's ROLLUP with no label."""
    head = columns.file.head
    labelled = [place for place, cell in enumerate(head[0]) if cells.is_word(cell)]
    labels = [[(row[place] or "").lower() for place in labelled] for row in head]
    named = [i for i, row in enumerate(labels) if re.search(_TOTAL_WORDS, " ".join(row))]
    blank = [i for i, row in enumerate(labels) if not cells.MISSING.isdisjoint(row)]
    # One sum under a blank label may be chance.
    for closing, fewest in ((named, 1), (blank, 2)):
        groups = [(start + 1, end) for start, end in pairwise([-1, *closing]) if end > start + 2]
        sums = [end for start, end in groups if _adds_up(head[start:end], head[end])]
        if len(sums) >= fewest and 2 * len(sums) > len(groups):
            raise _total_error(columns, sums[0], "its numbers are the sums of the group above")


def _adds_up(group: Sequence[Row], row: Row) -> bool:
    matches = []
    for place, total in enumerate(map(_size, row)):
        parts = [_size(other[place]) for other in group] if total else []
        if len(set(parts)) > 1 or (parts and parts[0] != total):
            exact = math.isclose(total, sum(parts), rel_tol=_SUM_TOLERANCE)
            matches.append(exact and total > max(parts))
    return _most(matches)


def _check_inner_totals(columns: Columns, notes: list[str]) -> None:
    """A total may come first or be sorted into the middle, and groups may have subtotals."""
    for index, row in enumerate(columns.file.head):
        if not re.search(_TOTAL_WORDS, " ".join(filter(None, row)).lower()):
            continue
        label = next((cell for cell in row if cell and _TOTAL.fullmatch(cell.lower())), None)
        if label is None:
            continue
        if any(_summarised(columns, row)):
            raise _total_error(columns, index, quoted(label.strip()))
        add_note(
            notes,
            f"{_place(columns, index)} is labelled {quoted(label.strip())} and is read as data. "
            "If such rows add up others, remove them.",
        )
        return


def _check_unlabelled_total(columns: Columns, last: Sequence[Row], notes: list[str]) -> None:
    """A last row of sums is refused under a blank label. Otherwise it may be chance."""
    *above, row = last
    unlabelled = any(
        not (cell or "").strip() and all((other[place] or "").strip() for other in above)
        for place, cell in enumerate(row)
    )
    # Only numbers that stand out are worth a pass over the file.
    factor = 1 if columns.file.small else 10
    large = [
        size > factor * max(_size(other[place]) for other in above)
        for place, size in enumerate(map(_size, row))
        if size
    ]
    if not _most(large) and not (unlabelled and any(large)):
        return
    matches = _summarised(columns, row)
    evidence = "its numbers are the sums of the rows above"
    if unlabelled and (_most(matches) or sum(matches) > 1):
        raise _total_error(columns, -1, evidence)
    if _most(matches) and not any(map(cells.is_word, row)):
        add_note(notes, f"{_place(columns, -1)} is read as data, but {evidence}. Is it a total?")


def _size(cell: str | None) -> float:
    return abs(cells.number(cell or "", ".") or cells.number(cell or "", ",") or 0)


def _most(matches: list[bool]) -> bool:
    return 2 * sum(matches) > len(matches)


def _summarised(columns: Columns, row: Row, means: bool = False) -> list[bool]:
    """For each number in the row, whether it is the sum (or mean) of the rest of its column."""
    written = {
        column: cell
        for column, cell in zip(columns.file.names.columns, row, strict=True)
        if cell and cells.is_number(cell)
    }
    marks = {column: columns.marks.known(column) or "." for column in written}
    sums, counts = dict.fromkeys(written, 0.0), dict.fromkeys(written, 0)
    for chunk in columns.file.chunks(dict.fromkeys(written, pl.String)):
        for column, text in chunk.cells.items():
            values = parse(text, marks[column])
            counted = values[np.isfinite(values) & (means | (values != 0))]
            with np.errstate(over="ignore", invalid="ignore"):
                sums[column] += float(counted.sum())
            counts[column] += len(counted)
    matches = []
    for column, cell in written.items():
        value = cells.number(cell, marks[column]) or math.nan
        rest, others = sums[column] - value, counts[column] - 1
        if means:
            matches.append(
                others > 2 and math.isclose(value, rest / others, rel_tol=_MEAN_TOLERANCE)
            )
        else:
            matches.append(others > 1 and math.isclose(value, rest, rel_tol=_SUM_TOLERANCE))
    return matches
