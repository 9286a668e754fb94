"""How many units an experiment needs to find a lift in a metric, in the normal limit."""

import math
from dataclasses import dataclass

from scipy import special

from bayescli.core.comparison.sequential import boundary

_ROUNDS = 6  # the sequential boundary hardly depends on the size, so these are plenty


@dataclass(frozen=True)
class MetricPlan:
    """A metric's value and one unit's variance in the baseline, and the true lift of another arm.

    The test is settled once that arm is on the right side with probability `threshold`; or if it
    is `sequential`, by a verdict at the level that has those tails.
    """

    value: float
    variance: float
    lift: float
    threshold: float = 0.95
    sequential: bool = False
    is_proportion: bool = False

    @property
    def lifted_variance(self) -> float:
        """One unit's in the other arm. It grows as a count's does, as when more users buy."""
        lifted = self.value * (1 + self.lift)
        if self.is_proportion:
            return self.variance * lifted * (1 - lifted) / (self.value * (1 - self.value))
        return self.variance * max(1 + self.lift, 1)

    @property
    def effect_size(self) -> float:
        """The difference, in standard errors of a test with one unit in each arm."""
        return abs(self.value * self.lift) / math.sqrt(self.variance + self.lifted_variance)

    def critical_z(self, per_arm: float) -> float:
        """The standard errors by which the arm must lead."""
        if self.sequential:
            return boundary(2 * self.threshold - 1, (per_arm, per_arm))
        return float(special.ndtri(self.threshold))

    def p_decisive(self, per_arm: float) -> float:
        """The chance that one look at so many units in each arm settles the test."""
        return float(special.ndtr(self.effect_size * math.sqrt(per_arm) - self.critical_z(per_arm)))

    def per_arm(self, power: float) -> int:
        """The units in each arm at which `p_decisive` reaches `power`."""
        size = 1 / self.effect_size**2
        for _ in range(_ROUNDS):
            z = max(self.critical_z(size) + float(special.ndtri(power)), 0)
            size = max((z / self.effect_size) ** 2, 1)
        return math.ceil(size)
