"""What is asked of times to an event, when follow-up ends before some of them do."""

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.models.sample import Sample


def lasting_past(time: float, sample: Sample, eta: Array) -> Array:
    """P(Y > time), as (1, draws, rows)."""
    family = sample.family(np.ones(eta.shape[1]))
    return floats(1 - family.cdf(floats(time), eta, *sample.parameters))[None]


def _weibull_log_partial_mean(time: float, eta: Array, shape: Array) -> Array:
    hazard, order = np.exp(shape * (np.log(time) - eta)), 1 + 1 / shape
    return floats(eta + special.gammaln(order) + np.log(special.gammainc(order, hazard)))


def _lognormal_log_partial_mean(time: float, eta: Array, sigma: Array) -> Array:
    return floats(eta + sigma**2 / 2 + special.log_ndtr((np.log(time) - eta) / sigma - sigma))


# Of log E[Y; Y ≤ time].
_LOG_PARTIAL_MEANS = {
    "weibull": _weibull_log_partial_mean,
    "lognormal": _lognormal_log_partial_mean,
}


@np.errstate(all="ignore")
def restricted_mean(until: float, sample: Sample, eta: Array) -> Array:
    """E min(Y, until), the area under the survival curve, as (1, draws, rows)."""
    ended = np.exp(_LOG_PARTIAL_MEANS[sample.family.name](until, eta, *sample.parameters))
    return floats(ended + until * lasting_past(until, sample, eta))
