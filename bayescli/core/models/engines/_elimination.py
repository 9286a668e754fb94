"""The Cholesky factor of a precision with one large block-diagonal part, for all chains at once.

The effects of the largest grouping factor come first, and no two of its levels meet. So they are
eliminated level by level, and only the small dense rest is factored whole.
"""

from dataclasses import dataclass

import numpy as np

from bayescli.core.arrays import Array, floats

_HUGE = 1e300


@dataclass
class Factor:
    """U = [[pivots, couplings'], [0, dense]], where U'U is the precision.

    `pivots` is (chains, columns, columns, levels), and `couplings` (chains, dense, large effects).
    `inverse` is that of `dense`, or empty where a factor is used too seldom to repay it.
    """

    pivots: Array
    couplings: Array
    dense: Array
    inverse: Array

    def log_determinant(self, shares: Array) -> Array:
        """Of U, with each level counted `shares` times."""
        large = (shares @ np.log(np.diagonal(self.pivots, axis1=1, axis2=2))).sum(axis=1)
        return floats(large + np.log(np.diagonal(self.dense, axis1=1, axis2=2)).sum(axis=1))

    def _halves(self, vector: Array) -> tuple[Array, Array]:
        chains, _, columns, levels = self.pivots.shape
        large, rest = vector[:, : columns * levels], vector[:, columns * levels :]
        return large.reshape(chains, columns, levels), rest

    def solve(self, vector: Array) -> Array:
        """U⁻¹ vector."""
        result = vector.copy()
        large, rest = self._halves(result)
        if self.inverse.size:
            rest[:] = (self.inverse @ rest[:, :, None])[:, :, 0]
        else:
            rest[:] = np.linalg.solve(self.dense, rest[:, :, None])[:, :, 0]
        large -= (rest[:, None] @ self.couplings).reshape(large.shape)
        for a in reversed(range(large.shape[1])):
            for b in range(a + 1, large.shape[1]):
                large[:, a] -= self.pivots[:, a, b] * large[:, b]
            large[:, a] /= self.pivots[:, a, a]
        return result

    def solve_transposed(self, vector: Array) -> Array:
        """U'⁻¹ vector. It needs `inverse`."""
        result = vector.copy()
        large, rest = self._halves(result)
        for a in range(large.shape[1]):
            for b in range(a):
                large[:, a] -= self.pivots[:, b, a] * large[:, b]
            large[:, a] /= self.pivots[:, a, a]
        rest -= (self.couplings @ result[:, : self.couplings.shape[2], None])[:, :, 0]
        rest[:] = (rest[:, None] @ self.inverse)[:, 0]
        return result

    def times(self, vector: Array) -> Array:
        """U vector."""
        large, rest = self._halves(vector)
        own = np.einsum("kabj,kbj->kaj", self.pivots, large).reshape(len(vector), -1)
        coupled = (rest[:, None] @ self.couplings)[:, 0]
        return np.hstack([own + coupled, (self.dense @ rest[:, :, None])[:, :, 0]])


def eliminated(
    blocks: Array, crossed: Array, dense: Array, target: Array, invert: bool
) -> tuple[Factor, Array]:
    """The factor U of a precision, and U'⁻¹ `target`.

    `blocks` is shaped like the pivots and is overwritten. `crossed` is (dense, columns, levels),
    and `dense` (chains, dense, dense). Raises LinAlgError where rounding leaves no factor.
    """
    chains, columns, _, levels = blocks.shape
    large, width = columns * levels, len(crossed)
    # The target rides along as a last column, which spares a triangular solve.
    rows = np.empty((chains, width + 1, columns, levels))
    own_target = target[:, :large].reshape(chains, columns, levels)
    # LAPACK would take longer to be called for each level than all of this takes.
    for a in range(columns):
        for b in range(a):
            blocks[:, a, a:] -= blocks[:, b, a, None] * blocks[:, b, a:]
            blocks[:, a, b] = 0
        scale = 1 / np.sqrt(blocks[:, a, a, None])
        blocks[:, a, a:] *= scale
        np.multiply(crossed[:, a], scale, out=rows[:, :width, a])
        np.multiply(own_target[:, a], scale[:, 0], out=rows[:, width, a])
        for b in range(a):
            rows[:, :, a] -= blocks[:, b, a, None] * scale * rows[:, :, b]
    flat = rows.reshape(chains, width + 1, large)
    rest = -(flat @ flat.mT)
    rest[:, :width, :width] += dense
    rest[:, width, :width] += target[:, large:]
    rest[:, width, width] = _HUGE
    lower = floats(np.linalg.cholesky(rest))
    upper = lower[:, :width, :width].mT
    inverse = floats(np.linalg.inv(upper)) if invert else np.zeros((chains, 0))
    solved = np.hstack([flat[:, width], lower[:, width, :width]])
    return Factor(blocks, flat[:, :width], upper, inverse), solved
