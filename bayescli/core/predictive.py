"""What a conjugate posterior says about new data.

The probability of a new count is its evidence, with the posterior as the prior.
"""

from typing import Any

import numpy as np

from bayescli.core.conjugate import Binomial, Poisson
from bayescli.core.distributions import (
    Beta,
    Distribution,
    Gamma,
    JointMixture,
    Mixture,
    Normal,
    NormalInverseGamma,
)
from bayescli.core.distributions.atoms import Atoms
from bayescli.core.distributions.notation import above_zero
from bayescli.errors import InputError

MAX_COUNTS = 10**6
_LEFT_OUT = 1e-12


def future_successes(proportion: Beta | Mixture, trials: int) -> Atoms:
    """The beta-binomial distribution of the successes in further trials."""
    counts = np.arange(trials + 1.0)
    return Atoms(counts, np.exp(Binomial(counts, trials).update(proportion).log_evidence))


def future_events(rate: Gamma | Mixture, exposure: float) -> Atoms:
    """The negative binomial distribution of further events, but for about 1e-12 of it."""
    above_zero("exposure", exposure, or_zero=True)
    least, most = (float(rate.tail_point(_LEFT_OUT, upper)) * exposure for upper in (False, True))
    first, last = max(0, least - 8 * least**0.5), most + 8 * most**0.5 + 12
    if last - first > MAX_COUNTS or last > 1e15:
        raise InputError(
            f"The prediction would spread over more than the limit of {MAX_COUNTS:,} counts. "
            "Predict for a smaller exposure."
        )
    counts = np.arange(int(first), int(last) + 1.0)
    return Atoms(counts, np.exp(Poisson(counts, exposure).update(rate).log_evidence))


def new_measurement(posterior: Any, sigma: float | None = None) -> Distribution:
    """One new value from a normal population: under a nig, or a normal with a known `sigma`."""
    if isinstance(posterior, Mixture | JointMixture):
        return Mixture(posterior.weights, [new_measurement(c, sigma) for c in posterior.components])
    if isinstance(posterior, NormalInverseGamma):
        return posterior.predictive()
    if sigma is None or not isinstance(posterior, Normal):
        raise InputError("A new measurement needs a nig posterior, or a normal one and sigma.")
    return Normal(
        posterior.loc, np.hypot(posterior.scale, above_zero("sigma", sigma, or_zero=True))
    )
