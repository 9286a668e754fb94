"""The prior precision of a term's effects, and the Cholesky factor U once the data are added.

Effects are shaped (chains, columns, levels). Every array here has the chains on its first axis.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from bayescli.core.arrays import Array, floats

_NARROW = 12  # columns, up to which calling LAPACK for each level costs more than it saves
_HUGE = 1e300
_FEW = 24  # columns, up to which one call for all the chains beats one for each


class CholeskyFactor(ABC):
    """An upper triangular U. The solves overwrite their argument."""

    @abstractmethod
    def log_diagonal(self) -> Array:
        """The logs of U's diagonal, summed over the columns: (chains, levels)."""

    @abstractmethod
    def solve(self, vector: Array) -> None:
        """U⁻¹ vector."""

    @abstractmethod
    def solve_transposed(self, vectors: Array) -> None:
        """U'⁻¹ times each of (chains, vectors, columns, levels)."""

    @abstractmethod
    def times(self, vector: Array) -> Array:
        """U vector."""


class Precision(ABC):
    """Of a normal prior whose mean is zero."""

    @abstractmethod
    def times(self, effects: Array) -> Array:
        """Its product with the effects."""

    @abstractmethod
    def add_to(self, whole: Array, scale: Array) -> None:
        """Add this over `scale`, (chains, 1), to matrices that have the effects in a line."""

    @abstractmethod
    def factored(self, products: Array, scale: Array) -> CholeskyFactor:
        """Of `products`, ([chains,] columns, columns, levels), plus this over `scale`.

        Raises LinAlgError, or holds NaN, where rounding leaves no factor.
        """


def block_diagonal(blocks: Array, levels: int) -> Array:
    """Blocks (chains, columns, columns, levels or 1) as whole matrices that join no two levels."""
    if levels == 1:
        return blocks[..., 0]
    (chains, columns), each = blocks.shape[:2], np.arange(levels)
    whole = np.zeros((chains, columns, levels, columns, levels))
    whole[:, :, each, :, each] = np.moveaxis(blocks, 3, 0)
    return whole.reshape(chains, columns * levels, columns * levels)


@dataclass(eq=False)
class BlockDiagonal(Precision):
    """Independent levels, each with the precision `values`, (chains, columns, columns)."""

    values: Array

    def times(self, effects: Array) -> Array:
        return effects * self.values if effects.shape[1] == 1 else self.values @ effects

    def add_to(self, whole: Array, scale: Array) -> None:
        levels = whole.shape[1] // max(self.values.shape[1], 1)
        if levels:
            whole += block_diagonal((self.values / scale[:, :, None])[..., None], levels)

    def factored(self, products: Array, scale: Array) -> CholeskyFactor:
        blocks = products + (self.values / scale[:, :, None])[..., None]
        if blocks.shape[1] > _NARROW:
            upper = floats(np.linalg.cholesky(blocks.transpose(0, 3, 1, 2), upper=True))
            return _WideFactor(upper, _triangular_inverse(upper))
        for a in range(blocks.shape[1]):
            for b in range(a):
                blocks[:, a, a:] -= blocks[:, b, a, None] * blocks[:, b, a:]
                blocks[:, a, b] = 0
            blocks[:, a, a:] /= np.sqrt(blocks[:, a, a, None])
        return _NarrowFactor(blocks)


@dataclass(eq=False)
class Diagonal(Precision):
    """Independent effects, whose precision `values`, (chains, columns), all levels share."""

    values: Array

    def times(self, effects: Array) -> Array:
        return effects * self.values[:, :, None]

    def add_to(self, whole: Array, scale: Array) -> None:
        each = np.arange(whole.shape[1])
        whole[:, each, each] += (self.values / scale).repeat(len(each) // self.values.shape[1], 1)

    def factored(self, products: Array, scale: Array) -> CholeskyFactor:
        blocks = BlockDiagonal(self.values[:, :, None] * np.eye(self.values.shape[1]))
        return blocks.factored(products, scale)


def _triangular_inverse(upper: Array) -> Array:
    """Of a stack of upper triangles."""
    if upper.shape[-1] <= _FEW:
        return floats(np.linalg.inv(upper))
    from scipy.linalg.lapack import dtrtri

    stack = upper.reshape(-1, *upper.shape[-2:])
    return floats([dtrtri(each.T, lower=True)[0].T for each in stack]).reshape(upper.shape)


@dataclass(eq=False)
class _NarrowFactor(CholeskyFactor):
    upper: Array  # (chains, columns, columns, levels)

    def log_diagonal(self) -> Array:
        return floats(np.log(np.diagonal(self.upper, axis1=1, axis2=2)).sum(axis=2))

    def solve(self, vector: Array) -> None:
        for a in reversed(range(vector.shape[1])):
            for b in range(a + 1, vector.shape[1]):
                vector[:, a] -= self.upper[:, a, b] * vector[:, b]
            vector[:, a] /= self.upper[:, a, a]

    def solve_transposed(self, vectors: Array) -> None:
        for a in range(vectors.shape[2]):
            for b in range(a):
                vectors[:, :, a] -= self.upper[:, b, a, None] * vectors[:, :, b]
            vectors[:, :, a] *= 1 / self.upper[:, a, a, None]

    def times(self, vector: Array) -> Array:
        return floats(np.einsum("kabj,kbj->kaj", self.upper, vector))


@dataclass(eq=False)
class _WideFactor(CholeskyFactor):
    upper: Array  # (chains, levels, columns, columns)
    inverse: Array

    def log_diagonal(self) -> Array:
        return floats(np.log(np.diagonal(self.upper, axis1=2, axis2=3)).sum(axis=2))

    def solve(self, vector: Array) -> None:
        vector[:] = (self.inverse @ vector.mT[..., None])[..., 0].mT

    def solve_transposed(self, vectors: Array) -> None:
        vectors[:] = (vectors.transpose(0, 3, 1, 2) @ self.inverse).transpose(0, 2, 3, 1)

    def times(self, vector: Array) -> Array:
        return (self.upper @ vector.mT[..., None])[..., 0].mT


def _lower_times(bands: Array, vector: Array) -> Array:
    result = bands[..., 0] * vector
    for lag in range(1, bands.shape[2]):
        result[:, lag:] += bands[:, :-lag, lag] * vector[:, :-lag]
    return result


def _upper_times(bands: Array, vector: Array) -> Array:
    result = bands[..., 0] * vector
    for lag in range(1, bands.shape[2]):
        result[:, :-lag] += bands[:, :-lag, lag] * vector[:, lag:]
    return result


@dataclass(eq=False)
class Banded(Precision):
    """One column whose levels meet only their neighbours: `values[:, t, k]` joins t and t + k."""

    values: Array

    def times(self, effects: Array) -> Array:
        bands, vector = self.values, effects[:, 0]
        halves = _lower_times(bands, vector) + _upper_times(bands, vector)
        return floats(halves - bands[..., 0] * vector)[:, None]

    def add_to(self, whole: Array, scale: Array) -> None:
        for lag in range(self.values.shape[2]):
            at = np.arange(whole.shape[1] - lag)
            whole[:, at, at + lag] += self.values[:, at, lag] / scale
            whole[:, at + lag, at] = whole[:, at, at + lag]

    def factored(self, products: Array, scale: Array) -> CholeskyFactor:
        """The chains' matrices, end to end, are one banded matrix."""
        from scipy.linalg import cholesky_banded

        bands = self.values / scale[:, :, None]
        bands[..., 0] += products[..., 0, 0, :]
        joined = bands.reshape(-1, bands.shape[2]).T
        if not np.isfinite(joined).all():
            raise np.linalg.LinAlgError
        lower = cholesky_banded(joined, overwrite_ab=True, lower=True, check_finite=False)
        return _BandedFactor(lower.T.reshape(bands.shape))


@dataclass(eq=False)
class _BandedFactor(CholeskyFactor):
    bands: Array

    def _solved(self, vectors: Array, transpose: str) -> Array:
        from scipy.linalg.lapack import dtbtrs

        lower = self.bands.reshape(-1, self.bands.shape[2]).T
        return floats(dtbtrs(lower, vectors, uplo="L", trans=transpose)[0])

    def log_diagonal(self) -> Array:
        return floats(np.log(self.bands[..., 0]))

    def solve(self, vector: Array) -> None:
        vector[:] = self._solved(vector.reshape(-1, 1), "T").reshape(vector.shape)

    def solve_transposed(self, vectors: Array) -> None:
        lines = vectors.swapaxes(0, 1)
        lines[:] = self._solved(lines.reshape(len(lines), -1).T, "N").T.reshape(lines.shape)

    def times(self, vector: Array) -> Array:
        return _upper_times(self.bands, vector[:, 0])[:, None]


@dataclass(eq=False)
class BlockCholesky:
    """U = [[pivots, couplings'], [0, dense]], where U'U is a precision with one large part.

    That part is block diagonal or banded, and so cheap to eliminate. Only the rest is dense.
    `couplings` is (chains, dense, columns, levels). `inverse` is that of `dense`, or empty
    where that is too wide to repay it.
    """

    pivots: CholeskyFactor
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
        if rest.shape[1] <= _FEW:
            return floats(np.matvec(self.inverse.mT if transposed else self.inverse, rest))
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
        first = self.pivots.times(large).reshape(len(vector), -1) + np.vecmat(rest, couplings)
        return np.hstack([first, np.matvec(self.dense, rest)])


def eliminated(
    pivots: CholeskyFactor, crossed: Array, dense: Array, target: Array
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
    inverse = floats(np.linalg.inv(upper)) if width <= _FEW else np.zeros((chains, 0))
    solved = np.hstack([flat[:, width], lower[:, width, :width]])
    return BlockCholesky(pivots, rows[:, :width], upper, inverse), solved
