"""The checks that any regression's residuals allow, run so that one fault is not named twice."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayescli.core.arrays import Array, Indices
from bayescli.core.checks import curve, serial
from bayescli.core.checks.evidence import DECISIVE, Misfit, Projection
from bayescli.core.checks.spread import UnequalSpread, unequal_spread


@dataclass(frozen=True)
class Patterns:
    """A `bend`, with the `degree` of polynomial that would do, and `serial` errors in an `order`.

    `unbent` is the fit with that bend allowed for, whose residuals further checks should use.
    """

    unbent: Projection
    bend: Misfit | None = None
    degree: int | None = None
    serial: Misfit | None = None
    order: Indices | None = None

    def spread(self, fitted: Array) -> UnequalSpread | None:
        """Drift passes for unequal spread, so serial errors are judged by their innovations."""
        fit = self.unbent
        if self.serial is not None:
            order = np.arange(len(fitted)) if self.order is None else self.order
            before = np.empty(len(fitted))
            before[order] = np.append(fit.residuals[order[0]], fit.residuals[order[:-1]])
            fit = replace(fit, response=fit.residuals - self.serial.size * before)
        return unequal_spread(fit, fitted)


def _serial(
    fit: Projection, orders: Sequence[Indices | None], by_chance: float
) -> tuple[Misfit | None, Indices | None]:
    """The strongest over the orders, with its order."""
    found = [serial.serial_misfit(fit.take(rows), by_chance) for rows in orders]
    sizes = [0 if misfit is None else abs(misfit.size) for misfit in found]
    return (found[place := int(np.argmax(sizes))], orders[place]) if found else (None, None)


def patterns(
    fit: Projection,
    numbers: Sequence[Array],
    orders: Sequence[Indices | None],
    signal: float = 0.0,
    repairable: bool = False,
) -> Patterns:
    """Bends along the `numbers`, and neighbours in each of the `orders`; None is the rows' own.

    Drift looks like a bend in time, and a bend in sorted rows like drift. A bend is kept only if
    it survives the most correlation that the residuals about it allow. Drift that is
    `repairable` needs less evidence than that which would stop a gate.
    """
    by_chance = serial.BY_CHANCE if repairable else DECISIVE
    drift, rows = _serial(fit, orders, by_chance)
    bend = curve.curve_misfit(fit, numbers, signal)
    if bend is None or bend.column is None:
        return Patterns(fit, serial=drift, order=rows)
    x = numbers[bend.column]
    unbent = fit.including(curve.curvature_basis(x))
    if drift is not None and unbent.is_checkable:
        rho = serial.highest_correlation(unbent.take(rows))
        if not curve.survives_whitening(fit.take(rows), x if rows is None else x[rows], rho):
            return Patterns(fit, serial=drift, order=rows)
    degree = curve.sufficient_degree(fit, x)
    return Patterns(unbent, bend, degree, *_serial(unbent, orders, by_chance))
