"""Fixed coefficients as a mixture of normals or of t, whose predictions are exact."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.distributions import IntervalKind, Normal, StudentT
from bayescli.core.distributions.count_mixtures import PoissonLognormals
from bayescli.core.distributions.location_scale_mixture import LocationScaleMixture
from bayescli.core.models.families.base import Family
from bayescli.core.numerics.hermite import logistic_normal_mean
from bayescli.errors import InputError

MOST_DRAWS = 4000
MIXTURE_FAMILIES = ("gaussian", "logistic", "probit", "poisson")


class Prediction(NamedTuple):
    """For each row: a new observation's mean, sd and interval, and the sd of its expected value."""

    mean: Array
    sd: Array
    lower: Array
    upper: Array
    fit_sd: Array


@dataclass(frozen=True, eq=False)
class Components:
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

    def project(self, matrix: Array) -> tuple[Array, Array]:
        """The location and the scale of x'β, for each row and component: two (rows, K) arrays."""
        every = np.array_equal(self.columns, np.arange(matrix.shape[1]))
        used = matrix if every else matrix[:, self.columns]
        along = used @ self.axes
        return used @ self.means.T, np.sqrt(np.square(along, out=along) @ (self.scales**2).T)


@dataclass(frozen=True, eq=False)
class CoefficientMixture:
    """A mixture of all the components of `parts`, as coefficients of the columns `x - centre`.

    Centring keeps every digit of the spread when x lies far from zero. The weights need not add
    up to 1. A linear model has the scale of its `noise` under each component, and each is a t if
    `df` is finite. If rows differ in their noise, `noise_slopes` are the coefficients of its log,
    and take the place of `noise`. The family is one of MIXTURE_FAMILIES.
    """

    family: Family
    parts: Sequence[Components]
    centre: Array
    noise: Array | None = None
    df: float = np.inf
    noise_slopes: Array | None = None

    def __post_init__(self) -> None:
        if not self.parts or not 0 < sum(part.weights.sum() for part in self.parts) < np.inf:
            raise InputError("The weights of the coefficients must have a positive total.")
        beyond = any((part.columns >= self.centre.size).any() for part in self.parts)
        if beyond or self.centre.ndim != 1 or not np.isfinite(self.centre).all():
            raise InputError("The centre must hold one finite number for each column.")
        noise = np.zeros_like(self.weights) if self.noise is None else self.noise
        usable = noise.shape == self.weights.shape and (np.isfinite(noise) & (noise >= 0)).all()
        if not (usable and self.df > 0) or (self.noise is None) == bool(self.family.auxiliaries):
            raise InputError("Each component needs a noise scale of 0 or more, and df above 0.")

    @classmethod
    def of(
        cls,
        family: Family,
        mean: ArrayLike,
        root: ArrayLike,
        centre: ArrayLike,
        noise: float | None = None,
        df: float = np.inf,
    ) -> "CoefficientMixture":
        """One component, whose scale matrix `root @ root.T` includes any factor `noise`²."""
        means, axes = floats(mean)[None], floats(root)
        scales, columns = np.ones((1, axes.shape[1])), np.arange(means.size)
        part = Components(np.ones(1), means, axes, scales, columns)
        return cls(family, [part], floats(centre), None if noise is None else floats([noise]), df)

    @classmethod
    def of_draws(
        cls, family: Family, draws: ArrayLike, centre: ArrayLike, noise: ArrayLike | None = None
    ) -> "CoefficientMixture":
        """From draws of the coefficients (draws, columns), and of any noise's sd.

        At most 4,000 are kept, evenly spaced, since the time to predict grows with their number.
        """
        kept = slice(None, None, -(-len(floats(draws)) // MOST_DRAWS))
        count, width = (means := floats(draws)[kept]).shape
        axes, scales = np.zeros((width, 0)), np.zeros((count, 0))
        part = Components(np.full(count, 1 / count), means, axes, scales, np.arange(width))
        return cls(family, [part], floats(centre), None if noise is None else floats(noise)[kept])

    @cached_property
    def weights(self) -> Array:
        """The share of each component."""
        weights = np.concatenate([part.weights for part in self.parts])
        return floats(weights / weights.sum())

    def project(self, matrix: Array, offset: ArrayLike = 0.0) -> tuple[Array, Array]:
        """`Components.project`, for the components of all the parts."""
        if np.shape(matrix)[1:] != self.centre.shape:
            raise InputError(
                f"The matrix needs {self.centre.size} columns, but its shape is {np.shape(matrix)}."
            )
        centred = matrix - self.centre
        locations, scales = zip(*(part.project(centred) for part in self.parts), strict=True)
        return np.hstack(locations) + floats(offset)[..., None], np.hstack(scales)

    @property
    def _kernel(self) -> Normal | StudentT:
        return Normal(0, 1) if np.isinf(self.df) else StudentT(self.df)

    @np.errstate(over="ignore", invalid="ignore")
    def probability(self, matrix: Array, offset: ArrayLike = 0.0) -> Array:
        """The chance of a success at each row, under a logistic or probit model."""
        locations, scales = self.project(matrix, offset)
        if self.family.name == "probit":
            each = special.ndtr(locations / np.hypot(1, scales))
        else:
            each = logistic_normal_mean(locations, scales)
        return floats(np.minimum(each @ self.weights, 1))

    @np.errstate(over="ignore", invalid="ignore")
    def predict(
        self,
        matrix: Array,
        level: float = 0.95,
        kind: IntervalKind = "eti",
        offset: ArrayLike = 0.0,
    ) -> Prediction:
        """A new measurement or count at each row of a model matrix; not finite past float range."""
        (locations, scales), weights = self.project(matrix, offset), self.weights
        if self.noise is None:
            counts = PoissonLognormals(weights, locations, scales)
            mean, variance = counts.rate_moments
            ends = counts.interval(level, kind)
            return Prediction(mean, np.sqrt(mean + variance), *ends, np.sqrt(variance))
        noise = self.noise
        if self.noise_slopes is not None:
            relative = noise / np.sqrt(weights @ noise**2)
            noise = relative * np.exp((matrix - self.centre) @ self.noise_slopes)[:, None]
        mean, wider = locations @ weights, np.hypot(scales, noise)
        between = (locations - mean[:, None]) ** 2 @ weights

        def sd(of_scales: Array) -> Array:
            within = of_scales**2 @ weights
            return floats(
                np.sqrt(between + within * np.where(within > 0, self._kernel.variance, 0))
            )

        ends = LocationScaleMixture(weights, locations, wider, self._kernel).interval(level, kind)
        return Prediction(mean, sd(wider), *ends, sd(scales))

    def mean_quantiles(self, matrix: Array, areas: Array, offset: ArrayLike = 0.0) -> Array:
        """Of the expected response, for one trial or unit of exposure: (areas, rows)."""
        (locations, scales), weights = self.project(matrix, offset), self.weights
        if len(weights) == 1:
            etas = locations[:, 0] + scales[:, 0] * self._kernel.quantile(areas)[:, None]
        elif not scales.any():
            etas = np.quantile(locations, areas, 1, method="inverted_cdf", weights=weights)
        else:
            mixtures = LocationScaleMixture(weights, locations, scales, self._kernel)
            etas = floats([mixtures.quantile(np.full(len(locations), area)) for area in areas])
        return self.family.link.inverse(etas)
