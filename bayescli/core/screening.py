"""What a diagnostic test says. Standard library only, so that it answers at once."""

import math
from dataclasses import dataclass
from fractions import Fraction

from bayescli.core._arguments import require_counts, require_probability

RATES = ("prevalence", "sensitivity", "specificity")


def _ratio(numerator: Fraction, denominator: Fraction) -> float:
    if not denominator:
        return math.inf if numerator else math.nan
    quotient = numerator / denominator
    return float(quotient) if quotient < 1e308 else math.inf


def _decimal(value: float) -> Fraction:
    """The number as it is written, since 1 - 0.999999999 has only seven right digits in floats."""
    return Fraction(repr(float(value)))


@dataclass(frozen=True)
class Screening:
    """A test in a population. Repeated results are independent, given the person's true state.

    A result that cannot occur has the probability of disease NaN.
    """

    prevalence: float
    sensitivity: float
    specificity: float

    def __post_init__(self) -> None:
        for name in RATES:
            require_probability(name, getattr(self, name), ends=True)

    def _chance(self, rate: str, right: int, wrong: int) -> Fraction:
        """The probability of so many right and wrong results, in one order, at one of the rates."""
        p = _decimal(getattr(self, rate))
        return p**right * (1 - p) ** wrong

    def _likelihoods(self, positives: int, negatives: int) -> tuple[Fraction, Fraction]:
        require_counts(positives=positives, negatives=negatives)
        sick = self._chance("sensitivity", positives, negatives)
        return sick, self._chance("specificity", negatives, positives)

    def _joint(self, positives: int, negatives: int) -> tuple[Fraction, Fraction]:
        sick, healthy = self._likelihoods(positives, negatives)
        prevalence = _decimal(self.prevalence)
        return prevalence * sick, (1 - prevalence) * healthy

    def likelihood_ratio(self, positives: int, negatives: int) -> float:
        """The factor by which these results together multiply the odds of disease."""
        return _ratio(*self._likelihoods(positives, negatives))

    def shares(self, positives: int, negatives: int, people: int = 1) -> tuple[float, float]:
        """How many of so many people have these results and are sick, and how many are healthy."""
        sick, healthy = self._joint(positives, negatives)
        return float(people * sick), float(people * healthy)

    def p_disease(self, positives: int, negatives: int) -> float:
        """The probability of disease after so many positive and negative results."""
        sick, healthy = self._joint(positives, negatives)
        return _ratio(sick, sick + healthy)

    @property
    def npv(self) -> float:
        """The probability of health after one negative result."""
        sick, healthy = self._joint(0, 1)
        return _ratio(healthy, sick + healthy)

    @property
    def likelihood_ratios(self) -> tuple[float, float]:
        """The factors by which a positive and a negative result multiply the odds of disease."""
        return self.likelihood_ratio(1, 0), self.likelihood_ratio(0, 1)
