"""Rows that may be about the data rather than data: totals, means and their kin.

A row is left out only if it is called a total and its numbers add up. One that ordinary data would
seldom show is a suspect, and the user must say what it is.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, takewhile

import numpy as np
import polars as pl

from bayescli.core.arrays import Array, Mask
from bayescli.inputs.tables import cells
from bayescli.inputs.tables.columns import Columns
from bayescli.inputs.tables.source import Integers, Row
from bayescli.inputs.tables.summary_odds import (
    ANY_TOTAL,
    APART,
    HAS_TOTAL,
    MEAN,
    ROUNDING,
    STATISTIC,
    TOO_RARE,
    TOTAL,
    WEAK,
    Texts,
    form_chance,
    is_named,
    is_unusual_label,
    last_decimal,
    numbers_chance,
    row_chance,
)
from bayescli.inputs.tables.values import parse

_END_ROWS, _MOST_COLUMNS, _MOST_KEPT, _DEEPEST_GROUP = 10, 20, 200_000, 50
_OF_A_GROUP = re.compile(rf"(?:\S+ )?(?:{STATISTIC.pattern}|sd|sem?)\W*(?: \S+)?", re.I)
_BELOW_TOTAL = 3  # so few rows after a total, like a tax, are not data either


@dataclass
class SummaryRows:
    """The labels of rows, by place. `recurring` ones may be a measure like `Total cholesterol`."""

    column: str = ""  # that of the labels
    certain: dict[int, str] = field(default_factory=dict)
    suspects: dict[int, str] = field(default_factory=dict)
    recurring: dict[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class _Rows:
    """Some rows' places, labels and numbers, and the sums and counts of all rows down to them."""

    places: Integers
    labels: Texts
    values: Array
    running: Array

    def __getitem__(self, rows: slice | Mask) -> "_Rows":
        return _Rows(*(part[rows] for part in vars(self).values()))

    def __add__(self, more: "_Rows") -> "_Rows":
        return _Rows(
            *map(np.concatenate, zip(vars(self).values(), vars(more).values(), strict=True))
        )

    def named(self, pattern: re.Pattern[str]) -> Mask:
        return np.array([bool(pattern.fullmatch(label)) for label in self.labels], bool)

    def running_totals(self, whole: Array) -> Array:
        """The tallies of the other rows: at the top, down to each of these, and at the end."""
        inside = _tallies(self.values).cumsum(axis=0)
        return np.vstack([0 * whole, self.running - inside, whole - inside[-1]])

    def by_place(self) -> dict[int, str]:
        return dict(zip(self.places.tolist(), self.labels, strict=True))


def _tallies(values: Array) -> Array:
    """Each row's part in the sums, in the counts of numbers but 0, and in the count of rows."""
    numbers = np.nan_to_num(values)
    return np.column_stack([numbers, numbers != 0, ~np.isnan(values).all(axis=1)])


def _number(cell: str | None, mark: str) -> float:
    value = cells.number(cell or "", mark)
    return value if value is not None and abs(value) < 1e150 else math.nan


def find_summaries(columns: Columns) -> SummaryRows:
    """Look at the ends of a file, and if they show any sign of a summary, at all of it."""
    file, position = columns.file, columns.file.names.position
    measures = islice((name for name in columns.in_use if _measures(columns, name)), _MOST_COLUMNS)
    marks = {name: columns.marks.known(name) or "." for name in measures}
    if len(file.head) < 3 or not marks:
        return SummaryRows()
    column = _label_column(columns, [*file.tail[::-1][:_END_ROWS], *file.head])

    def labels(rows: Sequence[Row], name: str) -> Texts:
        texts = ((row[position[name]] or "").strip() if name else "" for row in rows)
        return np.array(["" if text.upper() == "NULL" else text for text in texts], object)

    def sample(rows: Sequence[Row]) -> _Rows:
        values = np.array([[_number(row[position[c]], marks[c]) for c in marks] for row in rows])
        return _Rows(np.arange(len(rows)), labels(rows, column), values, values)

    head = sample(top := file.head[:200])
    others = [name for name in columns.in_use[:_END_ROWS] if name not in marks]
    words = (
        (name, word)
        for sums in _sums_of_runs(head.values)
        for name in ([column, *others] if column else ())
        for word in _marking_words(labels(top, name), sums)
        if word or name == column
    )
    column, learnt = next(words, (column, None))
    if not file.small and learnt is None and not _has_signs(head, sample(file.tail[-200:])):
        return SummaryRows()
    marked, first, last = _read(columns, column, marks, learnt)
    means = _means_of_groups(marked, last.running[-1])
    marked = marked[~marked.named(_OF_A_GROUP) | marked.named(ANY_TOTAL)]
    end = last[-_END_ROWS:]
    statistics = takewhile(lambda row: is_named(end.labels[row]), range(len(end.places))[::-1])
    unmarked = [row for row in statistics if end.places[row] not in marked.places]
    whole = last.running[-1] - _tallies(end.values[unmarked]).sum(axis=0)
    found = _totals(marked, whole, learnt)
    found.suspects |= {} if found.certain else means
    if block := _closing_block(last, found):
        closes = found.certain and all(map(is_named, block.values()))
        (found.certain if closes else found.suspects).update(block)
    elif not (found.certain or found.suspects) and _is_opening_sum(first, last):
        found.suspects = first.by_place()
    found.column = column
    return found


def _measures(columns: Columns, name: str) -> bool:
    """Mostly numbers, all the way down. A count of the rows is no evidence, as 1 + 2 is 3."""
    sample = columns.sample(name)
    first = sample[:20]
    counting = any(sample[:-1] == [str(i + one) for i in range(len(sample) - 1)] for one in (0, 1))
    filled = 3 * len(sample) >= len(columns.file.head)
    return filled and 2 * cells.count_numbers(first) >= len(first) and not counting


def _label_column(columns: Columns, rows: Sequence[Row]) -> str:
    """The column where a summary is named, or else the first that has words."""
    place = columns.file.names.position
    # A block beside the table ends above its last row, or lies past a column with no heading.
    full = next((row for row in rows if any(cells.is_number(cell or "") for cell in row)), rows[0])
    reach = max((index for index, cell in enumerate(full, 1) if cell), default=0)
    names = list(columns.in_use[: min(reach, 2 * _MOST_COLUMNS)])
    blank = [name in columns.unnamed for name in names]
    del names[next((i for i in range(1, len(names)) if blank[i] and not blank[i - 1]), reach) :]
    words = {name: [c.strip() for row in rows if (c := row[place[name]])] for name in names}
    filled = [name for name in names if 2 * len(words[name]) > len(rows)]
    empty = (name for name in names if not columns.sample(name)[1:])
    last = {name: (rows[0][place[name]] or "").strip() for name in names}
    worded = [name for name in filled if any(map(cells.is_word, words[name][:_END_ROWS]))]
    searches = (
        (name for name in filled if HAS_TOTAL.search("\n".join(words[name]))),
        (name for name in empty if ANY_TOTAL.fullmatch(last[name])),
        (name for name in worded if is_named(last[name]) and words[name].count(last[name]) < 3),
        # SQL's ROLLUP leaves the innermost label blank most often.
        (name for name in [*worded[::-1], *filled[:1]] if cells.is_missing(last[name])),
        (name for name in worded if any(map(_OF_A_GROUP.fullmatch, set(words[name])))),
        worded,
    )
    return next((name for search in searches for name in search), "")


def _sums_of_runs(table: Array) -> Iterator[list[int]]:
    """For each column that has several, the rows which are the sums of the run above them."""
    for values in np.nan_to_num(table).T.tolist():
        total, parts, sums = 0.0, 0, list[int]()
        for index, value in enumerate(values):
            if parts > 1 and value and abs(value - total) <= ROUNDING * abs(value):
                total, parts, sums = 0.0, 0, [*sums, index]
            else:
                total, parts = total + value, parts + (value != 0)
        if len(sums) > 1:
            yield sums


def _marking_words(labels: Texts, sums: list[int]) -> Iterator[str]:
    """The words, or else the blank, that mark those rows and few others."""
    words = [set(label.split() or [""]) for label in labels[: sums[-1] + 1]]
    uses = Counter(word for each in words for word in each)
    for word in sorted(set.intersection(*(words[index] for index in sums))):
        if 2 * len(sums) > uses[word] and (word or 3 * len(sums) <= len(words)):
            yield word


def _has_signs(head: _Rows, tail: _Rows) -> bool:
    """Whether a long file's ends are worth a pass over it."""
    body, end = tail[:-_END_ROWS], tail[-_END_ROWS:]
    named = head.named(ANY_TOTAL) | head.named(_OF_A_GROUP)
    if named.any() or any(map(is_named, end.labels)) or not len(body.places):
        return True
    unusual = (is_unusual_label(label, body.labels) for label in end.labels)
    if HAS_TOTAL.search(end.labels[-1]) or any(unusual):
        return True
    largest = np.nan_to_num(abs(body.values)).max(axis=0)
    large = np.nan_to_num(abs(np.vstack([end.values, head.values[:1]]))) > 5 * largest
    finer = (
        last_decimal(a) < last_decimal(b) for a, b in zip(end.values.T, body.values.T, strict=True)
    )
    blank = np.isnan(end.values).all(axis=1).any() and not np.isnan(body.values).all(axis=1).any()
    return bool(large.any() or blank or any(finer))


def _read(
    columns: Columns, column: str, marks: dict[str, str], learnt: str | None
) -> tuple[_Rows, _Rows, _Rows]:
    """One pass, for the rows marked like summaries, the first row and the last rows."""
    pattern = f"(?i){HAS_TOTAL.pattern}|^(?:{ANY_TOTAL.pattern}|{_OF_A_GROUP.pattern})$"
    if learnt is not None:
        pattern += rf"|(?:^|\s){pl.escape_regex(learnt)}(?:\s|$)" if learnt else "|^$"
    kept: list[_Rows] = []
    for chunk in columns.file.chunks(dict.fromkeys(filter(None, [*marks, column]), pl.String)):
        values = np.column_stack([parse(chunk.cells[name], mark) for name, mark in marks.items()])
        values[~(abs(values) < 1e150)] = np.nan
        text = chunk.cells[column] if column else pl.Series([""] * len(values))
        text = text.fill_null("").str.strip_chars().str.replace("^(?i)null$", "")
        running = _tallies(values).cumsum(axis=0) + (kept[2].running[-1] if kept else 0)
        rows = _Rows(chunk.places, text.to_numpy(), values, running)
        marked = rows[text.str.contains(pattern).to_numpy() & ~np.isnan(values).all(axis=1)]
        kept = [kept[0] + marked, kept[1], kept[2] + rows] if kept else [marked, rows[:1], rows]
        kept = [kept[0][:_MOST_KEPT], kept[1], kept[2][-_MOST_KEPT:]]
    return kept[0], kept[1], kept[2]


def _adding_up(rows: _Rows, whole: Array) -> tuple[Mask, bool]:
    """Which rows are the sums of the others or of a group, and whether they cover them all."""
    count, width = rows.values.shape
    totals, at = rows.running_totals(whole), np.arange(1, count + 1)
    # A subtotal closes its group, which may have subtotals itself, or else heads it.
    spans = [((at - depth).clip(0), at) for depth in range(1, min(count, _DEEPEST_GROUP) + 1)]
    spans += [(0 * at, 0 * at + count + 1), (at, at + 1)]
    equal, telling = np.zeros((2, count, width), bool)
    covered = np.zeros((count + 2, width), int)
    for start, end in spans:
        between = totals[end] - totals[start]
        close = abs(rows.values - between[:, :width]) <= ROUNDING * abs(rows.values)
        close &= ~equal & (between[:, -1:] > 0)
        equal, telling = equal | close, telling | (close & (between[:, width:-1] > 1))
        np.add.at(covered, start, close)
        np.subtract.at(covered, end, close)
    # The column that adds up most often speaks for the row, whatever rates stand beside it.
    best = int(telling.sum(axis=0).argmax())
    left_over = (covered[:-1, best].cumsum() == 0) & (np.diff(totals[:, -1]) > 0)
    return equal[:, best] & telling[:, best].any(), not left_over.any()


def _means_of_groups(marked: _Rows, whole: Array) -> dict[int, str]:
    """The rows named like statistics, if most of the means are those of the run above or below."""
    means = marked.named(_OF_A_GROUP) & marked.named(re.compile(rf".*\b(?:{MEAN})\b.*", re.I))
    if not means.any():
        return {}
    runs, values = np.diff(marked.running_totals(whole), axis=0), marked.values[means]
    averages = runs[:, : values.shape[1]] / np.where(runs[:, -1:] > 2, runs[:, -1:], np.nan)
    slack = 0.501 * np.array([min(last_decimal(each), 1) for each in values.T])
    fits = ((abs(values - side[means]) <= slack).mean() for side in (averages[:-1], averages[1:]))
    return marked[marked.named(_OF_A_GROUP)].by_place() if max(fits) > 0.5 else {}


def _totals(marked: _Rows, whole: Array, learnt: str | None) -> SummaryRows:
    """If the plain totals add up with `Total Recall` among the rows, that one is a film."""
    plain = marked.named(ANY_TOTAL)
    uses = Counter(marked.labels)
    alone = np.array([uses[label] == 1 for label in marked.labels], bool)
    found = SummaryRows(suspects=marked[marked.named(TOTAL) & alone].by_place())
    found.recurring = marked[marked.named(TOTAL) & ~alone].by_place()
    for chosen in (plain, np.ones_like(plain), ~plain & ~alone):
        if not chosen.any():
            continue
        rows = marked[chosen]
        adds_up, complete = _adding_up(rows, whole)
        # Below the data, a total that adds up vouches for others that count rows not shown.
        footer = (whole[-1] - rows.running[:, -1] == np.arange(len(adds_up))[::-1]) & plain[chosen]
        if not adds_up.any() or 2 * adds_up.sum() <= (adds_up | ~footer).sum():
            continue
        names = set(rows.labels[~plain[chosen]])
        # `Total protein` again and again is a measure, where `North Total` may well be a subtotal.
        measures = any(uses[n] > 1 and (len(names) == 1 or HAS_TOTAL.match(n)) for n in names)
        worded = all(map(HAS_TOTAL.search, names)) and len(names) != 1 and not measures
        if complete and (adds_up | footer).all() and worded and len(adds_up) < _MOST_KEPT:
            return SummaryRows(certain=rows.by_place())
        if measures and learnt != "":
            found.recurring |= rows[~plain[chosen]].by_place()
            found.suspects |= rows[plain[chosen]].by_place()
            return found
        found.suspects |= rows.by_place()
    return found


def _closing_block(last: _Rows, totals: SummaryRows) -> dict[int, str]:
    """Of the last rows, the set that is least likely to be data, if it is unlikely enough."""
    rows = last[~np.isin(last.places, [*totals.certain, *totals.suspects, *totals.recurring])]
    size, has_numbers = len(rows.places), np.asarray(~np.isnan(rows.values).all(axis=1))
    totalled = totals.certain or totals.suspects
    below = rows.places > max(totalled, default=math.inf)
    if below.any() and not has_numbers[below].any():
        totalled |= rows[below].by_place()
        return {}
    if len(totalled) == 1 and 0 < below.sum() <= min(_BELOW_TOTAL, size / 2):
        return rows[below].by_place()
    first_gap = last.places[1:][np.diff(last.places) > 1][:1]
    # Rows too far up to be kept still count in the sums.
    further_up = last.running[0, : last.values.shape[1]] - np.nan_to_num(last.values[0])
    least, found = TOO_RARE, {}
    for start in filter(has_numbers.__getitem__, range(max(2, size - _END_ROWS), size)):
        body, block = rows[:start], rows[start:][has_numbers[start:]]
        sums = np.nansum(body.values, axis=0) + further_up
        each = (
            row_chance(label, values, body.labels, body.values, sums)
            for label, values in zip(block.labels, block.values, strict=True)
        )
        opening = next(each) * (APART if block.places[0] in first_gap else 1)
        if opening >= WEAK:
            continue
        # Summaries are seldom followed by more data, so only a name can outweigh that.
        of_data = 1 / APART if is_named(block.labels[0]) else math.inf
        chances = np.array([opening, *(chance if chance <= WEAK else of_data for chance in each)])
        if (chances <= WEAK).sum() > 2:  # as `25%` is, between `min` and `max`
            between = chances[: np.flatnonzero(chances <= WEAK)[-1]]
            between[between > 1] = 1
        if chances.max() < math.inf and chances.prod() < least:
            is_data = np.isin(rows.places[start:], block.places[chances > 1])
            least, found = float(chances.prod()), rows[start:][~is_data].by_place()
    return found


def _is_opening_sum(first: _Rows, last: _Rows) -> bool:
    """Lists sorted by size often start with as much as all the rest, so this takes more proof."""
    body = last[last.places > first.places[0]]
    sums = (last.running[-1] - first.running[0])[: body.values.shape[1]]
    values = first.values[0]
    equal = (abs(values - sums) <= ROUNDING * abs(sums)) & (values != 0)
    if len(body.places) < 3 or not equal.any():
        return False
    numbers = numbers_chance(values[equal], body.values[:, equal], sums[equal], False) or 1
    form = form_chance(first.labels[0], body.labels)
    return numbers * 10.0 ** int((~equal).sum()) * form * (1 if form < 1 else 100) < TOO_RARE
