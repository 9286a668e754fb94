"""A table split by the labels of a column, in time and memory that do not grow with their number.

Neighbouring groups share a shelf of about one batch. One pass deals the rows onto the shelves,
in a temporary file, and each shelf is then loaded and sorted once.
"""

import io
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from bayescli.inputs.tables import source
from bayescli.inputs.tables.batch import Batch
from bayescli.inputs.tables.columns import Columns
from bayescli.inputs.tables.labels import in_order, read_labels
from bayescli.inputs.tables.records import size_of
from bayescli.inputs.tables.source import Chunk, Source, Wanted
from bayescli.inputs.tables.spool import append, read_at, temporary


@dataclass(frozen=True)
class _Group:
    """The rows of one group. The frames name their columns by position."""

    frames: Callable[[], Iterable[pl.DataFrame]]
    position: dict[str, int]

    def chunks(self, wanted: Wanted) -> Iterator[Chunk]:
        for frame in self.frames():
            cells = {name: frame.to_series(self.position[name]) for name in wanted}
            yield Chunk(cells, frame["row"].to_numpy(), frame["place"].to_numpy())


class _Shelves:
    """Frames kept in a temporary file."""

    def __init__(self, stack: ExitStack) -> None:
        self._file = temporary(stack)
        self._pieces: dict[int, list[tuple[int, int]]] = defaultdict(list)

    def put(self, shelf: int, frame: pl.DataFrame) -> None:
        buffer = io.BytesIO()
        frame.write_ipc_stream(buffer, compression="lz4")
        self._pieces[shelf].append((size_of(self._file), buffer.tell()))
        append(self._file, buffer.getvalue())

    def frames(self, shelf: int) -> Iterator[pl.DataFrame]:
        for offset, size in self._pieces[shelf]:
            yield pl.read_ipc_stream(read_at(self._file, offset, size))


def count_labels(batches: Iterable[Batch], column: str) -> dict[str, int]:
    """The number of rows with each label, in sorted order."""
    counts: Counter[str] = Counter()
    for batch in batches:
        labels = batch.labels[column]
        counts.update(dict(zip(labels.values, np.bincount(labels.codes).tolist(), strict=True)))
    return {label: counts[label] for label in in_order(counts)}


def split_rows(
    rows: Source, columns: Columns, column: str, counts: dict[str, int], stack: ExitStack
) -> Iterator[tuple[str, Source]]:
    """Each label of `counts` with its rows, which can be read for as long as `stack` is open."""
    position = columns.file.names.position
    plan = _plan(counts, max(1, source.BATCH_CELLS // (len(position) + 3)))
    shelf_of = np.repeat(np.arange(len(plan)), [len(labels) for labels in plan])
    shelves = _Shelves(stack)
    for chunk in rows.chunks(dict.fromkeys(position, pl.String)):
        codes = read_labels(columns, column, chunk.cells[column]).recode(list(counts))
        cells = {str(place): chunk.cells[name] for name, place in position.items()}
        keys = {"row": chunk.rows, "place": chunk.places, "group": codes, "shelf": shelf_of[codes]}
        frame = pl.DataFrame(cells | keys).filter(pl.Series(codes >= 0))
        for piece in frame.partition_by("shelf"):
            shelves.put(piece["shelf"][0], piece)
    for shelf, labels in enumerate(plan):
        if len(labels) == 1:
            yield labels[0], _Group(partial(shelves.frames, shelf), position)
            continue
        frame = pl.concat(shelves.frames(shelf)).sort("group", maintain_order=True).rechunk()
        start = 0
        for label in labels:
            yield label, _Group([frame.slice(start, counts[label])].copy, position)
            start += counts[label]


def _plan(counts: dict[str, int], room: int) -> list[list[str]]:
    """The labels on each shelf. A group too large for one has a shelf to itself."""
    plan: list[list[str]] = []
    free = 0
    for label, count in counts.items():
        if count > free:
            plan.append([])
            free = room
        plan[-1].append(label)
        free -= count
    return plan
