"""The posterior of a linear model, in one form for every prior."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from bayescli.core.arrays import Array, floats
from bayescli.core.distributions import Distribution, Mixture, Normal, StudentT
from bayescli.core.distributions.location_scale_mixture import LocationScaleMixture
from bayescli.core.linear._maps import Map, dense, rank_one_downdate, with_zero_row
from bayescli.core.linear.summary import Summary, lengths
from bayescli.core.models.families.gaussian import Gaussian
from bayescli.core.models.mixture import CoefficientMixture, Components

_ROW_CELLS = 2**19
BLOCK_CELLS = 2**15  # coefficients x components, few enough to stay in the processor's cache


@dataclass(frozen=True)
class NullSpace:
    """The rest of an orthonormal basis after the columns `reached`, and a map to coefficients.

    With more columns than rows, most directions keep their prior, and need no axes of their own.
    """

    reached: Array
    mapping: Map

    @property
    def axes(self) -> Array:
        """An axis for each direction: a matrix that is nearly square."""
        whole = np.linalg.qr(self.reached, mode="complete")[0]
        return floats(self.mapping @ whole[:, self.reached.shape[1] :])

    @property
    def sizes(self) -> Array:
        """The length of each row of `axes`, without forming them."""
        count, width = self.mapping.shape
        step, sizes = max(1, _ROW_CELLS // width), []
        for start in range(0, count, step):
            rows = self.mapping[start : start + step]
            along = rows @ self.reached
            rest = dense(rows) - along @ self.reached.T
            # Where the rows reach a coefficient almost wholly, rounding is most of what is left.
            is_imprecise = abs(rest).max(axis=1) < abs(along).max(axis=1, initial=0)
            rest[is_imprecise] -= rest[is_imprecise] @ self.reached @ self.reached.T
            sizes.append(lengths(rest.T))
        return np.concatenate(sizes)


class _ManyMarginals(Mixture):
    """Of thousands of coefficients, each a mixture over a hyperparameter's grid.

    It finds quantiles to nine digits in a few passes, where a search to the last takes dozens.
    """

    def __init__(self, fit: "Fit") -> None:
        super().__init__(fit.weights, fit.kernel(fit.reported.means.T, fit.scales))
        self._fit = fit

    def tail_point(self, area: ArrayLike, upper: bool) -> Array:
        fit, sign = self._fit, -1 if upper else 1
        count, components = fit.scales.shape
        if np.shape(area) not in ((), (count,)):
            return super().tail_point(area, upper)
        areas, step = np.broadcast_to(floats(area), count), max(1, BLOCK_CELLS // components)
        kernel, points = fit.kernel(floats(0), floats(1)), []
        for rows in (slice(start, start + step) for start in range(0, count, step)):
            locations = sign * fit.reported.means.T[rows]
            block = LocationScaleMixture(self.weights, locations, fit.scales[rows], kernel)
            points.append(block.quantile(areas[rows]))
        return floats(sign * np.concatenate(points) + 0.0)


class LocationsAndAxes:
    """In one basis: each component's location (K, p), and the axes (p, r) that they all share.

    The axes are the `leading` ones, and then any of a `null_space`, which have equal scales.
    """

    def __init__(self, means: Array, axes: Array, null_space: NullSpace | None = None) -> None:
        self.means, self.leading, self.null_space = means, axes, null_space

    @cached_property
    def axes(self) -> Array:
        """All the axes, which for a wide table are costly."""
        return np.hstack([self.leading, self.null_space.axes]) if self.null_space else self.leading

    def mapped(self, mapping: Map) -> "LocationsAndAxes":
        """The same in the basis to which `mapping` takes coefficients."""
        rest = self.null_space and replace(
            self.null_space, mapping=mapping @ self.null_space.mapping
        )
        return LocationsAndAxes(self.means @ mapping.T, mapping @ self.leading, rest)


@dataclass(frozen=True, kw_only=True)
class Fit:
    """A mixture of K Student-t distributions, which are normal if `df` is infinite.

    Component k has the scale `noise[k] * axis_scales[k]` along the axes. K is 1 unless a
    hyperparameter was integrated out; the components then lie on a grid, which `wider` extends.
    `working` holds coefficients of the columns W - `centre`. Evidence that does not apply is NaN.
    """

    working: LocationsAndAxes
    reported: LocationsAndAxes
    centre: Array
    axis_scales: Array
    noise: Array
    df: float
    log_weights: Array = field(default_factory=lambda: np.zeros(1))
    wider: Callable[[], "Fit"] | None = None
    lambda_: float = np.nan
    log_bf10: float = np.nan
    log_evidence: float = np.nan
    data_share: float = 1.0  # how far the data override the prior, on average over directions
    conflict: bool = False  # whether the prior made these data very improbable
    averaged_instead: bool = False  # the evidence had no peak, so lambda was integrated out

    @property
    def weights(self) -> Array:
        """The probability of each component."""
        return floats(np.exp(self.log_weights))

    @property
    def sigma(self) -> float:
        """The scale of the noise: the root of its mean square over the components."""
        return float(lengths(np.sqrt(self.weights) * self.noise))

    def kernel(self, location: Array, scale: Array) -> Normal | StudentT:
        """The shape of a component."""
        return Normal(location, scale) if np.isinf(self.df) else StudentT(self.df, location, scale)

    @cached_property
    def scales(self) -> Array:
        """The scale of each reported coefficient in each component (p, K)."""
        axes = self.reported.leading
        if self.reported.null_space:
            axes = np.column_stack([axes, self.reported.null_space.sizes])
        sizes, axis_scales = lengths(axes.T)[:, None], self.axis_scales[:, : axes.shape[1]]
        directions = axes / np.where(sizes > 0, sizes, 1)
        return floats(sizes * np.sqrt(directions**2 @ (axis_scales**2).T) * self.noise)

    @property
    def marginals(self) -> Distribution:
        """The posterior of each reported coefficient, as one vectorised distribution."""
        if len(self.noise) == 1:
            return self.kernel(self.reported.means[0], self.scales[:, 0])
        if self.scales.size > BLOCK_CELLS:
            return _ManyMarginals(self)
        return Mixture(self.weights, self.kernel(self.reported.means.T, self.scales))

    @property
    def covariance(self) -> Array:
        """Of the reported coefficients; NaN where the tails are too heavy for one."""
        weights, means, axes = self.weights, self.reported.means, self.reported.axes
        apart = means - weights @ means
        variances = weights @ (self.noise[:, None] * self.axis_scales) ** 2
        stretch = 1 / (1 - 2 / self.df) if self.df > 2 else np.nan if self.noise.any() else 0.0
        with np.errstate(over="ignore", invalid="ignore"):
            return floats(stretch * (axes * variances) @ axes.T + (apart.T * weights) @ apart)

    @property
    def predictor(self) -> CoefficientMixture:
        """The posterior predictive distribution, for rows of the working matrix."""
        kept = self.weights > 1e-13
        scales, columns = self.noise[:, None] * self.axis_scales, np.arange(len(self.centre))
        means, axes = self.working.means, self.working.axes
        part = Components(self.weights[kept], means[kept], axes, scales[kept], columns)
        return CoefficientMixture(Gaussian(), [part], self.centre, self.noise[kept], self.df)


def with_flat_intercept(
    summary: Summary, slopes: LocationsAndAxes, axis_scales: Array, noise: Array, df: float
) -> Fit:
    """Add to a posterior of working slopes the intercept, which at the means is independent."""
    working, centre, to_reported = slopes, summary.centre, summary.basis.reporting
    if summary.has_intercept:
        means = np.insert(slopes.means, 0, summary.response_mean, axis=1)
        axes, axis_scales = np.pad(slopes.leading, (1, 0)), np.insert(axis_scales, 0, 1.0, axis=1)
        axes[0, 0] = summary.n**-0.5
        rest = slopes.null_space
        working = LocationsAndAxes(
            means, axes, rest and replace(rest, mapping=with_zero_row(rest.mapping))
        )
        to_reported = rank_one_downdate(to_reported, centre)
    return Fit(
        working=working,
        reported=working.mapped(to_reported),
        centre=centre,
        axis_scales=axis_scales,
        noise=noise,
        df=df,
    )
