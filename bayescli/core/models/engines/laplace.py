"""The Laplace approximation, and a check of its intervals against the posterior itself."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayescli.core._dispersion import Dispersion
from bayescli.core.arrays import Array, floats
from bayescli.core.distributions import Normal
from bayescli.core.glm import LaplaceFit, SampledFit
from bayescli.core.glm.checks import _telling_rows
from bayescli.core.glm.data import Block
from bayescli.core.glm.loo import HeldOut
from bayescli.core.glm.rows import laplace_checks, sampled_checks
from bayescli.core.models.families.base import Outcomes
from bayescli.core.models.mixture import CoefficientMixture
from bayescli.core.models.posterior import INDEPENDENT_DRAWS, RegressionPosterior, SampledPosterior
from bayescli.core.models.sample import Inputs, Sample
from bayescli.core.sampling.chains import Run, mixed_chains
from bayescli.core.sampling.hmc import Hamiltonian
from bayescli.core.sampling.reweighting import RowChecks

_REACH = 2.0  # in sds: about where an interval ends
POOR = 0.45  # an error in an interval's end, in sds, that matters
_QUADRATIC = 0.01  # a variance of eta below which a row's likelihood is as good as normal
_MOST_SAMPLED = 300  # columns


def _sample(fit: LaplaceFit, working: Array) -> Sample:
    data = fit.data
    return Sample.plain(data.family, working / data.scales, data.centres)


def _on_rows(fit: LaplaceFit, inputs: Inputs, outcomes: Outcomes) -> LaplaceFit:
    z = ((inputs.fixed - fit.data.centres) / fit.data.scales).T
    return replace(fit, data=replace(fit.data, blocks=[Block(z, outcomes)]))


@dataclass(frozen=True)
class LaplacePosterior(RegressionPosterior):
    """The normal distribution at the mode."""

    names: Sequence[str]
    fit: LaplaceFit
    seed: int = 1
    count: int = INDEPENDENT_DRAWS

    @property
    def marginals(self) -> Normal:
        return Normal(self.fit.mean, self.fit.sd)

    @property
    def covariance(self) -> Array:
        return self.fit.covariance

    @cached_property
    def _working(self) -> Array:
        noise = np.random.default_rng(self.seed).standard_normal((self.count, len(self.names)))
        return self.fit.working + noise @ self.fit.spread.T

    @cached_property
    def sample(self) -> Sample:
        return _sample(self.fit, self._working)

    @property
    def draws(self) -> tuple[Sequence[str], Array]:
        return self.names, self._working @ self.fit.data.to_raw.T

    @property
    def predictive(self) -> CoefficientMixture:
        fit, data = self.fit, self.fit.data
        root = fit.spread / data.scales[:, None]
        return CoefficientMixture.of(data.family, fit.working / data.scales, root, data.centres)

    def row_checks(self, inputs: Inputs, outcomes: Outcomes, n: int) -> Iterator[RowChecks]:
        return laplace_checks(_on_rows(self.fit, inputs, outcomes))


@dataclass(frozen=True, kw_only=True)
class RefinedPosterior(SampledPosterior):
    """Draws from the posterior that `fit` approximates."""

    fit: LaplaceFit

    @classmethod
    def of(cls, fit: LaplaceFit, drawn: SampledFit) -> "RefinedPosterior":
        """From a sampler's result."""
        sample, moves = _sample(fit, drawn.working), (drawn.divergences, drawn.transitions)
        return cls(fit.data.names, drawn.chains, *moves, joint=sample, fit=fit)

    @property
    def predictive(self) -> CoefficientMixture:
        [draws] = self.joint.predictors
        return CoefficientMixture.of_draws(self.joint.family, draws.coefficients, draws.centre)

    def row_checks(self, inputs: Inputs, outcomes: Outcomes, n: int) -> Iterator[RowChecks]:
        working = self.joint.predictors[0].coefficients * self.fit.data.scales
        return sampled_checks(_on_rows(self.fit, inputs, outcomes), working)


class Departure:
    """The posterior, in units where its approximation is standard normal.

    With many rows, the most telling ones keep their own likelihood and the rest their quadratics,
    so that the cost does not grow with the data.
    """

    def __init__(self, fit: LaplaceFit) -> None:
        self._fit = fit
        z, outcomes, weights = _telling_rows(fit)
        eta, self._directions = fit.working @ z, fit.spread.T @ z
        variance = (self._directions**2).sum(axis=0)
        # Such rows, if they stand for many, would add the noise of their sample and nothing else.
        self._weights = np.where((weights > 1) & (variance < _QUADRATIC), 0.0, weights)
        self._rows = HeldOut(outcomes, eta, variance, *outcomes.derivatives(eta))

    @cached_property
    def _rest(self) -> Array:
        """The curvature of the prior and the other rows. A sample must not make it negative."""
        own = (self._directions * self._weights * self._rows.curvature) @ self._directions.T
        values, vectors = np.linalg.eigh(np.eye(len(own)) - own)
        return floats(vectors * np.maximum(values, 0) @ vectors.T)

    def log_density(self, points: Array) -> Array:
        """Up to a constant."""
        rows, shifts = self._rows, points @ self._directions
        loglik = (rows.outcomes.log(rows.eta + shifts) - rows.score * shifts) @ self._weights
        return floats(loglik - np.vecdot(points @ self._rest, points) / 2)

    def gradient(self, points: Array) -> Array:
        """Of `log_density`."""
        rows = self._rows
        scores = rows.outcomes.score(rows.eta + points @ self._directions) - rows.score
        return floats((scores * self._weights) @ self._directions.T - points @ self._rest)

    @cached_property
    @np.errstate(all="ignore")
    def errors(self) -> Array:
        """Roughly how far the ends of each interval are off, in sds: (lower and upper, columns).

        One part is what the density lacks at the end itself, and the other is the drift of the
        mean that the other coefficients' skew brings (Tierney and Kadane, 1986).
        """
        rows, weights, fit = self._rows, self._weights, self._fit
        along = (fit.factor / fit.sd[:, None]) @ self._directions
        at_mode, nudge = rows.outcomes.log(rows.eta), 1e-4
        lacks = [
            (rows.beyond_quadratic(side * _REACH * along) - at_mode) @ weights for side in (-1, 1)
        ]
        third = (rows.curvature - rows.outcomes.derivatives(rows.eta + nudge)[1]) / nudge
        drift = (along * (rows.variance - along**2 / 3)) @ (third * weights) / 2
        return np.nan_to_num(drift + np.array([-lacks[0], lacks[1]]) / _REACH, nan=np.inf)

    def sampled(self, seed: int) -> RefinedPosterior | None:
        """None for too many columns. Raises NoAnswerError unless the chains mix."""
        fit, width = self._fit, len(self._directions)
        if width > _MOST_SAMPLED:
            return None
        run = Run(chains=16 if len(self._weights) < 300 else 8, seed=seed)
        rng = np.random.default_rng(seed)
        sampler = Hamiltonian(self, np.zeros(width), np.eye(width), run.chains, rng)
        chains, kept = mixed_chains(
            sampler.states(), run, fit.data.names, lambda z: fit.mean + z @ fit.factor.T
        )
        working = fit.working + kept.reshape(-1, width) @ fit.spread.T
        drawn = SampledFit(chains, working, sampler.divergences, sampler.transitions)
        return RefinedPosterior.of(fit, drawn)


def dispersion_of(fit: LaplaceFit) -> Dispersion:
    """Of the counts about their fit at the mode."""
    total = Dispersion(parameters=len(fit.working))
    for (_, outcomes), eta in fit.data.predictors(fit.working):
        trials = outcomes.sizes if outcomes.family.takes == "trials" else None
        total += Dispersion.of_rows(outcomes.y, outcomes.expected(eta), trials)
    return total
