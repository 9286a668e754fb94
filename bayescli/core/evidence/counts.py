"""Bayes factors for counts under Dirichlet priors: of a coin, of categories, and of a table."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayescli.core._arguments import require_positive, require_probability
from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.conjugate import Binomial, Multinomial
from bayescli.core.distributions import Beta, Dirichlet, Distribution, JointMixture, Mixture
from bayescli.core.numerics.logs import log, log_beta_kernel, log_poisson_pmf, log_rising, log_sum
from bayescli.core.numerics.quadrature import integrate
from bayescli.core.numerics.tails import FAR, log_tail_ratio
from bayescli.core.sides import Alternative, direction
from bayescli.errors import InputError

Shares: TypeAlias = Dirichlet | JointMixture[Dirichlet]
_DOMINANCE = 10.0
_LOG_ODDS_REACH = 700
_LEAST_ONE_SIDED = 0.05  # a smaller concentration has mass beyond that reach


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


@dataclass(frozen=True)
class FixedShares:
    """A point hypothesis, such as a fair die."""

    shares: tuple[float, ...]

    def __post_init__(self) -> None:
        if not (min(self.shares) > 0 and abs(sum(self.shares) - 1) < 1e-9):
            raise InputError(f"Shares must be above 0 and add up to 1, but are {self}.")

    def __str__(self) -> str:
        return ",".join(map(repr, self.shares))


Null: TypeAlias = Shares | FixedShares


def dominance_prior(categories: int) -> JointMixture[Dirichlet]:
    """The even mixture of dirichlet(10,1,...,1) and its rotations."""
    rotations = 1 + (_DOMINANCE - 1) * np.eye(categories)
    return JointMixture(np.full(categories, 1 / categories), [Dirichlet(a) for a in rotations])


def _log_average(shares: Shares, log_of: Callable[[Dirichlet], Array]) -> Array:
    if isinstance(shares, Dirichlet):
        return log_of(shares)
    weighted = zip(log(shares.weights), shares.components, strict=True)
    return floats(reduce(np.logaddexp, (weight + log_of(part) for weight, part in weighted)))


def counts_log_evidence(counts: ArrayLike, shares: Null) -> Array:
    """log P(counts), with the multinomial coefficient. Categories run along the last axis."""
    if isinstance(shares, FixedShares):
        # Poisson counts given their total, in which no huge terms cancel.
        counts = floats(counts)
        totals = counts.sum(axis=-1)
        apart = log_poisson_pmf(counts, totals[..., None] * floats(shares.shares)).sum(axis=-1)
        return floats(apart - log_poisson_pmf(totals, totals))
    return _log_average(shares, Multinomial(counts).log_evidence)


def site_log_bfs(counts: Indices, prior: Shares, null: Null) -> Array:
    """log BF10 for each row of small whole counts. Looking terms up makes a million rows quick."""
    totals = counts.sum(axis=1)
    possible = np.arange(totals.max() + 1)

    def log_sequence_probability(part: Dirichlet) -> Array:
        terms = (log_rising(a, possible)[n] for a, n in zip(part.alphas, counts.T, strict=True))
        return floats(sum(terms) - log_rising(part.alphas.sum(), possible)[totals])

    under_prior = _log_average(prior, log_sequence_probability)
    if isinstance(null, FixedShares):
        under_null = counts @ log(null.shares)
    else:
        under_null = _log_average(null, log_sequence_probability)
    return np.where(totals > 0, under_prior - under_null, 0.0)


def _log_two_sided(cells: Array, concentration: float) -> float:
    """Each row is predicted by the prior alone, or under the null by the rows before it too."""
    prior = Dirichlet(np.full(cells.shape[1], concentration))
    # With the largest row first, its terms, the ones that could cancel, are never formed.
    cells = cells[np.argsort(-cells.sum(axis=1))]
    apart = Multinomial(cells[1:]).log_evidence(prior)
    together = (
        Multinomial(row).log_evidence(Dirichlet(prior.alphas + before))
        for row, before in zip(cells[1:], np.cumsum(cells, axis=0), strict=False)
    )
    return math.fsum(apart) - math.fsum(together)


def _log_first_is_less(cells: Array, concentration: float) -> float:
    """log BF10 for 'the first row has the smaller share in the first column', if it seems not to.

    It is twice the average, over the pooled posterior, of the prior density times the first
    row's lower tail over its density.
    """
    if cells[0].sum() > cells[1].sum():
        cells = cells[::-1, ::-1]  # the same hypothesis, with the smoother tail
    (a, b), pooled = cells[0] + concentration, cells.sum(axis=0) + concentration

    def log_integrand(log_odds: Array) -> Array:
        x, y = special.expit(log_odds), special.expit(-log_odds)
        weight = log_beta_kernel(pooled[0], pooled[1], x, y)
        prior = log_beta_kernel(concentration, concentration, x, y)
        return weight + prior + log_tail_ratio(a, b, x, y)

    centre, width = math.log(pooled[0] / pooled[1]), math.sqrt((1 / pooled).sum())
    edges = np.append(centre + width * np.arange(-12, 13, 4), [-math.inf, math.inf])
    edges = np.clip(edges, -_LOG_ODDS_REACH, _LOG_ODDS_REACH)
    return math.log(2) + float(integrate(log_integrand, edges, tolerance=1e-8).log_value)


def contingency_log_bf(
    cells: ArrayLike, concentration: float = 1.0, alternative: Alternative = "two-sided"
) -> float:
    """log BF10 for rows with shares of their own, against one set of shares for all.

    Row totals are fixed, and every set of shares is Dirichlet(concentration, ...). In a 2 x 2
    table, `greater` says that the first row has the greater share in the first column.
    """
    cells, side = floats(cells), direction(alternative)
    if cells.ndim != 2 or min(cells.shape) < 2 or not (cells >= 0).all():
        raise InputError("A contingency table needs at least 2 rows and 2 columns of counts.")
    require_positive(concentration=concentration)
    two_sided = _log_two_sided(cells, concentration)
    if not side:
        return two_sided
    if cells.shape != (2, 2) or concentration < _LEAST_ONE_SIDED:
        raise InputError(
            f"Only a 2 x 2 table, with a concentration of {_LEAST_ONE_SIDED} or more, has two "
            "sides. Use the two-sided test."
        )
    first, second = Beta(*(cells + concentration).T).mean
    seen = 1 if first >= second else -1
    against = _log_first_is_less(cells[::seen], concentration)
    if side != seen:
        return against
    # The two one-sided factors average to the two-sided one.
    return two_sided + math.log(2 - math.exp(against - two_sided))
