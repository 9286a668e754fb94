"""A table split by the labels of columns, in time and memory that do not grow with their number.

Neighbouring groups share a bucket of about one batch. The first group to ask for some columns has
them partitioned into the buckets, in a temporary file, and each bucket is then loaded and sorted
once.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import IO

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bayescli.inputs.tables import source
from bayescli.inputs.tables.batch import Batch
from bayescli.inputs.tables.columns import Columns
from bayescli.inputs.tables.labels import Labels, read_labels
from bayescli.inputs.tables.source import Chunk, RowSource, Wanted
from bayescli.inputs.tables.spool import append, read_at, size_of

# A group's label in each of the columns.
Key = tuple[str, ...]
_Pieces = dict[int, list[tuple[int, int]]]  # offsets and sizes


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
        # For each choice of columns: where its buckets' pieces are, and the bucket last loaded.
        self._pieces: dict[object, _Pieces] = {}
        self._loaded: dict[object, dict[int, Chunk]] = defaultdict(dict)

    def _partition(self, wanted: Wanted) -> _Pieces:
        """Each piece is a frame of these columns, then of each row's number, place and group."""
        pieces: _Pieces = defaultdict(list)
        for chunk in self._rows({**wanted, **dict.fromkeys(self._by, pl.String)}):
            labels = [read_labels(self._columns, name, chunk.cells[name]) for name in self._by]
            keys, codes = _combinations(labels)
            groups = np.array([self._number.get(key, -1) for key in keys])[codes]
            cells = {str(place): chunk.cells[name] for place, name in enumerate(wanted)}
            indices = {"row": chunk.rows, "place": chunk.places, "group": groups}
            frame = pl.DataFrame(cells | indices | {"bucket": self._bucket_of[groups]})
            for piece in frame.filter(pl.Series(groups >= 0)).partition_by("bucket"):
                data = piece.write_ipc_stream(None, compression="lz4").getvalue()
                pieces[piece["bucket"][0]].append((size_of(self._file), len(data)))
                append(self._file, data)
        return pieces

    def chunks(self, first: int, last: int, wanted: Wanted) -> Iterator[Chunk]:
        """One pass over the groups from `first` to `last`."""
        request, starts = tuple(wanted.items()), self._starts
        if request not in self._pieces:
            self._pieces[request] = self._partition(wanted)
        for bucket in range(self._bucket_of[first], self._bucket_of[last] + 1):
            low, high = self._firsts[bucket : bucket + 2]
            pieces = self._pieces[request][bucket]
            frames = (pl.read_ipc_stream(read_at(self._file, *piece)) for piece in pieces)
            if first <= low and high <= last + 1:
                yield from (_chunk(frame, wanted) for frame in frames)
                continue
            if bucket not in self._loaded[request]:
                # A column of numbers turns to text from the first block that has a word in it.
                frame = pl.concat(frames, how="vertical_relaxed").sort("group", maintain_order=True)
                self._loaded[request] = {bucket: _chunk(frame.rechunk(), wanted)}
            start, stop = starts[max(first, low)], starts[last + 1]
            yield self._loaded[request][bucket].sliced(start - starts[low], stop - starts[low])


def _chunk(frame: pl.DataFrame, names: Iterable[str]) -> Chunk:
    cells = dict(zip(names, frame, strict=False))
    return Chunk(cells, frame["row"].to_numpy(), frame["place"].to_numpy())


def _first_groups(counts: Iterable[int], room: int) -> Iterator[int]:
    """The first group in each bucket. A group too large for one has a bucket to itself."""
    free = 0
    for group, count in enumerate(counts):
        if count > free:
            yield group
            free = room
        free -= count
