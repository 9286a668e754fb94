"""How far a prior moves the answer, and whether the data contradict it."""

import numpy as np
from scipy import special

from bayescli.core.arrays import Array
from bayescli.core.checks.evidence import Misfit

_MATERIAL_SDS = 0.5
_BY_CHANCE, _EACH_BY_CHANCE = 0.05, 0.01
_LEAST_LEARNT = 0.05  # of a prior's variance; with less, the posterior's mean is mostly noise
_PILED_UP = 0.25  # of the draws, within a tenth of their range from an end of the prior


def prior_shift(means: Array, covariance: Array) -> Misfit | None:
    """From the posterior, in units where the prior is standard normal: the largest pull, in sds.

    That is the derivative of the posterior mean in the log of the prior's precision.
    """
    pulls = abs(covariance @ means) / np.sqrt(np.maximum(covariance.diagonal(), 1e-300))
    if not len(pulls) or not pulls.max() > _MATERIAL_SDS:
        return None
    return Misfit(float(pulls.max()), int(pulls.argmax()))


def prior_conflict(means: Array, variances: Array) -> Misfit | None:
    """From each coefficient's posterior, in units where its prior is standard normal.

    Before the data, the posterior's mean has the variance that they will remove. A mean that is
    improbable by that measure shows a conflict, even when the prior has held it back.
    """
    surprise = np.nan_to_num(abs(means) / np.sqrt(np.maximum(1 - variances, _LEAST_LEARNT)))
    worst = int(np.argmax(surprise))
    rare = 2 * special.ndtr(-surprise[worst]) < min(_BY_CHANCE / len(means), _EACH_BY_CHANCE)
    return Misfit(float(surprise[worst]), worst) if rare else None


def at_boundary(draws: Array, end: float) -> bool:
    """Whether the draws press against this end of their prior."""
    return bool(np.mean(abs(draws - end) < np.ptp(draws) / 10) > _PILED_UP)
