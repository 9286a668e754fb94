"""The place and shape of a mode, from its curvature or from draws around it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.core.numerics.logs import LOG_2PI

# From points (count, dimension) to their log densities and gradients; -inf and 0 where ruled out.
Density = Callable[[Array], tuple[Array, Array]]
_MOST_STRETCH = 1e4  # of one axis, in one update


def _power(matrix: Array, exponent: float) -> Array:
    values, vectors = np.linalg.eigh(matrix)
    return floats((vectors * np.maximum(values, 1e-16 * values.max()) ** exponent) @ vectors.T)


@dataclass(frozen=True)
class Ellipsoid:
    """A normal distribution: `centre` + z @ `axes` for a standard z. `inverse` undoes `axes`.

    Each update is made in z, so that the digits of a very thin ellipsoid are kept.
    """

    centre: Array
    axes: Array
    inverse: Array

    @classmethod
    def axis_aligned(cls, centre: Array, radius: Array) -> "Ellipsoid":
        return cls(centre, np.diag(radius), np.diag(1 / radius))

    @cached_property
    def log_volume(self) -> float:
        return float(np.linalg.slogdet(self.axes)[1]) + len(self.centre) * LOG_2PI / 2

    @property
    def sds(self) -> Array:
        return floats(np.linalg.norm(self.axes, axis=0))

    @property
    def conditional_sds(self) -> Array:
        """Of each coordinate, with the others held."""
        return floats(1 / np.linalg.norm(self.inverse, axis=1))

    def standardised(self, points: Array) -> Array:
        return floats((points - self.centre) @ self.inverse)

    def placed(self, z: Array) -> Array:
        return floats(self.centre + z @ self.axes)

    def logpdf(self, points: Array) -> Array:
        return floats(-np.square(self.standardised(points)).sum(axis=-1) / 2 - self.log_volume)

    def _stretched(self, vectors: Array, factors: Array) -> "Ellipsoid":
        return Ellipsoid(
            self.centre, (vectors * factors).T @ self.axes, self.inverse @ (vectors / factors)
        )

    def curvature(self, density: Density, step: float) -> Array:
        """Minus the Hessian in z, from gradients `step` to each side, or closer beside a wall."""
        size = len(self.centre)
        rows, waiting = np.eye(size), np.arange(size)
        for near in step * 0.03 ** np.arange(5):
            moves = near * self.axes[waiting]
            logs, gradients = density(self.centre + np.vstack([-moves, moves]))
            sound = np.isfinite(logs).reshape(2, -1).all(axis=0)
            changes = (gradients[: len(waiting)] - gradients[len(waiting) :])[sound]
            rows[waiting[sound]] = changes @ self.axes.T / (2 * near)
            if not len(waiting := waiting[~sound]):
                break
        return floats(np.nan_to_num(rows / 2 + rows.T / 2, posinf=1e300, neginf=-1e300))

    def curved(self, curvature: Array) -> tuple["Ellipsoid", float]:
        """Shaped to that curvature, and the logarithm of the greatest change in an axis."""
        values, vectors = np.linalg.eigh(curvature)
        factors = np.clip(np.abs(values), _MOST_STRETCH**-2, _MOST_STRETCH**2) ** -0.5
        return self._stretched(vectors, factors), float(np.abs(np.log(factors)).max())

    def fitted(self, points: Array, gradients: Array | None) -> "Ellipsoid":
        """Moved to these draws, and as far towards their shape as their number allows.

        With gradients, the covariance is the geometric mean of that of the draws and the inverse of
        that of the gradients, as in nutpie. For a normal that is exact after a few draws.
        """
        count, size = points.shape
        pull = np.eye(size) * (0.1 * size + 1) / count

        def covariance(rows: Array) -> Array:
            centred = rows - rows.mean(axis=0)
            return floats(centred.T @ centred / count + pull)

        shape = covariance(self.standardised(points))
        if gradients is not None:
            stiffness = covariance(gradients @ self.axes.T)
            root, inverse_root = _power(stiffness, 0.5), _power(stiffness, -0.5)
            shape = inverse_root @ _power(root @ shape @ root, 0.5) @ inverse_root
        values, vectors = np.linalg.eigh(shape)
        factors = np.sqrt(np.clip(values, _MOST_STRETCH**-2, _MOST_STRETCH**2))
        return replace(self._stretched(vectors, factors), centre=points.mean(axis=0))
