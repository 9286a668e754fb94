"""How much less certain a comparison is when each period follows the one before."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.checks.evidence import MATERIAL_INFLATION, Projection
from bayescli.core.checks.serial import BY_CHANCE, SerialErrors, serial_misfit
from bayescli.core.comparison.cells import shared_rows
from bayescli.core.comparison.strata import overlap

_RANDOMISED_ROWS = 30
_MOST_ARMS = 200
_BY_CHANCE = 1e-4  # for periods that differ, whose chi-square is only a limit
_MOSTLY_TIED = 0.75
_DFS = np.geomspace(3, 1000, 60)


@dataclass(frozen=True)
class Drift:
    """A difference's error is Student's t with `df`, whose squared scale is `factor` too small.

    The `correlation` of neighbours is NaN if periods differ, but do not plainly follow each other.
    """

    factor: float
    df: float
    correlation: float = math.nan

    @property
    def inflation(self) -> float:
        """The square of how many times wider a 95% interval becomes."""
        return float(self.factor * t_inflation(self.df))


def t_inflation(df: ArrayLike) -> Array:
    """The square of a 95% interval's width under Student's t, over that under the normal."""
    return floats((special.stdtrit(df, 0.975) / special.ndtri(0.975)) ** 2)


def can_drift(rows: Array) -> bool:
    """Not if many units are shared out in every period: whatever drifts then moves all arms."""
    return not overlap(rows) or rows[rows > 0].mean() < _RANDOMISED_ROWS


def was_sorted(sizes: Array, totals: Array, ties: bool = True) -> bool:
    """Whether a file's order was made from the values: sorted in each arm, or in runs of ties."""
    means = [
        total[size > 0] / size[size > 0] for size, total in zip(sizes.T, totals.T, strict=True)
    ]
    noise = 1e-9 * max(abs(each).max(initial=0) for each in means)
    signs = [np.sign(steps) * (abs(steps) > noise) for steps in map(np.diff, means)]
    if not any(each.any() for each in signs):
        return False
    monotone = all(abs(each.sum()) == abs(each).sum() for each in signs)
    return monotone or (ties and bool(np.mean(np.concatenate(signs) == 0) > _MOSTLY_TIED))


def _series(
    sizes: Array, residuals: Array, variances: Array, baseline: int
) -> Iterator[tuple[Array, Array, Array]]:
    """Columns, errors and a contrast, each with a variance of 1 if the rows are independent."""
    arms = np.arange(len(variances))
    if len(arms) > 1 and overlap(sizes):
        for arm in arms[(arms != baseline) & (variances + variances[baseline] > 0)]:
            pair = [baseline, arm]
            shared = shared_rows(sizes[:, pair])
            weights = 1 / (1 / sizes[shared][:, pair]).sum(axis=1)
            roots = np.sqrt(weights / weights.sum())
            gaps = np.diff(residuals[shared][:, pair] / sizes[shared][:, pair]).ravel()
            yield roots[:, None], roots * gaps / math.sqrt(variances[pair].sum()), np.ones(1)
        return
    varying = arms[variances > 0]
    if not 0 < len(varying) <= _MOST_ARMS:
        return
    periods, places = np.nonzero(sizes[:, varying])
    arm, totals = varying[places], sizes.sum(axis=0)
    roots = np.sqrt(sizes[periods, arm] / totals[arm])
    errors = residuals[periods, arm] / totals[arm] / roots / np.sqrt(variances[arm])
    # The arm furthest in time from the baseline has drifted most.
    times = np.arange(len(sizes)) @ sizes / totals
    contrast = np.zeros(len(arms))
    contrast[np.argmax(abs(times - times[baseline]) + (arms != baseline))] = -1
    contrast[baseline] = 1
    contrast = (contrast * np.sqrt(variances))[varying]
    if contrast.any():
        yield (
            roots[:, None] * (arm[:, None] == varying),
            errors,
            contrast / np.hypot.reduce(contrast),
        )


def _autoregressive(fit: Projection, contrast: Array) -> Drift:
    """The one t that has the 95% interval and the tails of the mixture over the correlation."""
    errors = SerialErrors.of_passes(lambda: [(fit.matrix, fit.residuals, None)])
    inner, end, outer = errors.combination(contrast, 0).quantile(floats([0.9, 0.975, 0.995]))
    tails = special.stdtrit(_DFS, 0.995) / special.stdtrit(_DFS, 0.9)
    df = float(np.interp(outer / inner, tails[::-1], _DFS[::-1]))
    return Drift(float(end / special.stdtrit(df, 0.975)) ** 2, df, errors.correlation)


def find_drift(
    rows: Array, sizes: Array, residuals: Array, variances: Array, baseline: int
) -> Drift | None:
    """The most that a difference from the baseline must widen, if that is decisive and material.

    The first three are layers of cells, with residuals from each arm's estimate. `variances` are
    those of the estimates, for independent rows.
    """
    series, found = list(_series(sizes, residuals, variances, baseline)), []
    for matrix, errors, contrast in series:
        fit = Projection.of(matrix, errors)
        misfit, df = serial_misfit(fit, BY_CHANCE / len(series)), fit.residual_df
        if misfit and misfit.size > 0:
            found.append(_autoregressive(fit, contrast))
        elif rows.max() > 1 and df and special.chdtrc(df, fit.square) < _BY_CHANCE / len(series):
            # A memory shorter than a period shows only in how much the periods differ.
            found.append(Drift(fit.square / df, max(df, 3)))
    material = (drift for drift in found if drift.inflation > MATERIAL_INFLATION)
    return max(material, key=lambda drift: drift.inflation, default=None)
