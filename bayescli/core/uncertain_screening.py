"""A diagnostic test whose prevalence, sensitivity or specificity is a beta distribution.

The chance of disease is a ratio of averages over the inputs, not the average of their ratio: a
positive result is itself evidence of a high false-positive rate.

For its spread, the log odds of disease are a sum of three independent terms, one from each input.
Each term is laid on a common lattice and the three are convolved, so nothing is simulated.
"""

import math
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.distributions import Beta, Distribution, Normal
from bayescli.core.numerics.logs import log, log_beta_kernel
from bayescli.core.numerics.roots import solve
from bayescli.core.numerics.shortest import shortest_interval
from bayescli.core.screening import Screening, _decimal
from bayescli.errors import NoAnswerError

_NODES = 2**18
_CELLS = 2**16
_LEAST_SHAPE = 0.1  # below this, the tails in log odds are too long for the lattice
_DEPTH = 25  # nodes reach to exp(-25) of the peak density


def _log_weight(p: Beta, log_odds: Array) -> Array:
    return log_beta_kernel(p.a, p.b, special.expit(log_odds), special.expit(-log_odds))


def _term(p: float | Beta, on_log: int, on_log_complement: int) -> tuple[Array, Array]:
    """The values of on_log · log p + on_log_complement · log(1 - p), and their weights."""
    if not isinstance(p, Beta):
        value = special.xlogy(on_log, p) + special.xlog1py(on_log_complement, -p)
        return floats([value]), np.ones(1)
    if min(float(p.a), float(p.b)) < _LEAST_SHAPE:
        raise NoAnswerError(f"{p} has a shape below 0.1, which is too extreme to integrate.")
    top = np.log(p.a / p.b)
    floor = _log_weight(p, top) - _DEPTH
    start = solve(lambda u: _log_weight(p, u) - floor, top - 500, top)
    end = solve(lambda u: floor - _log_weight(p, u), top, top + 500)
    u = np.linspace(start, end, _NODES)
    weights = np.exp(_log_weight(p, u) - floor)
    values = on_log * special.log_expit(u) + on_log_complement * special.log_expit(-u)
    return values, weights / weights.sum()


def _on_lattice(values: Array, weights: Array, start: float, step: float) -> Array:
    """Each weight is shared between its two neighbouring cells, which keeps the mean."""
    below, share = np.divmod((values - start) / step, 1)
    cells = below.astype(int)
    return floats(
        np.bincount(np.append(cells, cells + 1), np.append(1 - share, share) * np.tile(weights, 2))
    )


class _Probability(Distribution):
    """A probability whose log odds have the given masses on an even lattice."""

    def __init__(self, log_odds: Array, masses: Array) -> None:
        self._points, self._masses = log_odds, masses / masses.sum()
        self._step = log_odds[1] - log_odds[0]
        self._below = np.cumsum(self._masses) - self._masses / 2

    @property
    def support(self) -> tuple[float, float]:
        return 0.0, 1.0

    @property
    def mean(self) -> Array:
        return floats(self._masses @ special.expit(self._points))

    @property
    def variance(self) -> Array:
        return floats(self._masses @ (special.expit(self._points) - self.mean) ** 2)

    @property
    def mode(self) -> Array:
        bulk = self.quantile(np.linspace(0.001, 0.999, 999))
        return floats(bulk[np.argmax(self.logpdf(bulk))])

    def logpdf(self, x: ArrayLike) -> Array:
        x = np.clip(floats(x), *self.quantile([1e-9, 1 - 1e-9]))
        density = np.interp(special.logit(x), self._points, self._masses / self._step)
        return floats(log(density) - log(x * (1 - x)))

    def tail(self, x: ArrayLike, upper: bool) -> Array:
        below = np.interp(special.logit(np.clip(floats(x), 0, 1)), self._points, self._below, 0, 1)
        return floats(1 - below if upper else below)

    def tail_point(self, area: ArrayLike, upper: bool) -> Array:
        below = 1 - floats(area) if upper else floats(area)
        return floats(special.expit(np.interp(below, self._below, self._points)))

    def _hdi(self, level: float) -> tuple[Array, Array]:
        return shortest_interval(self.tail_point, self.logpdf, level)


def _mean(p: float | Beta) -> float:
    return float(p.mean) if isinstance(p, Beta) else p


def _after(p: float | Beta, successes: int, failures: int) -> float | Beta:
    return Beta(p.a + successes, p.b + failures) if isinstance(p, Beta) else p


def _rising(start: Fraction, count: int) -> Fraction:
    top, bottom = start.as_integer_ratio()
    return Fraction(math.prod(top + i * bottom for i in range(count)), bottom**count)


@dataclass(frozen=True)
class _Averaged(Screening):
    """A test whose results have their probabilities averaged over the rates in `uncertain`."""

    uncertain: dict[str, Beta] = field(default_factory=dict)

    def _chance(self, rate: str, right: int, wrong: int) -> Fraction:
        if rate not in self.uncertain:
            return super()._chance(rate, right, wrong)
        a, b = _decimal(float(self.uncertain[rate].a)), _decimal(float(self.uncertain[rate].b))
        return _rising(a, right) * _rising(b, wrong) / _rising(a + b, right + wrong)


@dataclass(frozen=True)
class UncertainScreening:
    """A `Screening` with inputs that are numbers or independent beta distributions."""

    prevalence: float | Beta
    sensitivity: float | Beta
    specificity: float | Beta

    @property
    def at_means(self) -> Screening:
        """The test with every input at its mean. That is exact for one result, but not for more."""
        return Screening(_mean(self.prevalence), _mean(self.sensitivity), _mean(self.specificity))

    @property
    def averaged(self) -> Screening:
        """The exact chances for any number of results, with the inputs averaged out."""
        uncertain = {name: p for name, p in vars(self).items() if isinstance(p, Beta)}
        return _Averaged(**vars(self.at_means), uncertain=uncertain)

    def p_disease(self, positives: int, negatives: int) -> Distribution:
        """What the probability of disease would be if the inputs were known, given these results.

        The results also inform the inputs, so its mean is `averaged.p_disease`.
        """
        chance = self.averaged.p_disease(positives, negatives)
        prevalence, sensitivity, specificity = self.prevalence, self.sensitivity, self.specificity
        if_sick = _after(prevalence, 1, 0), _after(sensitivity, positives, negatives), specificity
        if_well = _after(prevalence, 0, 1), sensitivity, _after(specificity, negatives, positives)
        powers = [(1, -1), (positives, negatives), (-negatives, -positives)]
        # For each input, its term if the person is sick and if not.
        terms = [
            (_term(sick, *power), _term(well, *power))
            for sick, well, power in zip(if_sick, if_well, powers, strict=True)
        ]
        starts = [min(values.min() for values, _ in pair) for pair in terms]
        ends = [max(values.max() for values, _ in pair) for pair in terms]
        if not np.isfinite([starts, ends]).all() or starts == ends:
            # An input of exactly 0 or 1 settles the matter, whatever the others are.
            return Normal(chance, 0)
        step = (sum(ends) - sum(starts)) / (_CELLS - 8)
        spectra = [
            [np.fft.rfft(_on_lattice(*term, start, step), _CELLS) for term in pair]
            for pair, start in zip(terms, starts, strict=True)
        ]
        masses = np.maximum(np.fft.irfft([chance, 1 - chance] @ np.prod(spectra, axis=0)), 0)
        return _Probability(sum(starts) + step * np.arange(_CELLS), masses)
