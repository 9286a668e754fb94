"""What a conjugate posterior says about new data.

The probability of a new count is its evidence with the posterior as the prior, so
`Binomial(k, m).update(posterior).log_evidence` and its Poisson twin need nothing more here.
"""

from typing import Any

import numpy as np

from bayescli.core.arrays import Array, Indices
from bayescli.core.distributions import (
    Distribution,
    Gamma,
    JointMixture,
    Mixture,
    Normal,
    NormalInverseGamma,
)
from bayescli.core.distributions.notation import above_zero
from bayescli.errors import InputError

MAX_COUNTS = 10**6
_LEFT_OUT = 1e-12


def event_counts(rate: Gamma | Mixture, exposure: float) -> Indices:
    """The counts of events that hold all but about 1e-12 of the predictive probability."""
    above_zero("exposure", exposure, or_zero=True)
    least, most = (float(rate.tail_point(_LEFT_OUT, upper)) * exposure for upper in (False, True))
    first, last = max(0, least - 8 * least**0.5), most + 8 * most**0.5 + 12
    if last - first > MAX_COUNTS or last > 1e15:
        raise InputError(
            f"The prediction would spread over more than the limit of {MAX_COUNTS:,} counts. "
            "Predict for a smaller exposure."
        )
    return np.arange(int(first), int(last) + 1)


def count_interval(probability: Array, level: float, kind: str) -> tuple[int, int]:
    """The first and last place of the shortest (hdi) or central run that holds `level` or more."""
    below = np.cumsum(probability) / probability.sum()
    if kind == "eti":
        first, last = np.searchsorted(below, [(1 - level) / 2, (1 + level) / 2])
        return int(first), int(min(last, len(below) - 1))
    before = np.append(0, below[:-1])
    lasts = np.searchsorted(below, before + level)
    firsts = np.flatnonzero(lasts < len(below))
    masses = below[lasts[firsts]] - before[firsts]
    best = firsts[np.lexsort((-masses, lasts[firsts] - firsts))[0]] if firsts.size else 0
    return int(best), int(min(lasts[best], len(below) - 1))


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
