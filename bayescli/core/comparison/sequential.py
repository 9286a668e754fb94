"""Evidence that stays valid however often an experiment is looked at.

Under no effect, the chance that a Bayes factor ever reaches k is at most 1/k (Ville's inequality).
The prior must be fixed before the data: here it is an even mixture of normals on the effect, whose
sds run from tiny to large, in standard deviations of one unit. That is the mixture sequential
probability ratio test (Robbins, 1970).
"""

import math

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.core.numerics.logs import log_sum
from bayescli.core.numerics.roots import solve

EFFECT_SDS = np.geomspace(0.003, 1, 6)


def _log_bf(z: Array, sizes: tuple[float, float]) -> Array:
    ratios = EFFECT_SDS**2 / (1 / sizes[0] + 1 / sizes[1])
    logs = (z * z * ratios / (1 + ratios) - np.log1p(ratios)) / 2
    return floats(log_sum(logs, axis=0) - math.log(len(ratios)))


def sequential_log_bf(z: float, sizes: tuple[float, float]) -> float:
    """log BF10 for a difference of `z` standard errors between arms with so many units."""
    return float(_log_bf(np.clip(floats(z), -1e100, 1e100), sizes))


def boundary(level: float, sizes: tuple[float, float]) -> float:
    """The z that equal arms ever pass, on either side, with a chance of at most 1 - `level`."""
    return float(solve(lambda z: _log_bf(z, sizes) + math.log1p(-level), floats(0), floats(100)))


def sequential_level(level: float, sizes: tuple[float, float]) -> float:
    """The level of one look's interval, if all looks together are to hold the truth at `level`."""
    return min(math.erf(boundary(level, sizes) / math.sqrt(2)), 1 - 1e-15)
