"""What every check returns, and the algebra that they share."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, Indices, floats

# A variance that is too small by less than this still gives a 95% interval that covers 92%.
MATERIAL_INFLATION = 1.25
DECISIVE = 0.001  # the chance of such evidence under a true model, for a check that stops a gate
MOST_COLUMNS = 200  # of a model whose residuals are checked; more would outlast the fit
_LEAST_SPARE_ROWS = 6


class Misfit(NamedTuple):
    """A departure that is beyond chance, and large enough to change an answer.

    `size` is in the check's own terms, and `column` is the one most to blame, if any is.
    """

    size: float
    column: int | None = None


def orthonormal(matrix: Array, least: float = 1e-11) -> Array:
    """A basis of the columns' span. Columns that nearly repeat others add nothing to it."""
    products = matrix.T @ matrix
    lengths = np.sqrt(products.diagonal())
    lengths = np.where(lengths > 0, lengths, 1)
    values, vectors = np.linalg.eigh(products / lengths / lengths[:, None])
    kept = values > least
    return floats(matrix @ (vectors[:, kept] / np.sqrt(values[kept]) / lengths[:, None]))


def less_projection(values: Array, basis: Array) -> Array:
    """What an orthonormal basis leaves unexplained."""
    return floats(values - basis @ (basis.T @ values))


def winsorised(residuals: Array) -> Array:
    """Drawn in to about three sds, as the bulk of them measures that."""
    sizes, place = abs(residuals), int(0.9 * (len(residuals) - 1))
    limit = 1.8 * np.partition(sizes, place)[place]
    return floats(residuals.clip(-limit, limit)) if limit > 1e-6 * sizes.max() else residuals


def f_chance(explained: float, total: float, added: int, spare: int) -> float:
    """Of `added` columns explaining so much of a `total` square that has `spare` dimensions."""
    if not (0 < added < spare and total > 0):
        return 1.0
    return float(special.betainc((spare - added) / 2, added / 2, max(1 - explained / total, 0)))


@dataclass(frozen=True, eq=False)
class Projection:
    """Least squares of a `response` on a `matrix`, whose orthonormal `basis` spans it.

    For another family the response is each row's standardised score, and the rows of the matrix
    are multiplied by the `roots` of their weights, which makes every test here a score test.
    """

    matrix: Array
    response: Array
    basis: Array
    roots: Array | None = None

    @classmethod
    def of(cls, matrix: Array, response: Array, roots: Array | None = None) -> "Projection":
        """From a matrix whose rows are not yet weighted."""
        weighted = matrix if roots is None else matrix * roots[:, None]
        basis = orthonormal(weighted, 1e-8)
        if basis.shape != weighted.shape:  # squaring may have lost a direction that the fit has
            lengths = np.linalg.norm(weighted, axis=0)
            basis, values, _ = np.linalg.svd(weighted / np.where(lengths > 0, lengths, 1), False)
            basis = basis[:, values > 1e-13]
        return cls(weighted, response, basis, roots)

    @classmethod
    def about_mean(cls, response: Array, columns: Array | None = None) -> "Projection":
        """On a constant and any `columns`, moved near zero so that an offset costs no digits."""
        centred = [] if columns is None else [columns - columns.mean(axis=0)]
        return cls.of(np.column_stack([np.ones(len(response)), *centred]), response - response[0])

    @cached_property
    def residuals(self) -> Array:
        """What the matrix leaves of the response. The second projection removes rounding."""
        return less_projection(less_projection(self.response, self.basis), self.basis)

    @cached_property
    def square(self) -> float:
        """The residuals' sum of squares."""
        return float(self.residuals @ self.residuals)

    @cached_property
    def leverages(self) -> Array:
        """The share of each row's fit that is its own, kept just under 1."""
        return floats(np.minimum(np.vecdot(self.basis, self.basis), 1 - 1e-9))

    @property
    def residual_df(self) -> int:
        """The residuals' degrees of freedom."""
        return len(self.basis) - len(self.basis.T)

    @cached_property
    def is_checkable(self) -> bool:
        """Whether there are enough residuals, and more in them than rounding."""
        if self.residual_df < _LEAST_SPARE_ROWS:
            return False
        return bool(self.square > 1e-20 * (self.response @ self.response))

    def take(self, order: Indices | None) -> "Projection":
        """The same rows in another order, or with None in their own."""
        if order is None:
            return self
        roots = None if self.roots is None else self.roots[order]
        return Projection(self.matrix[order], self.response[order], self.basis[order], roots)

    def weighted(self, columns: Array) -> Array:
        """Further columns, on the scale of the matrix."""
        return columns if self.roots is None else columns * self.roots[:, None]

    def including(self, columns: Array) -> "Projection":
        """With further columns, whose rows are not yet weighted."""
        weighted = self.weighted(columns)
        matrix, basis = np.hstack([self.matrix, weighted]), np.hstack([self.basis, weighted])
        return Projection(matrix, self.response, orthonormal(basis, 1e-9), self.roots)
