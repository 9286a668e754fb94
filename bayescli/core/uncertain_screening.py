"""A diagnostic test whose prevalence, sensitivity or specificity is a beta distribution.

The chance of disease is a ratio of averages over the inputs, not the average of their ratio: a
positive result is itself evidence of a high false-positive rate.

For its spread, the log odds of disease are a sum of three independent terms, one from each input.
Each term is laid on a common lattice and the three are convolved, so nothing is simulated.
"""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.distributions import Beta
from bayescli.core.numerics.logs import log_beta_kernel
from bayescli.core.numerics.roots import solve
from bayescli.core.numerics.shortest import Marginal
from bayescli.core.screening import RATES, Screening, _decimal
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


def _after(p: float | Beta, successes: int, failures: int) -> float | Beta:
    return Beta(p.a + successes, p.b + failures) if isinstance(p, Beta) else p


def _rising(start: Fraction, count: int) -> Fraction:
    top, bottom = start.as_integer_ratio()
    return Fraction(math.prod(top + i * bottom for i in range(count)), bottom**count)


@dataclass(frozen=True)
class UncertainScreening(Screening):
    """A test whose results have their probabilities averaged over the rates in `uncertain`."""

    uncertain: dict[str, Beta]

    @classmethod
    def of(cls, **rates: float | Beta) -> "UncertainScreening":
        """From the three rates, as numbers or independent betas, whose means then stand in."""
        uncertain = {name: p for name, p in rates.items() if isinstance(p, Beta)}
        means = {name: float(p.mean) if isinstance(p, Beta) else p for name, p in rates.items()}
        return cls(**means, uncertain=uncertain)

    def _chance(self, rate: str, right: int, wrong: int) -> Fraction:
        if rate not in self.uncertain:
            return super()._chance(rate, right, wrong)
        a, b = _decimal(float(self.uncertain[rate].a)), _decimal(float(self.uncertain[rate].b))
        return _rising(a, right) * _rising(b, wrong) / _rising(a + b, right + wrong)

    def spread(self, positives: int, negatives: int) -> Marginal:
        """What the probability of disease would be if the inputs were known, given these results.

        The results also inform the inputs, so its mean is `p_disease`.
        """
        chance = self.p_disease(positives, negatives)
        prevalence, sensitivity, specificity = (
            self.uncertain.get(name, getattr(self, name)) for name in RATES
        )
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
            return Marginal(lambda area: np.full_like(area, chance))
        step = (sum(ends) - sum(starts)) / (_CELLS - 8)
        spectra = [
            [np.fft.rfft(_on_lattice(*term, start, step), _CELLS) for term in pair]
            for pair, start in zip(terms, starts, strict=True)
        ]
        masses = np.maximum(np.fft.irfft([chance, 1 - chance] @ np.prod(spectra, axis=0)), 0)
        below = (np.cumsum(masses) - masses / 2) / masses.sum()
        log_odds = sum(starts) + step * np.arange(_CELLS)
        return Marginal(lambda area: special.expit(np.interp(area, below, log_odds)))
