"""Rows labelled like totals, and whether their numbers bear that out."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from bayescli.core.arrays import Array, Indices, Mask
from bayescli.inputs.tables import cells
from bayescli.inputs.tables.columns import Columns
from bayescli.inputs.tables.source import Chunk, Row
from bayescli.inputs.tables.values import parse

_WORDS = "totals?|totaal|totale|summe|gesamt|gesamtergebnis|insgesamt|合計|合计|итого"
# Nothing but a total is called `Total`, `Grand total (EUR)` or `Total: Search`.
_TOTAL = (
    rf"(?i)^\W*(?:(?:grand|sub|overall)[ -]?)?(?:{_WORDS})(?:\W*(?:\(.*\))?|\s*:.*|\s+[-–—]\s.*)$"
)
# `North Total` and `Total Recall`: the numbers must tell which is which.
_WITH_TOTAL = rf"(?i)(?:\b|sub)(?:{_WORDS})\b"
# These are ordinary labels, except in the last rows.
_CLOSING = re.compile(r"\W*(?:sum|all|overall|combined)\b", re.I)
_MEAN = re.compile(r"\W*(?:mean|average|avg|mittelwert|moyenne)\W*", re.I)
_LAST_ROWS = 4
_MOST_COLUMNS, _MOST_ROWS, _DEEPEST_GROUP = 30, 200_000, 50
# Totals of rounded numbers do not add up exactly, and means are rounded themselves.
SUM_TOLERANCE, _MEAN_TOLERANCE = 2e-3, 1e-2


@dataclass(frozen=True)
class Labelled:
    """A row whose `label` in `column` suggests a total, and whether it is `likely` to be one."""

    place: int
    column: str
    label: str
    likely: bool
    below_data: bool


def _close(values: Array, sums: Array, tolerance: float = SUM_TOLERANCE) -> Mask:
    close: Mask = (values != 0) & (abs(values - sums) <= tolerance * abs(values))
    return close


class _Ledger:
    """The labelled rows, each with the running sums of the other rows down to it.

    `sums` and `parts`, the counts of numbers other than 0, start with a row of zeros and end with
    a row for the whole table. `filled` likewise counts the other rows that have any number.
    """

    def __init__(
        self, chunks: Iterable[Chunk], marks: dict[str, str], patterns: dict[str, str]
    ) -> None:
        self.rows: list[tuple[int, str, str]] = []
        width = len(marks)
        values, running = [np.empty((0, width))], [np.zeros((1, 2 * width + 1))]
        so_far = running[0]
        for chunk in chunks:
            numbers = np.column_stack([parse(chunk.cells[c], mark) for c, mark in marks.items()])
            numbers[~(abs(numbers) < 1e150)] = np.nan
            has_numbers = ~np.isnan(numbers).all(axis=1)
            found: dict[int, tuple[int, str, str]] = {}
            for column, pattern in patterns.items():
                text = chunk.cells[column]
                suggestive = text.str.contains(pattern).fill_null(False).to_numpy()
                at = np.flatnonzero(suggestive & has_numbers)
                for index, label in zip(at.tolist(), text.gather(at), strict=True):
                    found.setdefault(index, (int(chunk.places[index]), column, label.strip()))
            indexes = sorted(found)
            numbers = np.nan_to_num(numbers)
            others = np.column_stack([numbers, numbers != 0, has_numbers])
            others[indexes] = 0
            cumulative = so_far + others.cumsum(axis=0)
            self.rows += [found[index] for index in indexes]
            values.append(numbers[indexes])
            running.append(cumulative[indexes])
            so_far = cumulative[-1:]
            if len(self.rows) > _MOST_ROWS:
                break
        self.values = np.concatenate(values)
        table = np.concatenate([*running, so_far])
        self.sums, self.parts, self.filled = table[:, :width], table[:, width:-1], table[:, -1]

    def span(self, start: Indices, end: Indices) -> tuple[Mask, Mask]:
        """Which numbers are the sums of the rows between two entries, and of several of them."""
        equal = _close(self.values, self.sums[end] - self.sums[start])
        return equal, equal & (self.parts[end] - self.parts[start] > 1)


class _Verdict:
    """Which labelled rows add up others, and whether they account for all the others."""

    def __init__(self, ledger: _Ledger) -> None:
        self._ledger, count = ledger, len(ledger.rows)
        labels = [label for _, _, label in ledger.rows]
        self.named = np.array([bool(re.match(_TOTAL, label)) for label in labels], bool)
        self.means = np.array([bool(_MEAN.fullmatch(label)) for label in labels], bool)
        own, top, bottom = np.arange(1, count + 1), np.zeros(count, int), np.full(count, count + 1)
        self.rows_below = ledger.filled[-1] - ledger.filled[own]
        self._numbers = np.count_nonzero(ledger.values, axis=1)
        self._additive = self._adds_up_often(own - 1, own) | self._adds_up_often(own, own + 1)
        self.grand = ledger.span(top, bottom)[1].any(axis=1) & ~self.means
        self.proven, self._covered = np.zeros(count, bool), np.zeros(count + 1, bool)
        self._prove(top, bottom)
        # A subtotal closes its group, which may have subtotals itself, or else heads it.
        for depth in range(1, min(count, _DEEPEST_GROUP) + 1):
            self._prove((own - depth).clip(0), own)
        self._prove(own, own + 1)
        rows = max(ledger.filled[-1], 1)
        averaged = _close(ledger.values, ledger.sums[-1] / rows, _MEAN_TOLERANCE).sum(axis=1)
        self.averages = self.means & (2 * averaged > self._numbers) & (rows > 2)

    def _adds_up_often(self, start: Indices, end: Indices) -> Mask:
        """A column that adds up in most groups vouches for each, whatever rates stand beside it."""
        equal, of_several = self._ledger.span(start, end)
        groups = np.count_nonzero(self._ledger.filled[end] > self._ledger.filled[start])
        often: Mask = (of_several.sum(axis=0) > 1) & (2 * equal.sum(axis=0) > groups)
        return often

    def _prove(self, start: Indices, end: Indices) -> None:
        if self.proven.all():
            return
        equal, of_several = self._ledger.span(start, end)
        matches = of_several.sum(axis=1)
        enough = (matches > 1) | (2 * matches > self._numbers) | (self.named & (matches > 0))
        enough |= self.named & (equal.sum(axis=1) > 1)
        new = (enough | (equal & self._additive).any(axis=1)) & ~self.means & ~self.proven
        size = len(start) + 2
        steps = np.bincount(start[new], minlength=size) - np.bincount(end[new], minlength=size)
        self._covered |= steps.cumsum()[:-1] > 0
        self.proven |= new

    def covers_all(self) -> bool:
        """Whether every other row with a number is part of some total."""
        return bool(self._covered[np.diff(self._ledger.filled) > 0].all())


def _suggests_total(row: Row) -> bool:
    return bool(re.search(_WORDS, " ".join(filter(None, row)).lower()))


def _patterns(
    names: Sequence[str], rows: Iterable[Row], last: Sequence[Row], usual: str = _WITH_TOTAL
) -> dict[str, str]:
    """For each column with a suggestive label in these rows, what such labels look like."""
    patterns: dict[str, str] = {}
    for row in rows:
        for name, cell in zip(names, row, strict=True):
            if cell and re.search(usual, cell):
                patterns[name] = usual
    for row in last:
        for name, cell in zip(names, row, strict=True):
            if cell and (_MEAN.fullmatch(cell) or (usual != _TOTAL and _CLOSING.match(cell))):
                literal = "".join(rf"\x{{{ord(letter):x}}}" for letter in cell)
                patterns[name] = f"{patterns.get(name, usual)}|^{literal}$"
    return patterns


def _summed_columns(columns: Columns, rows: Sequence[Row]) -> list[str]:
    """Those with numbers in these rows. A count of the rows is no evidence, as 1 + 2 is 3."""
    written = zip(columns.file.names.columns, *rows, strict=True)
    names = [name for name, *some in written if any(cells.is_number(c or "") for c in some)]
    counting = [str(row) for row in range(1, len(columns.file.head) + 1)]
    return [name for name in names[:_MOST_COLUMNS] if columns.sample(name) != counting] or names


def _ledger(columns: Columns, suggestive: list[Row], usual: str) -> _Ledger | None:
    """None if the ends of the file show no sign of a total, which saves a pass."""
    file, last = columns.file, columns.tail[-_LAST_ROWS:]
    names = file.names.columns
    patterns = _patterns(names, suggestive, last, usual)
    closing = [row for row in last if _patterns(names, [], [row])]
    summed = _summed_columns(columns, suggestive[:_DEEPEST_GROUP] + closing) if patterns else []
    if not summed:
        return None
    marks = {name: columns.marks.known(name) or "." for name in summed}
    wanted = dict.fromkeys([*marks, *patterns], pl.String)
    near_end = _patterns(names, columns.tail[-_DEEPEST_GROUP:], [], _TOTAL)
    if not file.small and not near_end and not _patterns(names, last, last):
        places = np.arange(len(file.head))
        texts = {c: [row[file.names.position[c]] for row in file.head] for c in wanted}
        head = Chunk({c: pl.Series(t, dtype=pl.String) for c, t in texts.items()}, places, places)
        early = _Verdict(_Ledger([head], marks, patterns))
        if not (early.named | early.proven).any():
            return None
    return _Ledger(file.chunks(wanted), marks, patterns)


def labelled_rows(columns: Columns) -> tuple[list[Labelled], bool]:
    """The rows that may be totals, and whether it is certain that all of them are."""
    ends = [*columns.tail[-_DEEPEST_GROUP:], *columns.file.head]
    suggestive = list(filter(_suggests_total, ends))
    # If the plain totals add up with `Total Recall` among the data, that settles what it is.
    for usual in (_TOTAL, _WITH_TOTAL):
        ledger = _ledger(columns, suggestive, usual)
        rows, certain = _judged(ledger) if ledger and ledger.rows else ([], False)
        if certain:
            break
    return rows, certain


def _judged(ledger: _Ledger) -> tuple[list[Labelled], bool]:
    verdict = _Verdict(ledger)
    uses = Counter(label for _, _, label in ledger.rows)
    # A label that recurs is a category, unless its numbers add up.
    lone = np.array([uses[label] == 1 for _, _, label in ledger.rows])
    last = verdict.named & lone & (verdict.rows_below < _LAST_ROWS)
    adds_up = verdict.proven.copy()
    if 2 * np.count_nonzero(adds_up) <= np.count_nonzero(~last & ~verdict.means):
        adds_up &= verdict.grand
    likely = adds_up | verdict.grand | last | verdict.averages
    # Below the data, one total that adds up vouches for its kin, and so do `Total: Account` and
    # `Total: Search` for each other, though they count rows that the export left out.
    below = verdict.rows_below == 0
    footer = verdict.named & below
    kinds = sum(bool(re.search(r": *\w", ledger.rows[i][2])) for i in np.flatnonzero(footer))
    whole = len(ledger.rows) <= _MOST_ROWS and (
        kinds > 1 or (adds_up.any() and verdict.covers_all())
    )
    suspect = likely | verdict.named
    sure = adds_up | footer | (verdict.averages & below)
    # A subtotal that fails to add up must not pass for data beside those that do.
    if (adds_up & ~verdict.grand & ~footer).any():
        suspect = likely = suspect | ~verdict.means
    rows = [Labelled(*ledger.rows[i], likely[i], below[i]) for i in np.flatnonzero(suspect)]
    return rows, bool(whole and sure[suspect].all())
