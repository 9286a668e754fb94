"""Sums over an experiment's rows for each period or stratum and each arm, in flat memory."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayescli.core.arrays import Array, Indices, Mask, floats

MOST_PERIODS = 512
_FINEST = 2.0**-20  # of a day, under a tenth of a second
_MOST_COUNTED = 2**20  # a wider range of keys is sorted instead


@dataclass(frozen=True)
class Cells:
    """Each layer has a row for each period or stratum, in order, and a column for each arm.

    `keys` holds the least key that falls in each row.
    """

    keys: Array
    layers: Array

    @property
    def rows(self) -> Array:
        """How many of the table's rows each cell holds."""
        return floats(self.layers[0])

    def places(self, keys: Array) -> Indices:
        """The row that each key falls in."""
        return np.searchsorted(self.keys, keys, side="right") - 1

    def merged(self, amounts: Array, least: float) -> "Cells":
        """Neighbouring rows joined until they hold about `least` of the `amounts`."""
        before = np.cumsum(amounts) - amounts
        starts = np.unique(before // least, return_index=True)[1]
        return Cells(self.keys[starts], np.add.reduceat(self.layers, starts, axis=1))


def shared_rows(sizes: Array) -> Mask:
    """Which periods or strata hold every arm."""
    return np.asarray((sizes > 0).all(axis=1))


def _distinct(keys: Array) -> tuple[Array, Indices]:
    """The distinct whole parts of the keys, and each key's place among them."""
    low, high = np.floor([keys.min(), keys.max()])
    if high - low > _MOST_COUNTED:
        return np.unique(np.floor(keys), return_inverse=True)
    offsets = np.subtract(keys, low, out=np.empty(len(keys), np.intp), casting="unsafe")
    occupied = np.bincount(offsets) > 0
    places = offsets if occupied.all() else (np.cumsum(occupied) - 1).take(offsets)
    return low + np.flatnonzero(occupied), places


class CellTally:
    """Adds up columns by key and arm. Past `most` keys, neighbouring ones share a period."""

    def __init__(self, most: float = MOST_PERIODS) -> None:
        self._most, self._width = most, 0.0
        self._bins = np.empty(0)
        self._arms: dict[str, int] = {}
        self._layers = np.empty((0, 0, 0))

    def add(
        self,
        keys: Array,
        codes: Indices | int,
        arms: Sequence[str],
        columns: Sequence[Array] = (),
        weights: Array | None = None,
    ) -> Array:
        """Take more rows, of which row i is in `arms[codes[i]]`; and give their sums by arm."""
        if not self._width:
            self._width = 1.0 if (keys == np.floor(keys)).all() else _FINEST
        summed = [weights, *(columns if weights is None else (weights * c for c in columns))]
        if isinstance(codes, int) and (starts := self._runs(keys)) is not None:
            rows = np.diff(starts, append=len(keys))
            summed = [rows if each is None else np.add.reduceat(each, starts) for each in summed]
            keys = keys[starts]
        distinct, cells = _distinct(keys if self._width == 1 else keys / self._width)
        bins, joined = np.union1d(self._bins, distinct), 1
        while len(bins) > self._most:
            bins, joined = np.floor(bins / 2), 2 * joined
            bins = bins[np.append(True, bins[1:] > bins[:-1])]
        old, self._width = self._bins // joined, joined * self._width
        places = [self._arms.setdefault(arm, len(self._arms)) for arm in arms]
        layers = np.zeros((len(columns) + 1, len(bins), len(self._arms)))
        if len(old):
            known = layers[:, :, : self._layers.shape[2]]
            np.add.at(known.swapaxes(0, 1), np.searchsorted(bins, old), self._layers.swapaxes(0, 1))
        cells = (np.searchsorted(bins, distinct // joined) * len(arms)).take(cells)
        cells += codes
        sums = floats([np.bincount(cells, column, len(bins) * len(arms)) for column in summed])
        sums = sums.reshape(len(summed), len(bins), len(arms))
        layers[:, :, places] += sums
        self._bins, self._layers = bins, layers
        return floats(sums.sum(axis=1))

    def _runs(self, keys: Array) -> Indices | None:
        """Where each period starts, if the keys are in order: runs add up quicker than bins."""
        first, last = np.floor(keys[[0, -1]] / self._width)
        if not (0 <= last - first < len(keys) and (keys[1:] >= keys[:-1]).all()):
            return None
        return np.unique(np.searchsorted(keys, np.arange(first, last + 1) * self._width))

    def cells(self, arms: Sequence[str]) -> Cells | None:
        """The number of rows, and then the sum of each column; None if an arm never came."""
        if not all(arm in self._arms for arm in arms):
            return None
        layers = self._layers[:, :, [self._arms[arm] for arm in arms]]
        used = layers[0].any(axis=1)
        return Cells(self._bins[used] * self._width, layers[:, used])
