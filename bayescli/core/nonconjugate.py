"""Posteriors for one unknown under any prior, by quadrature."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayescli.core.arrays import Array, floats
from bayescli.core.conjugate import (
    Binomial,
    Improper,
    NormalUnknownSigma,
    OneParameterData,
    Poisson,
    Update,
)
from bayescli.core.distributions import Beta, Distribution, Gamma, Numerical, StudentT
from bayescli.core.numerics.logs import log
from bayescli.errors import InputError


class NormalMeanAlone(OneParameterData):
    """A normal sample with its variance integrated out under p(variance) ∝ 1 / variance.

    That prior is improper, so the likelihood has no natural constant and gives no evidence.
    """

    support = (-np.inf, np.inf)
    _priors = (Improper,)

    def __init__(self, mean: float, n: int, sd: float) -> None:
        joint = NormalUnknownSigma(mean, n, sd).update(Improper("jeffreys", -1)).posterior
        self._student: StudentT = joint.marginal()

    @property
    def mle(self) -> Array:
        return self._student.loc

    def log_likelihood(self, parameter: ArrayLike) -> Array:
        return self._student.logpdf(parameter)

    def scaled_likelihood(self) -> StudentT:
        return self._student

    def _update(self, prior: Improper) -> Update[StudentT]:
        return Update(self._student, floats(np.nan))


def _log_mass(prior: Distribution, lower: float, upper: float) -> float:
    """log P(lower < X < upper), also for a range that is far out in a tail."""
    from_above = bool(prior.cdf(lower) > 0.5)
    near, far = (lower, upper) if from_above else (upper, lower)
    log_near, log_far = prior.log_tail(near, from_above), prior.log_tail(far, from_above)
    return float(log_near + log(-np.expm1(log_far - log_near)))


def update_numerically(data: OneParameterData, prior: Distribution | Improper) -> Update[Any]:
    """The posterior under a prior that is first cut to the parameter's range."""
    pair = (isinstance(data, Binomial) and isinstance(prior, Beta)) or (
        isinstance(data, Poisson) and isinstance(prior, Gamma)
    )
    # These have exact answers, which also cope with mass that piles up against an edge.
    if isinstance(prior, Improper) or pair:
        return data.update(prior)
    lower, upper = max(data.support[0], prior.support[0]), min(data.support[1], prior.support[1])
    if lower >= upper:
        raise InputError(
            f"The prior {prior} has no mass from {data.support[0]:g} to {data.support[1]:g}, "
            "where the parameter lies. Choose one that does."
        )
    marks = np.append(prior.landmarks(), data.scaled_likelihood().landmarks())
    posterior = Numerical(lambda x: prior.logpdf(x) + data.log_likelihood(x), (lower, upper), marks)
    evidence = posterior.log_normaliser - _log_mass(prior, lower, upper)
    return Update(posterior, floats(np.nan if isinstance(data, NormalMeanAlone) else evidence))
