"""Rows that may be about the data rather than data: totals, means and their kin.

A row is left out only if it is called a total and its numbers add up. One that has just the name,
the place or the numbers of a summary is a suspect, and the user must say what it is.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, takewhile

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bayescli.core.arrays import Array, Mask
from bayescli.inputs.tables import cells
from bayescli.inputs.tables.columns import Columns
from bayescli.inputs.tables.source import Integers, Row
from bayescli.inputs.tables.values import parse

_TOTALS = (
    "(?:grand|sub)?-?(?:tota+l[es]?|summ?[ae]|somme|(?:ins)?gesamt(?:ergebnis)?|итого|合[計计])"
)
_HAS_TOTAL = re.compile(rf"\b(?:{_TOTALS}|sum)\b", re.I)
_TOTAL = re.compile(rf"\W*(?:grand |sub |overall )?{_TOTALS}\W*(?:\(.*\))?", re.I)
_ANY_TOTAL = re.compile(rf"{_TOTAL.pattern}|\W*{_TOTALS}(?: ?:| [-–—] ).*|sum|all|overall", re.I)
_STATISTIC = re.compile(
    r"\b(?:mean|average|avg|median|mittelwert|moyenne|media|s\.?d|se|sem|std?\.? ?dev|std|standard"
    r"|var|variance|min|minimum|max|maximum|n|count)\b",
    re.I,
)
_END_ROWS, _MOST_COLUMNS, _MOST_KEPT, _DEEPEST_GROUP = 10, 20, 200_000, 50
_ROUNDING = 2e-3  # totals of rounded numbers do not add up exactly
_COINCIDENCE = 1e-3  # numbers that ordinary data would show less often are no chance
_APART = 0.01  # how often a row of data follows a gap, or has an odd label


@dataclass
class Summaries:
    """The labels of rows, by place. `recurring` ones may be a measure like `Total cholesterol`."""

    column: str = ""  # that of the labels
    certain: dict[int, str] = field(default_factory=dict)
    suspects: dict[int, str] = field(default_factory=dict)
    recurring: dict[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class _Rows:
    """Some rows' places, labels and numbers, and the sums and counts of all rows down to them."""

    places: Integers
    labels: NDArray[np.object_]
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

    def by_place(self) -> dict[int, str]:
        return dict(zip(self.places.tolist(), self.labels, strict=True))


def _tallies(values: Array) -> Array:
    """Each row's part in the sums, in the counts of numbers but 0, and in the count of rows."""
    numbers = np.nan_to_num(values)
    return np.column_stack([numbers, numbers != 0, ~np.isnan(values).all(axis=1)])


def _number(cell: str | None, mark: str) -> float:
    value = cells.number(cell or "", mark)
    return value if value is not None and abs(value) < 1e150 else math.nan


def find_summaries(columns: Columns) -> Summaries:
    """Look at the ends of a file, and if they show any sign of a summary, at all of it."""
    file, position = columns.file, columns.file.names.position
    measures = islice((name for name in columns.in_use if _measures(columns, name)), _MOST_COLUMNS)
    marks = {name: columns.marks.known(name) or "." for name in measures}
    if len(file.head) < 3 or not marks:
        return Summaries()
    column = _label_column(columns, [*columns.tail[::-1][:_END_ROWS], *file.head])

    def sample(rows: Sequence[Row]) -> _Rows:
        values = np.array([[_number(row[position[c]], marks[c]) for c in marks] for row in rows])
        labels = [(row[position[column]] or "").strip() if column else "" for row in rows]
        labels = ["" if label.upper() == "NULL" else label for label in labels]
        return _Rows(np.arange(len(rows)), np.array(labels, object), values, values)

    head = sample(file.head[:200])
    learnt = _subtotal_word(head) if column else None
    if not file.small and learnt is None and not _has_signs(head, sample(columns.tail[-200:])):
        return Summaries()
    marked, first, last = _read(columns, column, marks, learnt)
    end = last[-_END_ROWS:]
    statistics = takewhile(lambda row: _is_named(end.labels[row]), range(len(end.places))[::-1])
    unmarked = [row for row in statistics if end.places[row] not in marked.places]
    whole = last.running[-1] - _tallies(end.values[unmarked]).sum(axis=0)
    found = _totals(marked, whole, learnt)
    if block := _closing_block(last, found):
        closes = found.certain and all(map(_is_named, block.values()))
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


def _is_named(label: str) -> bool:
    return bool(_ANY_TOTAL.fullmatch(label) or _STATISTIC.search(label))


def _label_column(columns: Columns, rows: Sequence[Row]) -> str:
    """The column where a summary is named, or else the first that has words."""
    place, names = columns.file.names.position, columns.in_use[: 2 * _MOST_COLUMNS]
    words = {name: [c.strip() for row in rows if (c := row[place[name]])] for name in names}
    # Labels of a block beside the table are in a column that is mostly empty.
    filled = [name for name in names if 2 * len(words[name]) > len(rows)]
    last = {name: (rows[0][place[name]] or "").strip() for name in names}
    worded = [name for name in filled if any(map(cells.is_word, words[name][:_END_ROWS]))]
    searches = (
        (name for name in filled if _HAS_TOTAL.search("\n".join(words[name]))),
        (
            name
            for name in names
            if _ANY_TOTAL.fullmatch(last[name]) and not columns.sample(name)[1:]
        ),
        (name for name in worded if _is_named(last[name]) and words[name].count(last[name]) < 3),
        # SQL's ROLLUP leaves the innermost label blank most often.
        (name for name in [*worded[::-1], *filled[:1]] if cells.is_missing(last[name])),
        worded,
    )
    return next((name for search in searches for name in search), "")


def _subtotal_word(rows: _Rows) -> str | None:
    """A word, or else the blank, that marks only rows which are the sums of the run above them."""
    for values in np.nan_to_num(rows.values).T.tolist():
        total, parts, sums = 0.0, 0, list[int]()
        for index, value in enumerate(values):
            if parts > 1 and value and abs(value - total) <= _ROUNDING * abs(value):
                total, parts, sums = 0.0, 0, [*sums, index]
            else:
                total, parts = total + value, parts + (value != 0)
        if len(sums) > 1:
            words = [set(label.split() or [""]) for label in rows.labels[: sums[-1] + 1]]
            uses = Counter(word for each in words for word in each)
            for word in sorted(set.intersection(*(words[index] for index in sums))):
                if 2 * len(sums) > uses[word] and (word.strip() or 3 * len(sums) <= len(words)):
                    return str(word)
    return None


def _has_signs(head: _Rows, tail: _Rows) -> bool:
    """Whether a long file's ends are worth a pass over it."""
    body, end = tail[:-_END_ROWS], tail[-_END_ROWS:]
    if head.named(_ANY_TOTAL).any() or any(map(_is_named, end.labels)) or not len(body.places):
        return True
    if _HAS_TOTAL.search(end.labels[-1]) or any(_stands_apart(x, body.labels) for x in end.labels):
        return True
    largest = np.nan_to_num(abs(body.values)).max(axis=0)
    large = np.nan_to_num(abs(np.vstack([end.values, head.values[:1]]))) > 5 * largest
    finer = (_step(a) < _step(b) for a, b in zip(end.values.T, body.values.T, strict=True))
    blank = np.isnan(end.values).all(axis=1).any() and not np.isnan(body.values).all(axis=1).any()
    return bool(large.any() or blank or any(finer))


def _read(
    columns: Columns, column: str, marks: dict[str, str], learnt: str | None
) -> tuple[_Rows, _Rows, _Rows]:
    """One pass, for the rows marked like totals, the first row and the last rows."""
    pattern = f"(?i){_HAS_TOTAL.pattern}|^(?:{_ANY_TOTAL.pattern})$"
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
    inside = _tallies(rows.values).cumsum(axis=0)
    ledger = np.vstack([0 * whole, rows.running - inside, whole - inside[-1]])
    at = np.arange(1, count + 1)
    # A subtotal closes its group, which may have subtotals itself, or else heads it.
    spans = [((at - depth).clip(0), at) for depth in range(1, min(count, _DEEPEST_GROUP) + 1)]
    spans += [(0 * at, 0 * at + count + 1), (at, at + 1)]
    equal, telling = np.zeros((2, count, width), bool)
    covered = np.zeros((count + 2, width), int)
    for start, end in spans:
        between = ledger[end] - ledger[start]
        close = abs(rows.values - between[:, :width]) <= _ROUNDING * abs(rows.values)
        close &= ~equal & (between[:, -1:] > 0)
        equal, telling = equal | close, telling | (close & (between[:, width:-1] > 1))
        np.add.at(covered, start, close)
        np.subtract.at(covered, end, close)
    # The column that adds up most often speaks for the row, whatever rates stand beside it.
    best = int(telling.sum(axis=0).argmax())
    left_over = (covered[:-1, best].cumsum() == 0) & (np.diff(ledger[:, -1]) > 0)
    return equal[:, best] & telling[:, best].any(), not left_over.any()


def _totals(marked: _Rows, whole: Array, learnt: str | None) -> Summaries:
    """If the plain totals add up with `Total Recall` among the rows, that one is a film."""
    plain = marked.named(_ANY_TOTAL)
    uses = Counter(marked.labels)
    alone = np.array([uses[label] == 1 for label in marked.labels], bool)
    found = Summaries(suspects=marked[marked.named(_TOTAL) & alone].by_place())
    found.recurring = marked[marked.named(_TOTAL) & ~alone].by_place()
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
        worded = all(map(_HAS_TOTAL.search, names)) and len(names) != 1
        if complete and (adds_up | footer).all() and worded and len(adds_up) < _MOST_KEPT:
            return Summaries(certain=rows.by_place())
        if len(names) == 1 and learnt != "" and uses[min(names)] > 1:
            found.recurring |= rows[~plain[chosen]].by_place()
            found.suspects |= rows[plain[chosen]].by_place()
            return found
        found.suspects |= rows.by_place()
    return found


def _step(values: Array) -> float:
    """The unit of the last decimal that these numbers use."""
    values = values[~np.isnan(values)][-1000:]
    return 10.0 ** -next((d for d in range(-6, 12) if (values.round(d) == values).all()), 12)


def _stands_apart(label: str, others: NDArray[np.object_]) -> bool:
    """Whether it is blank, or has no digit, unlike every other label."""
    others = others[-1000:]
    if not label:
        return bool((others != "").all())
    return not re.search(r"\d", label) and all(re.search(r"\d", other) for other in others)


def _label_odds(label: str, others: NDArray[np.object_]) -> float:
    """How much more often data than a summary would have this label."""
    if _stands_apart(label, others):
        return _APART
    shapes = {re.sub(r"\d+", "0", other) for other in others[-1000:]}
    return 1 / _APART if label and re.sub(r"\d+", "0", label) in shapes else 1


def _chances(value: float, body: Array, total: float) -> Iterator[float]:
    """For each statistic of `body` that the value equals, how often a further row would."""
    body = body[~np.isnan(body)]
    if len(body) < 2:
        return
    grid, step = _step(body), _step(np.append(body, value))
    centre, sd = float(np.median(body)), float(body.std(ddof=1))
    scale = max(sd, grid)
    # Student's t with 3 degrees of freedom allows for outliers.
    density = 0.37 / (1 + min(abs(value - centre) / scale, 1e50) ** 2 / 3) ** 2 / scale
    tolerance = 0.501 * _step(np.array([value])) if step < grid else 0.501 * step
    chance = 2 * tolerance * density * (0.05 if step < min(grid, 1) else 1)
    often = float((body == value).mean())
    if (
        abs(value - total) <= max(tolerance, _ROUNDING * abs(value))
        and value
        and (body != 0).sum() > 1
    ):
        outside = 0.1 if abs(value) > abs(body).max() else 1
        yield max(max(chance, 2 * abs(value - total) * density) * outside, often)
    for statistic in (body.mean(), centre, sd, body.std(), sd**2, sd / math.sqrt(len(body))):
        if abs(value - statistic) <= tolerance:
            yield max(5 * chance, often)
    if value in (body.min(), body.max(), len(body)):
        yield 1.0


def _chance(values: Array, body: Array, totals: Array) -> float | None:
    """How often an ordinary row would match these rows' statistics so well; None for no match."""
    best = [
        min(_chances(value, column, total), default=None)
        for value, column, total in zip(values.tolist(), body.T, totals, strict=False)
        if not math.isnan(value)
    ]
    if all(chance is None for chance in best):
        return None
    return math.prod(10 if chance is None else chance if chance < 0.05 else 1 for chance in best)


def _closing_block(last: _Rows, totals: Summaries) -> dict[int, str]:
    """The last rows, from the first that looks like a statistic of those above it."""
    rows = last[~np.isin(last.places, [*totals.certain, *totals.suspects, *totals.recurring])]
    size, uses = len(rows.places), Counter(rows.labels)
    has_numbers = np.asarray(~np.isnan(rows.values).all(axis=1))
    totalled = totals.certain or totals.suspects
    below = rows.places > max(totalled, default=math.inf)
    if below.any() and not has_numbers[below].any():
        totalled |= rows[below].by_place()
        return {}
    if len(totalled) == 1 and 0 < below.sum() <= min(_END_ROWS, size / 2):
        return rows[below].by_place()
    gaps = last.places[1:][np.diff(last.places) > 1].tolist()
    # Rows too far up to be kept still count in the sums.
    further_up = last.running[0, : last.values.shape[1]] - np.nan_to_num(last.values[0])
    for start in filter(has_numbers.__getitem__, range(max(2, size - _END_ROWS), size)):
        body, block = rows[:start], rows[start:][has_numbers[start:]]
        named = [uses[label] == 1 and _is_named(label) for label in block.labels]
        after_gap = gaps[:1] == [block.places[0]]
        if _are_statistics(block, body, further_up, named, after_gap):
            return rows[start:].by_place()
    return {}


def _are_statistics(
    block: _Rows, body: _Rows, further_up: Array, named: list[bool], after_gap: bool
) -> bool:
    """It takes two of the name, the place and the numbers, or numbers that are no coincidence."""
    sums = np.nansum(body.values, axis=0) + further_up
    chance = _chance(block.values[0], body.values, sums)
    if named[0] and chance is not None and chance < _APART:
        return True
    blank = not block.labels[0] and _stands_apart("", body.labels)
    if (chance is None and not named[0] and not blank) or (not named[0] and len(body.places) < 3):
        return False
    jointly = chance or 1.0
    for values, label, is_named in zip(block.values[1:], block.labels[1:], named[1:], strict=True):
        later = _chance(values, body.values, sums) or 1
        if later >= 1 and not is_named and not _stands_apart(label, body.labels):
            return False
        jointly *= min(later, 1)
    if named[0]:
        is_total = bool(_HAS_TOTAL.search(block.labels[0]))
        return chance is not None or after_gap or any(named[1:]) or is_total
    # The top rows of a longer list may end with the total of all.
    exceeds = ((block.values[0] > sums) & (body.values >= 0).all(axis=0) & (sums > 0)).any()
    jointly *= _label_odds(block.labels[0], body.labels) * (_APART if after_gap else 1)
    return bool(blank and (after_gap or exceeds)) or jointly < _COINCIDENCE


def _is_opening_sum(first: _Rows, last: _Rows) -> bool:
    """Lists sorted by size often start with as much as all the rest, so this takes more proof."""
    body = last[last.places > first.places[0]]
    sums = (last.running[-1] - first.running[0])[: body.values.shape[1]]
    values = first.values[0]
    equal = (abs(values - sums) <= _ROUNDING * abs(sums)) & (values != 0)
    if len(body.places) < 3 or not equal.any():
        return False
    chance = (_chance(values[equal], body.values[:, equal], sums[equal]) or 1) * 10 ** sum(~equal)
    odds = _label_odds(first.labels[0], body.labels)
    return bool(chance * (odds if odds < 1 else 100 * odds) < _COINCIDENCE)
