"""Posteriors for one unknown under any prior, by quadrature."""

from typing import Any

import numpy as np

from bayescli.core.arrays import floats
from bayescli.core.conjugate import (
    Binomial,
    Improper,
    NormalUnknownSigma,
    OneParameterData,
    Poisson,
    Update,
)
from bayescli.core.distributions import Beta, Distribution, Gamma, Numerical
from bayescli.core.numerics.logs import log
from bayescli.errors import InputError

_EXACT = ((Binomial, Beta), (Poisson, Gamma))


def _log_mass(prior: Distribution, lower: float, upper: float) -> float:
    """log P(lower < X < upper), also for a range that is far out in a tail."""
    from_above = bool(prior.cdf(lower) > 0.5)
    near, far = (lower, upper) if from_above else (upper, lower)
    log_near, log_far = prior.log_tail(near, from_above), prior.log_tail(far, from_above)
    return float(log_near + log(-np.expm1(log_far - log_near)))


def update_numerically(data: OneParameterData, prior: Distribution | Improper) -> Update[Any]:
    """The posterior under a prior that is first cut to the parameter's range."""
    if isinstance(data, NormalUnknownSigma) and isinstance(prior, Improper):
        return Update(data.scaled_likelihood())
    # These have exact answers, which also cope with mass that piles up against an edge.
    exact = any(isinstance(data, kind) and isinstance(prior, family) for kind, family in _EXACT)
    if isinstance(prior, Improper) or exact:
        return data.update(prior)
    lower, upper = max(data.support[0], prior.support[0]), min(data.support[1], prior.support[1])
    if lower >= upper:
        raise InputError(
            f"The prior {prior} has no mass from {data.support[0]:g} to {data.support[1]:g}, "
            "where the parameter lies. Choose one that does."
        )
    marks = np.append(prior.breakpoints(), data.scaled_likelihood().breakpoints())
    posterior = Numerical(lambda x: prior.logpdf(x) + data.log_likelihood(x), (lower, upper), marks)
    evidence = posterior.log_normaliser - _log_mass(prior, lower, upper)
    return Update(posterior, floats(np.nan if isinstance(data, NormalUnknownSigma) else evidence))
