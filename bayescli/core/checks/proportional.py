"""Effects that a model holds constant, but which differ between cuts or over time."""

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, Mask
from bayescli.core.checks.evidence import DECISIVE, Misfit

_MATERIAL_RATIO = 1.5  # between two odds or hazard ratios, for a step of two sds in a column
_LEAST_EXPECTED = 5.0  # events, for a normal approximation


def _clearest_gap(
    columns: Array, residuals: list[Array], variances: list[Array], covariance: Array
) -> Misfit | None:
    """Two regressions each take one scoring step from the common fit, and are compared."""
    varying = np.flatnonzero(columns.std(axis=0) > 0)
    if not len(varying) or min(each.sum() for each in variances) < _LEAST_EXPECTED:
        return None
    columns = columns[:, varying]
    x = np.column_stack([np.ones(len(columns)), (columns - columns.mean(0)) / (2 * columns.std(0))])
    first, second = (np.linalg.pinv((x.T * each) @ x, 1e-10, True) for each in variances)
    gaps = (first @ (residuals[0] @ x) - second @ (residuals[1] @ x))[1:]
    shared = first @ ((x.T * covariance) @ x) @ second
    z = abs(gaps) / np.sqrt(np.maximum((first + second - 2 * shared).diagonal()[1:], 1e-12))
    worst = int(z.argmax())
    decisive = 2 * len(z) * special.ndtr(-z[worst]) < DECISIVE
    if decisive and abs(gaps[worst]) > np.log(_MATERIAL_RATIO):
        return Misfit(float(np.exp(min(abs(gaps[worst]), 50))), int(varying[worst]))
    return None


def odds_misfit(columns: Array, places: Array, above: Array) -> Misfit | None:
    """Brant's test between the cuts nearest the quartiles. `above` is P(y > cut), (cuts, rows)."""
    if len(above) < 2:
        return None
    shares = above.mean(axis=1)
    low = int(abs(shares[:-1] - 0.75).argmin())
    high = low + 1 + int(abs(shares[low + 1 :] - 0.25).argmin())
    residuals = [(places > cut) - above[cut] for cut in (low, high)]
    variances = [above[cut] * (1 - above[cut]) for cut in (low, high)]
    return _clearest_gap(columns, residuals, variances, above[high] * (1 - above[low]))


def hazards_misfit(
    columns: Array, ended: Mask, is_early: Mask, early: Array, whole: Array
) -> Misfit | None:
    """Between the first half of the events and the second.

    Each row's cumulative hazard is `whole` at its own time, and `early` where the halves meet or
    at its own time, whichever is first.
    """
    expected = [early, np.maximum(whole - early, 0)]
    observed = [ended & is_early, ended & ~is_early]
    # A baseline that is wrong for all alike is another check's concern.
    expected = [e * o.sum() / max(e.sum(), 1e-300) for o, e in zip(observed, expected, strict=True)]
    residuals = [o - e for o, e in zip(observed, expected, strict=True)]
    return _clearest_gap(columns, residuals, expected, np.zeros(len(early)))
