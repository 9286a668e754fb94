"""Rows that differ in their noise: a check, and the variance of least squares without that premise.

The check regresses the residuals' sizes on the columns, as Glejser's does, after drawing in the
largest. The repair is the HC2 sandwich, with Bell and McCaffrey's degrees of freedom.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.checks.evidence import (
    DECISIVE,
    MATERIAL_INFLATION,
    Projection,
    f_chance,
    orthonormal,
    winsorised,
)

_LEAST_SPARE_ROWS = 12
_STEPS, _WIDEST_LOG = 25, 7.0


@dataclass(frozen=True)
class UnequalSpread:
    """`log_sds` is each row's fitted noise, which is linear in the matrix and a constant.

    In the worst directions, one sd for all would make a variance too small by the factor
    `understated`, and too large by `overstated`.
    """

    log_sds: Array
    understated: float
    overstated: float

    @property
    def ratio(self) -> float:
        """Of the noisiest rows' sd to the quietest's, but for a very few at each end."""
        return float(np.exp(np.diff(np.quantile(self.log_sds, [0.01, 0.99]))[0]))


def _log_sds(basis: Array, sizes: Array) -> Array:
    """A gamma regression of the sizes, scaled so that the standardised ones have mean square 1."""
    start = np.log(sizes.mean())
    logs = np.full(len(sizes), start)
    for _ in range(_STEPS):
        step = basis @ (basis.T @ (sizes * np.exp(-logs) - 1))
        logs += step / max(abs(step).max(), 1)
        if abs(step).max() < 1e-3 or logs.min() < start - _WIDEST_LOG:
            break
    return floats(logs + np.log(np.mean((sizes * np.exp(-logs)) ** 2)) / 2)


def unequal_spread(fit: Projection, fitted: Array) -> UnequalSpread | None:
    """If the residuals' sizes decisively follow the `fitted` values, or else the columns."""
    informative = fit.leverages < 0.99
    if not fit.is_checkable or fit.residual_df < _LEAST_SPARE_ROWS:
        return None
    sizes = abs(fit.residuals) / np.sqrt(1 - fit.leverages)
    sizes = np.where(informative, sizes, sizes[informative].mean())
    capped = winsorised(sizes)
    # Under skew, the error of the fit moves the sizes too; Im's correction allows for that.
    tilt = np.mean(np.sign(fit.residuals) * (capped == sizes))
    total = len(sizes) * max(capped.var(), (capped - tilt * fit.residuals).var())
    capped = capped - capped.mean()
    ones, centred = np.ones((len(sizes), 1)), fitted - fitted.mean()
    candidates = [orthonormal(np.hstack([ones, fit.basis]), 1e-9)]
    if candidates[0].shape[1] > 2:
        candidates.append(orthonormal(np.column_stack([ones, centred])))
    chances = [
        f_chance(np.sum((capped @ basis) ** 2), total, basis.shape[1] - 1, len(sizes) - 1)
        for basis in candidates
    ]
    if min(chances) * len(chances) > 2 * DECISIVE:
        return None
    log_sds = _log_sds(candidates[int(chances[0] > DECISIVE and len(chances) > 1)], sizes)
    variances = np.exp(2 * (log_sds - log_sds.max()))
    ratios = np.linalg.eigvalsh((fit.basis.T * (variances / variances.mean())) @ fit.basis)
    return UnequalSpread(log_sds, float(ratios[-1]), float(1 / max(ratios[0], 1e-12)))


def pooled_variance_misleads(fit: Projection, spread: UnequalSpread) -> bool:
    """Whether some slope's variance is too small, which in a balanced design none is."""
    solver = np.linalg.pinv(fit.basis.T @ fit.matrix)[1:] @ fit.basis.T
    variances, shares = np.exp(2 * (spread.log_sds - spread.log_sds.max())), solver**2
    return bool((shares @ variances > MATERIAL_INFLATION * variances.mean() * shares.sum(1)).any())


def best_explanation(
    log_sds: Array, numbers: dict[str, Array], labels: dict[str, Indices]
) -> str | None:
    """The column that leaves the least variance in the rows' noise, if there is any column."""
    left = {}
    for column, x in numbers.items():
        left[column] = log_sds.var() * (1 - np.nan_to_num(np.corrcoef(x, log_sds)[0, 1]) ** 2)
    for column, codes in labels.items():
        means = np.bincount(codes, log_sds) / np.maximum(np.bincount(codes), 1)
        left[column] = np.square(log_sds - means[codes]).sum() / max(len(codes) - len(means), 1)
    return min(left, key=left.__getitem__, default=None)


def sandwich(
    passes: Callable[[], Iterable[tuple[Array, Array, Array]]],
) -> tuple[Array, Array, Array]:
    """Axes along which least squares errs independently, with the scale and df of each one's t.

    Each of two passes gives all the rows' orthonormal columns, residuals and repeats. In a one-way
    layout the axes are the groups' means, and this is Behrens and Fisher's posterior.
    """
    middle, lone, square, spare = floats(0), floats(0), 0.0, 0.0
    for basis, residuals, repeats in passes():
        left = 1 - np.vecdot(basis, basis)
        squares, alone = repeats * residuals**2, basis[left <= 1e-8]
        middle = middle + (basis.T * (squares / np.where(left > 1e-8, left, np.inf))) @ basis
        lone, square, spare = lone + alone.T @ alone, square + squares.sum(), spare + left @ repeats
    # A row that alone fixes a coefficient shows nothing of its noise, and gets the common one.
    variances, axes = np.linalg.eigh(middle + lone * square / spare)
    sums = np.zeros((2, len(axes)))
    for basis, _, repeats in passes():
        shares, left = (basis @ axes) ** 2, 1 - np.vecdot(basis, basis)
        sums += [(repeats * left) @ shares, repeats @ shares**2]
    df = np.where(sums[0] > 1e-6, np.clip(sums[0] / sums[1], 1, spare), spare)
    return floats(axes), floats(np.sqrt(np.maximum(variances, 0))), floats(df)
