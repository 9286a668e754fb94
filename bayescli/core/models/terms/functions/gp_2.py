"""`gp(x,y)`: a Gaussian process in two variables, with a length for each.

The surface is the polynomial through the process's values on a grid of Chebyshev nodes. The
covariance of its coefficients is a Kronecker product, with a small factor for each variable.
"""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from bayescli.core.arrays import Array, Mask, floats
from bayescli.core.models.families.base import Outcomes
from bayescli.core.models.precision import BlockDiagonal, Precision
from bayescli.core.models.terms.base import Covariates, Declaration, TermBasis
from bayescli.core.models.terms.gaussian_process import GaussianProcess, Span
from bayescli.errors import InputError

_REACH = 0.1
_HALF_WIDTH = 0.5 + _REACH  # of the grid, in ranges
_NODES_PER_LENGTH, _SPARE_NODES = 1.8, 3
_FIRST_NODES, _LEAST_NODES, _MOST_NODES, _LARGEST_GRID = 12, 7, 70, 730
_LEAST_OF_MODE = 0.75
_NODES_PER_ROW = 2
_JITTER = 1e-10  # a variance of each coefficient, which keeps their precision finite
_MOST_LEVELS = 10


@dataclass(frozen=True)
class ChebyshevGrid(TermBasis):
    """For each variable: the fields of its `Span`, and its number of nodes."""

    axes: Sequence[Any]
    nodes: Sequence[int]

    def __post_init__(self) -> None:
        sound = all(
            type(count) is int and _SPARE_NODES < count <= _MOST_NODES for count in self.nodes
        )
        if not (sound and len(self.spans) == len(self.nodes) == 2):
            raise ValueError

    @cached_property
    def spans(self) -> list[Span]:
        """The axes themselves."""
        return [Span(*fields) for fields in self.axes]

    @cached_property
    def _interpolation(self) -> list[tuple[Array, Array]]:
        """For each variable: its nodes' squared distances, and a map of values to coefficients."""
        found = []
        for span, nodes in zip(self.spans, map(chebpts1, self.nodes), strict=True):
            squares = ((nodes[:, None] - nodes) * _HALF_WIDTH * span.range) ** 2
            found.append((squares, floats(np.linalg.inv(chebvander(nodes, len(nodes) - 1)))))
        return found

    def precision(self, sd: Array, lengths: Array) -> tuple[Array, Array]:
        """Of the coefficients, with half its log determinant, for `lengths` shaped (chains, 2)."""
        factors, size = [], int(np.prod(self.nodes))
        total = -size * np.log(sd)
        for (squares, mapping), length in zip(self._interpolation, lengths.T, strict=True):
            covariance = mapping @ np.exp(-squares / (2 * length[:, None, None] ** 2)) @ mapping.T
            inverse = np.linalg.inv(np.linalg.cholesky(covariance + _JITTER * np.eye(len(mapping))))
            total += np.log(np.diagonal(inverse, 0, 1, 2)).sum(axis=1) * size / len(mapping)
            factors.append(inverse.mT @ inverse / sd[:, None, None])
        return np.einsum("cik,cjl->cijkl", *factors).reshape(len(sd), size, size), total

    def positions(self, covariates: Covariates) -> Array:
        """From -1/2 to 1/2 over the data, (2, rows)."""
        pairs = zip(self.spans, covariates.columns, strict=True)
        return floats([span.position(x) for span, x in pairs])

    def expanded(self, covariates: Covariates) -> Covariates:
        pairs = zip(self.positions(covariates) / _HALF_WIDTH, self.nodes, strict=True)
        first, second = (chebvander(x, count - 1).T for x, count in pairs)
        columns = (first[:, None] * second).reshape(len(first) * len(second), -1)
        return Covariates(covariates.codes, floats(columns))

    def outside(self, covariates: Covariates) -> Mask:
        return np.asarray((abs(self.positions(covariates)) > _HALF_WIDTH).any(axis=0))

    @property
    def ranges(self) -> Sequence[tuple[float, float]]:
        return [(span.low, span.high) for span in self.spans]


@dataclass(frozen=True, eq=False, kw_only=True)
class Surface(GaussianProcess):
    """The grid follows the shortest lengths that the data make plausible."""

    forms = ("gp(x,y)",)
    basis_type, reach = ChebyshevGrid, _REACH

    basis: ChebyshevGrid

    @classmethod
    def of(cls, declared: Declaration, read: Covariates, rows: Outcomes, scale: float) -> Self:
        name, [columns] = declared.prefix + declared.name, declared.columns
        if declared.levels > _MOST_LEVELS or columns[0] == columns[1]:
            raise InputError(
                f"{name} needs two different columns, and at most {_MOST_LEVELS} levels after by=."
            )
        spans, extents = zip(*(Span.of(name, x) for x in read.columns), strict=True)
        lengths = {f"length({c}|{name})": e for c, e in zip(columns, extents, strict=True)}
        basis = ChebyshevGrid(list(map(astuple, spans)), [_FIRST_NODES] * 2)
        return cls._on(declared, read, basis, scale, lengths)

    def prior(self, theta: Array) -> tuple[Precision, Array]:
        values, log_prior = self.blocks[0].evaluate(theta)
        precision, at_zero = self.basis.precision(values[:, 0], values[:, 1:])
        return BlockDiagonal(precision), log_prior + self.levels * at_zero

    @property
    def _ranges(self) -> Array:
        return floats([span.range for span in self.basis.spans])

    @property
    def _shortest(self) -> Array:
        """The lengths that the grid follows closely."""
        return self._ranges * _NODES_PER_LENGTH / (floats(self.basis.nodes) - _SPARE_NODES)

    def _nodes_for(self, shortest: Array) -> list[int]:
        nodes = _NODES_PER_LENGTH * self._ranges / shortest + _SPARE_NODES
        nodes = nodes.clip(_LEAST_NODES, _MOST_NODES)
        most = np.clip(_NODES_PER_ROW * len(self.read.codes), _FIRST_NODES**2, _LARGEST_GRID)
        return [round(count / max(nodes.prod() / most, 1) ** 0.5) for count in nodes]

    def restarts(self, scores: Array, weights: Array) -> Iterator[Self]:
        """Bumps too narrow to see leave like residuals in the cells of a fine grid."""
        side = int(np.clip(np.sqrt(len(scores) / 4), 4, 40))
        first, second = ((self.basis.positions(self.read) + 0.5) * side).round()
        cells = (self.row_levels * (side + 1) + first) * (side + 1) + second
        bins = np.unique(cells, return_inverse=True)[1]
        crossed = np.bincount(bins, scores) ** 2 - np.bincount(bins, scores**2)
        products = floats(crossed) / np.bincount(bins, weights)
        finest = self._nodes_for(self._ranges / 14)
        if products.sum() > 3 * np.sqrt(products @ products) and finest != self.basis.nodes:
            yield self._with(replace(self.basis, nodes=finest), self._ranges / 12)

    def refined(self, mode: Array, least: Array) -> Self | None:
        """Short lengths that only the prior allows are not worth the cost of a finer grid."""
        shortest = np.maximum(least[1:], _LEAST_OF_MODE * mode[1:])
        nodes = self._nodes_for(np.maximum(shortest, self._shortest / 2))
        change = floats(nodes) / self.basis.nodes
        worthwhile = change.max() > 1.1 or change.prod() < 0.7
        return self._with(replace(self.basis, nodes=nodes), mode[1:]) if worthwhile else None

    def _limits(self) -> tuple[Array, float]:
        """There are none where the rows are fewer than the nodes, and so are the limit."""
        return self._shortest / 2 * (len(self.columns) <= len(self.read.codes)), 0.25

    def explanation(self, target: str) -> str:
        return (
            f"Curve: {self.name} adds to {target} a smooth surface. Its values have the sd "
            f"sd({self.name}), and the correlation exp(-d^2 / 2), where the distance d counts each "
            "column in units of its own length."
        )
