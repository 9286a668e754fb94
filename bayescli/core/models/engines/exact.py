"""Linear models whose posterior is in closed form, or a sum over one hyperparameter."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayescli.core.arrays import Array
from bayescli.core.distributions import Distribution
from bayescli.core.linear import Fit
from bayescli.core.linear.diagnostics import diagnose
from bayescli.core.models.families.base import Outcomes
from bayescli.core.models.families.gaussian import Gaussian
from bayescli.core.models.mixture import CoefficientMixture
from bayescli.core.models.posterior import INDEPENDENT_DRAWS, RegressionPosterior
from bayescli.core.models.sample import Inputs, PredictorDraws, Sample
from bayescli.core.sampling.reweighting import RowChecks

_SIZE_VARIATION = np.sqrt(np.pi / 2 - 1)  # the sd of a normal error's size, over its mean


@dataclass(frozen=True, eq=False)
class ExactPosterior(RegressionPosterior):
    """Nothing is simulated unless draws are asked for.

    If the `fit` allows for serial errors or unequal spread, `unrepaired` is least squares. With
    `noise_slopes`, as in `CoefficientMixture`, log sigma is linear in the same columns.
    """

    names: Sequence[str]
    fit: Fit
    seed: int = 1
    count: int = INDEPENDENT_DRAWS
    unrepaired: Fit | None = None
    noise_slopes: Array | None = None

    @property
    def marginals(self) -> Distribution:
        return self.fit.marginals

    @property
    def covariance(self) -> Array:
        return self.fit.covariance

    def combination(self, weights: Array, shifts: Array, reported: bool = False) -> Distribution:
        """The exact posterior of `shifts` plus each row of `weights` times the coefficients.

        These are of the design's working columns, unless they are the `reported` ones.
        """
        fit = self.fit
        # The centre is zero unless the first column is the intercept.
        centred = weights - weights[:, :1] * fit.centre
        located = fit.reported.mapped(weights) if reported else fit.working.mapped(centred)
        located.means = located.means + shifts
        return replace(fit, reported=located).marginals

    @cached_property
    def _drawn(self) -> tuple[Array, Array, Array]:
        """The working coefficients, the reported ones, and sigma."""
        fit, rng = self.fit, np.random.default_rng(self.seed)
        parts = rng.choice(len(fit.noise), self.count, p=fit.weights / fit.weights.sum())
        sigma = fit.noise[parts, None]
        if np.isfinite(fit.df):
            sigma = sigma * np.sqrt(fit.df / rng.chisquare(fit.df, sigma.shape))
        noise = rng.standard_normal((self.count, fit.axis_scales.shape[1]))
        along = sigma * fit.axis_scales[parts] * noise
        working, reported = (b.means[parts] + along @ b.axes.T for b in (fit.working, fit.reported))
        return working, reported, sigma

    @cached_property
    def sample(self) -> Sample:
        (working, _, sigma), flat = self._drawn, self.unrepaired
        eta = PredictorDraws(working, self.fit.centre)
        if flat is None or self.noise_slopes is None:
            return Sample(Gaussian(), [eta], sigma)
        errors = np.random.default_rng([self.seed, 1]).standard_normal(working.shape)
        errors = _SIZE_VARIATION * (errors * flat.axis_scales[0]) @ flat.working.axes.T
        log_sigma = PredictorDraws(self.noise_slopes + errors, flat.centre, place=1)
        return Sample(Gaussian(), [eta, log_sigma], sigma[:, :0])

    @property
    def draws(self) -> tuple[Sequence[str], Array]:
        return [*self.names, "sigma"], np.hstack(self._drawn[1:])

    @property
    def predictive(self) -> CoefficientMixture:
        return replace(self.fit.predictor, noise_slopes=self.noise_slopes)

    def row_checks(self, inputs: Inputs, outcomes: Outcomes, n: int) -> Iterator[RowChecks]:
        rows = diagnose(self.unrepaired or self.fit, inputs.fixed, outcomes.y - inputs.offset)
        yield replace(rows, fitted=rows.fitted + inputs.offset)
