"""Where each observed count falls in its predictive distribution."""

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.distributions.count_mixtures import poisson_lognormal_cdf
from bayescli.core.distributions.logit_normal import logistic_normal_mean
from bayescli.core.models.families.base import Outcomes
from bayescli.core.models.families.poisson import PoissonFamily
from bayescli.core.models.families.probit import Probit

_NODES = 24


def _cdf_over(outcomes: Outcomes, count: Array, mean: Array, sd: Array) -> Array:
    """P(Y ≤ count) for a count from 0 to one less than the trials, averaged over a normal eta."""
    if isinstance(outcomes.family, PoissonFamily):
        return poisson_lognormal_cdf(count, mean + np.log(outcomes.sizes), sd)
    if outcomes.size is None:
        probit = isinstance(outcomes.family, Probit)
        return special.ndtr(-mean / np.hypot(1, sd)) if probit else logistic_normal_mean(-mean, sd)
    nodes, weights = hermegauss(_NODES)
    a, b = count + 1, outcomes.size - count
    terms = outcomes.cdf(count, mean + nodes[:, None] * sd)
    # Y ≤ count when a beta(a, b) exceeds the probability: sum over the narrower of the two.
    wide = sd**2 * a * b / (a + b) > 1
    cuts = outcomes.family.link(special.betaincinv(a[wide], b[wide], special.ndtr(nodes)[:, None]))
    terms[:, wide] = special.ndtr((cuts - mean[wide]) / sd[wide])
    return floats(weights @ terms / weights.sum())


def mid_cdf(outcomes: Outcomes, eta: Array, sd: Array | None = None) -> Array:
    """P(Y < y) + P(Y = y) / 2, at `eta`, or averaged over a normal about it with this `sd`."""
    if sd is None:
        return outcomes.mid_cdf(eta)
    most = np.inf if isinstance(outcomes.family, PoissonFamily) else outcomes.sizes

    def cdf(count: Array) -> Array:
        inside = np.clip(count, 0, most - 1)
        areas = _cdf_over(outcomes, inside, np.nan_to_num(eta), np.nan_to_num(sd))
        return np.where(count < 0, 0.0, np.where(count < most, areas, 1.0))

    return np.where(np.isnan(eta), np.nan, (cdf(outcomes.y - 1) + cdf(outcomes.y)) / 2)
