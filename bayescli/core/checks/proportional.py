"""Effects that a model holds constant, but which differ between cuts or over time."""

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, Indices, Mask
from bayescli.core.checks.evidence import DECISIVE, Misfit

_MATERIAL_RATIO = 1.5  # between two odds or hazard ratios, for a step of two sds in a column
_LEAST_EXPECTED = 5.0  # events, for a normal approximation


def _standardised(columns: Array) -> tuple[Array, Indices]:
    """Those that vary, in steps of two sds, and their places."""
    varying = np.flatnonzero(columns.std(axis=0) > 0)
    columns = columns[:, varying]
    return (columns - columns.mean(axis=0)) / (2 * columns.std(axis=0)), varying


def _clearest(gaps: Array, z: Array, places: Indices, overall: float = 1.0) -> Misfit | None:
    """Of the columns' gaps in a log ratio. `overall` is the chance of a test of them all."""
    worst = int(abs(z).argmax())
    decisive = min(2 * len(z) * special.ndtr(-abs(z[worst])), overall) < DECISIVE
    if decisive and abs(gaps[worst]) > np.log(_MATERIAL_RATIO):
        return Misfit(float(np.exp(min(abs(gaps[worst]), 50))), int(places[worst]))
    return None


def odds_misfit(columns: Array, places: Array, above: Array) -> Misfit | None:
    """Brant's test between the cuts nearest the quartiles. `above` is P(y > cut), (cuts, rows).

    The regression at each cut takes one scoring step from the common fit.
    """
    x, varying = _standardised(columns)
    if len(above) < 2 or not len(varying):
        return None
    shares, x = above.mean(axis=1), np.column_stack([np.ones(len(x)), x])
    low = int(abs(shares[:-1] - 0.75).argmin())
    high = low + 1 + int(abs(shares[low + 1 :] - 0.25).argmin())
    variances = [above[cut] * (1 - above[cut]) for cut in (low, high)]
    if min(each.sum() for each in variances) < _LEAST_EXPECTED:
        return None
    first, second = (np.linalg.pinv((x.T * each) @ x, 1e-10, True) for each in variances)
    scores = [((places > cut) - above[cut]) @ x for cut in (low, high)]
    gaps = (first @ scores[0] - second @ scores[1])[1:]
    shared = first @ ((x.T * above[high] * (1 - above[low])) @ x) @ second
    sds = np.sqrt(np.maximum((first + second - 2 * shared).diagonal()[1:], 1e-12))
    return _clearest(gaps, gaps / sds, varying)


def hazards_misfit(columns: Array, observed: Mask, expected: Array) -> Misfit | None:
    """Grambsch and Therneau's score test, for log ratios that move with the rank of the time.

    `observed` and `expected` are the events, as (periods, rows). The size is the change from the
    first half of the events to the second.
    """
    x, varying = _standardised(columns)
    counts = observed.sum(axis=1)
    if not len(varying) or counts.sum() < 2 * _LEAST_EXPECTED:
        return None
    scores, informations = [], []
    for count, ended, hazards in zip(counts, observed, expected, strict=True):
        # Each period has its own baseline: one that is wrong for all is another check's concern.
        shares = hazards / max(hazards.sum(), 1e-300)
        centred = x - shares @ x
        scores.append(ended @ centred)
        informations.append(count * (centred.T * shares) @ centred)
    ranks = (counts.cumsum() - counts / 2) / counts.sum() - 0.5
    level, cross, slope = (np.tensordot(ranks**power, informations, 1) for power in range(3))
    refitted = cross @ np.linalg.pinv(level, 1e-10, True)
    score = ranks @ scores - refitted @ np.sum(scores, axis=0)
    information = slope - refitted @ cross + 1e-9 * np.eye(len(varying))
    overall = special.chdtrc(len(varying), score @ np.linalg.solve(information, score))
    own = information.diagonal()
    return _clearest(score / own / 2, score / np.sqrt(own), varying, overall)
