"""A posterior of regression coefficients, in the form that prediction needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from bayescli.core.arrays import Array, Indices, floats
from bayescli.errors import InputError

MOST_DRAWS = 4000


@dataclass(frozen=True)
class Coefficients:
    """K weighted components over the same k columns of a model matrix.

    Component i has the location `means[i]` and the scale matrix A diag(scales[i]²) A', where A is
    `axes`. That is its covariance if it is normal. Shapes: `weights` (K), `means` (K, k), `axes`
    (k, r), `scales` (K, r), `columns` (k).
    """

    weights: Array
    means: Array
    axes: Array
    scales: Array
    columns: Indices

    def __post_init__(self) -> None:
        count, width, rank = self.weights.size, self.columns.size, self.axes.shape[-1]
        parts = (self.weights, self.means, self.axes, self.scales, self.columns)
        shapes = [(count,), (count, width), (width, rank), (count, rank), (width,)]
        if [part.shape for part in parts] != shapes:
            raise InputError("The coefficients and their covariance differ in size.")
        if not all(np.isfinite(part).all() for part in parts):
            raise InputError("The coefficients are not all finite.")
        if not count or (self.weights < 0).any() or (self.columns < 0).any():
            raise InputError("The weights and columns of the coefficients must be 0 or more.")

    @classmethod
    def of(
        cls, mean: ArrayLike, root: ArrayLike, weight: float = 1.0, columns: ArrayLike | None = None
    ) -> "Coefficients":
        """One component with the scale matrix `root @ root.T`, on all columns or just `columns`."""
        means, axes = floats(mean)[None], floats(root)
        places = np.arange(means.size) if columns is None else np.asarray(columns, np.intp)
        return cls(floats([weight]), means, axes, np.ones((1, axes.shape[1])), places)

    @classmethod
    def of_draws(cls, draws: ArrayLike) -> "Coefficients":
        """A point for each row of `draws`, thinned by `thinned`."""
        means = thinned(draws)
        count, width = means.shape
        weights = np.full(count, 1 / count)
        return cls(weights, means, np.zeros((width, 0)), np.zeros((count, 0)), np.arange(width))

    def project(self, matrix: Array) -> tuple[Array, Array]:
        """The location and the scale of x'β, for each row and component: two (rows, K) arrays."""
        every = np.array_equal(self.columns, np.arange(matrix.shape[1]))
        used = matrix if every else matrix[:, self.columns]
        along = used @ self.axes
        return used @ self.means.T, np.sqrt(np.square(along, out=along) @ (self.scales**2).T)


@dataclass(frozen=True)
class Predictor:
    """A mixture of all the components of `parts`, as coefficients of the columns `x - centre`.

    Centring keeps every digit of the spread when x lies far from zero. The weights need not add
    up to 1.
    """

    parts: Sequence[Coefficients]
    centre: Array

    def __post_init__(self) -> None:
        if not self.parts or not 0 < sum(part.weights.sum() for part in self.parts) < np.inf:
            raise InputError("The weights of the coefficients must have a positive total.")
        beyond = any((part.columns >= self.centre.size).any() for part in self.parts)
        if beyond or self.centre.ndim != 1 or not np.isfinite(self.centre).all():
            raise InputError("The centre must hold one finite number for each column.")

    @cached_property
    def weights(self) -> Array:
        """The share of each component."""
        weights = np.concatenate([part.weights for part in self.parts])
        return floats(weights / weights.sum())

    def project(self, matrix: Array) -> tuple[Array, Array]:
        """`Coefficients.project`, for the components of all the parts."""
        if np.shape(matrix)[1:] != self.centre.shape:
            raise InputError(
                f"The matrix needs {self.centre.size} columns, but its shape is {np.shape(matrix)}."
            )
        centred = matrix - self.centre
        locations, scales = zip(*(part.project(centred) for part in self.parts), strict=True)
        return np.hstack(locations), np.hstack(scales)


def thinned(draws: ArrayLike) -> Array:
    """At most 4,000 evenly spaced draws, since the time to predict grows with their number."""
    values = floats(draws)
    return values[:: -(-len(values) // MOST_DRAWS)]
