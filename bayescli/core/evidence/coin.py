"""One fixed chance of heads, against a beta prior on it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bayescli.core._arguments import require_probability
from bayescli.core.arrays import Array, floats
from bayescli.core.conjugate import Binomial
from bayescli.core.distributions import Beta, Distribution, Mixture
from bayescli.core.numerics.logs import log, log_sum
from bayescli.core.numerics.tails import FAR, log_tail_ratio
from bayescli.core.sides import Alternative, direction
from bayescli.errors import InputError


@dataclass(frozen=True)
class CoinEvidence:
    """Log probabilities of the count, with its binomial coefficient, and their difference."""

    log_null: Array
    log_alternative: Array
    log_bf10: Array


def _log_side(distribution: Distribution, null: float, side: int) -> Array:
    return distribution.log_tail(null, upper=side > 0) if side else floats(0.0)


def _log_side_ratio(beta: Beta, null: float, side: int) -> Array:
    if side > 0:
        return log_tail_ratio(beta.b, beta.a, 1 - null, null)
    return log_tail_ratio(beta.a, beta.b, null, 1 - null)


def _component(data: Binomial, prior: Distribution, null: float, side: int) -> tuple[Array, Array]:
    """The log evidence and the log Bayes factor for one beta, cut to its side."""
    if not isinstance(prior, Beta):
        raise InputError(f"The prior must be a beta or a mixture of betas, but has {prior}.")
    update = data.update(prior)
    log_kept = _log_side(update.posterior, null, side)
    log_evidence = update.log_evidence + log_kept - _log_side(prior, null, side)
    log_null = data.log_likelihood(null)
    far = log_kept < FAR
    if not far.any():
        return log_evidence, log_evidence - log_null
    # Savage and Dickey: the factor is the cut prior's height at the null over the posterior's.
    savage_dickey = _log_side_ratio(update.posterior, null, side) - _log_side_ratio(
        prior, null, side
    )
    return (
        np.where(far, log_null + savage_dickey, log_evidence),
        np.where(far, savage_dickey, log_evidence - log_null),
    )


def coin_evidence(
    heads: ArrayLike,
    flips: ArrayLike,
    prior: Beta | Mixture,
    null: float = 0.5,
    alternative: Alternative = "two-sided",
) -> CoinEvidence:
    """Compare p = `null` with p ~ `prior`, cut to the alternative's side. Counts may be arrays."""
    require_probability("null", null)
    data, side = Binomial(heads, flips), direction(alternative)
    mixture = prior if isinstance(prior, Mixture) else Mixture([1.0], [prior])
    parts = np.stack([_component(data, beta, null, side) for beta in mixture.components], axis=-1)
    # Cutting a mixture keeps more of some components than of others.
    kept = log(mixture.weights) + [_log_side(beta, null, side) for beta in mixture.components]
    log_alternative, log_bf10 = log_sum(parts + (kept - log_sum(kept)))
    return CoinEvidence(data.log_likelihood(null), log_alternative, log_bf10)
