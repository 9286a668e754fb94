"""The rows that a fit is checked on, and their order in time."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from bayescli.core.arrays import Array, Indices
from bayescli.core.checks.row_sample import MOST_ROWS, RUN, RowSample
from bayescli.core.checks.serial import is_sorted
from bayescli.inputs.tables import Batch, Table
from bayescli.inputs.tables.batch import joined

_CELLS, _LEAST_ROWS = 100_000, 2000
_FIRST_ROWS = 50  # of a long table: if their times are in order, so is the file taken to be


def _is_monotone(values: Array) -> bool:
    steps = np.diff(values)
    return bool((steps >= 0).all() or (steps <= 0).all())


class CheckedRows:
    """Keeps an even sample of the first pass that it has `watched`, to save a further one."""

    def __init__(self) -> None:
        self._sample: RowSample[Batch] | None = None

    def watched(self, batches: Iterable[Batch], width: int = 1) -> Iterator[Batch]:
        """The same batches. A model with a great `width`, in columns, gets fewer rows."""
        most, sample = min(max(_CELLS // max(width, 1), _LEAST_ROWS), MOST_ROWS), None
        for batch in batches:
            if self._sample is None:
                sample = sample or RowSample(Batch.part, most, 1 if batch.weighted else RUN)
                sample.add(batch, int(batch.count), batch.weights if batch.weighted else None)
            yield batch
        self._sample = self._sample or sample

    @cached_property
    def batch(self) -> Batch:
        """Once a pass is over. A weighted row comes as often as it was picked."""
        assert self._sample is not None
        return joined(self._sample.pieces)

    def _times(self, table: Table) -> Array | None:
        rows = self.batch.rows
        if self._sample is not None and len(rows) < self._sample.n:
            first = table.times(rows[: len(rows) // _FIRST_ROWS], strict=False)
            if first is None or _is_monotone(first):
                return None
        return table.times(rows, strict=False)

    def _is_sorted_by(self, response: Array, numbers: Iterable[Array]) -> bool:
        """A series that only grows is not: its rows are in the order of one of the `numbers`."""
        breaks = np.zeros(len(response) - 1, bool)
        for labels in self.batch.labels.values():
            breaks |= np.diff(labels.codes) != 0
        return is_sorted(response, breaks) and not any(
            2 * np.count_nonzero(np.diff(x)) > len(x) and is_sorted(x, breaks) for x in numbers
        )

    def _is_expanded(self) -> bool:
        """Whether it is a table of counts written out, in which most rows repeat the one before."""
        columns = [*self.batch.numbers.values(), *(own.codes for own in self.batch.labels.values())]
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
        if tied and self._is_sorted_by(response, numbers):
            return []
        if times is None or _is_monotone(times):
            return [] if table.time_column() is None and self._is_expanded() else [None]
        return [np.argsort(times, kind="stable"), *([None] if tied else [])]
