"""How far a normal prior moves the coefficients."""

import numpy as np

from bayescli.core.arrays import Array
from bayescli.core.checks.evidence import Misfit

_MATERIAL_SDS = 0.5


def prior_pull(means: Array, covariance: Array) -> Misfit | None:
    """From the posterior, in units where the prior is standard normal: the largest pull, in sds.

    That is the derivative of the posterior mean in the log of the prior's precision.
    """
    pulls = abs(covariance @ means) / np.sqrt(np.maximum(covariance.diagonal(), 1e-300))
    if not len(pulls) or not pulls.max() > _MATERIAL_SDS:
        return None
    return Misfit(float(pulls.max()), int(pulls.argmax()))
