"""The lasso's draws as a posterior."""

from collections.abc import Sequence
from dataclasses import dataclass

from bayescli.core.linear.lasso import LassoFit
from bayescli.core.models.families.gaussian import Gaussian
from bayescli.core.models.mixture import CoefficientMixture
from bayescli.core.models.posterior import SampledPosterior
from bayescli.core.models.sample import Sample


@dataclass(frozen=True, kw_only=True)
class LassoPosterior(SampledPosterior):
    """With the `fit` that has the sparse estimate."""

    fit: LassoFit

    @classmethod
    def of(cls, names: Sequence[str], fit: LassoFit) -> "LassoPosterior":
        """`names` are those of the coefficients."""
        sample = Sample.plain(Gaussian(), fit.working, fit.centre, fit.noise)
        return cls(names, fit.chains, joint=sample, fit=fit)

    @property
    def predictive(self) -> CoefficientMixture:
        return self.fit.predictor
