"""Means and ratios of sums over an experiment's units, from one pass in flat memory.

A metric's columns are its values, then its denominators and its covariate if it has them. Each
unit gets a residual, and the estimate's error is their sum over the sum of the denominators. That
is the delta method (Deng, Knoblich and Lu, 2018), with CUPED (Deng and others, 2013).
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from bayescli.core.arrays import Array, floats

_LARGEST = 1e50
_BLOCK = 16384  # units whose products stay in the processor's cache
_ROUNDING = 1e-13
_RESOLVED = 1e-6  # a smaller share of the columns' squares loses its fourth powers to cancellation
_NORMAL_UNITS, _NORMAL_CONTRIBUTORS = 100, 10
_NORMAL_SKEW = 0.15  # moves the ends of a 95% interval by 0.07 sd


def in_safe_range(size: float) -> bool:
    """Whether a number is 0, or from 1e-50 to 1e50 in size."""
    return size == 0 or 1 / _LARGEST < abs(size) < _LARGEST


class PowerSums:
    """Sums of all products of up to four columns, and so the moments of any mix of the columns."""

    def __init__(self, origin: Array) -> None:
        self._origin = origin  # one of the units, so that identical values cancel exactly
        self._first, self._second = np.triu_indices(len(origin) + 1)
        self._sums = np.zeros((len(self._first),) * 2)

    @np.errstate(over="ignore", invalid="ignore")
    def add(self, columns: Sequence[Array], weights: Array | None = None) -> None:
        """Take more units, each as often as its weight says."""
        pairs = np.triu_indices(len(self._sums))
        for start in range(0, len(columns[0]), _BLOCK):
            block = slice(start, start + _BLOCK)
            linear = [column[block] - at for column, at in zip(columns, self._origin, strict=True)]
            products = (x * y for x, y in combinations_with_replacement(linear, 2))
            terms = [np.ones(len(linear[0])), *linear, *products]
            weighted = terms if weights is None else [term * weights[block] for term in terms]
            # For so few rows, BLAS takes twice as long over one product of matrices.
            self._sums[pairs] += [terms[i].dot(weighted[j]) for i, j in zip(*pairs, strict=True)]
        self._sums.T[pairs] = self._sums[pairs]

    @property
    def in_range(self) -> bool:
        """Whether the values' fourth powers are within float range."""
        sizes = np.maximum(abs(self._origin), abs(self._offsets))
        return bool(abs(self._sums).max() < _LARGEST**4) and all(map(in_safe_range, sizes))

    @property
    def n(self) -> int:
        """The number of units."""
        return int(self._sums[0, 0])

    @property
    def _offsets(self) -> Array:
        return floats(self._sums[0, 1 : len(self._origin) + 1] / self.n)

    @property
    def means(self) -> Array:
        """The mean of each column."""
        return self._origin + self._offsets

    @property
    def scatter(self) -> Array:
        """The sums of squares and products of the centred columns."""
        linear = slice(1, len(self._origin) + 1)
        return floats(self._sums[linear, linear] - self.n * np.outer(self._offsets, self._offsets))

    @property
    def can_divide(self) -> bool:
        """Whether two units or more add to the second column, which is nowhere negative."""
        total, squares = self.n * self.means[1], self.scatter[1, 1] + self.n * self.means[1] ** 2
        return bool(total > 0 and total**2 > squares * (1 + 1e-9))

    def central(self, mix: Array) -> tuple[float, float, float]:
        """The sums of squares, cubes and fourth powers of a centred mix of the columns."""
        line = np.append(-mix @ self._offsets, mix)
        square = line[self._first] * line[self._second] * (2 - (self._first == self._second))
        with_square = self._sums @ square
        return with_square[0], line @ with_square[: len(line)], square @ with_square


@dataclass(frozen=True)
class Adjustment:
    """The metric's slope on its covariate within the arms, and that covariate over all of them."""

    slope: float = 0.0
    centre: float = 0.0
    shared_variance: float = 0.0  # what not knowing `centre` adds to every arm alike
    imbalance: float = 0.0  # the furthest arm's distance from `centre`, in standard errors


@dataclass
class ArmEstimate:
    """One arm's metric, and how its units' residuals are made."""

    n: int
    raw: float
    value: float  # after adjusting for the covariate
    variance: float
    third_cumulant: float  # of the Bayesian bootstrap's posterior
    contributors: float  # how many equal residuals would be as concentrated; 0 if unknown
    size: float  # Kish's effective number of units, from the denominators
    is_ratio: bool
    denominator: float  # the mean one
    means: Array
    mix: Array
    adjusted: Adjustment
    inflation: float = 1.0  # what a repair has multiplied the variance by

    @property
    def is_proportion(self) -> bool:
        """Whether it is the plain mean of values with the variance of zeros and ones."""
        bernoulli = self.value * (1 - self.value) / (self.n - 1)
        return len(self.mix) == 1 and math.isclose(self.variance, bernoulli, rel_tol=1e-9)

    def repair(self, shift: float, inflation: float) -> None:
        """Move it, and multiply its variance."""
        self.value, self.variance = self.value + shift, self.variance * inflation
        self.third_cumulant, self.inflation = self.third_cumulant * inflation**1.5, inflation

    def cell_columns(self, columns: Sequence[Array]) -> list[Array]:
        """Each unit's residual, its square and its denominator, where the mean denominator is 1."""
        residuals, denominators = (each / self.denominator for each in self.residuals(columns))
        return [residuals, residuals**2, denominators]

    def residual_sums(self, layers: Array) -> Array:
        """The sums of the first of `cell_columns`, from those of the rows and of each column."""
        sums = self.mix @ (layers[1:] - self.means[:, None] * layers[0]) / self.denominator
        return floats(sums * bool(self.contributors))  # or else they are only rounding

    def residuals(self, columns: Sequence[Array]) -> tuple[Array, Array]:
        """Each unit's residual and denominator."""
        stacked = floats(columns)
        residuals = self.mix @ (stacked - self.means[:, None])
        if len(columns) > 1:
            noise = _ROUNDING * abs(self.mix) @ (abs(stacked) + abs(self.means[:, None]))
            residuals[abs(residuals) <= noise] = 0
        return residuals, stacked[1] if self.is_ratio else np.ones(len(residuals))


def _linearised(sums: PowerSums, is_ratio: bool) -> tuple[float, float, Array]:
    """The unadjusted estimate, the mean denominator, and the mix that gives the residuals."""
    means = sums.means
    denominator = means[1] if is_ratio else 1.0
    mix = np.eye(len(means))[0]
    if is_ratio:
        mix[1] = -means[0] / denominator
    return float(means[0] / denominator), float(denominator), mix


def _adjustment(arms: Sequence[PowerSums], is_ratio: bool) -> Adjustment:
    """The adjustment for the last column."""
    sizes, means = floats([arm.n for arm in arms]), floats([arm.means[-1] for arm in arms])
    squares, total = sum(arm.scatter[-1, -1] for arm in arms), sizes.sum()
    if not squares > 0:
        return Adjustment()
    products = 0.0
    for arm in arms:
        _, denominator, mix = _linearised(arm, is_ratio)
        products += mix @ arm.scatter[-1] / denominator
    slope, centre = products / squares, sizes @ means / total
    variance = squares / (total - len(arms))
    # An arm that lacks the covariate sits at the others' mean. Nothing is then taken off the
    # difference, so nothing may be taken off its variance.
    flat = floats([arm.scatter[-1, -1] for arm in arms]) == 0
    if (abs(means[flat] - centre) < 1e-6 * math.sqrt(variance)).any():
        return Adjustment()
    if len(arms) == 1:
        return Adjustment(slope, centre)
    distances = abs(means - centre) / np.sqrt(variance * (1 / sizes - 1 / total))
    return Adjustment(slope, centre, slope * slope * variance / total, distances.max())


def _estimate(sums: PowerSums, is_ratio: bool, adjusted: Adjustment) -> ArmEstimate:
    n, means, scatter = sums.n, sums.means, sums.scatter
    raw, denominator, mix = _linearised(sums, is_ratio)
    mix[-1] -= adjusted.slope * denominator
    squares, cubes, fourths = sums.central(mix)
    resolved = squares > _RESOLVED * (mix * mix) @ scatter.diagonal() and fourths > 0
    return ArmEstimate(
        n=n,
        raw=raw,
        value=raw - adjusted.slope * (means[-1] - adjusted.centre),
        variance=max(squares, 0) / (n - 1) / n / denominator / denominator,
        third_cumulant=2 * cubes / (n * denominator) ** 3,
        contributors=squares * squares / fourths if resolved else 0.0,
        size=n / (1 + scatter[1, 1] / n / denominator**2) if is_ratio else n,
        is_ratio=is_ratio,
        denominator=denominator,
        means=means,
        mix=mix,
        adjusted=adjusted,
    )


def arm_estimates(
    arms: Mapping[str, PowerSums], is_ratio: bool, has_covariate: bool
) -> dict[str, ArmEstimate]:
    """For arms of two units or more, whose denominators do not add up to zero."""
    adjusted = _adjustment([*arms.values()], is_ratio) if has_covariate else Adjustment()
    return {arm: _estimate(sums, is_ratio, adjusted) for arm, sums in arms.items()}


def near_normal(baseline: ArmEstimate, arm: ArmEstimate) -> bool:
    """Whether the normal limit agrees with the Bayesian bootstrap, for difference and lift."""
    skew = abs(arm.third_cumulant - baseline.third_cumulant)
    baseline_sd = math.sqrt(baseline.variance)
    return (
        min(baseline.size, arm.size) >= _NORMAL_UNITS
        and min(baseline.contributors, arm.contributors) >= _NORMAL_CONTRIBUTORS
        and skew <= _NORMAL_SKEW * (baseline.variance + arm.variance) ** 1.5
        # A lift magnifies any error in the lower tail of a baseline that is not far above zero.
        and not baseline_sd < baseline.value < 10 * baseline_sd
    )
