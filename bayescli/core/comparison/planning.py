"""How many more trials make a comparison of two proportions decisive."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from bayescli.core._arguments import require_counts, require_probability
from bayescli.core.arrays import Array, floats
from bayescli.core.comparison._decisive import LEAST_SHAPE, exceeds
from bayescli.core.distributions import Beta
from bayescli.errors import InputError

MOST_TRIALS = 10**15
_MOST_OUTCOMES = 1024  # past this many counts, neighbouring ones are taken together
_MOST_TERMS = 100_000
_JAGGED_BELOW, _LOOK_BACK = 1000, 20


@dataclass(frozen=True)
class _Future:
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


def _binomial(trials: int, rate: float) -> _Future:
    def cdf(k: Array) -> Array:
        inner = np.clip(k, 0, trials - 1)
        area = Beta(inner + 1, trials - inner).sf(rate)
        return np.select([k < 0, k >= trials], [0.0, 1.0], area)

    return _Future(*_span(trials, rate, 1), cdf)


def _beta_binomial(trials: int, posterior: Beta) -> _Future:
    a, b = float(posterior.a), float(posterior.b)
    least, most = _span(trials, a / (a + b), (a + b + trials) / (a + b + 1))
    if most - least > _MOST_TERMS:
        # So many counts are as good as continuous: a beta with their mean and variance.
        share = (trials - 1) / (a + b + trials)
        smooth = Beta(a * share, b * share)
        return _Future(least, most, lambda k: smooth.cdf((k + 0.5) / trials))
    k = np.arange(least, most)
    logs = np.append(
        0, np.cumsum(np.log((trials - k) / (k + 1) * (a + k) / (b + (trials - k - 1))))
    )
    sums = np.append(0, np.cumsum(np.exp(logs - logs.max())))
    places = np.arange(least - 1, most + 1)
    return _Future(least, most, lambda count: np.interp(count, places, sums / sums[-1]))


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
        if min(self.first.a, self.first.b, self.second.a, self.second.b) < LEAST_SHAPE:
            raise InputError(
                f"A plan needs posteriors with shapes of at least {LEAST_SHAPE}, but has "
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

    def _p_win(self, winner: int, futures: list[_Future], trials: int) -> float:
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
