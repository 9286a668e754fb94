"""The lasso's draws as a posterior."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bayescli.core.linear.lasso import LassoFit
from bayescli.core.models.families.base import Family
from bayescli.core.models.families.gaussian import Gaussian
from bayescli.core.models.posterior import DrawnPosterior
from bayescli.core.models.sample import Inputs, Sample
from bayescli.core.predictors import LinearPredictor
from bayescli.core.sampling.reweighting import RowChecks


@dataclass(frozen=True, kw_only=True)
class LassoPosterior(DrawnPosterior):
    """With the `fit` that has the sparse estimate."""

    fit: LassoFit

    @classmethod
    def of(cls, names: Sequence[str], fit: LassoFit) -> "LassoPosterior":
        """`names` are those of the coefficients."""
        sample = Sample(Gaussian, fit.working, fit.centre, fit.noise[:, None])
        return cls(names, fit.chains, sample, fit=fit)

    @property
    def predictor(self) -> LinearPredictor:
        return self.fit.predictor

    def row_checks(self, inputs: Inputs, outcomes: Family, n: int) -> Iterator[RowChecks]:
        return self.fit.checks(inputs.fixed, outcomes.y - inputs.offset, n)
