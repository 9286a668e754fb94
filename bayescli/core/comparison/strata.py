"""Comparing arms within periods or strata, and pooling those comparisons.

Every arm is standardised to the same weights, Cochran's (1954), so the arms stay independent.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.comparison.cells import Cells, shared_rows
from bayescli.errors import NoAnswerError

_UNITS_PER_CELL = 20
_LEAST_OVERLAP = 0.2
_BY_CHANCE = 0.001
_MATERIAL_SHIFT = 0.25  # standard errors; a 95% interval then still covers 94%


@dataclass(frozen=True)
class Pooling:
    """The strata that hold every arm, with their weights, and the share of rows in the others."""

    cells: Cells
    weights: Array
    left_out: float

    @classmethod
    def of(cls, cells: Cells, sizes: Array) -> "Pooling":
        """With weights that follow the harmonic mean of the arms' `sizes`."""
        shared = shared_rows(sizes)
        if not shared.any():
            raise NoAnswerError(
                "No stratum holds every arm, so the arms cannot be compared within them. Choose "
                "--strata that the arms share, or keep two arms with --where."
            )
        weights = np.zeros(len(sizes))
        weights[shared] = 1 / (1 / sizes[shared]).sum(axis=1)
        return cls(cells, weights / weights.sum(), float(sizes[~shared].sum() / sizes.sum()))

    @property
    def count(self) -> int:
        """The strata that are pooled."""
        return int(np.count_nonzero(self.weights))

    def unit_weights(self, sizes: Array) -> Array:
        """The weight of one unit of each cell in its arm's standardised mean."""
        return floats(self.weights[:, None] / np.where(sizes > 0, sizes, np.inf))


def overlap(sizes: Array) -> bool:
    """Whether the arms ran side by side, and not one after another."""
    shared = shared_rows(sizes)
    return bool(
        shared.sum() > 1 and (sizes[shared].sum(axis=0) > _LEAST_OVERLAP * sizes.sum(axis=0)).any()
    )


def concurrent_periods(cells: Cells, units: Array) -> Cells | None:
    """Periods in which the arms can be compared, if there are any. Thin ones are joined."""
    amounts, least = units.sum(axis=1), _UNITS_PER_CELL * units.shape[1]
    if amounts.mean() >= least or amounts[shared_rows(cells.rows)].sum() > 0.9 * amounts.sum():
        return cells if overlap(cells.rows) else None
    merged = cells.merged(amounts, least)
    return merged if shared_rows(merged.rows).sum() > 2 and overlap(merged.rows) else None


def shares_differ(units: Array) -> bool:
    """Pearson's test of whether the arms' shares of the units change from row to row."""
    units = units[units.sum(axis=1) > 0][:, units.sum(axis=0) > 0]
    if min(units.shape) < 2:
        return False
    expected = np.outer(units.sum(axis=1), units.sum(axis=0) / units.sum())
    df = (units.shape[0] - 1) * (units.shape[1] - 1)
    return bool(special.chdtrc(df, ((units - expected) ** 2 / expected).sum()) < _BY_CHANCE)


def moves_answer(shifts: Array, variances: Array, baseline: int) -> bool:
    """Whether shifting the arms changes a difference from the baseline by enough to matter."""
    errors = np.sqrt(variances + variances[baseline])
    return bool((abs(shifts - shifts[baseline]) > _MATERIAL_SHIFT * errors).any())


def standardised_means(pooling: Pooling) -> tuple[Array, Array, Array]:
    """Each arm's shift, variance and degrees of freedom.

    The layers are the rows and the sums of their residuals, squares and denominators. The variance
    is the sandwich's, from what a shift for each stratum and each arm leaves of the residuals.
    """
    rows, sums, squares, denominators = pooling.cells.layers
    weights = pooling.unit_weights(rows)
    scales = (weights * denominators).sum(axis=0)
    if not (scales > 0).all():
        raise NoAnswerError("An arm has nothing to divide by in the strata that all arms share.")
    shifts = (weights * sums).sum(axis=0) / scales
    totals = np.maximum(rows.sum(axis=1, keepdims=True), 1)
    fitted = shifts + (sums - rows * shifts).sum(axis=1, keepdims=True) / totals
    left = np.maximum(squares - 2 * fitted * sums + rows * fitted**2, 0)
    rows = rows * (weights > 0)
    leverages = (1 - pooling.weights[:, None]) / totals + weights
    spare = (rows * (1 - leverages)).sum(axis=0)
    if not (spare > 1e-9).all():
        raise NoAnswerError("The strata that all arms share hold too few rows. Use fewer strata.")
    variances = (weights**2 * left / np.maximum(1 - leverages, 1e-9)).sum(axis=0) / scales**2
    return shifts, variances, np.maximum(np.minimum(rows.sum(axis=0) - 1, spare.sum()), 1)


def standardised_counts(pooling: Pooling, binomial: bool) -> tuple[Array, Array]:
    """Each arm's rate, and the trials or exposure that would measure it as well in one stratum.

    The layers are the rows, their sizes and their counts.
    """
    _, sizes, counts = pooling.cells.layers
    weights, totals = pooling.unit_weights(sizes), np.maximum(sizes.sum(axis=1), 1e-300)
    rates = counts.sum(axis=1) / totals
    overall = pooling.weights @ rates
    if binomial:
        rates, overall = rates * (1 - rates) / (1 - 1 / np.maximum(totals, 2)), overall - overall**2
    relative = rates / overall if pooling.weights @ rates > 0 else np.ones(len(rates))
    standardised = np.minimum((weights * counts).sum(axis=0), 1 if binomial else np.inf)
    return standardised, 1 / (relative @ (weights**2 * sizes))
