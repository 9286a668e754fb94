"""A written law as a regression's family, so that it predicts by the same code."""

from dataclasses import dataclass, field

import numpy as np

from bayescli.core.arrays import Array
from bayescli.core.distributions import IntervalKind
from bayescli.core.language.conditional import RowDistributions
from bayescli.core.language.graph import evaluate
from bayescli.core.language.laws import Law
from bayescli.core.models.families.base import Family, Outcomes, Size
from bayescli.core.models.families.links import Support
from bayescli.core.models.mixture import Prediction
from bayescli.core.models.predictive import new_responses


@dataclass(frozen=True, kw_only=True)
class _LawFamily(Family):
    """In the places of eta and the auxiliaries stand the values of the law's `nodes`."""

    law: Law
    support: Support = field()  # type: ignore[misc]

    def log_density(self, rows: Outcomes, *values: Array) -> Array:
        return RowDistributions.at(self.law, values).log_density(rows.y)

    def mean(self, *values: Array) -> Array:
        return RowDistributions.at(self.law, values).mean

    def variance(self, *values: Array, size: Size = 1.0) -> Array:
        return RowDistributions.at(self.law, values).variance

    def cdf(self, at: Array, *values: Array, size: Size = 1.0) -> Array:
        return RowDistributions.at(self.law, values).cdf(at)

    def draw(self, rng: np.random.Generator, *values: Array, size: Size = 1.0) -> Array:
        return RowDistributions.at(self.law, values).draw(rng)


def predicted(fits: RowDistributions, level: float, kind: IntervalKind) -> Prediction:
    """A new response in each row, averaged over the draws."""
    law = fits.law
    lower, upper = evaluate(law.support, fits.given)
    support = Support("", lower.min(), upper.max(), law.is_whole and lower.min() >= 0)
    family = _LawFamily(law=law, support=support)
    new = new_responses(family, [*map(fits.value, law.nodes)], level, kind)
    return new._replace(lower=new.lower.round(), upper=new.upper.round()) if law.is_whole else new
