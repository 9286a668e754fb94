"""Conjugate updates. Each kind of data knows its likelihood and how it changes a prior.

Data may be arrays, which gives one posterior for each element. Evidences come from the identity
p(data) = likelihood · prior / posterior at one value of the parameter, which keeps its digits
for counts at which a difference of log-gammas has none left.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from bayescli.core.arrays import Array, floats
from bayescli.core.distributions import (
    Beta,
    Dirichlet,
    Distribution,
    Gamma,
    JointMixture,
    Mixture,
    Normal,
    NormalInverseGamma,
    StudentT,
)
from bayescli.core.distributions.notation import above_zero
from bayescli.core.numerics.logs import (
    LOG_2PI,
    log,
    log_beta_kernel,
    log_binomial_pmf,
    log_gamma_kernel,
    log_poisson_pmf,
    log_rising,
    log_sum,
)
from bayescli.errors import InputError, NoAnswerError

Family = TypeVar("Family")

_LEAST_SD = 1e-150
_GREATEST_RATE = 1e305


@dataclass(frozen=True)
class Improper:
    """A prior ∝ parameter^power, whose integral is infinite and which so gives no evidence."""

    name: str
    power: float = 0.0

    def __str__(self) -> str:
        return self.name


JEFFREYS_VARIANCE = Improper("jeffreys", -1)


@dataclass(frozen=True)
class Update(Generic[Family]):
    """A posterior, and the log probability of the data; that is NaN under an improper prior."""

    posterior: Family
    log_evidence: Array = field(default_factory=lambda: floats(np.nan))


class Data(ABC):
    """Sufficient statistics that can update a conjugate prior, or a mixture of such priors."""

    _priors: tuple[type, ...] = (object,)  # the families that it can update

    @abstractmethod
    def _update(self, prior: Any) -> Update[Any]: ...

    def update(self, prior: Any) -> Update[Any]:
        """The posterior, of the prior's family. A mixture's weights follow the evidence."""
        if not isinstance(prior, Mixture | JointMixture):
            if not isinstance(prior, self._priors):
                families = " or ".join(family.__name__ for family in self._priors)
                raise InputError(
                    f"{type(self).__name__} needs a prior that is {families}, not {prior}."
                )
            return self._update(prior)
        parts = [self.update(component) for component in prior.components]
        log_joint = log(prior.weights) + np.stack([part.log_evidence for part in parts], axis=-1)
        # Scaled by the largest first, so that huge log evidences still give weights adding to 1.
        weights = np.exp(log_joint - log_joint.max(axis=-1, keepdims=True))
        weights /= weights.sum(axis=-1, keepdims=True)
        return Update(type(prior)(weights, [part.posterior for part in parts]), log_sum(log_joint))


class OneParameterData(Data):
    """Data about one unknown, which lies in `support`."""

    support = (-np.inf, np.inf)
    mle: Array  # the value that makes the data most probable; NaN without data

    def log_likelihood(self, parameter: ArrayLike) -> Array:
        """log p(data | parameter). Unless the data know its constant, it integrates to 1."""
        return self.scaled_likelihood().logpdf(parameter)

    @abstractmethod
    def scaled_likelihood(self) -> Distribution:
        """The likelihood as a density, which is the posterior under a flat prior."""


def log_beta_binomial(successes: ArrayLike, trials: ArrayLike, a: ArrayLike, b: ArrayLike) -> Array:
    """log P(successes | trials) when the proportion is beta(a, b)."""
    k, n, a, b = floats(successes), floats(trials), floats(a), floats(b)
    # Mirrored so that the pivot is the smaller proportion, which a float holds more finely.
    flip = a + k > b + (n - k)
    k, a, b = np.where(flip, n - k, k), np.where(flip, b, a), np.where(flip, a, b)
    p = (a + k) / (a + b + n)
    change = log_beta_kernel(a, b, p, 1 - p) - log_beta_kernel(a + k, b + (n - k), p, 1 - p)
    return log_binomial_pmf(k, n, p) + change


def log_negative_binomial(
    events: ArrayLike, exposure: ArrayLike, shape: ArrayLike, rate: ArrayLike
) -> Array:
    """log P(events | exposure) when the Poisson rate is gamma(shape, rate)."""
    k, exposure, shape, rate = floats(events), floats(exposure), floats(shape), floats(rate)
    pivot = (shape + k) / (rate + exposure)
    change = log_gamma_kernel(shape, rate * pivot) - log_gamma_kernel(shape + k, shape + k)
    return log_poisson_pmf(k, exposure * pivot) + change


@np.errstate(all="ignore")
def _ratio(numerator: Array, denominator: Array) -> Array:
    return np.where(denominator > 0, numerator / denominator, np.nan)


class Binomial(OneParameterData):
    """Successes in trials. The prior is a Beta; the evidence includes the binomial coefficient."""

    support = (0.0, 1.0)
    _priors = (Beta,)

    def __init__(self, successes: ArrayLike, trials: ArrayLike) -> None:
        self.successes, self.trials = floats(successes), floats(trials)
        self.failures = self.trials - self.successes
        if not np.all((self.successes >= 0) & (self.failures >= 0)):
            raise InputError(
                f"successes must be from 0 to trials, not {self.successes} of {self.trials}."
            )
        self.mle = _ratio(self.successes, self.trials)

    def log_likelihood(self, parameter: ArrayLike) -> Array:
        return log_binomial_pmf(self.successes, self.trials, parameter)

    def scaled_likelihood(self) -> Beta:
        return Beta(self.successes + 1, self.failures + 1)

    def _update(self, prior: Beta) -> Update[Beta]:
        posterior = Beta(prior.a + self.successes, prior.b + self.failures)
        return Update(posterior, log_beta_binomial(self.successes, self.trials, prior.a, prior.b))


class Poisson(OneParameterData):
    """Events in an exposure. The prior on their rate is a Gamma, or Improper."""

    support = (0.0, np.inf)
    _priors = (Gamma, Improper)

    def __init__(self, events: ArrayLike, exposure: ArrayLike) -> None:
        self.events, self.exposure = floats(events), floats(exposure)
        if not np.all((self.events >= 0) & (self.exposure > 0)):
            raise InputError("A rate needs an exposure above 0, and 0 or more events.")
        if np.any((self.events + 1) / _GREATEST_RATE > self.exposure):
            raise InputError("The rate is beyond float range. Give the exposure in other units.")
        self.mle = _ratio(self.events, self.exposure)

    def log_likelihood(self, parameter: ArrayLike) -> Array:
        with np.errstate(over="ignore"):
            return log_poisson_pmf(self.events, self.exposure * floats(parameter))

    def scaled_likelihood(self) -> Gamma:
        return Gamma(self.events + 1, self.exposure)

    def _update(self, prior: Gamma | Improper) -> Update[Gamma]:
        if isinstance(prior, Improper):
            posterior = Gamma(self.events + prior.power + 1, self.exposure)
            return Update(posterior)
        evidence = log_negative_binomial(self.events, self.exposure, prior.shape, prior.rate)
        return Update(Gamma(prior.shape + self.events, prior.rate + self.exposure), evidence)


class Durations(Poisson):
    """So many exponential waiting times, which add up to `exposure`.

    Their joint density is the Poisson probability times events! / exposure^events.
    """

    def _log_factor(self) -> Array:
        return floats(log_rising(1, self.events) - self.events * np.log(self.exposure))

    def log_likelihood(self, parameter: ArrayLike) -> Array:
        return super().log_likelihood(parameter) + self._log_factor()

    def _update(self, prior: Gamma | Improper) -> Update[Gamma]:
        counted = super()._update(prior)
        return Update(counted.posterior, counted.log_evidence + self._log_factor())


def _finite_mean(mean: ArrayLike) -> Array:
    if not np.isfinite(mean).all():
        raise InputError("The sample's mean must be finite. Leave out missing values first.")
    return floats(mean)


class NormalKnownSigma(OneParameterData):
    """A sample from a normal population whose sd is `sigma`. The prior is Normal, or Improper.

    With the sample's `sd`, the likelihood is of all n values; without it, of their mean alone.
    """

    _priors = (Normal, Improper)

    @np.errstate(over="ignore", invalid="ignore")
    def __init__(self, mean: ArrayLike, n: ArrayLike, sigma: float, sd: ArrayLike | None = None):
        self.mle, n = _finite_mean(mean), above_zero("n", n)
        self.standard_error = floats(above_zero("sigma", sigma) / np.sqrt(n))
        self._log_scatter = floats(0.0)
        if sd is not None:
            each = LOG_2PI + 2 * np.log(sigma) + (above_zero("sd", sd, or_zero=True) / sigma) ** 2
            self._log_scatter = -((n - 1) * each + np.log(n)) / 2

    def log_likelihood(self, parameter: ArrayLike) -> Array:
        return super().log_likelihood(parameter) + self._log_scatter

    def scaled_likelihood(self) -> Normal:
        return Normal(self.mle, self.standard_error)

    def _update(self, prior: Normal | Improper) -> Update[Normal]:
        if isinstance(prior, Improper):
            return Update(self.scaled_likelihood())
        sd = np.hypot(prior.scale, self.standard_error)
        on_data, on_prior = (prior.scale / sd) ** 2, (self.standard_error / sd) ** 2
        posterior = Normal(
            on_data * self.mle + on_prior * prior.loc, prior.scale / sd * self.standard_error
        )
        return Update(posterior, Normal(prior.loc, sd).logpdf(self.mle) + self._log_scatter)


class NormalUnknownSigma(OneParameterData):
    """A normal sample. The prior is a NormalInverseGamma, or Improper on the variance.

    The likelihood is of the mean alone, with the variance integrated out under Jeffreys' prior.
    That is improper, so the likelihood has no natural constant.
    """

    _priors = (NormalInverseGamma, Improper)

    def __init__(self, mean: ArrayLike, n: ArrayLike, sd: ArrayLike) -> None:
        self.mle, self.n = _finite_mean(mean), above_zero("n", n)
        sd = above_zero("sd", sd, or_zero=True)
        with np.errstate(over="ignore"):
            self.sum_of_squares = (self.n - 1) * sd * sd
        if np.any(np.isinf(self.sum_of_squares) | ((sd > 0) & (sd < _LEAST_SD))):
            raise InputError("The sd's square is beyond float range. Use other units.")

    def scaled_likelihood(self) -> StudentT:
        return self._update(JEFFREYS_VARIANCE).posterior.marginal()

    @np.errstate(over="ignore")
    def _update(self, prior: NormalInverseGamma | Improper) -> Update[NormalInverseGamma]:
        n = self.n
        if isinstance(prior, Improper):
            shape = (n - 3) / 2 - prior.power
            if not np.all((self.sum_of_squares > 0) & (shape > 0)):
                raise NoAnswerError(
                    "The posterior is improper, since the spread cannot be learnt from one value "
                    "or from identical values. Give more data, --sigma, or a nig prior."
                )
            posterior = NormalInverseGamma(self.mle, n, shape, self.sum_of_squares / 2)
            return Update(posterior)
        kappa = prior.kappa + n
        gain = (self.sum_of_squares + prior.kappa * n / kappa * (self.mle - prior.mean) ** 2) / 2
        mean = (prior.kappa * prior.mean + n * self.mle) / kappa
        posterior = NormalInverseGamma(mean, kappa, prior.shape + n / 2, prior.scale + gain)
        evidence = (
            log_rising(prior.shape, n / 2)
            - prior.shape * np.log1p(gain / prior.scale)
            - n / 2 * (np.log(posterior.scale) + LOG_2PI)
            + np.log(prior.kappa / kappa) / 2
        )
        return Update(posterior, evidence)


class Multinomial(Data):
    """Counts of categories. The prior is a Dirichlet; the evidence includes the coefficient."""

    _priors = (Dirichlet,)

    def __init__(self, counts: ArrayLike) -> None:
        self.counts = above_zero("each count", counts, or_zero=True)

    def log_evidence(self, prior: Dirichlet) -> Array:
        """log P(counts), for counts with categories along their last axis.

        Each count is beta-binomial, given the counts before it.
        """
        if self.counts.shape[-1:] != prior.alphas.shape:
            raise InputError(f"The prior {prior} needs one count for each of its numbers.")
        left = np.cumsum(self.counts[..., ::-1], axis=-1)[..., :0:-1]
        rest = np.cumsum(prior.alphas[:0:-1])[::-1]
        return floats(
            log_beta_binomial(self.counts[..., :-1], left, prior.alphas[:-1], rest).sum(-1)
        )

    def _update(self, prior: Dirichlet) -> Update[Dirichlet]:
        evidence = self.log_evidence(prior)
        return Update(Dirichlet(prior.alphas + self.counts), evidence)
