"""Successes whose z-score is linear."""

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.models.families.binomial import BinomialFamily
from bayescli.core.models.families.links import PROBIT
from bayescli.core.numerics.logs import LOG_2PI

_FAR_TAIL = -100.0


def log_ndtr_derivatives(eta: Array) -> tuple[Array, Array]:
    """The first derivative of log Φ, and the second with its sign reversed."""
    ratio = np.exp(np.log(2) - LOG_2PI / 2) / special.erfcx(-eta / np.sqrt(2))
    curvature = ratio * (ratio + eta)
    if eta.min() < _FAR_TAIL:  # there, ratio + eta cancels and its series does not
        t = np.minimum(eta, _FAR_TAIL) ** -2
        curvature = np.where(eta < _FAR_TAIL, 1 - t * (1 - t * (6 - 50 * t)), curvature)
    return ratio, curvature


class Probit(BinomialFamily):
    """P(success) = Φ(eta), the normal distribution function."""

    name, title, link = "probit", "Probit", PROBIT
    likelihood = "a success with the probability Phi(eta), the normal area below eta"
    scale = "z-score"

    @staticmethod
    def _log_success(eta: Array) -> Array:
        return floats(special.log_ndtr(eta))

    _success_derivatives = staticmethod(log_ndtr_derivatives)
