"""The mean of a probability whose log odds are normal."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.numerics.hermite import normal_average

# The largest sd for which so many Gauss-Hermite nodes give ten digits.
_HERMITE_REACH = {0.0: 1, 0.1: 5, 0.4: 10, 1.0: 28}
_LOGISTIC_STEP = 0.7
_LOGISTIC_NODES = np.arange(-50, 28, _LOGISTIC_STEP)


def _chance(z: Array, mean: Array, sd: Array) -> Array:
    return floats(special.expit(mean + sd * z))


def _over_logistic(mean: Array, sd: Array) -> Array:
    """The same integral by parts, where the normal is the wider and so the smoother of the two."""
    weights = special.expit(_LOGISTIC_NODES) * special.expit(-_LOGISTIC_NODES)
    areas = special.ndtr((mean - _LOGISTIC_NODES) / sd)
    return floats(areas @ (weights / weights.sum()))


def logistic_normal_mean(mean: ArrayLike, sd: ArrayLike) -> Array:
    """E[1 / (1 + exp(-Z))] for Z ~ normal(mean, sd), to ten digits in the far tail too."""
    location, scale = np.broadcast_arrays(floats(mean), floats(sd))
    if not scale.any():
        return floats(special.expit(location))
    # p(m) = exp(m + s²/2) p(-m - s²) brings the far tail back to where the nodes are.
    log_factor = np.minimum(location + scale**2 / 2, 0)
    location = np.where(log_factor < 0, -location - scale**2, location)
    result = normal_average(_chance, _over_logistic, _HERMITE_REACH, scale, location, scale)
    return floats(result * np.exp(log_factor))
