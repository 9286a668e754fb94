"""The Cholesky factor of a precision with one large sparse part, for all chains at once.

The effects of the largest term come first. They are block diagonal or banded, and so cheap to
eliminate. Only the small dense rest is factored whole.
"""

from dataclasses import dataclass

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.core.models.precision import Pivots

_HUGE = 1e300
_NARROW = 24  # columns, up to which one call for all the chains beats one for each


@dataclass
class BlockCholesky:
    """U = [[pivots, couplings'], [0, dense]], where U'U is the precision.

    `couplings` is (chains, dense, columns, levels). `inverse` is that of `dense`, or empty
    where that is too wide to repay it.
    """

    pivots: Pivots
    couplings: Array
    dense: Array
    inverse: Array

    def log_determinant(self, shares: Array) -> Array:
        """Of U, with each level counted `shares` times."""
        dense = np.log(np.diagonal(self.dense, axis1=1, axis2=2)).sum(axis=1)
        return floats(self.pivots.log_diagonal() @ shares + dense)

    def _halves(self, vector: Array) -> tuple[Array, Array, Array]:
        """The vector's large part and its rest, and the couplings with the effects in a line."""
        chains, width, columns, levels = self.couplings.shape
        size = columns * levels
        large, rest = vector[:, :size].reshape(chains, columns, levels), vector[:, size:]
        return large, rest, self.couplings.reshape(chains, width, size)

    def solve_dense(self, rest: Array, transposed: bool = False) -> Array:
        """dense⁻¹ rest, or dense'⁻¹ rest."""
        if rest.shape[1] <= _NARROW:
            return floats((self.inverse.mT if transposed else self.inverse) @ rest[:, :, None])[
                :, :, 0
            ]
        from scipy.linalg.blas import dtrsv

        pairs = zip(self.dense, rest, strict=True)
        return floats([dtrsv(upper, vector, trans=transposed) for upper, vector in pairs])

    def solve(self, vector: Array) -> Array:
        """U⁻¹ vector."""
        if vector.shape[1] == self.dense.shape[1]:
            return self.solve_dense(vector)
        result = vector.copy()
        large, rest, couplings = self._halves(result)
        rest[:] = self.solve_dense(rest)
        large -= (rest[:, None] @ couplings).reshape(large.shape)
        self.pivots.solve(large)
        return result

    def solve_transposed(self, vector: Array) -> Array:
        """U'⁻¹ vector."""
        if vector.shape[1] == self.dense.shape[1]:
            return self.solve_dense(vector, transposed=True)
        result = vector.copy()
        large, rest, couplings = self._halves(result)
        self.pivots.solve_transposed(large[:, None])
        rest -= (couplings @ result[:, : couplings.shape[2], None])[:, :, 0]
        rest[:] = self.solve_dense(rest, transposed=True)
        return result

    def times(self, vector: Array) -> Array:
        """U vector."""
        large, rest, couplings = self._halves(vector)
        first = (
            self.pivots.times(large).reshape(len(vector), -1) + (rest[:, None] @ couplings)[:, 0]
        )
        return np.hstack([first, (self.dense @ rest[:, :, None])[:, :, 0]])


def eliminated(
    pivots: Pivots, crossed: Array, dense: Array, target: Array
) -> tuple[BlockCholesky, Array]:
    """The factor U of a precision, and U'⁻¹ `target`.

    `crossed` is (dense, columns, levels), for all chains or for each, and `dense` is (chains,
    dense, dense). Raises LinAlgError where rounding leaves no factor.
    """
    chains, (width, columns, levels) = len(target), crossed.shape[-3:]
    large = columns * levels
    # The target rides along as a last column, which spares a triangular solve.
    rows = np.empty((chains, width + 1, columns, levels))
    rows[:, :width], rows[:, width] = crossed, target[:, :large].reshape(chains, columns, levels)
    pivots.solve_transposed(rows)
    flat, rest = rows.reshape(chains, width + 1, large), np.zeros((chains, width + 1, width + 1))
    rest[:, :width, :width], rest[:, width, :width] = dense, target[:, large:]
    if large:
        rest -= flat @ flat.mT
    rest[:, width, width] = _HUGE
    lower = floats(np.linalg.cholesky(rest))
    upper = np.ascontiguousarray(lower[:, :width, :width]).mT  # as BLAS takes it without a copy
    inverse = floats(np.linalg.inv(upper)) if width <= _NARROW else np.zeros((chains, 0))
    solved = np.hstack([flat[:, width], lower[:, width, :width]])
    return BlockCholesky(pivots, rows[:, :width], upper, inverse), solved
