"""Array types shared by the core."""

from collections.abc import Mapping
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]
LARGEST_COUNT = 1e15  # a float holds every whole number up to here
_Key = TypeVar("_Key")


def floats(values: ArrayLike) -> Array:
    """Return `values` as a float64 array, without a copy where it already is one."""
    return np.asarray(values, dtype=np.float64)


def are_counts(values: Array) -> Mask:
    """Which values are whole numbers from 0 to the limit."""
    return np.asarray((values >= 0) & (values <= LARGEST_COUNT) & (values == np.floor(values)))


def even_sample(counts: Array, most: int) -> Indices:
    """Each row as often as it counts; or past `most`, one from each equal stretch of those.

    The place within a stretch is random, since rows often alternate between arms.
    """
    total = counts.sum()
    size = int(min(total, most))
    places = (np.arange(size) + np.random.default_rng(0).random(size)) * (total / size)
    return np.asarray(np.searchsorted(counts.cumsum()[:-1], places, "right"))


def evenly_spaced(count: int, most: int) -> Indices:
    """At most so many of the places 0 to `count` - 1, with the first and the last among them."""
    return np.linspace(0, count - 1, min(count, most)).astype(np.intp)


def median(values: Array) -> float:
    """Of values with no NaN. NumPy's own imports its masked arrays, 2% of a short command."""
    return float(np.sort(values)[[(len(values) - 1) // 2, len(values) // 2]].sum() / 2)


def _surely_below(values: Array, size: float) -> bool:
    """If true, none is NaN or as large as `size`. One product is quicker than any search."""
    flat = values.ravel("K")
    return bool(np.vdot(flat, flat) < size * size / 2)


def _gaps(columns: Mapping[_Key, Array]) -> dict[_Key, Mask]:
    """Where each column is NaN. Those that plainly have no gap are left out."""
    return {key: np.isnan(v) for key, v in columns.items() if not _surely_below(v, np.inf)}
