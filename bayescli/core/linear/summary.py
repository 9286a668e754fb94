"""All that a linear model needs of its rows: one small triangular factor."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from bayescli.core.arrays import Array, Indices, Mask, floats
from bayescli.core.linear._maps import Map, dense, diagonal
from bayescli.errors import InputError

EPSILON = float(np.finfo(float).eps)
NOISE = 1e-12  # a column that others explain to this share of its length is a combination of them
_CHEAP = 2e7  # rows x columns², below which QR takes no time worth saving
_FEW_CELLS = 10**5  # past this, sums of squares are tried before the far slower hypot
_LEAST_EIGENVALUE = 1e-6  # of the scaled cross-product: it then keeps ten digits or more


@dataclass(frozen=True, eq=False)
class Basis:
    """How the working columns W, which are fitted, relate to the columns X that are reported.

    W = X @ to_reported and X = W @ to_working. `rounding` is the error in one cell of each working
    column that comes from storing its raw value as a float. An intercept is the first column.
    `reporting` and `working` are the two maps as they were given, which may be sparse.
    """

    names: Sequence[str]
    has_intercept: bool
    reporting: Map
    working: Map
    rounding: Array

    @cached_property
    def to_reported(self) -> Array:
        """`reporting`, dense."""
        return dense(self.reporting)

    @cached_property
    def to_working(self) -> Array:
        """`working`, dense."""
        return dense(self.working)

    @classmethod
    def plain(cls, width: int, has_intercept: bool = True) -> "Basis":
        """Columns that are fitted as they are."""
        names = ["Intercept"] * has_intercept + [f"x{j + 1}" for j in range(width - has_intercept)]
        identity = diagonal(np.ones(width))
        return cls(names, has_intercept, identity, identity, np.zeros(width))


def lengths(matrix: Array) -> Array:
    """The length of each column, without overflow or underflow."""
    if np.size(matrix) > _FEW_CELLS:
        with np.errstate(over="ignore", under="ignore"):
            plain = np.sqrt(np.einsum("i...,i...->...", matrix, matrix))
        if ((plain > 1e-140) & (plain < np.inf)).all():
            return floats(plain)
    return floats(np.hypot.reduce(matrix, axis=0, initial=0))


def _triangle(*blocks: Array) -> Array:
    return floats(np.linalg.qr(np.concatenate(blocks), mode="r"))


def _cholesky(products: Array) -> Array | None:
    """The factor of a cross-product, unless that is too ill-conditioned to be trusted."""
    squares = np.diag(products)
    if not (squares > 1e-200).all():
        return None
    try:
        np.linalg.cholesky(products - np.diag(_LEAST_EIGENVALUE * squares))
    except np.linalg.LinAlgError:
        return None
    return floats(np.linalg.cholesky(products, upper=True))


@dataclass(frozen=True)
class Summary:
    """`root` is R in the QR factorisation of [1, slope columns, y - shift], over `n` rows.

    Large, well-conditioned batches enter through their cross-product, which is several times
    quicker than QR; `squared` then says that the factor has the error of a squared condition.
    """

    basis: Basis
    root: Array
    n: int = 0
    shift: float = 0.0
    squared: bool = False

    @classmethod
    def empty(cls, basis: Basis) -> "Summary":
        """The summary of no rows, to which `including` adds."""
        return cls(basis, np.zeros((0, len(basis.names) + 2 - basis.has_intercept)))

    @classmethod
    def of(cls, matrix: ArrayLike, response: ArrayLike, has_intercept: bool = True) -> "Summary":
        """From a whole model matrix, whose first column is all ones if it `has_intercept`."""
        x, y = floats(matrix), floats(response)
        if x.ndim != 2 or y.shape != x.shape[:1] or not x.size:
            raise InputError(f"The matrix {x.shape} needs one row for each response {y.shape}.")
        if not (np.isfinite(x).all() and np.isfinite(y).all()):
            raise InputError("The matrix and the response must be finite.")
        if has_intercept and (x[:, 0] != 1).any():
            raise InputError("The first column must be all ones, or has_intercept false.")
        return cls.empty(Basis.plain(x.shape[1], has_intercept)).including(x, y)

    def including(self, matrix: Array, response: Array, counts: Array | None = None) -> "Summary":
        """This summary with more rows of the working matrix, each occurring `counts` times."""
        shift = self.shift if self.n else float(response[0] + (response - response[0]).mean())
        x = matrix if self.has_intercept else np.column_stack([np.ones(len(matrix)), matrix])
        y = response - shift
        grown = replace(
            self, n=self.n + int(len(y) if counts is None else counts.sum()), shift=shift
        )
        if counts is not None:
            x, y = x * np.sqrt(counts)[:, None], y * np.sqrt(counts)
            # The factor must have the rows that the repeats would have given it.
            spare = max(min(grown.n, x.shape[1] + 1) - len(self.root) - len(y), 0)
            x, y = np.pad(x, ((0, spare), (0, 0))), np.pad(y, (0, spare))
        elif grown.n * x.shape[1] ** 2 > _CHEAP and grown.n > x.shape[1]:
            cross = y @ x
            products = np.block([[x.T @ x, cross[:, None]], [cross, y @ y]])
            root = _cholesky(products + self.root.T @ self.root)
            if root is not None:
                return replace(grown, root=root, squared=True)
        return replace(grown, root=_triangle(self.root, np.column_stack([x, y])))

    def with_columns(self, columns: Indices) -> "Summary":
        """The summary of the same rows with only these columns, the intercept among them."""
        whole, both = self.basis, np.ix_(columns, columns)
        names = [whole.names[column] for column in columns]
        maps = whole.to_reported[both], whole.to_working[both]
        kept = np.concatenate([[0], columns[self.slopes] + (not whole.has_intercept), [-1]])
        basis = Basis(names, whole.has_intercept, *maps, whole.rounding[columns])
        return replace(self, basis=basis, root=_triangle(self.root[:, kept]))

    @property
    def has_intercept(self) -> bool:
        """Whether the first column is all ones, with a flat prior unless the fit says otherwise."""
        return self.basis.has_intercept

    @property
    def slopes(self) -> slice:
        """The columns other than the intercept."""
        return slice(int(self.has_intercept), len(self.basis.names))

    @property
    def means(self) -> Array:
        """The mean of each slope's working column."""
        return floats(self.root[0, 1:-1] / self.root[0, 0])

    @property
    def centre(self) -> Array:
        """The `means`, after a 0 for the intercept. With no intercept, nothing is centred."""
        return np.append(0.0, self.means) if self.has_intercept else np.zeros_like(self.means)

    @property
    def response_mean(self) -> float:
        """The mean of y."""
        return self.shift + float(self.root[0, -1] / self.root[0, 0])

    @cached_property
    def factor(self) -> Array:
        """R of [W, y], with as many rows as columns unless the data have fewer."""
        root = self.root.copy()
        root[:, -1] += self.shift * root[:, 0]
        return root if self.has_intercept else _triangle(root[:, 1:])

    @property
    def centred(self) -> Array:
        """R of the slope columns and y, about their means if there is an intercept."""
        return self._about_means if self.has_intercept else self.factor

    @cached_property
    def _about_means(self) -> Array:
        """What rounding leaves of a constant column is set to the zero that it should be."""
        inner = self.root[1:, 1:]
        return np.where(lengths(inner) > NOISE * lengths(self.root[:, 1:]), inner, 0.0)

    @cached_property
    def sds(self) -> Array:
        """The sample sd of each slope's working column."""
        return floats(lengths(self._about_means[:, :-1]) / np.sqrt(max(self.n - 1, 1)))

    @property
    def constant(self) -> Mask:
        """Which slope columns never vary."""
        return ~(self.sds > 0)

    def scaling(self, standardize: bool) -> Map:
        """S, where centred[:, :-1] @ S is the working columns over their sds, or else the raw ones.

        Working slopes are S @ (coefficients of those columns). A constant column has no sd: it
        becomes zero, or without an intercept is divided by its value. S is sparse if the basis is.
        """
        if not standardize:
            return self.basis.working[self.slopes, self.slopes]
        scales = np.where(self.constant, 0.0 if self.has_intercept else abs(self.means), self.sds)
        return diagonal(1 / np.where(scales > 0, scales, np.inf))
