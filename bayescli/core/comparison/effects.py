"""The posterior of an arm's difference and lift from the baseline, on one metric."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.comparison._reweighted import reweighted
from bayescli.core.comparison.arms import NEGLIGIBLE_NEGATIVE, Comparison
from bayescli.core.distributions import Distribution, Draws, Normal, Numerical, StudentT
from bayescli.core.numerics.logs import log

DRAWS = 20_000
_ROUNDING = 1e-13
_NEIGHBOURS = 50
_STANDARD = Normal(0, 1)

Method = Literal["normal", "bootstrap", "constant"]


@dataclass(frozen=True)
class EstimatePair:
    """Two estimates with their own variances, and a variance that moves both alike."""

    baseline: float
    arm: float
    baseline_variance: float
    arm_variance: float
    shared_variance: float = 0.0

    @property
    def sd(self) -> float:
        """The standard deviation of the difference."""
        return math.sqrt(self.baseline_variance + self.arm_variance)


class _NormalLift(Distribution):
    """arm / baseline - 1 for normal estimates (Fieller, 1954), if the baseline is all but positive.

    The lift is below t when arm - (1 + t) · baseline, which is normal, is below zero.
    """

    support = (-np.inf, np.inf)
    mean = variance = mode = floats(np.nan)

    def __init__(self, pair: EstimatePair) -> None:
        self._centre = (pair.arm - pair.baseline) / pair.baseline
        variances = floats([pair.baseline_variance, pair.arm_variance, pair.shared_variance])
        self._base, self._arm, self._shared = variances / pair.baseline / pair.baseline

    def _sd_at(self, t: ArrayLike) -> Array:
        t = np.clip(floats(t), -1e100, 1e100)
        return floats(np.sqrt(self._arm + self._base * (1 + t) ** 2 + self._shared * t * t))

    def _half_slope(self, t: ArrayLike) -> Array:
        """Half the derivative of the variance."""
        return floats(self._base * (1 + floats(t)) + self._shared * floats(t))

    def tail(self, x: ArrayLike, upper: bool) -> Array:
        return Normal(self._centre, self._sd_at(x)).tail(x, upper)

    @np.errstate(all="ignore")
    def tail_point(self, area: ArrayLike, upper: bool) -> Array:
        z = special.ndtri(area) * (-1 if upper else 1)
        room, pull = 1 - z * z * (self._base + self._shared), z * self._half_slope(self._centre)
        step = z * (pull + np.sqrt(pull * pull + room * self._sd_at(self._centre) ** 2)) / room
        return floats(np.where(room > 0, self._centre + step, z * np.inf))

    @np.errstate(all="ignore")
    def log_likelihood(self, x: ArrayLike) -> Array:
        """Of the two estimates at this lift, with a flat prior on the baseline."""
        return Normal(self._centre, np.maximum(self._sd_at(x), 1e-150)).logpdf(x)

    @np.errstate(all="ignore")
    def logpdf(self, x: ArrayLike) -> Array:
        stretch = 1 - (floats(x) - self._centre) * self._half_slope(x) / self._sd_at(x) ** 2
        return floats(
            self.log_likelihood(x) + log(np.where(np.isfinite(stretch), np.maximum(stretch, 0), 0))
        )


@dataclass(frozen=True)
class MetricEffect:
    """The posteriors of the difference and of the lift, each with its point estimate.

    There is no lift if the baseline may be zero or less. `df` is that of the difference's tails.
    """

    pair: EstimatePair
    method: Method
    difference: Distribution
    lift: Distribution | None
    difference_estimate: float
    lift_estimate: float
    df: float = math.inf
    baselines: Array | None = None  # the baseline in each of the sorted draws of the lift
    draws_beyond: float = math.inf  # how many lay further out than the median that a prior gave

    @property
    def sd(self) -> float:
        """Of the difference; NaN where the units are too few for it to be finite."""
        return float(self.difference.sd) if self.df > 2 else math.nan

    @property
    def p_tie(self) -> float:
        """The chance of no difference at all, as between quantiles of a coarse timer."""
        return float(self.difference.mass(0, 0)) if isinstance(self.difference, Draws) else 0.0

    def p_better(self, lower_is_better: bool) -> float:
        """The chance that the arm is the better one. A tie counts half."""
        exact = self.lift if isinstance(self.lift, Numerical) else self.difference
        chance = float(exact.tail(0, upper=not lower_is_better))
        if not isinstance(exact, Draws):
            return chance
        count = len(exact.values)  # so many draws cannot show certainty
        return ((chance + self.p_tie / 2) * count + 0.5) / (count + 1)

    def verdict(self, lower_is_better: bool, level: float, log_bf: float | None = None) -> str:
        """`better` or `worse` if the equal-tailed interval leaves out zero; `same`; or `unclear`.

        A sequential verdict, which has a `log_bf`, needs a Bayes factor of 1 / (1 - level) too.
        """
        if self.method == "constant" and not self.difference_estimate:
            return "same"
        p_better = self.p_better(lower_is_better)
        too_soon = log_bf is not None and log_bf < -math.log1p(-level)
        if too_soon or abs(p_better - 0.5) <= level / 2:
            return "unclear"
        return "better" if p_better > 0.5 else "worse"

    @property
    def z(self) -> float:
        """The normal score of the chance that the arm is higher, also beyond the last draw."""
        if not isinstance(self.difference, Draws):
            gap = self.difference_estimate
            return gap / self.sd if self.sd else math.copysign(math.inf, gap) if gap else 0.0
        z, values = float(special.ndtri(self.p_better(False))), self.difference.values
        if values.min() > 0 or values.max() < 0:
            return math.copysign(max(abs(z), abs(self.difference_estimate) / self.pair.sd), z)
        return z

    def expected_loss(self, lower_is_better: bool) -> float:
        """How far the arm falls short of the baseline, on average, counting 0 where it does not."""
        sign = 1 if lower_is_better else -1
        if isinstance(self.difference, Draws):
            losses = np.maximum(sign * self.difference.values, 0)
            return float(losses.mean()) if self.df > 1 else math.nan
        gap, sd = sign * self.difference_estimate, self.sd
        if not sd:
            return max(0.0, gap)
        return max(0.0, float(sd * _STANDARD.pdf(gap / sd) + gap * _STANDARD.cdf(gap / sd)))

    def under(self, prior: Distribution, seed: int) -> "MetricEffect":
        """With a prior on the lift."""
        pair = self.pair
        if self.lift is None or self.method == "constant":
            return self
        if isinstance(self.lift, Draws) and self.baselines is not None:
            return self._drawn_under(prior, self.lift.values, self.baselines, seed)
        data = _NormalLift(pair)
        lift = Numerical(
            lambda t: prior.logpdf(t) + data.log_likelihood(t),
            prior.support,
            np.append(prior.breakpoints(), data.breakpoints()),
        )
        knots = np.linspace(-4.5, 4.5, 91)
        scores = special.ndtri((np.arange(DRAWS) + 0.5) / DRAWS)
        lifts = np.interp(scores, knots, lift.quantile(special.ndtr(knots)))
        # Given the lift, the baseline is normal: both arms measure it.
        link = (1 + lifts) * pair.baseline_variance + lifts * pair.shared_variance
        total = pair.arm_variance + (1 + lifts) * link - lifts * pair.shared_variance
        centre = pair.baseline + link / total * (pair.arm - (1 + lifts) * pair.baseline)
        variance = np.maximum(pair.baseline_variance + pair.shared_variance - link**2 / total, 0)
        difference = Draws(lifts * np.random.default_rng(seed).normal(centre, np.sqrt(variance)))
        return replace(
            self,
            difference=difference,
            lift=lift,
            difference_estimate=float((lifts * centre).mean()),
            lift_estimate=float(lift.median),
        )

    def _drawn_under(
        self, prior: Distribution, flat: Array, baselines: Array, seed: int
    ) -> "MetricEffect":
        """Two normal estimates would not do: they can be surer than skewed or tied draws are."""
        lifts, shares = reweighted(flat, prior, DRAWS)
        # Each lift takes the baseline of one of the draws that are nearest to it.
        nearest = np.clip(shares * len(flat), _NEIGHBOURS, len(flat) - _NEIGHBOURS).astype(np.intp)
        nearest += np.random.default_rng(seed).integers(-_NEIGHBOURS, _NEIGHBOURS, DRAWS)
        lift, difference = Draws(lifts), Draws(lifts * baselines[nearest])
        estimates, middle = (float(difference.median), float(lift.median)), shares[DRAWS // 2]
        beyond = len(flat) * float(min(middle, 1 - middle))
        return MetricEffect(
            self.pair, self.method, difference, lift, *estimates, draws_beyond=beyond
        )


def normal_effect(pair: EstimatePair) -> MetricEffect:
    """The effect when both estimates are normal, or exact."""
    method: Method = "normal" if pair.sd else "constant"
    gap = pair.arm - pair.baseline
    if not pair.sd and abs(gap) <= _ROUNDING * abs(pair.baseline):
        gap = 0.0
    difference = Normal(gap, pair.sd)
    baseline = Normal(pair.baseline, math.sqrt(pair.baseline_variance + pair.shared_variance))
    if baseline.cdf(0) > NEGLIGIBLE_NEGATIVE:
        return MetricEffect(pair, method, difference, None, gap, math.nan)
    lift = _NormalLift(pair) if pair.sd else Normal(gap / pair.baseline, 0)
    return MetricEffect(pair, method, difference, lift, gap, gap / pair.baseline)


def drawn_effect(
    estimates: tuple[float, float], draws: Array, shared: Array | float = 0.0, df: float = math.inf
) -> MetricEffect:
    """The effect from two rows of draws, the baseline's first, and draws that move both alike."""
    first, second = np.where(np.ptp(draws, axis=1) > 0, draws.var(axis=1), 0).tolist()
    pair = EstimatePair(*estimates, first, second, float(np.var(shared)))
    if not pair.sd:
        return normal_effect(pair)
    gap, gaps, baselines = pair.arm - pair.baseline, draws[1] - draws[0], draws[0] + shared
    positive = baselines > 0
    if pair.baseline <= 0 or 1 - positive.mean() > NEGLIGIBLE_NEGATIVE:
        return MetricEffect(pair, "bootstrap", Draws(gaps), None, gap, math.nan, df)
    lifts = gaps[positive] / baselines[positive]
    baselines = baselines[positive][np.argsort(lifts)]
    return MetricEffect(
        pair, "bootstrap", Draws(gaps), Draws(lifts), gap, gap / pair.baseline, df, baselines
    )


def chances_of_being_best(pairs: Sequence[EstimatePair], lower_is_better: bool) -> Array:
    """For the baseline that the pairs share, and then each arm, with all estimates as normal."""
    values = floats([pairs[0].baseline, *(pair.arm for pair in pairs)])
    sds = np.sqrt([pairs[0].baseline_variance, *(pair.arm_variance for pair in pairs)])
    # An exact estimate gets a width too small to matter, so that tied ones share their chance.
    sds = np.maximum(sds, 1e-7 * max(np.ptp(values), sds.max()) or 1)
    arms = [StudentT(1e9, value - values[0], sd) for value, sd in zip(values, sds, strict=True)]
    return Comparison(arms).ranking(lower_is_better=lower_is_better).p_best
