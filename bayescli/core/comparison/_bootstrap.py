"""The Bayesian bootstrap (Rubin, 1981) of a mean, a ratio of sums or a quantile."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.comparison._effects import DRAWS, Effect, drawn_effect
from bayescli.core.comparison._unit_means import Adjustment, Estimate

_KEPT = 100
# Without it, an arm that happens to lack the rare large values is sure that there are none. This
# weight gave the nominal rate of false winners in A/A simulations, at even and at uneven splits.
PRIOR_WEIGHT = 1 / 6


@lru_cache(maxsize=1)  # every metric, arm and group would draw the same ones again
def _weights(seed: int) -> Array:
    """For the baseline and for the other arm: two rows for the prior, then one for each unit."""
    rng = np.random.default_rng([seed, 1])
    shapes = np.append([PRIOR_WEIGHT] * 2, np.ones(_KEPT))
    return floats(rng.standard_gamma(shapes[:, None], (2, len(shapes), DRAWS)))


class Residuals:
    """An arm's most influential units, and sums over the rest, gathered in flat memory.

    Those units get their own random weights. The rest's weighted sums are near their limit.
    """

    def __init__(self, estimate: Estimate) -> None:
        self.estimate = estimate
        self.kept = np.empty((2, 0))  # residuals over denominators
        self.largest, self.largest_name = 0.0, ""
        self.may_be_negative = False
        self._rest_sums, self._rest_products = np.zeros(2), np.zeros((2, 2))

    def add(self, columns: Sequence[Array], name_of: Callable[[int], str]) -> None:
        """Take more of the units that gave the estimate."""
        residuals, denominators = self.estimate.residuals(columns)
        self.may_be_negative |= bool(columns[0].min() < 0)
        place = int(np.argmax(abs(residuals)))
        if abs(residuals[place]) > self.largest:
            self.largest, self.largest_name = abs(float(residuals[place])), name_of(place)
        units = np.hstack([self.kept, [residuals, denominators]])
        influence = self._influence(units)
        influence[[units[0].argmin(), units[0].argmax()]] = np.inf
        order = np.argpartition(-influence, min(_KEPT, len(influence) - 1))
        kept, rest = units[:, order[:_KEPT]], units[:, order[_KEPT:]]
        self.kept = kept[:, np.lexsort(kept[::-1])]
        self._rest_sums += rest.sum(axis=1)
        self._rest_products += rest @ rest.T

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


def _extremes(own: Residuals, other: Residuals) -> Array:
    """The lowest and the highest unit, also among the other arm's unless the two lie far apart."""
    units, gap = own.kept, other.estimate.value - own.estimate.value
    if abs(gap) * other.kept[1].max() <= 2 * max(own.largest, other.largest):
        moved = other.kept + np.outer([gap, 0], other.kept[1])
        units = np.hstack([units, moved])
    return floats(units[:, [units[0].argmin(), units[0].argmax()]])


def _welch_df(arms: Sequence[Residuals]) -> float:
    variances, sizes = floats([(arm.variance, arm.estimate.size) for arm in arms]).T
    if not variances.any():
        return math.inf
    return max(float(1 / ((variances / variances.sum()) ** 2 / (sizes - 1)).sum()), 1.0)


def bootstrap_effect(
    baseline: Residuals, arm: Residuals, adjusted: Adjustment, seed: int
) -> Effect:
    """The effect on a mean or a ratio.

    The bootstrap takes the units' spread for the true one. Each draw is stretched as Student's t
    stretches a normal, with Welch's degrees of freedom, which matters only in small samples.
    """
    rng, arms = np.random.default_rng(seed), (baseline, arm)
    welch = _welch_df(arms)
    df = max(welch - 1, 1.0) if adjusted.slope else welch
    stretch = np.sqrt(welch / rng.chisquare(df, DRAWS)) if df < math.inf else 1.0
    draws = np.empty((2, DRAWS))
    for row, (own, other) in enumerate((arms, arms[::-1])):
        errors, size = (
            own.errors(_extremes(own, other), _weights(seed)[row], rng),
            own.estimate.size,
        )
        draws[row] = own.estimate.value + errors * stretch * math.sqrt((size + 1) / (size - 1))
    if not (adjusted.slope or baseline.may_be_negative or arm.may_be_negative):
        draws = np.maximum(draws, 0)
    shared = rng.normal(0, math.sqrt(adjusted.shared_variance), DRAWS)
    return drawn_effect((baseline.estimate.value, arm.estimate.value), draws, shared, df)


class Quantile:
    """One arm's quantile. Its posterior is the value whose rank is binomial.

    Values that share one of the `units` tell less, and widen that rank by their design effect.
    """

    def __init__(self, values: Array, p: float, units: Indices | None = None) -> None:
        self._sorted, self._p = np.sort(values), p
        self.value = float(np.quantile(self._sorted, p))
        self.largest = float(abs(self._sorted[[0, -1]]).max())
        self.varies = bool(self._sorted[0] < self._sorted[-1])
        self.n, self.design_effect = len(values), 1.0
        self.size = float(self.n)  # Kish's effective number of units, from their rows
        if units is not None:
            rows = floats(np.bincount(units))
            self.n, self.size = int(np.count_nonzero(rows)), float(rows.sum() ** 2 / (rows @ rows))
            sides = np.sign(values - self.value)
            sides -= sides.mean()
            if sides.any() and self.n > 1:
                clustered = (np.bincount(units, sides) ** 2).sum() * self.n / (self.n - 1)
                self.design_effect = max(1.0, float(clustered / (sides @ sides)))

    @property
    def beyond(self) -> float:
        """The expected number of values on the quantile's thinner side."""
        return round(len(self._sorted) * min(self._p, 1 - self._p), 6)

    def draws(self, rng: np.random.Generator) -> Array:
        """Draws from the posterior."""
        last = len(self._sorted) - 1
        middle = last * self._p
        ranks = middle + (rng.binomial(last, self._p, DRAWS) - middle) * self.design_effect**0.5
        return floats(self._sorted[np.clip(np.rint(ranks), 0, last).astype(np.intp)])


def quantile_effect(baseline: Quantile, arm: Quantile, seed: int) -> Effect:
    """The effect on a quantile."""
    rng = np.random.default_rng(seed)
    draws = floats([baseline.draws(rng), arm.draws(rng)])
    return drawn_effect((baseline.value, arm.value), draws)
