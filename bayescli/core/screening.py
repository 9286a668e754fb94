"""What a diagnostic test says. Standard library only, so that it answers at once."""

import math
from dataclasses import dataclass
from fractions import Fraction


def _ratio(numerator: Fraction, denominator: Fraction) -> float:
    if not denominator:
        return math.inf if numerator else math.nan
    quotient = numerator / denominator
    return float(quotient) if quotient < 1e308 else math.inf


@dataclass(frozen=True)
class Screening:
    """A test in a population. Repeated results are independent, given the person's true state.

    A result that cannot occur has the probability of disease NaN.
    """

    prevalence: float
    sensitivity: float
    specificity: float

    def _exact(self) -> list[Fraction]:
        # As decimals, since 1 - 0.999999999 has only seven right digits in floats.
        return [
            Fraction(repr(float(p))) for p in (self.prevalence, self.sensitivity, self.specificity)
        ]

    def _joint(self, positives: int, negatives: int) -> tuple[Fraction, Fraction]:
        prevalence, sensitivity, specificity = self._exact()
        sick = prevalence * sensitivity**positives * (1 - sensitivity) ** negatives
        return sick, (1 - prevalence) * (1 - specificity) ** positives * specificity**negatives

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
        _, sensitivity, specificity = self._exact()
        return _ratio(sensitivity, 1 - specificity), _ratio(1 - sensitivity, specificity)
