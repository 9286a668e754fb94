"""Which columns of a matrix are not combinations of earlier ones."""

import numpy as np

from bayescli.core.arrays import Array

_DEPENDENT = 1e-9  # the share of a column that the earlier ones may leave unexplained


def independent_columns(matrix: Array) -> list[int]:
    """By Gram and Schmidt's method, since a pivoted QR would not keep the earliest."""
    basis, kept = np.zeros((min(matrix.shape), len(matrix))), list[int]()
    for place, column in enumerate(matrix.T):
        rest, known = column, basis[: len(kept)]
        for _ in range(2):  # once leaves rounding errors along the basis
            rest = rest - (known @ rest) @ known
        if (length := np.linalg.norm(rest)) > _DEPENDENT * np.linalg.norm(column):
            basis[len(kept)] = rest / length
            kept.append(place)
    return kept
