"""The rows that a fit is checked on, and their order in time."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np
import polars as pl

from bayescli.core.arrays import Array, Indices, Mask, median
from bayescli.core.checks.serial import is_sorted
from bayescli.inputs.tables import Batch, Table
from bayescli.inputs.tables.batch import joined

_CELLS, _LEAST_ROWS, _MOST_ROWS = 100_000, 2000, 20_000
_RUN = 23  # rows; a prime, so that runs fall on every phase of a cycle
_MOST_FACTORS, _LEAST_LENGTHS = 50, 5


def _is_monotone(values: Array) -> bool:
    steps = np.diff(values)
    return bool((steps >= 0).all() or (steps <= 0).all())


def _is_autocorrelated(values: Array) -> bool:
    """Whether neighbours are as much alike as sorting within small groups would make them."""
    signs = np.sign(values - median(values))
    signs -= signs.mean()
    return bool(signs[1:] @ signs[:-1] > max(0.1, len(values) ** -0.5) * (signs @ signs))


def _block_ends(table: Table, batch: Batch, response: Array) -> Mask:
    """The steps at which a column that comes in blocks changes, within the table's first batch.

    A table may be sorted by factors that the model does not name.
    """
    ends = np.zeros(batch.size - 1, bool)
    others = [name for name in table.columns if name not in batch.numbers][:_MOST_FACTORS]
    if not others:
        return ends
    start = next(table.batches(raw=others, drop_missing=False))
    is_checked = np.isin(start.rows, batch.rows).tolist()  # an array would load masked arrays
    for cells in pl.DataFrame(start.raw).filter(is_checked):
        changes = cells.ne_missing(cells.shift()).to_numpy()[1:]
        if_shuffled = 1 - np.square(cells.unique_counts().to_numpy() / len(cells)).sum()
        is_copy = np.array_equal(changes, np.diff(response[: len(cells)]) != 0)
        if 2 * changes.sum() < if_shuffled * len(changes) and not is_copy:
            ends[: len(changes)] |= changes
    return ends


class CheckedRows:
    """Keeps evenly spaced runs of neighbours from the first pass that it has `watched`.

    That is all of a short table, and of a long one the thousands of rows that a check needs.
    """

    def __init__(self) -> None:
        self._kept: list[Batch] = []
        self._is_partial = False

    def watched(self, batches: Iterable[Batch], width: int = 1) -> Iterator[Batch]:
        """The same batches. A model with a great `width`, in columns, gets fewer rows."""
        most = min(max(_CELLS // max(width, 1), _LEAST_ROWS), _MOST_ROWS)
        return iter(batches) if self._kept else self._sampled(batches, most)

    def _sampled(self, batches: Iterable[Batch], most: int) -> Iterator[Batch]:
        kept: list[tuple[Indices, Batch]] = []  # with each row's run
        stride, end = 1, 0
        for batch in batches:
            run, start, end = 1 if batch.weighted else _RUN, end, end + batch.count
            while end > most * stride:
                stride *= 2
                chosen = [(np.flatnonzero(runs % stride == 0), runs, part) for runs, part in kept]
                kept = [(runs[at], part.part(at)) for at, runs, part in chosen if len(at)]
            firsts = np.arange(start - start % (run * stride), end, run * stride)
            rows = (firsts[:, None] + np.arange(run)).ravel()
            if len(rows := rows[(rows >= start) & (rows < end)]):
                places = rows - start
                if batch.counts is not None:
                    places = batch.counts.cumsum().searchsorted(places, "right")
                kept.append((rows // run, batch.part(places)))
            yield batch
        self._kept, self._is_partial = [part for _, part in kept], stride > 1

    @cached_property
    def batch(self) -> Batch:
        """Once a pass is over. A weighted row comes as often as it was picked."""
        # A part still has its whole batch's labels, which may be a great many to put in order.
        return joined([part.without_unused_labels() for part in self._kept])

    def _times(self, table: Table) -> Array | None:
        """None, too, for a long table whose file starts in order, and so is taken to stay so."""
        if self._is_partial and ((first := table.whole.first_times) is None or _is_monotone(first)):
            return None
        return table.times(self.batch.rows, strict=False)

    def _is_sorted_by(self, table: Table, response: Array, numbers: Iterable[Array]) -> bool:
        """A series that only grows is not: its rows are in the order of one of the `numbers`."""
        breaks = np.zeros(len(response) - 1, bool)
        for labels in self.batch.labels.values():
            breaks |= np.diff(labels.codes) != 0
        if not is_sorted(response, breaks) and _is_autocorrelated(response):
            breaks |= _block_ends(table, self.batch, response)
        return is_sorted(response, breaks) and not any(
            2 * np.count_nonzero(np.diff(x)) > len(x) and is_sorted(x, breaks) for x in numbers
        )

    def _is_expanded(self) -> bool:
        """Whether it is a table of counts written out, in which most rows repeat the one before.

        Those of a lone column of yes and no always do, so there its streaks must be few or alike.
        """
        columns = [*self.batch.numbers.values(), *(c.codes for c in self.batch.labels.values())]
        if len(columns) == 1 and np.isin(columns[0], (0, 1)).all():
            starts = np.flatnonzero(np.diff(columns[0]))
            is_whole = np.diff(starts // (_RUN if self._is_partial else len(columns[0]))) == 0
            return len(np.unique(np.diff(starts)[is_whole])) < _LEAST_LENGTHS
        return bool(np.all([column[1:] == column[:-1] for column in columns], axis=0).mean() > 0.45)

    def orders(
        self, table: Table, response: Array, numbers: Iterable[Array] = ()
    ) -> list[Indices | None]:
        """In which rows could follow their neighbours: that of time, or None for the file's.

        Counted rows have no order, and nor have rows that are sorted by the response, perhaps
        within labels. Where times tie, as in a panel, the file's order may tell more.
        """
        if table.weight is not None or len(response) < 3:
            return []
        times = self._times(table)
        tied = times is None or len(np.unique(times)) < len(times)
        if tied and self._is_sorted_by(table, response, numbers):
            return []
        if times is None or _is_monotone(times):
            return [] if table.time_column() is None and self._is_expanded() else [None]
        return [np.argsort(times, kind="stable"), *([None] if tied else [])]
