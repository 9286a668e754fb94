"""Which columns repeat others, so that no model can hold them all."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.linear import Summary
from bayescli.core.linear.summary import NOISE, lengths

_LEAST_PIVOT = 1e-11  # as a share of its column's length


def square_triangle(matrix: Array) -> Array:
    """R of the QR factorisation, with rows of zeros if the matrix is wide."""
    triangle = floats(np.linalg.qr(matrix, mode="r"))
    return floats(np.pad(triangle, ((0, matrix.shape[1] - len(triangle)), (0, 0))))


@dataclass(frozen=True)
class Collinearity:
    """The triangular `factor` of the centred slope columns and y, and its collinear `groups`.

    A column that is a combination of others to within rounding has been made exactly so, so that
    any subset is judged alike in any order. Groups list places among the slopes.
    """

    factor: Array
    groups: list[list[int]]

    @classmethod
    def of(cls, summary: Summary) -> "Collinearity":
        """From the summary of the model with every term."""
        columns = summary.centred.copy()
        rounding_error = (
            NOISE * lengths(summary.factor[:, :-1]) + np.sqrt(summary.n) * summary.basis.rounding
        )
        rounding_error, width = rounding_error[summary.slopes], columns.shape[1] - 1
        basis, inverse = np.zeros((len(columns), 0)), np.zeros((width, 0))
        groups = []
        for place, rest in enumerate(columns.T[:-1].copy()):
            along = np.zeros(basis.shape[1])
            for _ in range(2):  # once leaves rounding errors along the basis
                step = rest @ basis
                along, rest = along + step, rest - basis @ step
            weights, length = inverse @ along, float(lengths(rest))
            if length > rounding_error[place] + rounding_error @ abs(weights):
                weights[place] = -1
                basis = np.column_stack([basis, rest / length])
                inverse = np.column_stack([inverse, -weights / length])
            else:
                shares = abs(weights) * lengths(columns[:, :-1])
                weights[shares <= 1e3 * (rounding_error[place] + length)] = 0
                columns[:, place] = columns[:, :-1] @ weights
                groups.append([*np.flatnonzero(weights).tolist(), place])
        return cls(square_triangle(columns), groups)

    @cached_property
    def least_pivots(self) -> Array:
        """A slope column whose pivot is no larger is a combination of those before it."""
        return _LEAST_PIVOT * lengths(self.factor[:, :-1])

    @property
    def correlations(self) -> Array:
        """Between the slope columns."""
        sizes = lengths(self.factor[:, :-1])
        units = self.factor[:, :-1] / np.where(sizes > 0, sizes, 1)
        return floats(units.T @ units)

    def allows(self, slopes: Indices) -> bool:
        """Whether these slope columns are linearly independent."""
        if not self.groups or not len(slopes):
            return True
        pivots = square_triangle(self.factor[:, slopes]).diagonal()
        return bool((abs(pivots) > self.least_pivots[slopes]).all())
