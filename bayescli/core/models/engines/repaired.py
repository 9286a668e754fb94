"""Least squares whose uncertainty allows for serial errors or unequal spread."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayescli.core.arrays import Array
from bayescli.core.linear import Fit
from bayescli.core.models.engines.exact import ExactPosterior
from bayescli.core.models.families.base import Outcomes
from bayescli.core.models.mixture import CoefficientMixture
from bayescli.core.models.sample import Inputs, PredictorDraws, Sample
from bayescli.core.sampling.reweighting import RowChecks

_SIZE_VARIATION = np.sqrt(np.pi / 2 - 1)  # the sd of a normal error's size, over its mean


@dataclass(frozen=True, kw_only=True)
class RepairedPosterior(ExactPosterior):
    """`flat` is the fit before its repair. `noise_slopes` are as in `CoefficientMixture`.

    With them, the sample has a second linear predictor, of log sigma on the same columns.
    """

    flat: Fit
    noise_slopes: Array | None = None

    @cached_property
    def sample(self) -> Sample:
        plain, flat = ExactPosterior(self.names, self.fit, self.seed, self.count).sample, self.flat
        if self.noise_slopes is None:
            return plain
        errors = np.random.default_rng([self.seed, 1]).standard_normal(
            (self.count, len(flat.centre))
        )
        slopes = (
            self.noise_slopes
            + _SIZE_VARIATION * (errors * flat.axis_scales[0]) @ flat.working.axes.T
        )
        sigma = PredictorDraws(slopes, flat.centre, place=1)
        return Sample(plain.family, [*plain.predictors, sigma], plain.constants[:, :0])

    @property
    def predictive(self) -> CoefficientMixture:
        return replace(self.fit.predictor, noise_slopes=self.noise_slopes)

    def row_checks(self, inputs: Inputs, outcomes: Outcomes, n: int) -> Iterator[RowChecks]:
        return ExactPosterior(self.names, self.flat).row_checks(inputs, outcomes, n)
