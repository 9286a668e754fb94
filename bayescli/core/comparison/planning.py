"""How many more trials make a comparison of two proportions decisive."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import special

from bayescli.core._arguments import require_counts, require_probability
from bayescli.core.arrays import Array, Mask, floats
from bayescli.core.distributions import Beta
from bayescli.core.numerics.logs import log_beta_kernel
from bayescli.errors import InputError

MOST_TRIALS = 10**15
_MOST_OUTCOMES = 1024  # past this many counts, neighbouring ones are taken together
_MOST_TERMS = 100_000
_JAGGED_BELOW, _LOOK_BACK = 1000, 20
_LEAST_SHAPE = 0.5  # the fixed rule below is made for shapes from here up
_STEPS = np.linspace(-3.2, 3.2, 65)[:, None]
_NODES, _WEIGHTS = 2 * np.sinh(_STEPS), np.cosh(_STEPS)


def _by_series(shapes: Array) -> Array:
    """An Edgeworth series for the difference in log odds, whose cumulants are polygammas."""
    signs = floats([1, -1, -1, 1])
    inverse = 1 / np.maximum(shapes - 0.5, 0.25)
    squares = inverse * inverse
    variance = inverse.sum(axis=0)
    z = -np.log(inverse[0] * inverse[3] / (inverse[1] * inverse[2])) / np.sqrt(variance)
    skew = -(signs @ squares) / variance**1.5
    kurtosis = 2 * (squares * inverse).sum(axis=0) / variance**2
    z2 = z * z
    terms = (
        skew * (z2 - 1) / 6 - z * (kurtosis * (z2 - 3) + skew**2 * (z2 * (z2 - 10) + 15) / 3) / 24
    )
    return floats(special.ndtr(z) + terms * np.exp(-z2 / 2) / np.sqrt(2 * np.pi))


def _by_quadrature(shapes: Array) -> Array:
    """The trapezoid rule over the log odds of the narrower of the two."""
    swapped = (1 / shapes[:2]).sum(axis=0) < (1 / shapes[2:]).sum(axis=0)
    a, b, c, d = np.where(swapped, shapes[[2, 3, 0, 1]], shapes)
    u = np.log(c / d) + np.sqrt(1 / c + 1 / d) * _NODES
    weights = _WEIGHTS * np.exp(log_beta_kernel(c, d, special.expit(u), special.expit(-u)))
    outer = special.betainc(np.where(u > 0, b, a), np.where(u > 0, a, b), special.expit(-np.abs(u)))
    above = (weights * np.where(u > 0, outer, 1 - outer)).sum(axis=0) / weights.sum(axis=0)
    return floats(np.where(swapped, 1 - above, above))


def exceeds(shapes: Array, threshold: float) -> Mask:
    """Whether P(beta(a, b) > beta(c, d)) >= threshold, for `shapes` with the rows a, b, c and d.

    The quick series decides, except where its error could reach the threshold.
    """
    chances, least = _by_series(shapes), shapes.min(axis=0)
    doubtful = (np.abs(chances - threshold) < 0.1 * least**-1.5) & (least < 1000)
    if doubtful.any():
        chances[doubtful] = _by_quadrature(shapes[:, doubtful])
    return chances >= threshold - 1e-9  # small counts give fractions that can equal it exactly


@dataclass(frozen=True)
class _Predictive:
    """The successes in further trials: the range that holds their mass, and P(count <= k)."""

    least: float
    most: float
    cdf: Callable[[Array], Array]

    def outcomes(self) -> tuple[Array, Array]:
        """Counts, or the middles of short runs of counts, and their probabilities."""
        edges = np.unique(np.round(np.linspace(self.least - 1, self.most, _MOST_OUTCOMES + 1)))
        chances = np.diff(self.cdf(edges))
        return ((edges[:-1] + 1 + edges[1:]) / 2)[chances > 1e-14], chances[chances > 1e-14]


def _span(trials: int, rate: float, inflation: float) -> tuple[float, float]:
    reach = 7 * np.sqrt(trials * rate * (1 - rate) * inflation) + 20 * inflation
    return max(np.floor(trials * rate - reach), 0), min(np.ceil(trials * rate + reach), trials)


def _binomial(trials: int, rate: float) -> _Predictive:
    def cdf(k: Array) -> Array:
        inner = np.clip(k, 0, trials - 1)
        area = Beta(inner + 1, trials - inner).sf(rate)
        return np.select([k < 0, k >= trials], [0.0, 1.0], area)

    return _Predictive(*_span(trials, rate, 1), cdf)


def _beta_binomial(trials: int, posterior: Beta) -> _Predictive:
    a, b = float(posterior.a), float(posterior.b)
    least, most = _span(trials, a / (a + b), (a + b + trials) / (a + b + 1))
    if most - least > _MOST_TERMS:
        # So many counts are as good as continuous: a beta with their mean and variance.
        share = (trials - 1) / (a + b + trials)
        smooth = Beta(a * share, b * share)
        return _Predictive(least, most, lambda k: smooth.cdf((k + 0.5) / trials))
    k = np.arange(least, most)
    logs = np.append(
        0, np.cumsum(np.log((trials - k) / (k + 1) * (a + k) / (b + (trials - k - 1))))
    )
    sums = np.append(0, np.cumsum(np.exp(logs - logs.max())))
    places = np.arange(least - 1, most + 1)
    return _Predictive(least, most, lambda count: np.interp(count, places, sums / sums[-1]))


@dataclass(frozen=True)
class Plan:
    """The further trials for each arm, or None if no number will do, and the chance they give."""

    additional_per_arm: int | None
    p_decisive: float

    def inflated(self, dispersion: float) -> "Plan":
        """For trials that vary so many times as much as independent ones."""
        size = self.additional_per_arm
        return Plan(size and math.ceil(size * dispersion), self.p_decisive)


@dataclass(frozen=True)
class Trial:
    """Two arms so far. The trial is decisive once an arm is best with probability `threshold`.

    Future data follow the posteriors, or else the two true `rates`. Where those differ, only a
    win for the arm with the higher rate counts.
    """

    first: Beta
    second: Beta
    threshold: float = 0.95
    rates: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        if not 0.5 < self.threshold < 1:
            raise InputError(f"threshold must be above 0.5 and below 1, but is {self.threshold}.")
        for rate in self.rates or ():
            require_probability("Each of the rates", rate, ends=True)
        if min(self.first.a, self.first.b, self.second.a, self.second.b) < _LEAST_SHAPE:
            raise InputError(
                f"A plan needs posteriors with shapes of at least {_LEAST_SHAPE}, but has "
                f"{self.first} and {self.second}. Use the uniform or the jeffreys prior."
            )

    def p_decisive(self, additional: int) -> float:
        """The chance of a decisive result after so many more trials in each arm."""
        if not 0 <= additional <= MOST_TRIALS:
            raise InputError(f"The further trials must be from 0 to 1e15, but are {additional}.")
        require_counts(additional=additional)
        arms, rates = (self.first, self.second), self.rates
        if rates is None or not additional:
            futures = [_beta_binomial(additional, arm) for arm in arms]
        else:
            futures = [_binomial(additional, rate) for rate in rates]
        winners = [w for w in (0, 1) if rates is None or rates[w] >= rates[1 - w]]
        return min(sum(self._p_win(w, futures, additional) for w in winners), 1.0)

    def plan(self, power: float = 0.8) -> Plan:
        """The size at which `p_decisive` reaches `power`."""
        require_probability("power", power)
        chance = cache(self.p_decisive)
        short, enough = -1, 0
        while chance(enough) < power:
            if enough == MOST_TRIALS:
                return Plan(None, chance(enough))
            short, enough = enough, min(4 * enough + 1, MOST_TRIALS)
        while enough - short > 1:
            middle = (short + enough) // 2
            short, enough = (middle, enough) if chance(middle) < power else (short, middle)
        # Whole counts make the chance jagged, so a slightly smaller size may do as well.
        while enough < _JAGGED_BELOW and short > max(enough - _LOOK_BACK, 0):
            enough = short if chance(short) >= power else enough
            short -= 1
        return Plan(enough, chance(enough))

    def _p_win(self, winner: int, futures: list[_Predictive], trials: int) -> float:
        """For each outcome of the other arm, bisect for the fewest successes that beat it."""
        ours, theirs = (self.second, self.first) if winner else (self.first, self.second)
        future, (counts, chances) = futures[winner], futures[1 - winner].outcomes()
        rival = [theirs.a + counts, theirs.b + (trials - counts)]
        too_few = np.full_like(counts, future.least - 1)
        enough = np.full_like(counts, future.most + 1)
        while (undecided := enough - too_few > 1).any():
            k = np.clip(np.floor((too_few + enough) / 2), future.least, future.most)
            wins = exceeds(floats([ours.a + k, ours.b + (trials - k), *rival]), self.threshold)
            too_few = np.where(undecided & ~wins, k, too_few)
            enough = np.where(undecided & wins, k, enough)
        return float(chances @ (1 - future.cdf(too_few)))
