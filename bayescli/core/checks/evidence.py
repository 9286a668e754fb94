"""What every check returns, and the algebra that they share."""

from typing import NamedTuple

import numpy as np

from bayescli.core.arrays import Array, floats

# A variance that is too small by less than this still gives a 95% interval that covers 92%.
MATERIAL_INFLATION = 1.25


class Misfit(NamedTuple):
    """A departure that is beyond chance, and large enough to change an answer.

    `size` is in the check's own terms, and `column` is the one most to blame, if any is.
    """

    size: float
    column: int | None = None


def orthonormal(matrix: Array) -> Array:
    """A basis of the columns' span. Columns that nearly repeat others add nothing to it."""
    products = matrix.T @ matrix
    lengths = np.sqrt(np.diag(products))
    lengths = np.where(lengths > 0, lengths, 1)
    values, vectors = np.linalg.eigh(products / lengths / lengths[:, None])
    kept = values > 1e-11
    return floats(matrix @ (vectors[:, kept] / np.sqrt(values[kept]) / lengths[:, None]))


def less_projection(values: Array, basis: Array) -> Array:
    """What an orthonormal basis leaves unexplained."""
    return floats(values - basis @ (basis.T @ values))


def winsorised(residuals: Array) -> Array:
    """Drawn in to about three sds, as the bulk of them measures that."""
    sizes, place = abs(residuals), int(0.9 * (len(residuals) - 1))
    limit = 1.8 * np.partition(sizes, place)[place]
    return floats(residuals.clip(-limit, limit)) if limit > 1e-6 * sizes.max() else residuals
