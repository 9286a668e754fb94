"""Array types shared by the core."""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]


def floats(values: ArrayLike) -> Array:
    """Return `values` as a float64 array, without a copy where it already is one."""
    return np.asarray(values, dtype=np.float64)


def _surely_below(values: Array, size: float) -> bool:
    """If true, none is NaN or as large as `size`. One product is quicker than any search."""
    flat = values.ravel("K")
    return bool(np.vdot(flat, flat) < size * size / 2)
