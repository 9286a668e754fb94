"""Arms' estimates, repaired where their rows are not independent and alike.

The order matters: strata come first, since quiet weekends that all arms share widen nothing.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

import numpy as np
from scipy import special

from bayescli.core._dispersion import Dispersion
from bayescli.core.arrays import Array, floats
from bayescli.core.comparison.bootstrap import Quantile
from bayescli.core.comparison.cells import MOST_PERIODS, Cells, CellTally
from bayescli.core.comparison.delta_method import ArmEstimate
from bayescli.core.comparison.drift import Drift, can_drift, find_drift, t_inflation, was_sorted
from bayescli.core.comparison.strata import (
    Pooling,
    concurrent_periods,
    moves_answer,
    shares_differ,
    standardised_counts,
    standardised_means,
)
from bayescli.core.moments import Moments

_LEAST_INTERACTIONS = 4  # fewer strata are fixed segments, in which an effect may well differ
_SWEEPS = 30

Key = TypeVar("Key")


@dataclass(frozen=True)
class CellChecks:
    """What the rows of cells are, and which faults may be repaired.

    They are `strata` that were asked for, `segments` that were found, periods of a column of
    `time`, stretches of the `file`, or strata that are also `periods`.
    """

    kind: Literal["strata", "segments", "time", "file", "periods"] = "file"
    accepted: frozenset[str] = frozenset()
    columns: Sequence[str] = ()  # that give the strata or the time

    @property
    def must_pool(self) -> bool:
        """Whether the strata were asked for."""
        return self.kind in ("strata", "periods")

    @property
    def serial(self) -> bool:
        """Whether to look for drift."""
        return self.kind in ("time", "file", "periods") and "serial" not in self.accepted

    def tally(self) -> CellTally:
        """An empty one for such cells."""
        return CellTally(MOST_PERIODS if self.kind in ("time", "file") else math.inf)

    def drift(self, layers: Array, variances: Array, baseline: int) -> Drift | None:
        """From layers of rows, their sizes and their residuals, if their order may be time."""
        rows, sizes, residuals = layers
        if not (self.serial and can_drift(rows)):
            return None
        if self.kind == "file" and was_sorted(sizes, residuals):
            return None
        return find_drift(rows, sizes, residuals, variances, baseline)

    def strata(self, cells: Cells, units: Callable[[Cells], Array]) -> tuple[Cells | None, bool]:
        """Those in which the arms can be compared, and whether their `units` call for pooling."""
        if self.must_pool:
            return cells, True
        strata = None if self.kind == "file" else concurrent_periods(cells, units(cells))
        if strata is None or "strata" in self.accepted:
            return strata, False
        return strata, shares_differ(units(strata))

    def wants_sums(self, counted: Cells) -> bool:
        """Whether cells with these numbers of rows may call for a repair."""
        return (self.serial and can_drift(counted.rows)) or self.strata(counted, _rows)[1]


def _rows(cells: Cells) -> Array:
    return cells.rows


@dataclass(frozen=True)
class Repairs:
    """What was done. `dispersion` is how many times the counts' variances were raised."""

    checks: CellChecks = CellChecks()
    pooling: Pooling | None = None
    dispersion: float | None = None
    drift: Drift | None = None

    def __bool__(self) -> bool:
        return bool(self.pooling or self.dispersion or self.drift)


def _repair_means(
    cells: Cells, variances: Array, baseline: int, checks: CellChecks
) -> tuple[Repairs, Array, Array, Array]:
    """Also each arm's shift, its new variance and that one's degrees of freedom.

    The new variances give the right 95% intervals if they are taken as known, and the old ones
    are for independent rows. The layers are the rows and the sums of their residuals, squares and
    denominators.
    """
    shifts, dfs, pooling = np.zeros(len(variances)), cells.rows.sum(axis=0) - 1, None
    strata, is_uneven = checks.strata(cells, _rows)
    if strata and is_uneven:
        pooled = standardised_means(found := Pooling.of(strata, strata.rows))
        if checks.must_pool or moves_answer(pooled[0], variances, baseline):
            (shifts, variances, dfs), cells, pooling = pooled, strata, found
    if drift := checks.drift(cells.layers[[0, 0, 1]], variances, baseline):
        variances, dfs = variances * drift.factor, np.minimum(dfs, drift.df)
    return Repairs(checks, pooling, drift=drift), shifts, variances * t_inflation(dfs), dfs


def _inflations(repaired: Array, variances: Array, cells: Cells) -> Array:
    """What multiplies the `variances` of independent rows to give the `repaired` intervals."""
    before = variances * t_inflation(cells.rows.sum(axis=0) - 1)
    return np.divide(repaired, before, out=np.ones(len(before)), where=before > 0)


def block_residuals(
    metrics: Mapping[Key, tuple[CellTally, Mapping[str, ArmEstimate]]],
) -> dict[Key, Cells]:
    """From each metric's columns, summed over stretches of a file, the rows and residuals there.

    Rows that were sorted by one metric are in no order of time for any, and give nothing.
    """
    found = {}
    for key, (tally, arms) in metrics.items():
        if cells := tally.cells(list(arms)):
            sums = [a.residual_sums(cells.layers[..., i]) for i, a in enumerate(arms.values())]
            found[key] = Cells(cells.keys, floats([cells.rows, np.transpose(sums)]))
    is_sorted = any(was_sorted(c.rows, c.layers[1], ties=False) for c in found.values())
    return {} if is_sorted else found


def repair_estimates(
    arms: Sequence[ArmEstimate], cells: Cells, baseline: int, checks: CellChecks
) -> Repairs:
    """Repair the delta method's estimates in place, from cells of their `cell_columns`."""
    variances = floats([arm.variance for arm in arms])
    repairs, shifts, repaired, _ = _repair_means(cells, variances, baseline, checks)
    if repairs:
        inflations = _inflations(repaired, variances, cells)
        for arm, shift, inflation in zip(arms, shifts, inflations, strict=True):
            arm.repair(shift, inflation)
    return repairs


def repair_samples(
    samples: Sequence[Moments], cells: Cells, baseline: int, checks: CellChecks
) -> tuple[list[Moments], Repairs]:
    """For each arm, the independent normal sample that would tell as much as its rows do.

    The layers are the rows, and the sums of their values and squares from any origin in each arm.
    Any further ones are sums of the results that the values come from, which may have been sorted.
    """
    rows, sums, squares, *results = cells.layers
    if checks.kind == "file" and any(was_sorted(rows, each, ties=False) for each in results):
        return list(samples), Repairs()
    means = sums.sum(axis=0) / rows.sum(axis=0)
    centred = [rows, sums - means * rows, squares - 2 * means * sums + means**2 * rows, rows]
    variances = floats([s.sum_of_squares / max(s.n - 1, 1) / s.n for s in samples])
    repairs, *errors = _repair_means(
        Cells(cells.keys, floats(centred)), variances, baseline, checks
    )
    if not repairs:
        return list(samples), repairs
    repaired = []
    for sample, shift, variance, df in zip(samples, *errors, strict=True):
        n = round(df) + 1
        # Rounding the degrees of freedom must not change the interval.
        squared_scale = variance / t_inflation(n - 1) if n > 1 else 0.0
        repaired.append(Moments(n, sample.mean + shift, squared_scale * n * (n - 1)))
    return repaired, repairs


def _two_way(sizes: Array, counts: Array, binomial: bool) -> Array:
    """The expected counts with an effect of each stratum and of each arm, in log odds or logs."""
    mean = special.expit if binomial else np.exp
    rate = counts.sum() / sizes.sum()
    linear = np.full(sizes.shape, special.logit(rate) if binomial else math.log(rate))
    for axis in [1, 0] * _SWEEPS:
        rates = mean(linear)
        information = (sizes * rates * (1 - binomial * rates)).sum(axis, keepdims=True)
        score = (counts - sizes * rates).sum(axis, keepdims=True)
        linear += np.clip(score / np.maximum(information, 1e-300), -2, 2)
    return floats(sizes * mean(linear))


def _within_strata(cells: Cells, total: Dispersion, binomial: bool) -> Dispersion:
    """The part of the `total` dispersion that the strata do not explain."""
    rows, sizes, counts = cells.layers
    if rows.max() > 1:
        rates = counts.sum(axis=0) / sizes.sum(axis=0)
        variances = sizes * rates * (1 - binomial * rates)
        varies = variances > 0
        between = ((counts - sizes * rates)[varies] ** 2 / variances[varies]).sum()
        left = max(1 - between / total.chi_square, 0)
        return replace(
            total,
            parameters=float(varies.sum()),
            chi_square=left * total.chi_square,
            squared_residuals=left * total.squared_residuals,
        )
    events = counts.sum(axis=1)
    varies = (events > 0) & ((events < sizes.sum(axis=1)) | (not binomial))
    sizes, counts = sizes[varies], counts[varies]
    used, parameters = sizes > 0, sum(sizes.shape) - 1
    if used.sum() - parameters < _LEAST_INTERACTIONS:
        return Dispersion()
    expected = _two_way(sizes, counts, binomial)[used]
    return Dispersion.of_rows(counts[used], expected, sizes[used] if binomial else None, parameters)


def _quasi_likelihood(
    arms: Sequence[Dispersion], judged: Dispersion, variances: Array
) -> tuple[Array, float]:
    """Each arm's quasi-likelihood dispersion, and Welch's degrees of freedom for them all."""
    total, df = sum(arms, Dispersion()), judged.degrees_of_freedom
    if judged != total:
        return np.full(len(arms), judged.inflation), df
    inflations = np.maximum(np.nan_to_num([a.inflation for a in arms], nan=total.inflation), 1)
    dfs = floats([arm.degrees_of_freedom or df for arm in arms])
    shares = inflations * variances / (inflations @ variances)
    return inflations, min(float(1 / (shares**2 / dfs).sum()), df)


def repair_counts(
    totals: Array,
    dispersions: Sequence[Dispersion],
    cells: Cells | None,
    baseline: int,
    checks: CellChecks,
    binomial: bool,
) -> tuple[Array, Dispersion, Repairs]:
    """The independent trials or events that would tell as much, and the rows' dispersion.

    `totals` are each arm's count and size. The layers are the rows, their sizes and their counts.
    """
    (counts, sizes), judged = totals.T, sum(dispersions, Dispersion())
    if not sizes.all():
        return totals, judged, Repairs()
    rates, overall = counts / sizes, counts.sum() / sizes.sum()
    unit_variance = overall * (1 - binomial * overall)

    def units(cells: Cells) -> Array:
        """The trials; or for exposures, whose unit is arbitrary, the events they would bring."""
        rows, sizes, counts = cells.layers
        return floats(sizes if binomial else np.maximum(rows, sizes * counts.sum() / sizes.sum()))

    pooling = drift = inflation = None
    strata, is_uneven = checks.strata(cells, units) if cells else (None, False)
    if strata and is_uneven:
        found = Pooling.of(strata, strata.layers[1])
        pooled, effective = standardised_counts(found, binomial)
        if checks.must_pool or moves_answer(pooled - rates, unit_variance / sizes, baseline):
            rates, sizes, cells, pooling = pooled, effective, strata, found
    if strata and judged.matters:
        judged = _within_strata(strata, judged, binomial)
    df = math.inf
    if judged.matters and "dispersion" not in checks.accepted:
        inflations, df = _quasi_likelihood(dispersions, judged, 1 / sizes)
        sizes, inflation = sizes / inflations, float(inflations.mean())
    if cells:
        rows, cell_sizes, cell_counts = cells.layers
        layers = floats([rows, cell_sizes, cell_counts - rates * cell_sizes])
        drift = checks.drift(layers, rates * (1 - binomial * rates) / sizes, baseline)
    if drift:
        sizes, df = sizes / drift.factor, min(df, drift.df)
    repairs, sizes = Repairs(checks, pooling, inflation, drift), sizes / t_inflation(df)
    return np.column_stack([rates * sizes, sizes]) if repairs else totals, judged, repairs


def repair_quantiles(
    arms: Sequence[Quantile], keys: Sequence[Array], baseline: int, checks: CellChecks
) -> Repairs:
    """Repair each arm's quantile in place, from the sides of it on which its values lie."""
    names, tally = list(map(str, range(len(arms)))), checks.tally()
    for name, arm, arm_keys in zip(names, arms, keys, strict=True):
        sides = arm.influence()
        tally.add(arm_keys, 0, [name], [sides, sides**2, np.ones(len(sides))], arm.weights)
    cells = tally.cells(names)
    assert cells is not None
    rows, _, squares, _ = cells.layers.sum(axis=1)
    if any(arm.n < arm.count for arm in arms):  # a unit's rows follow each other, as is allowed for
        checks = replace(checks, accepted=checks.accepted | {"serial"})
    variances = squares / rows / (rows - 1)
    repairs, _, repaired, _ = _repair_means(cells, variances, baseline, checks)
    if repairs:
        inflations, pooling = _inflations(repaired, variances, cells), repairs.pooling
        for place, arm in enumerate(arms):
            importance = None
            if pooling:
                of_cells = pooling.unit_weights(pooling.cells.rows)[:, place]
                importance = of_cells[pooling.cells.places(keys[place])]
            arm.repair(float(inflations[place]), importance)
    return repairs
