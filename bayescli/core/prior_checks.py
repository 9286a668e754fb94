"""Whether a prior fights or outweighs the data, and whether a mode misleads."""

import math

import numpy as np

from bayescli.core.arrays import Array, Mask
from bayescli.core.distributions import Distribution

_FAR_OUT = 0.005  # the prior's mass beyond the values that the data allow
_BULK = 0.9


def conflicts(prior: Distribution, likelihood: Distribution) -> bool:
    """Whether all values that the data allow lie far out in the prior, where it is thin.

    `likelihood` is the posterior under a flat prior. Both conditions are needed: a rate of 1e-9
    is far out in a uniform prior but not thin, and 0.5 is thin in beta(0.1, 0.1) but not far out.
    """
    allowed = likelihood.quantile([0.025, 0.5, 0.975])
    far_out = min(prior.cdf(allowed[-1]), prior.sf(allowed[0])) < _FAR_OUT
    usual = prior.logpdf(prior.quantile([0.01, 0.99])).min()
    return bool(far_out and prior.logpdf(allowed).max() < usual - 0.5)


def outweighs(prior: Distribution, posterior: Distribution, likelihood: Distribution) -> bool:
    """Whether the prior holds several times the information of the data."""

    def width(distribution: Distribution) -> float:
        lower, upper = distribution.interval(_BULK)
        return float(upper - lower)

    return width(posterior) < width(likelihood) / 2 and width(prior) < width(likelihood)


def surely_compatible(prior: Distribution, likelihoods: Distribution) -> Mask:
    """For many likelihoods at once: where the prior surely neither `conflicts` nor `outweighs`."""
    (lower, upper), (least, most) = likelihoods.interval(_BULK), prior.interval(_BULK)
    is_inside = np.minimum(prior.cdf(upper), prior.sf(lower)) >= _FAR_OUT
    return np.asarray(is_inside & (upper - lower <= most - least))


def mode_in_tail(posterior: Distribution, mode: Array | float) -> Mask:
    """Whether nine tenths of the mass lie on one side of the mode. Vectorised."""
    return np.asarray(np.minimum(posterior.cdf(mode), posterior.sf(mode)) < 0.1)


def mode_misleads(posterior: Distribution, mode: float) -> bool:
    """Whether the mode is in a tail, and not by symmetry."""
    if abs(posterior.mean - posterior.median) < 1e-9 * posterior.sd < math.inf:
        return False
    return bool(mode_in_tail(posterior, mode))
