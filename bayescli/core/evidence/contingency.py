"""Whether the rows of a table of counts share one distribution over its columns."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayescli.core._arguments import require_positive
from bayescli.core.arrays import Array, floats
from bayescli.core.conjugate import Multinomial
from bayescli.core.distributions import Beta, Dirichlet
from bayescli.core.numerics.logs import log_beta_kernel
from bayescli.core.numerics.quadrature import integrate
from bayescli.core.numerics.tails import log_tail_ratio
from bayescli.core.sides import Alternative, direction
from bayescli.errors import InputError

_LOG_ODDS_REACH = 700
_LEAST_ONE_SIDED = 0.05  # a smaller concentration has mass beyond that reach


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
