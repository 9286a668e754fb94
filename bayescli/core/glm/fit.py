"""The Laplace approximation: a normal distribution at the posterior's mode."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.core.glm._newton import Point, climb, first_point
from bayescli.core.glm.data import GlmData
from bayescli.core.glm.identification import require_finite_mode, require_full_rank
from bayescli.core.glm.priors import GlmPrior, IndependentPrior
from bayescli.errors import NoAnswerError

DEFAULT_PRIOR = IndependentPrior()


@dataclass(frozen=True)
class LaplaceFit:
    """The posterior is about N(mean, covariance), in the data's own units.

    `working` and `spread` are the same in working units, with covariance spread @ spread.T.
    `loglik` is at the mode. `log_evidence` is NaN under a flat prior. `peak` is where
    the search ended, with the derivatives there.
    """

    data: GlmData
    prior: GlmPrior
    working: Array
    spread: Array
    loglik: float
    log_prior: float  # at the mode, without its (2π)^(-k/2)
    log_evidence: float
    peak: Point = field(repr=False)

    @property
    def mean(self) -> Array:
        """The posterior mode; under a flat prior, the maximum likelihood estimate."""
        return self.data.to_raw @ self.working

    @cached_property
    def factor(self) -> Array:
        """A matrix F whose F @ F.T is `covariance`."""
        return self.data.to_raw @ self.spread

    @property
    def covariance(self) -> Array:
        """The inverse of minus the observed Hessian of the log posterior."""
        return self.factor @ self.factor.T

    @property
    def sd(self) -> Array:
        """Each coefficient's standard deviation."""
        return floats(np.hypot.reduce(np.abs(self.factor), axis=1))


def fit_laplace(data: GlmData, prior: GlmPrior = DEFAULT_PRIOR) -> LaplaceFit:
    """Find the mode by Newton's method. `prior=None` is flat: maximum likelihood.

    Raises NoAnswerError if there is no single finite mode, or if it was not reached.
    """
    if prior is None:
        root, log_determinant = np.zeros((0, len(data.names))), np.nan
        point = first_point(data, root)
        require_full_rank(point)
        point, _ = climb(point, least_gain=1e-9)
        require_finite_mode(point)
    else:
        root, log_determinant = prior.penalty(data)
        point = first_point(data, root)
    point, converged = climb(point)
    if not converged:
        raise NoAnswerError(
            "The search for the posterior's mode did not converge. Use a narrower prior, "
            "rescale the predictors, or drop those that nearly repeat others."
        )
    working = point.working + point.step
    if data.n < 50_000:  # one more pass is cheap here, and gives the Hessian its last digits
        point = Point.at(data, root, working)
    loglik = point.loglik + float(point.score @ (working - point.working))
    log_prior = log_determinant - float(((root @ working) ** 2).sum()) / 2
    log_evidence = loglik + log_prior - float(np.log(np.abs(np.diag(point.root))).sum())
    return LaplaceFit(data, prior, working, point.spread, loglik, log_prior, log_evidence, point)
