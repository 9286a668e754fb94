"""successes ~ binomial(trials, the competitor's proportion), from a beta population."""

import numpy as np

from bayescli.core.distributions import Beta
from bayescli.core.hierarchical import BetaGroups
from bayescli.core.ranking.ranks import Advance, Strengths


def prior_power(width: float) -> float:
    """Of a + b, in the population's prior."""
    return float(-2.5 - np.log2(width) / 4)


def sample_proportions(
    groups: BetaGroups, draws: int, rng: np.random.Generator, width: float, _: Advance
) -> Strengths:
    """Where no record is mixed the usual posterior is improper, so `width` fixes a + b."""
    if groups.any_mixed:
        fit = groups.fit("full", prior_power(width))
    else:
        fit = groups.fit_with_size(1 / width)
    sd = float(Beta(fit.alpha, fit.beta).sd)
    return Strengths(fit.groups.draws(draws, rng), sd, np.zeros(groups.count, np.intp))
