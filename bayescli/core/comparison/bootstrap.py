"""The Bayesian bootstrap (Rubin, 1981) of a mean, a ratio of sums or a quantile."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.comparison.delta_method import ArmEstimate
from bayescli.core.comparison.effects import DRAWS, MetricEffect, drawn_effect
from bayescli.core.numerics.order_statistics import OrderStatistics

_KEPT, _VARIED = 100, 20
# Without it, an arm that happens to lack the rare large values is sure that there are none. This
# weight gave the nominal rate of false winners in A/A simulations, at even and at uneven splits.
PRIOR_WEIGHT = 1 / 6


@lru_cache(maxsize=1)  # every metric, arm and group would draw the same ones again
def _weights(seed: int) -> Array:
    """For the baseline and for the other arm: two rows for the prior, then one for each unit."""
    rng = np.random.default_rng([seed, 1])
    shapes = np.append([PRIOR_WEIGHT] * 2, np.ones(_KEPT))
    return floats(rng.standard_gamma(shapes[:, None], (2, len(shapes), DRAWS)))


class InfluentialUnits:
    """An arm's most influential units, and sums over the rest, gathered in flat memory.

    Those units get their own random weights. The rest's weighted sums are near their limit.
    """

    def __init__(self, estimate: ArmEstimate) -> None:
        self.estimate = estimate
        self.kept = np.empty((2, 0))  # residuals over denominators
        self.largest, self.largest_name = 0.0, ""
        self.may_be_negative = False
        self._sides = np.zeros(2)
        self._rest_sums, self._rest_products = np.zeros(2), np.zeros((2, 2))

    def add(
        self, columns: Sequence[Array], weights: Array | None, name_of: Callable[[int], str]
    ) -> None:
        """Take more of the units that gave the estimate, each as often as its weight says."""
        residuals, denominators = self.estimate.residuals(columns)
        weights = np.ones(len(residuals)) if weights is None else weights
        self.may_be_negative |= bool(columns[0].min() < 0)
        self._sides += [weights @ (residuals < 0), weights @ (residuals > 0)]
        place = int(np.argmax(abs(residuals)))
        if abs(residuals[place]) > self.largest:
            self.largest, self.largest_name = abs(float(residuals[place])), name_of(place)
        units = np.hstack([self.kept, [residuals, denominators]])
        counts = np.append(np.ones(self.kept.shape[1]), weights)
        influence = self._influence(units)
        ends = np.unique([units[0].argmin(), units[0].argmax()])
        counts[ends] -= 1
        first = np.argpartition(-influence, min(_KEPT, len(influence) - 1))[: _KEPT + 1]
        first = first[np.argsort(-influence[first], kind="stable")]
        taken = np.diff(np.minimum(np.cumsum(counts[first]), _KEPT - len(ends)), prepend=0)
        counts[first] -= taken
        kept = units[:, np.append(ends, first.repeat(taken.astype(np.intp)))]
        self.kept = kept[:, np.lexsort(kept[::-1])]
        self._rest_sums += units @ counts
        self._rest_products += (units * counts) @ units.T

    @property
    def minority(self) -> int:
        """The units on the emptier side of the estimate."""
        return int(self._sides.min())

    @property
    def next_largest(self) -> float | None:
        """For a plain mean of varied values, the largest one but for the outlier above it."""
        values = np.unique(self.kept[0])
        if len(values) < _VARIED or values[-1] < self.largest or len(self.estimate.mix) > 1:
            return None
        return float(self.estimate.raw + values[-2])

    def _influence(self, units: Array) -> Array:
        """A large denominator pulls a ratio to itself, and so may have no residual to show."""
        arm = self.estimate
        if not arm.is_ratio:
            return floats(abs(units[0]))
        return floats(np.hypot(units[0], units[1] * math.sqrt(arm.variance * arm.size)))

    @property
    def _squares(self) -> float:
        return float(self.kept[0] @ self.kept[0] + self._rest_products[0, 0])

    @property
    def largest_share(self) -> float:
        """The part of the variance that is due to one unit."""
        return self.largest**2 / self._squares if self.largest else 0.0

    @property
    def variance(self) -> float:
        """The delta method's variance of the estimate."""
        n, total = self.estimate.n, self.kept[1].sum() + self._rest_sums[1]
        return float(self._squares * n / (n - 1) / total**2)

    def errors(self, prior_units: Array, weights: Array, rng: np.random.Generator) -> Array:
        """Draws of the metric less its estimate. Each of `prior_units` has the prior's weight."""
        units = np.hstack([prior_units, self.kept])
        sums = units @ weights[: units.shape[1]]
        residual, denominator = self._rest_sums
        (residuals2, both), (_, denominators2) = self._rest_products
        slope = 0.0
        if denominator:
            # A gamma keeps the denominators positive, and is exact when they are equal.
            scale, slope = denominators2 / denominator, both / denominators2
            drawn = rng.gamma(denominator / scale, scale, DRAWS)
            sums += [slope * (drawn - denominator), drawn]
        sums[0] += rng.normal(residual, math.sqrt(max(residuals2 - slope * both, 0)), DRAWS)
        return floats(sums[0] / sums[1])


def _extremes(this: InfluentialUnits, other: InfluentialUnits) -> Array:
    """The lowest and the highest unit, also among the other arm's unless the two lie far apart."""
    units, gap = this.kept, other.estimate.value - this.estimate.value
    if abs(gap) * other.kept[1].max() <= 2 * max(this.largest, other.largest):
        moved = other.kept + np.outer([gap, 0], other.kept[1])
        units = np.hstack([units, moved])
    return floats(units[:, [units[0].argmin(), units[0].argmax()]])


def _welch_df(arms: Sequence[InfluentialUnits]) -> float:
    variances, sizes = floats([(arm.variance, arm.estimate.size) for arm in arms]).T
    if not variances.any():
        return math.inf
    return max(float(1 / ((variances / variances.sum()) ** 2 / (sizes - 1)).sum()), 1.0)


def bootstrap_effect(baseline: InfluentialUnits, arm: InfluentialUnits, seed: int) -> MetricEffect:
    """The effect on a mean or a ratio.

    The bootstrap takes the units' spread for the true one. Each draw is stretched as Student's t
    stretches a normal, with Welch's degrees of freedom, which matters only in small samples.
    """
    rng, arms = np.random.default_rng(seed), (baseline, arm)
    welch, adjusted = _welch_df(arms), baseline.estimate.adjusted
    df = max(welch - 1, 1.0) if adjusted.slope else welch
    stretch = np.sqrt(welch / rng.chisquare(df, DRAWS)) if df < math.inf else 1.0
    draws = np.empty((2, DRAWS))
    for row, (this, other) in enumerate((arms, arms[::-1])):
        errors = this.errors(_extremes(this, other), _weights(seed)[row], rng)
        size = this.estimate.size
        scale = math.sqrt(this.estimate.inflation * (size + 1) / (size - 1))
        draws[row] = this.estimate.value + errors * stretch * scale
    if not (adjusted.slope or baseline.may_be_negative or arm.may_be_negative):
        draws = np.maximum(draws, 0)
    shared = rng.normal(0, math.sqrt(adjusted.shared_variance), DRAWS)
    return drawn_effect((baseline.estimate.value, arm.estimate.value), draws, shared, df)


class Quantile:
    """One arm's quantile. Its posterior is the value whose rank is binomial.

    Values that share one of the `units` tell less, and widen that rank by their design effect.
    Each value counts as often as its weight says.
    """

    def __init__(
        self, values: Array, p: float, units: Indices | None = None, weights: Array | None = None
    ) -> None:
        self._values, self.p, self.weights = values, p, weights
        self._ranked = ranked = OrderStatistics.of(values, weights)
        self.count = ranked.size
        self.largest = float(abs(ranked.values[[0, -1]]).max())
        self.varies = bool(ranked.values[0] < ranked.values[-1])
        self.n, self.design_effect = self.count, 1.0
        self.size = float(self.n)  # Kish's effective number of units, from their rows
        self.inflation = 1.0  # what a repair has multiplied the rank's variance by
        if units is not None:
            rows = floats(np.bincount(units, weights))
            self.n, self.size = int(np.count_nonzero(rows)), float(rows.sum() ** 2 / (rows @ rows))
            sides = self.influence()
            if sides.any() and self.n > 1:
                weighted = sides if weights is None else sides * weights
                clustered = (np.bincount(units, weighted) ** 2).sum() * self.n / (self.n - 1)
                self.design_effect = max(1.0, float(clustered / (weighted @ sides)))

    @property
    def value(self) -> float:
        """Between the two nearest values, as in R's default. NumPy would copy them all first."""
        rank = (self.count - 1) * self.p
        below, above = self._ranked.at([math.floor(rank), math.ceil(rank)])
        return float(below + rank % 1 * (above - below))

    def influence(self) -> Array:
        """For each value, its side of the quantile, less the mean of those: its residual."""
        sides = np.sign(self._values - self.value)
        return floats(sides - np.average(sides, weights=self.weights))

    def repair(self, inflation: float, importance: Array | None) -> None:
        """Multiply the rank's variance, and perhaps give each value another `importance`."""
        self.inflation = inflation
        if importance is not None:
            weights = importance if self.weights is None else importance * self.weights
            order = np.argsort(self._values)
            ends = np.rint(weights[order].cumsum() * self.count / weights.sum())  # ranks are whole
            self._ranked = OrderStatistics(self._values[order], np.diff(ends, prepend=0))

    @property
    def beyond(self) -> float:
        """The expected number of values on the quantile's thinner side."""
        return round(self.count * min(self.p, 1 - self.p), 6)

    def variance(self, seed: int) -> float:
        """Of the posterior."""
        return float(self.draws(np.random.default_rng(seed)).var())

    def draws(self, rng: np.random.Generator) -> Array:
        """Draws from the posterior."""
        middle, scale = (self.count - 1) * self.p, math.sqrt(self.design_effect * self.inflation)
        errors = rng.binomial(self.count - 1, self.p, DRAWS) - middle
        return self._ranked.at(np.rint(middle + errors * scale).clip(0, self.count - 1).astype(int))


def quantile_effect(baseline: Quantile, arm: Quantile, seed: int) -> MetricEffect:
    """The effect on a quantile."""
    rng = np.random.default_rng(seed)
    draws = floats([baseline.draws(rng), arm.draws(rng)])
    return drawn_effect((baseline.value, arm.value), draws)
