"""A table split by the labels of columns, in time and memory that do not grow with their number.

Neighbouring groups share a bucket of about one batch. The first group to ask for some columns has
them partitioned into the buckets, in a temporary file, and each bucket is then loaded and sorted
once.
"""

import io
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import IO

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bayescli.inputs.tables import source
from bayescli.inputs.tables.batch import Batch
from bayescli.inputs.tables.columns import Columns
from bayescli.inputs.tables.labels import Labels, read_labels
from bayescli.inputs.tables.records import size_of
from bayescli.inputs.tables.source import Chunk, RowSource, Wanted
from bayescli.inputs.tables.spool import append, read_at

# A group's label in each of the columns.
Key = tuple[str, ...]


def _combinations(labels: Sequence[Labels]) -> tuple[list[Key], NDArray[np.intp]]:
    """The keys that occur, and each row's place among them. A missing label is blank."""
    keys: list[Key] = [(value,) for value in ("", *labels[0].values)]
    codes = labels[0].codes + 1
    for each in labels[1:]:
        values = ["", *each.values]
        pairs, codes = np.unique(codes * len(values) + each.codes + 1, return_inverse=True)
        keys = [(*keys[pair // len(values)], values[pair % len(values)]) for pair in pairs.tolist()]
    return keys, codes


def count_keys(batches: Iterable[Batch]) -> Counter[Key]:
    """The number of rows with each combination of the batches' labels."""
    counts: Counter[Key] = Counter()
    for batch in batches:
        keys, codes = _combinations(list(batch.labels.values()))
        counts.update(dict(zip(keys, np.bincount(codes).tolist(), strict=False)))
    return +counts


class _Buckets:
    """Some columns of all the groups. The frames end with each row's number, place and group."""

    def __init__(self, names: Sequence[str], file: IO[bytes]) -> None:
        self._names, self._file = names, file
        self._pieces: dict[int, list[tuple[int, int]]] = defaultdict(list)
        self._loaded: dict[int, Chunk] = {}

    def put(self, bucket: int, frame: pl.DataFrame) -> None:
        buffer = io.BytesIO()
        frame.write_ipc_stream(buffer, compression="lz4")
        self._pieces[bucket].append((size_of(self._file), buffer.tell()))
        append(self._file, buffer.getvalue())

    def _frames(self, bucket: int) -> Iterator[pl.DataFrame]:
        for offset, size in self._pieces[bucket]:
            yield pl.read_ipc_stream(read_at(self._file, offset, size))

    def _chunk(self, frame: pl.DataFrame) -> Chunk:
        cells = dict(zip(self._names, frame, strict=False))
        return Chunk(cells, frame["row"].to_numpy(), frame["place"].to_numpy())

    def streamed(self, bucket: int) -> Iterator[Chunk]:
        return map(self._chunk, self._frames(bucket))

    def loaded(self, bucket: int) -> Chunk:
        if bucket not in self._loaded:
            # A column of numbers turns to text from the first block that has a word in it.
            frame = pl.concat(self._frames(bucket), how="vertical_relaxed")
            self._loaded = {bucket: self._chunk(frame.sort("group", maintain_order=True).rechunk())}
        return self._loaded[bucket]


class Split:
    """The rows of the groups in `counts`, kept at the end of a temporary `file`."""

    def __init__(
        self,
        rows: RowSource,
        columns: Columns,
        by: Sequence[str],
        counts: dict[Key, int],
        file: IO[bytes],
    ) -> None:
        self._rows, self._columns, self._by, self._file = rows, columns, by, file
        self._number = {key: number for number, key in enumerate(counts)}
        self._starts = [0, *accumulate(counts.values())]
        room = max(1, source.BATCH_CELLS // (len(columns.file.names.columns) + 3))
        self._firsts = [*_first_groups(counts.values(), room), len(counts)]
        self._bucket_of = np.repeat(np.arange(len(self._firsts) - 1), np.diff(self._firsts))
        self._partitions: dict[tuple[object, ...], _Buckets] = {}

    def _partition(self, wanted: Wanted) -> _Buckets:
        buckets = _Buckets(list(wanted), self._file)
        for chunk in self._rows.chunks({**wanted, **dict.fromkeys(self._by, pl.String)}):
            labels = [read_labels(self._columns, name, chunk.cells[name]) for name in self._by]
            keys, codes = _combinations(labels)
            groups = np.array([self._number.get(key, -1) for key in keys])[codes]
            cells = {str(place): chunk.cells[name] for place, name in enumerate(wanted)}
            indices = {"row": chunk.rows, "place": chunk.places, "group": groups}
            frame = pl.DataFrame(cells | indices | {"bucket": self._bucket_of[groups]})
            for piece in frame.filter(pl.Series(groups >= 0)).partition_by("bucket"):
                buckets.put(piece["bucket"][0], piece)
        return buckets

    def chunks(self, first: int, last: int, wanted: Wanted) -> Iterator[Chunk]:
        """One pass over the groups from `first` to `last`."""
        request = tuple(wanted.items())
        if request not in self._partitions:
            self._partitions[request] = self._partition(wanted)
        buckets, starts = self._partitions[request], self._starts
        for bucket in range(self._bucket_of[first], self._bucket_of[last] + 1):
            low, high = self._firsts[bucket : bucket + 2]
            if first <= low and high <= last + 1:
                yield from buckets.streamed(bucket)
            else:
                start, stop = starts[max(first, low)], starts[last + 1]
                yield buckets.loaded(bucket).sliced(start - starts[low], stop - starts[low])


@dataclass(frozen=True)
class Groups:
    """The rows of consecutive groups of a split, from `first` to `last`."""

    split: Split
    first: int
    last: int

    def chunks(self, wanted: Wanted) -> Iterator[Chunk]:
        """One pass over the rows."""
        return self.split.chunks(self.first, self.last, wanted)


def _first_groups(counts: Iterable[int], room: int) -> Iterator[int]:
    """The first group in each bucket. A group too large for one has a bucket to itself."""
    free = 0
    for group, count in enumerate(counts):
        if count > free:
            yield group
            free = room
        free -= count
