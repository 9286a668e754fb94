"""Square maps between bases. They are nearly diagonal, so large ones are held sparse."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from bayescli.core.arrays import Array, Indices, floats

Map: TypeAlias = Any  # a NumPy array or a SciPy sparse array, which share `@` and slicing

MOST_DENSE = 1000  # columns; below this, importing scipy.sparse takes longer than it saves


def of_entries(
    width: int,
    rows: Sequence[int] | Indices,
    columns: Sequence[int] | Indices,
    values: Sequence[float] | Array,
) -> Map:
    """The map with these entries, each given once, and zeros elsewhere."""
    if width > MOST_DENSE:
        from scipy.sparse import csr_array

        return csr_array((values, (rows, columns)), shape=(width, width))
    matrix = np.zeros((width, width))
    matrix[rows, columns] = values
    return matrix


def diagonal(values: Array) -> Map:
    """The map that multiplies each coordinate by its value."""
    return of_entries(len(values), np.arange(len(values)), np.arange(len(values)), values)


def dense(mapping: Map) -> Array:
    """The map as a NumPy array."""
    return floats(mapping.toarray() if hasattr(mapping, "toarray") else mapping)


def with_zero_row(mapping: Map) -> Map:
    """With a first row of zeros."""
    if isinstance(mapping, np.ndarray):
        return np.pad(mapping, ((1, 0), (0, 0)))
    from scipy.sparse import csr_array, vstack

    return vstack([csr_array((1, mapping.shape[1])), mapping], format="csr")


def rank_one_downdate(mapping: Map, row: Array) -> Map:
    """The map less the outer product of its first column and `row`."""
    if isinstance(mapping, np.ndarray):
        return mapping - np.outer(mapping[:, 0], row)
    from scipy.sparse import csr_array

    return mapping - mapping[:, [0]] @ csr_array(row[None])
