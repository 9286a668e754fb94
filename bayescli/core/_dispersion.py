"""Whether counts vary more from row to row than a Poisson or binomial model allows.

Pearson's statistic is far from chi-square where expected counts are small, so its chance comes from
Farrington's (1996) modification, which ignores lone events, through three exact cumulants.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import astuple, dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayescli.core.arrays import Array, Indices, floats

_BY_CHANCE = 0.001
_LEAST_INFLATION = 1.2  # below this, a 95% interval still covers more than 92%
_LEAST_VARIANCE = 1e-100  # of a row that the model is certain of


@dataclass(frozen=True)
class Dispersion:
    """Sums over rows. Those of separate rows add up with `+`; `Dispersion()` has no rows."""

    rows: float = 0.0
    parameters: float = 0.0
    chi_square: float = 0.0
    linear: float = 0.0  # the part of chi_square that is linear in the residuals
    informative: float = 0.0  # rows, each counted as 1 - 1/trials
    dense_cumulant: float = 0.0  # the statistic's third cumulant if expected counts were large
    sparse_cumulant: float = 0.0  # what small expected counts add to that
    squared_residuals: float = 0.0
    variance: float = 0.0

    def __add__(self, other: "Dispersion") -> "Dispersion":
        return Dispersion(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    @classmethod
    def of_chi_square(cls, chi_square: float, degrees_of_freedom: float) -> "Dispersion":
        """From Pearson's statistic alone, which is enough where expected counts are large."""
        df = degrees_of_freedom
        return cls(rows=df, chi_square=chi_square, informative=df, dense_cumulant=8 * df)

    @classmethod
    def of_rows(
        cls,
        counts: Array,
        expected: Array,
        trials: ArrayLike | None = None,
        parameters: float = 0,
        weights: ArrayLike = 1.0,
    ) -> "Dispersion":
        """Counts against a model's expected counts: binomial if there are trials, else Poisson.

        With several blocks of rows, give the number of fitted `parameters` in only one.
        """
        size = np.broadcast_to(floats(np.inf if trials is None else trials), counts.shape)
        repeats = np.broadcast_to(floats(weights), counts.shape)[size > 0]
        counts, expected, size = counts[size > 0], expected[size > 0], size[size > 0]
        share, informative = expected / size, 1 - 1 / size
        variance = np.maximum(expected * (1 - share), _LEAST_VARIANCE)
        residuals, tilt = counts - expected, 1 - 2 * share
        return cls(
            rows=float(repeats.sum()),
            parameters=parameters,
            chi_square=float(repeats @ (residuals**2 / variance)),
            linear=float(repeats @ (tilt * residuals / variance)),
            informative=float(repeats @ informative),
            dense_cumulant=float(8 * repeats * informative @ (1 - 2 / size)),
            # Rows that all but never hold two events would swamp this sum, and move no tail.
            sparse_cumulant=float(
                4 * repeats * informative @ (tilt**2 / np.maximum(variance, 1e-4))
            ),
            squared_residuals=float(repeats @ residuals**2),
            variance=float(repeats @ variance),
        )

    @property
    def degrees_of_freedom(self) -> float:
        """Rows less fitted parameters."""
        return self.rows - self.parameters

    @property
    def ratio(self) -> float:
        """Pearson's statistic per degree of freedom. NaN for single trials, or no spare rows."""
        if self.degrees_of_freedom < 1 or self.informative <= 0:
            return math.nan
        return self.chi_square / self.degrees_of_freedom

    @property
    def inflation(self) -> float:
        """How many times too small the model's variances may be.

        Many small rows dilute Pearson's ratio, though the large ones make up most of a total.
        """
        if math.isnan(self.ratio) or self.variance <= 0:
            return self.ratio
        of_total = self.squared_residuals / self.variance * self.rows / self.degrees_of_freedom
        return max(self.ratio, of_total)

    @property
    def chance(self) -> float:
        """The probability of so much spread if the model were right."""
        if math.isnan(self.ratio):
            return math.nan
        spare = self.degrees_of_freedom / self.rows
        excess = self.chi_square - self.linear - self.rows + (1 - spare) * self.informative
        second = 2 * self.informative * spare
        # A gamma with a huge skew has a thin tail near its mean, so take the least favourable skew.
        least = max(self.dense_cumulant * spare, 2 * second)
        third = np.geomspace(least, least + self.sparse_cumulant * spare, 30)
        scale = third / (2 * second)
        shape = second / scale**2
        return float(special.gammaincc(shape, np.maximum(shape + excess / scale, 0)).max())

    @cached_property
    def matters(self) -> bool:
        """Whether the extra spread is both beyond chance and enough to change an interval."""
        return self.inflation > _LEAST_INFLATION and self.chance < _BY_CHANCE


class DispersionTally:
    """The dispersion of rows around one rate for each arm, gathered in one pass over batches."""

    def __init__(self, binomial: bool) -> None:
        self._binomial = binomial
        self._centres: dict[Hashable, float] = {}  # near each arm's rate, against cancellation
        self._sums: dict[Hashable, Array] = {}

    def add(
        self,
        counts: Array,
        sizes: ArrayLike = 1.0,
        codes: Indices | None = None,
        arms: Sequence[Hashable] = (None,),
        weights: Array | None = None,
    ) -> None:
        """Take rows of counts with their trials or exposures. Row i is of `arms[codes[i]]`."""
        size = np.broadcast_to(floats(sizes), counts.shape)
        arm = np.zeros(len(counts), np.intp) if codes is None else codes
        if not (used := size > 0).all():
            counts, size, arm = counts[used], size[used], arm[used]
            weights = None if weights is None else weights[used]
        rows = np.bincount(arm)
        present = np.flatnonzero(rows)
        rows, names = rows[present], [arms[i] for i in present.tolist()]
        if len(names) > 1:
            # NumPy sorts small integers in linear time, and sums runs much quicker than bins.
            order = arm.astype(np.min_scalar_type(len(arms))).argsort(kind="stable")
            counts, size = counts.take(order), size.take(order)
            weights = None if weights is None else weights.take(order)

        def by_arm(values: Array) -> Array:
            values = values if weights is None else values * weights
            return floats(np.add.reduceat(values, rows.cumsum() - rows, dtype=float))

        totals, exposures = by_arm(counts), by_arm(size)
        with np.errstate(over="ignore", invalid="ignore"):
            centres = list(map(self._centres.setdefault, names, totals / exposures))
            gap = counts / size
            gap -= np.repeat(centres, rows)
            residual, inverse = size * gap, 1 / size
            sums = [totals, exposures, rows if weights is None else by_arm(floats(1)), by_arm(gap)]
            pairs = (residual, gap), (residual, residual), (size, residual), (size, size)
            product = np.empty(len(gap))
            sums += [by_arm(np.multiply(*pair, out=product)) for pair in pairs]
            sums += [by_arm(inverse), by_arm(np.square(inverse, out=product))]
            for name, arm_sums in zip(names, np.column_stack(sums), strict=True):
                self._sums[name] = self._sums.get(name, 0) + arm_sums

    def _of_arm(self, arm: Hashable) -> Dispersion:
        total, size, rows, gaps, weighted, squares, cross, sizes2, inverse, inverse2 = map(
            float, self._sums[arm]
        )
        rate = total / size
        share = rate if self._binomial else 0.0
        unit_variance, tilt, shift = (
            rate * (1 - share),
            1 - 2 * share,
            rate - float(self._centres[arm]),
        )
        # Such an arm cannot show any spread; nor can exposures whose squares leave float range.
        if not unit_variance > 0 or rows < 2 or not np.isfinite(self._sums[arm]).all():
            return Dispersion()
        informative, triples, per_size = rows, rows, inverse
        if self._binomial:
            informative, triples = rows - inverse, rows - 3 * inverse + 2 * inverse2
            per_size = inverse - inverse2
        return Dispersion(
            rows=rows,
            parameters=1,
            chi_square=max(weighted - size * shift * shift, 0) / unit_variance,
            linear=tilt * (gaps - rows * shift) / unit_variance,
            informative=informative,
            dense_cumulant=8 * triples,
            sparse_cumulant=4 * tilt**2 * min(per_size / unit_variance, 1e100),
            squared_residuals=squares - 2 * shift * cross + shift * shift * sizes2,
            variance=size * unit_variance,
        )

    def by_arm(self, arms: Sequence[Hashable]) -> list[Dispersion]:
        """Each of these arms alone."""
        return [self._of_arm(arm) if arm in self._sums else Dispersion() for arm in arms]

    def result(self) -> Dispersion:
        """All the arms together."""
        return sum(map(self._of_arm, self._sums), Dispersion())
