"""Rows that are about the data rather than data: totals and units."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise, takewhile

import numpy as np
import polars as pl

from bayescli.core.arrays import Mask
from bayescli.errors import UsageError
from bayescli.inputs.tables import cells
from bayescli.inputs.tables.columns import Columns, missing
from bayescli.inputs.tables.conditions import where_not as _where_not
from bayescli.inputs.tables.labelled_totals import SUM_TOLERANCE, Labelled, labelled_rows
from bayescli.inputs.tables.source import Chunk, File, Row, add_note, where
from bayescli.inputs.tables.values import parse
from bayescli.inputs.tables.views import Subset
from bayescli.phrases import counted, listed, quoted

_END_ROWS = 4
_CENTRE = re.compile(r"\W*(?:mean|average|avg|median)\W*", re.I)
_SPREAD = re.compile(
    r"\W*(?:s\.?[de]|sem|std|(?:std?|standard)\W*(?:dev|deviation|err|error)|var|variance)\W*", re.I
)
_STATISTIC = re.compile(
    rf"{_CENTRE.pattern}|{_SPREAD.pattern}|\W*(?:m(?:in|ax)(?:imum)?|n|count|sum|total)\W*", re.I
)


def _place(file: File, index: int) -> int:
    """The place of a row of the head, or of the last row for -1."""
    for chunk in file.chunks({}):
        if 0 <= index < len(chunk.places):
            break
        index -= len(chunk.places) if index >= 0 else 0
    return int(chunk.places[index])


def check_first_row(columns: Columns, notes: list[str]) -> None:
    """Words over columns of numbers, with no number beside them, may belong to the header."""
    first, *below = columns.file.head[:6]
    if not below or any(cells.is_number(cell or "") for cell in first):
        return
    words = [
        cell
        for name, cell, *under in zip(columns.file.names.columns, first, *below, strict=True)
        if cell and cells.is_word(cell) and not columns.is_missing(name, cell)
        if cell.strip() not in cells.PLACEHOLDERS and not any(map(cells.is_word, under))
        if 2 * sum(cells.is_number(each or "") for each in under) > len(under)
    ]
    if not words or columns.file.unit != "line":
        return
    place = _place(columns.file, 0)
    said = (
        f"{where(columns.file, place)} has {listed(map(quoted, words), most=3)} above numbers. "
        "If it is a row of units or descriptions, add --header-rows 2; if it is the header, "
        f"--skip {place - 1}."
    )
    if words[1:]:
        raise UsageError(f"{said} If it is data, add --header-rows 1.")
    add_note(notes, said)


@dataclass
class Totals:
    """Rows that are `certain` to be totals, that are `likely` to be, and that only might be.

    The last two give, by place, the error and the note that are due if the row is used.
    """

    certain: list[Labelled] = field(default_factory=list)
    footnotes: bool = False  # rows without numbers follow the last of them
    likely: dict[int, str] = field(default_factory=dict)
    possible: dict[int, str] = field(default_factory=dict)

    def left_out(self, columns: Columns) -> Columns:
        """The other rows."""
        if not self.certain:
            return columns
        places = np.array([row.place for row in self.certain])
        end = places[-1] if self.footnotes else np.inf

        def is_data(chunk: Chunk) -> Mask:
            return ~np.isin(chunk.places, places) & (chunk.places < end)

        rest = Subset(columns.file, {}, is_data, renumbered=True)
        return columns.of(rest)

    def conclude(self, used: Columns, notes: list[str]) -> None:
        """Refuse the likely totals that are still among the rows, and speak of the others."""
        file = used.file
        if self.likely or self.possible:
            self._weigh_doubts(file, notes)
        if self.certain:
            rows = (f"{quoted(row.label)} ({file.unit} {row.place})" for row in self.certain)
            add_note(
                notes,
                f"Left out {counted(len(self.certain), 'row')} of totals in {file.name}: "
                f"{listed(rows, most=4)}{', with the words below' if self.footnotes else ''}.",
            )

    def _weigh_doubts(self, file: File, notes: list[str]) -> None:
        doubtful = np.array([*self.likely, *self.possible])
        left: list[int] = []
        rows = 0
        for chunk in file.chunks({}):
            left += chunk.places[np.isin(chunk.places, doubtful)].tolist()
            rows += len(chunk.places)
        # Totals that stand alone count nothing twice.
        if 0 < len(left) < rows:
            if place := next(filter(self.likely.__contains__, left), None):
                raise UsageError(f"{where(file, place)}{self.likely[place]}")
            add_note(notes, f"{where(file, left[0])}{self.possible[left[0]]}")


def _refusal(evidence: str, column: str, label: str) -> str:
    return (
        f": this looks like a row of totals ({evidence}), which would count as one more "
        f"observation. Leave it out with {_where_not(column, label)}, or give it another label "
        "if it is data."
    )


def find_totals(columns: Columns) -> Totals:
    """Look at the ends of a file for totals, and if there is a sign of any, at all of it."""
    totals = Totals()
    if len(columns.file.head) < 2:
        return totals
    labelled, certain = labelled_rows(columns)
    if certain:
        last = labelled[-1]
        ends_file = any(last.label == (cell or "").strip() for cell in columns.tail[-1])
        return Totals(labelled, footnotes=last.below_data and not ends_file)
    for row in labelled:
        if row.likely:
            totals.likely[row.place] = _refusal(quoted(row.label), row.column, row.label)
        else:
            totals.possible[row.place] = (
                f" is labelled {quoted(row.label)} and is read as data. If such rows add up "
                f"others, leave them out with {_where_not(row.column, row.label)}."
            )
    _find_statistics(columns, totals)
    if not totals.likely:
        _find_blank_subtotals(columns, totals)
        _find_unlabelled_total(columns, totals, 0, columns.file.head[:_END_ROWS])
        _find_unlabelled_total(columns, totals, -1, columns.tail[-_END_ROWS:][::-1])
    return totals


def _find_statistics(columns: Columns, totals: Totals) -> None:
    """Sheets end with rows like Mean and SD. Without a centre, SD is a state and Max a name."""
    for column, place in columns.file.names.position.items():
        upward = ((row[place] or "").strip() for row in reversed(columns.tail))
        labels = list(takewhile(_STATISTIC.fullmatch, upward))[::-1]
        if len(labels) < 2 or not any(map(_CENTRE.fullmatch, labels)):
            continue
        places: list[int] = []
        for chunk in columns.file.chunks({column: pl.String}):
            named = chunk.cells[column].str.strip_chars().is_in(labels).fill_null(False)
            places += chunk.places[named.to_numpy()][: len(labels) + 1].tolist()
        # Labels that recur are categories.
        if len(places) != len(set(labels)):
            continue
        rows = f"the rows {listed(map(quoted, labels))} look like statistics of those above"
        remedy = " ".join(_where_not(column, label) for label in labels)
        if any(map(_SPREAD.fullmatch, labels)):
            said = f": {rows}. Leave them out with {remedy}, or relabel them if they are data."
            totals.likely |= dict.fromkeys(places, said)
        else:
            said = f" is read as data, but {rows}. If they are, leave them out with {remedy}."
            totals.possible |= dict.fromkeys(places, said)


def _find_blank_subtotals(columns: Columns, totals: Totals) -> None:
    """SQL's ROLLUP ends each group with a row that has no label. One such sum may be chance."""
    head, names = columns.file.head, columns.file.names.columns
    labelled = [place for place, cell in enumerate(head[0]) if cells.is_word(cell)]
    blank = {i: p for i, row in enumerate(head) for p in labelled if cells.is_missing(row[p])}
    groups = [(start + 1, end) for start, end in pairwise([-1, *blank]) if end > start + 2]
    sums = [end for start, end in groups if _adds_up(head[start:end], head[end])]
    if len(sums) > 1 and 2 * len(sums) > len(groups):
        column = names[blank[sums[0]]]
        refusal = _refusal("its numbers are the sums of the group above", column, "")
        first = _place(columns.file, sums[0])
        for chunk in columns.file.chunks({column: pl.String}):
            places = chunk.places[missing(chunk.cells[column], cells.MISSING).to_numpy()]
            totals.likely |= dict.fromkeys(places[places >= first].tolist(), refusal)


def _adds_up(group: Sequence[Row], row: Row) -> bool:
    matches = []
    for place, total in enumerate(map(_size, row)):
        parts = [_size(other[place]) for other in group] if total else []
        if len(set(parts)) > 1 or (parts and parts[0] != total):
            exact = math.isclose(total, sum(parts), rel_tol=SUM_TOLERANCE)
            matches.append(exact and total > max(parts))
    return _most(matches)


def _find_unlabelled_total(columns: Columns, totals: Totals, end: int, rows: Sequence[Row]) -> None:
    """Sums in the first row (`end` 0) or the last (-1) are refused under a blank label.

    Otherwise they may be chance. `rows` run from that end inwards.
    """
    if len(rows) < _END_ROWS:
        return
    row, *beside = rows
    blank = [
        name
        for name, cell, *near in zip(columns.file.names.columns, row, *beside, strict=True)
        if not (cell or "").strip() and all((each or "").strip() for each in near)
    ]
    # Only numbers that stand out are worth a pass over the file.
    factor = 1 if columns.file.small else 10
    large = [
        size > factor * max(_size(other[place]) for other in beside)
        for place, size in enumerate(map(_size, row))
        if size
    ]
    if not (any(large) if blank else end and _most(large)):
        return
    shares = _shares_of_the_rest(columns, row)
    matches = [math.isclose(share, 1, rel_tol=SUM_TOLERANCE) for share in shares]
    evidence = f"its numbers are the sums of the rows {'above' if end else 'below'}"
    if blank and (_most(matches) or sum(matches) > 1):
        totals.likely[_place(columns.file, end)] = _refusal(evidence, blank[0], "")
    elif _most(matches) and not any(map(cells.is_word, row)):
        totals.possible[_place(columns.file, end)] = (
            f" is read as data, but {evidence}. Is it a total?"
        )
    elif end and columns.file.names.columns[0] in blank and any(0 < s < 1 for s in shares):
        # An export of the top rows ends with the total of all.
        totals.possible[_place(columns.file, end)] = (
            " is read as data, but it has no label, and a number above the sum of its column's "
            f"others. If it is a total, leave it out with {_where_not(blank[0], '')}."
        )


def _size(cell: str | None) -> float:
    return abs(cells.number(cell or "", ".") or cells.number(cell or "", ",") or 0)


def _most(matches: list[bool]) -> bool:
    return 2 * sum(matches) > len(matches)


def _shares_of_the_rest(columns: Columns, row: Row) -> list[float]:
    """For each number in the row, the share of it that the rest of its column adds up to."""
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
            parts = values[np.isfinite(values) & (values != 0)]
            with np.errstate(over="ignore", invalid="ignore"):
                sums[column] += float(parts.sum())
            counts[column] += len(parts)
    own = {
        column: cells.number(cell, marks[column]) or math.nan for column, cell in written.items()
    }
    return [
        sums[column] / value - 1 if counts[column] > 2 else math.nan
        for column, value in own.items()
    ]
