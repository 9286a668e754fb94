"""One mean or ratio of an experiment in every arm: its sums, estimates, repairs and effects."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from bayescli.core.arrays import Array, floats
from bayescli.core.comparison.bootstrap import InfluentialUnits, bootstrap_effect
from bayescli.core.comparison.cells import Cells
from bayescli.core.comparison.delta_method import (
    Adjustment,
    ArmEstimate,
    PowerSums,
    adjustment,
    estimate,
    is_moderate,
    near_normal,
)
from bayescli.core.comparison.effects import EstimatePair, MetricEffect, normal_effect
from bayescli.core.comparison.repairs import CellChecks, Repairs, repair_estimates

Fault = Literal["negative", "few", "range", "denominator"]


@dataclass
class MetricArms:
    """Units are added first. An effect far from normal also needs them in `influential`."""

    is_ratio: bool
    has_covariate: bool
    repairs: Repairs = field(default_factory=Repairs)
    influential: dict[str, InfluentialUnits] = field(default_factory=dict)
    _sums: dict[str, PowerSums] = field(default_factory=dict)
    _has_negative_denominator: bool = False

    def add(self, arm: str, columns: Sequence[Array], weights: Array | None) -> None:
        """Take more of an arm's units."""
        if arm not in self._sums:
            self._sums[arm] = PowerSums(floats([column[0] for column in columns]))
        self._sums[arm].add(columns, weights)
        self._has_negative_denominator |= self.is_ratio and bool(columns[1].min() < 0)

    def size(self, arm: str) -> int:
        """The units that have the metric."""
        return self._sums[arm].n if arm in self._sums else 0

    def fault(self, arm: str) -> Fault | None:
        """Why the arm has no estimate, if it has none."""
        if self._has_negative_denominator:
            return "negative"
        if self.size(arm) < 2:
            return "few"
        if not (sums := self._sums[arm]).in_range:
            return "range"
        if self.is_ratio and not sums.can_divide:
            return "denominator"
        return "range" if self.is_ratio and not is_moderate(sums.means[0] / sums.means[1]) else None

    @cached_property
    def adjusted(self) -> Adjustment:
        """One for all the arms."""
        usable = [sums for arm, sums in self._sums.items() if not self.fault(arm)]
        return adjustment(usable, self.is_ratio) if self.has_covariate and usable else Adjustment()

    @cached_property
    def estimates(self) -> dict[str, ArmEstimate]:
        """Of the arms without a fault."""
        usable = (arm for arm in self._sums if not self.fault(arm))
        return {arm: estimate(self._sums[arm], self.is_ratio, self.adjusted) for arm in usable}

    def repair(self, cells: Cells, baseline: str, checks: CellChecks) -> None:
        """From the cells of the estimates' `cell_columns`."""
        arms, estimates = list(self.estimates), list(self.estimates.values())
        repaired, self.repairs = repair_estimates(estimates, cells, arms.index(baseline), checks)
        self.estimates.update(zip(arms, repaired, strict=True))

    def start_bootstrap(self, baseline: str) -> bool:
        """Open `influential`, if any effect needs it."""
        arms = self.estimates
        others = (arms[arm] for arm in arms if arm != baseline)
        if baseline in arms and not all(near_normal(arms[baseline], other) for other in others):
            self.influential = {arm: InfluentialUnits(each) for arm, each in arms.items()}
        return bool(self.influential)

    def effect(self, baseline: str, arm: str, seed: int) -> tuple[MetricEffect, bool]:
        """In the normal limit or else by the Bayesian bootstrap, and whether by the latter."""
        old, new = self.estimates[baseline], self.estimates[arm]
        if near_normal(old, new):
            variances = old.variance, new.variance, self.adjusted.shared_variance
            return normal_effect(EstimatePair(old.value, new.value, *variances)), False
        units = self.influential[baseline], self.influential[arm]
        return bootstrap_effect(*units, self.adjusted, seed), True
